from dataclasses import replace

import numpy as np
import pytest

from benchmarks.synthetic import make_endpoint, make_synthetic_context
from mrbfa.core.attribute import Attribute
from mrbfa.core.context import Context
from mrbfa.core.diagnostics import DiagnosticError
from mrbfa.factors.cover import close_intents, make_factorization
from mrbfa.factors.registry import factorize_context
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.links.linking import link_factors
from mrbfa.links.model import Endpoint, LinkSettings, RelationInput
from tests.links.cases import index_by_pair, list_pairs
from tests.links.reference import fit_expected_counts

SIGNIFICANT = LinkSettings(approach="significant")
RNG = np.random.default_rng(0)
# Those who like film 0 also like the rest of its genre. Film 10 is merely in its genre.
GENRES = np.arange(200) // 10 == np.arange(20)[:, None]
STARS = RNG.integers(1, 6, (400, 200)) * (RNG.random((400, 200)) < 0.2)
STARS[:80, 0] = STARS[80:160, 10] = 5
STARS[:80, 1:10] = np.maximum(STARS[:80, 1:10], 5 * (RNG.random((80, 9)) < 0.25))
LIKES = STARS >= 4
PAIRS = make_synthetic_context(LIKES, "user", "film")


def make_leaking_endpoint(table, films=("film0", "film10"), side="object"):
    """An end whose factors are the fans of these films; an attribute side turns the table."""
    intents = np.array([[name == film for name in table.attributes] for film in films])
    extents, intents = close_intents(table, make_synthetic_context(intents, "", "").incidence)
    if side == "attribute":
        table = Context(table.attributes, table.objects, table.incidence.T.tocsr())
        extents, intents = intents.T, extents.T
    return Endpoint(table, make_factorization(table, extents, intents), side)


@pytest.mark.parametrize("side", ["object", "attribute"])
@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("listed", [False, True])
def test_leaked_items_are_excluded_from_evidence(side, is_transposed, listed):
    users, films = make_leaking_endpoint(PAIRS, side=side), make_endpoint(GENRES, side, "film")
    order, orient = (-1, np.transpose) if is_transposed else (1, np.asarray)
    names = ("user", "film")[::order]
    pairs = make_synthetic_context(
        orient(LIKES), *names, listed=orient(STARS > 0) if listed else None
    )
    result = link_factors(RelationInput(pairs), *(users, films)[::order], SIGNIFICANT)
    assert list_pairs(result.links) == [(0, 0)]
    assert result.diagnostics[0].parameters == {"end": "to" if is_transposed else "from"}
    evidence = index_by_pair(result.misses)[(1, 1)[::order]]
    others, group = np.arange(200) != 10, LIKES[:, 10]
    inside = LIKES[group][:, 11:20]
    fitted = fit_expected_counts(LIKES[:, others], STARS[:, others] > 0 if listed else None)
    assert evidence["observed"] == inside.sum()
    expected = fitted[group] @ GENRES[1, others]
    assert evidence["expected"] == pytest.approx(expected.sum(), rel=0.02 if listed else 6e-4)
    is_counted = STARS[group][:, 11:20].any(axis=1) | (not listed)
    support = inside.any(axis=1)[is_counted].mean()
    assert evidence["support"][::order] == pytest.approx([support, 1], rel=6e-4)


def find_leaked_items(relation, source, target):
    result = link_factors(relation, source, target, LinkSettings(approach="wide"))
    return [items.indices.tolist() for items in result.leaked_items or ()] or [[], []]


def make_list_column_table():
    definitions = tuple(Attribute("liked", "=", name) for name in PAIRS.attributes)
    table = make_synthetic_context(LIKES, "user", "liked=film")
    return replace(table, attribute_definitions=definitions)


def make_shuffled_table():
    order = np.random.default_rng(1).permutation(200)
    columns = PAIRS.incidence[:, order].sorted_indices()
    return Context(PAIRS.objects, tuple(f"film{j}" for j in order), columns)


def make_extended_table():
    table = make_synthetic_context(np.column_stack([LIKES, np.arange(400) < 85]), "user", "film")
    return replace(table, attributes=(*PAIRS.attributes, "age=film7"))


@pytest.mark.parametrize(
    ("table", "film", "leaked"),
    [
        (make_shuffled_table(), "film10", [10]),
        (make_extended_table(), "film10", [10]),
        (make_extended_table(), "age=film7", []),
        (make_synthetic_context(STARS >= 5, "user", "film"), "film10", [10]),
        (make_synthetic_context(STARS >= 2, "user", "film"), "film10", [10]),
        (make_synthetic_context(LIKES[:, :20], "user", "Film"), "Film10", [10]),
        (make_list_column_table(), "liked=film10", [10]),
        (make_synthetic_context(LIKES[::-1], "user", "film"), "film10", []),
        (make_synthetic_context(LIKES, "user", "book"), "book10", []),
    ],
)
def test_leakage_is_detected_in_any_table_form(table, film, leaked):
    result, none = find_leaked_items(
        RelationInput(PAIRS),
        make_leaking_endpoint(table, [film]),
        make_endpoint(GENRES, "object", "film"),
    )
    assert (result, none) == (leaked, [])


def test_a_threshold_of_a_full_graded_relation_is_recognised():
    graded = RelationInput(make_synthetic_context(np.maximum(STARS, 1), "user", "film", steps=5))
    result, _ = find_leaked_items(
        graded, make_leaking_endpoint(PAIRS), make_endpoint(GENRES, "object", "film")
    )
    assert result == [0, 10]


def test_small_tables_that_nest_by_chance_are_not_the_relation():
    table, pairs = (
        make_synthetic_context(np.eye(3), "user", "film"),
        make_synthetic_context(np.tri(3), "user", "film"),
    )
    endpoints = make_leaking_endpoint(table, ["film0"]), make_endpoint(np.eye(3), "object", "film")
    assert find_leaked_items(RelationInput(pairs), *endpoints)[0] == []
    assert find_leaked_items(RelationInput(table), *endpoints)[0] == [0]


def test_significant_refuses_when_no_independent_side_is_random():
    is_transposed = make_synthetic_context(LIKES.T, "film", "user")
    both = make_leaking_endpoint(PAIRS), make_leaking_endpoint(is_transposed, ["user0"])
    with pytest.raises(DiagnosticError, match=r"no_independent_side.*\('from', 'to'\)"):
        link_factors(RelationInput(PAIRS), *both, SIGNIFICANT)
    itself = make_leaking_endpoint(PAIRS), replace(make_leaking_endpoint(PAIRS), side="attribute")
    with pytest.raises(DiagnosticError, match=r"no_independent_side.*\('from',\)"):
        link_factors(RelationInput(PAIRS, loop=True), *itself, SIGNIFICANT)
    result = link_factors(RelationInput(PAIRS, loop=True), *itself, LinkSettings(approach="narrow"))
    assert (list_pairs(result.links), result.links.log_p.tolist()) == ([(0, 0), (1, 1)], [0, 0])
    assert result.diagnostics[1].parameters == {"pair_count": 4}


def test_factors_without_own_pairs_are_still_tested():
    endpoints = (
        make_leaking_endpoint(make_extended_table(), ["film0", "age=film7"]),
        make_endpoint(GENRES, "attribute", "film"),
    )
    result = link_factors(RelationInput(PAIRS), *endpoints, SIGNIFICANT)
    assert list_pairs(result.links) == [(1, 0)]
    assert result.diagnostics[1].parameters == {"pair_count": 20}


def test_a_fixed_side_may_come_from_the_pairs():
    baskets = replace(make_leaking_endpoint(PAIRS, ["film0"]), side="attribute")
    result = link_factors(
        RelationInput(PAIRS),
        make_endpoint([np.arange(400) < 80], "object", "user"),
        baskets,
        SIGNIFICANT,
    )
    assert (result.links.observed.tolist(), result.diagnostics) == ([80], ())


@pytest.mark.slow
def test_factors_fitted_to_noise_have_low_false_link_rate():
    false_count = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        pairs = make_synthetic_context(rng.random((200, 100)) < 0.15, "user", "film")
        users = Endpoint(
            pairs, factorize_context(pairs, FactorizeSettings(max_factors=15)), "object"
        )
        films = make_endpoint(rng.random((10, 100)) < 0.1, "object", "film")
        false_count += len(link_factors(RelationInput(pairs), users, films, SIGNIFICANT).links) > 0
    assert false_count <= 3
