"""Numbers and dates in each spelling, and a message where one has two meanings."""

import pytest

from tests.sources.support import expect_error, get_entry, load_file, make_xlsx

BINS = {"scale": "bins", "count": 20}


def get_cuts(*values, separator=",", name="t.csv", **keys):
    """Each value but the lowest, as it was understood."""
    rows = [["id", "c"], *([f"r{i}", value] for i, value in enumerate(values))]
    text = "".join(f'{who}{separator}"{value}"\n' for who, value in rows)
    data = text if name == "t.csv" else make_xlsx(S=rows)
    return (
        get_entry(load_file(data, name, layout="records", columns={"c": BINS}, **keys)).bins[0].cuts
    )


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *((text, "1234.5") for text in ("1234,5", "1,234.5", "1.234,50", "1\u00a0234,5")),
        *((text, "1234.5") for text in ("1'234.5", "$1,234.50", "1234,50 €", "1.2345E+3")),
        *((text, "-3") for text in ("\u22123", "(3)", "-3,0")),
        *((text, "0.125") for text in ("12.5%", "0,125", ".125")),
        ("1.234.567", "1234567"),
    ],
)
def test_numbers(text, number):
    assert get_cuts(-99, text) == (number,)


@pytest.mark.parametrize(
    "text",
    [
        *("2024-02-13", "2024/2/13", "13/02/2024", "2/13/2024", "13.02.2024", "13-Feb-2024"),
        *("February 13, 2024", "Tue, 13th Feb 2024", "2024-02-13T00:00:00+01:00"),
        "2/13/2024 12:00 AM",
    ],
)
def test_dates(text):
    assert get_cuts("1999-01-01", text) == ("2024-02-13",)


def test_ambiguous_date():
    with expect_error("ambiguous_date", "t.csv:3:4:", "2024-02-01 or 2024-01-02"):
        get_cuts("1999-01-01", "01/02/2024")
    assert get_cuts("1999-01-01", "01/02/2024", dates="month-first") == ("2024-01-02",)
    assert get_cuts("25/12/1999", "01/02/2024") == ("2024-02-01",)
    with expect_error("ambiguous_date"):
        get_cuts("25/12/1999", "12/25/1999", "01/02/2024")
    with expect_error("invalid_date", "`dates: month-first`"):
        get_cuts("25/12/1999", "01/02/2024", dates="month-first")


@pytest.mark.parametrize("text", ["2024-02-30", "2024-02-13 14:00 am"])
def test_invalid_dates(text):
    with expect_error("invalid_date", "t.csv:3:4:", text):
        get_cuts("1999-1-1", text)


def test_ambiguous_number():
    with expect_error("ambiguous_number", "t.csv:3:4:", "'1,234'"):
        get_cuts(0, "1,234")
    with expect_error("ambiguous_number"):
        get_cuts(0, "1.234", separator=";")
    assert (
        get_cuts(0, "1.234")
        == get_cuts(0, "1,234", decimal=",")
        == get_cuts("0,5", "1,234")
        == ("1.234",)
    )
    assert get_cuts(0, "1,234", decimal=".") == get_cuts("0,5", "1.234") == ("1234",)


@pytest.mark.parametrize("point", ".,")
def test_other_columns_resolve_decimal_separator(point):
    text = "id;height;fee\nAnn;1.651;12.5\nBob;1.802;20\n".replace(".", point)
    loaded = load_file(text, layout="records", columns={"height": BINS, "fee": BINS})
    assert get_entry(loaded).bins[0].cuts == ("1.802",)
    # Only columns that are read as numbers count, since 12,5 may be a list of two codes.
    with expect_error("ambiguous_number"):
        load_file(text, layout="records", columns={"height": BINS, "fee": "list"})


def test_stored_numbers_and_text_do_not_resolve_each_other():
    workbook = {"name": "t.xlsx"}
    assert (
        get_cuts(0, 1.725, **workbook) == get_cuts(0, 1.725, decimal=",", **workbook) == ("1.725",)
    )
    with expect_error("ambiguous_number", "cell B3"):
        get_cuts("0,5", 1.725, **workbook)
    with expect_error("ambiguous_number", "cell B3"):
        get_cuts(0.5, "1,725", **workbook)
    assert (
        get_cuts("0,5", 1.725, decimal=".", **workbook)
        == get_cuts("0,5", "1,725", **workbook)
        == ("1.725",)
    )
