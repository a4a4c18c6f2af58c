"""The tables of a relation's section: links, misses, and merged, induced and unlinked factors."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mrbfa.core.formatting import format_count
from mrbfa.links.model import Concept, LinkTable
from mrbfa.narrative.sentences import make_link_sentence
from mrbfa.narrative.titles import get_factor_titles, make_concept_titles
from mrbfa.report.cells import (
    UNDEFINED_CELL,
    Cell,
    DataTable,
    make_amount_cell,
    make_factor_cell,
    make_lift_cell,
    make_probability_cell,
    make_share_cell,
    preview_labels,
    preview_names,
)
from mrbfa.report.routes import make_link_route, make_route
from mrbfa.results.model import Analysis, RelationResult, TableResult

MAX_MISSES, MAX_UNLINKED = 5, 100


def map_links_to_findings(analysis: Analysis, relation: str, finding_count: int) -> dict[int, int]:
    """Return, by link of `relation`, which of the first `finding_count` findings explains it."""
    findings = [
        (index, finding)
        for index, finding in enumerate(analysis.findings[:finding_count])
        if finding.relation == relation
    ]
    explained = {link: index for index, finding in reversed(findings) for link in finding.explains}
    return explained | {f.link: index for index, f in findings if f.link is not None}


def make_link_table(
    relation: RelationResult, findings_by_link: Mapping[int, int], row_limit: int
) -> DataTable:
    """Return the first `row_limit` links of `relation`, each with the finding that explains it."""
    links = relation.link_result.links
    indices = range(min(len(links), row_limit))
    routes = [make_link_route(relation, link) for link in indices]
    columns = {
        "No.": [make_amount_cell(link + 1) for link in indices],
        "Link": [Cell(make_link_sentence(relation, link), routes[link]) for link in indices],
        "Finding": [_make_finding_cell(findings_by_link.get(link)) for link in indices],
    } | _make_statistic_columns(relation, links, len(indices))
    return DataTable(
        key="links",
        title="Links",
        headings=list(columns),
        rows=list(zip(*columns.values(), strict=True)),
        total_count=len(links),
        export_file="links.csv",
        row_routes=routes,
    )


def make_miss_table(relation: RelationResult) -> DataTable:
    """Return the pairs of factors that came nearest to being linked along `relation`."""
    misses = relation.link_result.misses
    sources = [make_factor_cell(relation.source, f) for f in misses.source[:MAX_MISSES]]
    targets = [make_factor_cell(relation.target, f) for f in misses.target[:MAX_MISSES]]
    statistics = _make_statistic_columns(relation, misses, len(sources))
    return DataTable(
        key="misses",
        title="Nearest misses, which are not links",
        headings=[relation.source.name, relation.target.name, *statistics],
        rows=list(zip(sources, targets, *statistics.values(), strict=True)),
    )


def make_merged_table(relation: RelationResult, row_limit: int) -> DataTable:
    """Return the first `row_limit` merged factors of `relation`."""
    merged, target = relation.link_result.merged[:row_limit], relation.target
    concepts = _make_concept_cells(target, [item.concept for item in merged])
    rows = []
    for item, concept in zip(merged, concepts, strict=True):
        titles = [f"“{get_factor_titles(target)[factor]}”" for factor in item.targets]
        source = make_factor_cell(relation.source, item.source)
        targets = Cell(preview_names(titles, len(titles)))
        rows.append([source, targets, concept, make_share_cell(item.ratio)])
    return DataTable(
        key="merged",
        title="Merged factors",
        headings=[relation.source.name, f"Linked in {target.name}", "Merged into", "Ratio"],
        rows=rows,
        total_count=len(relation.link_result.merged),
    )


def make_induced_table(relation: RelationResult, row_limit: int) -> DataTable:
    """Return the first `row_limit` induced factors of `relation`."""
    induced = relation.link_result.induced[:row_limit]
    columns = (
        _make_concept_cells(table, [concepts[end] for concepts in induced])
        for end, table in enumerate(relation.tables)
    )
    numbers = [make_amount_cell(index + 1) for index in range(len(induced))]
    return DataTable(
        key="induced",
        title="Induced factors",
        headings=["No.", relation.source.name, relation.target.name],
        rows=list(zip(numbers, *columns, strict=True)),
        total_count=len(relation.link_result.induced),
    )


def make_unlinked_tables(relation: RelationResult) -> Iterator[DataTable]:
    """Yield, for each end of `relation`, the factors that are in no link."""
    for table, factors, end in zip(relation.tables, relation.unlinked, ("from", "to"), strict=True):
        position = f" at the “{end}” end" if relation.source is relation.target else ""
        yield DataTable(
            key=f"unlinked-{end}",
            title=f"{format_count(len(factors), 'factor')} of {table.name} with no link{position}",
            headings=["No.", "Factor"],
            rows=[
                [make_amount_cell(int(table.numbers[factor])), make_factor_cell(table, factor)]
                for factor in factors[:MAX_UNLINKED].tolist()
            ],
            total_count=len(factors),
            is_collapsed=True,
        )


def _make_finding_cell(index: int | None) -> Cell:
    if index is None:
        return UNDEFINED_CELL
    return make_amount_cell(index + 1)._replace(route=make_route("finding", index))


def _make_statistic_columns(
    relation: RelationResult, links: LinkTable, row_count: int
) -> dict[str, list[Cell]]:
    columns = {
        "Observed": (make_amount_cell, links.observed),
        "Expected": (make_amount_cell, links.expected),
        "Lift": (make_lift_cell, links.lift),
        "q": (make_probability_cell, links.log_q),
        "Support": (make_share_cell, np.min(links.support, axis=1)),
    }
    if relation.settings.rule.quantifier:
        columns["Ratio"] = make_share_cell, links.ratio
    return {
        heading: list(map(make_cell, values[:row_count].tolist()))
        for heading, (make_cell, values) in columns.items()
    }


def _make_concept_cells(table: TableResult, concepts: Sequence[Concept]) -> list[Cell]:
    cells = []
    for concept, title in zip(concepts, make_concept_titles(table, concepts), strict=True):
        members = preview_labels(table, "object", concept.extent)
        cells.append(Cell(title, note=members or format_count(len(concept.extent), "member")))
    return cells
