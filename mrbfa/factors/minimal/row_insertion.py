"""Covers the rest of one row within the limits: by existing factors first, then by new ones."""

from mrbfa.core.arrays import BitsetArray, Int64Array
from mrbfa.core.bitsets import WORD_ONE, WORD_ZERO, Word, popcount
from mrbfa.core.jit import jit_helper, jit_inline
from mrbfa.core.rng import draw_integer, draw_member
from mrbfa.factors.minimal.cover_state import (
    FACTOR_LIMIT,
    CoverState,
    Journal,
    link_factor,
    touch_factor,
    update_size,
)
from mrbfa.factors.minimal.dense_core import get_bit_mask

# The bitsets of `scratch`: uncovered columns of the row, the same in a plan, and columns to add.
_UNCOVERED, _PLANNED, _ADDED = range(3)


@jit_helper
def insert_row(
    state: CoverState,
    journal: Journal,
    row: int,
    scratch: BitsetArray,
    lists: Int64Array,
    rng: BitsetArray,
) -> tuple[bool, int]:
    """Give `row` factors that cover what its present ones do not.

    `scratch` holds three bitsets, and `lists` two lists of factors. Return whether the limits
    allowed it, and the work done.
    """
    start, word_count = state.slot_starts[row], state.rows.shape[1]
    for index in range(word_count):
        scratch[_UNCOVERED, index] = state.rows[row, index]
    for slot in range(start, start + state.slot_counts[row]):
        _subtract_intent(state, state.slot_factors[slot], scratch, _UNCOVERED)
    for slot in range(start, start + state.slot_counts[row]):
        _extend_factor(state, journal, state.slot_factors[slot], scratch)

    if not _count_bits(scratch, _UNCOVERED):
        return True, (10 + word_count) * (2 + state.slot_counts[row])

    candidate_count, work = _find_candidates(state, row, scratch, lists[0])
    free_slots = state.slot_starts[row + 1] - start - state.slot_counts[row]
    chosen_count, plan_work = _plan_cover(state, scratch, lists, candidate_count, free_slots, rng)
    for entry in range(chosen_count):
        factor = lists[1, entry]
        touch_factor(state, journal, factor)
        link_factor(state, row, factor)
        for index in range(word_count):
            state.allowed[factor, index] &= state.rows[row, index]
        _subtract_intent(state, factor, scratch, _UNCOVERED)
    for entry in range(chosen_count):
        _extend_factor(state, journal, lists[1, entry], scratch)
    work += plan_work + (20 + 2 * word_count) * (2 + state.slot_counts[row])

    size = _count_bits(scratch, _UNCOVERED)
    while size:
        factor = state.frozen_count
        while factor < len(state.heads) and state.heads[factor] >= 0:
            factor += 1
        free_slots = state.slot_starts[row + 1] - start - state.slot_counts[row]
        if factor == len(state.heads) or size > free_slots * state.max_attributes:
            return False, work
        can_split = size <= (free_slots - 1) * state.max_attributes + 1
        _create_factor(state, journal, row, factor, scratch, can_split, rng)
        size = _count_bits(scratch, _UNCOVERED)
        work += factor + 100 + 8 * word_count
    return True, work


@jit_inline
def _count_bits(bitsets: BitsetArray, bitset: int) -> int:
    count = 0
    for index in range(bitsets.shape[1]):
        count += popcount(bitsets[bitset, index])
    return count


@jit_inline
def _subtract_intent(state: CoverState, factor: int, scratch: BitsetArray, bitset: int) -> None:
    for index in range(scratch.shape[1]):
        scratch[bitset, index] &= ~state.intents[factor, index]


@jit_inline
def _move_columns(scratch: BitsetArray, bitset: int, count: int) -> None:
    """Truncate the added columns to the `count` rarest, and remove them from `bitset`."""
    for index in range(scratch.shape[1]):
        word = scratch[_ADDED, index]
        if popcount(word) > count:
            excess = word
            for _ in range(count):
                excess &= excess - WORD_ONE
            word ^= excess
        count -= popcount(word)
        scratch[_ADDED, index] = word
        scratch[bitset, index] &= ~word


@jit_helper
def _extend_factor(state: CoverState, journal: Journal, factor: int, scratch: BitsetArray) -> None:
    """Move the uncovered columns that `factor` can take into its intent."""
    capacity, available = state.max_attributes - state.sizes[factor], WORD_ZERO
    for index in range(scratch.shape[1] if capacity > 0 else 0):
        scratch[_ADDED, index] = scratch[_UNCOVERED, index] & state.allowed[factor, index]
        available |= scratch[_ADDED, index]
    if available:
        touch_factor(state, journal, factor)
        _move_columns(scratch, _UNCOVERED, capacity)
        for index in range(scratch.shape[1]):
            state.intents[factor, index] |= scratch[_ADDED, index]
        update_size(state, factor)


@jit_inline
def _find_candidates(
    state: CoverState, row: int, scratch: BitsetArray, candidates: Int64Array
) -> tuple[int, int]:
    """List the factors inside `row` that can cover more of it. Return their number and the work."""
    count, work, rows, anchors = 0, state.counters[FACTOR_LIMIT], state.rows, state.anchors
    for factor in range(state.counters[FACTOR_LIMIT]):
        anchor = anchors[factor]
        if anchor < 0 or not rows[row, Word(anchor >> 6)] & get_bit_mask(anchor):
            continue
        outside = useful = WORD_ZERO
        for index in range(rows.shape[1]):
            outside |= state.intents[factor, index] & ~rows[row, index]
            useful |= state.allowed[factor, index] & scratch[_UNCOVERED, index]
        candidates[count] = factor
        count += (outside == WORD_ZERO) & (useful != WORD_ZERO)
        work += 10 + rows.shape[1]
    return count, work


@jit_helper
def _plan_cover(
    state: CoverState,
    scratch: BitsetArray,
    lists: Int64Array,
    candidate_count: int,
    free_slots: int,
    rng: BitsetArray,
) -> tuple[int, int]:
    """Choose candidates greedily, with noise. Return how many `lists[1]` holds, and the work.

    The result is the longest prefix that leaves enough slots for new factors to cover the rest.
    """
    word_count, chosen_count, feasible_count, work = scratch.shape[1], 0, 0, 0
    for index in range(word_count):
        scratch[_PLANNED, index] = scratch[_UNCOVERED, index]
    while chosen_count < free_slots:
        best, best_score, kept_count = -1, 0, 0
        for entry in range(candidate_count):
            factor, inside, reachable = lists[0, entry], 0, 0
            for index in range(word_count):
                inside += popcount(scratch[_PLANNED, index] & state.intents[factor, index])
                reachable += popcount(scratch[_PLANNED, index] & state.allowed[factor, index])
            extra = max(min(reachable - inside, state.max_attributes - state.sizes[factor]), 0)
            score = (4 * inside + 3 * extra) * (256 + (draw_integer(rng) & 127))
            if score > best_score:
                best, best_score = factor, score
            lists[0, kept_count] = factor
            kept_count += score > 0
        work += (10 + word_count) * (candidate_count + 4)
        if best < 0:
            break
        _subtract_intent(state, best, scratch, _PLANNED)
        for index in range(word_count):
            scratch[_ADDED, index] = scratch[_PLANNED, index] & state.allowed[best, index]
        _move_columns(scratch, _PLANNED, max(state.max_attributes - state.sizes[best], 0))
        lists[1, chosen_count] = best
        chosen_count, candidate_count = chosen_count + 1, 0
        for entry in range(kept_count):
            lists[0, candidate_count] = lists[0, entry]
            candidate_count += lists[0, entry] != best
        if _count_bits(scratch, _PLANNED) <= (free_slots - chosen_count) * state.max_attributes:
            feasible_count = chosen_count
    return feasible_count, work


@jit_helper
def _create_factor(
    state: CoverState,
    journal: Journal,
    row: int,
    factor: int,
    scratch: BitsetArray,
    can_split: bool,
    rng: BitsetArray,
) -> None:
    """Give `row` the unused `factor`, with as many uncovered columns as the limits allow."""
    touch_factor(state, journal, factor)
    link_factor(state, row, factor)
    state.counters[FACTOR_LIMIT] = max(state.counters[FACTOR_LIMIT], factor + 1)
    for index in range(scratch.shape[1]):
        state.intents[factor, index] = WORD_ZERO
        state.allowed[factor, index] = state.rows[row, index]
        scratch[_ADDED, index] = scratch[_UNCOVERED, index]
    size = _count_bits(scratch, _UNCOVERED)
    should_split = size > state.max_attributes or (state.min_objects > 1 and draw_integer(rng) & 1)
    if can_split and should_split and draw_integer(rng) & 1:
        _restrict_to_shared(state, row, scratch, rng)
    _move_columns(scratch, _UNCOVERED, state.max_attributes)
    for index in range(scratch.shape[1]):
        state.intents[factor, index] = scratch[_ADDED, index]
    update_size(state, factor)


@jit_inline
def _restrict_to_shared(
    state: CoverState, row: int, scratch: BitsetArray, rng: BitsetArray
) -> None:
    """Keep the added columns that another row also has, so that it can share the factor."""
    column, row_count = draw_member(scratch[_ADDED], rng), len(state.rows)
    first = draw_integer(rng)
    for offset in range(min(row_count, 256)):
        other = (first + offset) % row_count
        if other != row and state.rows[other, column >> 6] & get_bit_mask(column):
            for index in range(scratch.shape[1]):
                scratch[_ADDED, index] &= state.rows[other, index]
            return
