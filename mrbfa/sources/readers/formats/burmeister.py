"""Burmeister contexts: `B`, a title, two counts, the names, then rows of `X` and `.`."""

import re
from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array

from mrbfa.core.formatting import format_count
from mrbfa.core.names import normalize_name
from mrbfa.sources.columns import TextColumn
from mrbfa.sources.locations import CellError, SourceLocation, quote_cell
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.matrices import make_sparse_table

type NumberedLine = tuple[int, str]

_COUNT = re.compile(r"[0-9]{1,30}")
_INVALID_CHARACTER = re.compile(r"[^xX.]")


def read_file(file: DataFile) -> RawTable:
    """Return the context in `file` as a sparse table."""
    stream, location = file.open_text()
    lines = [(number, line) for number, line in enumerate(map(normalize_name, stream), 1) if line]
    if not lines or lines[0][1] != "B":
        message = "A Burmeister file starts with a line that says B. Check the file's extension."
        raise location.make_error("corrupt_file", message, lines[0][0] if lines else 0)
    height, width, body = _parse_dimensions(lines[1:], file, location)
    objects, attributes, rows = body[:height], body[height : height + width], body[height + width :]
    location.raise_errors(
        [
            *_find_duplicates(objects),
            *_find_duplicates(attributes),
            *_find_invalid_rows(rows, width),
        ]
    )
    characters = np.frombuffer("".join(row for _, row in rows).encode(), np.uint8)
    entries = coo_array(characters.reshape(height, width) != ord("."))
    names = tuple(name for _, name in objects), tuple(name for _, name in attributes)
    ones = TextColumn(("1",), np.zeros(entries.nnz, np.uint8))
    line_numbers = np.array([number for number, _ in rows], np.int32)[entries.row]
    entry = file.make_entry("Burmeister", encoding=location.encoding)
    return make_sparse_table(names, entries, ones, line_numbers, location, entry)


def _parse_dimensions(
    lines: list[NumberedLine], file: DataFile, location: SourceLocation
) -> tuple[int, int, list[NumberedLine]]:
    """The title may be absent or a number, so the counts are those that fit the file's length."""
    candidates = [
        (int(lines[index][1]), int(lines[index + 1][1]), index)
        for index in (0, 1)
        if len(lines) > index + 1
        and all(_COUNT.fullmatch(text) for _, text in lines[index : index + 2])
    ]
    if not candidates:
        message = "Expected the numbers of objects and of attributes, one on each line."
        raise location.make_error("invalid_dimensions", message, lines[0][0] if lines else 0)
    for height, width, index in candidates:
        if len(lines) - index - 2 == (2 * height + width if width else height):
            file.validate_dimensions(height, width)
            return height, width, lines[index + 2 :]
    height, width, index = candidates[0]
    file.validate_dimensions(height, width)
    raise location.make_error(
        "invalid_dimensions",
        f"For {format_count(height, 'object')} and {format_count(width, 'attribute')}, expected "
        f"{format_count(2 * height + width, 'line')} of names and cells, but found "
        f"{len(lines) - index - 2:,}. Correct the counts, and check that the file is complete.",
        lines[index][0],
    )


def _find_duplicates(names: list[NumberedLine]) -> Iterator[CellError]:
    first_lines: dict[str, int] = {}
    for number, name in names:
        if first_lines.setdefault(name, number) != number:
            message = f"The name {quote_cell(name)} is on line {first_lines[name]} too. Rename one."
            yield CellError("duplicate_id", message, number)


def _find_invalid_rows(rows: list[NumberedLine], width: int) -> Iterator[CellError]:
    for number, row in rows:
        if match := _INVALID_CHARACTER.search(row):
            message = (
                f"The character {quote_cell(match[0])} is invalid. Write X for yes and . for no."
            )
            yield CellError("invalid_boolean", message, number)
        elif len(row) != width:
            yield CellError(
                "invalid_row_length", f"The row has {len(row)} cells. Give it {width}.", number
            )
