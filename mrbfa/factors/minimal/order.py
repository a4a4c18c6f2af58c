"""Turns concepts that cover a table into factors: none redundant, the greatest gain first."""

from collections.abc import Callable
from heapq import heapify, heappop, heapreplace
from itertools import pairwise

import numpy as np
from scipy.sparse import csc_array, csr_array

from mrbfa.core.arrays import BitsetArray, Int64Array
from mrbfa.core.bitsets import count_words
from mrbfa.core.context import Context
from mrbfa.core.factorization import Factorization
from mrbfa.factors.grecond.blocks import pack_blocks

# A concept's cells: which of the table's words it touches (attributes × words), and with what bits.
Rectangle = tuple[Int64Array, BitsetArray]


def order_factors(
    context: Context, extents: csc_array, intents: csr_array, report_progress: Callable[[], None]
) -> Factorization:
    """Return the factors of `context` with (n, k) `extents` and (k, m) `intents`, by gain.

    `report_progress` is called often, and may raise to cancel.
    """
    word_count = count_words(context.shape[0])
    table, sides = pack_blocks(context.incidence), pack_blocks(extents.tocsr())
    # A word's key is its column-major index.
    keys = np.repeat(np.arange(table.shape[1]) * word_count, np.diff(table.indptr)) + table.indices
    bases = np.split(intents.indices[:, None].astype(np.int64) * word_count, intents.indptr[1:-1])
    rectangles = []
    for base, (start, stop) in zip(bases, pairwise(sides.indptr.tolist()), strict=False):
        rectangles.append(
            (keys.searchsorted(base + sides.indices[start:stop]), sides.data[start:stop])
        )
        report_progress()
    order, gains = _sort_by_gain(
        rectangles, _drop_redundant(rectangles, table.data), table.data.copy(), report_progress
    )
    names = context.objects, context.attributes
    return Factorization(*names, extents[:, order], intents[order], gains, context.ones)


def _drop_redundant(rectangles: list[Rectangle], ones: BitsetArray) -> list[int]:
    """Keep each rectangle that has a one which no later or kept rectangle has."""
    uncovered, last_covered = ones.copy(), []
    for word_indices, bits in reversed(rectangles):
        last_covered.append(uncovered[word_indices] & bits)
        uncovered[word_indices] &= ~bits
    uncovered, kept = ones.copy(), []
    for factor, (word_indices, bits) in enumerate(rectangles):
        if (uncovered[word_indices] & last_covered.pop()).any():
            uncovered[word_indices] &= ~bits
            kept.append(factor)
    return kept


def _sort_by_gain(
    rectangles: list[Rectangle],
    factors: list[int],
    uncovered: BitsetArray,
    report_progress: Callable[[], None],
) -> tuple[Int64Array, Int64Array]:
    """Return the greedy order and its gains. Gains only decrease, so evaluation is lazy."""
    heap = [(-64 * rectangles[factor][0].size, factor) for factor in factors]
    heapify(heap)
    order, gains = [], []
    while heap:
        negated_bound, factor = heap[0]
        word_indices, bits = rectangles[factor]
        gain = int(np.bitwise_count(uncovered[word_indices] & bits).sum())
        if gain < -negated_bound:
            heapreplace(heap, (-gain, factor))
        else:
            heappop(heap)
            uncovered[word_indices] &= ~bits
            order.append(factor)
            gains.append(gain)
        report_progress()
    return np.array(order, np.int64), np.array(gains, np.int64)
