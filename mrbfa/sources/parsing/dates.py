"""Dates as people write them, with the day or the month first."""

import re
from datetime import datetime, timedelta

from mrbfa.sources.columns import format_cell
from mrbfa.sources.parsing.numbers import ASCII_TRANSLATION

SECONDS_PER_DAY = 86_400

_EPOCH = datetime(1970, 1, 1)
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_DATE_PATTERN = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/., ]+)(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+"
    r"(\d{1,4})(?:(?:t|,? +)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:[+-]\d\d:?(?:\d\d)?)?)?",
    re.ASCII,
)


def parse_date_candidates(text: str) -> dict[str, float]:
    """Return `text` in seconds since 1970 under each of "day-first" and "month-first" that fits.

    A year needs four digits. A UTC offset is ignored, so that a time keeps its local date.
    """
    if not (match := _DATE_PATTERN.fullmatch(text.translate(ASCII_TRANSLATION).lower())):
        return {}
    first, delimiter, second, third, hour, minute, seconds, meridiem = match.groups()
    if len(first) == 4 and first.isdigit():
        orders = [(first, second, third)] * 2
    elif len(third) != 4:
        return {}
    elif first.isalpha():
        orders = [(third, first, second)] * 2
    elif second.isalpha() or "." in delimiter:  # only day-first locales write dots
        orders = [(third, second, first)] * 2
    else:
        orders = [(third, second, first), (third, first, second)]
    if meridiem and int(hour) > 12:
        return {}
    hours = int(hour) % 12 + 12 * (meridiem == "pm") if meridiem else int(hour or 0)
    candidates = {}
    for style, (year, month, day) in zip(("day-first", "month-first"), orders, strict=True):
        try:
            month_number = int(_MONTH_NUMBERS.get(month, month))
            moment = datetime(int(year), month_number, int(day), hours, int(minute or 0))
            moment += timedelta(seconds=float(seconds or 0))
        except ValueError, OverflowError:
            continue
        candidates[style] = (moment - _EPOCH).total_seconds()
    return candidates


def has_two_digit_year(text: str) -> bool:
    """Return whether `text` would be a date if its two-digit year had a century."""
    match = _DATE_PATTERN.fullmatch(text.translate(ASCII_TRANSLATION).lower())
    if not match or len(match[4]) != 2 or (len(match[1]) == 4 and match[1].isdigit()):
        return False
    offsets = match.start(4), match.start(1)
    return any(parse_date_candidates(f"{match.string[:i]}20{match.string[i:]}") for i in offsets)


def format_date(seconds: float) -> str:
    """Return `seconds` since 1970 as an ISO date, with its time unless that is midnight."""
    return format_cell(_EPOCH + timedelta(seconds=seconds))
