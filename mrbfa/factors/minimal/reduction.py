"""Reduces a table to its core: the distinct rows and columns that hold essential ones.

Belohlavek and Trnecka, J. Comput. Syst. Sci. 81 (2015): a one is essential if no proper subset of
its row, and no proper subset of its column, also has it. Concepts that cover the essential ones
cover the table.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BitsetArray, BoolArray, IndexArray, Int64Array
from mrbfa.core.bitsets import WORD_ONE, Word
from mrbfa.core.jit import jit_kernel
from mrbfa.core.sparse import get_csr_arrays
from mrbfa.factors.grecond.blocks import merge_columns, pack_blocks
from mrbfa.factors.minimal.budget import Budget

# The value of a one that no factor covers yet. Other ones have the value 1.
TARGET = 2


@dataclass(frozen=True)
class Core:
    """Some rows and columns of a table, perhaps transposed, with their targets marked."""

    matrix: csr_array
    rows: Int64Array  # the index of each row in the whole table
    columns: Int64Array
    transposed: bool = False

    @property
    def is_target(self) -> BoolArray:
        """One flag per stored cell."""
        return np.asarray(self.matrix.data == TARGET)

    @property
    def cell_rows(self) -> Int64Array:
        """The row of each stored cell."""
        return np.repeat(np.arange(len(self.rows)), np.diff(self.matrix.indptr))

    def replace_targets(self, flags: BoolArray) -> Core:
        """Return the core whose targets are the stored cells where `flags` is true."""
        arrays = flags.astype(np.int8) + 1, self.matrix.indices, self.matrix.indptr
        return replace(self, matrix=csr_array(arrays, shape=self.matrix.shape))

    def transpose(self) -> Core:
        """Return the core with rows and columns exchanged."""
        return Core(self.matrix.T.tocsr(), self.columns, self.rows, not self.transposed)

    def take(self, rows: Int64Array) -> Core:
        """Return the core restricted to `rows`."""
        return replace(self, matrix=self.matrix[rows], rows=self.rows[rows])

    def trim(self) -> Core:
        """Return the rows and columns that hold a target, with the longer side as rows."""
        flags = self.is_target
        rows = np.flatnonzero(np.bincount(self.cell_rows[flags]))
        columns = np.flatnonzero(np.bincount(self.matrix.indices[flags]))
        matrix = self.matrix[rows][:, columns]
        core = Core(matrix, self.rows[rows], self.columns[columns], self.transposed)
        return core if len(rows) >= len(columns) else core.transpose()


def reduce_to_essential(table: csr_array, budget: Budget) -> Core:
    """Return the distinct rows and columns of `table`, with its essential ones as targets.

    If `budget` runs out, some other ones remain targets too, which keeps the result valid.
    """
    row_count, column_count = table.shape
    core = Core(
        table.astype(np.int8) * np.int8(TARGET), np.arange(row_count), np.arange(column_count)
    )
    core = _deduplicate_columns(_deduplicate_columns(core))
    # The shorter side goes first: it has fewer pairs to compare, so some budget remains.
    if len(core.rows) > len(core.columns):
        core = core.transpose()
    return _clear_inherited_targets(
        _clear_inherited_targets(core, budget).transpose(), budget
    ).trim()


def _deduplicate_columns(core: Core) -> Core:
    """Return the transpose of `core`, without duplicate rows."""
    _, groups = merge_columns(pack_blocks(core.matrix))
    return core.transpose().take(np.unique(groups, return_index=True)[1])


def _clear_inherited_targets(core: Core, budget: Budget) -> Core:
    """Return `core` without the targets that a proper subset of their row also has."""
    core = core.take(np.argsort(np.diff(core.matrix.indptr), kind="stable"))
    by_row, by_column, flags = (
        get_csr_arrays(core.matrix),
        get_csr_arrays(core.matrix.tocsc()),
        core.is_target,
    )
    signatures = np.zeros(len(core.rows), Word)
    np.bitwise_or.at(signatures, core.cell_rows, WORD_ONE << (by_row[1] & 63).astype(Word))
    match_offsets = np.empty(len(core.columns), np.int64)
    row = 0
    while row < len(core.rows) and budget:
        row, work = _clear_superset_targets(
            *by_row, *by_column, signatures, flags, match_offsets, row, budget.work_per_call
        )
        budget.spend(work)
    return core.replace_targets(flags)


@jit_kernel
def _clear_superset_targets(
    starts: Int64Array,
    columns: IndexArray,
    column_starts: Int64Array,
    rows: IndexArray,
    signatures: BitsetArray,
    is_target: BoolArray,
    match_offsets: Int64Array,
    row: int,
    work_limit: int,
) -> tuple[int, int]:
    """From `row` on, find each row's supersets in its rarest column. Rows ascend by size."""
    work = 0
    while row < len(signatures) and work < work_limit:
        size, first, last, has_target = starts[row + 1] - starts[row], 0, len(rows), False
        for offset in range(starts[row], starts[row + 1]):
            has_target |= is_target[offset]
            if column_starts[columns[offset] + 1] - column_starts[columns[offset]] <= last - first:
                first, last = column_starts[columns[offset]], column_starts[columns[offset] + 1]
        work += size + 1
        # A row with no target is a union of others, which clear every target that it would.
        while has_target and last > first:
            last -= 1
            superset = rows[last]
            offset, stop = starts[superset], starts[superset + 1]
            if stop - offset <= size:
                break
            work += 2
            if signatures[row] & ~signatures[superset]:
                continue
            match_count = 0
            while (
                match_count < size
                and offset < stop
                and columns[offset] <= columns[starts[row] + match_count]
            ):
                match_offsets[match_count] = offset
                match_count += columns[offset] == columns[starts[row] + match_count]
                offset += 1
            work += 20 + 2 * (offset - starts[superset])
            if match_count == size:
                for k in range(size):
                    is_target[match_offsets[k]] = False
        row += 1
    return row, work
