"""Context: the immutable, labelled, sparse table that every layer shares.

Its matrices are canonical SciPy arrays: sorted indices, no duplicate entry, no stored zero.
A Boolean matrix has dtype bool. A graded matrix holds uint8 levels from 1 to `steps`, where a level
stands for level / steps.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from scipy.sparse import csr_array

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.attribute import Attribute
from mrbfa.core.blocks import count_row_entries
from mrbfa.core.known_cells import KnownCells
from mrbfa.core.lazy import locked_cached_property
from mrbfa.core.names import NameIndex

Names = tuple[str, ...]
Side = Literal["object", "attribute"]  # not a `type` statement, which would empty get_args(Side)


@dataclass(frozen=True, eq=False)
class Context:
    """A table of n objects by m attributes, or a relation of `from` items by `to` items.

    Attributes:
        objects: The n row names.
        attributes: The m column names.
        incidence: The (n, m) matrix of values. For a large many-file relation, a `BlockMatrix`.
        grades: The user's grade names from lowest to highest. Empty for a yes/no table.
        known: The cells whose value is known. None if all are.
        object_labels: Display text for each object. Labels are never used to match sources.
        attribute_labels: Display text for each attribute.
        attribute_definitions: The structure of each attribute. None if all are yes/no columns.
        strata: For each object, the code from 0 of its combination of `adjust_for` values.
        clusters: For each object, the code from 0 of its `cluster_by` value.
    """

    objects: Names
    attributes: Names
    incidence: csr_array
    grades: Names = ()
    known: KnownCells | None = None
    object_labels: Names | None = None
    attribute_labels: Names | None = None
    attribute_definitions: tuple[Attribute, ...] | None = None
    strata: IndexArray | None = None
    clusters: IndexArray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The number of objects and the number of attributes."""
        return len(self.objects), len(self.attributes)

    @property
    def ones(self) -> int:
        """The number of cells above the lowest grade."""
        return int(self.incidence.nnz)

    @property
    def steps(self) -> int:
        """The highest level: 1 for a Boolean table."""
        return max(len(self.grades) - 1, 1)

    @property
    def listed(self) -> csr_array | None:
        """The (n, m) matrix of known cells, or None if all are known."""
        return None if self.known is None else self.known.known_matrix

    @locked_cached_property
    def column_counts(self) -> Int64Array:
        """The number of ones in each column."""
        return count_row_entries(self.incidence.T)

    def get_names(self, side: Side) -> Names:
        """Return the object names or the attribute names, according to `side`."""
        return self.objects if side == "object" else self.attributes

    def get_labels(self, side: Side) -> Names:
        """Return the display text for each name of `side`, which defaults to the name."""
        labels = self.object_labels if side == "object" else self.attribute_labels
        return labels or self.get_names(side)

    def get_attribute(self, index: int) -> Attribute:
        """Return the structure of the attribute in column `index`."""
        if self.attribute_definitions is None:
            return Attribute(self.attributes[index])
        return self.attribute_definitions[index]

    def find_attributes(self, name: str) -> list[int]:
        """Return the indices of the attributes whose name, or else label, matches `name`."""
        return next(filter(None, (index.find_all(name) for index in self._attribute_indexes)), [])

    @cached_property
    def _attribute_indexes(self) -> tuple[NameIndex, NameIndex]:
        return NameIndex(self.attributes), NameIndex(self.get_labels("attribute"))
