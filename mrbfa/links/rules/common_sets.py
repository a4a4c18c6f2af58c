"""Common sets and ratios: the paper's rule (Krmelova and Trnecka 2013), with shares and grades."""

from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from math import ceil, lcm

import numpy as np
from scipy.sparse import csr_array, vstack

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.block_sums import Summer, make_summer
from mrbfa.core.blocks import BlockMatrix, iterate_rows
from mrbfa.core.context import Context
from mrbfa.core.factorization import Logic
from mrbfa.core.progress import ProgressCallback, ignore_progress, scale_progress
from mrbfa.core.row_sums import get_weighted_row, multiply_to_dense
from mrbfa.core.sparse import stack_rows
from mrbfa.factors.cover import intersect_rows
from mrbfa.links.model import Endpoint, LinkSettings, RelationInput


@dataclass(frozen=True, eq=False)
class CommonSets:
    """The common set of each `from` factor, in levels out of `steps`."""

    sets: csr_array  # factors × the relation's columns
    sizes: Int64Array  # sums of levels: the denominators of the ratios
    steps: int


def compute_common_sets(
    relation: RelationInput,
    source: Endpoint,
    target: Endpoint,
    settings: LinkSettings,
    progress: ProgressCallback,
) -> CommonSets:
    """Return the common set along `relation` of each `source` factor, under `settings.share`.

    `target` sets the number of levels only. `progress` receives the completed fraction.
    """
    pairs, factors = relation.pairs, source.factors
    steps = lcm(pairs.steps, factors.steps, target.factors.steps)
    sides = source.sides
    if relation.same:
        # A member with no counterpart stays in the common set, and lies outside every partner.
        levels = _rescale_levels(sides, factors.steps, steps) if steps > 1 else sides
        return CommonSets((levels @ pairs.incidence).sorted_indices(), _sum_levels(levels), steps)
    if steps > 1:
        sets = _find_graded_sets(
            _rescale_levels(sides, factors.steps, steps), pairs, steps, factors.logic, progress
        )
    elif settings.share == 1 and not isinstance(pairs.incidence, BlockMatrix):
        sets = intersect_rows(sides, pairs.incidence)
    else:
        sets = _find_shared_sets(sides, make_summer(pairs.incidence), settings.share, progress)
    sizes = _sum_levels(sets)
    if relation.skipped is not None:
        # An attribute that no object has stays in the common set, outside every partner.
        skipped = RelationInput(relation.skipped)
        sizes += compute_common_sets(skipped, source, target, settings, ignore_progress).sizes
    return CommonSets(sets, sizes, steps)


def compute_overlaps(
    common: CommonSets, sides: csr_array, steps: int, progress: ProgressCallback
) -> Int64Array:
    """Return Σ min(common set, side) for each of `common` and each row of `sides`.

    These are the numerators of the ratios. `steps` is the highest level of `sides`.
    """
    overlaps = np.zeros((len(common.sizes), sides.shape[0]), np.int64)
    # min(a, b) is the number of levels that both reach, and the sides have few levels.
    sets, level_width = common.sets, common.steps // steps
    for level in range(steps if sets.nnz else 0):
        clipped = np.clip(sets.data.astype(np.int32) - level * level_width, 0, level_width)
        layer = csr_array((clipped, sets.indices, sets.indptr), sets.shape)
        stage = scale_progress(progress, level / steps, (level + 1) / steps)
        overlaps += multiply_to_dense(layer, sides > level, stage).astype(np.int64)
    return overlaps


def _rescale_levels(levels: csr_array, steps: int, new_steps: int) -> csr_array:
    return levels.astype(np.int32) * (new_steps // steps)


def _sum_levels(sets: csr_array) -> Int64Array:
    return np.asarray(sets.sum(axis=1), np.int64)


def _find_shared_sets(
    sides: csr_array, pairs: Summer, share: Fraction, progress: ProgressCallback
) -> csr_array:
    rows: list[IndexArray] = []
    for factor in range(sides.shape[0]):
        members, weights = get_weighted_row(sides, factor)
        items, counts = pairs.sum_rows_sparse(members, weights)
        shared = np.sort(items[counts >= ceil(share * len(members))])
        rows.append(shared if len(members) else np.arange(pairs.column_count, dtype=np.int32))
        progress((factor + 1) / sides.shape[0])
    return stack_rows(rows, pairs.column_count)


def _find_graded_sets(
    sides: csr_array, pairs: Context, steps: int, logic: Logic, progress: ProgressCallback
) -> csr_array:
    """Return common(y) = min over x of side(x) → R(x, y), one level of members at a time."""
    rows = [csr_array((0, pairs.shape[1]), dtype=np.int32)]
    for factor in range(sides.shape[0]):
        members, levels = get_weighted_row(sides, factor)
        common = np.full(pairs.shape[1], steps, np.int32)
        for level in np.unique(levels).astype(int).tolist():
            blocks = iterate_rows(pairs.incidence, members[levels == level])
            minima = reduce(np.minimum, (_get_column_minima(block) for _, block in blocks))
            minima *= steps // pairs.steps
            implied = minima if logic == "goedel" else steps - level + minima
            np.minimum(common, implied, out=common, where=minima < level)
        rows.append(csr_array(common[None]))
        progress((factor + 1) / sides.shape[0])
    return vstack(rows, format="csr")


def _get_column_minima(rows: csr_array) -> IndexArray:
    """Return the minimum level of each column of `rows`."""
    is_full = np.bincount(rows.indices, minlength=rows.shape[1]) == rows.shape[0]
    minima = np.where(is_full, np.iinfo(np.uint8).max, 0).astype(np.int32)
    is_kept = is_full[rows.indices]
    np.minimum.at(minima, rows.indices[is_kept], rows.data[is_kept])
    return minima
