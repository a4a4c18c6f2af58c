"""The input ledger: what was read from each source, and what became of it.

The field names of `BinSummary` and `LedgerEntry` are keys of results.json.
"""

from dataclasses import dataclass, field
from typing import Literal

from mrbfa.core.context import Names
from mrbfa.core.diagnostics import Diagnostic


@dataclass(frozen=True, kw_only=True)
class BinSummary:
    """The cuts of one binned column, and the number of rows in each bin."""

    column: str
    cuts: Names
    sizes: tuple[int, ...]  # one more than the cuts


@dataclass(frozen=True, kw_only=True)
class LedgerEntry:
    """One source. Every row read is used, or counted as totals, filtered, repeated or unmatched."""

    role: Literal["data", "also", "lookup", "labels"]
    source: str  # with no absolute directory and no password
    format: str
    part: str | None = None  # the sheet, variable, block or database table
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    title_rows: int = 0  # above the header, which `rows` does not count
    rows: int = 0
    blank: int = 0  # empty rows, which `rows` does not count
    totals: int = 0  # rows that sum other rows
    filtered: int = 0
    repeated: int = 0
    unmatched: int = 0
    unmatched_names: Names = ()
    missing: dict[str, int] = field(default_factory=dict)  # cells, by column
    bins: tuple[BinSummary, ...] = ()

    @property
    def title(self) -> str:
        """The source and its part, as messages name them."""
        return f"{self.source} ({self.part})" if self.part else self.source


@dataclass(frozen=True, kw_only=True)
class Ledger:
    """The sources of one table or relation.

    Attributes:
        entries: One entry per source, the main one first.
        unrelated: A relation's `from` names, and its `to` names, that are in no pair.
        diagnostics: Notes on how the sources were read.
        filtered_names: The ids and `display` labels in the rows that `where` removed.
        unused_labels: By key, the objects' `labels` whose key is no object of the table.
    """

    entries: tuple[LedgerEntry, ...] = ()
    unrelated: tuple[Names, Names] = ((), ())
    diagnostics: tuple[Diagnostic, ...] = ()
    filtered_names: Names = ()
    unused_labels: dict[str, str] = field(default_factory=dict)
