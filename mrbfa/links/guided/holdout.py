"""Splitting objects into the half that guides factors and the half that tests them."""

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BoolArray, IndexArray
from mrbfa.core.context import Context


def make_holdout_mask(
    object_count: int, seed: int, clusters: IndexArray | None = None
) -> BoolArray:
    """Return a Boolean mask of shape (object_count,).

    True marks the random half of the objects that is reserved for hypothesis tests. `seed` fixes
    the split. With `clusters`, one code per object, whole clusters are reserved.
    """
    if clusters is not None:
        return make_holdout_mask(int(clusters.max(initial=-1)) + 1, seed)[clusters]
    return np.random.default_rng(seed).permutation(object_count) >= object_count // 2


def make_holdout_masks(
    tables: tuple[Context, Context],
    seeds: tuple[int | None, int | None],
    matches: csr_array | None = None,
) -> list[BoolArray | None]:
    """Return the holdout mask of each of `tables`, or None where its element of `seeds` is None.

    `matches` pairs the objects that both tables describe, which then fall in the same half.
    Swapping the two tables swaps the masks.
    """
    masks = [
        None if seed is None else make_holdout_mask(len(table.objects), seed, table.clusters)
        for table, seed in zip(tables, seeds, strict=True)
    ]
    leader = min((0, 1), key=lambda end: (tables[end].clusters is None, seeds[end] or 0))
    leading, following = masks[leader], masks[1 - leader]
    if matches is not None and leading is not None and following is not None:
        ends = matches.nonzero()
        following[ends[1 - leader]] = leading[ends[leader]]
    return masks
