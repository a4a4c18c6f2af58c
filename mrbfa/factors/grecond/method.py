"""GreConD: Belohlavek and Vychodil, J. Comput. Syst. Sci. 76 (2010).

Each factor grows from no attributes. Every attribute is tried, and the one whose concept covers
the most uncovered ones is added, the leftmost on a tie, until none improves the concept.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import hstack, vstack

from mrbfa.core.context import Context
from mrbfa.core.factorization import Factorization
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.factors.grecond.blocks import (
    cover_concepts,
    expand_columns,
    make_block_table,
    merge_columns,
    pack_blocks,
)
from mrbfa.factors.grecond.search import make_stop_condition, search_factors
from mrbfa.factors.grecond.threads import DEFAULT_THREAD_COUNT
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.factors.stopping import apply_stopping_rules


def factorize_grecond(
    context: Context,
    settings: FactorizeSettings,
    progress: ProgressCallback = ignore_progress,
    start: Factorization | None = None,
    *,
    threads: int = DEFAULT_THREAD_COUNT,
) -> Factorization:
    """Return greedy concepts of `context`, until it is covered or `settings` stop the search.

    The factors of `start`, concepts of the same table, come first and count towards every limit.
    `progress` receives the completed fraction. `threads` does not change the result.

    Raises:
        DiagnosticError: One factor's submatrix exceeds the size limit.
    """
    entries, groups = merge_columns(pack_blocks(context.incidence))
    table = make_block_table(entries, np.bincount(groups))
    stop_condition = make_stop_condition(settings, context.ones)
    if start is not None:
        cover_concepts(table, start.extents, start.intents, groups)
        stop_condition = make_stop_condition(settings, context.ones, start.covered, len(start))
    extents, intents, gains = search_factors(table, stop_condition, progress, threads)
    extents.resize(len(gains), len(context.objects))
    sides = extents.T, expand_columns(intents, groups)
    factorization = Factorization(context.objects, context.attributes, *sides, gains, context.ones)
    return apply_stopping_rules(
        factorization if start is None else _concatenate_factors(start, factorization), settings
    )


def _concatenate_factors(start: Factorization, remaining: Factorization) -> Factorization:
    return replace(
        start,
        extents=hstack([start.extents, remaining.extents], format="csc"),
        intents=vstack([start.intents, remaining.intents], format="csr"),
        gains=np.concatenate([start.gains, remaining.gains]),
    )
