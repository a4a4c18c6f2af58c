"""Each attribute's factors, given the memberships, and the counts that the rates are fitted to."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BoolArray, FloatArray, IndexArray, Int64Array
from mrbfa.core.jit import jit_helper, jit_kernel, to_int64
from mrbfa.core.sparse import get_csr_arrays, make_boolean_csr
from mrbfa.factors.approximate.row_step import MIN_LEVEL_PROBABILITY
from mrbfa.factors.approximate.scores import CellScores
from mrbfa.factors.approximate.selection import (
    Selector,
    clear_line,
    collect_candidates,
    make_selector,
    select_greedily,
    set_membership,
    update_memberships,
)
from mrbfa.factors.approximate.table import CellLists

_BLOCK_ENTRIES = 2**22  # bounds the output buffer of one kernel call


class CellCounts(NamedTuple):
    """Expected numbers of known cells, for m attributes and g activity levels."""

    covered_ones: FloatArray  # (m, g)
    uncovered_ones: FloatArray  # (m, g)
    zeros: FloatArray  # (m, g), covered or not
    covered_zeros: FloatArray  # (m,)


class IntentRules(NamedTuple):
    """The price of each attribute in each of k factors, and the limits on intents."""

    attribute_costs: FloatArray  # (k,)
    anchors: csr_array  # (k, m): attributes whose removal costs `attribute_costs` instead
    exclusive: csr_array  # (e, m): no intent holds a whole row
    max_sizes: Int64Array  # (k,)


class _Limits(NamedTuple):
    attribute_costs: FloatArray
    max_sizes: Int64Array
    sizes: Int64Array  # of the intents, kept current
    missing_counts: Int64Array  # (e, k): the attributes of each exclusive list outside each intent
    # These three list factors, factors and exclusive lists, by column.
    previous: tuple[Int64Array, IndexArray]
    anchors: tuple[Int64Array, IndexArray]
    exclusive: tuple[Int64Array, IndexArray]


class _Levels(NamedTuple):
    probabilities: FloatArray  # (n, g)
    starts: Int64Array  # (n,): the range of levels that are not negligible
    stops: Int64Array


def update_intents(
    columns: CellLists,
    intents: csr_array,
    memberships: csr_array,
    levels: FloatArray,
    scores: CellScores,
    rules: IntentRules,
    is_disjoint: bool,
    has_rates: bool,
) -> tuple[csr_array, CellCounts]:
    """Return the best (k, m) intents for (n, k) `memberships` and (n, g) activity `levels`.

    The counts are those of the new intents. With `has_rates`, each attribute chooses afresh among
    the factors in which most members have it. Otherwise it starts from the previous `intents`.
    """
    factor_count, attribute_count = intents.shape
    default_values = np.full(len(levels), -float(columns.unlisted_are_zeros))
    selector = make_selector(
        memberships.T.tocsr(), default_values, np.zeros(factor_count), is_disjoint
    )
    previous = intents.T.tocsr()
    missing_counts = np.zeros((rules.exclusive.shape[0], factor_count), np.int64)
    if missing_counts.size:
        present_counts = (rules.exclusive.astype(np.int64) @ previous).toarray()
        missing_counts += np.diff(rules.exclusive.indptr)[:, None] - present_counts
    limits = _Limits(
        rules.attribute_costs,
        rules.max_sizes,
        np.diff(intents.indptr).astype(np.int64),
        missing_counts,
        get_csr_arrays(previous),
        get_csr_arrays(rules.anchors.tocsc()),
        get_csr_arrays(rules.exclusive.tocsc()),
    )
    is_likely = levels >= MIN_LEVEL_PROBABILITY
    stops = levels.shape[1] - is_likely[:, ::-1].argmax(axis=1)
    ranges = _Levels(levels, is_likely.argmax(axis=1), stops)
    covered_ones, uncovered_ones, zeros = np.zeros((3, *scores.one_gains.shape))
    counts = CellCounts(covered_ones, uncovered_ones, zeros, np.zeros(attribute_count))
    block_size, blocks = _BLOCK_ENTRIES // max(factor_count, 1), []
    for start in range(0, attribute_count, block_size):
        is_chosen = np.zeros((min(block_size, attribute_count - start), factor_count), np.bool_)
        _update_block(
            columns, scores, ranges, selector, limits, counts, start, has_rates, is_chosen
        )
        chosen_columns, factors = np.nonzero(is_chosen)
        blocks.append((chosen_columns + start, factors))
    if columns.unlisted_are_zeros:  # the kernel counted the unknown cells instead
        unlisted = levels.sum(axis=0) - counts.covered_ones - counts.uncovered_ones - counts.zeros
        counts = counts._replace(zeros=np.maximum(unlisted, 0.0))
    chosen_columns, factors = map(np.concatenate, zip(*blocks, strict=True))
    indices = chosen_columns[np.argsort(factors, kind="stable")].astype(np.int32)
    return make_boolean_csr(np.append(0, np.cumsum(limits.sizes)), indices, attribute_count), counts


@jit_kernel
def _update_block(
    columns: CellLists,
    scores: CellScores,
    levels: _Levels,
    selector: Selector,
    limits: _Limits,
    counts: CellCounts,
    start: int,
    has_rates: bool,
    is_chosen: BoolArray,
) -> None:
    one_counts = np.zeros(len(selector.biases))
    is_soft = bool(start < 0)  # False, but a literal would compile the callee once more
    for column in range(start, start + len(is_chosen)):
        starts, factors = limits.previous
        for factor in factors[starts[column] : starts[column + 1]]:
            _count_attribute(limits, column, factor, -1)
        # Scores are in units of a covered zero, so that an unlisted cell is the same in any column.
        scale = 1 / scores.zero_losses[column] if scores.zero_losses[column] else 0.0
        _load_biases(selector, limits, column, scale)
        _load_values(columns, scores, levels, selector, column, scale)
        for factor in factors[starts[column] : starts[column + 1] if not has_rates else 0]:
            set_membership(selector, to_int64(factor), 1.0)
        candidate_count = collect_candidates(selector, columns, column, 0.0)
        if has_rates:
            _forbid_minorities(columns, selector, column, one_counts)
            select_greedily(selector, candidate_count)
        update_memberships(selector, candidate_count, is_soft)
        for factor in selector.candidates[:candidate_count]:
            if selector.memberships[factor]:
                is_chosen[column - start, factor] = True
                _count_attribute(limits, column, factor, 1)
        _count_cells(columns, levels, selector, counts, column)
        clear_line(selector, columns, column)


@jit_helper
def _count_attribute(limits: _Limits, column: int, factor: int, change: int) -> None:
    limits.sizes[factor] += change
    starts, lists = limits.exclusive
    for index in lists[starts[column] : starts[column + 1]]:
        limits.missing_counts[index, factor] -= change


@jit_helper
def _load_biases(selector: Selector, limits: _Limits, column: int, scale: float) -> None:
    for factor in range(len(selector.biases)):
        selector.biases[factor] = -scale * limits.attribute_costs[factor]
    starts, factors = limits.anchors
    for factor in factors[starts[column] : starts[column + 1]]:
        selector.biases[factor] = -selector.biases[factor]
    starts, lists = limits.exclusive
    for factor in range(len(selector.biases)):
        if limits.sizes[factor] >= limits.max_sizes[factor]:
            selector.biases[factor] = -np.inf
        for entry in range(starts[column], starts[column + 1]):
            if limits.missing_counts[lists[entry], factor] == 1:
                selector.biases[factor] = -np.inf


@jit_helper
def _forbid_minorities(
    columns: CellLists, selector: Selector, column: int, one_counts: FloatArray
) -> None:
    """Keep `column` out of each factor whose members mostly lack it, unless it is anchored."""
    for factor in range(len(one_counts)):
        one_counts[factor] = 0.0
    for offset in range(columns.starts[column], columns.starts[column + 1]):
        row = columns.indices[offset]
        if columns.is_one[offset]:
            for entry in range(selector.item_starts[row], selector.item_starts[row + 1]):
                one_counts[selector.item_factors[entry]] += selector.item_weights[entry]
    for factor in range(len(one_counts)):
        if one_counts[factor] < selector.losses[factor] and selector.biases[factor] < 0:
            selector.biases[factor] = selector.margins[factor] = -np.inf


@jit_helper
def _load_values(
    columns: CellLists,
    scores: CellScores,
    levels: _Levels,
    selector: Selector,
    column: int,
    scale: float,
) -> None:
    for offset in range(columns.starts[column], columns.starts[column + 1]):
        row, value = columns.indices[offset], 0.0
        if columns.is_one[offset]:
            for level in range(levels.starts[row], levels.stops[row]):
                value += scale * levels.probabilities[row, level] * scores.one_gains[column, level]
        elif not columns.unlisted_are_zeros:
            value = -1.0
        selector.values[row] = value


@jit_helper
def _count_cells(
    columns: CellLists, levels: _Levels, selector: Selector, counts: CellCounts, column: int
) -> None:
    counts.covered_zeros[column] = max(selector.covered_loss[0], 0.0)
    for offset in range(columns.starts[column], columns.starts[column + 1]):
        row = columns.indices[offset]
        uncovered = min(max(selector.uncovered[row], 0.0), 1.0)
        for level in range(levels.starts[row], levels.stops[row]):
            probability = levels.probabilities[row, level]
            if columns.is_one[offset]:
                counts.covered_ones[column, level] += probability * (1 - uncovered)
                counts.uncovered_ones[column, level] += probability * uncovered
            else:
                counts.zeros[column, level] += probability
