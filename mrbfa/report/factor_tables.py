"""The table of a table's factors, and the table of a join's relational factors."""

import numpy as np

from mrbfa.core.arrays import Int64Array
from mrbfa.report.cells import (
    Cell,
    DataTable,
    make_amount_cell,
    make_factor_cell,
    make_share_cell,
    preview_labels,
)
from mrbfa.report.routes import make_factor_route, make_route
from mrbfa.results.model import Analysis, TableResult


def make_factor_table(analysis: Analysis, table: TableResult, row_limit: int) -> DataTable:
    """Return the first `row_limit` factors of `table`, one of the tables of `analysis`."""
    factors = table.factors
    indices = range(min(len(factors), row_limit))

    def make_count_cells(counts: Int64Array) -> list[Cell]:
        return list(map(make_amount_cell, counts[:row_limit].tolist()))

    columns = {
        "No.": [make_amount_cell(int(table.numbers[factor])) for factor in indices],
        "Factor": [_make_title_cell(table, factor) for factor in indices],
    }
    if table.settings:
        coverages = np.cumsum(factors.gains[:row_limit]) / max(factors.ones, 1)
        columns["Members"] = make_count_cells(np.diff(factors.extents.indptr))
        columns["Attributes"] = make_count_cells(np.diff(factors.intents.indptr))
        if factors.densities is not None:
            columns["Density"] = list(map(make_share_cell, factors.densities[:row_limit].tolist()))
        columns["New cells"] = make_count_cells(factors.gains)
        columns["Covered so far"] = list(map(make_share_cell, coverages.tolist()))
    if analysis.relations:
        columns["Links"] = make_count_cells(_count_links(analysis, table))
    return DataTable(
        key="factors",
        title="Factors",
        headings=list(columns),
        rows=list(zip(*columns.values(), strict=True)),
        total_count=len(factors),
        export_file="factors.csv",
        row_routes=[make_factor_route(table, factor) for factor in indices],
        lists_factors=True,
    )


def make_join_table(analysis: Analysis, name: str, rows: list[list[int]]) -> DataTable:
    """Return the table of `rows`, the first relational factors of the join `name`."""
    join = analysis.joins[name]
    tables = [analysis.tables[table] for table in join.tables]
    routes = [make_route("relational-factor", name, index) for index in range(len(rows))]
    return DataTable(
        key="relational-factors",
        title="Relational factors",
        headings=["No.", *join.tables],
        rows=[
            [
                make_amount_cell(i + 1)._replace(route=routes[i]),
                *map(make_factor_cell, tables, row, strict=True),
            ]
            for i, row in enumerate(rows)
        ],
        total_count=len(join.top),
        export_file="relational_factors.csv",
        row_routes=routes,
    )


def _make_title_cell(table: TableResult, factor: int) -> Cell:
    cell, factors = make_factor_cell(table, factor), table.factors
    if table.settings is None:
        return cell
    notes = ["Guided"] if factor < factors.guided_count else []
    if factor in table.factor_names:
        notes.append(preview_labels(table, "attribute", factors.get_members(factor, "attribute")))
    notes.append(preview_labels(table, "object", factors.get_members(factor, "object")))
    return cell._replace(note=" · ".join(filter(None, notes)))


def _count_links(analysis: Analysis, table: TableResult) -> Int64Array:
    counts = np.zeros(len(table.factors), np.int64)
    for relation in analysis.relations.values():
        links = relation.link_result.links
        if relation.source is table:
            counts += np.bincount(links.source, minlength=len(counts))
        if relation.target is table:
            is_uncounted = (links.source != links.target) | (relation.source is not table)
            counts += np.bincount(links.target[is_uncounted], minlength=len(counts))
    return counts
