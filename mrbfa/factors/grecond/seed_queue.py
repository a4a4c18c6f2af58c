"""Selects a factor's seed: the attribute whose concept covers the most, the leftmost on a tie.

A concept's gain only decreases, so an old gain is an upper bound. The columns are in a heap by that
bound, and only the top one is evaluated again.
"""

from typing import NamedTuple

import numpy as np

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.bitsets import WORD_ONE, WORD_ZERO, Word, count_trailing_zeros, popcount
from mrbfa.core.jit import jit_helper, jit_inline, to_int64
from mrbfa.factors.grecond.blocks import BlockTable, find_entry, is_object_block
from mrbfa.factors.grecond.simd import find_supersets

# A key packs a bound above `_MAX_COLUMN` minus the column, so one comparison orders by both.
_MAX_COLUMN = 2**31 - 1
_MAX_BOUND = 2**32 - 1


class SeedQueue(NamedTuple):
    """A max-heap of the columns by their gain bounds, and scratch buffers."""

    keys: Int64Array  # a heap, largest first
    evaluated_at: Int64Array  # for each column, the factor count at which its bound was exact
    supersets: IndexArray  # scratch
    own_gains: Int64Array  # scratch


def make_seed_queue(column_count: int) -> SeedQueue:
    """Return a queue of `column_count` columns, none of them evaluated."""
    keys = (_MAX_BOUND << 31 | _MAX_COLUMN) - np.arange(column_count, dtype=np.int64)
    return SeedQueue(
        keys,
        np.full(column_count, -1, np.int64),
        np.empty(column_count + 1, np.int32),
        np.empty(column_count + 1, np.int64),
    )


@jit_inline
def peek_top(keys: Int64Array) -> tuple[int, int]:
    """Return the column with the highest bound in the heap `keys`, and that bound."""
    return _MAX_COLUMN - (keys[0] & _MAX_COLUMN), keys[0] >> 31


@jit_helper
def decrease_top(keys: Int64Array, bound: int) -> None:
    """Set the top bound of the heap `keys` to `bound`, and restore the heap order."""
    key, parent = bound << 31 | keys[0] & _MAX_COLUMN, 0
    while 2 * parent + 1 < len(keys):
        child = 2 * parent + 1
        if child + 1 < len(keys):
            child += keys[child + 1] > keys[child]
        if keys[child] < key:
            break
        keys[parent], parent = keys[child], child
    keys[parent] = key


@jit_helper
def compute_attribute_gain(
    table: BlockTable, queue: SeedQueue, column: int, min_objects: int
) -> tuple[int, int]:
    """Return the uncovered ones in the concept of `column`, and the work done.

    The gain is 0 if the concept has fewer than `min_objects` objects.
    """
    starts, columns, bits = table.starts, table.columns, table.bits
    supersets, own_gains = queue.supersets, queue.own_gains
    first, stop = table.column_starts[column], table.column_starts[column + 1]
    object_count, densest_word, max_size = 0, first, 0
    for offset in range(first, stop):
        size = popcount(table.column_bits[offset])
        if is_object_block(table, table.column_blocks[offset]):
            object_count += size
        if size > max_size:
            densest_word, max_size = offset, size
    if object_count < min_objects:
        return 0, stop - first + 1

    # The densest word excludes most columns in one scan.
    block, rows, count = table.column_blocks[densest_word], table.column_bits[densest_word], 0
    work = starts[block + 1] - starts[block] + stop - first
    for chunk in range(starts[block], starts[block + 1], 64):
        matches = find_supersets(bits, chunk, starts[block + 1], rows)
        while matches:
            superset = columns[Word(chunk + count_trailing_zeros(matches))]
            matches &= matches - WORD_ONE
            supersets[count], own_gains[count] = superset, 0
            count += (superset != column) & (table.column_uncovered[superset] > 0)
    for offset in range(first, stop):
        if not count:
            break
        block, rows, previous_count, count = (
            table.column_blocks[offset],
            table.column_bits[offset],
            count,
            0,
        )
        work += 8 * previous_count
        for k in range(previous_count):
            entry = find_entry(table, to_int64(block), to_int64(supersets[k]))
            if entry >= 0 and (rows & ~bits[entry]) == WORD_ZERO:
                supersets[count] = supersets[k]
                own_gains[count] = own_gains[k] + popcount(rows & table.uncovered[entry])
                count += 1
    gain = table.weights[column] * table.column_uncovered[column]
    for k in range(count):
        gain += table.weights[supersets[k]] * own_gains[k]
    return gain, work
