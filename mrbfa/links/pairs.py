"""Measuring every pair of factors, and tabulating the pairs that a rule's criterion links."""

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import safe_divide
from mrbfa.core.block_sums import Summer, make_summer
from mrbfa.core.diagnostics import Diagnostic, DiagnosticError
from mrbfa.core.progress import ProgressCallback, scale_progress
from mrbfa.links.model import (
    EmptyReason,
    Endpoint,
    LinkResult,
    LinkSettings,
    LinkTable,
    RelationInput,
)
from mrbfa.links.ranking import Criterion, select_pairs
from mrbfa.links.rounding import round_values
from mrbfa.links.rules.common_sets import CommonSets, compute_common_sets
from mrbfa.links.rules.merged import merge_partners
from mrbfa.links.statistics.evidence import Evidence, compute_link_statistics
from mrbfa.links.statistics.moments import PairMoments
from mrbfa.links.statistics.sample import Sample, make_sample
from mrbfa.links.statistics.support import MAX_EXCEPTIONS, compute_support

MAX_FACTOR_PAIRS = 25_000_000


def link_factor_pairs(
    relation: RelationInput,
    source: Endpoint,
    target: Endpoint,
    settings: LinkSettings,
    criterion: Criterion,
    progress: ProgressCallback,
    sample: Sample | None = None,
    moments: PairMoments | None = None,
) -> LinkResult:
    """Return the factor pairs that `criterion` links, with their evidence.

    The other arguments are those of a `LinkRule`. `sample` and `moments` are computed if absent.

    Raises:
        DiagnosticError: There are more than MAX_FACTOR_PAIRS pairs.
    """
    check_pair_count(source, target)
    if not (len(source.factors) and len(target.factors)):
        return make_empty_result(relation, source, "no factors")
    sample = sample or make_sample(relation, source, target)
    common = compute_common_sets(
        relation, source, target, settings, scale_progress(progress, 0, 0.05)
    )
    evidence = compute_link_statistics(
        sample, settings.direction, scale_progress(progress, 0.05, 0.7), moments
    )
    pairs, link_count = select_pairs(
        evidence, common, target, settings, criterion, scale_progress(progress, 0.7, 0.8)
    )
    sources, targets = np.divmod(pairs["index"].astype(np.int32), len(target.factors))
    leaked_items = sample.leaked_items
    support, exceptions, is_complete = compute_support(
        _prepare_pairs(relation, sample),
        (source.sides, target.sides),
        leaked_items,
        (sources, targets),
        link_count,
        scale_progress(progress, 0.8, 1),
    )
    observed = evidence.observed[sources, targets].astype(np.float64)
    expected = np.maximum(observed - evidence.excess[sources, targets], 0)
    table = LinkTable(
        sources,
        targets,
        pairs["ratio"].copy(),
        observed if sample.steps == 1 else round_values(observed / sample.steps),
        round_values(expected / sample.steps),
        round_values(safe_divide(observed, expected, np.nan)),
        pairs["log_p"].copy(),
        pairs["log_q"].copy(),
        round_values(support),
    )
    links = table.slice_rows(slice(link_count))
    return LinkResult(
        links=links,
        misses=table.slice_rows(slice(link_count, None)),
        tested=evidence.log_p.size,
        common=common.sets,
        exceptions=exceptions,
        empty=None if len(links) else _get_empty_reason(relation, settings, common, evidence),
        merged=merge_partners(links, target, common, settings) if settings.merge else (),
        held_out=source.held_out is not None or target.held_out is not None,
        diagnostics=_list_diagnostics(sample, is_complete),
        steps=common.steps,
        evidence_sides=sample.evidence_sides,
        leaked_items=leaked_items if any(items.nnz for items in leaked_items) else None,
    )


def make_empty_result(
    relation: RelationInput, source: Endpoint, reason: EmptyReason | None
) -> LinkResult:
    """Return a result for `relation` in which no factor of `source` was tested, for `reason`."""
    row_count, column_count = relation.pairs.shape
    numbers, factors = np.empty(0), np.empty(0, np.int32)
    table = LinkTable(factors, factors, *(numbers,) * 6, support=np.empty((0, 2)))
    common = csr_array((len(source.factors), column_count), dtype=np.bool_)
    rows, columns = (csr_array((0, count), dtype=np.bool_) for count in (row_count, column_count))
    return LinkResult(table, table, 0, common, (rows, columns), reason)


def check_pair_count(source: Endpoint, target: Endpoint) -> None:
    """Raise `DiagnosticError` if `source` and `target` make over MAX_FACTOR_PAIRS factor pairs."""
    counts = {"source_count": len(source.factors), "target_count": len(target.factors)}
    if len(source.factors) * len(target.factors) > MAX_FACTOR_PAIRS:
        parameters = counts | {"limit": MAX_FACTOR_PAIRS}
        raise DiagnosticError(Diagnostic("too_many_factor_pairs", parameters))


def _prepare_pairs(relation: RelationInput, sample: Sample) -> list[tuple[Summer, Summer]]:
    """Return all pairs of `relation`, and any listed pairs, each with its transpose."""
    incidence, listed = relation.pairs.incidence, relation.pairs.listed
    pairs = sample.residuals[0].pairs, sample.residuals[1].pairs
    if any(items is not None for items in sample.items):
        pairs = make_summer(incidence), make_summer(incidence.T)
    return [pairs] if listed is None else [pairs, (make_summer(listed), make_summer(listed.T))]


def _get_empty_reason(
    relation: RelationInput, settings: LinkSettings, common: CommonSets, evidence: Evidence
) -> EmptyReason:
    if not relation.pairs.ones:
        return "no pairs"
    if not settings.rule.tests_significance:
        return "ratio" if common.sizes.any() else "no common set"
    min_log_q = evidence.min_log_p + np.log(evidence.log_p.size)
    return "too few" if min_log_q > np.log(settings.fdr) else "chance"


def _list_diagnostics(sample: Sample, is_complete: bool) -> tuple[Diagnostic, ...]:
    diagnostics = [
        Diagnostic("leaked_pairs_excluded", {"end": end})
        for end, sides in zip(("from", "to"), sample.sides, strict=True)
        if sides.is_dependent.any()
    ]
    if pair_count := sample.untestable_count:
        diagnostics.append(Diagnostic("untestable_factor_pairs", {"pair_count": pair_count}))
    if not is_complete:
        diagnostics.append(Diagnostic("exceptions_truncated", {"limit": MAX_EXCEPTIONS}))
    return tuple(diagnostics)
