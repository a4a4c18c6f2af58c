"""Construction and row access for compressed sparse matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mrbfa.core.arrays import IndexArray, Int64Array


def get_row(matrix: csr_array, row: int) -> tuple[IndexArray, NDArray[Any]]:
    """Return the column indices and the values of one CSR `row` (or one CSC column), as views."""
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[span].astype(np.int32, copy=False), matrix.data[span]


def get_csr_arrays(matrix: csr_array) -> tuple[Int64Array, IndexArray]:
    """Return `matrix.indptr` as int64 and `matrix.indices` as int32, the types of all kernels."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)


def make_boolean_csr(indptr: Int64Array, indices: IndexArray, column_count: int) -> csr_array:
    """Return the Boolean matrix whose row i has ones at `indices[indptr[i]:indptr[i + 1]]`."""
    pointers = indptr.astype(np.int32) if len(indices) < 2**31 else indptr
    values = np.ones(len(indices), np.bool_)
    return csr_array((values, indices, pointers), shape=(len(indptr) - 1, column_count))


def stack_rows(rows: Sequence[IndexArray], column_count: int) -> csr_array:
    """Return the Boolean (len(rows), column_count) matrix of `rows`, each ascending indices."""
    indptr = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    indices = np.concatenate([np.empty(0, np.int32), *rows], dtype=np.int32)
    return make_boolean_csr(indptr, indices, column_count)
