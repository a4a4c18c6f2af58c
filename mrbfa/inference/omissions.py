"""Columns that describe the collection of the data, or that cannot form groups."""

import re

from mrbfa.inference.column_profile import ColumnProfile, collect_numbers
from mrbfa.inference.headings import SOCIAL_GROUP_NOUNS, get_entity_name, split_words
from mrbfa.sources.parsing.numbers import parse_number_candidates
from mrbfa.sources.transforms.notations import may_swap_day_and_month

SURVEY_WEIGHT_REASON = "a survey weight is not an attribute. Every row counts once, unweighted"

_CONTACT_WORDS = ("phone", "telephone", "mobile", "fax", "email", "mail", "address", "url")
_COORDINATE_WORDS = ("latitude", "longitude", "lat", "lon", "lng")
_PERSONAL_NAME = re.compile(r"\b(?:first|last|given|family|middle|full|sur|fore) ?names?$")
_WRITE_IN = re.compile(r"(?i)(?: - other\b.*specify\W*| - open-ended response|[_ ]TEXT)$")
_SURVEY_METADATA = re.compile(
    r"duration in seconds|distribution channel|user language|collector id|response type"
)
_WEIGHT = re.compile(r"(?:\w+ )*(?:\w*(?:weights?|wgt|wght|wt)|wt\w+)(?: \w+)*")
_SAMPLING_WEIGHT = re.compile(
    r"(?:survey|sample|sampling|design|final|post ?strat|raking|panel|fnl|analysis)\w* ?(?:\w+ )?w"
    r"|\b(?:p|psp|d|an)(?:weight|wght|wgt)|\b(?:per|hh)wt"
)
_MASS_WORDS = ("kg", "g", "lb", "lbs", "oz", "t", "body", "birth", "net", "gross", "dry", "fresh")


def find_omission_reason(column: ColumnProfile) -> str | None:
    """Return why `column` is no attribute of its rows, or None if it may be one."""
    words = " ".join(split_words(column.heading))
    is_varied = column.distinct_count > column.known_count / 2
    if column.has_heading_word(_CONTACT_WORDS) and is_varied:
        return "contact details form no groups"
    if _PERSONAL_NAME.search(words):
        return "people's names form no groups"
    if _SURVEY_METADATA.fullmatch(words):
        return "the survey tool's records are not answers"
    if column.is_code and get_entity_name(column.heading) in SOCIAL_GROUP_NOUNS:
        return "it identifies the clusters that the rows belong to"
    if column.notation == "date serial" and may_swap_day_and_month(column.cells.values):
        return (
            "a spreadsheet turned only some dates into numbers, and may have swapped their day "
            "and month. Export all dates in the form 2024-12-31"
        )
    if column.data_type == "text":
        return "free text forms no groups" if _WRITE_IN.search(column.heading) else None
    if column.has_heading_word(_COORDINATE_WORDS):
        return "map coordinates form poor groups"
    has_times = column.data_type == "date" and any(map(_has_time_of_day, column.counts))
    if has_times or column.has_heading_word(["timestamp"]):
        return "time stamps form poor groups"
    return SURVEY_WEIGHT_REASON if _is_survey_weight(column, words) else None


def _has_time_of_day(value: str) -> bool:
    return ":" in value and " 00:00" not in value.replace("T", " ")


def _is_survey_weight(column: ColumnProfile, words: str) -> bool:
    """Unlike a mass, a weight lies around 1, or has more decimals than a scale shows."""
    if not _WEIGHT.fullmatch(words) or column.has_heading_word(_MASS_WORDS):
        return False
    if _SAMPLING_WEIGHT.search(words):
        return True
    total = count = decimal_count = 0.0
    for value, frequency in column.counts.items():
        for number in list(parse_number_candidates(value).values())[:1]:
            total, count = total + number * frequency, count + frequency
            decimal_count += frequency * next(
                (n for n in range(4) if round(number, n) == number), 4
            )
    if not decimal_count:
        return False
    mean, decimals = total / count, decimal_count / count
    numbers = collect_numbers([column]) or [0]
    is_near_one = mean < 2.5 and numbers[0] < 1 < numbers[-1]
    return 0.9 < mean < 1.1 or decimals > 3.5 or (decimals > 1.5 and (is_near_one or mean > 500))
