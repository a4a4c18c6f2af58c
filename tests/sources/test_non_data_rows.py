"""Totals, footnotes, comments and extra header rows are not read as data."""

import random

import pytest

from tests.sources.support import (
    detect_file,
    expect_error,
    get_attributes_by_object,
    get_contents,
    get_entry,
    get_notes,
    load_file,
    make_xlsx,
)

HEADER = "site,oak,ash,elm\n"
BODY = "A,2,0,1\nB,0,3,1\nC,4,1,0\nD,0,0,5\n"
COUNTS = HEADER + BODY
GRID = "id,a,b\nAnn,x,\nBob,x,x\nCy,,x\n"


def assert_equals_clean(text, clean=COUNTS, name="t.csv", **keys):
    keys = keys or {"at_least": 1}
    assert get_contents(load_file(text, name, **keys)) == get_contents(load_file(clean, **keys))
    actual, expected = detect_file(text, name).raw_table, detect_file(clean).raw_table
    assert (len(actual), actual.header) == (len(expected), expected.header)


@pytest.mark.parametrize("label", ["Total", "All", "Yhteensä", "All sites", ""])
def test_total_row_under_any_label(label):
    assert_equals_clean(f"{COUNTS}{label},6,4,7\n")
    assert_equals_clean(f"{HEADER}{label},6,4,7\n{BODY}")
    assert get_entry(load_file(f"{COUNTS}\n{label},6,4,7\n", at_least=1)).totals == 1


@pytest.mark.parametrize("label", ["Total", "All", "Stems"])
def test_total_column_under_any_label(label):
    rows = [line.split(",") for line in f"{COUNTS}{label},6,4,7".splitlines()]
    for index in (1, 4):
        totals = [label, "3", "4", "5", "5", "17"]
        text = "\n".join(
            ",".join([*r[:index], t, *r[index:]]) for r, t in zip(rows, totals, strict=True)
        )
        assert_equals_clean(text)
        assert get_notes(load_file(text, at_least=1))["skipped_total_columns"]["headings"] == (
            label,
        )


@pytest.mark.parametrize(
    "text",
    [
        COUNTS + "Total,6,4,7\nMean,1.5,1,1.75\n",
        COUNTS + "Average,1.5,1,1.75\n",
        COUNTS + "Total,6,4,7\nCounted by the forestry class\n",
        HEADER + "A,2,0,1\nB,0,3,1\nNorth Total,2,3,2\nC,4,1,0\nD,0,0,5\nSouth Total,4,1,5\n"
        "Grand Total,6,4,7\n",
        "site,oak,ash,elm,Richness\nA,2,0,1,2\nB,0,3,1,2\nC,4,1,0,2\nD,0,0,5,1\n",
    ],
)
def test_subtotals_and_statistics(text):
    assert_equals_clean(text)


def test_totals_of_ticks_and_pairs():
    assert_equals_clean(
        "id,a,b,Count\nAnn,x,,1\nBob,x,x,2\nCy,,x,1\nSum,2,2,4\n", GRID, case="keep"
    )
    pairs = "who,item,quantity\nAnn,tea,2\nAnn,jam,1\nBob,tea,4\n"
    assert_equals_clean(pairs + "Total,,7\n", pairs, layout="pairs")
    jobs = "id,job\nAnn,cook\nBob,cook\nCy,pilot\n"
    assert_equals_clean(jobs + "Total,3\n", jobs, layout="records", columns={"job": "nominal"})


def test_small_totals():
    grid = "id,a,b\np,1,0\nq,1,1\nr,0,1\n"
    assert_equals_clean(grid + "Kaikki,2,2\n", grid)
    pairs = "who,item\n1,10\n2,10\n3,11\n"
    assert_equals_clean(pairs + "Total,3\n", pairs, layout="pairs")


def test_pivot_table_headers():
    excel = "Count,Column Labels,,\nRow Labels,a,b,Grand Total\nA,1,2,3\nB,,2,2\nC,4,,4\n"
    assert load_file(excel, at_least=1).context.attributes == ("a", "b")
    pandas = "kind,x,x,y\nitem,a,b,a\nuser,,,\nA,1,2,0\nB,0,2,5\n"
    context = load_file(pandas, at_least=1).context
    assert (context.objects, context.attributes) == (("A", "B"), ("x - a", "x - b", "y - a"))


def test_named_total_column_is_kept():
    text = "site,oak,ash,Total\nA,2,1,3\nB,1,3,4\nC,4,1,5\n"
    assert load_file(text, at_least=1, where={"Total": {"min": 4}}).context.objects == ("B", "C")
    assert load_file(text, at_least=1, ignore="Total").context.attributes == ("oak", "ash")


def test_total_that_does_not_add_up_is_ambiguous():
    with expect_error("ambiguous_total", "t.csv:6:1:"):
        load_file(COUNTS + "Total,9,5,8\n", at_least=1)
    where = {"site": {"not": "Total"}}
    assert load_file(COUNTS + "Total,9,5,8\n", at_least=1, where=where).context.shape == (4, 3)


@pytest.mark.parametrize("max_value", [1, 5, 30])
@pytest.mark.slow
def test_random_tables_lose_no_row_or_column(max_value):
    rng = random.Random(max_value)
    for _ in range(60):
        height, width = rng.randint(4, 9), rng.randint(3, 6)
        rows = [["id", *(f"c{j}" for j in range(width))]]
        rows += [
            [f"r{i}", *(str(rng.randint(0, max_value)) for _ in range(width))]
            for i in range(height)
        ]
        assert load_file("\n".join(map(",".join, rows)), at_least=1).context.shape == (
            height,
            width,
        )


@pytest.mark.parametrize(
    "footer",
    [
        "Source: field survey\n",
        "\nOur survey\nSpring 2024\n",
        "Note: stems, not trees, were counted, in May, 2024\n",
        "* estimated,,,\n",
        "(4 rows)\n",
        "\nPrepared by,the class\n",
        "Counts are stems above two metres.\n",
        "# End\n",
    ],
)
def test_footnotes(footer):
    assert_equals_clean(COUNTS + footer)
    assert_equals_clean(COUNTS + "Total,6,4,7\n" + footer)


def test_last_object_without_attributes_is_kept():
    assert load_file(GRID + "Mary Ann Lee\nDi,,\n").context.objects[3:] == ("Mary Ann Lee", "Di")
    assert load_file(GRID + "Total,x,\nVolvo\n").context.objects[3:] == ("Total", "Volvo")
    with expect_error("ambiguous_footnote", "t.csv:5:1:"):
        load_file(GRID + "Counted by the class\n")
    with expect_error("ambiguous_footnote", "t.csv:6:1:"):
        load_file(GRID + "\nDi\n")


@pytest.mark.parametrize(
    "comment", ["# checked", "#checked", "# Di,x,x", "## a, b, c, d", "// seen", "% seen"]
)
def test_comment_lines(comment):
    lines = GRID.splitlines()
    for index in range(len(lines) + 1):
        assert_equals_clean("\n".join([*lines[:index], comment, *lines[index:]]), GRID, case="keep")


def test_names_that_start_with_hash_are_kept():
    loaded = load_file("id,a\n#1,x\n#tag,x\n# of kids,x\n#2\n")
    assert loaded.context.objects == ("#1", "#tag", "# of kids", "#2")


def test_commented_header():
    text = "# Directed graph\n# FromNode\tToNode\n1\t2\n1\t3\n"
    assert get_attributes_by_object(load_file(text, layout="pairs")) == {"1": ["2", "3"]}


ANSWERS = "".join(f"R_{i},{20 + i},{'Oslo' if i % 2 else 'Rome'}\n" for i in range(8))
TOWN = {"layout": "records", "columns": {"Q2": "nominal"}}


@pytest.mark.parametrize(
    "rows",
    [
        'Response ID,Age,Town\n"{""ImportId"":""_recordId""}",b,c\n',
        "Response ID,Your age,Town\n",
        "Respondent,How old are you?,Where do you live?\n",
        ",years,\n",
        ",-,\n",
    ],
)
def test_description_rows_below_header(rows):
    header = "ResponseId,Q1,Q2\n"
    assert_equals_clean(header + rows + ANSWERS, header + ANSWERS, **TOWN)


@pytest.mark.parametrize("row", ["Ann,unknown,Bern", "Ann,twenty,Bern", "Ann,twenty,Oslo", "R_9,,"])
def test_unusual_first_row_is_kept(row):
    assert load_file(f"ResponseId,Q1,Q2\n{row}\n{ANSWERS}", **TOWN).context.shape[0] == 9


def test_option_row_joins_questions():
    text = "id,Own?,,Smoker\n,Tent,Map,Response\n1,Tent,,yes\n2,Tent,Map,no\n3,,Map,no\n"
    assert get_attributes_by_object(load_file(text)) == {
        "1": ["Own? - Tent", "Smoker"],
        "2": ["Own? - Tent", "Own? - Map"],
        "3": ["Own? - Map"],
    }
    assert detect_file(text).raw_table.header == ("id", "Own? - Tent", "Own? - Map", "Smoker")


def test_spec_may_name_column_without_its_group():
    text = "Details,,Place\nResponseId,Q1,Q2\n" + ANSWERS
    assert load_file(text, **TOWN).context.attributes == ("Q2=Rome", "Q2=Oslo")


def test_group_row_above_header():
    rows = [
        [None, "Fruit", None, "Veg"],
        ["id", "fig", "pear", "leek"],
        ["Ann", 1, 0, 1],
        ["Bob", 0, 1, 0],
    ]
    loaded = load_file(make_xlsx(S=rows), "t.xlsx")
    assert get_attributes_by_object(loaded) == {
        "Ann": ["Fruit - fig", "Veg - leek"],
        "Bob": ["Fruit - pear"],
    }
    assert load_file(make_xlsx(S=rows), "t.xlsx", header=2).context.attributes == (
        "fig",
        "pear",
        "leek",
    )
