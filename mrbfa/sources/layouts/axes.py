"""The objects or attributes that a column or a header names."""

from dataclasses import dataclass

import numpy as np

from mrbfa.core.context import Names
from mrbfa.sources.columns import IntArray, TextColumn, make_row_names
from mrbfa.sources.loaded_source import NamePositions
from mrbfa.sources.locations import CellError, SourceLocation, quote_cell
from mrbfa.sources.names import resolve_case, sort_values
from mrbfa.sources.parsing.cell_values import find_missing_values
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.source import SourceSpec


@dataclass(frozen=True, eq=False)
class Axis:
    """The objects or the attributes of a source.

    Attributes:
        names: The distinct names.
        indices: The index in `names` of each row or column of the raw table; -1 for none.
        positions: The first cell of each name.
    """

    names: Names
    indices: IntArray
    positions: NamePositions


def make_axis(
    column: TextColumn, positions: NamePositions, source: SourceSpec, location: SourceLocation
) -> Axis:
    """Return the axis of `column`, found at `positions` of `location`, under `source.case`."""
    spellings = TextColumn(column.values, np.arange(len(column.values), dtype=np.int32))
    resolved = resolve_case(column.values, source.case, location, positions.get_position)
    spellings = spellings.rename_values(resolved)
    if spellings.values == column.values:
        return Axis(column.values, column.codes.astype(np.int32, copy=False), positions)
    indices = spellings.codes.astype(np.int32)[column.codes]
    return Axis(spellings.values, indices, positions.take(spellings.find_first_rows()))


def read_axis(table: RawTable, index: int, source: SourceSpec, null_values: set[str]) -> Axis:
    """Return the axis that column `index` of `table` names under `source`, less `null_values`."""
    table.reject_rounded_ids(index)
    column, lines, has_name = table.columns[index], table.line_numbers, None
    if not (table.is_ordered or table.is_sparse):
        column = sort_values(column)
    if null_values:
        has_name = ~column.is_in(null_values)
        kept_values = np.flatnonzero([value not in null_values for value in column.values])
        column = TextColumn(column.values, column.codes[has_name]).reorder_values(kept_values)
        lines = lines[has_name]
    first_lines = np.append(lines, np.int32(0))[column.find_first_rows()]
    if table.location.kind == "inline" and index == 0:
        first_lines = np.arange(1, len(first_lines) + 1)
    positions = NamePositions.from_lines(first_lines, table.field_indices[index])
    axis = make_axis(column, positions, source, table.location)
    if has_name is None:
        return axis
    indices = np.full(len(table), -1, np.int32)
    indices[has_name] = axis.indices
    return Axis(axis.names, indices, axis.positions)


def find_id_column(table: RawTable, source: SourceSpec) -> int | None:
    """Return the index of the column of `table` that `source.id` names, or None for `id: row`."""
    if source.id == "row" and "row" not in table.header:
        return None
    return table.find_column(source.id, "id") if source.id else 0


def read_object_axis(table: RawTable, index: int | None, source: SourceSpec, advice: str) -> Axis:
    """Return one object per row of `table`, named by column `index` or, for None, by its number.

    Raises:
        MrbfaError: If an id is blank, in `source.missing` or repeated. The last ends in `advice`.
    """
    if index is None:
        names = make_row_names(table.entry.rows)
        if table.row_indices is not None:  # a row keeps its number when `where` removes others
            names = tuple(names[i] for i in table.row_indices.tolist())
        positions = NamePositions.from_lines(table.line_numbers, None)
        return Axis(names, np.arange(len(table), dtype=np.int32), positions)
    column = table.columns[index]
    table.reject_error_values([index])
    null_values = (find_missing_values(column.values, source) | {""}).intersection(column.values)
    predicate = "names no object. Give the row an id, or leave it out with `where`."
    table.reject_values([index], null_values, "missing_id", predicate)
    if len(column.values) < len(table):
        table.reject_rounded_ids(index)
        first_rows = column.find_first_rows()[column.codes]

        def make_duplicate_error(row: int) -> CellError:
            noun = "line" if table.location.kind == "text" else "row"
            line = table.line_numbers[first_rows[row]]
            reason = f"on {noun} {line} too" if table.is_ordered else "repeated"
            message = f"The id {quote_cell(column.get_value(row))} is {reason}. {advice}"
            return table.make_cell_error("duplicate_id", message, row, index)

        duplicate_rows = np.flatnonzero(first_rows != np.arange(len(table))).tolist()
        table.location.raise_errors(map(make_duplicate_error, duplicate_rows))
    return read_axis(table, index, source, set())
