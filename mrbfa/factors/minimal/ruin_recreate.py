"""Upper bound under limits: ruin and recreate (Schrimpf et al., J. Comput. Phys. 159, 2000).

A step takes a few related factors from their rows, shrinks the intents that this frees, and covers
the rows again. It is undone if the cost rises by more than a random threshold.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BitsetArray, IndexArray, Int64Array
from mrbfa.core.bitsets import WORD_ZERO, Word, pack_rows, popcount, unpack_rows
from mrbfa.core.jit import jit_helper, jit_inline, jit_kernel, to_int64
from mrbfa.core.rng import draw_integer, make_rng_state
from mrbfa.core.sparse import get_csr_arrays
from mrbfa.factors.minimal.budget import Budget
from mrbfa.factors.minimal.cover_state import (
    FACTOR_LIMIT,
    TOUCHED_COUNT,
    CoverState,
    Journal,
    close_journal,
    link_factor,
    relax_factor,
    touch_factor,
    unlink_row,
    update_size,
)
from mrbfa.factors.minimal.row_insertion import insert_row

_MAX_RUINED_ROWS = 40
_MAX_RUINED_FACTORS = 3
_RELATED_DRAWS = 8
# A factor costs 1. One with too few objects costs from one to two times this much more.
_UNDERSIZE_COST = 4.0
_LOAD_BATCH_ROWS = 2048


class Limits(NamedTuple):
    """The limits of a search, as plain integers."""

    max_attributes: int
    max_slots: int
    min_objects: int


class _Workspace(NamedTuple):
    scratch: BitsetArray
    lists: Int64Array
    ruined_rows: Int64Array
    is_ruined: Int64Array  # by row
    is_removed: Int64Array  # by factor
    saved_counts: Int64Array  # by row
    saved_factors: Int64Array  # by slot
    rng: BitsetArray


class LimitedSearch:
    """A resumable search for few factors that cover a table within `limits`.

    Args:
        rows: The Boolean (n, m) distinct, non-empty rows, with the rarest columns first.
        weights: The (n,) number of objects that each row stands for.
        intents: The (k, m) initial intents, within `limits.max_attributes` unless frozen.
        assignment: Their (n, k) initial rows. A row may be covered in part, or not at all.
        frozen_count: The number of leading intents that never change and cost nothing.
        limits: The limits. `min_objects` is only penalized, so the caller must check it.
        rng: Seeds the search.
    """

    def __init__(
        self,
        rows: csr_array,
        weights: Int64Array,
        intents: csr_array,
        assignment: csr_array,
        frozen_count: int,
        limits: Limits,
        rng: np.random.Generator,
    ) -> None:
        (row_count, self._column_count), sizes = rows.shape, np.diff(rows.indptr)
        row_bits = pack_rows(rows)
        slot_counts = np.minimum(sizes, limits.max_slots)
        slot_count = int(slot_counts.sum())
        capacity = intents.shape[0] + int(np.sum(-(-sizes // limits.max_attributes))) + 256
        bitsets = np.zeros((4, capacity, row_bits.shape[1]), Word)
        bitsets[:2, : intents.shape[0]] = pack_rows(intents)
        by_factor = np.zeros((7, capacity), np.int64)
        by_row, by_slot = np.zeros((3, row_count), np.int64), np.zeros((4, slot_count), np.int64)
        self._state = CoverState(
            row_bits,
            weights,
            np.cumsum(np.append(0, slot_counts), dtype=np.int64),
            by_row[0],
            by_slot[0],
            np.repeat(np.arange(row_count), slot_counts),
            by_slot[1],
            by_slot[2],
            bitsets[0],
            bitsets[1],
            by_factor[0],
            np.full(capacity, -1),
            np.full(capacity, -1),
            by_factor[1],
            by_factor[2],
            np.array([intents.shape[0], 0]),
            frozen_count,
            limits.max_attributes,
            limits.min_objects,
        )
        counts = np.zeros((capacity, 2), np.int64)
        self._journal = Journal(by_factor[3], by_factor[4], bitsets[2], bitsets[3], counts)
        self._workspace = _Workspace(
            np.zeros((3, row_bits.shape[1]), Word),
            np.zeros((2, capacity + 1), np.int64),
            np.zeros(_MAX_RUINED_ROWS, np.int64),
            by_row[1],
            by_factor[5],
            by_row[2],
            by_slot[3],
            make_rng_state(rng),
        )
        self._assignment: csr_array | None = assignment
        self._order = np.argsort(sizes, kind="stable")

    @property
    def intents(self) -> csr_array:
        """The intents that the search added, as a Boolean matrix."""
        is_added = self._state.sizes > 0
        is_added[: self._state.frozen_count] = False
        return unpack_rows(self._state.intents[is_added], self._column_count)

    def run(self, budget: Budget, temperature: float, complexity_weight: float) -> None:
        """Complete the cover, and then run steps until `budget` runs out.

        A step that costs c more is kept with probability exp(-c / `temperature`). Each assignment
        and each attribute of a factor costs `complexity_weight`.
        """
        arguments = self._state, self._journal, self._workspace
        if self._assignment is not None:
            _load_assignment(self._state, self._workspace, *get_csr_arrays(self._assignment))
            self._assignment = None
            for start in range(0, len(self._order), _LOAD_BATCH_ROWS):
                _insert_rows(*arguments, self._order[start : start + _LOAD_BATCH_ROWS])
                budget.spend(0)
        while budget:
            work_limit = budget.work_per_call
            budget.spend(_run_steps(*arguments, temperature, complexity_weight, work_limit))


@jit_kernel
def _load_assignment(
    state: CoverState, workspace: _Workspace, starts: Int64Array, factors: IndexArray
) -> None:
    for row in range(len(state.rows)):
        for offset in range(starts[row], starts[row + 1]):
            link_factor(state, row, to_int64(factors[offset]))
    for factor in range(state.counters[FACTOR_LIMIT]):
        update_size(state, factor)
        if factor >= state.frozen_count:
            for index in range(state.rows.shape[1]):
                state.allowed[factor, index] = WORD_ZERO
            relax_factor(state, factor, workspace.scratch)


@jit_kernel
def _insert_rows(
    state: CoverState, journal: Journal, workspace: _Workspace, rows: Int64Array
) -> None:
    for row in rows:
        insert_row(state, journal, row, workspace.scratch, workspace.lists, workspace.rng)
    close_journal(state, journal, False)


@jit_inline
def _compute_cost(
    state: CoverState, size: int, object_count: int, complexity_weight: float
) -> float:
    if not size:
        return 0.0
    cost = 1 + complexity_weight * (size + object_count)
    if object_count < state.min_objects:
        # It rises with the objects affected, so that emptying such a factor is rewarded.
        cost += _UNDERSIZE_COST * (1 + object_count / state.min_objects)
    return cost


@jit_inline
def _add_row(workspace: _Workspace, row: int, count: int) -> int:
    if workspace.is_ruined[row] or count == _MAX_RUINED_ROWS:
        return count
    # An inside-out shuffle, which gives the order of insertion.
    position = draw_integer(workspace.rng) % (count + 1)
    workspace.ruined_rows[count] = workspace.ruined_rows[position]
    workspace.ruined_rows[position], workspace.is_ruined[row] = row, 1
    return count + 1


@jit_inline
def _draw_related_factor(state: CoverState, row: int, rng: BitsetArray) -> int:
    """Return a factor of `row`, or one of a few random factors that lies mostly inside it."""
    if state.slot_counts[row] and draw_integer(rng) & 1:
        slot = state.slot_starts[row] + draw_integer(rng) % state.slot_counts[row]
        return to_int64(state.slot_factors[slot])
    best, best_score = 0, -1.0
    for _ in range(_RELATED_DRAWS):
        factor, shared = draw_integer(rng) % state.counters[FACTOR_LIMIT], 0
        for index in range(state.rows.shape[1]):
            shared += popcount(state.intents[factor, index] & state.rows[row, index])
        score = shared / (state.sizes[factor] + 1)
        if score > best_score:
            best, best_score = factor, score
    return best


@jit_helper
def _select_rows(state: CoverState, journal: Journal, workspace: _Workspace) -> int:
    """Mark related factors as removed, list their rows, and return the number of rows."""
    rng, count = workspace.rng, 0
    factor = draw_integer(rng) % state.counters[FACTOR_LIMIT]
    for _ in range(1 + draw_integer(rng) % _MAX_RUINED_FACTORS):
        if 0 < state.row_counts[factor] <= _MAX_RUINED_ROWS - count:
            touch_factor(state, journal, factor)
            workspace.is_removed[factor], slot = 1, state.heads[factor]
            while slot >= 0:
                count, slot = (
                    _add_row(workspace, state.slot_rows[slot], count),
                    state.next_slots[slot],
                )
        elif not count:
            count = _add_row(workspace, draw_integer(rng) % len(state.rows), count)
        factor = _draw_related_factor(state, workspace.ruined_rows[draw_integer(rng) % count], rng)
    return count


@jit_helper
def _ruin_rows(state: CoverState, journal: Journal, workspace: _Workspace, count: int) -> int:
    """Take from the listed rows the removed factors and some others. Return the work done."""
    rng = workspace.rng
    drop_rate = draw_integer(rng) % 5  # in quarters
    for entry in range(count):
        row = workspace.ruined_rows[entry]
        start, workspace.saved_counts[row] = state.slot_starts[row], state.slot_counts[row]
        for slot in range(start, start + state.slot_counts[row]):
            workspace.saved_factors[slot] = state.slot_factors[slot]
            touch_factor(state, journal, state.slot_factors[slot])
        unlink_row(state, row)
        for slot in range(start, start + workspace.saved_counts[row]):
            factor = workspace.saved_factors[slot]
            if (
                state.sizes[factor]
                and not workspace.is_removed[factor]
                and draw_integer(rng) & 3 >= drop_rate
            ):
                link_factor(state, row, factor)
    work = 200
    for entry in range(state.counters[TOUCHED_COUNT]):
        factor = journal.factors[entry]
        workspace.is_removed[factor] = 0
        work += 30 + 3 * state.rows.shape[1]
        if factor >= state.frozen_count:
            work += relax_factor(state, factor, workspace.scratch)
    return work


@jit_kernel
def _run_steps(
    state: CoverState,
    journal: Journal,
    workspace: _Workspace,
    temperature: float,
    complexity_weight: float,
    work_limit: int,
) -> int:
    work = 0
    while work < work_limit:
        count = _select_rows(state, journal, workspace)
        work, is_accepted = work + _ruin_rows(state, journal, workspace, count), True
        for entry in range(count):
            row = workspace.ruined_rows[entry]
            workspace.is_ruined[row] = 0
            if is_accepted:
                is_accepted, row_work = insert_row(
                    state, journal, row, workspace.scratch, workspace.lists, workspace.rng
                )
                work += row_work
        change = 0.0
        for entry in range(state.counters[TOUCHED_COUNT]):
            factor = journal.factors[entry]
            if factor >= state.frozen_count:
                change += _compute_cost(
                    state, state.sizes[factor], state.object_counts[factor], complexity_weight
                )
                change -= _compute_cost(
                    state, journal.counts[factor, 0], journal.counts[factor, 1], complexity_weight
                )
        is_accepted &= change <= 1e-12 - temperature * np.log(
            (draw_integer(workspace.rng) + 1) / 2**31
        )
        for entry in range(0 if is_accepted else count):
            row = workspace.ruined_rows[entry]
            unlink_row(state, row)
            for slot in range(
                state.slot_starts[row], state.slot_starts[row] + workspace.saved_counts[row]
            ):
                link_factor(state, row, workspace.saved_factors[slot])
        close_journal(state, journal, not is_accepted)
    return work
