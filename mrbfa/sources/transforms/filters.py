"""`where`: the selection of rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from mrbfa.core.arrays import BoolArray
from mrbfa.core.context import Names
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.error_collection import run_collecting_errors
from mrbfa.core.errors import MrbfaError, make_key_problem, make_value_problem
from mrbfa.core.formatting import format_suggestion
from mrbfa.sources.layouts.axes import find_id_column
from mrbfa.sources.locations import CellPosition
from mrbfa.sources.names import make_value_finder, resolve_case
from mrbfa.sources.parsing.cell_values import find_missing_values, parse_boolean_cell
from mrbfa.sources.parsing.dates import SECONDS_PER_DAY
from mrbfa.sources.parsing.quantities import (
    DATE,
    detect_quantity_type,
    parse_quantities,
    parse_spec_quantity,
)
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.source import SourceSpec

_MAX_SUGGESTION_CANDIDATES = 1000


def filter_rows(table: RawTable, source: SourceSpec, allow_empty: bool = False) -> RawTable:
    """Return the rows of `table` that meet `source.where`, with a note on each unused value.

    Raises:
        MrbfaError: If a column is absent, a value cannot be compared or, unless `allow_empty`, no
            row is left.
    """
    if not source.where:
        return table
    diagnostics = list(table.diagnostics)
    masks = run_collecting_errors(
        partial(_evaluate_condition, table, source, heading, diagnostics, allow_empty)
        for heading in source.where
    )
    is_kept = np.logical_and.reduce(masks)
    if len(table) and not (is_kept.any() or allow_empty):
        message = f"No row of {table.entry.title} meets all conditions of `where`. Loosen one."
        raise MrbfaError(make_key_problem("no_matching_rows", message, "where"))
    table = replace(table.take(is_kept), diagnostics=tuple(diagnostics))
    return table.update_entry(filtered=int((~is_kept).sum()))


def list_filtered_names(before: RawTable, after: RawTable, source: SourceSpec) -> Names:
    """Return the object ids and `display` labels of `source` that are in `before`, not `after`."""
    if len(before) == len(after):
        return ()
    indices = [
        before.find_column(source.pair[0]) if source.pair else find_id_column(before, source)
    ]
    indices += [before.find_column(source.display)] if source.display else []
    names: list[str] = []
    for index in (index for index in indices if index is not None):
        kept = {"", *after.columns[index].values}
        names += [value for value in before.columns[index].values if value not in kept]
    return tuple(dict.fromkeys(names))


def _evaluate_condition(
    table: RawTable,
    source: SourceSpec,
    heading: str,
    diagnostics: list[Diagnostic],
    allow_empty: bool,
) -> BoolArray:
    condition = source.where[heading]
    index = table.find_column(heading, "where", heading, at_key=True)
    table.reject_error_values([index], source.missing + condition.drop)
    column = table.columns[index]
    kept = set(column.values)
    for listed, is_keep in ((condition.keep, True), (condition.drop, False)):
        if not listed:
            continue
        matches = _match_listed_values(table, index, listed, source)
        if is_keep and len(table) and not (matches or allow_empty):
            advice = format_suggestion(listed[0], column.values[:_MAX_SUGGESTION_CANDIDATES])
            if listed[0].startswith(("<", ">")):
                advice = "Write a range as `{min: 30, max: 65}`, or with one of the two."
            message = f"No row has '{listed[0]}' in the column '{heading}'. {advice}"
            raise MrbfaError(make_value_problem("unknown_where_value", message, "where", heading))
        diagnostics += [
            Diagnostic("unused_where_value", {"column": heading, "position": offset + 1})
            for offset in sorted(set(range(len(listed))) - set(matches.values()))
        ]
        kept = kept & matches.keys() if is_keep else kept - matches.keys()
    if condition.min is not None or condition.max is not None:
        kept = _select_range(table, index, source, heading, kept)
    return column.is_in(kept)


def _match_listed_values(
    table: RawTable, index: int, listed: Names, source: SourceSpec
) -> dict[str, int]:
    """Return the index in `listed` of each of the column's values that it lists."""
    column, find_value = table.columns[index], make_value_finder(listed, source.case)
    matches = {value: i for value in column.values if (i := find_value(value)) is not None}
    booleans = [parse_boolean_cell(value) for value in listed]
    if not matches and None not in booleans:
        # In a yes/no column, `true` also matches the 1 that a database or a workbook stores.
        levels = {value: parse_boolean_cell(value) for value in column.values if value}
        if None not in levels.values():
            return {v: booleans.index(level) for v, level in levels.items() if level in booleans}
    matched = tuple(matches)

    def get_position(offset: int) -> CellPosition:
        row = column.find_first_rows()[column.values.index(matched[offset])]
        return int(table.line_numbers[row]), table.field_indices[index]

    if not set(matches) <= set(listed):
        resolve_case(matched, source.case, table.location, get_position)
    return matches


def _select_range(
    table: RawTable, index: int, source: SourceSpec, heading: str, values: set[str]
) -> set[str]:
    """Return those of `values` that lie between the condition's `min` and `max`."""
    condition = source.where[heading]
    bounds = {"min": condition.min, "max": condition.max}
    quantity_type = detect_quantity_type(filter(None, bounds.values()))
    low, high = (
        default if text is None else parse_spec_quantity(text, quantity_type, "where", heading, key)
        for (key, text), default in zip(bounds.items(), (-np.inf, np.inf), strict=True)
    )
    if quantity_type is DATE and ":" not in (condition.max or ""):
        high = np.nextafter(high + SECONDS_PER_DAY, -np.inf)  # all of the last day
    skipped = (
        find_missing_values(values, source) | {""} | (set(table.columns[index].values) - values)
    )
    quantities = parse_quantities(table, [index], quantity_type, source, skipped)
    return {value for value, quantity in quantities.items() if low <= quantity <= high}
