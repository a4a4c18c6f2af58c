"""One table of input cells: a file, a worksheet, a block of a file or a database table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from mrbfa.inference.column_profile import ColumnProfile
from mrbfa.inference.integer_codes import interpret_integers
from mrbfa.inference.spec_node import SpecNode
from mrbfa.sources.raw_table import RawTable

type ColumnReference = tuple[str, str]  # a table name and a heading
type NamedReader = tuple[str, Callable[[], InputTable]]


@dataclass(frozen=True)
class DeclaredKeys:
    """The single-column `primary` key and `foreign` keys that a database declares for a table."""

    primary: str | None
    foreign: dict[str, ColumnReference]


@dataclass(frozen=True, eq=False)
class InputTable:
    """A table that has been read for drafting.

    Attributes:
        name: A name that is unique among the inputs.
        origin: The spec keys that locate it, such as `file` and `sheet`.
        raw_table: Its cells.
        guesses: Further spec keys that are needed to read it, each as (value, reason).
        declared_keys: Its database keys. None if its database declares no foreign key.
        is_records: True for a part of a table that is known to hold records, with the id first.
        whole: For a part of a table, that table.
    """

    name: str
    origin: dict[str, Any]
    raw_table: RawTable
    guesses: dict[str, tuple[Any, str]] = field(default_factory=dict)
    declared_keys: DeclaredKeys | None = None
    is_records: bool = False
    whole: InputTable | None = None

    @cached_property
    def columns(self) -> tuple[ColumnProfile, ...]:
        """The profile of each column."""
        pairs = zip(self.raw_table.header, self.raw_table.columns, strict=True)
        columns = [
            ColumnProfile.from_cells(heading, cells, index == 0)
            for index, (heading, cells) in enumerate(pairs)
        ]
        if self.whole:
            ids = {column.heading for column in self.whole.columns if column.is_inferred_id}
            columns = [replace(column, is_inferred_id=column.heading in ids) for column in columns]
        return tuple(columns if self.raw_table.is_sparse else interpret_integers(columns))

    def select_columns(self, columns: Iterable[ColumnProfile]) -> RawTable:
        """Return the cells of `columns`, which belong to this table."""
        return self.raw_table.select_columns([self.columns.index(column) for column in columns])

    def create_source_node(self) -> SpecNode:
        """Return a new source with the keys that read this table."""
        node = SpecNode(dict(self.origin))
        for key, (value, reason) in self.guesses.items():
            is_lossy = key == "where" or (key, value) == ("id", "row")
            (node.add_lossy_guess if is_lossy else node.add_guess)(key, value, reason)
        return node

    def create_lookup(
        self, key_column: ColumnProfile, value_column: ColumnProfile, source: SpecNode
    ) -> dict[str, Any]:
        """Return the lookup with which `source` maps `key_column` to `value_column`."""
        header = {"header": self.guesses["header"][0]} if "header" in self.guesses else {}
        columns = {"key": key_column.heading, "take": value_column.heading}
        return self._get_relative_origin(source) | header | columns

    def is_lookup_of(self, source: SpecNode) -> bool:
        """Return True if a `lookup` or `labels` entry of `source` reads this table."""
        origin = self._get_relative_origin(source).items()
        return any(
            origin <= lookup.items()
            for key in ("lookup", "labels")
            for lookup in source.get_child_entries(key).values()
        )

    def _get_relative_origin(self, source: SpecNode) -> dict[str, Any]:
        inherited = "database", source.entries.get("database")
        return {key: value for key, value in self.origin.items() if (key, value) != inherited}
