"""The numbers behind the panels and the preview, against naive references."""

from math import log

import numpy as np
import pytest

from mrbfa.report.cells import make_probability_cell
from mrbfa.report.page import render_report
from mrbfa.report.payload.preview import build_preview
from mrbfa.results.findings import make_link_finding
from mrbfa.results.member_counts import count_member_pairs
from tests.report.examples import (
    analyse_example,
    analyse_spec,
    extract_payload,
    make_planted_spec,
    make_relation_spec,
)


@pytest.mark.parametrize(
    "name", ["restaurants", "demo", pytest.param("graded", marks=pytest.mark.slow)]
)
def test_member_counts_match_dense_reference(name):
    for relation in analyse_example(name).relations.values():
        links = relation.link_result.links
        pairs = relation.pairs.incidence.toarray() / relation.pairs.steps
        rows, columns = (
            table.factors.get_sides(side).toarray() / table.factors.steps
            for table, side in zip(relation.tables, relation.sides, strict=True)
        )
        assert len(links)
        for link in range(len(links)):
            block = rows[links.source[link], :, None] * pairs * columns[links.target[link]]
            sides = count_member_pairs(relation, make_link_finding(relation, link))
            for counts, sums in zip(sides, (block.sum(axis=1), block.sum(axis=0)), strict=True):
                assert counts.observed == pytest.approx(sums[counts.members])
                assert counts.observed.sum() == pytest.approx(block.sum())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["guided", "audit", "demo", "graded"])
def test_member_counts_add_up_to_observed(name):
    analysis = analyse_example(name)
    assert analysis.findings
    for finding in analysis.findings:
        for counts in count_member_pairs(analysis.relations[finding.relation], finding):
            assert counts.observed.sum() == pytest.approx(finding.observed, rel=1e-3)


def test_member_with_no_listed_pair_is_unknown_not_zero(tmp_path):
    (tmp_path / "r.csv").write_text("who,film,stars\nann,x,5\nann,y,1\nbob,x,1\ncy,z,5\n")
    ratings = {"file": "r.csv", "layout": "pairs", "value": "stars", "at_least": 4}
    ratings |= {"from": "users", "to": "films", "type": "object-object", "among": "listed"}
    analysis = analyse_spec(
        tmp_path,
        link={"approach": "wide", "share": 0.3},
        tables={
            "users": {"rows": {"ann": ["adult"], "bob": ["adult"], "cy": ["adult"]}},
            "films": {"rows": {"x": ["war"], "y": ["war"], "z": ["love"]}},
        },
        relations={"likes": ratings},
    )
    relation = analysis.relations["likes"]
    link = relation.link_result.links.target.tolist().index(0)
    users, _ = count_member_pairs(relation, make_link_finding(relation, link))
    assert (users.observed.tolist(), users.known.tolist()) == ([1, 0, 0], [2, 1, 0])


def test_leaked_pairs_are_not_counted_with_or_without_names():
    seen = {f"u{i}": ["hit", f"other {i % 2}"] if i < 6 else ["rest"] for i in range(9)}
    films = {"hit": ["war"], "other 0": ["war"], "other 1": ["war"], "rest": ["love"]}
    users = {"rows": seen, "factorize": {"method": "given", "factors": [["hit"]]}}
    for names in (True, False):
        analysis = analyse_spec(
            link={"approach": "wide"},
            tables={"users": users, "films": {"rows": films}},
            relations={"likes": make_relation_spec("users", "films", seen)},
            report={"names": names},
        )
        groups = extract_payload(render_report(analysis))["findings"][0]["groups"]
        counts = [(group["counts"]["total"], group["counts"]["values"]) for group in groups]
        assert counts == [("6", "BBBBBB"), ("6", "DD")]  # B is 1, and D is 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "link",
    [
        {"approach": "alpha", "alpha": 0.33, "share": 0.15},
        {"approach": "significant"},
        {"approach": "significant", "direction": "both"},
        {"approach": "significant", "direction": "less"},
    ],
)
def test_preview_agrees_with_real_runs(link):
    def run_relation(link):
        return make_planted_spec(link, inside=0.17).relations["visits"]

    steps = build_preview(run_relation(link))["steps"]
    key = "alpha" if "alpha" in link else "fdr"
    wide = {"approach": "wide", "share": link.get("share")}
    specs = [link | {key: step["value"]} if float(step["value"]) else wide for step in steps]
    expected = [len(run_relation(spec).link_result.links) for spec in specs]
    assert [step["linkCount"] for step in steps] == expected
    assert len(set(expected)) > 1


def test_preview_gives_lower_bound_past_the_stored_misses():
    names = [f"n{index}" for index in range(40)]
    relation = analyse_spec(
        link={"approach": "narrow"},
        tables={"a": {}, "b": {}},
        relations={"r": make_relation_spec("a", "b", dict.fromkeys(names, names[:20]))},
    ).relations["r"]
    outcomes = {step["value"]: step["outcome"] for step in build_preview(relation)["steps"]}
    assert outcomes["0.1"].startswith("0 links")
    assert outcomes["0.05"].startswith("at least 500 links")


@pytest.mark.parametrize(
    ("log_p", "expected"),
    [(0, "1e0"), (log(0.0123), "1.23e-2"), (-2000, "2.58e-869"), (np.nan, "")],
)
def test_exported_probability_does_not_underflow(log_p, expected):
    assert make_probability_cell(log_p).value == expected
