"""The page's sections: its relations, reviews, exceptions, joins and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mrbfa.narrative.advice import explain_empty_join, explain_empty_relation
from mrbfa.narrative.diagnostics import format_diagnostics
from mrbfa.narrative.evidence import describe_evidence, describe_exceptions
from mrbfa.narrative.profiles import introduce_profiles
from mrbfa.narrative.review import REVIEW_INTRODUCTION
from mrbfa.narrative.roles import describe_complexity, summarize_role_model
from mrbfa.narrative.summaries import summarize_join, summarize_relation, summarize_table
from mrbfa.report import link_tables
from mrbfa.report.cells import DataTable
from mrbfa.report.exceptions import make_exception_table
from mrbfa.report.factor_tables import make_factor_table, make_join_table
from mrbfa.report.figures.coverage import draw_coverage_curve
from mrbfa.report.figures.heatmap import draw_heatmap
from mrbfa.report.figures.hierarchy import draw_hierarchy
from mrbfa.report.figures.join_flow import draw_join_flow
from mrbfa.report.figures.matrix import draw_matrix
from mrbfa.report.figures.profile import draw_profile
from mrbfa.report.figures.svg import Figure
from mrbfa.report.profiles import select_distinctive_attributes
from mrbfa.report.role_tables import make_role_tables
from mrbfa.report.routes import make_route
from mrbfa.report.selection import PageSelection
from mrbfa.results.model import Analysis, RelationResult, TableResult
from mrbfa.results.profiles import Profile

MAX_DRAWN_PROFILES = 9


class Gallery(NamedTuple):
    """Small figures of one kind, under one heading."""

    title: str
    introduction: str
    figures: Sequence[Figure]


@dataclass(frozen=True, kw_only=True)
class Section:
    """One section. `name` is empty for a section of which the page has only one of its `kind`."""

    kind: str
    name: str = ""
    summary: str
    notes: Sequence[str] = ()
    empty_reasons: Sequence[str] = ()  # why there is no result, and what to try
    figures: Sequence[Figure] = ()
    gallery: Gallery | None = None
    tables: Sequence[DataTable] = ()

    @property
    def route(self) -> str:
        """The URL fragment that scrolls to the section."""
        return make_route(self.kind, self.name) if self.name else make_route(self.kind)


def make_sections(analysis: Analysis, selection: PageSelection) -> list[Section]:
    """Return the sections for the parts of `analysis` in `selection`, in the page's order."""
    sections = [_make_relation_section(r, selection) for r in analysis.relations.values()]
    sections += _iterate_review_sections(analysis, selection)
    if selection.exceptions:
        count = selection.exception_count
        table = make_exception_table(analysis, selection.exceptions, count)
        sections.append(
            Section(kind="exceptions", summary=describe_exceptions(count), tables=[table])
        )
    sections += (_make_join_section(analysis, name, selection) for name in analysis.joins)
    sections += (_make_table_section(analysis, t, selection) for t in analysis.tables.values())
    return sections


def _make_relation_section(relation: RelationResult, selection: PageSelection) -> Section:
    row_limit = selection.row_limit
    figures, tables, unlinked = [], [link_tables.make_miss_table(relation)], []
    if len(relation.link_result.links):
        figures = [draw_heatmap(relation, selection.heatmap_axes[relation.name])]
        link_count = selection.count_link_rows(relation)
        findings_by_link = selection.findings_by_link[relation.name]
        tables = [link_tables.make_link_table(relation, findings_by_link, link_count)]
        unlinked = list(link_tables.make_unlinked_tables(relation))
    tables.append(link_tables.make_merged_table(relation, row_limit // 5))
    tables.append(link_tables.make_induced_table(relation, row_limit))
    return Section(
        kind="relation",
        name=relation.name,
        summary=summarize_relation(relation),
        notes=describe_evidence(relation),
        empty_reasons=explain_empty_relation(relation),
        figures=figures,
        tables=tables + unlinked,
    )


def _iterate_review_sections(analysis: Analysis, selection: PageSelection) -> Iterator[Section]:
    for name, roles in analysis.role_models.items():
        table = analysis.tables[name]
        tables = list(make_role_tables(analysis, table, selection.row_limit))
        if any(data_table.rows for data_table in tables):
            yield Section(
                kind="review",
                name=name,
                summary=REVIEW_INTRODUCTION if len(roles.review) else "",
                notes=list(summarize_role_model(table, roles)),
                tables=tables,
            )


def _make_join_section(analysis: Analysis, name: str, selection: PageSelection) -> Section:
    join, row_count = analysis.joins[name], len(selection.join_rows[name])
    return Section(
        kind="join",
        name=name,
        summary=summarize_join(join),
        empty_reasons=[] if join.count else [explain_empty_join(analysis, name)],
        figures=[draw_join_flow(analysis, name, row_count)] if row_count else [],
        tables=[make_join_table(analysis, name, selection.join_rows[name])],
    )


def _make_table_section(
    analysis: Analysis, table: TableResult, selection: PageSelection
) -> Section:
    factors, figures = table.factors, []
    if table.settings and len(factors) and factors.ones:
        figures = [draw_matrix(table), draw_coverage_curve(factors)]
    if factors.parents is not None and factors.parents.nnz:
        figures.append(draw_hierarchy(table, factors.parents))
    notes = format_diagnostics(table.diagnostics)
    if table.name in analysis.role_models and (complexity := table.complexity):
        notes += (describe_complexity(complexity),)
    return Section(
        kind="table",
        name=table.name,
        summary=summarize_table(table),
        notes=notes,
        figures=figures,
        gallery=_make_profile_gallery(table, selection.profiles[table.name]),
        tables=[make_factor_table(analysis, table, selection.row_limit)],
    )


def _make_profile_gallery(table: TableResult, profiles: list[Profile]) -> Gallery | None:
    drawn = [
        (factor, profile)
        for factor, profile in enumerate(profiles)
        if select_distinctive_attributes(profile, 1)
    ][:MAX_DRAWN_PROFILES]
    introduction = introduce_profiles(len(drawn), len(table.factors))
    figures = [draw_profile(table, factor, profile) for factor, profile in drawn]
    return Gallery("Profiles", introduction, figures) if figures else None
