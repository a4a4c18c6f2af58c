"""`method: stored`: assigns objects to the factors of an earlier run, which stay as they are."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack

from mrbfa.core.context import Context, Names
from mrbfa.core.factorization import Factorization
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.factors.assignment import assign_without_redundancy, match_graded_intents, match_subsets
from mrbfa.factors.constraints import resolve_exclusive_lists
from mrbfa.factors.cover import make_factorization
from mrbfa.factors.grecond.threads import DEFAULT_THREAD_COUNT
from mrbfa.factors.settings import FactorizeSettings

_BLOCK_ROWS = 32_768  # the rows that one thread assigns at a time
_IGNORED_RATES = {"background_odds": 1e-3, "strengths": 0.5, "activity_slopes": 0.0, "weights": 0.0}


def assign_to_factors(
    context: Context, factors: Factorization, progress: ProgressCallback = ignore_progress
) -> csc_array:
    """Return the (n, k) extents of the objects of `context` in `factors`, reporting `progress`.

    The attributes of `context` begin with those of `factors`, and the rest are ignored. The rule
    is the one that gave `factors.extents`, and no object affects another.
    """
    factors = align_factors(factors, context.attributes)
    if (row_count := context.shape[0]) <= _BLOCK_ROWS:
        return _assign_block(context, factors, slice(None))
    spans = [slice(start, start + _BLOCK_ROWS) for start in range(0, row_count, _BLOCK_ROWS)]
    pool, blocks = ThreadPoolExecutor(DEFAULT_THREAD_COUNT), []
    try:
        for block in pool.map(partial(_assign_block, context, factors), spans):
            blocks.append(block.tocsr())
            progress(len(blocks) / len(spans))
    finally:
        pool.shutdown(cancel_futures=True)
    return vstack(blocks, format="csr").tocsc()


def _assign_block(context: Context, factors: Factorization, span: slice) -> csc_array:
    rows, intents, model = context.incidence[span], factors.intents, factors.model
    if factors.steps > 1:
        return match_graded_intents(rows, intents, factors.steps, factors.logic).tocsc()
    if model is None:
        return match_subsets(rows, intents).tocsc()
    if factors.is_exact:
        return assign_without_redundancy(rows, intents, model.max_factors_per_object).tocsc()
    from mrbfa.factors.approximate.assignment import assign_objects

    known = context.known and replace(context.known, group_cells=context.known.group_cells[span])
    return assign_objects(rows, known, intents, model)


def factorize_stored(
    context: Context, settings: FactorizeSettings, progress: ProgressCallback = ignore_progress
) -> Factorization:
    """Return `settings.stored` with the objects of `context`, reporting `progress`.

    The attributes of `context` begin with the stored ones. The rest do not affect the assignment.
    """
    assert settings.stored is not None, "the registry requires `model`"
    stored = align_factors(settings.stored, context.attributes)
    extents, intents, model = (
        assign_to_factors(context, stored, progress),
        stored.intents,
        stored.model,
    )
    if context.steps > 1:
        factors = _make_graded_factorization(context, extents, stored)
    elif model is None or stored.is_exact:
        factors = replace(make_factorization(context, extents, intents), model=model)
    else:
        from mrbfa.factors.approximate.assignment import make_approximate_factorization

        factors = make_approximate_factorization(context, extents, intents, model)
    progress(1.0)
    _, diagnostics = resolve_exclusive_lists(context, settings.exclusive)
    return replace(factors, origins=np.arange(len(stored)), diagnostics=diagnostics)


def align_factors(factors: Factorization, attributes: Names) -> Factorization:
    """Return `factors` over `attributes`, which include those of every intent.

    An attribute that `factors` lacks has a weight of 0.
    """
    if attributes == factors.attributes:
        return factors
    indices = {name: index for index, name in enumerate(factors.attributes)}
    columns = np.array([indices.get(name, -1) for name in attributes], np.int64)
    intents, model = factors.intents.copy(), factors.model
    intents.resize(len(factors), len(factors.attributes) + 1)  # an empty column, for the index -1
    if model and model.rates:
        arrays = {
            name: np.append(getattr(model.rates, name), value)[columns]
            for name, value in _IGNORED_RATES.items()
        }
        model = replace(model, rates=replace(model.rates, **arrays))
    if model:
        positions = {column: position for position, column in enumerate(columns.tolist())}
        lists = (item for item in model.exclusive if positions.keys() >= set(item))
        model = replace(
            model, exclusive=tuple(tuple(map(positions.__getitem__, item)) for item in lists)
        )
    return replace(
        factors, attributes=attributes, intents=intents[:, columns].sorted_indices(), model=model
    )


def _make_graded_factorization(
    context: Context, extents: csc_array, stored: Factorization
) -> Factorization:
    """Return `stored` with `extents`, and the cells of `context` that each factor first reaches."""
    factors = replace(stored, objects=context.objects, ones=context.ones)
    factors = replace(
        factors, extents=extents.sorted_indices(), gains=np.zeros(len(stored), np.int64)
    )
    cell_numbers = csr_array(
        (np.arange(1, context.ones + 1), context.incidence.indices, context.incidence.indptr),
        context.shape,
    )
    is_covered = np.zeros(context.ones, np.bool_)
    for factor in range(len(factors)):
        rows, columns = (factors.get_members(factor, side) for side in ("object", "attribute"))
        cells = cell_numbers[rows][:, columns].tocoo()
        left = factors.get_levels(factor, "object")[cells.row].astype(np.int64)
        right = factors.get_levels(factor, "attribute")[cells.col]
        levels = (
            np.minimum(left, right) if stored.logic == "goedel" else left + right - stored.steps
        )
        reached = cells.data[levels >= context.incidence.data[cells.data - 1]] - 1
        factors.gains[factor] = np.count_nonzero(~is_covered[reached])
        is_covered[reached] = True
    return factors
