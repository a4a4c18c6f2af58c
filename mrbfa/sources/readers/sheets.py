"""What the workbook formats share: choosing a sheet, and converting its values to rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from mrbfa.sources.columns import format_cell
from mrbfa.sources.locations import SourceLocation
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.cells import Row, count_filled, find_row_end
from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.memo import get_or_compute
from mrbfa.sources.readers.rows import split_batches
from mrbfa.sources.readers.tabulation import tabulate_rows
from mrbfa.sources.spreadsheet_values import SPREADSHEET_DIGITS

MAX_SHEET_ROWS = 2_000_000
MAX_SHEET_CELLS = 50_000_000  # up to the last row and column in use
_MIN_INEXACT_NUMBER = 10**SPREADSHEET_DIGITS

type CellIndex = tuple[int, int]  # row and column, from 0
type NumberedRows = Iterator[tuple[int, Sequence[object]]]


@dataclass
class SheetAnnotations:
    """What a sheet says about its cells besides their values.

    Attributes:
        merged_ranges: The first and the last cell of each merged range.
        hidden_rows: The indices of the rows that are hidden or filtered out.
        replacements: Text that takes the place of a cell's stored value.
    """

    merged_ranges: list[tuple[CellIndex, CellIndex]] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    replacements: dict[CellIndex, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Worksheet:
    """One sheet.

    Attributes:
        read_rows: Yields each row's number, from 1, and typed values; it may omit blank rows. By
            the time it is exhausted, it has filled in its argument.
        is_visible: False for a hidden sheet.
    """

    read_rows: Callable[[SheetAnnotations], NumberedRows]
    is_visible: bool = True


type SheetOpener = Callable[[DataFile], Mapping[str, Worksheet]]


def list_sheets_with_data(file: DataFile, open_sheets: SheetOpener) -> list[str]:
    """Return the names of the visible sheets in `open_sheets(file)` that are not blank."""
    return _filter_sheets(file, _open_once(file, open_sheets))


def _filter_sheets(file: DataFile, sheets: Mapping[str, Worksheet]) -> list[str]:
    return [
        name
        for name, sheet in sheets.items()
        if sheet.is_visible and any(_format_rows(file, sheet, SheetAnnotations()))
    ]


def read_sheet(file: DataFile, format_name: str, open_sheets: SheetOpener) -> RawTable:
    """Read the one of `open_sheets(file)` that the spec means. The ledger shows `format_name`."""
    name, rows, width, hidden_count = get_or_compute(
        (file.path.resolve(), file.origin.sheet), lambda: _read_cells(file, open_sheets)
    )
    table = tabulate_rows(
        split_batches(rows, range(1, len(rows) + 1)),
        file,
        SourceLocation("sheet", str(file.path), f"sheet '{name}'"),
        file.make_entry(format_name, name),
        max_rows=len(rows),
        width=width,
    )
    return table.add_diagnostic("hidden_rows", count=hidden_count) if hidden_count else table


def _open_once(file: DataFile, open_sheets: SheetOpener) -> Mapping[str, Worksheet]:
    return get_or_compute(file.path.resolve(), lambda: open_sheets(file))


def _read_cells(file: DataFile, open_sheets: SheetOpener) -> tuple[str, list[Row], int, int]:
    """Return the chosen sheet's name, rows, width and number of hidden rows."""
    sheets = _open_once(file, open_sheets)
    is_named = file.origin.sheet is not None
    name = file.choose_sheet(list(sheets) if is_named else _filter_sheets(file, sheets), "sheet")
    rows, width, annotations = list[Row](), 0, SheetAnnotations()
    for line, row in _format_rows(file, sheets[name], annotations):
        width = max(width, len(row))
        file.validate_cell_count(line, width, MAX_SHEET_CELLS)
        rows += [[] for _ in range(line - 1 - len(rows))]
        rows.append(row)
        if line % 1000 == 0:
            file.progress(0.0)  # the length is unknown, but the callback can cancel the run
    for (row_index, column_index), text in annotations.replacements.items():
        width = max(width, column_index + 1)
        file.validate_cell_count(row_index + 1, width, MAX_SHEET_CELLS)
        rows += [[] for _ in range(row_index + 1 - len(rows))]
        _fill_cells(rows[row_index], column_index, column_index, text)
    _fill_merged_ranges(rows, width, annotations.merged_ranges)
    hidden_count = sum(any(rows[i]) for i in annotations.hidden_rows if 0 <= i < len(rows))
    return name, rows, width, hidden_count


def _fill_cells(row: Row, first: int, last: int, text: str) -> None:
    row += [""] * (last + 1 - len(row))
    row[first : last + 1] = [text] * (last + 1 - first)


def _fill_merged_ranges(
    rows: list[Row], width: int, ranges: list[tuple[CellIndex, CellIndex]]
) -> None:
    """Copy each range's value to all its cells, except across a row that holds nothing else."""
    filled = [
        (range(top, min(bottom + 1, len(rows))), left, min(right, width - 1), rows[top][left])
        for (top, left), (bottom, right) in ranges
        if 0 <= top < len(rows) and 0 <= left < len(rows[top]) and rows[top][left]
    ]
    for row_indices, left, _, text in filled:
        for index in row_indices:
            _fill_cells(rows[index], left, left, text)
    for row_indices, left, right, text in filled:
        for index in row_indices if right > left else ():
            if count_filled(rows[index]) > 1:  # a lone cell is a title or a footnote
                _fill_cells(rows[index], left, right, text)
            elif (left, right) == (0, width - 1) and _is_inside_table(rows, index):
                rows[index] = [f"# {text}"]  # a section heading is skipped like a comment


def _is_inside_table(rows: list[Row], index: int) -> bool:
    return 0 < index < len(rows) - 1 and all(len(rows[i]) > 1 for i in (index - 1, index + 1))


def _format_rows(
    file: DataFile, sheet: Worksheet, annotations: SheetAnnotations
) -> Iterator[tuple[int, Row]]:
    """Yield the number and the text of each row that is not blank."""
    cell_count = 0
    with file.translate_errors("workbook"):
        for line, values in sheet.read_rows(annotations):
            cell_count += len(values)
            if line > MAX_SHEET_ROWS or cell_count > MAX_SHEET_CELLS:
                raise file.make_error(
                    "too_many_cells",
                    f"A sheet passes the limit of {MAX_SHEET_ROWS:,} rows or of "
                    f"{MAX_SHEET_CELLS:,} cells. Remove stray cells, or save the data as CSV.",
                )
            row = ["" if value is None else _format_value(value) for value in values]
            if any(row) and (end := find_row_end(row)):
                yield line, row[:end]


def _format_value(value: object) -> str:
    if type(value) is str and "\0" not in value:
        return value
    if type(value) is int and abs(value) < _MIN_INEXACT_NUMBER:
        return str(value)
    return _format_other_value(value)


@lru_cache(maxsize=2**16, typed=True)
def _format_other_value(value: object) -> str:
    if isinstance(value, float | int) and abs(value) >= _MIN_INEXACT_NUMBER:
        # The digits past the spreadsheet's precision are lost if they are all zeros.
        is_exact = isinstance(value, int) and str(abs(value))[SPREADSHEET_DIGITS:].strip("0")
        return str(value) if is_exact else f"{value:.15g}"
    # At that precision, 0.1 * 30 is 3.
    is_fraction = isinstance(value, float) and not value.is_integer()
    return format_cell(float(f"{value:.15g}") if is_fraction else value)
