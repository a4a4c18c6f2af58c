"""`minimal` under hard limits, and the assignment of objects to exact factors."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csc_array, csr_array

from benchmarks.roles import PUBLISHED, list_limits
from benchmarks.tables import load_table, make_planted_table
from mrbfa.core.diagnostics import DiagnosticError
from mrbfa.core.errors import MrbfaError
from mrbfa.factors.assignment import assign_without_redundancy, match_subsets
from mrbfa.factors.constraints import list_broken_constraints, resolve_constraints
from mrbfa.factors.minimal import limited
from mrbfa.factors.minimal.method import factorize_minimal
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.narrative.diagnostics import format_diagnostics, translate_diagnostic_errors
from tests.factors.reference import assert_no_redundancy, generate_tables, make_test_context

pytestmark = pytest.mark.slow

LIMITS = st.fixed_dictionaries(
    {},
    optional={
        "max_attributes": st.integers(1, 6),
        "max_factors_per_object": st.integers(1, 4),
        "min_objects": st.integers(1, 4),
    },
)


def draw_intents(table, count, seed, density=0.3):
    return np.random.default_rng(seed).random((count, table.shape[1])) < density


def name_intents(intents):
    return tuple(tuple(f"a{j}" for j in np.flatnonzero(row)) for row in intents if row.any())


def assert_within_limits(context, options, factors):
    constraints = resolve_constraints(context, options)
    assert list_broken_constraints(constraints, factors.extents, factors.intents) == []
    assert_no_redundancy(factors)
    expected = assign_without_redundancy(
        context.incidence, factors.intents, options.max_factors_per_object
    )
    assert (expected != factors.extents).nnz == 0


def get_problem(table, **limits):
    with pytest.raises(MrbfaError) as error, translate_diagnostic_errors():
        factorize_minimal(make_test_context(table), FactorizeSettings(**limits))
    (problem,) = error.value.problems
    return problem


@given(generate_tables(9, 70), st.integers(0, 99), st.sampled_from([0, 0.02, 0.1]))
def test_subset_matching_equals_the_definition(table, seed, density):
    intents = draw_intents(table, 6, seed, density)
    expected = (table[:, None] >= intents).all(axis=2)
    assert np.array_equal(match_subsets(csr_array(table), csr_array(intents)).toarray(), expected)


@given(generate_tables(8, 8), st.integers(0, 99), st.integers(1, 4))
def test_assignment_finds_a_cover_within_the_limit_if_one_exists(table, seed, limit):
    intents = draw_intents(table, 9, seed)
    assignment = assign_without_redundancy(csr_array(table), csr_array(intents), limit).toarray()
    for row, taken in zip(table, assignment, strict=True):
        matching = intents[(row >= intents).all(axis=1)]
        coverable = matching.any(axis=0)
        subsets = combinations(matching, min(limit, len(matching)))
        is_possible = any((np.any(subset, axis=0) == coverable).all() for subset in subsets)
        assert taken.sum() <= limit
        assert (intents[taken] <= row).all()
        assert (intents[taken].any(axis=0) == coverable).all() == is_possible


@given(generate_tables(8, 8), st.integers(0, 99), st.none() | st.integers(1, 3))
def test_later_factors_change_nothing_for_covered_objects(table, seed, limit):
    rows, intents = csr_array(table), csr_array(draw_intents(table, 20, seed, 0.25))
    before = assign_without_redundancy(rows, intents[:12], limit)
    after = assign_without_redundancy(rows, intents, limit).toarray()
    is_covered = ((before @ intents[:12]).toarray() == table).all(axis=1)
    assert np.array_equal(after[is_covered, :12], before.toarray()[is_covered])
    assert not after[is_covered, 12:].any()


@settings(max_examples=200)
@given(generate_tables(25, 12), LIMITS, st.integers(0, 2), st.integers(0, 3), st.integers(0, 99))
def test_no_limit_is_ever_broken(table, limits, typed_count, stored_count, seed):
    context, stored = make_test_context(table), draw_intents(table, stored_count, seed + 1)
    typed = name_intents(draw_intents(table, typed_count, seed))
    options = FactorizeSettings(effort=0.02, seed=seed, intents=typed, **limits)
    try:
        factors = factorize_minimal(context, options, stored_intents=csr_array(stored))
    except DiagnosticError as error:
        assert all(item.parameters["objects"] for item in error.diagnostics)
        capacity = limits.get("max_attributes", 99) * limits.get("max_factors_per_object", 99)
        if options.min_objects == 1:
            assert table.sum(axis=1).max() > capacity
        elif "max_factors_per_object" not in limits and not typed and not stored_count:
            assert any(0 < count < options.min_objects for count in table.sum(axis=0))
        return
    assert np.array_equal((factors.extents @ factors.intents).toarray(), table)
    assert_within_limits(context, options, factors)
    for factor, origin in enumerate(factors.origins if stored_count else ()):
        assert origin < 0 or np.array_equal(factors.intents[[factor]].toarray()[0], stored[origin])


@given(generate_tables(25, 10), LIMITS, st.integers(1, 4), st.fractions(Fraction(1, 10), 1))
def test_stopping_rules_break_no_limit(table, limits, max_factors, coverage):
    context = make_test_context(np.repeat(table, 3, axis=0))
    limits.pop("max_attributes", None)
    limits["min_objects"] = min(limits.get("min_objects", 1), 3)
    options = FactorizeSettings(effort=0.02, max_factors=max_factors, coverage=coverage, **limits)
    factors = factorize_minimal(context, options)
    assert len(factors) <= max_factors
    assert_within_limits(context, options, factors)
    assert all(item.parameters["covered"] == factors.covered for item in factors.diagnostics)


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"exclusive": (("a0", "a2"),)}, ["exclusive"]),
        ({"exclusive": (("a0", "a3"),)}, []),
        ({"min_objects": 3}, ["min_objects"]),
        ({"max_attributes": 1}, ["max_attributes"]),
        ({"max_factors_per_object": 1}, ["max_factors_per_object"]),
        ({"intents": (("a2",),)}, ["fixed_intents"]),
    ],
)
def test_the_checker_detects_each_broken_limit(limits, expected):
    extents = np.array([[1, 1]] + [[1, 0]] * 5 + [[0, 1]], bool)
    intents = np.array([[1, 1, 0, 0], [0, 0, 1, 0]], bool)
    constraints = resolve_constraints(
        make_test_context(extents @ intents), FactorizeSettings(**limits)
    )
    assert list_broken_constraints(constraints, csc_array(extents), csr_array(intents)) == expected


def test_loose_limits_keep_the_planted_factor_count():
    context = make_planted_table(400, 60, 8, 0.2)
    options = FactorizeSettings(max_attributes=30, min_objects=10, max_factors_per_object=8)
    factors = factorize_minimal(context, replace(options, effort=0.05))
    assert len(factors) == factors.lower_bound == 8


def test_new_factors_hold_only_what_typed_factors_leave():
    table = [[1, 1, 1, 0]] * 2 + [[1, 1, 1, 1]] * 20
    factors = factorize_minimal(
        make_test_context(table), FactorizeSettings(intents=(("a0", "a1"),))
    )
    assert factors.intent(0) == ["a0", "a1"]
    assert len(factors.extent(0)) == 22
    assert len(factors) == 3


@pytest.mark.parametrize(
    ("limits", "code", "key", "names"),
    [
        ({"exclusive": (("a0", "a2"),)}, "exclusive_list_held", "exclusive", "'o1'"),
        ({"min_objects": 2}, "attribute_below_min_objects", "min_objects", "'a2'"),
        (
            {"max_attributes": 1, "max_factors_per_object": 2},
            "object_exceeds_capacity",
            "max_factors_per_object",
            "'o1'",
        ),
        (
            {"intents": (("a0", "a1"),), "exclusive": (("a1", "a0"),)},
            "factor_breaks_exclusive",
            "factors",
            "'a0', 'a1'",
        ),
        (
            {"intents": (("a0",), ("a1",)), "max_factors": 1},
            "too_many_fixed_factors",
            "max_factors",
            "2",
        ),
    ],
)
def test_an_impossible_limit_names_its_cause(limits, code, key, names):
    problem = get_problem([[1, 1, 0], [1, 1, 1], [1, 0, 0]], **limits)
    assert (problem.code, problem.key[1]) == (code, key)
    assert names in problem.message


def test_limits_that_conflict_name_the_objects_at_fault():
    problem = get_problem([[1, 1], [1, 1], [1, 0]], min_objects=2, max_factors_per_object=1)
    assert problem.code == "no_cover_within_limits"
    assert "'o2'" in problem.message
    assert "'o0'" not in problem.message


def test_an_exclusive_list_with_an_attribute_that_nobody_holds_is_broken_by_nobody():
    options = FactorizeSettings(exclusive=(("a0", "approve"),))
    factors = factorize_minimal(make_test_context([[1, 1]]), options)
    assert [item.code for item in factors.diagnostics] == ["exclusive_attribute_absent"]
    assert "'approve'" in format_diagnostics(factors.diagnostics)[0]


def test_a_table_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limited, "MAX_DISTINCT_ROWS", 2)
    assert get_problem(np.eye(3), max_attributes=1).code == "limited_search_too_large"


@pytest.mark.parametrize("name", PUBLISHED)
def test_public_role_counts_are_matched(name, public_data):
    context = load_table(name, public_data)
    for limit, published_count in list_limits(name):
        options = FactorizeSettings(effort=0.3, **limit)
        factors = factorize_minimal(context, options)
        assert len(factors) <= published_count
        assert (factors.extents @ factors.intents != context.incidence).nnz == 0
        assert_within_limits(context, options, factors)
