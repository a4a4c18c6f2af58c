import re

import pytest
import yaml

import mrbfa
from mrbfa.narrative.advice import describe_lower_bound, explain_empty_join, explain_empty_relation
from mrbfa.narrative.numbers import format_lift
from tests.report.examples import make_planted_spec
from tests.support import make_inline_spec

GROUPS = {"a": ["x"], "b": ["x"], "c": ["y"], "d": ["y"]}


def analyse_relations(link, **pairs_by_name):
    relation = {"from": "t", "to": "u", "type": "object-object", "link": link}
    relations = {name: relation | {"rows": rows} for name, rows in pairs_by_name.items()}
    tables = {name: {"rows": GROUPS} for name in "tu"}
    return mrbfa.run({"version": 1, "tables": tables, "relations": relations}).analysis


@pytest.mark.parametrize(
    ("approach", "pairs", "cause"),
    [
        ("wide", {"a": ["a"], "b": ["b"]}, "do all members relate to the same thing"),
        ("narrow", {"a": ["a", "c"], "b": ["a", "c"]}, "At best 50%"),
        ("significant", {"a": ["a"], "b": ["a"], "c": ["c"]}, "'t' has 4 objects"),
    ],
)
def test_empty_relation_suggests_a_setting_that_gives_links(approach, pairs, cause):
    relation = analyse_relations({"approach": approach}, r=pairs).relations["r"]
    reason, *scope, fix = explain_empty_relation(relation)
    assert cause in reason
    assert all(text.startswith("4 combinations") for text in scope)
    link = yaml.safe_load(re.search(r"`(link: \{approach: alpha.*?)`", fix)[1])["link"]
    assert not explain_empty_relation(analyse_relations(link, r=pairs).relations["r"])


def test_relation_with_no_pairs_suggests_checking_the_input():
    relation = analyse_relations({"approach": "wide"}, r={"a": []}).relations["r"]
    assert "mrbfa check" in explain_empty_relation(relation)[-1]


def test_sourceless_objects_are_suggested_as_attributes():
    relation = {"from": "t", "to": "u", "type": "object-object", "rows": {"a": ["k"], "c": ["l"]}}
    spec = {"tables": {"t": {"rows": GROUPS}, "u": {}}, "relations": {"r": relation}}
    result = mrbfa.run(spec | {"version": 1, "link": {"approach": "significant"}})
    reason, fix = explain_empty_relation(result.analysis.relations["r"])
    assert "'u' has 2 objects" in reason
    assert "`type: object-attribute`" in fix


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [({"a": ["c"], "b": ["c"]}, "meet in no factor"), ({}, "no link along 's'")],
)
def test_empty_join_gives_its_reason(pairs, reason):
    analysis = analyse_relations({"approach": "wide"}, r={"a": ["a"], "b": ["a"]}, s=pairs)
    assert reason in explain_empty_join(analysis, "r+s")


def test_single_object_factors_suggest_min_objects():
    singletons = make_inline_spec({f"o{i}": [f"a{i}"] for i in range(100)})
    [note] = mrbfa.run(singletons).tables["t"].notes
    assert "100 of the 100 factors" in note
    assert "min_objects: 5" in note
    groups = make_inline_spec({f"o{i}": [f"a{i % 9}"] for i in range(100)})
    assert not mrbfa.run(groups).tables["t"].notes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, None),
        ({"method": "minimal"}, "proven fewest"),
        ({"method": "minimal", "max_factors": 1}, "covering everything takes at least 2"),
    ],
)
def test_lower_bound_description(settings, expected):
    analysis = mrbfa.run(make_inline_spec(GROUPS, factorize=settings)).analysis
    assert describe_lower_bound(analysis.tables["t"]) == expected


def test_no_finding_states_the_detectable_lift():
    relation = make_planted_spec({"approach": "significant"}, inside=0.1).relations["visits"]
    reason, _, fix = explain_empty_relation(relation)
    assert f"{format_lift(relation.link_result.detectable_lift)} times" in reason
    assert "`link: {approach: significant, fdr: 0.2}`" in fix


def test_no_finding_states_the_search_scope_and_min_lift():
    analysis = make_planted_spec({"approach": "significant"}, inside=0.2, outside=0.2)
    scope = explain_empty_relation(analysis.relations["visits"])[1]
    assert "single attributes and combinations of up to 3" in scope
    assert "under 1.1 times" in scope
