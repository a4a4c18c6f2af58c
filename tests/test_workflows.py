"""The workflows that ship with their data yield their expected results."""

import csv
import json
import runpy

import numpy as np
import pytest

import mrbfa
from mrbfa.spec.loading import read_spec
from tests.support import DEMO_SPEC, PAPER_DIRECTORY, ROOT, read_directory

EXPECTED = json.loads((PAPER_DIRECTORY / "expected.json").read_text())


def parse_factor_number(factor_id):
    return int(factor_id.rpartition(".")[2])


def get_linked_intents(result, relation):
    intents = {f.id: set(f.intent) for table in result.tables.values() for f in table.factors}
    return [
        (intents[link.source], intents[link.target]) for link in result.relations[relation].links
    ]


@pytest.mark.parametrize("name", EXPECTED)
def test_paper_examples_match_published_results(name):
    result, expected = mrbfa.run(PAPER_DIRECTORY / name), EXPECTED[name]
    for table, factors in expected["factors"].items():
        actual = result.tables[table].factors
        assert [factor.model_dump(include={"extent", "intent"}) for factor in actual] == factors
    for relation, pairs in expected["links"].items():
        links = result.relations[relation].links
        assert (
            sorted(
                [parse_factor_number(link.source), parse_factor_number(link.target)]
                for link in links
            )
            == pairs
        )
    if "join" in expected:
        join = result.joins["dining"]
        assert (join.tables, join.count) == (expected["join"]["tables"], 35)
        assert (
            sorted(list(map(parse_factor_number, factor_ids)) for factor_ids in join.top)
            == expected["join"]["factors"]
        )


def test_paper_unlinked_merged_and_induced_factors():
    relations = mrbfa.run(PAPER_DIRECTORY / "dating.yaml").relations
    assert relations["narrow"].unlinked.target == ["men.2", "men.3", "men.4"]
    [merger] = relations["alpha_05"].merged
    assert (merger.source, merger.targets) == ("women.1", ["men.1", "men.4"])
    assert (merger.extent, merger.intent) == (["Ben", "Carl", "Dave"], ["wants kids"])
    overrides = ["relations.wide.file=women.csv", "relations.wide.link.approach=induced"]
    spec, _ = read_spec(PAPER_DIRECTORY / "dating.yaml", overrides)
    assert {
        "from": {"extent": ["Becky", "Daphne"], "intent": ["athlete", "wants kids"]},
        "to": {"extent": ["Carl"], "intent": ["athlete", "undergraduate", "wants kids"]},
    } in [
        factor.model_dump()
        for factor in mrbfa.run(spec, data=PAPER_DIRECTORY).relations["wide"].induced
    ]


@pytest.mark.slow
def test_demo_finds_planted_links():
    result = mrbfa.run(DEMO_SPEC)
    factors = {f.id: f for table in result.tables.values() for f in table.factors}
    findings = {
        (factors[link.source].name, factors[link.target].name)
        for relation in result.relations.values()
        for link in relation.links
    }
    assert findings == {
        ("Students", "snack bars"),
        ("Parents", "family restaurants"),
        ("Retired people", "harbour restaurants"),
        ("snack bars", "fried dishes"),
        ("harbour restaurants", "fish dishes"),
    }
    assert len(result.findings) == len(findings)
    assert [len(factor.intent) for factor in result.tables["people"].factors] == [4, 4, 4]


def test_access_audit_reports_planted_outsider(tmp_path):
    mrbfa.run(ROOT / "workflows/access_audit/access_audit.yaml").save(tmp_path)
    with (tmp_path / "exceptions.csv").open(encoding="utf-8-sig") as stream:
        assert [row["name"] for row in csv.DictReader(stream)] == ["U137"]


def test_graded_example_finds_planted_link():
    result = mrbfa.run(ROOT / "workflows/graded/graded.yaml")
    people = result.tables["people"]
    assert people.covered == people.ones
    assert {grade for f in people.factors for grade in f.extent_grades} == {0.5, 0.75, 1}
    outdoors, trips = get_linked_intents(result, "enjoys")[0]
    assert "hiking" in outdoors
    assert trips == {"kind=camping"}


def test_guided_example_finds_factor_that_grecond_misses():
    path, planted_intent = (
        ROOT / "workflows/guided/guided.yaml",
        {"genres=comedy", "genres=romance"},
    )
    unguided = mrbfa.run(read_spec(path, ["tables.films.factorize="])[0], data=path.parent)
    assert planted_intent not in [set(factor.intent) for factor in unguided.tables["films"].factors]
    guided = mrbfa.run(path)
    assert get_linked_intents(guided, "watches")[0] == ({"job=student"}, planted_intent)
    assert guided.relations["watches"].held_out
    films = guided.tables["films"]
    assert films.factors[0].guided
    assert films.covered == films.ones


@pytest.mark.parametrize(
    "name", ["demo", "access_audit", "access_review", "graded", "guided", "segments"]
)
def test_synthetic_data_matches_generator(name, tmp_path):
    runpy.run_path(ROOT / "workflows/synthetic.py")[f"generate_{name}"](
        tmp_path, np.random.default_rng(0)
    )
    committed = read_directory(DEMO_SPEC.parent if name == "demo" else ROOT / "workflows" / name)
    assert read_directory(tmp_path) == {
        name: data for name, data in committed.items() if "csv" in name
    }
