"""Induced factors: remark 5 of Krmelova and Trnecka (CLA 2013)."""

from dataclasses import replace

from scipy.sparse import csr_array

from mrbfa.core.progress import ProgressCallback
from mrbfa.core.sparse import get_row
from mrbfa.factors.cover import close_extents, close_intents
from mrbfa.factors.registry import factorize_context
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.links.model import Concept, Endpoint, LinkResult, LinkSettings, RelationInput
from mrbfa.links.pairs import make_empty_result


def link_induced(
    relation: RelationInput,
    source: Endpoint,
    target: Endpoint,
    settings: LinkSettings,
    progress: ProgressCallback,
) -> LinkResult:
    """The `LinkRule` that factorizes the relation, and closes each side in its own table."""
    factors = factorize_context(relation.pairs, FactorizeSettings(), progress)
    concepts = _close_sides(source, factors.extents.T), _close_sides(target, factors.intents)
    distinct = {
        (left.intent.tobytes(), right.intent.tobytes()): (left, right)
        for left, right in zip(*concepts, strict=True)
    }
    result = make_empty_result(relation, source, None if distinct else "no pairs")
    return replace(result, induced=tuple(distinct.values()))


def _close_sides(endpoint: Endpoint, sides: csr_array) -> list[Concept]:
    if endpoint.side == "object":
        extents, intents = close_extents(endpoint.table, sides.T)
    else:
        extents, intents = close_intents(endpoint.table, sides)
    return [
        Concept(get_row(extents, factor)[0], get_row(intents, factor)[0])
        for factor in range(sides.shape[0])
    ]
