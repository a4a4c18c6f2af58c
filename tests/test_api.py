import tracemalloc
from concurrent.futures import CancelledError
from hashlib import sha256
from threading import Event

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import mrbfa
from tests.support import PAPER_DIRECTORY, RecordingListener, make_inline_spec

X = np.array([[1, 1, 0], [1, 1, 1], [1, 0, 1]])
FRAME = pd.DataFrame(X, index=list("xyz"), columns=list("abc"))


@pytest.mark.parametrize(
    "table",
    [
        X,
        X.astype(bool),
        X.astype(np.float32),
        X.astype(object),
        X.tolist(),
        np.asfortranarray(X),
        *(kind(X) for kind in (sparse.csr_matrix, sparse.csc_array, sparse.coo_array)),
        sparse.csr_array((X.ravel(), np.tile([0, 1, 2], 3), [0, 3, 6, 9])),
        FRAME,
        FRAME.astype("boolean"),
        FRAME.astype(pd.SparseDtype(int, 0)),
        FRAME.astype(pd.SparseDtype(int, 1)),
        pl.DataFrame(X),
    ],
    ids=lambda table: type(table).__name__,
)
def test_table_types_give_equal_factors(table):
    result = mrbfa.factorize(table)
    assert result.extents.dtype == result.intents.dtype == bool
    assert result.intents.toarray().tolist() == [[1, 1, 0], [1, 0, 1]]
    assert ((result.extents @ result.intents).toarray() == X).all()


@pytest.mark.parametrize(
    "frame", [FRAME, pl.DataFrame({"name": list("xyz")} | FRAME.to_dict("list"))], ids=["pd", "pl"]
)
def test_labels_are_kept(frame):
    result = mrbfa.factorize(frame, method="given", factors=[["c"]])
    assert (result.extent(0), result.intent(0)) == (["y", "z"], ["a", "c"])


@pytest.mark.parametrize(
    ("table", "cell"),
    [
        (np.array([[0, 1], [np.nan, 1]]), "row 1, column 0 holds nan"),
        (np.array([[0, 2]]), "row 0, column 1 holds 2"),
        (np.array([[0, 257]]), "row 0, column 1 holds 257"),
        (np.array([["x", ""]]), "row 0, column 0 holds 'x'"),
        (np.ma.array([[0, 1]], mask=[[0, 1]]), "row 0, column 1 holds None"),
        (sparse.csc_array([[0, 0], [0, 0], [1, 0.5]]), "row 2, column 1 holds 0.5"),
        (pd.DataFrame({"a": [True, None]}, ["x", "y"], dtype="boolean"), "row 'y', column 'a'"),
        (pd.DataFrame({"a": pd.arrays.SparseArray([1, np.nan])}), "row '1', column 'a' holds nan"),
        (pl.DataFrame({"id": ["x", "y"], "a": [True, None]}), "row 'y', column 'a' holds None"),
    ],
)
def test_invalid_value_error_names_cell(table, cell):
    with pytest.raises(mrbfa.MrbfaError, match=cell):
        mrbfa.factorize(table)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["scipy", "pandas"])
def test_sparse_input_is_never_densified(kind):
    rng = np.random.default_rng(0)
    table = sparse.random_array((100_000, 2_000), density=2e-5, rng=rng).astype(bool)
    table_input = table if kind == "scipy" else pd.DataFrame.sparse.from_spmatrix(table)
    mrbfa.factorize(X)
    tracemalloc.start()
    result = mrbfa.factorize(table_input)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.covered == table.nnz
    assert peak < 100_000 * 2_000 / 2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"metod": "minimal"}, "^metod: .* Did you mean 'method'"),
        ({"coverage": 2}, "^coverage: .*2"),
        ({"seed": -1}, "^seed: "),
        ({"method": "guided"}, "^method: .*guided"),
        ({"method": "minimal", "grades": [0, 1, 2]}, "^method: .*minimal"),
        ({"method": "given", "factors": [[7]]}, "^factors: "),
    ],
)
def test_keywords_are_validated_like_spec_keys(keywords, message):
    with pytest.raises(mrbfa.MrbfaError, match=message):
        mrbfa.factorize(X, **keywords)


def test_settings_are_passed_to_method():
    assert mrbfa.factorize(X, method="minimal").lower_bound == 2
    assert len(mrbfa.factorize(X, max_factors=np.int64(1))) == 1
    assert len(mrbfa.factorize(np.eye(5), coverage=0.6)) == 3


def test_text_grades():
    grades = ["no", "some", "much"]
    frame = pd.DataFrame({"a": ["much", "some"], "b": ["no", "some"]})
    result = mrbfa.factorize(frame, grades=grades, logic="goedel")
    product = np.minimum(result.extents.toarray()[:, :, None], result.intents.toarray()).max(axis=1)
    assert np.array(grades)[product].tolist() == frame.to_numpy().tolist()


def test_run_accepts_path_spec_or_dict_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MRBFA_CACHE", str(tmp_path))
    data = make_inline_spec({"x": ["a"]})
    assert mrbfa.run(data).document == mrbfa.run(mrbfa.Spec(**data)).document
    result = mrbfa.run(str(PAPER_DIRECTORY / "restaurants.yaml"))
    assert not list(tmp_path.iterdir())
    assert result.save("out").is_file()


def test_error_without_spec_file_names_key_path():
    with pytest.raises(mrbfa.MrbfaError, match=r"^tables\.t\.file: "):
        mrbfa.run({"version": 1, "tables": {"t": {"file": "nowhere.csv"}}})


def test_absolute_paths_are_reduced_to_names():
    tables = {"t": {"file": PAPER_DIRECTORY / "men.csv"}}
    provenance = mrbfa.run({"version": 1, "tables": tables}).document.provenance
    assert provenance.spec["tables"]["t"]["file"] == "men.csv"
    assert list(provenance.inputs) == ["men.csv"]


def test_file_in_home_directory_records_its_hash(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "t.csv").write_bytes(content := b"id,a,b\nx,1,0\n")
    result = mrbfa.run({"version": 1, "tables": {"t": {"file": "~/t.csv"}}})
    expected = f"sha256:{sha256(content).hexdigest()}"
    assert list(result.document.provenance.inputs.values()) == [expected]
    assert result.inputs == [tmp_path / "t.csv"]


SPEC = PAPER_DIRECTORY / "restaurants.yaml"


@pytest.mark.parametrize(
    ("call", "task"),
    [
        (lambda **options: mrbfa.run(SPEC, **options), "join dining"),
        (lambda **options: mrbfa.check(SPEC, **options), "read table people"),
        (lambda **options: mrbfa.factorize(X, **options), "factorize table"),
        (
            lambda **options: mrbfa.draft_spec([SPEC.with_name("men.csv")], **options),
            "draft a spec",
        ),
    ],
)
def test_calls_accept_listener_and_cancel(call, task):
    call(listener=(listener := RecordingListener()))
    assert task in listener.started
    assert listener.computed == set(listener.started)
    (cancel := Event()).set()
    with pytest.raises(CancelledError):
        call(cancel=cancel)


def test_diff_and_verify_compare_results_and_directories(tmp_path):
    result = mrbfa.run(SPEC, out=tmp_path)
    assert not mrbfa.diff(tmp_path, result).results
    assert not mrbfa.verify(SPEC, tmp_path).results
    assert mrbfa.verify(SPEC, tmp_path, overrides=["link.alpha=0.9"]).results


def test_every_exported_name_has_a_docstring():
    assert all(getattr(mrbfa, name).__doc__ for name in mrbfa.__all__)


def test_output_conflict_is_reported_before_any_task_starts(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(mrbfa.MrbfaError, match=r"report\.html"):
        mrbfa.run(SPEC, out=tmp_path, listener=(listener := RecordingListener()))
    assert listener.started == []
    assert (tmp_path / "report.html").read_text() == "mine"
