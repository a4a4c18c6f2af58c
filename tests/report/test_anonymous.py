"""`report.names: false` leaves no object's name or label in the file."""

import re

import pytest

from mrbfa.report.page import render_report
from tests.report.examples import analyse_spec, extract_payload, extract_text, make_relation_spec

# Every name and label of an object holds "zq", which nothing else in a report does.
FILES = {
    "staff.csv": "id,name,team,boss\nzq1,Zqann,red,zq2\nzq2,Zqbob,red,ZQ2\nzq3,Zqcy,blue,zq1\n"
    "zq4,Zqgone,blue,zq1\n",
    "seen.csv": "who,film\nzq1,zqf1\nzq1,zqf2\nzq2,zqf1\nzq3,zqf3\nzq3,zqlost\n",
    "films.csv": "film,title,genre\nzqf1,Zq One,war\nzqf2,Zq Two,war\nzqf3,Zq Three,love\n",
    "likes.csv": "who,food\nzq1,zqrice\nzq2,zqrice\nzq3,zqfish\nzqstranger,zqfish\n",
    "knows.csv": "who,zq1,zq2,zq3\nzq1,x,?,\nzq2,x,x,\nzq3,,,x\n",
}


def analyse_linked_files(directory, names):
    for name, text in FILES.items():
        (directory / name).write_text(text)
    titles = {"file": "films.csv", "key": "film", "take": "title"}
    columns = {"team": "nominal", "boss": {"scale": "nominal", "recode": {"ZQ2": "zq2"}}}
    given = {"method": "given", "factors": [["zqf2"], ["zqf3"], ["zqf1"]]}
    tables = {
        "staff": {
            "file": "staff.csv",
            "layout": "records",
            "display": "name",
            "columns": columns,
            "where": {"name": {"not": ["Zqgone"]}},
            "names": {"Zqbob's team": ["team=red", "boss=zq2"], "misfit": ["boss=zq9"]},
        },
        "viewers": {
            "file": "seen.csv",
            "layout": "pairs",
            "labels": {"attributes": titles},
            "factorize": given,
        },
        "films": {"file": "films.csv", "layout": "records", "columns": {"genre": "nominal"}},
        "network": {"file": "knows.csv", "missing": ["?"]},
        "inline": {"rows": {"zqinline": ["tall"], "zqother": ["short"]}},
        "foods": {},
    }
    likes = {"file": "likes.csv", "layout": "pairs", "unknown": "skip"}
    relations = {
        "likes": {"from": "staff", "to": "foods", "type": "object-object", **likes},
        "are": {"from": "viewers", "to": "films", "type": "attribute-object", "same": True},
        "meets": make_relation_spec("inline", "staff", {"zqinline": ["zq1", "zq2"]}),
        "blocks": make_relation_spec(
            "inline", "staff", {"zqother": ["zq3"]}, link={"approach": "induced"}
        ),
    }
    return analyse_spec(
        directory,
        title="What Zqann found",
        description="Ask zq3 about Zq Two.",
        link={"approach": "wide", "merge": True},
        tables=tables,
        relations=relations,
        report={"names": names},
    )


def test_no_name_is_anywhere_in_the_file(tmp_path):
    shown, hidden = (
        render_report(analyse_linked_files(tmp_path, names)).lower() for names in (True, False)
    )
    for name in ("zqann", "zq two", "zqlost", "zqrice", "zqstranger", "zqgone", "zqinline", "zq9"):
        assert name in shown
    assert not re.findall(r".{0,40}zq.{0,20}", hidden)
    assert "team=red" in hidden
    assert "genre=war" in hidden
    assert "1 unmatched name" in hidden


def test_payload_holds_no_object_index(tmp_path):
    payload = extract_payload(render_report(analyse_linked_files(tmp_path, False)))
    assert not any(text for table in payload["tables"] for text in table["object"]["sets"])
    sides = {relation["name"]: relation["sides"] for relation in payload["relations"]}
    panels = [(finding["relation"], finding) for finding in payload["findings"]]
    for relation in payload["relations"]:
        assert not any(indices for _, indices in relation["commonSets"].values())
        panels += ((relation["name"], link) for link in relation["links"] if "groups" in link)
    assert panels
    for name, panel in panels:
        for side, group in zip(sides[name], panel["groups"], strict=True):
            assert (group["counts"]["set"] is None) == (side == "object")


@pytest.mark.parametrize(
    ("objects", "attribute", "is_hidden"),
    [
        (["1", "2"], "kids=2", False),
        (["Ann", "Bob"], "Annual", False),
        (["1001", "1002"], "boss=1002", True),
        (["IT", "NO"], "trades with it", True),
        (["Bo", "Al"], "knows BO", True),
        (["A", "B"], "boss=b", True),
        (["Ann Lee", "Bob"], "knows ann_lee", True),
        (["José", "Bob"], "likesJose2024", True),
        (["张三", "李四"], "和张三一起工作", True),
        (["田中", "さとう"], "さとうさんのチーム", True),
        (["김철수", "이영희"], "김철수의 팀", True),
    ],
)
def test_attribute_is_withheld_if_it_holds_a_name(objects, attribute, is_hidden):
    rows = {name: [attribute] for name in objects}
    page = render_report(analyse_spec(tables={"t": {"rows": rows}}, report={"names": False}))
    assert ("hidden name 1" if is_hidden else attribute) in extract_text(page)
    assert (attribute not in page) == is_hidden


def test_names_of_filtered_rows_are_hidden(tmp_path):
    (tmp_path / "staff.csv").write_text(
        "id,name,level,boss,mentor\nzq1,Zqann,head,,\nzq2,Zqbob,head,,\n"
        "e3,Cy,clerk,zq1,Zqbob\ne4,Di,clerk,zq2,Zqann\ne5,Ed,clerk,zq2,Zqoutsider\n"
    )
    staff = {"file": "staff.csv", "layout": "records", "display": "name"}
    staff |= {"columns": {"boss": "nominal", "mentor": "nominal"}, "where": {"level": "clerk"}}
    page = render_report(
        analyse_spec(
            tmp_path, title="Who replaces Zqann", tables={"staff": staff}, report={"names": False}
        )
    )
    assert not re.findall(r"(?i).{0,40}zq.{0,20}", page)
    assert "boss=hidden name 2" in page


def test_names_in_labels_and_spec_keys_are_hidden(tmp_path):
    (tmp_path / "labels.csv").write_text("code,text\np1,Approves for Zqann\np2,Reads mail\n")
    labels = {"attributes": {"file": "labels.csv", "key": "code", "take": "text"}}
    rows = {"Zqann": ["p1", "p2"], "Zqbob": ["p2"]}
    relation = make_relation_spec("zqann_team", "t", {"Zqann": ["Zqbob"]}, label="report to Zqbob")
    page = render_report(
        analyse_spec(
            tmp_path,
            title="Access review",
            link={"approach": "wide"},
            tables={"zqann_team": {"rows": rows, "labels": labels}, "t": {"rows": rows}},
            relations={"to Zqbob": relation, "r": relation},
            joins={"Zqann's join": ["to Zqbob", "r"]},
            report={"names": False},
        )
    )
    assert not re.findall(r"(?i).{0,40}zq.{0,20}", page)
    assert "Reads mail" in page
    assert "<h1>Access review</h1>" in page


def test_label_that_two_objects_share_is_hidden(tmp_path):
    (tmp_path / "staff.csv").write_text("id,name,buddy\n1,Zqann,none\n2,Zqann,none\n3,Cy,Zqann\n")
    staff = {"file": "staff.csv", "layout": "records", "display": "name"}
    tables = {"staff": staff | {"columns": {"buddy": "nominal"}}}
    page = render_report(analyse_spec(tmp_path, tables=tables, report={"names": False}))
    assert "zq" not in page.lower()
