import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from mrbfa.core.bitsets import pack_rows, unpack_rows
from mrbfa.factors.cover import close_extents, close_intents, make_factorization
from mrbfa.factors.registry import make_identity_factorization
from tests.factors.reference import (
    close_attributes,
    generate_tables,
    get_covered_cells,
    list_concepts,
    make_test_context,
)


@given(generate_tables(70, 70), st.integers(0, 2**32))
def test_closures_and_gains(table, seed):
    sets = np.random.default_rng(seed).random((5, table.shape[1])) < 0.05
    expected = [close_attributes(table, np.flatnonzero(row)) for row in sets]
    context, transposed_context = make_test_context(table), make_test_context(table.T)
    factorization = make_factorization(context, *close_intents(context, csr_array(sets)))
    assert list_concepts(factorization) == expected
    covered = [len(set().union(*map(get_covered_cells, expected[: k + 1]))) for k in range(5)]
    assert np.cumsum(factorization.gains).tolist() == covered
    dual = make_factorization(
        transposed_context, *close_extents(transposed_context, csr_array(sets).T)
    )
    assert list_concepts(dual) == [concept[::-1] for concept in expected]


@given(generate_tables(5, 130))
def test_packing_keeps_every_member(table):
    bits = pack_rows(csr_array(table))
    as_bytes = np.unpackbits(bits.view(np.uint8), axis=1, bitorder="little")
    assert np.array_equal(as_bytes[:, : table.shape[1]], table)
    assert np.array_equal(unpack_rows(bits, table.shape[1]).toarray(), table)


def test_one_factor_per_name():
    factorization = make_identity_factorization(make_test_context(np.eye(3)))
    assert list_concepts(factorization) == [({0}, {0}), ({1}, {1}), ({2}, {2})]
    assert factorization.coverage == 1
