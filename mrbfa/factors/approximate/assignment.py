"""Applying a fitted model: the factors of any objects, and the probability of any cell."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from mrbfa.core.arrays import FloatArray, Int64Array, safe_divide
from mrbfa.core.assignment_model import AssignmentModel, Rates
from mrbfa.core.context import Context
from mrbfa.core.factorization import Factorization
from mrbfa.core.known_cells import KnownCells
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.factors.approximate.row_step import infer_memberships
from mrbfa.factors.approximate.scores import compute_background_odds
from mrbfa.factors.approximate.table import list_cells
from mrbfa.factors.cover import make_factorization

_BLOCK_CELLS = 2**16  # bounds the temporaries of `predict_cells`


def assign_objects(
    incidence: csr_array,
    known: KnownCells | None,
    intents: csr_array,
    model: AssignmentModel,
    progress: ProgressCallback = ignore_progress,
) -> csc_array:
    """Return the Boolean (n, k) extents of the rows of `incidence`. No row affects another.

    Args:
        incidence: The Boolean (n, m) table, with its columns in the order of `intents`.
        known: Its known cells, or None if all are.
        intents: The Boolean (k, m) intents.
        model: The model that was fitted with `intents`.
        progress: Receives the completed fraction.
    """
    posterior = infer_memberships(list_cells(incidence, known), intents, model, "exact", progress)
    return posterior.memberships.astype(np.bool_).tocsc()


def make_approximate_factorization(
    context: Context, extents: csc_array, intents: csr_array, model: AssignmentModel
) -> Factorization:
    """Return the (n, k) `extents`, (k, m) `intents` and `model` with their counts in `context`."""
    factors = make_factorization(context, extents, intents)
    extents, intents = factors.extents, factors.intents
    covered_count = _count_covered_cells(extents.tocsr(), intents)
    areas = np.diff(extents.indptr).astype(np.int64) * np.diff(intents.indptr)
    unknown_count = 0
    if known := context.known:
        unknown_count = known.unknown_count
        listed = make_factorization(replace(context, incidence=known.cells), extents, intents)
        listed_counts = _count_cells_by_factor(known.cells, extents, intents)
        covered_count = covered_count - listed.covered if known.stores_unknown else listed.covered
        areas = areas - listed_counts if known.stores_unknown else listed_counts
    return replace(
        factors,
        is_exact=False,
        false_positives=covered_count - factors.covered,
        unknown=unknown_count,
        densities=safe_divide(
            _count_cells_by_factor(context.incidence, extents, intents), areas, 0
        ),
        model=model,
    )


def predict_cells(
    context: Context,
    factors: Factorization,
    rows: NDArray[np.integer],
    columns: NDArray[np.integer],
) -> FloatArray:
    """Return the probability of a 1 in each cell (`rows[i]`, `columns[i]`) of `context`.

    It averages over the memberships that the object's known cells leave open. A model with no
    rates gives the fraction of ones among all covered cells, or among all uncovered ones.
    """
    model, by_column = factors.model, factors.intents.T.tocsr()
    if model is None or model.rates is None:
        coverings = factors.extents.tocsr()[rows].multiply(by_column[columns]).sum(axis=1)
        covered_count = factors.covered + factors.false_positives
        uncovered_count = context.shape[0] * context.shape[1] - factors.unknown - covered_count
        outside = (factors.ones - factors.covered) / max(uncovered_count, 1)
        return np.where(coverings > 0, factors.covered / max(covered_count, 1), outside)
    cells = list_cells(context.incidence, context.known)
    posterior = infer_memberships(cells, factors.intents, model, "soft")
    rates, is_disjoint = model.rates, model.max_factors_per_object == 1
    odds = compute_background_odds(rates)
    backgrounds, groups = odds / (1 + odds), _group_categories(context, rates)
    # The probability that a factor sets a categorical column to any of its values.
    by_group = csr_array((rates.strengths, (groups, np.arange(len(groups)))), (len(groups),) * 2)
    by_group = (by_group @ by_column).minimum(1.0)
    probabilities = np.empty(len(rows))
    for start in range(0, len(rows), _BLOCK_CELLS):
        block = slice(start, start + _BLOCK_CELLS)
        memberships, attributes = posterior.memberships[rows[block]], columns[block]
        covered = _unite_events(memberships.multiply(by_column[attributes]), is_disjoint)
        fired = covered * rates.strengths[attributes]
        settled = _unite_events(memberships.multiply(by_group[groups[attributes]]), is_disjoint)
        settled = np.where(np.bincount(groups)[groups[attributes]] > 1, settled, fired)
        background = (posterior.levels[rows[block]] * backgrounds[attributes]).sum(axis=1)
        probabilities[block] = fired + (1 - np.maximum(settled, fired)) * background
    return probabilities


def _group_categories(context: Context, rates: Rates) -> Int64Array:
    """Return for each attribute the first of those that exclude it, or else its own index."""
    groups, first_indices = np.arange(len(rates.weights)), dict[str, int]()
    for index in np.flatnonzero((rates.activity_slopes == 0) & (rates.weights == 1)).tolist():
        groups[index] = first_indices.setdefault(context.get_attribute(index).column, index)
    return groups


def _unite_events(probabilities: csr_array, is_disjoint: bool) -> FloatArray:
    """Return for each row the probability of any of its events, disjoint or else independent."""
    if is_disjoint:
        return np.asarray(probabilities.sum(axis=1))
    logs = probabilities.tocsr()
    logs.data = np.log1p(-np.minimum(logs.data, 1 - 1e-12))
    return np.asarray(-np.expm1(logs.sum(axis=1)))


def _count_covered_cells(memberships: csr_array, intents: csr_array) -> int:
    starts = range(0, memberships.shape[0], _BLOCK_CELLS)
    return sum(int((memberships[start : start + _BLOCK_CELLS] @ intents).nnz) for start in starts)


def _count_cells_by_factor(cells: csr_array, extents: csc_array, intents: csr_array) -> Int64Array:
    by_attribute = extents.T.astype(np.int32) @ cells.astype(np.int32)
    return np.asarray(by_attribute.multiply(intents).sum(axis=1), np.int64)
