"""The parts of an .xls workbook that calamine omits: number formats, hidden rows and formulas."""

from io import StringIO

import xlrd

from mrbfa.sources.readers.formats.number_formats import find_padding_format, pad_number
from mrbfa.sources.readers.sheets import SheetAnnotations
from mrbfa.sources.spreadsheet_values import UNCALCULATED_FORMULA

# The library xlwt stores empty text as the result of every formula.
_XLWT_AUTHOR_RECORD = b"\x5c\x00\x70\x00None    "


def annotate_sheet(data: bytes, name: str, annotations: SheetAnnotations) -> None:
    """Add the hidden rows and displayed values of the sheet `name` of `data` to `annotations`."""
    if xlrd.inspect_format(content=data) != "xls":  # a newer workbook under the wrong extension
        return
    book = xlrd.open_workbook(
        file_contents=data,
        logfile=StringIO(),
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,
    )
    sheet = book.sheet_by_name(name)
    annotations.hidden_rows = {index for index, row in sheet.rowinfo_map.items() if row.hidden}
    formats = {key: find_padding_format(f.format_str or "") for key, f in book.format_map.items()}
    patterns = [formats.get(style.format_key) for style in book.xf_list]
    is_uncalculated = _XLWT_AUTHOR_RECORD in data
    for row in range(sheet.nrows) if is_uncalculated or any(patterns) else ():
        for column, cell in enumerate(sheet.row(row)):
            if cell.ctype == xlrd.XL_CELL_NUMBER and (pattern := patterns[cell.xf_index]):
                if isinstance(text := pad_number(cell.value, pattern), str):
                    annotations.replacements[row, column] = text
            elif is_uncalculated and cell.ctype == xlrd.XL_CELL_TEXT and not cell.value:
                annotations.replacements[row, column] = UNCALCULATED_FORMULA
