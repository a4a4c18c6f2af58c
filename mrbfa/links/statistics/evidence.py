"""Observed and expected counts, and p, for every pair of factors. See docs/guide/evidence.md."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from scipy.special import gammaln

from mrbfa.core.arrays import FloatArray, NumberArray
from mrbfa.core.progress import ProgressCallback
from mrbfa.links.model import Direction
from mrbfa.links.rounding import round_log_values
from mrbfa.links.statistics.hypergeometric import compute_overlap_tests
from mrbfa.links.statistics.moments import PairMoments, iterate_row_blocks
from mrbfa.links.statistics.permutation import compute_permutation_tests
from mrbfa.links.statistics.sample import Sample


class NullModel(Protocol):
    """A function that tests every pair of sides against one model of chance."""

    def __call__(
        self, sample: Sample, direction: Direction, progress: ProgressCallback
    ) -> tuple[NumberArray, FloatArray, FloatArray]:
        """Return observed, observed − expected and the one-sided log p of each pair in `sample`."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays of shape (`from` factors, `to` factors). Counts are in products of levels."""

    observed: NumberArray
    excess: FloatArray  # observed less expected, or 0 where that is only rounding error
    log_p: FloatArray  # rounded
    min_log_p: float  # no arrangement of these sides could give less


def compute_link_statistics(
    sample: Sample, direction: Direction, progress: ProgressCallback, moments: PairMoments | None
) -> Evidence:
    """Return the evidence in `direction` for each pair of sides in `sample`, from any `moments`."""
    observed, excess, log_p = _select_null_model(sample, moments)(sample, direction, progress)
    for rows in iterate_row_blocks(log_p.shape):
        sided = log_p[rows] + (np.log(2) if direction == "both" else 0)
        log_p[rows] = round_log_values(np.minimum(sided, 0))
    return Evidence(observed, excess, log_p, _compute_min_log_p(sample))


def _select_null_model(sample: Sample, moments: PairMoments | None) -> NullModel:
    units = sample.sides[0].units
    is_simple = sample.steps == 1 and not units.is_stratified and units.clusters is None
    if sample.same and is_simple:
        return compute_overlap_tests
    return partial(compute_permutation_tests, moments=moments)


def _compute_min_log_p(sample: Sample) -> float:
    """Return −log of the most arrangements of a side, at the random end that has the fewest."""
    log_counts = [
        gammaln(len(sides.units) + 1) - gammaln(sides.level_counts + 1).sum(axis=1)
        for sides in sample.sides
        if sides.units.is_random
    ]
    return -float(min(counts.max(initial=0) for counts in log_counts))
