"""From the selected effects to findings: which are reported, and with what figures."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from math import inf, log

import numpy as np

from mrbfa.core.arrays import FloatArray, IndexArray, safe_divide
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.progress import ProgressCallback, scale_progress
from mrbfa.links.findings.candidates import (
    Candidate,
    CandidateSpace,
    Rectangle,
    intersect_rows_by_minimum,
)
from mrbfa.links.findings.effects import EffectModel, Measurement, Pair, compute_log_lift
from mrbfa.links.findings.screening import Screen
from mrbfa.links.findings.selection import Selection
from mrbfa.links.findings.significance import RectangleTest, RectangleTester, compute_cosine
from mrbfa.links.findings.uncertainty import Bootstrap, compute_interval, estimate_detectable_lift
from mrbfa.links.model import (
    FindingSide,
    LinkResult,
    LinkSettings,
    LinkTable,
    SelectedFinding,
)
from mrbfa.links.rounding import round_log_values, round_values
from mrbfa.links.statistics.moments import PairMoments
from mrbfa.links.statistics.sample import Sample

# An effect repeats a stronger one if both of its sides correlate with that one's this much.
REPEAT_CORRELATION = 0.45
# So does a side that is nearly the complement. Two of three exclusive values correlate at −0.5.
COMPLEMENT_CORRELATION = -0.85
MAX_EXPLAINED_Z = 1.96
MIN_EXPLAINED_SHARE = 0.2  # of a link's excess, by the finding that it is listed under


def add_findings(
    get_result: Callable[[], LinkResult],
    sample: Sample,
    spaces: Pair[CandidateSpace],
    moments: PairMoments,
    settings: LinkSettings,
    progress: ProgressCallback,
) -> LinkResult:
    """Return `get_result()` with the findings of `sample` among `spaces`, under `settings`.

    `moments` are those of the seeds of `spaces`.
    """
    if not (moments.excess.size and sample.residuals[0].squared_norm):
        return replace(get_result(), findings=())
    model = EffectModel(sample)
    tester = RectangleTester(model, settings)
    selection = Selection(spaces, tester, Screen(model, spaces, moments, settings.direction))
    selection.select_effects(scale_progress(progress, 0, 0.9))
    tests = selection.retest_effects()

    groups, oriented = _group_repeats(tests, selection)
    for head, repeats in list(groups.items()):
        if repeats:
            options = tests[head], selection.test_effect(head, *repeats)
            tests[head] = max(options, key=lambda test: test.margin)
        measurement, marginal = tests[head].measurement, oriented[head]
        excess = (
            marginal.marginal_statistic * measurement.statistic / measurement.marginal_statistic
        )
        if abs(compute_log_lift(marginal.observed, excess)) < log(settings.min_lift) - 1e-9:
            del groups[head]
    result = get_result()
    explained, findings = _assign_links(result.links, groups, selection), []
    stabilities = Bootstrap(tester).compute_stabilities(
        [tests[head] for head in groups], scale_progress(progress, 0.9, 0.95)
    )
    for head, rows, stability in zip(groups, explained, stabilities, strict=True):
        findings.append(_make_finding(tests[head], oriented[head], rows, selection, stability))
        progress(0.95 + 0.05 * len(findings) / len(groups))
    findings.sort(key=lambda finding: finding.log_adjusted_p)
    diagnostics = result.diagnostics
    if selection.is_truncated:
        diagnostics += (Diagnostic("findings_truncated", {"limit": selection.max_effect_count}),)
    lift = None if findings else estimate_detectable_lift(moments, spaces, tester)
    return replace(
        result,
        findings=tuple(findings),
        detectable_lift=None if lift is None else round_values(np.array(lift)).item(),
        diagnostics=diagnostics,
    )


def _group_repeats(
    tests: dict[Rectangle, RectangleTest], selection: Selection
) -> tuple[dict[Rectangle, list[Rectangle]], dict[Rectangle, Measurement]]:
    """Return each effect that reaches `min_lift` with those that repeat it, and its orientation.

    Noisy indicators of one group each stay significant given the others, but say the same thing.
    """

    def get_strength(rectangle: Rectangle) -> float:
        measurement = tests[rectangle].measurement
        # Rounded, so that equal effects keep the order of selection.
        return float(f"{measurement.marginal_statistic**2 / measurement.information:.9g}")

    def is_repeat(test: RectangleTest, head: RectangleTest) -> bool:
        sides = head.measurement.centered
        orders = (sides, sides[::-1]) if selection.is_symmetric else (sides,)
        cosines = (
            list(map(compute_cosine, test.measurement.centered, order, strict=True))
            for order in orders
        )
        return any(
            all(cosine >= REPEAT_CORRELATION or cosine <= COMPLEMENT_CORRELATION for cosine in pair)
            and pair[0] * pair[1] * test.sign * head.sign > 0
            for pair in cosines
        )

    groups: dict[Rectangle, list[Rectangle]] = {}
    oriented = {}
    for rectangle in sorted(tests, key=get_strength, reverse=True):
        test = tests[rectangle]
        if head := next((head for head in groups if is_repeat(test, tests[head])), None):
            groups[head].append(rectangle)
            continue
        oriented[rectangle] = _orient_rectangle(test.measurement, selection)
        if abs(oriented[rectangle].log_lift) >= log(selection.tester.settings.min_lift) - 1e-9:
            groups[rectangle] = []
    return groups, oriented


def _orient_rectangle(measurement: Measurement, selection: Selection) -> Measurement:
    """Return the clearest equivalent rectangle, measured without terms.

    "Men like action" and "women like other films" are one effect. Preference is clearer than
    avoidance, and a larger lift is clearer than a smaller one.
    """
    model, tester = selection.model, selection.tester
    sides = [
        [side, *filter(None, [space.find_complement(side)])]
        for space, side in zip(selection.spaces, measurement.rectangle, strict=True)
    ]
    options = (model.measure_rectangle((source, target)) for source, target in product(*sides))
    return max(
        (option for option in options if tester.get_sign(option.log_lift) * option.log_lift > 0),
        key=lambda option: (option.log_lift > 0, round(abs(option.log_lift), 9)),
    )


def _make_finding(
    test: RectangleTest,
    measurement: Measurement,
    explained: IndexArray,
    selection: Selection,
    stability: float,
) -> SelectedFinding:
    """Return the finding with p from `test`, and sides and counts from `measurement`."""
    sample, tester, spaces = selection.model.sample, selection.tester, selection.spaces
    observed = measurement.observed
    expected = max(observed - measurement.marginal_statistic, 0)
    interval = compute_interval(measurement, tester)
    figures = observed / sample.steps, expected / sample.steps, observed / max(expected, 1e-9)
    rounded = round_values(np.array([*figures, *np.minimum(interval, 1e12)])).tolist()
    log_adjusted_p = log(tester.settings.fdr) - test.margin
    log_values = round_log_values(np.array([test.log_p, log_adjusted_p])).tolist()
    listed = None
    if sample.listed is not None:
        rows, columns = measurement.levels
        listed = float((rows * (sample.listed @ columns)).sum()) / spaces[0].steps / spaces[1].steps
    source, target = map(
        _describe_side, spaces, measurement.rectangle, measurement.levels, strict=True
    )
    return SelectedFinding(
        source,
        target,
        observed=observed if sample.steps == 1 else rounded[0],
        expected=rounded[1],
        listed=listed,
        lift=rounded[2],
        interval=(rounded[3], rounded[4]),
        log_p=log_values[0],
        log_adjusted_p=log_values[1],
        stability=stability,
        explains=explained,
    )


def _describe_side(space: CandidateSpace, side: Candidate, levels: FloatArray) -> FindingSide:
    """Return `side` on all items of its table. `levels` are those of the counted members."""
    endpoint = space.endpoint
    if side.factor is None:
        intent = np.array(side.attributes, np.int32)
        columns = endpoint.table.incidence[:, intent].T.tocsr()
        members, _ = intersect_rows_by_minimum(columns, tuple(range(len(intent))))
    else:
        intent = endpoint.factors.get_members(side.factor, "attribute")
        members = endpoint.factors.get_members(side.factor, endpoint.side)
    indices = np.flatnonzero(levels)
    counted = indices if space.items is None else space.items[indices]
    order = np.argsort(counted)
    return FindingSide(
        side.factor,
        intent,
        members,
        counted[order].astype(np.int32),
        levels[indices[order]].astype(np.uint8),
    )


def _assign_links(
    links: LinkTable, groups: dict[Rectangle, list[Rectangle]], selection: Selection
) -> list[IndexArray]:
    """Return, for each of `groups`, the rows of `links` that it explains.

    A link is explained if it is no longer significant given the effects, or they account for most
    of its excess. It goes to the group that accounts for the most.
    """
    if not (groups and len(links)):
        return [np.empty(0, np.int32) for _ in groups]
    model, screen = selection.model, selection.screen
    cells, coefficients = (links.source, links.target), model.fit_terms().coefficients
    excess = screen.moments.excess[cells]
    total, best_shares = np.zeros(len(links)), np.zeros(len(links))
    best_groups = np.zeros(len(links), np.int32)
    for number, (head, repeats) in enumerate(groups.items()):
        shares = np.zeros(len(links))
        for term, coefficient in zip(model.terms, coefficients, strict=True):
            if term.owners[0] in (head, *repeats):
                shares += coefficient * screen.compute_products(term, *cells)
        shares = safe_divide(shares * np.sign(excess), np.abs(excess), 0)
        total += shares
        shares[(links.source == head[0].factor) & (links.target == head[1].factor)] = inf
        best_groups[shares > best_shares] = number
        best_shares = np.maximum(best_shares, shares)
    z = safe_divide(np.abs(excess), screen.gather_deviations(*cells), 0)
    is_explained = (
        (total >= 0.5) | (z * (1 - total) < min(z.min(), MAX_EXPLAINED_Z)) | (best_shares == inf)
    )
    is_explained &= best_shares >= MIN_EXPLAINED_SHARE
    return [
        np.flatnonzero(is_explained & (best_groups == number)).astype(np.int32)
        for number in range(len(groups))
    ]
