"""The permutation null model: a side is a random subset of its size."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from mrbfa.core.arrays import FloatArray, NumberArray, group_indices, safe_divide
from mrbfa.core.progress import ProgressCallback, scale_progress
from mrbfa.core.step_cache import get_or_compute_step
from mrbfa.core.workers import visit_indices
from mrbfa.links.model import Direction
from mrbfa.links.statistics.joint_permutation import combine_log_tails, compute_joint_moments
from mrbfa.links.statistics.moments import (
    PairMoments,
    compute_pair_moments,
    get_tail_signs,
    iterate_row_blocks,
)
from mrbfa.links.statistics.profiles import SideProfiles
from mrbfa.links.statistics.sample import Sample
from mrbfa.links.statistics.sides import SideSet
from mrbfa.links.statistics.tails import compute_log_tails

# Pairs above this z, and this many of the best in any case, get a saddlepoint tail.
SCREEN_Z = 1.64
SCREEN_COUNT = 2000
TAIL_BATCH_SIZE = 4096  # about a tenth of a second between progress reports
MIN_PARALLEL_BATCH_SIZE = 200  # on average; smaller batches hold the GIL for most of the time


def compute_permutation_tests(
    sample: Sample,
    direction: Direction,
    progress: ProgressCallback,
    moments: PairMoments | None = None,
) -> tuple[NumberArray, FloatArray, FloatArray]:
    """The `NullModel` that permutes each random side in turn, and takes the largest p."""
    if moments is None:
        moments = compute_pair_moments(sample, scale_progress(progress, 0, 0.6))
        progress = scale_progress(progress, 0.6, 1)
    shape = len(sample.sides[0]), len(sample.sides[1])
    observed, excess = (
        array[: shape[0], : shape[1]] for array in (moments.observed, moments.excess)
    )
    compute = partial(_compute_log_p, sample, direction, moments, excess, progress)
    name = f"{direction} p-values, from moments of shape {moments.excess.shape}"
    return observed, excess, get_or_compute_step(name, compute)


def _compute_log_p(
    sample: Sample,
    direction: Direction,
    moments: PairMoments,
    excess: FloatArray,
    progress: ProgressCallback,
) -> FloatArray:
    z = np.empty(shape := excess.shape)
    blocks = list(iterate_row_blocks(shape))

    def compute_z(index: int) -> None:
        deviation = np.sqrt(_widen_variance(moments, sample, block := blocks[index]))
        signs = get_tail_signs(excess[block], direction)
        z[block] = safe_divide(signs * excess[block], deviation, -np.inf)

    visit_indices(compute_z, range(len(blocks)), scale_progress(progress, 0, 0.1), is_parallel=True)
    rows, columns = cells = _screen_pairs(z)
    tails = z[cells], get_tail_signs(excess[cells], direction)
    log_tails = np.maximum(
        _compute_tails(moments.forward, cells, *tails, scale_progress(progress, 0.1, 0.5)),
        _compute_tails(
            moments.backward, (columns, rows), *tails, scale_progress(progress, 0.5, 0.9)
        ),
    )
    # Only a loop needs z again, so otherwise log p takes over its memory.
    log_p = np.negative(z, out=None if sample.loop else z)
    log_ndtr(log_p, out=log_p)
    log_p[cells] = log_tails
    if sample.loop:
        mean, variance = compute_joint_moments(sample, scale_progress(progress, 0.9, 1))
        signed_excess = get_tail_signs(excess, direction) * (excess - mean)
        log_p = combine_log_tails(log_p, z, safe_divide(signed_excess, np.sqrt(variance), -np.inf))
    return np.asarray(log_p)


def _widen_variance(moments: PairMoments, sample: Sample, rows: slice) -> FloatArray:
    """Return max(V₁ + V₂ − V₁₂, V₁, V₂), with and without the inflation for active sides."""
    source, target = moments.sides
    columns = slice(len(sample.sides[1]))
    expected = moments.observed[rows, columns] - moments.excess[rows, columns]
    v1, v2 = moments.compute_variances(rows, columns)
    inflation1 = moments.backward.compute_inflation(expected.T, columns, rows).T
    inflation2 = moments.forward.compute_inflation(expected, rows, columns)
    widest = np.maximum(inflation1 * v1, inflation2 * v2)
    if source.units.is_random and target.units.is_random:
        if not sample.same:
            n, m = (max(len(sides.units) - 1, 1) for sides in sample.sides)
            v12 = np.outer(source.spreads[rows] / n, target.spreads[columns] / m)
            v12 *= sample.residuals[0].squared_norm
            inflated = inflation1 * v1 + inflation2 * v2 - inflation1 * inflation2 * v12
            widest = np.maximum(widest, np.maximum(v1 + v2 - v12, inflated))
        widest *= (v1 > 0) & (v2 > 0)
    return np.asarray(widest)


def _screen_pairs(z: FloatArray) -> tuple[NDArray[np.intp], ...]:
    cutoff = -np.inf
    if np.count_nonzero(z > SCREEN_Z) > SCREEN_COUNT:
        cutoff = SCREEN_Z
    elif z.size > SCREEN_COUNT:
        cutoff = min(SCREEN_Z, np.partition(z, -SCREEN_COUNT - 1, axis=None)[-SCREEN_COUNT - 1])
    return np.nonzero(z > cutoff)


def _compute_tails(
    profiles: SideProfiles,
    cells: tuple[NDArray[np.intp], ...],
    z: FloatArray,
    signs: FloatArray,
    progress: ProgressCallback,
) -> FloatArray:
    """Return log p of `z` for each of `cells`, with the tail shape of a random `opposite` side."""
    (sides, partners), opposite = cells, profiles.opposite
    log_p = np.full(len(sides), -np.inf)
    if not opposite.units.is_random:
        return log_p
    shapes = [_get_effective_counts(opposite, len(opposite.units))]
    if (clusters := opposite.units.clusters) is not None:
        shapes.append(_get_effective_counts(opposite, int(clusters.max(initial=0)) + 1))
    keys = 2 * sides + profiles.find_clustered_pairs(sides, partners)
    batches = [
        (*divmod(key, 2), pairs[start : start + TAIL_BATCH_SIZE])
        for key, pairs in group_indices(keys)
        for start in range(0, len(pairs), TAIL_BATCH_SIZE)
    ]

    def compute_batch(index: int) -> None:
        side, is_clustered, batch = batches[index]
        scores, (counts, spreads) = profiles.sums.scores[side][is_clustered], shapes[is_clustered]
        sums = signs[batch] * z[batch] * np.sqrt(scores.variance * spreads[partners[batch]])
        log_p[batch] = compute_log_tails(scores, counts[partners[batch]], sums, signs[batch])

    is_parallel = len(sides) >= MIN_PARALLEL_BATCH_SIZE * len(batches)
    visit_indices(compute_batch, range(len(batches)), progress, is_parallel=is_parallel)
    return log_p


def _get_effective_counts(sides: SideSet, unit_count: int) -> tuple[FloatArray, FloatArray]:
    """Return level counts on `unit_count` exchangeable units that stand for `sides`, and spreads.

    Strata, unknown memberships and clusters leave fewer items free to move, which skews the tail.
    """
    counts, levels = sides.level_counts, np.arange(sides.steps + 1)

    def compute_spreads(counts: FloatArray) -> FloatArray:
        sums = (counts * levels).sum(axis=1)
        return np.asarray((counts * levels**2).sum(axis=1) - sums**2 / max(counts[0].sum(), 1))

    free = safe_divide(sides.spreads, compute_spreads(counts), 1) * unit_count
    counts = np.ceil(counts * free[:, None] / max(len(sides.units), 1) - 1e-6)
    modes = np.arange(len(sides)), sides.level_counts.argmax(axis=1)
    counts[modes] += unit_count - counts.sum(axis=1)
    return counts.clip(0), compute_spreads(counts.clip(0))
