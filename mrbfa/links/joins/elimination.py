"""Variable elimination: sums over all ways to pick one factor per table, without listing them.

A *potential* is an array of counts with one axis per variable of its scope. Counts are held as
floats only while every sum is an integer below 2⁵³, so they are exact in any order of summing.
"""

from collections.abc import Iterable, Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Scope = tuple[int, ...]
Potential = tuple[Scope, NDArray[Any]]


def plan_elimination(
    scopes: Iterable[Scope], sizes: Mapping[int, int], kept: Scope
) -> tuple[list[int], int]:
    """Return an order that eliminates all but `kept`, and the largest intermediate's cell count.

    `scopes` are those of the potentials, and `sizes` gives the length of each variable.
    """
    adjacency: dict[int, set[int]] = {}
    for scope in scopes:
        for variable in scope:
            adjacency.setdefault(variable, set()).update(set(scope) - {variable})

    def count_cells(variables: Iterable[int]) -> int:
        # An axis of length 1 counts as 2, which also bounds the number of axes.
        return prod(max(sizes[variable], 2) for variable in variables)

    order, max_cell_count = [], count_cells(kept)
    while candidates := [variable for variable in adjacency if variable not in kept]:
        selected = min(
            candidates, key=lambda variable: (count_cells(adjacency[variable]), variable)
        )
        neighbours = adjacency.pop(selected)
        order.append(selected)
        max_cell_count = max(max_cell_count, count_cells(neighbours))
        for variable in neighbours:
            adjacency[variable] = (adjacency[variable] | neighbours) - {variable, selected}
    return order, max_cell_count


def eliminate_variables(
    potentials: Iterable[Potential], order: Iterable[int], kept: Scope, cap: int | None = None
) -> NDArray[Any]:
    """Return the product of `potentials`, summed over `order`, on the axes `kept`, up to `cap`."""
    pool: dict[Scope, NDArray[Any]] = {}

    def add_potential(scope: Scope, counts: NDArray[Any]) -> None:
        if scope in pool:
            counts = _contract_potentials([(scope, pool[scope]), (scope, counts)], scope, cap)
        pool[scope] = counts

    for potential in potentials:
        add_potential(*potential)
    for variable in order:
        incident = [(scope, pool.pop(scope)) for scope in list(pool) if variable in scope]
        remaining = tuple(sorted({other for scope, _ in incident for other in scope} - {variable}))
        add_potential(remaining, _contract_potentials(incident, remaining, cap))
    return _contract_potentials(list(pool.items()), kept, cap)


def _contract_potentials(potentials: list[Potential], kept: Scope, cap: int | None) -> NDArray[Any]:
    lengths = {
        v: n for scope, counts in potentials for v, n in zip(scope, counts.shape, strict=True)
    }
    bound = prod(int(counts.max()) for _, counts in potentials)
    bound *= prod(length for variable, length in lengths.items() if variable not in kept)
    if bound == 0:
        return np.zeros([lengths[variable] for variable in kept])
    axes = {variable: axis for axis, variable in enumerate(lengths)}
    operands: list[Any] = []
    for scope, counts in potentials:
        exact = (
            counts.astype(float, copy=False) if bound < 2**53 else _convert_to_big_integers(counts)
        )
        operands += [exact, [axes[variable] for variable in scope]]
    total = np.einsum(*operands, [axes[v] for v in kept], optimize=len(lengths) > 2)
    total = np.asarray(total, operands[0].dtype)
    return total if cap is None else np.where(total > cap, cap, total)


def _convert_to_big_integers(counts: NDArray[Any]) -> NDArray[np.object_]:
    return counts if counts.dtype == object else counts.astype(np.int64).astype(object)
