"""Factorization: the factors of one table. Its matrices are canonical, as in `Context`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from mrbfa.core.arrays import FloatArray, IndexArray, Int64Array
from mrbfa.core.assignment_model import AssignmentModel
from mrbfa.core.context import Names, Side
from mrbfa.core.description_length import select_factor_count_by_description_length
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.sparse import get_row

Logic = Literal["lukasiewicz", "goedel"]


@dataclass(frozen=True, eq=False)
class Factorization:
    """The k factors of an (n, m) table, in the order in which they cover it.

    Attributes:
        objects: The n object names.
        attributes: The m attribute names.
        extents: The sparse (n, k) matrix of each factor's objects.
        intents: The sparse (k, m) matrix of each factor's attributes.
        gains: For each factor, the number of ones that it covers and no earlier factor does.
        ones: The number of ones in the table.
        lower_bound: A proven lower bound on the size of an exact cover, or None.
        steps: The highest level in `extents` and `intents`: 1 for a Boolean table.
        logic: How grades combine.
        guided_count: The number of leading factors that a relation chose.
        is_exact: True if the factors cover only ones, and False if they may cover zeros.
        false_positives: The number of known zeros that the factors cover.
        unknown: The number of unknown cells that the method ignored.
        densities: For each factor, the fraction of its known cells that are ones. None if exact.
        model: What assigns objects to the intents. None if each takes all that it contains.
        origins: For each factor, the index of the stored factor that it continues, or -1.
        parents: The Boolean (k, k) matrix whose row i has the factors that factor i directly
            inherits from. None for methods that build no hierarchy.
        diagnostics: Structured notes, such as the reason for an early stop.
        notes: The diagnostics as sentences. `mrbfa.factorize` fills them in.
    """

    objects: Names
    attributes: Names
    extents: csc_array
    intents: csr_array
    gains: Int64Array
    ones: int
    lower_bound: int | None = None
    steps: int = 1
    logic: Logic = "lukasiewicz"
    guided_count: int = 0
    is_exact: bool = True
    false_positives: int = 0
    unknown: int = 0
    densities: FloatArray | None = None
    model: AssignmentModel | None = None
    origins: Int64Array | None = None
    parents: csr_array | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.gains)

    def __repr__(self) -> str:
        return f"<Factorization: {len(self)} factors cover {self.covered} of {self.ones} ones>"

    @property
    def covered(self) -> int:
        """The number of ones that the factors cover."""
        return int(self.gains.sum())

    @property
    def coverage(self) -> float:
        """The fraction of the ones that the factors cover."""
        return self.covered / self.ones if self.ones else 1.0

    @property
    def compression_count(self) -> int | None:
        """The number of leading factors with the shortest description, if they are concepts."""
        if self.steps > 1 or not self.is_exact:
            return None
        return select_factor_count_by_description_length(self, len(self))

    def get_sides(self, side: Side) -> csr_array:
        """Return the (k, n) extents or the (k, m) intents, according to `side`."""
        return self.extents.T if side == "object" else self.intents

    def get_members(self, factor: int, side: Side) -> IndexArray:
        """Return the indices of the objects or attributes of `factor`, counted from 0."""
        return get_row(self.extents if side == "object" else self.intents, factor)[0]

    def get_levels(self, factor: int, side: Side) -> NDArray[np.uint8]:
        """Return the level of each element of `get_members(factor, side)`."""
        _, levels = get_row(self.extents if side == "object" else self.intents, factor)
        return np.asarray(levels, np.uint8)

    def extent(self, factor: int) -> list[str]:
        """Return the names of the objects of `factor`, counted from 0."""
        return [self.objects[index] for index in self.get_members(factor, "object").tolist()]

    def intent(self, factor: int) -> list[str]:
        """Return the names of the attributes of `factor`, counted from 0."""
        return [self.attributes[index] for index in self.get_members(factor, "attribute").tolist()]
