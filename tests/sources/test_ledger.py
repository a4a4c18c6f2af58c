"""The ledger accounts for every row, wherever it is shown."""

import html
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrbfa.cli import run_command_line
from mrbfa.narrative.ledger import describe_ledger_entry
from tests.sources.support import get_entry, load_relation, write_file

VISITS = """Visits in Zürich

who;what;paid
Ann;zoo;yes
Ann;zoo;yes
Ann;pool;no

Eve;zoo;yes
Bob;?;yes
Bob;pool;yes
""".encode("cp1252")
KEYS = {"layout": "pairs", "where": {"paid": "yes"}, "missing": "?", "unknown": "skip"}
EXPECTED_LINES = [
    "Read 6 rows from r.csv: WINDOWS-1252, separated by semicolons, header in row 3.",
    "Skipped 1 title row at the top.",
    "Skipped 1 blank row.",
    "`where` left out 1 row.",
    "Counted 1 repeated row once.",
    "Left out 1 unmatched name, in 1 row: 'Eve'.",
    "Found 1 missing value: 1 in 'what'.",
]


def test_ledger_sentences():
    counts = get_entry(load_relation(VISITS, ["Ann", "Bob"], ["zoo", "pool"], **KEYS))
    assert describe_ledger_entry(counts) == EXPECTED_LINES
    assert "'" not in "".join(describe_ledger_entry(counts, names=False))


@given(st.lists(st.tuples(*map(st.sampled_from, ["ABE", "pq?z", ["yes", "no"]])), max_size=30))
@pytest.mark.slow
def test_every_row_is_used_or_counted_once(rows):
    rows = [("A", "p", "yes"), *rows]
    loaded = load_relation("who,what,paid\n" + "\n".join(map(",".join, rows)), "AB", "pq", **KEYS)
    counts = get_entry(loaded)
    used = {row for row in rows if row[0] in "AB" and row[1] in "pq" and row[2] == "yes"}
    others = counts.filtered + counts.repeated + counts.unmatched + sum(counts.missing.values())
    assert (counts.rows, loaded.context.ones) == (len(rows), len(used))
    assert len(used) + others == len(rows)


@pytest.mark.slow
def test_ledger_appears_in_check_results_and_report(capsys):
    write_file("r.csv", VISITS)
    write_file("p.csv", "id,age\nAnn,20\nBob,40\nCy,50\n")
    ages = {"age": {"scale": "bins", "cuts": [30]}}
    visit = {"from": "people", "to": "places", "type": "object-object", "file": "r.csv"}
    spec = {
        "version": 1,
        "link": {"approach": "wide"},
        "tables": {"people": {"file": "p.csv", "layout": "records", "columns": ages}, "places": {}},
        "relations": {"visit": visit | KEYS},
    }
    assert run_command_line(["check", write_file("s.yaml", json.dumps(spec))]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert run_command_line(["run", "s.yaml", "--out", "out"]) == 0
    page = html.unescape(Path("out/report.html").read_text())
    for line in [
        *EXPECTED_LINES[:3],
        *EXPECTED_LINES[4:],
        "'age' is cut at 30, into bins of 1, 2.",
    ]:
        assert line in printed
        assert line in page
    ledger = json.loads(Path("out/results.json").read_text())["relations"]["visit"]["ledger"]
    counts = [ledger["entries"][0][key] for key in ("rows", "filtered", "repeated", "unmatched")]
    assert (counts, ledger["unrelated"]) == ([6, 1, 1, 1], [["Cy"], []])
