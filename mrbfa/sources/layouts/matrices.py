"""Sparse matrices from coordinates that may repeat."""

import numpy as np
from scipy.sparse import csr_array

from mrbfa.sources.columns import IntArray
from mrbfa.spec.source import SourceSpec

_MAX_CONFLICTS = 100


def make_boolean_matrix(rows: IntArray, columns: IntArray, shape: tuple[int, int]) -> csr_array:
    """Return the Boolean matrix of `shape` with ones at the coordinates `rows` and `columns`."""
    coordinates = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    return csr_array((np.ones(len(rows), bool), coordinates), shape=shape)


def make_level_matrix(
    rows: IntArray, columns: IntArray, levels: IntArray, shape: tuple[int, int], source: SourceSpec
) -> csr_array:
    """Return the matrix of `shape` with `levels` at `rows` and `columns`; repeats must agree.

    It is Boolean unless `source` has more than two grades.
    """
    is_nonzero = levels > 0
    rows, columns = rows[is_nonzero], columns[is_nonzero]
    if len(source.grades) <= 2:
        return make_boolean_matrix(rows, columns, shape)
    values = levels[is_nonzero].astype(np.uint8)
    matrix = csr_array((values, (rows, columns)), shape=shape)
    if matrix.nnz < len(rows):  # SciPy has summed the repeats
        matrix.data = values[
            np.unique(rows.astype(np.int64) * shape[1] + columns, return_index=True)[1]
        ]
    return matrix


def find_conflicts(
    rows: IntArray, columns: IntArray, levels: IntArray, width: int
) -> list[tuple[int, int]]:
    """Return (later, earlier) index pairs whose `rows` and `columns` agree but not their `levels`.

    `width` is the number of columns. At most `_MAX_CONFLICTS` are returned.
    """
    flat_indices = rows.astype(np.int64) * width + columns
    _, first_indices, inverse = np.unique(flat_indices, return_index=True, return_inverse=True)
    later = np.flatnonzero(levels != levels[first_indices[inverse]])[:_MAX_CONFLICTS]
    return list(zip(later.tolist(), first_indices[inverse[later]].tolist(), strict=True))
