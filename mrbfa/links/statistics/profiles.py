"""One pass over the relation for each side: its residuals on the items of the other end."""

from dataclasses import dataclass

import numpy as np

from mrbfa.core.arrays import (
    BoolArray,
    FloatArray,
    Int64Array,
    group_indices,
    safe_divide,
    sum_products,
)
from mrbfa.core.row_sums import get_weighted_row
from mrbfa.core.sparse import get_row
from mrbfa.links.statistics.residuals import NOISE, Residuals
from mrbfa.links.statistics.scores import ScoreDistribution, summarize_scores
from mrbfa.links.statistics.sides import SideSet
from mrbfa.links.statistics.tallies import ItemGroups, ScoreTally

# A side's variance is inflated if its expected count differs from a random side's by more than
# this many standard deviations, and by more than the most active item. Permutation allows for less.
ACTIVITY_Z = 2


def compute_scores(
    residuals: Residuals, sides: SideSet, opposite: SideSet, side: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the observed, the expected and the residual count of `side` on each opposite item.

    Leaked items count for nothing, and the side's activity is refitted on the others.
    """
    members, weights = get_weighted_row(sides.imputed, side)
    observed = residuals.pairs.sum_rows(members, weights)
    expected = residuals.sum_expected(members, weights)
    scores = observed - expected
    if len(get_row(sides.unknown, side)[0]):
        observed = residuals.pairs.sum_rows(*get_weighted_row(sides.levels, side))
    if len(leaked := get_row(sides.leaked, side)[0]):
        observed[leaked] = expected[leaked] = scores[leaked] = 0
        scores = opposite.units.center_scores(scores, expected)
    return observed, expected, _remove_noise(scores, scores, expected)


def compute_grouped_scores(
    residuals: Residuals, sides: SideSet, tally: ScoreTally, side: int
) -> tuple[FloatArray, FloatArray, FloatArray, ItemGroups] | None:
    """Return `compute_scores` for each group of `tally`, and the groups, if `side` has any."""
    if sides.is_dependent[side] or len(get_row(sides.unknown, side)[0]):
        return None
    members = get_weighted_row(sides.levels, side)
    sums = tally.count_pairs(*members), residuals.sum_expected_by_class(*members)
    if (grouped := tally.group_items(*sums)) is None:
        return None
    observed, expected, groups = grouped
    scores = observed - expected
    return observed, expected, _remove_noise(scores, scores * groups.sizes, expected), groups


def _remove_noise(scores: FloatArray, weighted: FloatArray, expected: FloatArray) -> FloatArray:
    is_noise = sum_products(scores, weighted) <= (NOISE * expected.max(initial=0)) ** 2
    return np.zeros(len(scores)) if is_noise else scores


@dataclass(frozen=True, eq=False)
class ProfileSums:
    """A few sums over the residuals of each side, on the items of the other end.

    Attributes:
        squares: (sides, unknown patterns, strata). Σ score² over known items.
        expected: (sides, strata). Σ expected.
        loads: (sides, 2). Σ expected², and the largest expected count.
        cluster_scales: (sides, 2). The variance between and within clusters, over that of items.
        scores: For a side, the distribution of its scores over items, and over any clusters.
    """

    squares: FloatArray
    expected: FloatArray
    loads: FloatArray
    cluster_scales: FloatArray
    scores: dict[int, tuple[ScoreDistribution, ...]]


def allocate_profile_sums(side_count: int, opposite: SideSet) -> ProfileSums:
    """Return zeros for `side_count` sides against the `opposite` ones."""
    stratum_count = opposite.stratum_means.shape[1]
    pattern_count = int(opposite.unknown_patterns.max(initial=0)) + 1
    shapes = (pattern_count, stratum_count), (stratum_count,), (2,), (2,)
    squares, expected, loads, scales = (np.zeros((side_count, *shape)) for shape in shapes)
    return ProfileSums(squares, expected, loads, scales, {})


@dataclass(frozen=True, eq=False)
class SideProfiles:
    """The `sums` of some sides against random `opposite` sides.

    They give the variance of any block of pairs, so no (sides, opposite sides) array is stored.
    """

    sums: ProfileSums
    opposite: SideSet

    def record_side(self, side: int, expected: FloatArray, scores: FloatArray) -> None:
        """Store the sums over the `expected` counts and the `scores` of `side`."""
        units = self.opposite.units
        self.sums.squares[side] = self.opposite.sum_known_squares(scores)
        self.sums.expected[side] = units.sum_strata(expected)
        self.sums.loads[side] = sum_products(expected, expected), expected.max(initial=0)
        if units.clusters is not None and (total := sum_products(scores, scores)):
            sums, sizes = units.sum_units(scores), np.bincount(units.clusters)
            between = sum_products(sums, sums) / max(len(sizes) - 1, 1)
            within = (total - (sums * sums / sizes).sum()) / max(len(scores) - len(sizes), 1)
            self.sums.cluster_scales[side] = np.array([between, within]) * (len(scores) - 1) / total

    def record_grouped_side(
        self, side: int, expected: FloatArray, scores: FloatArray, groups: ItemGroups
    ) -> None:
        """Do `record_side` with one `expected` count and one of `scores` for each of `groups`."""
        self.sums.squares[side] = np.bincount(groups.strata, groups.sizes * scores * scores)
        self.sums.expected[side] = np.bincount(groups.strata, groups.sizes * expected)
        self.sums.loads[side] = sum_products(groups.sizes * expected, expected), expected.max()

    def record_distribution(
        self, side: int, observed: FloatArray, scores: FloatArray, sizes: FloatArray | None = None
    ) -> None:
        """Store the distribution of `summarize_scores(scores, observed, sizes)` for `side`."""
        units = self.opposite.units
        self.sums.scores[side] = (summarize_scores(scores, observed, sizes),)
        if units.clusters is not None:
            sums = units.sum_units(scores), units.sum_units(observed)
            self.sums.scores[side] += (summarize_scores(*sums),)

    def compute_variances(self, rows: slice, columns: slice) -> FloatArray:
        """Return the variance of each pair of the sides `rows` and the opposite sides `columns`."""
        squares, coefficients = (
            self.sums.squares[rows],
            self.opposite.variance_coefficients[columns],
        )
        variances = np.zeros((len(squares), len(coefficients)))
        for pattern, sides in group_indices(self.opposite.unknown_patterns[columns]):
            variances[:, sides] = np.einsum("as,bs->ab", squares[:, pattern], coefficients[sides])
        if self.opposite.units.clusters is not None:
            spreads = self.opposite.cluster_spreads[columns]
            variances *= np.maximum(
                np.einsum("ak,bk->ab", self.sums.cluster_scales[rows], spreads), 1
            )
        return variances

    def find_clustered_pairs(self, sides: Int64Array, partners: Int64Array) -> BoolArray:
        """Return whether most variance lies between clusters, for each (`sides`, `partners`)."""
        if self.opposite.units.clusters is None:
            return np.zeros(len(sides), np.bool_)
        between, within = (
            self.sums.cluster_scales[sides] * self.opposite.cluster_spreads[partners]
        ).T
        return np.asarray(between > within)

    def compute_inflation(self, expected: FloatArray, rows: slice, columns: slice) -> FloatArray:
        """Return the multiplier, at least 1, of `compute_variances` for an active opposite side.

        A random subset understates the variance of a side that has more pairs than it, which would
        link heavy users to whatever they happened to pick. A side whose `expected` count is the
        share h of the total has a variance proportional to h(1 − h).
        """
        opposite, steps = self.opposite, self.opposite.steps
        item_count, totals = max(len(opposite.units), 2), self.sums.expected[rows].sum(axis=1)
        squares, largest = self.sums.loads[rows].T
        typical = np.einsum("as,bs->ab", self.sums.expected[rows], opposite.stratum_means[columns])
        variances = np.maximum(squares - totals**2 / item_count, 0) / (item_count - 1)
        deviations = np.outer(np.sqrt(variances), np.sqrt(opposite.spreads[columns]))
        tolerance = np.maximum(ACTIVITY_Z * deviations, largest[:, None] * steps)
        cells = np.nonzero(np.abs(expected - typical) > tolerance)
        actual, usual = (safe_divide(c[cells], totals[cells[0]], 0) for c in (expected, typical))
        ratios = safe_divide(actual * (steps - actual), usual * (steps - usual), 1)
        inflation = np.ones(expected.shape)
        inflation[cells] = np.maximum(ratios, 1)
        return inflation
