"""What each cell adds to the score of a row. Both objectives reduce to these tables."""

from typing import NamedTuple

import numpy as np

from mrbfa.core.arrays import FloatArray
from mrbfa.core.assignment_model import AssignmentModel, Rates

# Under `errors`, a membership or an attribute must remove an error: this cost breaks ties.
TIE_COST = 2.0**-20
LEVEL_COUNT = 16  # of a model that has more than one activity level


class CellScores(NamedTuple):
    """Log-likelihoods (or negated errors) for m attributes and g activity levels."""

    one_gains: FloatArray  # (m, g): from covering a one
    zero_losses: FloatArray  # (m,): from covering a zero, negated
    empty_scores: FloatArray  # (g,): of a row with no listed cell and no factor
    listed_scores: FloatArray  # (2, m, g): from listing a cell that is not a one, and one that is
    biases: FloatArray  # (k,): from a membership


def make_cell_scores(
    model: AssignmentModel, shape: tuple[int, int], unlisted_are_zeros: bool
) -> CellScores:
    """Return the scores of `model`, whose intents have `shape`, for one kind of `CellLists`."""
    factor_count, attribute_count = shape
    if (rates := model.rates) is None:
        gains = np.ones((attribute_count, 1))
        losses = np.full(attribute_count, model.false_positive_cost, np.float64)
        biases = np.full(factor_count, -TIE_COST)
        return CellScores(gains, losses, np.zeros(1), np.stack([0 * gains, -gains]), biases)

    odds, weights = compute_background_odds(rates), rates.weights[:, None]
    one_scores, zero_scores = weights * np.log(odds), -weights * np.log1p(odds)
    log_odds = rates.membership_log_odds
    if model.max_factors_per_object == 1:
        empty_scores = np.log(rates.level_shares) - np.logaddexp.reduce(log_odds, initial=0.0)
    else:
        empty_scores = np.log(rates.level_shares) - np.logaddexp(log_odds, 0.0).sum()
    if unlisted_are_zeros:
        empty_scores += zero_scores.sum(axis=0)
        listed_scores = np.stack([-zero_scores, one_scores])
    else:
        listed_scores = np.stack([zero_scores, one_scores + zero_scores])
    one_gains = weights * np.log1p(rates.strengths[:, None] / odds)
    zero_losses = -rates.weights * np.log1p(-rates.strengths)
    return CellScores(one_gains, zero_losses, empty_scores, listed_scores, log_odds)


def compute_background_odds(rates: Rates) -> FloatArray:
    """Return the (m, g) odds of a one outside all factors, by attribute and activity level."""
    multipliers = np.where(rates.activity_slopes[:, None] > 0, np.exp(rates.level_offsets), 1.0)
    return rates.background_odds[:, None] * multipliers
