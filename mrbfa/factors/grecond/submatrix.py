"""The submatrix: the objects of a factor's seed attribute, by the columns that can improve it.

No concept inside a column covers more than the uncovered ones in that column's rows. A column where
those are fewer than the seed's gain can join no better concept, and is excluded. What remains is
small and dense, so each column is a plain bitset.
"""

from typing import NamedTuple

import numpy as np

from mrbfa.core.arrays import BitsetArray, IndexArray, Int64Array
from mrbfa.core.bitsets import (
    WORD_ONE,
    WORD_ZERO,
    Word,
    count_trailing_zeros,
    count_words,
    popcount,
)
from mrbfa.core.jit import jit_helper, jit_inline, to_int64
from mrbfa.factors.grecond.blocks import BlockTable, find_entry, is_object_block
from mrbfa.factors.grecond.simd import PADDING_WORDS, find_intersecting

# A submatrix with more columns and no more words than these is also stored by row.
_ROW_LAYOUT_MIN_COLUMNS = 64
_ROW_LAYOUT_MAX_WORDS = 8
# Looking a column up in a block costs as much as scanning this many of its words.
_WORDS_PER_FIND = 32


class Submatrix(NamedTuple):
    """Column `columns[slot]` has the words from slot × width on, in `bits` and in `uncovered`."""

    bits: BitsetArray
    uncovered: BitsetArray
    by_word: BitsetArray  # `bits` transposed, for scans over the columns
    by_row: BitsetArray  # each row as a set of slots, where `has_row_layout`
    objects: BitsetArray  # the rows that `min_objects` counts
    columns: IndexArray
    gain_bounds: Int64Array  # for each slot: no concept inside its column covers more
    bounds: Int64Array  # scratch, zero between calls
    word_shifts: (
        Int64Array  # for each word of the first attribute, 64 × its submatrix word + its rotation
    )


def allocate_submatrix(table: BlockTable, capacity: int) -> Submatrix:
    """Return buffers for submatrices of `table` with up to `capacity` words."""
    column_count, block_count = len(table.weights), len(table.starts) - 1
    return Submatrix(
        bits=np.empty(capacity, Word),
        uncovered=np.empty(capacity, Word),
        by_word=np.empty(capacity + PADDING_WORDS, Word),
        by_row=np.empty(64 * _ROW_LAYOUT_MAX_WORDS * count_words(column_count), Word),
        objects=np.empty(block_count, Word),
        columns=np.empty(column_count + 1, np.int32),
        gain_bounds=np.empty(column_count + 1, np.int64),
        bounds=np.zeros(column_count, np.int64),
        word_shifts=np.empty(block_count, np.int64),
    )


@jit_inline
def has_row_layout(count: int, width: int) -> bool:
    """Return whether a submatrix of `count` columns of `width` words is also stored by row."""
    return count > _ROW_LAYOUT_MIN_COLUMNS and 1 < width <= _ROW_LAYOUT_MAX_WORDS


@jit_inline
def _rotate_left(word: Word, shift: int) -> Word:
    return word << Word(shift & 63) | word >> Word(-shift & 63)


@jit_helper
def select_columns(
    table: BlockTable, submatrix: Submatrix, column: int, gain: int
) -> tuple[int, int, int]:
    """Select the columns of `submatrix` for the seed `column`, whose concept has `gain`.

    Return their number, the most uncovered ones in one row, and the work done.
    """
    starts, columns, bits, bounds = table.starts, table.columns, table.bits, submatrix.bounds
    visited_count = max_row_gain = work = 0
    for offset in range(table.column_starts[column], table.column_starts[column + 1]):
        block, rows = table.column_blocks[offset], table.column_bits[offset]
        start, stop, active_rows, block_max_gain = starts[block], starts[block + 1], WORD_ZERO, 0
        while rows:
            uncovered_count = table.row_uncovered[Word(64 * block + count_trailing_zeros(rows))]
            block_max_gain = max(block_max_gain, uncovered_count)
            active_rows |= Word(uncovered_count > 0) << Word(count_trailing_zeros(rows))
            rows &= rows - WORD_ONE
        max_row_gain, work = max(max_row_gain, block_max_gain), work + stop - start
        for chunk in range(start, stop if active_rows else start, 64):
            matches = find_intersecting(bits, chunk, stop, active_rows)
            while matches:
                entry = Word(chunk + count_trailing_zeros(matches))
                matches &= matches - WORD_ONE
                other_column = np.uint32(columns[entry])
                bound = bounds[other_column]
                cells = bits[entry] & active_rows
                # Exact for one row, which is the usual case where the bound matters.
                first_row_gain = table.row_uncovered[Word(64 * block + count_trailing_zeros(cells))]
                bounds[other_column] = (
                    bound + first_row_gain + block_max_gain * (popcount(cells) - 1)
                )
                submatrix.columns[Word(visited_count)] = other_column
                visited_count += bound == 0
    count = 0
    for k in range(visited_count):
        other_column = np.uint32(submatrix.columns[k])
        submatrix.columns[Word(count)], submatrix.gain_bounds[Word(count)] = (
            other_column,
            bounds[other_column],
        )
        count += bounds[other_column] >= gain
        bounds[other_column] = 0
    return count, max_row_gain, work


@jit_helper
def lay_out_words(table: BlockTable, submatrix: Submatrix, column: int) -> int:
    """Pack the words of `column` into fewer words of `submatrix`, and return their number.

    Row order is irrelevant here, so each word is rotated until it is disjoint from the last packed
    word. Whole words move, never single bits.
    """
    first, width, occupied = table.column_starts[column], 0, ~WORD_ZERO
    for offset in range(first, table.column_starts[column + 1]):
        rows = remaining = table.column_bits[offset]
        collisions = WORD_ZERO
        while remaining and ~collisions:
            collisions |= _rotate_left(occupied, -count_trailing_zeros(remaining))
            remaining &= remaining - WORD_ONE
        if not ~collisions:
            submatrix.objects[width] = occupied = collisions = WORD_ZERO
            width += 1
        rotation = count_trailing_zeros(~collisions)
        occupied |= _rotate_left(rows, rotation)
        submatrix.word_shifts[offset - first] = 64 * (width - 1) + rotation
        if is_object_block(table, table.column_blocks[offset]):
            submatrix.objects[width - 1] |= _rotate_left(rows, rotation)
    return width


@jit_inline
def _copy_entry(
    table: BlockTable,
    submatrix: Submatrix,
    entry: int,
    rows: Word,
    rotation: int,
    slot: int,
    count: int,
    width: int,
) -> None:
    offset, word_index = Word(entry), rotation >> 6
    submatrix.by_word[Word(word_index * count + slot)] |= _rotate_left(
        table.bits[offset] & rows, rotation
    )
    submatrix.uncovered[Word(slot * width + word_index)] |= _rotate_left(
        table.uncovered[offset] & rows, rotation
    )


@jit_helper
def fill_submatrix(
    table: BlockTable, submatrix: Submatrix, column: int, count: int, width: int
) -> int:
    """Copy `count` columns of `width` words into `submatrix`. Return the slot of `column`."""
    bits, uncovered, by_word = submatrix.bits, submatrix.uncovered, submatrix.by_word
    slots = submatrix.bounds
    first, seed_slot = table.column_starts[column], 0
    for word_index in range(count * width):
        uncovered[word_index] = by_word[word_index] = WORD_ZERO
    for slot in range(count):
        slots[submatrix.columns[slot]] = slot + 1
    for offset in range(first, table.column_starts[column + 1] if width else first):
        _copy_block(table, submatrix, offset, submatrix.word_shifts[offset - first], count, width)
    for slot in range(count):
        slots[submatrix.columns[slot]] = 0
        if submatrix.columns[slot] == column:
            seed_slot = slot
        for word_index in range(width):
            bits[Word(slot * width + word_index)] = by_word[Word(word_index * count + slot)]
    if has_row_layout(count, width):
        _fill_row_layout(submatrix, seed_slot, count, width)
    return seed_slot


@jit_inline
def _copy_block(
    table: BlockTable, submatrix: Submatrix, offset: int, rotation: int, count: int, width: int
) -> None:
    """Copy the rows of the seed's word at `offset`. `submatrix.bounds` maps columns to slot + 1."""
    block, rows = table.column_blocks[offset], table.column_bits[offset]
    start, stop = to_int64(table.starts[block]), to_int64(table.starts[block + 1])
    if count * _WORDS_PER_FIND < stop - start:
        for slot in range(count):
            entry = find_entry(table, to_int64(block), to_int64(submatrix.columns[slot]))
            if entry >= 0:
                _copy_entry(table, submatrix, entry, rows, rotation, slot, count, width)
        return
    for chunk in range(start, stop, 64):
        matches = find_intersecting(table.bits, chunk, stop, rows)
        while matches:
            entry = chunk + count_trailing_zeros(matches)
            matches &= matches - WORD_ONE
            slot = submatrix.bounds[np.uint32(table.columns[Word(entry)])] - 1
            if slot >= 0:
                _copy_entry(table, submatrix, entry, rows, rotation, slot, count, width)


@jit_inline
def _fill_row_layout(submatrix: Submatrix, seed_slot: int, count: int, width: int) -> None:
    chunk_count = (count + 63) >> 6
    for word_index in range(width):
        remaining, start = submatrix.bits[seed_slot * width + word_index], word_index * count
        while remaining:
            row = 64 * word_index + count_trailing_zeros(remaining)
            bit = WORD_ONE << Word(count_trailing_zeros(remaining))
            remaining ^= bit
            for chunk in range(chunk_count):
                slots = find_intersecting(submatrix.by_word, start + 64 * chunk, start + count, bit)
                submatrix.by_row[Word(row * chunk_count + chunk)] = slots
