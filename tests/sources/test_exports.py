"""Synthetic tables as pandas, R, database clients and spreadsheet libraries save them."""

import openpyxl
import pandas as pd
import pytest
import xlwt

from tests.sources.support import (
    capture_bytes,
    detect_file,
    expect_error,
    get_attributes_by_object,
    get_notes,
    load_file,
)

HEADER = ["person", "tent", "rope", "map"]
ROWS = [["Ann", 1, 0, 1], ["Bob", 0, 1, 1], ["Cy", 1, 1, 0], ["Di", 0, 0, 1]]
EXPECTED = {"Ann": ["tent", "map"], "Bob": ["rope", "map"], "Cy": ["tent", "rope"], "Di": ["map"]}
FRAME = pd.DataFrame(ROWS, columns=HEADER)
CLEAN = FRAME.to_csv(index=False)
PAIRS = FRAME.melt("person", var_name="item")


def insert_below_header(line):
    return CLEAN.replace("map\n", f"map\n{line}\n")


def make_xls(rows, id_format="General", hidden_row=None):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    for index, (name, *values) in enumerate(rows):
        sheet.write(index, 0, name, xlwt.easyxf(num_format_str=id_format))
        sheet.row(index).hidden = index == hidden_row
        for column, value in enumerate(values, 1):
            sheet.write(index, column, value)
    return capture_bytes(book.save)


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        FRAME.set_axis([1, 4, 7, 8]).to_csv(),
        FRAME.reset_index(names="Unnamed: 0").to_csv(),
        insert_below_header("------,----,----,---"),
        insert_below_header("--------+------+------+-----").replace(",", " | ") + "(4 rows)\n",
        insert_below_header("string,int,int,int"),
        insert_below_header("#name,#item+tent,#item+rope,#item+map"),
        CLEAN + "\x1a",
        CLEAN.replace("Ann", '="Ann"'),
        CLEAN.replace("1", "ja").replace("0", "nein"),
        CLEAN.replace("1", "Checked").replace("0", "Unchecked"),
    ],
)
def test_text_equals_the_clean_file(text):
    assert get_attributes_by_object(load_file(text)) == EXPECTED
    table = detect_file(text).raw_table
    assert (list(table.header), list(table.columns[0].values)) == (HEADER, list(EXPECTED))


def test_index_that_the_spec_names_is_kept():
    assert load_file(FRAME.to_csv(), ignore=["person"]).context.objects == ("0", "1", "2", "3")


def test_index_name_below_two_header_rows_is_no_object():
    pivot = PAIRS.pivot_table(index="person", columns="item", values=["value"])
    for data, name in ((pivot.to_csv(), "t.csv"), (capture_bytes(pivot.to_excel), "t.xlsx")):
        context = load_file(data, name).context
        assert (list(context.objects), context.ones) == (list(EXPECTED), 7)


@pytest.mark.parametrize("name", ["t.txt", "t.dat"])
def test_matrix_below_its_dimensions(name):
    text = "2 3\n1 0 1\n0 1 1\n"
    assert get_attributes_by_object(load_file(text, name)) == {"1": ["1", "3"], "2": ["2", "3"]}
    assert [len(column.values) for column in detect_file(text, name).raw_table.columns][:2] == [
        2,
        3,
    ]


def test_repeated_header_is_not_read_as_a_pair():
    with expect_error("repeated_header"):
        load_file("person,item\nAnn,tent\nAnn,map\nperson,item\nBob,map\n")


def test_all_pairs_with_unfamiliar_yes_and_no():
    text = PAIRS.assign(value=PAIRS.value.map({1: "tak", 0: "nie"})).to_csv(index=False)
    with expect_error("unread_value_column", "value"):
        load_file(text, layout="pairs")


@pytest.mark.parametrize("encoding", ["mac_roman", "cp850"])
def test_macintosh_and_dos_encodings(encoding):
    names = ("Müller", "Jürgen", "Käse", "Größe", "Köln", "Bäcker")
    text = "id,a\n" + "".join(f"{name},x\n" for name in names)
    assert load_file(text.encode(encoding)).context.objects == names


def test_merged_section_heading_is_no_object():
    book = openpyxl.Workbook()
    for row in (HEADER, ["Juniors"], *ROWS[:2], ["Seniors"], *ROWS[2:]):
        book.active.append(row)
    book.active.merge_cells("A2:D2")
    book.active.merge_cells("A5:D5")
    assert get_attributes_by_object(load_file(capture_bytes(book.save), "t.xlsx")) == EXPECTED


@pytest.mark.parametrize("id_format", ["0000", "0000;@"])
def test_xls_padded_ids_and_hidden_rows(id_format):
    loaded = load_file(make_xls([HEADER, [7, 1, 0, 1], [12, 0, 1, 1]], id_format, 2), "t.xls")
    assert loaded.context.objects == ("0007", "0012")
    assert get_notes(loaded)["hidden_rows"]["count"] == 1


def test_xls_uncalculated_formula():
    with expect_error("uncalculated_formula", "D2"):
        load_file(make_xls([HEADER, ["Ann", 1, 0, xlwt.Formula("B2")], ROWS[1]]), "t.xls")
