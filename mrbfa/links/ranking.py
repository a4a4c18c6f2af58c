"""Applying a rule's criterion to all pairs of factors, and ranking the links and near misses."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mrbfa.core.arrays import BoolArray, FloatArray, Int64Array, NumberArray, safe_divide
from mrbfa.core.progress import ProgressCallback, scale_progress
from mrbfa.links.model import (
    Endpoint,
    LinkSettings,
)
from mrbfa.links.rounding import round_log_values, round_values
from mrbfa.links.rules.common_sets import CommonSets, compute_overlaps
from mrbfa.links.statistics.evidence import Evidence
from mrbfa.links.statistics.moments import iterate_row_blocks

MAX_MISSES = 500
_PAIR = np.dtype([("index", np.int64), ("ratio", float), ("log_p", float), ("log_q", float)])


@dataclass(frozen=True, eq=False)
class PairMeasures:
    """What a criterion may use, for a block of `from` factors by all `to` factors."""

    common_set_sizes: Int64Array  # one per `from` factor: the denominators of `ratio`
    overlaps: Int64Array  # its numerators
    ratio: FloatArray
    observed: NumberArray  # in products of levels
    excess: FloatArray  # observed less expected
    log_p: FloatArray
    adjust_log_p: Callable[[FloatArray], FloatArray]

    @property
    def log_q(self) -> FloatArray:
        """The logarithm of each pair's q. Most criteria do not need it."""
        return self.adjust_log_p(self.log_p)


# Returns the Boolean mask of the linked pairs.
type Criterion = Callable[[PairMeasures, LinkSettings], BoolArray]


def select_pairs(
    evidence: Evidence,
    common: CommonSets,
    target: Endpoint,
    settings: LinkSettings,
    criterion: Criterion,
    progress: ProgressCallback,
) -> tuple[NDArray[np.void], int]:
    """Return the ranked links and then misses as `_PAIR` records, and the number of links.

    `criterion` sees, under `settings`, the `evidence` and the overlaps of `common` with `target`.
    """
    distinct_log_p, distinct_log_q = adjust_log_p_values(evidence.log_p)

    def adjust_log_p(log_p: FloatArray) -> FloatArray:
        return distinct_log_q[distinct_log_p.searchsorted(log_p)]

    blocks, misses = [], np.empty(0, _PAIR)
    row_count, column_count = evidence.log_p.shape
    for rows in iterate_row_blocks(evidence.log_p.shape):
        block = replace(common, sets=common.sets[rows], sizes=common.sizes[rows])
        stage = scale_progress(progress, rows.start / row_count, rows.stop / row_count)
        overlaps = compute_overlaps(block, target.sides, target.factors.steps, stage)
        ratio, has_overlap = safe_divide(overlaps, block.sizes[:, None], np.nan), overlaps > 0
        ratio[has_overlap] = round_values(ratio[has_overlap])
        counts = evidence.observed[rows], evidence.excess[rows]
        measures = PairMeasures(
            block.sizes, overlaps, ratio, *counts, evidence.log_p[rows], adjust_log_p
        )
        is_linked = criterion(measures, settings)
        is_near = ~is_linked & _precedes_last_miss(measures, misses, settings)
        linked, near = (
            _list_pairs(measures, mask, rows.start * column_count) for mask in (is_linked, is_near)
        )
        blocks.append(linked)
        misses = _find_nearest_misses(np.concatenate([misses, near]), settings)
    links = np.concatenate(blocks)
    order = np.lexsort((np.nan_to_num(-links["ratio"], nan=1), links["log_q"]))
    return np.concatenate([links[order], misses]), len(links)


def _list_pairs(measures: PairMeasures, mask: BoolArray, first_index: int) -> NDArray[np.void]:
    log_p = measures.log_p[mask]
    columns = np.flatnonzero(mask) + first_index, measures.ratio[mask], log_p
    return np.rec.fromarrays([*columns, measures.adjust_log_p(log_p)], _PAIR)


def _make_miss_keys(
    ratio: FloatArray, log_p: FloatArray, settings: LinkSettings
) -> tuple[FloatArray, FloatArray]:
    """Return the rule's measure and the one that breaks its ties. Lower is nearer to a link."""
    by_ratio = np.where(np.isnan(ratio), 1, -ratio)
    return (log_p, by_ratio) if settings.rule.tests_significance else (by_ratio, log_p)


def _precedes_last_miss(
    measures: PairMeasures, misses: NDArray[np.void], settings: LinkSettings
) -> BoolArray:
    """Return whether each pair in `measures` could join the sorted `misses` of earlier blocks."""
    if len(misses) < MAX_MISSES:
        return np.ones(measures.log_p.shape, np.bool_)
    first, second = _make_miss_keys(measures.ratio, measures.log_p, settings)
    last_first, last_second = _make_miss_keys(misses["ratio"][-1:], misses["log_p"][-1:], settings)
    return np.asarray((first < last_first) | ((first == last_first) & (second < last_second)))


def _find_nearest_misses(misses: NDArray[np.void], settings: LinkSettings) -> NDArray[np.void]:
    """Return the first MAX_MISSES of `misses` by the rule's measure, in a stable order."""
    first, second = _make_miss_keys(misses["ratio"], misses["log_p"], settings)
    near = np.arange(len(misses))
    if len(misses) > MAX_MISSES:
        near = np.flatnonzero(first <= np.partition(first, MAX_MISSES)[MAX_MISSES])
    return misses[near[np.lexsort((second[near], first[near]))[:MAX_MISSES]]]


def adjust_log_p_values(log_p: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the distinct values of the rounded 2-D `log_p`, ascending, and the log q of each.

    q is that of Benjamini and Hochberg (1995).
    """
    blocks = [np.unique_counts(log_p[rows]) for rows in iterate_row_blocks(log_p.shape)]
    values, counts = map(np.concatenate, zip(*blocks, strict=True))
    distinct, indices = np.unique(values, return_inverse=True)
    scaled = distinct + np.log(log_p.size / np.cumsum(np.bincount(indices, counts)))
    return distinct, round_log_values(np.minimum.accumulate(scaled[::-1])[::-1])
