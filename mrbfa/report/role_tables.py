"""The tables of an access review: exclusive violations, the review list and role rules."""

from collections.abc import Iterator

from mrbfa.core.sparse import get_row
from mrbfa.narrative.roles import describe_review_reasons, format_exclusive_list, format_staff_rule
from mrbfa.report.cells import (
    Cell,
    DataTable,
    make_amount_cell,
    make_factor_cell,
    make_item_cell,
    make_share_cell,
    preview_labels,
)
from mrbfa.results.model import Analysis, TableResult
from mrbfa.results.review import REVIEW_ACTIONS
from mrbfa.results.roles import RoleModel
from mrbfa.results.staff_rules import StaffRules

REVIEW_ROW_FACTOR = 6  # a review list is a work list, so it is this many times as long as others


def make_role_tables(analysis: Analysis, table: TableResult, row_limit: int) -> Iterator[DataTable]:
    """Yield the tables of the role model of `table`, with about `row_limit` rows each."""
    roles = analysis.role_models[table.name]
    yield _make_violation_table(table, roles, row_limit)
    yield _make_review_table(table, roles, REVIEW_ROW_FACTOR * row_limit)
    if roles.staff_rules:
        yield _make_rule_table(analysis, table, roles.staff_rules, row_limit)


def _make_violation_table(table: TableResult, roles: RoleModel, row_limit: int) -> DataTable:
    objects, lists = (indices[:row_limit].tolist() for indices in roles.violations.nonzero())
    return DataTable(
        key="violations",
        title="Users who hold permissions that exclude each other",
        headings=["User", "Holds all of"],
        rows=[
            [make_item_cell(table, "object", row), Cell(format_exclusive_list(table, roles, index))]
            for row, index in zip(objects, lists, strict=True)
        ],
        total_count=roles.violations.nnz,
        export_file="violations.csv",
    )


def _make_review_table(table: TableResult, roles: RoleModel, row_limit: int) -> DataTable:
    review = roles.review
    indices = range(min(len(review), row_limit))
    return DataTable(
        key="review",
        title="Grants to revoke and to add",
        headings=["Rank", "Action", "User", "Permission", "Reason"],
        rows=[
            [
                make_amount_cell(index + 1),
                Cell(REVIEW_ACTIONS[review.actions[index]]),
                make_item_cell(table, "object", review.objects[index]),
                make_item_cell(table, "attribute", review.attributes[index]),
                Cell(reason),
            ]
            for index, reason in enumerate(describe_review_reasons(table, roles, indices))
        ],
        total_count=len(review),
        export_file="review.csv",
        category_column=1,
    )


def _make_rule_table(
    analysis: Analysis, table: TableResult, rules: StaffRules, row_limit: int
) -> DataTable:
    rows = []
    for factor in range(min(len(table.factors), row_limit)):
        outsiders, _ = get_row(rules.outsiders, factor)
        names = preview_labels(table, "object", outsiders)
        rows.append(
            [
                make_factor_cell(table, factor),
                Cell(format_staff_rule(analysis, rules, factor), note=names and f"Except {names}"),
                make_amount_cell(int(rules.holder_counts[factor])),
                make_share_cell(float(rules.coverage[factor])),
                make_share_cell(float(rules.precision[factor])),
                make_amount_cell(len(outsiders)),
            ]
        )
    return DataTable(
        key="rules",
        title=f"Who holds each role, by {rules.table}",
        headings=["Role", "Best rule", "Holders", "Coverage", "Precision", "Exceptions"],
        rows=rows,
        total_count=len(table.factors),
        export_file="roles.csv",
    )
