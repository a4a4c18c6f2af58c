"""The hierarchy of factors as a layered graph, with the most general factors on the left."""

from collections import defaultdict
from itertools import pairwise
from statistics import fmean

import numpy as np
from markupsafe import Markup
from scipy.sparse import csr_array

from mrbfa.core.formatting import format_count
from mrbfa.core.sparse import get_row
from mrbfa.narrative.review import describe_hierarchy
from mrbfa.narrative.titles import get_factor_titles
from mrbfa.report.figures.svg import Figure, draw_text, make_element, make_svg
from mrbfa.report.routes import make_factor_route
from mrbfa.results.model import TableResult

MAX_NODES, MAX_LABEL_LENGTH = 30, 32
NODE_WIDTH, NODE_HEIGHT, COLUMN_GAP, ROW_GAP = 220, 40, 60, 8

# (factor, -1) is a factor's box. (parent, child) is where that edge crosses a column between them.
type _Node = tuple[int, int]


def draw_hierarchy(table: TableResult, parents: csr_array) -> Figure:
    """Return the drawing of the (k, k) `parents` of the factors of `table`, which has an edge."""
    connected = np.union1d(*parents.nonzero()).tolist()
    factors = _select_factors(parents, connected)
    depths: dict[int, int] = {}
    paths: list[list[_Node]] = []
    columns: defaultdict[int, list[_Node]] = defaultdict(list)
    sizes = np.diff(table.factors.intents.indptr)
    for child in sorted(factors, key=lambda factor: sizes[factor]):  # parents come first
        own_parents = [p for p in get_row(parents, child)[0].tolist() if p in depths]
        depths[child] = max((depths[parent] + 1 for parent in own_parents), default=0)
        columns[depths[child]].append((child, -1))
        for parent in own_parents:
            crossed = range(depths[parent] + 1, depths[child])
            paths.append([(parent, -1), *[(parent, child)] * len(crossed), (child, -1)])
            for depth in crossed:
                columns[depth].append((parent, child))
    centers = _lay_out(columns, paths, depths)
    elements = [_draw_edge(path, depths[path[0][0]], centers) for path in paths]
    elements += (_draw_node(table, f, depth, centers[depth][f, -1]) for f, depth in depths.items())
    width = len(centers) * (NODE_WIDTH + COLUMN_GAP) - COLUMN_GAP + 2
    height = max(y for column in centers for y in column.values()) + NODE_HEIGHT / 2 + 2
    svg = make_svg(width, height, f"The hierarchy of the factors of {table.name}", elements)
    caption = describe_hierarchy(len(factors), len(connected), len(table.factors))
    return Figure("hierarchy", svg, caption, is_wide=True)


def _select_factors(parents: csr_array, connected: list[int]) -> list[int]:
    """Return up to MAX_NODES of `connected`: the first that inherit, each with its parents."""
    selected: dict[int, None] = {}
    for factor in connected:
        if own_parents := get_row(parents, factor)[0].tolist():
            family = dict.fromkeys([factor, *own_parents[: MAX_NODES - 1]])
            if len(selected | family) <= MAX_NODES:
                selected |= family
    return sorted(selected)


def _lay_out(
    columns: dict[int, list[_Node]], paths: list[list[_Node]], depths: dict[int, int]
) -> list[dict[_Node, float]]:
    """Return the vertical center of each node, by column. A node is level with its parents."""
    predecessors = defaultdict(list)
    for path in paths:
        for depth, (left, right) in enumerate(pairwise(path), depths[path[0][0]] + 1):
            predecessors[depth, right].append(left)
    centers: list[dict[_Node, float]] = []
    for depth in range(len(columns)):
        targets = {
            node: fmean(centers[-1][left] for left in predecessors[depth, node]) if depth else 0
            for node in columns[depth]
        }
        centers.append({})
        top = 1.0
        for node in sorted(targets, key=targets.__getitem__):
            half_height = NODE_HEIGHT / 2 if node[1] < 0 else 0
            centers[-1][node] = max(top + half_height, targets[node])
            top = centers[-1][node] + half_height + ROW_GAP
    return centers


def _draw_edge(path: list[_Node], first_depth: int, centers: list[dict[_Node, float]]) -> Markup:
    commands = ""
    for depth, (left, right) in enumerate(pairwise(path), first_depth):
        x = 1 + depth * (NODE_WIDTH + COLUMN_GAP) + NODE_WIDTH
        start, stop, middle = centers[depth][left], centers[depth + 1][right], x + COLUMN_GAP // 2
        commands += f"{'L' if commands else 'M'}{x} {start:.1f}"
        commands += f"C{middle} {start:.1f} {middle} {stop:.1f} {x + COLUMN_GAP} {stop:.1f}"
    return make_element("path", d=commands, class_="edge")


def _draw_node(table: TableResult, factor: int, depth: int, center: float) -> Markup:
    x, y = 1 + depth * (NODE_WIDTH + COLUMN_GAP), center - NODE_HEIGHT / 2
    title = f"{table.numbers[factor]}. {get_factor_titles(table)[factor]}"
    sizes = (
        format_count(len(table.factors.get_members(factor, "object")), "member"),
        format_count(len(table.factors.get_members(factor, "attribute")), "attribute"),
    )
    return make_element(
        "g",
        make_element("rect", x=x, y=y, width=NODE_WIDTH, height=NODE_HEIGHT, rx=5, class_="box"),
        draw_text(title, x + 9, y + 17, MAX_LABEL_LENGTH),
        draw_text(", ".join(sizes), x + 9, y + 32, css_class="muted"),
        data_route=make_factor_route(table, factor),
    )
