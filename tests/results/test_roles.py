"""Role models: hierarchy, complexity, staff rules, violations and the review list."""

import csv
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import mrbfa
from benchmarks.noisy_tables import compute_f1, make_company, plant_factors
from mrbfa.factors.hierarchy import find_parents
from mrbfa.narrative.roles import describe_review_reasons, summarize_role_model
from mrbfa.results.staff_rules import find_staff_rules
from tests.factors.reference import generate_tables


def run_rows(rows, factorize, out=None, **keys):
    table = {"rows": rows, "factorize": factorize, **keys}
    return mrbfa.run({"version": 1, "outputs": ["csv"], "tables": {"t": table}}, out=out)


def list_rows(values):
    return {f"u{i}": [f"p{j}" for j in np.flatnonzero(row)] for i, row in enumerate(values)}


def read_csv(path):
    with path.open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


@given(generate_tables(9, 5))
def test_parents_are_the_transitive_reduction_of_inclusion(intents):
    sets = [set(np.flatnonzero(row).tolist()) for row in intents]
    expected = [
        [parent < child and not any(parent < other < child for other in sets) for parent in sets]
        for child in sets
    ]
    assert find_parents(csr_array(intents)).toarray().tolist() == expected


@pytest.mark.slow
def test_hierarchy_and_complexity_of_a_chain():
    rows = {"a": ["x"], "b": ["x", "y"], "c": ["x", "y", "z"], "d": ["x", "y", "z"]}
    table = run_rows(rows, {"method": "minimal"}).tables["t"]
    sizes = {factor.id: len(factor.intent) for factor in table.factors}
    actual = {
        len(f.intent): ([sizes[parent] for parent in f.parents], f.extent) for f in table.factors
    }
    assert actual == {1: ([], ["a"]), 2: ([1], ["b"]), 3: ([2], ["c", "d"])}
    terms = {"factors": 3, "assignments": 4, "own_attributes": 3, "hierarchy_edges": 2}
    assert table.complexity == terms | {"deviations": 0, "total": 12}


@given(st.integers(0, 999))
def test_a_staff_rule_is_the_best_conjunction(seed):
    rng = np.random.default_rng(seed)
    staff = rng.random((60, 4)) < 0.5
    held = staff[:, rng.choice(4, rng.integers(4), replace=False)].all(axis=1) ^ (
        rng.random(60) < 0.1
    )
    rules = find_staff_rules("staff", csr_array(held[None]), csr_array(staff))

    def score_rule(columns):
        return compute_f1(held, staff[:, columns].all(axis=1)) - 0.03 * max(len(columns) - 1, 0)

    candidates = [list(item) for size in range(4) for item in combinations(range(4), size)]
    assert score_rule(rules.conditions.indices) == pytest.approx(max(map(score_rule, candidates)))
    matches = staff[:, rules.conditions.indices].all(axis=1)
    assert rules.outsiders.indices.tolist() == np.flatnonzero(held & ~matches).tolist()
    assert rules.non_holders.indices.tolist() == np.flatnonzero(matches & ~held).tolist()
    assert rules.precision[0] == pytest.approx(held[matches].mean())
    assert rules.coverage[0] == pytest.approx(matches[held].mean())


@pytest.mark.slow
def test_a_rule_counts_holders_by_inheritance_and_accounts_without_staff():
    accounts = {
        "a": ["mail"],
        "b": ["mail", "pay"],
        "c": ["mail", "pay"],
        "ghost": ["mail", "pay"],
        "d": ["mail"],
    }
    staff = {"a": ["sales"], "b": ["finance"], "c": ["finance"], "d": ["support"]}
    same = {
        "from": "staff",
        "to": "t",
        "type": "object-object",
        "same": True,
        "link": {"approach": "wide"},
    }
    tables = {"t": {"rows": accounts, "factorize": {"method": "minimal"}}, "staff": {"rows": staff}}
    result = mrbfa.run({"version": 1, "tables": tables, "relations": {"same": same}})
    rules = {len(factor.intent): factor.rule for factor in result.tables["t"].factors}
    assert (rules[1].attributes, rules[1].precision, rules[1].coverage) == ([], 1, 1)
    assert (rules[2].attributes, rules[2].outsiders) == (["finance"], ["ghost"])


@pytest.mark.slow
def test_the_review_list_of_a_synthetic_company(tmp_path):
    company = make_company(0)
    run_rows(list_rows(company.values), {"method": "approximate"}, tmp_path)
    rows, clean = read_csv(tmp_path / "review.csv"), company.extents @ company.intents
    for action, expected in (("revoke", company.values > clean), ("add", clean > company.values)):
        actual = np.zeros_like(clean)
        for row in rows:
            actual[int(row["object"][1:]), int(row["attribute"][1:])] |= row["action"] == action
        assert compute_f1(expected, actual) >= 0.9
    scores = [float(row["score"]) for row in rows]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.slow
def test_violations_come_first_and_no_addition_makes_one(tmp_path):
    clerk, manager = ["pay", "scan", "file", "post", "bank"], ["approve", "audit", "tax", "plan"]
    rows = {f"c{i}": clerk for i in range(30)} | {f"m{i}": manager for i in range(20)}
    keys = {"factors": [clerk, manager], "exclusive": [["pay", "approve"]]}
    run_rows(
        rows,
        {"method": "approximate", "objective": "errors", "max_factors": 2, **keys},
        tmp_path / "model",
    )
    rows |= {
        "c0": [*clerk, "tax"],
        "c1": [*clerk, "approve"],
        "m0": ["pay", *manager[1:]],
        "m1": manager[:3],
    }
    result = run_rows(
        rows, {"method": "stored", "model": str(tmp_path / "model")}, tmp_path / "new"
    )
    review = [
        (row["action"], row["object"], row["attribute"])
        for row in read_csv(tmp_path / "new/review.csv")
    ]
    assert review[0] == ("revoke", "c1", "approve")
    assert set(review[1:]) == {
        ("revoke", "c0", "tax"),
        ("revoke", "m0", "pay"),
        ("add", "m1", "plan"),
    }
    assert [row["object"] for row in read_csv(tmp_path / "new/violations.csv")] == ["c1"]
    table, roles = result.analysis.tables["t"], result.analysis.role_models["t"]
    (reason,) = describe_review_reasons(table, roles, [0])
    assert "'pay', 'approve'" in reason
    assert "0 of 29" in reason

    alone = run_rows({"c0": rows["c0"]}, {"method": "stored", "model": str(tmp_path / "model")})
    table, roles = alone.analysis.tables["t"], alone.analysis.role_models["t"]
    assert [table.context.attributes[column] for column in roles.review.attributes] == ["tax"]
    assert "0 of 0" not in next(describe_review_reasons(table, roles, [0]))


@pytest.mark.slow
def test_what_everyone_has_is_never_to_be_revoked():
    values = np.column_stack([np.ones((400, 8), bool), make_company(0, 400, 6, 60).values])
    analysis = run_rows(list_rows(values), {"method": "approximate"}).analysis
    table, roles = analysis.tables["t"], analysis.role_models["t"]
    names, common = np.array(table.context.attributes), {f"p{j}" for j in range(8)}
    assert not common & set(names[roles.review.attributes])
    covered = set(names[table.factors.intents.indices])
    assert common <= covered | set(names[roles.common_attributes])
    assert len(list(summarize_role_model(table, roles))) == 1 + bool(len(roles.common_attributes))


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "expected"), [({}, False), ({"roles": True}, True)])
def test_loose_factors_are_roles_only_if_declared(keys, expected):
    rows = list_rows(plant_factors(0, 0.2, shape=(300, 40), factor_count=3).values)
    analysis = run_rows(rows, {"method": "approximate", "effort": 0.2}, **keys).analysis
    assert ("t" in analysis.role_models) == expected
