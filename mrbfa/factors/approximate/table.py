"""The sparse form in which the kernels read a table."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BoolArray, FloatArray, IndexArray, Int64Array
from mrbfa.core.context import Context
from mrbfa.core.known_cells import KnownCells
from mrbfa.core.sparse import get_csr_arrays
from mrbfa.factors.approximate.thresholds import ThresholdChooser


class CellLists(NamedTuple):
    """The listed cells of each row (or column): its ones, and the rarer kind of its other cells.

    If `unlisted_are_zeros`, a listed cell that is not a one is unknown. Otherwise it is a zero,
    and the unlisted cells are unknown.
    """

    starts: Int64Array
    indices: IndexArray
    is_one: BoolArray
    unlisted_are_zeros: bool


def list_cells(incidence: csr_array, known: KnownCells | None) -> CellLists:
    """Return the rows of the (n, m) `incidence`, whose known cells are `known`, as lists."""
    if known is None:
        return CellLists(*get_csr_arrays(incidence), np.ones(incidence.nnz, np.bool_), True)
    codes = 2 * incidence.astype(np.int8) + known.cells.astype(np.int8)
    codes.sort_indices()
    return CellLists(*get_csr_arrays(codes), codes.data >= 2, known.stores_unknown)


@dataclass(frozen=True, eq=False)
class Table:
    """An (n, m) table with what the search needs to know about its attributes.

    Attributes:
        rows: The cells by row, apart from those of attributes with a weight of 0.
        ones: The (m,) number of ones of each attribute, in the whole context.
        known_counts: The (m,) number of its known cells.
        source_columns: (m,). Attributes scaled from one single-valued column share a number.
        is_scaled: (m,). True for the attributes of a single-valued column.
        is_categorical: (m,). True for those that count in full, of which no object has two.
        weights: The (m,) weight of each attribute's log-likelihood.
    """

    rows: CellLists
    ones: Int64Array
    known_counts: Int64Array
    source_columns: Int64Array
    is_scaled: BoolArray
    is_categorical: BoolArray
    weights: FloatArray

    @classmethod
    def from_context(cls, context: Context, initial_intents: csr_array) -> Self:
        """Return the table of `context`, in which the attributes of `initial_intents` all count."""
        attribute_count = context.shape[1]
        groups = defaultdict(list)
        for index, attribute in enumerate(context.attribute_definitions or ()):
            if attribute.is_single_valued:
                groups[attribute.column].append(index)
        source_columns, weights = np.arange(attribute_count), np.ones(attribute_count)
        is_scaled, is_required = np.zeros((2, attribute_count), np.bool_)
        is_required[initial_intents.indices] = True
        for indices in groups.values():
            source_columns[indices], is_scaled[indices] = indices[0], True
        chooser = ThresholdChooser(context, source_columns)
        for indices in groups.values():
            weights[indices] = chooser.compute_weights(indices, is_required)
        rows = list_cells(context.incidence, context.known)
        ones = np.bincount(rows.indices[rows.is_one], minlength=attribute_count)
        known_counts = np.bincount(rows.indices, minlength=attribute_count)
        if rows.unlisted_are_zeros:
            known_counts = context.shape[0] - (known_counts - ones)
        if not weights.all():
            is_kept = (weights > 0)[rows.indices]
            starts = np.append(0, np.cumsum(is_kept))[rows.starts]
            rows = CellLists(
                starts, rows.indices[is_kept], rows.is_one[is_kept], rows.unlisted_are_zeros
            )
        is_categorical = is_scaled & (weights == 1)
        return cls(rows, ones, known_counts, source_columns, is_scaled, is_categorical, weights)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of objects and the number of attributes."""
        return len(self.rows.starts) - 1, len(self.weights)

    @cached_property
    def row_indices(self) -> IndexArray:
        """The row of each listed cell."""
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), np.diff(self.rows.starts))

    @property
    def columns(self) -> CellLists:
        """The cells, by column."""
        return self._transpose[0]

    @property
    def column_order(self) -> Int64Array:
        """For each cell of `columns`, its offset in `rows`."""
        return self._transpose[1]

    @cached_property
    def _transpose(self) -> tuple[CellLists, Int64Array]:
        offsets = self._wrap_values(np.arange(len(self.rows.indices))).tocsc()
        is_one = self.rows.is_one[offsets.data]
        columns = CellLists(*get_csr_arrays(offsets), is_one, self.rows.unlisted_are_zeros)
        return columns, offsets.data

    def select_rows(self, indices: Int64Array) -> Self:
        """Return the table of the rows at `indices`."""
        cells = self._wrap_values(self.rows.is_one)[indices]
        rows = CellLists(*get_csr_arrays(cells), cells.data, self.rows.unlisted_are_zeros)
        return replace(self, rows=rows)

    def _wrap_values(self, values: Int64Array | BoolArray) -> csr_array:
        return csr_array((values, self.rows.indices, self.rows.starts), shape=self.shape)
