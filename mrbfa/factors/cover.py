"""Closes sets of objects or attributes to formal concepts, and builds a Factorization.

All functions work on the sparse lists of a Boolean table, so its shape sets no limit.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.context import Context
from mrbfa.core.factorization import Factorization
from mrbfa.core.jit import jit_kernel
from mrbfa.core.sparse import get_csr_arrays, stack_rows
from mrbfa.core.transposition import convert_to_csr


def intersect_rows(sets: csr_array, table: csr_array) -> csr_array:
    """Return the (k, m) columns common to each of (k, n) `sets` of rows of the (n, m) `table`."""
    sets, table = convert_to_csr(sets), convert_to_csr(table)
    sets = sets if sets.has_sorted_indices else sets.sorted_indices()
    rows, column_count = get_csr_arrays(table), table.shape[1]
    set_starts, members = get_csr_arrays(sets)
    intersections = [
        _intersect_sorted(members[start:stop], *rows)
        if stop > start
        else np.arange(column_count, dtype=np.int32)
        for start, stop in pairwise(set_starts)
    ]
    return stack_rows(intersections, column_count)


def close_intents(context: Context, intents: csr_array) -> tuple[csc_array, csr_array]:
    """Return the (n, k) extents and (k, m) intents of the concepts that `intents` generate."""
    extents = intersect_rows(intents, context.incidence.T)
    return extents.T, intersect_rows(extents, context.incidence)


def close_extents(context: Context, extents: csc_array) -> tuple[csc_array, csr_array]:
    """Return the (n, k) extents and (k, m) intents of the concepts that `extents` generate."""
    intents = intersect_rows(extents.T, context.incidence)
    return intersect_rows(intents, context.incidence.T).T, intents


def make_factorization(context: Context, extents: csc_array, intents: csr_array) -> Factorization:
    """Return the factors of `context` with (n, k) `extents` and (k, m) `intents`, in order."""
    extents, intents = extents.tocsc().sorted_indices(), intents.tocsr().sorted_indices()
    gains = np.zeros(intents.shape[0], np.int64)
    uncovered = np.ones(context.ones, np.bool_)
    is_in_intent = np.zeros(context.shape[1], np.bool_)
    _count_gains(
        *get_csr_arrays(context.incidence),
        *get_csr_arrays(extents),
        *get_csr_arrays(intents),
        uncovered,
        is_in_intent,
        gains,
    )
    return Factorization(context.objects, context.attributes, extents, intents, gains, context.ones)


@jit_kernel
def _intersect_sorted(rows: IndexArray, starts: Int64Array, indices: IndexArray) -> IndexArray:
    shortest = rows[0]
    for row in rows:
        if starts[row + 1] - starts[row] < starts[shortest + 1] - starts[shortest]:
            shortest = row
    intersection = indices[starts[shortest] : starts[shortest + 1]].copy()
    count = len(intersection)
    for row in rows:
        offset, stop, previous_count, count = starts[row], starts[row + 1], count, 0
        for k in range(previous_count):
            # Galloping search is fast whether or not the row is longer than the intersection.
            while offset < stop and indices[offset] < intersection[k]:
                stride = 1
                while offset + 2 * stride < stop and indices[offset + 2 * stride] < intersection[k]:
                    stride *= 2
                offset += stride
            if offset < stop and indices[offset] == intersection[k]:
                intersection[count] = intersection[k]
                count += 1
    return intersection[:count]


@jit_kernel
def _count_gains(
    starts: Int64Array,
    indices: IndexArray,
    extent_starts: Int64Array,
    objects: IndexArray,
    intent_starts: Int64Array,
    attributes: IndexArray,
    uncovered: NDArray[np.bool_],
    is_in_intent: NDArray[np.bool_],
    gains: Int64Array,
) -> None:
    for factor in range(len(gains)):
        intent = attributes[intent_starts[factor] : intent_starts[factor + 1]]
        for column in intent:
            is_in_intent[column] = True
        for row in objects[extent_starts[factor] : extent_starts[factor + 1]]:
            for offset in range(starts[row], starts[row + 1]):
                if is_in_intent[indices[offset]] and uncovered[offset]:
                    uncovered[offset] = False
                    gains[factor] += 1
        for column in intent:
            is_in_intent[column] = False
