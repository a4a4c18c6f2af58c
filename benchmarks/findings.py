"""How often a run reports a false finding, and how exactly planted effects are recovered.

    python -m benchmarks.findings [RUNS [PATTERN]]

runs each scenario of `scenarios.py` whose name matches PATTERN. All data is synthetic.
"""

import re
import sys
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from benchmarks.scenarios import EFFECT_SCENARIOS, NULL_SCENARIOS

# A finding is true if both of its sides correlate with those of a planted effect this much.
MIN_CORRELATION = 0.4


@dataclass
class Rates:
    false: float  # of runs with a false finding
    once: float  # of runs that report each effect once, and nothing else
    exact: float  # of runs that also give each effect exactly its members
    coverage: float  # of exact findings whose interval holds the mean lift over all runs


def match_effect(finding, study):
    """Return the index of the planted effect that `finding` describes, and whether exactly."""
    best = MIN_CORRELATION, None
    for index, effect in enumerate(study.effects):
        for masks in (effect, effect[::-1]) if study.source is study.target else (effect,):
            correlation = min(
                np.corrcoef(mask, np.isin(np.arange(len(mask)), side.members))[0, 1]
                for mask, side in zip(masks, (finding.source, finding.target), strict=True)
            )
            best = max(best, (correlation, index), key=lambda entry: entry[0])
    return best[1], best[0] > 1 - 1e-9


def has_false_finding(scenario, seed):
    study = scenario(np.random.default_rng(seed))
    findings = (finding for result in study.link_relations() for finding in result.findings)
    return any(match_effect(finding, study)[0] is None for finding in findings)


def measure_rates(scenario, run_count):
    outcomes, intervals = [], defaultdict(list)
    for seed in range(run_count):
        study = scenario(np.random.default_rng(seed))
        findings = [finding for result in study.link_relations() for finding in result.findings]
        matches = [match_effect(finding, study) for finding in findings]
        indices = [index for index, _ in matches]
        is_once = None not in indices and sorted(indices) == list(range(len(study.effects)))
        outcomes.append((None in indices, is_once, is_once and all(exact for _, exact in matches)))
        for finding, (index, is_exact) in zip(findings, matches, strict=True):
            if is_exact:
                intervals[index].append((finding.lift, *finding.interval))
    covered = [
        low <= lifts.mean() <= high
        for lifts, lows, highs in (np.transpose(rows) for rows in intervals.values())
        for low, high in zip(lows, highs, strict=True)
    ]
    return Rates(*np.mean(outcomes, axis=0), np.mean(covered) if covered else np.nan)


def main(runs="20", pattern=""):
    print("| No true effect | Runs with a finding |\n| --- | ---: |")
    for name, scenario in NULL_SCENARIOS.items():
        if re.search(pattern, f"null: {name}"):
            print(f"| {name} | {measure_rates(scenario, int(runs)).false:.1%} |", flush=True)
    print("\n| Planted | False finding | Each once | Exact members | Interval covers |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for name, scenario in EFFECT_SCENARIOS.items():
        if re.search(pattern, f"planted: {name}"):
            rates = vars(measure_rates(scenario, int(runs))).values()
            cells = ("–" if np.isnan(rate) else f"{rate:.1%}" for rate in rates)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
