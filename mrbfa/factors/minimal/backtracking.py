"""Both bounds for a small core: tries every partition of its targets into a number of factors.

This is backtracking as in exact graph colouring (Brélaz, Commun. ACM 22, 1979): the target that
fits the fewest factors is assigned next.
"""

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BitsetArray, Int64Array
from mrbfa.core.bitsets import WORD_ONE, WORD_ZERO, Word, count_trailing_zeros
from mrbfa.core.jit import jit_helper, jit_kernel
from mrbfa.factors.minimal.budget import Budget
from mrbfa.factors.minimal.dense_core import Cover, DenseCore, get_bit_mask, pack_flags

# With more targets than this, the search cannot finish in any realistic budget.
MAX_EXHAUSTIVE_TARGETS = 512


def search_exhaustively(
    dense_core: DenseCore, cover: Cover, bound: int, fooling_set: Int64Array, budget: Budget
) -> tuple[Cover, int]:
    """Return the best cover and lower bound of `dense_core` within `budget`.

    `bound` rises while that many factors are refuted. If they suffice, they replace `cover`. The
    cells of `fooling_set` are assigned first.
    """
    count = len(dense_core.cells)
    if count > MAX_EXHAUSTIVE_TARGETS:
        return cover, bound
    graph = dense_core.build_compatibility_graph(dense_core.cells)
    # The fooling set goes first, as it leaves no choice. Later ties go to the least compatible.
    degrees = np.bitwise_count(graph).sum(axis=1, dtype=np.int64)
    while bound < len(cover):
        ranks = (
            degrees + count * bound - np.isin(dense_core.cells, fooling_set) * count * (bound + 2)
        )
        depth, assignments = _partition_targets(graph, ranks, bound, budget)
        if depth == count:
            groups = csr_array(np.unique(assignments)[:, None] == assignments)
            return dense_core.close_groups(dense_core.cells, groups), bound
        if depth >= 0:
            break
        bound += 1
    return cover, bound


def _partition_targets(
    graph: BitsetArray, ranks: Int64Array, factor_count: int, budget: Budget
) -> tuple[int, Int64Array]:
    """Return the number of assigned cells (-1 if refuted), and the factor of each cell."""
    count = len(graph)
    sets = pack_flags(np.ones((factor_count + 1, count), np.bool_))
    assignments, path, sizes = (
        np.full(count, -1),
        np.full(count, -1),
        np.zeros(factor_count, np.int64),
    )
    state = graph, ranks, sets[0], sets[1:], np.zeros(graph.shape, Word), assignments, path, sizes
    depth = 0
    while 0 <= depth < count and budget:
        depth, work = _backtrack(*state, depth, budget.work_per_call)
        budget.spend(work)
    return depth, assignments


@jit_kernel
def _backtrack(
    graph: BitsetArray,
    ranks: Int64Array,
    unassigned: BitsetArray,
    feasible: BitsetArray,
    excluded: BitsetArray,
    assignments: Int64Array,
    path: Int64Array,
    sizes: Int64Array,
    depth: int,
    work_limit: int,
) -> tuple[int, int]:
    """Resume at `depth`, and return the new depth and the work done.

    `feasible` has the cells that each factor can take, and `excluded` those that each choice ruled
    out. A cell's rank falls by the cell count for each factor that it no longer fits.
    """
    count, word_count = graph.shape
    work = 0
    while 0 <= depth < count and work < work_limit:
        cell, factor = path[depth], 0
        if cell < 0:
            for candidate in range(count):
                if assignments[candidate] < 0 and (cell < 0 or ranks[candidate] < ranks[cell]):
                    cell = candidate
            path[depth] = cell
            unassigned[cell >> 6] ^= get_bit_mask(cell)
            work += count
        else:
            factor, any_excluded = assignments[cell], WORD_ZERO
            for word_index in range(word_count):
                feasible[factor, word_index] |= excluded[depth, word_index]
                any_excluded |= excluded[depth, word_index]
            work += _update_ranks(ranks, excluded[depth], count)
            sizes[factor] -= 1
            # Empty factors are all alike, and no choice beats one that ruled nothing out.
            factor = factor + 1 if sizes[factor] and any_excluded else len(sizes)
        while factor < len(sizes) and not feasible[factor, cell >> 6] & get_bit_mask(cell):
            factor += 1
        if factor < len(sizes):
            for word_index in range(word_count):
                excluded[depth, word_index] = (
                    feasible[factor, word_index] & unassigned[word_index] & ~graph[cell, word_index]
                )
                feasible[factor, word_index] ^= excluded[depth, word_index]
            work += _update_ranks(ranks, excluded[depth], -count)
            assignments[cell] = factor
            sizes[factor] += 1
            depth += 1
        else:
            assignments[cell] = path[depth] = -1
            unassigned[cell >> 6] ^= get_bit_mask(cell)
            depth -= 1
        work += 30 + len(sizes)
    return depth, work


@jit_helper
def _update_ranks(ranks: Int64Array, cells: BitsetArray, change: int) -> int:
    work = 0
    for word_index in range(len(cells)):
        word = cells[word_index]
        while word:
            ranks[(word_index << 6) + count_trailing_zeros(word)] += change
            word &= word - WORD_ONE
            work += 2
    return work
