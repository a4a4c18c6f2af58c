"""The statistic aᵀEb of every pair of sides, and its variance under each side's permutation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from mrbfa.core.arrays import BoolArray, FloatArray, NumberArray
from mrbfa.core.progress import ProgressCallback, scale_progress
from mrbfa.core.step_cache import get_or_compute_step
from mrbfa.core.workers import visit_indices
from mrbfa.links.model import Direction
from mrbfa.links.statistics.profiles import (
    ProfileSums,
    SideProfiles,
    allocate_profile_sums,
    compute_grouped_scores,
    compute_scores,
)
from mrbfa.links.statistics.residuals import NOISE
from mrbfa.links.statistics.sample import Sample
from mrbfa.links.statistics.sides import SideSet
from mrbfa.links.statistics.tallies import make_score_tally

BLOCK_CELLS = 2**17  # pairs of sides in each temporary array
MIN_PARALLEL_ITEMS = 50_000  # shorter arrays hold the GIL for most of the time

type _Sums = tuple[NumberArray, FloatArray, ProfileSums, ProfileSums]  # as in `PairMoments`


@dataclass(frozen=True, eq=False)
class PairMoments:
    """The counts of each pair of `sides`, and each end's profiles against the other.

    Attributes:
        observed: The (`from` sides, `to` sides) counts, in products of levels.
        excess: `observed` less expected, or 0 where that is only rounding error.
    """

    sides: tuple[SideSet, SideSet]
    observed: NumberArray
    excess: FloatArray
    forward: SideProfiles
    backward: SideProfiles

    def compute_variances(self, rows: slice, columns: slice) -> tuple[FloatArray, FloatArray]:
        """Return V₁ and V₂ on `rows` and `columns`. Both are 0 for a pair with no test."""
        source, target = (sides.units.is_random & ~sides.is_dependent for sides in self.sides)
        is_testable = source[rows, None] | target[columns]
        return (
            self.backward.compute_variances(columns, rows).T * is_testable,
            self.forward.compute_variances(rows, columns) * is_testable,
        )

    def compute_deviations(self, rows: slice) -> FloatArray:
        """Return √max(V₁, V₂) on `rows` and all columns."""
        return np.sqrt(np.maximum(*self.compute_variances(rows, slice(None))))


def compute_pair_moments(
    sample: Sample, progress: ProgressCallback, sides: tuple[SideSet, SideSet] | None = None
) -> PairMoments:
    """Return the moments of the factors of `sample`, or of `sides`, which begin with them."""
    name, sides = "moments of the seeds" if sides else "moments", sides or sample.sides
    return _make_moments(
        sides, get_or_compute_step(name, partial(_sum_sides, sample, sides, progress))
    )


def _make_moments(sides: tuple[SideSet, SideSet], sums: _Sums) -> PairMoments:
    profiles = SideProfiles(sums[2], sides[1]), SideProfiles(sums[3], sides[0])
    return PairMoments(sides, *sums[:2], *profiles)


def _sum_sides(sample: Sample, sides: tuple[SideSet, SideSet], progress: ProgressCallback) -> _Sums:
    source, target = sides
    # The counts are a third of the memory of linking many factors, and rarely need 64 bits.
    fits_32_bits = sample.steps * sample.residuals[0].pairs.matrix.nnz < 2**32
    sums: _Sums = (
        np.zeros((len(source), len(target)), "uint32" if fits_32_bits else "float64"),
        np.zeros((len(source), len(target))),
        allocate_profile_sums(len(source), target),
        allocate_profile_sums(len(target), source),
    )
    # Either end can give the counts, and the one with shorter profiles is faster. A side that
    # leaks gives its own, since only its profile omits the leaked items.
    counting_end = int(
        not target.units.is_random
        or (source.units.is_random and len(source.units) < len(target.units))
    )
    for end in (0, 1):
        is_counted = sides[end].is_dependent | (end == counting_end)
        stage = scale_progress(progress, end / 2, (end + 1) / 2)
        _profile_sides(sample, _make_moments(sides, sums), end, is_counted, stage)
    return sums


def iterate_row_blocks(shape: tuple[int, ...]) -> Iterator[slice]:
    """Yield the slices of rows that split an array of `shape` into blocks of BLOCK_CELLS."""
    step = max(BLOCK_CELLS // max(shape[1], 1), 1)
    return (slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step))


def remove_rounding_error(excess: FloatArray, observed: FloatArray) -> FloatArray:
    """Return `excess` with an expected count of 0, or of `observed`, made exact."""
    tolerance = NOISE / 10 * np.maximum(observed, 1)
    excess = np.where(np.abs(observed - excess) > tolerance, excess, observed)
    return np.where(np.abs(excess) > tolerance, excess, 0.0)


def get_tail_signs(excess: FloatArray, direction: Direction) -> FloatArray:
    """Return 1 where `direction` tests the upper tail of `excess`, and −1 for the lower."""
    is_lower = excess < 0 if direction == "both" else np.full(excess.shape, direction == "less")
    return np.where(is_lower, -1.0, 1.0)


def _profile_sides(
    sample: Sample,
    moments: PairMoments,
    end: int,
    is_counted: BoolArray,
    progress: ProgressCallback,
) -> None:
    """Fill in the profiles of `end`, and the counts of its sides that are `is_counted`."""
    sides, opposite = moments.sides[end], moments.sides[1 - end]
    profiles = moments.backward if end else moments.forward
    residuals = sample.residuals[end]
    tally = None if is_counted.all() else make_score_tally(sample, end, opposite)

    def profile_side(side: int) -> None:
        if tally and (grouped := compute_grouped_scores(residuals, sides, tally, side)):
            counts, expected, scores, groups = grouped
            profiles.record_grouped_side(side, expected, scores, groups)
            if side < len(sample.sides[end]):
                profiles.record_distribution(side, counts, scores, groups.sizes)
            return
        counts, expected, scores = compute_scores(residuals, sides, opposite, side)
        if is_counted[side]:
            observed, excess = opposite.sum_counts_and_scores(counts, scores)
            excess = remove_rounding_error(excess, observed)
            if end:
                rows = ~opposite.is_dependent
                moments.observed[rows, side], moments.excess[rows, side] = (
                    observed[rows],
                    excess[rows],
                )
            else:
                moments.observed[side], moments.excess[side] = observed, excess
        if opposite.units.is_random:
            profiles.record_side(side, expected, scores)
            if side < len(sample.sides[end]):
                profiles.record_distribution(side, counts, scores)

    visited = np.flatnonzero(is_counted | opposite.units.is_random).tolist()
    visit_indices(
        profile_side, visited, progress, is_parallel=len(opposite.units) >= MIN_PARALLEL_ITEMS
    )
