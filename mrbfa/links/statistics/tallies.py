"""A side's scores on very many items, as a few groups of items that share each score.

Items of one class have the same expected count, so those with the same observed count are alike.
"""

from typing import NamedTuple

import numpy as np

from mrbfa.core.arrays import FloatArray, IndexArray, NumberArray
from mrbfa.core.jit import jit_kernel
from mrbfa.core.row_sums import RowSummer
from mrbfa.links.statistics.residuals import Residuals
from mrbfa.links.statistics.sample import Sample
from mrbfa.links.statistics.sides import SideSet, Units

MIN_TALLIED_ITEMS = 2**14


class ItemGroups(NamedTuple):
    """Groups of items of one end.

    Attributes:
        strata: The stratum code of each group.
        sizes: Its number of items.
    """

    strata: IndexArray
    sizes: FloatArray


class ScoreTally:
    """Groups the columns of `residuals`, which are `units`, by class and observed count.

    No pair has a level above `max_pair_level`.
    """

    def __init__(self, residuals: Residuals, units: Units, max_pair_level: int) -> None:
        numbers = residuals.class_numbers[1].toarray()[:, 0]
        # A column with no pair has no class, so each stratum gets one more, which expects 0.
        class_count = residuals.means.column_count
        self._classes = np.where(numbers, numbers - 1, class_count + units.strata).astype(np.int32)
        self._strata = np.zeros(class_count + len(units.sizes), np.int32)
        self._strata[self._classes] = units.strata
        self._pairs, self._max_pair_level = residuals.pairs, max_pair_level

    def count_pairs(self, members: IndexArray, levels: FloatArray) -> NumberArray:
        """Return each item's pairs with `members`, weighted by their `levels`."""
        is_small = levels.sum() * self._max_pair_level < 2**16
        if not (is_small and isinstance(self._pairs, RowSummer)):
            return self._pairs.sum_rows(members, levels)
        # A quarter of the size of floats, so that far more of it stays in the processor's cache.
        self._pairs.add_rows(members, levels, counts := np.zeros(len(self._classes), np.uint16))
        return counts

    def group_items(
        self, observed: NumberArray, class_sums: FloatArray
    ) -> tuple[FloatArray, FloatArray, ItemGroups] | None:
        """Return each group's `observed` count and its element of `class_sums`, and the groups.

        Returns None if there could be more groups than items.
        """
        shape = int(observed.max()) + 1, len(self._strata)
        if shape[0] * shape[1] > len(observed):
            return None
        _count_cells(observed, self._classes, sizes := np.zeros(shape, np.int32))
        counts, classes = cells = np.nonzero(sizes)
        expected = np.pad(class_sums, (0, shape[1] - len(class_sums)))[classes]
        groups = ItemGroups(self._strata[classes], sizes[cells].astype(np.float64))
        return counts.astype(np.float64), expected, groups


def make_score_tally(sample: Sample, end: int, opposite: SideSet) -> ScoreTally | None:
    """Return the tally of the items `opposite` to `end` of `sample`, if they are many and alike."""
    residuals = sample.residuals[end]
    units, has_one_class = opposite.units, residuals.class_numbers[1].shape[1] == 1
    are_alike = has_one_class and units.clusters is None and not opposite.unknown.nnz
    is_useful = are_alike and len(units) > MIN_TALLIED_ITEMS
    return ScoreTally(residuals, units, sample.steps) if is_useful else None


@jit_kernel
def _count_cells(observed: NumberArray, classes: IndexArray, sizes: IndexArray) -> None:
    for item in range(len(classes)):
        sizes[np.uint32(observed[item]), np.uint32(classes[item])] += 1
