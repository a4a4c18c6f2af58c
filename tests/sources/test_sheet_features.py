"""Merged cells, number formats, escapes, stale formulas and hidden rows."""

import openpyxl
import pytest
import xlsxwriter

from tests.sources.support import (
    capture_bytes,
    expect_error,
    get_attributes_by_object,
    get_notes,
    load_file,
    make_ods,
    make_ods_row,
)


def make_workbook(rows, merges=(), edit_sheet=None):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for area in merges:
        workbook.active.merge_cells(area)
    if edit_sheet:
        edit_sheet(workbook.active)
    return capture_bytes(workbook.save)


def write_with_xlsxwriter(rows):
    def write(stream):
        with xlsxwriter.Workbook(stream) as workbook:
            sheet = workbook.add_worksheet()
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)

    return capture_bytes(write)


def test_merged_title_header_and_cells():
    rows = [
        ["Orders"],
        ["id", "Fruit", None, "Tea"],
        [None, "fig", "pear"],
        ["Ann", "x", None, "x"],
        ["Bob", None, "x"],
    ]
    data = make_workbook(rows, ["A1:D1", "A2:A3", "B2:C2", "D2:D3", "B4:C4", "D4:D5"])
    assert get_attributes_by_object(load_file(data, "t.xlsx")) == {
        "Ann": ["Fruit - fig", "Fruit - pear", "Tea"],
        "Bob": ["Fruit - pear", "Tea"],
    }


def make_ods_cell(attributes, text):
    return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"


def test_ods_merged_padded_and_hidden_cells():
    merged = make_ods_cell(
        'office:value-type="float" office:value="7" table:number-rows-spanned="2"', "007"
    )
    hidden = make_ods_row(["Bob", "tea"]).replace("row ", 'row table:visibility="filter" ', 1)
    rows = [["who", "item"], [merged, "tea"], ["<table:covered-table-cell/>", "jam"]]
    loaded = load_file(
        make_ods(S="".join(map(make_ods_row, rows)) + hidden), "t.ods", layout="pairs"
    )
    assert get_attributes_by_object(loaded) == {"007": ["tea", "jam"], "Bob": ["tea"]}
    assert get_notes(loaded)["hidden_rows"]["count"] == 1


def test_ods_error_cell():
    error = make_ods_cell(
        'office:value-type="string" office:string-value="" calcext:value-type="error"', "#NV"
    )
    with expect_error("spreadsheet_error", "cell B2", "#NV"):
        load_file(make_ods(S=[["id", "a"], ["Ann", error]]), "t.ods")


@pytest.mark.parametrize(
    ("number_format", "expected"),
    [
        ("0000000", "0001234"),
        ("000", "1234"),
        ('"ID"000\\-00', "ID012-34"),
        ("0.00", "1234"),
        ("#,##0", "1234"),
    ],
)
def test_id_padded_by_number_format(number_format, expected):
    data = make_workbook(
        [["id", "a"], [1234, 1]],
        edit_sheet=lambda s: setattr(s["A2"], "number_format", number_format),
    )
    assert load_file(data, "t.xlsx").context.objects == (expected,)


def test_hidden_rows_are_read_and_counted():
    rows = [["id", "a"], ["Ann", 1], ["Bob", 1]]
    loaded = load_file(
        make_workbook(rows, edit_sheet=lambda s: setattr(s.row_dimensions[3], "hidden", True)),
        "t.xlsx",
    )
    assert (loaded.context.ones, get_notes(loaded)["hidden_rows"]["count"]) == (2, 1)


def test_escapes_are_decoded_once():
    data = write_with_xlsxwriter([["id", "a"], ["Oslo\r\n", 1], ["a_x0041_b", 1]])
    assert load_file(data, "t.xlsx").context.objects == ("Oslo", "a_x0041_b")


def test_placeholder_formula_results():
    rows = [["id", "a", "b"], ["Ann", 1, "=B2"], ["Bob", 1, "=B3"], ["Total", "=SUM(B2:B3)"]]
    with expect_error("uncalculated_formula", "cell C2"):
        load_file(write_with_xlsxwriter(rows), "t.xlsx")
    assert load_file(write_with_xlsxwriter(rows), "t.xlsx", ignore="b").context.shape == (2, 1)


def test_id_beyond_spreadsheet_precision():
    with expect_error("rounded_id", "cell A2"):
        load_file(write_with_xlsxwriter([["id", "a"], [1234567890123450, 1]]), "t.xlsx")
