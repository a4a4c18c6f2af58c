"""`layout: records`: every scale and option."""

import pytest

from tests.sources.support import (
    expect_error,
    get_attributes_by_object,
    get_entry,
    get_notes,
    load_file,
)


def load_records(values, scale, **keys):
    rows = "".join(f'r{i},"{value}"\n' for i, value in enumerate(values))
    return load_file(f"id,c\n{rows}", layout="records", columns={"c": scale}, **keys)


def scale_values(values, scale, **keys):
    return list(get_attributes_by_object(load_records(values, scale, **keys)).values())


def test_nominal():
    loaded = load_records(["red", "blue", "", "red", "?"], "nominal", missing="?")
    assert list(get_attributes_by_object(loaded).values()) == [
        ["c=red"],
        ["c=blue"],
        [],
        ["c=red"],
        [],
    ]
    assert (loaded.context.attributes, get_entry(loaded).missing) == (("c=red", "c=blue"), {"c": 2})


def test_flag():
    assert scale_values(["Yes", "no", "", "1"], "flag") == [["c"], [], [], ["c"]]
    assert scale_values(["ja", "nein"], {"scale": "flag", "recode": {"ja": "y", "nein": "n"}})[
        0
    ] == ["c"]
    with expect_error("invalid_boolean", "t.csv:3:4:", "'tak'"):
        load_records(["x", "tak"], "flag")


def test_list():
    scale = {"scale": "list", "separator": "|", "recode": {"SF": "Sci-Fi"}}
    loaded = scale_values(["Comedy | SF|", "Sci-Fi|Sci-Fi", "?|Comedy", ""], scale, missing="?")
    assert loaded == [["c=Comedy", "c=Sci-Fi"], ["c=Sci-Fi"], ["c=Comedy"], []]


def test_list_options_may_hold_separator():
    scale = {"scale": "list", "options": ["Yes, often", "Yes, often, at home"]}
    loaded = scale_values(["Bus, Yes, often", "Yes, often, at home, Bus", "Yes"], scale)
    assert loaded == [["c=Bus", "c=Yes, often"], ["c=Bus", "c=Yes, often, at home"], ["c=Yes"]]


def test_bins_start_at_their_cuts():
    loaded = load_records([17.9, 18, 34, 35, ""], {"scale": "bins", "cuts": [18, 35]})
    assert list(get_attributes_by_object(loaded).values()) == [
        ["c<18"],
        ["18<=c<35"],
        ["18<=c<35"],
        ["c>=35"],
        [],
    ]
    [bins] = get_entry(loaded).bins
    assert (bins.column, bins.cuts, bins.sizes) == ("c", ("18", "35"), (1, 2, 1))


def test_bins_by_count_are_quantiles():
    [bins] = get_entry(
        load_records([9, 10, 100, 1, 2, 3, 20, 30, 8], {"scale": "bins", "count": 3})
    ).bins
    assert (bins.cuts, bins.sizes) == (("8", "20"), (3, 3, 3))


def test_bins_of_dates():
    days = ["2024-03-01", "2 Jan 2023", "2024-12-31 10:00", "25.06.2023"]
    early, late = ["c<2024-03-01"], ["c>=2024-03-01"]
    assert scale_values(days, {"scale": "bins", "count": 2}) == [late, early, late, early]


def test_ties_and_empty_bins_get_diagnostics():
    assert (
        get_notes(load_records([1, 1, 1, 1, 2], {"scale": "bins", "count": 4}))["fewer_bins"][
            "count"
        ]
        == 2
    )
    assert (
        get_notes(load_records([1, 2], {"scale": "bins", "cuts": [2, 9]}))["empty_bins"]["count"]
        == 1
    )


@pytest.mark.parametrize(
    ("direction", "expected"),
    [
        ("both", [["c<=low", "c<=mid"], ["c>=mid", "c<=mid"], ["c>=mid", "c>=high"], []]),
        ("up", [[], ["c>=mid"], ["c>=mid", "c>=high"], []]),
        ("down", [["c<=low", "c<=mid"], ["c<=mid"], [], []]),
    ],
)
def test_ordinal(direction, expected):
    scale = {"scale": "ordinal", "order": ["low", "mid", "high"], "direction": direction}
    assert scale_values(["low", "Mid", "high", ""], scale) == expected


def test_as_and_recode():
    scale = {"scale": "nominal", "as": "city", "recode": {"slp": "San Luis Potosi"}}
    assert scale_values(["SLP", "San Luis Potosi"], scale) == [["city=San Luis Potosi"]] * 2


@pytest.mark.parametrize(
    ("values", "scale", "expected"),
    [
        ([1, "n/a"], {"scale": "bins", "count": 2}, ("invalid_number", "t.csv:3:4:", "'n/a'")),
        ([1, 1], {"scale": "bins", "count": 2}, ("constant_column",)),
        ([1], {"scale": "bins", "cuts": [5, 2]}, ("unsorted_cuts", "'5', '2'")),
        ([1], {"scale": "bins", "cuts": ["few"]}, ("invalid_number", "'few'")),
        (
            ["top"],
            {"scale": "ordinal", "order": ["a", "b"]},
            ("value_not_in_order", "t.csv:2:4:", "'top'"),
        ),
        (["Mexico", "mexico"], "nominal", ("ambiguous_case", "t.csv:3:4:", "'mexico'")),
    ],
)
def test_invalid_input_errors(values, scale, expected):
    with expect_error(*expected):
        load_records(values, scale)


PEOPLE = 'name,key,"Your\njob",age\nAnn,k1,cook,30\nAnn,k2,pilot,17\n,k3,cook,40\n'
JOBS = {"layout": "records", "columns": {"Your job": {"scale": "nominal", "as": "job"}}}


def test_id_and_display():
    loaded = load_file(PEOPLE, id="key", display="name", **JOBS)
    assert get_attributes_by_object(loaded) == {
        "k1": ["job=cook"],
        "k2": ["job=pilot"],
        "k3": ["job=cook"],
    }
    assert loaded.context.get_labels("object") == ("Ann (id k1)", "Ann (id k2)", "k3")


def test_numbered_rows_keep_their_numbers_under_where():
    assert load_file(PEOPLE, id="row", where={"age": {"min": 18}}, **JOBS).context.objects == (
        "1",
        "3",
    )


def test_unknown_and_conflicting_columns():
    keys = {"layout": "records", "id": "key"}
    with expect_error("unknown_column", "'age'"):
        load_file(PEOPLE, columns={"agee": "nominal"}, **keys)
    columns = {name: {"scale": "flag", "as": "c"} for name in "ab"}
    with expect_error("duplicate_attribute", "`as`"):
        load_file("key,a,b\nk,x,x\n", columns=columns, **keys)
