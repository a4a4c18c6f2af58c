from dataclasses import replace

import pytest

from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.errors import MrbfaError
from mrbfa.factors.registry import factorize_context
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.narrative.diagnostics import translate_diagnostic_errors
from tests.factors.reference import list_concepts, make_test_context

TABLE = [[1, 1, 0], [1, 0, 0], [0, 0, 1]]
CAMP = replace(make_test_context(TABLE), attributes=("boots", "tent", "café"))


def factorize_intents(*intents, context=CAMP, **settings):
    return factorize_context(
        context, FactorizeSettings(method="given", intents=intents, **settings)
    )


def collect_problems(*intents, context=CAMP):
    with pytest.raises(MrbfaError) as error, translate_diagnostic_errors():
        factorize_intents(*intents, context=context)
    return {problem.key[2:]: problem for problem in error.value.problems}


def test_intents_are_closed_and_kept_in_order():
    factorization = factorize_intents(("boots",), ("tent",))
    assert list_concepts(factorization) == [({0, 1}, {0}), ({0}, {0, 1})]
    assert factorization.gains.tolist() == [2, 1]
    assert factorization.diagnostics == (
        Diagnostic("intent_closed", {"factor": 1, "attributes": ("boots",)}),
    )


def test_max_factors_applies():
    assert len(factorize_intents(("boots",), ("tent",), max_factors=1)) == 1


def test_case_and_decomposed_accents_match():
    assert factorize_intents(("CAFE\u0301",)).intent(0) == ["café"]


def test_an_exact_name_wins_and_an_ambiguous_case_is_an_error():
    context = replace(CAMP, attributes=("ab", "AB", "c"))
    assert factorize_intents(("ab",), context=context).extent(0) == ["o0", "o1"]
    assert "'ab', 'AB'" in collect_problems(("Ab",), context=context)[0, 0].message


def test_a_unique_label_matches_when_no_name_does():
    context = replace(CAMP, attribute_labels=("tent", "Gear", "Gear"))
    assert factorize_intents(("tent",), context=context).extent(0) == ["o0"]
    assert collect_problems(("Gear",), context=context)[0, 0].code == "ambiguous_attribute"
    context = replace(CAMP, attribute_labels=("A", "B", "Drinks"))
    assert factorize_intents(("Drinks",), context=context).intent(0) == ["café"]


def test_every_unknown_name_is_reported_with_its_key():
    errors = collect_problems(("boots", "tnet"), ("kayak",))
    assert {key: error.code for key, error in errors.items()} == {
        (0, 1): "unknown_attribute",
        (1, 0): "unknown_attribute",
    }
    assert "'tent'" in errors[0, 1].message


def test_an_intent_without_objects_is_an_error():
    error = collect_problems(("boots",), ("tent", "café"))[1,]
    assert error.code == "empty_extent"
    assert "'tent', 'café'" in error.message


@pytest.mark.parametrize(("stored", "typed"), [(" ", "\u00a0"), ("\u00a0", " "), ("\u00a0",) * 2])
def test_a_name_with_a_no_break_space_matches(stored, typed):
    context = replace(CAMP, attributes=("boots", "tent", f"hot{stored}tea"))
    assert factorize_intents((f"hot{typed}tea",), context=context).extent(0) == ["o2"]
