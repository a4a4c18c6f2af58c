"""A join's best relational factors, each as one line through one factor of every table."""

from collections.abc import Iterator
from itertools import pairwise
from textwrap import wrap
from typing import NamedTuple

from markupsafe import Markup

from mrbfa.links.model import JoinResult
from mrbfa.narrative.captions import describe_join_flow
from mrbfa.narrative.titles import get_factor_titles
from mrbfa.report.figures.schema import order_tables
from mrbfa.report.figures.svg import Figure, draw_text, make_element, make_svg
from mrbfa.report.routes import make_factor_route, make_route
from mrbfa.results.model import Analysis, TableResult

MAX_COLUMN_NODES, MAX_LINES = 8, 36
NODE_WIDTH, MIN_NODE_HEIGHT, NODE_GAP, COLUMN_GAP, TOP = 200, 42, 10, 110, 26
LINE_PITCH = 10  # wide enough to point at
MAX_LABEL_LENGTH = 29


class _Column(NamedTuple):
    x: int
    nodes: dict[int, tuple[float, float]]  # each factor's top and height
    line_ys: dict[int, float]  # where each relational factor crosses the column


def draw_join_flow(analysis: Analysis, name: str, row_limit: int) -> Figure:
    """Return the flow diagram of at most `row_limit` relational factors of the join `name`."""
    join = analysis.joins[name]
    order = order_tables(join.tables, [analysis.relations[r] for r in join.relations])
    rows = _select_rows(join, order, row_limit)
    columns = _lay_out_columns(rows)
    tables = [analysis.tables[table] for table in order]
    elements: list[Markup] = []
    for table, column in zip(tables, columns, strict=True):
        elements.append(draw_text(table.name, column.x, 14, MAX_LABEL_LENGTH, "heading"))
        elements += _draw_nodes(table, column)
    for index, row in enumerate(rows):
        titles = (get_factor_titles(t)[factor] for t, factor in zip(tables, row, strict=True))
        tooltip = make_element("title", f"{index + 1}. {' – '.join(titles)}")
        route = make_route("relational-factor", name, index)
        line = _draw_line(columns, index, row)
        elements.append(make_element("g", tooltip, *line, class_="flow", data_route=route))
    height = max(sum(node) for column in columns for node in column.nodes.values()) + 2
    description = f"A flow through {', '.join(order)}"
    svg = make_svg(columns[-1].x + NODE_WIDTH + 2, height, description, elements)
    return Figure("flow", svg, describe_join_flow(len(rows), join.count))


def _select_rows(join: JoinResult, order: list[str], row_limit: int) -> list[list[int]]:
    columns = [join.tables.index(table) for table in order]
    rows: list[list[int]] = join.top[: min(MAX_LINES, row_limit), columns].tolist()
    while any(len(set(factors)) > MAX_COLUMN_NODES for factors in zip(*rows, strict=True)):
        rows.pop()
    return rows


def _lay_out_columns(rows: list[list[int]]) -> list[_Column]:
    factors_by_column = [list(dict.fromkeys(factors)) for factors in zip(*rows, strict=True)]
    # Lines enter a node in the order of their other nodes, which avoids most crossings.
    ranks = [list(map(list.index, factors_by_column, row, strict=True)) for row in rows]
    line_order = sorted(range(len(rows)), key=ranks.__getitem__)
    columns = []
    for column_index, factors in enumerate(factors_by_column):
        column, y = _Column(1 + column_index * (NODE_WIDTH + COLUMN_GAP), {}, {}), float(TOP)
        for factor in factors:
            lines = [line for line in line_order if rows[line][column_index] == factor]
            height = max(MIN_NODE_HEIGHT, LINE_PITCH * len(lines) + 6)
            first_y = y + (height - LINE_PITCH * (len(lines) - 1)) / 2
            column.nodes[factor] = y, height
            column.line_ys.update({line: first_y + LINE_PITCH * i for i, line in enumerate(lines)})
            y += height + NODE_GAP
        columns.append(column)
    return columns


def _draw_box(column: _Column, factor: int, css_class: str) -> Markup:
    y, height = column.nodes[factor]
    return make_element(
        "rect", x=column.x, y=y, width=NODE_WIDTH, height=height, rx=5, class_=css_class
    )


def _draw_nodes(table: TableResult, column: _Column) -> Iterator[Markup]:
    for factor, (y, height) in column.nodes.items():
        first, *rest = wrap(get_factor_titles(table)[factor], MAX_LABEL_LENGTH) or [""]
        lines = [first, " ".join(rest)] if rest else [first]
        first_y = y + height / 2 + 4 - 7.5 * (len(lines) - 1)
        texts = (
            draw_text(line, column.x + 9, first_y + 15 * index, MAX_LABEL_LENGTH)
            for index, line in enumerate(lines)
        )
        box = _draw_box(column, factor, "box")
        yield make_element("g", box, *texts, data_route=make_factor_route(table, factor))


def _draw_line(columns: list[_Column], index: int, factors: list[int]) -> Iterator[Markup]:
    path = ""
    for left, right in pairwise(columns):
        start, stop, middle = left.line_ys[index], right.line_ys[index], right.x - COLUMN_GAP // 2
        path += f"M{left.x + NODE_WIDTH} {start:.1f}"
        path += f"C{middle} {start:.1f} {middle} {stop:.1f} {right.x} {stop:.1f}"
    yield make_element("path", d=path, class_="flow-line")
    for column, factor in zip(columns, factors, strict=True):
        yield _draw_box(column, factor, "flow-outline")
