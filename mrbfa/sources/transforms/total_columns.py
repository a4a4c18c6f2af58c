"""Removal of the columns that sum or count others."""

from collections.abc import Collection

import numpy as np

from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.spreadsheet_values import UNCALCULATED_FORMULA
from mrbfa.sources.transforms.coincidences import classify_total
from mrbfa.sources.transforms.summaries import (
    MEAN_LABEL,
    STATISTIC_LABEL,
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


def drop_total_columns(table: RawTable, excluded: Collection[int] = ()) -> RawTable:
    """Return `table` without a first or last column that sums or counts the others in each row.

    The id column and the columns at the indices `excluded` are neither totals nor terms.

    Raises:
        MrbfaError: If a column has an unfamiliar heading and may add up by chance.
    """
    indices = [index for index in range(1, len(table.columns)) if index not in excluded]
    if table.is_sparse or len(indices) < 3 or not len(table):
        return table
    totals = []
    for start in range(max(len(indices) - MAX_SUMMARIES, 2), len(indices)):
        first, *others = indices[start:]
        if others and not (
            has_total_hint(table.header[first])
            or all(STATISTIC_LABEL.fullmatch(table.header[i]) for i in others)
        ):
            continue
        terms = indices[:start]
        if _is_total_column(table, first, terms) and all(
            STATISTIC_LABEL.fullmatch(table.header[i])
            or _is_total_column(table, i, terms)
            or _is_share_column(table, i, first)
            for i in others
        ):
            totals, indices = indices[start:], terms
            break
    if len(indices) > 2 and _is_total_column(table, indices[0], indices[1:]):
        totals.insert(0, indices.pop(0))
    if not totals or (len(totals) == 1 and _is_chance_column(table, totals[0], indices)):
        return table
    kept = table.select_columns([i for i in range(len(table.columns)) if i not in totals])
    return kept.add_diagnostic(
        "skipped_total_columns", headings=tuple(table.header[i] for i in totals)
    )


def _is_chance_column(table: RawTable, index: int, term_indices: list[int]) -> bool:
    """Whether the column at `index`, which sums `term_indices`, is data. Raise on doubt."""
    heading = table.header[index]
    if len(table) * len(table.columns) > MAX_CHANCE_CELLS or is_summary_label(heading):
        return False
    grid = table.select_columns([index, *term_indices])
    kind = classify_total(parse_grid(grid, grid.columns, np.arange(len(grid))).T, grid.header, 0)
    if heading and kind == "ambiguous":
        message = describe_chance_total("column", heading)
        raise table.location.combine_errors(
            table.make_heading_error("ambiguous_total", message, index)
        )
    return kind == "data"


def _is_share_column(table: RawTable, index: int, total_index: int) -> bool:
    columns = table.columns[index], table.columns[total_index]
    shares, totals = parse_grid(table, columns, np.arange(len(table))).T
    return is_statistic(shares, totals[np.newaxis], is_expected=True)


def _is_total_column(table: RawTable, index: int, term_indices: list[int]) -> bool:
    heading, column = table.header[index], table.columns[index]
    if is_total_label(heading) and column.values == (UNCALCULATED_FORMULA,):
        return True
    decimal = get_decimal_separator(table)
    first_terms = np.nan_to_num(
        [parse_term(table.columns[i].get_value(0), decimal) for i in term_indices]
    )
    is_mean, is_labelled = bool(MEAN_LABEL.fullmatch(heading)), is_total_label(heading)
    if (
        not (is_mean or is_labelled)
        and not np.isclose(
            [first_terms.sum(), np.count_nonzero(first_terms)],
            parse_term(column.get_value(0), decimal),
        ).any()
    ):
        return False
    has_hint, all_rows = has_total_hint(heading), np.arange(len(table))
    for rows in (sample_rows(all_rows), all_rows):
        totals = parse_terms(table, column, rows)
        if np.isnan(totals).any() or (not has_hint and set(column.values) <= {"", "0", "1"}):
            return False
        sums, counts = np.zeros(len(rows)), np.zeros(len(rows))
        for term_index in term_indices:
            terms = parse_terms(table, table.columns[term_index], rows)
            if np.isnan(terms).all() and not has_hint:  # records, in which a sum is a variable
                return False
            terms = np.nan_to_num(terms)
            sums += terms
            counts += terms != 0
        is_sum = np.isclose(sums, totals, rtol=1e-9, atol=0)
        # A few totals that were typed by hand may be stale.
        is_stale = is_labelled and (is_sum & (counts > 1)).sum() > 3 * (~is_sum).sum()
        if is_mean:
            is_sum = np.isclose(sums / len(term_indices), totals, rtol=0, atol=0.051)
        # In a few rows of small numbers, a column equals the nonzero counts by chance.
        is_varied = len(rows) > MIN_TERMS and len(column.values) > 2
        is_count = (has_hint or is_varied or STATISTIC_LABEL.fullmatch(heading)) and np.array_equal(
            counts, totals
        )
        if not (is_sum.all() or is_stale or is_count):
            return False
    if has_hint:
        return bool(counts.max() > 1 or (is_total_label(heading) and counts.any()))
    return bool(
        np.count_nonzero(counts > 1) > 1
        and counts[counts > 1].sum() >= MIN_TERMS - 1
        and counts.sum() >= MIN_TERMS + 1
    )
