"""From delimited UTF-8 bytes to dictionary-encoded columns, in chunks of rows."""

from dataclasses import dataclass

import numpy as np

from mrbfa.core.arrays import IndexArray, count_bytes
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.sources.columns import IntArray, TextColumn
from mrbfa.sources.tokenizer.interning import SpanInterner
from mrbfa.sources.tokenizer.scanner import INVALID, NO_QUOTE, scan_rows

CHUNK_CELLS = 2**17  # their spans stay in the processor's cache
MIN_CHUNK_ROWS = 1024  # so that a wide table does not spend its time on calls per column


@dataclass(frozen=True, eq=False)
class TokenizedRows:
    """The cells of some rows, with their text as `csv.reader` gives it.

    Attributes:
        columns: One per column or, for `width` 0, one with all cells in order.
        line_numbers: The line on which each row starts.
        cell_counts: The number of cells in each row, before padding.
    """

    columns: list[TextColumn]
    line_numbers: IndexArray
    cell_counts: IndexArray


def tokenize_rows(
    data: bytes | memoryview,
    first_line: int,
    delimiter: str,
    width: int,
    *,
    has_quoting: bool = True,
    progress: ProgressCallback = ignore_progress,
) -> TokenizedRows | None:
    """Split `data` into rows and cells.

    Args:
        data: UTF-8 text with no NUL, from the start of a row.
        first_line: The line number of its first line.
        delimiter: An ASCII character.
        width: The number of columns, to which short rows are padded. 0 allows rows of any length.
        has_quoting: False if a quote is an ordinary character.
        progress: Receives the completed fraction.

    Returns:
        The rows, or None after a quoting error, a filled cell beyond `width`, or with `width` 0 a
        row of over `CHUNK_CELLS` cells. `csv.reader` then reads the text, and locates any error.
    """
    buffer = np.frombuffer(data, np.uint8)
    chunk_rows = max(CHUNK_CELLS // width, MIN_CHUNK_ROWS) if width else CHUNK_CELLS
    shape = max(width, 1), chunk_rows
    starts, sizes = np.empty(shape, np.int64), np.empty(shape, np.int32)
    interners = [SpanInterner(buffer) for _ in starts]
    code_chunks: list[list[IntArray]] = [[np.empty(0, np.uint8)] for _ in starts]
    max_rows = count_bytes(data, b"\n\r") + chunk_rows + 1
    line_numbers, cell_counts = np.empty(max_rows, np.int32), np.empty(max_rows, np.int32)
    dialect = ord(delimiter), ord('"') if has_quoting else NO_QUOTE
    offset, line, total_rows = 0, first_line, 0
    while offset < len(buffer):
        span = slice(total_rows, total_rows + chunk_rows)
        rows = line_numbers[span], cell_counts[span]
        offset, line, row_count, cell_count = scan_rows(
            buffer, offset, line, *dialect, width, starts.ravel(), sizes.ravel(), *rows
        )
        if offset == INVALID or not row_count:
            return None
        total_rows += row_count
        count = row_count if width else cell_count
        for column, interner in enumerate(interners):
            codes = interner.encode(starts[column, :count], sizes[column, :count])
            code_chunks[column].append(codes.astype(np.uint8) if interner.count <= 256 else codes)
        progress(offset / len(buffer))
    columns = [
        _unquote_values(TextColumn(interner.decode(), np.concatenate(chunks)), has_quoting)
        for interner, chunks in zip(interners, code_chunks, strict=True)
    ]
    return TokenizedRows(columns, line_numbers[:total_rows], cell_counts[:total_rows])


def _unquote_values(column: TextColumn, has_quoting: bool) -> TextColumn:
    if not (has_quoting and '"' in "".join(column.values)):
        return column
    return column.rename_values(
        [text[1:-1].replace('""', '"') if text[:1] == '"' else text for text in column.values]
    )
