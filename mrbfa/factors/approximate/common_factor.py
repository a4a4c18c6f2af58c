"""The factor of the attributes that nearly every object has."""

from dataclasses import replace
from math import log

import numpy as np
from scipy.sparse import vstack

from mrbfa.core.arrays import safe_divide
from mrbfa.core.sparse import stack_rows
from mrbfa.factors.approximate.problem import NEW, Problem, Solution
from mrbfa.factors.approximate.rates import MAX_STRENGTH

_MIN_SHARE = 0.9
_BACKGROUND_ODDS = 0.05


def add_common_factor(problem: Problem, solution: Solution) -> Solution:
    """Return `solution` with a factor of the yes/no attributes that nearly every object has.

    Their backgrounds describe them as briefly, so the search leaves them out. But then each of
    their ones, such as every employee's mailbox, would be reported as a deviation.
    """
    table, rates, limits = problem.table, solution.model.rates, problem.constraints
    has_room = 0 < len(solution.origins) < problem.max_factors
    if rates is None or not has_room or limits.max_factors_per_object:
        return solution
    object_count, attribute_count = table.shape
    shares = safe_divide(table.ones, table.known_counts, 0.0)
    # A stored model may lack these attributes only because they were just below the threshold.
    threshold = (1 + _MIN_SHARE) / 2 if problem.stored_intents.shape[0] else _MIN_SHARE
    is_common = (shares >= threshold) & ~table.is_scaled & (2 * table.known_counts > object_count)
    is_common[solution.intents.indices] = False
    attributes = np.flatnonzero(is_common)[: limits.max_attributes].astype(np.int32)
    if len(attributes) < 2:
        return solution
    background_odds, strengths = rates.background_odds.copy(), rates.strengths.copy()
    background_odds[attributes] = _BACKGROUND_ODDS
    strengths[attributes] = np.minimum(shares[attributes], MAX_STRENGTH)
    log_odds = np.append(rates.membership_log_odds, log(object_count))
    rates = replace(
        rates, background_odds=background_odds, strengths=strengths, membership_log_odds=log_odds
    )
    intents = vstack([solution.intents, stack_rows([attributes], attribute_count)], format="csr")
    return Solution(intents, replace(solution.model, rates=rates), np.append(solution.origins, NEW))
