"""Rows that list items as a sparse RawTable, with any header and leading ids detected."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, takewhile
from operator import iadd

import numpy as np

from mrbfa.core.errors import MrbfaError
from mrbfa.sources.columns import ColumnBuilder, IntArray, TextColumn, make_row_names
from mrbfa.sources.locations import quote_cell
from mrbfa.sources.names import are_integers
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.basket_fields import (
    detect_ids,
    differ_in_form,
    drop_fields,
    find_metadata_fields,
    find_padding,
    has_colon_ids,
    may_have_ids,
    split_colon_ids,
    strip_padding,
)
from mrbfa.sources.readers.cells import (
    Row,
    find_row_end,
    get_cell_type,
    is_comment,
    is_note,
    trim_row,
)
from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.rows import Batch, RowStream, concatenate_lines, select_rows
from mrbfa.sources.readers.shapes import (
    get_name_stem,
    has_repeated_ids,
    is_basket_header,
)

_CELL_DELIMITERS = ",;|"
_MAX_TITLE_ROWS = 10
_MIN_DOUBLE_SPACED_LINES = 8
_MIN_TITLED_BASKETS = 5
_MIN_HEADER_CHECK_BASKETS = 20


def read_baskets(stream: RowStream, file: DataFile) -> RawTable:
    """Read the `stream` of `file` as one basket per row.

    Raises:
        MrbfaError: If there is no basket, or if `id` is not given and the first basket may be a
            title or the first cells may be ids.
    """
    first_rows = dict(zip(stream.head_lines, stream.head, strict=True))
    stream = _skip_header(stream, file.origin.header)
    header = trim_row(first_rows.get(stream.entry.header_row or 0, []))
    sample, padding = strip_padding(stream.sample), find_padding(stream.sample)
    declared_id = file.source.id if file.source else None
    has_colons = declared_id != "row" and has_colon_ids(sample)
    sample = split_colon_ids(sample) if has_colons else sample
    delimiter = find_cell_delimiter(sample)
    skipped = find_metadata_fields(sample, declared_id)
    sample = [row for row in drop_fields(sample, skipped) if row]
    has_ids = declared_id == "first" if declared_id else detect_ids(sample, delimiter, header)
    is_ambiguous = not (declared_id or has_ids or delimiter) and may_have_ids(sample)
    id_keys = {"id": "first" if has_ids else "row"} if has_ids or is_ambiguous else {}
    ids, items, sizes, line_runs = ColumnBuilder(), ColumnBuilder(), list[int](), []
    head = stream.head
    is_double_spaced = (
        len(head) > _MIN_DOUBLE_SPACED_LINES and not any(head[1::2]) and all(head[:-1:2])
    )
    is_plain = not (has_ids or delimiter or is_double_spaced or skipped)
    tokenized = stream.tokenize_tail(0) if is_plain else None
    if tokenized and _may_hold_remarks(tokenized.columns[0].values):
        tokenized = None
    for rows, lines in _filter_baskets(
        stream.iterate_batches(tokenized), has_ids, is_double_spaced
    ):
        rows = drop_fields(split_colon_ids(rows) if has_colons else rows, skipped)
        if has_ids:
            ids.add([row[0].removesuffix(":") if row else "" for row in rows])
            rows = [row[1:] for row in rows]
        if delimiter:
            rows = [[item for cell in row for item in _split_cell(cell, delimiter)] for row in rows]
        items.add(reduce(iadd, rows, []))
        sizes += map(len, rows)
        line_runs.append(lines)
    sizes += tokenized.cell_counts.tolist() if tokenized else []
    row_indices = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    column = items.finish(tail=tokenized.columns[0] if tokenized else None)
    if "" in column.values or padding:
        is_item = ~column.is_in(["", padding])
        column, row_indices = column.take(is_item), row_indices[is_item]
    line_numbers = concatenate_lines(line_runs, tokenized)
    # A blank line is an empty basket only in FIMI data. At the end of a .txt file it is a stray.
    is_fimi = file.is_fimi or (stream.location.separator == " " and are_integers(column.values))
    if not (is_fimi or has_ids):
        is_filled = np.bincount(row_indices, minlength=len(sizes)) > 0
        row_indices = (np.cumsum(is_filled, dtype=np.int32) - 1)[row_indices]
        line_numbers = line_numbers[is_filled]
    filled_count = int(row_indices.max(initial=-1)) + 1
    count = len(sizes) if file.is_fimi or has_ids else filled_count
    if not count:
        raise stream.make_empty_error()
    objects = TextColumn(make_row_names(count), row_indices)
    if has_ids:
        objects = _make_id_column(ids.finish(), row_indices, line_numbers, stream)
    table = RawTable(
        ("", ""),
        (objects, column),
        line_numbers[row_indices],
        stream.location,
        replace(
            stream.entry, rows=count, blank=len(sizes) - count, repeated=count - len(objects.values)
        ),
        field_indices=(None, None),
        is_sparse=True,
        detected_keys={"layout": "baskets"} | id_keys,
    )
    if not (declared_id or stream.entry.header_row):
        _reject_possible_title(table, "first" if has_ids else "row")
    if is_ambiguous and file.source:  # a draft has no spec yet, so it prints its guess
        raise _make_ambiguous_id_error(stream, sample[0][0])
    return _add_diagnostics(table, len(skipped), 0 if has_ids else count - filled_count)


def _add_diagnostics(table: RawTable, skipped_count: int, empty_count: int) -> RawTable:
    if skipped_count:
        table = table.add_diagnostic("skipped_basket_fields", count=skipped_count)
    if empty_count:
        table = table.add_diagnostic("trailing_empty_baskets", count=empty_count)
    return table


def _make_ambiguous_id_error(stream: RowStream, example: str) -> MrbfaError:
    message = (
        f"The first cells, such as {quote_cell(example)}, occur nowhere else in the baskets, so "
        "they may be ids. If so, add `id: first`. If they are items, add `id: row`."
    )
    return stream.location.make_error("ambiguous_basket_id", message, stream.head_lines[0], 0)


def _make_id_column(
    ids: TextColumn, row_indices: IntArray, line_numbers: IntArray, stream: RowStream
) -> TextColumn:
    if "" in ids.values:
        line = int(line_numbers[ids.is_in([""])][0])
        raise stream.location.make_error(
            "missing_id", "The basket has no id. Fill it in, or add `id: row`.", line, 0
        )
    return TextColumn(ids.values, ids.codes[row_indices])


def find_cell_delimiter(rows: Sequence[Row]) -> str | None:
    """Return the delimiter if the trimmed `rows` have their items in one cell, after any id."""
    width = max(map(len, rows), default=0)
    if width not in (1, 2):
        return None
    is_dated = all(get_cell_type(row[0]) == "date" for row in rows[1:])
    if width == 2 and has_repeated_ids(rows) and not is_dated:
        return None
    cells = [row[-1] for row in rows[1:] if len(row) == width] or [""]
    delimiter = max(_CELL_DELIMITERS, key=lambda sign: sum(sign in cell for cell in cells))
    if width == 2 and not any(delimiter in cell for cell in cells) and not has_repeated_ids(rows):
        delimiter = " "
    baskets = [_split_cell(cell, delimiter) for cell in cells]
    items = list(chain.from_iterable(baskets))
    # Decimal commas and names such as "Lee, Ann" have at most two parts, or parts that never recur.
    lengths = set(map(len, baskets))
    is_list = max(lengths) > 2 or (len(lengths) > 1 and not all(map(str.isdecimal, items[1:])))
    has_repeats = len(set(items)) < len(items)
    return (
        delimiter
        if is_list and has_repeats and 5 * sum(len(b) > 1 for b in baskets) >= len(baskets)
        else None
    )


def starts_with_basket(rows: Sequence[Row], delimiter: str) -> bool:
    """Return whether the first of `rows` shares an item with another, in lists at `delimiter`."""
    first, *others = (_split_cell(row[-1], delimiter) for row in rows)
    return not set(filter(None, first)).isdisjoint(chain.from_iterable(others))


def _split_cell(cell: str, delimiter: str) -> Row:
    if cell[:1] + cell[-1:] in ("[]", "{}"):  # a list as Python, JSON or PostgreSQL writes it
        return [item.strip().strip("'\"") for item in cell[1:-1].split(delimiter)]
    return [item.strip() for item in cell.split(delimiter)]


def _may_hold_remarks(cells: Sequence[str]) -> bool:
    """A fast test that is false only if none of `cells` starts a comment or a note."""
    text = "".join(cells)
    return any(sign in text for sign in ("#", ":", "// ", "%", "; "))


def _filter_baskets(
    batches: Iterator[Batch], has_ids: bool, is_double_spaced: bool
) -> Iterator[Batch]:
    for rows, lines in batches:
        if has_ids or is_double_spaced or _may_hold_remarks([row[0] for row in rows if row]):
            is_basket = [
                not (is_comment(row) or is_note(row[0]))
                if find_row_end(row)
                else not (has_ids or (is_double_spaced and not row))
                for row in rows
            ]
            rows, lines = select_rows((rows, lines), is_basket)
        yield rows, lines


def _skip_header(stream: RowStream, header: int | tuple[str, ...] | None) -> RowStream:
    """Return `stream` without the comments, titles and header above the first basket."""
    if isinstance(header, int):
        stream = stream.skip_titles(sum(line < header for line in stream.head_lines))
        return replace(stream.skip_rows(1), entry=replace(stream.entry, header_row=header))
    while count := len(list(takewhile(is_comment, stream.head))):
        stream = _skip_blank_rows(stream.skip_titles(count))
    if header is not None:
        return stream
    rows = stream.sample
    if delimiter := find_cell_delimiter(rows):
        rows = [[*row[:-1], *_split_cell(row[-1], delimiter)] for row in rows]
    indices = [i for i, row in enumerate(stream.head) if find_row_end(row) and not is_comment(row)]
    last, is_header = None, False
    for offset, index in enumerate(indices[: min(_MAX_TITLE_ROWS, len(rows) - 1)]):
        row, body = rows[offset], rows[offset + 1 :]
        # Below a blank corner cell is an index, whose numbers may equal the headings.
        items = set(chain.from_iterable(cells[not row[0] :] for cells in body))
        if not items.isdisjoint(filter(None, row)) and not _is_text_above_integers(row, body):
            break
        is_separated = not find_row_end(stream.head[index + 1]) and all(
            map(find_row_end, stream.head[index + 3 : indices[-1]])
        )
        is_long = (
            len(row) == 1 and len(row[0].split()) > max(len(item.split()) for item in items) + 1
        )
        # A title is not a list of numbers or of lower-case words.
        is_list = all(map(str.isdecimal, row)) or (
            len(row) > 1 and all(cell.isalpha() and cell.islower() for cell in row)
        )
        if is_basket_header(row, items) or _is_heading_above_ids(row, body):
            last, is_header = index, True
            break
        if is_long or (is_separated and not is_list) or _is_text_above_integers(row, body):
            last = index
    if last is None:
        return stream
    if not is_header:
        return _skip_blank_rows(stream.skip_titles(last + 1))
    stream = stream.skip_titles(last)
    return _skip_blank_rows(
        replace(stream.skip_rows(1), entry=replace(stream.entry, header_row=stream.head_lines[0]))
    )


def _skip_blank_rows(stream: RowStream) -> RowStream:
    return stream.skip_rows(len(list(takewhile(lambda row: not trim_row(row), stream.head))))


def _is_heading_above_ids(row: Row, body: Sequence[Row]) -> bool:
    """Whether `row` is like "Timestamp, What do you own?" above the ids and items of `body`."""
    if len(row) < 2 or len(body) < 2 or any(get_cell_type(cell) != "text" for cell in row):
        return False
    is_question = len(row) == 2 and row[1].endswith("?")
    ids = [cells[0] for cells in body]
    if is_question or all(get_cell_type(name) != "text" for name in ids):
        return True
    return len(row) == 2 and differ_in_form(ids, row[:1]) and detect_ids(body, None, [])


def _is_text_above_integers(row: Row, body: Sequence[Row]) -> bool:
    is_text = any(character.isalpha() for character in "".join(row))
    return is_text and len(body) > 1 and all(cell.isdecimal() for cells in body for cell in cells)


def _reject_possible_title(table: RawTable, id_value: str) -> None:
    """Raise if the first basket shares no item with another, and that is unusual."""
    objects, items = table.columns
    if len(objects.values) < _MIN_TITLED_BASKETS or not len(table) or items.values[0].isdecimal():
        return
    first_stem, second_stem = map(get_name_stem, objects.values[:2])
    if id_value == "first" and first_stem is not None and first_stem == second_stem:
        return
    is_shared = np.bincount(items.codes)[items.codes] > 1
    isolated = np.setdiff1d(objects.codes[~is_shared], objects.codes[is_shared])
    if objects.codes[0] not in isolated:
        return
    # A header is usually one heading. A longer first basket needs more baskets as evidence.
    is_single = np.count_nonzero(objects.codes == objects.codes[0]) == 1
    is_only = len(isolated) == 1 and (is_single or len(objects.values) >= _MIN_HEADER_CHECK_BASKETS)
    if is_only or (is_single and differ_in_form(items.values[:1], items.values[1:])):
        line = int(table.line_numbers[0])
        message = (
            "The first basket shares no item with the others, so it may be a title or a "
            f"header. If so, delete it or add `header: {line}`. If it is a basket, add "
            f"`id: {id_value}`."
        )
        raise table.location.make_error("ambiguous_header", message, line)
