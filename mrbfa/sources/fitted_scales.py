"""The choices that reading a table fits to its data."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from mrbfa.core.context import Names


@dataclass(frozen=True)
class FittedScales:
    """What must be stored so that new rows are read exactly as the original ones were.

    Attributes:
        cuts: The exact cuts of each binned column, as text, by the column's name in attributes.
        unknown_blanks: The names of the columns in which a blank is unknown, and not a no.
        columns: The names of the scaled columns.
        key_headings: The first two headings, which name objects and pairs by default.
        is_grid: True if the source has a column for each attribute or scale, so that it tells a
            no from an absent column.
    """

    cuts: dict[str, Names] = field(default_factory=dict)
    unknown_blanks: Names = ()
    columns: Names = ()
    key_headings: Names = ()
    is_grid: bool = False

    @classmethod
    def merge(cls, scales: Iterable[Self]) -> Self:
        """Return the union of `scales`, with the keys and layout of the first."""
        items = list(scales)
        return replace(
            items[0] if items else cls(),
            cuts={name: cuts for item in items for name, cuts in item.cuts.items()},
            unknown_blanks=tuple({name: None for item in items for name in item.unknown_blanks}),
            columns=tuple({name: None for item in items for name in item.columns}),
        )
