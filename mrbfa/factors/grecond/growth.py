"""Grows a concept inside the submatrix, one best attribute at a time.

A candidate is a column that reduces the extent. Its concept gains the uncovered ones of its rows:
those in the current intent, and those in every candidate that contains all of these rows.
"""

from typing import NamedTuple

import numpy as np

from mrbfa.core.arrays import BitsetArray, IndexArray, Int64Array
from mrbfa.core.bitsets import WORD_ZERO, Word, count_words, popcount
from mrbfa.core.jit import jit_helper
from mrbfa.factors.grecond.blocks import BlockTable
from mrbfa.factors.grecond.planes import (
    PLANE_COUNT,
    add_row_weight,
    count_intersection,
    sum_row_counts,
)
from mrbfa.factors.grecond.submatrix import Submatrix, fill_submatrix, lay_out_words, select_columns

# Supersets of a candidate are filtered by this many of its words before a full comparison.
MAX_SCANS = 6
# Or by all of its rows, if that is cheaper: this many rows cost as much as one scan.
ROWS_PER_SCAN = 6
# From this many candidates on, bucketing them by size gives bounds that repay the cost.
_MIN_BUCKETED_CANDIDATES = 200
_BUCKET_COUNT = 256

# Indices of `GrowthState.state`: the submatrix shape and the most uncovered ones in one row;
# the used lengths of `candidates`, `intent`, `planes` and `terms`; the next and the best candidate.
(
    SLOT_COUNT,
    WIDTH,
    MAX_ROW_GAIN,
    CANDIDATE_COUNT,
    INTENT_SIZE,
    DEPTH,
    TERM_COUNT,
    CURSOR,
    BEST_SLOT,
    GAIN,
) = range(10)


class GrowthState(NamedTuple):
    """The current concept and its candidates."""

    state: Int64Array
    intent: IndexArray
    planes: BitsetArray  # each row's uncovered ones in the intent
    candidates: IndexArray  # their slots
    contributing: BitsetArray  # the slots of those that have uncovered ones, as a set
    terms: BitsetArray  # at width 1: the rows, uncovered rows and weights of `contributing` columns
    # By slot:
    sizes: Int64Array
    bounds: Int64Array  # upper bounds on the gain in this step
    own_gains: Int64Array  # the column's own uncovered ones, by weight
    densest_word: IndexArray  # the word that holds the most of the extent
    sparsest_word: IndexArray  # and the word that lacks the most
    # Scratch:
    bound_planes: BitsetArray
    bucket_heads: IndexArray
    bucket_next: IndexArray
    row_offsets: Int64Array


def allocate_growth_state(column_count: int, block_count: int) -> GrowthState:
    """Return buffers for a table of `column_count` columns and `block_count` blocks."""
    return GrowthState(
        state=np.zeros(GAIN + 1, np.int64),
        intent=np.empty(column_count, np.int32),
        planes=np.empty(PLANE_COUNT * block_count, Word),
        bound_planes=np.empty(PLANE_COUNT * block_count, Word),
        bucket_heads=np.empty(_BUCKET_COUNT, np.int32),
        bucket_next=np.empty(column_count, np.int32),
        bounds=np.empty(column_count, np.int64),
        candidates=np.empty(column_count, np.int32),
        contributing=np.empty(count_words(column_count), Word),
        terms=np.empty((3, column_count), Word),
        row_offsets=np.empty(MAX_SCANS * ROWS_PER_SCAN, np.int64),
        sizes=np.empty(column_count, np.int64),
        own_gains=np.empty(column_count, np.int64),
        densest_word=np.empty(column_count, np.int32),
        sparsest_word=np.empty(column_count, np.int32),
    )


@jit_helper
def start_concept(
    table: BlockTable, submatrix: Submatrix, growth: GrowthState, column: int, gain: int
) -> tuple[int, int]:
    """Start a concept in `growth` from the seed `column`, whose own concept has `gain`.

    Return the words that its submatrix needs, and the work done. Nothing starts if `submatrix` has
    fewer words.
    """
    state = growth.state
    count, state[MAX_ROW_GAIN], work = select_columns(table, submatrix, column, gain)
    # A single column cannot grow, and needs no words.
    width = lay_out_words(table, submatrix, column) if count > 1 else 0
    if count * width <= len(submatrix.bits):
        for slot in range(count):
            growth.candidates[slot] = slot
        state[BEST_SLOT], state[GAIN] = fill_submatrix(table, submatrix, column, count, width), gain
        state[SLOT_COUNT] = state[CANDIDATE_COUNT] = state[CURSOR] = count
        state[WIDTH], state[INTENT_SIZE], state[DEPTH] = width, 0, 0
    block_count = table.column_starts[column + 1] - table.column_starts[column]
    return count * width, work + 8 * count * block_count


@jit_helper
def add_best_candidate(
    submatrix: Submatrix, growth: GrowthState, weights: Int64Array, min_objects: int
) -> None:
    """Add the best candidate of `growth` to its concept, and close the concept.

    The candidates that remain have `min_objects` objects and a bound above the current gain.
    """
    state, bits, uncovered = growth.state, submatrix.bits, submatrix.uncovered
    width, kept_count, terms = state[WIDTH], 0, 0
    extent = state[BEST_SLOT] * width
    extent_size = count_intersection(bits, extent, bits, extent, width)
    for chunk in range((state[SLOT_COUNT] + 63) >> 6):
        growth.contributing[chunk] = WORD_ZERO
    for k in range(state[CANDIDATE_COUNT]):
        slot = np.uint32(growth.candidates[k])
        start, size, uncovered_count, densest_word, sparsest_word = slot * width, 0, 0, 0, 0
        for word_index in range(width):
            rows = bits[Word(extent + word_index)]
            cells, uncovered_cells = (
                bits[Word(start + word_index)] & rows,
                uncovered[Word(start + word_index)] & rows,
            )
            bits[Word(start + word_index)], uncovered[Word(start + word_index)] = (
                cells,
                uncovered_cells,
            )
            size += popcount(cells)
            uncovered_count += popcount(uncovered_cells)
            densest_word = max(densest_word, popcount(cells) << 32 | word_index)
            sparsest_word = max(sparsest_word, popcount(rows ^ cells) << 32 | word_index)
        weight = weights[np.uint32(submatrix.columns[slot])]
        if size == extent_size:
            growth.intent[state[INTENT_SIZE]] = submatrix.columns[slot]
            state[INTENT_SIZE] += 1
            if uncovered_count:
                state[DEPTH] = add_row_weight(
                    growth.planes, state[DEPTH], uncovered, start, width, weight
                )
        elif (
            min_objects == 1
            or count_intersection(bits, start, submatrix.objects, 0, width) >= min_objects
        ):
            # A superset of a viable candidate is viable too, so the others are dropped.
            growth.bounds[slot] = min(size * state[MAX_ROW_GAIN], submatrix.gain_bounds[slot])
            is_viable = growth.bounds[slot] > state[GAIN]
            growth.candidates[Word(kept_count)] = slot
            kept_count += is_viable
            growth.contributing[slot >> 6] |= Word(is_viable & (uncovered_count > 0)) << Word(
                slot & 63
            )
            growth.sizes[slot], growth.own_gains[slot] = size, weight * uncovered_count
            growth.densest_word[slot], growth.sparsest_word[slot] = (
                np.uint32(densest_word),
                np.uint32(sparsest_word),
            )
            if width == 1:
                growth.terms[0, terms], growth.terms[1, terms] = bits[slot], uncovered[slot]
                growth.terms[2, terms] = weight
                terms += is_viable & (uncovered_count > 0)
    state[CANDIDATE_COUNT], state[TERM_COUNT], state[CURSOR], state[BEST_SLOT] = (
        kept_count,
        terms,
        0,
        -1,
    )
    if kept_count >= _MIN_BUCKETED_CANDIDATES and width > 1:
        _tighten_bounds(submatrix, growth, weights, extent_size)


@jit_helper
def _tighten_bounds(
    submatrix: Submatrix, growth: GrowthState, weights: Int64Array, extent_size: int
) -> None:
    """Sort the candidates by descending size, and bound each by those that are no smaller.

    Only such columns can contain all of its rows, so only their uncovered ones can count.
    """
    state, candidates = growth.state, growth.candidates
    bucket_heads, bucket_next = growth.bucket_heads, growth.bucket_next
    width, depth, scale, sorted_count = (
        state[WIDTH],
        state[DEPTH],
        (_BUCKET_COUNT << 32) // extent_size,
        0,
    )
    for bucket in range(_BUCKET_COUNT):
        bucket_heads[bucket] = -1
    for k in range(state[CANDIDATE_COUNT]):
        bucket = growth.sizes[candidates[k]] * scale >> 32
        bucket_next[candidates[k]], bucket_heads[bucket] = bucket_heads[bucket], candidates[k]
    for word_index in range((depth + 1) * width):
        growth.bound_planes[word_index] = growth.planes[word_index]
    for bucket in range(_BUCKET_COUNT - 1, -1, -1):
        slot, first = bucket_heads[bucket], sorted_count
        while slot >= 0:
            if growth.own_gains[slot]:
                weight = weights[submatrix.columns[slot]]
                depth = add_row_weight(
                    growth.bound_planes, depth, submatrix.uncovered, slot * width, width, weight
                )
            candidates[sorted_count], slot = slot, bucket_next[slot]
            sorted_count += 1
        for k in range(first, sorted_count):
            slot = candidates[k]
            growth.bounds[slot] = sum_row_counts(
                growth.bound_planes, depth, submatrix.bits, slot * width, width
            )
