"""Each object's factors, given the intents and the rates. No object depends on another."""

from dataclasses import dataclass
from math import exp, log
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mrbfa.core.arrays import FloatArray, IndexArray, Int64Array
from mrbfa.core.assignment_model import AssignmentModel
from mrbfa.core.jit import jit_helper, jit_inline, jit_kernel
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.factors.approximate.backtracking import SearchStack, make_search_stack, select_exactly
from mrbfa.factors.approximate.scores import LEVEL_COUNT, TIE_COST, CellScores, make_cell_scores
from mrbfa.factors.approximate.selection import (
    MIN_LOG_ODDS,
    Selector,
    clear_line,
    collect_candidates,
    make_selector,
    select_greedily,
    set_membership,
    try_membership,
    update_memberships,
)
from mrbfa.factors.approximate.table import CellLists

MIN_LEVEL_PROBABILITY = 1e-3  # rarer levels are skipped in sums over cells
_BLOCK_ROWS = 2048  # between progress reports

# "soft" gives posterior probabilities, "exact" the best choice, and "greedy" a local optimum.
# "inclusive" adds each harmless factor, so that `evidence` counts only what no other factor can do.
type Precision = Literal["soft", "exact", "greedy", "inclusive"]


@dataclass(frozen=True, eq=False)
class Posterior:
    """What an (n, m) table says about its objects, under a model with k factors.

    Attributes:
        memberships: The sparse (n, k) probability that each object has each factor.
        levels: The (n, g) probability of each activity level.
        uncovered: For each listed cell, the probability that no factor covers it.
        evidence: (k,). How much `score` would fall without each factor, if nothing were refitted.
        score: A lower bound on the log-likelihood, or the negated errors.
    """

    memberships: csr_array
    levels: FloatArray
    uncovered: NDArray[np.float32]
    evidence: FloatArray
    score: float


class _Output(NamedTuple):
    counts: Int64Array  # of factors, by row
    factors: IndexArray  # of the current block
    memberships: FloatArray
    levels: FloatArray
    uncovered: NDArray[np.float32]
    evidence: FloatArray
    score: FloatArray  # one element


def infer_memberships(
    rows: CellLists,
    intents: csr_array,
    model: AssignmentModel,
    precision: Precision,
    progress: ProgressCallback = ignore_progress,
) -> Posterior:
    """Return the posterior of `rows` under the (k, m) `intents` and `model`, at `precision`."""
    row_count, (factor_count, attribute_count) = len(rows.starts) - 1, intents.shape
    scores = make_cell_scores(model, intents.shape, rows.unlisted_are_zeros)
    is_disjoint = model.max_factors_per_object == 1
    # With negative biases, a factor that adds no one to an object is never assigned to it.
    biases = scores.biases
    if precision != "soft" and not is_disjoint:
        biases = np.minimum(biases, -TIE_COST) * (-1 if precision == "inclusive" else 1)
    selector = make_selector(
        intents,
        -scores.zero_losses * rows.unlisted_are_zeros,
        biases,
        is_disjoint,
        model.max_factors_per_object,
        model.exclusive,
    )
    stack = make_search_stack(factor_count, attribute_count)
    capacity = min(row_count, _BLOCK_ROWS) * factor_count
    output = _Output(
        np.zeros(row_count + 1, np.int64),
        np.empty(capacity, np.int32),
        np.empty(capacity),
        np.empty((row_count, len(scores.empty_scores))),
        np.empty(len(rows.indices), np.float32),
        np.zeros(factor_count),
        np.zeros(1),
    )
    factors, memberships = [output.factors[:0]], [output.memberships[:0]]
    flags = precision == "soft", precision == "exact"
    for start in range(0, row_count, _BLOCK_ROWS):
        progress(start / row_count)
        stop = min(start + _BLOCK_ROWS, row_count)
        count = _infer_block(rows, scores, selector, stack, output, start, stop, *flags)
        factors.append(output.factors[:count].copy())
        memberships.append(output.memberships[:count].copy())
    matrix = csr_array(
        (np.concatenate(memberships), np.concatenate(factors), np.cumsum(output.counts)),
        shape=(row_count, factor_count),
    )
    evidence = output.evidence
    if precision == "soft":  # the cost of telling the members from the rest
        sizes = np.bincount(matrix.indices, matrix.data, factor_count)
        evidence += row_count * np.log1p(-sizes / (row_count + 1))
    return Posterior(matrix, output.levels, output.uncovered, evidence, float(output.score[0]))


@jit_kernel
def _infer_block(
    rows: CellLists,
    scores: CellScores,
    selector: Selector,
    stack: SearchStack,
    output: _Output,
    start: int,
    stop: int,
    is_soft: bool,
    is_exact: bool,
) -> int:
    level_count, count = len(scores.empty_scores), 0
    background = np.empty(level_count)
    for row in range(start, stop):
        levels = output.levels[row]
        _score_background(rows, scores, row, background)
        # The activity is estimated with no factor, and then again with the factors that follow.
        candidate_count = 0
        for stage in range(2 if level_count > 1 else 1):
            levels[0] = 1.0
            if level_count > 1:
                _infer_levels(rows, scores, selector, row, background, levels)
            _load_values(rows, scores, selector, row, levels)
            candidate_count = collect_candidates(selector, rows, row, MIN_LOG_ODDS * is_soft)
            if selector.is_disjoint:
                _select_segment(selector, is_soft)
            elif stage == 0:
                select_greedily(selector, candidate_count)
        if not selector.is_disjoint:
            update_memberships(selector, candidate_count, is_soft)
            if is_exact:
                select_exactly(selector, stack, rows, row, candidate_count)
                update_memberships(selector, candidate_count, is_soft)
        score = _infer_levels(rows, scores, selector, row, background, levels)
        output.score[0] += score - selector.covered_loss[0]
        count = _store_row(rows, selector, output, row, count, is_soft)
        clear_line(selector, rows, row)
    return count


@jit_helper
def _score_background(rows: CellLists, scores: CellScores, row: int, totals: FloatArray) -> None:
    for level in range(len(totals)):
        totals[level] = scores.empty_scores[level]
    for offset in range(rows.starts[row], rows.starts[row + 1]):
        kind, column = 1 if rows.is_one[offset] else 0, rows.indices[offset]
        _add_scores(totals, scores.listed_scores[kind, column], 1.0)


@jit_inline
def _add_scores(totals: FloatArray, scores: FloatArray, weight: float) -> None:
    if len(totals) == 1:
        totals[0] += weight * scores[0]
    else:
        for level in range(LEVEL_COUNT):  # a constant length unrolls
            totals[level] += weight * scores[level]


@jit_helper
def _infer_levels(
    rows: CellLists,
    scores: CellScores,
    selector: Selector,
    row: int,
    background: FloatArray,
    levels: FloatArray,
) -> float:
    """Set `levels` to their posterior. Return the row's score, apart from its covered zeros."""
    for level in range(len(levels)):
        levels[level] = background[level]
    for offset in range(rows.starts[row], rows.starts[row + 1]):
        column = rows.indices[offset]
        covered = 1 - selector.uncovered[column]
        if covered > 0 and rows.is_one[offset]:
            _add_scores(levels, scores.one_gains[column], covered)
    highest, total = -np.inf, 0.0
    for level in range(len(levels)):
        highest = max(highest, levels[level])
    for level in range(len(levels)):
        levels[level] = exp(levels[level] - highest) if levels[level] > highest - 12 else 0.0
        total += levels[level]
    for level in range(len(levels)):
        levels[level] /= total
    return highest + log(total)


@jit_helper
def find_level_range(levels: FloatArray) -> tuple[int, int]:
    """Return the start and stop of the range outside which the posterior `levels` is negligible."""
    start, stop = 0, len(levels)
    while levels[start] < MIN_LEVEL_PROBABILITY:
        start += 1
    while levels[stop - 1] < MIN_LEVEL_PROBABILITY:
        stop -= 1
    return start, stop


@jit_helper
def _load_values(
    rows: CellLists, scores: CellScores, selector: Selector, row: int, levels: FloatArray
) -> None:
    start, stop = find_level_range(levels)
    for offset in range(rows.starts[row], rows.starts[row + 1]):
        column, value = rows.indices[offset], 0.0
        if rows.is_one[offset]:
            for level in range(start, stop):
                value += levels[level] * scores.one_gains[column, level]
        elif not rows.unlisted_are_zeros:
            value = -scores.zero_losses[column]
        selector.values[column] = value


@jit_helper
def _select_segment(selector: Selector, is_soft: bool) -> None:
    """Choose at most one factor, or spread a probability of at most 1 over all of them."""
    margins, best, highest = selector.margins, -1, 0.0
    for factor in range(len(margins)):
        if selector.memberships[factor]:
            set_membership(selector, factor, 0.0)
        if margins[factor] > highest and selector.gains[factor] > 0:
            best, highest = factor, margins[factor]
    if not is_soft:
        if best >= 0:
            try_membership(selector, best, 1.0)
        return
    total = exp(-highest)
    for factor in range(len(margins)):
        total += exp(margins[factor] - highest)
    for factor in range(len(margins)):
        membership = exp(margins[factor] - highest) / total
        if membership > exp(MIN_LOG_ODDS):
            set_membership(selector, factor, membership)


@jit_helper
def _store_row(
    rows: CellLists, selector: Selector, output: _Output, row: int, count: int, is_soft: bool
) -> int:
    """Append the row's memberships at `count`, add their prior and entropy, and return the end."""
    remainder = 1.0
    for factor in range(len(selector.memberships)):
        membership = selector.memberships[factor]
        if not membership:
            continue
        output.factors[count], output.memberships[count] = factor, membership
        output.counts[row + 1] += 1
        count += 1
        output.score[0] += membership * selector.biases[factor] + _compute_entropy(membership)
        if not selector.is_disjoint:
            output.score[0] += _compute_entropy(1 - membership)
        remainder -= membership
        is_uncertain = is_soft and membership < 1
        output.evidence[factor] += (
            -log(1 - membership) if is_uncertain else selector.margins[factor]
        )
    if selector.is_disjoint:
        output.score[0] += _compute_entropy(remainder)
    for offset in range(rows.starts[row], rows.starts[row + 1]):
        output.uncovered[offset] = selector.uncovered[rows.indices[offset]]
    return count


@jit_helper
def _compute_entropy(probability: float) -> float:
    return -probability * log(probability) if 0 < probability < 1 else 0.0
