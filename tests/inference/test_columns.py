"""Inference of the ids, scales and layout of one input table."""

import pytest

from mrbfa.core.errors import MrbfaError
from tests.inference.support import create_draft, make_names, make_rows

BINS = {"scale": "bins", "count": 3}
AGREEMENT = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"]


def draft_with_column(tmp_path, heading, values):
    rows = make_rows(80, id=lambda i: f"p{i}", job=["cook", "nurse"], **{heading: values})
    draft = create_draft(tmp_path, things=rows)
    return draft, draft.tables.get("answers") or draft.tables["things"]


@pytest.mark.parametrize(
    ("values", "rule"),
    [
        (["yes", "No", ""], "flag"),
        (["x", "-"], "flag"),
        (["M", "F"], "nominal"),
        ([1, 2, 3], "nominal"),
        (["001", "002", "003", "004", "005"], "nominal"),
        (lambda i: i * 1.5, BINS),
        (lambda i: f"{i % 9},5", BINS),
        (lambda i: f"2020-{i % 12 + 1:02}-15", BINS),
        (AGREEMENT[::-1], {"scale": "ordinal", "order": AGREEMENT}),
        (["a|b", "b|c", "a|c", "a", "c"], {"scale": "list", "separator": "|"}),
        (
            ["tea, Pens, paper", "Pens, paper", "tea", "ink, tea", "ink", "ink, Pens, paper"],
            {"scale": "list", "separator": ",", "options": ["Pens, paper"]},
        ),
        (["Paris, France", "Lyon, France", "Rome, Italy", "Oslo, Norway"], "nominal"),
    ],
)
def test_scale_matches_values(tmp_path, values, rule):
    _, table = draft_with_column(tmp_path, "fact", values)
    assert table["columns"]["fact"] == rule
    assert "missing" not in table


@pytest.mark.parametrize(
    ("heading", "values", "reason"),
    [
        ("remark", lambda i: f"Fine, thanks {i}", "seldom repeat"),
        ("country", ["Peru", "peru"], "the same value"),
        ("blank", [""], "no values"),
        ("Phone", lambda i: 5550000 + i, "contact details"),
        ("latitude", lambda i: i / 7, "coordinates"),
        ("sent", lambda i: f"2024-01-02 10:{i % 60:02}:00", "time stamps"),
        ("born", lambda i: f"0{i % 9 + 1}/0{i % 7 + 1}/1990", "`dates: day-first`"),
        ("bonus", ["#UNCALCULATED!", 3], "no stored values"),
    ],
)
def test_omitted_column_has_reason(tmp_path, heading, values, reason):
    draft, table = draft_with_column(tmp_path, heading, values)
    assert list(table["columns"]) == ["job"]
    assert reason in draft.text.partition(f"Left out '{heading}':")[2]


def test_na_is_missing_among_numbers_but_not_among_codes(tmp_path):
    pay = {3: "NA", 4: "?", 5: "tbc", 6: "#DIV/0!"}
    rows = make_rows(80, id=lambda i: i, region=["NA", "EU"], pay=lambda i: pay.get(i, i))
    table = create_draft(tmp_path, things=rows).result.tables["things"]
    assert any("region=NA" in factor.intent for factor in table.factors)
    assert table.ledger.entries[0].missing == {"pay": 4}


def test_case_is_folded_in_values_and_kept_in_ids(tmp_path):
    assert draft_with_column(tmp_path, "town", ["Rome", "rome", "Oslo"])[1]["case"] == "fold"
    draft = create_draft(
        tmp_path, things=[["id", "job"], ["aB", "cook"], ["Ab", "cook"], ["c", "vet"]]
    )
    assert draft.result.tables["things"].objects == 3


def test_form_export_gets_row_ids_and_short_names(tmp_path):
    columns = {
        "Timestamp": lambda i: f"2024-03-01 10:{i:02}:00",
        "Email": lambda i: f"u{i}@example.org",
        "How much do you agree? [The office\nis quiet]": AGREEMENT,
    }
    table = create_draft(tmp_path, answers=make_rows(50, **columns)).tables["answers"]
    assert table["id"] == "row"
    assert [rule["as"] for rule in table["columns"].values()] == ["The office is quiet"]


def test_non_data_rows_are_excluded(tmp_path):
    header, *rows = make_rows(30, who=lambda i: f"p{i}", job=["cook", "nurse"])
    extra = [["Your name", "Your job"], ['{"ImportId":"a"}', '{"ImportId":"b"}']]
    draft = create_draft(
        tmp_path, things=[header, *extra, ["", "cook"], *rows, ["Source: a survey"]]
    )
    assert draft.contexts["things"].objects == tuple(row[0] for row in rows)
    assert "no id" in draft.cautions


def test_duplicate_id_warns_and_keeps_rows(tmp_path):
    rows = make_rows(31, who=lambda i: f"p{i % 30}", job=["cook", "nurse"], pet=["cat", "dog"])
    draft = create_draft(tmp_path, things=rows)
    assert draft.result.tables["things"].objects == 31
    assert "'who' repeats 'p0'" in draft.cautions


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("1 2 3\n2 3\n4 5 1\n", (3, 5, 8)),
        ("tea\nmilk,tea,jam\njam,tea\nmilk\n", (4, 3, 7)),
        ("milk,tea,jam\ntea\njam,tea\ntea,milk\n", (4, 3, 8)),
        ("a,tea\na,jam\nb,tea\nc,milk\n", (3, 3, 4)),
        ("x,y\n1,0\n0,1\n1,1\n0,0\n", (4, 2, 4)),
        ("1,0,1\n0,1,1\n1,0,0\n0,1,0\n", (4, 3, 6)),
    ],
)
def test_first_line_is_data_unless_header(tmp_path, text, shape):
    (tmp_path / "t.txt").write_text(text)
    table = create_draft(tmp_path, tmp_path / "t.txt").result.tables["t"]
    assert (table.objects, table.attributes, table.ones) == shape


def test_overlong_row_is_error_not_baskets(tmp_path):
    with pytest.raises(MrbfaError) as caught:
        create_draft(tmp_path, t=[["id", "a", "b"], [1, "x", ""], [2, "x", "x", "x"], [3, "", "x"]])
    assert [problem.line for problem in caught.value.problems] == [3]


@pytest.mark.parametrize("format_items", [", ".join, "|".join, str])
def test_id_with_list_cell_is_not_label_table(tmp_path, format_items):
    baskets = ["milk jam", "tea", "jam tea milk", "oil milk", "tea oil", "jam"]
    rows = [[f"c{index}", format_items(items.split())] for index, items in enumerate(baskets)]
    ones = create_draft(tmp_path, t=[["id", "items"], *rows]).count_ones("t")
    assert ones == {"items=milk": 3, "items=jam": 3, "items=tea": 3, "items=oil": 2}


def test_log_becomes_pair_list(tmp_path):
    columns = {"date": ["2024-01-02", "2024-01-03"], "buyer": make_names("b", 90)}
    rows = make_rows(600, order_id=lambda i: i, **columns, product=make_names("p", 70))
    assert create_draft(tmp_path, orders=rows).tables["orders"]["pair"] == ["buyer", "product"]


def test_cross_table_of_ordered_answers_is_graded(tmp_path):
    rows = make_rows(30, who=lambda i: f"p{i}", **dict.fromkeys("abc", AGREEMENT))
    assert create_draft(tmp_path, answers=rows).result.tables["answers"].grades == AGREEMENT
