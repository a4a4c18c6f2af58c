"""Weighted sums of a sparse matrix's rows: the product on which linking rests.

It is computed one factor at a time, so that memory never holds objects × factors.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mrbfa.core.arrays import BoolArray, FloatArray, IndexArray, Int64Array, NumberArray
from mrbfa.core.jit import jit_inline, jit_kernel
from mrbfa.core.memory_access import prefetch
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.core.sparse import get_csr_arrays, get_row
from mrbfa.core.transposition import convert_to_csr

_PREFETCH_ROWS = 16  # about the number of cache misses that a processor can overlap
_ONE = np.uint64(1)


class RowSummer:
    """A Boolean, uint8 or float64 matrix, prepared for sums of its rows."""

    def __init__(self, matrix: csr_array) -> None:
        self.matrix = convert_to_csr(matrix)
        self.row_count, self.column_count = matrix.shape
        values = self.matrix.data
        # Kernels take an empty array for all ones, which spares a cache miss in each row.
        self.levels: NDArray[Any] = values[:0].view(np.uint8) if values.dtype == bool else values
        self.structure = get_csr_arrays(self.matrix)
        self.all_rows = np.arange(self.row_count, dtype=np.int32)
        self._scratch = np.zeros(self.column_count)

    def sum_rows(self, rows: IndexArray, weights: FloatArray) -> FloatArray:
        """Return the dense sum of `rows`, each multiplied by its element of `weights`."""
        sums = np.zeros(self.column_count)
        self.add_rows(rows, weights, sums)
        return sums

    def add_rows(self, rows: IndexArray, weights: FloatArray, sums: NumberArray) -> None:
        """Add `sum_rows(rows, weights)` to `sums` in place."""
        _add_rows(*self.structure, self.levels, rows, weights, sums)

    def sum_rows_sparse(
        self, rows: IndexArray, weights: FloatArray
    ) -> tuple[IndexArray, FloatArray]:
        """Return the nonzero columns of `sum_rows(rows, weights)`, unsorted, and their values."""
        cell_count = _add_rows(*self.structure, self.levels, rows, weights, self._scratch)
        capacity = min(cell_count, self.column_count) + 1
        columns, sums = np.empty(capacity, np.int32), np.empty(capacity)
        scan = cell_count > self.column_count // 8
        count = _collect_sums(*self.structure, rows, scan, self._scratch, columns, sums)
        return columns[:count], sums[:count]

    def sum_all_rows(self, weights: FloatArray) -> FloatArray:
        """Return `weights @ matrix`, where `weights` has shape (row_count,)."""
        return self.sum_rows(self.all_rows, weights)

    def sum_rows_twice(self, rows: IndexArray, first: FloatArray, second: FloatArray) -> FloatArray:
        """Return `sum_rows(rows, first)` and `sum_rows(rows, second)` as two rows, in one pass."""
        sums = np.zeros((self.column_count, 2))
        _add_rows_twice(*self.structure, self.levels, rows, first, second, sums)
        return sums.T.copy()

    def multiply_vector(self, vector: FloatArray) -> FloatArray:
        """Return `matrix @ vector`. Each row is summed from left to right."""
        products = np.empty(self.row_count)
        _multiply_rows(*self.structure, self.levels, vector, products)
        return products

    def unite_rows(self, rows: IndexArray) -> BoolArray:
        """Return the mask of the columns in which any of `rows` is nonzero."""
        mask = np.zeros(self.column_count, np.bool_)
        _flag_columns(*self.structure, rows, mask)
        return mask


def get_weighted_row(matrix: csr_array, row: int) -> tuple[IndexArray, FloatArray]:
    """Return `get_row(matrix, row)` with its values as float64, the weights of a `RowSummer`."""
    columns, values = get_row(matrix, row)
    return columns, values.astype(np.float64)


def multiply_to_dense(
    left: csr_array, right: csr_array, progress: ProgressCallback = ignore_progress
) -> FloatArray:
    """Return `left @ right.T` as a dense array, reporting `progress`."""
    product, summer = np.zeros((left.shape[0], right.shape[0])), RowSummer(right.T)
    for row in np.flatnonzero(np.diff(left.indptr)).tolist():
        product[row] = summer.sum_rows(*get_weighted_row(left, row))
        progress((row + 1) / len(product))
    return product


# Unsigned indices spare numba a test for negative ones.
@jit_kernel
def _add_rows(
    starts: Int64Array,
    indices: IndexArray,
    levels: NDArray[Any],
    rows: IndexArray,
    weights: FloatArray,
    sums: NumberArray,
) -> int:
    """Add the weighted `rows` to `sums`, and return the number of cells added."""
    cell_count, is_scattered = 0, len(rows) < len(starts) - 1
    for k in range(len(rows)):
        if is_scattered:
            _prefetch_rows(starts, indices, rows, k)
        weight = weights[k]
        if weight == 0:
            continue
        start, stop = starts[np.uint32(rows[k])], starts[np.uint32(rows[k] + 1)]
        cell_count += stop - start
        offset = np.uint64(start)
        # A `for` loop would be unrolled, which is slower on short rows.
        while offset < np.uint64(stop):
            sums[np.uint32(indices[offset])] += weight * _get_level(levels, offset)
            offset += _ONE
    return cell_count


@jit_kernel
def _add_rows_twice(
    starts: Int64Array,
    indices: IndexArray,
    levels: NDArray[Any],
    rows: IndexArray,
    first: FloatArray,
    second: FloatArray,
    sums: FloatArray,
) -> None:
    is_scattered = len(rows) < len(starts) - 1
    for k in range(len(rows)):
        if is_scattered:
            _prefetch_rows(starts, indices, rows, k)
        row, first_weight, second_weight = np.uint32(rows[k]), first[k], second[k]
        if first_weight == 0 and second_weight == 0:
            continue
        offset, stop = np.uint64(starts[row]), np.uint64(starts[row + 1])
        while offset < stop:
            column, level = np.uint32(indices[offset]), _get_level(levels, offset)
            sums[column, 0] += first_weight * level
            sums[column, 1] += second_weight * level
            offset += _ONE


@jit_kernel
def _multiply_rows(
    starts: Int64Array,
    indices: IndexArray,
    levels: NDArray[Any],
    vector: FloatArray,
    products: FloatArray,
) -> None:
    offset = np.uint64(starts[0])
    for row in range(len(products)):
        total, stop = 0.0, np.uint64(starts[row + 1])
        while offset < stop:
            total += vector[np.uint32(indices[offset])] * _get_level(levels, offset)
            offset += _ONE
        products[row] = total


@jit_inline
def _get_level(levels: NDArray[Any], offset: np.uint64) -> float:
    return float(levels[offset]) if len(levels) else 1.0


@jit_inline
def _prefetch_rows(starts: Int64Array, indices: IndexArray, rows: IndexArray, k: int) -> None:
    """Load the start of a row far after `rows[k]`, and the indices of a nearer one."""
    if k + 2 * _PREFETCH_ROWS < len(rows):
        prefetch(starts, rows[np.uint64(k + 2 * _PREFETCH_ROWS)])
        start = starts[np.uint32(rows[np.uint64(k + _PREFETCH_ROWS)])]
        prefetch(indices, start)
        prefetch(indices, start + 15)  # a short row may continue in the next cache line


@jit_kernel
def _collect_sums(
    starts: Int64Array,
    indices: IndexArray,
    rows: IndexArray,
    scan: bool,
    scratch: FloatArray,
    columns: IndexArray,
    sums: FloatArray,
) -> int:
    """Move the sums out of `scratch`, by a scan of all columns or by walking the rows again."""
    count = 0
    if scan:
        for column in range(len(scratch)):
            # Always written and not always kept, which spares a branch that cannot be predicted.
            total = scratch[column]
            columns[np.uint64(count)], sums[np.uint64(count)], scratch[column] = column, total, 0
            count += total != 0
        return count
    for row in rows:
        for column in indices[starts[row] : starts[row + 1]]:
            if scratch[column]:
                columns[count], sums[count], scratch[column] = column, scratch[column], 0
                count += 1
    return count


@jit_kernel
def _flag_columns(
    starts: Int64Array, indices: IndexArray, rows: IndexArray, mask: BoolArray
) -> None:
    for k in range(len(rows)):
        _prefetch_rows(starts, indices, rows, k)
        offset, stop = np.uint64(starts[rows[k]]), np.uint64(starts[rows[k] + 1])
        while offset < stop:
            mask[np.uint32(indices[offset])] = True
            offset += _ONE
