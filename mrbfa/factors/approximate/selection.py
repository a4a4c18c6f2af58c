"""Choosing the factors of one row, given the intents, or of one column, given the extents.

The two problems are the same. A line (a row or a column) has a value at each item (a column or a
row): positive at a one, negative at a zero, and 0 at an unknown cell. Each factor covers some
items and has a bias. The score of a choice is its biases plus the values that it covers.
"""

from math import exp
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import FloatArray, IndexArray, Int64Array
from mrbfa.core.jit import jit_helper, jit_inline
from mrbfa.core.sparse import get_csr_arrays, stack_rows
from mrbfa.factors.approximate.table import CellLists

# Stands for a probability of 0. As a power of two, it divides out of a product exactly.
_EPSILON = 2.0**-40
# A membership with lower log-odds is rounded to 0, which keeps the posterior sparse.
MIN_LOG_ODDS = -5.0
_MAX_HARD_PASSES = 20


class Selector(NamedTuple):
    """The k factors by factor and by item, the limits, and the state of the current line."""

    factor_starts: Int64Array
    factor_items: IndexArray
    factor_weights: FloatArray  # the probability that the factor holds the item
    item_starts: Int64Array
    item_factors: IndexArray
    item_weights: FloatArray
    exclusive_starts: Int64Array
    exclusive_items: IndexArray
    max_count: int  # of factors in one line
    is_disjoint: bool  # no two factors cover the same cell
    default_values: FloatArray  # of an unlisted cell, by item
    default_losses: FloatArray  # of a line with no listed cell, by factor
    biases: FloatArray
    values: FloatArray
    uncovered: FloatArray  # the probability that no chosen factor covers the item
    memberships: FloatArray  # the probability that the line has the factor
    gains: FloatArray  # the positive values of each factor
    losses: FloatArray  # the negated negative values of each factor
    margins: FloatArray  # the change in score from having the factor, as last computed
    candidates: Int64Array
    covered_loss: FloatArray  # one element: the negated negative values that are covered


def make_selector(
    factors: csr_array,
    default_values: FloatArray,
    biases: FloatArray,
    is_disjoint: bool,
    max_count: int | None = None,
    exclusive: tuple[tuple[int, ...], ...] = (),
) -> Selector:
    """Return a selector among the rows of `factors`, a (k, items) matrix of probabilities."""
    factor_count, item_count = factors.shape
    by_item = factors.tocsc()
    exclusive_lists = [np.array(items, np.int32) for items in exclusive]
    return Selector(
        *get_csr_arrays(factors),
        factors.data.astype(np.float64, copy=False),
        *get_csr_arrays(by_item),
        by_item.data.astype(np.float64, copy=False),
        *get_csr_arrays(stack_rows(exclusive_lists, item_count)),
        max_count or factor_count,
        is_disjoint,
        default_values,
        -(factors @ default_values),
        biases.copy(),
        default_values.copy(),
        np.ones(item_count),
        memberships=np.zeros(factor_count),
        gains=np.zeros(factor_count),
        losses=np.zeros(factor_count),
        margins=np.zeros(factor_count),
        candidates=np.zeros(factor_count, np.int64),
        covered_loss=np.zeros(1),
    )


@jit_helper
def collect_candidates(selector: Selector, cells: CellLists, line: int, min_margin: float) -> int:
    """Sum the values of `line` by factor, and list the factors that may exceed `min_margin`."""
    gains, losses = selector.gains, selector.losses
    for factor in range(len(gains)):
        gains[factor], losses[factor] = 0.0, selector.default_losses[factor]
    for offset in range(cells.starts[line], cells.starts[line + 1]):
        item = cells.indices[offset]
        gain = max(selector.values[item], 0.0)
        loss = max(-selector.values[item], 0.0) + selector.default_values[item]
        for entry in range(selector.item_starts[item], selector.item_starts[item + 1]):
            gains[selector.item_factors[entry]] += gain * selector.item_weights[entry]
            losses[selector.item_factors[entry]] += loss * selector.item_weights[entry]
    count = 0
    for factor in range(len(gains)):
        selector.margins[factor] = gains[factor] - losses[factor] + selector.biases[factor]
        if gains[factor] + selector.biases[factor] > min_margin or selector.memberships[factor]:
            selector.candidates[count] = factor
            count += 1
    return count


@jit_helper
def set_membership(selector: Selector, factor: int, membership: float) -> None:
    """Set the probability that the line has `factor`, and update what is covered."""
    previous, loss = selector.memberships[factor], 0.0
    for entry in range(selector.factor_starts[factor], selector.factor_starts[factor + 1]):
        item, weight = selector.factor_items[entry], selector.factor_weights[entry]
        before = selector.uncovered[item]
        if selector.is_disjoint:
            after = before - (membership - previous) * weight
        else:
            after = before * max(1 - membership * weight, _EPSILON)
            after /= max(1 - previous * weight, _EPSILON)
        selector.uncovered[item] = after
        loss += (after - before) * min(selector.values[item], 0.0)
    selector.covered_loss[0] += loss
    selector.memberships[factor] = membership


@jit_helper
def clear_line(selector: Selector, cells: CellLists, line: int) -> None:
    """Restore the state that `selector` had before `line`."""
    for factor in range(len(selector.memberships)):
        if selector.memberships[factor]:
            selector.memberships[factor] = 0.0
            for entry in range(selector.factor_starts[factor], selector.factor_starts[factor + 1]):
                selector.uncovered[selector.factor_items[entry]] = 1.0
    for offset in range(cells.starts[line], cells.starts[line + 1]):
        selector.values[cells.indices[offset]] = selector.default_values[cells.indices[offset]]
    selector.covered_loss[0] = 0.0


@jit_inline
def compute_margin(selector: Selector, factor: int, min_margin: float) -> float:
    """Return what `factor` adds to the score, or a bound on that if it is at most `min_margin`."""
    membership, bias = selector.memberships[factor], selector.biases[factor]
    if selector.is_disjoint:
        return float(selector.gains[factor] - selector.losses[factor] + bias)
    least_loss = max(selector.losses[factor] - selector.covered_loss[0], 0.0)
    bound = selector.gains[factor] - least_loss + bias
    if bound <= min_margin:
        return float(bound)
    total = 0.0
    for entry in range(selector.factor_starts[factor], selector.factor_starts[factor + 1]):
        item, weight = selector.factor_items[entry], selector.factor_weights[entry]
        uncovered = selector.uncovered[item] / max(1 - membership * weight, _EPSILON)
        total += selector.values[item] * weight * uncovered
    return float(total + bias)


@jit_helper
def try_membership(selector: Selector, factor: int, membership: float) -> bool:
    """Call `set_membership`, but set 0 and return False if that completes an exclusive list."""
    set_membership(selector, factor, membership)
    for index in range(len(selector.exclusive_starts) - 1):
        entry, stop = selector.exclusive_starts[index], selector.exclusive_starts[index + 1]
        while entry < stop and selector.uncovered[selector.exclusive_items[entry]] < 0.5:
            entry += 1
        if entry == stop:
            set_membership(selector, factor, 0.0)
            return False
    return True


@jit_helper
def select_greedily(selector: Selector, candidate_count: int) -> None:
    """Choose factors in the order of their margins, then toggle single factors while that helps."""
    margins, chosen_count = selector.margins, 0
    while chosen_count < selector.max_count:
        best, best_margin, second_margin = -1, 0.0, 0.0
        for factor in selector.candidates[:candidate_count]:
            if margins[factor] > best_margin:
                best, best_margin, second_margin = factor, margins[factor], best_margin
            elif margins[factor] > second_margin:
                second_margin = margins[factor]
        if best < 0:
            break
        # Margins mostly fall as cells get covered, so only the leader is recomputed.
        margins[best] = compute_margin(selector, best, 0.0) if chosen_count else best_margin
        if margins[best] > 0 and margins[best] >= second_margin:
            chosen_count += try_membership(selector, best, 1.0)
            margins[best] = 0.0


@jit_helper
def update_memberships(selector: Selector, candidate_count: int, is_soft: bool) -> None:
    """Set each membership to its posterior given the others if `is_soft`, and else to 0 or 1."""
    min_margin, chosen_count = MIN_LOG_ODDS if is_soft else 0.0, 0
    for factor in selector.candidates[:candidate_count]:
        chosen_count += selector.memberships[factor] > 0.5
    for _ in range(2 if is_soft else _MAX_HARD_PASSES):
        change = 0.0
        for factor in selector.candidates[:candidate_count]:
            previous = selector.memberships[factor]
            chosen_count -= previous > 0.5
            margin, membership = -np.inf, 0.0
            if chosen_count < selector.max_count:
                margin = compute_margin(selector, factor, min_margin)
            if margin > min_margin:
                membership = compute_logistic(margin) if is_soft else 1.0
            if membership != previous:
                try_membership(selector, factor, membership)
            selector.margins[factor] = margin
            chosen_count += selector.memberships[factor] > 0.5
            change += abs(selector.memberships[factor] - previous)
        if change < 0.1:
            break


@jit_inline
def compute_logistic(log_odds: float) -> float:
    """Return the probability that has `log_odds`."""
    return 1.0 if log_odds > 12 else 1 / (1 + exp(-log_odds))
