"""Splitting a factor into its denser and its sparser attributes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, vstack

from mrbfa.core.arrays import IndexArray, safe_divide
from mrbfa.core.sparse import get_row, stack_rows
from mrbfa.factors.approximate.fitting import Fit, start_fit
from mrbfa.factors.approximate.problem import NEW, Problem

_MIN_DENSITY_GAP = 0.1
_PART_STRENGTH = 0.9


def find_splits(problem: Problem, fit: Fit) -> Iterator[tuple[IndexArray, IndexArray, IndexArray]]:
    """Yield each new intent of `fit` that has a gap in its densities, and the two sides of it."""
    if fit.model.rates is None:
        return
    cells, extents = problem.table.rows, fit.posterior.memberships.T.tocsr()
    ones, listed = (
        extents @ csr_array((values, cells.indices, cells.starts), shape=problem.table.shape)
        for values in (cells.is_one, np.ones_like(cells.is_one))
    )
    for factor in np.flatnonzero(
        (fit.origins == NEW) & (np.diff(fit.intents.indptr) >= 4)
    ).tolist():
        attributes = get_row(fit.intents, factor)[0]
        one_counts, known_counts = (m[[factor]].toarray()[0, attributes] for m in (ones, listed))
        if cells.unlisted_are_zeros:
            known_counts = get_row(extents, factor)[1].sum() - (known_counts - one_counts)
        densities = safe_divide(one_counts, known_counts, 1.0)
        order = np.argsort(densities, kind="stable")
        gaps = np.diff(densities[order])[1:-1]  # each part keeps at least two attributes
        if gaps.max() >= _MIN_DENSITY_GAP:
            sparse, dense = np.split(attributes[order], [int(gaps.argmax()) + 2])
            yield attributes, np.sort(dense), np.sort(sparse)


def split_factor(problem: Problem, fit: Fit, factor: int, parts: list[IndexArray]) -> Fit:
    """Return `fit` with `factor` replaced by factors with the intents `parts`, not refitted."""
    rates, count = fit.model.rates, len(parts)
    assert rates is not None, "`find_splits` yields none under `errors`"
    kept = np.delete(np.arange(len(fit)), factor)
    if problem.constraints.max_factors_per_object:  # an object may have no room for both parts
        parts = [parts[0], get_row(fit.intents, factor)[0]]
    strengths = rates.strengths.copy()
    strengths[parts[-1]] = np.maximum(strengths[parts[-1]], _PART_STRENGTH)
    log_odds = rates.membership_log_odds[np.append(kept, [factor] * count)]
    model = replace(
        fit.model, rates=replace(rates, strengths=strengths, membership_log_odds=log_odds)
    )
    intents = vstack([fit.intents[kept], stack_rows(parts, fit.intents.shape[1])], format="csr")
    return start_fit(problem, intents, model, np.append(fit.origins[kept], [NEW] * count))
