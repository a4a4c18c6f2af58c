"""What holds for every table: the limits, the counts, and the assignment of objects."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array

from benchmarks.noisy_tables import make_context, plant_factors
from mrbfa.core.assignment_model import AssignmentModel
from mrbfa.factors.approximate.assignment import assign_objects
from mrbfa.factors.approximate.method import factorize_approximate
from mrbfa.factors.constraints import list_broken_constraints, resolve_constraints
from mrbfa.factors.settings import FactorizeSettings

OBJECTIVES = [{}, {"objective": "errors", "max_factors": 4}]


def draw_case(seed):
    """Return a small noisy table, its unknown cells, and settings with some random limits."""
    generator = np.random.default_rng(seed)
    planted = plant_factors(seed, 0.05, (120, 30), 4)
    is_unknown = generator.random(planted.values.shape) < generator.choice([0, 0.2, 0.6])

    def draw_names(factor, count):
        return tuple(f"a{j}" for j in generator.permutation(np.flatnonzero(factor))[:count])

    first, second, third, _ = planted.intents
    fixed = draw_names(third, 4)
    lists = draw_names(first, 2), draw_names(first, 1) + draw_names(second & ~first, 1)
    limits = {
        "min_objects": int(generator.integers(2, 25)),
        "max_attributes": int(generator.integers(2, 10)),
        "max_factors_per_object": int(generator.integers(1, 3)),
        "exclusive": tuple(names for names in lists if not set(names) <= set(fixed)),
        "intents": (fixed,),
    }
    settings = {key: value for key, value in limits.items() if generator.random() < 0.5}
    settings |= OBJECTIVES[seed % 2] | {"false_positive_cost": generator.choice([0.5, 1, 3])}
    return planted.values, is_unknown, FactorizeSettings(effort=0.01, seed=seed, **settings)


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 60))]
)
def test_limits_counts_and_assignments_hold(seed):
    values, is_unknown, settings = draw_case(seed)
    context = make_context(values, is_unknown)
    factors = factorize_approximate(context, settings)
    constraints = resolve_constraints(context, settings)
    assert list_broken_constraints(constraints, factors.extents.tocsr(), factors.intents) == []
    assert len(factors) <= (settings.max_factors or 30)

    extents, intents = factors.extents.toarray(), factors.intents.toarray()
    ones, zeros = values & ~is_unknown, ~values & ~is_unknown
    cover_counts = extents.astype(int) @ intents
    assert factors.covered == (ones & (cover_counts > 0)).sum()
    assert factors.false_positives == (zeros & (cover_counts > 0)).sum()
    assert factors.unknown == is_unknown.sum()
    for factor, density in enumerate(factors.densities):
        block = np.ix_(extents[:, factor], intents[factor])
        assert density == pytest.approx(ones[block].sum() / max((~is_unknown[block]).sum(), 1))
        assert (ones & (cover_counts == 1))[block].any(axis=1).all(), "a redundant assignment"

    model = AssignmentModel.from_dict(json.loads(json.dumps(factors.model.to_dict())))
    for rows in (np.arange(120)[::-1], *np.arange(0, 120, 12)[:, None]):
        part = make_context(values[rows], is_unknown[rows])
        assigned = assign_objects(part.incidence, part.known, factors.intents, model)
        assert np.array_equal(assigned.toarray(), extents[rows])


@pytest.mark.parametrize("seed", range(8))
def test_assignment_has_the_fewest_errors_within_the_limits(seed):
    generator = np.random.default_rng(seed)
    values, intents = generator.random((40, 12)) < 0.55, generator.random((7, 12)) < 0.3
    intents[:, 1] &= ~intents[:, 0]  # no intent holds a whole exclusive list
    is_unknown = generator.random(values.shape) < [0, 0.2, 0.7, 0][seed % 4]
    cost, limit, exclusive = [1, 0.4][seed % 2], [None, 1, 2][seed % 3], ((0, 1),) * (seed > 3)
    context, model = make_context(values, is_unknown), AssignmentModel(None, cost, limit, exclusive)
    extents = assign_objects(context.incidence, context.known, csr_array(intents), model).toarray()

    def count_errors(covers):
        return ((values & ~covers) * 1 + cost * (~values & covers)).sum(axis=1, where=~is_unknown)

    subsets = np.array(
        [bits for bits in product([False, True], repeat=7) if sum(bits) <= (limit or 7)]
    )
    covers = [cover for cover in subsets @ intents if not (exclusive and cover[:2].all())]
    expected = np.min([count_errors(cover) for cover in covers], axis=0)
    assert count_errors(extents @ intents) == pytest.approx(expected)


@pytest.mark.parametrize("settings", OBJECTIVES)
def test_a_result_depends_on_known_cells_and_settings_alone(settings):
    values, _, _ = draw_case(0)
    is_unknown = np.random.default_rng(0).random(values.shape) < 0.2
    settings = FactorizeSettings(effort=0.02, **settings)
    first = factorize_approximate(make_context(values, is_unknown), settings)
    second = factorize_approximate(make_context(values, is_unknown), settings, lambda _: None)
    assert len(first) > 0
    assert (first.intents != second.intents).nnz == (first.extents != second.extents).nnz == 0
    assert first.model.to_dict() == second.model.to_dict()


@pytest.mark.parametrize("settings", OBJECTIVES)
def test_progress_rises_to_one_and_can_cancel(settings):
    context, fractions = make_context(draw_case(0)[0]), []
    settings = FactorizeSettings(effort=0.02, **settings)
    factorize_approximate(context, settings, fractions.append)
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 5
    assert fractions[-1] == 1

    def cancel(fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        factorize_approximate(context, replace(settings, effort=1e6), cancel)


@pytest.mark.parametrize("settings", OBJECTIVES)
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (1, 5), (5, 1), (6, 4)])
@pytest.mark.parametrize("fill", ["zeros", "ones", "unknown"])
def test_degenerate_tables_get_a_result(settings, shape, fill):
    context = make_context(np.full(shape, fill == "ones"), np.full(shape, fill == "unknown"))
    factors = factorize_approximate(context, FactorizeSettings(effort=0.001, **settings))
    assert factors.extents.shape == (shape[0], len(factors))
    assert factors.false_positives == 0
    assert factors.covered == (context.ones if settings else 0)


def test_a_typed_factor_that_fits_no_object_is_kept_and_reported():
    values = np.hstack([plant_factors(0, 0.02, (120, 30), 2).values, np.zeros((120, 2), bool)])
    settings = FactorizeSettings(effort=0.01, intents=(("a30", "a31"),))
    factors = factorize_approximate(make_context(values), settings)
    assert (factors.intent(0), factors.extent(0), len(factors)) == (["a30", "a31"], [], 3)
    assert [diagnostic.code for diagnostic in factors.diagnostics] == ["factor_has_no_object"]
