"""The level of a cell: yes, no, a grade or unknown."""

import re
from collections.abc import Collection, Iterable
from itertools import chain

from mrbfa.core.formatting import format_names
from mrbfa.core.names import normalize_name
from mrbfa.sources.names import make_value_finder, normalize_decimal
from mrbfa.sources.parsing.numbers import parse_number_candidates
from mrbfa.sources.parsing.quantities import NUMBER, parse_quantities
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.source import SourceSpec

UNKNOWN_LEVEL = -1  # of a blank or missing cell

_TRUE_VALUES = (
    *("x", "×", "✓", "✔", "✔\ufe0f", "+", "1", "yes", "y", "true", "t", "checked"),
    *("ja", "oui", "sí", "sì", "sim", "да", "是", "はい", "wahr", "vrai", "verdadero"),
)
_FALSE_VALUES = (
    *("0", ".", "-", "–", "—", "no", "n", "false", "f", "unchecked"),
    *("nein", "nee", "nej", "non", "não", "нет", "否", "いいえ", "falsch", "faux", "falso"),
)
_BOOLEANS = dict.fromkeys(_TRUE_VALUES, 1) | dict.fromkeys(_FALSE_VALUES, 0)


def parse_boolean_cell(value: str) -> int | None:
    """Return 1 if `value` means yes, 0 if it means no, and otherwise None."""
    if (level := _BOOLEANS.get(value.casefold())) is not None:
        return level
    numbers = set(parse_number_candidates(value).values())
    return 1 if numbers == {1} or value == "1.000" else 0 if numbers == {0} else None


def is_checkbox_column(heading: str, values: Collection[str]) -> bool:
    """Return whether `values` are blanks and one answer option, with which `heading` ends.

    Survey tools export a multiple-choice question as one such column per option.
    """
    options = [value for value in values if value] if len(values) <= 2 else []
    if len(options) != 1 or parse_boolean_cell(options[0]) is not None:
        return False
    option, heading = (" ".join(text.casefold().split()) for text in (options[0], heading))
    return bool(re.search(rf"(?<![^\W_]){re.escape(option)}[\])]?$", heading))


def find_missing_values(values: Iterable[str], source: SourceSpec) -> set[str]:
    """Return those of `values` that `source.missing` lists. Letter case counts: Na is not NA."""
    listed = {normalize_decimal(normalize_name(value)) for value in source.missing}
    return {value for value in values if normalize_decimal(value) in listed} if listed else set()


def count_missing(table: RawTable, index: int, values: set[str]) -> dict[str, int]:
    """Return, by heading, the nonzero number of cells of `table`'s column `index` in `values`."""
    count = int(table.columns[index].is_in(values).sum()) if values else 0
    return {table.header[index]: count} if count else {}


def parse_levels(table: RawTable, indices: list[int], source: SourceSpec) -> dict[str, int]:
    """Return the level of each value in the columns `indices` of `table`.

    Raises:
        MrbfaError: If a value fits neither `source.at_least`, `source.grades` nor yes/no.
    """
    values = set(chain.from_iterable(table.columns[i].values for i in indices))
    null_values = find_missing_values(values, source) | {""}
    if source.at_least is not None:
        numbers = parse_quantities(table, indices, NUMBER, source, null_values)
        levels = {value: int(number >= source.at_least) for value, number in numbers.items()}
    elif source.grades:
        levels = _parse_grades(table, indices, source, values - null_values)
    else:
        advice = (
            "`at_least` for numbers, `grades` for ratings, `missing` for unknown values, `ignore` "
            "for a column of notes, or `layout: records` or `pairs` for other kinds of table"
        )
        levels = parse_booleans(table, indices, values - null_values, advice)
    return levels | dict.fromkeys(null_values, UNKNOWN_LEVEL)


def parse_booleans(
    table: RawTable, indices: list[int], values: set[str], advice: str
) -> dict[str, int]:
    """Return 0 or 1 for each of `values`, which are from the columns `indices` of `table`.

    Raises:
        MrbfaError: If a value is neither yes/no nor a checkbox's option. It suggests `advice`.
    """
    levels = {value: level for value in values if (level := parse_boolean_cell(value)) is not None}
    if invalid := values - levels.keys():
        other_indices = [
            i for i in indices if not is_checkbox_column(table.header[i], table.columns[i].values)
        ]
        predicate = f"is not a yes/no value such as x, 1, yes, 0 or no. Use {advice}."
        table.reject_values(other_indices, invalid, "invalid_boolean", predicate)
    return levels | dict.fromkeys(invalid, 1)


def _parse_grades(
    table: RawTable, indices: list[int], source: SourceSpec, values: set[str]
) -> dict[str, int]:
    find_level = make_value_finder(source.grades, source.case)
    level_by_number = {
        parse_number_candidates(normalize_name(grade)).get("."): level
        for level, grade in enumerate(source.grades)
    }
    levels = {}
    for value in values:
        level = find_level(value)
        if level is None and len(numbers := set(parse_number_candidates(value).values())) == 1:
            level = level_by_number.get(numbers.pop())
        if level is not None:
            levels[value] = level
    grades = format_names(source.grades, 12)
    predicate = f"is not among the grades {grades}. Add it to `grades` or `missing`."
    table.reject_values(indices, values - levels.keys(), "invalid_grade", predicate)
    return levels
