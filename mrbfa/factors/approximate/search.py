"""One seeded search: add, remove and regrow factors while the objective falls."""

from dataclasses import replace
from itertools import cycle

import numpy as np

from mrbfa.core.assignment_model import AssignmentModel
from mrbfa.core.sparse import get_row
from mrbfa.factors.approximate.fitting import (
    Fit,
    converge_fit,
    estimate_utilities,
    find_useful_factors,
    start_fit,
)
from mrbfa.factors.approximate.problem import NEW, Problem
from mrbfa.factors.approximate.proposals import (
    add_proposals,
    propose_factors,
    select_distinct_proposals,
)
from mrbfa.factors.approximate.rates import (
    add_activity_levels,
    compute_activity_cost,
    remove_activity_levels,
)
from mrbfa.factors.approximate.splits import find_splits, split_factor

# Large tables are searched on samples of their rows, each this many times the one before.
_SAMPLE_GROWTH = 6
_MIN_SAMPLE_ROWS, _MIN_SAMPLE_CELLS = 2000, 100_000
_MIN_GAIN = 0.5  # nats or errors
_MAX_FAILED_ADDITIONS, _MAX_FAILED_EXCHANGES = 3, 5
_EXCHANGE_COST_SCALES = (0.3, 1.0, 3.0)
_MAX_ACTIVITY_SUBSTITUTES = 3  # factors that may replace the activity levels
# Beside a stored model, a new factor must gain this much, and this fraction of the whole cost.
_STORED_MIN_GAIN, _STORED_RELATIVE_GAIN = 20.0, 0.002


def search_factors(problem: Problem, model: AssignmentModel, seed: int, max_work: float) -> Fit:
    """Return the best fit that one search finds. It depends on its arguments alone.

    Args:
        problem: The table and the limits.
        model: The initial rates for the fixed and stored intents, or the cost of errors.
        seed: The seed of all random choices.
        max_work: The work after which the search stops revising factors.
    """
    generator = np.random.default_rng(seed)
    intents = problem.initial_intents[:-1]
    origins = np.arange(intents.shape[0])
    samples = _make_samples(problem, generator)
    for sample in samples:
        search = _Search(sample, generator, max_work / len(samples))
        fit = search.improve(start_fit(sample, intents, model, origins))
        intents, model, origins = fit.intents, fit.model, fit.origins
    return fit


def compute_total_cost(fit: Fit) -> float:
    """Return the cost of `fit`, including that of its activity levels."""
    return fit.cost + (compute_activity_cost(fit.model.rates, len(fit)) if fit.model.rates else 0)


def _make_samples(problem: Problem, generator: np.random.Generator) -> list[Problem]:
    """Return problems on growing random samples of the rows, and lastly `problem` itself."""
    table, samples = problem.table, [problem]
    if problem.stored_intents.shape[0]:
        return samples  # a sample would retire the small stored factors
    order, fraction = generator.permutation(table.shape[0]), 1 / _SAMPLE_GROWTH
    while (
        fraction * table.shape[0] >= _MIN_SAMPLE_ROWS
        and fraction * len(table.rows.indices) >= _MIN_SAMPLE_CELLS
    ):
        rows = np.sort(order[: int(fraction * table.shape[0])])
        min_objects = int(np.ceil(fraction * problem.constraints.min_objects))
        constraints = replace(problem.constraints, min_objects=min_objects)
        samples.insert(0, replace(problem, table=table.select_rows(rows), constraints=constraints))
        fraction /= _SAMPLE_GROWTH
    return samples


class _Search:
    """The moves on one problem, and the work that is left for the optional ones."""

    def __init__(self, problem: Problem, generator: np.random.Generator, max_work: float) -> None:
        def spend(work: float) -> None:
            self.remaining_work -= work
            problem.spend(work)

        self.problem = replace(problem, spend=spend)
        self.generator = generator
        self.remaining_work = max_work
        self.proposal_work = 4 * len(problem.table.rows.indices) + 300_000
        self.has_stored_factors = bool(problem.stored_intents.shape[0])

    def improve(self, fit: Fit) -> Fit:
        """Return `fit` after all the moves that help it."""
        fit = self._toggle_activity(self._add_factors(converge_fit(self.problem, fit)))
        while self.remaining_work > 0:
            fit = self._exchange_factors(self._split_factors(fit))
            previous_cost, fit = fit.cost, self._revise_factors(fit)
            if fit.cost > previous_cost - 2 * _MIN_GAIN:
                break
            fit = self._add_factors(fit)
        return fit

    def _toggle_activity(self, fit: Fit) -> Fit:
        """Return `fit`, or the fit with activity levels removed or added if that costs less."""
        rates = fit.model.rates
        if rates is None or not rates.activity_slopes.any():
            return fit
        has_levels = len(rates.level_shares) > 1
        rates = remove_activity_levels(rates) if has_levels else add_activity_levels(rates)
        trial = start_fit(self.problem, fit.intents, replace(fit.model, rates=rates), fit.origins)
        trial = converge_fit(self.problem, trial, compute_total_cost(fit))
        if has_levels and compute_total_cost(trial) > compute_total_cost(fit):
            trial = self._add_factors(trial, len(fit) + _MAX_ACTIVITY_SUBSTITUTES)
        return (
            self._add_factors(trial) if compute_total_cost(trial) < compute_total_cost(fit) else fit
        )

    def _add_factors(self, fit: Fit, max_factors: int | None = None) -> Fit:
        max_factors = min(max_factors or self.problem.max_factors, self.problem.max_factors)
        failure_count = 0
        while failure_count < _MAX_FAILED_ADDITIONS and len(fit) < max_factors:
            proposals = propose_factors(self.problem, fit, self.generator, self.proposal_work)
            if not proposals:
                break
            min_gain = _MIN_GAIN
            if self.has_stored_factors:
                min_gain = _STORED_MIN_GAIN + _STORED_RELATIVE_GAIN * fit.cost
            # Where factors are scarce, weak ones must not take the room of those not yet proposed.
            is_scarce = max_factors < min(self.problem.table.shape)
            threshold = max(proposals[0].gain / (2 if is_scarce else 10), min_gain)
            promising = [] if failure_count else [p for p in proposals if p.gain > threshold]
            batch = select_distinct_proposals(promising, max_factors - len(fit))
            # The estimates ignore that the rates will adapt, so the best poor ones get a trial too.
            batch = batch or select_distinct_proposals(proposals, max(failure_count, 1))[-1:]
            target = fit.cost - min_gain * len(batch)
            trial = converge_fit(self.problem, add_proposals(self.problem, fit, batch), target)
            if trial.cost < target and (len(trial) > len(fit) or self.remaining_work > 0):
                fit, failure_count = trial, 0
            else:
                failure_count += 1 if self.remaining_work > 0 or len(batch) > 1 else 2
        return fit

    def _exchange_factors(self, fit: Fit) -> Fit:
        """At `max_factors`, repeatedly add more factors and then remove the least useful."""
        problem, failure_count, cost_scales = self.problem, 0, cycle(_EXCHANGE_COST_SCALES)
        while failure_count < _MAX_FAILED_EXCHANGES and self.remaining_work > 0:
            if len(fit) < problem.max_factors or self.has_stored_factors:
                break
            scale = next(cost_scales)
            proposals = propose_factors(
                problem, fit, self.generator, self.proposal_work, None, scale
            )
            batch = select_distinct_proposals(proposals[failure_count // 3 :], len(fit) // 3 + 1)
            if not batch:
                break
            trial = converge_fit(problem, add_proposals(problem, fit, batch), max_iterations=2)
            while len(trial) > problem.max_factors:
                kept = find_useful_factors(
                    problem, trial, (len(trial) - problem.max_factors + 1) // 2
                )
                trial = trial.select_factors(kept)
                trial = start_fit(problem, trial.intents, trial.model, trial.origins)
            trial = converge_fit(problem, trial, fit.cost)
            failure_count = 0 if trial.cost < fit.cost - _MIN_GAIN else failure_count + 1
            fit = min(fit, trial, key=lambda item: item.cost)
        return fit

    def _split_factors(self, fit: Fit) -> Fit:
        """Try to split each new factor whose attributes fall into a denser and a sparser part.

        A role and a smaller one nested in it otherwise stay merged, as they leave no residual.
        """
        problem = self.problem
        for whole, dense, sparse in find_splits(problem, fit):
            matches = [
                i for i in range(len(fit)) if np.array_equal(get_row(fit.intents, i)[0], whole)
            ]
            if matches and len(fit) < problem.max_factors and self.remaining_work > 0:
                trial = split_factor(problem, fit, matches[0], [dense, sparse])
                trial = converge_fit(problem, trial, fit.cost)
                fit = trial if trial.cost < fit.cost - _MIN_GAIN else fit
        return fit

    def _revise_factors(self, fit: Fit) -> Fit:
        """Try to do without each new factor, or to replace it, the least useful first."""
        order = np.argsort(estimate_utilities(self.problem, fit), kind="stable")
        pending = [get_row(fit.intents, i)[0] for i in order if fit.origins[i] == NEW]
        for attributes in pending:
            if self.remaining_work <= 0 or NEW not in fit.origins:
                break
            # Earlier moves renumber and alter the factors, so find the most similar one.
            is_listed = np.zeros(fit.intents.shape[1])
            is_listed[attributes] = 1
            similarities = (fit.intents @ is_listed) / (
                np.diff(fit.intents.indptr) + len(attributes)
            )
            factor = int(np.argmax(np.where(fit.origins == NEW, similarities, -1)))
            fit = self._replace_factor(fit, factor)
        return fit

    def _replace_factor(self, fit: Fit, factor: int) -> Fit:
        problem, target = self.problem, fit.cost - _MIN_GAIN
        attributes = get_row(fit.intents, factor)[0]
        reduced = fit.select_factors(np.delete(np.arange(len(fit)), factor))
        reduced = converge_fit(problem, reduced, target, max_iterations=2)
        if reduced.cost < target:
            return converge_fit(problem, reduced)
        is_full = len(fit) >= problem.max_factors
        proposals = propose_factors(
            problem,
            reduced,
            self.generator,
            self.proposal_work / 3,
            None if is_full else attributes,
        )
        others = [item for item in proposals if not np.array_equal(item.attributes, attributes)]
        batch = select_distinct_proposals(others, min(2, problem.max_factors - len(reduced)))
        batch = batch[:1] + [proposal for proposal in batch[1:] if proposal.gain > 0]
        trial = add_proposals(problem, reduced, batch) if batch else reduced
        trial = converge_fit(problem, trial, target)
        return trial if trial.cost < target and not self.has_stored_factors else fit
