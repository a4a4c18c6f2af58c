"""Delimited text: CSV, TSV and lines of items."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, chain, islice
from typing import TYPE_CHECKING, Any, TextIO

from mrbfa.core.arrays import count_bytes
from mrbfa.core.errors import MrbfaError
from mrbfa.core.progress import scale_progress
from mrbfa.sources.locations import SourceLocation
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.cells import Row, get_cell_type, is_comment
from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.rows import BATCH_ROWS, Batch
from mrbfa.sources.readers.tabulation import tabulate_rows

if TYPE_CHECKING:
    from mrbfa.sources.tokenizer.columns import TokenizedRows

MIN_TOKENIZED_BYTES = 2**22  # a smaller file does not repay loading numba
_DELIMITERS = ",;\t|"
_DOUBLE_COLON = "::"  # as in the MovieLens files
_SAMPLE_LINES = 100
_SAMPLE_LENGTH = 100_000
_LINE_END = re.compile(r"\r\n?|\n")
_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_TEXT_FORMULA = re.compile(r'^="([^"]*)"$')
_QUOTED_CELL = re.compile(r'(?<![^,;\t|\n\r ])"[^"]*+(?:""[^"]*+)*+"')
# A tab-separated cell that starts with a quote. Group 1 is its inside, if it ends with one too.
_TSV_QUOTED_CELL = re.compile(rb'"(?<![^\t\r\n]")(?:([^"]*+(?:""[^"]*+)*+)"(?![^\t\r\n]))?')


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    has_quoting: bool
    skipped_lines: int  # 1 for a `sep=` line


def read_file(file: DataFile) -> RawTable:
    """Return the table in `file`, whose dialect is detected unless the spec gives it."""
    lines, location = file.open_text()
    data, first_line = lines.buffer.getvalue(), lines.readline()
    declaration = _DECLARATION.fullmatch(first_line)
    delimiter = file.origin.separator or (
        declaration[1] if declaration else _detect_delimiter(lines, file)
    )
    has_quoting = _has_tsv_quoting(data) if delimiter == "\t" else delimiter != _DOUBLE_COLON
    dialect = _Dialect(delimiter, has_quoting, 1 if declaration else 0)
    location = replace(location, separator=delimiter)

    next_line = 1

    def iterate_batches() -> Iterator[Batch]:
        nonlocal next_line
        for rows, row_lines in _parse_batches(lines, dialect, location):
            file.progress(0.9 * lines.buffer.tell() / len(data))
            next_line = row_lines[-1] + _count_lines(rows[-1])
            yield rows, row_lines

    table = tabulate_rows(
        iterate_batches(),
        file,
        location,
        replace(file.make_entry("text", encoding=location.encoding), separator=delimiter),
        max_rows=count_bytes(data, b"\n") or count_bytes(data, b"\r"),
        is_r_dialect=delimiter in " \t" or first_line.startswith('"'),
        tokenize_from=lambda width, line: _tokenize_from(
            data, line or next_line, dialect, width, file
        ),
    )
    has_formulas = b'"' in data and b'="' in data  # one byte is found ten times as fast
    return _unwrap_text_formulas(table) if has_formulas else table


def _unwrap_text_formulas(table: RawTable) -> RawTable:
    """Exports write ="007" so that a spreadsheet keeps the leading zeros."""
    columns = (
        column.rename_values([_TEXT_FORMULA.sub(r"\1", value) for value in column.values])
        for column in table.columns
    )
    return replace(table, columns=tuple(columns))


def _tokenize_from(
    data: bytes, first_line: int, dialect: _Dialect, width: int, file: DataFile
) -> TokenizedRows | None:
    delimiter = dialect.delimiter
    if len(data) < MIN_TOKENIZED_BYTES or len(delimiter.encode()) > 1:
        return None
    from mrbfa.sources.tokenizer.columns import tokenize_rows

    line_ends = re.finditer(_LINE_END.pattern.encode(), data)
    line_starts = chain([0], (match.end() for match in line_ends))
    start = next(islice(line_starts, first_line - 1, None), len(data))
    data = data.replace(b"\t", b" ") if delimiter == " " else data
    return tokenize_rows(
        memoryview(data)[start:],
        first_line,
        delimiter,
        width,
        has_quoting=dialect.has_quoting,
        progress=scale_progress(file.progress, 0, 0.9),
    )


def _detect_delimiter(stream: TextIO, file: DataFile) -> str:
    stream.seek(0)
    data_lines = (line for line in stream if line.strip() and not is_comment([line]))
    text = "".join(islice(data_lines, _SAMPLE_LINES))[:_SAMPLE_LENGTH]
    if file.suffix in (".tsv", ".tab") and "\t" in text:
        return "\t"
    sample = _QUOTED_CELL.sub("\0", text)
    lines = [line for line in _LINE_END.split(sample) if line.strip()]
    is_uniform = len({line.count(_DOUBLE_COLON) for line in lines[:-1]}) <= 1
    if lines and is_uniform and all(re.match(r"\w+::[^\t]*$", line) for line in lines):
        return _DOUBLE_COLON
    line_counts = {
        sign: sum(sign in line for line in lines) for sign in _DELIMITERS if sign in sample
    }
    if _is_space_delimited(
        lines, max(line_counts.values(), default=0), file, has_quotes=sample != text
    ):
        return " "
    if file.suffix in (".tsv", ".tab") and len(lines) not in line_counts.values():
        return "\t"  # one column, whose text has commas
    if line_counts.get("\t") == len(lines) and not any(
        re.search(r"[,;|]\t|\t[,;|]", line) for line in lines
    ):
        return "\t"
    if len(line_counts) < 2:
        return next(iter(line_counts), ",")

    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    sample = sample.replace("\0", "q")
    return max(line_counts, key=lambda sign: pattern_score(sample, SimpleDialect(sign, "", "")))


def _is_space_delimited(
    lines: list[str], delimited_count: int, file: DataFile, has_quotes: bool
) -> bool:
    """`delimited_count` of `lines` hold another delimiter. NUL stands for a quoted cell."""
    rows = [line.split() for line in lines]
    cells = list(chain.from_iterable(row[1:] for row in rows[1:]))
    is_list = file.layout == "baskets" or (file.is_fimi and file.layout == "any")
    if (
        is_list
        and all(cell.isdecimal() for row in rows for cell in row)
        and any(" " in line for line in lines)
    ):
        return True  # tabs count as spaces between numbered items
    if delimited_count > len(lines) // 4:
        return False
    if has_quotes and all(len(row) == 1 for row in rows if "\0" in row):
        return False  # each quoted cell is a whole line
    value_count = sum(cell == "\0" or get_cell_type(cell) == "number" for cell in cells[:1000])
    if 2 * value_count > len(cells[:1000]) and 2 * sum(len(row) > 1 for row in rows) > len(rows):
        return file.layout != "records" or len(rows[0]) > 2 or has_quotes or file.suffix != ".csv"
    if delimited_count or not cells:
        return is_list and not delimited_count
    is_rectangular = len(set(map(len, rows))) == 1
    return is_list or (
        file.suffix not in (".csv", ".tsv") and (is_rectangular or file.layout != "records")
    )


def _has_tsv_quoting(data: bytes) -> bool:
    """TSV has no quoting, but spreadsheets and R quote cells in it as they do in CSV."""
    has_delimiters = False
    for match in _TSV_QUOTED_CELL.finditer(data):
        if match[1] is None:
            return False
        has_tab, has_line_end = b"\t" in match[1], b"\n" in match[1] or b"\r" in match[1]
        if has_tab and has_line_end:
            return False
        has_delimiters |= has_tab or has_line_end
    # If all lines have equally many tabs, no cell contains a tab or spans lines.
    return (
        not has_delimiters
        or len(Counter(line.count(b"\t") for line in data.splitlines() if line)) > 1
    )


def _make_reader(stream: TextIO, dialect: _Dialect, suffix: Iterable[str] = ()) -> Any:
    csv.field_size_limit(2**31 - 1)
    stream.seek(0)
    lines: Iterable[str] = islice(stream, 1, None) if dialect.skipped_lines else stream
    delimiter = dialect.delimiter
    if delimiter == " ":
        lines = (line.replace("\t", " ") for line in lines)
    elif delimiter == _DOUBLE_COLON:
        lines, delimiter = (line.replace(_DOUBLE_COLON, "\0") for line in lines), "\0"
    return csv.reader(
        chain(lines, suffix) if suffix else lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.has_quoting else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )


def _parse_batches(stream: TextIO, dialect: _Dialect, location: SourceLocation) -> Iterator[Batch]:
    reader, start = _make_reader(stream, dialect), 1 + dialect.skipped_lines
    try:
        while rows := list(islice(reader, BATCH_ROWS)):
            stop = reader.line_num + 1 + dialect.skipped_lines
            if stop - start == len(rows):
                yield rows, range(start, stop)
            else:
                yield rows, list(accumulate(map(_count_lines, rows[:-1]), initial=start))
            start = stop
    except csv.Error:
        raise _make_quote_error(stream, dialect, location) from None


def _count_lines(row: Row) -> int:
    return 1 + len(_LINE_END.findall(",".join(row)))


def _make_quote_error(stream: TextIO, dialect: _Dialect, location: SourceLocation) -> MrbfaError:
    """Parse again row by row, to find the line on which the invalid row starts."""
    # An open quote consumes the next line, and the extra one makes that true of the last row too.
    reader, valid_lines = _make_reader(stream, dialect, ["\n"]), 0
    try:
        for _ in reader:
            valid_lines = reader.line_num
    except csv.Error:
        pass
    line = valid_lines + 1 + dialect.skipped_lines
    if reader.line_num > valid_lines + 1:
        message = (
            "A quote in the row is never closed. Close it, and check that the file is complete."
        )
        return location.make_error("unclosed_quote", message, line)
    message = (
        "A cell in the row continues after its closing quote. Put the whole cell in quotes, and "
        'write each quote inside it as "".'
    )
    return location.make_error("text_after_quote", message, line)
