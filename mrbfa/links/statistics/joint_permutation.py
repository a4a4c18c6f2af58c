"""The null model of a relation from a table to itself in which one permutation moves both sides.

It differs from separate permutations when the sides share members: a member's pair with itself
stays inside the link, and a mutual pair counts twice.
"""

from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_ndtr, ndtri_exp

from mrbfa.core.arrays import FloatArray, IndexArray, safe_divide
from mrbfa.core.blocks import iterate_blocks, load_rows, reduce_blocks
from mrbfa.core.progress import ProgressCallback, scale_progress
from mrbfa.core.row_sums import multiply_to_dense
from mrbfa.links.statistics.max_entropy import get_coordinates, make_indicator
from mrbfa.links.statistics.residuals import Residuals
from mrbfa.links.statistics.sample import Sample


class Traces(NamedTuple):
    """The sums over a square E on which the moments of a joint permutation depend."""

    trace: float  # Σ Eᵢᵢ
    diagonal: float  # Σ Eᵢᵢ²
    mutual: float  # Σ EᵢⱼEⱼᵢ
    squared_norm: float  # Σ Eᵢⱼ²


def combine_log_tails(log_p: FloatArray, z: FloatArray, joint_z: FloatArray) -> FloatArray:
    """Return the larger of `log_p` and the tail of `joint_z`, which takes the skew found at `z`."""
    joint_z = joint_z.copy()
    is_positive = joint_z > 0
    ratios = np.minimum(safe_divide(joint_z[is_positive], z[is_positive], 1), 1)
    joint_z[is_positive] = -ndtri_exp(log_p[is_positive]) * ratios
    return np.asarray(np.maximum(log_p, log_ndtr(-joint_z)))


def compute_traces(residuals: Residuals) -> Traces:
    """Return the traces of `residuals`. `mutual` is exact if R is symmetric, else estimated."""
    diagonal, pairs = residuals.diagonal, residuals.pairs.matrix
    row_sums = np.zeros((2, len(diagonal)))
    # Σ RᵢⱼEⱼᵢ needs only the stored pairs, and Σ PᵢⱼEⱼᵢ is near 0.
    for block, start in iterate_blocks(pairs):
        if not block.nnz:
            continue
        (rows, columns), stop = get_coordinates(block), start + block.shape[0]
        levels = block.data.astype(np.float64)
        mirrors = load_rows(pairs.T, start, stop)[rows, columns]
        cells = (
            levels - residuals.get_expected_cells(rows + start, columns),
            mirrors - residuals.get_expected_cells(columns, rows + start),
        )
        # Sums by row round alike however the rows are divided into blocks.
        row_sums[:, start:stop] = [np.bincount(rows, levels * x, stop - start) for x in cells]
    direct, mirrored = row_sums.sum(axis=1)
    reciprocity = np.clip(mirrored / direct, -1, 1) if direct > 0 else 0.0
    norm = residuals.squared_norm
    return Traces(diagonal.sum(), (diagonal**2).sum(), reciprocity * norm, norm)


def compute_cluster_residual(sample: Sample) -> float:
    """Return the mean of E over the cells within one cluster, of a loop that has clusters."""
    residuals, clusters = sample.residuals[0], sample.sides[0].units.clusters
    assert clusters is not None
    observed = reduce_blocks(residuals.pairs.matrix, partial(_sum_within_clusters, clusters), add)
    members = make_indicator(clusters)
    row_classes = members.T @ residuals.row_classes.matrix
    cell_counts = row_classes.T @ (members.T @ residuals.column_classes.matrix)
    expected = (cell_counts * residuals.means.matrix).sum()
    return float(observed - expected) / float((np.bincount(clusters) ** 2.0).sum())


def _sum_within_clusters(clusters: IndexArray, block: csr_array, start: int) -> int:
    rows, columns = get_coordinates(block)
    return int(block.data[clusters[rows + start] == clusters[columns]].sum())


def compute_joint_moments(
    sample: Sample, progress: ProgressCallback
) -> tuple[FloatArray, FloatArray]:
    """Return the mean and variance of aᵀEb for each pair of sides in `sample`."""
    source, target = sample.sides
    traces = compute_traces(sample.residuals[0])
    levels = source.imputed.astype(np.float64), target.imputed.astype(np.float64)
    mean, variance = compute_mantel_moments(traces, *levels, progress)
    if (clusters := source.units.clusters) is not None:
        members = make_indicator(clusters)
        sizes = np.bincount(clusters).astype(np.float64)
        left, right = (sides @ members for sides in levels)
        left_mean, right_mean = left.sum(axis=1) / sizes.sum(), right.sum(axis=1) / sizes.sum()
        products = multiply_to_dense(left, right) - np.outer(left @ sizes, right_mean)
        products += np.outer(left_mean, right_mean * (sizes @ sizes) - right @ sizes)
        mean = compute_cluster_residual(sample) * products
    return mean, variance


def compute_mantel_moments(
    traces: Traces, left: csr_array, right: csr_array, progress: ProgressCallback
) -> tuple[FloatArray, FloatArray]:
    """Return the mean and variance of aᵀEb for each float row of `left` and `right` (Mantel 1967).

    The second moment sums over the ways in which four indices can coincide. The rows and columns
    of E and of the centered abᵀ sum to zero, so four sums over each determine it.
    """
    n, (trace, diagonal, mutual, squared_norm) = left.shape[1], traces
    inner, fourth, norms = _multiply_sides(left, right, progress)
    kinds = [(trace**2, inner**2), (squared_norm, norms), (mutual, inner**2)]
    by_distinct_indices = [
        diagonal * fourth,
        4 * diagonal * fourth + sum((e - diagonal) * (f - fourth) for e, f in kinds),
        2 * sum((2 * diagonal - e) * (2 * fourth - f) for e, f in kinds),
        (sum(e for e, _ in kinds) - 6 * diagonal) * (sum(f for _, f in kinds) - 6 * fourth),
    ]
    counts = np.cumprod(n - np.arange(4.0))
    terms = zip(by_distinct_indices, counts, strict=True)
    second = sum(term / count for term, count in terms if count > 0)
    mean = trace * inner / max(n - 1, 1)
    return mean, np.maximum(second - mean**2, 0)


def _multiply_sides(
    a: csr_array, b: csr_array, progress: ProgressCallback
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return Σ ab, Σ a²b² and Σ a² Σ b² for each pair of centered sides."""
    n = max(a.shape[1], 1)
    mean_a, mean_b = a.sum(axis=1)[:, None] / n, b.sum(axis=1) / n
    # (a − mean)² is mean² everywhere, plus a sparse part.
    extra_a, extra_b = (a * a - a * (2 * mean_a)).tocsr(), b * b - b * (2 * mean_b[:, None])
    sum_a, norm_b = extra_a.sum(axis=1)[:, None], extra_b.sum(axis=1) + n * mean_b**2
    inner = multiply_to_dense(a, b, scale_progress(progress, 0, 0.5)) - n * mean_a * mean_b
    fourth = multiply_to_dense(extra_a, extra_b, scale_progress(progress, 0.5, 1))
    fourth += sum_a * mean_b**2 + mean_a**2 * norm_b
    return inner, fourth, (sum_a + n * mean_a**2) * norm_b
