"""`objective: errors`, against exhaustive search and the published optima."""

from itertools import combinations, product

import numpy as np
import pytest

from benchmarks.noisy_tables import make_context, plant_factors
from benchmarks.rank_k import BEST_KNOWN, count_errors, load_rank_k
from mrbfa.factors.approximate.method import factorize_approximate
from mrbfa.factors.settings import FactorizeSettings

pytestmark = pytest.mark.slow


def factorize(context, factor_count, **settings):
    settings = FactorizeSettings(objective="errors", max_factors=factor_count, **settings)
    return factorize_approximate(context, settings)


@pytest.mark.parametrize(("seed", "cost"), [(0, 1), (1, 1), (2, 0.3), (3, 2.5)])
def test_errors_equal_those_of_exhaustive_search(seed, cost):
    generator = np.random.default_rng(seed)
    values = generator.random((70, 6)) < 0.5
    is_unknown = generator.random(values.shape) < [0, 0.2, 0.6, 0.1][seed]
    covers = np.array(list(product([False, True], repeat=6)))[:, None]
    errors = ((values & ~covers) * 1 + cost * (~values & covers)).sum(axis=2, where=~is_unknown)
    expected = min(
        errors[[0, a, b, a | b]].min(axis=0).sum() for a, b in combinations(range(64), 2)
    )
    factors = factorize(make_context(values, is_unknown), 2, false_positive_cost=cost, effort=0.02)
    assert count_errors(factors, cost) == pytest.approx(expected)


@pytest.mark.parametrize("settings", [{"effort": 0.05}, {"effort": 0.05, "min_objects": 2}])
def test_errors_are_no_more_than_the_planted_noise(settings):
    planted = plant_factors(0, 0.1, (200, 130), 5)
    factors = factorize(make_context(planted.values), 5, **settings)
    assert count_errors(factors) <= (planted.values != planted.clean).sum()


@pytest.mark.parametrize("name", ["zoo", "heart", "votes"])
def test_five_factors_reach_the_best_known_errors(name, public_data):
    factors = factorize(load_rank_k(name, public_data), 5, effort=0.3)
    assert count_errors(factors) == BEST_KNOWN[name, 5]
