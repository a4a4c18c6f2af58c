"""The loop over factors. The kernel returns often, so that Ctrl-C and progress work."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.bitsets import WORD_ONE, WORD_ZERO, Word, count_trailing_zeros
from mrbfa.core.diagnostics import Diagnostic, DiagnosticError
from mrbfa.core.jit import jit_helper, jit_inline, jit_kernel, to_int64
from mrbfa.core.progress import ProgressCallback
from mrbfa.core.sparse import make_boolean_csr
from mrbfa.factors.grecond.blocks import BlockTable, cover_cells, find_entry
from mrbfa.factors.grecond.candidate_scoring import score_candidates
from mrbfa.factors.grecond.growth import (
    BEST_SLOT,
    CANDIDATE_COUNT,
    CURSOR,
    GAIN,
    INTENT_SIZE,
    WIDTH,
    GrowthState,
    add_best_candidate,
    allocate_growth_state,
    start_concept,
)
from mrbfa.factors.grecond.seed_queue import (
    SeedQueue,
    compute_attribute_gain,
    decrease_top,
    make_seed_queue,
    peek_top,
)
from mrbfa.factors.grecond.submatrix import Submatrix, allocate_submatrix
from mrbfa.factors.grecond.threads import score_candidates_in_threads
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.factors.stopping import count_target_ones

# The largest submatrix of one factor, in cells: 3 GB of memory.
MAX_SUBMATRIX_CELLS = 2**33
_INITIAL_CAPACITY = 2**14

# Words read between two calls of `progress`: some hundredths of a second.
WORK_PER_CALL = 2**25
# Scoring that is not half done after this much work is distributed over threads.
PARALLEL_WORK_THRESHOLD = 2**21
_UNLIMITED = 2**62

# Indices of `FactorBuffer.state`: the factors and covered ones so far; the factors in the buffer;
# the seed column of the growing factor, or -1; the words that it needs; and two exit flags.
_FACTOR_COUNT, _COVERED, _BUFFERED_COUNT, _SEED_COLUMN, _REQUIRED_WORDS, _NEEDS_THREADS, _DONE = (
    range(7)
)


class StopCondition(NamedTuple):
    """The limits at which the search ends."""

    ones: int  # stop when this many are covered
    factors: int  # or when there are this many factors
    min_objects: int


class FactorBuffer(NamedTuple):
    """The factors of one kernel call, as lists of rows and of columns."""

    state: Int64Array
    gains: Int64Array
    extent_starts: Int64Array
    rows: IndexArray
    intent_starts: Int64Array
    columns: IndexArray


def make_stop_condition(
    settings: FactorizeSettings, ones: int, covered: int = 0, factors: int = 0
) -> StopCondition:
    """Return the limits of `settings` that remain after `factors` cover `covered` of `ones`."""
    max_factors = (
        _UNLIMITED if settings.max_factors is None else min(settings.max_factors, _UNLIMITED)
    )
    min_objects = min(settings.min_objects, _UNLIMITED)
    return StopCondition(
        count_target_ones(ones, settings) - covered, max_factors - factors, min_objects
    )


def search_factors(
    table: BlockTable, stop_condition: StopCondition, progress: ProgressCallback, threads: int
) -> tuple[csr_array, csr_array, Int64Array]:
    """Return GreConD's (k, rows) extents, unsorted (k, columns) intents and gains on `table`.

    It runs until `stop_condition` on up to `threads` threads, and reports `progress`.

    Raises:
        DiagnosticError: One factor's submatrix exceeds MAX_SUBMATRIX_CELLS.
    """
    row_count, column_count = len(table.row_uncovered), len(table.weights)
    queue, growth, submatrix = (
        make_seed_queue(column_count),
        allocate_growth_state(column_count, row_count // 64),
        allocate_submatrix(table, _INITIAL_CAPACITY),
    )
    buffer, parallel_threshold = (
        _allocate_buffer(row_count, column_count),
        PARALLEL_WORK_THRESHOLD if threads > 1 else _UNLIMITED,
    )
    state, chunks = buffer.state, [_copy_buffer(buffer)]

    def report_progress() -> None:
        progress(_compute_progress(state, stop_condition))

    with ThreadPoolExecutor(threads) as pool:
        while not state[_DONE]:
            _advance_search(
                table,
                queue,
                submatrix,
                growth,
                buffer,
                stop_condition,
                WORK_PER_CALL,
                parallel_threshold,
            )
            if state[_BUFFERED_COUNT]:
                chunks.append(_copy_buffer(buffer))
            report_progress()
            if state[_NEEDS_THREADS]:
                score_candidates_in_threads(
                    pool, threads, submatrix, growth, table.weights, WORK_PER_CALL, report_progress
                )
            if state[_REQUIRED_WORDS] > len(submatrix.bits):
                submatrix = allocate_submatrix(table, _grow_capacity(int(state[_REQUIRED_WORDS])))
    parts = zip(*chunks, strict=True)
    gains, extent_sizes, rows, intent_sizes, columns = map(np.concatenate, parts)
    return (
        _make_matrix(extent_sizes, rows, row_count),
        _make_matrix(intent_sizes, columns, column_count),
        gains,
    )


def _compute_progress(state: Int64Array, stop_condition: StopCondition) -> float:
    if state[_DONE]:
        return 1.0
    return float(
        max(state[_COVERED] / stop_condition.ones, state[_FACTOR_COUNT] / stop_condition.factors)
    )


def _allocate_buffer(row_count: int, column_count: int) -> FactorBuffer:
    max_factors, max_members = 2**10, 2**18
    state = np.zeros(_DONE + 1, np.int64)
    state[_SEED_COLUMN] = -1
    return FactorBuffer(
        state,
        np.empty(max_factors, np.int64),
        np.zeros(max_factors + 1, np.int64),
        np.empty(row_count + max_members, np.int32),
        np.zeros(max_factors + 1, np.int64),
        np.empty(column_count + max_members, np.int32),
    )


def _copy_buffer(
    buffer: FactorBuffer,
) -> tuple[Int64Array, Int64Array, IndexArray, Int64Array, IndexArray]:
    count = buffer.state[_BUFFERED_COUNT]
    extents, intents = buffer.extent_starts[: count + 1], buffer.intent_starts[: count + 1]
    rows, columns = buffer.rows[: extents[-1]].copy(), buffer.columns[: intents[-1]].copy()
    return buffer.gains[:count].copy(), np.diff(extents), rows, np.diff(intents), columns


def _make_matrix(sizes: Int64Array, indices: IndexArray, width: int) -> csr_array:
    return make_boolean_csr(np.concatenate([[0], np.cumsum(sizes)]), indices, width)


def _grow_capacity(capacity: int) -> int:
    if 64 * capacity > MAX_SUBMATRIX_CELLS:
        sizes = {"cell_count": 64 * capacity, "limit": MAX_SUBMATRIX_CELLS}
        raise DiagnosticError(Diagnostic("submatrix_too_large", sizes))
    return min(2 * capacity, MAX_SUBMATRIX_CELLS // 64)


@jit_kernel
def _advance_search(
    table: BlockTable,
    queue: SeedQueue,
    submatrix: Submatrix,
    growth: GrowthState,
    buffer: FactorBuffer,
    stop_condition: StopCondition,
    work_limit: int,
    parallel_threshold: int,
) -> None:
    """Resume the search, until `work_limit` is reached or a buffer is full."""
    state, growth_state = buffer.state, growth.state
    state[_BUFFERED_COUNT] = state[_NEEDS_THREADS] = 0
    while (
        work_limit > 0
        and _has_capacity(table, buffer)
        and state[_REQUIRED_WORDS] <= len(submatrix.bits)
    ):
        if state[_SEED_COLUMN] < 0:
            is_finished = (
                state[_COVERED] >= stop_condition.ones
                or state[_FACTOR_COUNT] >= stop_condition.factors
            )
            column, bound = (0, 0) if is_finished else peek_top(queue.keys)
            if not bound:
                state[_DONE] = 1
                return
            if queue.evaluated_at[column] == state[_FACTOR_COUNT]:
                state[_REQUIRED_WORDS], work = start_concept(
                    table, submatrix, growth, column, bound
                )
                state[_SEED_COLUMN] = (
                    column if state[_REQUIRED_WORDS] <= len(submatrix.bits) else -1
                )
            else:
                gain, work = compute_attribute_gain(
                    table, queue, column, stop_condition.min_objects
                )
                queue.evaluated_at[column] = state[_FACTOR_COUNT]
                decrease_top(queue.keys, gain)
        elif growth_state[CURSOR] < growth_state[CANDIDATE_COUNT]:
            work = score_candidates(
                submatrix, growth, table.weights, min(work_limit, parallel_threshold)
            )
            if (
                work >= parallel_threshold
                and 2 * growth_state[CURSOR] < growth_state[CANDIDATE_COUNT]
            ):
                state[_NEEDS_THREADS] = 1
                return
        elif growth_state[BEST_SLOT] >= 0:
            work = 8 * growth_state[CANDIDATE_COUNT] * growth_state[WIDTH]
            add_best_candidate(submatrix, growth, table.weights, stop_condition.min_objects)
        else:
            work = _emit_factor(table, growth, buffer)
        work_limit -= work + 64


@jit_inline
def _has_capacity(table: BlockTable, buffer: FactorBuffer) -> bool:
    """Return whether `buffer` can hold one more factor of any size."""
    buffered_count = buffer.state[_BUFFERED_COUNT]
    return bool(
        buffered_count < len(buffer.gains)
        and buffer.extent_starts[buffered_count] + len(table.row_uncovered) <= len(buffer.rows)
        and buffer.intent_starts[buffered_count] + len(table.weights) <= len(buffer.columns)
    )


@jit_helper
def _emit_factor(table: BlockTable, growth: GrowthState, buffer: FactorBuffer) -> int:
    """Record the grown concept and cover its ones. Return the work done."""
    state, size = buffer.state, growth.state[INTENT_SIZE]
    buffered_count, seed_column = state[_BUFFERED_COUNT], state[_SEED_COLUMN]
    end = buffer.extent_starts[buffered_count]
    for offset in range(table.column_starts[seed_column], table.column_starts[seed_column + 1]):
        block, rows = to_int64(table.column_blocks[offset]), table.column_bits[offset]
        for k in range(size):
            entry = find_entry(table, block, to_int64(growth.intent[k]))
            rows &= table.bits[entry] if entry >= 0 else WORD_ZERO
            if not rows:
                break
        if rows:
            cover_cells(table, block, rows, growth.intent, size)
        while rows:
            buffer.rows[Word(end)] = 64 * block + count_trailing_zeros(rows)
            end += 1
            rows &= rows - WORD_ONE
    for k in range(size):
        buffer.columns[buffer.intent_starts[buffered_count] + k] = growth.intent[k]
    buffer.extent_starts[buffered_count + 1] = end
    buffer.intent_starts[buffered_count + 1] = buffer.intent_starts[buffered_count] + size
    buffer.gains[buffered_count] = growth.state[GAIN]
    state[_COVERED] += growth.state[GAIN]
    state[_FACTOR_COUNT], state[_BUFFERED_COUNT], state[_SEED_COLUMN] = (
        state[_FACTOR_COUNT] + 1,
        buffered_count + 1,
        -1,
    )
    return to_int64(
        8 * size * (table.column_starts[seed_column + 1] - table.column_starts[seed_column])
    )
