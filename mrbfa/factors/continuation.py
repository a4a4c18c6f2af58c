"""`model` under a searching method: keeps stored factors, unless the data has changed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.context import Context
from mrbfa.core.factorization import Factorization
from mrbfa.core.known_cells import KnownCells
from mrbfa.core.progress import ProgressCallback, scale_progress
from mrbfa.core.sparse import get_row
from mrbfa.factors.constraints import (
    list_broken_constraints,
    resolve_attribute_lists,
    resolve_constraints,
)
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.factors.stored import align_factors, factorize_stored

type WarmMethod = Callable[..., Factorization]

_SEARCH_PROGRESS = 0.8


def continue_stored_factors(
    method: WarmMethod, context: Context, settings: FactorizeSettings, progress: ProgressCallback
) -> Factorization:
    """Return what `method` finds in `context` from `settings.stored`, reporting `progress`.

    `context` has every attribute of a stored factor. The search does not see the cells in
    `settings.earlier_deviations`: a search that resumed on them would change the factors although
    the data is the same. If no intent changes, the stored rates stay too.
    """
    assert settings.stored is not None
    stored, masked = align_factors(settings.stored, context.attributes), settings.earlier_deviations
    if masked is None:
        return _search_from_stored(method, context, settings, stored.intents, progress)
    search_progress = scale_progress(progress, 0, _SEARCH_PROGRESS)
    factors = _search_from_stored(
        method, _mask_cells(context, masked), settings, stored.intents, search_progress
    )
    if (applied := _reuse_rates(context, settings, stored, factors)) is not None:
        return applied
    return _refit_rates(
        method, context, settings, factors, scale_progress(progress, _SEARCH_PROGRESS, 1)
    )


def _search_from_stored(
    method: WarmMethod,
    context: Context,
    settings: FactorizeSettings,
    intents: csr_array,
    progress: ProgressCallback,
) -> Factorization:
    """A typed factor that equals one of the stored `intents` continues it."""
    fixed, stored_count = (
        resolve_attribute_lists(context, settings.intents, "factors"),
        intents.shape[0],
    )
    by_intent = {get_row(intents, row)[0].tobytes(): row for row in reversed(range(stored_count))}
    fixed_origins = [
        by_intent.pop(get_row(fixed, row)[0].tobytes(), -1) for row in range(fixed.shape[0])
    ]
    others = np.setdiff1d(np.arange(stored_count), fixed_origins)
    factors = method(context, settings, progress, stored_intents=intents[others])
    origins = np.append(others, -1)[
        np.full(len(factors), -1) if factors.origins is None else factors.origins
    ]
    origins[: len(fixed_origins)] = fixed_origins
    return replace(factors, origins=origins)


def _mask_cells(context: Context, cells: csr_array) -> Context:
    """Return `context` in which `cells` are unknown."""
    if not cells.nnz:
        return context
    if context.known is None or context.known.stores_unknown:
        unknown = cells + context.known.cells if context.known else cells
        known = KnownCells.from_cells(unknown.sorted_indices(), are_unknown=True)
    else:
        known = KnownCells.from_cells(
            (context.known.cells > cells).sorted_indices(), are_unknown=False
        )
    return replace(context, incidence=(context.incidence > cells).sorted_indices(), known=known)


def _reuse_rates(
    context: Context, settings: FactorizeSettings, stored: Factorization, factors: Factorization
) -> Factorization | None:
    """Return `stored` applied to `context`, if `factors` equal it and the limits still hold."""
    old, new = stored.model, factors.model
    if old is None or new is None or (old.rates is None) != (new.rates is None):
        return None
    assert factors.origins is not None
    if (
        not np.array_equal(factors.origins, np.arange(len(stored)))
        or (factors.intents != stored.intents).nnz
    ):
        return None
    stored = replace(stored, model=replace(new, rates=old.rates))
    applied = factorize_stored(context, replace(settings, stored=stored))
    if list_broken_constraints(
        resolve_constraints(context, settings), applied.extents, applied.intents
    ):
        return None
    return replace(applied, diagnostics=factors.diagnostics)


def _refit_rates(
    method: WarmMethod,
    context: Context,
    settings: FactorizeSettings,
    factors: Factorization,
    progress: ProgressCallback,
) -> Factorization:
    """Return the intents of `factors` with rates and extents fitted to all of `context`."""
    assert factors.origins is not None
    kept = np.arange(len(factors))
    while len(kept):
        intents = tuple(tuple(factors.intent(factor)) for factor in kept.tolist())
        fitted = method(
            context, replace(settings, intents=intents, max_factors=len(kept)), progress
        )
        # Typed factors are exempt from `min_objects`, but only the user's own may stay so.
        is_valid = (np.diff(fitted.extents.indptr) >= settings.min_objects) | (
            kept < len(settings.intents)
        )
        if is_valid.all():
            return replace(fitted, origins=factors.origins[kept])
        kept = kept[is_valid]
    fitted = method(context, settings, progress)
    return replace(fitted, origins=np.full(len(fitted), -1))
