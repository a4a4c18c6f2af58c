"""The best set of factors for one row, by branch and bound."""

from typing import NamedTuple

import numpy as np

from mrbfa.core.arrays import FloatArray, Int64Array
from mrbfa.core.jit import jit_helper
from mrbfa.factors.approximate.selection import Selector, set_membership, try_membership
from mrbfa.factors.approximate.table import CellLists

# Enough for the whole tree of ten candidates. Past it, the best set so far stands.
_MAX_NODES = 2048
_TIE = 1e-9


class SearchStack(NamedTuple):
    """Buffers by depth of the search, and `last_depths` by attribute."""

    factors: Int64Array
    branches: Int64Array  # 0 before the factor is included, 1 before it is excluded, 2 after
    costs: FloatArray  # the biases paid, and the ones that can no longer be covered
    best_memberships: FloatArray
    last_depths: Int64Array  # of the last candidate that covers the attribute


def make_search_stack(factor_count: int, attribute_count: int) -> SearchStack:
    """Return the buffers for `factor_count` factors over `attribute_count` attributes."""
    factors, branches = np.zeros((2, factor_count + 1), np.int64)
    costs, best_memberships = np.zeros((2, factor_count + 1))
    return SearchStack(
        factors, branches, costs, best_memberships, np.zeros(attribute_count, np.int64)
    )


@jit_helper
def select_exactly(
    selector: Selector, stack: SearchStack, cells: CellLists, row: int, candidate_count: int
) -> None:
    """Replace the 0 or 1 memberships of `row` by the best ones. All biases must be negative."""
    best_cost = selector.covered_loss[0]
    for factor in selector.candidates[:candidate_count]:
        best_cost -= selector.memberships[factor] * selector.biases[factor]
    for item in cells.indices[cells.starts[row] : cells.starts[row + 1]]:
        stack.last_depths[item] = -1
        if selector.item_starts[item + 1] > selector.item_starts[item]:
            best_cost += max(selector.values[item], 0.0) * selector.uncovered[item]
    depth_count = _order_candidates(selector, stack, candidate_count, best_cost)
    if depth_count < 2:
        return
    for depth in range(depth_count):
        factor = stack.factors[depth]
        stack.best_memberships[depth] = selector.memberships[factor]
        for entry in range(selector.factor_starts[factor], selector.factor_starts[factor + 1]):
            stack.last_depths[selector.factor_items[entry]] = depth
        if selector.memberships[factor]:
            set_membership(selector, factor, 0.0)
    for item in cells.indices[cells.starts[row] : cells.starts[row + 1]]:
        is_coverable = selector.item_starts[item + 1] > selector.item_starts[item]
        if is_coverable and stack.last_depths[item] < 0:
            best_cost -= max(selector.values[item], 0.0)
    _search_subsets(selector, stack, depth_count, best_cost)
    for depth in range(depth_count):
        if selector.memberships[stack.factors[depth]] != stack.best_memberships[depth]:
            set_membership(selector, stack.factors[depth], stack.best_memberships[depth])


@jit_helper
def _order_candidates(
    selector: Selector, stack: SearchStack, candidate_count: int, best_cost: float
) -> int:
    """List the candidates that alone cost less than `best_cost`, the best first."""
    count = 0
    for factor in selector.candidates[:candidate_count]:
        cost = selector.losses[factor] - selector.biases[factor]
        if cost >= best_cost and not selector.memberships[factor]:
            continue
        index, score = count, selector.gains[factor] - cost
        while index and stack.costs[index - 1] < score:
            stack.factors[index] = stack.factors[index - 1]
            stack.costs[index] = stack.costs[index - 1]
            index -= 1
        stack.factors[index], stack.costs[index] = factor, score
        count += 1
    return count


@jit_helper
def _search_subsets(
    selector: Selector, stack: SearchStack, depth_count: int, best_cost: float
) -> None:
    """Store in `stack.best_memberships` any subset that costs less than `best_cost`."""
    depth, node_count, chosen_count = 0, 0, 0
    stack.branches[0], stack.costs[0] = 0, 0.0
    while depth >= 0 and node_count < _MAX_NODES:
        if depth == depth_count:
            best_cost = stack.costs[depth] + selector.covered_loss[0]
            for index in range(depth_count):
                stack.best_memberships[index] = selector.memberships[stack.factors[index]]
        if depth == depth_count or stack.branches[depth] == 2:
            depth -= 1
            continue
        factor, cost = stack.factors[depth], stack.costs[depth]
        stack.branches[depth] += 1
        if stack.branches[depth] == 1:
            cost -= selector.biases[factor]
            if chosen_count == selector.max_count or cost + selector.losses[factor] >= best_cost:
                continue
            if not try_membership(selector, factor, 1.0):
                continue
            chosen_count += 1
        else:
            if selector.memberships[factor]:
                set_membership(selector, factor, 0.0)
                chosen_count -= 1
            cost += _sum_abandoned_values(selector, stack, depth)
        node_count += 1
        if cost + selector.covered_loss[0] < best_cost - _TIE:
            depth += 1
            stack.branches[depth], stack.costs[depth] = 0, cost


@jit_helper
def _sum_abandoned_values(selector: Selector, stack: SearchStack, depth: int) -> float:
    factor, total = stack.factors[depth], 0.0
    for entry in range(selector.factor_starts[factor], selector.factor_starts[factor + 1]):
        item = selector.factor_items[entry]
        if stack.last_depths[item] == depth:
            total += max(selector.values[item], 0.0) * selector.uncovered[item]
    return total
