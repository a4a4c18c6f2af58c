"""From compressed columns to compressed rows, which is slow in SciPy beyond the cache."""

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.jit import jit_kernel
from mrbfa.core.memory_access import prefetch
from mrbfa.core.sparse import get_csr_arrays, make_boolean_csr

_PREFETCH_ENTRIES = 24


def convert_to_csr(matrix: csr_array) -> csr_array:
    """Return `matrix.tocsr()`. `matrix` stores no zero."""
    if matrix.format != "csc" or matrix.dtype != np.bool_:
        return matrix.tocsr()
    row_starts, columns = np.zeros(matrix.shape[0] + 2, np.int64), np.empty(matrix.nnz, np.int32)
    _sort_by_row(*get_csr_arrays(matrix), row_starts, columns)
    return make_boolean_csr(row_starts[:-1], columns, matrix.shape[1])


@jit_kernel
def _sort_by_row(
    column_starts: Int64Array, rows: IndexArray, row_starts: Int64Array, columns: IndexArray
) -> None:
    """A counting sort, in which `row_starts[row + 1]` advances from the row's start to its end."""
    for offset in range(len(columns)):
        row_starts[np.uint32(rows[offset] + 2)] += 1
    for index in range(2, len(row_starts)):
        row_starts[index] += row_starts[index - 1]
    for column in range(len(column_starts) - 1):
        for offset in range(column_starts[column], column_starts[column + 1]):
            if offset + 2 * _PREFETCH_ENTRIES < len(columns):
                prefetch(row_starts, rows[np.uint64(offset + 2 * _PREFETCH_ENTRIES)] + 1)
                next_row = rows[np.uint64(offset + _PREFETCH_ENTRIES)]
                prefetch(columns, row_starts[np.uint32(next_row + 1)])
            cursor = np.uint32(rows[np.uint64(offset)] + 1)
            columns[np.uint64(row_starts[cursor])] = column
            row_starts[cursor] += 1
