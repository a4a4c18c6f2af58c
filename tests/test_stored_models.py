"""Stored models through the public interface: `apply`, `method: stored`, `model` and `diff`."""

import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import mrbfa
from benchmarks.access_review import change_grants, count_changed_roles
from benchmarks.noisy_tables import make_company, plant_factors
from benchmarks.tables import load_table
from mrbfa.narrative.differences import describe_difference
from tests.factors.reference import generate_tables
from tests.support import ROOT

pytestmark = pytest.mark.slow

FORMAT_1 = ROOT / "tests" / "stored" / "format_1"
COLUMNS = {
    "age": {"scale": "bins", "count": 3},
    "job": "nominal",
    "hobbies": "list",
    "car": "flag",
    "spend": {"scale": "ordinal", "order": ["low", "mid", "high"]},
}
METHODS = [
    {"method": "grecond"},
    {"method": "minimal"},
    {"method": "minimal", "max_factors_per_object": 2, "effort": 0.02},
    {"method": "approximate", "effort": 0.2},
    {"method": "approximate", "objective": "errors", "max_factors": 3, "effort": 0.1},
]


def make_survey(count=200):
    """Three synthetic segments, with 10% of the answers random and 3% skipped."""
    rng = np.random.default_rng(0)
    segments = rng.integers(3, size=count)

    def answer(*values):
        choices = np.where(rng.random(count) < 0.1, rng.integers(3, size=count), segments)
        return np.where(rng.random(count) < 0.03, "", np.array(values)[choices])

    return pd.DataFrame(
        {
            "id": [f"r{index}" for index in range(count)],
            "age": 20 + 20 * segments + rng.integers(18, size=count),
            "job": answer("student", "employed", "retired"),
            "hobbies": answer("games,music", "cooking,running", "garden,books"),
            "car": answer("no", "yes", "no"),
            "spend": answer("low", "high", "mid"),
        }
    )


def write_frame(frame, path):
    frame.to_csv(path, index=False)
    return path


def run_table(path, out, factorize, **keys):
    table = {"file": str(path), "factorize": factorize, **keys}
    return mrbfa.run({"version": 1, "outputs": ["json"], "tables": {"t": table}}, out=out)


def store_survey(directory, factorize, **keys):
    path = write_frame(make_survey(), directory / "survey.csv")
    return run_table(
        path, directory / "model", factorize, layout="records", columns=COLUMNS, **keys
    )


def run_grants(values, directory, factorize, **keys):
    rows, columns = np.nonzero(values)
    frame = pd.DataFrame({"user": [f"u{i}" for i in rows], "grant": [f"p{j}" for j in columns]})
    path = write_frame(frame, directory.with_suffix(".csv"))
    return run_table(path, directory, factorize, layout="pairs", **keys)


def get_memberships(result, name="t"):
    return {(f.id, member) for f in result.tables[name].factors for member in f.extent}


def get_definitions(result):
    return {f.id: (f.name, frozenset(f.intent)) for f in result.tables["t"].factors}


def get_note_parameters(result, code):
    table = result.analysis.tables["t"]
    diagnostics = (*table.ledger.diagnostics, *table.diagnostics)
    return [item.parameters for item in diagnostics if item.code == code]


@pytest.mark.parametrize("factorize", METHODS)
def test_a_model_gives_its_own_memberships_in_any_column_order(factorize, tmp_path, monkeypatch):
    monkeypatch.setattr("mrbfa.factors.stored._BLOCK_ROWS", 64)
    fitted = store_survey(tmp_path, factorize)
    path = write_frame(make_survey().iloc[::-1, ::-1], tmp_path / "reversed.csv")
    applied = mrbfa.apply(tmp_path / "model", path)
    assert get_memberships(applied) == get_memberships(fitted) != set()
    assert get_definitions(applied) == get_definitions(fitted)
    assert applied.tables["t"].covered == fitted.tables["t"].covered
    assert applied.tables["t"].unknown == fitted.tables["t"].unknown > 0


@pytest.mark.parametrize("factorize", [METHODS[1], METHODS[3]])
def test_a_single_object_is_assigned_as_it_was_among_all(factorize, tmp_path):
    expected, survey = get_memberships(store_survey(tmp_path, factorize)), make_survey()
    for index in [0, 1, *(np.flatnonzero(survey[name] == "")[0] for name in ("job", "hobbies"))]:
        path = write_frame(survey.iloc[[index]], tmp_path / "one.csv")
        applied = mrbfa.apply(tmp_path / "model", path, out=tmp_path / "out", outputs=["csv"])
        assert get_memberships(applied) == {pair for pair in expected if pair[1] == f"r{index}"}
        assert (applied.tables["t"].unknown > 0) == (survey.iloc[index] == "").any()


def test_unseen_values_and_absent_columns_are_reported(tmp_path):
    store_survey(tmp_path, METHODS[3] | {"min_objects": 10}, names={"Students": ["job=student"]})
    (tmp_path / "new.csv").write_text(
        'id,age,job,hobbies,car\nann,21,STUDENT,"games,music",no\nbob,22,pilot,"games,music",no\n'
    )
    applied = mrbfa.apply(tmp_path / "model", tmp_path / "new.csv")
    table = applied.tables["t"]
    assert [f.extent for f in table.factors if f.name == "Students"] == [["ann", "bob"]]
    assert get_note_parameters(applied, "unseen_attributes") == [
        {"attributes": ("job=pilot",), "object_count": 1}
    ]
    assert get_note_parameters(applied, "stored_columns_absent") == [{"columns": ("spend",)}]
    assert table.unknown == 2 * 4
    assert set(table.deviations) == {
        ("bob", "job=pilot", "unexplained"),
        ("bob", "job=student", "absent"),
    }


def test_an_absent_column_of_a_cross_table_is_unknown_but_an_unlisted_pair_is_a_no(tmp_path):
    values = plant_factors(0, 0.02, shape=(200, 30), factor_count=3).values
    frame = pd.DataFrame(values.astype(int)).add_prefix("p").rename_axis("id").reset_index()
    fitted = run_table(write_frame(frame, tmp_path / "a.csv"), tmp_path / "cross", METHODS[3])
    name = fitted.tables["t"].factors[0].intent[0]
    applied = mrbfa.apply(
        tmp_path / "cross", write_frame(frame.drop(columns=name), tmp_path / "b.csv")
    )
    assert get_note_parameters(applied, "stored_columns_absent") == [{"columns": (name,)}]
    assert applied.tables["t"].unknown == 200

    run_grants(values, tmp_path / "pairs", METHODS[3])
    pairs = pd.read_csv(tmp_path / "pairs.csv")
    path = write_frame(pairs[pairs["grant"] != name].iloc[:, ::-1], tmp_path / "swapped.csv")
    table = mrbfa.apply(tmp_path / "pairs", path).tables["t"]
    assert table.unknown == 0
    assert (name, "absent") in {deviation[1:] for deviation in table.deviations}


def test_the_stored_filter_still_applies(tmp_path):
    fitted = store_survey(tmp_path, METHODS[0], where={"car": {"is": ["no"]}})
    applied = mrbfa.apply(tmp_path / "model", tmp_path / "survey.csv")
    assert get_memberships(applied) == get_memberships(fitted)


def test_format_1_results_serve_as_a_model(tmp_path):
    stored = json.loads((FORMAT_1 / "results.json").read_text())["tables"]
    applied = mrbfa.apply(FORMAT_1, FORMAT_1 / "seasons.csv", table="seasons")
    keys = {"id", "extent", "intent", "extent_grades", "intent_grades", "gain"}
    assert [f.model_dump(include=keys) for f in applied.tables["seasons"].factors] == [
        {key: factor[key] for key in keys} for factor in stored["seasons"]["factors"]
    ]
    (tmp_path / "new.csv").write_text("id,tent,boots,bike\nzoe,1,1,0\n")
    applied = mrbfa.apply(FORMAT_1, tmp_path / "new.csv", table="people")
    assert [f.name for f in applied.tables["people"].factors if f.extent and f.name] == ["Hikers"]


def test_results_without_a_model_record_supply_their_cuts(tmp_path):
    expected = get_memberships(store_survey(tmp_path, METHODS[0]))
    document = json.loads((path := tmp_path / "model" / "results.json").read_text())
    del document["tables"]["t"]["model"]
    path.write_text(json.dumps(document))
    applied = mrbfa.apply(path, write_frame(make_survey().iloc[[5]], tmp_path / "one.csv"))
    assert get_memberships(applied) == {pair for pair in expected if pair[1] == "r5"}


def test_ambiguous_stored_table_error_names_the_option(tmp_path):
    with pytest.raises(mrbfa.MrbfaError, match="--table"):
        mrbfa.apply(FORMAT_1, write_frame(make_survey(), tmp_path / "new.csv"))


@pytest.mark.parametrize(
    ("model", "table", "code"),
    [
        (FORMAT_1, None, "unknown_stored_table"),
        (FORMAT_1, "poeple", "unknown_stored_table"),
        (FORMAT_1, "people", "model_attributes_absent"),
        (FORMAT_1.parent, None, "results_unreadable"),
    ],
)
def test_a_model_that_does_not_fit_is_an_error(model, table, code, tmp_path):
    (tmp_path / "new.csv").write_text("id,x,y\nzoe,1,1\n")
    with pytest.raises(mrbfa.MrbfaError) as error:
        mrbfa.apply(model, tmp_path / "new.csv", table=table)
    assert error.value.codes == [code]


def test_an_edited_model_is_refused(tmp_path):
    store_survey(tmp_path, METHODS[3])
    document = json.loads((path := tmp_path / "model" / "results.json").read_text())
    del document["tables"]["t"]["factors"][0]
    path.write_text(json.dumps(document))
    with pytest.raises(mrbfa.MrbfaError) as error:
        mrbfa.apply(path, tmp_path / "survey.csv")
    assert error.value.codes == ["model_invalid"]


def test_the_model_is_never_overwritten(tmp_path):
    model = shutil.copytree(FORMAT_1, tmp_path / "model")
    with pytest.raises(mrbfa.MrbfaError):
        mrbfa.apply(model, model / "seasons.csv", table="seasons", out=model)
    assert (model / "results.json").read_bytes() == (FORMAT_1 / "results.json").read_bytes()


def test_no_role_changes_after_a_small_change_of_grants(tmp_path):
    values = make_company(0).values
    before = run_grants(values, tmp_path / "before", {"method": "approximate"})
    changed = change_grants(values)
    factorize = {"method": "approximate", "model": str(tmp_path / "before")}
    after = run_grants(changed, tmp_path / "after", factorize)
    assert get_definitions(after) == get_definitions(before)
    changes = mrbfa.diff(tmp_path / "before", tmp_path / "after").results["table", "t"]
    reported = {
        (c.parameters["name"], c.parameters["attribute"]) for c in changes if c.code == "deviation"
    }
    expected = {(f"u{i}", f"p{j}") for i, j in np.argwhere(values != changed)}
    assert len(reported ^ expected) <= len(expected) // 10


def test_a_real_change_of_roles_is_followed_and_the_rest_is_kept(tmp_path):
    company = make_company(0, 600, 8, 120)
    factorize = {"method": "approximate", "min_objects": 5}
    before = get_definitions(run_grants(company.values, tmp_path / "before", factorize))
    # A team of 15 gets a new system, and one role gains a permission.
    added = np.zeros((600, 7), bool)
    added[:15, :6], added[:, 6] = True, company.extents[:, 3]
    factorize["model"] = str(tmp_path / "before")
    after = get_definitions(
        run_grants(np.hstack([company.values, added]), tmp_path / "after", factorize)
    )
    assert after.pop("t.9") == (None, {f"p{j}" for j in range(120, 126)})
    assert after.keys() == before.keys()
    assert [after[key][1] ^ before[key][1] for key in before if after[key] != before[key]] == [
        {"p126"}
    ]


def test_no_role_of_a_public_table_changes_after_a_small_change(public_data, tmp_path):
    values = load_table("americas_small", public_data).incidence.toarray()
    assert count_changed_roles(values, tmp_path, effort=0.2)[1] == 0


def test_ids_and_names_last_and_a_retired_id_is_never_reused(tmp_path):
    def run_rows(step, rows, **keys):
        model = {"model": str(tmp_path / str(step - 1))} if step else {}
        table = {"rows": rows, "factorize": {"method": "minimal", **model}, **keys}
        return mrbfa.run({"version": 1, "tables": {"t": table}}, out=tmp_path / str(step))

    rows = {"a": ["x", "y"], "b": ["x", "y"], "c": ["z", "w"], "d": ["v"]}
    run_rows(0, rows, names={"Zed": ["z", "w"]})
    second = run_rows(1, {"e": ["w", "z"], "c": ["z", "w"], "d": ["v"]})
    assert get_definitions(second) == {"t.2": ("Zed", {"z", "w"}), "t.3": (None, {"v"})}
    assert get_note_parameters(second, "model_continued") == [
        {"kept_count": 2, "added": (), "retired": (1,)}
    ]
    run_rows(2, {"c": ["z", "w"]})
    last = run_rows(3, {"c": ["z", "w", "u"]})
    assert get_definitions(last) == {"t.2": ("Zed", {"z", "w"}), "t.4": (None, {"u"})}
    lines = describe_difference(mrbfa.diff(tmp_path / "0", tmp_path / "1"))["table t"]
    assert any("t.2" in line and "'e'" in line for line in lines)
    with (tmp_path / "3" / "factors.csv").open(encoding="utf-8-sig") as stream:
        assert [row["factor"] for row in csv.DictReader(stream)] == ["t.2", "t.4"]


def test_a_typed_factor_keeps_its_id_under_a_model(tmp_path):
    values, typed = (
        np.array([[1, 1, 0], [1, 1, 1], [0, 0, 1]]),
        {"method": "minimal", "factors": [["p2"]]},
    )
    before = run_grants(values, tmp_path / "before", typed)
    after = run_grants(values, tmp_path / "after", typed | {"model": str(tmp_path / "before")})
    assert get_definitions(after) == get_definitions(before)


def test_approximate_adds_and_retires_factors_where_the_data_calls_for_it():
    planted = plant_factors(0, 0.02, shape=(600, 60), factor_count=4)
    earlier = mrbfa.factorize(planted.extents[:, :3] @ planted.intents[:3], method="approximate")
    later_values = planted.extents[:, 1:] @ planted.intents[1:]
    later = mrbfa.factorize(later_values, method="approximate", model=earlier)
    assert len(earlier) == len(later) == 3
    assert later.origins[2] == -1
    assert (later.intents[:2] != earlier.intents[later.origins[:2]]).nnz == 0
    assert np.array_equal(later.intents[[2]].toarray()[0], planted.intents[3])


@pytest.mark.parametrize("keys", [*METHODS[:3], {"method": "minimal", "coverage": 0.6}])
@settings(max_examples=25)
@given(generate_tables(12, 8).filter(np.size))
def test_transform_gives_the_fitted_extents(keys, table):
    factors = mrbfa.factorize(table, **keys)
    assert (factors.transform(table) != factors.extents).nnz == 0
    assert (factors.transform(table[-1:]) != factors.extents[-1:]).nnz == 0


@pytest.mark.parametrize("logic", ["lukasiewicz", "goedel"])
def test_transform_gives_graded_extents(logic):
    table = np.random.default_rng(0).integers(4, size=(20, 6))
    factors = mrbfa.factorize(table, grades=range(4), logic=logic)
    assert (factors.transform(table) != factors.extents).nnz == 0
    stored = mrbfa.factorize(table, grades=range(4), method="stored", model=factors)
    assert stored.gains.tolist() == factors.gains.tolist()


def test_transform_matches_columns_by_label():
    frame = pd.DataFrame(plant_factors(0, 0.02, shape=(200, 30), factor_count=3).values).add_prefix(
        "p"
    )
    factors = mrbfa.factorize(frame, method="approximate", effort=0.2)
    assert (factors.transform(frame.iloc[:, ::-1]) != factors.extents).nnz == 0
    with pytest.warns(UserWarning, match="'p3'|'extra'") as notes:
        actual = factors.transform(frame.drop(columns="p3").assign(extra=True))
    assert len(notes) == 2
    assert (actual != factors.transform(frame.astype(float).assign(p3=np.nan))).nnz == 0
    with pytest.raises(mrbfa.MrbfaError) as error:
        factors.transform(np.ones((1, 29)))
    assert error.value.codes == ["attribute_count_mismatch"]
