"""The one list of exceptions: the members that break a finding or a link."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from mrbfa.core.arrays import IndexArray
from mrbfa.core.sparse import get_row
from mrbfa.narrative.sentences import make_sentence
from mrbfa.report.cells import Cell, DataTable, make_amount_cell, make_item_cell
from mrbfa.report.routes import make_link_route, make_route
from mrbfa.results.findings import make_link_finding
from mrbfa.results.model import Analysis, RelationResult

type EndItems = Sequence[IndexArray]  # for the `from` end and the `to` end


class ExceptionRow(NamedTuple):
    """An `item` at one `end` of `relation` that breaks `break_count` findings and links.

    The first of these is the finding at index `finding`, or else the link in row `link`.
    """

    relation: RelationResult
    end: int
    item: int
    break_count: int
    finding: int | None
    link: int | None


def select_exceptions(
    analysis: Analysis, finding_exceptions: Sequence[EndItems], row_limit: int
) -> tuple[list[ExceptionRow], int]:
    """Return the first `row_limit` exceptions of `analysis`, and the number of all.

    `finding_exceptions` belongs to the first findings. Their exceptions come first.
    """
    rows: list[ExceptionRow] = []
    total_count = 0
    for relation in analysis.relations.values():
        for end, by_link in enumerate(relation.link_result.exceptions):
            counts = np.bincount(by_link.indices, minlength=relation.pairs.shape[end])
            sources: list[tuple[int | None, int | None, IndexArray]] = []
            for index, items in enumerate(finding_exceptions):
                if (finding := analysis.findings[index]).relation == relation.name:
                    counts[items[end]] += finding.link is None
                    sources.append((index, None, items[end]))
            total_count += int(np.count_nonzero(counts))
            links = np.flatnonzero(np.diff(by_link.indptr)).tolist()
            link_sources = [(None, link, get_row(by_link, link)[0]) for link in links]
            first_rows = _iterate_first_rows(chain(sources, link_sources), len(counts), row_limit)
            rows += (
                ExceptionRow(relation, end, item, int(counts[item]), index, link)
                for item, index, link in first_rows
            )
    rows.sort(key=lambda row: (row.finding is None, row.finding or row.link or 0))
    return rows[:row_limit], total_count


def make_exception_table(
    analysis: Analysis, rows: Sequence[ExceptionRow], total_count: int
) -> DataTable:
    """Return the table of `rows`, which are the first of `total_count` exceptions of `analysis`."""
    return DataTable(
        key="exceptions",
        title="Members that do not fit",
        headings=["Name", "Is an exception to", "Exception to how many", "Table", "Relation"],
        rows=[
            [
                make_item_cell(row.relation.tables[row.end], row.relation.sides[row.end], row.item),
                _make_subject_cell(analysis, row),
                make_amount_cell(row.break_count),
                Cell(row.relation.tables[row.end].name),
                Cell(row.relation.name),
            ]
            for row in rows
        ],
        total_count=total_count,
        export_file="exceptions.csv",
    )


def _make_subject_cell(analysis: Analysis, row: ExceptionRow) -> Cell:
    if row.finding is not None:
        sentence = make_sentence(row.relation, analysis.findings[row.finding])
        return Cell(sentence, make_route("finding", row.finding), f"Finding {row.finding + 1}")
    assert row.link is not None
    sentence = make_sentence(row.relation, make_link_finding(row.relation, row.link))
    return Cell(sentence, make_link_route(row.relation, row.link))


def _iterate_first_rows(
    sources: Iterator[tuple[int | None, int | None, IndexArray]], item_count: int, row_limit: int
) -> Iterator[tuple[int, int | None, int | None]]:
    """Yield up to `row_limit` items, each with the first finding or link that lists it."""
    is_seen = np.zeros(item_count, bool)
    for finding, link, items in sources:
        new_items = np.sort(items[~is_seen[items]])[:row_limit]
        is_seen[new_items] = True
        yield from ((item, finding, link) for item in new_items.tolist())
        if not (row_limit := row_limit - len(new_items)):
            return
