"""Seeded versions of benchmarks/calibration.py and benchmarks/findings.py."""

from functools import cache, partial

import numpy as np
import pytest

from benchmarks import calibration, findings, scenarios
from tests.links.sequential import is_calibrated


def assert_calibrated(scenario, **options):
    link = cache(partial(calibration.link_null_case, scenario, **options))
    assert is_calibrated(lambda seed: link(seed)[0]), "links"
    assert is_calibrated(lambda seed: link(seed)[1]), "findings"


@pytest.mark.parametrize(("rate", "low", "high"), [(0.05, 0.97, 1), (0.10, 0, 0.07)])
def test_sequential_test_separates_five_from_ten_percent(rate, low, high):
    rng = np.random.default_rng(0)
    assert (
        low <= np.mean([is_calibrated(lambda _: rng.random() < rate) for _ in range(500)]) <= high
    )


@pytest.mark.slow
def test_calibration_fails_when_the_error_rate_is_raised():
    with pytest.raises(AssertionError):
        assert_calibrated(calibration.NULL_SCENARIOS["object-attribute"], fdr=0.12)


@pytest.mark.slow
@pytest.mark.parametrize("name", calibration.NULL_SCENARIOS)
def test_error_rate_on_random_sides(name):
    assert_calibrated(calibration.NULL_SCENARIOS[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["MovieLens, object-attribute", "MovieLens, among listed"])
def test_error_rate_on_real_ratings(name, public_data):
    assert_calibrated(calibration.REAL_NULL_SCENARIOS[name])


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario",
    [
        scenarios.make_skipped_question,
        scenarios.make_same_skipped,
        scenarios.make_cities,
        scenarios.make_households,
        scenarios.make_noisy_groups,
        scenarios.NULL_SCENARIOS["loop, mutual, households"],
    ],
)
def test_rate_of_false_findings(scenario):
    assert is_calibrated(partial(findings.has_false_finding, scenario))


@pytest.mark.slow
def test_planted_lift_of_two_is_linked():
    assert calibration.measure_power(20) >= 0.95
