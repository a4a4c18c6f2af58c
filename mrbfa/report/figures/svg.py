"""SVG elements in which all text stays text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

from markupsafe import Markup, escape

from mrbfa.narrative.titles import truncate_text

CHARACTER_WIDTH = 6.4  # the mean, in pixels
MIN_SCALE = 0.8  # a figure shrinks to this fraction of its size, and then scrolls
_LEGEND_LINE_HEIGHT, _LEGEND_MAX_LENGTH = 18, 60


class Figure(NamedTuple):
    """A drawing with its caption. `name` goes into the name of the downloaded file."""

    name: str
    svg: Markup
    caption: str
    is_wide: bool = False  # it takes a line of its own


class LegendEntry(NamedTuple):
    """One colour of a figure, and its meaning."""

    css_class: str
    text: str
    opacity: float = 1.0


def make_element(name: str, *children: str, **attributes: object) -> Markup:
    """Return the element `name`, with `children` escaped unless they are `Markup`.

    In `attributes`, `class_` stands for `class` and `data_route` for `data-route`. None is omitted.
    """
    formatted = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_format_value(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{formatted}>{''.join(map(escape, children))}</{name}>")


def draw_text(
    text: str, x: float, y: float, max_length: int = 80, css_class: str = "", angle: int = 0
) -> Markup:
    """Return `text` at (x, y), rotated by `angle` degrees. Past `max_length` it gets a tooltip."""
    truncated = truncate_text(text, max_length)
    tooltip = [make_element("title", text)] if truncated != text else []
    rotation = f"rotate({-angle} {_format_value(x)} {_format_value(y)})" if angle else None
    return make_element(
        "text", truncated, *tooltip, x=x, y=y, class_=css_class or None, transform=rotation
    )


def estimate_text_width(texts: Iterable[str], max_length: int) -> float:
    """Return the approximate pixel width of the widest of `texts`, cut to `max_length`."""
    widths = (sum(map(_get_character_width, truncate_text(text, max_length))) for text in texts)
    return max(widths, default=0) * 1.04 + 3


def draw_legend(entries: Sequence[LegendEntry], top: float, width: float) -> tuple[Markup, float]:
    """Return `entries` in columns within `width` pixels below `top`, and the legend's bottom."""
    entry_width = estimate_text_width((entry.text for entry in entries), _LEGEND_MAX_LENGTH) + 20
    column_count = max(int(width // entry_width), 1)
    elements, y = [], top
    for index, entry in enumerate(entries):
        row, column = divmod(index, column_count)
        x, y = column * entry_width, top + row * _LEGEND_LINE_HEIGHT
        box = {"x": x, "y": y, "width": 11, "height": 11}
        opacity = f"{entry.opacity:.2f}"
        elements += [
            make_element("rect", class_="canvas", **box),
            make_element("rect", class_=entry.css_class, opacity=opacity, **box),
            draw_text(entry.text, x + 16, y + 10, _LEGEND_MAX_LENGTH),
        ]
    return make_element("g", *elements, class_="legend"), y + _LEGEND_LINE_HEIGHT


def make_svg(width: float, height: float, description: str, children: Iterable[Markup]) -> Markup:
    """Return an image of `width` by `height` pixels. Screen readers read `description`."""
    return make_element(
        "svg",
        *children,
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        width=round(width),
        style=f"min-width:{width * MIN_SCALE:.0f}px",
        role="img",
        aria_label=description,
    )


def _get_character_width(character: str) -> float:
    if character in "mwMW@%…" or east_asian_width(character) in "WF":
        return 9 if character == "w" else 12
    return 3.6 if character in " .,:;'!|()-fijlrtI" else 8.4 if character.isupper() else 6.8


def _format_value(value: object) -> str:
    return f"{value:.1f}".removesuffix(".0") if isinstance(value, float) else str(value)
