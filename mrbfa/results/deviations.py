"""The cells in which a table differs from the product of its factors."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array, csr_array

from mrbfa.core.arrays import IndexArray
from mrbfa.core.context import Context
from mrbfa.core.factorization import Factorization

# A one in no factor, a zero inside a factor, and an unknown cell inside a factor.
DEVIATION_KINDS = ("unexplained", "absent", "predicted")
MAX_DEVIATIONS = 1_000_000  # per table
_BLOCK_CELLS = 500_000  # ones and covered cells in one block of rows
_LOOKUP_BATCH = 20_000


@dataclass(frozen=True, eq=False)
class Deviations:
    """Cells as parallel arrays, in the table's row order.

    Attributes:
        objects: Each cell's row.
        attributes: Its column.
        kinds: Its index in `DEVIATION_KINDS`.
        factors: The first factor that covers it, or -1.
        is_truncated: True if there are more than these `MAX_DEVIATIONS` cells.
    """

    objects: IndexArray
    attributes: IndexArray
    kinds: IndexArray
    factors: IndexArray
    is_truncated: bool

    def __len__(self) -> int:
        return len(self.objects)


def find_deviations(context: Context, factors: Factorization) -> Deviations:
    """Return the first `MAX_DEVIATIONS` cells in which `context` differs from its `factors`."""
    blocks, count = [np.empty((4, 0), np.int32)], 0
    if factors.covered < factors.ones or not factors.is_exact:
        for block in _iterate_blocks(context, factors):
            blocks.append(block[:, : MAX_DEVIATIONS - count])
            if (count := count + block.shape[1]) > MAX_DEVIATIONS:
                break
    objects, attributes, kinds, covering = np.hstack(blocks)
    return Deviations(objects, attributes, kinds, covering, count > MAX_DEVIATIONS)


def _iterate_blocks(context: Context, factors: Factorization) -> Iterator[IndexArray]:
    """Yield the fields of `Deviations` as the four rows of an array, for each block of rows."""
    extents = factors.extents.tocsr()
    cell_counts = extents.astype(bool) @ np.diff(factors.intents.indptr).astype(np.int64)
    block_ids = np.cumsum(cell_counts + np.diff(context.incidence.indptr)) // _BLOCK_CELLS
    for start, stop in pairwise(np.flatnonzero(np.diff(block_ids, prepend=-1, append=-1))):
        span = slice(start, stop)
        cells = _classify_cells(context, factors, extents[span], span)
        rows, columns, kinds = cells.row + start, cells.col, cells.data - 1
        covering, is_covered = np.full(cells.nnz, -1), kinds > 0
        covering[is_covered] = _find_covers(
            factors, extents, rows[is_covered], columns[is_covered]
        )[0]
        yield np.array([rows, columns, kinds, covering], np.int32)


def _classify_cells(
    context: Context, factors: Factorization, extents: csr_array, span: slice
) -> coo_array:
    """Return 1 + the kind of each deviation in the rows `span`, whose memberships are `extents`."""
    ones = context.incidence[span]
    if context.steps > 1:
        cells = ones.tocoo()
        is_short = _find_covers(factors, extents, cells.row, cells.col)[1] < cells.data
        cells.data = is_short.astype(np.int8)
        cells.eliminate_zeros()
        return cells
    cover = extents.astype(bool) @ factors.intents.astype(bool)
    cover.sort_indices()
    covered_zeros = cover > ones
    kinds = (ones > cover).astype(np.int8) + 2 * covered_zeros.astype(np.int8)
    if covered_zeros.nnz and (known := context.known) is not None:
        stored = known.cells[span]
        kinds += covered_zeros.multiply(stored) if known.stores_unknown else covered_zeros > stored
    return kinds.sorted_indices().tocoo()


def _find_covers(
    factors: Factorization, extents: csr_array, rows: IndexArray, columns: IndexArray
) -> IndexArray:
    """Return two rows: each cell's first covering factor, and its level in the product."""
    result, owners = np.zeros((2, len(rows)), np.int32), factors.intents.T.tocsr()
    for start in range(0, len(rows), _LOOKUP_BATCH):
        span = slice(start, start + _LOOKUP_BATCH)
        left, right = extents[rows[span]], owners[columns[span]]
        left, right = (
            a.multiply(b > 0).astype(np.int32) for a, b in ((left, right), (right, left))
        )
        levels = (
            np.minimum(left.data, right.data)
            if factors.logic == "goedel"
            else left.data + right.data - factors.steps
        )
        covered = np.flatnonzero(np.diff(left.indptr))
        result[0, start + covered] = np.minimum.reduceat(left.indices, left.indptr[covered])
        result[1, start + covered] = np.maximum.reduceat(levels, left.indptr[covered])
    return result
