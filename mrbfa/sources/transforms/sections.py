"""Removal of section headings: rows such as "Mammals" that only fill the first cell.

An object with no attribute looks the same, so a heading must also differ from the ids in form.
Position alone makes a row ambiguous.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from mrbfa.core.arrays import BoolArray
from mrbfa.core.formatting import format_names
from mrbfa.sources.columns import IntArray
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.transforms.totals import has_total_hint

_MAX_LONE_ROWS = 1000  # more are the empty objects of a generated file
_SAMPLE_ROWS = 1000
_MIN_DATA_ROWS = 3
_DIGITS = re.compile(r"\d+")
_DECORATED = re.compile(r".*\w ?:|[-=*_~–—]{2,}.*|[-=*_~–—] .* [-=*_~–—]")
_PLURAL = re.compile(r".*[^\Wsiu]s")

type NameTest = Callable[[str], object]


def drop_section_headings(
    table: RawTable, is_strict: bool = True, kept_names: Collection[str] = ()
) -> RawTable:
    """Return `table` without its section headings, unless one is among `kept_names`.

    Raises:
        MrbfaError: If `is_strict` and some rows may be either headings or objects.
    """
    is_lone = _find_lone_rows(table)
    rows, data_rows = np.flatnonzero(is_lone), np.flatnonzero(~is_lone)
    if not 0 < len(rows) <= _MAX_LONE_ROWS or len(data_rows) < _MIN_DATA_ROWS:
        return table
    column = table.columns[0]
    rows = rows[(rows < data_rows[-1]) & ~np.isin(column.codes[rows], column.codes[data_rows])]
    names = list(map(column.get_value, rows.tolist()))
    sample = map(column.get_value, data_rows[:: len(data_rows) // _SAMPLE_ROWS + 1].tolist())
    ids = [name for name in sample if not has_total_hint(name)]
    if not (names and ids) or not set(names).isdisjoint(kept_names):
        return table
    is_heading, is_suspect = _classify_rows(table, rows, names, ids)
    if is_heading.any():
        kept = table.take(np.delete(np.arange(len(table)), rows[is_heading]))
        kept = replace(kept, row_indices=None).update_entry(rows=len(kept))
        line = int(table.line_numbers[rows[is_heading][0]])
        headings = tuple(compress(names, is_heading))
        return kept.add_diagnostic("skipped_sections", headings=headings, line=line)
    if is_strict and is_suspect.any():
        message = (
            f"The rows that hold only {format_names(list(compress(names, is_suspect)), 5)} may be "
            "section headings or objects. Delete headings, or leave them out with `where`. If "
            "they are objects, move them to the end of the table."
        )
        raise table.location.combine_errors(
            table.make_cell_error("ambiguous_section", message, rows[is_suspect][0], 0)
        )
    return table


def _find_lone_rows(table: RawTable) -> BoolArray:
    """Return the mask of the rows that only fill the first cell, which is empty if none can."""
    others = table.columns[1:]
    is_typed = table.location.kind in ("text", "sheet") and not table.is_sparse
    if not (is_typed and others and all("" in column.values for column in others)):
        return np.zeros(0, bool)
    is_lone = np.ones(len(table), bool)
    for column in others:
        is_lone &= column.codes == column.values.index("")
    return is_lone


def _classify_rows(
    table: RawTable, rows: IntArray, names: Sequence[str], ids: Sequence[str]
) -> tuple[BoolArray, BoolArray]:
    """Return the masks of the lone `rows` that are headings, and of those that may be.

    `names` are their texts, and `ids` are first cells of the other rows.
    """

    def match_names(test: NameTest, max_id_share: float = 0) -> BoolArray:
        is_distinctive = sum(bool(test(name)) for name in ids) <= max_id_share * len(ids)
        return np.array([is_distinctive and bool(test(name)) for name in names])

    is_heading, is_suspect = match_names(_DECORATED.fullmatch), np.zeros(len(rows), bool)
    forms = [match_names(test) for test in _list_form_tests(ids, len(table.columns))]
    for mask in (*forms, _match_separated_rows(table, rows)):
        if mask[0] and rows[0] == 0 and mask.sum() > 1:
            is_heading |= mask
        elif mask.all() and (rows[0] == 0 or len(rows) > 1):
            is_suspect |= mask
    # Objects can be proper nouns too, so a capital letter is no proof.
    is_capitalized = match_names(lambda name: name[:1].isupper())
    if (rows[0] == 0 and is_capitalized[0] and is_capitalized.sum() > 1) or (
        is_capitalized.all() and (rows[0] == 0 or len(rows) > 1)
    ):
        is_suspect |= is_capitalized
    # One name among numbered ids is unusual wherever it stands.
    if all(map(_DIGITS.search, ids)) and (is_unnumbered := match_names(_has_no_digit)).all():
        is_suspect |= is_unnumbered
    if rows[0] > 0 or _continues_ids(table, names, ids):
        return is_heading, is_suspect
    is_plural = match_names(_PLURAL.fullmatch, max_id_share=0.25)
    if is_plural[0] and (is_plural.sum() > 1 or len(rows) == 1):
        is_suspect |= is_plural
    return is_heading, is_suspect | _partitions_table(table, rows)


def _has_no_digit(name: str) -> bool:
    return not _DIGITS.search(name)


def _list_form_tests(ids: Sequence[str], width: int) -> Iterator[NameTest]:
    if not any(ids):  # an outline, with its ids in another column; a pair list has none
        yield from [bool] if width > 2 else []
        return
    yield lambda name: len(name) > 3 and name.isupper()  # unlike "IBM"
    yield lambda name: not name[:1].isalnum()
    yield _DIGITS.search
    yield _has_no_digit
    patterns = {_DIGITS.sub("0", name) for name in ids}
    if len(patterns) == 1 < len(set(ids)):  # "Week 1" among p1, p2, ...
        yield lambda name: _DIGITS.sub("0", name) not in patterns


def _match_separated_rows(table: RawTable, rows: IntArray) -> BoolArray:
    """Return which of `rows` start a block, if blank lines precede no other rows."""
    gap_rows = np.flatnonzero(np.diff(table.line_numbers) > 1) + 1
    if table.entry.blank and len(gap_rows) and np.isin(gap_rows, rows).all():
        return np.isin(rows, [0, *gap_rows])
    return np.zeros(len(rows), bool)


def _partitions_table(table: RawTable, rows: IntArray) -> bool:
    """Whether `rows`, which start at 0, divide `table` into several sections that are not tiny."""
    if len(rows) < 2 or len(table.columns) < 3:
        return False
    if not any(table.get_row(len(table) - 1)[1:]):
        return False
    # Where no other cell is blank, an empty row is unusual in itself.
    is_dense = all(column.is_in([""]).sum() == len(rows) for column in table.columns[1:])
    sizes = np.diff(rows, append=len(table)) - 1
    return bool(sizes.min() >= 2 - is_dense and sizes.mean() >= 2)


def _continues_ids(table: RawTable, names: Sequence[str], ids: Sequence[str]) -> bool:
    """Whether `names` are numbered like `ids`, are full names like them, or sort among them."""
    patterns = {_DIGITS.sub("0", name) for name in ids}
    if any(_DIGITS.sub("0", name) in patterns for name in names):
        return True
    if all(map(_DIGITS.search, (*names, *ids))) or all(" " in name for name in (*names, *ids)):
        return True
    first_names = table.columns[0].values[:_SAMPLE_ROWS]
    return all(low <= high for low, high in pairwise(map(str.casefold, first_names)))
