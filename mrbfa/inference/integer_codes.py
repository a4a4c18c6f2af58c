"""Integers that are not quantities: codes for "no answer", rating scales and ids."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from mrbfa.inference.column_profile import MAX_LEVELS, ColumnProfile

MIN_RATING_ITEMS = 3  # adjacent columns on one scale
MIN_INFERRED_IDS = 50  # distinct values
MIN_LONG_ID = 10_000
MAX_MEASURED_VALUES = 500  # distinct integers; a measurement seldom has more

_LARGE_MISSING_CODE = re.compile(r"9+[789]|77+|88+|-(?:9+[789]|77+|88+|66+)")


def interpret_integers(columns: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    """Return the `columns` of one table with their missing codes, rating items and ids marked."""
    candidates = {column: _find_outlying_codes(column) for column in columns}
    column_counts = Counter(code for codes in candidates.values() for code in codes)
    shared_codes = {code for code, count in column_counts.items() if count > 1}
    columns = [_remove_codes(column, candidates[column], shared_codes) for column in columns]
    rating_items = _find_rating_items(columns)
    return [
        replace(column, is_rating_item=True)
        if column in rating_items
        else replace(column, is_inferred_id=True)
        if _holds_ids(column, columns)
        else column
        for column in columns
    ]


def are_numbered_like_ids(column: ColumnProfile) -> bool:
    """Return True if the integers of `column` are distributed as ids, and not as measurements."""
    if not (numbers := column.integers):
        return True  # too long for a quantity
    low, span = numbers[0], numbers[-1] - numbers[0] + 1
    # Serial numbers start at 1, 101 or 2001, though some may be absent.
    offset = low % 10 ** max(len(str(low)) - 1, 2)
    is_serial = offset <= 1 + span / 10 and span <= 3 * len(numbers)
    # A measurement has gaps in its tails.
    if is_serial or span == len(numbers) > MAX_LEVELS:
        return True
    if 2 * sum(number % 5 == 0 for number in numbers) > len(numbers) + 1:
        return False  # rounded amounts
    is_repeated = column.known_count >= 1.5 * len(numbers)
    run_count = np.count_nonzero(np.diff(column.cells.codes)) + 1
    # Measurements that are sparse in their range seldom repeat.
    is_label = is_repeated and (span > 3 * len(numbers) or run_count == len(numbers))
    return bool(is_label or low >= MIN_LONG_ID or len(numbers) > MAX_MEASURED_VALUES)


def _find_outlying_codes(column: ColumnProfile) -> list[int]:
    """Return the values that a gap or their sign separates from the rest of `column`."""
    numbers = column.integers
    if column.has_id_heading or column.is_unique or numbers == [-1, 1] or len(numbers) < 2:
        return []
    if column.notation or (column.has_value_heading and not column.has_rating_heading):
        return []  # a quantity of -1 is a return
    large = [number for number in numbers if _LARGE_MISSING_CODE.fullmatch(str(number))]
    regular = [number for number in numbers if number >= 0 and number not in large]
    if not regular:
        return []
    is_scale = regular[-1] <= MAX_LEVELS
    codes = [number for number in large if number > (2 if is_scale else 5) * regular[-1]]
    negatives = [number for number in numbers if number < 0]
    is_bipolar = is_scale and -regular[-1] in negatives and (regular[-1] > 1 or 0 in regular)
    # A quantity such as a temperature passes through zero, and has no gap below it.
    has_gap = regular[0] > 0 or -1 not in negatives or (is_scale and negatives == [-1])
    are_codes = len(negatives) <= 4 and all(item >= -9 or item in large for item in negatives)
    if are_codes and has_gap and not is_bipolar:
        codes += negatives
    if is_scale and regular[0] == 1:
        answers = [number for number in regular if number < 8]
        is_dense = answers == list(range(1, len(answers) + 1)) and len(answers) <= 6
        codes += regular[len(answers) :] if is_dense and regular[-1] <= 9 else []
    return codes


def _remove_codes(column: ColumnProfile, codes: list[int], shared_codes: set[int]) -> ColumnProfile:
    """An 8 or 9 could be a true count, so it must be outlying in another column too."""
    codes = [code for code in codes if code not in (8, 9) or code in shared_codes]
    numbers = column.integer_by_value.items()
    texts = tuple(value for code in codes for value, number in numbers if number == code)
    if not texts:
        return column
    counts = {value: count for value, count in column.counts.items() if value not in texts}
    missing_values = (*column.missing_values, *texts)
    return replace(column, counts=counts, missing_values=missing_values, missing_codes=texts)


def _find_rating_items(columns: Sequence[ColumnProfile]) -> set[ColumnProfile]:
    """Return the runs of adjacent columns that use one range of codes, such as 1 to 5."""

    def get_range(column: ColumnProfile) -> tuple[int, int] | None:
        levels = column.levels
        is_scale = len(levels) > 2 and levels[0] <= 1 and not column.is_code
        # Counts of rare events start at 0 too, but most of them are 0.
        is_count = 2 * column.zero_count > column.known_count
        return (levels[0], levels[-1]) if is_scale and not is_count else None

    runs = [(bounds, list(run)) for bounds, run in groupby(columns, get_range) if bounds]
    ranges = {bounds for bounds, run in runs if len(run) >= MIN_RATING_ITEMS}
    items = {column for _, run in runs if len(run) >= MIN_RATING_ITEMS for column in run}
    # An item of the same battery may lack its rarest answer, or stand apart.
    stems = {_get_battery_stem(column) for column in items} - {""}
    return items | {
        column
        for bounds, run in runs
        for column in run
        if _get_battery_stem(column) in stems
        and any(low <= bounds[0] and bounds[1] <= high for low, high in ranges)
    }


def _get_battery_stem(column: ColumnProfile) -> str:
    """Return "Q2_" for `Q2_7`, and "" if the heading has no such form."""
    match = re.fullmatch(r"(.+(?:_| - | \[)).+", column.heading)
    return match[1] if match else ""


def _holds_ids(column: ColumnProfile, columns: Sequence[ColumnProfile]) -> bool:
    """Return True for many repeated integers that behave as labels and not as amounts."""
    is_repeated = MIN_INFERRED_IDS < column.distinct_count <= column.known_count / 2
    if not is_repeated or column.is_code or not column.integers or min(column.integers) < 0:
        return False
    numbers, indices = np.unique(list(column.integer_by_value.values()), return_inverse=True)
    frequencies = np.bincount(indices, list(column.counts.values()))
    span = numbers[-1] - numbers[0]
    # Amounts that are sparse in their range repeat only if they are round.
    is_round = frequencies[numbers % 5 == 0].sum() > 0.4 * column.known_count
    typical = numbers[np.searchsorted(np.cumsum(frequencies), column.known_count / 2)]
    if typical >= 1000 and span > 5 * len(numbers) and frequencies.mean() >= 3 and not is_round:
        return True
    # Sequence numbers, such as those of receipts, stand in one run each.
    run_count = np.count_nonzero(np.diff(column.cells.codes)) + 1
    if run_count == len(numbers) > 2 * MIN_INFERRED_IDS and span < 1.5 * len(numbers):
        return True
    return any(_is_property_of(other, column) for other in columns if other is not column)


def _is_property_of(other: ColumnProfile, column: ColumnProfile) -> bool:
    """Return True if `column` determines `other`, but not in ranges, as age does an age group."""
    if not 1 < other.distinct_count < column.distinct_count / 2 or not column.determines(other):
        return False
    code_by_value = dict(
        zip(column.cells.values, other.cells.codes[column.cells.find_first_rows()], strict=True)
    )
    values = sorted(column.counts, key=column.integer_by_value.__getitem__)
    codes = np.array([code_by_value[text] for text in values], np.int64)
    return bool(np.count_nonzero(np.diff(codes)) > 4 * other.distinct_count)
