"""Selection of the two columns of a log or junction table that form its pairs."""

import re
from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from mrbfa.inference.column_profile import ColumnProfile
from mrbfa.inference.headings import (
    ACTOR_NOUNS,
    EVENT_NOUNS,
    ITEM_NOUNS,
    is_placeholder_heading,
    parse_word_set,
    split_words,
)
from mrbfa.inference.integer_codes import are_numbered_like_ids
from mrbfa.inference.scales import MAX_NOMINAL_VALUES, guess_scale

MAX_NARROW_COLUMNS = 6  # a wider table is a pair list only if headings or references show it
MAX_LOG_COLUMNS = 10  # not counting ids and the columns that they determine
MIN_ITEM_COUNT = 12  # fewer values make an attribute such as sex or region

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
_PROPERTY_WORDS = frozenset(("category", "type", "group", "class", "department", "brand", "family"))
_MEASURE_WORDS = parse_word_set("date time year month age size count price status priority")
_NODE_WORDS = parse_word_set("from to source target src dst node vertex parent child")

type Pair = tuple[ColumnProfile, ...]  # two columns, or none


def select_pair(
    columns: Sequence[ColumnProfile],
    references: Collection[ColumnProfile],
    label_references: Collection[ColumnProfile],
    has_row_id: bool,
) -> Pair:
    """Return the two of `columns` that form pairs, or () if the table holds records.

    Args:
        columns: The table's columns, except its id column.
        references: Those that hold the ids of another table.
        label_references: Those of `references` whose table has only names.
        has_row_id: True if the table also has an id column.
    """
    keys = _list_key_columns(columns, references)
    names = [column for column in columns if column in keys or _holds_names(column, columns)]
    if not (keys or _is_pair_set(columns[:2])):
        names = [column for column in names if not _is_measurement(column)]
    # Ranking compares every pair, so a very wide table offers only its likeliest columns.
    names = sorted(names, key=lambda column: (not get_noun_role(column), column not in keys))[:16]
    pairs = list(combinations(sorted(names, key=columns.index), 2))
    if not pairs:
        return ()
    pair = max(pairs, key=lambda item: _rank_pair(item, keys, references))
    if len(columns) > MAX_NARROW_COLUMNS:
        is_list = _is_wide_log(pair, columns, keys, [] if has_row_id else references)
    elif has_row_id:
        entity_count = sum(column in keys and column not in label_references for column in pair)
        size = pair[0].distinct_count * pair[1].distinct_count
        is_complete = len(columns) == 3 and size == count_distinct_rows(pair) == pair[0].row_count
        is_list = (
            is_complete
            or entity_count == 2
            or len(keys) == len(columns)
            or _has_log_headings(pair, columns)
        )
    else:
        is_list = _is_narrow_list(pair, columns, keys, bool(references))
    if not is_list or (not references and _is_complete_design(pair, columns)):
        return ()
    is_reversed = get_noun_role(pair[0]) == "item" and get_noun_role(pair[1]) in (
        "actor",
        "event",
    )
    return pair[::-1] if is_reversed else pair


def count_distinct_rows(columns: Sequence[ColumnProfile]) -> int:
    """Return the number of distinct value combinations in two or three `columns` of one table."""
    codes = [column.cells.codes for column in columns]
    keys = np.sort(np.ravel_multi_index(codes, [len(column.cells.values) for column in columns]))
    return int(np.count_nonzero(np.diff(keys))) + 1


def get_noun_role(column: ColumnProfile) -> str:
    """Return "actor", "event" or "item" by the heading of `column`, or "" if it names none."""
    words = split_words(column.heading)
    if len(words) > 3 or not _MEASURE_WORDS.isdisjoint(words):
        return ""
    words += [word.removesuffix("id") for word in words]
    if not ITEM_NOUNS.isdisjoint(words):
        return "item"
    if not _PROPERTY_WORDS.isdisjoint(words):
        return ""
    if not EVENT_NOUNS.isdisjoint(words):
        return "event"
    return "" if ACTOR_NOUNS.isdisjoint(words) else "actor"


def _holds_names(column: ColumnProfile, columns: Sequence[ColumnProfile]) -> bool:
    if column.distinct_count < 2:
        return False
    if column.data_type == "text":
        return not _TIME_OF_DAY.match(next(iter(column.counts)))
    if column.is_code or is_placeholder_heading(column.heading):
        return column.can_identify and (column.is_code or column in columns[:2])
    # Other integers are names only in a list that has nothing else but a value for each pair.
    is_bare_list = all(
        item.data_type in ("boolean", "date") or item.has_value_heading or item.levels
        for item in columns[2:]
    )
    is_leading = column in columns[:2] and not column.has_heading_word(_MEASURE_WORDS)
    return column.can_identify and is_leading and is_bare_list


def _is_pair_set(columns: Sequence[ColumnProfile]) -> bool:
    """Return True if the values of two `columns` recur but no pair does, unlike measurements."""
    if len(columns) < 2 or any(1.4 * item.distinct_count > item.row_count for item in columns):
        return False
    return count_distinct_rows(columns) == columns[0].row_count


def _is_measurement(column: ColumnProfile) -> bool:
    """Return True for integers that neither their heading nor their values show to be ids."""
    is_named = column.is_code or get_noun_role(column) or column.has_heading_word(_NODE_WORDS)
    if column.data_type != "integer" or is_named or is_placeholder_heading(column.heading):
        return False
    return not are_numbered_like_ids(column)


def _is_complete_design(pair: Pair, columns: Sequence[ColumnProfile]) -> bool:
    """Return True if all pairs are listed and no column can deny one, as in an experiment."""
    if count_distinct_rows(pair) < pair[0].distinct_count * pair[1].distinct_count:
        return False
    others = [column for column in columns if column not in pair and column.data_type != "date"]
    values = (column for column in others if not any(key.determines(column) for key in pair))
    return any(guess_scale(column).rule for column in others) and not any(
        column.data_type in ("boolean", "text")
        or column.has_value_heading
        or is_placeholder_heading(column.heading)
        or column.zero_count
        or column.blank_count
        for column in values
    )


def _list_key_columns(
    columns: Sequence[ColumnProfile], references: Collection[ColumnProfile]
) -> list[ColumnProfile]:
    """Return the columns that hold repeated ids of objects."""
    is_dated_log = len(columns) <= MAX_NARROW_COLUMNS and any(
        column.data_type == "date" for column in columns
    )

    def is_key(column: ColumnProfile) -> bool:
        if column.has_id_heading or column.is_inferred_id:
            return 1 < column.distinct_count < column.row_count
        # In a log, many customers and products recur.
        is_varied = MAX_NOMINAL_VALUES < column.distinct_count < column.row_count / 2
        is_text = column.data_type == "text" and _holds_names(column, columns)
        return is_dated_log and is_varied and is_text

    return [column for column in columns if column in references or is_key(column)]


def _is_many_to_many(pair: Pair) -> bool:
    """A basket has one household, so those two columns hold a hierarchy and no pairs."""
    # A few rows with a typing error do not make a hierarchy many-to-many.
    return count_distinct_rows(pair) > 1.02 * max(len(column.cells.values) for column in pair)


def _rank_pair(
    pair: Pair, keys: Collection[ColumnProfile], references: Collection[ColumnProfile]
) -> tuple[int, ...]:
    roles = set(map(get_noun_role, pair))
    return (
        _is_many_to_many(pair),
        sum(column in references for column in pair),
        roles in ({"actor", "item"}, {"event", "item"}),
        "item" in roles,
        "actor" in roles,
        sum(column.has_id_heading for column in pair),
        sum(column in keys for column in pair),
        min(MIN_ITEM_COUNT, *(column.distinct_count for column in pair)),
    )


def _has_log_headings(pair: Pair, columns: Sequence[ColumnProfile]) -> bool:
    """Return True if an actor or event recurs with several of many items."""
    by_role = {get_noun_role(column): column for column in pair}
    item, owner = by_role.get("item"), by_role.get("actor") or by_role.get("event")
    if not (item and owner and _is_many_to_many(pair)):
        return False
    return item.distinct_count >= MIN_ITEM_COUNT or len(columns) <= MAX_NARROW_COLUMNS


def _is_wide_log(
    pair: Pair,
    columns: Sequence[ColumnProfile],
    keys: Sequence[ColumnProfile],
    references: Collection[ColumnProfile],
) -> bool:
    is_id_pair = _is_many_to_many(pair) and all(
        column.is_inferred_id and column.row_count >= 5 * column.distinct_count for column in pair
    )
    is_reference_pair = all(column in references for column in pair)
    if not (is_id_pair or is_reference_pair or _has_log_headings(pair, columns)):
        return False
    determinants = (*pair, *keys)
    free_count = sum(not any(key.determines(column) for key in determinants) for column in columns)
    return free_count <= MAX_LOG_COLUMNS


def _is_narrow_list(
    pair: Pair,
    columns: Sequence[ColumnProfile],
    keys: Sequence[ColumnProfile],
    has_references: bool,
) -> bool:
    if all(column in keys for column in pair) or _has_log_headings(pair, columns):
        return True
    if len(columns) > 2 and not has_references and columns[0].is_nearly_unique:
        return False  # records with a repeated id
    # Such as the age, sex and job of people who have only a household id.
    attribute_count = sum(
        column.data_type != "date"
        and not column.has_value_heading
        and not any(key.determines(column) for key in pair)
        and bool(guess_scale(column).rule)
        for column in columns
    )
    has_few_values = min(column.distinct_count for column in pair) < MIN_ITEM_COUNT
    has_measurements = any(
        item.data_type == "number" and not (item.has_value_heading or item.is_code)
        for item in columns
    )
    if has_few_values and (attribute_count > 1 or has_measurements):
        return False
    # Both names of a pair list recur, unlike first names or the towns of a region.
    has_rare_values = any(2 * column.distinct_count > column.row_count for column in pair)
    is_unnamed = not (has_references or any(map(get_noun_role, pair)) or set(pair) & set(keys))
    is_one_to_one = len(columns) > 2 and all(column.is_nearly_unique for column in pair)
    if is_unnamed and (is_one_to_one or (has_rare_values and attribute_count > 1)):
        return False
    # In records without an id, the value pairs of any two columns repeat many times.
    return columns[0] in keys or 2 * count_distinct_rows(pair) >= columns[0].row_count
