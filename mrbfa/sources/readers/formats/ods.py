"""What python-calamine does not report about an OpenDocument workbook.

That is merged ranges, hidden rows, zero-padded numbers, error values and uncalculated formulas.
"""

from io import BytesIO
from itertools import product
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.sheets import MAX_SHEET_CELLS, MAX_SHEET_ROWS, SheetAnnotations
from mrbfa.sources.spreadsheet_values import UNCALCULATED_FORMULA, describe_spreadsheet_error

_TABLE, _OFFICE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office", "text")
)
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


def read_annotations(data: bytes, file: DataFile) -> dict[str, SheetAnnotations]:
    """Return the annotations of each sheet in `data`, the contents of `file`, by name."""
    sheets, annotations, row_index = {}, SheetAnnotations(), 0
    with ZipFile(BytesIO(data)).open("content.xml") as content:
        for _, element in iterparse(content):
            if element.tag == f"{_TABLE}table-row":
                rows = range(row_index, row_index + _get_count(element, "rows-repeated"))
                _annotate_rows(element, rows, annotations, file)
                row_index = rows.stop
                element.clear()
            elif element.tag == f"{_TABLE}table":
                sheets[element.get(f"{_TABLE}name", "")] = annotations
                annotations, row_index = SheetAnnotations(), 0
    return sheets


def _get_count(element: Element, name: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{name}", 1)), 1)


def _annotate_rows(
    element: Element, rows: range, annotations: SheetAnnotations, file: DataFile
) -> None:
    columns = range(0)
    for cell in element:
        columns = range(columns.stop, columns.stop + _get_count(cell, "columns-repeated"))
        if len(cell) or f"{_TABLE}formula" in cell.attrib or f"{_OFFICE}value-type" in cell.attrib:
            file.validate_cell_count(rows.stop, columns.stop, MAX_SHEET_CELLS)
            if text := _find_replacement(cell):
                annotations.replacements |= dict.fromkeys(product(rows, columns), text)
            height, width = _get_count(cell, "rows-spanned"), _get_count(cell, "columns-spanned")
            if height * width > 1:
                last_cell = rows.start + height - 1, columns.start + width - 1
                annotations.merged_ranges.append(((rows.start, columns.start), last_cell))
    if element.get(f"{_TABLE}visibility", "visible") != "visible":
        annotations.hidden_rows.update(range(rows.start, min(rows.stop, MAX_SHEET_ROWS)))


def _find_replacement(cell: Element) -> str | None:
    value_type, paragraph = cell.get(f"{_OFFICE}value-type"), cell.find(f"{_TEXT}p")
    text = "" if paragraph is None else "".join(paragraph.itertext())
    if cell.get(_CALC_TYPE) == "error":
        return text if describe_spreadsheet_error(text) else "#VALUE!"
    if value_type is None and paragraph is None:
        return UNCALCULATED_FORMULA if f"{_TABLE}formula" in cell.attrib else None
    is_padded = value_type == "float" and text.isdecimal() and text.startswith("0")
    return text if is_padded and float(text) == float(cell.attrib[f"{_OFFICE}value"]) else None
