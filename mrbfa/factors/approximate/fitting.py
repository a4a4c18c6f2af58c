"""Alternating the row step and the column step until the objective stops falling."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BoolArray, FloatArray, Int64Array
from mrbfa.core.assignment_model import AssignmentModel
from mrbfa.core.sparse import get_row
from mrbfa.factors.approximate.column_step import IntentRules, update_intents
from mrbfa.factors.approximate.problem import NEW, Problem, Solution
from mrbfa.factors.approximate.rates import (
    compute_attribute_costs,
    compute_factor_costs,
    fit_cell_rates,
    fit_levels,
    fit_membership_log_odds,
)
from mrbfa.factors.approximate.row_step import Posterior, Precision, infer_memberships
from mrbfa.factors.approximate.scores import TIE_COST, make_cell_scores
from mrbfa.factors.approximate.table import Table

_MAX_ITERATIONS = 30
_TOLERANCE = 0.3  # nats or errors
_RELATIVE_TOLERANCE = 1e-5
_MIN_GROUP_SIZE = 5  # fewer objects that resemble each other are deviations, not a factor
_FIXED_COST = 1e12
# What a change to a stored intent must gain: a constant, and more for each member.
_STORED_CHANGE_NATS, _STORED_CHANGE_ERRORS = (15.0, 0.1), (2.5, 0.05)


@dataclass(frozen=True, eq=False)
class Fit(Solution):
    """A solution, and how well it describes a table.

    Attributes:
        posterior: The memberships. Its other fields are stale while `cost` is infinite.
        cost: The description length in nats, or the errors.
    """

    posterior: Posterior
    cost: float = np.inf

    def select_factors(self, indices: Int64Array) -> Fit:
        """Return the fit with only the factors at `indices`, in that order, not refitted."""
        kept = super().select_factors(indices)
        posterior = replace(self.posterior, memberships=self.posterior.memberships[:, indices])
        return Fit(kept.intents, kept.model, kept.origins, posterior)


def start_fit(
    problem: Problem, intents: csr_array, model: AssignmentModel, origins: Int64Array
) -> Fit:
    """Return the memberships of `problem.table` under `intents` and `model`, with no cost yet."""
    problem.spend(count_iteration_work(problem.table, intents, None))
    precision: Precision = "soft" if model.rates else "greedy"
    posterior = infer_memberships(
        problem.table.rows, intents, model, precision, lambda _: problem.spend(0)
    )
    return Fit(intents, model, origins, posterior)


def converge_fit(
    problem: Problem, fit: Fit, target: float = np.inf, max_iterations: int = _MAX_ITERATIONS
) -> Fit:
    """Return the best iterate from `fit`. Stop early when its cost will not fall below `target`."""
    best = fit
    for iteration in range(max_iterations):
        previous_cost, fit = fit.cost, _iterate_fit(problem, fit)
        is_valid = _find_valid_factors(problem, fit)
        if not is_valid.all():
            best = fit = fit.select_factors(np.flatnonzero(is_valid))
            continue
        best = fit if fit.cost <= best.cost else best
        gain = previous_cost - fit.cost
        if gain < max(_TOLERANCE, _RELATIVE_TOLERANCE * fit.cost):
            break
        if fit.cost - 3 * gain > target and iteration:
            break
    return best if np.isfinite(best.cost) else converge_fit(problem, best, target, 1)


def count_iteration_work(table: Table, intents: csr_array, fit: Fit | None) -> float:
    """Return the work of a row step on `table` with `intents`, or of the column step of `fit`."""
    object_count, attribute_count = table.shape
    cell_count = len(table.rows.indices)
    if fit is None:
        overlap = intents.nnz / max(attribute_count, 1)
        return float(
            cell_count * (1 + overlap / 2) + object_count * (4 + intents.shape[0] / 4) + 1e4
        )
    overlap = fit.posterior.memberships.nnz / max(object_count, 1)
    return float(cell_count * (0.5 + overlap / 4) + attribute_count * (30 + len(fit) / 8) + 3e4)


def _iterate_fit(problem: Problem, fit: Fit) -> Fit:
    table, model = problem.table, fit.model
    memberships, levels = fit.posterior.memberships, fit.posterior.levels
    problem.spend(count_iteration_work(table, fit.intents, fit))
    if rates := model.rates:
        rates, levels = fit_levels(rates, levels)
    rules = _make_intent_rules(problem, fit)
    scores = make_cell_scores(model, fit.intents.shape, table.rows.unlisted_are_zeros)
    intents, counts = update_intents(
        table.columns,
        fit.intents,
        memberships,
        levels,
        scores,
        rules,
        problem.is_disjoint,
        bool(rates),
    )
    sizes, is_new = np.diff(intents.indptr), fit.origins == NEW
    cost = 0.0
    if rates:
        rates, cost = fit_cell_rates(table, rates, counts)
        log_odds = fit_membership_log_odds(memberships, problem.is_disjoint)
        model = replace(model, rates=replace(rates, membership_log_odds=log_odds))
        cost += compute_factor_costs(sizes[is_new], table.shape).sum()
    if not is_new.all():
        changes = (intents != rules.anchors).sum(axis=1)
        cost += (changes * rules.attribute_costs)[~is_new].sum()
    fit = start_fit(problem, intents, model, fit.origins)
    return replace(fit, cost=cost - fit.posterior.score)


def _make_intent_rules(problem: Problem, fit: Fit) -> IntentRules:
    attribute_count, memberships = problem.table.shape[1], fit.posterior.memberships
    if fit.model.rates:
        costs = compute_attribute_costs(np.diff(fit.intents.indptr), attribute_count)
    else:
        costs = np.full(len(fit), TIE_COST)
    constant, slope = _STORED_CHANGE_NATS if fit.model.rates else _STORED_CHANGE_ERRORS
    member_counts = np.bincount(memberships.indices, memberships.data, len(fit))
    is_fixed = problem.find_fixed(fit.origins)
    costs = np.where(fit.origins == NEW, costs, constant + slope * member_counts)
    max_size = problem.constraints.max_attributes or attribute_count
    return IntentRules(
        np.where(is_fixed, _FIXED_COST, costs),
        problem.initial_intents[fit.origins],
        problem.constraints.exclusive,
        np.where(is_fixed, attribute_count, max_size),
    )


def _find_valid_factors(problem: Problem, fit: Fit) -> BoolArray:
    """Return which factors obey `min_objects` and, if they are new, may pay for themselves."""
    memberships, intents = fit.posterior.memberships, fit.intents
    member_counts = np.bincount(memberships.indices[memberships.data > 0.5], minlength=len(fit))
    sizes = np.diff(intents.indptr)
    is_valid = (member_counts >= problem.constraints.min_objects) & (sizes > 0)
    if fit.model.rates:
        is_useful = estimate_utilities(problem, fit) > 0
        is_useful &= member_counts >= np.clip(problem.table.shape[0] // 20, 2, _MIN_GROUP_SIZE)
        is_useful &= _find_multi_column_intents(problem.table, intents)
        is_valid &= is_useful | (fit.origins != NEW)
    return np.asarray(is_valid | problem.find_fixed(fit.origins))


def _find_multi_column_intents(table: Table, intents: csr_array) -> BoolArray:
    factors = np.repeat(np.arange(intents.shape[0]), np.diff(intents.indptr))
    columns = table.source_columns[intents.indices]
    differs = columns != columns[intents.indptr[factors]]
    return np.bincount(factors[differs], minlength=intents.shape[0]) > 0


def estimate_utilities(problem: Problem, fit: Fit) -> FloatArray:
    """Return an upper estimate of how much `fit.cost` would rise without each factor."""
    if fit.model.rates is None:
        problem.spend(count_iteration_work(problem.table, fit.intents, None))
        return infer_memberships(problem.table.rows, fit.intents, fit.model, "inclusive").evidence
    costs = compute_factor_costs(np.diff(fit.intents.indptr), problem.table.shape)
    return fit.posterior.evidence - costs


def find_useful_factors(problem: Problem, fit: Fit, max_removed: int) -> Int64Array:
    """Return the indices of the factors of `fit`, less one to `max_removed` of the least useful.

    Factors that share attributes may each be useless only beside the other, so one of them stays.
    """
    order = np.argsort(estimate_utilities(problem, fit), kind="stable")
    is_kept, is_released = np.ones(len(fit), np.bool_), np.zeros(fit.intents.shape[1], np.bool_)
    for factor in order[fit.origins[order] == NEW][:max_removed].tolist():
        attributes = get_row(fit.intents, factor)[0]
        if 2 * is_released[attributes].sum() <= len(attributes):
            is_kept[factor], is_released[attributes] = False, True
    return np.flatnonzero(is_kept)
