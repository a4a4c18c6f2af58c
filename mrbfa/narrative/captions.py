"""The captions of the report's figures."""

from mrbfa.core.context import Side
from mrbfa.core.factorization import Factorization
from mrbfa.core.formatting import format_count
from mrbfa.narrative.numbers import format_percent
from mrbfa.results.model import RelationResult, TableResult


def describe_coverage_curve(factors: Factorization) -> str:
    """Return the caption of the coverage curve of `factors`."""
    caption = "The share of the table's filled cells that the first factors cover."
    count = factors.compression_count
    if count is None:
        return caption
    if count == 0:
        return (
            f"{caption} These factors are no shorter than the table itself, so read them as a "
            "list of its cells and not as natural groups. That is usual for a very small table. "
            "For a larger one, try `method: approximate`."
        )
    if count >= len(factors):
        return f"{caption} Together they summarize the table better than any shorter list of them."
    share = format_percent(factors.gains[:count].sum() / factors.ones)
    return (
        f"{caption} The best summary ends at factor {count:,}, with {share} covered: later factors "
        "add little but detail. `coverage: auto` stops there."
    )


def describe_matrix(table: TableResult, row_count: int, column_count: int) -> str:
    """Return the caption of `table` drawn with `row_count` rows and `column_count` columns."""

    def describe_axis(side: Side, drawn_count: int) -> str:
        count = len(table.context.get_names(side))
        return ("a sample of the " if drawn_count < count else "") + format_count(count, side)

    rows, columns = describe_axis("object", row_count), describe_axis("attribute", column_count)
    caption = f"The table, reordered to show factors as blocks: {rows} by {columns}."
    if (row_count, column_count) != table.context.shape:
        caption += " Small blocks are drawn larger than to scale."
    return caption


def describe_heatmap(relation: RelationResult, row_count: int, column_count: int) -> str:
    """Return the caption of the links of `relation` among `row_count` by `column_count` factors."""

    def describe_axis(table: TableResult, drawn_count: int) -> str:
        count = len(table.factors)
        subset = f"{drawn_count} of the {count:,}" if drawn_count < count else "the"
        return f"{subset} factors of {table.name}"

    value = "how much of what the row's group has in common lies in the column's group"
    if relation.settings.rule.tests_significance:
        value = "its lift: the pairs found, as a multiple of those expected by chance"
        value += "; ▾ means fewer than expected" if relation.settings.direction != "greater" else ""
    return (
        f"Rows: {describe_axis(relation.source, row_count)}. "
        f"Columns: {describe_axis(relation.target, column_count)}. "
        f"A filled cell is a link, and shows {value}."
    )


def describe_join_flow(drawn_count: int, total_count: int) -> str:
    """Return the caption for the best `drawn_count` of `total_count` relational factors."""
    subset = "best " if drawn_count < total_count else ""
    return (
        f"The {subset}{format_count(drawn_count, 'relational factor')}, one line each. "
        "Point at a line to follow it, and click it to open it."
    )
