import pytest

import mrbfa
from tests.results.tables import write_noisy_table


def test_names_match_by_intent_and_mismatches_are_reported():
    names = {"Hikers": ["tent", "Boots"], "Campers": ["tent", "bike"], "Riders": ["bke"]}
    table = {"rows": {"a": ["boots", "tent"], "b": ["bike"]}, "names": names}
    record = mrbfa.run({"version": 1, "tables": {"t": table}}).tables["t"]
    assert [factor.name for factor in record.factors] == ["Hikers", None]
    assert "'Campers'" in record.notes[0]
    assert "Did you mean 'bike'?" in record.notes[1]


def assign_names(rows, names):
    table = mrbfa.run({"version": 1, "tables": {"t": {"rows": rows, "names": names}}})
    table = table.analysis.tables["t"]
    intents = {name: table.factors.intent(factor) for factor, name in table.factor_names.items()}
    return intents, [diagnostic.code for diagnostic in table.diagnostics]


def test_identifying_attributes_suffice_but_ambiguous_ones_do_not():
    rows = {"a": ["boots", "tent", "map"], "b": ["bike", "lock", "map"]}
    intents, codes = assign_names(rows, {"Hikers": ["tent"], "Readers": ["map"]})
    assert (intents, codes) == ({"Hikers": ["boots", "tent", "map"]}, ["name_is_ambiguous"])


def test_full_list_keeps_its_factor():
    names = {"Campers": ["tent"], "Hikers": ["tent", "boots"]}
    intents, codes = assign_names({"a": ["boots", "tent"]}, names)
    assert (list(intents), codes) == (["Hikers"], ["name_duplicates_factor"])


def test_name_does_not_pass_to_a_minority_of_its_holders():
    rows = {"a": ["student", "rich"], "b": ["student"], "c": ["student"]}
    given = {"method": "given", "factors": [["rich"]]}
    table = {"rows": rows, "names": {"Students": ["student"]}, "factorize": given}
    assert mrbfa.run({"version": 1, "tables": {"t": table}}).tables["t"].factors[0].name is None


@pytest.mark.slow
def test_one_attribute_names_an_approximate_factor(tmp_path):
    result = mrbfa.run(write_noisy_table(tmp_path / "t.csv", names={"Middle": ["a5"]}))
    [factor] = [factor for factor in result.tables["t"].factors if factor.name == "Middle"]
    assert factor.intent == ["a4", "a5", "a6", "a7"]
