from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import mrbfa
from benchmarks import guided as simulation
from benchmarks.synthetic import make_endpoint, make_synthetic_context
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.links.guided.holdout import make_holdout_mask
from mrbfa.links.guided.method import factorize_guided
from mrbfa.links.model import LinkSettings, RelationInput
from mrbfa.links.statistics.sample import get_counted_items
from tests.factors.reference import (
    close_attributes,
    generate_tables,
    get_covered_cells,
    list_concepts,
    make_test_context,
    run_naive_grecond,
)
from tests.links.cases import FEW_EXAMPLES, RELATION_TYPES
from tests.links.reference import compute_naive_graded_common_set, fit_expected_counts, meets_rule
from tests.links.sequential import is_calibrated

SEEDS = st.integers(0, 2**32)
ENDS = st.tuples(st.sampled_from(RELATION_TYPES), st.booleans())


def grow_naive_concept(table, score, min_objects=1):
    """GreConD's inner loop by another score."""
    current, best = (set(), set()), None
    while True:
        unused = sorted(set(range(table.shape[1])) - current[1])
        candidates = [close_attributes(table, current[1] | {j}) for j in unused]
        candidates = [c for c in candidates if len(c[0]) >= min_objects]
        if not candidates or (best is not None and max(map(score, candidates)) <= best):
            return current, best
        current = max(candidates, key=score)
        best = score(current)


def get_membership(concept, side, table):
    axis = int(side == "attribute")
    return np.isin(np.arange(table.shape[axis]), list(concept[axis]))


def run_guided(
    table, pairs, partners, endpoints, link_settings, settings, masks=(None, None), steps=1
):
    """`pairs` leads from the guided table's items to the partners'."""
    (side, other_side), is_source = endpoints
    relation = RelationInput(
        make_synthetic_context(pairs if is_source else pairs.T, "x", "y", steps)
    )
    right = make_endpoint(partners, other_side, "z", steps, held_out=masks[1])
    arguments = side, is_source, relation
    return factorize_guided(
        make_test_context(table), *arguments, right, link_settings, settings, held_out=masks[0]
    )


def assert_factors_equal(result, table, chosen, min_objects=1):
    distinct = [concept for index, concept in enumerate(chosen) if concept not in chosen[:index]]
    assert list_concepts(result) == run_naive_grecond(table, min_objects, distinct)
    assert result.guided_count == len(distinct)
    assert ("no_guided_factor" in [item.code for item in result.diagnostics]) == (not distinct)
    assert min_objects > 1 or result.covered == table.sum()


@FEW_EXAMPLES
@given(
    generate_tables(8, 6),
    ENDS,
    st.sampled_from(["narrow", "wide", "alpha"]),
    st.integers(1, 2),
    st.sampled_from([1, 1, 3]),
    SEEDS,
)
def test_the_papers_approaches_prefer_concepts_that_link(
    table, endpoints, approach, min_objects, steps, seed
):
    rng, side = np.random.default_rng(seed), endpoints[0][0]
    size = table.shape[side == "attribute"]
    pairs = (rng.random((size, 6)) < 0.8) * rng.integers(1, steps + 1, (size, 6))
    partners = (rng.random((3, 6)) < 0.5) * rng.integers(1, steps + 1, (3, 6))
    settings, chosen = LinkSettings(approach=approach, alpha=Fraction(3, 5)), []
    grades = (pairs if endpoints[1] else pairs.T).astype(object) * Fraction(1, steps)
    for partner in partners.astype(object) * Fraction(1, steps):

        def score(concept, partner=partner, chosen=chosen):
            left, right = (get_membership(concept, side, table) * 1, partner)[
                :: 1 if endpoints[1] else -1
            ]
            common = compute_naive_graded_common_set(left, grades, "lukasiewicz")
            ratio = any(common) and Fraction(sum(map(min, common, right, strict=True))) / sum(
                common
            )
            return meets_rule(ratio, settings), len(
                get_covered_cells(concept).difference(*map(get_covered_cells, chosen))
            )

        concept, best = grow_naive_concept(table, score, min_objects)
        chosen += [concept] if best and best[0] else []
    result = run_guided(
        table,
        pairs,
        partners,
        endpoints,
        settings,
        FactorizeSettings(min_objects=min_objects),
        steps=steps,
    )
    assert_factors_equal(result, table, chosen, min_objects)


@FEW_EXAMPLES
@given(generate_tables(30, 12), ENDS, st.sampled_from(["greater", "less", "both"]), SEEDS)
def test_significant_follows_z_on_the_first_halves(table, endpoints, direction, seed):
    assume("object" in endpoints[0])
    rng, side = np.random.default_rng(seed), endpoints[0][0]
    pairs = rng.random((table.shape[side == "attribute"], 20)) < 0.4
    partners, chosen = rng.random((3, 20)) < 0.5, []
    masks = [
        make_holdout_mask(size, seed + size) if kind == "object" else None
        for size, kind in zip(pairs.shape, endpoints[0], strict=True)
    ]
    rows, columns = (slice(None) if mask is None else ~mask for mask in masks)
    first = pairs[rows][:, columns]
    weights = first.sum(axis=1) if side == "attribute" else np.ones(len(first))
    for scores in partners[:, columns] @ (first - fit_expected_counts(first)).T:

        def score(concept, scores=scores):
            inside = get_membership(concept, side, table)[rows]
            spread, excess = weights[inside].sum() * weights[~inside].sum(), scores[inside].sum()
            excess = {"greater": excess, "less": -excess, "both": abs(excess)}[direction]
            return (
                float(f"{excess / spread**0.5 * (1 + 1e-12):.4g}")
                if spread and excess > 1e-9
                else 0
            )

        concept, best = grow_naive_concept(table, score)
        chosen += [concept] if best else []
    settings = LinkSettings(approach="significant", direction=direction)
    assert_factors_equal(
        run_guided(table, pairs, partners, endpoints, settings, FactorizeSettings(), masks),
        table,
        chosen,
    )


def test_max_factors_counts_the_guided_ones():
    table = np.eye(4, dtype=bool)
    settings, endpoints = LinkSettings(approach="narrow"), (RELATION_TYPES[0], False)
    result = run_guided(
        table, table, table[::-1], endpoints, settings, FactorizeSettings(max_factors=2)
    )
    assert (list_concepts(result), result.guided_count) == ([({3}, {3}), ({2}, {2})], 2)


@pytest.mark.parametrize("count", [0, 1, 2, 101])
def test_halves_are_even_and_follow_the_seed(count):
    assert make_holdout_mask(count, 1).sum() == count - count // 2
    assert (make_holdout_mask(count, 1) == make_holdout_mask(count, 1)).all()
    assert count < 100 or (make_holdout_mask(count, 1) != make_holdout_mask(count, 2)).any()


def test_no_name_of_a_same_relation_both_guides_and_gives_evidence():
    relation = RelationInput(make_synthetic_context(np.eye(40)[::-1], "x", "y"), same=True)
    masks = make_holdout_mask(40, 0), make_holdout_mask(40, 1)
    first, second = (get_counted_items(relation, *masks, held_out=held) for held in (False, True))
    assert sorted([*first[0], *second[0]]) == list(range(40))
    assert not (masks[0][first[0]] | masks[1][first[1]]).any()


def test_holdout_never_splits_a_cluster():
    clusters = np.arange(90, dtype=np.int32) // 3
    assert set(np.bincount(clusters, make_holdout_mask(90, 0, clusters))) == {0, 3}


def test_same_guide_holds_out_the_same_half_for_every_relation():
    rng = np.random.default_rng(0)
    names = [f"p{index}" for index in range(200)]
    tables = {
        table: {
            "rows": {
                name: [f"{table}{rng.integers(3)}"] for name in rng.permutation(names).tolist()
            }
        }
        for table in "ab"
    }
    tables["b"]["factorize"] = {"method": "guided", "by": "guide"}
    relation = {"from": "a", "to": "b", "type": "object-object", "same": True}
    relations = {"guide": relation, "reversed": relation | {"from": "b", "to": "a"}}
    spec = {"version": 1, "link": {"approach": "significant"}, "tables": tables}
    analysis = mrbfa.run(spec | {"relations": relations}).analysis
    counted = [
        {table.context.objects[index] for index in sides.indices}
        for result in analysis.relations.values()
        for table, sides in zip(
            (result.source, result.target), result.link_result.evidence_sides, strict=True
        )
    ]
    assert len(counted[0]) == 100
    assert counted == [counted[0]] * 4


@pytest.mark.slow
@pytest.mark.parametrize("films_first", [False, True])
def test_it_finds_the_pair_of_genres_that_grecond_misses(films_first):
    missed, result = simulation.measure_recovery(10, films_first=films_first)
    assert missed >= 5
    assert result >= 0.85 * missed


def test_it_finds_a_pair_of_attributes_through_a_same_relation():
    base = simulation.make_same_case(np.random.default_rng(0))
    both = base.films.incidence.toarray()[:, :2].all(axis=1)
    planted = replace(
        base, people=make_synthetic_context(np.column_stack([both, ~both]), "person", "group")
    )
    assert ({0}, {0, 1}) in simulation.link_case(planted)


@pytest.mark.slow
@pytest.mark.parametrize("name", simulation.NULL_SCENARIOS)
def test_it_seldom_reports_a_false_link(name):
    scenario = simulation.NULL_SCENARIOS[name]
    assert is_calibrated(
        lambda seed: bool(simulation.link_case(scenario(np.random.default_rng(seed)), seed=seed))
    )
