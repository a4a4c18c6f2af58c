"""Section headings are not objects, and objects with no attribute are kept."""

import pytest

from tests.sources.support import (
    detect_file,
    expect_error,
    get_contents,
    get_entry,
    get_notes,
    load_file,
    make_xlsx,
)

TICKS = ["x,,x", "x,x,", ",x,x", "x,,", ",x,", ",,x"]
BITS = ["1,0,1", "1,1,0", "0,1,1", "1,0,0", "0,1,0", "0,0,1"]
RECORDS = ["red,4,y", "red,4,n", "tan,2,y", "tan,2,n", "red,2,y", "tan,4,n"]
NAMES = ["Dog", "Cat", "Bat", "Owl", "Hen", "Emu"]
NUMBERED = [f"p{index}" for index in range(6)]
RECORD_KEYS = {"layout": "records", "columns": {"a": "nominal", "c": "flag"}}
LAYOUTS = [(TICKS, {}), (BITS, {}), (RECORDS, RECORD_KEYS), (RECORDS, RECORD_KEYS | {"id": "row"})]


def format_table(ids, cells, lines_above=None):
    """`lines_above` maps a row index to the text that precedes that row."""
    lines = ["name,a,b,c"]
    for index, row in enumerate(zip(ids, cells, strict=True)):
        lines += [lines_above[index]] if index in (lines_above or {}) else []
        lines.append(",".join(row))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(("cells", "keys"), LAYOUTS)
@pytest.mark.parametrize(
    ("ids", "headings"),
    [
        (NAMES, {0: "MAMMALS,,,", 3: "BIRDS,,,"}),
        (NAMES, {0: "Mammals:", 3: "Birds:"}),
        (NAMES, {3: "-- Birds --,,,"}),
        (NAMES, {0: "Mammals,,,", 3: ",,,\nBirds,,,"}),
        (NAMES, {0: "Group 1", 3: "Group 2"}),
        (NUMBERED, {0: "North", 3: "South"}),
        (NUMBERED, {0: "week 1", 3: "week 2"}),
        (list("123456"), {0: "Mammals", 3: "Birds"}),
    ],
)
def test_distinct_headings_are_skipped(ids, headings, cells, keys):
    text, clean = format_table(ids, cells, headings), format_table(ids, cells)
    loaded = load_file(text, **keys)
    assert get_contents(loaded) == get_contents(load_file(clean, **keys))
    assert len(get_notes(loaded)["skipped_sections"]["headings"]) == len(headings)
    assert get_entry(loaded).rows == 6
    assert detect_file(text).raw_table.columns[0].values == tuple(ids)


@pytest.mark.parametrize(("cells", "keys"), LAYOUTS)
@pytest.mark.parametrize(
    ("ids", "headings"),
    [
        (NAMES, {0: "Mammals", 3: "Birds"}),
        (NAMES, {0: "Land", 3: "Air"}),
        (NAMES, {0: "Animals"}),
        ([name.lower() for name in NAMES], {0: "E. coli", 5: "Amoeba"}),
        (NAMES, {2: "WILD", 4: "TAME"}),
        (NUMBERED, {3: "Birds"}),
    ],
)
def test_plain_headings_are_ambiguous(ids, headings, cells, keys):
    text, names = format_table(ids, cells, headings), list(headings.values())
    with expect_error("ambiguous_section", f"t.csv:{min(headings) + 2}:1:", *names):
        load_file(text, **keys)
    with expect_error("ambiguous_section"):
        detect_file(text)
    assert load_file(text, where={"name": {"not": names}}, **keys).context.shape[0] == 6
    moved = format_table(ids, cells) + "\n".join(names)
    assert load_file(moved, **keys).context.shape[0] == 6 + len(names)


@pytest.mark.parametrize("cells", [TICKS, BITS])
@pytest.mark.parametrize(
    ("ids", "empty_objects"),
    [
        (NAMES, {0: "Ant"}),
        (NAMES, {2: "Ant", 4: "Bee"}),
        (NAMES, {0: "Ant", 3: "Bee\nFly"}),
        (NAMES, {3: "IBM"}),
        (NAMES, {3: "James"}),
        (sorted(NAMES), {0: "Ant", 3: "Eel"}),
        (NUMBERED, {0: "p9", 3: "p7"}),
        ([f"{name} Lee" for name in NAMES], {0: "Zoe Kim", 3: "Al Roy"}),
    ],
)
def test_empty_objects_are_kept(ids, empty_objects, cells):
    text = format_table(ids, cells, empty_objects)
    expected = tuple(line.split(",")[0] for line in text.splitlines()[1:])
    assert load_file(text).context.objects == expected


def test_empty_object_within_a_section_is_kept():
    text = format_table(NAMES, TICKS, {0: "MAMMALS", 1: "Yak", 3: "BIRDS"})
    assert load_file(text).context.objects == ("Dog", "Yak", *NAMES[1:])


def test_headings_that_where_lists_are_filtered():
    text = format_table(NAMES, TICKS, {0: "MAMMALS", 3: "BIRDS"})
    loaded = load_file(text, where={"name": {"not": ["MAMMALS", "BIRDS"]}})
    assert (get_entry(loaded).filtered, get_notes(loaded)) == (2, {})


def test_sections_with_subtotals_in_a_sheet():
    rows = [["site", "oak", "ash"], ["North"], [1, 2, 1], [2, 3, 4], ["Subtotal", 5, 5]]
    rows += [["South"], [3, 0, 2], [4, 1, 6], ["Subtotal", 1, 8]]
    assert load_file(make_xlsx(S=rows), "t.xlsx", at_least=1).context.objects == tuple("1234")


def test_outline_with_ids_in_second_column():
    text = "class,name,a\nLand,,\n,Dog,red\n,Cat,tan\nAir,,\n,Owl,red\n"
    loaded = load_file(text, layout="records", id="name", columns={"a": "nominal"})
    assert loaded.context.objects == ("Dog", "Cat", "Owl")
