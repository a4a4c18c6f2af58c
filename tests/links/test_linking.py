import csv
import json
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, eye_array

from benchmarks.synthetic import make_endpoint, make_synthetic_context
from mrbfa.core.context import Context
from mrbfa.core.diagnostics import DiagnosticError
from mrbfa.factors.registry import factorize_context
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.links.linking import link_factors
from mrbfa.links.model import Endpoint, LinkSettings, RelationInput
from mrbfa.links.ranking import MAX_MISSES
from mrbfa.links.statistics import moments, permutation, support
from tests.conftest import ROOT
from tests.factors.reference import close_attributes, generate_tables, run_naive_grecond
from tests.links.cases import (
    FEW_EXAMPLES,
    RELATION_TYPES,
    LinkCase,
    generate_cases,
    index_by_pair,
    list_pairs,
)
from tests.links.reference import (
    compute_naive_common_set,
    compute_naive_graded_common_set,
    compute_naive_ratio,
    meets_rule,
)

PAPER = ROOT / "workflows" / "paper"
EXPECTED = json.loads((PAPER / "expected.json").read_text())
SHARES = st.sampled_from([Fraction(1), Fraction("0.6"), Fraction("0.5"), Fraction("0.01")])
APPROACHES = st.sampled_from(["narrow", "wide", "alpha"])


def read_paper_table(name):
    header, *lines = csv.reader((PAPER / f"{name}.csv").read_text().splitlines())
    membership = csr_array(np.array([line[1:] for line in lines]) == "x")
    return Context(tuple(line[0] for line in lines), tuple(header[1:]), membership)


def make_paper_endpoint(workflow, name, side):
    intents = tuple(tuple(factor["intent"]) for factor in EXPECTED[workflow]["factors"][name])
    table = read_paper_table(name)
    return Endpoint(
        table, factorize_context(table, FactorizeSettings(method="given", intents=intents)), side
    )


def link_dating(settings, relation="seeks"):
    endpoints = (
        make_paper_endpoint("dating.yaml", "women", "object"),
        make_paper_endpoint("dating.yaml", "men", "attribute"),
    )
    return link_factors(RelationInput(read_paper_table(relation)), *endpoints, settings)


def list_one_based_pairs(pairs):
    return sorted([source + 1, target + 1] for source, target in list_pairs(pairs))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("narrow", LinkSettings(approach="narrow")),
        ("wide", LinkSettings(approach="wide")),
        ("alpha_06", LinkSettings(approach="alpha", alpha=Fraction("0.6"))),
        ("alpha_05", LinkSettings(approach="alpha", alpha=Fraction("0.5"))),
    ],
)
def test_dating_links_match_paper(name, settings):
    assert (
        list_one_based_pairs(link_dating(settings).links) == EXPECTED["dating.yaml"]["links"][name]
    )


@pytest.mark.parametrize(
    ("name", "table", "side"),
    [("likes", "people", "attribute"), ("cooks", "restaurants", "object")],
)
def test_restaurant_links_match_paper(name, table, side):
    source = make_paper_endpoint("restaurants.yaml", table, "object")
    target = make_paper_endpoint("restaurants.yaml", "cuisines", side)
    settings = LinkSettings(approach="alpha", alpha=Fraction(1, 2))
    result = link_factors(RelationInput(read_paper_table(name)), source, target, settings)
    assert list_one_based_pairs(result.links) == EXPECTED["restaurants.yaml"]["links"][name]


def test_merged_factor_of_paper_remark_4():
    (merger,) = link_dating(LinkSettings(approach="alpha", alpha=Fraction(1, 2), merge=True)).merged
    assert (merger.source, merger.targets.tolist(), merger.ratio) == (0, [0, 3], 0.5)
    assert (merger.concept.extent.tolist(), merger.concept.intent.tolist()) == ([1, 2, 3], [2])


def test_induced_factors_of_paper_remark_5():
    result = link_dating(LinkSettings(approach="induced"), relation="women")
    listed = [
        [side.tolist() for c in pair for side in (c.extent, c.intent)] for pair in result.induced
    ]
    assert [[1, 3], [0, 2], [2], [0, 1, 2]] in listed
    assert (len(result.links), result.empty) == (0, None)


@FEW_EXAMPLES
@given(generate_cases(), APPROACHES, SHARES, SHARES)
def test_links_follow_the_definition(case, approach, alpha, share):
    result = case.link_factors(approach, alpha=alpha, share=share)
    commons = [compute_naive_common_set(side, case.pairs, share) for side in case.sources]
    assert [set(np.flatnonzero(row)) for row in result.common.toarray()] == commons
    expected_values = {
        (i, j): compute_naive_ratio(common, side)
        for (i, common), (j, side) in product(enumerate(commons), enumerate(case.targets))
    }
    settings = LinkSettings(approach=approach, alpha=alpha)
    assert set(list_pairs(result.links)) == {
        pair for pair in expected_values if meets_rule(expected_values[pair], settings)
    }
    all_pairs = index_by_pair(result.links) | index_by_pair(result.misses)
    assert len(all_pairs) == result.tested == len(expected_values)
    for pair, ratio in expected_values.items():
        displayed = np.nan if ratio is None else float(ratio)
        assert all_pairs[pair]["ratio"] == pytest.approx(displayed, rel=5e-4, nan_ok=True)
    assert (result.empty is None) == bool(len(result.links))


@FEW_EXAMPLES
@given(generate_cases(), SHARES, SHARES)
def test_raising_alpha_only_removes_links(case, left, right):
    result = [
        set(list_pairs(case.link_factors(approach, alpha=alpha).links))
        for approach, alpha in [
            ("narrow", 1),
            ("alpha", max(left, right)),
            ("alpha", min(left, right)),
            ("wide", 1),
        ]
    ]
    assert result[0] <= result[1] <= result[2] <= result[3]


@pytest.mark.parametrize(("part", "whole", "typed"), [(3, 5, "0.6"), (7, 100, "0.07")])
def test_alpha_and_share_are_exact(part, whole, typed):
    some, epsilon = (np.arange(whole) < part)[None], Fraction(1, 10**30)
    by_alpha = LinkCase(np.ones((1, 1)), np.ones((1, whole)), some)
    assert len(by_alpha.link_factors("alpha", alpha=Fraction(typed)).links) == 1
    assert by_alpha.link_factors("alpha", alpha=Fraction(typed) + epsilon).empty == "ratio"
    by_share = LinkCase(np.ones((1, whole)), some.T, np.ones((1, 1)))
    assert len(by_share.link_factors("narrow", share=Fraction(typed)).links) == 1
    assert by_share.link_factors("narrow", share=Fraction(typed) + epsilon).empty == "no common set"


@FEW_EXAMPLES
@given(generate_cases(graded=True), APPROACHES, SHARES)
def test_graded_links_follow_the_definition(case, approach, alpha):
    result, settings = (
        case.link_factors(approach, alpha=alpha),
        LinkSettings(approach=approach, alpha=alpha),
    )
    matrices = case.sources, case.pairs, case.targets
    sources, pairs, targets = (
        matrix.astype(object) * Fraction(1, steps)
        for matrix, steps in zip(matrices, case.steps, strict=True)
    )
    commons = [compute_naive_graded_common_set(side, pairs, case.logic) for side in sources]
    assert (result.common.toarray().astype(object) * Fraction(1, result.steps)).tolist() == commons
    assert set(list_pairs(result.links)) == {
        (i, j)
        for (i, common), (j, side) in product(enumerate(commons), enumerate(targets))
        if any(common)
        and meets_rule(Fraction(sum(map(min, common, side, strict=True))) / sum(common), settings)
    }


@FEW_EXAMPLES
@given(generate_cases(), st.integers(1, 4), st.integers(1, 4), st.integers(1, 4))
def test_only_the_lowest_and_highest_grade_give_the_boolean_links(case, left, two, three):
    levels = case.sources * left, case.pairs * two, case.targets * three
    graded = LinkCase(*levels, case.sides, steps=(left, two, three), logic=case.logic)
    np.testing.assert_equal(graded.get_evidence(), case.get_evidence())


@FEW_EXAMPLES
@given(generate_cases())
def test_support_and_exceptions(case):
    result = case.link_factors("wide", share=Fraction(1, 100))
    for index, (i, j) in enumerate(list_pairs(result.links)):
        inside = case.pairs * np.outer(case.sources[i], case.targets[j])
        for end, side in enumerate([case.sources[i] > 0, case.targets[j] > 0]):
            is_exception = side & ~inside.any(axis=1 - end)
            share = 1 - is_exception.sum() / side.sum() if side.any() else np.nan
            assert result.links.support[index, end] == pytest.approx(share, rel=5e-4, nan_ok=True)
            assert (result.exceptions[end].toarray()[index] == is_exception & (share >= 0.8)).all()


def test_member_with_no_listed_pair_is_no_exception():
    # Of ten members, eight like the film, one dislikes it, and one never rated it.
    liked, listed = (np.column_stack([np.arange(10) < k, np.ones(10, bool)]) for k in (8, 9))
    case = LinkCase(np.ones((1, 10)), liked, np.array([[1, 0]]), listed=listed)
    result = case.link_factors("wide", share=Fraction(1, 2))
    assert result.exceptions[0].indices.tolist() == [8]
    assert result.links.support[0, 0] == pytest.approx(8 / 9, rel=5e-4)


def test_exceptions_past_the_limit_are_kept_for_the_best_links(monkeypatch):
    monkeypatch.setattr(support, "MAX_EXCEPTIONS", 3)
    case = LinkCase(np.ones((1, 10)), np.outer(np.arange(10) > 1, [1, 1]), np.eye(2))
    result = case.link_factors("wide", share=Fraction(1, 2))
    assert result.exceptions[0].sum(axis=1).tolist() == [2, 0]
    assert [item.code for item in result.diagnostics] == ["exceptions_truncated"]


@FEW_EXAMPLES
@given(generate_cases(), SHARES)
def test_mergers_follow_the_definition(case, share):
    result = case.link_factors("wide", share=share, merge=True)
    partners = [[j for i, j in sorted(list_pairs(result.links)) if i == k] for k in range(4)]
    assert [(m.source, m.targets.tolist()) for m in result.merged] == [
        (k, each) for k, each in enumerate(partners) if len(each) > 1
    ]
    for merger in result.merged:
        shared = case.targets[merger.targets].all(axis=0)
        sides = [merger.concept.extent.tolist(), merger.concept.intent.tolist()]
        expected_values = [np.flatnonzero(shared).tolist(), merger.targets.tolist()]
        assert sides == (expected_values if case.sides[1] == "object" else expected_values[::-1])
        ratio = compute_naive_ratio(
            compute_naive_common_set(case.sources[merger.source], case.pairs, share), shared
        )
        assert merger.ratio == pytest.approx(float(ratio), rel=5e-4)


@FEW_EXAMPLES
@given(generate_tables(), st.sampled_from(RELATION_TYPES), st.integers(0, 99))
def test_induced_factors_follow_the_definition(pairs, sides, seed):
    membership = [np.random.default_rng(seed).random((4, size)) < 0.7 for size in pairs.shape]
    endpoints = [make_endpoint(*given) for given in zip(membership, sides, "xy", strict=True)]
    result = link_factors(
        RelationInput(make_synthetic_context(pairs, "x", "y")),
        *endpoints,
        LinkSettings(approach="induced"),
    )
    expected_values = []
    for factor in run_naive_grecond(pairs):
        closed = [close_attributes(m, items) for m, items in zip(membership, factor, strict=True)]
        pair = [c[::-1] if side == "object" else c for c, side in zip(closed, sides, strict=True)]
        expected_values += [pair] * (pair not in expected_values)
    assert [
        [(set(c.extent), set(c.intent)) for c in pair] for pair in result.induced
    ] == expected_values
    assert result.empty == (None if pairs.any() else "no pairs")


def test_same_gives_the_share_of_one_group_in_the_other():
    # The last row has no counterpart, and the columns run backwards.
    pairs = np.eye(6, 5)[:, ::-1]
    result = LinkCase(np.array([[1, 1, 1, 1, 0, 1]]), pairs, np.array([[0, 1, 1, 1, 1]]), same=True)
    result = result.link_factors("alpha", alpha=Fraction("0.8"))
    assert result.links.ratio.tolist() == [0.8]
    assert result.common.indices.tolist() == [1, 2, 3, 4]
    assert [each.indices.tolist() for each in result.exceptions] == [[5], []]


@pytest.mark.parametrize("approach", ["alpha", "significant"])
def test_links_and_misses_are_in_order(approach):
    rng = np.random.default_rng(1)
    sources, targets = rng.random((2, 40, 200)) < 0.1
    pairs = rng.random((200, 200)) < 0.1 + 0.4 * (sources[:5].T @ targets[:5])
    case = LinkCase(sources, pairs, targets)
    result = case.link_factors(approach, alpha=Fraction("0.3"), share=Fraction("0.3"))
    links, misses = result.links, result.misses
    order = list(
        zip(links.log_q, np.nan_to_num(-links.ratio, nan=1), list_pairs(links), strict=True)
    )
    assert len(links) >= 5
    assert order == sorted(order)
    assert len(misses) == MAX_MISSES
    assert not set(list_pairs(links)) & set(list_pairs(misses))
    nearness = misses.log_p if approach == "significant" else np.nan_to_num(-misses.ratio, nan=1)
    assert (np.diff(nearness) >= 0).all()
    looser = case.link_factors(
        approach, alpha=Fraction("0.25"), share=Fraction("0.3"), fdr=0.5
    ).links
    assert (
        set(list_pairs(links))
        < set(list_pairs(looser))
        <= {*list_pairs(links), *list_pairs(misses)}
    )


@pytest.mark.parametrize("approach", ["alpha", "significant"])
def test_result_does_not_depend_on_blocks_or_threads(monkeypatch, approach):
    rng = np.random.default_rng(1)
    sources, targets = rng.random((2, 30, 100)) < 0.15
    case = LinkCase(
        sources, rng.random((100, 100)) < 0.1 + 0.5 * (sources[:2].T @ targets[:2]), targets
    )
    options = {"alpha": Fraction("0.3"), "share": Fraction("0.3")}
    expected = case.link_factors(approach, **options)
    monkeypatch.setattr(moments, "BLOCK_CELLS", 200)
    monkeypatch.setattr(moments, "MIN_PARALLEL_ITEMS", 0)
    monkeypatch.setattr(permutation, "MIN_PARALLEL_BATCH_SIZE", 0)
    assert len(expected.links)
    np.testing.assert_equal(
        *(
            (vars(result.links), vars(result.misses), [f.log_p for f in result.findings or ()])
            for result in (case.link_factors(approach, **options), expected)
        )
    )


def test_every_empty_result_has_its_reason():
    rng = np.random.default_rng(0)
    sides, noise = rng.random((3, 50)) < 0.5, rng.random((50, 50)) < 0.1
    assert LinkCase(sides[:0], noise, sides).link_factors("wide").empty == "no factors"
    assert LinkCase(sides, noise * 0, sides).link_factors("significant").empty == "no pairs"
    assert LinkCase(sides, noise, sides).link_factors("wide").empty == "no common set"
    assert LinkCase(sides, noise, sides).link_factors("significant").empty == "chance"
    assert link_dating(LinkSettings(approach="significant")).empty == "too few"


def test_too_many_factor_pairs_are_refused():
    many = eye_array(5001, dtype=bool, format="csr")
    with pytest.raises(DiagnosticError, match=r"too_many_factor_pairs.*5001.*25000000"):
        LinkCase(many, many, many).link_factors("wide")


def test_progress_is_monotonic_and_reaches_one():
    fractions = []
    endpoints = (
        make_paper_endpoint("dating.yaml", "women", "object"),
        make_paper_endpoint("dating.yaml", "men", "attribute"),
    )
    link_factors(
        RelationInput(read_paper_table("seeks")),
        *endpoints,
        LinkSettings(approach="wide"),
        progress=fractions.append,
    )
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)
