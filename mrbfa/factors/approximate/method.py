"""`method: approximate` from end to end."""

from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack

from mrbfa.core.assignment_model import AssignmentModel
from mrbfa.core.context import Context
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.factorization import Factorization
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.core.sparse import get_row
from mrbfa.core.workers import WorkerCall, get_worker_pool
from mrbfa.factors.approximate.annealing.evolution import count_sweep_work, evolve_intents
from mrbfa.factors.approximate.assignment import assign_objects, make_approximate_factorization
from mrbfa.factors.approximate.common_factor import add_common_factor
from mrbfa.factors.approximate.problem import NEW, Problem, Solution
from mrbfa.factors.approximate.rates import make_initial_rates
from mrbfa.factors.approximate.search import compute_total_cost, search_factors
from mrbfa.factors.approximate.table import Table
from mrbfa.factors.constraints import Constraints, resolve_constraints
from mrbfa.factors.settings import FactorizeSettings

# The budget at an effort of 1. A unit of work is about one listed cell in a row step.
_WORK, _MAX_WORK = 5e7, 3e8
_WORK_PER_ONE = 40  # for each factor, under `errors`
_TINY_CELLS = 30_000
_MAX_RESTARTS = 3  # at an effort of 1
# With fewer sweeps in the budget, annealing loses to the sparse search.
_MIN_SWEEPS = 100
# With more, annealing needs no start from the sparse search.
_SUFFICIENT_SWEEPS = 20_000
_PROBE_CELLS, _PROBE_MIN_ROWS, _PROBE_FACTORS = 200_000, 500, 12


def factorize_approximate(
    context: Context,
    settings: FactorizeSettings,
    progress: ProgressCallback = ignore_progress,
    stored_intents: csr_array | None = None,
) -> Factorization:
    """Return the approximate factors of `context` under `settings`, reporting `progress`.

    Fixed factors come first, then those that continue the (s, m) `stored_intents`, then new ones.
    The extents are what `assign_objects` gives for the result's intents and model.
    """
    constraints = resolve_constraints(context, settings)
    if stored_intents is None:
        stored_intents = csr_array((0, context.shape[1]), dtype=np.bool_)
    meter = _WorkMeter(compute_budget(context, settings), progress)
    initial_intents = vstack([constraints.fixed_intents, stored_intents], "csr")
    useful_count = max(min(context.shape), initial_intents.shape[0])
    max_factors = min(settings.max_factors or useful_count, useful_count)
    table = Table.from_context(context, initial_intents)
    problem = Problem(table, constraints, max_factors, stored_intents, meter.spend)
    model = _make_model(constraints, settings.false_positive_cost)
    if not context.ones:
        solution = Solution(constraints.fixed_intents, model, np.arange(problem.fixed_count))
    elif settings.objective == "errors":
        solution = _minimize_errors(context, problem, model, settings, meter)
    else:
        rates = make_initial_rates(table, initial_intents.shape[0])
        solution = _search_with_restarts(problem, replace(model, rates=rates), settings, meter)
        solution = add_common_factor(problem, solution)

    solution, extents = _assign_within_limits(context, problem, solution)
    factors = make_approximate_factorization(context, extents, solution.intents, solution.model)
    progress(1.0)
    origins = np.maximum(solution.origins - problem.fixed_count, NEW)
    diagnostics = (*constraints.diagnostics, *_diagnose_result(factors, settings))
    return replace(factors, origins=origins, diagnostics=diagnostics)


def estimate_coverage(context: Context) -> float:
    """Return the fraction of the ones that a brief search covers in a sample of `context`'s rows.

    It is 0 if there is no factor. Thresholds that the search leaves out are not counted.
    """
    if context.steps > 1 or not context.ones:
        return 0.0
    constraints = resolve_constraints(context, FactorizeSettings())
    table = Table.from_context(context, constraints.fixed_intents)
    row_count = _PROBE_CELLS * table.shape[0] // max(len(table.rows.indices), _PROBE_CELLS)
    rows = np.random.default_rng(0).permutation(table.shape[0])[: max(row_count, _PROBE_MIN_ROWS)]
    table = table.select_rows(np.sort(rows))
    problem = Problem(
        table, constraints, _PROBE_FACTORS, constraints.fixed_intents, ignore_progress
    )
    fit = search_factors(problem, AssignmentModel(make_initial_rates(table, 0)), 0, 0)
    uncovered = fit.posterior.uncovered[table.rows.is_one]
    return np.count_nonzero(uncovered < 0.5) / max(len(uncovered), 1)


def compute_budget(context: Context, settings: FactorizeSettings) -> float:
    """Return the work after which the search of `context` under `settings` stops improving."""
    if settings.objective != "errors":
        return _WORK * settings.effort
    # Tiny tables have many near-optimal solutions, which a long search tells apart.
    tiny_work = _WORK * min(_TINY_CELLS / max(context.shape[0] * context.shape[1], 1), 1)
    work = _WORK_PER_ONE * context.ones * (settings.max_factors or 1)
    return min(max(work, tiny_work), _MAX_WORK) * settings.effort


class _WorkMeter:
    """Counts work, and reports it as progress. The search may overrun its budget."""

    def __init__(self, budget: float, progress: ProgressCallback) -> None:
        self.budget, self.progress, self.spent = budget, progress, 0.0

    def spend(self, work: float) -> None:
        """Count `work`."""
        self.spent += work
        self.progress(self.spent / (self.spent + self.budget / 2 + 1))


def _make_model(constraints: Constraints, false_positive_cost: float) -> AssignmentModel:
    lists = constraints.exclusive
    exclusive = tuple(tuple(get_row(lists, row)[0].tolist()) for row in range(lists.shape[0]))
    limit = constraints.max_factors_per_object
    return AssignmentModel(None, float(false_positive_cost), limit, exclusive)


def _search_with_restarts(
    problem: Problem, model: AssignmentModel, settings: FactorizeSettings, meter: _WorkMeter
) -> Solution:
    seeds = np.random.SeedSequence(settings.seed)
    search = partial(_run_search, problem, model, meter.budget)
    results = [search(int(seeds.generate_state(1)[0]))]
    # The work of the first search sets the number of the others, which are independent.
    count = int(min(meter.budget / meter.spent, _MAX_RESTARTS * settings.effort))
    calls = [WorkerCall(partial(search, seed)) for seed in seeds.generate_state(count)[1:].tolist()]
    results += get_worker_pool().run_calls(calls)
    return min(results, key=itemgetter(0))[1]


def _run_search(
    problem: Problem, model: AssignmentModel, max_work: float, seed: int
) -> tuple[float, Solution]:
    """Return one search's cost and solution, without the per-cell arrays of its fit."""
    fit = search_factors(problem, model, seed, max_work)
    return compute_total_cost(fit), Solution(fit.intents, fit.model, fit.origins)


def _minimize_errors(
    context: Context,
    problem: Problem,
    model: AssignmentModel,
    settings: FactorizeSettings,
    meter: _WorkMeter,
) -> Solution:
    sweep_count = meter.budget / count_sweep_work(context.shape, problem.max_factors)
    if problem.has_limits or sweep_count < _MIN_SWEEPS:
        return _search_with_restarts(problem, model, settings, meter)
    start = None
    if sweep_count < _SUFFICIENT_SWEEPS:
        start = search_factors(problem, model, settings.seed, meter.budget / 4).intents
    work = max(meter.budget - meter.spent, meter.budget / 2)
    cost = model.false_positive_cost
    *_, (_, intents) = evolve_intents(
        context, problem.max_factors, cost, start, settings.seed, work, meter.spend
    )
    return Solution(intents, model, np.full(intents.shape[0], NEW))


def _assign_within_limits(
    context: Context, problem: Problem, solution: Solution
) -> tuple[Solution, csc_array]:
    """Return `solution` in final order, less factors with too few objects, and its extents."""
    is_ordered = False
    while True:
        extents = assign_objects(
            context.incidence,
            context.known,
            solution.intents,
            solution.model,
            lambda _: problem.spend(0),
        )
        sizes, origins = np.diff(extents.indptr).astype(np.int64), solution.origins
        order = np.arange(len(origins))
        areas, is_fixed = sizes * np.diff(solution.intents.indptr), problem.find_fixed(origins)
        if not is_ordered:  # existing factors by origin, then new ones by decreasing area
            order = np.lexsort((np.where(origins == NEW, -areas, origins), origins == NEW))
        is_valid = is_fixed | (sizes >= problem.constraints.min_objects)
        # A stored model may have more than `max_factors`. Its smallest factors are retired.
        is_valid[np.lexsort((-areas, ~is_fixed))[problem.max_factors :]] = False
        kept, is_ordered = order[is_valid[order]], True
        if np.array_equal(kept, np.arange(len(origins))):
            return solution, extents
        solution = solution.select_factors(kept)  # ties depend on the order, so assign again


def _diagnose_result(factors: Factorization, settings: FactorizeSettings) -> tuple[Diagnostic, ...]:
    if not len(factors):
        return (Diagnostic("no_approximate_factor"),) if factors.ones else ()
    empty = np.flatnonzero(np.diff(factors.extents.indptr) == 0).tolist()
    diagnostics = [Diagnostic("factor_has_no_object", {"factor": factor}) for factor in empty]
    if settings.objective != "errors" and len(factors) == settings.max_factors:
        counts = {"factor_count": len(factors), "covered": factors.covered, "ones": factors.ones}
        diagnostics.append(Diagnostic("search_stopped", {"setting": "max_factors", **counts}))
    return tuple(diagnostics)
