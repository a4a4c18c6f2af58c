from fractions import Fraction
from math import comb

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.tables import make_planted_table
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.factors.registry import factorize_context
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.factors.stopping import apply_stopping_rules
from tests.factors.reference import generate_tables, list_concepts, make_test_context


@given(generate_tables(), st.fractions(0, 1), st.none() | st.integers(1, 5))
def test_stopping_early_equals_truncating_afterwards(table, coverage, max_factors):
    context, settings = (
        make_test_context(table),
        FactorizeSettings(coverage=coverage, max_factors=max_factors),
    )
    complete, early = (
        factorize_context(context, FactorizeSettings()),
        factorize_context(context, settings),
    )
    required_count = next(
        k for k in range(99) if complete.gains[:k].sum() >= coverage * context.ones
    )
    assert list_concepts(early) == list_concepts(complete)[:required_count][:max_factors]
    assert list_concepts(apply_stopping_rules(complete, settings)) == list_concepts(early)
    assert apply_stopping_rules(complete, settings).diagnostics == early.diagnostics
    assert len(early.diagnostics) == (early.covered < early.ones)


def test_coverage_is_exact():
    # As floats, 0.07 × 100 is above 7.
    factorization = factorize_context(
        make_test_context(np.eye(100)), FactorizeSettings(coverage=Fraction("0.07"))
    )
    assert factorization.diagnostics == (
        Diagnostic(
            "search_stopped", {"setting": "coverage", "factor_count": 7, "covered": 7, "ones": 100}
        ),
    )


def test_min_objects_reports_uncovered_ones():
    factorization = factorize_context(
        make_test_context([[1, 0], [1, 0], [0, 1]]), FactorizeSettings(min_objects=2)
    )
    assert list_concepts(factorization) == [({0, 1}, {0})]
    assert factorization.diagnostics[0].parameters["setting"] == "min_objects"


@given(st.integers(0, 1000), st.integers(0, 4), st.sampled_from([0, 0.02, 0.2]))
def test_auto_keeps_the_shortest_description(seed, rank, noise):
    context = make_planted_table(40, 25, rank, 0.3, noise, seed=seed)
    complete, (row_count, column_count) = (
        factorize_context(context, FactorizeSettings()),
        context.shape,
    )

    def count_codes(size, count):
        return (size + 1) * comb(size, count)

    # Two to the power of the bits, in whole numbers.
    lengths, factors, covered = [count_codes(row_count * column_count, context.ones)], 1, 0
    for (extent, intent), gain in zip(
        list_concepts(complete), complete.gains.tolist(), strict=True
    ):
        factors *= count_codes(row_count, len(extent)) * count_codes(column_count, len(intent))
        covered += gain
        lengths.append(
            factors * count_codes(row_count * column_count - covered, context.ones - covered)
        )
    truncated_factors = factorize_context(context, FactorizeSettings(coverage="auto"))
    assert (
        list_concepts(truncated_factors) == list_concepts(complete)[: lengths.index(min(lengths))]
    )
    assert complete.compression_count == len(truncated_factors)


def test_auto_explains_why_noise_gets_no_factor():
    factorization = factorize_context(
        make_planted_table(300, 40, 0, 0, noise=0.2), FactorizeSettings(coverage="auto")
    )
    assert len(factorization) == 0
    assert factorization.diagnostics == (Diagnostic("no_compression"),)
