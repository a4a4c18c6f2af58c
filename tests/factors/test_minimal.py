"""`minimal` from end to end, against the Boolean rank by brute force and the public figures."""

import subprocess
import sys
from fractions import Fraction
from functools import cache
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.common import ROOT
from benchmarks.tables import (
    load_table,
    make_planted_table,
    make_scattered_table,
    make_table_context,
)
from mrbfa.factors.grecond.method import factorize_grecond
from mrbfa.factors.minimal import budget, search
from mrbfa.factors.minimal.method import factorize_minimal
from mrbfa.factors.registry import factorize_context
from mrbfa.factors.settings import FactorizeSettings
from tests.factors.reference import (
    assert_no_redundancy,
    close_attributes,
    generate_tables,
    get_covered_cells,
    list_concepts,
    make_test_context,
)

pytestmark = pytest.mark.slow

RANKS = {
    "healthcare": 14,
    "domino": 20,
    "emea": 34,
    "firewall1": 64,
    "firewall2": 10,
    "apj": 453,
    "customer": 276,
    "americas_small": 178,
    "americas_large": 398,
    "mushroom": 96,
    "dna": 366,
    "advertisement": 705,
    "paleo": 139,
    "dblp": 19,
    "zoo": 25,
    "tic_tac_toe": 29,
    "rmplib_plain_medium_01": 150,
    "rmplib_plain_large_01": 250,
    "rmplib_plain_large_05": 400,
    "rmplib_plain_large_02": 500,
    "rmplib_rw_01": 463,
    "nfs": 4893,
    "retail": 16292,
}


def compute_boolean_rank(table):
    """The fewest concepts that cover a small table: some concept must hold the first one left."""
    intents = {frozenset(range(table.shape[1]))}
    for row in table:
        intents |= {intent.intersection(np.flatnonzero(row).tolist()) for intent in intents}
    concepts = [get_covered_cells(close_attributes(table, intent)) for intent in intents]

    @cache
    def count_min_concepts(uncovered):
        if not uncovered:
            return 0
        first = min(uncovered)
        return 1 + min(
            count_min_concepts(uncovered - concept) for concept in concepts if first in concept
        )

    return count_min_concepts(frozenset(map(tuple, np.argwhere(table).tolist())))


@st.composite
def generate_hard_tables(draw, max_size=7):
    """Tables of middling density, which the reductions seldom solve."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return rng.random(rng.integers(max_size - 2, max_size + 1, 2)) < rng.uniform(0.45, 0.8)


def assert_valid_cover(table, factorization):
    """Closed intents in greedy order, which cover the table with no redundant assignment."""
    concepts = [close_attributes(table, intent) for _, intent in list_concepts(factorization)]
    assert [intent for _, intent in concepts] == [
        intent for _, intent in list_concepts(factorization)
    ]
    areas = [get_covered_cells(concept) for concept in concepts]
    uncovered = set(map(tuple, np.argwhere(table).tolist()))
    for k, area in enumerate(areas):
        assert area.difference(*areas[:k], *areas[k + 1 :])
        assert len(area & uncovered) == max(len(other & uncovered) for other in areas)
        uncovered -= area
    assert np.array_equal((factorization.extents @ factorization.intents).toarray(), table)
    assert factorization.covered == table.sum()
    assert_no_redundancy(factorization)
    assert factorization.lower_bound <= len(factorization) <= min(table.shape)
    assert len(factorization) <= len(
        factorize_grecond(make_test_context(table), FactorizeSettings())
    )


def is_exact(context, factorization):
    return (factorization.extents @ factorization.intents != context.incidence).nnz == 0


def permute_context(context, seed, transposed):
    rng = np.random.default_rng(seed)
    row_count, column_count = context.shape
    table = context.incidence[rng.permutation(row_count)][:, rng.permutation(column_count)]
    return make_table_context(table.T if transposed else table)


@settings(max_examples=300)
@given(generate_tables(7, 7) | generate_hard_tables(), st.integers(0, 9))
def test_small_tables_get_their_rank_with_proof(table, seed):
    factorization = factorize_minimal(make_test_context(table), FactorizeSettings(seed=seed))
    assert_valid_cover(table, factorization)
    assert factorization.lower_bound == compute_boolean_rank(table) == len(factorization)


@settings(max_examples=200)
@given(generate_tables(7, 7) | generate_hard_tables(), st.floats(-9, -2))
def test_the_bound_holds_wherever_the_budget_ends(table, exponent):
    factorization = factorize_minimal(
        make_test_context(table), FactorizeSettings(effort=10**exponent)
    )
    assert_valid_cover(table, factorization)
    assert factorization.lower_bound <= compute_boolean_rank(table)


@settings(max_examples=40)
@given(generate_hard_tables(max_size=16) | generate_tables(40, 30))
def test_larger_tables_get_valid_factors(table):
    assert_valid_cover(
        table, factorize_minimal(make_test_context(table), FactorizeSettings(effort=0.05))
    )


@given(table=generate_tables(7, 7) | generate_hard_tables())
def test_kernels_resume_where_they_stopped(table, monkeypatch):
    monkeypatch.setattr(budget, "WORK_PER_CALL", 1)
    factorization = factorize_minimal(make_test_context(table), FactorizeSettings(effort=0.01))
    assert_valid_cover(table, factorization)
    assert factorization.lower_bound <= compute_boolean_rank(table)


@given(table=generate_hard_tables())
def test_a_core_too_large_for_bitsets_still_gets_a_cover_and_a_bound(table, monkeypatch):
    monkeypatch.setattr(search, "MAX_DENSE_CELLS", 0)
    factorization = factorize_minimal(make_test_context(table), FactorizeSettings(effort=0.1))
    assert_valid_cover(table, factorization)
    assert 0 < factorization.lower_bound <= compute_boolean_rank(table)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (1, 1), (1, 70), (70, 1), (64, 65)])
@pytest.mark.parametrize("value", [False, True])
def test_constant_tables(shape, value):
    table = np.full(shape, value)
    factorization = factorize_minimal(make_test_context(table), FactorizeSettings())
    assert_valid_cover(table, factorization)
    assert factorization.lower_bound == len(factorization) == table.any()
    assert (factorization.extents.shape[0], factorization.intents.shape[1]) == shape


@pytest.mark.parametrize("row_count", [63, 64, 65, 128, 129])
@pytest.mark.parametrize("column_count", [63, 64, 65])
def test_sizes_around_a_word(row_count, column_count):
    table = make_planted_table(
        row_count, column_count, 14, 0.3, noise=0.005, seed=row_count + column_count
    ).incidence.toarray()
    assert_valid_cover(
        table, factorize_minimal(make_test_context(table), FactorizeSettings(effort=0.02))
    )


@pytest.mark.parametrize("row_count", [4, 6, 7, 10, 11, 20])
def test_all_but_the_diagonal(row_count):
    """The rank is the least k whose middle binomial coefficient reaches n (de Caen et al. 1981)."""
    rank = next(k for k in range(row_count + 1) if comb(k, k // 2) >= row_count)
    factorization = factorize_minimal(
        make_test_context(~np.eye(row_count, dtype=bool)), FactorizeSettings()
    )
    assert factorization.lower_bound <= rank == len(factorization)


@pytest.mark.parametrize("shape", [(1000, 200, 30, 0.15), (300, 300, 120, 0.05)])
def test_planted_factors_are_enough(shape):
    context = make_planted_table(*shape)
    factorization = factorize_minimal(context, FactorizeSettings(effort=0.3))
    assert is_exact(context, factorization)
    assert factorization.lower_bound <= len(factorization) <= shape[2]


@pytest.mark.parametrize("shape", [(100_000, 200, 10), (60_000, 30_000, 5)])
def test_large_sparse_tables_are_proven(shape):
    context = make_scattered_table(*shape)
    factorization = factorize_minimal(context, FactorizeSettings())
    assert is_exact(context, factorization)
    assert factorization.lower_bound == len(factorization)


def test_the_seed_fixes_the_result_and_effort_improves_it():
    context = make_planted_table(40, 40, 0, 0, noise=0.8)
    first, second, low_effort = (
        factorize_minimal(context, FactorizeSettings(effort=e, seed=5)) for e in (0.1, 0.1, 1e-4)
    )
    assert list_concepts(first) == list_concepts(second)
    assert first.lower_bound == second.lower_bound
    assert len(first) < len(low_effort)


@pytest.mark.parametrize("stop", [{"max_factors": 3}, {"coverage": Fraction(1, 2)}])
def test_stopping_rules_cut_the_factors_and_keep_the_bound(stop):
    context = make_planted_table(200, 60, 10, 0.2)
    complete = factorize_context(context, FactorizeSettings(method="minimal"))
    truncated = factorize_context(context, FactorizeSettings(method="minimal", **stop))
    assert 0 < len(truncated) < len(complete) == truncated.lower_bound
    assert (truncated.intents != complete.intents[: len(truncated)]).nnz == 0


def test_progress_rises_to_one_and_can_stop_the_search():
    context, fractions = make_planted_table(40, 40, 0, 0, noise=0.8), []
    factorize_minimal(context, FactorizeSettings(effort=0.1), fractions.append)
    assert fractions == sorted(fractions)
    assert 0 <= fractions[0] < fractions[-1] == 1

    def interrupt(fraction):
        if fraction > 0.15:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        factorize_minimal(context, FactorizeSettings(effort=10), interrupt)


def test_a_tiny_table_needs_no_solver():
    script = """
import sys, numpy
from benchmarks.tables import make_table_context
from mrbfa.factors.minimal.method import factorize_minimal
from mrbfa.factors.settings import FactorizeSettings
factors = factorize_minimal(make_table_context(~numpy.eye(6, dtype=bool)), FactorizeSettings())
assert factors.lower_bound == len(factors) == 4
assert "scipy.optimize" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)


@pytest.mark.parametrize("name", RANKS)
def test_public_ranks_are_proven_for_permuted_and_transposed_tables(name, public_data):
    context = load_table(name, public_data)
    for seed, table in enumerate([context, *(permute_context(context, t, t) for t in (0, 1))]):
        factorization = factorize_minimal(table, FactorizeSettings(seed=seed))
        assert factorization.lower_bound == len(factorization) == RANKS[name]
        assert is_exact(table, factorization)


@pytest.mark.parametrize(
    ("name", "min_bound", "max_count"), [("chess", 46, 59), ("connect", 98, 112)]
)
def test_public_tables_of_unknown_rank(name, min_bound, max_count, public_data):
    context = permute_context(load_table(name, public_data), seed=1, transposed=name == "chess")
    factorization = factorize_minimal(context, FactorizeSettings())
    assert min_bound <= factorization.lower_bound <= len(factorization) <= max_count
    assert is_exact(context, factorization)
