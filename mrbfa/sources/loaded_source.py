"""LoadedSource: a source as a Context, with the record of how it was read."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.context import Context
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.sources.columns import IntArray
from mrbfa.sources.fitted_scales import FittedScales
from mrbfa.sources.ledger import Ledger
from mrbfa.sources.locations import CellPosition, SourceLocation


@dataclass(frozen=True, eq=False)
class NamePositions:
    """The first cell of each name of one axis. An array of length 1 applies to all names."""

    line_numbers: IntArray
    field_indices: IntArray  # -1 where unknown

    @classmethod
    def from_lines(cls, line_numbers: IntArray | int, *field_indices: int | None) -> Self:
        """Return the positions at `line_numbers` and `field_indices`, where None is unknown."""
        fields = [-1 if index is None else index for index in field_indices]
        return cls(np.array(line_numbers, np.int32, ndmin=1), np.array(fields, np.int32))

    def get_position(self, index: int) -> CellPosition:
        """Return the line number and field index of the name at `index`."""
        arrays = self.line_numbers, self.field_indices
        line, field = (int(array[index % len(array)]) for array in arrays)
        return line, None if field < 0 else field

    def take(self, indices: IntArray) -> NamePositions:
        """Return the positions of the names at `indices`."""
        arrays = self.line_numbers, self.field_indices
        return NamePositions(*(array[indices % len(array)] for array in arrays))


@dataclass(frozen=True, eq=False)
class SourceMap:
    """What is needed to locate and count the names that fail to match a table's."""

    location: SourceLocation
    objects: NamePositions
    attributes: NamePositions
    is_pairs: bool = False  # a row of the source is a pair, not an object
    pairs: csr_array | None = None  # all listed pairs, if some may not be ones


@dataclass(frozen=True, eq=False)
class LoadedSource:
    """A table or relation as it was read.

    Attributes:
        context: The data.
        ledger: What became of each row.
        digests: A hash of the rows of each database table or query, by its ledger title.
        scales: The choices that were fitted to the data, with which new data is read alike.
        skipped: A relation's pairs with `to` attributes that their table lacks, by `from` item.
        source_map: Present until the names are matched to a table's.
    """

    context: Context
    ledger: Ledger = field(default_factory=Ledger)
    digests: dict[str, str] = field(default_factory=dict)
    source_map: SourceMap | None = None
    scales: FittedScales = field(default_factory=FittedScales)
    skipped: Context | None = None

    def add_diagnostics(self, *diagnostics: Diagnostic) -> Self:
        """Return a copy with `diagnostics` appended to the ledger's."""
        diagnostics = (*self.ledger.diagnostics, *diagnostics)
        return replace(self, ledger=replace(self.ledger, diagnostics=diagnostics))
