"""The sums of `RowSummer` for a `BlockMatrix`, bit for bit, by map and reduce over its blocks."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import pairwise
from operator import iadd

import numpy as np

from mrbfa.core.arrays import BoolArray, FloatArray, IndexArray
from mrbfa.core.blocks import Block, BlockMatrix, Matrix, count_row_entries
from mrbfa.core.row_sums import RowSummer


class BlockSummer:
    """A `BlockMatrix` with the methods of `RowSummer`. Their `rows` must be ascending."""

    def __init__(self, matrix: BlockMatrix) -> None:
        self.matrix = matrix
        self.row_count, self.column_count = matrix.shape
        self.all_rows = np.arange(self.row_count, dtype=np.int32)
        self._row_sizes = count_row_entries(matrix)

    def sum_rows(self, rows: IndexArray, weights: FloatArray) -> FloatArray:
        """Return the dense sum of `rows`, each multiplied by its element of `weights`."""
        rows, weights = rows[weights != 0], weights[weights != 0]
        if (weights != np.rint(weights)).any():
            return self._sum_in_row_order(rows, weights)
        # Sums of whole numbers are exact in any order, so only the selected rows are visited.
        cuts = pairwise(np.searchsorted(rows, self.matrix.bounds).tolist())
        arguments = [(rows[first:last], weights[first:last]) for first, last in cuts]
        entry_count = self._row_sizes[rows].sum()
        return reduce(iadd, self.matrix.run_partitions(_sum_partition, arguments, entry_count))

    def sum_rows_sparse(
        self, rows: IndexArray, weights: FloatArray
    ) -> tuple[IndexArray, FloatArray]:
        """Return the nonzero columns of `sum_rows(rows, weights)`, and their values."""
        sums = self.sum_rows(rows, weights)
        columns = np.flatnonzero(sums).astype(np.int32)
        return columns, sums[columns]

    def sum_all_rows(self, weights: FloatArray) -> FloatArray:
        """Return `weights @ matrix`, where `weights` has shape (row_count,)."""
        return self.sum_rows(self.all_rows, weights)

    def unite_rows(self, rows: IndexArray) -> BoolArray:
        """Return the mask of the columns in which any of `rows` is nonzero."""
        return self.sum_rows(rows, np.ones(len(rows))) > 0

    def _sum_in_row_order(self, rows: IndexArray, weights: FloatArray) -> FloatArray:
        """Compute each column's sum within one transposed block, so it rounds as in memory."""
        dense, transposed = np.zeros(self.row_count), self.matrix.T
        dense[rows] = weights
        arguments = [None] * len(transposed.blocks)
        function = partial(_multiply_partition, dense)
        return np.concatenate(list(transposed.run_partitions(function, arguments, transposed.nnz)))


type Summer = RowSummer | BlockSummer


def make_summer(matrix: Matrix) -> Summer:
    """Return `matrix`, in memory or in blocks, prepared for sums of its rows."""
    return BlockSummer(matrix) if isinstance(matrix, BlockMatrix) else RowSummer(matrix)


def _sum_partition(items: Sequence[tuple[Block, tuple[IndexArray, FloatArray]]]) -> FloatArray:
    sums = np.zeros(items[0][0].column_count)
    for block, (rows, weights) in items:
        if len(rows):
            RowSummer(block.load()).add_rows(rows - block.start, weights, sums)
    return sums


def _multiply_partition(vector: FloatArray, items: Sequence[tuple[Block, None]]) -> FloatArray:
    return np.concatenate([RowSummer(block.load()).multiply_vector(vector) for block, _ in items])
