"""Which findings, links and factors a page holds. Whatever the page points to gets a panel."""

import numpy as np

from mrbfa.core.arrays import Int64Array
from mrbfa.report.exceptions import select_exceptions
from mrbfa.report.figures.heatmap import select_heatmap_axes
from mrbfa.report.link_tables import map_links_to_findings
from mrbfa.report.profiles import compute_profiles
from mrbfa.results.data_loss import find_data_losses
from mrbfa.results.findings import Finding
from mrbfa.results.member_counts import find_finding_exceptions
from mrbfa.results.model import Analysis, RelationResult, TableResult

MIN_FINDINGS = 5
MAX_EXTRA_LINKS = 5  # of those that a finding explains, beyond the link table's own rows
MAX_EXPLAINED_LINK_ROWS = 150  # beside selected findings, links are only supporting detail
FACTORS_PER_ROW = 40  # search and panels know this many times the factors that a table lists


class PageSelection:
    """The part of `analysis` that fits a page whose tables have at most `row_limit` rows.

    Attributes:
        findings: The findings that the page lists.
        findings_by_link: By relation and link, the index of the finding that explains the link.
        losses: What was dropped or unknown, the largest share first.
        profiles: By table, the profiles of its leading factors. Empty if they are exact.
        finding_exceptions: By finding and end, the members that are exceptions.
        exceptions: The rows of the list of exceptions, out of `exception_count`.
        join_rows: By join, the factors of each relational factor that the page lists.
        heatmap_axes: By relation, the factors in its heat map.
        links: By relation, the ascending indices of the links that have a panel.
        factors: By table, the ascending indices of the factors that have a panel.
    """

    def __init__(self, analysis: Analysis, row_limit: int) -> None:
        self._analysis, relations = analysis, analysis.relations
        self.row_limit = row_limit
        self.findings = analysis.findings[: max(row_limit // 2, MIN_FINDINGS)]
        self.findings_by_link = {
            name: map_links_to_findings(analysis, name, len(self.findings)) for name in relations
        }
        self.losses = find_data_losses(analysis)
        self.profiles = {n: compute_profiles(t, row_limit) for n, t in analysis.tables.items()}
        self.finding_exceptions = [
            find_finding_exceptions(relations[f.relation], f) for f in self.findings
        ]
        self.exceptions, self.exception_count = select_exceptions(
            analysis, self.finding_exceptions, row_limit
        )
        self.join_rows: dict[str, list[list[int]]] = {
            name: join.top[: max(3 * row_limit // max(len(join.tables), 3), 1)].tolist()
            for name, join in analysis.joins.items()
        }
        self.heatmap_axes = {
            name: select_heatmap_axes(relation, self._list_finding_links(name, 0))
            for name, relation in relations.items()
        }
        self.links = {name: self._select_links(relation) for name, relation in relations.items()}
        self.factors = {name: self._select_factors(t) for name, t in analysis.tables.items()}

    def count_link_rows(self, relation: RelationResult) -> int:
        """Return the number of rows in the link table of `relation`."""
        result = relation.link_result
        count = min(len(result.links), self.row_limit)
        return count if result.findings is None else min(count, MAX_EXPLAINED_LINK_ROWS)

    def _get_findings(self, relation: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.relation == relation]

    def _list_finding_links(self, relation: str, explained_count: int) -> list[int]:
        """Return each finding's own link, or else its best, and `explained_count` more."""
        links: list[int] = []
        for finding in self._get_findings(relation):
            own = [] if finding.link is None else [finding.link]
            links += [*own, *finding.explains][: 1 + explained_count]
        return links

    def _select_links(self, relation: RelationResult) -> list[int]:
        links, name = relation.link_result.links, relation.name
        selected = {
            *range(self.count_link_rows(relation)),
            *self._list_finding_links(name, MAX_EXTRA_LINKS),
            *self.heatmap_axes[name].find_links(links),
            *(
                row.link
                for row in self.exceptions
                if row.relation is relation and row.link is not None
            ),
        }
        width = len(relation.target.factors)
        for join_name, join in self._analysis.joins.items():
            if name in join.relations:
                source, target = (join.tables.index(table.name) for table in relation.tables)
                codes = [row[source] * width + row[target] for row in self.join_rows[join_name]]
                is_joined = np.isin(links.source.astype(np.int64) * width + links.target, codes)
                selected.update(np.flatnonzero(is_joined).tolist())
        return sorted(selected)

    def _select_factors(self, table: TableResult) -> Int64Array:
        selected = set(range(min(len(table.factors), self.row_limit * FACTORS_PER_ROW)))
        for name, relation in self._analysis.relations.items():
            links, misses = relation.link_result.links, relation.link_result.misses
            ends = (links.source, misses.source), (links.target, misses.target)
            for end, (linked, missed) in enumerate(ends):
                if relation.tables[end] is table:
                    factors = (finding.groups[end].factor for finding in self._get_findings(name))
                    selected.update(factor for factor in factors if factor is not None)
                    selected.update(linked[self.links[name]].tolist(), missed.tolist())
        return np.array(sorted(selected), np.int64)
