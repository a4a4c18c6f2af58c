"""The residuals E = R − P of a relation, as an operator. E is dense and is never materialized.

Everything here counts in levels, so observed sums are whole numbers and exact.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import FloatArray, IndexArray
from mrbfa.core.block_sums import Summer, make_summer
from mrbfa.core.blocks import Matrix, iterate_blocks
from mrbfa.core.progress import ProgressCallback
from mrbfa.core.row_sums import RowSummer
from mrbfa.core.step_cache import get_or_compute_step
from mrbfa.core.workers import run_in_background
from mrbfa.links.statistics.max_entropy import fit_expected_counts, get_classes

NOISE = 1e-6  # a residual this small, relative to the counts, is rounding error


@dataclass(frozen=True, eq=False)
class Residuals:
    """E, oriented so that one end's n items are its rows. Each product is a sum over rows.

    Attributes:
        pairs: R, of shape (n, m).
        strata: The stratum code of each row, and of each column.
        class_numbers: `ExpectedCounts.row_classes` and `column_classes`.
        means: Q, in P = U Q Vᵀ.
        variances: Q for W, the matrix of each cell's variance under P.
        squared_norm: ‖E‖².
    """

    pairs: Summer
    strata: tuple[IndexArray, IndexArray]
    class_numbers: tuple[csr_array, csr_array]
    means: RowSummer
    variances: RowSummer
    squared_norm: float

    @cached_property
    def row_classes(self) -> RowSummer:
        """U, the (n, row classes) indicator matrix."""
        return RowSummer(_make_class_indicator(self.class_numbers[0], self.means.row_count))

    @cached_property
    def column_classes(self) -> RowSummer:
        """V, the (m, column classes) indicator matrix."""
        return RowSummer(_make_class_indicator(self.class_numbers[1], self.means.column_count))

    @cached_property
    def column_weights(self) -> FloatArray:
        """The column sums of W."""
        return self.sum_variances(np.ones(self.pairs.row_count))

    @cached_property
    def diagonal(self) -> FloatArray:
        """The diagonal of a square E."""
        observed = [block.diagonal(start) for block, start in iterate_blocks(self.pairs.matrix)]
        items = self.pairs.all_rows
        return np.asarray(np.concatenate(observed) - self.get_expected_cells(items, items))

    def sum_expected(self, rows: IndexArray, weights: FloatArray) -> FloatArray:
        """Return the sum of the `rows` of P, each multiplied by its element of `weights`."""
        return self.column_classes.multiply_vector(self.sum_expected_by_class(rows, weights))

    def sum_expected_by_class(self, rows: IndexArray, weights: FloatArray) -> FloatArray:
        """Return what each column class adds to `sum_expected(rows, weights)`."""
        return self.means.sum_all_rows(self.row_classes.sum_rows(rows, weights))

    def sum_variances(self, weights: FloatArray) -> FloatArray:
        """Return `weights @ W`."""
        class_sums = self.variances.sum_all_rows(self.row_classes.sum_all_rows(weights))
        return self.column_classes.multiply_vector(class_sums)

    def get_expected_cells(self, rows: IndexArray, columns: IndexArray) -> FloatArray:
        """Return P at each (`rows`, `columns`)."""
        row_classes = get_classes(self.class_numbers[0], rows, self.strata[1], columns)
        column_classes = get_classes(self.class_numbers[1], columns, self.strata[0], rows)
        cells = np.zeros(len(rows))
        if (has_class := (row_classes >= 0) & (column_classes >= 0)).any():
            cells[has_class] = self.means.matrix[row_classes[has_class], column_classes[has_class]]
        return cells


def fit_residuals(
    pairs: Matrix,
    listed: csr_array | None,
    strata: tuple[IndexArray, IndexArray],
    steps: int,
    progress: ProgressCallback,
) -> tuple[Residuals, Residuals]:
    """Return E and Eᵀ. The arguments are those of `fit_expected_counts`."""
    fit = partial(fit_expected_counts, pairs, listed, strata, steps, progress)
    with run_in_background(partial(make_summer, pairs.T)) as get_transposed:
        model = get_or_compute_step("expected counts", fit)
    classes = model.row_classes, model.column_classes
    forward = Residuals(
        make_summer(pairs),
        strata,
        classes,
        RowSummer(model.means),
        RowSummer(model.variances),
        model.squared_norm,
    )
    backward = Residuals(
        get_transposed(),
        strata[::-1],
        classes[::-1],
        RowSummer(model.means.T),
        RowSummer(model.variances.T),
        model.squared_norm,
    )
    return forward, backward


def _make_class_indicator(numbers: csr_array, class_count: int) -> csr_array:
    ones = np.ones(numbers.nnz, np.bool_)
    return csr_array((ones, numbers.data - 1, numbers.indptr), (numbers.shape[0], class_count))
