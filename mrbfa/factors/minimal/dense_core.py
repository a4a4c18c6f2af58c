"""The core as bitsets, on which the searches for covers and bounds run.

A cell is the number column × height + row, so sorted cells run down each column in turn.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BitsetArray, BoolArray, Int64Array
from mrbfa.core.bitsets import (
    WORD_ONE,
    WORD_ZERO,
    Word,
    count_words,
    pack_rows,
    popcount,
    unpack_rows,
)
from mrbfa.core.jit import jit_inline, jit_kernel
from mrbfa.factors.minimal.budget import WORK_PER_CALL, Budget
from mrbfa.factors.minimal.reduction import TARGET, Core


@dataclass(frozen=True)
class Cover:
    """All-ones rectangles that hold every target: one bitset of rows and one of columns each."""

    extents: BitsetArray
    intents: BitsetArray

    def __len__(self) -> int:
        return len(self.extents)

    def take(self, factors: Int64Array) -> Cover:
        """Return the cover restricted to `factors`, in that order."""
        return Cover(self.extents[factors], self.intents[factors])

    def drop_empty(self) -> Cover:
        """Return the cover without factors that have no row or no column."""
        return self.take(np.flatnonzero(self.extents.any(axis=1) & self.intents.any(axis=1)))


class DenseCore:
    """A `Core` as bitsets by row and by column, with its targets as sorted `cells`."""

    def __init__(self, core: Core) -> None:
        self.height, self.width = core.matrix.shape
        by_column = core.matrix.T.tocsr()
        self.rows, self.columns = pack_rows(core.matrix), pack_rows(by_column)
        self.targets = pack_rows(by_column == TARGET)  # by column
        self.cells = self.list_cells(self.targets)

    def list_cells(self, by_column: BitsetArray) -> Int64Array:
        """Return the sorted cell numbers of the bitsets `by_column`."""
        columns, rows = unpack_rows(by_column, self.height).nonzero()
        return np.asarray(columns.astype(np.int64) * self.height + rows)

    def build_compatibility_graph(self, cells: Int64Array) -> BitsetArray:
        """Return, for each of the sorted `cells`, the bitset of others that share a concept."""
        columns, rows = np.divmod(cells, self.height)
        distinct, starts = np.unique(columns, return_index=True)
        graph = np.zeros((len(cells), count_words(len(cells))), Word)
        cells_with_column = np.zeros((len(distinct), graph.shape[1]), Word)
        _fill_compatibility_graph(
            self.rows, rows, distinct, np.append(starts, len(cells)), cells_with_column, graph
        )
        return graph

    def compute_membership(self, cover: Cover, cells: Int64Array) -> BoolArray:
        """Return the Boolean (factors, cells) matrix of which factor of `cover` holds which."""
        columns, rows = np.divmod(cells, self.height)
        return _test_members(cover.extents, rows) & _test_members(cover.intents, columns)

    def close_groups(self, cells: Int64Array, groups: csr_array) -> Cover:
        """Return the concept with the most rows around each of `groups` of compatible `cells`."""
        columns = (cells // self.height).astype(np.int32)[groups.indices]
        arrays = groups.data, columns, groups.indptr
        return self.close_column_sets(
            pack_rows(csr_array(arrays, shape=(groups.shape[0], self.width)))
        )

    def close_column_sets(self, intents: BitsetArray) -> Cover:
        """Return the concepts that the column bitsets `intents` generate."""
        cover = Cover(np.full((len(intents), count_words(self.height)), ~WORD_ZERO), intents.copy())
        batch = 1 + 4 * WORK_PER_CALL // self.columns.size
        for offset in range(0, len(cover), batch):
            _close_intents(
                self.columns,
                cover.extents[offset : offset + batch],
                cover.intents[offset : offset + batch],
            )
        return cover

    def count_coverage(self, cover: Cover, budget: Budget) -> tuple[BitsetArray, Int64Array]:
        """Return the targets outside `cover` by column, and how many each factor alone holds."""
        uncovered, covered_once = self.targets.copy(), np.zeros_like(self.targets)
        unique_counts = np.zeros(len(cover), np.int64)
        budget.spend(
            _count_coverage(cover.extents, cover.intents, uncovered, covered_once, unique_counts)
        )
        return uncovered, unique_counts


def pack_flags(flags: BoolArray) -> BitsetArray:
    """Return one bitset for each row of the 2-D `flags`."""
    padded = np.zeros((len(flags), 64 * count_words(flags.shape[1])), np.bool_)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1, bitorder="little").view(Word)


def _test_members(sets: BitsetArray, members: Int64Array) -> BoolArray:
    masks = (1 << (members & 7)).astype(np.uint8)
    return np.asarray(sets.view(np.uint8).take(members >> 3, axis=1) & masks != 0)


@jit_inline
def get_bit_mask(member: int) -> Word:
    """Return the bit of `member` within its word."""
    return WORD_ONE << Word(member & 63)


@jit_kernel
def _fill_compatibility_graph(
    table: BitsetArray,
    rows: Int64Array,
    columns: Int64Array,
    starts: Int64Array,
    cells_with_column: BitsetArray,
    graph: BitsetArray,
) -> None:
    """Cells are compatible if each one's row has the other's column. `starts` groups by column."""
    for cell in range(len(rows)):
        for k in range(len(columns)):
            if table[rows[cell], columns[k] >> 6] & get_bit_mask(columns[k]):
                cells_with_column[k, cell >> 6] |= get_bit_mask(cell)
                first, last = starts[k], starts[k + 1] - 1
                for word_index in range(first >> 6, (last >> 6) + 1):
                    low = (
                        ~(get_bit_mask(first) - WORD_ONE)
                        if word_index == first >> 6
                        else ~WORD_ZERO
                    )
                    high = (
                        get_bit_mask(last) | (get_bit_mask(last) - WORD_ONE)
                        if word_index == last >> 6
                        else ~WORD_ZERO
                    )
                    graph[cell, word_index] |= low & high
    for k in range(len(columns)):
        for cell in range(starts[k], starts[k + 1]):
            for word_index in range(graph.shape[1]):
                graph[cell, word_index] &= cells_with_column[k, word_index]
            graph[cell, cell >> 6] &= ~get_bit_mask(cell)


@jit_kernel
def _close_intents(columns: BitsetArray, extents: BitsetArray, intents: BitsetArray) -> None:
    word_count = columns.shape[1]
    for factor in range(len(extents)):
        for column in range(len(columns)):
            if intents[factor, column >> 6] & get_bit_mask(column):
                for word_index in range(word_count):
                    extents[factor, word_index] &= columns[column, word_index]
        first = 0
        while first < word_count and not extents[factor, first]:
            first += 1
        for column in range(len(columns)):
            word_index = first
            while (
                word_index < word_count
                and not extents[factor, word_index] & ~columns[column, word_index]
            ):
                word_index += 1
            if word_index == word_count:
                intents[factor, column >> 6] |= get_bit_mask(column)


@jit_kernel
def _count_coverage(
    extents: BitsetArray,
    intents: BitsetArray,
    uncovered: BitsetArray,
    covered_once: BitsetArray,
    unique_counts: Int64Array,
) -> int:
    width, word_count = uncovered.shape
    work: int = uncovered.size + 4 * len(extents) * width
    for factor in range(len(extents)):
        for column in range(width):
            if intents[factor, column >> 6] & get_bit_mask(column):
                for word_index in range(word_count):
                    rows = extents[factor, word_index]
                    covered_once[column, word_index] = (
                        covered_once[column, word_index] & ~rows
                        | uncovered[column, word_index] & rows
                    )
                    uncovered[column, word_index] &= ~rows
                work += 20 + 2 * word_count
    for factor in range(len(extents)):
        count = 0
        for column in range(width):
            if intents[factor, column >> 6] & get_bit_mask(column):
                for word_index in range(word_count):
                    count += popcount(
                        covered_once[column, word_index] & extents[factor, word_index]
                    )
        unique_counts[factor] = count
    return work
