"""`layout: pairs`: one row per object and attribute. Sparse tables are read the same way."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mrbfa.core.arrays import BoolArray
from mrbfa.core.context import Context, Names
from mrbfa.core.error_collection import run_collecting_errors
from mrbfa.core.errors import MrbfaError, make_value_problem
from mrbfa.core.known_cells import KnownCells
from mrbfa.sources.columns import IntArray
from mrbfa.sources.layouts.axes import Axis, read_axis
from mrbfa.sources.layouts.matrices import find_conflicts, make_boolean_matrix, make_level_matrix
from mrbfa.sources.ledger import Ledger
from mrbfa.sources.loaded_source import LoadedSource, SourceMap
from mrbfa.sources.locations import CellError, quote_cell
from mrbfa.sources.names import are_integers, make_value_finder, sort_values
from mrbfa.sources.parsing.cell_values import (
    count_missing,
    find_missing_values,
    parse_boolean_cell,
    parse_levels,
)
from mrbfa.sources.parsing.numbers import parse_number_candidates
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.source import SourceSpec

_PRESENCE_HEADING = re.compile(
    r"(?i)(?<![a-z])(?:presen(?:t|ce)|occurrence|detected|observed|abundance|count|value|has|"
    r"granted|allowed|approved|member|selected|checked|attended|bought|purchased)(?![a-z])"
)
_NEGATIVE_WORDS = frozenset(("absent", "deny", "denied", "revoked"))
_VALUE_SAMPLE_SIZE = 200


def read_pairs(
    table: RawTable, source: SourceSpec, track_known: bool, is_partition: bool = False
) -> LoadedSource:
    """Read `table` as a pair list under `source`. `track_known` fills in `Context.known`.

    `is_partition` is as in `find_value_columns`.
    """
    steps = [
        partial(table.find_column, name, "pair", i) for i, name in enumerate(source.pair or ())
    ]
    steps += [partial(table.find_column, source.value, "value")] if source.value else []
    indices = run_collecting_errors(steps)
    if not source.pair:
        _validate_default_pair(table, source)
        indices = [0, 1, *indices]
    if len(set(indices)) < len(indices):
        key = "value" if source.value else "pair"
        message = f"The `{key}` column also holds the pair's names. Name two others with `pair`."
        raise MrbfaError(make_value_problem("reused_column", message, key))
    if table.is_ordered and "" not in source.missing and "" in table.columns[indices[0]].values:
        predicate = (
            'names no object. Fill it in, or add `missing: [""]` to drop and count such rows.'
        )
        table.reject_values(indices[:1], {""}, "missing_id", predicate)
    _reject_unread_value_column(table, indices, source, is_partition)
    return _read_coordinates(table, indices, source, track_known)


def find_value_columns(
    table: RawTable, pair_indices: Sequence[int], is_partition: bool = False
) -> list[int]:
    """Return the columns of `table` that may deny some pairs in the columns `pair_indices`.

    Such a column holds yes/no values or numbers, with a no or a 0 among them. It is the only other
    column, or its heading says so, or the table lists every possible pair. With `is_partition`,
    `table` is one file of many, and the column counts even if its yeses are all in other files.
    """
    others = [index for index in range(len(table.columns)) if index not in pair_indices]
    sizes = [len(table.columns[index].values) for index in pair_indices]
    is_complete = min(sizes) > 1 and sizes[0] * sizes[1] == len(table)
    if is_complete and len(others) == 1 and len(table.columns[others[0]].values) == 2:
        values = table.columns[others[0]].values
        if not any(map(parse_number_candidates, values)):  # yes and no, in any language
            return others
    return [
        index
        for index in others
        if (len(others) == 1 or is_complete or _PRESENCE_HEADING.search(table.header[index]))
        and _has_negative_values(table.columns[index].values, is_partition)
    ]


def _has_negative_values(values: Names, is_partition: bool) -> bool:
    if len(values) <= 3 and not _NEGATIVE_WORDS.isdisjoint(map(str.casefold, values)):
        return True
    levels = {value: parse_boolean_cell(value) for value in values[:_VALUE_SAMPLE_SIZE] if value}
    if set(levels.values()) == {1}:
        return "" in values
    if is_partition and set(levels.values()) == {0}:
        return True
    texts = [v for v, level in levels.items() if level is None and not parse_number_candidates(v)]
    # One word may stand for a missing value.
    return 0 in levels.values() and len(texts) <= 1 < len(levels) - len(texts)


def _reject_unread_value_column(
    table: RawTable, indices: list[int], source: SourceSpec, is_partition: bool
) -> None:
    acknowledged = run_collecting_errors(
        partial(table.find_column, heading, "ignore", i) for i, heading in enumerate(source.ignore)
    )
    acknowledged += [table.find_column(heading) for heading in source.where]
    for index in () if source.value else find_value_columns(table, indices, is_partition):
        if index not in acknowledged and (heading := table.header[index]):
            message = (
                f"The column {quote_cell(heading)} has a no or a 0 in some rows, but every listed "
                f"pair would count as a yes. Add `value: {heading}`, with `at_least` for numbers, "
                "or select rows with `where`. "
                f"If the column is about something else, add `ignore: {heading}`."
            )
            error = table.make_heading_error("unread_value_column", message, index)
            raise table.location.combine_errors(error)


def read_sparse(table: RawTable, source: SourceSpec, track_known: bool) -> LoadedSource:
    """Read the sparse `table` of inline rows, baskets or a matrix. See `read_pairs`."""
    if source.layout == "baskets":
        items = table.columns[1]
        if are_integers(tuple(set(items.values) - find_missing_values(items.values, source))):
            table = table.replace_column(1, sort_values(items))
    if len(table.columns) == 3:
        _validate_implicit_zeros(table, source)
    return _read_coordinates(table, list(range(len(table.columns))), source, track_known)


def _validate_default_pair(table: RawTable, source: SourceSpec) -> None:
    def make_error(code: str, message: str, index: int | None = None) -> MrbfaError:
        return table.location.combine_errors(table.make_heading_error(code, message, index))

    if len(table.header) < 2:
        message = (
            "The layout `pairs` needs two columns, but found one. Check `separator` and `header`."
        )
        raise make_error("too_few_columns", message)
    if source.header is not None or not table.entry.header_row:
        return
    if not all(table.header):
        message = "A column has no heading. Name the two columns to use with `pair`."
        raise make_error("missing_heading", message, table.header.index(""))
    for index, heading in enumerate(table.header[:2]):
        if parse_number_candidates(heading) or heading in table.columns[index].values:
            message = (
                f"The heading {quote_cell(heading)} looks like data. If there is no header, name "
                "the columns with `header: [object, attribute]`. If the row is the header, add "
                f"`header: {table.entry.header_row}`."
            )
            raise make_error("ambiguous_header", message, index)


def _validate_implicit_zeros(table: RawTable, source: SourceSpec) -> None:
    """A matrix file omits its zeros, so they must map to the lowest level."""
    cell_count = len(table.columns[0].values) * len(table.columns[1].values)
    if len(table) == cell_count or find_missing_values(["0"], source):
        return
    if source.at_least is not None and source.at_least <= 0:
        message = (
            f"With `at_least: {source.at_least:g}`, every zero of the matrix would be a yes. Give "
            "a number above 0."
        )
        raise MrbfaError(make_value_problem("sparse_zero_not_lowest", message, "at_least"))
    if source.grades and make_value_finder(source.grades, None)("0") != 0:
        message = "The matrix holds zeros. List 0 first in `grades`, or under `missing`."
        raise MrbfaError(make_value_problem("sparse_zero_not_lowest", message, "grades"))


def _read_coordinates(
    table: RawTable, indices: list[int], source: SourceSpec, track_known: bool
) -> LoadedSource:
    """Read the object, attribute and optional value columns at `indices`."""
    table.reject_error_values(indices, source.missing)
    null_values = {index: _find_null_values(table, index, source) for index in indices}
    objects, attributes = run_collecting_errors(
        partial(read_axis, table, index, source, null_values[index]) for index in indices[:2]
    )
    shape = len(objects.names), len(attributes.names)
    row_indices, column_indices, rows = objects.indices, attributes.indices, None
    levels = _parse_value_column(table, indices[2], source) if indices[2:] else None
    unknown_pairs = None
    if any(null_values.values()):
        is_complete = (row_indices >= 0) & (column_indices >= 0)
        if levels is not None:
            is_unknown = is_complete & _find_unknown_rows(table, indices[2], levels, source)
            unknown_pairs = make_boolean_matrix(
                row_indices[is_unknown], column_indices[is_unknown], shape
            )
        rows = np.flatnonzero(is_complete if levels is None else is_complete & (levels >= 0))
        row_indices, column_indices = row_indices[rows], column_indices[rows]
    incidence = pairs = make_boolean_matrix(row_indices, column_indices, shape)
    if levels is not None:
        levels = levels if rows is None else levels[rows]
        if pairs.nnz < len(row_indices) and source.at_least is None:
            conflicts = find_conflicts(row_indices, column_indices, levels, shape[1])
            conflicts = conflicts if rows is None else [(rows[a], rows[b]) for a, b in conflicts]
            table.location.raise_errors(
                _make_conflict_error(table, indices[2], (objects, attributes), *conflict)
                for conflict in conflicts
            )
        incidence = make_level_matrix(row_indices, column_indices, levels, shape, source)
    missing: dict[str, int] = {}
    for index in indices:
        missing |= count_missing(table, index, null_values[index])
    is_pairs = not table.is_sparse
    entry = replace(
        table.entry, missing=missing, repeated=(len(row_indices) - pairs.nnz) * is_pairs
    )
    known = None
    if track_known:
        known = KnownCells.from_cells(pairs, are_unknown=False)
    elif unknown_pairs is not None and (unknown := unknown_pairs > pairs).nnz:
        known = KnownCells.from_cells(unknown, are_unknown=True)
    positions = objects.positions, attributes.positions
    return LoadedSource(
        Context(objects.names, attributes.names, incidence, source.grades, known),
        Ledger(entries=(entry,)),
        source_map=SourceMap(
            table.location, *positions, is_pairs, None if levels is None else pairs
        ),
    )


def _find_null_values(table: RawTable, index: int, source: SourceSpec) -> set[str]:
    """Return the blank and `missing` values of a column. A sparse table's own names never are."""
    values = table.columns[index].values
    if table.is_sparse and index < max(len(table.columns) - 1, 1):
        return set()
    return find_missing_values(values, source) | ({""} if "" in values else set())


def _find_unknown_rows(
    table: RawTable, index: int, levels: IntArray, source: SourceSpec
) -> BoolArray:
    """A blank value is unknown, unless the column holds only ticks and blanks."""
    column = table.columns[index]
    if source.at_least is None and not source.grades and not (levels == 0).any():
        return column.is_in(find_missing_values(column.values, source))
    return levels < 0


def _parse_value_column(table: RawTable, index: int, source: SourceSpec) -> IntArray:
    level_by_value, column = parse_levels(table, [index], source), table.columns[index]
    return np.array([level_by_value[value] for value in column.values], np.int8).take(column.codes)


def _make_conflict_error(
    table: RawTable, index: int, axes: tuple[Axis, Axis], later_row: int, earlier_row: int
) -> CellError:
    pair = " and ".join(quote_cell(axis.names[axis.indices[later_row]]) for axis in axes)
    new, old = (quote_cell(table.columns[index].get_value(row)) for row in (later_row, earlier_row))
    other_row = f"row {table.line_numbers[earlier_row]}" if table.is_ordered else "another row"
    message = f"The pair of {pair} has {new} here, but {old} in {other_row}. Keep one of them."
    return table.make_cell_error("conflicting_values", message, later_row, index)
