"""The cells and lines of a basket file that are not items."""

import pytest

from tests.inference.support import create_draft
from tests.sources.support import (
    detect_file,
    expect_error,
    get_attributes_by_object,
    get_notes,
    load_file,
)

BASKETS = ["milk,jam,tea", "milk,egg", "tea,jam,egg,ham", "ham", "milk,tea", "egg,jam,milk"]
NAMES = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo"]
NUMBERS = list("123456")
DATES = [f"2024-01-0{day}" for day in "112233"]
SIZES = [len(basket.split(",")) for basket in BASKETS]


def format_lines(template, header=""):
    """`template` may use each basket's items, index, name, date, size and padding."""
    return header + "".join(
        template.format(
            items=items,
            index=index,
            name=NAMES[index],
            date=DATES[index],
            size=SIZES[index],
            padding=",NA" * (4 - SIZES[index]),
        )
        + "\n"
        for index, items in enumerate(BASKETS)
    )


def get_baskets(loaded):
    return {name: set(items) for name, items in get_attributes_by_object(loaded).items()}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (format_lines("{items}").replace("\nham\n", "\n\nham\n,,,\n"), NUMBERS),
        (format_lines("{date},{items}"), NUMBERS),
        (format_lines("{date},10:15,{items}"), NUMBERS),
        (format_lines("{size},{items}", "Item(s),Item 1,Item 2,Item 3,Item 4\n"), NUMBERS),
        (format_lines("{items}{padding}", "V1,V2,V3,V4\n"), NUMBERS),
        (format_lines("{index},{items}", ",0,1,2,3\n"), list("012345")),
        (format_lines("{name},{date},{items}"), NAMES),
        (format_lines("{name},{items}"), NAMES),
        (format_lines("{name}: {items}"), NAMES),
        (format_lines("{name}\t{items}"), NAMES),
    ],
)
def test_baskets_equal_the_clean_file(text, names):
    expected = {name: set(items.split(",")) for name, items in zip(names, BASKETS, strict=True)}
    assert get_baskets(load_file(text)) == expected
    assert get_baskets(load_file(text, layout="baskets")) == expected
    objects, items = detect_file(text).raw_table.columns
    assert (list(objects.values), len(items.codes)) == (names, sum(SIZES))


@pytest.mark.parametrize(
    "text",
    [
        format_lines('{date},"{items}"', "date,items\n"),
        format_lines('{date} 10:1{index},"{items}"', "Timestamp,What did you buy?\n"),
        format_lines('{index},"{items}"', "id,groceries\n"),
    ],
)
def test_header_above_baskets_in_one_cell(text):
    assert list(get_baskets(load_file(text)).values()) == [set(b.split(",")) for b in BASKETS]


def test_first_basket_above_a_blank_line_is_no_title():
    assert get_baskets(load_file(format_lines("{items}", "caviar,gin\n\n")))["1"] == {
        "caviar",
        "gin",
    }


def test_three_baskets_with_names():
    loaded = load_file("Ann,milk,jam\nBob,milk\nCy,jam,tea,egg\n", layout="baskets")
    assert list(get_baskets(loaded)) == ["Ann", "Bob", "Cy"]


def test_dates_are_items_under_id_row():
    text = format_lines("{date},{items}")
    assert get_notes(load_file(text))["skipped_basket_fields"]["count"] == 1
    assert DATES[0] in load_file(text, layout="baskets", id="row").context.attributes


def test_ids_repeat_under_their_heading():
    text = "customer,item1,item2\nAnn,milk,jam\nAnn,egg\nBob,jam\n"
    expected = {"Ann": {"milk", "jam", "egg"}, "Bob": {"jam"}}
    assert get_baskets(load_file(text, layout="baskets")) == expected


@pytest.mark.parametrize("header", ["", "Kunde,Waren\n", "Transaction ID,Items purchased\n"])
@pytest.mark.parametrize("template", ["T{index}", "{name}@example.org", "{name}{index}f"])
def test_ids_of_another_form_below_any_header(template, header):
    loaded = load_file(format_lines(template + ",{items}", header).lower(), layout="baskets")
    ids = format_lines(template).lower().split()
    assert get_baskets(loaded) == dict(zip(ids, (set(b.split(",")) for b in BASKETS), strict=True))


@pytest.mark.parametrize(
    "text", [format_lines("{items}", "Waren\n"), format_lines("{name},{items}", "Kunde,Waren\n")]
)
def test_unfamiliar_header_above_few_baskets_is_ambiguous(text):
    with expect_error("ambiguous_header", "t.csv:1:"):
        load_file(text, layout="baskets")
    assert load_file(text, layout="baskets", header=1).context.shape == (6, 5)


def test_numbered_first_basket_with_its_own_item_is_no_header():
    text = format_lines("u{index},{items}", "u9,caviar\n")
    assert get_baskets(load_file(text, layout="baskets"))["u9"] == {"caviar"}


def test_unique_first_cells_are_ids_among_rare_items():
    words = [first + second for first in "abcdefgh" for second in "abcdefgh"]
    rows = [[f"{word}x", word, words[index - 1], f"{word}y"] for index, word in enumerate(words)]
    loaded = load_file("\n".join(map(",".join, rows)), layout="baskets")
    assert get_baskets(loaded) == {row[0]: set(row[1:]) for row in rows}


def test_repeated_first_cells_are_ambiguous(tmp_path):
    rows = [[NAMES[index % 2], *items.split(",")] for index, items in enumerate(BASKETS * 2)]
    text = "\n".join(map(",".join, rows))
    with expect_error("ambiguous_basket_id", "'Ann'"):
        load_file(text, layout="baskets")
    assert load_file(text, layout="baskets", id="first").context.shape == (2, 5)
    assert load_file(text, layout="baskets", id="row").context.shape == (12, 7)
    assert "`id: first`" in create_draft(tmp_path, shop=rows).cautions


def test_capitalized_first_items_are_not_ids():
    text = "Milk,jam\nJam,tea,milk\nTea,egg\nEgg,milk,jam\n"
    assert load_file(text, layout="baskets", case="fold").context.shape == (4, 4)
