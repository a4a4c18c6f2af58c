"""Baskets, pair lists and matrices are recognized alike with a spec, with none and in a draft."""

import random

import pytest

from tests.sources.support import (
    detect_file,
    expect_error,
    get_attributes_by_object,
    get_notes,
    load_file,
    load_table,
    make_xlsx,
)

RNG = random.Random(0)
ITEMS = ["tea", "jam", "rye", "oil", "figs", "salt", "rice", "eggs"]
BASKETS = [RNG.sample(ITEMS, RNG.randint(1, 4)) for _ in range(30)]
NUMBERED = {str(i): set(items) for i, items in enumerate(BASKETS, 1)}
NAMED = {f"u{i}": set(items) for i, items in enumerate(BASKETS)}
PADDED = [[*items, *[""] * (4 - len(items))] for items in BASKETS]
MATRIX = [[int(item in items) for item in ITEMS] for items in BASKETS]
BY_POSITION = {
    name: {str(ITEMS.index(item) + 1) for item in items} for name, items in NUMBERED.items()
}
PAIRS = [[name, item] for name, items in NAMED.items() for item in sorted(items)]
INTEGER_PAIRS = [[name, item] for name, items in BY_POSITION.items() for item in sorted(items)]


def join_rows(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def prepend_ids(rows, names=NAMED):
    return [[name, *row] for name, row in zip(names, rows, strict=True)]


def get_sets(loaded):
    return {name: set(items) for name, items in get_attributes_by_object(loaded).items()}


HEADINGS = [f"Item {i}" for i in range(1, 5)]
BASKET_FILES = {
    "plain.csv": (join_rows(BASKETS), NUMBERED),
    "spaces.txt": (join_rows(BASKETS, " "), NUMBERED),
    "double_spaced.csv": (join_rows(BASKETS).replace("\n", "\r\r\n"), NUMBERED),
    "short_first.csv": (
        "tea\nrye,tea,jam\njam,tea\nrye\n",
        {"1": {"tea"}, "2": {"rye", "tea", "jam"}, "3": {"jam", "tea"}, "4": {"rye"}},
    ),
    "header.csv": (join_rows([HEADINGS, *PADDED]), NUMBERED),
    "header.xlsx": (make_xlsx(S=[HEADINGS, *BASKETS]), NUMBERED),
    "pandas_header.csv": (join_rows([range(4), *PADDED]), NUMBERED),
    "one_heading.csv": (join_rows([["Products"], *BASKETS]), NUMBERED),
    "title.csv": (join_rows([["Till"], [], *BASKETS, ["Source: the till"]]), NUMBERED),
    "comments.csv": (join_rows([["# Till"], *BASKETS[:5], ["# noon"], *BASKETS[5:]]), NUMBERED),
    "quoted.csv": (join_rows([f'"{",".join(items)}"'] for items in BASKETS), NUMBERED),
    "cell.xlsx": (make_xlsx(S=[["items"], *(["; ".join(items)] for items in BASKETS)]), NUMBERED),
    "python_lists.csv": (join_rows([f'"{items}"'] for items in BASKETS), NUMBERED),
    "ids.rmp": ("# users\n\n" + join_rows(prepend_ids(BASKETS), "\t"), NAMED),
    "ids.dat": (join_rows(prepend_ids(BASKETS), " "), NAMED),
    "colons.txt": (join_rows(prepend_ids(BASKETS, [f"{n}:" for n in NAMED]), " "), NAMED),
    "integer_ids.csv": (join_rows(prepend_ids(BASKETS, NUMBERED)), NUMBERED),
    "ids_and_header.csv": (join_rows([["id", *HEADINGS], *prepend_ids(PADDED)]), NAMED),
}
OTHER_FILES = {
    "matrix.txt": (join_rows(MATRIX, " "), BY_POSITION),
    "matrix.dat": (join_rows(MATRIX, " "), BY_POSITION),
    "matrix.csv": (join_rows(MATRIX), BY_POSITION),
    "savetxt.txt": (join_rows([[f"{v:.18e}" for v in row] for row in MATRIX], " "), BY_POSITION),
    "no_ids.csv": (join_rows([ITEMS, *MATRIX]), NUMBERED),
    "no_ids.dat": (join_rows([ITEMS, *MATRIX], " "), NUMBERED),
    "cross.dat": (join_rows([["id", *ITEMS], *prepend_ids(MATRIX)], ";"), NAMED),
    "r.txt": (join_rows([[f'"{item}"' for item in ITEMS], *prepend_ids(MATRIX)], " "), NAMED),
    "r.csv": (join_rows([ITEMS, *prepend_ids(MATRIX)]), NAMED),
    "r.tsv": (join_rows([ITEMS, *prepend_ids(MATRIX)], "\t"), NAMED),
    "pairs.txt": (join_rows([["user", "item"], *PAIRS], " "), NAMED),
    "pairs.dat": (join_rows([["user", "item"], *INTEGER_PAIRS], "\t"), BY_POSITION),
    "headerless_pairs.dat": (join_rows(INTEGER_PAIRS, " "), BY_POSITION),
    "headerless_pairs.csv": (join_rows(PAIRS), NAMED),
    "ratings.dat": (
        join_rows([[*pair, 5, 978300760] for pair in INTEGER_PAIRS], "::"),
        BY_POSITION,
    ),
    "triples.dat": (join_rows([[*pair, 3] for pair in INTEGER_PAIRS], " "), BY_POSITION),
    "percent_comments.txt": ("% made by hand\n" + join_rows(MATRIX, " "), BY_POSITION),
    "commas.dat": (join_rows(BASKETS), NUMBERED),
}
FILES = BASKET_FILES | OTHER_FILES


@pytest.mark.parametrize("name", FILES)
def test_default_layout(name):
    data, expected = FILES[name]
    assert get_sets(load_file(data, name)) == expected


@pytest.mark.parametrize("name", BASKET_FILES)
def test_declared_and_drafted_baskets(name):
    data, expected = FILES[name]
    assert get_sets(load_file(data, name, layout="baskets")) == expected
    keys = detect_file(data, name).keys
    assert keys["layout"] == "baskets"
    assert get_sets(load_table(file=name, **keys)) == expected


def test_id_and_list_in_one_cell():
    text = join_rows(
        [["id", "items"], *([name, f'"{", ".join(items)}"'] for name, items in NAMED.items())]
    )
    assert get_sets(load_file(text, layout="baskets")) == get_sets(load_file(text)) == NAMED


def test_id_and_space_separated_list():
    text = join_rows([name, " ".join(items)] for name, items in NAMED.items())
    assert get_sets(load_file(text, layout="baskets")) == NAMED


@pytest.mark.parametrize("name", ["t.txt", "t.dat"])
def test_matrix_with_row_names_and_no_header(name):
    context = load_file(join_rows(prepend_ids(MATRIX), " "), name).context
    assert (context.objects, context.incidence.toarray().tolist()) == (tuple(NAMED), MATRIX)


@pytest.mark.parametrize("words", [("present", "absent"), ("allow", "deny"), ("ja", "nein")])
def test_pair_list_with_negative_words(words):
    text = "who,what,state\nA,a,{0}\nA,b,{1}\nB,b,{0}\n".format(*words)
    with expect_error("unread_value_column", "'state'"):
        load_file(text, layout="pairs")
    assert load_file(text, layout="pairs", where={"state": words[0]}).context.ones == 2


def test_id_key_overrides_detection():
    text = "a,x\nb,x\nc,y\n"
    assert get_sets(load_file(text, layout="baskets", id="first")) == {
        "a": {"x"},
        "b": {"x"},
        "c": {"y"},
    }
    loaded = load_file(join_rows(INTEGER_PAIRS, " "), "t.dat", id="row")
    assert loaded.context.shape[0] == len(INTEGER_PAIRS)


def test_isolated_first_basket_is_ambiguous():
    text = join_rows([["Einkauf"], *BASKETS])
    with expect_error("ambiguous_header", "t.csv:1:"):
        load_file(text, layout="baskets")
    assert get_sets(load_file(text, layout="baskets", header=1)) == NUMBERED
    assert load_file(text, layout="baskets", id="row").context.shape[0] == 31


def test_fimi_file_with_distinct_first_items_has_no_ids():
    loaded = load_file(join_rows([[i, 50, 51] for i in range(20)], " "), "t.dat")
    assert (loaded.context.shape, get_notes(loaded)) == ((20, 22), {})


def test_table_with_optional_last_column_is_not_baskets():
    rows = [["name", "first", "second", "third", "fourth"], *prepend_ids(PADDED)]
    assert detect_file(join_rows(rows)).raw_table.header == tuple(rows[0])


def test_matrix_with_counts_or_missing_cells():
    assert get_sets(load_file("3 0 1\n0 2 0\n", "t.txt", at_least=2)) == {"1": {"1"}, "2": {"2"}}
    context = load_file("1 0 NA\n0 1 0\n", "t.txt", missing="NA").context
    assert (context.shape, context.ones, context.known.unknown_count) == ((2, 3), 2, 1)


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        ("1|24|M|cook\n2|53|F|pilot\n3|23|M|cook\n", False),
        ("Ann,34,Oslo\nBob,41,Rome\nCy,29,Oslo\n", False),
        ("site,1,2,3\nA,1,2,0\nB,3,2,3\n", True),
        ("site,2023,2024\nA,1,2\nB,3,2\n", True),
        ("id,Tent,Map\nAnn,Tent,\nBob,Tent,Map\n", True),
        ("name,town\nAnn,Oslo\nBob,Oslo\n", True),
    ],
)
def test_draft_detects_missing_header(text, has_header):
    assert ("header" not in detect_file(text).keys) == has_header


@pytest.mark.parametrize("values", [("1", "0"), ("yes", "no"), ("x", ""), ("3", "0")])
def test_pair_list_with_unread_value_column(values):
    text = "site,species,seen\nA,oak,{0}\nA,ash,{1}\nB,ash,{0}\n".format(*values)
    with expect_error("unread_value_column", "'seen'"):
        load_file(text, layout="pairs")
    assert load_file(text, layout="pairs", ignore="seen").context.ones == 3
    keys = {"at_least": 1} if values[0] == "3" else {}
    context = load_file(text, layout="pairs", value="seen", **keys).context
    assert (context.ones, context.known) == (2, None)


def test_blank_value_among_explicit_zeros_is_unknown():
    text = "site,species,seen\nA,oak,1\nA,ash,0\nB,ash,\nB,oak,?\nA,oak,\n"
    known = load_file(text, layout="pairs", value="seen", missing="?").context.known
    assert (known.known_matrix.toarray() == 0).tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('"Big Night\tx\nOak\tx\nMix 12"\tx\n', ('"Big Night', "Oak", 'Mix 12"')),
        ('"Big" Night\tx\n"Oak\tx\n', ('"Big" Night', '"Oak')),
        ('"Lee, ""Al"""\tx\n"two\nlines"\tx\n', ('Lee, "Al"', "two\nlines")),
        ("a,b,c\tx\nd,e,f\tx\n", ("a,b,c", "d,e,f")),
    ],
)
@pytest.mark.parametrize("name", ["t.tsv", "t.txt"])
def test_tsv_quotes_and_commas(text, names, name):
    assert load_file("title\tseen\n" + text, name).context.objects == names


@pytest.mark.parametrize(("name", "town"), [("t.tsv", "Rome, Italy"), ("t.csv", "New York")])
def test_single_column_is_not_split(name, town):
    keys = {"layout": "records", "id": "row", "columns": {"Home town": "nominal"}}
    assert load_file(f"Home town\n{town}\n{town}\n", name, **keys).context.attributes == (
        f"Home town={town}",
    )
