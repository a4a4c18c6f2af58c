"""How often `significant` reports a link where there is none, and finds one that is planted.

    python -m benchmarks.calibration [RUNS [PATTERN]]

runs each scenario whose name matches PATTERN. All data is synthetic but MovieLens' ratings.
"""

import re
import sys
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.sparse import coo_array, eye_array

from benchmarks.common import DATA
from benchmarks.synthetic import (
    RELATION_TYPES,
    LinkCase,
    draw_cells,
    draw_subsets,
    make_synthetic_context,
)
from mrbfa.factors.registry import factorize_context
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.links.model import Endpoint

ROWS, COLUMNS, FACTORS = 400, 300, 12
SIZES = (10, 20, 40, 80, 150)


def draw_probabilities(rng, tail, density=0.05, shape=(ROWS, COLUMNS)):
    """The chance of each pair, when objects are busy and items popular to lognormal degrees."""
    activity, popularity = (rng.lognormal(-(tail**2) / 2, tail, size) for size in shape)
    return density * np.outer(activity, popularity)


def attach_random_sides(rng, pairs, sizes=SIZES, **options):
    """The pairs with random factors at both ends."""
    sources, targets = (draw_subsets(rng, FACTORS, count, sizes) for count in pairs.shape)
    return LinkCase(sources, pairs, targets, **options)


def make_independent_case(rng, sides=RELATION_TYPES[0], tail=0.5, density=0.05, sizes=SIZES):
    return attach_random_sides(
        rng, draw_cells(rng, draw_probabilities(rng, tail, density)), sizes, sides=sides
    )


def make_community_case(rng, mutual, sizes=SIZES, inside=0.15, has_self_pairs=False):
    """A relation from a table to itself, with five communities that its factors know nothing of."""
    community = rng.integers(0, 5, ROWS)
    pairs = draw_cells(rng, np.where(community[:, None] == community, inside, inside / 15))
    if mutual:
        pairs = np.triu(pairs) | np.triu(pairs).T
    np.fill_diagonal(pairs, has_self_pairs)
    # Few factors, so that many of their pairs are a factor with itself.
    sides = draw_subsets(rng, 4, ROWS, sizes)
    return LinkCase(sides, pairs, sides, loop=True)


def make_same_case(rng):
    return attach_random_sides(rng, eye_array(ROWS), (3, *SIZES), same=True)


def make_listed_case(rng, sides=RELATION_TYPES[0], listing_ratio=1):
    """Each of three groups rates its own genre so many times as often, and likes it no better."""
    case = make_independent_case(rng, sides, sizes=(20, 40, 80))
    niches = case.sources[:3].T @ case.targets[:3]
    known = draw_cells(rng, draw_probabilities(rng, 0.7, 0.08) * np.where(niches, listing_ratio, 1))
    return replace(
        case, pairs=known & draw_cells(rng, draw_probabilities(rng, 0.2, 0.5)), listed=known
    )


def make_active_case(rng, sides):
    """Small groups at both ends have eight times as many pairs as the rest, but no preference."""
    sources, targets = (draw_subsets(rng, 6, 1000, [20]) for _ in range(2))
    rows, columns = (1 + 7 * groups.any(axis=0) for groups in (sources, targets))
    return LinkCase(sources, draw_cells(rng, 0.003 * np.outer(rows, columns)), targets, sides)


def make_slightly_active_case(rng):
    """Three groups have half as many pairs again as the rest, which is harder to notice."""
    case = make_independent_case(rng, ONE_RANDOM, sizes=(20, 40))
    rows = 1 + 0.5 * case.sources[:3].any(axis=0)
    return replace(case, pairs=draw_cells(rng, draw_probabilities(rng, 0.7) * rows[:, None]))


def make_decoy_case(rng, groups, people):
    """Groups with tastes for single items, and single people with tastes for genres."""
    case, preference = make_independent_case(rng), np.zeros((ROWS, COLUMNS))
    if groups:
        preference += case.sources.T @ (1.0 * (rng.random((FACTORS, COLUMNS)) < 0.05))
    if people:
        preference += 1.0 * (rng.random((ROWS, FACTORS)) < 0.05) @ case.targets
    return replace(case, pairs=draw_cells(rng, 0.03 + 0.3 * preference))


def make_graded_case(rng, sides=RELATION_TYPES[0], steps=(4, 4, 4), sizes=SIZES):
    case = make_independent_case(rng, sides, tail=1, sizes=sizes)
    sources, pairs, targets = (
        membership * np.minimum(rng.geometric(0.5, membership.shape), max_size)
        for membership, max_size in zip(
            (case.sources, case.pairs, case.targets), steps, strict=True
        )
    )
    return LinkCase(sources, pairs, targets, sides, steps=steps)


@cache
def load_ratings():
    """MovieLens' users × films."""
    (path,) = (DATA / "movielens_small").glob("ratings.csv*")
    users, films, stars = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(3)).T
    cells = tuple(np.unique(ids, return_inverse=True)[1] for ids in (users, films))
    return coo_array((stars, cells)).tocsr()


def make_movielens_case(rng, sides=RELATION_TYPES[0], among_listed=False):
    known = load_ratings() if among_listed else None
    return attach_random_sides(
        rng, load_ratings() >= 4, (3, 10, 30, 100, 300), sides=sides, listed=known
    )


def make_factorized_movielens_case(rng):
    """Users and films get eight random attributes each, which GreConD factorizes."""
    tables = (rng.random((count, 8)) < rng.uniform(0.02, 0.5, 8) for count in load_ratings().shape)
    sources, targets = (
        factorize_context(make_synthetic_context(t, "x", "a"), FactorizeSettings()).get_sides(
            "object"
        )
        for t in tables
    )
    return LinkCase(sources, load_ratings() >= 4, targets)


@cache
def make_leaking_endpoint():
    """MovieLens' users, grouped by the very pairs of the relation."""
    liked = make_synthetic_context(load_ratings() >= 4, "x", "y")
    return Endpoint(
        liked,
        factorize_context(liked, FactorizeSettings(min_objects=30, max_factors=FACTORS)),
        "object",
    )


class LeakingCase(LinkCase):
    def make_inputs(self):
        relation, _, target = super().make_inputs()
        return relation, make_leaking_endpoint(), target


def make_leaking_movielens_case(rng):
    return LeakingCase(**vars(make_movielens_case(rng)))


def make_planted_case(rng):
    """A lift of 2 between two groups of 100, at a density of 3%, among 400 pairs of factors."""
    sources, targets = (draw_subsets(rng, 20, 1000, [100]) for _ in range(2))
    return LinkCase(
        sources, draw_cells(rng, 0.03 * (1 + np.outer(sources[0], targets[0]))), targets
    )


SMALL, ONE_RANDOM = (3, 4, 5), RELATION_TYPES[1]
NULL_SCENARIOS = {
    **{"-".join(sides): partial(make_independent_case, sides=sides) for sides in RELATION_TYPES},
    "heavy tails": partial(make_independent_case, tail=1.5),
    "heavy tails, object-attribute": partial(make_independent_case, sides=ONE_RANDOM, tail=1.5),
    "groups of 3 to 5": partial(make_independent_case, sizes=SMALL),
    "groups of 3 to 5, object-attribute": partial(
        make_independent_case, sides=ONE_RANDOM, sizes=SMALL
    ),
    "groups of 3, heavy tails": partial(
        make_independent_case, sides=ONE_RANDOM, tail=1.5, sizes=[3]
    ),
    "sparse, object-attribute": partial(make_independent_case, sides=ONE_RANDOM, density=0.001),
    "loop with communities": partial(make_community_case, mutual=False),
    "loop with communities, mutual": partial(make_community_case, mutual=True),
    "loop, mutual, groups of 3 to 5": partial(
        make_community_case, mutual=True, sizes=SMALL, inside=0.05
    ),
    "loop, mutual, with oneself": partial(make_community_case, mutual=True, has_self_pairs=True),
    "same": make_same_case,
    "among listed": make_listed_case,
    "among listed, niches": partial(make_listed_case, listing_ratio=8),
    "among listed, niches, object-attribute": partial(
        make_listed_case, sides=ONE_RANDOM, listing_ratio=8
    ),
    "busy groups": partial(make_active_case, sides=RELATION_TYPES[0]),
    "busy groups, object-attribute": partial(make_active_case, sides=ONE_RANDOM),
    "slightly busy groups, object-attribute": make_slightly_active_case,
    "decoy: groups like single items": partial(make_decoy_case, groups=True, people=False),
    "decoy: single people like genres": partial(make_decoy_case, groups=False, people=True),
    "both decoys": partial(make_decoy_case, groups=True, people=True),
    "graded relation": partial(make_graded_case, steps=(1, 4, 1)),
    "graded relation and tables": make_graded_case,
    "graded, object-attribute": partial(make_graded_case, sides=ONE_RANDOM),
    "graded, groups of 3 to 5": partial(make_graded_case, sides=ONE_RANDOM, sizes=SMALL),
}
REAL_NULL_SCENARIOS = {
    "MovieLens": make_movielens_case,
    "MovieLens, object-attribute": partial(make_movielens_case, sides=ONE_RANDOM),
    "MovieLens, among listed": partial(make_movielens_case, among_listed=True),
    "MovieLens, factors by GreConD": make_factorized_movielens_case,
    "MovieLens, factors of liked films": make_leaking_movielens_case,
}


def link_null_case(scenario, seed, **options):
    """Return whether the run reports any link, and any finding. Odd seeds test both directions."""
    direction = "both" if seed % 2 else "greater"
    case = scenario(np.random.default_rng(seed))
    result = case.link_factors("significant", direction=direction, **options)
    return len(result.links) > 0, len(result.findings) > 0


def measure_power(runs):
    """The share of runs that report the planted link."""
    cases = (make_planted_case(np.random.default_rng(seed)) for seed in range(runs))
    links = (case.link_factors("significant").links for case in cases)
    return np.mean([((each.source == 0) & (each.target == 0)).any() for each in links])


def main(runs="50", pattern=""):
    print("| No true link | Runs with a link | Runs with a finding |\n| --- | ---: | ---: |")
    for name, scenario in (NULL_SCENARIOS | REAL_NULL_SCENARIOS).items():
        if re.search(pattern, name):
            outcomes = [link_null_case(scenario, seed) for seed in range(int(runs))]
            links, findings = np.mean(outcomes, axis=0)
            print(f"| {name} | {links:.1%} | {findings:.1%} |", flush=True)
    if re.search(pattern, "power"):
        print(f"\nRuns that find a planted lift of 2: {measure_power(int(runs)):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
