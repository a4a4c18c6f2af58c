"""The mutable cover on which the search under limits runs, with a journal to undo one step.

Rows are the table's distinct rows, as bitsets over columns that are sorted rarest first. A row
holds each of its factors in a slot, and the slots of one factor form a doubly linked list. An
intent may be any set between what its rows need from it and `allowed`, their intersection.
"""

from typing import NamedTuple

from mrbfa.core.arrays import BitsetArray, Int64Array
from mrbfa.core.bitsets import WORD_ZERO, count_trailing_zeros, popcount
from mrbfa.core.jit import jit_helper, jit_inline, to_int64

# Indices of `CoverState.counters`: one past the highest factor ever used, and the journal length.
FACTOR_LIMIT, TOUCHED_COUNT = range(2)


class CoverState(NamedTuple):
    """An assignment of factors to rows. The first `frozen_count` intents never change."""

    rows: BitsetArray
    weights: Int64Array  # the number of objects that each row stands for
    slot_starts: Int64Array  # by row; a row has as many slots as it may have factors
    slot_counts: Int64Array
    slot_factors: Int64Array  # by slot
    slot_rows: Int64Array
    next_slots: Int64Array
    previous_slots: Int64Array
    intents: BitsetArray  # by factor
    allowed: BitsetArray
    sizes: Int64Array
    anchors: Int64Array  # the rarest column of the intent, or -1 if it is empty
    heads: Int64Array  # the first slot, or -1
    row_counts: Int64Array
    object_counts: Int64Array
    counters: Int64Array
    frozen_count: int
    max_attributes: int
    min_objects: int


class Journal(NamedTuple):
    """The factors that the current step changed, as they were before it."""

    factors: Int64Array
    is_touched: Int64Array  # by factor, as are the rest
    intents: BitsetArray
    allowed: BitsetArray
    counts: Int64Array  # (factors, 2): the size and the object count


@jit_helper
def touch_factor(state: CoverState, journal: Journal, factor: int) -> None:
    """Save `factor` of `state` in `journal`, unless this step already did."""
    if journal.is_touched[factor]:
        return
    journal.is_touched[factor] = 1
    journal.factors[state.counters[TOUCHED_COUNT]] = factor
    state.counters[TOUCHED_COUNT] += 1
    for index in range(state.rows.shape[1]):
        journal.intents[factor, index] = state.intents[factor, index]
        journal.allowed[factor, index] = state.allowed[factor, index]
    journal.counts[factor, 0] = state.sizes[factor]
    journal.counts[factor, 1] = state.object_counts[factor]


@jit_helper
def close_journal(state: CoverState, journal: Journal, should_restore: bool) -> None:
    """Empty `journal`. With `should_restore`, first put its intents back into `state`."""
    for entry in range(state.counters[TOUCHED_COUNT]):
        factor = journal.factors[entry]
        journal.is_touched[factor] = 0
        if should_restore:
            for index in range(state.rows.shape[1]):
                state.intents[factor, index] = journal.intents[factor, index]
                state.allowed[factor, index] = journal.allowed[factor, index]
            update_size(state, factor)
    state.counters[TOUCHED_COUNT] = 0


@jit_inline
def update_size(state: CoverState, factor: int) -> None:
    """Recompute the size and the anchor of `factor` from its intent."""
    size, anchor, word_count = 0, -1, state.rows.shape[1]
    for index in range(word_count):
        size += popcount(state.intents[factor, index])
    for index in range(word_count if size else 0):
        if state.intents[factor, index]:
            anchor = 64 * index + count_trailing_zeros(state.intents[factor, index])
            break
    state.sizes[factor], state.anchors[factor] = size, anchor


@jit_inline
def link_factor(state: CoverState, row: int, factor: int) -> None:
    """Put `factor` into the next slot of `row`. Its bitsets are left to the caller."""
    slot, head = state.slot_starts[row] + state.slot_counts[row], state.heads[factor]
    state.slot_counts[row] += 1
    state.slot_factors[slot], state.next_slots[slot], state.previous_slots[slot] = factor, head, -1
    if head >= 0:
        state.previous_slots[head] = slot
    state.heads[factor] = slot
    state.row_counts[factor] += 1
    state.object_counts[factor] += state.weights[row]


@jit_inline
def unlink_row(state: CoverState, row: int) -> None:
    """Empty the slots of `row`. `slot_factors` keeps its values until they are linked again."""
    for slot in range(state.slot_starts[row], state.slot_starts[row] + state.slot_counts[row]):
        factor = state.slot_factors[slot]
        previous_slot, next_slot = state.previous_slots[slot], state.next_slots[slot]
        if previous_slot >= 0:
            state.next_slots[previous_slot] = next_slot
        else:
            state.heads[factor] = next_slot
        if next_slot >= 0:
            state.previous_slots[next_slot] = previous_slot
        state.row_counts[factor] -= 1
        state.object_counts[factor] -= state.weights[row]
    state.slot_counts[row] = 0


@jit_helper
def relax_factor(state: CoverState, factor: int, scratch: BitsetArray) -> int:
    """Shrink the intent of `factor` to what its rows need, and recompute `allowed`.

    `scratch` holds three bitsets. Return the work done.
    """
    intents, word_count, work = state.intents, to_int64(state.rows.shape[1]), 0
    for index in range(word_count):
        scratch[0, index], scratch[1, index] = intents[factor, index], ~WORD_ZERO
    slot = state.heads[factor]
    while slot >= 0:
        row, difference = state.slot_rows[slot], WORD_ZERO
        for index in range(word_count):
            scratch[2, index] = WORD_ZERO
        for other in range(state.slot_starts[row], state.slot_starts[row] + state.slot_counts[row]):
            other_factor = state.slot_factors[other]
            for index in range(word_count if other != slot else 0):
                scratch[2, index] |= intents[other_factor, index]
        # scratch[0] has the columns that every row so far also gets from another factor.
        for index in range(word_count):
            scratch[0, index] &= scratch[2, index]
            scratch[1, index] &= state.rows[row, index]
            difference |= scratch[0, index] | scratch[1, index] ^ state.allowed[factor, index]
        work += (8 + word_count // 2) * (3 + state.slot_counts[row])
        if not difference:
            return to_int64(work)
        slot = state.next_slots[slot]
    for index in range(word_count):
        intents[factor, index] &= ~scratch[0, index]
        state.allowed[factor, index] = scratch[1, index]
    update_size(state, factor)
    return work + 20 + word_count
