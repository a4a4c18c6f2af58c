"""Upper bound: iterated greedy, as in graph colouring (Culberson and Luo, DIMACS 26, 1996).

Reorder the factors, then give each target to the first factor that can take it. Factors that are
left with none go, and the count never rises.
"""

import numpy as np

from mrbfa.core.arrays import BitsetArray, Int64Array
from mrbfa.core.bitsets import WORD_ZERO, Word
from mrbfa.core.jit import jit_inline, jit_kernel
from mrbfa.factors.minimal.budget import Budget
from mrbfa.factors.minimal.dense_core import Cover, DenseCore, get_bit_mask


def run_iterated_greedy(
    dense_core: DenseCore,
    cover: Cover,
    target_count: int,
    max_idle_passes: int,
    budget: Budget,
    rng: np.random.Generator,
) -> Cover:
    """Return a cover of `dense_core` that is no larger than `cover`.

    It stops at `target_count` factors, after `max_idle_passes` passes without improvement, or when
    `budget` runs out.
    """
    scratch = (
        np.empty((2, dense_core.columns.shape[1]), Word),
        np.empty((2, dense_core.width), np.int64),
    )
    idle_passes = passes = 0
    while len(cover) > target_count and idle_passes < max_idle_passes and budget:
        count = len(cover)
        if passes % 3 == 0:
            cover = cover.take(rng.permutation(count))
        elif passes % 3 == 1:
            # The last factors were left with the hardest targets.
            cover = cover.take(np.arange(count)[::-1])
        else:
            cover = dense_core.close_column_sets(cover.intents)
            cover = cover.take(sort_by_unique_coverage(dense_core, cover, budget, rng))
        passes += 1
        budget.spend(20_000 + dense_core.targets.size)
        uncovered, cursor = dense_core.targets.copy(), 0
        while cursor < count and budget:
            state = dense_core.columns, uncovered, cover.extents, cover.intents, *scratch
            cursor, work = _rebuild_factors(*state, cursor, budget.work_per_call)
            budget.spend(work)
        cover = cover.drop_empty()
        idle_passes = idle_passes + 1 if len(cover) == count else 0
    return cover


def sort_by_unique_coverage(
    dense_core: DenseCore, cover: Cover, budget: Budget, rng: np.random.Generator
) -> Int64Array:
    """Return the factors of `cover` by descending uniquely held targets, perturbed by `rng`."""
    _, unique_counts = dense_core.count_coverage(cover, budget)
    return np.argsort(-unique_counts * rng.integers(700, 1000, len(cover)), kind="stable")


@jit_kernel
def _rebuild_factors(
    columns: BitsetArray,
    uncovered: BitsetArray,
    extents: BitsetArray,
    intents: BitsetArray,
    row_sets: BitsetArray,
    column_lists: Int64Array,
    factor: int,
    work_limit: int,
) -> tuple[int, int]:
    """Rebuild factors in place from `factor` on. They are a cover wherever this stops.

    Each takes its own uncovered targets, then those of each later factor that still fit. `allowed`
    has the rows that it may take, and `active` the columns that still have available targets.
    """
    extent, allowed, active, used = row_sets[0], row_sets[1], column_lists[0], column_lists[1]
    word_count, work = len(extent), 0
    while factor < len(extents) and work < work_limit:
        count = len(columns)
        for column in range(count):
            active[column], used[column] = column, 0
        for word_index in range(word_count):
            extent[word_index], allowed[word_index] = WORD_ZERO, ~WORD_ZERO
        for donor in range(factor, len(extents)):
            has_grown = False
            work += 2 + count
            for k in range(count):
                column = active[k]
                if intents[donor, column >> 6] & get_bit_mask(column):
                    work += 10 + word_count // 2
                    if _take_targets(columns, uncovered, extents, row_sets, donor, column):
                        has_grown, used[column] = True, 1
                        work += word_count
            if has_grown:
                count, filter_work = _filter_active(columns, uncovered, row_sets, active, count)
                work += filter_work
            if not count or (donor == factor and not has_grown):
                break
        _store_factor(extents[factor], intents[factor], extent, used)
        work += word_count + len(columns)
        factor += 1
    return factor, work


@jit_inline
def _take_targets(
    columns: BitsetArray,
    uncovered: BitsetArray,
    extents: BitsetArray,
    row_sets: BitsetArray,
    donor: int,
    column: int,
) -> bool:
    """Move the allowed targets of `donor` in `column` to the extent. Return whether any exist."""
    extent, allowed, available = row_sets[0], row_sets[1], WORD_ZERO
    for index in range(len(extent)):
        available |= uncovered[column, index] & allowed[index] & extents[donor, index]
    if not available:
        return False
    for index in range(len(extent)):
        cells = uncovered[column, index] & allowed[index] & extents[donor, index]
        extent[index] |= cells
        uncovered[column, index] ^= cells
        allowed[index] &= columns[column, index]
    return True


@jit_inline
def _filter_active(
    columns: BitsetArray,
    uncovered: BitsetArray,
    row_sets: BitsetArray,
    active: Int64Array,
    count: int,
) -> tuple[int, int]:
    """Keep the `active` columns that contain the extent and have allowed targets.

    Return their number and the work done.
    """
    extent, allowed, kept_count, work = row_sets[0], row_sets[1], 0, 0
    for k in range(count):
        column, index, available = active[k], 0, WORD_ZERO
        while index < len(extent) and not extent[index] & ~columns[column, index]:
            available |= uncovered[column, index] & allowed[index]
            index += 1
        work += 4 + index
        if index == len(extent) and available:
            active[kept_count] = column
            kept_count += 1
    return kept_count, work


@jit_inline
def _store_factor(
    extent: BitsetArray, intent: BitsetArray, rows: BitsetArray, used: Int64Array
) -> None:
    for index in range(len(extent)):
        extent[index] = rows[index]
    for index in range(len(intent)):
        intent[index] = WORD_ZERO
    for column in range(len(used)):
        if used[column]:
            intent[column >> 6] |= get_bit_mask(column)
