"""Names across sources: letter case, unknown names, tables with no source and `same`."""

import pytest

import mrbfa
from mrbfa.sources.matching import make_same_relation
from mrbfa.sources.names import suggest_names
from tests.sources.support import (
    expect_error,
    get_attributes_by_object,
    get_entry,
    load_file,
    load_relation,
    load_table,
    write_file,
)

PEOPLE, THINGS = ("Ann", "Bob", "Zoë"), ("7", "tent")
PAIRS = {"layout": "pairs"}


def test_relation_is_matched_by_name_not_by_position():
    loaded = load_relation("who,TENT,7.0\n zoe\u0308 ,x,\nAnn,x,\n", PEOPLE, THINGS)
    assert get_attributes_by_object(loaded) == {"Ann": ["tent"], "Bob": [], "Zoë": ["tent"]}
    assert loaded.ledger.unrelated == (("Bob",), ("7",))


@pytest.mark.parametrize(
    ("name", "known"), [("ann", ["Ann", "ANN"]), ("007", ["7"]), ("1.1", ["1.10"])]
)
def test_ambiguous_match_is_rejected(name, known):
    with expect_error("unknown_name", f"'{name}'"):
        load_relation(f"who,tent\n{name},x\n", known, THINGS)


def test_column_of_ids_matches_without_its_padding():
    padded, unpadded = ([f"{i:0{width}}" for i in range(12)] for width in (4, 1))
    for names, known in ((padded, unpadded), (unpadded, padded)):
        text = "who,tent\n" + "".join(f"{name},{'x' * (int(name) == 7)}\n" for name in names[::-1])
        loaded = get_attributes_by_object(load_relation(text, known, THINGS))
        assert [name for name, things in loaded.items() if things] == [known[7]]
    with expect_error("unknown_name", "'7'"):
        load_relation("who,tent\n0007,x\n7,x\n", padded, THINGS)


def test_different_number_is_not_suggested():
    assert suggest_names(["M003", "M20"], ("M200",)) == [None, "M200"]


def test_case_within_one_source():
    text = "who,what\nAnn,tent\nANN,boots\n"
    with expect_error("ambiguous_case", "`case: fold`"):
        load_file(text, **PAIRS)
    assert get_attributes_by_object(load_file(text, case="fold", **PAIRS)) == {
        "Ann": ["tent", "boots"]
    }
    assert get_attributes_by_object(load_file(text, case="keep", **PAIRS)) == {
        "Ann": ["tent"],
        "ANN": ["boots"],
    }


def test_folding_merges_rows_and_columns_of_grid():
    loaded = load_file("id,a,A,b\nAnn,,x,\nann,,,x\n", case="fold")
    assert (get_attributes_by_object(loaded), get_entry(loaded).repeated) == (
        {"Ann": ["a", "b"]},
        1,
    )


UNKNOWN_NAMES = "who,what\nAnn,tent\nBobb,tent\nBobb,7\nEve,7\nAnn,tnet\n"


def test_unknown_name_error():
    with expect_error("unknown_name", "r.csv:3:1:", "'Bob'?", "r.csv:6:5:", "'tent'?", "2 names"):
        load_relation(UNKNOWN_NAMES, PEOPLE, THINGS, **PAIRS)


def test_unknown_skip_drops_and_lists_them():
    loaded = load_relation(UNKNOWN_NAMES, PEOPLE, THINGS, unknown="skip", **PAIRS)
    assert get_attributes_by_object(loaded) == {"Ann": ["tent"], "Bob": [], "Zoë": []}
    assert (get_entry(loaded).unmatched, get_entry(loaded).unmatched_names) == (
        4,
        ("Bobb", "Eve", "tnet"),
    )


def test_unknown_skip_does_not_hide_wrong_column():
    with expect_error("no_matching_names", "'Eve'"):
        load_relation("who,what\nEve,tent\n", PEOPLE, THINGS, unknown="skip", **PAIRS)


def test_swapped_sides():
    with expect_error("swapped_sides"):
        load_relation("what,who\ntent,Ann\n", PEOPLE, THINGS, **PAIRS)


def test_inline_rows():
    assert get_attributes_by_object(load_table(rows={"Bob": [], "Ann": ["b", " a"]})) == {
        "Bob": [],
        "Ann": ["b", "a"],
    }
    with expect_error("duplicate_id", "'Ann'"):
        load_table(rows={"Ann": [], "Ann ": []})


def run_spec(tables, **relations):
    for keys in relations.values():
        keys["type"] = "object-object"
    spec = {"version": 1, "link": {"approach": "wide"}, "tables": tables, "relations": relations}
    return mrbfa.run(spec)


@pytest.mark.slow
def test_table_with_no_source_has_one_factor_for_each_name():
    tables = {"people": {"rows": {"Ann": ["a"]}}, "inns": {"rows": {"Ship": ["b"]}}, "food": {}}
    result = run_spec(
        tables,
        likes={"from": "people", "to": "food", "rows": {"Ann": ["Thai", "Greek"]}},
        cooks={"from": "inns", "to": "food", "rows": {"Ship": ["thai", "Cuban"]}},
    )
    factors = [(list(f.extent), list(f.intent)) for f in result.tables["food"].factors]
    assert factors == [([name], [name]) for name in ("Thai", "Greek", "Cuban")]


@pytest.mark.slow
def test_label_is_never_matched():
    names = {"file": write_file("n.csv", "id,name\n1,Ann\n"), "key": "id", "take": "name"}
    tables = {"people": {"rows": {"1": ["a"]}, "labels": {"objects": names}}, "food": {}}
    likes = {"from": "people", "to": "food", "rows": {"Ann": ["Thai"]}}
    with expect_error("unknown_name", "'Ann'"):
        run_spec(tables, likes=likes)


@pytest.mark.slow
def test_same_pairs_equal_names_and_lists_others():
    tables = {
        "accounts": {"rows": {"root": ["a"], "bob": ["b"], "Ann": ["c"]}},
        "staff": {"rows": {"Ann": ["d"], "Bob": ["e"], "Cy": ["f"]}},
    }
    result = run_spec(tables, own={"from": "accounts", "to": "staff", "same": True})
    assert result.relations["own"].ledger.unrelated == (("root",), ("Cy",))
    paired = make_same_relation(*(tuple(keys["rows"]) for keys in tables.values()))
    assert get_attributes_by_object(paired) == {"root": [], "bob": ["Bob"], "Ann": ["Ann"]}
