"""The sides at one end of a relation, and how a null model may permute them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    Int64Array,
    safe_divide,
    sum_products,
)
from mrbfa.core.blocks import sum_each_row
from mrbfa.core.row_sums import RowSummer
from mrbfa.core.sparse import get_row
from mrbfa.links.statistics.max_entropy import get_coordinates, make_indicator


@dataclass(frozen=True, eq=False)
class Units:
    """The n items of one end.

    Attributes:
        strata: The stratum code of each item. A side is permuted within strata.
        clusters: The cluster code of each item, without gaps, or None if items are independent.
        weights: The variance of each item's row under the null model.
        is_random: False if the sides are fixed, so that no null model permutes them.
    """

    strata: IndexArray
    clusters: IndexArray | None
    weights: FloatArray
    is_random: bool

    def __len__(self) -> int:
        return len(self.strata)

    @cached_property
    def is_stratified(self) -> bool:
        """True if there is more than one stratum."""
        return bool(self.strata.any())

    @cached_property
    def sizes(self) -> FloatArray:
        """The number of items in each stratum."""
        return self.sum_strata(np.ones(len(self)))

    def sum_strata(self, values: FloatArray) -> FloatArray:
        """Return the sum of `values`, one per item, in each stratum."""
        if self.is_stratified:
            return np.asarray(np.bincount(self.strata, values), np.float64)
        return np.array([values.sum()], np.float64)

    def sum_products(self, left: FloatArray, right: FloatArray) -> FloatArray:
        """Return `sum_strata(left * right)`."""
        if self.is_stratified:
            return self.sum_strata(left * right)
        return np.array([sum_products(left, right)])

    def sum_units(self, values: FloatArray) -> FloatArray:
        """Return the sum of `values` in each cluster, or `values` if there are no clusters."""
        return values if self.clusters is None else np.bincount(self.clusters, values) * 1.0

    def expand_strata(self, values: FloatArray) -> FloatArray:
        """Return `values`, one per stratum, in a shape that broadcasts over the items."""
        return values[self.strata] if self.is_stratified else values

    def center_side(self, levels: FloatArray, known: BoolArray | None) -> FloatArray:
        """Return `levels` less their weighted mean in each stratum, and 0 outside `known`."""
        weights = self.weights if known is None else self.weights * known
        means = safe_divide(self.sum_products(levels, weights), self.sum_strata(weights), 0)
        centered = levels - self.expand_strata(means)
        return centered if known is None else centered * known

    def center_scores(self, scores: FloatArray, weights: FloatArray) -> FloatArray:
        """Return `scores` less the multiple of `weights` that makes each stratum sum to 0."""
        slopes = safe_divide(self.sum_strata(scores), self.sum_strata(weights), 0)
        fitted = weights * self.expand_strata(slopes)
        return np.subtract(scores, fitted, out=fitted)


@dataclass(frozen=True, eq=False)
class SideSet:
    """k sides on the n items of one end.

    Attributes:
        levels: (k, n). Each side's members.
        unknown: (k, n). The items whose membership is unknown, none of which is a member.
        leaked: (k, items of the other end). The items that define each side.
        steps: The highest level.
        units: The items.
    """

    levels: csr_array
    unknown: csr_array
    leaked: csr_array
    steps: int
    units: Units

    def __len__(self) -> int:
        return int(self.levels.shape[0])

    @cached_property
    def is_dependent(self) -> BoolArray:
        """For each side, whether the relation's own pairs define it."""
        return np.asarray(np.diff(self.leaked.indptr) > 0)

    @cached_property
    def imputed(self) -> csr_array:
        """`levels`, with the stratum's weighted mean for each unknown membership.

        E has zero margins, so an item at the mean adds nothing to a side's residual sum.
        """
        if not self.unknown.nnz:
            return self.levels
        levels = self.levels.astype(np.float64)
        weights = self.units.weights
        totals = self.units.sum_strata(weights) - self._sum_strata(self.unknown * weights)
        return levels + self._fill_unknown(
            safe_divide(self._sum_strata(levels * weights), totals, 0)
        )

    @cached_property
    def by_item(self) -> RowSummer:
        """(n, k). `imputed` in the order of the items, so that a sum reads its weights once."""
        return RowSummer(self.imputed.T)

    @cached_property
    def stratum_means(self) -> FloatArray:
        """(k, strata). The mean level of the items whose membership is known."""
        return safe_divide(self._sum_strata(self.levels), self._known_counts, 0)

    @cached_property
    def spreads(self) -> FloatArray:
        """For each side, Σ (level − stratum mean)² over known items: s(n − s) / n for a subset."""
        return np.asarray(self._stratum_spreads.sum(axis=1))

    @cached_property
    def level_counts(self) -> FloatArray:
        """(k, steps + 1). The number of items on each level, with unknown items on level 0."""
        cuts = [
            np.diff((self.levels > level if level else self.levels).indptr)
            for level in range(self.steps)
        ]
        totals = np.full(len(self), len(self.units))
        return -np.diff(np.column_stack([totals, *cuts, np.zeros(len(self))]), axis=1)

    def sum_moments(self, values: FloatArray, weights: FloatArray) -> tuple[FloatArray, ...]:
        """Return Σ `values` × level, Σ `weights` × level and Σ `weights` × level² of `imputed`."""
        totals, sums = self.by_item.sum_rows_twice(self.by_item.all_rows, values, weights)
        return totals, sums, sums if self._is_boolean else self._squares @ weights

    def sum_counts_and_scores(self, counts: FloatArray, scores: FloatArray) -> FloatArray:
        """Return Σ `counts` × level of each side, and Σ `scores` × level of each imputed side."""
        sums = self.by_item.sum_rows_twice(self.by_item.all_rows, counts, scores)
        if self.unknown.nnz:
            sums[0] = self._members_by_item.sum_all_rows(counts)
        return sums

    @cached_property
    def variance_coefficients(self) -> FloatArray:
        """(k, strata). Times Σ score² over known items, the variance of a permuted side's sum."""
        return safe_divide(self._stratum_spreads, self._known_counts - 1, 0)

    @cached_property
    def unknown_patterns(self) -> Int64Array:
        """For each side, a number from 0 that it shares with those of the same unknown items."""
        numbers: dict[bytes, int] = {}
        keys = (get_row(self.unknown, side)[0].tobytes() for side in range(len(self)))
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)

    def sum_known_squares(self, values: FloatArray) -> FloatArray:
        """Return the (unknown patterns, strata) sums of `values`² over the known items."""
        totals = self.units.sum_products(values, values)[None]
        if not self.unknown.nnz:
            return totals
        sums = totals - (self._pattern_items @ values**2).reshape(-1, totals.shape[1])
        return np.where(sums > 1e-10 * totals, sums, 0)

    def _sum_strata(self, matrix: csr_array) -> FloatArray:
        if self.units.is_stratified:
            return np.asarray((matrix @ make_indicator(self.units.strata)).toarray())
        return np.asarray(sum_each_row(matrix), np.float64)[:, None]

    def _fill_unknown(self, values: FloatArray) -> csr_array:
        """Return `unknown` with each entry's value from the (k, strata) `values`."""
        sides, items = get_coordinates(self.unknown)
        entries = values[sides, self.units.strata[items]]
        return csr_array((entries, items, self.unknown.indptr), self.unknown.shape)

    @property
    def _is_boolean(self) -> bool:
        return self.steps == 1 and not self.unknown.nnz

    @cached_property
    def _members_by_item(self) -> RowSummer:
        return RowSummer(self.levels.T)

    @cached_property
    def _squares(self) -> csr_array:
        return self.imputed.astype(np.float64).power(2)

    @cached_property
    def _known_counts(self) -> FloatArray:
        return self.units.sizes - self._sum_strata(self.unknown)

    @cached_property
    def _stratum_spreads(self) -> FloatArray:
        squares = self.levels if self.steps == 1 else self.levels.astype(np.float64).power(2)
        spreads = self._sum_strata(squares) - self._known_counts * self.stratum_means**2
        return np.where(spreads > 1e-7, spreads, 0)

    @cached_property
    def _pattern_items(self) -> csr_array:
        """(unknown patterns × strata, n). The unknown items of each pattern in each stratum."""
        first_sides = np.unique(self.unknown_patterns, return_index=True)[1]
        patterns, items = get_coordinates(self.unknown[first_sides])
        stratum_count = self.stratum_means.shape[1]
        rows = patterns.astype(np.int64) * stratum_count + self.units.strata[items]
        shape = len(first_sides) * stratum_count, len(self.units)
        return csr_array((np.ones(len(items)), (rows, items)), shape)

    @cached_property
    def cluster_spreads(self) -> FloatArray:
        """(k, 2). Σ (cluster mean)² and Σ (level − cluster mean)², over Σ (centered level)²."""
        clusters, parts = self.units.clusters, np.zeros((2, len(self)))
        assert clusters is not None
        sizes = np.bincount(clusters)
        for side in range(len(self)):
            levels = self.imputed[[side]].toarray()[0]
            centered = levels - self.units.expand_strata(self.stratum_means[side])
            squared_means = (np.bincount(clusters, centered) / sizes) ** 2
            if total := (centered * centered).sum():
                parts[:, side] = (
                    squared_means.sum() / total,
                    1 - (squared_means * sizes).sum() / total,
                )
        return parts.T
