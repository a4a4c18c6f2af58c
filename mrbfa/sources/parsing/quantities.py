"""Columns of numbers or dates, whose unambiguous values resolve their ambiguous ones."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain

from mrbfa.core.errors import MrbfaError, make_value_problem
from mrbfa.sources.columns import format_cell
from mrbfa.sources.parsing.dates import format_date, has_two_digit_year, parse_date_candidates
from mrbfa.sources.parsing.numbers import parse_number_candidates
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.spreadsheet_values import ValueProblem
from mrbfa.spec.source import SourceSpec

_TYPED_NUMBER = re.compile(r",|\.\d\d0$")  # what `format_cell` never writes


@dataclass(frozen=True)
class QuantityType:
    """Numbers or dates.

    Attributes:
        noun: The type's name in messages and error codes.
        parse_candidates: Returns a text's value under each style that can read it.
        format_value: The inverse of parsing.
        style_key: The spec key that sets the style.
        styles: The values of that key.
        example: An unambiguous text.
    """

    noun: str
    parse_candidates: Callable[[str], dict[str, float]]
    format_value: Callable[[float], str]
    style_key: str
    styles: tuple[str, str]
    example: str


NUMBER = QuantityType(
    "number", parse_number_candidates, format_cell, "decimal", ('","', '"."'), "1234.5"
)
DATE = QuantityType(
    "date", parse_date_candidates, format_date, "dates", ("day-first", "month-first"), "2024-12-31"
)


def detect_quantity_type(texts: Iterable[str]) -> QuantityType:
    """Return the type of the first of `texts` that has one, by default NUMBER."""
    types = (item for text in texts for item in (NUMBER, DATE) if item.parse_candidates(text))
    return next(types, NUMBER)


def parse_spec_quantity(text: str, quantity_type: QuantityType, *key: str | int) -> float:
    """Return the spec's `text` as a `quantity_type`, or raise at the spec path `key`."""
    candidates = quantity_type.parse_candidates(text.strip())
    if "," not in text and "." in candidates:
        return candidates["."]
    if len(set(candidates.values())) == 1:
        return next(iter(candidates.values()))
    noun = quantity_type.noun
    if has_two_digit_year(text.strip()):
        code, reason, quantity_type = "two_digit_year", "has a two-digit year", DATE
    else:
        code, reason = f"invalid_{noun}", f"is not an unambiguous {noun}"
    message = f"The value '{text}' {reason}. Write it as {quantity_type.example}."
    raise MrbfaError(make_value_problem(code, message, *key))


def parse_quantities(
    table: RawTable,
    indices: list[int],
    quantity_type: QuantityType,
    source: SourceSpec,
    skipped: set[str],
) -> dict[str, float]:
    """Parse each value in the columns `indices` of `table`, except `skipped`, as `quantity_type`.

    Raises:
        MrbfaError: If a value is invalid, or neither `source` nor other values resolve its style.
    """
    values = set(chain.from_iterable(table.columns[i].values for i in indices)) - skipped
    spec_style: str | None = getattr(source, quantity_type.style_key)
    is_text, is_number = table.location.kind == "text", quantity_type is NUMBER
    # Workbooks and databases store numbers, which `format_cell` writes with a point.
    may_be_stored = is_number and not is_text
    stored = {v for v in values if not _TYPED_NUMBER.search(v)} if may_be_stored else set()
    style = "." if may_be_stored and stored == values else spec_style
    quantities, ambiguous, observed_styles = {}, {}, set[str]()
    for value in values:
        candidates = quantity_type.parse_candidates(value)
        if style in candidates:
            quantities[value] = candidates[style]
        elif len(set(candidates.values())) > 1:
            ambiguous[value] = candidates
        elif candidates and not (style and is_text):
            quantities[value] = next(iter(candidates.values()))
            observed_styles.update(
                candidates if len(candidates) == 1 and value not in stored else ()
            )
    if ambiguous and not observed_styles and is_number and is_text:
        observed_styles = _find_decimal_separators(table, source)
    for value, candidates in ambiguous.items():
        if len(observed_styles) == 1 and not (value in stored and observed_styles == {","}):
            quantities[value] = candidates[next(iter(observed_styles))]
        elif (
            not observed_styles and is_number and "," not in value and table.entry.separator != ";"
        ):
            # Semicolons delimit the files of the locales in which 1.234 exceeds a thousand.
            quantities[value] = candidates["."]
    if invalid := values - quantities.keys():
        table.validate_values(
            indices,
            lambda value: (
                _describe_problem(value, quantity_type, spec_style) if value in invalid else None
            ),
        )
    return quantities


def _describe_problem(value: str, quantity_type: QuantityType, style: str | None) -> ValueProblem:
    noun, key = quantity_type.noun, quantity_type.style_key
    candidates = quantity_type.parse_candidates(value)
    if len(set(candidates.values())) > 1:
        meanings = " or ".join(map(quantity_type.format_value, candidates.values()))
        choices = " or ".join(f"`{key}: {choice}`" for choice in quantity_type.styles)
        return ValueProblem(f"ambiguous_{noun}", f"may mean {meanings}. Say which with {choices}.")
    if has_two_digit_year(value):
        predicate = "has a two-digit year, which may be in any century. Write all four digits."
        return ValueProblem("two_digit_year", predicate)
    condition = f" under `{key}: {style}`" if style else ""
    predicate = f"is not a {noun}{condition}. Correct it, or list it under `missing`."
    return ValueProblem(f"invalid_{noun}", predicate)


def _find_decimal_separators(table: RawTable, source: SourceSpec) -> set[str]:
    """Return the decimal separators of the unambiguous numbers in all binned columns."""
    headings = (heading for heading, spec in source.columns.items() if spec.scale == "bins")
    indices = (index for heading in headings for index in table.match_heading(heading))
    parsed = (parse_number_candidates(v) for index in indices for v in table.columns[index].values)
    return {decimal for candidates in parsed if len(candidates) == 1 for decimal in candidates}
