"""`layout: records`: one row per object, with many-valued columns that scales make yes/no."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import hstack

from mrbfa.core.context import Context, Names
from mrbfa.core.error_collection import run_collecting_errors, run_pair_collecting_errors
from mrbfa.core.errors import MrbfaError, make_key_problem
from mrbfa.sources.fitted_scales import FittedScales
from mrbfa.sources.layouts.axes import Axis, find_id_column, read_object_axis
from mrbfa.sources.layouts.matrices import make_boolean_matrix
from mrbfa.sources.layouts.scales import ScaledColumn, apply_scale, validate_attribute_count
from mrbfa.sources.layouts.unknown_cells import find_unknown_objects, make_known_cells
from mrbfa.sources.ledger import Ledger
from mrbfa.sources.loaded_source import LoadedSource, NamePositions, SourceMap
from mrbfa.sources.names import make_distinct_labels
from mrbfa.sources.parsing.cell_values import find_missing_values
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.source import SourceSpec

_DUPLICATE_ID_ADVICE = "Name a column of unique ids with `id`, or number the rows with `id: row`."


def read_records(table: RawTable, source: SourceSpec, stored: FittedScales | None) -> LoadedSource:
    """Read `table` through the scales in `source.columns`, with the `stored` choices if any."""
    scaled: list[ScaledColumn] = []
    row_count, table = len(table), _drop_repeated_rows(table, source) if source.distinct else table

    def read_objects() -> Axis:
        return read_object_axis(table, find_id_column(table, source), source, _DUPLICATE_ID_ADVICE)

    def scale_column(heading: str) -> None:
        scaled.append(apply_scale(table, source, heading, stored))
        validate_attribute_count(sum(len(column.names) for column in scaled), heading)

    steps = (partial(scale_column, heading) for heading in source.columns)
    objects, _ = run_pair_collecting_errors(read_objects, partial(run_collecting_errors, steps))
    attributes = _collect_attribute_names(scaled, source)
    ones = hstack([column.matrix for column in scaled], format="coo")
    shape = len(objects.names), len(attributes)
    unknown_objects = [find_unknown_objects(objects, column.is_unknown) for column in scaled]
    widths = [len(column.names) for column in scaled]
    context = Context(
        objects.names,
        attributes,
        make_boolean_matrix(objects.indices[ones.row], ones.col, shape),
        known=make_known_cells(unknown_objects, shape[0], widths),
        object_labels=_read_display_labels(table, source, objects) if source.display else None,
        attribute_definitions=tuple(item for column in scaled for item in column.definitions),
    )
    entry = replace(
        table.entry,
        repeated=row_count - shape[0],
        missing={name: count for column in scaled for name, count in column.missing.items()},
        bins=tuple(column.bins for column in scaled if column.bins),
    )
    diagnostics = tuple(item for column in scaled for item in column.diagnostics)
    header_position = NamePositions.from_lines(table.entry.header_row or 0, None)
    return LoadedSource(
        context,
        Ledger(entries=(entry,), diagnostics=diagnostics),
        source_map=SourceMap(table.location, objects.positions, header_position),
        scales=FittedScales.merge(column.scales for column in scaled),
    )


def _drop_repeated_rows(table: RawTable, source: SourceSpec) -> RawTable:
    """Drop each row that equals its id's first row. One that differs is then a duplicate id."""
    if (id_index := find_id_column(table, source)) is None:
        return table
    indices = [table.find_column(name, "columns", name, at_key=True) for name in source.columns]
    indices += [table.find_column(source.display, "display")] if source.display else []
    first_rows = table.columns[id_index].find_first_rows()[table.columns[id_index].codes]
    is_kept = first_rows == np.arange(len(table))
    for index in indices:
        is_kept |= table.columns[index].codes != table.columns[index].codes[first_rows]
    return table.take(is_kept)


def _collect_attribute_names(scaled: list[ScaledColumn], source: SourceSpec) -> Names:
    heading_by_name: dict[str, str] = {}
    for heading, column in zip(source.columns, scaled, strict=True):
        for name in column.names:
            if name in heading_by_name:
                message = (
                    f"The columns '{heading_by_name[name]}' and '{heading}' both give the "
                    f"attribute '{name}'. Give one of them another name with `as`."
                )
                raise MrbfaError(
                    make_key_problem("duplicate_attribute", message, "columns", heading)
                )
            heading_by_name[name] = heading
    return tuple(heading_by_name)


def _read_display_labels(table: RawTable, source: SourceSpec, objects: Axis) -> Names:
    index = table.find_column(source.display or "", "display")
    table.reject_error_values([index], source.missing)
    column = table.columns[index]
    missing = find_missing_values(column.values, source)
    first_rows = np.unique(objects.indices, return_index=True)[1]
    labels = [column.values[code] for code in column.codes[first_rows].tolist()]
    return make_distinct_labels(objects.names, ["" if text in missing else text for text in labels])
