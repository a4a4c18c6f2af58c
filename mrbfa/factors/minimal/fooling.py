"""Lower bound: a fooling set, that is, targets of which no two fit one concept.

Each needs its own factor. A column holds at most one, so the search selects a row or none for each
column. A step gives one column a row that conflicts with no other selection, or else with one,
which is then removed. It reads only non-zero words, so the core's shape sets no limit.
"""

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BitsetArray, IndexArray, Int64Array
from mrbfa.core.bitsets import WORD_ONE, Word, count_trailing_zeros, count_words
from mrbfa.core.jit import jit_helper, jit_kernel
from mrbfa.core.rng import draw_integer, draw_member, make_rng_state
from mrbfa.core.sparse import get_csr_arrays
from mrbfa.factors.grecond.blocks import pack_blocks
from mrbfa.factors.minimal.budget import Budget
from mrbfa.factors.minimal.dense_core import get_bit_mask, pack_flags
from mrbfa.factors.minimal.reduction import TARGET, Core

# Each column's non-zero words: their offsets, their block indices and their bits.
ColumnWords = tuple[Int64Array, IndexArray, BitsetArray]

# A step draws this many rows, and takes the one that is in the fewest columns without a pick.
_DRAWS_PER_STEP = 8
# To escape a local optimum, a column takes any row about once in this many steps per column.
_PERTURBATION_INTERVAL = 16


class FoolingSetSearch:
    """A resumable local search for a large fooling set of `core`."""

    def __init__(self, core: Core, rng: np.random.Generator) -> None:
        self._height, width = core.matrix.shape
        table = (
            get_csr_arrays(core.matrix),
            _pack_columns(core.matrix),
            _pack_columns(core.matrix == TARGET),
        )
        self._best = np.full(width, -1)
        free_columns = pack_flags(np.ones((1, width), np.bool_))[0]
        by_column = np.full(width, -1), self._best, np.full(width, -1), free_columns
        by_row = np.zeros(self._height, np.int64), np.zeros((4, count_words(self._height)), Word)
        self._state = *table, *by_column, *by_row, make_rng_state(rng)

    def __len__(self) -> int:
        return int((self._best >= 0).sum())

    @property
    def cells(self) -> Int64Array:
        """The largest set so far, numbered as in `DenseCore`."""
        columns = np.flatnonzero(self._best >= 0)
        return np.asarray(columns * self._height + self._best[columns])

    def grow(self, target_count: int, budget: Budget) -> None:
        """Search until the set has `target_count` cells or `budget` runs out."""
        while len(self) < target_count and budget:
            budget.spend(_run_local_search(*self._state, target_count, budget.work_per_call))


def _pack_columns(table: csr_array) -> ColumnWords:
    entries = pack_blocks(table)
    return *get_csr_arrays(entries), entries.data


@jit_kernel
def _run_local_search(
    rows: tuple[Int64Array, IndexArray],
    ones: ColumnWords,
    targets: ColumnWords,
    selected_rows: Int64Array,
    best: Int64Array,
    visit_stamps: Int64Array,
    free_columns: BitsetArray,
    selecting_columns: Int64Array,
    row_sets: BitsetArray,
    rng: BitsetArray,
    target_count: int,
    work_limit: int,
) -> int:
    """Run steps up to `work_limit`, and return the work done.

    `free_columns` have no selected row, and `selecting_columns` maps a row to its column. A
    selection whose row has the step's column is stamped: it conflicts with every row of its own
    column.
    """
    selected, no_conflict, one_conflict = row_sets[0], row_sets[1], row_sets[2]
    (starts, block_indices, bits), (row_starts, columns) = ones, rows
    size = work = 0
    for column in range(len(selected_rows)):
        size += selected_rows[column] >= 0
        visit_stamps[column] = -1
    while size < target_count and work < work_limit:
        column = (
            draw_member(free_columns, rng)
            if draw_integer(rng) & 1
            else draw_integer(rng) % len(selected_rows)
        )
        first, count, stamp = targets[0][column], targets[0][column + 1] - targets[0][column], work
        blocks, choices = targets[1][first : first + count], row_sets[3, :count]
        for k in range(count):
            no_conflict[blocks[k]] = one_conflict[blocks[k]] = targets[2][first + k]
        for offset in range(starts[column], starts[column + 1]):
            word = bits[offset] & selected[block_indices[offset]]
            while word:
                other_column = selecting_columns[
                    (int(block_indices[offset]) << 6) + count_trailing_zeros(word)
                ]
                word &= word - WORD_ONE
                if other_column != column:
                    visit_stamps[other_column] = stamp
                    work += _add_conflicts(ones, other_column, no_conflict, one_conflict)
        work += 100 + len(free_columns) + 4 * count + starts[column + 1] - starts[column]

        has_choice = _gather_words(no_conflict, blocks, choices) or _gather_words(
            one_conflict, blocks, choices
        )
        if not has_choice:
            if draw_integer(rng) % (_PERTURBATION_INTERVAL * len(selected_rows)):
                continue
            # Only this kind of step can shrink the set.
            _update_best(selected_rows, best)
            choices = targets[2][first : first + count]
        best_row, draw_work = _draw_row(rows, selected_rows, blocks, choices, rng)
        work += draw_work

        visit_stamps[column] = stamp
        for offset in range(row_starts[best_row], row_starts[best_row + 1]):
            other_column = int(columns[offset])
            if visit_stamps[other_column] == stamp and selected_rows[other_column] >= 0:
                selected[selected_rows[other_column] >> 6] ^= get_bit_mask(
                    selected_rows[other_column]
                )
                free_columns[other_column >> 6] ^= get_bit_mask(other_column)
                selected_rows[other_column] = -1
                size -= 1
        selected_rows[column], selecting_columns[best_row] = best_row, column
        selected[best_row >> 6] ^= get_bit_mask(best_row)
        free_columns[column >> 6] ^= get_bit_mask(column)
        size += 1
    _update_best(selected_rows, best)
    return work


@jit_helper
def _draw_row(
    rows: tuple[Int64Array, IndexArray],
    selected_rows: Int64Array,
    blocks: IndexArray,
    choices: BitsetArray,
    rng: BitsetArray,
) -> tuple[int, int]:
    """Return the drawn member of `choices` in the fewest free columns, and the work done."""
    starts, columns = rows
    best_row, min_blocked, work = -1, len(selected_rows) + 1, 0
    for _ in range(_DRAWS_PER_STEP):
        row, blocked = draw_member(choices, rng), 0
        row = (int(blocks[row >> 6]) << 6) + (row & 63)
        for offset in range(starts[row], starts[row + 1]):
            blocked += selected_rows[columns[offset]] < 0
        work += 30 + len(blocks) // 8 + starts[row + 1] - starts[row]
        if blocked < min_blocked:
            best_row, min_blocked = row, blocked
    return best_row, work


@jit_helper
def _update_best(selected_rows: Int64Array, best: Int64Array) -> None:
    size_difference = 0
    for column in range(len(selected_rows)):
        size_difference += int(selected_rows[column] >= 0) - int(best[column] >= 0)
    for column in range(len(selected_rows) if size_difference > 0 else 0):
        best[column] = selected_rows[column]


@jit_helper
def _add_conflicts(
    ones: ColumnWords, column: int, no_conflict: BitsetArray, one_conflict: BitsetArray
) -> int:
    """Count one more conflict for each row of `column`, and return the work done."""
    first, last = ones[0][column], ones[0][column + 1]
    block_indices, bits = ones[1][first:last], ones[2][first:last]
    # With no word missing, the loop needs no look-up and becomes vector instructions.
    if len(bits) == len(no_conflict):
        for word_index in range(len(bits)):
            one_conflict[word_index] &= no_conflict[word_index] | ~bits[word_index]
            no_conflict[word_index] &= ~bits[word_index]
        return 15 + len(bits) // 4
    for k in range(len(bits)):
        block = Word(block_indices[k])
        one_conflict[block] &= no_conflict[block] | ~bits[k]
        no_conflict[block] &= ~bits[k]
    return 15 + len(bits)


@jit_helper
def _gather_words(rows: BitsetArray, blocks: IndexArray, choices: BitsetArray) -> bool:
    """Copy the words `blocks` of `rows` to `choices`, and return whether any is non-zero."""
    has_choice = False
    for k in range(len(blocks)):
        choices[k] = rows[Word(blocks[k])]
        has_choice |= choices[k] != 0
    return has_choice
