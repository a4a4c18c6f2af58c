from dataclasses import replace
from itertools import permutations
from math import comb, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import hypergeom

from mrbfa.core.progress import ignore_progress
from mrbfa.links.rounding import round_log_values, round_values
from mrbfa.links.statistics.joint_permutation import Traces, compute_mantel_moments
from tests.links.cases import FEW_EXAMPLES, RELATION_TYPES, LinkCase, generate_cases, list_pairs
from tests.links.reference import compute_naive_p, compute_naive_q, fit_expected_counts

DIRECTIONS = st.sampled_from(["greater", "less", "both"])
SEEDS = st.integers(0, 2**32)


def approximate_value(value, rel=6e-4):
    return pytest.approx(value, rel=rel, abs=1e-9, nan_ok=True)


def draw_permutations(side):
    return np.random.default_rng(0).permuted(np.tile(side.astype(np.float32), (100_000, 1)), axis=1)


@FEW_EXAMPLES
@given(generate_cases(graded=True))
def test_counts_follow_the_definition(case):
    fitted, steps = fit_expected_counts(case.pairs, steps=case.steps[1]), np.prod(case.steps)
    for (i, j), result in case.get_evidence().items():
        observed = case.sources[i] @ case.pairs @ case.targets[j] / steps
        expected = case.sources[i] @ fitted @ case.targets[j] / steps
        assert (result["observed"], result["expected"]) == (
            approximate_value(observed),
            approximate_value(expected),
        )
        assert result["lift"] == approximate_value(observed / expected if expected else np.nan)


@FEW_EXAMPLES
@given(generate_cases(), DIRECTIONS)
def test_p_is_exact_on_tiny_cases(case, direction):
    residuals, result = (
        case.pairs - fit_expected_counts(case.pairs),
        case.get_evidence(direction=direction),
    )
    expected_values = [
        compute_naive_p(case.sources[i], residuals, case.targets[j], case.sides, direction)
        for i, j in result
    ]
    assert [row["p"] for row in result.values()] == approximate_value(expected_values)
    assert [row["q"] for row in result.values()] == approximate_value(
        compute_naive_q(expected_values), rel=1.2e-3
    )


@FEW_EXAMPLES
@given(SEEDS, st.sampled_from(RELATION_TYPES), DIRECTIONS)
def test_among_listed_fits_the_listed_pairs_alone(seed, sides, direction):
    rng = np.random.default_rng(seed)
    listed = rng.random((7, 7)) < 0.8
    pairs = listed & (rng.random((7, 7)) < 0.5)
    case = LinkCase(rng.random((3, 7)) < 0.5, pairs, rng.random((3, 7)) < 0.5, sides, listed)
    fitted = fit_expected_counts(pairs, listed)
    for (i, j), result in case.get_evidence(direction=direction).items():
        a, b = case.sources[i], case.targets[j]
        assert result["expected"] == approximate_value(a @ fitted @ b)
        assert result["p"] == approximate_value(
            compute_naive_p(a, pairs - fitted, b, sides, direction)
        )


def test_rating_more_is_not_liking_more():
    rng = np.random.default_rng(0)
    group = np.arange(300) < 100
    listed = rng.random((300, 300)) < 0.1 + 0.3 * np.outer(group, group)
    case = LinkCase(group[None], listed & (rng.random((300, 300)) < 0.5), group[None])
    assert case.link_factors("significant").links.lift[0] == approximate_value(4 / 3, rel=0.03)
    assert replace(case, listed=listed).get_evidence()[0, 0]["lift"] == approximate_value(
        1, rel=0.03
    )
    assert replace(case, listed=case.pairs).get_evidence()[0, 0]["p"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sides", "size", "tail", "steps", "listed", "direction"),
    [
        (("object", "attribute"), 40, 0, 1, False, "greater"),
        (("attribute", "object"), 40, 1, 1, False, "less"),
        (("object", "attribute"), 6, 1, 1, False, "greater"),
        (("object", "object"), 30, 1, 1, False, "both"),
        (("attribute", "attribute"), 120, 0, 1, True, "greater"),
        (("object", "attribute"), 30, 1, 4, False, "greater"),
    ],
)
def test_p_agrees_with_100000_permutations(sides, size, tail, steps, listed, direction):
    rng, n = np.random.default_rng(size), 150
    activity = np.outer(*rng.lognormal(0, tail, (2, n)))
    pairs = (rng.random((n, n)) < 0.1 * activity) * rng.integers(1, steps + 1, (n, n))
    known = (pairs > 0) | (rng.random((n, n)) < 0.2) if listed else None
    side = (np.arange(n) < size) * rng.integers(1, steps + 1, n)
    sources, targets = rng.permuted(np.tile(side, (2, 22, 1)), axis=2)
    result = LinkCase(sources, pairs, targets, sides, known, (steps,) * 3).get_evidence(
        direction=direction
    )
    residuals, orders = pairs - fit_expected_counts(pairs, known, steps), draw_permutations(side)
    ranked = sorted(result, key=lambda pair: result[pair]["p"])
    for i, j in (ranked[index] for index in (0, 1, 3, 10, 30, 100, 240, 400)):
        p = compute_naive_p(sources[i], residuals, targets[j], sides, direction, lambda _: orders)
        assert result[i, j]["p"] == pytest.approx(p, abs=0.15 * p + 4 * np.sqrt(p / len(orders)))


def test_scores_in_whole_steps_get_the_hypergeometric_tail():
    # Each of 5,000 objects has one pair, with the first item or the second.
    first = np.arange(5000) < 500
    sides = np.array([np.roll(np.arange(5000) < 100, -shift) for shift in (0, 50, 80, 85, 90, 95)])
    case = LinkCase(sides, np.column_stack([first, ~first]), np.array([[1, 0]]), RELATION_TYPES[1])
    for row in case.get_evidence().values():
        exact = hypergeom.logsf(row["observed"] - 1, 5000, 500, 100)
        assert row["log_p"] == pytest.approx(exact, abs=0.03)


def test_strong_links_still_rank_and_never_beat_the_count_of_subsets():
    rng = np.random.default_rng(0)
    group = np.arange(3000) < 1000
    pairs = rng.random((3000, 40)) < np.where(group[:, None] == (np.arange(40) < 20), 0.9, 0.02)
    sides = np.array([np.roll(group, shift) for shift in (0, 1, 10, 100)])
    links = (
        LinkCase(sides, pairs, (np.arange(40) < 20)[None], RELATION_TYPES[1])
        .link_factors("significant")
        .links
    )
    assert links.source.tolist() == [0, 1, 2, 3]
    assert (np.diff(links.log_p) > 0).all()
    assert links.log_p[0] == pytest.approx(-log(comb(3000, 1000)), abs=1e-3)


@pytest.mark.parametrize("sides", RELATION_TYPES)
def test_a_side_of_one_member_of_all_or_of_none(sides):
    pairs = np.random.default_rng(0).random((400, 400)) < 0.2
    groups = np.array([np.arange(400) < size for size in (1, 399, 400, 0)])
    for (i, j), result in LinkCase(groups, pairs, groups, sides).get_evidence().items():
        assert 1 / 400 <= result["p"] <= result["q"] <= 1
        if 2 in (i, j) and 3 not in (i, j):
            assert (result["lift"], result["p"]) == (1, 1)
        if 3 in (i, j):
            assert (result["observed"], result["expected"], result["p"]) == (0, 0, 1)


@FEW_EXAMPLES
@given(SEEDS, st.integers(1, 300), DIRECTIONS)
def test_same_has_the_hypergeometric_tail(seed, n, direction):
    rng = np.random.default_rng(seed)
    pairs = np.eye(n + 2, n + 3)[:, rng.permutation(n + 3)] * (np.arange(n + 2) < n)[:, None]
    sources = rng.random((3, n + 2)) < rng.random((3, 1))
    targets = (sources @ pairs > 0) ^ (rng.random((3, n + 3)) < 0.4)
    case = LinkCase(sources, pairs, targets, same=True)
    for (i, j), result in case.get_evidence(direction=direction).items():
        left, right = (sources[i] @ pairs).sum(), (pairs @ targets[j]).sum()
        shared = sources[i] @ pairs @ targets[j]
        more, less = hypergeom.sf(shared - 1, n, left, right), hypergeom.cdf(shared, n, left, right)
        both = min(1, 2 * (less if shared * n < left * right else more))
        assert (result["observed"], result["expected"]) == (
            shared,
            approximate_value(left * right / n),
        )
        expected_values = {"greater": more, "less": less, "both": both}[direction]
        assert result["log_p"] == pytest.approx(log(expected_values), abs=6e-4)


@FEW_EXAMPLES
@given(SEEDS, st.integers(1, 5))
def test_moments_of_permuting_both_sides_together(seed, n):
    rng = np.random.default_rng(seed)
    pairs = rng.integers(0, 3, (n, n))
    ones, others = rng.integers(0, 3, (2, 3, n)).astype(float)
    residuals = pairs - fit_expected_counts(pairs, steps=2)
    diagonal, mutual = residuals.diagonal(), (residuals * residuals.T).sum()
    traces = Traces(diagonal.sum(), diagonal @ diagonal, mutual, (residuals**2).sum())
    sums = [ones[:, order] @ residuals @ others[:, order].T for order in permutations(range(n))]
    mean, variance = compute_mantel_moments(
        traces, csr_array(ones), csr_array(others), ignore_progress
    )
    np.testing.assert_allclose(mean, np.mean(sums, axis=0), atol=1e-4)
    np.testing.assert_allclose(variance, np.var(sums, axis=0), atol=1e-3)


@pytest.mark.slow
def test_a_loop_counts_mutual_pairs_once_and_pairs_with_oneself_never():
    rng, n = np.random.default_rng(3), 100
    pairs = np.triu(rng.random((n, n)) < 0.2)
    pairs = pairs | pairs.T | np.eye(n, dtype=bool)
    groups = rng.permuted(np.tile(np.arange(n) < 25, (22, 1)), axis=1)
    apart, together = (
        LinkCase(groups, pairs, groups, loop=loop).get_evidence() for loop in (False, True)
    )
    orders = draw_permutations(groups[0])
    residuals = pairs - fit_expected_counts(pairs)
    null = ((orders @ residuals) * orders).sum(axis=1)
    assert all(together[pair]["p"] >= apart[pair]["p"] for pair in apart)
    assert min(apart[k, k]["p"] for k in range(22)) < 0.002
    for k, group in enumerate(groups):
        p = np.mean(null >= group @ residuals @ group - 1e-9)
        assert together[k, k]["p"] >= 0.8 * p
        assert p > 0.5 or together[k, k]["p"] <= 1.6 * p


@FEW_EXAMPLES
@given(generate_cases(), SEEDS)
def test_held_out_evidence_is_that_of_the_held_out_part(case, seed):
    rows, columns = (np.random.default_rng(seed).random(size) < 0.6 for size in case.pairs.shape)
    part = LinkCase(
        case.sources[:, rows], case.pairs[rows][:, columns], case.targets[:, columns], case.sides
    )
    halved, whole = replace(case, held_out=(rows, columns)), case.get_evidence()
    assert halved.link_factors("wide").held_out
    alone = part.get_evidence()
    for pair, result in halved.get_evidence().items():
        described = {name: whole[pair][name] for name in ("ratio", "support")}
        np.testing.assert_equal(result, alone[pair] | described)


def test_direction_chooses_between_favour_and_avoidance():
    halves = np.array([np.arange(60) < 30, np.arange(60) >= 30])
    case = LinkCase(
        halves, np.random.default_rng(0).random((60, 60)) < 0.1 + 0.5 * (halves.T @ halves), halves
    )
    result = {
        d: set(list_pairs(case.link_factors("significant", direction=d).links))
        for d in ("greater", "less", "both")
    }
    assert (result["greater"], result["less"]) == ({(0, 0), (1, 1)}, {(0, 1), (1, 0)})
    assert result["both"] == result["greater"] | result["less"]
    assert not case.link_factors("significant", direction="both", merge=True).merged


def test_rounding_keeps_four_digits():
    values = np.array([0, 1 / 3, 1 / 32, 0.99996, 123456.0, 2e-7 / 3, np.nan])
    np.testing.assert_equal(round_values(values), [0, 0.3333, 0.03125, 1, 123500, 6.667e-8, np.nan])
    logs = round_log_values(np.array([0, log(0.99996), log(1 / 3), log(2 / 3) - 1000 * log(10)]))
    assert logs == pytest.approx([0, 0, log(0.3333), log(0.6667) - 1000 * log(10)], abs=1e-11)


@pytest.mark.slow
def test_same_on_grades_permutes_the_levels():
    rng = np.random.default_rng(0)
    sources = rng.integers(0, 4, (3, 80))
    targets = np.where(rng.random((3, 80)) < 0.25, sources, rng.integers(0, 4, (3, 80)))
    case = LinkCase(sources, np.eye(80), targets, steps=(3, 1, 3), same=True)
    for (i, j), result in case.get_evidence().items():
        p = np.mean(draw_permutations(sources[i]) @ targets[j] >= sources[i] @ targets[j])
        assert result["p"] == pytest.approx(p, abs=0.05 * p + 4 * np.sqrt(p / 100_000))
        assert result["ratio"] == approximate_value(
            np.minimum(sources[i], targets[j]).sum() / sources[i].sum()
        )


@pytest.mark.slow
def test_active_side_gets_inflated_variance():
    rng, group, genre = np.random.default_rng(0), np.arange(500) < 25, np.arange(300) < 100
    probabilities = np.outer(np.where(group, 0.1, 0.01), np.ones(300))
    draws = (
        LinkCase(
            group[None], rng.random((500, 300)) < probabilities, genre[None], RELATION_TYPES[1]
        )
        for _ in range(300)
    )
    ps = np.array([case.get_evidence()[0, 0]["p"] for case in draws])
    assert 0.02 <= np.mean(ps <= 0.05) <= 0.08


@FEW_EXAMPLES
@given(
    generate_cases(max_size=40, graded=True),
    st.sampled_from(["listed", "same", "loop"]),
    DIRECTIONS,
    SEEDS,
)
def test_any_mix_of_options_gives_probabilities(case, kind, direction, seed):
    rng, (n, m) = np.random.default_rng(seed), case.pairs.shape
    masks = rng.random(n) < 0.5, rng.random(m) < 0.5
    if kind == "same":
        steps = case.steps[0], 1, case.steps[2]
        case = replace(case, pairs=np.eye(n, m, seed % 3), steps=steps, same=True)
    elif kind == "loop":
        steps, masks = (*case.steps[:2], case.steps[0]), (masks[0], masks[0])
        square = np.resize(case.pairs, (n, n))
        case = replace(case, pairs=square, targets=case.sources, steps=steps, loop=True)
    if kind != "same" and (kind == "listed" or seed % 5 < 2):
        case = replace(case, listed=(case.pairs > 0) | (rng.random(case.pairs.shape) < 0.2))
    case = replace(case, held_out=masks if seed % 2 else (None, None))
    for result in case.get_evidence(direction=direction).values():
        assert 0 < result["p"] <= result["q"] <= 1
        assert result["expected"] >= 0
