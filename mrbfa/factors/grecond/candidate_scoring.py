"""Selects the candidate whose concept has the highest gain, the leftmost on a tie."""

import numpy as np

from mrbfa.core.arrays import BitsetArray, Int64Array
from mrbfa.core.bitsets import WORD_ONE, WORD_ZERO, Word, count_trailing_zeros, popcount
from mrbfa.core.jit import jit_helper, jit_inline, to_int64
from mrbfa.factors.grecond.growth import (
    BEST_SLOT,
    CANDIDATE_COUNT,
    CURSOR,
    DEPTH,
    GAIN,
    MAX_SCANS,
    ROWS_PER_SCAN,
    SLOT_COUNT,
    TERM_COUNT,
    WIDTH,
    GrowthState,
)
from mrbfa.factors.grecond.planes import count_intersection, sum_row_counts
from mrbfa.factors.grecond.simd import find_supersets
from mrbfa.factors.grecond.submatrix import Submatrix, has_row_layout


@jit_helper
def score_candidates(
    submatrix: Submatrix, growth: GrowthState, weights: Int64Array, work_limit: int
) -> int:
    """Score the candidates of `growth` from its cursor on, and record the best in its state.

    `weights` has each column's multiplicity. Stop after `work_limit`, and return the work done.
    """
    state, bits, columns, work = growth.state, submatrix.bits, submatrix.columns, 0
    width, cursor, best, best_gain = state[WIDTH], state[CURSOR], state[BEST_SLOT], state[GAIN]
    while cursor < state[CANDIDATE_COUNT] and work < work_limit:
        slot = to_int64(growth.candidates[cursor])
        cursor += 1
        if growth.bounds[slot] < best_gain:
            continue
        if width == 1:
            gain, candidate_work = (
                _compute_narrow_gain(growth.terms, state[TERM_COUNT], bits[slot]),
                0,
            )
        else:
            gain, candidate_work = _compute_wide_gain(submatrix, growth, weights, slot)
        gain += sum_row_counts(growth.planes, state[DEPTH], bits, slot * width, width)
        work += candidate_work + state[SLOT_COUNT] + width * state[DEPTH]
        if gain > best_gain or (gain == best_gain and best >= 0 and columns[slot] < columns[best]):
            best, best_gain = slot, gain
    state[CURSOR], state[BEST_SLOT], state[GAIN] = cursor, best, best_gain
    return work


@jit_inline
def _compute_narrow_gain(terms: BitsetArray, count: int, rows: Word) -> int:
    """Return the gain of one-word `rows` outside the intent. A branchless loop is fastest."""
    gain = 0
    for term in range(count):
        column_gain = to_int64(np.uint32(terms[2, term])) * popcount(rows & terms[1, term])
        gain += column_gain if (rows & ~terms[0, term]) == WORD_ZERO else 0
    return gain


@jit_inline
def _compute_wide_gain(
    submatrix: Submatrix, growth: GrowthState, weights: Int64Array, slot: int
) -> tuple[int, int]:
    """Return the gain outside the intent of the multi-word candidate `slot`, and the work."""
    bits, size = submatrix.bits, growth.sizes[slot]
    width, count = growth.state[WIDTH], growth.state[SLOT_COUNT]
    start, chunks, gain, work = slot * width, (count + 63) >> 6, growth.own_gains[slot], 0
    by_rows = has_row_layout(count, width) and size <= ROWS_PER_SCAN * min(width, MAX_SCANS)
    if by_rows:
        _list_row_offsets(bits, start, width, chunks, growth.row_offsets)
    for chunk in range(chunks):
        matches = growth.contributing[chunk] & ~(Word(chunk == slot >> 6) << Word(slot & 63))
        if by_rows:
            k = 0
            while k < size:  # a `for` would be vectorised into slow gathers
                matches &= submatrix.by_row[Word(growth.row_offsets[Word(k)] + chunk)]
                k += 1
        else:
            word_index = to_int64(growth.densest_word[slot])
            for _ in range(min(width, MAX_SCANS)):
                if not matches:
                    break
                row_start, rows = word_index * count, bits[Word(start + word_index)]
                matches &= find_supersets(
                    submatrix.by_word, row_start + 64 * chunk, row_start + count, rows
                )
                word_index = word_index + 1 if word_index + 1 < width else 0
        while matches:
            superset = Word(64 * chunk + count_trailing_zeros(matches))
            matches &= matches - WORD_ONE
            superset_start = to_int64(superset) * width
            work += 8 + width
            if width > MAX_SCANS and not by_rows:
                probe = growth.sparsest_word[superset]
                missing_rows = bits[Word(start + probe)] & ~bits[Word(superset_start + probe)]
                if (missing_rows != WORD_ZERO) | (growth.sizes[superset] < size):
                    continue
                if count_intersection(bits, start, bits, superset_start, width) < size:
                    continue
            cells = count_intersection(bits, start, submatrix.uncovered, superset_start, width)
            gain += weights[np.uint32(submatrix.columns[superset])] * cells
    return gain, work


@jit_inline
def _list_row_offsets(
    bits: BitsetArray, start: int, width: int, chunks: int, row_offsets: Int64Array
) -> None:
    """Fill `row_offsets` with the start of each candidate row in `Submatrix.by_row`."""
    size = 0
    for word_index in range(width):
        remaining = bits[Word(start + word_index)]
        while remaining:
            row_offsets[Word(size)] = (64 * word_index + count_trailing_zeros(remaining)) * chunks
            size += 1
            remaining &= remaining - WORD_ONE
