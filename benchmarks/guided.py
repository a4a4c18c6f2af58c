"""What `method: guided` recovers, how often it reports a false link, and what it costs.

    python -m benchmarks.guided [RUNS]

All data is synthetic. 2,500 people in five groups are related to 2,000 films with twelve genres.
One group relates three times as often to the films that have both of two genres.
"""

import sys
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from benchmarks.common import measure_seconds
from benchmarks.synthetic import draw_sparse_matrix, make_synthetic_context
from mrbfa.core.context import Context
from mrbfa.factors.registry import factorize_context
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.links.guided.holdout import make_holdout_mask
from mrbfa.links.guided.method import factorize_guided
from mrbfa.links.linking import link_factors
from mrbfa.links.model import Endpoint, LinkSettings, RelationInput

SIGNIFICANT = LinkSettings(approach="significant")
GROUPS, GENRES, DENSITY = 5, 12, 0.01


@dataclass
class GuidedCase:
    people: Context
    films: Context
    relation: RelationInput
    genres: set  # the two that the first group favours
    side: str = "object"  # of the films' table
    films_first: bool = False  # the relation leads from the films


def make_case(rng, lift=3, shape=(2500, 2000), **options):
    people = rng.integers(0, GROUPS, (shape[0], 1)) == np.arange(GROUPS)
    films = rng.random((shape[1], GENRES)) < 0.25
    genres = rng.choice(GENRES, 2, replace=False)
    pairs = draw_sparse_matrix(rng, shape, DENSITY * np.prod(shape))
    for _ in range(lift - 1):
        more = draw_sparse_matrix(rng, shape, DENSITY * np.prod(shape))
        pairs = pairs + more * people[:, :1] * films[:, genres].all(axis=1)
    pairs = csr_array(pairs)
    pairs.eliminate_zeros()
    return _assemble_case(people, films, pairs, set(genres.tolist()), **options)


def make_decoy_case(rng, **options):
    """No link, but people have tastes of their own, and groups have tastes for single films."""
    base = make_case(rng, 1)
    people, films = base.people.incidence, base.films.incidence
    (n, m), draw_preferences = base.relation.pairs.shape, partial(draw_sparse_matrix, rng)
    liked = draw_preferences((n, GENRES), n) @ films.T + people @ draw_preferences(
        (GROUPS, m), m / 2
    )
    pairs = base.relation.pairs.incidence + liked * draw_preferences((n, m), 3 * DENSITY * n * m)
    return _assemble_case(people, films, pairs, set(), **options)


def make_same_case(rng):
    """Two unrelated tables of the same names."""
    base = make_case(rng, 1, (500, 500))
    return replace(
        base,
        relation=RelationInput(make_synthetic_context(np.eye(500), "person", "film"), same=True),
    )


def _assemble_case(people, films, pairs, genres, side="object", films_first=False):
    table = (
        make_synthetic_context(films, "film", "genre")
        if side == "object"
        else make_synthetic_context(films.T, "genre", "film")
    )
    endpoints = (pairs.T, "film", "person") if films_first else (pairs, "person", "film")
    relation = RelationInput(make_synthetic_context(*endpoints))
    return GuidedCase(
        make_synthetic_context(people, "person", "group"),
        table,
        relation,
        genres,
        side,
        films_first,
    )


def link_case(case, guide=True, settings=SIGNIFICANT, seed=0):
    """Factorize both tables and link them. Gives the linked (people's intent, films' intent)."""
    people = Endpoint(case.people, factorize_context(case.people, FactorizeSettings()), "object")
    holdout_mask = None
    if guide and settings.rule.tests_significance:
        people = replace(people, held_out=make_holdout_mask(len(case.people.objects), 2 * seed))
        holdout_mask = (
            make_holdout_mask(len(case.films.objects), 2 * seed + 1)
            if case.side == "object"
            else None
        )
    if guide:
        arguments = case.side, case.films_first, case.relation
        factors = factorize_guided(
            case.films, *arguments, people, settings, FactorizeSettings(), held_out=holdout_mask
        )
    else:
        factors = factorize_context(case.films, FactorizeSettings())
    endpoints, order = (
        (people, Endpoint(case.films, factors, case.side, holdout_mask)),
        -1 if case.films_first else 1,
    )
    links = link_factors(case.relation, *endpoints[::order], settings).links
    return [
        (
            set(people.factors.get_members(left, "attribute")),
            set(factors.get_members(right, "attribute")),
        )
        for left, right in zip(*(links.source, links.target)[::order], strict=True)
    ]


def measure_recovery(runs, **options):
    """How often GreConD misses the planted link, and how often guided then finds it."""
    missed = result = 0
    for seed in range(runs):
        planted = make_case(np.random.default_rng(seed), **options)
        if ({0}, planted.genres) not in link_case(planted, guide=False):
            missed += 1
            result += ({0}, planted.genres) in link_case(planted, seed=seed)
    return missed, result


def measure_false_rate(scenario, runs):
    return np.mean(
        [bool(link_case(scenario(np.random.default_rng(k)), seed=k)) for k in range(runs)]
    )


NULL_SCENARIOS = {
    "the `to` table guided": partial(make_case, lift=1),
    "the `from` table guided": partial(make_case, lift=1, films_first=True),
    "an attribute side guided": partial(make_case, lift=1, shape=(2500, 300), side="attribute"),
    "both decoys": make_decoy_case,
    "same": make_same_case,
}
RULES = {
    "significant": SIGNIFICANT,
    "alpha": LinkSettings(approach="alpha", alpha=Fraction("0.5"), share=Fraction("0.02")),
    "narrow": LinkSettings(approach="narrow"),
}


def main(runs="40"):
    print("| Guided table | Missed by GreConD | Found by `guided` | Time ÷ GreConD and linking |")
    print("| --- | ---: | ---: | ---: |")
    for films_first in (False, True):
        missed_count, found_count = measure_recovery(int(runs), films_first=films_first)
        case, ratios = make_case(np.random.default_rng(0), films_first=films_first), []
        for settings in RULES.values():
            guided, plain = (
                measure_seconds(partial(link_case, case, is_guided, settings), 3)[0]
                for is_guided in (True, False)
            )
            ratios.append(guided / plain)
        end = "from" if films_first else "to"
        print(f"| `{end}` | {missed_count} | {found_count} | at most {max(ratios):.1f} |")
    print("\n| With no true link | Runs that report one at `fdr: 0.05` |\n| --- | ---: |")
    for name, scenario in NULL_SCENARIOS.items():
        print(f"| {name} | {measure_false_rate(scenario, int(runs)):.1%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
