"""The permutation test of one rectangle, given the terms that were selected before it."""

from dataclasses import dataclass
from functools import cached_property
from math import inf, log, sqrt
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import gammaln, log_ndtr, ndtri_exp

from mrbfa.core.arrays import FloatArray, IndexArray, safe_divide, sum_products
from mrbfa.core.jit import jit_kernel
from mrbfa.links.findings.effects import EffectModel, Fit, Measurement, intersect_masks
from mrbfa.links.model import LinkSettings
from mrbfa.links.statistics.joint_permutation import compute_cluster_residual, compute_traces
from mrbfa.links.statistics.residuals import NOISE
from mrbfa.links.statistics.scores import summarize_scores
from mrbfa.links.statistics.sides import Units
from mrbfa.links.statistics.tails import compute_log_tails

RELATED_CORRELATION = 0.15  # above it, a term's unknown items could hide that it is the cause
LARGE_SIDE_SIZE = 50
TAIL_MARGIN_Z = 1.5  # a z this far below the critical one fails without a saddlepoint tail


@dataclass(frozen=True, eq=False)
class SideNull:
    """The statistic's distribution when one side is permuted.

    Attributes:
        variance: Its variance.
        model_ratio: A random side's share of the model variance over this side's, at least 1.
        centered: The side's centered level on each permuted unit: an item or a cluster.
        scores: Each unit's score.
        min_log_p: −log of the number of permutations.
    """

    variance: float
    model_ratio: float
    centered: FloatArray
    scores: FloatArray
    min_log_p: float


@dataclass(frozen=True, eq=False)
class RectangleTest:
    """The outcome of a test. `sign` is 1 for preference and −1 for avoidance."""

    measurement: Measurement
    sign: float
    z: float
    log_p: float
    log_threshold: float

    @property
    def margin(self) -> float:
        """log(threshold / p), which is not negative if the rectangle passes."""
        return self.log_threshold - self.log_p


class RectangleTester:
    """Tests rectangles against `model`, at their share of the error rate in `settings`."""

    def __init__(self, model: EffectModel, settings: LinkSettings) -> None:
        self.model, self.settings, self.sample = model, settings, model.sample
        self.log_tail_count = log(2) if settings.direction == "both" else 0.0
        self.log_error_rate = log(settings.fdr / settings.relation_count)
        total_variance = model.units[0].weights.sum()
        self.cell_dispersion = self.sample.residuals[0].squared_norm / (total_variance or 1)
        self._nulls: WeakKeyDictionary[Measurement, list[tuple[SideNull, float]]]
        self._nulls = WeakKeyDictionary()

    @cached_property
    def reciprocity(self) -> float:
        """The correlation of E with Eᵀ, for a loop."""
        traces = compute_traces(self.sample.residuals[0])
        return traces.mutual / traces.squared_norm if traces.squared_norm else 0.0

    def get_sign(self, statistic: float) -> float:
        """Return the tail that is tested for `statistic`: 1 is the upper, and −1 the lower."""
        direction = self.settings.direction
        return -1.0 if direction == "less" or (direction == "both" and statistic < 0) else 1.0

    def get_critical_z(self, log_share: float) -> float:
        """Return the normal quantile at which a rectangle with `log_share` passes."""
        return -float(ndtri_exp(self.log_error_rate + log_share - self.log_tail_count))

    def run_test(
        self, measurement: Measurement, fit: Fit, *, is_final: bool = True
    ) -> RectangleTest:
        """Test the rectangle of `measurement`, which was measured against `fit`.

        Where membership of a related term is unknown, that term explains nothing, and its proxies
        would pass. So the rectangle must also pass without those items. Unless `is_final`,
        large sides with a z far above the critical one get the normal tail.
        """
        test = self._test_measurement(measurement, self.get_sign(measurement.statistic), is_final)
        correlations = np.abs(self.model.compute_correlations(measurement))
        rows, columns = None, None
        for index in np.flatnonzero((correlations > RELATED_CORRELATION) & (fit.coefficients != 0)):
            known = self.model.terms[index].known
            rows, columns = intersect_masks(rows, known[0]), intersect_masks(columns, known[1])
        if test.margin < 0 or (rows is None and columns is None):
            return test
        restricted = self.model.measure_rectangle(measurement.rectangle, fit, (rows, columns))
        second = self._test_measurement(restricted, test.sign, is_final)
        if second.log_p <= test.log_p:
            return test
        return RectangleTest(measurement, test.sign, second.z, second.log_p, test.log_threshold)

    def compute_nulls(self, measurement: Measurement) -> list[tuple[SideNull, float]]:
        """Return each random side's null and its widened variance. Empty if there is no test."""
        if measurement not in self._nulls:
            self._nulls[measurement] = self._permute_sides(measurement)
        return self._nulls[measurement]

    def _permute_sides(self, measurement: Measurement) -> list[tuple[SideNull, float]]:
        ends = [end for end in (0, 1) if self.model.units[end].is_random]
        if all(len(measurement.rectangle[end].leaked) for end in ends):
            return []
        nulls = [_permute_side(self.model.units[end], measurement, end) for end in ends]
        if min(null.variance for null in nulls) <= NOISE**2 * max(measurement.information, 1):
            return []
        if len(nulls) == 1 or self.sample.same:
            return [(null, null.variance) for null in nulls]
        # Each null holds the other side fixed. It is widened by the variance that the other
        # side's units add, beyond cell noise and beyond the tested effect itself.
        noise = self.cell_dispersion * measurement.information
        noise *= nulls[0].model_ratio * nulls[1].model_ratio
        residual = [
            max(null.variance - measurement.statistic**2 / max(len(null.scores) - 1, 1), 0)
            for null in nulls
        ]
        extra = (
            self._compute_joint_variance(measurement, residual, noise) if self.sample.loop else 0
        )
        return [
            (null, null.variance + max(residual[1 - end] - noise, 0) + extra)
            for end, null in enumerate(nulls)
        ]

    def _test_measurement(
        self, measurement: Measurement, sign: float, is_final: bool
    ) -> RectangleTest:
        log_share = sum(side.log_share for side in measurement.rectangle)
        log_threshold = self.log_error_rate + log_share
        if not (nulls := self.compute_nulls(measurement)):
            return RectangleTest(measurement, sign, -inf, 0.0, log_threshold)
        # A finding states its excess without the terms, so that excess must be significant too.
        excess = min(sign * measurement.statistic, sign * measurement.marginal_statistic)
        if self.sample.loop:
            excess -= max(sign * self._compute_joint_mean(measurement), 0)
        deviation = sqrt(max(variance for _, variance in nulls))
        z, critical_z = excess / deviation, self.get_critical_z(log_share)
        is_large = min(len(side.members) for side in measurement.rectangle) >= LARGE_SIDE_SIZE
        if z < max(critical_z - TAIL_MARGIN_Z, 0) or (
            is_large and not is_final and z > 2 * critical_z
        ):
            log_p = float(log_ndtr(-z))
        else:
            log_p = max(_compute_tail(null, excess / sqrt(v), sign) for null, v in nulls)
        return RectangleTest(
            measurement, sign, z, min(log_p + self.log_tail_count, 0), log_threshold
        )

    @cached_property
    def _within_unit_residual(self) -> float:
        """The mean of E over the cells that pair a unit of a loop with itself."""
        if self.model.units[0].clusters is not None:
            return compute_cluster_residual(self.sample)
        return float(self.sample.residuals[0].diagonal.mean())

    def _compute_joint_mean(self, measurement: Measurement) -> float:
        """Return the statistic's mean when one permutation moves both sides of a loop."""
        left, right = (self.model.units[0].sum_units(side) for side in measurement.centered)
        return self._within_unit_residual * float((left * right).sum())

    def _compute_joint_variance(
        self, measurement: Measurement, variances: list[float], noise: float
    ) -> float:
        """Return the variance that a loop adds, since one unit acts on both sides."""
        sum_units = self.model.units[0].sum_units
        sides = compute_cosine(*map(sum_units, measurement.centered))
        scores = compute_cosine(*map(sum_units, measurement.scores))
        mutual = sides**2 * self.reciprocity * noise
        return max(2 * sides * scores * sqrt(variances[0] * variances[1]) - mutual, mutual, 0)


def compute_cosine(left: FloatArray, right: FloatArray) -> float:
    """Return the cosine of the angle between `left` and `right`, or 0 if either is 0."""
    norm = sqrt(sum_products(left, left) * sum_products(right, right))
    return sum_products(left, right) / norm if norm else 0.0


def get_counted_scores(units: Units, measurement: Measurement, end: int) -> FloatArray:
    """Return the scores of `end`, refitted to sum to 0 on the counted items of each stratum."""
    scores, mask = measurement.scores[end], measurement.counted[end]
    if mask is None:
        return units.center_scores(scores, units.weights)
    return units.center_scores(scores * mask, units.weights * mask)


def _permute_side(units: Units, measurement: Measurement, end: int) -> SideNull:
    """Return the null of permuting the side at `end` within strata, and by any clusters."""
    levels, mask = measurement.levels[end], measurement.counted[end]
    counts = units.sizes if mask is None else units.sum_strata(mask.astype(np.float64))
    sums = units.sum_strata(levels)
    centered = levels - units.expand_strata(safe_divide(sums, counts, 0))
    if mask is not None:
        centered *= mask
    # A stratum in which the side is constant says nothing.
    is_informative = units.sum_products(centered, centered) > 1e-9
    if not is_informative.all():
        mask = intersect_masks(mask, is_informative[units.strata])
    kept = slice(None) if mask is None else np.flatnonzero(mask)
    centered, variances = centered[kept], measurement.variances[end][kept]
    scores = get_counted_scores(units, measurement, end)[kept]
    variance, ratio = _compute_variance(centered, scores, variances, units.strata[kept])
    min_log_p = -inf
    if levels.max(initial=0) <= 1:
        min_log_p = -(gammaln(counts + 1) - gammaln(sums + 1) - gammaln(counts - sums + 1)).sum()
    if units.clusters is None or not len(scores):
        return SideNull(variance, ratio, centered, scores, min_log_p)

    clusters = np.unique(units.clusters[kept], return_inverse=True)[1].astype(np.int32)
    sizes, cluster_scores = np.bincount(clusters), np.bincount(clusters, scores)
    means = np.bincount(clusters, centered) / sizes
    between, _ = _compute_variance(
        means - means.mean(),
        cluster_scores,
        np.bincount(clusters, variances),
        np.zeros(len(sizes), np.int32),
    )
    deviations = centered - means[clusters]
    within, _ = _compute_variance(
        deviations, scores - (cluster_scores / sizes)[clusters], variances, clusters
    )
    # The effect may differ between clusters, which permutation within them would not allow for.
    parts, spreads = (np.bincount(clusters, deviations * v) for v in (scores, deviations))
    if spreads.sum() > 1e-9:
        within = max(within, ((parts - spreads * parts.sum() / spreads.sum()) ** 2).sum())
    variance = max(between + within, variance)
    if between > within:
        return SideNull(variance, ratio, means - means.mean(), cluster_scores, min_log_p)
    return SideNull(variance, ratio, centered, scores, min_log_p)


def _compute_variance(
    centered: FloatArray, scores: FloatArray, variances: FloatArray, groups: IndexArray
) -> tuple[float, float]:
    """Return the variance of Σ centered × scores under permutation within `groups`.

    It is inflated if the side's units have larger model `variances` than random ones. The second
    value is `SideNull.model_ratio`.
    """
    if not len(groups):
        return 0.0, 1.0
    sums = np.zeros((int(groups.max()) + 1, 7))
    _sum_powers(centered, scores, variances, groups, sums)
    counts, spreads, score_squares = sums.T[:3]
    variance = (safe_divide(spreads, counts - 1, 0) * score_squares).sum()
    # Each has the sum that is weighted by the variances, and the sum weighted by their squares.
    totals, actual = sums[:, 3:5].sum(axis=0), sums[:, 5:].sum(axis=0)
    typical = (sums[:, 3:5] * safe_divide(spreads, counts, 0)[:, None]).sum(axis=0)

    def compute_ratio(overdispersion: float) -> float:
        denominator = typical[0] + overdispersion * typical[1]
        return float(actual[0] + overdispersion * actual[1]) / denominator if denominator > 0 else 1

    # Preferences of single units add variance that grows with the square of their activity.
    inflation = compute_ratio(max(score_squares.sum() - totals[0], 0) / (totals[1] or 1))
    return float(variance * max(inflation, 1)), float(1 / min(compute_ratio(0) or 1, 1))


@jit_kernel
def _sum_powers(
    centered: FloatArray,
    scores: FloatArray,
    variances: FloatArray,
    groups: IndexArray,
    sums: FloatArray,
) -> None:
    """Add 1, c², score², v, v², c²v and c²v² of each unit to its group's row of `sums`."""
    for unit in range(len(groups)):
        square, variance, group = centered[unit] ** 2, variances[unit], np.uint32(groups[unit])
        sums[group, 0] += 1
        sums[group, 1] += square
        sums[group, 2] += scores[unit] ** 2
        sums[group, 3] += variance
        sums[group, 4] += variance**2
        sums[group, 5] += square * variance
        sums[group, 6] += square * variance**2


def _compute_tail(null: SideNull, z: float, sign: float) -> float:
    """Return log p of `z`, with the tail shape of a random subset as skewed as the side."""
    count, squares = len(null.scores), null.centered * null.centered
    distribution = summarize_scores(null.scores - null.scores.mean(), np.ones(1))
    if not distribution.variance or not squares.any():
        return 0.0
    skewness = (squares * null.centered).mean() / squares.mean() ** 1.5
    size = min(max(round(count * (1 - skewness / sqrt(skewness**2 + 4)) / 2), 1), count - 1)
    total = sign * z * sqrt(distribution.variance * size * (count - size) / count)
    sizes = np.array([[count - size, size]], np.float64)
    log_p = compute_log_tails(distribution, sizes, np.array([total]), np.array([sign]))
    return max(float(log_p[0]), null.min_log_p)
