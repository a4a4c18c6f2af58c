"""The distribution of the scores that one side gives the items of the other end.

When the other side is random, the statistic is a sum of these scores over a random subset. About
a hundred values describe their distribution, however many items there are.
"""

from dataclasses import dataclass

import numpy as np

from mrbfa.core.arrays import FloatArray
from mrbfa.core.jit import jit_kernel

MAX_EXACT_VALUES = 128  # more distinct scores than this are pooled
HISTOGRAM_BINS = 2**14  # more items than this are binned, which is faster than sorting them
UNIT_CIRCLE = np.exp(2j * np.pi * np.arange(256) / 256)


@dataclass(frozen=True, eq=False)
class ScoreDistribution:
    """Scores that sum to 0.

    Attributes:
        values: The distinct scores, ascending.
        counts: The number of items with each.
        variance: Σ score² / (items − 1).
        step: The smallest observed count. Apart from their expected part, sums are its multiples.
        sharpness: 1 if all scores lie whole steps apart, and 0 if they fill the gaps evenly.
    """

    values: FloatArray
    counts: FloatArray
    variance: float
    step: float
    sharpness: float


def summarize_scores(
    scores: FloatArray, observed: FloatArray, sizes: FloatArray | None = None
) -> ScoreDistribution:
    """Return the distribution of `scores`, which are the `observed` counts less expected ones.

    `sizes` has the number of items with each score, if that is not 1.
    """
    values, counts = _count_values(scores, sizes)
    squares, item_count = float((counts * values**2).sum()), float(counts.sum())
    if len(values) < 2 or not squares:
        return ScoreDistribution(values[:1], counts[:1], 0.0, 0.0, 0.0)
    step = _find_smallest_count(observed)
    sharpness = _compute_sharpness(values / step, counts)
    if len(values) > MAX_EXACT_VALUES:
        values, counts = _pool_values(values, counts, np.sqrt(squares / item_count))
    return ScoreDistribution(values, counts, squares / (item_count - 1), step, sharpness)


def _count_values(scores: FloatArray, sizes: FloatArray | None) -> tuple[FloatArray, FloatArray]:
    if sizes is None and len(scores) <= HISTOGRAM_BINS:
        values, counts = np.unique(scores, return_counts=True)
        return values, counts.astype(np.float64)
    lowest, bins = scores.min(), np.zeros((HISTOGRAM_BINS + 1, 2))
    scale = HISTOGRAM_BINS / (scores.max() - lowest or np.inf)
    bin_count = _bin_scores(scores, scores[:0] if sizes is None else sizes, lowest, scale, bins)
    return bins[:bin_count, 0].copy(), bins[:bin_count, 1].copy()


@jit_kernel
def _bin_scores(
    scores: FloatArray, sizes: FloatArray, lowest: float, scale: float, bins: FloatArray
) -> int:
    """Write the mean and size of each non-empty bin to the first rows of `bins`, and count them."""
    for item in range(len(scores)):
        score, size = scores[item], sizes[item] if len(sizes) else 1.0
        index = min(np.uint32((score - lowest) * scale), np.uint32(HISTOGRAM_BINS))
        bins[index, 0] += size * score
        bins[index, 1] += size
    bin_count = 0
    for row in range(len(bins)):
        size = bins[row, 1]
        if size:
            bins[bin_count, 0], bins[bin_count, 1] = bins[row, 0] / size, size
            bin_count += 1
    return bin_count


@jit_kernel
def _find_smallest_count(counts: FloatArray) -> float:
    """Return the smallest positive of the whole numbers `counts`, or 1 if there is none."""
    smallest = np.inf
    for count in counts:
        if count == 1:
            return 1.0
        if 0 < count < smallest:
            smallest = count
    return smallest if smallest < np.inf else 1.0


def _compute_sharpness(steps: FloatArray, counts: FloatArray) -> float:
    """Return the modulus of the scores' characteristic function at one turn per step."""
    size = len(UNIT_CIRCLE)
    phases = np.rint((steps - steps[0]) * size).astype(np.int64) & (size - 1)
    return min(
        float(abs((np.bincount(phases, counts, size) * UNIT_CIRCLE).sum()) / counts.sum()), 1
    )


def _pool_values(
    values: FloatArray, counts: FloatArray, deviation: float
) -> tuple[FloatArray, FloatArray]:
    """Replace neighbouring values by their mean.

    A pool is narrow relative to the standard `deviation`, which preserves the variance, and small
    relative to the number of items beyond it, which preserves both tails.
    """
    cumulative = np.cumsum(counts)
    lowest, highest = np.arcsinh(values[[0, -1]] / deviation)
    bounds = np.sinh(np.arange(lowest, highest, 0.1)) * deviation
    ranks = np.floor(2 ** np.arange(0, np.log2(cumulative[-1]), 0.5))
    quantiles = np.searchsorted(cumulative, np.concatenate([ranks, cumulative[-1] - ranks]))
    # A quantile that very many items share gets a pool of its own.
    heavy = quantiles[counts[quantiles] > np.tile(ranks, 2) / 4]
    cuts = np.unique(np.concatenate([[0], np.searchsorted(values, bounds), quantiles + 1, heavy]))
    cuts = cuts[cuts < len(values)]
    pooled = np.add.reduceat(counts, cuts)
    return np.add.reduceat(counts * values, cuts) / pooled, pooled
