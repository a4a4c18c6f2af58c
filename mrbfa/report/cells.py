"""The cells and tables that templates/macros.html renders and assets/data_table.js enhances."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, isnan, log
from typing import NamedTuple

from mrbfa.core.arrays import IndexArray
from mrbfa.core.context import Side
from mrbfa.narrative.numbers import format_amount, format_lift, format_percent, format_probability
from mrbfa.narrative.sentences import Sentence
from mrbfa.narrative.titles import get_factor_titles, truncate_text
from mrbfa.report.routes import make_factor_route, make_route
from mrbfa.results.model import TableResult

MAX_PREVIEW_NAMES, MAX_NAME_LENGTH = 6, 80
HIDDEN_NAME = "(name hidden)"


class Cell(NamedTuple):
    """One cell of a table.

    Attributes:
        text: What the cell shows.
        route: The view that it links to.
        note: A second, muted line.
        value: The number that a download holds; "" if undefined, and None in a text cell.
        sort_key: The number to sort by, if `value` is too small for a float.
    """

    text: str | Sentence
    route: str = ""
    note: str = ""
    value: str | None = None
    sort_key: str = ""


UNDEFINED_CELL = Cell("–", value="")


@dataclass(frozen=True, kw_only=True)
class DataTable:
    """A table of the page.

    Attributes:
        key: Its name in URL parameters and downloaded files, unique within its section.
        title: Its heading.
        headings: The heading of each column.
        rows: The rows that the page holds.
        total_count: The number of rows before the page's limit. 0 if no row is left out.
        export_file: The output file that holds every row.
        row_routes: For each row, the route that leads to it in a browser without JavaScript.
        lists_factors: True if row i is factor i of the section's table. The filter then searches
            all of its members.
        category_column: A column with a few values, among which a menu selects.
        is_collapsed: True if it shows only its title until the reader opens it.
    """

    key: str
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    total_count: int = 0
    export_file: str = "results.json"
    row_routes: Sequence[str] = ()
    lists_factors: bool = False
    category_column: int | None = None
    is_collapsed: bool = False


def make_amount_cell(amount: float) -> Cell:
    """Return a cell for a count or an expected count, which may be NaN."""
    return UNDEFINED_CELL if isnan(amount) else Cell(format_amount(amount), value=f"{amount:.12g}")


def make_share_cell(share: float) -> Cell:
    """Return a cell that shows `share`, which may be NaN, as a percentage."""
    return UNDEFINED_CELL if isnan(share) else Cell(format_percent(share), value=f"{share:.4g}")


def make_lift_cell(lift: float) -> Cell:
    """Return a cell for `lift`, which may be NaN."""
    return UNDEFINED_CELL if isnan(lift) else Cell(f"{format_lift(lift)}×", value=f"{lift:.4g}")


def make_probability_cell(log_p: float) -> Cell:
    """Return a cell for the probability whose natural logarithm is `log_p`, which may be NaN."""
    if isnan(log_p):
        return UNDEFINED_CELL
    exponent = floor(log_p / log(10))
    value = f"{10 ** (log_p / log(10) - exponent):.3g}e{exponent}"
    return Cell(format_probability(log_p), value=value, sort_key=f"{log_p:.8g}")


def make_factor_cell(table: TableResult, factor: int) -> Cell:
    """Return a cell with the title of `factor` in `table`, linked to its panel."""
    return Cell(get_factor_titles(table)[factor], make_factor_route(table, factor))


def make_item_cell(table: TableResult, side: Side, index: int) -> Cell:
    """Return a cell with the label of item `index` on `side` of `table`, linked to its panel."""
    if not (name := table.context.get_names(side)[index]):
        return Cell(HIDDEN_NAME)
    return Cell(table.context.get_labels(side)[index], make_route(side, table.name, name))


def preview_names(names: Sequence[str], total_count: int) -> str:
    """Return the first few of `names`, of which there are `total_count`. Empty if all are blank."""
    texts = [truncate_text(name, MAX_NAME_LENGTH) for name in names[:MAX_PREVIEW_NAMES] if name]
    remainder = total_count - len(texts)
    return ", ".join(texts) + (f" and {remainder:,} more" if texts and remainder else "")


def preview_labels(table: TableResult, side: Side, indices: IndexArray) -> str:
    """Return `preview_names` of the labels at `indices` on `side` of `table`."""
    labels = table.context.get_labels(side)
    return preview_names([labels[index] for index in indices[:MAX_PREVIEW_NAMES]], len(indices))
