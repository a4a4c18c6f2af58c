"""The selected effects as terms of a regression, and a rectangle's residuals given them.

A term for sides a and b adds δ·W∘(ãb̃ᵀ) to the expected counts, where ã and b̃ are the centered
sides and W holds the cell variances. That is one Newton step of the logistic model with a term per
rectangle. It has a closed-form fit, and applying it costs (rows + columns) × terms, however many
membership patterns there are.
"""

from collections.abc import Collection
from dataclasses import dataclass
from math import inf, log

import numpy as np

from mrbfa.core.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    Int64Array,
    safe_divide,
    sum_products,
)
from mrbfa.core.jit import jit_kernel
from mrbfa.links.findings.candidates import Rectangle
from mrbfa.links.statistics.sample import Sample
from mrbfa.links.statistics.tails import solve_linear_system

MAX_BACKFIT_ITERATIONS = 12
BACKFIT_TOLERANCE = 0.05  # in standard errors of a coefficient
RIDGES = (1e-9, 1e-3, 0.1, 1.0)  # on the correlations of terms, which may be collinear

type Pair[T] = tuple[T, T]  # the `from` end's, then the `to` end's
type Masks = Pair[BoolArray | None]  # None is all items


@dataclass(frozen=True, eq=False)
class Term:
    """One regressor.

    Attributes:
        owners: The selected rectangle that it stands for, or the two whose intersection it is.
        centered: ã and b̃.
        known: The items whose membership is known.
        statistic: ãᵀEb̃.
    """

    owners: tuple[Rectangle, ...]
    centered: Pair[FloatArray]
    known: Masks
    statistic: float


@dataclass(frozen=True, eq=False)
class Fit:
    """Each term's δ, which is 0 if it is excluded, and offsets that restore the margins."""

    coefficients: FloatArray
    offsets: Pair[FloatArray]


@dataclass(frozen=True, eq=False)
class Measurement:
    """A rectangle against the residuals of a `Fit`. Each array of a pair has one value per item.

    Attributes:
        known: The items whose membership of the rectangle's side is known.
        counted: The items that take part in the test.
        levels: The sides' levels, which are 0 outside `counted`.
        centered: ã and b̃.
        scores: The residual sums, given the terms, of each item over the centered opposite side.
        variances: Their variances under the null model.
        statistic: The rectangle's excess, given the terms.
        observed: Its number of pairs.
        marginal_statistic: Its excess without the terms: observed less expected.
        information: The variance of `statistic` if cells were independent.
        cross_products: The inner product, under W, of ãb̃ᵀ with each term.
    """

    rectangle: Rectangle
    known: Masks
    counted: Masks
    levels: Pair[FloatArray]
    centered: Pair[FloatArray]
    scores: Pair[FloatArray]
    variances: Pair[FloatArray]
    statistic: float
    observed: float
    marginal_statistic: float
    information: float
    cross_products: FloatArray

    @property
    def log_lift(self) -> float:
        """The logarithm of the lift without the terms."""
        return compute_log_lift(self.observed, self.marginal_statistic)


class EffectModel:
    """The terms selected so far for `sample`."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.units = sample.sides[0].units, sample.sides[1].units
        self.terms: list[Term] = []
        self.gram = np.zeros((0, 0))
        self._fits: dict[tuple[Rectangle, ...], Fit] = {}
        self._matrices = [np.zeros((len(units), 0)) for units in self.units]
        self._zeros = np.zeros(len(self.units[0])), np.zeros(len(self.units[1]))

    def add_term(self, owners: tuple[Rectangle, ...], measurement: Measurement) -> None:
        """Add a term for `owners`, from a `measurement` taken since the terms last changed."""
        if measurement.information <= 0:
            return
        self.terms.append(
            Term(owners, measurement.centered, measurement.known, measurement.marginal_statistic)
        )
        self._fits.clear()
        products = measurement.cross_products[:, None]
        self.gram = np.block([[self.gram, products], [products.T, measurement.information]])
        pairs = zip(self._matrices, measurement.centered, strict=True)
        self._matrices = [np.column_stack(pair) for pair in pairs]

    def remove_terms(self, owner: Rectangle) -> None:
        """Remove every term that involves `owner`."""
        kept = self._find_terms_without([owner])
        self._fits.clear()
        self.terms = [self.terms[index] for index in kept]
        self.gram = self.gram[np.ix_(kept, kept)]
        self._matrices = [matrix.take(kept, axis=1) for matrix in self._matrices]

    def make_empty_fit(self) -> Fit:
        """Return the fit that excludes every term."""
        return Fit(np.zeros(len(self.terms)), self._zeros)

    def fit_terms(self, *excluded: Rectangle) -> Fit:
        """Return the weighted least-squares fit of the terms that involve none of `excluded`."""
        if excluded not in self._fits:
            self._fits = {excluded: self._solve_terms(excluded)}
        return self._fits[excluded]

    def _solve_terms(self, excluded: Collection[Rectangle]) -> Fit:
        fit, kept = self.make_empty_fit(), self._find_terms_without(excluded)
        if not len(kept):
            return fit
        scales = np.sqrt(self.gram.diagonal()[kept])
        correlations = self.gram[np.ix_(kept, kept)] / np.outer(scales, scales)
        statistics = np.array([term.statistic for term in self.terms])
        # If W is near a product of row and column weights, centered terms leave the margins alone.
        is_product = self.sample.same or (
            self.sample.listed is None and not any(units.is_stratified for units in self.units)
        )
        targets = statistics
        for _ in range(MAX_BACKFIT_ITERATIONS):
            coefficients = _solve_with_ridge(correlations, targets[kept] / scales) / scales
            change = np.abs((coefficients - fit.coefficients[kept]) * scales).max()
            fit.coefficients[kept] = coefficients
            if is_product or change < BACKFIT_TOLERANCE:
                break
            fit, offset_products = self._refit_offsets(fit)
            targets = statistics - offset_products
        return fit

    def measure_rectangle(
        self, rectangle: Rectangle, fit: Fit | None = None, restriction: Masks = (None, None)
    ) -> Measurement:
        """Return the measurement of `rectangle` given any `fit`, on the items in `restriction`."""
        fit = fit or self.make_empty_fit()
        known = [
            _exclude_items(restriction[end], rectangle[end].unknown, len(self.units[end]))
            for end in (0, 1)
        ]
        scales, information_scale = np.ones(len(self.terms)), 1.0
        if self.sample.same:
            known = [intersect_masks(*known)] * 2
            # W spreads a total of n over n × n cells, but two sides see their known items only.
            scales = np.array([_get_inverse_share(known[0], term.known[0]) for term in self.terms])
            information_scale = _get_inverse_share(known[0], None)
        counted, levels, centered = [], [], []
        for end, units in enumerate(self.units):
            mask = _exclude_items(known[end], rectangle[1 - end].leaked, len(units))
            dense = rectangle[end].get_dense_levels(len(units))
            counted.append(mask)
            levels.append(dense if mask is None else dense * mask)
            centered.append(units.center_side(levels[end], mask))
        scores, variances = [], []
        scaled_fit = Fit(fit.coefficients * scales, fit.offsets)
        for end in (0, 1):
            # E has zero margins, so the sparse levels give the same sums as the centered ones.
            is_sparse, opposite = counted[1 - end] is None, self.sample.residuals[1 - end]
            rows, weights = opposite.pairs.all_rows, centered[1 - end]
            if is_sparse:
                rows, weights = rectangle[1 - end].members, rectangle[1 - end].levels.astype(float)
            counts = opposite.pairs.sum_rows(rows, weights)
            residuals = opposite.sum_expected(rows, weights)
            np.subtract(counts, residuals, out=residuals)
            if end:
                counts = counts if is_sparse else opposite.pairs.sum_all_rows(levels[0])
                observed = sum_products(counts, levels[1])
                marginal_statistic = sum_products(residuals, centered[1])
            fitted, item_variances, products = self._apply_terms(
                end, scaled_fit, centered[end], centered[1 - end]
            )
            # In place, since a new array of a million items costs more than the arithmetic.
            scores.append(np.subtract(residuals, fitted, out=residuals))
            variances.append(np.multiply(item_variances, information_scale, out=item_variances))
        return Measurement(
            rectangle,
            (known[0], known[1]),
            (counted[0], counted[1]),
            (levels[0], levels[1]),
            (centered[0], centered[1]),
            (scores[0], scores[1]),
            (variances[0], variances[1]),
            sum_products(scores[0], centered[0]),
            observed,
            marginal_statistic,
            sum_products(variances[0] * centered[0], centered[0]),
            products * scales,
        )

    def compute_correlations(self, measurement: Measurement) -> FloatArray:
        """Return the correlation of the rectangle of `measurement` with each term."""
        norms = np.sqrt(self.gram.diagonal() * measurement.information)
        return safe_divide(measurement.cross_products, norms, 0)

    def _find_terms_without(self, owners: Collection[Rectangle]) -> Int64Array:
        return np.flatnonzero([set(term.owners).isdisjoint(owners) for term in self.terms])

    def _refit_offsets(self, fit: Fit) -> tuple[Fit, FloatArray]:
        """Return `fit` after one backfitting pass, and the offsets' products with each term."""
        offsets, products = list(fit.offsets), np.zeros(len(self.terms))
        for end, units in enumerate(self.units):
            ones = np.ones(len(self.units[1 - end]))
            margins, _, _ = self._apply_terms(end, fit, offsets[end], ones)
            offsets[end] = offsets[end] - safe_divide(margins, units.weights, 0)
            fit = Fit(fit.coefficients, (offsets[0], offsets[1]))
            products += self._apply_terms(end, fit, offsets[end], ones)[2]
        return fit, products

    def _apply_terms(
        self, end: int, fit: Fit, vector: FloatArray, opposite: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return F·`opposite`, W·`opposite`², and `vector`ᵀ·Fₖ·`opposite` for each unit term Fₖ.

        F is the matrix that `fit` adds to the expected counts, with the items of `end` as rows.
        """
        rows, columns = self.sample.residuals[end], self.sample.residuals[1 - end]
        cell_variances, width = rows.variances, len(self.terms) + 3
        column_sums = np.zeros((cell_variances.column_count, width))
        row_sums = np.zeros((cell_variances.row_count, width))
        output, products = (np.empty(len(vector)), np.empty(len(vector))), np.zeros(len(self.terms))
        _multiply_terms(
            (
                *columns.row_classes.structure,
                self._matrices[1 - end],
                fit.offsets[1 - end],
                opposite,
            ),
            (*cell_variances.structure, cell_variances.levels, column_sums, row_sums),
            (*rows.row_classes.structure, self._matrices[end], fit.offsets[end], vector),
            fit.coefficients,
            output,
            products,
        )
        return output[0], output[1], products


def compute_log_lift(observed: float, excess: float) -> float:
    """Return log(`observed` / expected), where expected is `observed` less `excess`."""
    if observed <= 0:
        return -inf
    return log(observed / (observed - excess)) if observed > excess else inf


def intersect_masks(left: BoolArray | None, right: BoolArray | None) -> BoolArray | None:
    """Return `left & right`, where None is all items."""
    return right if left is None else left if right is None else left & right


def _solve_with_ridge(matrix: FloatArray, vector: FloatArray) -> FloatArray:
    """Solve with the smallest ridge that works. LAPACK's last bits would depend on its threads."""
    for ridge in RIDGES:
        solution = vector.copy()
        form, _ = solve_linear_system(matrix + ridge * np.eye(len(vector)), solution, len(vector))
        if form >= 0:
            return solution
    return np.zeros(len(vector))


def _exclude_items(mask: BoolArray | None, items: IndexArray, count: int) -> BoolArray | None:
    if not len(items):
        return mask
    reduced = np.ones(count, np.bool_) if mask is None else mask.copy()
    reduced[items] = False
    return reduced


def _get_inverse_share(left: BoolArray | None, right: BoolArray | None) -> float:
    mask = intersect_masks(left, right)
    return 1.0 if mask is None else len(mask) / max(int(np.count_nonzero(mask)), 1)


type _EndArrays = tuple[Int64Array, IndexArray, FloatArray, FloatArray, FloatArray]


@jit_kernel
def _multiply_terms(
    columns: _EndArrays,
    edges: _EndArrays,
    rows: _EndArrays,
    coefficients: FloatArray,
    output: Pair[FloatArray],
    products: FloatArray,
) -> None:
    """Compute `_apply_terms` through W = U Q Vᵀ: sum by column class, by row class, then by row."""
    term_count = len(coefficients)
    starts, classes, terms, offsets, vector = columns
    edge_starts, edge_classes, edge_variances, column_sums, row_sums = edges
    for item in range(len(vector)):
        value = vector[item]
        for entry in range(starts[item], starts[item + 1]):
            index = np.uint32(classes[entry])
            for term in range(term_count):
                column_sums[index, term] += value * terms[item, term]
            column_sums[index, term_count] += value
            column_sums[index, term_count + 1] += value * offsets[item]
            column_sums[index, term_count + 2] += value * value
    for row_class in range(len(row_sums)):
        for edge in range(edge_starts[row_class], edge_starts[row_class + 1]):
            index, variance = np.uint32(edge_classes[edge]), edge_variances[edge]
            for term in range(term_count + 3):
                row_sums[row_class, term] += variance * column_sums[index, term]
    starts, classes, terms, offsets, vector = rows
    fitted, variances = output
    for item in range(len(vector)):
        fitted[item] = variances[item] = 0
        for entry in range(starts[item], starts[item + 1]):
            index = np.uint32(classes[entry])
            total = offsets[item] * row_sums[index, term_count] + row_sums[index, term_count + 1]
            for term in range(term_count):
                value = terms[item, term] * row_sums[index, term]
                total += coefficients[term] * value
                products[term] += vector[item] * value
            fitted[item] += total
            variances[item] += row_sums[index, term_count + 2]
