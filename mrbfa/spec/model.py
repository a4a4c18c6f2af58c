"""The spec as a whole: its tables, relations and joins."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal, cast, get_args

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from mrbfa.core.errors import (
    KeyPath,
    Problem,
    make_error,
    make_key_problem,
    make_value_problem,
)
from mrbfa.spec.base import IgnoreCase, SpecModel, Text, Texts, wrap_scalar
from mrbfa.spec.settings import FactorizeSpec, LinkSpec, ReportSpec
from mrbfa.spec.source import LookupSpec, SourceSpec

if TYPE_CHECKING:
    from mrbfa.core.context import Side

SPEC_VERSION = 1

OutputFormat = Literal["report", "json", "csv", "xlsx", "graphml"]
RelationType = Literal[
    "object-attribute", "object-object", "attribute-attribute", "attribute-object"
]
_SOURCE_KEYS = "`file`, `database` or `rows`"


class LabelsSpec(SpecModel):
    """What to show in place of ids. Labels are never used for matching."""

    objects: LookupSpec | None = None
    """A source with a label for each object."""
    attributes: LookupSpec | None = None
    """A source with a label for each attribute."""


class TableSpec(SourceSpec):
    """Objects and their attributes.

    With no source, as in `cuisines: {}`, a table takes its names from its relations and has one
    factor per name.
    """

    also: tuple[SourceSpec, ...] = ()
    """Further sources, with more attributes for the same objects."""
    labels: LabelsSpec = Field(default_factory=LabelsSpec)
    """What to show in place of ids."""
    names: dict[Text, Texts] = {}
    """Your names for factors, each with that factor's attributes: `{Hikers: [boots, tent]}`."""
    adjust_for: Texts = ()
    """Columns of the source, such as `[city]`. Links compare objects only with others that have the
    same values there, so a pattern that these columns explain is no finding."""
    cluster_by: Text | None = None
    """A column of the source, such as `household`. Objects that share a value are not counted as
    independent evidence."""
    roles: bool | None = None
    """Whether the attributes are permissions and the factors are roles, which adds staff rules and
    a review list. If left out, `minimal`, `approximate` and `stored` factors count as roles if
    they fit a table of yes/no columns closely, or if there is an `exclusive` list."""
    factorize: FactorizeSpec | None = None
    """How to find this table's factors. It replaces the top-level `factorize` whole."""

    @property
    def is_graded(self) -> bool:
        """Whether any of the table's sources has more than two grades."""
        return super().is_graded or any(source.is_graded for source in self.also)

    def validate_fields(self) -> Iterator[Problem]:
        """Yield the conflicts between this section's keys."""
        yield from super().validate_fields()
        for key in ("also", "factorize"):
            if self.is_set(key) and not self.has_data:
                message = f"`{key}` needs a table with data. Add {_SOURCE_KEYS}."
                yield make_key_problem("missing_source", message, key)
        for key in filter(self.is_set, ("adjust_for", "cluster_by")):
            if not (self.file or self.database) or self.layout == "baskets":
                message = (
                    f"`{key}` names a column, so it needs a `file` or `database` with "
                    f"`layout: records`, `cross` or `pairs`. Change the source, or remove `{key}`."
                )
                yield make_key_problem("unused_key", message, key)
        for index, source in enumerate(self.also):
            if not source.has_data:
                message = f"An entry of `also` has no data. Add {_SOURCE_KEYS}."
                yield make_value_problem("missing_source", message, "also", index)
        for side, lookup in self.labels:
            if lookup:
                yield from self.validate_lookup(lookup, "labels", side)


class RelationSpec(SourceSpec):
    """Pairs that relate one table to another."""

    source: Text = Field(alias="from")
    """The table that the relation's rows belong to."""
    target: Text = Field(alias="to")
    """The table that the relation's columns belong to."""
    type: Annotated[RelationType, IgnoreCase]
    """What the relation names in its `from` table and in its `to` table: `object-attribute`,
    `object-object`, `attribute-attribute` or `attribute-object`. Objects are a table's rows, and
    attributes its columns."""
    label: Text = "relate to"
    """The verb in the report's sentences, such as `like`."""
    same: bool = False
    """`true` pairs each name with the same name on the other side. It needs no source."""
    among: Annotated[Literal["listed", "all"], IgnoreCase] | None = None
    """What a pair that the source does not list means. `listed`: it is unknown, like a film that
    someone did not rate. `all`: it is a no, like a product that someone did not buy."""
    link: LinkSpec | None = None
    """When two factors count as linked. It replaces the top-level `link` whole."""

    @property
    def endpoints(self) -> tuple[tuple[str, Side], tuple[str, Side]]:
        """The table and the side of it at the `from` end, and at the `to` end."""
        source_side, target_side = cast("list[Side]", self.type.split("-"))
        return (self.source, source_side), (self.target, target_side)

    def validate_fields(self) -> Iterator[Problem]:
        """Yield the conflicts between this section's keys."""
        yield from super().validate_fields()
        if self.same and self.has_data:
            message = "`same: true` takes no source. Remove the source, or `same`."
            yield make_key_problem("conflicting_keys", message, "same")
        if not (self.same or self.has_data):
            yield make_value_problem(
                "missing_source",
                f"The relation has no data. Add {_SOURCE_KEYS}, or `same: true`.",
            )
        if self.value and self.at_least is not None and not self.among:
            yield make_key_problem(
                "missing_among",
                "`at_least` needs `among`, which says what a pair that is not listed means. Add "
                "`among: listed` if it is unknown, like a film that someone did not rate, or "
                "`among: all` if it is a no, like a product that someone did not buy.",
                "at_least",
            )
        is_grid = self.layout == "cross" and (self.file or self.database)
        if self.among == "listed" and not (self.value or is_grid):
            yield make_value_problem(
                "missing_key",
                "`among: listed` needs pairs that are listed with a no. Name the column that "
                "says yes or no with `value`, or remove `among`.",
                "among",
            )


def _validate_version(version: int) -> int:
    if version != SPEC_VERSION:
        raise make_error(
            "unsupported_version",
            f"`version` must be {SPEC_VERSION}, got {version}. Change it, or upgrade mrbfa.",
        )
    return version


class Spec(SpecModel):
    """An analysis: tables, the relations between them, and how to factorize and link them."""

    version: Annotated[
        int, AfterValidator(_validate_version), WithJsonSchema({"const": SPEC_VERSION})
    ]
    """The version of the spec's format: write `version: 1`."""
    title: Text | None = None
    """The report's title."""
    description: Text | None = None
    """Free text for the report's first page."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The seed of all random choices. The same seed gives the same result."""
    factorize: FactorizeSpec = Field(default_factory=FactorizeSpec)
    """How to find factors, for every table that has no `factorize` of its own."""
    link: LinkSpec | None = None
    """When two factors count as linked, for every relation that has no `link` of its own."""
    tables: dict[Text, TableSpec]
    """The tables, each under its name, such as `people: {file: people.csv}`."""
    relations: dict[Text, RelationSpec] = {}
    """The relations, each under its name."""
    joins: dict[Text, Texts] | None = None
    """Relations to follow together: `{dining: [likes, cooks]}`. If left out, each connected group
    of two or more relations is a join. `{}` means none."""
    report: ReportSpec = Field(default_factory=ReportSpec)
    """How much the report lists, and whether it names objects."""
    outputs: Annotated[
        tuple[Annotated[OutputFormat, IgnoreCase], ...], BeforeValidator(wrap_scalar)
    ] = get_args(OutputFormat)
    """The files to write, from `report`, `json`, `csv`, `xlsx` and `graphml`. `results.json` is
    always written."""

    def get_factorize_spec(self, table: str) -> FactorizeSpec:
        """Return the `factorize` section that applies to the table named `table`."""
        return self.tables[table].factorize or self.factorize

    def get_link_spec(self, relation: str) -> LinkSpec:
        """Return the `link` section that applies to the relation named `relation`."""
        link = self.relations[relation].link or self.link
        assert link, "validate_spec requires a link section for each relation"
        return link

    def get_factorize_key(self, table: str) -> KeyPath:
        """Return the key path of `get_factorize_spec(table)`."""
        return ("tables", table, "factorize") if self.tables[table].factorize else ("factorize",)

    def get_link_key(self, relation: str) -> KeyPath:
        """Return the key path of `get_link_spec(relation)`."""
        return ("relations", relation, "link") if self.relations[relation].link else ("link",)

    def get_guide_relation(self, table: str) -> str | None:
        """Return the name of the relation that guides the factors of `table`, or None."""
        return self.get_factorize_spec(table).by if self.tables[table].has_data else None
