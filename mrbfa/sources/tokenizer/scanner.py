"""The state machine of `csv.reader(strict=True, skipinitialspace=True)`, over UTF-8 bytes."""

import numpy as np
from numpy.typing import NDArray

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.bitsets import Word, count_trailing_zeros
from mrbfa.core.jit import jit_inline, jit_loop
from mrbfa.core.memory_access import load_word

ByteArray = NDArray[np.uint8]

_LF, _CR, _SPACE = 10, 13, 32
INVALID = -1
NO_QUOTE = 256  # equals no byte
_LOW_BITS, _HIGH_BITS = Word(0x0101010101010101), Word(0x8080808080808080)


@jit_loop
def scan_rows(
    data: ByteArray,
    offset: int,
    line: int,
    delimiter: int,
    quote: int,
    width: int,
    starts: Int64Array,
    sizes: IndexArray,
    line_numbers: IndexArray,
    cell_counts: IndexArray,
) -> tuple[int, int, int, int]:
    """Locate the cells of the rows of `data` from `offset`, which starts line number `line`.

    A cell's span includes its quotes. With a `width`, column j of row i is stored at
    j * len(line_numbers) + i, and short rows are padded. With `width` 0, cells are stored in order.
    It stops before a row for which `line_numbers` or `starts` has no capacity.

    Returns:
        The next offset, the next line number, and the numbers of rows and cells stored. The offset
        is `INVALID` after a quoting error, or a filled cell beyond `width`.
    """
    end, row, total = len(data), 0, 0
    while offset < end and row < len(line_numbers):
        row_offset, line_numbers[row], count = offset, line, 0
        has_cell = not _is_newline(data[offset])
        while has_cell:
            while offset < end and data[np.uint64(offset)] == _SPACE:
                offset += 1
            start = offset
            offset, line = _skip_cell(data, offset, line, delimiter, quote)
            if offset == INVALID or (count >= width > 0 and offset > start):
                return INVALID, line, row, total
            index = count * len(line_numbers) + row if width else total + count
            if index < len(starts):
                starts[np.uint64(index)], sizes[np.uint64(index)] = start, offset - start
            elif not width:
                return row_offset, line_numbers[row], row, total
            count += 1
            has_cell = offset < end and data[np.uint64(offset)] == delimiter
            offset += has_cell
        for column in range(count, width):
            starts[column * len(line_numbers) + row] = sizes[column * len(line_numbers) + row] = 0
        offset += 1 + _is_crlf(data, offset)
        cell_counts[row] = count
        row, line, total = row + 1, line + 1, total + count
    return min(offset, end), line, row, total


@jit_inline
def _is_newline(byte: int) -> bool:
    return (byte == _LF) | (byte == _CR)


@jit_inline
def _is_crlf(data: ByteArray, offset: int) -> bool:
    return bool(offset + 1 < len(data) and data[offset] == _CR and data[offset + 1] == _LF)


@jit_inline
def _mark_byte(word: Word, byte: int) -> Word:
    """Return a word whose lowest set bit lies in the first byte of `word` that equals `byte`."""
    difference = word ^ (_LOW_BITS * Word(byte))
    return Word((difference - _LOW_BITS) & ~difference & _HIGH_BITS)


@jit_inline
def _find_cell_end(data: ByteArray, offset: int, delimiter: int) -> int:
    """Return the offset of the next `delimiter` or line end, testing 8 bytes at a time."""
    while offset + 8 <= len(data):
        word = load_word(data, offset)
        marks = _mark_byte(word, delimiter) | _mark_byte(word, _LF) | _mark_byte(word, _CR)
        if marks:
            return offset + (count_trailing_zeros(marks) >> 3)
        offset += 8
    while offset < len(data) and data[offset] != delimiter and not _is_newline(data[offset]):
        offset += 1
    return offset


@jit_inline
def _skip_cell(
    data: ByteArray, offset: int, line: int, delimiter: int, quote: int
) -> tuple[int, int]:
    """Return the offset after the cell that starts at `offset`, and the line number there."""
    end = len(data)
    if offset == end or data[np.uint64(offset)] != quote:
        return _find_cell_end(data, offset, delimiter), line
    # A doubled quote closes the quoted text and opens it again.
    while offset < end and data[offset] == quote:
        offset += 1
        while offset < end and data[offset] != quote:
            line += _is_newline(data[offset]) and not _is_crlf(data, offset)
            offset += 1
        if offset == end:
            return INVALID, line
        offset += 1
    is_closed = offset == end or data[offset] == delimiter or _is_newline(data[offset])
    return offset if is_closed else INVALID, line
