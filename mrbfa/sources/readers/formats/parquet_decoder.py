"""A script that decodes Parquet, since polars aborts the whole process on some corrupt files.

It takes the file on standard input, and the maximum number of cells as its argument. It writes a
line of JSON and then, on success, the readable columns in Arrow's IPC format.
"""

import json
import os
import re
import sys
from contextlib import suppress
from datetime import timedelta
from io import BytesIO

import polars as pl


def _decode_file(data: bytes, max_cells: int, output: BytesIO) -> dict[str, object]:
    scan = pl.scan_parquet(data)
    names = scan.collect_schema().names()
    height = scan.select(pl.len()).collect().item()
    index = json.loads(pl.read_parquet_metadata(data).get("pandas", "{}")).get("index_columns")
    if height * len(names) <= max_cells:
        columns = []
        for series in _collect_columns(scan, len(names)):
            with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
                columns.append(_to_local_time(series))
        pl.DataFrame(columns).write_ipc(output, compression="lz4")
    return {"height": height, "names": names, "index": index or []}


def _to_local_time(series: pl.Series) -> pl.Series:
    if not isinstance(series.dtype, pl.Datetime) or not series.dtype.time_zone:
        return series
    # polars has no time zone for an offset such as +05:30.
    if match := re.fullmatch(r"([+-])(\d\d):(\d\d)", series.dtype.time_zone):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3])) * int(f"{match[1]}1")
        return series.to_physical().cast(pl.Datetime(series.dtype.time_unit)) + offset
    return series.dt.replace_time_zone(None)


def _collect_columns(scan: pl.LazyFrame, count: int) -> pl.DataFrame:
    try:
        return scan.collect()
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:
        columns = []
        for index in range(count):
            with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
                columns.append(scan.select(pl.nth(index)).collect().to_series())
        if not columns:
            raise
        return pl.DataFrame(columns)


if __name__ == "__main__":
    os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"  # or one column aborts the whole read
    table = BytesIO()
    try:
        summary = _decode_file(sys.stdin.buffer.read(), int(sys.argv[1]), table)
    except Exception as error:
        summary = {"error": str(error)}
    sys.stdout.buffer.writelines([json.dumps(summary).encode(), b"\n", table.getvalue()])
