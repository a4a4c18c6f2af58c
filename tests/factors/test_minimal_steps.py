"""Each step of `minimal` alone, against its definition: in a whole run, one can hide another."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import linprog
from scipy.sparse import csr_array

from benchmarks.tables import make_planted_table
from mrbfa.core.bitsets import pack_rows, unpack_rows
from mrbfa.core.progress import ignore_progress
from mrbfa.factors.minimal import repair as repair_module
from mrbfa.factors.minimal.backtracking import search_exhaustively
from mrbfa.factors.minimal.budget import Budget
from mrbfa.factors.minimal.dense_core import Cover, DenseCore
from mrbfa.factors.minimal.fooling import FoolingSetSearch
from mrbfa.factors.minimal.forced import extract_forced_factors
from mrbfa.factors.minimal.fractional import compute_fractional_bound
from mrbfa.factors.minimal.iterated_greedy import run_iterated_greedy
from mrbfa.factors.minimal.reduction import TARGET, Core, reduce_to_essential
from tests.factors.reference import close_attributes, generate_tables, get_covered_cells
from tests.factors.test_minimal import compute_boolean_rank, generate_hard_tables

pytestmark = pytest.mark.slow


def make_budget(amount=1e9):
    budget = Budget(1, ignore_progress)
    budget.allocate(amount, 1)
    return budget


def make_rng():
    return np.random.default_rng(0)


def make_core(table):
    """The whole table, with every one a target."""
    row_count, column_count = table.shape
    return Core(
        csr_array(table.astype(np.int8) * np.int8(TARGET)),
        np.arange(row_count),
        np.arange(column_count),
    ).trim()


def make_column_cover(dense_core):
    return Cover(dense_core.columns, pack_rows(csr_array(np.eye(dense_core.width, dtype=bool))))


def is_cover(core, cover):
    row_count, column_count = core.matrix.shape
    product = unpack_rows(cover.extents, row_count).T @ unpack_rows(cover.intents, column_count)
    return (product != core.matrix.astype(bool)).nnz == 0


def are_compatible(table, first, second):
    (j, i), (y, x) = divmod(first, len(table)), divmod(second, len(table))
    return bool(table[i, y] and table[x, j])


@given(generate_tables(30, 70))
def test_essential_ones_are_those_of_the_definition(table):
    def find_inherited(table):
        within = (table[None] <= table[:, None]).all(axis=2)
        return (within & ~within.T) @ table

    expected = table & ~find_inherited(table) & ~find_inherited(table.T).T
    core = reduce_to_essential(csr_array(table), make_budget())
    if core.transposed:
        table, expected = table.T, expected.T
    rows, columns = (core.matrix == TARGET).nonzero()

    def list_patterns(cells):
        return [(table[i].tobytes(), table[:, j].tobytes()) for i, j in cells]

    actual = list_patterns(zip(core.rows[rows], core.columns[columns], strict=True))
    assert sorted(actual) == sorted(set(list_patterns(np.argwhere(expected))))


def test_a_triangle_is_all_forced_and_a_cycle_not_at_all():
    cycle = np.eye(5, dtype=bool) | np.roll(np.eye(5, dtype=bool), 1, axis=1)
    for table, forced, remaining in [(np.tri(5, dtype=bool), 5, 0), (cycle, 0, 10)]:
        batches, core = extract_forced_factors(
            reduce_to_essential(csr_array(table), make_budget()), 5, make_budget()
        )
        assert (sum(batch.shape[0] for batch in batches), core.is_target.sum()) == (
            forced,
            remaining,
        )


@given(generate_hard_tables(max_size=14))
def test_compatible_cells_are_those_of_the_definition(table):
    core = make_core(table)
    dense_core, table = DenseCore(core), core.matrix.toarray()
    graph = unpack_rows(
        dense_core.build_compatibility_graph(dense_core.cells), len(dense_core.cells)
    ).toarray()
    cells = dense_core.cells.tolist()
    assert graph.tolist() == [
        [a != b and are_compatible(table, a, b) for b in cells] for a in cells
    ]


@given(generate_hard_tables(max_size=12) | generate_tables(200, 70).filter(np.any))
def test_no_two_cells_of_a_fooling_set_fit_one_concept(table):
    core = make_core(table)
    fooling_set, table = FoolingSetSearch(core, make_rng()), core.matrix.toarray()
    for _ in range(2):
        fooling_set.grow(table.shape[1], make_budget(1e6))
        cells = fooling_set.cells.tolist()
        assert len(cells) == len(fooling_set) > 0
        assert table.T.ravel()[cells].all()
        assert not any(are_compatible(table, *pair) for pair in combinations(cells, 2))


@given(generate_hard_tables())
def test_exhaustive_search_finds_the_rank_from_no_bound(table):
    core = make_core(table)
    dense_core = DenseCore(core)
    cover, bound = search_exhaustively(
        dense_core, make_column_cover(dense_core), 1, dense_core.cells[:1], make_budget()
    )
    assert is_cover(core, cover)
    assert bound == len(cover) == compute_boolean_rank(table)


@settings(max_examples=40)
@given(generate_hard_tables(max_size=9))
def test_the_fractional_bound_is_that_of_the_whole_linear_program(table):
    subsets = (
        np.flatnonzero(k >> np.arange(table.shape[1]) & 1) for k in range(1 << table.shape[1])
    )
    close_groups = {
        frozenset(get_covered_cells(close_attributes(table, subset))) for subset in subsets
    }
    membership = np.array(
        [[tuple(first) in c for c in close_groups] for first in np.argwhere(table).tolist()]
    )
    best = linprog(np.ones(len(close_groups)), -1.0 * membership, -np.ones(len(membership))).fun
    dense_core = DenseCore(make_core(table))
    assert compute_fractional_bound(
        dense_core, dense_core.cells[:1], 99, make_budget(), make_rng()
    ) == np.ceil(best - 1e-6)


def test_iterated_greedy_recovers_planted_factors():
    core = make_core(make_planted_table(300, 80, 10, 0.2).incidence.toarray())
    dense_core = DenseCore(core)
    cover = run_iterated_greedy(
        dense_core, make_column_cover(dense_core), 0, 100, make_budget(), make_rng()
    )
    assert is_cover(core, cover)
    assert len(cover) <= 10


def test_repair_beats_iterated_greedy_even_when_its_sample_overflows(monkeypatch):
    monkeypatch.setattr(repair_module, "MAX_SAMPLE_SIZE", 600)
    core = make_core(make_planted_table(30, 30, 0, 0, noise=0.8).incidence.toarray())
    dense_core = DenseCore(core)
    start = run_iterated_greedy(
        dense_core, make_column_cover(dense_core), 0, 100, make_budget(), make_rng()
    )
    cover = repair_module.repair_cover(
        dense_core, start, dense_core.cells[:1], 0, make_budget(2e8), make_rng()
    )
    assert is_cover(core, cover)
    assert len(cover) < len(start)
