"""Synthetic relations with known effects, for the calibration of findings.

Each scenario takes a random generator and returns a `Study`. Unless it says otherwise, 900 people
with 8 traits are related to 600 films with 8 genres, at a density of 5%.
"""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array, eye_array

from benchmarks.synthetic import draw_cells, make_synthetic_context
from mrbfa.core.known_cells import KnownCells
from mrbfa.factors.registry import factorize_context
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.links.linking import link_factors
from mrbfa.links.model import Endpoint, LinkSettings, RelationInput

PEOPLE, FILMS = 900, 600
GRECOND = FactorizeSettings()


@dataclass
class Study:
    """Relations between two tables, and the sides of each true effect as masks."""

    relations: list
    source: Endpoint
    target: Endpoint
    effects: list = field(default_factory=list)
    direction: str = "greater"

    def link_relations(self):
        settings = LinkSettings(
            approach="significant", direction=self.direction, relation_count=len(self.relations)
        )
        return [link_factors(each, self.source, self.target, settings) for each in self.relations]


def draw_traits(rng, count, trait_count=8, share=0.3):
    return rng.random((count, trait_count)) < share


def draw_nominal(rng, count, level_counts):
    return np.hstack([rng.integers(k, size=(count, 1)) == np.arange(k) for k in level_counts])


def make_table(cells, prefix, side="object", unknown=None, settings=GRECOND, steps=1, **fields):
    """Return the endpoint whose items are the rows of `cells`, named with `prefix`."""
    names = prefix, f"{prefix} trait "
    if side == "attribute":
        cells, names = cells.T, names[::-1]
    if unknown is not None:
        cells = cells & ~unknown
        fields["known"] = KnownCells.from_cells(csr_array(unknown), are_unknown=True)
    table = replace(make_synthetic_context(cells, *names, steps), **fields)
    return Endpoint(table, factorize_context(table, settings), side)


def draw_probabilities(rng, shape, effects=(), lift=2, density=0.05, tail=0.5):
    """Return each pair's probability, with lognormal activity and popularity, and `effects`."""
    activity, popularity = (rng.lognormal(-(tail**2) / 2, tail, size) for size in shape)
    probabilities = density * np.outer(activity, popularity)
    for rows, columns in effects:
        probabilities[np.ix_(rows, columns)] *= lift
    return probabilities


def draw_relation(rng, probabilities, **options):
    return RelationInput(
        make_synthetic_context(draw_cells(rng, probabilities), "x", "y"), **options
    )


def plant_effects(
    rng, intents=(), sides=("object", "object"), people=None, films=None, hidden=(), **options
):
    """Return a study with an effect for each pair of attribute lists in `intents`."""
    people = draw_traits(rng, PEOPLE) if people is None else people
    films = draw_traits(rng, FILMS) if films is None else films
    effects = [(people[:, a].all(axis=1), films[:, b].all(axis=1)) for a, b in intents]
    shape = len(people), len(films)
    relation = draw_relation(rng, draw_probabilities(rng, shape, [*effects, *hidden], **options))
    tables = make_table(people, "x", sides[0]), make_table(films, "y", sides[1])
    return Study([relation], *tables, effects)


ONE, TWO = [([0], [0])], [([0], [0]), ([1], [1])]


def make_ten_relations(rng):
    study = plant_effects(rng)
    shape = PEOPLE, FILMS
    study.relations += [draw_relation(rng, draw_probabilities(rng, shape)) for _ in range(9)]
    return study


def make_proxies(rng, unknown_share=0.0):
    """Three other traits agree with the cause for 85% of the people, and likewise two genres."""
    people, films = draw_traits(rng, PEOPLE), draw_traits(rng, FILMS)
    people[:, 1:4] = people[:, :1] ^ (rng.random((PEOPLE, 3)) < 0.15)
    films[:, 1:3] = films[:, :1] ^ (rng.random((FILMS, 2)) < 0.15)
    study = plant_effects(rng, ONE, people=people, films=films)
    if unknown_share:
        unknown = (rng.random((PEOPLE, 1)) < unknown_share) & (np.arange(8) == 0)
        study.source = make_table(people, "x", unknown=unknown)
        study.effects = [(people[:, 0] & ~unknown[:, 0], films[:, 0])]
    return study


def make_noisy_groups(rng, method="grecond"):
    """Five groups of people and five of films each show in four attributes, 10% of them flipped."""
    groups = [draw_nominal(rng, count, [5]) for count in (PEOPLE, FILMS)]
    study = plant_effects(rng, TWO, people=groups[0], films=groups[1])
    study.source, study.target = (
        make_table(
            cells.repeat(4, axis=1) ^ (rng.random((len(cells), 20)) < 0.1),
            prefix,
            settings=FactorizeSettings(method=method),
        )
        for cells, prefix in zip(groups, "xy", strict=True)
    )
    return study


def make_nominal_columns(rng, intents):
    """Attributes 0 to 2 are an age, 3 and 4 a sex, and 5 to 8 a job."""
    return plant_effects(rng, intents, people=draw_nominal(rng, PEOPLE, [3, 2, 4]))


def make_departments(rng):
    """Each of three departments, 120 people in all, books its own 6 of 18 courses."""
    people, topics = draw_nominal(rng, 120, [3, 3, 3]), np.eye(3, dtype=bool).repeat(6, axis=0)
    relation = draw_relation(rng, np.where(people[:, :3] @ topics.T, 0.6, 0.1))
    effects = list(zip(people.T[:3], topics.T, strict=True))
    return Study([relation], make_table(people, "x"), make_table(topics, "y"), effects)


def make_skipped_question(rng, intents=()):
    """A third of the people skip the first question, and the rest like the second genre more."""
    people, films = draw_nominal(rng, PEOPLE, [2, 3, 4]), draw_traits(rng, FILMS)
    skips = rng.random(PEOPLE) < 1 / 3
    study = plant_effects(rng, intents, people=people, films=films, hidden=[(~skips, films[:, 1])])
    study.source = make_table(people, "x", unknown=skips[:, None] & (np.arange(9) < 2))
    study.effects = [(rows & ~skips, columns) for rows, columns in study.effects]
    return study


def make_same_study(left, right, effects=(), **options):
    relation = RelationInput(make_synthetic_context(eye_array(len(left)), "x", "x"), same=True)
    tables = make_table(left, "x", **options), make_table(right, "x", **options)
    return Study([relation], *tables, list(effects))


def make_same_skipped(rng):
    """100 people answer two questions independently, and 300 skip both."""
    unknown = np.tile(np.arange(400)[:, None] >= 100, 2)
    return make_same_study(
        draw_nominal(rng, 400, [2]), draw_nominal(rng, 400, [2]), unknown=unknown
    )


def make_same_proxies(rng, unknown_share=0.0):
    left, right = draw_traits(rng, PEOPLE), draw_traits(rng, PEOPLE)
    right[:, 0] = rng.random(PEOPLE) < np.where(left[:, 0], 0.6, 0.2)
    for table in (left, right):
        table[:, 1:3] = table[:, :1] ^ (rng.random((PEOPLE, 2)) < 0.15)
    unknown = rng.random(left.shape) < unknown_share
    effect = left[:, 0] & ~unknown[:, 0], right[:, 0] & ~unknown[:, 0]
    return make_same_study(left, right, [effect], unknown=unknown if unknown_share else None)


def draw_grouped_traits(rng, groups, concentration, group_rng=None):
    """Return traits whose shares differ between `groups`, more so at low `concentration`."""
    shares = (group_rng or rng).beta(concentration, 2 * concentration, (groups.max() + 1, 8))
    return rng.random((len(groups), 8)) < shares[groups]


def make_group_rng(rng, is_fixed):
    """Strata are not sampled, so runs that estimate one lift must share them."""
    return np.random.default_rng(0) if is_fixed else rng


def make_grouped_study(rng, field_name, group_count, concentration, intents=()):
    """Groups of people, cities or households, have their own traits and their own tastes."""
    groups = rng.integers(group_count, size=PEOPLE).astype(np.int32)
    group_rng = make_group_rng(rng, intents and field_name == "strata")
    people = draw_grouped_traits(rng, groups, concentration, group_rng)
    films = draw_traits(rng, FILMS)
    effects = [(people[:, a].all(axis=1), films[:, b].all(axis=1)) for a, b in intents]
    tastes = np.exp(group_rng.normal(0, 0.5, (group_count, 8)) @ (films.T - 0.3))[groups]
    relation = draw_relation(rng, draw_probabilities(rng, tastes.shape, effects) * tastes)
    source = make_table(people, "x", **({field_name: groups} if field_name else {}))
    return Study([relation], source, make_table(films, "y"), effects)


make_cities = partial(make_grouped_study, field_name="strata", group_count=20, concentration=0.7)
make_households = partial(
    make_grouped_study, field_name="clusters", group_count=200, concentration=0.05
)


def make_local_markets(rng, intents=()):
    """People and places both lie in one of 5 cities, and people visit only their own city."""
    cities = [rng.integers(5, size=count).astype(np.int32) for count in (PEOPLE, FILMS)]
    group_rng = make_group_rng(rng, intents)
    people, places = (draw_grouped_traits(rng, codes, 2, group_rng) for codes in cities)
    effects = [(people[:, a].all(axis=1), places[:, b].all(axis=1)) for a, b in intents]
    probabilities = draw_probabilities(rng, (PEOPLE, FILMS), effects, density=0.1)
    relation = draw_relation(rng, probabilities * (cities[0][:, None] == cities[1]))
    tables = make_table(people, "x", strata=cities[0]), make_table(places, "y", strata=cities[1])
    return Study([relation], *tables, effects)


def make_same_grouped(rng, field_name, group_count, concentration):
    groups = rng.integers(group_count, size=PEOPLE).astype(np.int32)
    left, right = (draw_grouped_traits(rng, groups, concentration) for _ in range(2))
    return make_same_study(left, right, **{field_name: groups})


def make_decoys(rng):
    """Groups like single films, and single people like genres."""
    people, films = draw_traits(rng, PEOPLE), draw_traits(rng, FILMS)
    tastes = people @ (1.0 * (rng.random((8, FILMS)) < 0.05))
    tastes += 1.0 * (rng.random((PEOPLE, 8)) < 0.05) @ films.T
    return Study(
        [draw_relation(rng, 0.03 + 0.2 * tastes)], make_table(people, "x"), make_table(films, "y")
    )


def make_active_groups(rng, sides=("object", "object")):
    """Small groups at both ends have five times the pairs, and each person has tastes."""
    people, films = draw_traits(rng, PEOPLE, share=0.05), draw_traits(rng, FILMS, share=0.1)
    scales = [1 + 4 * table[:, :3].any(axis=1) for table in (people, films)]
    tastes = np.exp(rng.normal(0, 0.5, (PEOPLE, 8)) @ films.T)
    relation = draw_relation(rng, 0.01 * np.outer(*scales) * tastes)
    return Study([relation], make_table(people, "x", sides[0]), make_table(films, "y", sides[1]))


def make_ratings(rng, intents=()):
    """Groups rate some genres five times as often. Only `intents` change what they like."""
    people, films = draw_traits(rng, PEOPLE), draw_traits(rng, FILMS)
    study = plant_effects(rng, intents, people=people, films=films)
    niches = [(people[:, a], films[:, b]) for a, b in ((0, 2), (2, 0), (3, 3))]
    listed = draw_cells(rng, draw_probabilities(rng, (PEOPLE, FILMS), niches, 5, 0.04))
    liked = draw_cells(rng, draw_probabilities(rng, listed.shape, study.effects, 2, 0.3, 0.2))
    study.relations = [
        RelationInput(make_synthetic_context(listed & liked, "x", "y", listed=listed))
    ]
    return study


def make_loop(rng, intents=(), is_mutual=True, has_households=False):
    """Friendships among people in five communities that no trait shows."""
    homes = np.arange(FILMS, dtype=np.int32) // 4
    people = draw_grouped_traits(rng, homes, 0.05) if has_households else draw_traits(rng, FILMS)
    effects = [(people[:, a].all(axis=1), people[:, b].all(axis=1)) for a, b in intents]
    communities = rng.integers(5, size=FILMS)
    probabilities = np.where(communities[:, None] == communities, 0.1, 0.03)
    for rows, columns in effects:
        cells = np.outer(rows, columns)
        probabilities *= 1 + ((cells | cells.T) if is_mutual else cells)
    pairs = draw_cells(rng, probabilities) | (has_households & (homes[:, None] == homes))
    if is_mutual:
        pairs = np.triu(pairs) | np.triu(pairs).T
    np.fill_diagonal(pairs, False)
    table = make_table(people, "x", clusters=homes if has_households else None)
    return Study(
        [RelationInput(make_synthetic_context(pairs, "x", "x"), loop=True)], table, table, effects
    )


def make_graded(rng, intents=()):
    """The relation and the people's traits have four grades."""
    people = draw_traits(rng, PEOPLE)
    study = plant_effects(rng, intents, people=people)
    pairs = study.relations[0].pairs.incidence.astype(np.uint8)
    pairs.data = rng.integers(1, 4, pairs.nnz, np.uint8)
    study.relations = [RelationInput(make_synthetic_context(pairs, "x", "y", 3))]
    levels = people * np.where(np.arange(8) == 0, 3, rng.integers(1, 4, people.shape))
    study.source = make_table(levels, "x", steps=3, settings=FactorizeSettings(max_factors=8))
    return study


def make_leaking_table(rng, method):
    """People are described by the very films that they like, in tastes that no genre shows."""
    tastes = [draw_nominal(rng, count, [4]) for count in (400, 200)]
    clusters = list(zip(tastes[0].T, tastes[1].T & (rng.random((4, 200)) < 0.5), strict=True))
    relation = draw_relation(rng, draw_probabilities(rng, (400, 200), clusters, 7, 0.08, 0.3))
    settings = FactorizeSettings(method=method, max_factors=12)
    source = Endpoint(relation.pairs, factorize_context(relation.pairs, settings), "object")
    return Study([relation], source, make_table(draw_traits(rng, 200), "y"))


def make_fixed_attributes(rng):
    """An attribute side is not sampled, so every run has the same films and popularity."""
    people, fixed_rng = draw_traits(rng, PEOPLE), np.random.default_rng(0)
    films = draw_traits(fixed_rng, FILMS)
    effects = [(people[:, k], films[:, k]) for k in (0, 1)]
    probabilities = draw_probabilities(rng, (PEOPLE, FILMS), effects, tail=0)
    probabilities *= np.outer(
        rng.lognormal(-0.125, 0.5, PEOPLE), fixed_rng.lognormal(-0.125, 0.5, FILMS)
    )
    tables = make_table(people, "x"), make_table(films, "y", "attribute")
    return Study([draw_relation(rng, probabilities)], *tables, effects)


def make_avoidance(rng):
    return replace(plant_effects(rng, TWO, lift=0.5), direction="both")


ONE_RANDOM = ("object", "attribute")
NULL_SCENARIOS = {
    "object-object": plant_effects,
    "object-attribute": partial(plant_effects, sides=ONE_RANDOM),
    "attribute-object": partial(plant_effects, sides=ONE_RANDOM[::-1]),
    "attribute-attribute": partial(plant_effects, sides=("attribute", "attribute")),
    "ten relations": make_ten_relations,
    "sparse, object-attribute": partial(plant_effects, sides=ONE_RANDOM, density=0.001),
    "dense": partial(plant_effects, density=0.5),
    "heavy tails": partial(plant_effects, tail=1.5),
    "heavy tails, object-attribute": partial(plant_effects, sides=ONE_RANDOM, tail=1.5),
    "tastes of single people and for single films": make_decoys,
    "active groups": make_active_groups,
    "active groups, object-attribute": partial(make_active_groups, sides=ONE_RANDOM),
    "a skipped question": make_skipped_question,
    "same, 300 of 400 skip both questions": make_same_skipped,
    "20 cities, adjust_for": make_cities,
    "local markets, adjust_for at both ends": make_local_markets,
    "households, cluster_by": make_households,
    "same, 20 cities": partial(make_same_grouped, **make_cities.keywords),
    "same, households": partial(make_same_grouped, **make_households.keywords),
    "among listed, niches": make_ratings,
    "loop": partial(make_loop, is_mutual=False),
    "loop, mutual": make_loop,
    "loop, mutual, households": partial(make_loop, has_households=True),
    "graded": make_graded,
    "a table of the relation's pairs": partial(make_leaking_table, method="grecond"),
    "the same, approximate factors": partial(make_leaking_table, method="approximate"),
}
EFFECT_SCENARIOS = {
    "one effect": partial(plant_effects, intents=ONE),
    "five effects": partial(plant_effects, intents=[([k], [k]) for k in range(5)]),
    "two traits raise one genre": partial(plant_effects, intents=[([0], [0]), ([1], [0])]),
    "a conjunction on both sides": partial(plant_effects, intents=[([0, 1], [0, 1])]),
    "one value of a nominal column": partial(make_nominal_columns, intents=ONE),
    "two nominal values, two genres": partial(make_nominal_columns, intents=[([0, 3], [0, 1])]),
    "three departments, three topics": make_departments,
    "proxies of the cause": make_proxies,
    "proxies, cause unknown for 30%": partial(make_proxies, unknown_share=0.3),
    "five noisy groups, grecond": make_noisy_groups,
    "five noisy groups, approximate": partial(make_noisy_groups, method="approximate"),
    "object-attribute": make_fixed_attributes,
    "sparse": partial(plant_effects, intents=TWO, density=0.01),
    "dense": partial(plant_effects, intents=TWO, density=0.25, tail=0.3),
    "heavy tails": partial(plant_effects, intents=TWO, tail=1.2),
    "avoidance, direction both": make_avoidance,
    "a skipped question": partial(make_skipped_question, intents=ONE),
    "20 cities, adjust_for": partial(make_cities, intents=ONE),
    "local markets, adjust_for at both ends": partial(make_local_markets, intents=ONE),
    "households, cluster_by": partial(make_households, intents=ONE),
    "among listed, niches": partial(make_ratings, intents=TWO),
    "same, proxies": make_same_proxies,
    "same, proxies, 20% unknown": partial(make_same_proxies, unknown_share=0.2),
    "loop, mutual": partial(make_loop, intents=[([0], [0]), ([1], [2])]),
    "graded": partial(make_graded, intents=ONE),
}
