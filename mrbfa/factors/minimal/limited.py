"""Finds the factors that complete an exact cover within limits, after some frozen ones.

The search keeps its own assignment. What counts is the one that `assign_without_redundancy` gives
for the intents alone, so each candidate is checked under that.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, vstack

from mrbfa.core.arrays import BoolArray, Int64Array
from mrbfa.core.context import Context
from mrbfa.core.diagnostics import Diagnostic, DiagnosticError
from mrbfa.factors.assignment import assign_without_redundancy, match_subsets
from mrbfa.factors.constraints import Constraints
from mrbfa.factors.grecond.blocks import merge_columns, pack_blocks
from mrbfa.factors.minimal.budget import Budget
from mrbfa.factors.minimal.feasibility import list_labels
from mrbfa.factors.minimal.ruin_recreate import LimitedSearch, Limits

# The work of one search at an effort of 1, and the most that it spends per one of a distinct row.
_WORK = 2_000_000_000
_WORK_PER_ONE = 200_000
# The temperature of each round. The last rounds also reduce assignments and intent sizes, with a
# weight too small to trade a factor for them.
_TEMPERATURES = (0.25, 0.2, 0.15, 0.1, 0.0, 0.0)
_POLISH_ROUND_COUNT = 2
_COMPLEXITY_WEIGHT = 1e-7

MAX_DISTINCT_ROWS = 200_000
MAX_SEARCH_CELLS = 2**31  # distinct rows × attributes: 256 MB for each set of bitsets


@dataclass(frozen=True)
class _Candidate:
    intents: csr_array  # those after the frozen ones
    is_at_fault: BoolArray  # by row: uncovered, or in a factor with too few objects
    rank: tuple[int, int, int]  # objects at fault, factors, and assignments plus intent sizes


@dataclass(frozen=True)
class _Problem:
    """The distinct rows that the frozen intents leave uncovered, with the rarest columns first."""

    rows: csr_array
    weights: Int64Array
    frozen: csr_array
    limits: Limits

    def evaluate(self, intents: csr_array) -> _Candidate:
        """Return `intents` by descending area, without those that no row takes."""
        areas = (self.weights @ match_subsets(self.rows, intents)) * np.diff(intents.indptr)
        intents, frozen_count = intents[np.argsort(-areas, kind="stable")], self.frozen.shape[0]
        while True:
            all_intents = vstack([self.frozen, intents], format="csr")
            assignment = assign_without_redundancy(self.rows, all_intents, self.limits.max_slots)
            object_counts = (self.weights @ assignment)[frozen_count:]
            if object_counts.all():
                break
            intents = intents[object_counts > 0]
        is_at_fault = np.diff((assignment @ all_intents).indptr) < np.diff(self.rows.indptr)
        is_at_fault |= assignment[:, frozen_count:] @ (object_counts < self.limits.min_objects)
        complexity = int(object_counts.sum()) + intents.nnz
        rank = int(self.weights[is_at_fault].sum()), intents.shape[0], complexity
        return _Candidate(intents, is_at_fault, rank)

    def start_search(self, seeds: csr_array, rng: np.random.Generator) -> LimitedSearch:
        """Return a search from the intents `seeds`, cut down to the limits."""
        rows, limits = self.rows, self.limits
        parts = [assign_without_redundancy(rows, part) for part in (self.frozen, seeds)]
        assignment = hstack(parts, format="csr")
        ranks = np.arange(seeds.nnz) - np.repeat(seeds.indptr[:-1], np.diff(seeds.indptr))
        seeds = seeds.sorted_indices()
        seeds.data = ranks < limits.max_attributes
        seeds.eliminate_zeros()
        intents = vstack([self.frozen, seeds], format="csr")
        # A row keeps its factors only if new ones could cover the rest in its free slots.
        sizes = np.diff(rows.indptr)
        free_slots = np.minimum(sizes, limits.max_slots) - np.diff(assignment.indptr)
        fits = sizes - np.diff((assignment @ intents).indptr) <= free_slots * limits.max_attributes
        assignment.data = np.repeat(fits, np.diff(assignment.indptr))
        assignment.eliminate_zeros()
        return LimitedSearch(
            rows, self.weights, intents, assignment, self.frozen.shape[0], limits, rng
        )


def complete_cover(
    context: Context,
    constraints: Constraints,
    frozen: csr_array,
    seeds: csr_array,
    bound: int,
    budget: Budget,
    rng: np.random.Generator,
) -> csr_array:
    """Return few intents that, after the (f, m) `frozen` ones, cover `context` in `constraints`.

    Args:
        context: The (n, m) table.
        constraints: The limits. Those on sizes do not apply to `frozen`.
        frozen: Intents that stay as they are.
        seeds: Intents that complete the cover if there are no limits.
        bound: A lower bound on the number of intents to return.
        budget: Scales the work and reports progress.
        rng: Seeds the search.

    Raises:
        DiagnosticError: The table is too large, or no cover was found.
    """
    table, column_count = context.incidence, context.shape[1]
    limits = Limits(
        min(constraints.max_attributes or column_count, column_count),
        min(constraints.max_factors_per_object or column_count, column_count),
        min(constraints.min_objects, context.shape[0] + 1),
    )
    covered = assign_without_redundancy(table, frozen, limits.max_slots) @ frozen
    objects = np.flatnonzero(np.diff(covered.indptr) < np.diff(table.indptr))
    if not len(objects):
        return frozen[:0]
    _, groups = merge_columns(pack_blocks(table[objects].T.tocsr()))
    _, first_rows, weights = np.unique(groups, return_index=True, return_counts=True)
    rows = table[objects[first_rows]]
    if len(weights) > min(MAX_DISTINCT_ROWS, MAX_SEARCH_CELLS // column_count):
        sizes = {"shape": rows.shape, "max_rows": MAX_DISTINCT_ROWS, "max_cells": MAX_SEARCH_CELLS}
        raise DiagnosticError(Diagnostic("limited_search_too_large", sizes))
    # Equal columns are adjacent, so that a truncated intent keeps them together.
    frequencies = np.bincount(rows.indices, minlength=column_count)
    order = np.lexsort((merge_columns(pack_blocks(rows))[1], frequencies))
    problem = _Problem(rows[:, order].sorted_indices(), weights, frozen[:, order], limits)

    best = _search_from(problem, seeds[:, order], bound, budget, rng)
    if limits.min_objects > 1 and best.is_at_fault.any():
        # One factor per attribute meets `min_objects`, unless another limit interferes.
        singletons = eye_array(column_count, dtype=np.bool_, format="csr")
        candidates = (
            problem.evaluate(singletons),
            _search_from(problem, singletons, bound, budget, rng),
        )
        best = min(best, *candidates, key=lambda candidate: candidate.rank)
    if best.is_at_fault.any():
        names = list_labels(context, "object", objects[best.is_at_fault[groups]])
        raise DiagnosticError(Diagnostic("no_cover_within_limits", {"objects": names}))
    return best.intents[:, np.argsort(order)].sorted_indices()


def _search_from(
    problem: _Problem, seeds: csr_array, bound: int, budget: Budget, rng: np.random.Generator
) -> _Candidate:
    work = min(_WORK, _WORK_PER_ONE * problem.rows.nnz) / len(_TEMPERATURES)
    search = problem.start_search(seeds, rng)
    budget.allocate(0, budget.progress_stop)
    search.run(budget, 0.0, 0.0)
    best = problem.evaluate(search.intents)
    for index, temperature in enumerate(_TEMPERATURES):
        is_polishing = index >= len(_TEMPERATURES) - _POLISH_ROUND_COUNT
        if not is_polishing and best.rank[:2] <= (0, bound):
            continue
        if is_polishing or problem.limits.min_objects > 1:
            search = problem.start_search(best.intents, rng)
        budget.allocate(work, budget.progress_stop + (1 - budget.progress_stop) / 4)
        search.run(budget, temperature, _COMPLEXITY_WEIGHT * is_polishing)
        best = min(problem.evaluate(search.intents), best, key=lambda candidate: candidate.rank)
    return best
