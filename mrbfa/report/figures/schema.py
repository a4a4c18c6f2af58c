"""The schema diagram: tables as a column of boxes, and relations as arrows between them."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from mrbfa.core.formatting import format_count
from mrbfa.narrative.summaries import summarize_analysis
from mrbfa.report.figures.svg import CHARACTER_WIDTH, Figure, draw_text, make_element, make_svg
from mrbfa.report.routes import make_route
from mrbfa.results.model import Analysis, RelationResult, TableResult

BOX_WIDTH, BOX_HEIGHT, LABEL_HEIGHT, GAP, LANE_WIDTH = 340, 52, 38, 18, 14


def draw_schema(analysis: Analysis) -> Figure:
    """Return the diagram of the tables and relations of `analysis`."""
    relations = list(analysis.relations.values())
    order = order_tables(list(analysis.tables), relations)
    spans = {r: sorted(order.index(end.name) for end in (r.source, r.target)) for r in relations}
    # Adjacent tables get a straight arrow. Any other relation takes a lane left of the boxes.
    detours = [relation for relation, (upper, lower) in spans.items() if lower - upper != 1]
    left = 1 + (LANE_WIDTH * len(detours) + 6 if detours else 0)
    groups = [[r for r in relations if spans[r][0] == index] for index in range(len(order))]
    tops = [1]
    for group in groups:
        tops.append(tops[-1] + BOX_HEIGHT + GAP + LABEL_HEIGHT * len(group))
    width = BOX_WIDTH + left
    elements = [_draw_box(analysis.tables[name], left, tops[i]) for i, name in enumerate(order)]
    for index, group in enumerate(groups):
        straight = [relation for relation in group if relation not in detours]
        text_x, bottom = left + 30 + LANE_WIDTH * len(straight), tops[index] + BOX_HEIGHT
        for row, relation in enumerate(group):
            y = bottom + GAP // 2 + LABEL_HEIGHT * row + 14
            points_down = relation.source.name == order[index]
            if relation in detours:
                lane = detours.index(relation)
                x = left - LANE_WIDTH * (lane + 1)
                inset = 10 + (BOX_HEIGHT - 20) * (len(detours) - lane) // (len(detours) + 1)
                end = tops[spans[relation][1]] + inset
                arrow = _draw_detour_arrow(x, left, bottom - inset, end, points_down)
                if relation.source is relation.target:
                    arrow = _draw_loop_arrow(x, left, bottom, y - 4)
            else:
                x = left + 24 + LANE_WIDTH * straight.index(relation)
                arrow = _draw_straight_arrow(x, bottom, tops[index + 1], points_down)
            summary = _summarize_results(analysis, relation)
            label = _draw_label(relation, summary, (x, y), text_x, width)
            route = make_route("relation", relation.name)
            elements.append(make_element("g", *arrow, *label, data_route=route))
    edges = "".join(f"; {r.source.name} {r.spec.label} {r.target.name}" for r in relations)
    height = tops[-1] - (0 if groups[-1] else GAP - 1)
    svg = make_svg(width, height, f"The tables {', '.join(order)}{edges}", elements)
    return Figure("tables", svg, summarize_analysis(analysis))


def order_tables(tables: Sequence[str], relations: Sequence[RelationResult]) -> list[str]:
    """Return `tables` in depth-first order along `relations`, starting from a leaf."""
    edges = [{relation.source.name, relation.target.name} for relation in relations]
    neighbours = {a: [b for b in tables if a != b and {a, b} in edges] for a in tables}
    order: list[str] = []
    stack = sorted(tables, key=lambda name: len(neighbours[name]) != 1)
    while stack:
        if (name := stack.pop(0)) not in order:
            order.append(name)
            stack[:0] = sorted(neighbours[name], key=lambda table: len(neighbours[table]))
    return order


def _draw_box(table: TableResult, x: int, y: int) -> Markup:
    object_count, attribute_count = table.context.shape
    size = f"{format_count(object_count, 'object')} × {format_count(attribute_count, 'attribute')}"
    if table.settings is None:
        size = format_count(object_count, "name")
    factor_count = format_count(len(table.factors), "factor")
    return make_element(
        "g",
        make_element("rect", x=x, y=y, width=BOX_WIDTH - 1, height=BOX_HEIGHT, rx=8, class_="box"),
        draw_text(table.name, x + 14, y + 22, 24, "heading"),
        draw_text(factor_count, x + BOX_WIDTH - 14, y + 22, css_class="end"),
        draw_text(size, x + 14, y + 40, css_class="muted"),
        data_route=make_route("table", table.name),
    )


def _draw_arrow(line: str, head: str) -> list[Markup]:
    return [
        make_element("path", d=line, class_="arrow"),
        make_element("path", d=head, class_="arrowhead"),
    ]


def _draw_straight_arrow(x: int, top: int, bottom: int, points_down: bool) -> list[Markup]:
    head = f"M{x} {bottom}l-4.5 -9h9z" if points_down else f"M{x} {top}l-4.5 9h9z"
    return _draw_arrow(f"M{x} {top}V{bottom}", head)


def _draw_detour_arrow(x: int, left: int, top: int, bottom: int, points_down: bool) -> list[Markup]:
    head = f"M{left} {bottom if points_down else top}l-9 -4.5v9z"
    return _draw_arrow(f"M{left} {top}H{x}V{bottom}H{left}", head)


def _draw_loop_arrow(x: int, left: int, bottom: int, y: int) -> list[Markup]:
    line = f"M{left + 10} {bottom}V{y}H{x}V{bottom - 6}H{left}"
    return _draw_arrow(line, f"M{left} {bottom - 6}l-9 -4.5v9z")


def _summarize_results(analysis: Analysis, relation: RelationResult) -> str:
    count = sum(finding.relation == relation.name for finding in analysis.findings)
    findings = format_count(count, "finding") if count else "no finding"
    return f"{format_count(relation.pairs.ones, 'pair')}, {findings}"


def _draw_label(
    relation: RelationResult, summary: str, anchor: tuple[int, int], text_x: int, right: int
) -> Iterator[Markup]:
    (x, y), verb, name = anchor, relation.spec.label, relation.name
    max_length = int((right - text_x) / CHARACTER_WIDTH)
    if relation.spec.is_set("label") and verb not in name:
        name = f"{name} ({verb})"
    yield make_element("path", d=f"M{x} {y - 4}H{text_x - 6}", class_="guideline")
    yield make_element("circle", cx=x, cy=y - 4, r=3, class_="dot")
    yield draw_text(name, text_x, y, max_length, "bold")
    yield draw_text(summary, text_x, y + 16, max_length, "muted")
