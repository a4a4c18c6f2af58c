"""Which pairs of factors would link under another `alpha` or `fdr`.

The slider's steps run from strictest to loosest, and each pair links from its first step on.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrbfa.core.formatting import format_count
from mrbfa.links.model import LinkTable
from mrbfa.results.model import RelationResult
from mrbfa.spec.settings import LinkSpec

FDR_STEPS = (0.0001, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2)
ALPHA_STEPS = tuple(step / 20 for step in range(21))  # 0 stands for `wide`
_TOLERANCE = 1e-9

type Steps = NDArray[np.intp]


def build_preview(relation: RelationResult) -> dict[str, Any]:
    """Return the slider's steps for `relation`, and the misses that some step would link."""
    result = relation.link_result
    values, current_step = _list_step_values(relation.settings)
    link_steps, miss_steps = find_first_steps(relation)
    counts = np.cumsum(np.bincount(np.concatenate([link_steps, miss_steps]), minlength=len(values)))
    # Only the nearest misses are stored. From the step that links the last, there may be more.
    exact_step_count = len(values)
    if len(link_steps) + len(miss_steps) < result.tested:
        last_step = _find_threshold_steps(relation.settings, result.misses)[-1]
        exact_step_count = max(int(last_step), current_step + 1)
    steps = []
    for step, (value, count) in enumerate(zip(values, counts.tolist(), strict=False)):
        change = count - len(link_steps)
        total = ("at least " if step >= exact_step_count else "") + format_count(count, "link")
        comparison = f"{abs(change):,} {'more' if change > 0 else 'fewer'} than"
        steps.append(
            {
                "value": f"{value:g}",
                "setting": _format_setting(relation.settings, value),
                "linkCount": count,
                "outcome": f"{total}, {comparison if change else 'as in'} this report",
            }
        )
    misses = np.column_stack([result.misses.source, result.misses.target, miss_steps])
    return {
        "currentStep": current_step,
        "steps": steps,
        "misses": misses[miss_steps < len(values)].tolist(),
    }


def find_first_steps(relation: RelationResult) -> tuple[Steps, Steps]:
    """Return the first step that links each link, and each miss, of `relation`.

    At the current step these agree with the run's own decision, whatever the rounding.
    """
    spec, result = relation.settings, relation.link_result
    values, current_step = _list_step_values(spec)
    miss_steps = np.maximum(_find_threshold_steps(spec, result.misses), current_step + 1)
    if spec.rule.tests_significance:
        compare = {"greater": np.greater, "less": np.less, "both": np.not_equal}[spec.direction]
        miss_steps[~compare(result.misses.observed, result.misses.expected)] = len(values)
    return np.minimum(_find_threshold_steps(spec, result.links), current_step), miss_steps


def _list_step_values(spec: LinkSpec) -> tuple[list[float], int]:
    """Return the setting at each step, and the step of `spec` itself."""
    if spec.rule.tests_significance:
        current, values = spec.fdr, sorted({*FDR_STEPS, spec.fdr})
    else:
        current = float(spec.alpha or spec.rule.quantifier == "all")
        values = sorted({*ALPHA_STEPS, current}, reverse=True)
    return values, values.index(current)


def _find_threshold_steps(spec: LinkSpec, links: LinkTable) -> Steps:
    values = np.array(_list_step_values(spec)[0])
    if spec.rule.tests_significance:
        return np.searchsorted(np.log(values) + _TOLERANCE, links.log_q)
    min_ratios = np.maximum(values - _TOLERANCE, _TOLERANCE)
    return np.searchsorted(-min_ratios, -np.nan_to_num(links.ratio))


def _format_setting(spec: LinkSpec, value: float) -> str:
    if spec.rule.tests_significance:
        return f"fdr: {value:g}"
    return {0.0: "approach: wide", 1.0: "approach: narrow"}.get(value, f"alpha: {value:g}")
