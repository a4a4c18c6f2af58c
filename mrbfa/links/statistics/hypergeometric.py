"""The exact null model of a `same` relation: the overlap of two random subsets."""

from math import exp, lgamma, log, log1p

import numpy as np

from mrbfa.core.arrays import FloatArray, safe_divide
from mrbfa.core.jit import jit_kernel
from mrbfa.core.progress import ProgressCallback
from mrbfa.core.row_sums import RowSummer, get_weighted_row
from mrbfa.links.model import Direction
from mrbfa.links.statistics.moments import get_tail_signs, remove_rounding_error
from mrbfa.links.statistics.sample import Sample


def compute_overlap_tests(
    sample: Sample, direction: Direction, progress: ProgressCallback
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The hypergeometric `NullModel`, on the items whose membership of both sides is known."""
    source, target = sample.sides
    observed, excess, log_p = (np.empty((len(source), len(target))) for _ in range(3))
    members, unknown = RowSummer(target.levels.T), RowSummer(target.unknown.T)
    known_counts = len(target.units) - np.diff(target.unknown.indptr)
    for side in range(len(source)):
        own_members, own_unknown = (
            get_weighted_row(m, side) for m in (source.levels, source.unknown)
        )
        observed[side] = overlaps = members.sum_rows(*own_members)
        sizes = len(own_members[0]) - unknown.sum_rows(*own_members)
        other_sizes = target.level_counts[:, 1] - members.sum_rows(*own_unknown)
        item_counts = known_counts - len(own_unknown[0]) + unknown.sum_rows(*own_unknown)
        expected = safe_divide(sizes * other_sizes, item_counts, 0)
        excess[side] = remove_rounding_error(overlaps - expected, overlaps)
        # A small overlap with a side is a large overlap with its complement.
        is_lower = get_tail_signs(excess[side], direction) < 0
        other_sizes = np.where(is_lower, item_counts - other_sizes, other_sizes)
        overlaps = np.where(is_lower, sizes - overlaps, overlaps)
        _compute_log_tails(item_counts, sizes, other_sizes, overlaps, log_p[side])
        progress((side + 1) / len(source))
    return observed, excess, log_p


@jit_kernel
def _compute_log_tails(
    item_counts: FloatArray,
    sizes: FloatArray,
    other_sizes: FloatArray,
    overlaps: FloatArray,
    output: FloatArray,
) -> None:
    """Write log P(overlap ≥ `overlaps`) to `output`, for each pair of random subsets."""
    for pair in range(len(overlaps)):
        item_count, size = item_counts[pair], sizes[pair]
        other_size, k = other_sizes[pair], overlaps[pair]
        if k <= 0 or k <= size + other_size - item_count:
            output[pair] = 0.0
            continue
        # Terms fall away from the mean, so below it the opposite tail is the one to add up.
        is_complement = k * item_count <= size * other_size
        if is_complement:
            other_size, k = item_count - other_size, size - k + 1
        log_first_term = (
            lgamma(size + 1)
            + lgamma(other_size + 1)
            + lgamma(item_count - size + 1)
            + lgamma(item_count - other_size + 1)
            - lgamma(item_count + 1)
            - lgamma(k + 1)
            - lgamma(size - k + 1)
            - lgamma(other_size - k + 1)
            - lgamma(item_count - size - other_size + k + 1)
        )
        total = term = 1.0
        while term > 1e-12 * total:
            term *= (
                (size - k) * (other_size - k) / ((k + 1) * (item_count - size - other_size + k + 1))
            )
            total += term
            k += 1
        tail = log_first_term + log(total)
        output[pair] = log1p(-exp(tail)) if is_complement else tail
