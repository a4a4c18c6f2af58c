"""Date serials and trailing minus signs are converted only where a spec compares quantities."""

import pytest

from tests.sources.support import expect_error, get_attributes_by_object, load_file

DAYS = "id,day\nAnn,45123\nBob,45124.5\nCy,2023-07-18\n"


def load_bins(text, cuts, **keys):
    heading = text.partition("\n")[0].split(",")[1]
    columns = {heading: {"scale": "bins", "cuts": cuts}}
    return load_file(text, layout="records", columns=columns, **keys)


def test_serials_are_dates_beside_date_cuts_or_bounds():
    assert get_attributes_by_object(load_bins(DAYS, ["2023-07-17"]))["Bob"] == ["day>=2023-07-17"]
    loaded = load_file(DAYS, layout="pairs", where={"day": {"max": "2023-07-17"}})
    assert loaded.context.objects == ("Ann", "Bob")


def test_serials_are_numbers_beside_number_cuts():
    loaded = load_bins("id,day\nAnn,45123\nBob,45124\n", [45124])
    assert get_attributes_by_object(loaded) == {"Ann": ["day<45124"], "Bob": ["day>=45124"]}


@pytest.mark.parametrize("row", ["Di,2023", "Di,13/02/2024"])
def test_years_and_partly_converted_dates_are_rejected(row):
    with expect_error("invalid_date"):
        load_bins(f"{DAYS}{row}\n", ["2023-07-17"])


def test_trailing_minus_is_negative_unless_missing():
    text = "id,net\nAnn,2.50-\nBob,4\n"
    assert get_attributes_by_object(load_bins(text, [0]))["Ann"] == ["net<0"]
    assert get_attributes_by_object(load_bins(text, [0], missing="2.50-"))["Ann"] == []
    assert get_attributes_by_object(load_file(text, at_least=1)) == {"Ann": [], "Bob": ["net"]}


def test_open_range_is_not_negative():
    with expect_error("invalid_number", "65-"):
        load_bins("id,age\nAnn,65-\nBob,40\n", [50])
