"""Parquet files, with the row index that pandas stores in them."""

import json
import subprocess
import sys
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl

from mrbfa.core.names import NameIndex
from mrbfa.sources.columns import TextColumn, format_cell
from mrbfa.sources.locations import SourceLocation
from mrbfa.sources.names import are_integers
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.cells import is_boolean
from mrbfa.sources.readers.files import MAX_CELLS, DataFile
from mrbfa.sources.readers.formats import parquet_decoder
from mrbfa.sources.spreadsheet_values import UNREADABLE_VALUE

_UNNAMED_INDEX = "__index_level_0__"
# Text of these types is formatted again, so that 7.0 is 7 as in every other source.
_PARSERS: dict[object, Callable[[str], object]] = {
    pl.Float16: float,
    pl.Float32: float,
    pl.Float64: float,
    pl.Decimal: Decimal,
    pl.Datetime: datetime.fromisoformat,
}


def read_file(file: DataFile) -> RawTable:
    """Return the table in `file`, with any pandas index that names the rows first."""
    data = file.read_bytes()
    with file.translate_errors("Parquet file"):
        summary, frame = _decode_in_subprocess(data, file)
        columns = {name: _convert_column(frame, name) for name in summary["names"]}
        index: dict[str, range | TextColumn] = {}
        for level in summary["index"]:
            if isinstance(level, dict):  # a RangeIndex, which is stored as its bounds
                numbers = range(level["start"], level["stop"], level["step"])
                name = _UNNAMED_INDEX if level["name"] is None else str(level["name"])
                if len(numbers) == summary["height"] and name not in columns:
                    index[name] = numbers
            elif level in columns:
                index[level] = columns.pop(level)
    if _UNNAMED_INDEX in index and _is_row_position(index[_UNNAMED_INDEX], columns, file):
        del index[_UNNAMED_INDEX]
    columns = {
        name: TextColumn.from_texts(list(map(str, level))) if isinstance(level, range) else level
        for name, level in index.items()
    } | columns
    location = SourceLocation("rows", str(file.path))
    return RawTable.from_columns(
        list(columns), list(columns.values()), location, file.make_entry("parquet")
    )


def _is_row_position(
    index: range | TextColumn, columns: dict[str, TextColumn], file: DataFile
) -> bool:
    """Whether pandas' unnamed `index` is not needed to name the rows."""
    if not columns or not (isinstance(index, range) or are_integers(index.values)):
        return False
    heading, first = next(iter(columns.items()))
    if file.layout == "pairs" or (
        file.has_keys("id") and file.source and file.source.id != _UNNAMED_INDEX
    ):
        return True
    is_unique = len(first.values) == len(first.codes)
    if file.layout == "records" and file.source:
        return not NameIndex(list(file.source.columns)).find_all(heading) and (
            is_unique or isinstance(index, range)
        )
    if file.has_keys("at_least", "grades") and not is_unique:
        return False
    return not all(map(is_boolean, filter(None, first.values)))


def _decode_in_subprocess(data: bytes, file: DataFile) -> tuple[dict[str, Any], pl.DataFrame]:
    command = [sys.executable, "-P", parquet_decoder.__file__, str(MAX_CELLS)]
    process = subprocess.run(command, input=data, capture_output=True)
    if process.returncode:
        raise ValueError("it is corrupt, or too large for the available memory")
    line, _, table = process.stdout.partition(b"\n")
    if "error" in (summary := json.loads(line)):
        raise ValueError(summary["error"])
    file.validate_cell_count(summary["height"], len(summary["names"]))
    return summary, pl.read_ipc(table)


def _convert_column(frame: pl.DataFrame, name: str) -> TextColumn:
    """Return the column `name` as text. One that cannot be converted is an error only if used."""
    try:
        return _convert_series(frame.get_column(name))
    except ArithmeticError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException:
        return TextColumn((UNREADABLE_VALUE,), np.zeros(frame.height, np.uint8))


def _convert_series(series: pl.Series) -> TextColumn:
    if isinstance(series.dtype, pl.BaseExtension):
        series = series.ext.storage()
    dtype = series.dtype
    if dtype == pl.Binary:
        return TextColumn.from_texts([_format_bytes(value or b"") for value in series.to_list()])
    if dtype.is_nested() or dtype == pl.Duration:
        return TextColumn.from_texts(list(map(format_cell, series.to_list())))
    texts = series.cast(pl.String).fill_null("")
    values = texts.unique(maintain_order=True)
    column = TextColumn(
        tuple(values.to_list()), texts.cast(pl.Enum(values)).to_physical().to_numpy()
    )
    if (parse := _PARSERS.get(dtype.base_type())) is None:
        return column.normalize_values()
    return column.rename_values([value and format_cell(parse(value)) for value in column.values])


def _format_bytes(value: bytes) -> str:
    """Some writers store text as bytes, and polars does not report the UUID annotation."""
    text = value.decode("utf-8", "surrogateescape")
    if text.isprintable():
        return text
    return str(UUID(bytes=value)) if len(value) == 16 else value.hex()
