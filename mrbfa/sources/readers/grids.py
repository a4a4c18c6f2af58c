"""Rows with fixed columns as a RawTable: under a header, or as a matrix with no names."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import coo_array

from mrbfa.core.context import Names
from mrbfa.core.errors import MrbfaError, make_value_problem
from mrbfa.core.formatting import format_count
from mrbfa.core.names import normalize_names
from mrbfa.sources.columns import ColumnBuilder, TextColumn, make_row_names
from mrbfa.sources.locations import MAX_LISTED_ERRORS, CellError, quote_cell
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.cells import Row, find_row_end, is_comment, is_note, trim_row
from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.header import (
    count_annotation_rows,
    find_header_index,
    lacks_corner_cell,
    merge_header_rows,
)
from mrbfa.sources.readers.matrices import make_sparse_table
from mrbfa.sources.readers.rows import Batch, RowStream, concatenate_lines, select_rows
from mrbfa.sources.spreadsheet_values import describe_spreadsheet_error
from mrbfa.sources.transforms.footnotes import drop_footnotes

if TYPE_CHECKING:
    from mrbfa.sources.tokenizer.columns import TokenizedRows


def read_grid(stream: RowStream, file: DataFile, header: int | Names | None) -> RawTable:
    """Read the `stream` of `file` under `header`: a line number, names, or None to detect it."""
    extra_row_count = 0
    if isinstance(header, tuple):
        headings, stream = normalize_names(header), _skip_separated_titles(stream)
    else:
        stream = stream.skip_titles(_find_header_row(stream, header))
        headings, stream, extra_row_count = _read_header(stream, is_detected=header is None)
    table = _read_columns(stream, file, headings + ("",) * (stream.width - len(headings)))
    if len(table.header) > 1 and table.entry.header_row:
        message = (
            "The row repeats the header, as when files are pasted together. Remove it or, if there "
            "is no header, name the columns with `header: [...]`."
        )
        rows = np.flatnonzero(table.match_rows(table.header)).tolist()
        table.location.raise_errors(
            table.make_cell_error("repeated_header", message, row) for row in rows
        )
    return (
        table.add_diagnostic("extra_header_rows", count=extra_row_count)
        if extra_row_count
        else table
    )


def read_matrix(stream: RowStream, file: DataFile) -> RawTable:
    """Read the `stream` of `file`, which has no names, as a sparse table with numbered axes."""
    table = drop_footnotes(_read_columns(stream, file, ("",) * len(stream.sample[0])))
    row_blocks, code_blocks, code_by_value = [], [], dict[str, int]()
    for column in table.columns:
        rows = np.flatnonzero(~column.is_in(["0"]))
        codes = np.array([code_by_value.setdefault(v, len(code_by_value)) for v in column.values])
        row_blocks.append(rows)
        code_blocks.append(codes[column.codes[rows]])
    rows = np.concatenate(row_blocks)
    columns = np.repeat(np.arange(len(row_blocks)), list(map(len, row_blocks)))
    entries = coo_array(
        (np.ones(len(rows), bool), (rows, columns)), shape=(len(table), len(row_blocks))
    )
    values = TextColumn(tuple(code_by_value), np.concatenate(code_blocks)).take(
        np.arange(len(rows))
    )
    names = make_row_names(len(table)), make_row_names(len(row_blocks))
    sparse = make_sparse_table(
        names, entries, values, table.line_numbers[rows], table.location, table.entry
    )
    return replace(sparse, diagnostics=table.diagnostics)


def _skip_separated_titles(stream: RowStream) -> RowStream:
    """Above data with no header, only a blank row tells a title from an object with no cells."""
    index = find_header_index(stream.head) or 0
    return (
        stream.skip_titles(index) if index and not find_row_end(stream.head[index - 1]) else stream
    )


def _find_header_row(stream: RowStream, line: int | None) -> int:
    if line is None:
        return find_header_index(stream.head) or 0
    if line in stream.head_lines and find_row_end(stream.head[stream.head_lines.index(line)]):
        return stream.head_lines.index(line)
    message = f"Row {line} of {stream.entry.title} is empty. Give the row that names the columns."
    raise MrbfaError(make_value_problem("empty_header_row", message, "header"))


def _read_header(stream: RowStream, is_detected: bool) -> tuple[Names, RowStream, int]:
    """Return the headings, the stream below them, and the number of header rows after the first."""
    max_length = stream.width or len(stream.head[0])
    header, line = trim_row(stream.head[0]), stream.head_lines[0]
    if header[0] == "#" and stream.location.separator == " " and len(header) > 1:
        del header[0]
    stream = replace(stream.skip_rows(1), entry=replace(stream.entry, header_row=line))
    indices = [i for i, row in enumerate(stream.head) if find_row_end(row) and not is_comment(row)]
    count = count_annotation_rows(stream.sample)
    if not stream.width and lacks_corner_cell(
        header, [stream.head[i] for i in indices], stream.is_r_dialect
    ):
        header.insert(0, "")
    elif is_detected and not count and stream.sample and len(stream.sample[0]) <= max_length:
        merged, count = merge_header_rows(header, stream.sample)
        # Only a merged cell explains a row that repeats the whole header.
        is_repeat = stream.sample[:1] == [header] and not stream.width
        header, count = (header, 0) if is_repeat else (merged, count)
    headings = normalize_names(header)
    stream.location.raise_errors(
        CellError(
            problem.code,
            f"The heading {quote_cell(heading)} is a spreadsheet error or an uncalculated "
            "formula. Type the column's name in its place.",
            line,
            field,
        )
        for field, heading in enumerate(headings)
        if (problem := describe_spreadsheet_error(heading))
    )
    return headings, stream.skip_rows(indices[count - 1] + 1) if count else stream, count


def _read_columns(stream: RowStream, file: DataFile, header: Names) -> RawTable:
    width = len(header)
    file.validate_cell_count(stream.max_rows, width)
    builders = [ColumnBuilder() for _ in header]
    line_runs, errors, comment_count = list[Sequence[int]](), list[CellError](), 0
    has_hashtags = 2 * sum(row[0].startswith("#") for row in stream.sample) > len(stream.sample)
    # With the head among the tokenized rows, no values and codes have to be merged.
    has_plain_head = _are_plain_rows(_transpose_rows(stream.head), width)
    tokenized = stream.tokenize_from(width, stream.head_lines[0] if has_plain_head else None)
    if tokenized and _may_hold_comments(tokenized):
        tokenized = None
    if tokenized and has_plain_head:
        stream = stream.skip_rows(len(stream.head))
    for rows, lines in stream.iterate_batches(tokenized):
        columns = _transpose_rows(rows)
        if not _are_plain_rows(columns, width):
            is_data = [not _is_body_comment(row, width, has_hashtags) for row in rows]
            comment_count += is_data.count(False)
            rows, lines = select_rows((rows, lines), is_data)
            errors += _resize_rows((rows, lines), width, stream.entry.header_row)
            columns = _transpose_rows(rows)
        if len(errors) > MAX_LISTED_ERRORS:
            break
        for builder, texts in zip(builders, columns, strict=False):
            builder.add(texts)
        line_runs.append(lines)
    stream.location.raise_errors(errors)
    table = RawTable(
        header,
        tuple(
            builder.finish(tail=tokenized.columns[index] if tokenized else None)
            for index, builder in enumerate(builders)
        ),
        concatenate_lines(line_runs, tokenized),
        stream.location,
        stream.entry,
        field_indices=tuple(range(width)),
    )
    used = [i for i, column in enumerate(table.columns) if header[i] or any(column.values)]
    table = table.select_columns(used).drop_blank_rows()
    return table.add_diagnostic("skipped_comments", count=comment_count) if comment_count else table


def _are_plain_rows(columns: list[tuple[str, ...]], width: int) -> bool:
    """Return True if there are `width` `columns`, and none of their rows can be a comment."""
    text = "".join(columns[0]) if columns else "#"
    return len(columns) == width and "#" not in text and "// " not in text


def _may_hold_comments(rows: TokenizedRows) -> bool:
    values = rows.columns[0].values
    text = "".join(values)
    if not any(sign in text for sign in ("#", "//", "%", "; ")):
        return False
    return bool((rows.cell_counts == 1).any()) or any(is_comment([value]) for value in values)


def _is_body_comment(row: Row, width: int, has_hashtags: bool) -> bool:
    if not row or not row[0].startswith(("#", "/", "%", ";")):
        return False
    is_lone_cell = len(row) == 1 < width and row[0].startswith("#") and not row[0][1:2].isdigit()
    return is_comment(row) or (
        is_lone_cell and not has_hashtags and not describe_spreadsheet_error(row[0])
    )


def _transpose_rows(rows: list[Row]) -> list[tuple[str, ...]]:
    """Return the columns of `rows`, or none if they differ in length."""
    try:
        return list(zip(*rows, strict=True))
    except ValueError:
        return []


def _resize_rows(batch: Batch, width: int, header_line: int | None) -> list[CellError]:
    """Give each row `width` cells, in place, and return an error for each that loses data."""
    errors = []
    for row, line in zip(*batch, strict=True):
        if len(row) > width and (length := find_row_end(row)) > width and not is_note(row[0]):
            subject = f"the header on line {header_line} has" if header_line else "the table has"
            message = (
                f"The row has {length} cells, but {subject} {format_count(width, 'column')}. Put "
                "quotes around a cell that contains the separator, or give `header` or `separator`."
            )
            errors.append(CellError("row_too_long", message, line, width))
        row[width:] = [""] * (width - len(row))
    return errors
