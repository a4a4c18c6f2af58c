"""The functions of the tasks that factorize, link and join.

Kernels are imported late, so that checking a spec or reusing a run does not load numba.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from mrbfa.core.arrays import BoolArray
from mrbfa.core.context import Side
from mrbfa.core.factorization import Factorization
from mrbfa.core.progress import ProgressCallback
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.links.model import Endpoint, JoinResult, LinkResult, LinkSettings, RelationInput
from mrbfa.sources.loaded_source import LoadedSource


@dataclass(frozen=True)
class EndpointSettings:
    """How a relation refers to one of its tables.

    Attributes:
        side: The side of the table that the relation names.
        holdout_seed: If set, the seed that reserves half of the objects for hypothesis tests.
    """

    side: Side
    holdout_seed: int | None


@dataclass(frozen=True)
class RelationSettings:
    """All settings that affect linking along one relation.

    Attributes:
        source: The `from` endpoint.
        target: The `to` endpoint.
        link: The link rule and its options.
        is_same: True if the relation pairs equal names.
        is_loop: True if both endpoints are one table.
        is_guide_reversed: True if a `same` relation guides one of the two tables, and leads from
            this relation's `to` table to its `from` table.
    """

    source: EndpointSettings
    target: EndpointSettings
    link: LinkSettings
    is_same: bool
    is_loop: bool
    is_guide_reversed: bool = False


def factorize_table(
    settings: FactorizeSettings | None, table: LoadedSource, progress: ProgressCallback
) -> Factorization:
    """Return the factors of `table`, or one factor per name if `settings` is None."""
    from mrbfa.factors.registry import factorize_context, make_identity_factorization

    if settings is None:
        return make_identity_factorization(table.context)
    return factorize_context(table.context, settings, progress)


def factorize_guided_table(
    settings: FactorizeSettings,
    relation: RelationSettings,
    is_source: bool,
    table: LoadedSource,
    pairs: LoadedSource,
    partner: LoadedSource,
    partner_factors: Factorization,
    progress: ProgressCallback,
) -> Factorization:
    """Return factors of `table` chosen by the `pairs` that relate it to `partner_factors`.

    `is_source` is True if `table` is the `from` endpoint of `relation`.
    """
    from mrbfa.factors.registry import check_capabilities
    from mrbfa.links.guided.method import factorize_guided

    check_capabilities(table.context, settings)
    order = slice(None, None, 1 if is_source else -1)
    endpoint, partner_endpoint = [relation.source, relation.target][order]
    tables, guide = [table, partner][order], pairs if relation.is_same else None
    held_out, partner_held_out = _split_objects(relation, tables, guide)[order]
    return factorize_guided(
        table.context,
        endpoint.side,
        is_source,
        RelationInput(pairs.context, relation.is_same),
        Endpoint(partner.context, partner_factors, partner_endpoint.side, partner_held_out),
        relation.link,
        settings,
        held_out=held_out,
        progress=progress,
    )


def link_relation(
    relation: RelationSettings,
    pairs: LoadedSource,
    source: LoadedSource,
    source_factors: Factorization,
    target: LoadedSource,
    target_factors: Factorization,
    guide: LoadedSource | None = None,
    *,
    progress: ProgressCallback,
) -> LinkResult:
    """Return the links between `source_factors` and `target_factors` along `pairs`.

    `guide` holds the pairs of a `same` relation by which one of the tables guided the other.
    """
    from mrbfa.links.linking import link_factors

    masks = _split_objects(relation, (source, target), guide)
    return link_factors(
        RelationInput(pairs.context, relation.is_same, relation.is_loop, pairs.skipped),
        Endpoint(source.context, source_factors, relation.source.side, masks[0]),
        Endpoint(target.context, target_factors, relation.target.side, masks[1]),
        relation.link,
        progress=progress,
    )


def join_links(
    tables: tuple[str, ...],
    relations: tuple[tuple[str, str, str], ...],
    top_count: int,
    *link_results: LinkResult,
    progress: ProgressCallback,
) -> JoinResult:
    """Return the best `top_count` relational factors over `tables`.

    `relations[i]` holds the name, the `from` table and the `to` table of `link_results[i]`.
    """
    from mrbfa.links.joins.enumeration import JoinEdge, join_relations

    edges = [
        JoinEdge(*names, result.links)
        for names, result in zip(relations, link_results, strict=True)
    ]
    return join_relations(tables, edges, top_count, progress)


def _split_objects(
    relation: RelationSettings, tables: Sequence[LoadedSource], guide: LoadedSource | None
) -> list[BoolArray | None]:
    from mrbfa.links.guided.holdout import make_holdout_masks

    matches = None if guide is None else guide.context.incidence
    return make_holdout_masks(
        (tables[0].context, tables[1].context),
        (relation.source.holdout_seed, relation.target.holdout_seed),
        matches.T if matches is not None and relation.is_guide_reversed else matches,
    )
