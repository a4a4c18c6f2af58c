"""A table with its rows and columns reordered, so that its first factors show as blocks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from mrbfa.core.arrays import BoolArray, Int64Array
from mrbfa.core.context import Context, Side
from mrbfa.narrative.captions import describe_matrix
from mrbfa.narrative.titles import get_factor_titles
from mrbfa.report.figures.svg import (
    Figure,
    LegendEntry,
    draw_legend,
    draw_text,
    estimate_text_width,
    make_element,
    make_svg,
)
from mrbfa.report.routes import make_factor_route
from mrbfa.results.model import TableResult

COLOR_COUNT = 8
MAX_FACTORS = 30  # a table with more shows only its first COLOR_COUNT
MAX_AXIS_ITEMS, MAX_AXIS_LABELS, MAX_LABEL_LENGTH = 120, 30, 20
WIDTH, HEIGHT, MAX_CELL_HEIGHT = 430, 260, 26
ABSENT_OPACITY = 0.25


class _Axis(NamedTuple):
    indices: Int64Array  # the rows or columns that are drawn, in order
    memberships: BoolArray  # drawn factors × indices
    labels: list[str]  # empty if they do not fit


def draw_matrix(table: TableResult) -> Figure:
    """Return the reordered matrix of `table`, which must have a factor.

    Approximate factors are all drawn, up to MAX_FACTORS, with the zeros inside them.
    """
    context, factor_count = table.context, len(table.factors)
    if table.factors.is_exact or factor_count > MAX_FACTORS:
        factor_count = min(factor_count, COLOR_COUNT)
    rows, columns = (_order_axis(table, side, factor_count) for side in ("object", "attribute"))
    levels = context.incidence[rows.indices][:, columns.indices].toarray().astype(np.int64)
    inside = rows.memberships[:, :, None] & columns.memberships[:, None, :]
    # Each cell's first factor, or factor_count for a cell in none.
    owners = np.concatenate([inside, np.ones((1, *levels.shape), bool)]).argmax(axis=0)
    unknown = _get_unknown_cells(context, rows, columns)
    absent = (owners < factor_count) & (levels == 0) & ~unknown & (context.steps == 1)

    left = estimate_text_width(rows.labels, MAX_LABEL_LENGTH) + 6
    top = estimate_text_width(columns.labels, MAX_LABEL_LENGTH) + 6
    row_count, column_count = levels.shape
    is_wide = factor_count > COLOR_COUNT
    width, height = (2 * WIDTH, 22 * factor_count + 80) if is_wide else (WIDTH, HEIGHT)
    cell_width = min((width - left) / column_count, 2 * MAX_CELL_HEIGHT)
    cell_width = max(cell_width, 13 if columns.labels else 0)
    cell_height = min(max(height / row_count, 14 if rows.labels else 0), MAX_CELL_HEIGHT)
    cells = make_element(
        "g",
        make_element("rect", width=column_count, height=row_count, class_="canvas"),
        make_element("path", d=_trace_cells(unknown), class_="unknown") if unknown.any() else "",
        *_draw_cells(table, owners, levels, absent, factor_count),
        transform=f"translate({left:.1f} {top:.1f}) scale({cell_width:.3f} {cell_height:.3f})",
        class_="cells",
    )
    elements = [cells]
    for index, text in enumerate(rows.labels):
        y = top + (index + 0.5) * cell_height + 4
        elements.append(draw_text(text, left - 6, y, MAX_LABEL_LENGTH, "end muted"))
    for index, text in enumerate(columns.labels):
        x = left + (index + 0.5) * cell_width + 4
        elements.append(draw_text(text, x, top - 6, MAX_LABEL_LENGTH, "muted", angle=90))
    for factor in range(factor_count):
        if center := _find_block_center((owners == factor) & ((levels > 0) | absent | unknown)):
            x, y = left + center[1] * cell_width, top + center[0] * cell_height
            elements.append(_draw_badge(table, factor, x, y))
    right = max(left + cell_width * column_count + 8, WIDTH)
    entries = _list_legend_entries(table, factor_count, bool(absent.any()), bool(unknown.any()))
    legend, bottom = draw_legend(entries, top + cell_height * row_count + 12, right)
    description = f"The table {table.name}, reordered to show its factors as blocks"
    svg = make_svg(right, bottom, description, [*elements, legend])
    return Figure("matrix", svg, describe_matrix(table, row_count, column_count), is_wide)


def get_color_class(factor: int) -> str:
    """Return the CSS class that fills a shape with the colour of `factor`."""
    return f"color-{factor % COLOR_COUNT + 1}"


def _list_legend_entries(
    table: TableResult, factor_count: int, has_absent: bool, has_unknown: bool
) -> list[LegendEntry]:
    context, titles = table.context, get_factor_titles(table)[:factor_count]
    entries = [
        LegendEntry(get_color_class(i), f"{table.numbers[i]}. {text}")
        for i, text in enumerate(titles)
    ]
    if context.steps > 1:
        entries += (
            LegendEntry("color-other", grade, level / context.steps)
            for level, grade in enumerate(context.grades)
        )
    elif len(table.factors) > factor_count or table.factors.covered < table.factors.ones:
        entries.append(LegendEntry("color-other", "filled, outside these factors"))
    if has_absent:
        entries.append(LegendEntry("color-1", "pale: empty, inside a factor", ABSENT_OPACITY))
    if has_unknown:
        entries.append(LegendEntry("unknown", "unknown"))
    return entries


def _order_axis(table: TableResult, side: Side, factor_count: int) -> _Axis:
    factors, labels = table.factors, table.context.get_labels(side)
    memberships = np.zeros((factor_count, len(labels)), bool)
    ranks, parity = np.zeros(len(labels), np.int32), np.zeros(len(labels), bool)
    for factor in range(factor_count):
        levels = factors.get_levels(factor, side)
        is_strong = levels > levels.max(initial=0) // 2
        memberships[factor, factors.get_members(factor, side)[is_strong]] = True
        parity ^= memberships[factor]
        ranks = 2 * ranks + parity  # Gray code order splits each block into the fewest pieces
    top_rank = 2**factor_count - 1  # NumPy sorts small integers by radix, ten times as fast
    order = np.argsort((top_rank - ranks).astype(np.min_scalar_type(top_rank)), kind="stable")
    if len(order) > MAX_AXIS_ITEMS:
        order = order[_sample_blocks(ranks[order])]
    texts = [labels[index] for index in order.tolist()] if len(order) <= MAX_AXIS_LABELS else []
    return _Axis(order, memberships[:, order], texts if any(texts) else [])


def _sample_blocks(ranks: NDArray[np.int32]) -> Int64Array:
    """Sample each block evenly, in proportion to the root of its size, so that small ones show."""
    blocks = np.frexp(ranks)[1]  # 0 for the items in no factor
    starts = np.flatnonzero(np.diff(blocks, prepend=-1))
    sizes = np.diff(starts, append=len(ranks))
    weights = np.where(blocks[starts], sizes, np.minimum(sizes, np.count_nonzero(ranks) // 4 + 4))
    quotas = np.ceil(MAX_AXIS_ITEMS * np.sqrt(weights) / np.sqrt(weights).sum())
    samples = zip(starts, sizes, np.minimum(quotas, weights).astype(np.intp), strict=True)
    return np.concatenate([start + np.arange(n) * size // n for start, size, n in samples])


def _get_unknown_cells(context: Context, rows: _Axis, columns: _Axis) -> BoolArray:
    if context.known is None:
        return np.zeros((len(rows.indices), len(columns.indices)), bool)
    groups = context.known.group_indices[columns.indices]
    stored: BoolArray = context.known.group_cells[rows.indices][:, groups].toarray()
    return stored if context.known.stores_unknown else ~stored


def _draw_cells(
    table: TableResult, owners: Int64Array, levels: Int64Array, absent: BoolArray, factor_count: int
) -> Iterator[Markup]:
    steps = table.context.steps
    styles = np.where((levels > 0) | absent, owners * (steps + 1) + levels, -1)
    for style in np.unique(styles[styles >= 0]).tolist():
        factor, level = divmod(style, steps + 1)
        yield make_element(
            "path",
            d=_trace_cells(styles == style),
            class_=get_color_class(factor) if factor < factor_count else "color-other",
            opacity=f"{level / steps or ABSENT_OPACITY:.2f}" if level < steps else None,
            data_route=make_factor_route(table, factor) if factor < factor_count else None,
        )


def _draw_badge(table: TableResult, factor: int, x: float, y: float) -> Markup:
    return make_element(
        "g",
        make_element("circle", cx=x, cy=y, r=8),
        draw_text(str(table.numbers[factor]), x, y + 4, css_class="middle"),
        class_="badge",
        data_route=make_factor_route(table, factor),
    )


def _trace_cells(cells: BoolArray) -> str:
    return "".join(f"M{start} {row}h{size}v1h-{size}z" for row, start, size in _find_runs(cells))


def _find_runs(cells: BoolArray) -> list[tuple[int, int, int]]:
    """Return the row, first column and length of each horizontal run of True."""
    rows, edges = np.diff(cells, axis=1, prepend=False, append=False).nonzero()
    starts, sizes = edges[::2], edges[1::2] - edges[::2]
    return list(zip(rows[::2].tolist(), starts.tolist(), sizes.tolist(), strict=True))


def _find_block_center(cells: BoolArray) -> tuple[float, float] | None:
    """Return the row and column at the center of a large rectangle of True, if there is one."""
    if not (runs := _find_runs(cells)):
        return None
    _, column, width = max(runs, key=lambda run: run[2])
    full_rows = np.atleast_2d(cells[:, column : column + width].all(axis=1))
    _, row, height = max(_find_runs(full_rows), key=lambda run: run[2])
    return row + height / 2, column + width / 2
