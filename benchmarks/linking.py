"""Linking against the two bare sparse products that it rests on, and selection against linking.

    python -m benchmarks.linking [PATTERN]

runs each case whose name matches PATTERN. All data is synthetic. The large cases have ten million
pairs and 500 factors at each end.
"""

import re
import sys
from functools import partial
from time import process_time

import numpy as np

from benchmarks.scenarios import EFFECT_SCENARIOS, NULL_SCENARIOS
from benchmarks.synthetic import LinkCase, draw_sparse_matrix
from mrbfa.core.progress import ignore_progress
from mrbfa.links.linking import link_factors
from mrbfa.links.model import LinkSettings
from mrbfa.links.pairs import link_factor_pairs
from mrbfa.links.rules.significant import select_significant_pairs

PAIRS, FACTORS = 10_000_000, 500
SETTINGS = LinkSettings(approach="significant")


def make_large_inputs(rng, shape, member_share=0.05, effect_count=0, is_listed=False):
    """Return random pairs, with a lift of 2 between the first `effect_count` pairs of factors."""
    sources, targets = (
        draw_sparse_matrix(rng, (FACTORS, size), FACTORS * size * member_share) for size in shape
    )
    case = LinkCase(sources, draw_sparse_matrix(rng, shape, PAIRS), targets)
    for factor in range(effect_count):
        extra = draw_sparse_matrix(rng, shape, PAIRS)
        case.pairs += extra * sources[[factor]].toarray().T * targets[[factor]].toarray()
    case.pairs.eliminate_zeros()
    if is_listed:
        case.listed, case.pairs = case.pairs, case.pairs.copy()
        case.pairs.data = rng.random(case.pairs.nnz) < 0.5
        case.pairs.eliminate_zeros()
    return case.make_inputs()


def make_small_inputs(rng, scenario):
    study = scenario(rng)
    return study.relations[0], study.source, study.target


SQUARE = partial(make_large_inputs, shape=(100_000, 100_000))
CASES = {
    "900 × 600": partial(make_small_inputs, scenario=NULL_SCENARIOS["object-object"]),
    **{
        f"900 × 600, {name}": partial(make_small_inputs, scenario=EFFECT_SCENARIOS[name])
        for name in ("one effect", "five effects")
    },
    "10,000 × 10,000": partial(make_large_inputs, shape=(10_000, 10_000)),
    "100,000 × 100,000": SQUARE,
    "100,000 × 100,000, ten effects": partial(SQUARE, effect_count=10),
    "100,000 × 100,000, factors of 0.2%": partial(SQUARE, member_share=0.002),
    "100,000 × 10,000, among listed": partial(
        make_large_inputs, shape=(100_000, 10_000), is_listed=True
    ),
    "1,000,000 × 100,000": partial(make_large_inputs, shape=(1_000_000, 100_000)),
}


def measure_seconds(relation, source, target):
    """Return the CPU seconds of the bare products, of linking, and of it with selection."""
    matrices = source.sides, relation.pairs.incidence, target.sides.T
    left, pairs, right = (matrix.astype(np.int32).tocsr() for matrix in matrices)
    times = [process_time()]
    _ = (left @ pairs) @ right
    times.append(process_time())
    link_factor_pairs(relation, source, target, SETTINGS, select_significant_pairs, ignore_progress)
    times.append(process_time())
    result = link_factors(relation, source, target, SETTINGS)
    bare, linking, both = np.diff([*times, process_time()])
    return bare, linking, both, result


def main(pattern=""):
    measure_seconds(*CASES["900 × 600, five effects"](np.random.default_rng(0)))
    print("| Relation | Findings | Linking, s | ÷ bare products | With selection, s | ÷ linking |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, make_inputs in CASES.items():
        if re.search(pattern, name):
            bare, linking, both, result = measure_seconds(*make_inputs(np.random.default_rng(0)))
            print(
                f"| {name} | {len(result.findings)} | {linking:.3g} | {linking / bare:.1f} "
                f"| {both:.3g} | {both / linking:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
