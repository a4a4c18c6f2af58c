"""The `significant` rule, which links factors that have more pairs than chance explains."""

from functools import partial

import numpy as np

from mrbfa.core.arrays import BoolArray
from mrbfa.core.diagnostics import Diagnostic, DiagnosticError
from mrbfa.core.progress import ProgressCallback, scale_progress, split_progress
from mrbfa.core.workers import run_in_background
from mrbfa.links.findings.candidates import make_candidate_spaces
from mrbfa.links.findings.summary import add_findings
from mrbfa.links.model import Endpoint, LinkResult, LinkSettings, RelationInput
from mrbfa.links.pairs import check_pair_count, link_factor_pairs
from mrbfa.links.ranking import PairMeasures
from mrbfa.links.statistics.moments import compute_pair_moments
from mrbfa.links.statistics.sample import make_sample


def link_by_significance(
    relation: RelationInput,
    source: Endpoint,
    target: Endpoint,
    settings: LinkSettings,
    progress: ProgressCallback,
) -> LinkResult:
    """The `LinkRule` that links a pair if q ≤ `settings.fdr`, in `settings.direction`.

    Raises:
        DiagnosticError: No factor pair has a random side that is independent of the relation.
    """
    check_pair_count(source, target)
    sample = make_sample(relation, source, target)
    if 0 < sample.untestable_count == len(source.factors) * len(target.factors):
        ends = zip(("from", "to"), sample.sides, strict=True)
        leaking_ends = tuple(name for name, sides in ends if sides.units.is_random)
        raise DiagnosticError(Diagnostic("no_independent_side", {"ends": leaking_ends}))
    # One pass over the relation serves the factors and the single attributes that seed findings.
    spaces = make_candidate_spaces(relation, (source, target), sample)
    seeds = spaces[0].seeds, spaces[1].seeds
    moments = compute_pair_moments(sample, scale_progress(progress, 0, 0.5), seeds)
    linking, selecting = split_progress(scale_progress(progress, 0.5, 1), 3, 2)
    arguments = relation, source, target, settings, select_significant_pairs, linking
    link = partial(link_factor_pairs, *arguments, sample, moments)
    # Selection needs the links only at its end, to list them under the findings.
    with run_in_background(link) as get_result:
        return add_findings(get_result, sample, spaces, moments, settings, selecting)


def select_significant_pairs(measures: PairMeasures, settings: LinkSettings) -> BoolArray:
    """The `Criterion` q ≤ `settings.fdr`, with `measures` deviating in `settings.direction`."""
    compare = {"greater": np.greater, "less": np.less, "both": np.not_equal}[settings.direction]
    is_significant = measures.log_q <= np.log(settings.fdr) + 1e-9
    return np.asarray(is_significant & compare(measures.excess, 0))
