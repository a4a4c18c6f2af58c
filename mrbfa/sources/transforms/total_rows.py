"""Removal of the rows that sum others, and of the statistics below them."""

import numpy as np

from mrbfa.sources.columns import IntArray, TextColumn
from mrbfa.sources.locations import quote_cell
from mrbfa.sources.parsing.numbers import parse_number_candidates
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.spreadsheet_values import UNCALCULATED_FORMULA
from mrbfa.sources.transforms.coincidences import classify_total
from mrbfa.sources.transforms.summaries import (
    STATISTIC_LABEL,
    find_group_totals,
    is_statistic,
)
from mrbfa.sources.transforms.totals import (
    MAX_CHANCE_CELLS,
    MAX_SUMMARIES,
    MIN_TERMS,
    describe_chance_total,
    get_decimal_separator,
    has_total_hint,
    is_summary_label,
    is_total_label,
    parse_grid,
    parse_term,
    parse_terms,
    sample_rows,
)

_MIN_MATCH_SHARE = 0.75  # of the numeric columns; the others may hold means or percentages
_MAX_SUBTOTALS = 1000
_MAX_CHECKED_COLUMNS = 200
_MAX_GRID_CELLS = 100_000  # a larger table is not parsed to test a row with an unfamiliar label


def drop_total_rows(table: RawTable, is_strict: bool = True) -> RawTable:
    """Return `table` without its rows of subtotals and totals, and the statistics below them.

    Raises:
        MrbfaError: If `is_strict` and a row is labelled and sized like a total but does not add up,
            or has an unfamiliar label and may add up by chance.
    """
    if table.is_sparse or not table.is_ordered or len(table) < 3:
        return table
    subtotals = _find_subtotals(table)
    rows = np.arange(len(table))
    # A lone "subtotal" is the total, and statistics may follow it.
    rows = np.delete(rows, subtotals if len(subtotals) > 1 else _find_unlabelled_subtotals(table))
    rows = rows[: _find_summary_start(table, rows)]
    if len(subtotals) == 1:
        rows = rows[rows != subtotals[0]]
    if len(rows) > 2 and _is_total_row(table, rows[0], rows[1:]):
        rows = rows[1:]
    if is_strict and len(rows) > 2:
        _reject_inexact_total(table, rows[-1], rows[:-1])
        _reject_inexact_total(table, rows[0], rows[1:])
    if len(rows) == len(table):
        return table
    if len(rows) == len(table) - 1 and _is_chance_row(table, rows, is_strict):
        return table
    return table.take(rows).update_entry(totals=len(table) - len(rows))


def _is_chance_row(table: RawTable, term_rows: IntArray, is_strict: bool) -> bool:
    """Whether the one row that is not in `term_rows` is data. If `is_strict`, raise on doubt."""
    if len(table) * len(table.columns) > MAX_CHANCE_CELLS:
        return False
    rows = np.arange(len(table))
    row, names = (
        int(np.delete(rows, term_rows)[0]),
        list(map(table.columns[0].get_value, rows.tolist())),
    )
    if not names[row] or any(map(is_summary_label, table.get_row(row)[:2])):
        return False
    kind = classify_total(parse_grid(table, table.columns[1:], rows), names, row)
    if is_strict and kind == "ambiguous":
        message = describe_chance_total("row", names[row])
        raise table.location.combine_errors(
            table.make_cell_error("ambiguous_total", message, row, 0)
        )
    return kind == "data"


def _get_label(table: RawTable, row: int) -> str:
    return next(filter(None, (column.get_value(row) for column in table.columns)), "")


def _list_numeric_cells(table: RawTable, row: int) -> list[tuple[TextColumn, float]]:
    """Return each column after the first that has a number in `row`, with that number."""
    cells = [(column, column.get_value(row)) for column in table.columns[1:]]
    numbers = set(filter(parse_number_candidates, {text for _, text in cells}))
    decimal = get_decimal_separator(table)
    return [(column, parse_term(text, decimal)) for column, text in cells if text in numbers]


def _is_total_row(table: RawTable, row: int, term_rows: IntArray) -> bool:
    label, texts = _get_label(table, row), table.get_row(row)
    if is_total_label(label) and UNCALCULATED_FORMULA in texts:
        return True
    cells, has_hint = _list_numeric_cells(table, row), has_total_hint(label)
    if not has_hint and all(total in (0, 1) for _, total in cells):
        return False
    # In a wide table, the largest numbers decide.
    if len(cells) > _MAX_CHECKED_COLUMNS:
        cells = sorted(cells, key=lambda cell: -cell[1])[:_MAX_CHECKED_COLUMNS]
    term_counts, mismatch_count = [], 0
    for column, total in cells:
        sample = parse_terms(table, column, sample_rows(term_rows))
        is_row_count = total == len(term_rows) > 1 and len(cells) == 1
        if is_total_label(label) and (np.isnan(sample).all() or is_row_count):
            return True  # the count of a column of names
        is_refuted = not (sample < 0).any() and np.nansum(sample) > total + abs(total) * 1e-9
        terms = sample if is_refuted else np.nan_to_num(parse_terms(table, column, term_rows))
        if not is_refuted and np.isclose(terms.sum(), total, rtol=1e-9, atol=0):
            term_counts.append(np.count_nonzero(terms))
            continue
        mismatch_count += 1
        if not is_total_label(label) and mismatch_count > (1 - _MIN_MATCH_SHARE) * len(cells):
            return False
    # One number that appears twice proves nothing.
    evidence = [count for count in term_counts if count > 1]
    if has_hint:
        return bool(evidence) or (is_total_label(label) and len(term_counts) == len(cells) > 1)
    is_label_only = sum(map(bool, texts)) <= len(cells) + 1 < len(texts)
    # In a column of zeros and ones, a larger number is evidence in itself.
    min_terms = MIN_TERMS - all(
        set(column.values) <= {"", "0", "1", column.get_value(row)} for column, _ in cells
    )
    return int(sum(evidence)) >= min_terms and (len(evidence) > 1 or is_label_only)


def _find_summary_start(table: RawTable, rows: IntArray) -> int:
    """Return the index in `rows` of the totals and statistics at their end, or else the length."""
    # A row that may be a summary has a familiar label, or numbers other than 0 and 1.
    first = len(rows)
    while first > max(len(rows) - MAX_SUMMARIES, 2) and (
        first == len(rows) or _may_be_statistic(table, rows[first])
    ):
        first -= 1
    for start in range(first, len(rows)):
        row, terms = rows[start], rows[:start]
        if (_is_total_row(table, row, terms) or _is_statistic_row(table, row, terms)) and all(
            STATISTIC_LABEL.fullmatch(_get_label(table, other))
            or _is_total_row(table, other, terms)
            or _is_statistic_row(table, other, terms, follows_summary=True)
            for other in rows[start + 1 :]
        ):
            return start
    return len(rows)


def _may_be_statistic(table: RawTable, row: int) -> bool:
    return bool(STATISTIC_LABEL.fullmatch(_get_label(table, row))) or _is_grid_row(table, row)


def _is_grid_row(table: RawTable, row: int) -> bool:
    """Whether `row` is a label and then only numbers, of which some are neither 0 nor 1."""
    texts = [column.get_value(row) for column in table.columns[:_MAX_CHECKED_COLUMNS]]
    numbers = set(texts[1:]) - {"", "0", "1"}
    return (
        bool(numbers)
        and not parse_number_candidates(texts[0])
        and all(map(parse_number_candidates, numbers))
    )


def _is_statistic_row(
    table: RawTable, row: int, term_rows: IntArray, follows_summary: bool = False
) -> bool:
    is_expected = follows_summary or bool(STATISTIC_LABEL.fullmatch(_get_label(table, row)))
    is_small_grid = len(table) * len(table.columns) <= _MAX_GRID_CELLS and _is_grid_row(table, row)
    if not (cells := _list_numeric_cells(table, row) if is_expected or is_small_grid else []):
        return False
    columns, values = zip(*cells, strict=True)
    return is_statistic(np.array(values), parse_grid(table, columns, term_rows), is_expected)


def _find_unlabelled_subtotals(table: RawTable) -> list[int]:
    """Return the rows that sum the group of rows below each, or above each, under any label."""
    rows, columns = np.arange(len(table)), table.columns[1:_MAX_CHECKED_COLUMNS]
    for ordered in (rows, rows[::-1]) if len(columns) > 1 else ():
        if not _is_grid_row(table, ordered[0]):
            continue
        first, second = parse_grid(table, columns, ordered[:2])
        if (first >= second).all():
            numbers = parse_grid(table, columns, ordered)
            for offset in (0, 1):  # a grand total may come first
                if starts := find_group_totals(numbers[offset:]):
                    return [int(ordered[offset + start]) for start in starts]
    return []


def _find_subtotals(table: RawTable) -> list[int]:
    """Return the rows that say "total" and sum the rows since the previous such row."""
    is_candidate = np.zeros(len(table), bool)
    for column in table.columns[:2]:
        if "total" in "".join(column.values).lower():
            is_candidate |= column.is_in([v for v in column.values if "total" in v.lower()])
    subtotals, start = list[int](), 0
    for row in np.flatnonzero(is_candidate)[:_MAX_SUBTOTALS].tolist():
        cells, term_rows = _list_numeric_cells(table, row), np.arange(start, row)
        if len(term_rows) and cells:
            sample = sample_rows(term_rows)
            if any(np.nansum(parse_terms(table, c, sample)) > total for c, total in cells):
                continue
            terms = [np.nan_to_num(parse_terms(table, column, term_rows)) for column, _ in cells]
            is_sum = np.allclose([part.sum() for part in terms], [total for _, total in cells])
            if is_sum and (subtotals or any(np.count_nonzero(part) > 1 for part in terms)):
                subtotals.append(row)
                start = row + 1
    return subtotals


def _reject_inexact_total(table: RawTable, row: int, term_rows: IntArray) -> None:
    """Rounded, weighted or stale totals do not add up, but they exceed each of their terms."""
    label = _get_label(table, row)
    if not is_total_label(label):
        return
    excess = [
        total - np.nan_to_num(parse_terms(table, column, term_rows)).max()
        for column, total in _list_numeric_cells(table, row)
    ]
    if excess and min(excess) >= 0 and max(excess) > 0:
        message = (
            f"The row {quote_cell(label)} looks like a row of totals, but it is not the sum of the "
            "other rows. Delete it or leave it out with `where`; if it is an object, rename it."
        )
        raise table.location.combine_errors(
            table.make_cell_error("ambiguous_total", message, row, 0)
        )
