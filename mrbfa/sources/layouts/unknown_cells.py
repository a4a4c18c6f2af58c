"""Building a table's `KnownCells` from its blank and `missing` cells."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.sparse import csr_array, hstack

from mrbfa.core.arrays import BoolArray, IndexArray
from mrbfa.core.context import Context
from mrbfa.core.known_cells import KnownCells
from mrbfa.core.sparse import stack_rows
from mrbfa.sources.columns import IntArray, TextColumn
from mrbfa.sources.layouts.axes import Axis
from mrbfa.sources.layouts.matrices import make_boolean_matrix

# Below this share of the filled cells, a written no is a stray among ticks and blanks.
MIN_EXPLICIT_ZERO_SHARE = 0.05


def has_explicit_zeros(column: TextColumn, value_levels: IntArray) -> bool:
    """Return whether `column` writes its lowest level out, so that a blank means something else.

    `value_levels` has the level of each of `column.values`, negative for a blank or missing one.
    """
    levels = value_levels.tolist()  # NumPy is slower than Python on a column's few values
    if 0 not in levels:
        return False
    counts = np.bincount(column.codes, minlength=len(levels)).tolist()
    zero_count = sum(compress(counts, [level == 0 for level in levels]))
    filled_count = sum(compress(counts, [level >= 0 for level in levels]))
    return bool(zero_count >= MIN_EXPLICIT_ZERO_SHARE * filled_count)


def find_unknown_objects(objects: Axis, is_unknown: BoolArray) -> IndexArray:
    """Return the ascending indices of the `objects` whose rows are all marked in `is_unknown`."""
    if not is_unknown.any():
        return np.empty(0, np.int32)
    has_value = np.zeros(len(objects.names), bool)
    has_value[objects.indices[~is_unknown]] = True
    return np.flatnonzero(~has_value).astype(np.int32)


def make_known_cells(
    unknown_objects: Sequence[IndexArray], object_count: int, widths: Sequence[int] | None = None
) -> KnownCells | None:
    """Return the mask of a table of `object_count` rows, or None if every cell is known.

    Args:
        unknown_objects: For each source column, the objects whose value is unknown.
        object_count: The number of objects.
        widths: The number of attributes of each source column. The default is one each.
    """
    cells = stack_rows(unknown_objects, object_count).T.tocsr()
    groups = None if widths is None else np.repeat(np.arange(len(widths), dtype=np.int32), widths)
    return _wrap_unknown_cells(cells, groups)


def reindex_known_rows(
    context: Context, row_indices: IntArray, row_count: int, absent_is_unknown: bool
) -> KnownCells | None:
    """Return the mask of `context` with row i moved to `row_indices[i]`, or dropped for -1.

    The result has `row_count` rows. `absent_is_unknown` applies to those that receive no row.
    """
    cells, groups = _get_unknown_cells(context)
    entries = cells.tocoo()
    rows, columns = row_indices[entries.row], entries.col
    rows, columns = rows[rows >= 0], columns[rows >= 0]
    if absent_is_unknown:
        absent_rows = np.setdiff1d(np.arange(row_count), row_indices)
        rows = np.concatenate([rows, np.repeat(absent_rows, cells.shape[1])])
        columns = np.concatenate([columns, np.tile(np.arange(cells.shape[1]), len(absent_rows))])
    shape = row_count, cells.shape[1]
    return _wrap_unknown_cells(make_boolean_matrix(rows, columns, shape), groups)


def concatenate_known_cells(left: Context, right: Context) -> KnownCells | None:
    """Return the mask of the table that has the columns of `left` and then those of `right`."""
    (left_cells, left_groups), (right_cells, right_groups) = map(_get_unknown_cells, (left, right))
    groups = np.concatenate([left_groups, right_groups + left_cells.shape[1]], dtype=np.int32)
    return _wrap_unknown_cells(hstack([left_cells, right_cells], format="csr"), groups)


def _get_unknown_cells(context: Context) -> tuple[csr_array, IndexArray]:
    """Return the unknown cells as rows by column groups, and the group of each column."""
    if context.known is None:
        return csr_array((context.shape[0], 1), dtype=bool), np.zeros(context.shape[1], np.int32)
    return context.known.unknown_group_cells, context.known.group_indices


def _wrap_unknown_cells(cells: csr_array, groups: IndexArray | None) -> KnownCells | None:
    known = KnownCells.from_cells(cells, are_unknown=True, column_groups=groups)
    return known if known.unknown_count else None
