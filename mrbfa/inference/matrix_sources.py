"""The spec keys that read a cross table or a pair list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mrbfa.core.context import Names
from mrbfa.core.formatting import format_names
from mrbfa.inference.answer_orders import find_answer_order
from mrbfa.inference.column_profile import ColumnProfile, collect_numbers
from mrbfa.inference.headings import is_placeholder_heading
from mrbfa.inference.input_table import InputTable
from mrbfa.inference.name_sets import NameSet
from mrbfa.inference.pair_selection import Pair, count_distinct_rows
from mrbfa.inference.roles import TableProfile
from mrbfa.inference.source_keys import (
    add_case_key,
    add_missing_key,
    add_unknown_key,
    describe_text_markers,
)
from mrbfa.inference.spec_node import SpecNode
from mrbfa.sources.layouts.pairs import find_value_columns
from mrbfa.sources.parsing.cell_values import parse_boolean_cell

MAX_RATING_LEVELS = 11
HIGH_RATING_SHARE = 0.7  # of the range from the lowest rating to the highest

MAX_OUTCOMES = 10

_FAILURE = re.compile(
    r"(?i)(?:access.)?den(?:y|ied)|fail(?:ed|ure)?|rejected|refused|blocked|revoked|cancell?ed|absent"
)


@dataclass(frozen=True, eq=False)
class MatrixSource:
    """A source that can serve as a table or as a relation.

    Attributes:
        node: Its spec keys.
        axes: Its row names and its column names.
        has_ratings: True if its values are ratings, so that an unlisted pair is unknown.
        markers: For each axis, the values that were taken to mean "unknown", and not names.
    """

    node: SpecNode
    axes: tuple[NameSet, NameSet]
    has_ratings: bool = False
    markers: tuple[Names, Names] = ((), ())


def draft_cross_source(profile: TableProfile) -> MatrixSource:
    """Return the source that reads `profile` as a cross table, or as baskets."""
    table = profile.table
    node, columns = (
        table.create_source_node(),
        table.columns[2 if table.raw_table.is_sparse else 1 :],
    )
    values = dict.fromkeys(value for column in columns for value in column.counts)
    has_ratings = False
    if order := find_answer_order(values):
        node.add_guess("grades", order, "the cells are ordered answers, from lowest to highest")
    elif any(parse_boolean_cell(value) is None for value in values) and (
        numbers := collect_numbers(columns)
    ):
        has_blanks = not all(column.is_complete for column in columns)
        has_ratings = has_blanks and numbers[0] > 0 and len(numbers) <= MAX_RATING_LEVELS
        _add_threshold(node, numbers, has_ratings)
    markers = _list_text_markers(node, columns) if "at_least" in node.entries else []
    add_missing_key(node, [value for item in columns for value in item.missing_values] + markers)
    axes = profile.row_names, profile.column_names
    add_case_key(node, ids=axes)
    return MatrixSource(node, axes, has_ratings)


def draft_pairs_source(profile: TableProfile, pair: Pair) -> MatrixSource:
    """Return the source that reads the two columns `pair` of `profile` as a pair list."""
    table, node = profile.table, profile.table.create_source_node()
    node.add_guess("layout", "pairs", "each row pairs two names")
    node.entries["pair"] = [column.heading for column in pair]
    others = profile.data_columns if profile.role == "pairs" else []
    value_column = _add_value_key(node, others, pair)
    if unused := [column.heading for column in others if column is not value_column]:
        node.notes.append(f"Left out {format_names(unused, 20)}: only the pairs are read.")
    if "value" in node.entries and value_column and not value_column.has_value_heading:
        node.warnings.append(f"'{value_column.heading}' decides whether a row's pair counts")
    if "value" not in node.entries:
        _add_ignore_key(node, table.whole or table, pair)
    first, second = (_resolve_event_ids(node, profile, column) for column in pair)
    has_blanks = table.raw_table.is_ordered and not pair[0].is_complete
    used_columns = filter(None, (*pair, value_column))
    missing_values = [value for column in used_columns for value in column.missing_values]
    if "at_least" in node.entries and value_column:
        missing_values += _list_text_markers(node, [value_column])
    add_missing_key(node, missing_values + [""] * has_blanks)
    add_case_key(node, values=[first, second])
    has_ratings = value_column is not None and _is_rating_column(value_column)
    axes = replace(first, is_folded=True), replace(second, is_folded=True)
    return MatrixSource(node, axes, has_ratings, (pair[0].missing_values, pair[1].missing_values))


def _resolve_event_ids(node: SpecNode, profile: TableProfile, column: ColumnProfile) -> NameSet:
    """Return the names in `column`. Event ids are looked up, as an invoice gives its customer."""
    names, events = NameSet.from_column(profile.table, column), profile.references.get(column)
    if not (events and events.role == "events" and events.id_column):
        return names
    owner_column = next(
        candidate
        for candidate, target in events.references.items()
        if target.role != "labels" and target is not events
    )
    lookup = events.table.create_lookup(events.id_column, owner_column, node)
    reason = f"replace each id with its {owner_column.heading}"
    node.ensure_child("lookup").add_guess(column.heading, lookup, reason)
    add_unknown_key(node, names, events.row_names, events.table.name)
    return NameSet.from_column(events.table, owner_column)


def _add_value_key(
    node: SpecNode, columns: Sequence[ColumnProfile], pair: Pair
) -> ColumnProfile | None:
    """Add and return the one of `columns` that decides whether a listed pair counts."""
    for column in filter(_is_rating_column, columns):
        node.entries["value"] = column.heading
        _add_threshold(node, collect_numbers([column]) or (), are_ratings=True)
        return column
    is_answer_list = len(columns) == 1 and count_distinct_rows(pair) == pair[0].row_count
    if is_answer_list and (order := find_answer_order(columns[0].counts)):
        node.entries["value"] = columns[0].heading
        node.add_guess("grades", order, "the values are ordered answers, from lowest to highest")
        return columns[0]
    for column in columns:
        if column.distinct_count + (column.data_type == "boolean" and column.blank_count > 0) < 2:
            continue
        # A column that one name determines describes that name, and not the pair.
        is_only = len(columns) == 1 or (
            len([item for item in columns if item.data_type != "date"]) == 1
            and not any(key.determines(column) for key in pair)
        )
        if _add_outcome_filter(node, column):
            return column
        if not (is_only or column.has_value_heading):
            continue
        numbers = collect_numbers([column]) if column.distinct_count > 1 else None
        if column.data_type == "boolean" and not numbers:
            _add_boolean_value(node, column, pair)
            return column
        if numbers and (numbers[0] == 0 or (numbers[0] < 0 and column.has_value_heading)):
            node.entries["value"] = column.heading
            _add_threshold(node, numbers, are_ratings=False)
            return column
    return None


def _list_text_markers(node: SpecNode, columns: Sequence[ColumnProfile]) -> list[str]:
    """Return the words among the numbers of `columns`, and add a warning about them to `node`."""
    numeric = (column for column in columns if column.data_type == "number")
    if markers := list(dict.fromkeys(value for item in numeric for value in item.text_values)):
        node.warnings.append(describe_text_markers(markers))
    return markers


def _add_ignore_key(node: SpecNode, table: InputTable, pair: Pair) -> None:
    """Acknowledge the columns that the reader would otherwise take for the pair's value."""
    headings = [column.heading for column in table.columns]
    indices = find_value_columns(table.raw_table, [headings.index(item.heading) for item in pair])
    if ignored := [headings[index] for index in indices if headings[index]]:
        node.add_guess("ignore", ignored, "a no or a 0 in these does not cancel the pair")


def _is_rating_column(column: ColumnProfile) -> bool:
    """Ratings peak above their lowest value, whereas quantities peak at 1."""
    if column.has_rating_heading:
        return len(collect_numbers([column]) or ()) > 1
    levels = column.levels
    is_scale = levels in (list(range(1, 6)), list(range(1, 11)))
    if not (is_scale and is_placeholder_heading(column.heading)):
        return False
    return (
        max(column.counts.values())
        > 2 * column.counts[min(column.counts, key=column.integer_by_value.__getitem__)]
    )


def _add_boolean_value(node: SpecNode, column: ColumnProfile, pair: Pair) -> None:
    if count_distinct_rows((*pair, column)) == count_distinct_rows(pair):
        node.add_guess("value", column.heading, "only the rows with a yes count")
    else:
        no_values = [value for value in column.cells.values if not parse_boolean_cell(value)]
        _exclude_rows(node, column, no_values)


def _add_outcome_filter(node: SpecNode, column: ColumnProfile) -> bool:
    """A denied request or a cancelled order is no pair. Return True if `column` holds such."""
    if column.has_heading_word(["status"]) and 200 in column.integers:
        failures = [value for value, code in column.integer_by_value.items() if code >= 400]  # HTTP
    elif column.distinct_count <= MAX_OUTCOMES:
        failures = list(filter(_FAILURE.fullmatch, column.counts))
    else:
        return False
    if failures:
        _exclude_rows(node, column, failures)
    return bool(failures)


def _exclude_rows(node: SpecNode, column: ColumnProfile, values: list[str]) -> None:
    conditions = node.entries.get("where", {}) | {column.heading: {"not": values}}
    reason = f"leave out the rows whose '{column.heading}' is {format_names(values)}"
    node.add_lossy_guess("where", conditions, reason)


def _add_threshold(node: SpecNode, numbers: Sequence[float], are_ratings: bool) -> None:
    low, high = numbers[0], numbers[-1]
    if are_ratings:
        bound = low + HIGH_RATING_SHARE * (high - low)
        threshold = next(number for number in numbers if number >= bound)
        reason = f"ratings run from {low:g} to {high:g}, so count the high ones"
    else:
        threshold = next((number for number in numbers if number > 0), 1)
        reason = "any amount above zero counts"
    node.add_guess("at_least", int(threshold) if threshold.is_integer() else threshold, reason)
