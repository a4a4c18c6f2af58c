"""`method: minimal`: reduction, forced factors, search, limits and assignment."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.sparse import csr_array, vstack

from mrbfa.core.arrays import Int64Array
from mrbfa.core.assignment_model import AssignmentModel
from mrbfa.core.context import Context
from mrbfa.core.factorization import Factorization
from mrbfa.core.progress import ProgressCallback, ignore_progress, scale_progress
from mrbfa.factors.assignment import assign_without_redundancy, match_subsets
from mrbfa.factors.constraints import Constraints, resolve_constraints
from mrbfa.factors.cover import close_intents, make_factorization
from mrbfa.factors.grecond.method import factorize_grecond
from mrbfa.factors.minimal.budget import Budget
from mrbfa.factors.minimal.feasibility import check_feasibility
from mrbfa.factors.minimal.forced import extract_forced_factors
from mrbfa.factors.minimal.limited import complete_cover
from mrbfa.factors.minimal.order import order_factors
from mrbfa.factors.minimal.reduction import Core, reduce_to_essential
from mrbfa.factors.minimal.search import search_cover
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.factors.stopping import apply_stopping_rules

# The work of each of the two reductions at an effort of 1: a base, plus an amount per one.
REDUCTION_WORK = 1_000_000_000
REDUCTION_WORK_PER_ONE = 20


def factorize_minimal(
    context: Context,
    settings: FactorizeSettings,
    progress: ProgressCallback = ignore_progress,
    stored_intents: csr_array | None = None,
) -> Factorization:
    """Return the smallest exact cover of `context` found within the limits of `settings`.

    Typed factors come first, then those of the (s, m) `stored_intents` that objects still take,
    then new ones. The stopping rules apply after the search. The extents are those of
    `assign_without_redundancy`. `progress` receives the completed fraction.

    Raises:
        DiagnosticError: The limits cannot be met, or name an unknown attribute.
    """
    constraints = resolve_constraints(context, settings)
    check_feasibility(context, constraints)
    fixed_count = constraints.fixed_intents.shape[0]
    stored = constraints.fixed_intents[:0] if stored_intents is None else stored_intents
    has_limits = settings.max_attributes or settings.max_factors_per_object
    if has_limits or settings.min_objects > 1 or fixed_count or stored.shape[0]:
        factors = _cover_within_limits(context, settings, constraints, stored, progress)
    else:
        budget = Budget(settings.effort, progress)
        intents, bound = _find_cover(context, stored, budget, settings.seed)
        factors = order_factors(context, *close_intents(context, intents), partial(budget.spend, 0))
        factors = replace(factors, lower_bound=bound)
    progress(1.0)
    factors = replace(factors, diagnostics=constraints.diagnostics)
    return _assign_factors(
        context, apply_stopping_rules(factors, settings, fixed_count), constraints
    )


def _find_cover(
    context: Context, frozen: csr_array, budget: Budget, seed: int
) -> tuple[csr_array, int]:
    """Return intents that cover what `frozen` does not, and a lower bound on their number."""
    get_greedy_factors = cache(
        lambda: factorize_grecond(context, FactorizeSettings(), lambda _: budget.spend(0))
    )
    table, (row_count, column_count) = context.incidence, context.shape
    work = REDUCTION_WORK + REDUCTION_WORK_PER_ONE * context.ones
    budget.allocate(work, 0.05)
    if frozen.shape[0]:
        # Frozen intents need not be closed, so covering the essential ones would not suffice.
        targets = table > match_subsets(table, frozen) @ frozen
        matrix = table.astype(np.int8) + targets.astype(np.int8)
        core = Core(matrix, np.arange(row_count), np.arange(column_count)).trim()
    else:
        core = reduce_to_essential(table, budget)
    budget.allocate(work, 0.1)
    batches, core = extract_forced_factors(core, column_count, budget)
    bound = sum(batch.shape[0] for batch in batches)
    if core.matrix.nnz:
        rng = np.random.default_rng(seed)
        intents, core_bound = search_cover(core, get_greedy_factors, budget, rng)
        attributes = core.rows if core.transposed else core.columns
        arrays = intents.data, attributes[intents.indices], intents.indptr
        batches.append(csr_array(arrays, shape=(intents.shape[0], column_count)))
        bound += core_bound
    intents = vstack([frozen[:0], *batches], format="csr")
    if intents.shape[0] > bound and len(get_greedy_factors()) < intents.shape[0]:
        intents = get_greedy_factors().intents
    return intents, bound


def _cover_within_limits(
    context: Context,
    settings: FactorizeSettings,
    constraints: Constraints,
    stored: csr_array,
    progress: ProgressCallback,
) -> Factorization:
    """Return the factors with every object that contains them, for the stopping rules."""
    table, fixed = context.incidence, constraints.fixed_intents
    sizes = np.diff(stored.indptr)
    kept = np.flatnonzero((sizes > 0) & (sizes <= (constraints.max_attributes or np.inf)))
    rng = np.random.default_rng(settings.seed)
    while True:
        frozen = vstack([fixed, stored[kept]], format="csr")
        budget = Budget(settings.effort, scale_progress(progress, 0, 0.5))
        seeds, bound = _find_cover(context, frozen, budget, settings.seed)
        if not frozen.shape[0]:
            seeds = close_intents(context, seeds)[1]
        budget = Budget(settings.effort, scale_progress(progress, 0.5, 1))
        added = complete_cover(context, constraints, frozen, seeds, bound, budget, rng)
        intents = vstack([frozen, added], format="csr")
        counts = _count_objects(table, intents, constraints)[fixed.shape[0] : frozen.shape[0]]
        # A stored factor that is retired while objects use it leaves ones to cover again.
        is_retired = counts < constraints.min_objects
        if not counts[is_retired].any():
            break
        kept = kept[~is_retired]
    origins = np.concatenate([np.full(fixed.shape[0], -1), kept, np.full(added.shape[0], -1)])
    is_used = np.ones(len(origins), np.bool_)
    is_used[fixed.shape[0] : frozen.shape[0]] = ~is_retired
    factors = make_factorization(context, match_subsets(table, intents[is_used]), intents[is_used])
    return replace(
        factors, origins=origins[is_used], lower_bound=None if frozen.shape[0] else bound
    )


def _count_objects(table: csr_array, intents: csr_array, constraints: Constraints) -> Int64Array:
    assignment = assign_without_redundancy(table, intents, constraints.max_factors_per_object)
    return np.bincount(assignment.indices, minlength=intents.shape[0])


def _assign_factors(
    context: Context, factors: Factorization, constraints: Constraints
) -> Factorization:
    """Return `factors` without redundant assignments, and without those left too small by it."""
    limit, kept = constraints.max_factors_per_object, np.arange(len(factors))
    while True:
        extents = assign_without_redundancy(context.incidence, factors.intents[kept], limit).tocsc()
        is_valid = np.diff(extents.indptr) >= constraints.min_objects
        is_valid[: constraints.fixed_intents.shape[0]] = True
        if is_valid.all():
            break
        kept = kept[is_valid]
    assigned = make_factorization(context, extents, factors.intents[kept])
    counts = {"factor_count": len(assigned), "covered": assigned.covered}
    return replace(
        assigned,
        lower_bound=factors.lower_bound,
        model=AssignmentModel(max_factors_per_object=limit),
        origins=None if factors.origins is None else factors.origins[kept],
        diagnostics=tuple(
            replace(item, parameters=item.parameters | counts)
            if "covered" in item.parameters
            else item
            for item in factors.diagnostics
        ),
    )
