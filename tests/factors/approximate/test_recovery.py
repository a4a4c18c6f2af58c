"""What `objective: description_length` finds, and does not find, in synthetic tables."""

import numpy as np
import pytest

from benchmarks.noisy_tables import (
    NULL_KINDS,
    compute_f1,
    compute_jaccard,
    make_company,
    make_context,
    make_null_table,
    plant_factors,
)
from mrbfa.core.attribute import Attribute
from mrbfa.factors.approximate.assignment import predict_cells
from mrbfa.factors.approximate.method import estimate_coverage, factorize_approximate
from mrbfa.factors.settings import FactorizeSettings

pytestmark = pytest.mark.slow


def factorize(context, effort=0.05, **settings):
    return factorize_approximate(context, FactorizeSettings(effort=effort, **settings))


def list_intents(factors):
    return sorted(np.flatnonzero(row).tolist() for row in factors.intents.toarray())


def scale_columns(values, operators):
    """Return the context of the integer columns of `values`, scaled by each of `operators`."""
    compare = {"=": np.equal, ">=": np.greater_equal, "<=": np.less_equal}
    pairs = [
        (compare[operator](column, value), Attribute(f"c{index}", operator, str(value), True))
        for index, column in enumerate(values.T)
        for operator in operators
        for value in np.unique(column)
        if not compare[operator](column, value).all()
    ]
    cells, definitions = zip(*pairs, strict=True)
    return make_context(np.column_stack(cells), definitions=definitions)


@pytest.mark.parametrize(("flipped", "unknown"), [(0.05, 0), (0.25, 0), (0.05, 0.5), (0.05, 0.6)])
def test_planted_factors_and_their_number_are_recovered(flipped, unknown):
    planted = plant_factors(0, flipped)
    is_unknown = np.random.default_rng(1).random(planted.values.shape) < unknown
    factors = factorize(make_context(planted.values, is_unknown), effort=0.3)
    assert len(factors) == 8
    assert compute_jaccard(planted.intents, factors.intents.toarray()) >= 0.97


@pytest.mark.parametrize("kind", NULL_KINDS)
def test_a_table_with_no_groups_has_no_factor(kind):
    factors = factorize(make_context(make_null_table(0, kind, (400, 50))))
    assert len(factors) == 0
    assert [diagnostic.code for diagnostic in factors.diagnostics] == ["no_approximate_factor"]


@pytest.mark.parametrize("operators", [["="], [">="], [">=", "<="]])
@pytest.mark.parametrize("limit", [None, 1])
def test_the_scaling_of_independent_columns_is_no_factor(operators, limit):
    values = np.random.default_rng(0).integers([2, 3, 5, 7, 7], size=(1000, 5))
    assert len(factorize(scale_columns(values, operators), max_factors_per_object=limit)) == 0


def test_a_group_in_ordinal_columns_is_one_factor_with_one_threshold_per_column():
    generator = np.random.default_rng(0)
    values = generator.integers(7, size=(600, 8))
    values[:150, :4] = generator.integers(5, 7, size=(150, 4))
    context = scale_columns(values, [">=", "<="])
    (intent,) = list_intents(factorize(context))
    expected = [Attribute(f"c{index}", ">=", "5", True) for index in range(4)]
    assert [context.get_attribute(index) for index in intent] == expected


@pytest.mark.parametrize("sizes", [(8, 8), (4, 9), (5, 5, 5)])
@pytest.mark.parametrize("limit", [None, 1])
def test_groups_that_partition_the_objects_are_all_recovered(sizes, limit):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    clean = np.repeat(np.arange(len(sizes)), 50)[:, None] == groups
    values = clean ^ (np.random.default_rng(0).random(clean.shape) < 0.05)
    factors = factorize(make_context(values), max_factors_per_object=limit)
    assert list_intents(factors) == [
        np.flatnonzero(groups == i).tolist() for i in range(len(sizes))
    ]


def test_a_role_and_the_smaller_roles_nested_in_it_stay_apart():
    generator = np.random.default_rng(0)
    extents = np.zeros((300, 4), bool)
    extents[:60, 0] = extents[:22, 1] = extents[38:60, 2] = extents[60:200, 3] = True
    intents = np.arange(4)[:, None] == np.repeat(np.arange(5), [6, 4, 4, 6, 20])
    values = generator.random((300, 40)) < np.where(extents @ intents, 0.98, 0.003)
    factors = factorize(make_context(values), effort=0.3)
    assert factors.false_positives <= (extents @ intents & ~values).sum()
    assert factors.covered == (extents @ intents & values).sum()


def test_company_roles_excess_grants_and_common_permissions_are_recovered():
    company, generator = make_company(0), np.random.default_rng(1)
    common = generator.random((len(company.values), 4)) < 0.97
    values = np.hstack([company.values, common])
    context = make_context(values)
    factors = factorize(context, effort=0.3)
    common_intent = list(range(400, 404))
    assert list_intents(factors) == sorted(
        [common_intent, *(np.flatnonzero(row).tolist() for row in company.intents)]
    )
    is_unexplained = values & ~(factors.extents @ factors.intents).toarray()
    is_excess = np.hstack([company.values & ~company.clean, np.zeros_like(common)])
    assert compute_f1(is_excess, is_unexplained) >= 0.9
    probabilities = predict_cells(context, factors, *np.nonzero(values))
    assert np.median(probabilities[is_excess[values]]) < 0.05 < 0.9 < np.median(probabilities)


def test_intent_excludes_minority_attributes():
    rates = np.full((600, 30), 0.03)
    rates[:200, :8] = [0.95] * 6 + [0.65, 0.35]
    values = np.random.default_rng(0).random(rates.shape) < rates
    assert list_intents(factorize(make_context(values))) == [list(range(7))]


def test_hidden_cells_are_predicted():
    planted = plant_factors(0, 0.05, (300, 60), 3)
    is_unknown = np.random.default_rng(1).random(planted.values.shape) < 0.2
    context = make_context(planted.values, is_unknown)
    probabilities = predict_cells(context, factorize(context), *np.nonzero(is_unknown))
    assert np.mean((probabilities > 0.5) == planted.clean[is_unknown]) > 0.98
    assert probabilities.mean() == pytest.approx(planted.values[is_unknown].mean(), abs=0.02)


def test_predictions_of_a_categorical_column_sum_to_one():
    generator = np.random.default_rng(0)
    values = generator.integers(3, size=(400, 6))
    values[:150] = np.where(generator.random((150, 6)) < 0.9, 0, values[:150])
    scaled = scale_columns(values, ["="])
    is_unknown = np.zeros(scaled.shape, bool)
    is_unknown[::5, :3] = True
    context = make_context(scaled.incidence.toarray(), is_unknown, scaled.attribute_definitions)
    probabilities = predict_cells(context, factorize(context), *np.nonzero(is_unknown))
    assert probabilities.reshape(-1, 3).sum(axis=1) == pytest.approx(1, abs=0.02)
    assert np.median(probabilities.reshape(-1, 3)[:30, 0]) > 0.8


def test_estimated_coverage_tells_groups_from_noise():
    assert estimate_coverage(make_context(plant_factors(0, 0.05, (300, 60), 3).values)) > 0.5
    assert estimate_coverage(make_context(make_null_table(0, "independent", (300, 60)))) == 0


@pytest.mark.parametrize("settings", [{}, {"objective": "errors", "max_factors": 25}])
def test_a_small_change_to_the_data_changes_no_stored_factor(settings):
    values, settings = make_company(1).values, FactorizeSettings(effort=0.3, **settings)
    stored = factorize_approximate(make_context(values), settings)
    rate = 0.003 * values.mean() / 2
    flips = np.random.default_rng(0).random(values.shape) < rate / np.where(
        values, values.mean(), 1
    )
    updated = factorize_approximate(
        make_context(values ^ flips), settings, stored_intents=stored.intents
    )
    assert (updated.intents != stored.intents).nnz == 0
    assert updated.origins.tolist() == list(range(25))


def test_a_stored_factor_gains_an_attribute_that_all_its_members_gain():
    planted = plant_factors(0, 0.02, (300, 60), 3)
    stored = factorize(make_context(planted.values))
    values, column = planted.values.copy(), np.flatnonzero(~planted.intents.any(axis=0))[0]
    values[stored.get_members(1, "object"), column] = True
    updated = factorize_approximate(
        make_context(values), FactorizeSettings(effort=0.05), stored_intents=stored.intents
    )
    assert np.argwhere((updated.intents != stored.intents).toarray()).tolist() == [[1, column]]
    assert updated.origins.tolist() == [0, 1, 2]


def test_max_factors_retires_the_smallest_stored_factors():
    context = make_context(plant_factors(0, 0.02, (300, 60), 3).values)
    settings, stored = FactorizeSettings(effort=0.05, max_factors=2), factorize(context)
    updated = factorize_approximate(context, settings, stored_intents=stored.intents[::-1])
    assert updated.origins.tolist() == [1, 2]


def test_more_typed_factors_than_objects_are_all_kept():
    intents = tuple((f"a{index}",) for index in range(4))
    assert len(factorize(make_context(np.ones((2, 4), bool)), intents=intents)) == 4
