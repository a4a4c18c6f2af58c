"""The `narrow`, `wide` and `alpha` rules of Krmelova and Trnecka (CLA 2013)."""

from fractions import Fraction

import numpy as np

from mrbfa.core.arrays import BoolArray, Int64Array
from mrbfa.core.progress import ProgressCallback
from mrbfa.links.model import Endpoint, LinkResult, LinkSettings, RelationInput
from mrbfa.links.pairs import link_factor_pairs
from mrbfa.links.ranking import PairMeasures


def link_by_ratio(
    relation: RelationInput,
    source: Endpoint,
    target: Endpoint,
    settings: LinkSettings,
    progress: ProgressCallback,
) -> LinkResult:
    """The `LinkRule` that links a pair if enough of the common set lies in the `to` factor."""
    return link_factor_pairs(relation, source, target, settings, _select_pairs, progress)


def compute_min_overlaps(common_set_sizes: Int64Array, settings: LinkSettings) -> Int64Array:
    """Return max(ceil(threshold × size), 1) for each of `common_set_sizes`, under `settings`."""
    thresholds = {"all": Fraction(1), "some": Fraction(0)}
    threshold = thresholds.get(settings.rule.quantifier or "", settings.alpha)
    numerator, denominator = threshold.as_integer_ratio()
    overlaps = [max(-(-numerator * size // denominator), 1) for size in common_set_sizes.tolist()]
    return np.array(overlaps, np.int64)


def _select_pairs(measures: PairMeasures, settings: LinkSettings) -> BoolArray:
    return measures.overlaps >= compute_min_overlaps(measures.common_set_sizes, settings)[:, None]
