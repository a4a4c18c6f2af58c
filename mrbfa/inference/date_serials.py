"""Detection of dates that a spreadsheet has saved as day numbers, such as 45123."""

from mrbfa.core.context import Names
from mrbfa.inference.headings import is_id_heading, parse_word_set, split_words
from mrbfa.sources.parsing.numbers import parse_number_candidates
from mrbfa.sources.transforms.notations import parse_date_serial

_DATE_WORDS = parse_word_set(
    "date datetime timestamp dob birthday birthdate born joined created updated modified hired "
    "day datum dato fecha дата"
)
_AMOUNT_WORDS = parse_word_set("to per total amount count")  # as in "sales to date"
# The latest date is from 1982 to 2050. Stata's and R's day numbers, and Julian dates, are not.
_MIN_LATEST_SERIAL = 30_000
_MAX_LATEST_SERIAL = 55_000
_SAMPLE_SIZE = 1000


def has_date_serials(heading: str, values: Names) -> bool:
    """Return True if `heading` names a date, and the numbers among `values` are date serials."""
    words = split_words(heading)
    is_dated = not _DATE_WORDS.isdisjoint(words) or (len(words) > 1 and words[-1] in ("at", "on"))
    if not is_dated or is_id_heading(heading) or not _AMOUNT_WORDS.isdisjoint(words):
        return False
    sample = values[:_SAMPLE_SIZE]
    serials = list(filter(None, map(parse_date_serial, sample)))
    number_count = sum(bool(parse_number_candidates(value)) for value in sample)
    return (
        len(serials) >= 0.9 * number_count > 0
        and _MIN_LATEST_SERIAL <= max(serials) <= _MAX_LATEST_SERIAL
    )
