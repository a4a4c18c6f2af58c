"""Improving a rectangle by changing one side at a time: another factor, or one attribute."""

from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import ArrayLike

from mrbfa.core.arrays import FloatArray, safe_divide
from mrbfa.links.findings.candidates import (
    MAX_CONJUNCTION_SIZE,
    MIN_MEMBERS,
    Candidate,
    CandidateSpace,
    Rectangle,
)
from mrbfa.links.findings.effects import Fit, Measurement, Pair
from mrbfa.links.findings.significance import RectangleTest, RectangleTester

MAX_STEPS = 8
# An approximate factor is a whole group, and wins over its attributes unless they fit better by
# this much log likelihood.
GROUP_BONUS = 3.0


@dataclass(frozen=True)
class _Objective:
    """A rectangle's gain in log likelihood in the direction `sign`, scaled by `dispersion`."""

    sign: float
    dispersion: float

    def compute_gains(self, statistics: ArrayLike, information: FloatArray) -> FloatArray:
        """Return the Poisson deviance gain, which unlike z² / 2 does not favour tiny counts."""
        ratios = safe_divide(self.sign * np.asarray(statistics), information - 1e-9, 0).clip(0)
        gains = information * ((1 + ratios) * np.log1p(ratios) - ratios)
        return np.asarray(gains / self.dispersion)


def search_rectangle(
    start: Rectangle, fit: Fit, spaces: Pair[CandidateSpace], tester: RectangleTester
) -> RectangleTest | None:
    """Return the test of the best rectangle near `start` that passes given `fit`, or None.

    Best is the largest gain in log likelihood, plus the logarithm of its share of the error rate.
    """
    model = tester.model
    path = [model.measure_rectangle(start, fit)]
    if not (nulls := tester.compute_nulls(path[0])) or path[0].information <= 0:
        return None
    dispersion = max(null.variance for null, _ in nulls) / path[0].information
    objective = _Objective(tester.get_sign(path[0].statistic), dispersion)

    def compute_value(measurement: Measurement) -> float:
        gain = objective.compute_gains(measurement.statistic, np.array([measurement.information]))
        return gain.item() + sum(map(_get_prior, spaces, measurement.rectangle, strict=True))

    value, visited = compute_value(path[0]), {start}
    for _ in range(MAX_STEPS):
        moves = [_propose_move(path[-1], end, spaces, objective) for end in (0, 1)]
        for estimate, rectangle in sorted(moves, key=lambda move: -move[0]):
            if estimate < value or rectangle in visited or is_tautology(rectangle, spaces):
                continue
            visited.add(rectangle)
            measurement = model.measure_rectangle(rectangle, fit)
            if (new_value := compute_value(measurement)) > value + 1e-6:
                value = new_value
                path.append(measurement)
                break
        else:
            break
    tests = (tester.run_test(measurement, fit, is_final=False) for measurement in reversed(path))
    return next((test for test in tests if test.margin >= 0), None)


def is_tautology(rectangle: Rectangle, spaces: Pair[CandidateSpace]) -> bool:
    """Return True if `rectangle` compares one column of a table with itself."""
    if not spaces[0].is_self_comparison:
        return False
    return not spaces[0].list_columns(rectangle[0]).isdisjoint(spaces[1].list_columns(rectangle[1]))


def _get_prior(space: CandidateSpace, side: Candidate) -> float:
    is_group = side.factor is not None and not space.endpoint.factors.is_exact
    return side.log_share + GROUP_BONUS * is_group


def _propose_move(
    measurement: Measurement, end: int, spaces: Pair[CandidateSpace], objective: _Objective
) -> tuple[float, Rectangle]:
    """Return the estimated value of the best change to the side at `end`, and the result."""
    space, side, opposite = spaces[end], measurement.rectangle[end], measurement.rectangle[1 - end]
    scores, variances = measurement.scores[end], measurement.variances[end]
    seeds = space.seeds
    statistics, sums, squares = seeds.sum_moments(scores, variances)
    # A member has the pairs that define its side, and those are no evidence.
    if seeds.leaked.nnz:
        statistics -= seeds.leaked @ measurement.centered[1 - end] * np.diff(seeds.levels.indptr)
    values = objective.compute_gains(statistics, squares - sums**2 / (variances.sum() or 1))
    values += [
        -np.inf if seed is side else _get_prior(space, seed) for seed in space.seed_candidates
    ]
    best_value, best = float(values.max()), space.seed_candidates[values.round(6).argmax()]

    attributes = side.attributes
    bases = [tuple(a for a in attributes if a != removed) for removed in attributes]
    bases = [base for base in bases if base] + [()] * space.has_unscreened_attributes
    bases += [attributes] * (0 < len(attributes) < MAX_CONJUNCTION_SIZE)
    for base in bases:
        if not (share := space.layer_shares[len(base) + 1]):
            continue
        values = objective.compute_gains(*_extend_conjunction(base, measurement, end, space))
        values[list(attributes)] = -np.inf
        values = np.where(space.is_eligible, values + log(share), -np.inf)
        if values.max() > best_value:
            extended = tuple(sorted([*base, int(values.round(6).argmax())]))
            if len((candidate := space.get_conjunction(extended)).members) >= MIN_MEMBERS:
                best_value, best = float(values.max()), candidate
    for base in bases if len(attributes) == MAX_CONJUNCTION_SIZE else ():
        if len(base) == MAX_CONJUNCTION_SIZE - 1:
            candidate = space.get_conjunction(base)
            centered = space.units.center_side(candidate.get_dense_levels(len(scores)), None)
            information = np.array([(centered**2 * variances).sum()])
            gain = objective.compute_gains((centered * scores).sum(), information).item()
            if (value := gain + _get_prior(space, candidate)) > best_value:
                best_value, best = value, candidate
    rectangle = (opposite, best) if end else (best, opposite)
    return best_value + _get_prior(spaces[1 - end], opposite), rectangle


def _extend_conjunction(
    base: tuple[int, ...], measurement: Measurement, end: int, space: CandidateSpace
) -> tuple[FloatArray, FloatArray]:
    """Estimate the statistic and the information of `base` with each attribute added."""
    scores, variances = measurement.scores[end], measurement.variances[end]
    rows, weights = space.rows.all_rows, np.broadcast_to(1.0, len(scores))
    if base:
        side = space.get_conjunction(base)
        rows, weights = side.members, side.levels / space.steps
        if len(side.unknown):
            scores, variances = scores.copy(), variances.copy()
            scores[side.unknown] = variances[side.unknown] = 0
    weighted = (weights * scores[rows], weights * variances[rows]) if base else (scores, variances)
    statistics, sums = space.rows.sum_rows_twice(rows, *weighted)
    squares = sums
    if space.steps > 1:
        squares = space.squared_rows.sum_rows(rows, weights * weighted[1])
    total_score, total_variance = (
        np.full(len(sums), scores.sum()),
        np.full(len(sums), variances.sum()),
    )
    if space.unknown_groups is not None:
        cells, groups = space.unknown_groups
        total_score -= (cells @ scores)[groups]
        total_variance -= (cells @ variances)[groups]
    if space.leaked.nnz:
        leaked = space.leaked @ measurement.centered[1 - end]
        statistics -= (leaked + leaked[list(base)].sum()) * space.rows.sum_rows(
            rows, weights.copy()
        )
    means = safe_divide(sums, total_variance, 0)
    return statistics - means * total_score, squares - means * sums
