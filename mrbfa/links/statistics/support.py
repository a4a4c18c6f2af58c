"""Support and exceptions: which members have a pair inside a link, and which have none."""

from fractions import Fraction

import numpy as np
from scipy.sparse import csr_array, vstack

from mrbfa.core.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    Int64Array,
    group_indices,
    safe_divide,
)
from mrbfa.core.block_sums import Summer
from mrbfa.core.jit import jit_kernel
from mrbfa.core.progress import ProgressCallback, scale_progress
from mrbfa.core.sparse import get_csr_arrays, get_row, make_boolean_csr

MIN_SUPPORT_FOR_EXCEPTIONS = Fraction(4, 5)
MAX_EXCEPTIONS = 5_000_000  # listed on each side of a relation, for the best links first

type PairSides = tuple[csr_array, IndexArray]  # a matrix of sides, and each factor pair's row in it


def compute_support(
    pairs: list[tuple[Summer, Summer]],
    sides: tuple[csr_array, csr_array],
    leaked_items: tuple[csr_array, csr_array],
    factors: tuple[IndexArray, IndexArray],
    link_count: int,
    progress: ProgressCallback,
) -> tuple[FloatArray, tuple[csr_array, csr_array], bool]:
    """Compute the support of factor pairs, from all members, held out or not.

    If the relation has listed pairs, a member with none inside the link counts for nothing.

    Args:
        pairs: The relation with its transpose, and then any listed pairs with theirs.
        sides: For each end, its (factors, items) matrix.
        leaked_items: For each end, the (factors, items of the other end) that do not count.
        factors: For each end, the factor of each pair.
        link_count: The number of leading pairs whose exceptions are listed.
        progress: Receives the completed fraction.

    Returns:
        The (pairs, 2) support, each end's (links, items) exceptions, and whether all exceptions
        were within MAX_EXCEPTIONS.
    """
    source = _remove_leaked_items(sides[0], factors[0], leaked_items[1], factors[1])
    target = _remove_leaked_items(sides[1], factors[1], leaked_items[0], factors[0])
    forward, backward = zip(*pairs, strict=True)
    rows = _compute_side_support(
        source, target, backward, link_count, scale_progress(progress, 0, 0.5)
    )
    columns = _compute_side_support(
        target, source, forward, link_count, scale_progress(progress, 0.5, 1)
    )
    return np.column_stack([rows[0], columns[0]]), (rows[1], columns[1]), rows[2] and columns[2]


def _remove_leaked_items(
    sides: csr_array, factors: IndexArray, leaked_items: csr_array, partners: IndexArray
) -> PairSides:
    """Append a reduced side for each pair in which the partner's leaked items meet the side."""
    if not leaked_items.nnz:
        return sides, factors
    members = sides.astype(np.bool_)
    affected = np.flatnonzero((leaked_items @ members.T).toarray()[partners, factors])
    rows = factors.copy()
    rows[affected] = sides.shape[0] + np.arange(len(affected))
    reduced = members[factors[affected]] > leaked_items[partners[affected]]
    return vstack([members, reduced], format="csr"), rows


def _compute_side_support(
    end: PairSides,
    opposite: PairSides,
    matrices: tuple[Summer, ...],
    link_count: int,
    progress: ProgressCallback,
) -> tuple[FloatArray, csr_array, bool]:
    """Return `compute_support` for one `end`.

    `matrices` holds the pairs and any listed pairs, with the `opposite` items as rows.
    """
    (sides, factors), (partner_sides, partners) = end, opposite
    starts, members = get_csr_arrays(sides)
    sizes, (pairs, *listed) = np.diff(starts)[factors], matrices

    def scan_pairs(
        selected: Int64Array, offsets: Int64Array, output: IndexArray, progress: ProgressCallback
    ) -> Int64Array:
        counts = np.zeros(len(factors), np.int64)
        for partner, rows in group_indices(partners[selected]):
            items = get_row(partner_sides, partner)[0]
            is_exception = ~pairs.unite_rows(items)
            if listed:
                is_listed = listed[0].unite_rows(items)
                is_exception &= is_listed
                _scan_members(
                    starts, members, factors, selected[rows], is_listed, sizes, offsets, output[:0]
                )
            _scan_members(
                starts, members, factors, selected[rows], is_exception, counts, offsets, output
            )
            progress((partner + 1) / partner_sides.shape[0])
        return counts

    counts = scan_pairs(
        np.arange(len(factors)), np.zeros(1, np.int64), np.empty(0, np.int32), progress
    )
    numerator, denominator = MIN_SUPPORT_FOR_EXCEPTIONS.as_integer_ratio()
    requested = (counts * ((sizes - counts) * denominator >= sizes * numerator))[:link_count]
    granted = requested * (np.cumsum(requested) <= MAX_EXCEPTIONS)
    offsets = np.concatenate([[0], np.cumsum(granted)])
    exceptions = np.empty(offsets[-1], np.int32)
    scan_pairs(np.flatnonzero(granted), offsets, exceptions, lambda _: progress(1))
    return (
        safe_divide(sizes - counts, sizes, np.nan),
        make_boolean_csr(offsets, exceptions, sides.shape[1]),
        bool((granted == requested).all()),
    )


@jit_kernel
def _scan_members(
    starts: Int64Array,
    members: IndexArray,
    factors: IndexArray,
    selected: Int64Array,
    is_flagged: BoolArray,
    counts: Int64Array,
    offsets: Int64Array,
    output: IndexArray,
) -> None:
    """Count the flagged members of each `selected` pair; list them unless `output` is empty."""
    for pair in selected:
        side, count = members[starts[factors[pair]] : starts[factors[pair] + 1]], 0
        if len(output):
            for member in side:
                if is_flagged[np.uint32(member)]:
                    output[offsets[pair] + count] = member
                    count += 1
        else:
            for index in range(len(side)):
                count += is_flagged[np.uint32(side[index])]
        counts[pair] = count
