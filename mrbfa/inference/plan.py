"""The tables and relations of a draft, while they are being added."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mrbfa.core.context import Side
from mrbfa.inference.headings import make_unique_name
from mrbfa.inference.matrix_sources import MatrixSource
from mrbfa.inference.name_sets import NameSet
from mrbfa.inference.roles import TableProfile
from mrbfa.inference.source_keys import add_unknown_key
from mrbfa.inference.spec_node import SpecNode

MIN_TESTABLE_OBJECTS = 20  # links of a smaller table can rarely be significant


class TableSide(NamedTuple):
    """The objects of a drafted table, or some of its attributes."""

    table: str
    side: Side
    name_set: NameSet


@dataclass
class DraftPlan:
    """A draft under construction.

    Attributes:
        tables: The spec's `tables` section.
        relations: The spec's `relations` section.
        sides: The table sides that other input tables can refer to.
        endpoints: The two sides of each relation, except those copied from another.
        omissions: A message for each input table that is left out.
        profiles: The input table of each table of records.
    """

    tables: SpecNode = field(default_factory=SpecNode)
    relations: SpecNode = field(default_factory=SpecNode)
    sides: list[TableSide] = field(default_factory=list)
    endpoints: dict[SpecNode, tuple[TableSide, TableSide]] = field(default_factory=dict)
    omissions: list[str] = field(default_factory=list)
    profiles: dict[str, TableProfile] = field(default_factory=dict)

    def get_table(self, name: str) -> SpecNode:
        """Return the node of the table `name`."""
        node: SpecNode = self.tables.entries[name]
        return node

    def has_source(self, name: str) -> bool:
        """Return True if the table `name` has data, and is not only a list of names."""
        return bool(self.get_table(name).entries)

    def find_objects(self, name_set: NameSet) -> TableSide | None:
        """Return the object side that `name_set` best matches, or None."""
        candidates = ((side, side.name_set) for side in self.sides if side.side == "object")
        return name_set.find_best_match(candidates)

    def find_endpoints(self, matrix: MatrixSource) -> tuple[TableSide | None, TableSide | None]:
        """Return the sides that the axes of `matrix` match. Ties prefer different tables."""
        source = matrix.axes[0].find_best_match((side, side.name_set) for side in self.sides)
        sides = sorted(self.sides, key=lambda side: bool(source and side.table == source.table))
        return source, matrix.axes[1].find_best_match((side, side.name_set) for side in sides)

    def is_related(self, table: str) -> bool:
        """Return True if `table` is an endpoint of a relation."""
        return any(table in get_related_tables(node) for node in self.relations.entries.values())

    def list_headings(self, table: str) -> list[str]:
        """Return the column headings and attribute names that `table` uses so far."""
        sources = [self.get_table(table), *self.get_table(table).entries.get("also", [])]
        headings = [name for source in sources for name in source.get_child_entries("columns")]
        sides = (side for side in self.sides if side[:2] == (table, "attribute"))
        return headings + [name for side in sides for name in side.name_set.names]

    def add_table(
        self, name: str, node: SpecNode, *axes: NameSet | None, reason: str = ""
    ) -> list[TableSide]:
        """Add `node` under a unique form of `name`, with `reason` as its comment.

        Returns:
            A side for each of `axes` that is not None: the objects, then the attributes.
        """
        name = make_unique_name(name, self.tables.entries)
        self.tables.entries[name] = node
        if reason:
            self.tables.add_guess(name, node, reason)
        side_names: tuple[Side, ...] = ("object", "attribute")
        named_axes = zip(side_names, axes, strict=False)
        sides = [TableSide(name, side, axis) for side, axis in named_axes if axis]
        self.sides += sides
        return sides

    def add_also(self, objects: TableSide, source: SpecNode, row_names: NameSet) -> None:
        """Add `source`, whose rows are `row_names`, to the `also` list of the table `objects`."""
        add_unknown_key(source, row_names, objects.name_set, objects.table)
        node = self.get_table(objects.table)
        sources = [*node.entries.get("also", []), source]
        node.add_guess("also", sources, "more attributes of the same objects")

    def add_relation(
        self, name: str, source: TableSide, target: TableSide, matrix: MatrixSource | None = None
    ) -> SpecNode:
        """Add and return a relation from `source` to `target`. Without `matrix`, it is `same`."""
        node = SpecNode({"from": source.table, "to": target.table})
        reason = (
            f"it names {source.side}s of '{source.table}' and {target.side}s of '{target.table}'"
        )
        node.add_guess("type", f"{source.side}-{target.side}", reason)
        if matrix is None:
            node.add_guess("same", True, "the two tables have the same objects")
        else:
            verb = "give high ratings to" if matrix.has_ratings else "go with"
            node.add_guess("label", verb, "put a verb for the report's sentences here")
            node.merge_node(matrix.node)
            for axis, side in zip(matrix.axes, (source, target), strict=True):
                if self.has_source(side.table):
                    add_unknown_key(node, axis, side.name_set, side.table)
            _keep_ids_that_resemble_markers(node, matrix, (source, target))
            _add_among_key(node, matrix)
            self._remove_same_relations({source.table, target.table})
        self.relations.entries[make_unique_name(name, self.relations.entries)] = node
        self.endpoints[node] = source, target
        return node

    def iterate_sources(self) -> Iterator[tuple[str, SpecNode]]:
        """Yield every table, `also` source and relation, with its table or relation name."""
        for name, node in (*self.tables.entries.items(), *self.relations.entries.items()):
            yield from ((name, source) for source in (node, *node.entries.get("also", ())))

    def _remove_same_relations(self, tables: set[str]) -> None:
        """A `same` relation is only a fallback for tables that no data relates."""
        for name, node in list(self.relations.entries.items()):
            if "same" in node.entries and set(get_related_tables(node)) == tables:
                del self.relations.entries[name]


def get_related_tables(relation: SpecNode) -> tuple[str, str]:
    """Return the `from` and `to` table names of `relation`."""
    return relation.entries["from"], relation.entries["to"]


def _keep_ids_that_resemble_markers(
    node: SpecNode, matrix: MatrixSource, sides: tuple[TableSide, TableSide]
) -> None:
    """`NA` can be Namibia. `missing` covers every column, so it must be a name wherever it is."""
    if "value" in node.entries or "missing" not in node.entries:
        return
    axes = list(zip(matrix.markers, sides, strict=True))
    unknown = {
        value for markers, side in axes for value in markers if value not in side.name_set.names
    }
    ids = {value for markers in matrix.markers for value in markers} - unknown
    node.entries["missing"] = [value for value in node.entries["missing"] if value not in ids]
    if not node.entries["missing"]:
        del node.entries["missing"], node.comments["missing"]


def _add_among_key(node: SpecNode, matrix: MatrixSource) -> None:
    if matrix.has_ratings:
        reason = "given that they rated it, did they rate it highly? Unrated is unknown"
        node.add_guess("among", "listed", reason)
    elif "value" in node.entries:
        reason = "a pair that is not listed is a no. `listed` makes it unknown"
        node.add_guess("among", "all", reason)
