"""Conversion of the rows of a text file or sheet to a RawTable of the right shape."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mrbfa.sources.ledger import LedgerEntry
from mrbfa.sources.locations import SourceLocation
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers import shapes
from mrbfa.sources.readers.basket_fields import strip_padding
from mrbfa.sources.readers.baskets import find_cell_delimiter, read_baskets, starts_with_basket
from mrbfa.sources.readers.cells import Row, find_row_end, get_cell_type, is_boolean, trim_row
from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.grids import read_grid, read_matrix
from mrbfa.sources.readers.header import find_header_index, is_data_row
from mrbfa.sources.readers.rows import Batch, RowStream, read_head

_CROSS_KEYS = ("id", "ignore", "where", "lookup", "header", "adjust_for", "cluster_by")
_PAIR_KEYS = ("pair", "value", "ignore", "where", "lookup", "header")


def tabulate_rows(
    batches: Iterator[Batch],
    file: DataFile,
    location: SourceLocation,
    entry: LedgerEntry,
    **options: Any,
) -> RawTable:
    """Read the `batches` of `file` in the shape that its spec and its first rows indicate.

    `location`, `entry` and `options` are the other fields of `RowStream`.
    """
    header = file.origin.header
    head, lines = read_head(batches, header if isinstance(header, int) else 0)
    stream = RowStream(head, lines, batches, location, entry, **options)
    if header is None and _starts_with_dimensions(stream.sample, file):
        stream = stream.skip_titles(list(map(trim_row, head)).index(stream.sample[0]) + 1)
    header_index = find_header_index(stream.head)
    if header_index is None or not stream.sample:
        if isinstance(header, tuple) and file.layout != "baskets":
            return read_grid(stream, file, header)
        if file.is_fimi and file.layout == "baskets" and head:
            return read_baskets(stream, file)
        if header_index is None:
            raise stream.make_empty_error()
    body = stream.skip_titles(header_index)
    if not body.sample:
        return (
            read_baskets(stream, file)
            if file.layout == "baskets"
            else read_grid(stream, file, header)
        )
    match _detect_shape(stream, body, file):
        case "baskets":
            return read_baskets(stream, file)
        case "matrix":
            return replace(
                read_matrix(body, file),
                detected_keys={"layout": "cross"}
                if file.is_fimi or file.layout == "baskets"
                else {},
            )
        case layout:
            return _read_table(stream, body, file, layout)


def _starts_with_dimensions(rows: list[Row], file: DataFile) -> bool:
    """Whether the first of `rows` gives the numbers of rows and columns of a matrix below it."""
    if len(rows) < 3 or len(rows[0]) != 2 or not all(map(str.isdecimal, rows[0])):
        return False
    is_matrix = shapes.is_numeric_matrix if file.layout == "cross" else shapes.is_boolean_matrix
    return len(rows[1]) > 2 and str(len(rows[1])) in rows[0] and is_matrix(rows[1:])


def _detect_shape(stream: RowStream, body: RowStream, file: DataFile) -> str:
    """Return "matrix", or the layout: the spec's, unless that is a default which cannot fit."""
    rows, is_space_delimited = body.sample, stream.location.separator == " "
    if file.layout in ("pairs", "records") or file.has_keys(*_CROSS_KEYS):
        return file.layout
    has_levels = file.has_keys("at_least", "grades")
    if missing := file.source and file.source.missing:
        rows = (
            [["0" if cell in missing else cell for cell in row] for row in rows]
            if file.layout == "cross"
            else rows
        )
    if shapes.is_boolean_matrix(rows) and (len(rows[0]) > 2 or file.layout != "baskets"):
        return "matrix"
    if has_levels:
        return "matrix" if shapes.is_numeric_matrix(rows) else "cross"
    if file.is_fimi and file.layout != "cross":
        if not shapes.is_table_in_fimi_file(rows, is_space_delimited):
            return "baskets"
        is_pairs = shapes.has_repeated_ids(rows) and not shapes.is_boolean_matrix(rows[1:])
        return (
            "pairs"
            if is_pairs or (len(rows[0]) == 2 and not shapes.is_mostly_boolean(rows))
            else "cross"
        )
    # A draft reads an id and a list under a header as records, which keeps the headings.
    delimiter = find_cell_delimiter(rows)
    is_packed = (
        delimiter is not None
        and delimiter != " "
        and (
            file.layout == "cross"
            or max(map(len, rows)) == 1
            or starts_with_basket(rows, delimiter)
        )
    )
    # A short first basket resembles a title.
    is_listed = any(
        shapes.are_baskets(strip_padding(part), is_space_delimited)
        for part in (rows, stream.sample)
    )
    if file.layout == "baskets" or is_packed or is_listed:
        return "baskets"
    return "pairs" if file.layout == "cross" and shapes.is_pair_list(rows) else file.layout


def _read_table(stream: RowStream, body: RowStream, file: DataFile, layout: str) -> RawTable:
    header, keys = file.origin.header, dict[str, Any]()
    if layout != file.layout:
        keys["layout"] = layout
    first, *rest = body.sample
    # A repeated header is no evidence that the first row is data.
    others = [row for row in rest if [row[0].lstrip("\ufeff"), *row[1:]] != first]
    if len(others) < len(rest) and all(get_cell_type(cell) == "text" for cell in first):
        rest = others
    is_first_row = find_row_end(body.head[0]) and body.head[0][0].strip() == first[0]
    if layout == file.layout == "pairs":  # the user chose it, so only certain data counts
        has_no_header = not file.has_keys(*_PAIR_KEYS) and all(
            get_cell_type(c) == "number" for c in first[:2]
        )
    else:
        cells = first[1:]
        is_boolean_row = len(set(cells)) < len(cells) and all(map(is_boolean, cells))
        has_no_header = (
            layout in ("any", "pairs") or "layout" in keys or (layout == "cross" and is_boolean_row)
        )
    if header is None and has_no_header and is_first_row and is_data_row(first, rest):
        width = max(body.width, *map(len, body.sample))
        header = tuple(f"column {index + 1}" for index in range(width))
        keys["header"] = list(header)
    return replace(read_grid(stream, file, header), detected_keys=keys)
