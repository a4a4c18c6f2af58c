"""All sheets as one Excel workbook. Each truncation is stated, with where to find the rest.

XlsxWriter builds the package, its formatting and the header rows. The data rows are formatted by
polars and inserted into each sheet's XML, since a Python call per cell would dominate a run.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from itertools import chain
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import polars as pl
from xlsxwriter import Workbook

from mrbfa.export.columns import BATCH_ROWS, convert_to_frames, join_texts, make_text_column
from mrbfa.export.sheets import SHEETS, ExportSheet
from mrbfa.export.xml_text import enclose_values, escape_markup
from mrbfa.results.model import Analysis

MAX_ROWS = 100_000  # per sheet; Excel opens a million, but slowly
MAX_CELL_LENGTH = 32_767  # Excel's limit, in UTF-16 code units
_TEXT_START = '<c t="inlineStr"><is><t xml:space="preserve">'
_TEXT_END = "</t></is></c>"
_CONTENTS_HEADER = ("sheet", "rows", "what it holds", "note")
_WIDE_COLUMNS = {"title", "intent", "from_title", "to_title", "label", "text", "confidence"}
# XML cannot hold these characters, so Excel writes `_x0001_`, and escapes text that looks alike.
_ESCAPED_PATTERN = r"_x[0-9A-Fa-f]{4}_|[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_SPECIAL_PATTERN = rf'{_ESCAPED_PATTERN}|[&<>"\t\n]|^$'


def write_workbook(analysis: Analysis, stream: BinaryIO) -> None:
    """Write `analysis` to `stream` as an .xlsx file."""
    row_counts = [sheet.count_rows(analysis) for sheet in SHEETS]
    notes = list(map(_describe_truncation, SHEETS, row_counts, strict=True))
    contents = pl.DataFrame(
        [
            (sheet.name, row_count, sheet.description, note)
            for sheet, row_count, note in zip(SHEETS, row_counts, notes, strict=True)
        ],
        schema=_CONTENTS_HEADER,
        orient="row",
    )
    # For each sheet, its rows below the headings and the number of its last row.
    bodies = [(iter([_encode_rows(contents, 4, "results.json")]), len(SHEETS) + 3)]
    for sheet, row_count, note in zip(SHEETS, row_counts, notes, strict=True):
        bodies.append(
            (_iterate_rows(sheet, analysis, note), MAX_ROWS + 3 if note else row_count + 1)
        )
    paths = {f"xl/worksheets/sheet{number}.xml": body for number, body in enumerate(bodies, 1)}
    template_file = _build_template(analysis.title, row_counts, notes)
    with ZipFile(template_file) as template, ZipFile(stream, "w") as package:
        for path in template.namelist():
            entry = ZipInfo(path)  # its date is fixed, so that the bytes are reproducible
            entry.compress_type, entry.compress_level, entry.create_system = ZIP_DEFLATED, 1, 0
            xml = template.read(path)
            with package.open(entry, "w") as part:
                part.writelines(_insert_rows(xml, *paths[path]) if path in paths else [xml])


def _insert_rows(sheet_xml: bytes, rows: Iterator[bytes], last_row: int) -> Iterator[bytes]:
    head, end_tag, tail = sheet_xml.partition(b"</sheetData>")
    # Streaming readers stop at the end of the declared range.
    yield re.sub(rb'(<dimension ref="A1:[A-Z]+)\d+', rb"\g<1>%d" % last_row, head)
    yield from rows
    yield end_tag + tail


def _describe_truncation(sheet: ExportSheet, row_count: int) -> str | None:
    if row_count <= MAX_ROWS:
        return None
    return (
        f"Only the first {MAX_ROWS:,} of {row_count:,} rows are here. All are in {sheet.name}.csv."
    )


def _build_template(title: str, row_counts: list[int], notes: list[str | None]) -> BytesIO:
    """Return a workbook whose sheets have their formatting and headings."""
    book = Workbook(buffer := BytesIO(), {"in_memory": True})
    book.set_properties({"created": datetime(2000, 1, 1)})
    bold = book.add_format({"bold": True})
    contents = book.add_worksheet("contents")
    contents.set_column(0, 0, 20)
    contents.set_column(2, 3, 75)
    contents.write_string(0, 0, f"Results: {title}", bold)
    contents.write_row(2, 0, _CONTENTS_HEADER, bold)
    for sheet, row_count, note in zip(SHEETS, row_counts, notes, strict=True):
        worksheet = book.add_worksheet(sheet.name)
        worksheet.write_row(0, 0, [*sheet.header, *(["", note] if note else [])], bold)
        for column, heading in enumerate(sheet.header):
            worksheet.set_column(column, column, 40 if heading in _WIDE_COLUMNS else 15)
        worksheet.freeze_panes(1, 0)
        worksheet.autofilter(0, 0, min(row_count, MAX_ROWS), len(sheet.header) - 1)
    book.close()
    return buffer


def _iterate_rows(sheet: ExportSheet, analysis: Analysis, note: str | None) -> Iterator[bytes]:
    row_count, csv_name = 0, f"{sheet.name}.csv"
    for batch in chain.from_iterable(map(convert_to_frames, sheet.iterate_batches(analysis))):
        for rows in batch.head(MAX_ROWS - row_count).iter_slices(BATCH_ROWS):
            yield _encode_rows(rows, row_count + 2, csv_name)
            row_count += len(rows)
        if row_count == MAX_ROWS:
            break
    if note:
        yield _encode_rows(pl.DataFrame([[note]]), MAX_ROWS + 3, csv_name)


def _encode_rows(rows: pl.DataFrame, first_row: int, file_name: str) -> bytes:
    """Return `rows` as SpreadsheetML, numbered from `first_row`. `file_name` has the full text."""
    # Cell references are optional, and would double the time to format and compress a sheet.
    parts = [pl.lit('<row r="'), pl.int_range(first_row, first_row + len(rows)), pl.lit('">')]
    for column in rows:
        if column.dtype == pl.String:
            parts += enclose_values(
                _TEXT_START, _escape_column(column, file_name), _TEXT_END, "<c/>"
            )
        else:
            parts += enclose_values("<c><v>", column, "</v></c>", "<c/>")
    return join_texts(pl.select(pl.concat_str(*parts, pl.lit("</row>"))).to_series(), "")


def _escape_column(column: pl.Series, file_name: str) -> pl.Series:
    """Return `column` as XML text, with null for an empty cell. Most columns need no change."""
    texts = column.unique()
    is_plain = ~texts.str.contains(_SPECIAL_PATTERN) & (texts.str.len_bytes() <= MAX_CELL_LENGTH)
    if is_plain.all():
        return column
    special = texts.filter(~is_plain)
    fitted = make_text_column(_fit_text(text, file_name) or None for text in special)
    return column.replace(special, pl.select(escape_markup(pl.lit(fitted))).to_series())


def _fit_text(text: str, file_name: str) -> str:
    if len(units := text.encode("utf-16-le")) > 2 * MAX_CELL_LENGTH:
        suffix = f"… (too long for a cell; see {file_name})"
        text = units[: 2 * (MAX_CELL_LENGTH - len(suffix))].decode("utf-16-le", "ignore") + suffix
    # As a lookahead, since two matches can share an underscore.
    return re.sub(f"(?={_ESCAPED_PATTERN}).", lambda match: f"_x{ord(match[0]):04X}_", text)
