from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from benchmarks.tables import load_table, make_planted_table, make_scattered_table
from mrbfa.core.diagnostics import DiagnosticError
from mrbfa.factors.cover import close_intents, make_factorization
from mrbfa.factors.grecond import blocks, search
from mrbfa.factors.grecond.method import factorize_grecond
from mrbfa.factors.settings import FactorizeSettings
from tests.factors.reference import (
    close_attributes,
    generate_tables,
    get_covered_cells,
    list_concepts,
    make_test_context,
    run_matrix_grecond,
    run_naive_grecond,
)

PUBLIC_COUNTS = {
    "healthcare": 17,
    "domino": 21,
    "emea": 43,
    "firewall1": 66,
    "firewall2": 10,
    "apj": 464,
    "customer": 286,
    "americas_small": 197,
    "americas_large": 540,
    "mushroom": 120,
    "chess": 124,
    "dna": 511,
    "advertisement": 766,
    "paleo": 151,
    "dblp": 21,
    "zoo": 28,
    "tic_tac_toe": 32,
    "rmplib_plain_medium_01": 156,
    "rmplib_plain_large_01": 265,
    "rmplib_plain_large_05": 400,
    "rmplib_plain_large_02": 730,
    "rmplib_rw_01": 556,
    "nfs": 4911,
    "retail": 16360,
    "connect": 214,
}

# Between them these reach every path: long and short columns, few and many of them, equal ones.
TABLES_BY_SHAPE = {
    "tall": make_planted_table(1500, 30, 8, 0.3, noise=0.02),
    "wide": make_planted_table(40, 260, 10, 0.2, noise=0.01),
    "many": make_planted_table(150, 280, 8, 0.4, noise=0.003),
    "dense": make_planted_table(200, 70, 0, 0, noise=0.9),
    "square": make_planted_table(300, 130, 25, 0.1, noise=0.005),
    "sparse": make_scattered_table(700, 100, 3, skew=1),
    "repeated": make_planted_table(900, 80, 6, 0.3, noise=0.05, distinct=25),
}


def assert_exact(context, factorization):
    assert (factorization.extents @ factorization.intents != context.incidence).nnz == 0
    assert factorization.covered == context.ones
    for matrix in factorization.extents, factorization.intents:
        assert matrix.dtype == bool
        assert type(matrix)(
            (matrix.data, matrix.indices, matrix.indptr), matrix.shape
        ).has_canonical_format


@given(generate_tables(), st.integers(1, 4))
def test_sequence_matches_naive_reference(table, min_objects):
    expected = run_naive_grecond(table, min_objects)
    assert (
        list_concepts(
            factorize_grecond(make_test_context(table), FactorizeSettings(min_objects=min_objects))
        )
        == expected
    )
    assert run_matrix_grecond(table, min_objects) == expected


@given(generate_tables())
def test_factors_are_concepts_that_multiply_back(table):
    context = make_test_context(table)
    factorization = factorize_grecond(context, FactorizeSettings())
    assert_exact(context, factorization)
    covered = set()
    for concept, gain in zip(list_concepts(factorization), factorization.gains, strict=True):
        assert close_attributes(table, concept[1]) == concept
        assert gain == len(get_covered_cells(concept) - covered)
        covered |= get_covered_cells(concept)


@pytest.mark.parametrize("min_objects", [1, 7])
@pytest.mark.parametrize("name", TABLES_BY_SHAPE)
@pytest.mark.slow
def test_the_sequence_on_larger_tables(name, min_objects):
    factorization = factorize_grecond(
        TABLES_BY_SHAPE[name], FactorizeSettings(min_objects=min_objects)
    )
    assert list_concepts(factorization) == run_matrix_grecond(
        TABLES_BY_SHAPE[name].incidence.toarray(), min_objects
    )


@pytest.mark.parametrize("row_count", [63, 64, 65, 129])
@pytest.mark.parametrize("column_count", [63, 64, 65])
@pytest.mark.slow
def test_sizes_around_a_word(row_count, column_count):
    table = np.random.default_rng(row_count * column_count).random((row_count, column_count)) < 0.7
    assert list_concepts(
        factorize_grecond(make_test_context(table), FactorizeSettings())
    ) == run_matrix_grecond(table)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (1, 1), (64, 64), (65, 1), (1, 65)])
@pytest.mark.parametrize("value", [False, True])
def test_empty_and_full_tables(shape, value):
    context = make_test_context(np.full(shape, value))
    factorization = factorize_grecond(context, FactorizeSettings())
    assert_exact(context, factorization)
    assert (len(factorization), factorization.diagnostics) == (min(context.ones, 1), ())


@pytest.mark.parametrize("name", TABLES_BY_SHAPE)
@pytest.mark.slow
def test_work_limit_and_index_size_do_not_change_factors(name, monkeypatch):
    expected = list_concepts(factorize_grecond(TABLES_BY_SHAPE[name], FactorizeSettings()))
    monkeypatch.setattr(search, "WORK_PER_CALL", 3000)
    monkeypatch.setattr(search, "_INITIAL_CAPACITY", 1)
    monkeypatch.setattr(blocks, "_MAX_INDEX_SIZE", 1)
    fractions = []
    assert (
        list_concepts(
            factorize_grecond(TABLES_BY_SHAPE[name], FactorizeSettings(), fractions.append)
        )
        == expected
    )
    assert len(fractions) > 10
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("name", ["tall", "wide", "dense"])
@pytest.mark.slow
def test_thread_count_does_not_change_factors(name, threads, monkeypatch):
    expected = list_concepts(
        factorize_grecond(TABLES_BY_SHAPE[name], FactorizeSettings(), threads=1)
    )
    monkeypatch.setattr(search, "PARALLEL_WORK_THRESHOLD", 1)
    fractions = []
    factorization = factorize_grecond(
        TABLES_BY_SHAPE[name], FactorizeSettings(), fractions.append, threads=threads
    )
    assert list_concepts(factorization) == expected
    assert len(fractions) > len(factorization)


@pytest.mark.slow
def test_progress_can_stop_the_search_inside_one_factor():
    def interrupt(fraction):
        raise KeyboardInterrupt(fraction)

    with pytest.raises(KeyboardInterrupt) as stop:
        factorize_grecond(
            make_planted_table(64, 20_000, 0, 0, noise=0.5), FactorizeSettings(), interrupt
        )
    assert stop.value.args == (0,)


@pytest.mark.slow
def test_a_huge_sparse_table_is_never_made_dense():
    context = make_scattered_table(200_000, 200_000, 2)
    assert_exact(context, factorize_grecond(context, FactorizeSettings()))


def test_a_submatrix_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(search, "MAX_SUBMATRIX_CELLS", 640)
    monkeypatch.setattr(search, "_INITIAL_CAPACITY", 1)
    with pytest.raises(DiagnosticError, match=r"submatrix_too_large.*640"):
        factorize_grecond(TABLES_BY_SHAPE["dense"], FactorizeSettings())


@given(generate_tables(), st.integers(0, 2**32), st.integers(0, 3))
def test_search_continues_from_start_factors(table, seed, count):
    context = make_test_context(table)
    seeds = csr_array(np.random.default_rng(seed).random((count, table.shape[1])) < 0.2)
    start = replace(make_factorization(context, *close_intents(context, seeds)), guided_count=count)
    factorization = factorize_grecond(context, FactorizeSettings(), start=start)
    assert list_concepts(factorization) == run_naive_grecond(table, start=list_concepts(start))
    assert factorization.guided_count == count
    assert_exact(context, factorization)


def test_stopping_rules_count_the_factors_of_start():
    context = make_test_context(np.eye(10))
    start = replace(
        factorize_grecond(context, FactorizeSettings(max_factors=4)), guided_count=4, diagnostics=()
    )
    assert len(factorize_grecond(context, FactorizeSettings(max_factors=6), start=start)) == 6
    assert (
        len(factorize_grecond(context, FactorizeSettings(coverage=Fraction(1, 2)), start=start))
        == 5
    )
    truncated = factorize_grecond(context, FactorizeSettings(max_factors=2), start=start)
    assert (len(truncated), truncated.guided_count) == (2, 2)


@pytest.mark.parametrize("name", PUBLIC_COUNTS)
@pytest.mark.slow
def test_public_matrices(name, public_data):
    context = load_table(name, public_data)
    factorization = factorize_grecond(context, FactorizeSettings())
    assert len(factorization) == PUBLIC_COUNTS[name]
    assert_exact(context, factorization)
