import subprocess
import sys

import pytest
from scipy.sparse import eye_array

import mrbfa
from mrbfa.factors.cover import close_intents, make_factorization
from mrbfa.factors.registry import METHODS, MethodEntry
from tests.support import ROOT


def factorize_by_column(context, settings, progress):
    intents = eye_array(context.shape[1], dtype=bool, format="csr")
    return make_factorization(context, *close_intents(context, intents))


def test_a_new_method_needs_only_a_registry_line(monkeypatch):
    entry = MethodEntry("tests.factors.test_registry:factorize_by_column")
    monkeypatch.setitem(METHODS, "by_column", entry)
    table = {"rows": {"a": ["x", "y"], "b": ["y"]}, "factorize": {"method": "by_column"}}
    result = mrbfa.run({"version": 1, "tables": {"t": table}})
    assert [factor.intent for factor in result.tables["t"].factors] == [["x", "y"], ["y"]]


@pytest.mark.parametrize("setting", [{"coverage": "auto"}, {"method": "minimal"}])
def test_grades_from_also_are_checked_against_the_method(setting, tmp_path):
    (tmp_path / "flags.csv").write_text("id,x\na,1\nb,0\n")
    (tmp_path / "scores.csv").write_text("id,y\na,2\nb,1\n")
    also = [{"file": "scores.csv", "grades": ["0", "1", "2"]}]
    table = {"file": "flags.csv", "also": also, "factorize": setting}
    with pytest.raises(mrbfa.MrbfaError) as error:
        mrbfa.run({"version": 1, "tables": {"t": table}}, data=tmp_path)
    assert error.value.codes == ["setting_unsupported_with_grades"]
    assert error.value.problems[0].key == ("tables", "t", "factorize", *setting)


@pytest.mark.slow
def test_importing_the_registry_loads_no_numerical_library():
    script = "import sys, mrbfa.factors.registry; assert not {'numba', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)
