"""Factors that a relation chooses: for each factor at its other end, a concept to link with it.

Krmelova and Trnecka (CLA 2013) leave this open. docs/guide/guided.md explains our answer.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mrbfa.core.arrays import BitsetArray, FloatArray, IndexArray, Int64Array, safe_divide
from mrbfa.core.bitsets import pack_rows, popcount
from mrbfa.core.context import Context, Side
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.factorization import Factorization
from mrbfa.core.jit import jit_kernel
from mrbfa.core.progress import ProgressCallback, ignore_progress, scale_progress
from mrbfa.core.row_sums import get_weighted_row
from mrbfa.core.sparse import get_csr_arrays, stack_rows
from mrbfa.factors.cover import make_factorization
from mrbfa.factors.grecond.method import factorize_grecond
from mrbfa.factors.registry import check_capabilities
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.links.guided.growth import STEP_CACHE_SIZE, ConceptGrower, GrowthStep
from mrbfa.links.model import Concept, Endpoint, LinkSettings, RelationInput
from mrbfa.links.rounding import round_values
from mrbfa.links.rules.common_sets import CommonSets, compute_common_sets
from mrbfa.links.rules.ratio import compute_min_overlaps
from mrbfa.links.statistics.moments import get_tail_signs
from mrbfa.links.statistics.profiles import compute_scores
from mrbfa.links.statistics.residuals import NOISE
from mrbfa.links.statistics.sample import make_sample

# Returns the mask of a step's candidates that link with a factor of the other end.
type LinkTest = Callable[[int, GrowthStep], NDArray[np.bool_]]


def factorize_guided(
    table: Context,
    side: Side,
    is_source: bool,
    relation: RelationInput,
    other: Endpoint,
    link_settings: LinkSettings,
    settings: FactorizeSettings,
    *,
    held_out: NDArray[np.bool_] | None,
    progress: ProgressCallback = ignore_progress,
) -> Factorization:
    """Return the distinct concepts that the other end's factors select, and then GreConD's.

    Args:
        table: The table to factorize.
        side: The side of `table` that `relation` names.
        is_source: True if `table` is the relation's `from` table.
        relation: The relation that guides.
        other: The relation's other end, already factorized.
        link_settings: The relation's link rule, which sets the score.
        settings: The options of GreConD, which completes the cover.
        held_out: The items of `side` that must not guide, or None.
        progress: Receives the completed fraction.
    """
    check_capabilities(table, settings)
    endpoint = Endpoint(table, _stack_concepts(table, []), side, held_out)
    select_concepts = (
        _select_by_evidence if link_settings.rule.tests_significance else _select_by_links
    )
    selected: dict[bytes, Concept] = {}
    grower = ConceptGrower(table, settings.min_objects)
    for done_count, concept in enumerate(
        select_concepts(grower, endpoint, is_source, relation, other, link_settings), 1
    ):
        if concept is not None:
            selected.setdefault(concept.intent.tobytes(), concept)
        progress(0.7 * done_count / len(other.factors))
    start = _stack_concepts(table, list(selected.values()))
    diagnostics = () if selected else (Diagnostic("no_guided_factor"),)
    start = replace(
        start, guided_count=len(selected), logic=settings.logic, diagnostics=diagnostics
    )
    return factorize_grecond(table, settings, scale_progress(progress, 0.7, 1), start=start)


def _stack_concepts(table: Context, concepts: list[Concept]) -> Factorization:
    n, m = table.shape
    extents, intents = [c.extent for c in concepts], [c.intent for c in concepts]
    return make_factorization(table, stack_rows(extents, n).T, stack_rows(intents, m))


def _select_by_evidence(
    grower: ConceptGrower,
    endpoint: Endpoint,
    is_source: bool,
    relation: RelationInput,
    other: Endpoint,
    link_settings: LinkSettings,
) -> Iterator[Concept | None]:
    """Yield a concept for each `other` factor, scored by z on the pairs not held out."""
    ends = (endpoint, other) if is_source else (other, endpoint)
    sample = make_sample(relation, *ends, held_out=False)
    guiding_end = int(is_source)
    residuals, guide = sample.residuals[guiding_end], sample.sides[guiding_end]
    size, half = len(endpoint.table.get_names(endpoint.side)), sample.items[1 - guiding_end]
    items = np.arange(size) if half is None else half
    # A random side varies with its size; a fixed one with the pairs that it has.
    weights = np.zeros(size)
    is_fixed = endpoint.side == "attribute"
    weights[items] = (
        residuals.pairs.sum_all_rows(np.ones(residuals.pairs.row_count)) if is_fixed else 1
    )
    total = weights.sum()

    @lru_cache(STEP_CACHE_SIZE)
    def compute_spreads(step: GrowthStep) -> FloatArray:
        side_weights = step.sum_weights(endpoint.side, weights)
        return np.asarray(np.sqrt(side_weights * (total - side_weights)))

    def compute_z(scores: FloatArray, noise: float, step: GrowthStep) -> FloatArray:
        """Return z, up to a multiplier that all candidates share."""
        excess = step.sum_weights(endpoint.side, scores)
        excess *= get_tail_signs(excess, link_settings.direction)
        return round_values(safe_divide(excess * (excess > noise), compute_spreads(step), 0))

    for factor in range(len(guide)):
        observed, _, item_scores = compute_scores(
            residuals, guide, sample.sides[1 - guiding_end], factor
        )
        scores = np.zeros(size)
        scores[items] = item_scores
        noise = NOISE * observed.max(initial=0)
        concept, best_score = grower.grow_concept(partial(compute_z, scores, noise))
        yield concept if best_score else None


def _select_by_links(
    grower: ConceptGrower,
    endpoint: Endpoint,
    is_source: bool,
    relation: RelationInput,
    other: Endpoint,
    link_settings: LinkSettings,
) -> Iterator[Concept | None]:
    """Yield a concept for each `other` factor: one that links, with most newly covered ones."""
    uncovered = pack_rows(endpoint.table.incidence.T)
    bonus = endpoint.table.ones + 1
    test_links = (_make_source_test if is_source else _make_target_test)(
        endpoint, relation, other, link_settings
    )

    def compute_gains(factor: int, step: GrowthStep) -> FloatArray:
        gains = np.zeros(len(step.attributes), np.int64)
        _count_gains(pack_rows(step.extents), *get_csr_arrays(step.intents), uncovered, gains)
        return np.asarray(bonus * test_links(factor, step) + gains, np.float64)

    for factor in range(len(other.factors)):
        concept, best_score = grower.grow_concept(partial(compute_gains, factor))
        if best_score >= bonus:
            uncovered[concept.intent] &= ~pack_rows(
                stack_rows([concept.extent], endpoint.table.shape[0])
            )
        yield concept if best_score >= bonus else None


def _make_source_test(
    endpoint: Endpoint, relation: RelationInput, other: Endpoint, link_settings: LinkSettings
) -> LinkTest:
    partners = other.sides

    @lru_cache(STEP_CACHE_SIZE)
    def get_common_sets(step: GrowthStep) -> tuple[CommonSets, Int64Array]:
        common = compute_common_sets(
            relation,
            replace(endpoint, factors=step.make_factorization()),
            other,
            link_settings,
            ignore_progress,
        )
        return common, compute_min_overlaps(common.sizes, link_settings)

    def test_links(factor: int, step: GrowthStep) -> NDArray[np.bool_]:
        common, min_overlaps = get_common_sets(step)
        partner = _get_dense_row(partners, factor) * (common.steps // other.factors.steps)
        sets = common.sets
        cumulative = np.concatenate([[0], np.cumsum(np.minimum(sets.data, partner[sets.indices]))])
        return np.asarray(np.diff(cumulative[sets.indptr]) >= min_overlaps)

    return test_links


def _make_target_test(
    endpoint: Endpoint, relation: RelationInput, other: Endpoint, link_settings: LinkSettings
) -> LinkTest:
    common = compute_common_sets(relation, other, endpoint, link_settings, ignore_progress)
    min_overlaps = compute_min_overlaps(common.sizes, link_settings)
    # A Boolean side is on the highest level, so it takes all of the common set that it meets.
    return lambda factor, step: (
        step.sum_weights(endpoint.side, _get_dense_row(common.sets, factor)) >= min_overlaps[factor]
    )


def _get_dense_row(sides: csr_array, factor: int) -> FloatArray:
    levels = np.zeros(sides.shape[1])
    np.put(levels, *get_weighted_row(sides, factor))
    return levels


@jit_kernel
def _count_gains(
    extents: BitsetArray,
    starts: Int64Array,
    intents: IndexArray,
    uncovered: BitsetArray,
    gains: Int64Array,
) -> None:
    for concept in range(len(gains)):
        for attribute in intents[starts[concept] : starts[concept + 1]]:
            for word in range(extents.shape[1]):
                gains[concept] += popcount(extents[concept, word] & uncovered[attribute, word])
