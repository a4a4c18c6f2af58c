"""Conversion of a NumPy, SciPy, pandas or polars table to a Context. Sparse input stays sparse."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array, issparse

from mrbfa.core.arrays import BoolArray, IndexArray
from mrbfa.core.context import Context, Names
from mrbfa.core.errors import make_error
from mrbfa.core.formatting import format_names
from mrbfa.core.known_cells import KnownCells

MAX_DIMENSION = 50_000_000  # rows or columns
_UNKNOWN = object()  # the last element of a scale that accepts missing values

type LevelArray = NDArray[np.uint8]
type Grades = tuple[Any, ...]


def make_context(
    table: Any, grades: Iterable[Any] | None = None, *, allow_unknown: bool = False
) -> Context:
    """Convert an in-memory table to a Context.

    Args:
        table: A 2-D array, sparse matrix or data frame. Frames keep their labels, and arrays are
            labelled by index. In polars, which has no index, a first column of text names the rows.
        grades: The cell values from lowest to highest. The default is 0 and 1.
        allow_unknown: If True, NaN, null and masked cells are unknown. Otherwise they are errors.

    Raises:
        MrbfaError: If `table` is not 2-D, a cell is not a grade, or polars row names repeat.
    """
    grades = tuple(
        grade.item()
        if isinstance(grade, np.generic) and not isinstance(grade, np.float32)
        else grade
        for grade in (() if grades is None else grades)
    )
    grade_count = len(grades) or 2
    scale = (grades or (0, 1)) + (_UNKNOWN,) * allow_unknown
    if _is_frame(table, "pandas"):
        objects, attributes = _format_labels(table.index), _format_labels(table.columns)
        columns = [column.array for _, column in table.items()]
        levels = _convert_columns(columns, scale, objects, attributes)
    elif _is_frame(table, "polars"):
        columns = [column.to_numpy() for column in table.get_columns()]
        has_names = bool(columns) and _is_name_column(columns[0], table.columns[0], scale)
        objects = _format_labels(columns[0] if has_names else range(table.height))
        attributes = _format_labels(table.columns[has_names:])
        levels = _convert_columns(columns[has_names:], scale, objects, attributes)
    else:
        levels = _convert_matrix(table if issparse(table) else _to_array(table), scale)
        objects, attributes = (_format_labels(range(length)) for length in levels.shape)
    known = None
    if (is_unknown := levels.data == grade_count).any():
        known = KnownCells.from_cells(levels == grade_count, are_unknown=True)
        levels.data[is_unknown] = 0
        levels.eliminate_zeros()
    incidence = levels if grade_count > 2 else levels.astype(bool)
    return Context(objects, attributes, incidence, _format_labels(grades), known)


def _is_frame(table: object, library: str) -> bool:
    # A library that was never imported has created no frame.
    return library in sys.modules and isinstance(table, sys.modules[library].DataFrame)


def _format_labels(labels: Iterable[Any]) -> Names:
    return tuple(map(str, labels))


def _is_name_column(values: NDArray[Any], heading: str, scale: Grades) -> bool:
    if not (len(values) and isinstance(values[0], str)) or set(values) & set(scale):
        return False
    counts = Counter(values)
    if None in counts or len(counts) < len(values):
        reason = "holds a null" if None in counts else f"repeats {counts.most_common(1)[0][0]!r}"
        raise make_error(
            "duplicate_id",
            f"The first column {heading!r} is text but {reason}, so it cannot name the rows. Put "
            "unique ids first, drop the column, or convert it to yes/no columns with `to_dummies`.",
        )
    return True


def _to_array(table: Any) -> NDArray[Any]:
    if isinstance(table, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(table), np.array(None), table.data)
    try:
        return np.asarray(table)
    except ValueError:
        message = "The rows of the table differ in length. Give all rows the same length."
        raise make_error("ragged_table", message) from None


def _convert_matrix(matrix: Any, scale: Grades) -> csr_array:
    if matrix.ndim != 2 or max(matrix.shape) > MAX_DIMENSION:
        raise make_error(
            "invalid_table_shape",
            f"The table must have rows and columns, at most {MAX_DIMENSION:,} of each, but the "
            f"{type(matrix).__name__} has shape {matrix.shape}. To read a file, use mrbfa.run.",
        )
    if not issparse(matrix):
        return csr_array(_to_levels(matrix, scale, lambda index: divmod(index, matrix.shape[1])))
    if scale[0] != 0:
        raise make_error(
            "sparse_zero_not_lowest",
            f"The implicit cells of a sparse matrix are 0, but `grades` starts with {scale[0]!r}. "
            "Make 0 the lowest of `grades`.",
        )
    levels = csr_array(matrix, copy=True)
    levels.sum_duplicates()

    def locate_cell(index: int) -> tuple[int, int]:
        row = np.searchsorted(levels.indptr, index, side="right") - 1
        return int(row), int(levels.indices[index])

    levels.data = _to_levels(levels.data, scale, locate_cell)
    levels.eliminate_zeros()
    return levels


def _convert_columns(
    columns: list[Any], scale: Grades, objects: Names, attributes: Names
) -> csr_array:
    parts = [
        _convert_column(*pair, scale, objects) for pair in zip(columns, attributes, strict=True)
    ]
    indptr = np.cumsum([0, *(len(rows) for rows, _ in parts)])
    rows = np.concatenate([np.empty(0, np.int32), *(rows for rows, _ in parts)])
    levels = np.concatenate([np.empty(0, np.uint8), *(levels for _, levels in parts)])
    return csc_array((levels, rows, indptr), shape=(len(objects), len(attributes))).tocsr()


def _convert_column(
    values: Any, heading: str, scale: Grades, objects: Names
) -> tuple[IndexArray, LevelArray]:
    """Return the rows above the lowest grade, and their levels."""
    is_sparse = type(values).__name__ == "SparseArray"
    if is_sparse and _equals_grade(np.array([values.fill_value]), scale[0])[0]:
        rows, values = values.sp_index.indices, values.sp_values
    else:
        rows, values = np.arange(len(values)), np.asarray(values)
    levels = _to_levels(values, scale, lambda index: (objects[rows[index]], heading))
    return rows[levels > 0].astype(np.int32), levels[levels > 0]


def _equals_grade(values: NDArray[Any], grade: Any) -> BoolArray:
    if grade is _UNKNOWN:
        return _find_missing_values(values)
    if values.dtype != object:
        return np.asarray(values == grade)
    # pandas.NA equals nothing, and raises when it is used as a truth value.
    is_grade = {grade}.__contains__
    matches = [value.__hash__ is not None and is_grade(value) for value in values.flat]
    return np.array(matches, bool).reshape(values.shape)


def _find_missing_values(values: NDArray[Any]) -> BoolArray:
    if values.dtype != object:
        return np.asarray(values != values)
    # None and pandas.NA are recognized by type, and NaN by differing from itself.
    matches = [
        type(value).__name__ in ("NoneType", "NAType")
        or (isinstance(value, float | np.floating) and value != value)
        for value in values.flat
    ]
    return np.array(matches, bool).reshape(values.shape)


def _to_levels(
    values: NDArray[Any], scale: Grades, locate_cell: Callable[[int], tuple[object, object]]
) -> LevelArray:
    levels, is_valid = np.zeros(values.shape, np.uint8), np.zeros(values.shape, bool)
    for level, grade in enumerate(scale):
        matches = _equals_grade(values, grade)
        levels += matches * np.uint8(level)
        is_valid |= matches
    if is_valid.all():
        return levels
    index = int(np.argmin(is_valid))
    row, column = locate_cell(index)
    scale = tuple(grade for grade in scale if grade is not _UNKNOWN)
    expected = "0 or 1" if scale == (0, 1) else f"one of {format_names(_format_labels(scale), 12)}"
    raise make_error(
        "invalid_cell_value",
        f"The cell at row {row!r}, column {column!r} holds {values.item(index)!r}, which is not "
        f"{expected}. Compare numbers with a threshold, as in `X >= 1`, or list the values in "
        "`grades`. Fill or drop missing values, or use method='approximate', which ignores them.",
    )
