"""The results as flat tables. Each is a CSV file and a sheet of the workbook."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from mrbfa.export import relation_rows, role_rows, table_rows
from mrbfa.export.columns import MatrixRows
from mrbfa.results.model import Analysis


@dataclass(frozen=True)
class ExportSheet:
    """One flat table of results.

    Attributes:
        name: The name of the sheet, and of the CSV file without its suffix.
        description: What a row is, for the workbook's table of contents.
        header: The column names.
        iterate_batches: Yields the rows in batches, since there can be many millions.
        count_rows: Returns the number of rows without building them.
    """

    name: str
    description: str
    header: tuple[str, ...]
    iterate_batches: Callable[[Analysis], Iterator[pl.DataFrame | MatrixRows]]
    count_rows: Callable[[Analysis], int]


SHEETS = (
    ExportSheet(
        "findings",
        "One row per finding, best first. The interval is the 95% range of its lift.",
        (
            *("rank", "relation", "text", "confidence", "from", "to", "from_title", "to_title"),
            *("from_size", "to_size", "observed", "expected", "lift", "interval_low"),
            *("interval_high", "p", "adjusted_p", "stability", "explained_links"),
        ),
        relation_rows.iterate_findings,
        lambda analysis: len(analysis.findings),
    ),
    ExportSheet(
        "factors",
        "One row per factor. Its gain is the yes cells that it covers and no earlier factor does.",
        (
            "table",
            "factor",
            "title",
            "objects",
            "attributes",
            "gain",
            "coverage",
            "guided",
            "intent",
        ),
        table_rows.iterate_factors,
        lambda analysis: sum(len(table.factors) for table in analysis.tables.values()),
    ),
    ExportSheet(
        "memberships",
        "One row for each object and each attribute of a factor.",
        ("factor", "side", "name", "label", "grade"),
        table_rows.iterate_memberships,
        lambda analysis: sum(
            table.factors.extents.nnz + table.factors.intents.nnz
            for table in analysis.tables.values()
        ),
    ),
    ExportSheet(
        "profiles",
        "For approximate factors: each attribute's share among members and among everyone else.",
        ("factor", "attribute", "label", "in_factor", "members_share", "others_share"),
        table_rows.iterate_profile_rows,
        table_rows.count_profile_rows,
    ),
    ExportSheet(
        "deviations",
        "Cells that the factors do not match: a yes in no factor (unexplained), a no inside one "
        "(absent), or an unknown inside one (predicted).",
        ("table", "object", "attribute", "kind", "factor"),
        table_rows.iterate_deviations,
        lambda analysis: sum(len(table.deviations) for table in analysis.tables.values()),
    ),
    ExportSheet(
        "roles",
        "For role models: each role's parents, and its best rule over staff attributes.",
        ("factor", "title", "parents", "rule", "precision", "coverage", "outsiders"),
        role_rows.iterate_roles,
        lambda analysis: sum(len(analysis.tables[name].factors) for name in analysis.role_models),
    ),
    ExportSheet(
        "review",
        "For role models: the grants to revoke and to add, most certain first, with reasons.",
        (
            *("table", "rank", "action", "object", "object_label", "attribute"),
            *("attribute_label", "factor", "score", "reason"),
        ),
        role_rows.iterate_review,
        lambda analysis: sum(len(roles.review) for roles in analysis.role_models.values()),
    ),
    ExportSheet(
        "violations",
        "Users who now hold every permission of an `exclusive` list.",
        ("table", "object", "label", "exclusive"),
        role_rows.iterate_violations,
        lambda analysis: sum(roles.violations.nnz for roles in analysis.role_models.values()),
    ),
    ExportSheet(
        "links",
        "One row per link, best first, with its evidence.",
        (
            *("relation", "from", "to", "from_title", "to_title", "ratio", "observed"),
            *("expected", "lift", "p", "q", "from_support", "to_support"),
        ),
        relation_rows.iterate_links,
        lambda analysis: sum(len(item.link_result.links) for item in analysis.relations.values()),
    ),
    ExportSheet(
        "exceptions",
        "Members that take no part in a finding or link, where at least 80% of their group do.",
        ("relation", "from", "to", "exception_in", "name", "label", "finding"),
        relation_rows.iterate_exceptions,
        relation_rows.count_exceptions,
    ),
    ExportSheet(
        "relational_factors",
        "The best of each join: rows of one rank hold one factor per table.",
        ("join", "rank", "table", "factor", "title"),
        relation_rows.iterate_relational_factors,
        lambda analysis: sum(join.top.size for join in analysis.joins.values()),
    ),
)
