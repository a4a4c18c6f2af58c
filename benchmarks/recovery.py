"""What `method: approximate` recovers from synthetic tables with default settings.

    python -m benchmarks.recovery [--seeds N]

NMF is told the number of factors, and gets the threshold that suits it best.
"""

import argparse
import warnings

import numpy as np

from benchmarks.noisy_tables import (
    NULL_KINDS,
    compute_f1,
    compute_jaccard,
    make_company,
    make_context,
    make_null_table,
    plant_factors,
)
from mrbfa.factors.approximate.method import factorize_approximate
from mrbfa.factors.settings import FactorizeSettings

SETTINGS = FactorizeSettings(method="approximate")


def compute_nmf_jaccard(planted, is_unknown):
    from sklearn.decomposition import NMF

    values = np.where(is_unknown, planted.values.mean(axis=0, where=~is_unknown), planted.values)
    with warnings.catch_warnings(action="ignore"):
        components = NMF(len(planted.intents), random_state=0).fit(values).components_
    scaled = components / components.max(axis=1, keepdims=True)
    return max(compute_jaccard(planted.intents, scaled > cut) for cut in np.arange(2, 8) / 10)


def print_row(name, counts, *figures):
    cells = [name, ", ".join(map(str, counts)), *(f"{np.min(item):.3f}" for item in figures)]
    print("|", " | ".join(cells + [""] * (5 - len(cells))), "|", flush=True)


def measure_planted(flipped, unknown, seeds):
    counts, jaccards, peer_jaccards = [], [], []
    for seed in seeds:
        planted = plant_factors(seed, flipped)
        is_unknown = np.random.default_rng([seed, 1]).random(planted.values.shape) < unknown
        factors = factorize_approximate(make_context(planted.values, is_unknown), SETTINGS)
        counts.append(len(factors))
        jaccards.append(compute_jaccard(planted.intents, factors.intents.toarray()))
        peer_jaccards.append(compute_nmf_jaccard(planted, is_unknown))
    name = f"8 factors, {flipped:.0%} flipped, {unknown:.0%} unknown"
    print_row(name, counts, jaccards, peer_jaccards)


def measure_company(seeds):
    counts, jaccards, peer_jaccards, scores = [], [], [], []
    for seed in seeds:
        company = make_company(seed)
        factors = factorize_approximate(make_context(company.values), SETTINGS)
        covered = (factors.extents @ factors.intents).toarray()
        counts.append(len(factors))
        jaccards.append(compute_jaccard(company.intents, factors.intents.toarray()))
        peer_jaccards.append(compute_nmf_jaccard(company, np.zeros_like(covered)))
        scores.append(compute_f1(company.values & ~company.clean, company.values & ~covered))
    print_row("company, 25 roles", counts, jaccards, peer_jaccards, scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(100, 100 + parser.parse_args().seeds)  # the tests use other seeds
    print("| Table | Factors found | Lowest Jaccard | Lowest of NMF | Lowest F1 of strays |")
    print("| --- | --- | ---: | ---: | ---: |")
    for flipped, unknown in ((0.05, 0), (0.25, 0), (0.15, 0.5)):
        measure_planted(flipped, unknown, seeds)
    measure_company(seeds)
    for kind in NULL_KINDS:
        contexts = (make_context(make_null_table(seed, kind)) for seed in seeds)
        counts = [len(factorize_approximate(context, SETTINGS)) for context in contexts]
        print_row(f"no factor, {kind.replace('_', ' ')}", counts)


if __name__ == "__main__":
    main()
