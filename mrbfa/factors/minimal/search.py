"""Narrow the gap between a cover of the core and its lower bound, cheap steps first."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array

from mrbfa.core.bitsets import pack_rows, unpack_rows
from mrbfa.core.factorization import Factorization
from mrbfa.factors.minimal.backtracking import search_exhaustively
from mrbfa.factors.minimal.budget import Budget
from mrbfa.factors.minimal.dense_core import Cover, DenseCore
from mrbfa.factors.minimal.fooling import FoolingSetSearch
from mrbfa.factors.minimal.fractional import compute_fractional_bound
from mrbfa.factors.minimal.iterated_greedy import run_iterated_greedy
from mrbfa.factors.minimal.reduction import Core
from mrbfa.factors.minimal.repair import repair_cover

# The search's work at an effort of 1, and the most that it spends per target.
WORK = 15_000_000_000
WORK_PER_TARGET = 3_000_000
# A core of more cells, zeros included, would take over 128 MB per set of bitsets.
MAX_DENSE_CELLS = 1 << 30

_FIRST_WORK_PER_ONE = 200
_MAX_ROW_COVER_SIZE = 4096  # the most rows for which a cover by rows is tried
_MAX_IDLE_PASSES = 300


def search_cover(
    core: Core,
    get_greedy_factors: Callable[[], Factorization],
    budget: Budget,
    rng: np.random.Generator,
) -> tuple[csr_array, int]:
    """Return intents that cover `core`, over its attributes, and a lower bound on their count.

    `get_greedy_factors` is called only if the first steps leave a gap. `budget` limits the work.
    """
    height, width = core.matrix.shape
    work = min(WORK, WORK_PER_TARGET * int(core.is_target.sum()))
    is_too_large = height * width > MAX_DENSE_CELLS
    # Most noisy and most sparse tables need a factor for each column, and this shows it at once.
    fooling_set = FoolingSetSearch(core, rng)
    budget.allocate(
        _FIRST_WORK_PER_ONE * core.matrix.nnz + (work // 4 if is_too_large else 0), 0.15
    )
    fooling_set.grow(width, budget)
    if len(fooling_set) == width or is_too_large:
        return core.matrix.T.tocsr() if core.transposed else _make_identity(width), len(fooling_set)

    dense_core = DenseCore(core)
    by_columns = Cover(dense_core.columns, pack_rows(_make_identity(width)))
    state = _SearchState(
        core, dense_core, get_greedy_factors, budget, rng, fooling_set, by_columns, len(fooling_set)
    )
    progress_stop = 0.15
    for step, share in _STEPS:
        progress_stop += 0.8 * share
        budget.allocate(share * work, progress_stop)
        step(state)
        if state.bound == len(state.cover):
            break
    if core.transposed:
        return unpack_rows(state.cover.extents, height), state.bound
    return unpack_rows(state.cover.intents, width), state.bound


def _make_identity(size: int) -> csr_array:
    return eye_array(size, dtype=np.bool_, format="csr")


@dataclass
class _SearchState:
    """The best cover and the best bound so far, and the steps that improve them."""

    core: Core
    dense_core: DenseCore
    get_greedy_factors: Callable[[], Factorization]
    budget: Budget
    rng: np.random.Generator
    fooling_set: FoolingSetSearch
    cover: Cover
    bound: int
    has_repair_improved: bool = False

    def grow_fooling_set(self) -> None:
        self.fooling_set.grow(len(self.cover), self.budget)
        self.bound = max(self.bound, len(self.fooling_set))

    def run_iterated_greedy(self, start: Cover | None = None) -> None:
        start = self.cover if start is None else start
        cover = run_iterated_greedy(
            self.dense_core, start, self.bound, _MAX_IDLE_PASSES, self.budget, self.rng
        )
        self.cover = min(cover, self.cover, key=len)

    def reduce_row_cover(self) -> None:
        if self.dense_core.height <= _MAX_ROW_COVER_SIZE:
            self.run_iterated_greedy(
                Cover(pack_rows(_make_identity(self.dense_core.height)), self.dense_core.rows)
            )

    def reduce_greedy_cover(self) -> None:
        factors = self.get_greedy_factors()
        sides = factors.get_sides("object"), factors.get_sides("attribute")
        rows, columns = reversed(sides) if self.core.transposed else sides
        start = Cover(pack_rows(rows[:, self.core.rows]), pack_rows(columns[:, self.core.columns]))
        self.run_iterated_greedy(start.drop_empty())

    def repair_cover(self) -> None:
        previous, initial_sample = self.cover, self.fooling_set.cells
        self.cover = repair_cover(
            self.dense_core, previous, initial_sample, self.bound, self.budget, self.rng
        )
        self.has_repair_improved = len(self.cover) < len(previous)

    def continue_repair(self) -> None:
        if self.has_repair_improved:
            self.repair_cover()

    def search_exhaustively(self) -> None:
        state = self.cover, self.bound, self.fooling_set.cells
        self.cover, self.bound = search_exhaustively(self.dense_core, *state, self.budget)

    def raise_fractional_bound(self) -> None:
        cells, target_count = self.fooling_set.cells, len(self.cover)
        bound = compute_fractional_bound(
            self.dense_core, cells, target_count, self.budget, self.rng
        )
        self.bound = max(self.bound, bound)


# Each step with its share of the work. The shares add up to 1.
_STEPS: tuple[tuple[Callable[[_SearchState], None], float], ...] = (
    (_SearchState.run_iterated_greedy, 0.01),
    (_SearchState.grow_fooling_set, 0.01),
    (_SearchState.search_exhaustively, 0.01),
    (_SearchState.reduce_greedy_cover, 0.15),
    (_SearchState.reduce_row_cover, 0.01),
    (_SearchState.repair_cover, 0.01),
    (_SearchState.raise_fractional_bound, 0.1),
    (_SearchState.grow_fooling_set, 0.1),
    (_SearchState.run_iterated_greedy, 0.09),
    (_SearchState.repair_cover, 0.15),
    (_SearchState.continue_repair, 0.15),
    (_SearchState.continue_repair, 0.15),
    (_SearchState.search_exhaustively, 0.06),
)
