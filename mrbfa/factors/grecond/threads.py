"""Distributes one long scoring pass over threads.

Each thread only reads the submatrix and finds the best of its own candidates. The best of these is
the one that a single thread finds, so the factors do not depend on the thread count.
"""

import os
from collections.abc import Callable
from concurrent.futures import Executor

from mrbfa.core.arrays import Int64Array
from mrbfa.core.jit import jit_kernel
from mrbfa.factors.grecond.candidate_scoring import score_candidates
from mrbfa.factors.grecond.growth import BEST_SLOT, CANDIDATE_COUNT, CURSOR, GAIN, GrowthState
from mrbfa.factors.grecond.submatrix import Submatrix

# With more threads, dispatch takes as long as most scoring passes.
DEFAULT_THREAD_COUNT = min(os.cpu_count() or 1, 4)


def score_candidates_in_threads(
    pool: Executor,
    threads: int,
    submatrix: Submatrix,
    growth: GrowthState,
    weights: Int64Array,
    work_limit: int,
    report_progress: Callable[[], None],
) -> None:
    """Score the remaining candidates of `growth` on `threads` threads of `pool`.

    `report_progress` is called after each `work_limit` of work.
    """
    partitions = [_partition_candidates(growth, first, threads) for first in range(threads)]
    while pending := [
        partition
        for partition in partitions
        if partition.state[CURSOR] < partition.state[CANDIDATE_COUNT]
    ]:
        futures = [
            pool.submit(_score_candidates, submatrix, partition, weights, work_limit)
            for partition in pending[1:]
        ]
        _score_candidates(submatrix, pending[0], weights, work_limit)
        for future in futures:
            future.result()
        report_progress()
    state = growth.state
    if states := [partition.state for partition in partitions if partition.state[BEST_SLOT] >= 0]:
        best = max(
            states,
            key=lambda candidate_state: (
                candidate_state[GAIN],
                -submatrix.columns[candidate_state[BEST_SLOT]],
            ),
        )
        state[BEST_SLOT], state[GAIN] = best[BEST_SLOT], best[GAIN]
    state[CURSOR] = state[CANDIDATE_COUNT]


def _partition_candidates(growth: GrowthState, first: int, stride: int) -> GrowthState:
    state = growth.state.copy()
    candidates = growth.candidates[state[CURSOR] + first : state[CANDIDATE_COUNT] : stride].copy()
    state[CURSOR], state[CANDIDATE_COUNT] = 0, len(candidates)
    return growth._replace(
        state=state, candidates=candidates, row_offsets=growth.row_offsets.copy()
    )


@jit_kernel
def _score_candidates(
    submatrix: Submatrix, growth: GrowthState, weights: Int64Array, work_limit: int
) -> None:
    score_candidates(submatrix, growth, weights, work_limit)
