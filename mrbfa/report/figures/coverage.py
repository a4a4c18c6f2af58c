"""The coverage curve: how much of a table its first factors cover."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup

from mrbfa.core.factorization import Factorization
from mrbfa.core.formatting import format_count
from mrbfa.narrative.captions import describe_coverage_curve
from mrbfa.narrative.numbers import format_percent
from mrbfa.report.figures.svg import Figure, draw_text, make_element, make_svg

LEFT, TOP, WIDTH, HEIGHT = 42, 14, 366, 220
BOTTOM = TOP + HEIGHT
MAX_POINTS, MAX_DOTS = 200, 30


def draw_coverage_curve(factors: Factorization) -> Figure:
    """Return the cumulative coverage of `factors`, which must hold a factor and cover a one."""
    count = len(factors)
    coverages = np.concatenate([[0], np.cumsum(factors.gains)]) / factors.ones
    xs, ys = LEFT + WIDTH * np.arange(count + 1) / count, TOP + HEIGHT * (1 - coverages)
    # The curve bends most at its start, so the points are densest there.
    points = np.unique(np.arange(MAX_POINTS + 1) ** 2 * count // MAX_POINTS**2)
    path = "M" + "L".join(f"{xs[index]:.1f} {ys[index]:.1f}" for index in points)
    elements = [
        *_draw_axes(count),
        make_element("path", d=f"{path}V{BOTTOM}z", class_="area"),
        make_element("path", d=path, class_="curve"),
    ]
    if count <= MAX_DOTS:
        elements += (
            make_element("circle", cx=xs[index], cy=ys[index], r=3, class_="dot")
            for index in points[1:]
        )
    if (best := factors.compression_count) and best < count:
        elements += _draw_marker(xs[best], ys[best], f"best summary: {best:,}")
    coverage = format_percent(factors.coverage)
    description = f"Coverage rises to {coverage} with {format_count(count, 'factor')}"
    svg = make_svg(LEFT + WIDTH + 22, BOTTOM + 40, description, elements)
    return Figure("coverage", svg, describe_coverage_curve(factors))


def _draw_axes(factor_count: int) -> Iterator[Markup]:
    for quarter in range(5):
        y = TOP + HEIGHT * (1 - quarter / 4)
        yield make_element("path", d=f"M{LEFT} {y:.0f}h{WIDTH}", class_="gridline")
        yield draw_text(f"{25 * quarter}%", LEFT - 6, y + 4, css_class="end muted")
    steps = (digit * 10**power for power in range(9) for digit in (1, 2, 5))
    for tick in range(0, factor_count + 1, next(s for s in steps if factor_count <= 6 * s)):
        x = LEFT + WIDTH * tick / factor_count
        yield draw_text(f"{tick:,}", x, BOTTOM + 17, css_class="middle muted")
    yield draw_text("Factors", LEFT + WIDTH / 2, BOTTOM + 35, css_class="middle muted")


def _draw_marker(x: float, y: float, text: str) -> Iterator[Markup]:
    yield make_element("path", d=f"M{x:.1f} {y:.1f}V{BOTTOM}", class_="guideline")
    yield make_element("circle", cx=x, cy=y, r=5, class_="marker")
    offset, alignment = (-8, "end") if x > LEFT + WIDTH / 2 else (8, "")
    yield draw_text(text, x + offset, BOTTOM - 8, css_class=alignment)
