from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from mrbfa.core.context import Context
from mrbfa.core.diagnostics import DiagnosticError
from mrbfa.factors.grecond.graded import factorize_graded
from mrbfa.factors.registry import factorize_context
from mrbfa.factors.settings import FactorizeSettings
from tests.factors.reference import (
    generate_tables,
    list_concepts,
    make_test_context,
    multiply_grades,
    run_naive_graded,
    run_naive_grecond,
)

LOGICS = ["lukasiewicz", "goedel"]


def make_random_levels(row_count, column_count, steps, density, seed):
    rng = np.random.default_rng(seed)
    table = rng.integers(1, steps + 1, (row_count, column_count)) * (
        rng.random((row_count, column_count)) < density
    )
    return (
        table[:, rng.integers(0, column_count, column_count)]
        if column_count and seed % 2
        else table
    )


@st.composite
def generate_graded_tables(draw):
    row_count, column_count, steps = (
        draw(st.integers(0, 8)),
        draw(st.integers(0, 6)),
        draw(st.integers(2, 6)),
    )
    density, seed = draw(st.sampled_from([0, 0.3, 0.7, 1])), draw(st.integers(0, 2**32))
    return make_random_levels(row_count, column_count, steps, density, seed), steps


def list_levels(factorization):
    return list(
        zip(
            factorization.extents.T.toarray().tolist(),
            factorization.intents.toarray().tolist(),
            strict=True,
        )
    )


@pytest.mark.parametrize("logic", LOGICS)
@given(generate_graded_tables(), st.integers(1, 4))
def test_sequence_matches_naive_reference(logic, case, min_objects):
    table, steps = case
    factorization = factorize_context(
        make_test_context(table, steps), FactorizeSettings(logic=logic, min_objects=min_objects)
    )
    assert list_levels(factorization) == run_naive_graded(table, steps, logic, min_objects)


@pytest.mark.parametrize("logic", LOGICS)
@pytest.mark.parametrize(
    ("row_count", "column_count", "steps", "min_objects"),
    [(64, 8, 4, 1), (65, 20, 4, 1), (200, 9, 3, 40), (4, 3, 255, 1)],
)
@pytest.mark.slow
def test_the_sequence_on_larger_tables(logic, row_count, column_count, steps, min_objects):
    table = make_random_levels(row_count, column_count, steps, 0.6, 0)
    factorization = factorize_graded(
        make_test_context(table, steps), FactorizeSettings(logic=logic, min_objects=min_objects)
    )
    assert list_levels(factorization) == run_naive_graded(table, steps, logic, min_objects)


@pytest.mark.parametrize("logic", LOGICS)
@given(generate_graded_tables())
@pytest.mark.slow
def test_factors_multiply_back(logic, case):
    table, steps = case
    factorization = factorize_context(
        make_test_context(table, steps), FactorizeSettings(logic=logic)
    )
    product, reached = np.zeros_like(table), []
    for extent, intent in list_levels(factorization):
        product = np.maximum(product, multiply_grades(np.c_[extent], np.r_[intent], steps, logic))
        reached.append(np.count_nonzero((product == table) & (table > 0)))
    assert np.array_equal(product, table)
    assert np.cumsum(factorization.gains).tolist() == reached
    assert (factorization.steps, factorization.logic) == (steps, logic)
    assert factorization.extents.dtype == factorization.intents.dtype == np.uint8


@pytest.mark.parametrize("logic", LOGICS)
@given(generate_tables())
@pytest.mark.slow
def test_two_grades_give_the_boolean_factors(logic, table):
    assert list_concepts(
        factorize_graded(make_test_context(table), FactorizeSettings(logic=logic))
    ) == run_naive_grecond(table)


@pytest.mark.parametrize("logic", LOGICS)
def test_stopping_rules_keep_the_leading_factors(logic):
    context = make_test_context(make_random_levels(30, 8, 4, 0.7, 0), 4)
    complete = factorize_graded(context, FactorizeSettings(logic=logic))
    assert (
        list_levels(factorize_graded(context, FactorizeSettings(logic=logic, max_factors=3)))
        == list_levels(complete)[:3]
    )
    half = factorize_graded(context, FactorizeSettings(logic=logic, coverage=Fraction(1, 2)))
    assert list_levels(half) == list_levels(complete)[: len(half)]
    assert 2 * (half.covered - half.gains[-1]) < context.ones <= 2 * half.covered


def test_a_table_past_the_limit_is_refused():
    names = tuple(map(str, range(50_000)))
    context = Context(names, names, csr_array((50_000, 50_000), dtype=np.uint8), ("a", "b", "c"))
    with pytest.raises(DiagnosticError, match=r"graded_table_too_large.*2147483648"):
        factorize_context(context, FactorizeSettings())


def test_search_that_would_take_hours_is_refused_with_a_factor_limit():
    levels = np.random.default_rng(0).integers(101, size=(1000, 100), dtype=np.uint8)
    names = tuple(map(str, range(1000)))
    context = Context(names, names[:100], csr_array(levels), names[:101])
    with pytest.raises(DiagnosticError) as raised:
        factorize_context(context, FactorizeSettings())
    [diagnostic] = raised.value.diagnostics
    assert diagnostic.code == "graded_search_too_long"
    assert 0 < diagnostic.parameters["max_factors"] < 100
