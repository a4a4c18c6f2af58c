"""`layout: cross`: a grid of yes/no cells whose first column names the rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mrbfa.core.arrays import IndexArray
from mrbfa.core.context import Context
from mrbfa.core.error_collection import run_collecting_errors, run_pair_collecting_errors
from mrbfa.core.errors import MrbfaError
from mrbfa.core.known_cells import KnownCells
from mrbfa.sources.columns import IntArray, TextColumn
from mrbfa.sources.fitted_scales import FittedScales
from mrbfa.sources.layouts.axes import Axis, find_id_column, make_axis, read_object_axis
from mrbfa.sources.layouts.groupings import list_grouping_columns
from mrbfa.sources.layouts.matrices import find_conflicts, make_boolean_matrix, make_level_matrix
from mrbfa.sources.layouts.unknown_cells import (
    find_unknown_objects,
    has_explicit_zeros,
    make_known_cells,
)
from mrbfa.sources.ledger import Ledger
from mrbfa.sources.loaded_source import LoadedSource, NamePositions, SourceMap
from mrbfa.sources.locations import CellError, quote_cell
from mrbfa.sources.parsing.cell_values import count_missing, find_missing_values, parse_levels
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.source import SourceSpec

_DUPLICATE_ID_ADVICE = "Give each row its own id or, for one row per pair, add `layout: pairs`."


def read_cross(
    table: RawTable, source: SourceSpec, track_known: bool, stored: FittedScales | None
) -> LoadedSource:
    """Read `table` as a cross table under `source`, with the `stored` choices if any.

    With `track_known`, as under `among: listed`, every blank is unknown.
    """
    id_index = find_id_column(table, source)
    indices = _find_attribute_columns(table, source, id_index)
    table.reject_error_values(indices, source.missing)
    axis_steps = (
        partial(read_object_axis, table, id_index, source, _DUPLICATE_ID_ADVICE),
        partial(_read_attribute_axis, table, indices, source),
    )
    axes, level_by_value = run_pair_collecting_errors(
        partial(run_collecting_errors, axis_steps), partial(parse_levels, table, indices, source)
    )
    objects, attributes = axes
    shape = len(objects.names), len(attributes.names)
    may_conflict = bool(source.grades) and shape != (len(table), len(indices))
    min_level = 0 if track_known or may_conflict else 1
    row_blocks, level_blocks, missing = [], [], dict[str, int]()
    unknown_blanks, unknown_objects = [], dict[int, IndexArray]()
    missing_values = find_missing_values(level_by_value, source)
    no_objects, stored_blanks = np.empty(0, np.int32), set(stored.unknown_blanks if stored else ())
    for index, attribute in zip(indices, attributes.indices.tolist(), strict=True):
        column, name = table.columns[index], attributes.names[attribute]
        value_levels = np.array([level_by_value[value] for value in column.values], np.int8)
        cell_levels = value_levels.take(column.codes)
        rows = (cell_levels >= min_level).nonzero()[0].astype(np.int32)
        row_blocks.append(rows)
        level_blocks.append(cell_levels.take(rows))
        unknown_values = missing_values.intersection(column.values)
        if not track_known and (
            name in stored_blanks if stored else _is_blank_unknown(column, value_levels, source)
        ):
            unknown_blanks.append(name)
            unknown_values |= {""}.intersection(column.values)
        new = no_objects
        if unknown_values:
            new = find_unknown_objects(objects, column.is_in(unknown_values))
            missing |= count_missing(table, index, unknown_values)
        # Under `case: fold` columns merge, and a cell is unknown only if it is so in all.
        old = unknown_objects.get(attribute)
        unknown_objects[attribute] = new if old is None else np.intersect1d(old, new)
    rows, levels = np.concatenate(row_blocks), np.concatenate(level_blocks)
    row_indices = objects.indices[rows]
    column_indices = np.repeat(attributes.indices, list(map(len, row_blocks)))
    if may_conflict:
        message = (
            "Under `case: fold`, cells with different grades merge. Fix one, or use `case: keep`."
        )
        table.location.raise_errors(
            table.make_cell_error("conflicting_values", message, rows[later])
            for later, _ in find_conflicts(row_indices, column_indices, levels, shape[1])
        )
    incidence = make_level_matrix(row_indices, column_indices, levels, shape, source)
    if track_known:
        known_matrix = make_boolean_matrix(row_indices, column_indices, shape)
        known: KnownCells | None = KnownCells.from_cells(known_matrix, are_unknown=False)
    else:
        known = make_known_cells([unknown_objects[i] for i in range(shape[1])], shape[0])
    entry = table.update_entry(missing=missing, repeated=len(table) - shape[0]).entry
    return LoadedSource(
        Context(objects.names, attributes.names, incidence, source.grades, known),
        Ledger(entries=(entry,)),
        source_map=SourceMap(table.location, objects.positions, attributes.positions),
        scales=FittedScales(unknown_blanks=tuple(unknown_blanks)),
    )


def _is_blank_unknown(column: TextColumn, value_levels: IntArray, source: SourceSpec) -> bool:
    """Return whether a blank in `column` is a skipped question, and not a way to write no."""
    if not has_explicit_zeros(column, value_levels):
        return False
    if source.at_least is None and not source.grades:
        return True
    # In a sparse grid of counts or ratings that never writes 0, a blank is the zero.
    return "0" in column.values or 2 * int(column.is_in({""}).sum()) < len(column.codes)


def _find_attribute_columns(table: RawTable, source: SourceSpec, id_index: int | None) -> list[int]:
    ignored = run_collecting_errors(
        partial(table.find_column, heading, "ignore", index)
        for index, heading in enumerate(source.ignore)
        if heading
    )
    ignored += [i for i, heading in enumerate(table.header) if not heading and "" in source.ignore]
    # A column that selects or groups rows is no attribute, unless it holds levels itself.
    filters = [table.find_column(heading, "where") for heading in source.where]
    filters += [table.find_column(heading, *key) for heading, key in list_grouping_columns(source)]
    excluded = {id_index, *ignored, *(i for i in filters if not _has_levels(table, i, source))}
    if indices := [index for index in range(len(table.header)) if index not in excluded]:
        return indices
    message = "The table has no attribute columns. Check `separator`, `header` and `layout`."
    raise table.location.combine_errors(table.make_heading_error("no_attribute_columns", message))


def _has_levels(table: RawTable, index: int, source: SourceSpec) -> bool:
    try:
        parse_levels(table, [index], source)
    except MrbfaError:
        return False
    return True


def _read_attribute_axis(table: RawTable, indices: list[int], source: SourceSpec) -> Axis:
    headings = TextColumn.from_texts([table.header[i] for i in indices])
    first_offsets = headings.find_first_rows()[headings.codes]

    def find_errors() -> Iterator[CellError]:
        for offset, index in enumerate(indices):
            if not table.header[index]:
                value = quote_cell(next(filter(None, table.columns[index].values), ""))
                message = (
                    f"The column that holds {value} has no heading. Give it one, check `header`, "
                    "or add `ignore: ['']`."
                )
                yield table.make_heading_error("missing_heading", message, index)
            elif first_offsets[offset] != offset:
                yield table.make_duplicate_heading_error(index)

    table.location.raise_errors(find_errors())
    fields = (table.field_indices[i] for i in indices)
    positions = NamePositions.from_lines(table.entry.header_row or 0, *fields)
    return make_axis(headings, positions, source, table.location)
