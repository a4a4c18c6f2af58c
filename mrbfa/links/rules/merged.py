"""Merged factors: remark 4 of Krmelova and Trnecka (CLA 2013)."""

import numpy as np

from mrbfa.core.arrays import IndexArray, group_indices, safe_divide
from mrbfa.core.row_sums import RowSummer
from mrbfa.core.sparse import get_row
from mrbfa.links.model import Concept, Endpoint, LinkSettings, LinkTable, MergedFactor
from mrbfa.links.rounding import round_values
from mrbfa.links.rules.common_sets import CommonSets


def merge_partners(
    links: LinkTable, target: Endpoint, common: CommonSets, settings: LinkSettings
) -> tuple[MergedFactor, ...]:
    """Merge the `target` factors of each `from` factor that has several `links`.

    The result has their intersection on the linked side and their union on the other. Its ratio
    comes from `common`. If `settings.direction` is "both", avoided partners are not merged.
    """
    kept = links.lift > 1 if settings.direction == "both" else slice(None)
    sources, targets = links.source[kept], links.target[kept]
    extents, intents = RowSummer(target.factors.extents.T), RowSummer(target.factors.intents)
    is_object_side = target.side == "object"
    merged = []
    for source, rows in group_indices(sources):
        if len(rows) < 2:
            continue
        partners = np.sort(targets[rows])
        extent = _find_shared_items(extents, partners, len(rows) if is_object_side else 1)
        intent = _find_shared_items(intents, partners, 1 if is_object_side else len(rows))
        overlap = np.isin(get_row(common.sets, source)[0], extent if is_object_side else intent)
        ratio = round_values(safe_divide(overlap.sum(), common.sizes[[source]], np.nan))
        merged.append(MergedFactor(source, partners, Concept(extent, intent), ratio.item()))
    return tuple(merged)


def _find_shared_items(sides: RowSummer, factors: IndexArray, min_count: int) -> IndexArray:
    items, counts = sides.sum_rows_sparse(factors, np.ones(len(factors)))
    return np.sort(items[counts >= min_count])
