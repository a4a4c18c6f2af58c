"""Detection of the cells of a basket that are not items: ids, dates, sizes and padding."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import chain, pairwise

from mrbfa.sources.readers.cells import Row, get_cell_type
from mrbfa.sources.readers.shapes import are_sorted_integers, get_name_stem

_NULL_VALUES = frozenset(("NA", "NaN", "nan", "None", "NULL", "null"))
_TIME_PATTERN = re.compile(r"(?i)\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?")
_MAX_METADATA_FIELDS = 3
_MIN_ID_ROWS = 8  # fewer ascending first items are no evidence of ids
_CERTAIN_CHANCE = 1e-4  # that items in random order leave the first cells unlike the rest
_SUSPECT_CHANCE = 0.02
_DIGIT = re.compile(r"\d")


def detect_ids(rows: Sequence[Row], cell_delimiter: str | None, header: Row) -> bool:
    """Return whether `rows` start with ids, given their `cell_delimiter` and `header`, if any."""
    if cell_delimiter or not rows:
        return max(map(len, rows), default=0) == 2
    # Under "customer, item 1, item 2", the ids may repeat.
    stems = list(map(get_name_stem, header[:3]))
    if len(stems) == 3 and stems[0] is None and stems[1] is not None and stems[1] == stems[2]:
        items = set(chain.from_iterable(row[1:] for row in rows))
        return items.isdisjoint(row[0] for row in rows) or _has_leading_ids(rows)
    return _has_leading_ids(rows)


def _has_leading_ids(rows: Sequence[Row]) -> bool:
    ids = [row[0].removesuffix(":") for row in rows]
    items = Counter(chain.from_iterable(row[1:] for row in rows))
    if all(row[0].endswith(":") for row in rows):
        return True
    if len(rows) < 3 or not items or are_sorted_integers(rows):
        return False
    stems = set(map(get_name_stem, ids))
    if len(stems) == 1 and stems.isdisjoint({None, *map(get_name_stem, items)}):
        return True  # u1, u2, ... beside p1, p2, ...
    if len(set(ids)) < len(ids) or _starts_with_capitalized_items(rows):
        return False
    if differ_in_form(ids, items):
        return True  # Ann, Bob, ... beside milk, jam, ...
    if len(rows) < _MIN_ID_ROWS // 2:
        return False
    if stems == {""} and all(low < high for low, high in pairwise(map(int, ids))):
        return len(rows) >= _MIN_ID_ROWS
    is_repetitive = items.keys().isdisjoint(ids) and 2 * len(items) <= items.total()
    return is_repetitive or _estimate_separation_chance(rows) < _CERTAIN_CHANCE


def may_have_ids(rows: Sequence[Row]) -> bool:
    """Return whether the first cells of `rows`, which `detect_ids` rejects, are unlike items."""
    ids = [row[0] for row in rows]
    if len(set(ids)) < 2 or all(row == sorted(row) for row in rows) or are_sorted_integers(rows):
        return False
    if _starts_with_capitalized_items(rows):
        return False
    if len(set(ids)) == len(ids):
        return _estimate_separation_chance(rows) < _SUSPECT_CHANCE
    # Where each position has its own values, so has the first.
    later_items = set(chain.from_iterable(row[2:] for row in rows))
    if later_items.isdisjoint(row[1] for row in rows if len(row) > 1):
        return False
    items = set(chain.from_iterable(row[1:] for row in rows))
    return differ_in_form(ids, items) or _estimate_separation_chance(rows) < _CERTAIN_CHANCE


def _starts_with_capitalized_items(rows: Sequence[Row]) -> bool:
    """Whether `rows` are typed like sentences: "Milk, jam" and "Jam, tea"."""
    items = set(chain.from_iterable(row[1:] for row in rows))
    capitalized = (row[0] for row in rows if row[0][:1].isupper())
    return 4 * sum(cell.lower() in items for cell in capitalized) > len(rows)


def differ_in_form(names: Collection[str], items: Collection[str]) -> bool:
    """Return whether all `names` have a feature, such as a capital, that none of `items` has."""
    tests: tuple[Callable[[str], object], ...] = (
        lambda text: text[:1].isupper(),
        lambda text: "@" in text,
        _DIGIT.search,
        lambda text: not _DIGIT.search(text),
    )
    return any(all(map(test, names)) and not any(map(test, items)) for test in tests)


def _estimate_separation_chance(rows: Sequence[Row]) -> float:
    """Return the chance that shuffled cells put no first cell of `rows` at a later position."""
    counts, ids = Counter(chain.from_iterable(rows)), Counter(row[0] for row in rows)
    if any(counts[name] > count for name, count in ids.items()):
        return 1.0
    if len(ids) < len(rows):
        return (len(rows) / counts.total()) ** (len(rows) - len(ids))
    singleton_count = sum(count == 1 for count in counts.values())
    return math.comb(singleton_count, len(rows)) / math.comb(counts.total(), len(rows))


def find_metadata_fields(rows: Sequence[Row], declared_id: str | None) -> list[int]:
    """Return the leading fields of `rows` that hold a date, time or size, given `declared_id`."""
    if declared_id == "row" or len(rows) < 2 or are_sorted_integers(rows):
        return []
    fields = [
        index
        for index in range(declared_id == "first", min(_MAX_METADATA_FIELDS, *map(len, rows)))
        if all(_is_timestamp(row[index]) for row in rows)
    ]
    if all(_is_timestamp(row[-1]) for row in rows):  # the items themselves are dates
        return []
    has_sizes = len(set(map(len, rows))) > 2 and all(row[0] == str(len(row) - 1) for row in rows)
    return [0] if has_sizes and not declared_id else fields


def _is_timestamp(cell: str) -> bool:
    return get_cell_type(cell) == "date" or bool(_TIME_PATTERN.fullmatch(cell))


def drop_fields(rows: list[Row], fields: list[int]) -> list[Row]:
    """Return `rows` without the cells at the indices `fields`."""
    return [[c for i, c in enumerate(row) if i not in fields] for row in rows] if fields else rows


def has_colon_ids(rows: Sequence[Row]) -> bool:
    """Return whether each of `rows` is like "Ann: milk, jam", with its own id before a colon."""
    ids = {row[0].partition(": ")[0] for row in rows if ": " in row[0]}
    items = [cell for row in rows for cell in row[1:]]
    return len(ids) == len(rows) > 1 and bool(items) and not any(": " in item for item in items)


def split_colon_ids(rows: list[Row]) -> list[Row]:
    """Return `rows` with each first cell split after its first colon."""
    return [[*row[0].replace(": ", ":\0", 1).split("\0"), *row[1:]] if row else row for row in rows]


def find_padding(rows: Sequence[Row]) -> str:
    """Return the null value with which R or a database fills `rows` to one length, or ""."""
    if len(set(map(len, rows))) != 1:
        return ""
    for value in _NULL_VALUES.intersection(row[-1] for row in rows):
        tails = [row[row.index(value) :] for row in rows if value in row]
        if all(set(tail) == {value} for tail in tails) and max(map(len, tails)) > 1:
            return value
    return ""


def strip_padding(rows: list[Row]) -> list[Row]:
    """Return the trimmed `rows` without any null value that fills them to one length."""
    if not (padding := find_padding(rows)):
        return rows
    return [[cell for cell in row if cell != padding] for row in rows if row[0] != padding]
