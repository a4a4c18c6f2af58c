"""Naive factorizations on Python sets, and small helpers that tests share."""

import numpy as np
from hypothesis import strategies as st
from scipy.sparse import csr_array

from mrbfa.core.context import Context


def make_test_context(table, steps=1):
    """A dense table of levels as a Context, with objects o0, o1, ... and attributes a0, a1, ..."""
    table = np.asarray(table, bool if steps == 1 else np.uint8)
    row_count, column_count = table.shape
    grades = tuple(map(str, range(steps + 1))) if steps > 1 else ()
    objects, attributes = (
        tuple(f"o{i}" for i in range(row_count)),
        tuple(f"a{j}" for j in range(column_count)),
    )
    return Context(objects, attributes, csr_array(table), grades)


def list_concepts(factorization):
    """A Factorization as a list of (extent, intent) sets of positions."""
    return [
        (
            set(factorization.get_members(k, "object").tolist()),
            set(factorization.get_members(k, "attribute").tolist()),
        )
        for k in range(len(factorization))
    ]


def close_attributes(table, attributes):
    """The concept that a set of columns generates."""
    table = np.asarray(table, bool)
    extent = np.flatnonzero(table[:, sorted(attributes)].all(axis=1))
    return set(extent.tolist()), set(np.flatnonzero(table[extent].all(axis=0)).tolist())


def get_covered_cells(concept):
    return {(i, j) for i in concept[0] for j in concept[1]}


def run_naive_grecond(table, min_objects=1, start=()):
    """GreConD word for word, after the concepts of `start`: a list of (extent, intent)."""
    table = np.asarray(table, bool)
    factors = list(start)
    uncovered = set(map(tuple, np.argwhere(table).tolist())).difference(
        *map(get_covered_cells, factors)
    )
    while uncovered:
        current, gain = (set(), set()), 0
        while True:
            best = None
            for j in sorted(set(range(table.shape[1])) - current[1]):
                concept = close_attributes(table, current[1] | {j})
                count = len(get_covered_cells(concept) & uncovered)
                if count > gain and len(concept[0]) >= min_objects:
                    best, gain = concept, count
            if best is None:
                break
            current = best
        if not gain:
            break
        factors.append(current)
        uncovered -= get_covered_cells(current)
    return factors


def run_matrix_grecond(table, min_objects=1):
    """The same sequence by matrix products, for tables too large for sets."""
    table = np.asarray(table, bool)
    uncovered, zeros, factors = table.astype(float), 1.0 - table, []
    while True:
        extent, intent, gain = np.ones(len(table), bool), None, 0
        while table.size:
            extents = (table & extent[:, None]).T
            intents = extents @ zeros == 0
            gains = (extents @ uncovered * intents).sum(axis=1) * (
                extents.sum(axis=1) >= min_objects
            )
            best = gains.argmax()
            if gains[best] <= gain:
                break
            extent, intent, gain = extents[best], intents[best], gains[best]
        if not gain:
            return factors
        factors.append((set(np.flatnonzero(extent).tolist()), set(np.flatnonzero(intent).tolist())))
        uncovered[np.ix_(extent, intent)] = 0


@st.composite
def generate_tables(draw, max_rows=12, max_columns=10):
    """Boolean tables of any density, some with repeated rows and columns."""
    row_count, column_count = draw(st.integers(0, max_rows)), draw(st.integers(0, max_columns))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    table = rng.random((row_count, column_count)) < draw(
        st.sampled_from([0.05, 0.2, 0.5, 0.8, 0.95])
    )
    if row_count and draw(st.booleans()):
        table = table[rng.integers(0, row_count, row_count)]
    if column_count and draw(st.booleans()):
        table = table[:, rng.integers(0, column_count, column_count)]
    return table


def multiply_grades(a, b, steps, logic):
    return np.minimum(a, b) if logic == "goedel" else np.maximum(a + b - steps, 0)


def compute_residuum(a, b, steps, logic):
    return np.where(a <= b, steps, b if logic == "goedel" else steps - a + b)


def run_naive_graded(table, steps, logic, min_objects=1):
    """Graded GreConD word for word: a list of (extent levels, intent levels)."""
    table = np.asarray(table, int)
    uncovered, factors = table > 0, []

    def close_intent(intent):
        extent = compute_residuum(intent[None, :], table, steps, logic).min(axis=1)
        return extent, compute_residuum(extent[:, None], table, steps, logic).min(axis=0)

    def find_reached_cells(extent, intent):
        return uncovered & (
            multiply_grades(extent[:, None], intent[None, :], steps, logic) >= table
        )

    while uncovered.any():
        current, gain = (None, np.zeros(table.shape[1], int)), 0
        while True:
            best = None
            for j in range(table.shape[1]):
                for level in range(current[1][j] + 1, steps + 1):
                    intent = current[1].copy()
                    intent[j] = level
                    candidate = close_intent(intent)
                    count = find_reached_cells(*candidate).sum()
                    if count > gain and np.count_nonzero(candidate[0]) >= min_objects:
                        best, gain = candidate, count
            if best is None:
                break
            current = best
        if not gain:
            break
        factors.append((current[0].tolist(), current[1].tolist()))
        uncovered &= ~find_reached_cells(*current)
    return factors


def assert_no_redundancy(factorization):
    """Each of an object's factors has an attribute that its other factors lack."""
    extents, intents = factorization.extents.astype(int), factorization.intents.astype(int)
    unique_counts = ((extents @ intents) == 1).astype(int) @ intents.T
    assert extents.multiply(unique_counts).count_nonzero() == extents.nnz
