"""Fitting the rates, and the cost of describing a model. Costs are in nats."""

from dataclasses import replace
from math import log

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import FloatArray, Int64Array
from mrbfa.core.assignment_model import Rates
from mrbfa.core.description_length import compute_subset_bits
from mrbfa.factors.approximate.column_step import CellCounts
from mrbfa.factors.approximate.scores import LEVEL_COUNT, compute_background_odds
from mrbfa.factors.approximate.table import Table

_LEVEL_OFFSETS = (np.arange(LEVEL_COUNT) - LEVEL_COUNT // 2) / 2
_LEVEL_ITERATIONS = 20
_LEVEL_PRIOR_COUNT = 0.02
_ACTIVITY_COST, _ACTIVITY_MAX_ATTRIBUTES = 20.0, 100
# A factor is a dense rectangle: a weaker effect is left to the background.
MIN_STRENGTH, MAX_STRENGTH = 0.5, 0.999
# Each attribute's strength is shrunk towards the table's mean by this many cells.
_STRENGTH_PRIOR_COUNT = 20.0
# Keeps the odds finite, and lets the factors explain a column that they cover entirely.
_BACKGROUND_PRIOR_ONES, _BACKGROUND_PRIOR_ZEROS = 0.1, 0.5
_CATEGORY_PRIOR_COUNT = 0.2


def make_initial_rates(table: Table, factor_count: int) -> Rates:
    """Return rough rates for `factor_count` factors on `table`, with activity levels."""
    odds = (table.ones + 0.5) / (table.known_counts - table.ones + 0.5)
    if factor_count:  # leave the ones for the factors to explain
        odds = np.where(table.weights > 0, np.minimum(odds / 4, 0.1), odds)
    rates = Rates(
        odds,
        np.full(len(odds), 0.8),
        (~table.is_scaled).astype(np.float64),
        table.weights,
        np.zeros(1),
        np.ones(1),
        np.full(factor_count, -2.0),
    )
    return add_activity_levels(rates)


def add_activity_levels(rates: Rates) -> Rates:
    """Return `rates` with a wide distribution of activity, unless it applies to no attribute."""
    if not rates.activity_slopes.any():
        return rates
    shares = np.exp(-np.abs(_LEVEL_OFFSETS) * 2)
    return replace(rates, level_offsets=_LEVEL_OFFSETS, level_shares=shares / shares.sum())


def remove_activity_levels(rates: Rates) -> Rates:
    """Return `rates` with one activity level, at the mean of its levels."""
    mean_offset = (rates.level_shares * rates.level_offsets).sum()
    odds = rates.background_odds * np.exp(rates.activity_slopes * mean_offset)
    return replace(rates, background_odds=odds, level_offsets=np.zeros(1), level_shares=np.ones(1))


def compute_activity_cost(rates: Rates, factor_count: int) -> float:
    """Return the cost of the activity levels of `rates`, beside `factor_count` factors.

    Two levels can imitate a factor whose complement is another factor. The levels therefore cost
    about as much as a wide factor, so that where both fit, the user is shown the factor.
    """
    if len(rates.level_shares) == 1:
        return 0.0
    attribute_count = min(rates.activity_slopes.sum(), _ACTIVITY_MAX_ATTRIBUTES)
    return float(_ACTIVITY_COST + 2 * attribute_count * (factor_count > 0))


def fit_levels(rates: Rates, levels: FloatArray) -> tuple[Rates, FloatArray]:
    """Return `rates` with the level shares that fit the (n, g) posterior, and the new posterior."""
    if levels.shape[1] == 1:
        return rates, levels
    # These steps converge slowly but cost little, so many run for each pass over the table.
    likelihoods, shares = levels / rates.level_shares, rates.level_shares
    for _ in range(_LEVEL_ITERATIONS):
        totals = np.einsum("ng,g->n", likelihoods, shares)  # BLAS rounds by its thread count
        counts = shares * np.einsum("ng,n->g", likelihoods, 1 / totals) + _LEVEL_PRIOR_COUNT
        shares = counts / counts.sum()
    likelihoods *= shares
    return replace(rates, level_shares=shares), likelihoods / likelihoods.sum(axis=1)[:, None]


def fit_membership_log_odds(memberships: csr_array, is_disjoint: bool) -> FloatArray:
    """Return the prior log-odds of each factor of the (n, k) `memberships`."""
    sizes = np.bincount(memberships.indices, memberships.data, memberships.shape[1])
    others = memberships.shape[0] - (sizes.sum() if is_disjoint else sizes)
    return np.asarray(np.log((sizes + 0.5) / (np.maximum(others, 0.0) + 0.5)))


def fit_cell_rates(table: Table, rates: Rates, counts: CellCounts) -> tuple[Rates, float]:
    """Return `rates` with backgrounds and strengths fitted to `counts` of `table`, and a cost."""
    covered_counts = counts.covered_ones.sum(axis=1) + counts.covered_zeros
    reliabilities = covered_counts / (covered_counts + _STRENGTH_PRIOR_COUNT)
    mean, cost = float(rates.strengths.mean()), 0.0
    for _ in range(2):
        # Each odds is multiplied by the ratio of the positive to the negative part of its gradient.
        odds, strengths = compute_background_odds(rates), rates.strengths
        absent = 1 / (1 + odds)
        explained = counts.covered_ones / (odds + strengths[:, None])
        upward = counts.uncovered_ones + explained * odds * (1 - strengths[:, None])
        upward = (upward * absent).sum(axis=1)
        upward += _BACKGROUND_PRIOR_ONES / (1 + rates.background_odds)
        downward = (counts.zeros * odds * absent).sum(axis=1)
        downward += _BACKGROUND_PRIOR_ZEROS * rates.background_odds / (1 + rates.background_odds)

        successes = explained.sum(axis=1) * strengths
        if reliabilities.any():
            own_strengths = successes / np.maximum(successes + counts.covered_zeros, 1e-9)
            mean = float(np.average(own_strengths, weights=reliabilities))
            mean = min(max(mean, MIN_STRENGTH), MAX_STRENGTH)
        strengths = (successes + _STRENGTH_PRIOR_COUNT * mean) / (
            successes + counts.covered_zeros + _STRENGTH_PRIOR_COUNT
        )
        background_odds = rates.background_odds * np.where(table.weights > 0, upward / downward, 1)
        if table.is_categorical.any():
            cost = _fit_categories(table, counts, successes, background_odds)
        strengths = np.clip(strengths, MIN_STRENGTH, MAX_STRENGTH)
        rates = replace(rates, background_odds=background_odds, strengths=strengths)
    divergences = mean * np.log(mean / strengths) + (1 - mean) * np.log(
        (1 - mean) / (1 - strengths)
    )
    costs = _STRENGTH_PRIOR_COUNT * divergences - 0.5 * np.log1p(-reliabilities)
    return rates, cost + float((costs * rates.weights).sum())


def _fit_categories(
    table: Table, counts: CellCounts, successes: FloatArray, background_odds: FloatArray
) -> float:
    """Set the `background_odds` of categorical attributes, and return the change in cost.

    In a categorical column, a factor that fires (`successes`) sets the value, and otherwise the
    background draws one value or none. The row step scores each cell as independent instead, which
    differs by a term that no membership affects. That term is returned.
    """
    indices = np.flatnonzero(table.is_categorical)
    _, first_indices, columns = np.unique(
        table.source_columns[indices], return_index=True, return_inverse=True
    )
    ones = (counts.covered_ones + counts.uncovered_ones).sum(axis=1)[indices]
    zeros = counts.zeros.sum(axis=1)[indices]
    blanks = np.maximum((ones + zeros)[first_indices] - np.bincount(columns, ones), 0.0)
    draws = np.maximum(ones - successes[indices], 0.0) + _CATEGORY_PRIOR_COUNT
    totals = np.bincount(columns, draws) + blanks + _CATEGORY_PRIOR_COUNT
    shares = draws / totals[columns]
    background_odds[indices] = shares / (1 - shares)
    blank_scores = blanks * np.log((blanks + _CATEGORY_PRIOR_COUNT) / totals)
    return float((zeros * np.log1p(-shares)).sum() - blank_scores.sum())


def compute_factor_costs(sizes: Int64Array, shape: tuple[int, int]) -> FloatArray:
    """Return the cost of intents of `sizes`, and of their priors, in a table of `shape`."""
    object_count, attribute_count = shape
    return compute_subset_bits(attribute_count, sizes) * log(2) + 0.5 * log(object_count)


def compute_attribute_costs(sizes: Int64Array, attribute_count: int) -> FloatArray:
    """Return the cost of one more attribute, among `attribute_count`, in intents of `sizes`."""
    return np.asarray(np.log(np.maximum((attribute_count - sizes) / (sizes + 1), 1.0)) + 1)
