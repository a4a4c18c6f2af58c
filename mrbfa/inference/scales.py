"""Selection of the scale for one column, or of the reason to leave it out."""

import re
import unicodedata
from collections import Counter
from typing import Any, NamedTuple

from mrbfa.core.context import Names
from mrbfa.core.formatting import format_count, format_names
from mrbfa.inference.answer_orders import find_answer_order
from mrbfa.inference.column_profile import ColumnProfile
from mrbfa.inference.list_columns import detect_list_column
from mrbfa.inference.omissions import find_omission_reason
from mrbfa.sources.parsing.cell_values import is_checkbox_column, parse_boolean_cell
from mrbfa.sources.parsing.numbers import parse_number_candidates

MAX_NOMINAL_VALUES = 50
MAX_NOMINAL_VALUES_IN_LARGE_TABLE = 500
MIN_ROWS_PER_NOMINAL_VALUE = 20  # on average, in a column of more than MAX_NOMINAL_VALUES
MAX_TINY_TABLE_ROWS = 12
MAX_CATEGORY_LEVELS = 15  # distinct values of a column that mixes numbers and text such as "5+"
MAX_CODE_LEVELS = 7  # of a column of integer codes that stands alone
MAX_TEXT_MARKERS = 5  # distinct words in a numeric column that count as missing values
MAX_CHECKBOX_SPELLINGS = 6
BIN_COUNT = 3

_UNCHECKED_VALUES = frozenset(("not selected", "unchecked", "not checked", "not mentioned", "0"))
_CHECKED_VALUES = frozenset(("selected", "checked", "mentioned"))
_QUANTITY_WORDS = ("age", "size", "count", "number", "num", "n", "years", "days", "hours")
_OPEN_CATEGORY = re.compile(
    r"(?i)(?:[>≥]=?|over|more than) *(?P<a>[\d.,]+)"
    r"|(?P<b>[\d.,]+) *(?:\+|(?:or|and) (?:more|older|over|above|higher|up))"
    r"|(?:[<≤]=?|under|less than) *[\d.,]+|[\d.,]+ (?:or|and) (?:less|fewer|younger|under)"
    r"|none|zero|nil"
)


class ScaleGuess(NamedTuple):
    """The treatment of one column.

    Attributes:
        rule: The column's entry under `columns`. Empty if the column is left out.
        reason: The comment that explains it.
        missing_values: Values to treat as unknown, besides those of the column's profile.
        option: For a checkbox column, the text of a ticked box.
    """

    rule: dict[str, Any]
    reason: str
    missing_values: Names = ()
    option: str = ""


def guess_scale(column: ColumnProfile) -> ScaleGuess:
    """Return the scale that suits the values and heading of `column`."""
    if column.data_type == "empty":
        return ScaleGuess({}, "no values")
    if not column.notation and (flag := _guess_flag(column)):
        return flag
    if reason := find_omission_reason(column):
        return ScaleGuess({}, reason)
    if column.data_type == "text" or column.is_code:
        return _guess_text(column)
    return _guess_integer_codes(column) or _guess_quantity(column)


def guess_nominal(column: ColumnProfile) -> ScaleGuess:
    """Return the `nominal` scale, or an omission if the values of `column` form no groups."""
    counts = Counter[str]()
    for value, count in column.counts.items():
        counts[value.casefold()] += count
    singleton_count = sum(count == 1 for count in counts.values())
    max_singleton_share = 0.5 if column.row_count > MAX_TINY_TABLE_ROWS else 0.7
    supported_count = column.known_count // MIN_ROWS_PER_NOMINAL_VALUE
    if len(counts) == 1:
        return ScaleGuess({}, "every row has the same value")
    if singleton_count > column.known_count * max_singleton_share:
        return ScaleGuess({}, "values that seldom repeat form no groups")
    if len(counts) > max(
        MAX_NOMINAL_VALUES, min(supported_count, MAX_NOMINAL_VALUES_IN_LARGE_TABLE)
    ):
        return ScaleGuess({}, f"{len(counts):,} different values are too many")
    return ScaleGuess({"scale": "nominal"}, format_count(len(counts), "value"))


def _guess_flag(column: ColumnProfile) -> ScaleGuess | None:
    """Recognize yes/no values, 1 and -1, and checkboxes, which hold their option or nothing."""
    if column.data_type == "boolean":
        is_constant = column.distinct_count == 1 and not column.blank_count
        return None if is_constant else ScaleGuess({"scale": "flag"}, "yes or no")
    if column.distinct_count <= MAX_CHECKBOX_SPELLINGS and column.integers == [-1, 1]:
        recode = {value: "no" for value, number in column.integer_by_value.items() if number < 0}
        return ScaleGuess({"scale": "flag", "recode": recode}, "1 is yes and -1 is no")
    return _guess_checkbox(column) if column.distinct_count <= MAX_CHECKBOX_SPELLINGS else None


def _guess_checkbox(column: ColumnProfile) -> ScaleGuess | None:
    unchecked = [value for value in column.counts if value.casefold() in _UNCHECKED_VALUES]
    checked = [value for value in column.counts if value not in unchecked]
    spellings = {unicodedata.normalize("NFKC", value).casefold().rstrip(".") for value in checked}
    if len(spellings) != 1 or not (unchecked or column.blank_count):
        return None
    option = max(checked, key=column.counts.__getitem__)
    is_free_text = column.counts[option] == 1 and option not in column.heading
    if is_free_text or ("0" in unchecked and parse_number_candidates(option)):
        return None
    rule: dict[str, Any] = {"scale": "flag"}
    if not is_checkbox_column(column.heading, column.cells.values):
        no_values = [value for value in unchecked if parse_boolean_cell(value) is None]
        rule["recode"] = dict.fromkeys(checked, "yes") | dict.fromkeys(no_values, "no")
    is_named = option.casefold() not in _CHECKED_VALUES
    return ScaleGuess(rule, "a checkbox", option=option if is_named else "")


def _guess_text(column: ColumnProfile) -> ScaleGuess:
    if order := find_answer_order(column.counts):
        return ScaleGuess({"scale": "ordinal", "order": order}, "ordered answers")
    if items := detect_list_column(column):
        keys = {
            "separator": items.separator,
            "options": items.compound_options,
            "recode": items.recode,
        }
        rule = {"scale": "list"} | {key: value for key, value in keys.items() if value}
        return ScaleGuess(rule, f"several of {items.item_count} values in a cell")
    return guess_nominal(column)


def _guess_integer_codes(column: ColumnProfile) -> ScaleGuess | None:
    """Small integers from 1 are answer codes. Only a rating scale is known to be ordered."""
    levels = column.levels
    if len(levels) <= 2 or column.has_heading_word(_QUANTITY_WORDS):
        return None
    if column.is_rating_item or (column.has_rating_heading and len(levels) <= MAX_CODE_LEVELS):
        return ScaleGuess({"scale": "ordinal", "order": levels}, "codes of ordered answers")
    if levels[0] == 1 and (levels[-1] <= MAX_CODE_LEVELS or column.missing_codes):
        guess = guess_nominal(column)
        return guess._replace(reason=f"{len(levels)} codes") if guess.rule else None
    return None


def _guess_quantity(column: ColumnProfile) -> ScaleGuess:
    if column.distinct_count <= (1 if column.notation else BIN_COUNT):
        return guess_nominal(column)
    is_date, texts = column.data_type == "date", column.text_values
    if texts and not column.notation and column.distinct_count <= MAX_CATEGORY_LEVELS:
        return guess_nominal(column)
    # "90+" belongs to the top bin and "<5" to the bottom one, which no cut starts at.
    matches = {} if is_date else {value: _OPEN_CATEGORY.fullmatch(value) for value in texts}
    recode = {value: match["a"] or match["b"] or "0" for value, match in matches.items() if match}
    markers = tuple(value for value in texts if value not in recode)
    if len(markers) > MAX_TEXT_MARKERS:
        reason = f"values such as {format_names(markers, 3)} stand among the numbers or dates"
        return ScaleGuess({}, reason)
    rule = {"scale": "bins", "count": BIN_COUNT} | ({"recode": recode} if recode else {})
    return ScaleGuess(rule, f"{'dates' if is_date else 'numbers'}, cut into even groups", markers)
