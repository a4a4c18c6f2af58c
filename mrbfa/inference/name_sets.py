"""Scores for whether two sets of names refer to the same objects."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from mrbfa.core.context import Names
from mrbfa.inference.column_profile import ColumnProfile
from mrbfa.inference.headings import get_stem
from mrbfa.inference.input_table import ColumnReference, InputTable
from mrbfa.sources.names import are_integers, match_names, strip_zero_padding


@dataclass(frozen=True, eq=False)
class NameSet:
    """The distinct names in one column, or along one side of a cross table.

    Attributes:
        names: The names, in order of first appearance.
        heading: The column's heading.
        table_name: The input table whose rows the names identify, if any.
        declared_key: The database key that the names are values of.
        is_reference: True if the names stand where a pair list or cross table holds ids.
        is_positional: True for the unnamed row numbers of a numeric matrix.
        is_folded: True if their source merges names that differ only in letter case.
    """

    names: Names
    heading: str = ""
    table_name: str = ""
    declared_key: ColumnReference | None = None
    is_reference: bool = False
    is_positional: bool = False
    is_folded: bool = False
    _scores: dict[NameSet, float] = field(default_factory=dict)

    @classmethod
    def from_column(cls, table: InputTable, column: ColumnProfile) -> Self:
        """Return the known values of `column`, which belongs to `table`."""
        declared_key = None
        if table.declared_keys:
            own_key = table.name, column.heading
            table_name, heading = table.declared_keys.foreign.get(column.heading, own_key)
            declared_key = table_name.casefold(), heading.casefold()
        is_leading = column in table.columns[:2] and not table.columns[0].is_unique
        is_reference = not column.is_unique and (column.is_code or is_leading)
        table_name = table.name if column.is_unique else ""
        is_positional = (
            column is table.columns[0]
            and not column.heading
            and all(item.data_type not in ("text", "date") for item in table.columns)
        )
        names = tuple(column.counts)
        return cls(names, column.heading, table_name, declared_key, is_reference, is_positional)

    @cached_property
    def folded_names(self) -> frozenset[str]:
        """The names without letter case or leading zeros."""
        return frozenset(map(str.casefold, strip_zero_padding(self.names)))

    @cached_property
    def is_integer(self) -> bool:
        """True if every name is an integer."""
        return are_integers(self.names)

    @cached_property
    def has_case_variants(self) -> bool:
        """True if two names differ only in letter case."""
        return len(self.folded_names) < len(set(self.names))

    @property
    def is_case_sensitive(self) -> bool:
        """True if letter case distinguishes some of the objects that the names refer to."""
        return self.has_case_variants and not self.is_folded

    def find_unmatched(self, target: NameSet) -> list[str]:
        """Return the names that are absent from `target`."""
        if not target.is_case_sensitive:
            spellings = zip(self.names, strip_zero_padding(self.names), strict=True)
            return [name for name, bare in spellings if bare.casefold() not in target.folded_names]
        indices = match_names(self.names, target.names).tolist()
        return [name for name, index in zip(self.names, indices, strict=True) if index < 0]

    def score_match(self, target: NameSet) -> float:
        """Return the evidence that these names refer to `target`, from 0 (none) to 3."""
        if target not in self._scores:
            self._scores[target] = _compute_match_score(self, target)
        return self._scores[target]

    def find_best_match[T](self, candidates: Iterable[tuple[T, NameSet]]) -> T | None:
        """Return the first item of the (item, names) `candidates` with the top score above 0."""
        scored = [(score, item) for item, names in candidates if (score := self.score_match(names))]
        return max(scored, key=lambda pair: pair[0])[1] if scored else None


def _compute_match_score(source: NameSet, target: NameSet) -> float:
    if source.declared_key and target.declared_key:
        return 3 * (source.declared_key == target.declared_key)
    shared_names = source.folded_names & target.folded_names
    shared_count = len(shared_names)
    if shared_count < 2:
        return 0
    source_share = shared_count / len(source.folded_names)
    target_share = shared_count / len(target.folded_names)
    stem = get_stem(source.heading)
    headings_agree = bool(stem) and stem in (get_stem(target.heading), get_stem(target.table_name))
    if are_integers(tuple(shared_names)) and not headings_agree:
        # Sequence numbers overlap by chance, so the sets must be nearly equal.
        is_sequence = not target.folded_names.isdisjoint(("0", "1"))
        is_equal = source_share >= 0.95 and target_share >= 0.8 and shared_count >= 10
        is_aligned = (
            source.is_positional or target.is_positional
        ) and source_share == target_share == 1
        is_match = is_equal and (source.is_reference or is_aligned or not is_sequence)
    else:
        is_match = max(source_share, target_share) > 0.5
    return source_share + target_share + headings_agree if is_match else 0
