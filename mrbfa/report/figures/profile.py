"""A factor's profile: its most distinctive attributes, among members and among everyone else."""

from mrbfa.core.formatting import format_count
from mrbfa.narrative.numbers import format_percent
from mrbfa.narrative.titles import get_factor_titles
from mrbfa.report.figures.matrix import get_color_class
from mrbfa.report.figures.svg import Figure, draw_text, make_element, make_svg
from mrbfa.report.profiles import select_distinctive_attributes
from mrbfa.report.routes import make_factor_route
from mrbfa.results.model import TableResult
from mrbfa.results.profiles import Profile

MAX_ATTRIBUTES, MAX_LABEL_LENGTH = 6, 44
WIDTH, TOP, ROW_HEIGHT = 340, 40, 32


def draw_profile(table: TableResult, factor: int, profile: Profile) -> Figure:
    """Return the bar chart of `profile`, which belongs to `factor` of `table`."""
    title, labels = get_factor_titles(table)[factor], table.context.get_labels("attribute")
    size = format_count(len(table.factors.get_members(factor, "object")), "member")
    heading = draw_text(f"{table.numbers[factor]}. {title}", 0, 13, MAX_LABEL_LENGTH, "bold")
    elements = [
        make_element("g", heading, data_route=make_factor_route(table, factor)),
        draw_text(size, 0, 29, css_class="muted"),
        draw_text("members / others", WIDTH, 29, css_class="end muted"),
    ]
    attributes = select_distinctive_attributes(profile, MAX_ATTRIBUTES)
    for row, index in enumerate(attributes):
        y, inside, outside = TOP + ROW_HEIGHT * row, profile.inside[index], profile.outside[index]
        shares = f"{format_percent(inside)} / {format_percent(outside)}"
        elements.append(draw_text(labels[index], 0, y + 10, MAX_LABEL_LENGTH - 4))
        elements.append(draw_text(shares, WIDTH, y + 10, css_class="end"))
        elements += (
            make_element("rect", y=y + top, width=WIDTH * share, height=height, class_=css_class)
            for top, height, share, css_class in (
                (14, 11, 1, "canvas"),
                (14, 7, inside, get_color_class(factor)),
                (21, 4, outside, "color-other"),
            )
        )
    svg = make_svg(WIDTH, TOP + ROW_HEIGHT * len(attributes), f"The profile of {title}", elements)
    return Figure(f"profile {table.numbers[factor]}", svg, "")
