"""Grouping of overlapping links, so that each group is reported once."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import FloatArray, IndexArray, Int64Array

if TYPE_CHECKING:
    from mrbfa.results.model import RelationResult, TableResult

MAX_FOLDED_LINKS = 2000  # per relation, from the best
MAX_FINDINGS = 100  # per relation
_DUPLICATE_SHARE = 0.5  # a link duplicates another that accounts for more than this share of it
_MAX_OVERLAP_WORK = 50_000_000  # above it, overlaps are estimated from every nth member


def fold_links(relation: RelationResult) -> Iterator[tuple[int, int, tuple[int, ...]]]:
    """Group the links of `relation`: the best remaining link takes all that duplicate it.

    The representative is the simplest link that the best one duplicates in turn. A diluted link
    can be simpler still, but would hide the effect.

    Yields:
        For each group, the rows of its best link, of its representative and of its other links.
    """
    links = relation.link_result.links
    sources, targets = links.source[:MAX_FOLDED_LINKS], links.target[:MAX_FOLDED_LINKS]
    if not len(sources):
        return
    rows = _OverlapCounter(relation.source.factors.get_sides(relation.sides[0]), sources)
    columns = _OverlapCounter(relation.target.factors.get_sides(relation.sides[1]), targets)
    areas = weights = rows.sizes * columns.sizes
    if relation.settings.rule.tests_significance:
        weights = (links.observed - links.expected)[:MAX_FOLDED_LINKS]
    lengths = _count_terms(relation.source, sources) + _count_terms(relation.target, targets)
    is_remaining = np.ones(len(sources), bool)
    for _ in range(MAX_FINDINGS):
        if not is_remaining.any():
            return
        best = int(is_remaining.argmax())
        shared_areas = rows.count_shared(best) * columns.count_shared(best)
        share_of_others = shared_areas / areas[best] * weights[best] / weights
        share_of_best = shared_areas / areas * weights / weights[best]
        group = np.flatnonzero(is_remaining & (share_of_others > _DUPLICATE_SHARE))
        equivalent = group[share_of_best[group] > _DUPLICATE_SHARE]
        representative = int(equivalent[np.lexsort(lengths[:, equivalent])[0]])
        is_remaining[group] = False
        yield best, representative, tuple(group[group != representative].tolist())


class _OverlapCounter:
    """Counts the members that the factors at one end of some links share."""

    def __init__(self, sides: csr_array, factors: IndexArray) -> None:
        distinct_factors, self._rows = np.unique(factors, return_inverse=True)
        sides = sides[distinct_factors]
        work = int(np.square(np.bincount(sides.indices)).sum())
        if work > _MAX_OVERLAP_WORK:
            sides = sides[:, :: -(-work // _MAX_OVERLAP_WORK)]
        sides = sides.astype(np.int64)
        self._overlaps = (sides @ sides.T).toarray()
        np.fill_diagonal(self._overlaps, np.maximum(self._overlaps.diagonal(), 1))
        self.sizes: FloatArray = self._overlaps.diagonal()[self._rows].astype(np.float64)

    def count_shared(self, link: int) -> FloatArray:
        return np.asarray(self._overlaps[self._rows[link], self._rows], np.float64)


def _count_terms(table: TableResult, factors: IndexArray) -> Int64Array:
    """Return two rows: each factor's intent size, and the same with 0 for a named factor."""
    sizes = np.diff(table.factors.intents.indptr)[factors].astype(np.int64)
    return np.stack([sizes, np.where(np.isin(factors, list(table.factor_names)), 0, sizes)])
