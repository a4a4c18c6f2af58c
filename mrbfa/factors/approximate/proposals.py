"""New factors, grown in the residual of a fit from one attribute each."""

from dataclasses import dataclass, replace
from math import exp, log, log1p, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, vstack

from mrbfa.core.arrays import FloatArray, IndexArray, Int64Array
from mrbfa.core.jit import jit_helper, jit_kernel
from mrbfa.core.sparse import stack_rows
from mrbfa.factors.approximate.fitting import Fit
from mrbfa.factors.approximate.problem import NEW, Problem
from mrbfa.factors.approximate.rates import compute_factor_costs
from mrbfa.factors.approximate.table import CellLists

_TRIAL_STRENGTHS = (0.9, 0.5)
_MAX_GROWTH_STEPS = 8
_FREQUENT_SEEDS = 4
_MIN_MEMBERSHIP = 0.05
_MAX_OVERLAP = 0.3  # of the cells of two proposals that are added together
_WORK_PER_VISIT = 0.05  # of a cell here, against a cell of the row step


@dataclass(frozen=True, eq=False)
class Proposal:
    """A possible factor: its attributes, its likely objects, and the estimated fall in cost."""

    attributes: IndexArray
    objects: IndexArray
    memberships: FloatArray
    strength: float
    gain: float


class _Residual(NamedTuple):
    """The value of covering each cell, as a default by column plus a term by listed cell."""

    default_values: FloatArray
    row_terms: NDArray[np.float32]
    column_terms: NDArray[np.float32]
    row_ones: NDArray[np.float32]  # the uncovered part of each listed cell that is a one
    column_ones: NDArray[np.float32]
    row_totals: FloatArray  # of the uncovered ones
    column_totals: FloatArray
    source_columns: Int64Array


def propose_factors(
    problem: Problem,
    fit: Fit,
    generator: np.random.Generator,
    max_work: float,
    seed_columns: IndexArray | None = None,
    cost_scale: float = 1.0,
) -> list[Proposal]:
    """Return factors that may improve `fit`, the best first, found within about `max_work`.

    They grow from `seed_columns`, or from any attribute that has uncovered ones. Under
    `errors`, `cost_scale` multiplies the cost of a covered zero, which varies their density.
    """
    table, proposals = problem.table, dict[bytes, Proposal]()
    memberships, column_scores = np.empty(table.shape[0]), np.empty(table.shape[1])
    max_size = problem.constraints.max_attributes or table.shape[1]
    strengths = _TRIAL_STRENGTHS if fit.model.rates else (cost_scale,)
    for strength in strengths:
        residual = _make_residual(problem, fit, strength)
        # A random order, in which attributes with many uncovered ones tend to come first.
        is_open = residual.column_totals > 0.5
        seeds = np.flatnonzero(is_open) if seed_columns is None else seed_columns
        keys = generator.exponential(size=len(seeds)) / (residual.column_totals[seeds] + 1e-9)
        partner_counts = generator.integers(1 if fit.model.rates else -2, 6, len(seeds)).clip(0)
        if not fit.model.rates:  # the most frequent attributes are good factors even alone
            frequent = np.argsort(-residual.column_totals[seeds], kind="stable")[:_FREQUENT_SEEDS]
            keys[frequent], partner_counts[frequent] = 0, 0
        work = 0.0
        for index in np.argsort(keys, kind="stable").tolist():
            if work > max_work / len(strengths):
                break
            seed = int(seeds[index])
            if not is_open[seed] and keys[index]:
                continue
            sizes = int(partner_counts[index]), max_size
            gain, attributes, visit_count = _grow_factor(
                *(table.rows, table.columns, residual, seed, *sizes, bool(fit.model.rates)),
                *(memberships, column_scores),
            )
            step_work = visit_count * _WORK_PER_VISIT + 1000
            work += step_work
            problem.spend(step_work)
            # Other attributes of the same factor would mostly lead to it again.
            is_open[attributes[generator.random(len(attributes)) < 0.7]] = False
            objects = np.flatnonzero(memberships).astype(np.int32)
            proposal = Proposal(attributes, objects, memberships[objects], strength, gain)
            key = attributes.tobytes()
            if _is_admissible(problem, fit, proposal) and (
                key not in proposals or proposals[key].gain < gain
            ):
                proposals[key] = proposal
    ranked = list(proposals.values())
    if fit.model.rates and ranked:
        costs = compute_factor_costs(np.array([len(p.attributes) for p in ranked]), table.shape)
        ranked = [replace(p, gain=p.gain - cost) for p, cost in zip(ranked, costs, strict=True)]
    return sorted(ranked, key=lambda proposal: -proposal.gain)


def select_distinct_proposals(proposals: list[Proposal], max_count: int) -> list[Proposal]:
    """Return up to `max_count` of the ranked `proposals` that share few cells with earlier ones."""
    chosen: list[tuple[Proposal, set[int]]] = []
    for proposal in proposals:
        if len(chosen) == max_count:
            break
        attributes = set(proposal.attributes.tolist())
        if not any(_are_overlapping(proposal, attributes, *other) for other in chosen):
            chosen.append((proposal, attributes))
    return [proposal for proposal, _ in chosen]


def add_proposals(problem: Problem, fit: Fit, proposals: list[Proposal]) -> Fit:
    """Return `fit` with `proposals` as further factors, not refitted."""
    object_count, attribute_count = problem.table.shape
    intents = stack_rows([proposal.attributes for proposal in proposals], attribute_count)
    extents = stack_rows([proposal.objects for proposal in proposals], object_count)
    values = np.concatenate([proposal.memberships for proposal in proposals])
    added = csr_array((values, extents.indices, extents.indptr), shape=extents.shape).T.tocsr()
    existing = fit.posterior.memberships
    if limit := problem.constraints.max_factors_per_object:
        # An object with no room gives up its factors, so the new intent takes in their attributes.
        totals = added.sum(axis=1)
        is_full = (existing.sum(axis=1) > limit - 0.5) | problem.is_disjoint
        existing = existing.multiply((1 - np.minimum(totals, 1.0) * is_full)[:, None])
        if problem.is_disjoint:
            added = added.multiply(1 / np.maximum(totals, 1.0)[:, None])
    model = fit.model
    if rates := model.rates:
        strengths = rates.strengths.copy()
        for proposal in reversed(proposals):
            strengths[proposal.attributes] = proposal.strength
        strengths[fit.intents.indices] = rates.strengths[fit.intents.indices]
        log_odds = np.append(rates.membership_log_odds, np.zeros(len(proposals)))
        rates = replace(rates, strengths=strengths, membership_log_odds=log_odds)
        model = replace(model, rates=rates)
    return Fit(
        vstack([fit.intents, intents], format="csr"),
        model,
        np.append(fit.origins, np.full(len(proposals), NEW)),
        replace(fit.posterior, memberships=hstack([existing, added], format="csr")),
    )


def _is_admissible(problem: Problem, fit: Fit, proposal: Proposal) -> bool:
    column_count = len(set(problem.table.source_columns[proposal.attributes].tolist()))
    member_count = np.count_nonzero(proposal.memberships > 0.3)
    has_columns = column_count > (1 if fit.model.rates else 0)
    return has_columns and bool(member_count >= problem.constraints.min_objects)


def _are_overlapping(
    left: Proposal, left_attributes: set[int], right: Proposal, right_attributes: set[int]
) -> bool:
    share = len(left_attributes & right_attributes) / min(
        map(len, (left_attributes, right_attributes))
    )
    if share <= _MAX_OVERLAP:
        return False
    extents = [item.objects[item.memberships > 0.3] for item in (left, right)]
    shared_count = len(np.intersect1d(extents[0], extents[1], assume_unique=True))
    return share * shared_count > _MAX_OVERLAP * min(map(len, extents))


def _make_residual(problem: Problem, fit: Fit, strength: float) -> _Residual:
    table, rows = problem.table, problem.table.rows
    problem.spend(len(rows.indices) / 2 + 5000)
    ones = fit.posterior.uncovered * rows.is_one
    if rates := fit.model.rates:
        losses = -table.weights * log1p(-strength)
        inverse_odds = (strength / rates.background_odds).astype(np.float32)[rows.indices]
        if len(rates.level_offsets) > 1:
            offsets = (fit.posterior.levels * rates.level_offsets).sum(axis=1)
            multipliers = np.exp(-offsets).astype(np.float32)[table.row_indices]
            inverse_odds *= np.where(table.is_scaled[rows.indices], np.float32(1), multipliers)
        terms = np.log1p(inverse_odds) * table.weights.astype(np.float32)[rows.indices] * ones
    else:
        losses, terms = (
            np.full(table.shape[1], strength * fit.model.false_positive_cost),
            ones.copy(),
        )
    # A zero that is already covered is charged again, which errs on the side of a low gain.
    signs = np.float32(1) if rows.unlisted_are_zeros else rows.is_one - np.float32(1)
    terms += signs * losses.astype(np.float32)[rows.indices]
    return _Residual(
        -losses * rows.unlisted_are_zeros,
        terms,
        terms[table.column_order],
        ones,
        ones[table.column_order],
        np.bincount(table.row_indices, ones, table.shape[0]),
        np.bincount(rows.indices, ones, table.shape[1]),
        table.source_columns,
    )


@jit_kernel
def _grow_factor(
    rows: CellLists,
    columns: CellLists,
    residual: _Residual,
    seed: int,
    partner_count: int,
    max_size: int,
    is_soft: bool,
    memberships: FloatArray,
    scores: FloatArray,
) -> tuple[float, IndexArray, int]:
    """Return the gain, the attributes and the cells visited. `memberships` receives the extent."""
    attributes = np.empty(len(scores), np.int32)
    memberships[:] = 0.0
    for offset in range(columns.starts[seed], columns.starts[seed + 1]):
        memberships[columns.indices[offset]] = residual.column_ones[offset]
    visit_count = _sum_lines(rows, residual.row_ones, memberships, scores)
    size = _choose_partners(residual, memberships, scores, seed, partner_count, attributes)
    size, gain = min(size, max_size), 0.0
    share = min(residual.column_totals[seed] / len(memberships), 0.5) / 2
    for step in range(_MAX_GROWTH_STEPS):
        scores[:] = 0.0
        default_value = 0.0
        for column in attributes[:size]:
            scores[column] = 1.0
            default_value += residual.default_values[column]
        visit_count += _sum_lines(columns, residual.column_terms, scores, memberships)
        previous_gain = gain
        gain, member_count = _choose_objects(memberships, default_value, share, is_soft)
        share = (member_count + 0.5) / (len(memberships) + 1)
        if step == _MAX_GROWTH_STEPS - 1 or (step > 1 and gain - previous_gain < 0.01 * abs(gain)):
            break
        visit_count += _sum_lines(rows, residual.row_terms, memberships, scores)
        # The first steps admit attributes at no cost, since the extent is still diluted.
        cost = log(len(scores) / (size + 1)) * min(step, 2) / 2 if is_soft else 0.0
        size = _choose_attributes(residual, scores, member_count, cost, max_size, attributes)
    is_chosen = np.zeros(len(scores), np.bool_)
    for column in attributes[:size]:
        is_chosen[column] = True
    size = 0
    for column in range(len(scores)):
        attributes[size] = column
        size += is_chosen[column]
    return gain, attributes[:size].copy(), visit_count


@jit_helper
def _sum_lines(
    cells: CellLists, terms: NDArray[np.float32], weights: FloatArray, totals: FloatArray
) -> int:
    """Set `totals` to the sum of the lines' `terms`, times `weights`. Return the work."""
    for index in range(len(totals)):
        totals[index] = 0.0
    visit_count = 2 * (len(totals) + len(weights))
    for line in range(len(weights)):
        weight = weights[line]
        if weight > 0:
            visit_count += cells.starts[line + 1] - cells.starts[line]
            for offset in range(cells.starts[line], cells.starts[line + 1]):
                totals[cells.indices[offset]] += weight * terms[offset]
    return visit_count


@jit_helper
def _choose_partners(
    residual: _Residual,
    memberships: FloatArray,
    counts: FloatArray,
    seed: int,
    partner_count: int,
    attributes: IndexArray,
) -> int:
    """List `seed` and the attributes whose `counts` among its objects most exceed chance."""
    inside, total = 0.0, 1e-9
    for row in range(len(memberships)):
        inside += memberships[row] * residual.row_totals[row]
        total += residual.row_totals[row]
    for column in range(len(counts)):
        expected = residual.column_totals[column] * inside / total
        counts[column] = (counts[column] - expected) / sqrt(expected + 1)
    attributes[0], size, threshold = seed, 1, 0.0
    while size <= partner_count:
        best, best_score = -1, threshold
        for column in range(len(counts)):
            if residual.source_columns[column] == residual.source_columns[attributes[size - 1]]:
                counts[column] = 0.0
            if counts[column] > best_score:
                best, best_score = column, counts[column]
        if best < 0:
            break
        attributes[size], threshold = best, max(threshold, best_score / 2)
        size += 1
    return size


@jit_helper
def _choose_objects(
    scores: FloatArray, default_value: float, share: float, is_soft: bool
) -> tuple[float, float]:
    """Replace the rows' `scores` by memberships. Return the gain and the number of members."""
    bias = log(share / (1 - share)) if is_soft else 0.0
    gain, member_count = len(scores) * log1p(-share) if is_soft else 0.0, 0.0
    for row in range(len(scores)):
        margin, membership = scores[row] + default_value + bias, 0.0
        if margin > (8.0 if is_soft else 1e-3):
            gain, membership = gain + margin, 1.0
        elif is_soft and margin > -6:
            odds = exp(margin)
            gain, membership = gain + log(1 + odds), odds / (1 + odds)
        scores[row] = membership if membership > _MIN_MEMBERSHIP else 0.0
        member_count += scores[row]
    return gain, member_count


@jit_helper
def _choose_attributes(
    residual: _Residual,
    scores: FloatArray,
    member_count: float,
    cost: float,
    max_size: int,
    attributes: IndexArray,
) -> int:
    """List the best `max_size` attributes whose `scores` exceed `cost`, and return their number."""
    size = 0
    for column in range(len(scores)):
        scores[column] += member_count * residual.default_values[column]
        if scores[column] <= max(cost, 1e-3):
            continue
        if size < max_size:
            attributes[size] = column
            size += 1
            continue
        worst = 0
        for index in range(size):
            if scores[attributes[index]] < scores[attributes[worst]]:
                worst = index
        if scores[column] > scores[attributes[worst]]:
            attributes[worst] = column
    return size
