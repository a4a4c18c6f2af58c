"""Lower bound: weights on targets such that no concept holds much of the total.

A cover needs at least the total weight divided by that of the heaviest concept. A linear program
proposes the weights. The bound is computed from them in integers, so it does not depend on the
solver's tolerance. The program sees a sample of the targets, and each round adds those that its
fractional cover covers least.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mrbfa.core.arrays import BitsetArray, Int64Array
from mrbfa.core.bitsets import (
    WORD_ONE,
    WORD_ZERO,
    Word,
    count_trailing_zeros,
    popcount,
    unpack_rows,
)
from mrbfa.core.jit import jit_kernel
from mrbfa.factors.minimal.budget import WORK_PER_CALL, Budget
from mrbfa.factors.minimal.dense_core import DenseCore, get_bit_mask, pack_flags

# The solver cannot be interrupted, so these keep each call well under a second.
MAX_WEIGHTED_TARGETS = 1500
MAX_ENTRIES = 150_000
_MAX_ITERATIONS = 100

_UNIT = 1 << 24  # the integer that stands for a weight or a share of 1
_SLACK = _UNIT >> 10
_CHECKED_PER_ROUND = 20_000  # targets that a round checks against the fractional cover
_ADDED_PER_COLUMN = 3  # per column and round


def compute_fractional_bound(
    dense_core: DenseCore,
    sample: Int64Array,
    target_count: int,
    budget: Budget,
    rng: np.random.Generator,
) -> int:
    """Return a proven lower bound for `dense_core`, starting from the sorted targets `sample`.

    It stops at `target_count` or when `budget` runs out.
    """
    bound = 0
    while budget and (groups := _enumerate_groups(dense_core, sample, budget)) is not None:
        if (solution := _solve_linear_program(groups, budget)) is None:
            break
        weights, shares = solution
        bound = max(bound, -(-int(weights.sum()) // int((groups @ weights).max())))
        used = np.flatnonzero(shares)
        cells = rng.choice(
            dense_core.cells, min(_CHECKED_PER_ROUND, len(dense_core.cells)), replace=False
        )
        membership = dense_core.compute_membership(
            dense_core.close_groups(sample, groups[used]), cells
        )
        coverage = np.einsum("f,fc->c", shares[used], membership)
        budget.spend(4 * membership.size)
        is_undercovered = coverage < _UNIT - _SLACK
        if bound >= target_count or not is_undercovered.any():
            break
        # Cells with slack may be needed again, so they are dropped only to save memory.
        if groups.nnz > MAX_ENTRIES // 8:
            sample = sample[groups.T @ shares < _UNIT + _SLACK]
        sample = np.union1d(
            sample,
            _select_least_covered(dense_core, cells[is_undercovered], coverage[is_undercovered]),
        )
    return bound


def _select_least_covered(
    dense_core: DenseCore, cells: Int64Array, coverage: Int64Array
) -> Int64Array:
    """Return the `cells` with the lowest `coverage` in each column."""
    cells = cells[np.lexsort((coverage // (_UNIT // 20), cells // dense_core.height))]
    columns = cells // dense_core.height
    return np.asarray(
        cells[np.arange(len(cells)) - np.searchsorted(columns, columns) < _ADDED_PER_COLUMN]
    )


def _solve_linear_program(
    groups: csr_array, budget: Budget
) -> tuple[Int64Array, Int64Array] | None:
    """Return each cell's optimal weight and each group's share of the fractional cover."""
    from scipy.optimize import linprog

    count, cells = groups.shape
    solution = linprog(
        np.ones(count),
        A_ub=-groups.T.astype(np.float64),
        b_ub=-np.ones(cells),
        method="highs-ipm",
        options={"maxiter": _MAX_ITERATIONS * cells},
    )
    budget.spend(3_000_000 + groups.nnz * (1000 + 2 * cells))
    return (
        (_to_fixed_point(-solution.ineqlin.marginals), _to_fixed_point(solution.x))
        if solution.success
        else None
    )


def _to_fixed_point(values: NDArray[np.float64]) -> Int64Array:
    return np.asarray(np.rint(values.clip(0) * _UNIT), np.int64)


def _enumerate_groups(
    dense_core: DenseCore, sample: Int64Array, budget: Budget
) -> csr_array | None:
    """Return every maximal compatible subset of `sample`, or None if there are too many."""
    if len(sample) > MAX_WEIGHTED_TARGETS:
        return None
    graph = dense_core.build_compatibility_graph(sample)
    stack = np.zeros((len(sample) + 1, 4, graph.shape[1]), Word)
    stack[0, 1] = pack_flags(np.ones((1, len(sample)), np.bool_))
    cliques = np.empty((MAX_ENTRIES // 4, graph.shape[1]), Word)
    count, work = _enumerate_cliques(graph, stack, cliques, 4 * WORK_PER_CALL)
    budget.spend(work)
    if count < 0 or np.bitwise_count(cliques[:count]).sum() > MAX_ENTRIES:
        return None
    return unpack_rows(cliques[:count], len(sample))


@jit_kernel
def _enumerate_cliques(
    graph: BitsetArray, stack: BitsetArray, cliques: BitsetArray, work_limit: int
) -> tuple[int, int]:
    """Bron and Kerbosch's maximal cliques, with Tomita's pivot. The count is -1 if cut short.

    Each level of `stack` has the clique, its candidates, those already tried, and its branches.
    """
    word_count = graph.shape[1]
    depth = count = work = 0
    entered = True
    while depth >= 0:
        if count == len(cliques) or work > work_limit:
            return -1, work
        clique, candidates = stack[depth, 0], stack[depth, 1]
        tried, branches = stack[depth, 2], stack[depth, 3]
        if entered:
            pivot, max_degree = -1, -1
            for word_index in range(word_count):
                word = candidates[word_index] | tried[word_index]
                while word:
                    cell, degree = (word_index << 6) + count_trailing_zeros(word), 0
                    for k in range(word_count):
                        degree += popcount(candidates[k] & graph[cell, k])
                    if degree > max_degree:
                        pivot, max_degree = cell, degree
                    word &= word - WORD_ONE
                    work += 5 + word_count
            for word_index in range(word_count):
                cliques[count, word_index] = clique[word_index]
                branches[word_index] = (
                    candidates[word_index] & ~graph[pivot, word_index] if pivot >= 0 else WORD_ZERO
                )
            count += pivot < 0
        word_index = 0
        while word_index < word_count and not branches[word_index]:
            word_index += 1
        entered = word_index < word_count
        work += 20 + 4 * word_count
        if entered:
            cell = (word_index << 6) + count_trailing_zeros(branches[word_index])
            for k in range(word_count):
                stack[depth + 1, 0, k] = clique[k]
                stack[depth + 1, 1, k] = candidates[k] & graph[cell, k]
                stack[depth + 1, 2, k] = tried[k] & graph[cell, k]
            stack[depth + 1, 0, word_index] |= get_bit_mask(cell)
            branches[word_index] ^= get_bit_mask(cell)
            candidates[word_index] ^= get_bit_mask(cell)
            tried[word_index] |= get_bit_mask(cell)
        depth += 1 if entered else -1
    return count, work
