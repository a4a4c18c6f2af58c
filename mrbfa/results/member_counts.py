"""Each member's pairs inside a finding or link. On either side they add up to `observed`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrbfa.core.arrays import FloatArray, IndexArray
from mrbfa.core.blocks import Matrix, iterate_rows
from mrbfa.core.sparse import get_row
from mrbfa.results.findings import Finding
from mrbfa.results.model import RelationResult

MIN_SUPPORT = 0.8  # as for the exceptions of links

type _Members = tuple[IndexArray, NDArray[np.uint8]]  # ascending indices, and their levels


class MemberCounts(NamedTuple):
    """The members on one side that count as evidence, as parallel arrays.

    Attributes:
        members: Their ascending indices.
        observed: Their pairs with the other side. In graded data, the sum of the grades.
        known: How many of their pairs with the other side are known, or None if all are.
    """

    members: IndexArray
    observed: FloatArray
    known: FloatArray | None


def count_member_pairs(relation: RelationResult, finding: Finding) -> list[MemberCounts]:
    """Return the counts for the `from` side and the `to` side of `finding` along `relation`."""
    source, target = ((group.counted, group.levels) for group in finding.groups)
    steps = relation.pairs.steps * relation.source.factors.steps * relation.target.factors.steps
    observed = [sums / steps for sums in _sum_block(relation.pairs.incidence, source, target)]
    sides = source[0], target[0]
    known: list[FloatArray | None] = [None, None]
    if (mask := relation.pairs.known) is not None:
        source, target = ((members, np.ones(len(members), np.uint8)) for members in sides)
        stored = _sum_block(mask.cells, source, target)
        known = [
            len(sides[1 - end]) - stored[end] if mask.stores_unknown else stored[end]
            for end in (0, 1)
        ]
    return list(map(MemberCounts, sides, observed, known, strict=True))


def find_finding_exceptions(relation: RelationResult, finding: Finding) -> list[IndexArray]:
    """Return, for each end of `relation`, the members that have no pair inside `finding`.

    An end has none unless at least MIN_SUPPORT of its members have one.
    """
    if finding.link is not None:
        return [get_row(items, finding.link)[0] for items in relation.link_result.exceptions]
    ends = []
    for counts in count_member_pairs(relation, finding):
        is_zero = (counts.observed == 0) & (True if counts.known is None else counts.known > 0)
        active_count = np.count_nonzero(counts.observed)
        is_supported = active_count >= MIN_SUPPORT * (active_count + np.count_nonzero(is_zero))
        ends.append(counts.members[is_zero & is_supported])
    return ends


def estimate_counting_work(relation: RelationResult, finding: Finding) -> int:
    """Return about how many array elements `count_member_pairs` visits for the same arguments."""
    pairs = relation.pairs
    stored_count = pairs.ones + (0 if pairs.known is None else pairs.known.cells.nnz)
    row_count, column_count = pairs.shape
    block_work = finding.source.size * (4 + 3 * stored_count // max(row_count, 1))
    return int(block_work + 4 * finding.target.size + column_count)


def _sum_block(matrix: Matrix, rows: _Members, columns: _Members) -> list[FloatArray]:
    """Return the row sums and column sums of `matrix[rows, columns]`, weighted by both levels."""
    column_levels = np.zeros(matrix.shape[1])
    column_levels[columns[0]] = columns[1]
    row_sums, column_sums = np.zeros(len(rows[0])), np.zeros(matrix.shape[1])
    for span, selected in iterate_rows(matrix, rows[0]):
        block = selected.astype(np.float64)
        row_sums[span] = block @ column_levels
        column_sums += rows[1][span] @ block
    return [row_sums * rows[1], column_sums[columns[0]] * columns[1]]
