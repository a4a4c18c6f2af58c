"""Links and their evidence word for word, on dense arrays and exact fractions."""

from fractions import Fraction
from itertools import permutations

import numpy as np
from scipy.special import expit


def compute_naive_common_set(side, relation, share=1):
    members = np.flatnonzero(side)
    related = relation[members].sum(axis=0)
    return {y for y, count in enumerate(related.tolist()) if count >= share * len(members)}


def compute_naive_ratio(common, side):
    return Fraction(len(common & set(np.flatnonzero(side))), len(common)) if common else None


def compute_naive_graded_common_set(side, relation, logic):
    """Grades are fractions from 0 to 1."""

    def implies(a, b):
        return 1 if a <= b else b if logic == "goedel" else 1 - a + b

    return [
        min(map(implies, side, column, strict=True), default=1)
        for column in zip(*relation, strict=True)
    ]


def meets_rule(ratio, settings):
    if not ratio:
        return False
    return {"narrow": ratio == 1, "wide": True, "alpha": ratio >= settings.alpha}[settings.approach]


def fit_expected_counts(relation, listed=None, steps=1):
    """Logistic regression on a row and a column effect, by Newton's method on all of them."""
    capacity = steps * (np.ones(relation.shape) if listed is None else listed)
    row_count, effects = len(relation), np.zeros(sum(relation.shape))
    for _ in range(200):
        probabilities = expit(effects[:row_count, None] + effects[row_count:])
        residuals = relation - capacity * probabilities
        gradient = np.concatenate([residuals.sum(axis=1), residuals.sum(axis=0)])
        if np.abs(gradient).max(initial=0) < 1e-11:
            break
        weights = capacity * probabilities * (1 - probabilities)
        rows, columns = (np.diag(weights.sum(axis=axis) + 1e-13) for axis in (1, 0))
        step = np.linalg.solve(np.block([[rows, weights], [weights.T, columns]]), gradient)
        effects += step / max(np.abs(step).max() / 3, 1)
    return np.where(np.abs(residuals) < 1e-9, relation, capacity * probabilities)


def compute_variances(a, residuals, b):
    """V₁, V₂ and V₁₂."""
    f1, f2 = (np.var(side) * len(side) / max(len(side) - 1, 1) for side in (a, b))
    return (
        f1 * ((residuals @ b) ** 2).sum(),
        f2 * ((a @ residuals) ** 2).sum(),
        f1 * f2 * (residuals**2).sum(),
    )


def list_permutations(side):
    return np.array(sorted(set(permutations(side.tolist()))), float)


def compute_naive_p(a, residuals, b, sides, direction="greater", orders=list_permutations):
    """The largest p over the random sides, each moved to every one of `orders(side)`."""
    a, b = a.astype(float), b.astype(float)
    total, (v1, v2, v12) = a @ residuals @ b, compute_variances(a, residuals, b)
    nulls = [(a, residuals @ b, v1), (b, a @ residuals, v2)]
    if sides[0] != sides[1]:
        nulls, widest = [nulls[sides.index("object")]], None
    else:
        widest = max(v1 + v2 - v12, v1, v2)
    if any(variance < 1e-12 for *_, variance in nulls):
        return 1.0
    sign = -1 if direction == "less" or (direction == "both" and total < -1e-9) else 1
    p = max(
        np.mean(sign * (orders(side) @ scores - total * np.sqrt(v / (widest or v))) > -1e-7)
        for side, scores, v in nulls
    )
    return min(2 * p, 1.0) if direction == "both" else p


def compute_naive_q(ps):
    return [
        min(right * len(ps) / sum(each <= right for each in ps) for right in ps if right >= p)
        for p in ps
    ]
