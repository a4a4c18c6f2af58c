"""Date serials and trailing minus signs give the same result as dates and negative numbers."""

from datetime import date, timedelta

import pytest

from tests.inference.support import create_draft, make_names, make_rows


def format_serial(serial):
    return str(date(1899, 12, 30) + timedelta(serial))


def draft_column(directory, heading, get_value):
    directory.mkdir(exist_ok=True)
    rows = make_rows(60, id=lambda i: f"p{i}", job=["cook", "nurse"], **{heading: get_value})
    return create_draft(directory, t=rows)


@pytest.mark.parametrize("heading", ["date", "Order Date", "created_at"])
@pytest.mark.parametrize("iso_interval", [2, 100])
def test_date_serials_equal_dates(tmp_path, heading, iso_interval):
    def get_value(index):
        serial = 45123 + 7 * index
        return serial if (index + 1) % iso_interval else format_serial(serial)

    clean = draft_column(tmp_path / "clean", heading, lambda i: format_serial(45123 + 7 * i))
    ones = draft_column(tmp_path, heading, get_value).count_ones("t")
    assert ones == clean.count_ones("t")
    assert ones[f"{heading}<2023-12-03"] == 20


def test_two_date_serials_are_shown_as_dates(tmp_path):
    ones = draft_column(tmp_path, "date", lambda i: 45123 + i % 2).count_ones("t")
    assert ones["date<2023-07-17"] == 30


@pytest.mark.parametrize("heading", ["salary", "sales to date"])
def test_amounts_in_the_range_of_serials_are_numbers(tmp_path, heading):
    assert (
        draft_column(tmp_path, heading, lambda i: 45000 + i).count_ones("t")[f"{heading}<45020"]
        == 20
    )


@pytest.mark.parametrize(
    ("get_value", "reason"),
    [
        (lambda i: 45123.25 + i, "time stamps"),
        (lambda i: 45123 + i if i % 2 else f"{13 + i % 9}/02/2024", "swapped"),
    ],
)
def test_unusable_serials_are_left_out(tmp_path, get_value, reason):
    assert reason in draft_column(tmp_path, "date", get_value).text.partition("Left out 'date'")[2]


def test_date_serials_are_no_pair_column(tmp_path):
    columns = {"wer": make_names("b", 90), "was": make_names("p", 70)}
    rows = make_rows(900, datum=range(44000, 45000, 7), **columns)
    assert create_draft(tmp_path, t=rows).tables["t"]["pair"] == ["wer", "was"]


@pytest.mark.parametrize(
    "get_number", [lambda i: i - 1, lambda i: i % 9 - 3, lambda i: (i - 30) * 2.5]
)
def test_trailing_minus_equals_negative_number(tmp_path, get_number):
    def get_value(index):
        number = get_number(index)
        return f"{-number}-" if number < 0 else number

    draft = draft_column(tmp_path, "balance", get_value)
    assert draft.count_ones("t") == draft_column(
        tmp_path / "clean", "balance", get_number
    ).count_ones("t")
    assert draft.cautions == ""


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("age", ["18-34", "35-64", "65-"]),
        ("maths", ["1", "1-", "2+", "2"]),
        ("mark", ["1", "1-", "2"]),
    ],
)
def test_ranges_and_grades_stay_categories(tmp_path, heading, values):
    ones = draft_column(tmp_path, heading, values).count_ones("t")
    assert ones.keys() >= {f"{heading}={value}" for value in values}


def test_returns_in_a_log_are_no_pairs(tmp_path):
    quantities = ["2", "1-", "3", "0"]
    rows = [[f"c{i // 4}", f"p{i % 7}", quantities[i % 4]] for i in range(40)]
    draft = create_draft(tmp_path, t=[["customer", "product", "quantity"], *rows])
    assert (draft.contexts["t"].ones, draft.cautions) == (20, "")
