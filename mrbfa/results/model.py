"""The results of a run, as arrays. The report and every export are views of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.context import Context, Names, Side
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.factorization import Factorization
from mrbfa.core.lazy import locked_cached_property
from mrbfa.factors.registry import METHODS
from mrbfa.links.model import JoinResult, LinkResult
from mrbfa.results.deviations import MAX_DEVIATIONS, Deviations, find_deviations
from mrbfa.results.findings import Finding, collect_findings
from mrbfa.results.naming import assign_factor_names
from mrbfa.results.roles import (
    Complexity,
    RoleModel,
    build_role_model,
    compute_complexity,
    is_role_model,
)
from mrbfa.results.stored_model import (
    StoredModel,
    diagnose_continuation,
    inherit_names,
    number_factors,
)
from mrbfa.sources.fitted_scales import FittedScales
from mrbfa.sources.ledger import Ledger
from mrbfa.sources.loaded_source import LoadedSource
from mrbfa.spec.model import RelationSpec, Spec
from mrbfa.spec.settings import FactorizeSpec, LinkSpec

# Below this number of objects, a factor with one object is normal and easy to read.
_SMALL_TABLE_OBJECTS = 20


@dataclass(frozen=True, eq=False)
class TableResult:
    """One table and its factors.

    Attributes:
        name: The table's key in the spec.
        context: The table's data.
        factors: Its factorization.
        settings: How it was factorized. None for a table with no source: one factor per name.
        factor_names: The names that the spec's `names` gives, by factor index.
        ledger: What was read for it.
        diagnostics: Notes on the factors and their names.
        scales: The choices that reading fitted to the data.
        stored: The model that the spec names, if any.
    """

    name: str
    context: Context
    factors: Factorization
    settings: FactorizeSpec | None
    factor_names: dict[int, str]
    ledger: Ledger
    diagnostics: tuple[Diagnostic, ...]
    scales: FittedScales = field(default_factory=FittedScales)
    stored: StoredModel | None = None

    @locked_cached_property
    def numbers(self) -> Int64Array:
        """The number in each factor's id: its index + 1, unless a stored model numbered it."""
        return number_factors(self.factors, self.stored)

    @property
    def only_assigns(self) -> bool:
        """True if the factors are those of the stored model, with no search."""
        return self.settings is not None and METHODS[self.settings.method].only_assigns

    @property
    def exclusive_lists(self) -> tuple[Names, ...]:
        """The spec's `exclusive` lists, or else those of a model that was only applied."""
        lists = self.settings.exclusive if self.settings else ()
        return lists or (self.stored.exclusive if self.stored and self.only_assigns else ())

    @property
    def complexity(self) -> Complexity | None:
        """The terms of the structural complexity, if the factors have a hierarchy."""
        return compute_complexity(self.factors)

    @locked_cached_property
    def deviations(self) -> Deviations:
        """The cells that differ from the product of the factors."""
        return find_deviations(self.context, self.factors)

    def get_factor_id(self, factor: int) -> str:
        """Return the public id of the `factor` index: `people.1` for 0."""
        return f"{self.name}.{self.numbers[factor]}"


@dataclass(frozen=True, eq=False)
class RelationResult:
    """One relation and its links. The rows and columns of `pairs` are in the tables' order."""

    name: str
    spec: RelationSpec
    settings: LinkSpec
    source: TableResult
    target: TableResult
    pairs: Context
    link_result: LinkResult
    ledger: Ledger

    @property
    def tables(self) -> tuple[TableResult, TableResult]:
        """The `from` table and the `to` table."""
        return self.source, self.target

    @property
    def sides(self) -> tuple[Side, Side]:
        """The side of the `from` table, and of the `to` table, that the relation names."""
        (_, source_side), (_, target_side) = self.spec.endpoints
        return source_side, target_side

    @property
    def is_graded(self) -> bool:
        """True if the relation or either table has more than two grades."""
        return max(self.pairs.steps, self.source.context.steps, self.target.context.steps) > 1

    @property
    def unlinked(self) -> tuple[IndexArray, IndexArray]:
        """The `from` factors, and the `to` factors, that are in no link."""
        links = self.link_result.links
        return (
            np.setdiff1d(np.arange(len(self.source.factors), dtype=np.int32), links.source),
            np.setdiff1d(np.arange(len(self.target.factors), dtype=np.int32), links.target),
        )


@dataclass(frozen=True, eq=False)
class Analysis:
    """All results of one run.

    Attributes:
        spec: The validated spec.
        tables: The result for each table, by name.
        relations: The result for each relation, by name.
        joins: The result for each join, by name.
        inputs: "sha256:..." of each input's content, by the input's public name.
        versions: The versions of mrbfa and of the libraries that affect results.
        tables_key: A hash of the code and of all that determines `tables`, if tasks were cached.
    """

    spec: Spec
    tables: dict[str, TableResult]
    relations: dict[str, RelationResult]
    joins: dict[str, JoinResult]
    inputs: dict[str, str]
    versions: dict[str, str]
    tables_key: str | None = None

    @property
    def title(self) -> str:
        """The spec's title, or else one made of the tables' names."""
        return self.spec.title or f"Factors of {', '.join(self.tables)}"

    @locked_cached_property
    def findings(self) -> tuple[Finding, ...]:
        """The findings of all relations, best first."""
        return collect_findings(self.relations.values())

    @locked_cached_property
    def role_models(self) -> dict[str, RoleModel]:
        """The role model of each table whose factors are roles, by the table's name."""
        return {
            name: build_role_model(self, table)
            for name, table in self.tables.items()
            if is_role_model(table, self.spec.tables[name].roles)
        }


def make_table_result(
    name: str,
    source: LoadedSource,
    factors: Factorization,
    settings: FactorizeSpec | None,
    names: Mapping[str, Sequence[str]],
    stored: StoredModel | None = None,
) -> TableResult:
    """Return a `TableResult` with the spec's `names` assigned and its diagnostics collected.

    `source` is the table as it was read. The other parameters are fields of `TableResult`.
    """
    context, numbers = source.context, number_factors(factors, stored)
    factor_names, name_diagnostics = assign_factor_names(names, context, factors, numbers)
    if settings and METHODS[settings.method].only_assigns:
        diagnostics = factors.diagnostics
    else:
        diagnostics = _diagnose_factors(factors) if settings else ()
        diagnostics += (diagnose_continuation(numbers, stored),) if stored else ()
    if stored:
        factor_names = inherit_names(factor_names, numbers, stored)
    max_count = factors.ones - factors.covered + factors.false_positives + factors.unknown
    if max_count > MAX_DEVIATIONS and (
        not factors.unknown or find_deviations(context, factors).is_truncated
    ):
        diagnostics += (Diagnostic("deviations_truncated", {"limit": MAX_DEVIATIONS}),)
    diagnostics += tuple(name_diagnostics)
    return TableResult(
        name,
        context,
        factors,
        settings,
        factor_names,
        source.ledger,
        diagnostics,
        source.scales,
        stored,
    )


def _diagnose_factors(factors: Factorization) -> tuple[Diagnostic, ...]:
    if not factors.ones:
        return (Diagnostic("table_has_no_ones"),)
    object_count = len(factors.objects)
    singleton_count = int(np.sum(np.diff(factors.extents.indptr) == 1))
    if 2 * singleton_count <= len(factors) or object_count < _SMALL_TABLE_OBJECTS:
        return factors.diagnostics
    parameters = {
        "singleton_count": singleton_count,
        "factor_count": len(factors),
        "min_objects": max(3, object_count // 20),
    }
    return (*factors.diagnostics, Diagnostic("single_object_factors", parameters))
