"""Factor profiles: each attribute's share among a factor's members and among everyone else."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import FloatArray, IndexArray, Int64Array, safe_divide
from mrbfa.core.context import Context
from mrbfa.core.factorization import Factorization

_SHARE_SMOOTHING = 0.02  # keeps an attribute that no other object has from scoring infinity


class Profile(NamedTuple):
    """Shares of ones on known cells, NaN where none is known. With grades, mean grades from 0 to 1.

    Attributes:
        inside: For each attribute, its share among the factor's members.
        outside: Its share among all other objects.
    """

    inside: FloatArray
    outside: FloatArray

    @property
    def contrast(self) -> FloatArray:
        """How strongly each attribute sets the members apart; not positive if it does not."""
        # The log ratio alone would favour rare attributes, and the difference popular ones.
        ratio = (self.inside + _SHARE_SMOOTHING) / (self.outside + _SHARE_SMOOTHING)
        return np.nan_to_num(self.inside * np.log(ratio))


def count_known_cells(context: Context, objects: IndexArray | None = None) -> Int64Array:
    """Return the number of known cells in each column of `context`, among `objects` or all."""
    row_count = context.shape[0] if objects is None else len(objects)
    if context.known is None:
        return np.full(context.shape[1], row_count, np.int64)
    cells = context.known.group_cells if objects is None else context.known.group_cells[objects]
    counts = np.bincount(cells.indices, minlength=cells.shape[1])[context.known.group_indices]
    return row_count - counts if context.known.stores_unknown else counts


def iterate_profiles(
    context: Context, factors: Factorization, indices: range | list[int]
) -> Iterator[Profile]:
    """Yield the profile, over all attributes of `context`, of each of `factors` in `indices`."""
    total_sums, total_known = _sum_columns(context.incidence), count_known_cells(context)
    for factor in indices:
        members = factors.get_members(factor, "object")
        sums, known = _sum_columns(context.incidence[members]), count_known_cells(context, members)
        yield Profile(
            safe_divide(sums, known * context.steps, np.nan),
            safe_divide(total_sums - sums, (total_known - known) * context.steps, np.nan),
        )


def _sum_columns(matrix: csr_array) -> FloatArray:
    weights = None if matrix.dtype == np.bool_ else matrix.data
    return np.bincount(matrix.indices, weights, matrix.shape[1]).astype(np.float64)
