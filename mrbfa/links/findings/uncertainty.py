"""A finding's confidence interval and stability, and the lift that a relation could detect."""

from collections.abc import Callable
from functools import cached_property, partial
from math import exp, inf, log, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, ndtri_exp, stdtrit

from mrbfa.core.arrays import FloatArray, Int64Array, safe_divide
from mrbfa.core.progress import ProgressCallback
from mrbfa.core.workers import WorkerCall, get_worker_pool
from mrbfa.links.findings.candidates import CandidateSpace
from mrbfa.links.findings.effects import Measurement, Pair
from mrbfa.links.findings.significance import (
    RectangleTest,
    RectangleTester,
    compute_cosine,
    get_counted_scores,
)
from mrbfa.links.statistics.moments import PairMoments

CONFIDENCE = 0.95
POWER = 0.8
RESAMPLE_COUNT = 200
MAX_RESAMPLED_GROUPS = 256  # more units than this are resampled in random groups
MAX_SAMPLED_PAIRS = 2**19  # of seeds, for the detectable lift

type Multiplicities = NDArray[np.uint16]


def compute_interval(measurement: Measurement, tester: RectangleTester) -> tuple[float, float]:
    """Return the interval of the lift of `measurement`, which was taken without terms.

    It is the delta method on log lift, with a sandwich variance over the units of each random end
    of `tester`'s relation.
    """
    model, sample, observed = tester.model, tester.sample, measurement.observed
    expected = observed - measurement.marginal_statistic
    if expected <= 0:
        return 0.0, inf
    if not observed:
        return 0.0, -log((1 - CONFIDENCE) / 2) * sample.steps / expected
    ends = [end for end in (0, 1) if model.units[end].is_random][: 1 if sample.same else 2]
    influences, degrees = [], inf
    for end in ends:
        units, levels = model.units[end], measurement.levels[end]
        counts = sample.residuals[1 - end].pairs.sum_all_rows(measurement.levels[1 - end])
        influence = levels * counts * (1 / observed - 1 / expected)
        influence += (
            measurement.centered[end] * get_counted_scores(units, measurement, end) / expected
        )
        influences.append(units.sum_units(influence))
        member_count = int(np.count_nonzero(units.sum_units(levels)))
        degrees = min(degrees, max(member_count - 1, 1))
    variances = [float((influence**2).sum()) for influence in influences]
    variance = max(variances)
    if len(ends) == 2:
        noise = _compute_cell_variance(measurement, observed, expected, tester)
        variance = max(variance, sum(variances) - noise)
        if sample.loop:
            mutual = compute_cosine(*measurement.centered) ** 2 * tester.reciprocity * noise
            variance += max(2 * (influences[0] * influences[1]).sum() - mutual, 0)
    width = stdtrit(degrees, (1 + CONFIDENCE) / 2) * sqrt(variance * (1 + 1 / degrees))
    return observed / expected * exp(-width), observed / expected * exp(width)


def _compute_cell_variance(
    measurement: Measurement, observed: float, expected: float, tester: RectangleTester
) -> float:
    """Return the variance of log lift from cell noise, which both ends' sandwiches include."""
    source, target = measurement.levels
    inside = (tester.sample.residuals[0].sum_variances(source**2) * target**2).sum()
    centered = 1.0
    for levels, values in zip(measurement.levels, measurement.centered, strict=True):
        centered *= (levels * values).sum() / (levels * levels).sum()
    outside = max(measurement.information - centered**2 * inside, 0) / expected**2
    # Inside the rectangle the variance follows the observed density, and not the expected one.
    lift, saturation = observed / expected, max(1 - inside / expected / tester.sample.steps, 0)
    inside *= lift * max(1 - lift * saturation, 0) / max(1 - saturation, 1e-9)
    influence = 1 / observed - (1 - centered) / expected
    return float(tester.cell_dispersion * (outside + influence**2 * inside))


class Bootstrap:
    """Resamples of the units of each end of `tester`'s relation, fixed by its settings' seed."""

    def __init__(self, tester: RectangleTester) -> None:
        self._tester = tester

    def compute_stabilities(
        self, tests: list[RectangleTest], progress: ProgressCallback
    ) -> list[float]:
        """Return the fraction of resamples in which each of `tests` passes, at its worse end.

        A resample reweights each unit's part of the statistic and of its variance. Each test is a
        call of its own, so a cluster's workers share them. `progress` receives the fraction done.
        """
        calls = [WorkerCall(self._prepare_resampling(test)) for test in tests]
        return list(get_worker_pool().run_calls(calls, progress))

    def _prepare_resampling(self, test: RectangleTest) -> Callable[[], float]:
        log_tail_count = self._tester.log_tail_count
        # The critical z is scaled so that the original sample keeps its saddlepoint p.
        critical = ndtri_exp(test.log_threshold - log_tail_count) / ndtri_exp(
            test.log_p - log_tail_count
        )
        ends = []
        for end, (groups, weights) in self._resamples.items():
            units = self._tester.model.units[end]
            scores = get_counted_scores(units, test.measurement, end)
            parts = units.sum_units(test.sign * scores * test.measurement.centered[end])
            sums = [
                (np.bincount(groups, values), values.sum(keepdims=True))
                for values in (parts, units.sum_units(scores) ** 2)
            ]
            ends.append((weights, sums))
        return partial(_compute_stability, ends, critical)

    @cached_property
    def _resamples(self) -> dict[int, tuple[Int64Array, Multiplicities]]:
        """For each random end, each unit's group, and the (resamples, groups) multiplicities."""
        rng, resamples = np.random.default_rng(self._tester.settings.seed), {}
        for end, units in enumerate(self._tester.model.units):
            if units.is_random:
                unit_count = len(units.sum_units(units.weights))
                group_count = min(unit_count, MAX_RESAMPLED_GROUPS)
                draws = rng.integers(group_count, size=(RESAMPLE_COUNT, group_count))
                draws += group_count * np.arange(RESAMPLE_COUNT)[:, None]
                weights = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
                resamples[end] = (
                    rng.permutation(unit_count) % group_count,
                    weights.astype(np.uint16),
                )
        return resamples


def _compute_stability(
    ends: list[tuple[Multiplicities, list[Pair[FloatArray]]]], critical: float
) -> float:
    """`ends` has the statistic's and the variance's sums by group, each with their total."""
    stability = 1.0
    for weights, sums in ends:
        statistics, variances = (
            safe_divide((weights * group_sums).sum(axis=1), total, 1) for group_sums, total in sums
        )
        stability = min(stability, np.mean(statistics >= critical * np.sqrt(variances)))
    return float(stability)


def estimate_detectable_lift(
    moments: PairMoments, spaces: Pair[CandidateSpace], tester: RectangleTester
) -> float | None:
    """Return the median, over the pairs of seeds, of the lift that passes with probability POWER.

    Returns None if the median pair could not pass at any lift.
    """
    sampled = slice(None, None, stride := -(-moments.excess.size // MAX_SAMPLED_PAIRS))
    deviation = moments.compute_deviations(sampled)
    expected = moments.observed[sampled] - moments.excess[sampled]
    if not (is_tested := (deviation > 0) & (expected > 0)).any():
        return None
    rows, columns = np.nonzero(is_tested)
    rows, expected, deviation = rows * stride, expected[is_tested], deviation[is_tested]
    log_share = sum(
        float(np.median([side.log_share for side in space.seed_candidates])) for space in spaces
    )
    z, sign = tester.get_critical_z(log_share), tester.get_sign(1)
    # An effect adds to its own permutation variance, so z is below √units however large it is.
    unit_count = min(len(u.sum_units(u.weights)) for u in tester.model.units if u.is_random)
    if (headroom := 1 - z**2 / max(unit_count - 1, 1)) <= 0:
        return None
    # The second term is the skew of a count.
    excess = (z * deviation + sign * (z**2 - 1) / 6 * deviation**2 / expected) / sqrt(headroom)
    excess += ndtri(POWER) * deviation * np.sqrt(np.maximum(1 + sign * excess / expected, 0))
    sizes = [space.seeds.levels.sum(axis=1) for space in spaces]
    if tester.sample.same:
        capacities = np.minimum(
            sizes[0][rows] * spaces[1].steps, sizes[1][columns] * spaces[0].steps
        )
    else:
        pair_steps = tester.sample.steps / spaces[0].steps / spaces[1].steps
        capacities = sizes[0][rows] * sizes[1][columns] * pair_steps
    is_possible = excess <= (capacities - expected if sign > 0 else expected)
    change = float(np.median(np.where(is_possible, safe_divide(excess, expected, inf), inf)))
    if change == inf:
        return None
    min_lift = tester.settings.min_lift
    return max(1 + change, min_lift) if sign > 0 else min(1 - change, 1 / min_lift)
