"""The URL fragment of each view. assets/router.js parses the same forms."""

from urllib.parse import quote

from mrbfa.results.model import RelationResult, TableResult

DATA_LOSS_ROUTE = "#/data-loss?losses=open"


def make_route(kind: str, *parts: str | int) -> str:
    """Return a fragment such as `#/factor/women/1`.

    Each of `parts` is a name, or an index from 0 that the route counts from 1.
    """
    segments = (quote(part, safe="") if isinstance(part, str) else str(part + 1) for part in parts)
    return "/".join(["#", kind, *segments])


def make_factor_route(table: TableResult, factor: int) -> str:
    """Return the route of the panel of `factor` in `table`."""
    return make_route("factor", table.name, str(table.numbers[factor]))


def make_link_route(relation: RelationResult, link: int) -> str:
    """Return the route of the panel of row `link` in the links of `relation`."""
    links = relation.link_result.links
    numbers = (
        relation.source.numbers[links.source[link]],
        relation.target.numbers[links.target[link]],
    )
    return make_route("link", relation.name, *map(str, numbers))
