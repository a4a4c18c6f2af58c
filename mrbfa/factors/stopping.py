"""The stopping rules, which end a factorization before it covers every one."""

from dataclasses import replace
from math import ceil

import numpy as np

from mrbfa.core.description_length import select_factor_count_by_description_length
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.factorization import Factorization
from mrbfa.factors.registry import METHODS
from mrbfa.factors.settings import FactorizeSettings


def count_target_ones(ones: int, settings: FactorizeSettings) -> int:
    """Return how many of `ones` a search must cover under `settings`: all of them for "auto"."""
    return ones if settings.coverage == "auto" else ceil(settings.coverage * ones)


def apply_stopping_rules(
    factors: Factorization, settings: FactorizeSettings, min_count: int = 0
) -> Factorization:
    """Return the leading `factors` that `settings.coverage` and `settings.max_factors` keep.

    The first `min_count` always stay. The result has a diagnostic if ones remain uncovered.
    """
    count = min(len(factors), settings.max_factors or len(factors))
    if settings.coverage == "auto":
        count = select_factor_count_by_description_length(factors, count)
    elif settings.coverage < 1:
        covered = np.cumsum(np.append(0, factors.gains))
        count = min(count, int(np.searchsorted(covered, count_target_ones(factors.ones, settings))))
    count = max(count, min_count)
    is_truncated = count < len(factors)
    kept = _truncate_factors(factors, count) if is_truncated else factors
    diagnostic = _diagnose_stop(kept, settings, is_truncated)
    if diagnostic is None or diagnostic in kept.diagnostics:
        return kept
    return replace(kept, diagnostics=(*kept.diagnostics, diagnostic))


def _truncate_factors(factors: Factorization, count: int) -> Factorization:
    return replace(
        factors,
        extents=factors.extents[:, :count],
        intents=factors.intents[:count],
        gains=factors.gains[:count],
        origins=None if factors.origins is None else factors.origins[:count],
        guided_count=min(factors.guided_count, count),
    )


def _diagnose_stop(
    kept: Factorization, settings: FactorizeSettings, is_truncated: bool
) -> Diagnostic | None:
    if kept.covered == kept.ones:
        return None
    counts = {"factor_count": len(kept), "covered": kept.covered, "ones": kept.ones}
    if len(kept) == settings.max_factors:
        setting = "max_factors"
    elif settings.coverage == "auto" and is_truncated:
        return (
            Diagnostic("compression_ended", counts) if len(kept) else Diagnostic("no_compression")
        )
    elif kept.covered >= count_target_ones(kept.ones, settings):
        setting = "coverage"
    elif settings.min_objects > 1 and "min_objects" in METHODS[settings.method].options:
        setting = "min_objects"
    else:
        return None
    return Diagnostic("search_stopped", {"setting": setting, **counts})
