"""Expected counts by maximum entropy: P(i, j) = xᵢyⱼ / (1 + xᵢyⱼ), with the relation's margins.

P is dense, so it is stored as U Q Vᵀ. Rows with equal sums share x and form a *class*; U and V map
rows and columns to their classes, and Q has one *edge* for each pair of classes that can meet.
With strata, each block of one row stratum by one column stratum has its own classes.
"""

from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components

from mrbfa.core.arrays import FloatArray, IndexArray, Int64Array, safe_divide
from mrbfa.core.blocks import Matrix, map_blocks, reduce_blocks, sum_each_row
from mrbfa.core.jit import jit_inline, jit_kernel, to_int64
from mrbfa.core.progress import ProgressCallback
from mrbfa.core.row_sums import RowSummer
from mrbfa.core.sparse import get_csr_arrays

MAX_FIT_ITERATIONS = 300
FIT_TOLERANCE = 1e-8  # on the logarithm of x and y


@dataclass(frozen=True, eq=False)
class ExpectedCounts:
    """P for an (n, m) relation, in levels.

    Attributes:
        row_classes: (n, column strata). Each row's class in each block, plus 1; 0 if it is empty.
        column_classes: (m, row strata), likewise.
        means: Q, the (row classes, column classes) expected level of one cell.
        variances: The binomial variance of one cell, with the structure of `means`.
        squared_norm: ‖R − P‖².
    """

    row_classes: csr_array
    column_classes: csr_array
    means: csr_array
    variances: csr_array
    squared_norm: float


def fit_expected_counts(
    pairs: Matrix,
    listed: csr_array | None,
    strata: tuple[IndexArray, IndexArray],
    steps: int,
    progress: ProgressCallback,
) -> ExpectedCounts:
    """Fit P to the row and column sums of `pairs` within each block of `strata`.

    Args:
        pairs: The (n, m) relation.
        listed: The cells on which P is fitted, which include those of `pairs`. None is all, as it
            must be for a `BlockMatrix`.
        strata: The stratum code of each row, and of each column.
        steps: The highest level of `pairs`, which bounds each cell of P.
        progress: Receives the completed fraction.
    """
    if listed is None:
        row_classes, row_sizes, row_blocks = _classify_rows(pairs, *strata)
        column_classes, column_sizes, column_blocks = _classify_rows(pairs.T, *strata[::-1], True)
        # Classes are sorted by block, so each row class meets one range of column classes.
        firsts = np.searchsorted(column_blocks, row_blocks).astype(np.int32)
        counts = np.searchsorted(column_blocks, row_blocks, "right") - firsts
        starts = np.concatenate([[0], np.cumsum(counts)])
        edge_rows = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        shifts = (starts[:-1] - firsts).astype(np.int32)
        edge_columns = np.arange(starts[-1], dtype=np.int32) - shifts[edge_rows]
        classes = row_classes, column_classes
        sum_edges = partial(_sum_edges, classes, strata, shifts, len(edge_rows))
        observed = reduce_blocks(pairs, sum_edges, add)
        cell_counts = row_sizes[edge_rows] * column_sizes[edge_columns]
        structure, shape = (edge_columns, starts), (len(row_sizes), len(column_sizes))
    else:
        rows, columns = get_coordinates(listed)
        edge_rows = _number_parameters(listed, rows, strata[1], columns)
        edge_columns = _number_parameters(listed.T, columns, strata[0], rows)
        observed = (listed.astype(np.int16) + pairs).data - 1.0
        cell_counts = np.ones(listed.nnz)
        row_classes, column_classes = (
            csr_array(np.arange(1, size + 1, dtype=np.int32)[:, None]) for size in listed.shape
        )
        structure, shape = (listed.indices, listed.indptr), listed.shape
    means = steps * _fit_edges(edge_rows, edge_columns, observed, steps * cell_counts, progress)
    squares = pairs.nnz if steps == 1 else reduce_blocks(pairs, _sum_squares, add)
    squared_norm = float(squares + (means * (cell_counts * means - 2 * observed)).sum())
    return ExpectedCounts(
        row_classes,
        column_classes,
        csr_array((means, *structure), shape),
        csr_array((means * (1 - means / steps), *structure), shape),
        max(squared_norm, 0.0),
    )


def get_coordinates(matrix: csr_array) -> tuple[IndexArray, IndexArray]:
    """Return the row and the column of each stored entry of `matrix`."""
    rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
    return rows, matrix.indices.astype(np.int32, copy=False)


def get_classes(
    classes: csr_array, rows: IndexArray, column_strata: IndexArray, columns: IndexArray
) -> IndexArray:
    """Return the row's class in `classes`, or −1, for each cell (`rows`, `columns`)."""
    if classes.shape[1] <= 1 or not len(rows):
        return np.asarray(classes.sum(axis=1).astype(np.int32)[rows] - 1)
    return np.asarray(classes[rows, column_strata[columns]] - 1)


def make_indicator(codes: IndexArray) -> csr_array:
    """Return the (len(codes), largest code + 1) matrix with a 1 at each (i, codes[i])."""
    shape = len(codes), int(codes.max(initial=0)) + 1
    return csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), shape)


def _sum_edges(
    classes: tuple[csr_array, csr_array],
    strata: tuple[IndexArray, IndexArray],
    shifts: IndexArray,
    edge_count: int,
    block: csr_array,
    start: int,
) -> FloatArray:
    """Return the sum of the levels of `block` on each edge."""
    sums, rows = np.zeros(edge_count), RowSummer(block)
    arrays = [_get_class_arrays(classes[end], strata[1 - end]) for end in (0, 1)]
    _add_to_edges((*rows.structure, rows.levels, start), arrays[0], arrays[1], shifts, sums)
    return sums


# The CSR arrays of a class matrix, and the strata that number its columns.
type _ClassArrays = tuple[Int64Array, IndexArray, IndexArray, IndexArray]


def _get_class_arrays(classes: csr_array, column_strata: IndexArray) -> _ClassArrays:
    starts, indices = get_csr_arrays(classes)
    if classes.shape[1] == 1:  # a dense column needs no search, which empty `starts` signals
        return starts[:0], indices, classes.toarray().ravel(), column_strata
    return starts, indices, classes.data, column_strata


@jit_kernel
def _add_to_edges(
    block: tuple[Int64Array, IndexArray, NDArray[np.uint8], int],
    row_classes: _ClassArrays,
    column_classes: _ClassArrays,
    shifts: IndexArray,
    sums: FloatArray,
) -> None:
    starts, columns, levels, first_row = block
    for index in range(len(starts) - 1):
        for offset in range(np.uint64(starts[index]), np.uint64(starts[index + 1])):
            row, column = first_row + index, to_int64(columns[offset])
            edge = shifts[np.uint32(_find_class(row_classes, row, column))]
            edge += _find_class(column_classes, column, row)
            sums[np.uint32(edge)] += levels[offset] if len(levels) else 1


@jit_inline
def _find_class(classes: _ClassArrays, row: int, column: int) -> int:
    """Return the class of `row` in the stratum of `column`, where it must have one."""
    starts, class_strata, numbers, strata = classes
    if not len(starts):
        return to_int64(numbers[np.uint64(row)] - 1)
    low, high = starts[np.uint64(row)], starts[np.uint64(row + 1)] - 1
    while low < high:
        middle = (low + high) >> 1
        if class_strata[middle] < strata[column]:
            low = middle + 1
        else:
            high = middle
    return to_int64(numbers[np.uint64(low)] - 1)


def _sum_squares(block: csr_array, start: int) -> int:
    return int(np.square(block.data.view(np.uint8), dtype=np.uint16).sum(dtype=np.int64))


def _sum_by_stratum(matrix: Matrix, column_strata: IndexArray) -> csr_array:
    indicator = make_indicator(column_strata) if column_strata.any() else None
    return vstack(map_blocks(matrix, partial(_sum_block_by_stratum, indicator)), format="csr")


def _sum_block_by_stratum(indicator: csr_array | None, block: csr_array, start: int) -> csr_array:
    if indicator is None:
        return csr_array(sum_each_row(block)[:, None])
    return (block @ indicator).tocsr().sorted_indices()


def _classify_rows(
    pairs: Matrix, row_strata: IndexArray, column_strata: IndexArray, is_transposed: bool = False
) -> tuple[csr_array, FloatArray, Int64Array]:
    """Return the class matrix, and each class's number of rows and its block."""
    sums = _sum_by_stratum(pairs, column_strata)
    rows, opposite = get_coordinates(sums)
    major, minor = (opposite, row_strata[rows]) if is_transposed else (row_strata[rows], opposite)
    blocks, block_numbers = np.unique(major.astype(np.int64) << 32 | minor, return_inverse=True)
    keys, classes, sizes = np.unique(
        block_numbers << 32 | sums.data.astype(np.int64), return_inverse=True, return_counts=True
    )
    matrix = csr_array(((classes + 1).astype(np.int32), sums.indices, sums.indptr), sums.shape)
    return matrix, sizes.astype(np.float64), blocks[keys >> 32]


def _number_parameters(
    listed: csr_array, rows: IndexArray, column_strata: IndexArray, columns: IndexArray
) -> IndexArray:
    """Return, for each listed cell, the number of its (row, column stratum) parameter."""
    if not column_strata.any():
        return rows
    numbers = _sum_by_stratum(listed, column_strata)
    numbers.data = np.arange(1, numbers.nnz + 1, dtype=np.int32)
    return get_classes(numbers, rows, column_strata, columns)


def _fit_edges(
    rows: IndexArray,
    columns: IndexArray,
    observed: FloatArray,
    capacities: FloatArray,
    progress: ProgressCallback,
) -> FloatArray:
    """Return each edge's probability: a logistic regression on its row and its column."""
    probabilities = observed / capacities
    free = _find_free_edges(rows, columns, probabilities)
    ends, observed, capacities = (rows[free], columns[free]), observed[free], capacities[free]
    if not len(observed):
        return probabilities
    sums = [np.bincount(end, observed) for end in ends]
    odds = [
        safe_divide(total, np.bincount(end, capacities) - total, 1)
        for end, total in zip(ends, sums, strict=True)
    ]
    odds[1] *= capacities.sum() / observed.sum() - 1
    for iteration in range(MAX_FIT_ITERATIONS):
        change = 0.0
        for end in (0, 1):
            moments = np.zeros((len(odds[end]), 2))
            _sum_moments(ends[end], ends[1 - end], odds[end], odds[1 - end], capacities, moments)
            # A Newton step of at most 1 always raises a logistic likelihood.
            step = safe_divide(sums[end] - moments[:, 0], moments[:, 1], 0).clip(-1, 1)
            odds[end] *= np.exp(step)
            change = max(change, np.abs(step).max())
        if change < FIT_TOLERANCE:
            break
        progress(iteration / MAX_FIT_ITERATIONS)
    products = odds[0][ends[0]] * odds[1][ends[1]]
    probabilities[free] = products / (1 + products)
    return probabilities


def _find_free_edges(
    rows: IndexArray, columns: IndexArray, fractions: FloatArray
) -> Int64Array | slice:
    """Return the edges whose value the margins do not force.

    An edge can change only along a cycle that alternately raises and lowers edges, so both of its
    ends lie in one strongly connected component. A forced edge would make x or y diverge.
    """
    columns = columns + (rows.max(initial=0) + 1)
    can_rise, can_fall = fractions < 1, fractions > 0
    tails = np.concatenate([rows[can_rise], columns[can_fall]])
    heads = np.concatenate([columns[can_rise], rows[can_fall]])
    size = int(columns.max(initial=0)) + 1
    graph = csr_array((np.ones(len(tails), np.bool_), (tails, heads)), (size, size))
    _, components = connected_components(graph, connection="strong")
    is_free = components[rows] == components[columns]
    return slice(None) if is_free.all() else np.flatnonzero(is_free)


@jit_kernel
def _sum_moments(
    rows: IndexArray,
    columns: IndexArray,
    row_odds: FloatArray,
    column_odds: FloatArray,
    capacities: FloatArray,
    moments: FloatArray,
) -> None:
    """Add each edge's mean and variance to its row of `moments`."""
    for edge in range(len(rows)):
        row = np.uint32(rows[edge])
        odds = row_odds[row] * column_odds[np.uint32(columns[edge])]
        complement = 1 / (1 + odds)
        mean = capacities[edge] * odds * complement
        moments[row, 0] += mean
        moments[row, 1] += mean * complement
