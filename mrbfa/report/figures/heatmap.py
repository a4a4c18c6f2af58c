"""A relation's links as a heat map, with `from` factors as rows and `to` factors as columns."""

from collections.abc import Iterator, Sequence
from math import cos, isnan, radians, sin
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from mrbfa.core.arrays import IndexArray
from mrbfa.links.model import LinkTable
from mrbfa.narrative.captions import describe_heatmap
from mrbfa.narrative.numbers import format_lift, format_percent
from mrbfa.narrative.titles import get_factor_titles
from mrbfa.report.figures.svg import Figure, draw_text, estimate_text_width, make_element, make_svg
from mrbfa.report.payload.preview import find_first_steps
from mrbfa.report.routes import make_factor_route, make_link_route
from mrbfa.results.model import RelationResult, TableResult

MAX_AXIS_FACTORS = 18
CELL_WIDTH, CELL_HEIGHT, MAX_LABEL_LENGTH, LABEL_ANGLE = 44, 26, 44, 35
LIFT_SHADE_BOUNDS = (1.5, 2, 4)


class HeatmapAxes(NamedTuple):
    """The factors that a heat map shows."""

    rows: list[int]
    columns: list[int]

    def find_links(self, links: LinkTable) -> list[int]:
        """Return the indices of the rows of `links` that have a cell."""
        has_cell = np.isin(links.source, self.rows) & np.isin(links.target, self.columns)
        return list(np.flatnonzero(has_cell).tolist())


def select_heatmap_axes(relation: RelationResult, preferred_links: Sequence[int]) -> HeatmapAxes:
    """Return the factors of `preferred_links`, then those of the best links of `relation`."""
    links = relation.link_result.links
    order = np.concatenate([np.array(preferred_links, np.intp), np.arange(len(links))])
    rows = _select_factors(relation.source, links.source[order])
    order = order[np.isin(links.source[order], rows)]
    return HeatmapAxes(rows, _select_factors(relation.target, links.target[order]))


def draw_heatmap(relation: RelationResult, axes: HeatmapAxes) -> Figure:
    """Return the heat map of the links of `relation` among the factors in `axes`."""
    source, target = relation.source, relation.target
    row_titles = [get_factor_titles(source)[factor] for factor in axes.rows]
    column_titles = [get_factor_titles(target)[factor] for factor in axes.columns]
    angle = radians(LABEL_ANGLE)
    left = round(estimate_text_width(row_titles, MAX_LABEL_LENGTH)) + 12
    top = round(estimate_text_width(column_titles, MAX_LABEL_LENGTH) * sin(angle)) + 22
    elements, width = [], float(left + CELL_WIDTH * len(axes.columns))
    for row, (factor, title) in enumerate(zip(axes.rows, row_titles, strict=True)):
        text = draw_text(title, left - 8, top + CELL_HEIGHT * row + 17, MAX_LABEL_LENGTH, "end")
        elements.append(make_element("g", text, data_route=make_factor_route(source, factor)))
    for column, (factor, title) in enumerate(zip(axes.columns, column_titles, strict=True)):
        x = left + CELL_WIDTH * column + CELL_WIDTH // 2 - 4
        text = draw_text(title, x, top - 7, MAX_LABEL_LENGTH, angle=LABEL_ANGLE)
        elements.append(make_element("g", text, data_route=make_factor_route(target, factor)))
        width = max(width, x + estimate_text_width([title], MAX_LABEL_LENGTH) * cos(angle) + 8)
    background = "".join(
        f"M{left + CELL_WIDTH * column} {top + CELL_HEIGHT * row}"
        f"h{CELL_WIDTH - 2}v{CELL_HEIGHT - 2}h{2 - CELL_WIDTH}z"
        for row in range(len(axes.rows))
        for column in range(len(axes.columns))
    )
    elements.append(make_element("path", d=background, class_="canvas"))
    elements += _draw_cells(relation, axes, left, top)
    description = f"Links between the factors of {source.name} and of {target.name}"
    svg = make_svg(width, top + CELL_HEIGHT * len(axes.rows), description, elements)
    return Figure("links", svg, describe_heatmap(relation, len(axes.rows), len(axes.columns)))


def _select_factors(table: TableResult, factors: IndexArray) -> list[int]:
    if len(table.factors) <= MAX_AXIS_FACTORS:
        return list(range(len(table.factors)))
    first_indices = np.sort(np.unique(factors, return_index=True)[1])
    return list(factors[first_indices[:MAX_AXIS_FACTORS]].tolist())


def _draw_cells(
    relation: RelationResult, axes: HeatmapAxes, left: int, top: int
) -> Iterator[Markup]:
    """Draw the links, and the misses, which stay hidden until a preview links them."""
    result = relation.link_result
    shows_lift = relation.settings.rule.tests_significance
    for links, steps in zip((result.links, result.misses), find_first_steps(relation), strict=True):
        is_link = links is result.links
        for index in axes.find_links(links):
            if isnan(value := float(links.lift[index] if shows_lift else links.ratio[index])):
                continue
            x = left + CELL_WIDTH * axes.columns.index(links.target[index])
            y = top + CELL_HEIGHT * axes.rows.index(links.source[index])
            text, shade = _style_lift(value) if shows_lift else _style_ratio(value)
            yield make_element(
                "g",
                make_element("rect", x=x, y=y, width=CELL_WIDTH - 2, height=CELL_HEIGHT - 2),
                draw_text(text, x + CELL_WIDTH // 2 - 1, y + 16, 7, "middle"),
                class_=f"heat-cell {shade}" if is_link else f"heat-cell {shade} unlinked",
                data_step=steps[index],
                data_route=make_link_route(relation, index) if is_link else None,
            )


def _style_lift(lift: float) -> tuple[str, str]:
    if lift < 1:
        return f"▾{lift:.2f}", "avoidance"
    shade = 1 + sum(lift >= bound for bound in LIFT_SHADE_BOUNDS)
    return f"{format_lift(lift)}×", f"shade-{shade}"


def _style_ratio(ratio: float) -> tuple[str, str]:
    return format_percent(ratio), f"shade-{1 + int(ratio * len(LIFT_SHADE_BOUNDS))}"
