"""CSV files that spreadsheets open safely."""

import re
from codecs import BOM_UTF8
from collections.abc import Buffer, Iterator
from typing import BinaryIO

import numpy as np
import polars as pl

from mrbfa.core.sparse import get_row
from mrbfa.export.columns import (
    MatrixRows,
    convert_to_frames,
    has_long_rows,
    iterate_spans,
    make_text_column,
    split_text,
)
from mrbfa.export.sheets import ExportSheet
from mrbfa.results.model import Analysis

_CSV_LINE = re.compile(r'((?:[^"\n]|"[^"]*")*+)\n')


def write_csv(sheet: ExportSheet, analysis: Analysis, stream: BinaryIO) -> None:
    """Write the rows of `sheet` for `analysis` to `stream`."""
    # Without the byte order mark, Excel misreads non-ASCII text.
    stream.write(BOM_UTF8 + ",".join(sheet.header).encode() + b"\n")
    for batch in sheet.iterate_batches(analysis):
        if isinstance(batch, MatrixRows) and has_long_rows(batch.matrix):
            stream.writelines(_encode_matrix_rows(batch))
        else:
            stream.writelines(_encode_frame(frame).encode() for frame in convert_to_frames(batch))


def _encode_frame(frame: pl.DataFrame) -> str:
    escaped = frame.with_columns(map(_escape_formulas, frame.select(pl.col(pl.String))))
    return escaped.write_csv(include_header=False)


def _encode_lines(frame: pl.DataFrame) -> pl.Series:
    """Return each row of `frame` as CSV, with no line end."""
    lines = split_text(text := _encode_frame(frame), "\n")
    if len(lines) > len(frame) + 1:  # a cell contains a line break, so the quotes matter
        lines = make_text_column(_CSV_LINE.findall(text))
    return lines.head(len(frame))


def _encode_matrix_rows(rows: MatrixRows) -> Iterator[Buffer]:
    """Yield the lines of `rows`. Those of one matrix row are a join of its columns' texts."""
    from mrbfa.export.text_joiner import TextJoiner

    joiner = TextJoiner(_encode_lines(rows.column_texts))
    ends = [f",{end}\n" for end in _encode_lines(rows.level_texts)]
    for row, start in enumerate(_encode_lines(rows.row_texts) + ","):
        columns, levels = get_row(rows.matrix, row)
        separators, start_bytes = [(end + start).encode() for end in ends], start.encode()
        for span in iterate_spans(len(columns)):
            text = joiner.join_selection(columns[span], separators, levels[span].astype(np.uint8))
            yield from (start_bytes, text[: -len(start_bytes)])


def _escape_formulas(texts: pl.Series) -> pl.Series:
    """Put an apostrophe before each of `texts` that a spreadsheet would run as a formula."""
    # Such text sorts below "0" or from "=" to "A", and comparison is much faster than the regex.
    if not ((texts < "0") | ((texts >= "=") & (texts < "A"))).any():
        return texts
    return texts.str.replace(r"^([=+\-@\t\r])", "'$1")
