"""Which cells of a table have a known value."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from mrbfa.core.arrays import IndexArray

_BLOCK_CELLS = 2**24  # bounds the dense block that a complement needs


@dataclass(frozen=True, eq=False)
class KnownCells:
    """A Boolean mask of a table, stored as its known or its unknown cells, whichever is sparse.

    All attributes of a scaled column are unknown together, so the mask is stored by groups of
    columns. A blank answer then costs one entry, however many values its column has.

    Attributes:
        group_cells: A canonical Boolean matrix of rows by column groups.
        stores_unknown: True if `group_cells` lists the unknown cells, False if the known ones.
        column_groups: The ascending group index of each column. None if each is its own group.
    """

    group_cells: csr_array
    stores_unknown: bool = False
    column_groups: IndexArray | None = None

    @classmethod
    def from_cells(
        cls, cells: csr_array, *, are_unknown: bool, column_groups: IndexArray | None = None
    ) -> Self:
        """Return the mask in which `cells` are the unknown (or known) cells, stored sparsely.

        With `column_groups`, `cells` has one column per group.
        """
        mask = cls(cells, are_unknown, column_groups)
        if 2 * mask._stored_count > mask._cell_count:
            return cls(_complement_matrix(cells), not are_unknown, column_groups)
        return mask

    @property
    def unknown_count(self) -> int:
        """The number of unknown cells."""
        return self._stored_count if self.stores_unknown else self._cell_count - self._stored_count

    @cached_property
    def cells(self) -> csr_array:
        """`group_cells` with one column per column of the table."""
        if self.column_groups is None:
            return self.group_cells
        return self.group_cells[:, self.column_groups].sorted_indices()

    @property
    def group_indices(self) -> IndexArray:
        """The group index of each column."""
        if self.column_groups is None:
            return np.arange(self.group_cells.shape[1], dtype=np.int32)
        return self.column_groups

    @cached_property
    def unknown_group_cells(self) -> csr_array:
        """The unknown cells, as rows by column groups."""
        return self.group_cells if self.stores_unknown else _complement_matrix(self.group_cells)

    @property
    def _cell_count(self) -> int:
        return int(self.group_cells.shape[0]) * len(self.group_indices)

    @property
    def _stored_count(self) -> int:
        if self.column_groups is None:
            return int(self.group_cells.nnz)
        group_sizes = np.bincount(self.column_groups, minlength=self.group_cells.shape[1])
        return int(group_sizes[self.group_cells.indices].sum())

    @cached_property
    def known_matrix(self) -> csr_array:
        """The known cells. It is more than half full if `stores_unknown`."""
        return _complement_matrix(self.cells) if self.stores_unknown else self.cells


def _complement_matrix(matrix: csr_array) -> csr_array:
    block_rows = max(_BLOCK_CELLS // max(matrix.shape[1], 1), 1)
    blocks = (
        csr_array(np.logical_not(matrix[start : start + block_rows].toarray()))
        for start in range(0, max(matrix.shape[0], 1), block_rows)
    )
    return vstack(list(blocks), format="csr")
