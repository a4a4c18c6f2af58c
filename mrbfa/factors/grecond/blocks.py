"""The table as its non-zero words, which suits dense and sparse tables alike.

A block is 64 rows. An entry is the word of one column in one block, kept if it is not zero.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from mrbfa.core.arrays import BitsetArray, IndexArray, Int64Array
from mrbfa.core.bitsets import (
    WORD_ONE,
    WORD_ZERO,
    Word,
    count_trailing_zeros,
    count_words,
    popcount,
)
from mrbfa.core.jit import jit_helper, jit_inline, jit_kernel, to_int64
from mrbfa.core.sparse import get_csr_arrays
from mrbfa.factors.grecond.simd import PADDING_WORDS

# `entry_index` has one element per block and column, as long as it stays below this size.
_MAX_INDEX_SIZE = 2**20

_HASH_MULTIPLIER = Word(0x9E3779B97F4A7C15)


class BlockTable(NamedTuple):
    """The non-zero words of a table, by block and by column, with its uncovered ones."""

    # The entries by block, then by column.
    starts: Int64Array
    columns: IndexArray
    bits: BitsetArray
    uncovered: BitsetArray
    entry_index: IndexArray  # the first entry of each block and each range of 2^shift columns
    shift: int
    stride: int  # the elements of `entry_index` per block
    # The same entries by column, then by block.
    column_starts: Int64Array
    column_blocks: IndexArray
    column_bits: BitsetArray
    weights: Int64Array  # the number of equal columns merged into each
    column_uncovered: Int64Array  # the uncovered ones in each column
    row_uncovered: IndexArray  # the uncovered ones in each row, by weight
    steps: int  # of a graded table, which has this many blocks for every 64 objects
    diagonal_length: int  # the most copies of one graded cell; see `cover_cells`


def pack_blocks(table: csr_array) -> csc_array:
    """Return the Boolean (n, m) `table` as a sparse (count_words(n), m) matrix of words."""
    block_count, column_count = count_words(table.shape[0]), table.shape[1]
    capacity = min(table.nnz, block_count * column_count) + 1
    starts, columns, bits = (
        np.zeros(block_count + 1, np.int64),
        np.empty(capacity, np.int32),
        np.empty(capacity, Word),
    )
    _pack_blocks(*get_csr_arrays(table), np.zeros(column_count, Word), starts, columns, bits)
    pointers = starts.astype(table.indptr.dtype)
    return csr_array((bits, columns, pointers), shape=(block_count, column_count)).tocsc()


def merge_columns(entries: csc_array) -> tuple[csc_array, IndexArray]:
    """Return the distinct columns of `entries`, and each column's index among them.

    Distinct columns are in order of first appearance.
    """
    column_count = entries.shape[1]
    groups, representatives = np.empty(column_count, np.int32), np.empty(column_count, np.int32)
    slots = np.zeros(2 << column_count.bit_length(), np.int32)
    count = _group_columns(*get_csr_arrays(entries), entries.data, slots, groups, representatives)
    return (entries[:, representatives[:count]] if count < column_count else entries), groups


def expand_columns(intents: csr_array, groups: IndexArray) -> csr_array:
    """Return `intents` with the unmerged columns that `groups` maps, with sorted indices."""
    return intents.tocsc()[:, groups].tocsr()


def make_block_table(
    entries: csc_array,
    weights: Int64Array,
    targets: BitsetArray | None = None,
    steps: int = 1,
    diagonal_length: int = 1,
) -> BlockTable:
    """Return the table of `entries` and column `weights`, with nothing covered.

    `targets` has the ones of each entry that count as gains, if not all do. `steps` and
    `diagonal_length` describe a graded table.
    """
    block_count, column_count = entries.shape
    by_block = entries.tocsr()
    shift = (block_count * column_count // max(_MAX_INDEX_SIZE, 2 * entries.nnz)).bit_length()
    stride = (column_count >> shift) + 1
    table = BlockTable(
        *get_csr_arrays(by_block),
        np.concatenate([by_block.data, np.zeros(PADDING_WORDS, Word)]),
        by_block.data if targets is None else targets,
        np.zeros(block_count * stride + 1, np.int32),
        shift,
        stride,
        *get_csr_arrays(entries),
        entries.data,
        weights,
        np.zeros(column_count, np.int64),
        np.zeros(64 * block_count, np.int32),
        steps,
        diagonal_length,
    )
    _count_entries(table)
    return table


def cover_concepts(
    table: BlockTable, extents: csc_array, intents: csr_array, groups: IndexArray
) -> None:
    """Cover in `table` the concepts with (n, k) `extents` and (k, m) `intents`.

    `groups` maps their columns to the merged columns of `table`.
    """
    entries = pack_blocks(extents.tocsr())
    starts, columns = get_csr_arrays(intents)
    _cover_concepts(table, *get_csr_arrays(entries), entries.data, starts, groups[columns])


@jit_kernel
def _pack_blocks(
    row_starts: Int64Array,
    indices: IndexArray,
    scratch: BitsetArray,
    starts: Int64Array,
    columns: IndexArray,
    bits: BitsetArray,
) -> None:
    row_count, count = len(row_starts) - 1, 0
    for block in range(len(starts) - 1):
        for row in range(64 * block, min(64 * block + 64, row_count)):
            bit = WORD_ONE << Word(row & 63)
            for offset in range(row_starts[row], row_starts[row + 1]):
                column = np.uint32(indices[Word(offset)])
                columns[Word(count)] = column
                count += scratch[column] == WORD_ZERO
                scratch[column] |= bit
        for entry in range(starts[block], count):
            bits[entry] = scratch[columns[entry]]
            scratch[columns[entry]] = WORD_ZERO
        starts[block + 1] = count


@jit_kernel
def _group_columns(
    starts: Int64Array,
    blocks: IndexArray,
    bits: BitsetArray,
    slots: IndexArray,
    groups: IndexArray,
    representatives: IndexArray,
) -> int:
    count, last_slot = 0, len(slots) - 1
    for column in range(len(groups)):
        start, size = starts[column], starts[column + 1] - starts[column]
        hash_value = WORD_ZERO
        for offset in range(start, start + size):
            hash_value = (
                (hash_value + Word(blocks[offset])) * _HASH_MULTIPLIER
                ^ bits[offset]
                ^ (bits[offset] >> Word(29))
            ) * _HASH_MULTIPLIER
        slot = to_int64(hash_value >> Word(32)) & last_slot
        while slots[slot]:
            representative = representatives[slots[slot] - 1]
            offset, equal_count = starts[representative], 0
            if starts[representative + 1] - offset == size:
                for k in range(size):
                    equal_count += (bits[offset + k] == bits[start + k]) & (
                        blocks[offset + k] == blocks[start + k]
                    )
                if equal_count == size:
                    break
            slot = (slot + 1) & last_slot
        if not slots[slot]:
            representatives[count] = column
            count += 1
            slots[slot] = count
        groups[column] = slots[slot] - 1
    return count


@jit_inline
def find_entry(table: BlockTable, block: int, column: int) -> int:
    """Return the index of the entry of `column` in `block` of `table`, or -1."""
    index = block * table.stride + (column >> table.shift)
    offset = to_int64(table.entry_index[Word(index)])
    span = table.entry_index[Word(index + 1)] - offset
    if not table.shift or not span:
        return offset if span else -1
    while span > 1:
        half = span >> 1
        offset += half * (table.columns[Word(offset + half)] <= column)
        span -= half
    return offset if table.columns[Word(offset)] == column else -1


@jit_inline
def is_object_block(table: BlockTable, block: int) -> bool:
    """Return whether `min_objects` counts the rows of `block`: only the lowest grade counts."""
    return table.steps == 1 or block % table.steps == 0


@jit_helper
def _add_row_counts(row_uncovered: IndexArray, block: int, cells: Word, weight: int) -> None:
    # All 64 rows at once are a few vector instructions.
    if cells & (cells - WORD_ONE):
        for row in range(64):
            row_uncovered[Word(64 * block + row)] += weight if cells & WORD_ONE << Word(row) else 0
    elif cells:
        row_uncovered[Word(64 * block + count_trailing_zeros(cells))] += weight


@jit_kernel
def _count_entries(table: BlockTable) -> None:
    for block in range(len(table.starts) - 1):
        for entry in range(table.starts[block], table.starts[block + 1]):
            column = table.columns[entry]
            table.entry_index[block * table.stride + (column >> table.shift) + 1] += 1
            table.column_uncovered[column] += popcount(table.uncovered[entry])
            _add_row_counts(
                table.row_uncovered, block, table.uncovered[entry], table.weights[column]
            )
    for index in range(1, len(table.entry_index)):
        table.entry_index[index] += table.entry_index[index - 1]


@jit_helper
def cover_cells(table: BlockTable, block: int, rows: Word, intent: IndexArray, size: int) -> None:
    """Cover `rows` of one `block` of `table` in the first `size` columns of `intent`."""
    for k in range(size):
        entry = find_entry(table, block, to_int64(intent[k]))
        newly_covered = table.uncovered[entry] & rows
        if not newly_covered:
            continue
        # Under Łukasiewicz logic one more object grade offsets one less attribute grade, so a
        # cell has copies along a diagonal. Otherwise the only shift is 0.
        object_level, attribute_level = (
            block % table.diagonal_length,
            intent[k] % table.diagonal_length,
        )
        for shift in range(
            max(-object_level, attribute_level + 1 - table.diagonal_length),
            min(table.diagonal_length - object_level, attribute_level + 1),
        ):
            copy_block, column = block + shift, intent[k] - shift
            copy_entry = find_entry(table, copy_block, column) if shift else entry
            table.uncovered[copy_entry] &= ~newly_covered
            table.column_uncovered[column] -= popcount(newly_covered)
            _add_row_counts(table.row_uncovered, copy_block, newly_covered, -table.weights[column])


@jit_kernel
def _cover_concepts(
    table: BlockTable,
    starts: Int64Array,
    blocks: IndexArray,
    rows: BitsetArray,
    intent_starts: Int64Array,
    columns: IndexArray,
) -> None:
    for factor in range(len(starts) - 1):
        intent = columns[intent_starts[factor] : intent_starts[factor + 1]]
        for offset in range(starts[factor], starts[factor + 1]):
            cover_cells(table, to_int64(blocks[offset]), rows[offset], intent, len(intent))
