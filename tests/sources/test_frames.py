"""Parquet files as pandas and pyarrow write them, and frames in memory."""

import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mrbfa.sources.in_memory import make_context
from tests.sources.support import (
    capture_bytes,
    detect_file,
    expect_error,
    get_attributes_by_object,
    load_file,
)

PAIRS = {"layout": "pairs"}


def load_frame(frame, **keys):
    return get_attributes_by_object(load_file(capture_bytes(frame.to_parquet), "t.parquet", **keys))


def load_arrow(arrays, **keys):
    data = capture_bytes(lambda stream: pq.write_table(pa.table(arrays), stream))
    return get_attributes_by_object(load_file(data, "t.parquet", **keys))


@pytest.mark.slow
@pytest.mark.parametrize("index", [[0, 1, 2], [4, 9, 5]])
def test_row_positions_are_not_ids(index):
    pairs = pd.DataFrame({"who": [7, 7, 8], "item": ["a", "b", "a"]}, index=index)
    assert load_frame(pairs, **PAIRS) == {"7": ["a", "b"], "8": ["a"]}
    assert detect_file(capture_bytes(pairs.to_parquet), "t.parquet").raw_table.header == (
        "who",
        "item",
    )
    grid = pd.DataFrame({"who": ["Ann", "Bob", "Cy"], "a": [1, 0, 1]}, index=index)
    assert list(load_frame(grid)) == ["Ann", "Bob", "Cy"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "index", [pd.RangeIndex(10, 16, 2, name="id"), pd.RangeIndex(3), pd.Index([4, 9, 5])]
)
def test_index_names_rows_of_one_hot_frame(index):
    frame = pd.DataFrame({"a": [1, 0, 1], "b": [0, 0, 1]}, index=index)
    assert load_frame(frame) == dict(zip(map(str, index), [["a"], [], ["a", "b"]], strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["Europe/Oslo", "America/Lima", "+05:30"])
def test_timestamp_keeps_local_date(zone):
    times = pd.to_datetime(["2024-01-01 00:00", "2023-12-31 23:30"]).tz_localize(zone)
    frame = pd.DataFrame({"who": ["Ann", "Bob"], "item": "a", "at": times})
    assert load_frame(frame, where={"at": {"min": "2024-01-01"}}, **PAIRS) == {"Ann": ["a"]}


@pytest.mark.slow
def test_uuid_and_binary_text():
    key = uuid.UUID("12345678-9abc-4ef0-9234-56789abcdef0")
    columns = {"id": pa.array([key.bytes], pa.uuid()), "item": pa.array([b"tea"])}
    assert load_arrow(columns, **PAIRS) == {str(key): ["tea"]}


ODD_COLUMNS = {
    "far date": pa.array([2**30], pa.date32()),
    "far time": pa.array([2**62], pa.timestamp("us")),
    "far times": pa.array([[2**62]], pa.list_(pa.timestamp("us"))),
    "long duration": pa.array([2**62], pa.duration("ms")),
    "unknown zone": pa.array([0], pa.timestamp("us", "Mars/Olympus")),
    "wide decimal": pa.array([Decimal(10**45)], pa.decimal256(50, 0)),
    "map": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
    "period": pa.array(pd.period_range("2024-01", periods=1, freq="M").array),
    "interval": pa.array(pd.interval_range(0, 1).array),
    "infinity": pa.array([float("inf")]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ODD_COLUMNS)
def test_odd_unused_column_blocks_nothing(name):
    columns = {"who": ["Ann"], "item": ["tea"], name: ODD_COLUMNS[name]}
    assert load_arrow(columns, **PAIRS) == {"Ann": ["tea"]}


@pytest.mark.slow
def test_unreadable_column_is_rejected_when_used():
    with expect_error("unreadable_value", "'at'"):
        load_arrow({"who": ["Ann"], "at": ODD_COLUMNS["far times"]}, **PAIRS)


@pytest.mark.slow
def test_list_items_may_contain_commas():
    columns = {"id": ["Ann"], "tags": [["Lee, Al", 'a "b", c', "tea"]]}
    assert load_arrow(columns, layout="records", columns={"tags": "list"}) == {
        "Ann": ["tags=Lee, Al", 'tags=a "b", c', "tags=tea"]
    }


@pytest.mark.parametrize("names", [["red", "red"], ["red", None]])
def test_polars_first_column_must_be_unique(names):
    with expect_error("duplicate_id", "'colour'"):
        make_context(pl.DataFrame({"colour": names, "a": [1, 0]}))


def test_grades_may_be_none_or_numpy_values():
    assert make_context(np.eye(2), None).ones == 2
    context = make_context(np.array([[0, 2], [1, 0]]), np.arange(3))
    assert (context.grades, context.incidence.toarray().tolist()) == (
        ("0", "1", "2"),
        [[0, 2], [1, 0]],
    )
