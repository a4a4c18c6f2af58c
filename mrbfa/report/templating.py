"""The Jinja environment, its filters, and the page's style sheets and scripts."""

import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from mrbfa.narrative.sentences import Mention, Sentence

# In order: the scripts are concatenated into one module.
_ASSET_NAMES = {
    "css": ("theme", "page", "tables", "figures", "panels", "print"),
    "js": (
        *("dom", "location", "model", "download", "data_table"),
        *("factor_panel", "link_panel", "search", "preview", "router", "main"),
    ),
}


def render_template(name: str, **values: object) -> Markup:
    """Return the template `name` filled with `values`, which are escaped unless `Markup`."""
    return Markup(_get_environment().get_template(name).render(values))


def read_assets(extension: str) -> Markup:
    """Return all style sheets or all scripts, according to `extension`: "css" or "js"."""
    directory = files("mrbfa.report") / "assets"
    paths = (directory / f"{name}.{extension}" for name in _ASSET_NAMES[extension])
    return Markup("\n".join(path.read_text("utf-8") for path in paths))


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mrbfa.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # optimizing takes longer than rendering a small report
    )
    environment.filters |= {"format_sentence": _format_sentence, "format_code": _format_code}
    return environment


def _format_sentence(text: str | Sentence) -> Markup:
    if isinstance(text, str):
        return escape(text)
    parts = (_format_mention(part) if isinstance(part, Mention) else part for part in text.parts())
    counts = text.frame.counts
    ending = Markup(' <span class="counts">({}).</span>').format(counts) if counts else "."
    return Markup("").join([*parts, ending])


def _format_mention(mention: Mention) -> Markup:
    template = Markup("{}“<b>{}</b>”" if mention.quoted else "{}<b>{}</b>")
    return template.format(mention.lead, mention.title)


def _format_code(text: str) -> Markup:
    """Return `text` with each part between backticks as a code element."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
