"""The rows of the sheets about findings, links and joins."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import polars as pl

from mrbfa.core.arrays import IndexArray
from mrbfa.export.columns import (
    iterate_entries,
    iterate_link_batches,
    make_frame,
    make_id_column,
    make_name_columns,
    make_text_column,
    make_title_column,
)
from mrbfa.export.serialization import build_finding_records
from mrbfa.narrative.titles import get_group_title
from mrbfa.results.findings import Finding
from mrbfa.results.member_counts import find_finding_exceptions
from mrbfa.results.model import Analysis


def iterate_findings(analysis: Analysis) -> Iterator[pl.DataFrame]:
    """Yield the rows of findings.csv for `analysis`, in batches."""
    records = build_finding_records(analysis)
    rows = []
    for rank, (finding, record) in enumerate(zip(analysis.findings, records, strict=True), 1):
        tables = analysis.relations[finding.relation].tables
        rows.append(
            (
                *(rank, record.relation, record.text, record.confidence),
                *(record.source.factor, record.target.factor),
                *map(get_group_title, tables, finding.groups, strict=True),
                *(record.source.size, record.target.size),
                *(record.observed, record.expected, record.lift, *(record.interval or [None] * 2)),
                *(record.p, record.adjusted_p, record.stability, len(record.explains)),
            )
        )
    if rows:
        yield pl.DataFrame(rows, orient="row", infer_schema_length=None)


def iterate_links(analysis: Analysis) -> Iterator[pl.DataFrame]:
    """Yield the rows of links.csv for `analysis`, in batches."""
    for relation in analysis.relations.values():
        links = relation.link_result.links
        source_titles, target_titles = map(make_title_column, relation.tables)
        for span, batch in iterate_link_batches(relation):
            source_ids, target_ids, *measures = batch.get_columns()
            titles = source_titles[links.source[span]], target_titles[links.target[span]]
            yield make_frame(relation.name, source_ids, target_ids, *titles, *measures)


def iterate_exceptions(analysis: Analysis) -> Iterator[pl.DataFrame]:
    """Yield the rows of exceptions.csv for `analysis`, in batches."""
    get_name_columns = cache(make_name_columns)
    for rank, finding, end, members in _iterate_unlinked_exceptions(analysis):
        relation = analysis.relations[finding.relation]
        ids = [
            make_id_column(table).gather([group.factor] * len(members))
            if group.factor is not None
            else make_text_column([None] * len(members))
            for table, group in zip(relation.tables, finding.groups, strict=True)
        ]
        names, labels = get_name_columns(relation.tables[end], relation.sides[end])
        ranks = np.full(len(members), rank)
        yield make_frame(relation.name, *ids, ids[end], names[members], labels[members], ranks)
    for relation in analysis.relations.values():
        links = relation.link_result.links
        source_ids, target_ids = map(make_id_column, relation.tables)
        link_ranks = pl.Series(dtype=pl.Int64).clear(len(links))
        for rank, finding in enumerate(analysis.findings, 1):
            if finding.relation == relation.name and finding.link is not None:
                link_ranks[finding.link] = rank
        for end, matrix in enumerate(relation.link_result.exceptions):
            for rows, span in iterate_entries(matrix):
                names, labels = get_name_columns(relation.tables[end], relation.sides[end])
                members = matrix.indices[span]
                ids = [source_ids[links.source[rows]], target_ids[links.target[rows]]]
                yield make_frame(
                    relation.name, *ids, ids[end], names[members], labels[members], link_ranks[rows]
                )


def _iterate_unlinked_exceptions(
    analysis: Analysis,
) -> Iterator[tuple[int, Finding, int, IndexArray]]:
    """Yield the rank, finding, end and exceptions for each end of a finding that is no link."""
    for rank, finding in enumerate(analysis.findings, 1):
        if finding.is_tested and finding.link is None:
            ends = find_finding_exceptions(analysis.relations[finding.relation], finding)
            yield from ((rank, finding, end, items) for end, items in enumerate(ends) if len(items))


def count_exceptions(analysis: Analysis) -> int:
    """Return the number of rows of exceptions.csv for `analysis`."""
    results = (relation.link_result for relation in analysis.relations.values())
    count = sum(int(matrix.nnz) for result in results for matrix in result.exceptions)
    return count + sum(len(items) for *_, items in _iterate_unlinked_exceptions(analysis))


def iterate_relational_factors(analysis: Analysis) -> Iterator[pl.DataFrame]:
    """Yield the rows of relational_factors.csv for `analysis`, in batches."""
    for name, join in analysis.joins.items():
        ranks, frames = np.arange(1, len(join.top) + 1), []
        for table_name, factors in zip(join.tables, join.top.T, strict=True):
            table = analysis.tables[table_name]
            ids, titles = make_id_column(table)[factors], make_title_column(table)[factors]
            frames.append(make_frame(name, ranks, table_name, ids, titles))
        yield pl.concat(frames).sort("1", maintain_order=True)
