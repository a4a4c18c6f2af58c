"""The mean grade of a finding, on the scale of the user's data."""

import numpy as np

from mrbfa.core.arrays import FloatArray, IndexArray
from mrbfa.core.blocks import iterate_rows
from mrbfa.narrative.numbers import format_amount, is_number
from mrbfa.results.findings import Finding, count_known_pairs
from mrbfa.results.model import RelationResult


def describe_mean_grades(relation: RelationResult, finding: Finding, source_noun: str) -> str:
    """Return the mean grade of the pairs of `finding`, and that of all `source_noun`.

    If `relation` has no such mean, return the total weighted by membership.
    """
    pairs, columns = relation.pairs, finding.target.counted
    if pairs.steps == 1 or relation.link_result.held_out or not finding.pair_count:
        total = f"weighted by grade, the count is {format_amount(finding.observed)}"
        return f"{total}, against {format_amount(finding.expected)}" if finding.is_tested else total
    lowest, highest = pairs.grades[0], pairs.grades[-1]
    if all(map(is_number, pairs.grades)):
        values, scale = np.array(pairs.grades, float), f"{lowest} to {highest}"
    else:
        values = np.arange(pairs.steps + 1.0)
        scale = f"0 for “{lowest}” to {pairs.steps} for “{highest}”"
    group_mean, overall_mean = (
        _compute_mean_grade(relation, rows, columns, values)
        for rows in (finding.source.counted, np.arange(pairs.shape[0], dtype=columns.dtype))
    )
    return (
        f"on a scale from {scale}, their average is {group_mean:.2f}, "
        f"against {overall_mean:.2f} for all {source_noun}"
    )


def _compute_mean_grade(
    relation: RelationResult, rows: IndexArray, columns: IndexArray, values: FloatArray
) -> float:
    """Return the mean of `values[level]` over the known pairs of `rows` and `columns`."""
    level_counts = np.zeros(len(values), np.int64)  # level 0 is not stored
    for _, block in iterate_rows(relation.pairs.incidence, rows):
        level_counts += np.bincount(block[:, columns].data, minlength=len(values))
    excess = (level_counts * (values - values[0])).sum()
    return float(values[0] + excess / count_known_pairs(relation, rows, columns))
