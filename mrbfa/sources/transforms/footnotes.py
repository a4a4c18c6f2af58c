"""Removal of the notes below a table."""

import re

import numpy as np

from mrbfa.sources.locations import quote_cell
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.cells import FOOTNOTE_PATTERN, get_cell_type, is_boolean, is_note
from mrbfa.sources.transforms.totals import is_total_label

_MAX_FOOTNOTE_ROWS = 30
_SAMPLE_ROWS = 1000
_BLOCK_HEADING = re.compile(r"(?i)(?:(?:foot)?notes|key|legend|sources|abbreviations):?")


def drop_footnotes(table: RawTable, is_strict: bool = True) -> RawTable:
    """Return `table` without the footnotes at its end.

    Raises:
        MrbfaError: If `is_strict` and the last rows may be either footnotes or objects.
    """
    if table.is_sparse or table.location.kind not in ("text", "sheet") or len(table.columns) < 2:
        return table
    start = block_start = _find_note_block(table)
    while start > max(len(table) - _MAX_FOOTNOTE_ROWS, 1) and _may_be_note(table, start - 1):
        start -= 1
    if start == len(table):
        return table
    ids = table.columns[0].take(np.arange(min(start, _SAMPLE_ROWS))).values
    max_word_count, lines = max(len(name.split()) for name in ids), table.line_numbers
    has_similar_ids = any(":" in name or FOOTNOTE_PATTERN.match(name) for name in ids)
    for row in range(start, len(table)):
        text = next(filter(None, table.get_row(row)))
        extra_word_count = len(text.split()) - max_word_count
        # A gap means nothing in a table that has other gaps.
        is_first_gap = lines[row - 1] - lines[0] == row - 1 < lines[row] - lines[0] - 1
        is_separated = is_first_gap and table.entry.blank > 0
        is_prose = not text.istitle()  # unlike "Acme Holdings Co. Ltd."
        is_sentence = is_prose and extra_word_count > 2 and text.endswith(".")
        if (
            row == block_start
            or (FOOTNOTE_PATTERN.match(text) and (is_separated or not has_similar_ids))
            or is_sentence
            or (is_separated and is_prose and extra_word_count > 0)
            or _is_total_row(table.get_row(row - 1))
        ):
            kept = table.take(np.arange(row)).update_entry(rows=row)
            return kept.add_diagnostic(
                "skipped_footnotes", count=len(table) - row, line=int(lines[row])
            )
        if is_strict and (is_separated or extra_word_count > max(max_word_count, 2)):
            message = (
                f"The text {quote_cell(text)} stands alone at the end, so it may be a footnote or "
                "an object. Delete a footnote. Move an object up, or fill in another of its cells."
            )
            raise table.location.combine_errors(
                table.make_cell_error("ambiguous_footnote", message, row, 0)
            )
    return table


def _find_note_block(table: RawTable) -> int:
    """Return the index of a lone heading such as "Notes" after a blank row, or else the length."""
    for row in range(max(len(table) - _MAX_FOOTNOTE_ROWS, 1), len(table) - 1):
        if (
            _BLOCK_HEADING.fullmatch(table.columns[0].get_value(row))
            and table.line_numbers[row] - table.line_numbers[0] > row
            and table.line_numbers[row - 1] - table.line_numbers[0] == row - 1
            and not any(table.get_row(row)[1:])
            and not any(map(_has_values, map(table.get_row, range(row + 1, len(table)))))
        ):
            return row
    return len(table)


def _has_values(cells: list[str]) -> bool:
    return any(cell and get_cell_type(cell) != "text" for cell in cells[1:]) or any(cells[2:])


def _is_total_row(cells: list[str]) -> bool:
    label, *values = filter(None, cells)
    return is_total_label(label) and not all(map(is_boolean, values))


def _may_be_note(table: RawTable, row: int) -> bool:
    """An unquoted note that contains the delimiter spans several cells."""
    cells = table.get_row(row)
    return not any(cells[1:]) or is_note(next(filter(None, cells)))
