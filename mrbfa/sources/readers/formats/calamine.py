"""Excel workbooks before 2007 and OpenDocument workbooks, through python-calamine."""

from functools import partial
from io import BytesIO
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.formats.ods import read_annotations
from mrbfa.sources.readers.formats.xls import annotate_sheet
from mrbfa.sources.readers.sheets import (
    MAX_SHEET_CELLS,
    NumberedRows,
    SheetAnnotations,
    Worksheet,
    list_sheets_with_data,
    read_sheet,
)


def read_file(file: DataFile) -> RawTable:
    """Return the sheet of `file` that its spec means."""
    return read_sheet(file, file.suffix[1:], _open_sheets)


def list_sheets(file: DataFile) -> list[str]:
    """Return the visible sheets of `file` that hold data."""
    return list_sheets_with_data(file, _open_sheets)


def _open_sheets(file: DataFile) -> dict[str, Worksheet]:
    is_ods = file.suffix == ".ods"
    data = file.read_zip_bytes("workbook") if is_ods else file.read_bytes()
    with file.translate_errors("workbook"):
        ods_annotations = read_annotations(data, file) if is_ods else {}
        book = CalamineWorkbook.from_filelike(BytesIO(data))

    def read_rows(name: str, annotations: SheetAnnotations) -> NumberedRows:
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        file.validate_cell_count(sheet.total_height, sheet.total_width, MAX_SHEET_CELLS)
        if is_ods:
            vars(annotations).update(vars(ods_annotations.get(name, annotations)))
        else:
            annotations.merged_ranges = sheet.merged_cell_ranges
            annotate_sheet(data, name, annotations)
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        for line, row in enumerate(rows, 1):
            yield line, [value.value if isinstance(value, CellError) else value for value in row]

    return {
        sheet.name: Worksheet(
            partial(read_rows, sheet.name), sheet.visible == SheetVisibleEnum.Visible
        )
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    }
