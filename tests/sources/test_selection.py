"""`where`, `lookup`, `also` and `labels`."""

import pytest

from tests.sources.support import (
    expect_error,
    get_attributes_by_object,
    get_entry,
    get_notes,
    load_file,
    write_file,
)

SALES = """sale,item,status,cost,day,gift
s1,tea,paid,4,2024-01-31 18:00,1
s2,jam,shipped,10,2024-02-01,0
s3,rye,open,3.5,2023-12-31,0
s4,tea,,?,2024-01-01,1
"""
PAIRS = {"layout": "pairs", "missing": "?"}
BUYERS = {"file": "buyers.csv", "key": "sale", "take": "buyer"}


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"status": ["paid", "Shipped"]}, "s1 s2"),
        ({"status": {"not": "open"}}, "s1 s2 s4"),
        ({"cost": {"min": 4}}, "s1 s2"),
        ({"cost": {"min": 3.5, "max": 4}}, "s1 s3"),
        ({"cost": "4.0"}, "s1"),
        ({"day": {"min": "2024-01-01", "max": "2024-01-31"}}, "s1 s4"),
        ({"gift": "yes"}, "s1 s4"),
        ({"item": "tea", "cost": {"max": 9}}, "s1"),
    ],
)
def test_where(where, kept):
    loaded = load_file(SALES, where=where, **PAIRS)
    assert " ".join(loaded.context.objects) == kept
    assert (get_entry(loaded).rows, get_entry(loaded).filtered) == (4, 4 - len(kept.split()))


def test_where_without_matches():
    with expect_error("unknown_where_value", "'paid'"):
        load_file(SALES, where={"status": "payd"}, **PAIRS)
    with expect_error("no_matching_rows"):
        load_file(SALES, where={"cost": {"min": 99}}, **PAIRS)
    notes = get_notes(load_file(SALES, where={"status": ["paid", "sent"]}, **PAIRS))
    assert notes == {"unused_where_value": {"column": "status", "position": 2}}


def test_ledger_lists_filtered_names():
    keys = {"layout": "records", "display": "name", "columns": {"team": "nominal"}}
    loaded = load_file("id,name,team\nu1,Ann,red\nu2,Bob,blue\n", where={"team": "red"}, **keys)
    assert loaded.ledger.filtered_names == ("u2", "Bob")


def test_where_column_is_not_attribute():
    loaded = load_file("id,team,a\nAnn,red,x\nBob,blue,x\n", where={"team": "red"})
    assert get_attributes_by_object(loaded) == {"Ann": ["a"]}


def test_lookup_comes_before_where():
    write_file("buyers.csv", "sale;buyer\ns4;Bob\ns3;Ann\nS2;Bob\ns1;Ann\ns1;Ann\n")
    loaded = load_file(SALES, lookup={"sale": BUYERS}, where={"sale": "Ann"}, **PAIRS)
    assert get_attributes_by_object(loaded) == {"Ann": ["tea", "rye"]}
    used = loaded.ledger.entries[1]
    assert (used.role, used.source, used.rows, used.repeated) == ("lookup", "buyers.csv", 5, 1)


def test_unknown_lookup_key():
    write_file("buyers.csv", "sale,buyer\ns1,Ann\ns2,Bob\ns3,\n")
    with expect_error("unknown_name", "t.csv:5:1:", "'s4'", "buyers.csv"):
        load_file(SALES, lookup={"sale": BUYERS}, **PAIRS)
    loaded = load_file(SALES, lookup={"sale": BUYERS}, unknown="skip", layout="pairs", missing="")
    assert get_attributes_by_object(loaded) == {"Ann": ["tea"], "Bob": ["jam"]}
    counts = (
        get_entry(loaded).unmatched,
        get_entry(loaded).unmatched_names,
        get_entry(loaded).missing,
    )
    assert counts == (1, ("s4",), {"sale": 1})


def test_key_with_two_values():
    write_file("buyers.csv", "sale,buyer\ns1,Ann\ns1,Bob\n")
    with expect_error("conflicting_key", "buyers.csv:3:1:", "'Ann' and 'Bob'"):
        load_file(SALES, lookup={"sale": BUYERS}, **PAIRS)


GRID = "id,a\nAnn,x\nBob,\nCy,x\n"


def test_also_matches_by_name():
    also = [
        {"file": write_file("b.csv", "id,b\nCy,x\nann,\n")},
        {"file": write_file("c.csv", "who,what\nBob,c\n"), "layout": "pairs"},
        {"rows": {"Ann": ["d"]}},
    ]
    loaded = load_file(GRID, also=also)
    assert get_attributes_by_object(loaded) == {"Ann": ["a", "d"], "Bob": ["c"], "Cy": ["a", "b"]}
    assert [entry.role for entry in loaded.ledger.entries] == ["data", "also", "also", "also"]


def test_also_with_unknown_object_or_duplicate_attribute():
    more = {"file": write_file("b.csv", "id,b\nBob,x\nAnne,x\n")}
    with expect_error("unknown_name", "b.csv:3:1:", "'Anne'"):
        load_file(GRID, also=[more])
    loaded = load_file(GRID, also=[more | {"unknown": "skip"}])
    assert (get_attributes_by_object(loaded)["Bob"], loaded.ledger.entries[1].unmatched_names) == (
        ["b"],
        ("Anne",),
    )
    with expect_error("duplicate_attribute", "'a'"):
        load_file(GRID, also=[{"file": "t.csv"}])


def test_labels_do_not_change_names():
    write_file("n.csv", "key,name\nBob,Lee\nAnn,Lee\na,Athlete\n")
    names = {"file": "n.csv", "key": "key", "take": "name"}
    loaded = load_file(GRID, labels={"objects": names, "attributes": names})
    assert loaded.context.get_labels("object") == ("Lee (id Ann)", "Lee (id Bob)", "Cy")
    assert loaded.context.get_labels("attribute") == ("Athlete",)
    assert get_attributes_by_object(loaded) == get_attributes_by_object(load_file(GRID))
    assert get_notes(loaded) == {
        "missing_labels": {"source": "n.csv", "count": 1, "side": "object"}
    }
    assert loaded.ledger.unused_labels == {"a": "Athlete"}
    with expect_error("no_matching_labels"):
        load_file(GRID, labels={"objects": names | {"key": "name", "take": "name"}})
