"""Cells that are more than yes or no: `at_least`, `grades` and `among`."""

import pytest

from tests.sources.support import (
    expect_error,
    get_attributes_by_object,
    get_contents,
    get_entry,
    load_file,
    load_relation,
    make_xlsx,
    write_file,
)

WORDS = ["never", "sometimes", "often"]
RATINGS = "user,film,stars\nAnn,Up,4.5\nAnn,Heat,2\nBob,Heat,4\nBob,Up,\n"
PAIRS = {"layout": "pairs", "value": "stars"}


def test_at_least():
    assert get_attributes_by_object(load_file("id,a,b\nAnn,2,1.9\nBob,,10\n", at_least=2)) == {
        "Ann": ["a"],
        "Bob": ["b"],
    }
    assert get_attributes_by_object(load_file(RATINGS, at_least=4, **PAIRS)) == {
        "Ann": ["Up"],
        "Bob": ["Heat"],
    }


def test_grades_in_grid():
    loaded = load_file(
        "id,a,b\nAnn,Often,never\nBob,?,sometimes\nCy,,\n", grades=WORDS, missing="?"
    )
    assert get_contents(loaded)[2] == [[2, 0], [0, 1], [0, 0]]
    assert (loaded.context.grades, get_entry(loaded).missing) == (tuple(WORDS), {"a": 1, "b": 1})


def test_grades_in_pairs_match_numbers_by_value():
    text = 'user,film,stars\nAnn,Up,"0,50"\nAnn,Heat,1.0\nAnn,Up,.5\nBob,Up,0\n'
    loaded = load_file(text, grades=[0, 0.5, 1], **PAIRS)
    assert (get_contents(loaded)[2], get_entry(loaded).repeated) == ([[1, 2], [0, 0]], 1)


@pytest.mark.parametrize(
    ("data", "name", "keys", "location"),
    [
        ("id,a,b\nAnn,never,always\n", "t.csv", {}, "t.csv:2:11"),
        ("who,what,b\nAnn,a,never\nAnn,c,always\n", "t.csv", PAIRS | {"value": "b"}, "t.csv:3:7"),
        (make_xlsx(S=[["id", "b"], ["Ann", "always"]]), "t.xlsx", {}, "t.xlsx: Sheet 'S', cell B2"),
    ],
    ids=["cross", "pairs", "workbook"],
)
def test_value_outside_grades_names_its_cell(data, name, keys, location):
    with expect_error("invalid_grade", location, "'always'"):
        load_file(data, name, grades=WORDS, **keys)


def test_pair_with_two_grades():
    with expect_error("conflicting_values", "t.csv:6:8:", "'4.5' in row 2"):
        load_file(RATINGS + "Ann,Up,2\n", grades=[2, 4, 4.5], **PAIRS)


def test_folding_case_never_merges_two_grades():
    with expect_error("conflicting_values"):
        load_file("id,a\nAnn,never\nANN,often\n", grades=WORDS, case="fold")


def test_boolean_also_maps_to_highest_grade():
    also = [{"file": write_file("more.csv", "id,b\nAnn,x\n")}]
    assert get_contents(load_file("id,a\nAnn,sometimes\n", grades=WORDS, also=also))[2] == [[1, 2]]
    also = [{"file": write_file("more.csv", "id,b\nAnn,1\n"), "grades": [0, 1, 2]}]
    with expect_error("conflicting_grades"):
        load_file("id,a\nAnn,often\n", grades=WORDS, also=also)


def test_among_listed_keeps_which_pairs_are_known():
    sides = ["Bob", "Ann"], ["Up", "Heat"]
    context = load_relation(RATINGS, *sides, at_least=4, among="listed", **PAIRS).context
    assert context.incidence.toarray().tolist() == [[0, 1], [1, 0]]
    assert context.listed.toarray().tolist() == [[0, 1], [1, 1]]
    assert load_relation(RATINGS, *sides, at_least=4, among="all", **PAIRS).context.listed is None
