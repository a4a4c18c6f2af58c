"""Choosing which thresholds of an ordinal column the factors may use.

Thresholds imply each other, so a factor could gain from that alone. The search therefore sees each
ordinal column as a few disjoint attributes, such as `score<=3` and `score>=4`.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from mrbfa.core.arrays import BoolArray, FloatArray, Int64Array, safe_divide
from mrbfa.core.context import Context
from mrbfa.core.sparse import get_row

_MAX_SAMPLE_ROWS, _MAX_PARTNERS = 4000, 1000
_CHANCE_CHI_SQUARE = 12.0  # a weaker association says nothing about a threshold


class ThresholdChooser:
    """Chooses among the attributes of the columns of one context."""

    def __init__(self, context: Context, source_columns: Int64Array) -> None:
        self.context, self.source_columns = context, source_columns
        self.rows = np.random.default_rng(0).permutation(context.shape[0])[:_MAX_SAMPLE_ROWS]

    @cached_property
    def _by_column(self) -> csc_array:
        return self.context.incidence.tocsc()

    @cached_property
    def _sample(self) -> csc_array:
        return self.context.incidence[self.rows].tocsc()

    @cached_property
    def _partners(self) -> tuple[Int64Array, NDArray[np.float32]]:
        """The most balanced attributes, sorted by source column, and their cells in the sample."""
        imbalances = np.abs(np.diff(self._sample.indptr) - len(self.rows) / 2)
        indices = np.argsort(imbalances, kind="stable")[:_MAX_PARTNERS]
        indices = indices[np.argsort(self.source_columns[indices], kind="stable")]
        return indices, self._sample[:, indices].toarray().astype(np.float32)

    def compute_weights(self, indices: list[int], is_required: BoolArray) -> FloatArray:
        """Return the weight of each attribute at `indices`, all of one single-valued column.

        The weight is 0 for a threshold that is left out. Those that are `is_required`, by index of
        the context, stay. If they overlap, they share the weight of one attribute.
        """
        extents = [get_row(self._by_column, index)[0] for index in indices]
        if np.unique_counts(np.concatenate(extents)).counts.max(initial=1) == 1:
            return np.ones(len(indices))
        weights, ones_by_object = np.zeros(len(indices)), np.zeros(self.context.shape[0], np.int32)
        for offset in np.lexsort((-self._score_thresholds(indices), ~is_required[indices])):
            if is_required[indices[offset]] or not ones_by_object[extents[offset]].any():
                weights[offset] = 1
                ones_by_object[extents[offset]] += 1
        return weights / max(int(ones_by_object.max()), 1)

    def _score_thresholds(self, indices: list[int]) -> FloatArray:
        """Return each attribute's association with other columns, or else its balance."""
        partners, partner_cells = self._partners
        is_known = np.ones(len(self.rows), np.float32)
        if known := self.context.known:
            is_listed = known.group_cells[:, [known.group_indices[indices[0]]]].toarray()[
                self.rows, 0
            ]
            is_known *= is_listed != known.stores_unknown
        cells = self._sample[:, indices].T.astype(np.float32)
        count = max(float(is_known.sum()), 1.0)
        shares, partner_shares = cells.sum(axis=1) / count, is_known @ partner_cells / count
        covariances = cells @ partner_cells / count - np.outer(shares, partner_shares)
        variances = np.outer(shares * (1 - shares), partner_shares * (1 - partner_shares))
        # The added variance keeps a few coinciding ones from looking like a strong association.
        chi_squares = safe_divide(count * covariances**2, variances + 1 / count, 0.0)
        columns = self.source_columns[partners]
        chi_squares[:, columns == self.source_columns[indices[0]]] = 0
        starts = np.flatnonzero(np.diff(columns, prepend=-1))
        excess = np.maximum.reduceat(chi_squares, starts, axis=1) - _CHANCE_CHI_SQUARE
        return np.asarray(np.linalg.norm(np.maximum(excess, 0), 4, axis=1) + shares * (1 - shares))
