"""Workbooks and Parquet files, whose cells have types."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from mrbfa.sources.readers.registry import list_sheet_names
from mrbfa.spec.source import OriginSpec
from tests.sources.support import (
    PEOPLE,
    XLS,
    capture_bytes,
    expect_error,
    get_attributes_by_object,
    get_contents,
    get_entry,
    load_file,
    make_edited_xlsx,
    make_ods,
    make_ods_row,
    make_parquet,
    make_xlsx,
    write_file,
)

AS_TEXT = "id,joined,paid,score\n7,2024-02-01,true,0.3\n007,2023-12-31,false,2\nZoë,,true,1.725\n"
RECORDS = {"layout": "records", "columns": dict.fromkeys(["joined", "paid", "score"], "nominal")}
WORKBOOKS = {
    "t.xlsx": make_xlsx(["Broken"], People=PEOPLE, Empty=[], Broken=[["id", "a"], ["Ann", "#N/A"]]),
    "t.ods": make_ods(["Broken"], People=PEOPLE, Empty=[], Broken=[["id", "a"], ["Ann", "#N/A"]]),
    "t.xls": XLS,
}
GRID = [["id", "a"], ["Ann", 1], ["Bob", 0]]


@pytest.mark.parametrize("name", WORKBOOKS)
def test_workbook_equals_csv(name):
    loaded = load_file(WORKBOOKS[name], name, **RECORDS)
    assert get_contents(loaded) == get_contents(load_file(AS_TEXT, **RECORDS))
    assert (get_entry(loaded).part, get_entry(loaded).header_row) == ("People", 3)


@pytest.mark.parametrize("name", WORKBOOKS)
def test_hidden_and_empty_sheets_are_not_listed(name):
    assert list_sheet_names(
        OriginSpec.parse({"file": write_file(name, WORKBOOKS[name])}), Path()
    ) == ("People",)


@pytest.mark.parametrize("name", WORKBOOKS)
def test_error_value_names_its_cell(name):
    with expect_error("spreadsheet_error", "'Broken', cell B2", "'#N/A'"):
        load_file(WORKBOOKS[name], name, sheet="broken")
    assert get_entry(load_file(WORKBOOKS[name], name, sheet="Broken", missing="#N/A")).missing == {
        "a": 1
    }


def test_sheet_selection():
    workbook = make_xlsx(Staff=GRID, Guests=GRID[:2])
    assert get_attributes_by_object(load_file(workbook, "t.xlsx", sheet="Guests")) == {"Ann": ["a"]}
    with expect_error("ambiguous_sheet", "'Guests'"):
        load_file(workbook, "t.xlsx")
    with expect_error("unknown_sheet", "'Staff'"):
        load_file(workbook, "t.xlsx", sheet="Staf")


def test_error_value_in_unused_column_is_harmless():
    workbook = make_xlsx(S=[["id", "a", "b"], ["Ann", 1, "#REF!"]])
    assert get_attributes_by_object(load_file(workbook, "t.xlsx", ignore="b")) == {"Ann": ["a"]}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("t.xlsx", make_xlsx(S=[*GRID, ["Cy", "=B2"]])),
        ("t.ods", make_ods(S=[*GRID, ["Cy", '<table:table-cell table:formula="of:=[.B2]"/>']])),
    ],
    ids=["xlsx", "ods"],
)
def test_formula_with_no_stored_value(name, data):
    with expect_error("uncalculated_formula", "cell B4"):
        load_file(data, name)


def test_formula_gives_its_stored_value():
    def write(stream):
        with xlsxwriter.Workbook(stream) as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_column(0, 0, ["id", "Ann", "Bob", "Cy"])
            sheet.write_column(0, 1, ["a", 0])
            sheet.write_formula(2, 1, "=1-B2", None, 1)
            sheet.write_formula(3, 1, '=IF(B3,"x","")', None, "x")

    assert get_attributes_by_object(load_file(capture_bytes(write), "t.xlsx")) == {
        "Ann": [],
        "Bob": ["a"],
        "Cy": ["a"],
    }


def test_sheet_that_declares_too_few_rows():
    assert list(
        get_attributes_by_object(load_file(make_edited_xlsx(GRID, "A1:B3", "A1:B2"), "t.xlsx"))
    ) == ["Ann", "Bob"]


def test_integer_stored_as_float():
    workbook = make_edited_xlsx([["id", "a"], [7, 1]], "<v>7</v>", "<v>7.0</v>")
    assert get_attributes_by_object(load_file(workbook, "t.xlsx")) == {"7": ["a"]}


def test_cell_reference_in_offset_table():
    workbook = make_xlsx(S=[[], *([None, None, *row] for row in [*GRID, ["Cy", "?"]])])
    with expect_error("invalid_boolean", "cell D5"):
        load_file(workbook, "t.xlsx")


def test_ods_repeats_and_spaces():
    twice = '<table:table-cell table:number-columns-repeated="2" office:value-type="string">'
    twice += "<text:p>x</text:p>"
    name = '<table:table-cell office:value-type="string">'
    name += '<text:p>A<text:s text:c="2"/><text:span>b</text:span>c</text:p>'
    padding = '<table:table-cell table:number-columns-repeated="16000"/>'
    rows = [
        make_ods_row(["id", "a", "b", "c", padding]),
        make_ods_row([None], repeats=3),
        make_ods_row([name + "</table:table-cell>", None, twice + "</table:table-cell>"]),
        make_ods_row([padding], repeats=1_048_000),
    ]
    assert get_attributes_by_object(load_file(make_ods(S="".join(rows)), "t.ods")) == {
        "A  bc": ["b", "c"]
    }


@pytest.mark.slow
def test_parquet_equals_csv():
    data = make_parquet(
        id=["7", "007", " Zoe\u0308"],
        joined=[date(2024, 2, 1), date(2023, 12, 31), None],
        paid=[True, False, True],
        score=pl.Series([0.3, 2, 1.725], dtype=pl.Float32),
    )
    write_file("a1.parquet", make_parquet(id=["another file"]))
    assert get_contents(load_file(data, "a[1].parquet", **RECORDS)) == get_contents(
        load_file(AS_TEXT, **RECORDS)
    )


@pytest.mark.slow
def test_parquet_types():
    data = make_parquet(
        id=[7.0], at=[datetime(2024, 1, 2)], cost=[Decimal("1.50")], tags=[["a", "b"]]
    )
    columns = {"at": "nominal", "cost": "nominal", "tags": "list"}
    loaded = load_file(data, "t.parquet", layout="records", columns=columns)
    assert get_attributes_by_object(loaded) == {
        "7": ["at=2024-01-02", "cost=1.5", "tags=a", "tags=b"]
    }


@pytest.mark.slow
def test_parquet_error_names_row():
    data = make_parquet(id=["Ann", "Bob"], a=[1, 5])
    with expect_error("invalid_boolean", "Row 2", "'5'"):
        load_file(data, "t.parquet")


@pytest.mark.slow
def test_index_that_pandas_stores_last_names_rows():
    frame = pl.DataFrame({"a": [1, 0], "who": ["Ann", "Bob"]})
    metadata = {"pandas": '{"index_columns": ["who"]}'}
    data = capture_bytes(lambda stream: frame.write_parquet(stream, metadata=metadata))
    assert get_attributes_by_object(load_file(data, "t.parquet")) == {"Ann": ["a"], "Bob": []}
