"""Excel workbooks since 2007.

openpyxl's read-only sheets omit merged ranges and hidden rows, and give either a formula or its
result. The parser below them has all of these in one pass, so it is used directly.
"""

import re
import warnings
from functools import cache, partial
from io import BytesIO
from operator import itemgetter
from typing import Any, cast
from xml.etree.ElementTree import Element, iterparse

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.formats.number_formats import find_padding_format, pad_number
from mrbfa.sources.readers.sheets import (
    NumberedRows,
    SheetAnnotations,
    Worksheet,
    list_sheets_with_data,
    read_sheet,
)
from mrbfa.sources.spreadsheet_values import UNCALCULATED_FORMULA

_TEXT_TAG, _PHONETIC_TAG = f"{{{SHEET_MAIN_NS}}}t", f"{{{SHEET_MAIN_NS}}}rPh"
_RECALCULATION_FLAG = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")


def read_file(file: DataFile) -> RawTable:
    """Return the sheet of `file` that its spec means."""
    # They are about styles and extensions that would be lost if the workbook were saved.
    with warnings.catch_warnings(action="ignore"):
        return read_sheet(file, "xlsx", _open_sheets)


def list_sheets(file: DataFile) -> list[str]:
    """Return the visible sheets of `file` that hold data."""
    with warnings.catch_warnings(action="ignore"):
        return list_sheets_with_data(file, _open_sheets)


class _WorkbookReader(ExcelReader):
    def read_strings(self) -> None:
        """Keep `_x005F_`, which openpyxl strips although it escapes a literal `_xHHHH_`."""
        package: Any = self.package
        if (part := package.find(SHARED_STRINGS)) is None:
            return
        with self.archive.open(part.PartName[1:]) as stream:
            for _, element in iterparse(stream):
                if element.tag == f"{{{SHEET_MAIN_NS}}}si":
                    self.shared_strings.append(_get_text(element))
                    element.clear()


class _SheetParser(WorkSheetParser):
    def parse_cell(self, element: Element) -> Any:
        """Return the column index, value, style id and whether the cell is a formula.

        Plain numbers and text bypass openpyxl's much slower general case.
        """
        attributes = element.attrib
        data_type, style_id = attributes.get("t", "n"), int(attributes.get("s") or 0)
        if len(element) == 1 and (reference := attributes.get("r")):
            child, value = element[0], cast(object, None)
            if data_type == "inlineStr":
                value = _get_text(child)
            elif child.tag == VALUE_TAG and (text := child.text):
                if data_type == "s":
                    value = self.shared_strings[int(text)]
                elif data_type == "n" and style_id not in self.date_formats:
                    value = int(text) if text.isdecimal() else float(text)
            if value is not None:
                self.col_counter = column_index_from_string(reference.rstrip("0123456789"))
                return self.col_counter - 1, value, style_id, False
        cell: Any = super().parse_cell(element)
        is_formula = element.find(FORMULA_TAG) is not None
        # A formula that gives "" has no value either, but it has a text type.
        is_uncalculated = is_formula and cell["value"] is None and data_type == "n"
        value = UNCALCULATED_FORMULA if is_uncalculated else cell["value"]
        return cell["column"] - 1, value, style_id, is_formula


def _get_text(element: Element) -> str:
    """Return a string's plain text or its formatted runs, without phonetic guides."""
    if len(element) == 1 and element[0].tag == _TEXT_TAG:
        return element[0].text or ""
    parts = (part for part in element if part.tag != _PHONETIC_TAG)
    return "".join(item.text or "" for part in parts for item in part.iter(_TEXT_TAG))


def _open_sheets(file: DataFile) -> dict[str, Worksheet]:
    data = file.read_zip_bytes("workbook")
    with file.translate_errors("workbook"):
        reader: Any = _WorkbookReader(
            BytesIO(data), read_only=True, data_only=True, keep_links=False
        )
        reader.read()
        # openpyxl reports this flag as set where the file omits it.
        is_stale = bool(
            _RECALCULATION_FLAG.search(reader.archive.read(reader.parser.workbook_part_name))
        )
        return {
            sheet.title: Worksheet(
                partial(_read_rows, sheet, is_stale), sheet.sheet_state == "visible"
            )
            for sheet in reader.wb.worksheets
        }


def _read_rows(sheet: Any, is_stale: bool, annotations: SheetAnnotations) -> NumberedRows:
    @cache
    def get_padding_format(style_id: int) -> str | None:
        cell = ReadOnlyCell(sheet, 1, 1, None, style_id=style_id)
        return find_padding_format(cell.number_format or "")

    book, zero_results, calculated_columns = sheet.parent, [], set()
    with sheet._get_source() as stream:
        parser: Any = _SheetParser(
            stream,
            sheet._shared_strings,
            True,
            book.epoch,
            book._date_formats,
            book._timedelta_formats,
        )
        for line, cells in parser.parse():
            row: list[object] = [None] * (max(map(itemgetter(0), cells), default=-1) + 1)
            for index, value, style_id, is_formula in cells:
                if is_formula and value == 0:
                    zero_results.append((line - 1, index))
                elif is_formula:
                    calculated_columns.add(index)
                if isinstance(value, str) and "_x" in value:
                    value = (
                        unescape(value)
                        .encode("utf-16", "surrogatepass")
                        .decode("utf-16", "replace")
                    )
                elif type(value) in (int, float) and (pattern := get_padding_format(style_id)):
                    value = pad_number(value, pattern)
                row[index] = value
            yield line, row
    # Libraries that cannot calculate store 0 for every formula, and ask for recalculation.
    for cell_index in zero_results if is_stale else ():
        if cell_index[1] not in calculated_columns:
            annotations.replacements[cell_index] = UNCALCULATED_FORMULA
    _record_row_layout(parser, annotations)


def _record_row_layout(parser: Any, annotations: SheetAnnotations) -> None:
    for line, attributes in parser.row_dimensions.items():
        if attributes.get("hidden") in ("1", "true"):
            annotations.hidden_rows.add(int(line) - 1)
    for area in parser.merged_cells.mergeCell if parser.merged_cells else ():
        corners = (area.min_row - 1, area.min_col - 1), (area.max_row - 1, area.max_col - 1)
        annotations.merged_ranges.append(corners)
