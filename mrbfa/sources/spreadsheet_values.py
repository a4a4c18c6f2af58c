"""Values that a spreadsheet leaves in place of data: error values and rounded ids."""

import re
from typing import NamedTuple

from mrbfa.core.context import Names

UNCALCULATED_FORMULA = "#UNCALCULATED!"
UNREADABLE_VALUE = "#UNREADABLE!"  # of a Parquet column or a database cell
SPREADSHEET_DIGITS = 15  # the precision of a spreadsheet's numbers

# In every language an error value is upper case and ends in ! or ?, except for these.
_UNPUNCTUATED_ERRORS = frozenset(
    (
        *("#N/A", "#NV", "#N/V", "#N/D", "#N/B", "#I/T", "#Н/Д", "#Δ/Υ", "#YOK", "#HIÁNYZIK"),
        *("#NENÍ_K_DISPOZICI", "#NEDOSTUPNÝ", "#GETTING_DATA"),
    )
)
_PUNCTUATED_ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/. -]{0,30}[!?]")
# LibreOffice's numbered errors, and a number too wide for its column that was copied as text.
_OTHER_ERROR = re.compile(r"(?:Err|Fehler):[57]\d\d|#{5,}")
# Spreadsheets switch to scientific notation at 12 digits.
_SCIENTIFIC_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+0?(?:1[1-9]|[2-9]\d)")
_MIN_ROUNDED_DIGITS = 6  # so many trailing zeros in a column are no coincidence


class ValueProblem(NamedTuple):
    """What is wrong with a cell's value."""

    code: str
    predicate: str  # completes "The value 'v' in column 'c' ..."


def describe_spreadsheet_error(value: str) -> ValueProblem | None:
    """Return the problem if `value` is an error value or an uncalculated formula."""
    if value == UNCALCULATED_FORMULA:
        return ValueProblem(
            "uncalculated_formula",
            "is a formula with no calculated result. Open the workbook in a spreadsheet program, "
            "recalculate it and save it.",
        )
    if value == UNREADABLE_VALUE:
        predicate = "stands for data that cannot be decoded. Store the column as UTF-8 text."
        return ValueProblem("unreadable_value", predicate)
    is_punctuated = value.isupper() and _PUNCTUATED_ERROR.fullmatch(value)
    if is_punctuated or value in _UNPUNCTUATED_ERRORS or _OTHER_ERROR.fullmatch(value):
        predicate = f'is a spreadsheet error. Fix the formula, or add `missing: ["{value}"]`.'
        return ValueProblem("spreadsheet_error", predicate)
    return None


def find_spreadsheet_errors(values: Names) -> list[str]:
    """Return those of `values` that `describe_spreadsheet_error` describes."""
    text = "".join(values)
    return list(filter(describe_spreadsheet_error, values)) if "#" in text or "r:" in text else []


def find_rounded_ids(values: Names) -> set[str]:
    """Return those of the ids `values` that are in scientific notation or cut to 15 digits."""
    if "+" in "".join(values) and (rounded := set(filter(_SCIENTIFIC_ID.fullmatch, values))):
        return rounded
    if max(map(len, values), default=0) <= SPREADSHEET_DIGITS:
        return set()
    long_ids = {v for v in values if len(v) > SPREADSHEET_DIGITS and v.isdecimal() and v[0] != "0"}
    tails = "".join(value[SPREADSHEET_DIGITS:] for value in long_ids)
    is_cut = len(tails) >= _MIN_ROUNDED_DIGITS and not tails.strip("0")
    # Ids that end in zeros by design have them before the limit too.
    is_full = any(value[SPREADSHEET_DIGITS - 1] != "0" for value in long_ids)
    return long_ids if is_cut and is_full else set()
