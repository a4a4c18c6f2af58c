"""Conversion of two export notations: dates as serial numbers, and a trailing minus sign.

Neither is certain from one cell, so each is converted only where the spec expects a quantity.
"""

import re
from collections.abc import Iterator, Sequence

from mrbfa.core.context import Names
from mrbfa.sources.parsing.cell_values import find_missing_values
from mrbfa.sources.parsing.dates import SECONDS_PER_DAY, format_date
from mrbfa.sources.parsing.numbers import parse_number_candidates
from mrbfa.sources.parsing.quantities import DATE, detect_quantity_type
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.source import SourceSpec

_EPOCH_SERIAL = 25_569  # 1970-01-01 in a spreadsheet's 1900 date system
_DATE_SERIAL = re.compile(r"[1-6]\d{4}(?:[.,]\d+)?", re.ASCII)  # 1927 to 2091, so never a year
_DAY_AND_MONTH = re.compile(r"\d\d?[/-]\d\d?[/-]\d")
_RANGE_OR_GRADE = re.compile(r"\d+ ?[-–] ?\d+|\d+\+|-[\d.,]+")


def parse_date_serial(text: str) -> float | None:
    """Return the day number in `text`, or None if it is not in the range of date serials."""
    return float(text.replace(",", ".")) if _DATE_SERIAL.fullmatch(text) else None


def may_swap_day_and_month(values: Names) -> bool:
    """Return whether a spreadsheet left some of `values` as text, such as "13/02/2024".

    It expected the other order, so it may have read the remaining dates wrongly.
    """
    return any(map(_DAY_AND_MONTH.match, values))


def convert_date_serials(values: Names) -> Names:
    """Return `values` with ISO dates for serials, unless `may_swap_day_and_month`."""
    if may_swap_day_and_month(values):
        return values
    return tuple(
        format_date(round((serial - _EPOCH_SERIAL) * SECONDS_PER_DAY)) if serial else value
        for value, serial in zip(values, map(parse_date_serial, values), strict=True)
    )


def convert_trailing_minus(values: Names) -> Names:
    """Return `values` with "-12" for "12-", unless they may be open ranges or school grades."""
    if "-\0" not in "\0".join((*values, "")):
        return values
    signed = {v: v[:-1].rstrip() for v in values if v.endswith("-") and _get_magnitude(v[:-1])}
    if not signed or any(map(_RANGE_OR_GRADE.fullmatch, values)):
        return values
    highest = max(map(_get_magnitude, values))
    if not highest or (len(signed) == 1 and _get_magnitude(*signed.values()) > highest):
        return values  # the numbering "1-", "2-", or "65-" above all other ages
    return tuple(f"-{signed[value]}" if value in signed else value for value in values)


def _get_magnitude(text: str) -> float:
    return max(min(parse_number_candidates(text).values(), default=0), 0)


def convert_notations(table: RawTable, source: SourceSpec) -> RawTable:
    """Return `table` with both notations converted in the columns that `source` compares."""
    for index, is_date, recoded in _list_quantity_columns(table, source):
        column = table.columns[index]
        converted = (convert_date_serials if is_date else convert_trailing_minus)(column.values)
        if converted != column.values:
            kept = find_missing_values(column.values, source).union(recoded)
            pairs = zip(column.values, converted, strict=True)
            values = [old if old in kept else new for old, new in pairs]
            table = table.replace_column(index, column.rename_values(values))
    return table


def _list_quantity_columns(
    table: RawTable, source: SourceSpec
) -> Iterator[tuple[int, bool, Sequence[str]]]:
    """Yield each column's index, whether it holds dates, and the values that the spec names."""
    for heading, spec in source.columns.items():
        for index in table.match_heading(heading) if spec.scale == "bins" else ():
            yield index, detect_quantity_type(spec.cuts) is DATE, list(spec.recode)
    for heading, condition in source.where.items():
        bounds = list(filter(None, (condition.min, condition.max)))
        for index in table.match_heading(heading) if bounds else ():
            yield index, detect_quantity_type(bounds) is DATE, (*condition.keep, *condition.drop)
    if source.at_least is not None and not table.is_sparse:
        is_cross = source.layout == "cross"
        indices = (
            range(1, len(table.columns)) if is_cross else table.match_heading(source.value or "")
        )
        yield from ((index, False, ()) for index in indices)
