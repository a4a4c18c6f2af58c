import json
import os
import pickle
import re
import sqlite3
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import diskcache
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import mrbfa
from benchmarks.large import write_pairs
from mrbfa.pipeline import codec
from mrbfa.pipeline.cache import DiskCache, MemoryCache
from tests.support import RecordingListener, copy_paper_example, read_directory


def run_cached(spec, **options):
    """Return the document and the names of the tasks that were computed."""
    listener = RecordingListener()
    return mrbfa.run(spec, cache=True, listener=listener, **options).document, listener.computed


def open_raw_store(cache):
    return diskcache.Cache(cache.directory / "mrbfa-tasks")


def make_entry(node):
    text = json.dumps(node).encode()
    return len(text).to_bytes(8) + text + bytes(64)


def round_trip(value):
    return codec.decode_value(bytearray().join(codec.encode_value(value)), {})


@pytest.fixture
def spec(tmp_path):
    run_cached(path := copy_paper_example(tmp_path))
    return path


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("title=Another", set()),
        ("relations.likes.label=love", set()),
        ("relations.likes.link.alpha=0.6", {"link likes", "join dining"}),
        ("report.top=3", {"join dining"}),
        (
            "tables.people.factorize.max_factors=2",
            {"factorize people", "link likes", "join dining"},
        ),
    ],
)
def test_override_reruns_only_affected_tasks(spec, override, expected):
    uncached = mrbfa.run(spec, overrides=[override]).document
    assert run_cached(spec, overrides=[override]) == (uncached, expected)


def test_file_change_is_detected_with_equal_size_and_mtime(spec):
    path = spec.with_name("people.csv")
    before = path.stat()
    path.write_text(path.read_text().replace("Adam,,,x,x,", "Adam,x,,,x,"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    document, computed = run_cached(spec)
    assert "factorize people" in computed
    assert "factorize cuisines" not in computed
    european = next(f for f in document.tables["people"].factors if f.intent == ["European"])
    assert "Adam" in european.extent


@pytest.mark.parametrize(
    "corrupt", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-1] + b"\x07"]
)
def test_corrupt_entries_are_recomputed(spec, corrupt):
    expected, _ = run_cached(spec)
    for path in DiskCache.from_environment().directory.rglob("*.val"):
        path.write_bytes(corrupt(path.read_bytes()))
    document, computed = run_cached(spec)
    assert (document, len(computed)) == (expected, 13)
    assert run_cached(spec) == (expected, set())


def test_corrupt_database_is_replaced(spec):
    expected, _ = run_cached(spec)
    [database] = DiskCache.from_environment().directory.rglob("*.db")
    database.write_bytes(b"not a database" * 100)
    assert run_cached(spec)[0] == expected
    assert run_cached(spec) == (expected, set())


def test_database_is_reread_and_dependent_tasks_are_reused(tmp_path):
    def execute_sql(sql):
        with closing(sqlite3.connect(tmp_path / "d.db")) as connection:
            connection.executescript(sql)

    execute_sql("create table t (a, b); insert into t values ('x', 'y')")
    spec = {"version": 1, "tables": {"t": {"database": "d.db", "table": "t", "layout": "pairs"}}}
    run_cached(spec, data=tmp_path)
    assert run_cached(spec, data=tmp_path)[1] == {"read table t"}
    execute_sql("insert into t values ('z', 'y')")
    assert run_cached(spec, data=tmp_path)[0].tables["t"].factors[0].extent == ["x", "z"]


def test_least_recently_used_entries_are_evicted_first(tmp_path):
    cache = DiskCache(tmp_path, 2_000_000)
    for index in range(22):
        cache.store(f"key {index}", np.zeros(100_000, np.uint8))
        assert cache.load("key 0")
    cache.store("oversized", np.zeros(3_000_000, np.uint8))
    assert cache.measure_usage()[1] <= cache.max_bytes
    assert cache.load("key 21")
    assert cache.load("key 1") is cache.load("oversized") is None


def test_files_are_private_and_clear_keeps_other_files(tmp_path):
    cache = DiskCache(tmp_path, 10**6)
    cache.store("key", np.zeros(100_000, np.uint8))
    modes = [path.stat().st_mode & 0o777 for path in tmp_path.rglob("*") if path.is_file()]
    assert modes == [0o600, 0o600]
    assert (tmp_path / "mrbfa-tasks").stat().st_mode & 0o777 == 0o700
    (tmp_path / "notes.txt").touch()
    cache.clear()
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_unwritable_cache_does_not_change_result(spec, monkeypatch):
    expected, _ = run_cached(spec)
    monkeypatch.setenv("MRBFA_CACHE", str(spec / "not a directory"))
    assert run_cached(spec)[0] == expected


def test_pickled_entry_is_never_unpickled(tmp_path, monkeypatch):
    cache = DiskCache(tmp_path, 10**6)
    with open_raw_store(cache) as store:
        store["key"] = ["a", "list"]
    monkeypatch.setattr(pickle, "load", lambda _: pytest.fail("The entry was unpickled."))
    assert cache.load("key") is None


@pytest.mark.parametrize(("module", "name"), [("subprocess", "Popen"), ("mrbfa.api", "run")])
def test_entry_cannot_reference_code(module, name):
    with pytest.raises(ValueError, match=f"{module}.{name}"):
        codec.decode_value(make_entry(["record", module, name, {}]), {})


def test_codec_round_trip_keeps_key_types_and_fractions():
    value = {1: ("a", "b"), "share": Fraction(3, 5), "nested": (None, (2.5,))}
    assert round_trip(value) == value


def test_memory_cache_evicts_least_recently_used_entry():
    cache = MemoryCache(25_000)
    for key in "abac":
        if not cache.load(key):
            cache.store(key, np.zeros(10_000, np.uint8))
    assert [key for key in "abc" if cache.load(key)] == ["a", "c"]


ARRAYS = arrays(st.sampled_from(["?", "u1", "i4", "f8"]), array_shapes(min_dims=0, min_side=0))
NAMES = st.lists(st.text("a\0é\ud800", max_size=3), max_size=4).map(tuple)


@given(ARRAYS, NAMES, st.booleans())
def test_codec_round_trip_keeps_arrays_and_names(array, names, is_transposed):
    array = array.T if is_transposed else array
    first, decoded, second = round_trip((names, array, names))
    np.testing.assert_array_equal(decoded, array, strict=True)
    assert (first, second) == (names, names)
    # Otherwise numba would compile its kernels again.
    assert decoded.flags.writeable
    assert decoded.flags.aligned
    assert np.isfortran(decoded) == np.isfortran(array)


def test_entry_cannot_hold_objects():
    with pytest.raises(ValueError, match="OBJECT"):
        codec.decode_value(make_entry(["array", "O", [1], "C"]), {})


@pytest.mark.parametrize(
    ("override", "expected_steps"),
    [
        ("link.fdr=0.001", {"expected counts", "moments", "greater p-values"}),
        ("link.direction=both", {"expected counts", "moments"}),
        ("link={approach: alpha, alpha: 0.5}", {"expected counts", "greater p-values"}),
        ("tables.people.factorize.max_factors=2", set()),
    ],
)
def test_link_setting_reuses_only_the_steps_that_it_cannot_change(
    tmp_path, caplog, override, expected_steps
):
    rng = np.random.default_rng(0)
    people, places = rng.random((2, 200, 6)) < 0.3
    visits = rng.random((200, 200)) < 0.05 + 0.2 * np.outer(people[:, 0], places[:, 1])
    for name, cells, prefixes in [
        ("people", people, "pa"),
        ("places", places, "qb"),
        ("visits", visits, "pq"),
    ]:
        write_pairs(tmp_path / f"{name}.csv", prefixes, *cells.nonzero())
    (spec := tmp_path / "spec.yaml").write_text(
        "version: 1\nlink: {approach: significant}\ntables:\n"
        "  people: {file: people.csv, layout: pairs}\n"
        "  places: {file: places.csv, layout: pairs}\n"
        "relations:\n  visits: {from: people, to: places, type: object-object,\n"
        "    file: visits.csv, layout: pairs, unknown: skip}\n"
    )
    assert run_cached(spec)[0].findings
    with caplog.at_level("INFO", "mrbfa"):
        document, _ = run_cached(spec, overrides=[override])
    assert set(re.findall("read the (expected counts|moments|greater p-values)", caplog.text)) == (
        expected_steps
    )
    assert document == mrbfa.run(spec, overrides=[override]).document


@pytest.mark.slow
@pytest.mark.parametrize(
    ("override", "is_kept"),
    [("relations.likes.link.alpha=0.6", True), ("tables.people.factorize.max_factors=2", False)],
)
def test_memberships_are_written_again_only_if_the_tables_changed(spec, override, is_kept):
    out, expected = spec.with_name("out"), spec.with_name("expected")
    run_cached(spec, out=out)
    with (out / "memberships.csv").open("rb") as earlier:  # open, so that its inode is not reused
        run_cached(spec, out=out, overrides=[override])
        assert os.path.samestat(os.fstat(earlier.fileno()), Path(earlier.name).stat()) == is_kept
    mrbfa.run(spec, out=expected, overrides=[override])
    assert read_directory(out) == read_directory(expected)
    # Its hash is in the cache, but the file is now another, and then absent.
    for path in (out, spec.with_name("new")):
        run_cached(spec, out=path)
    assert read_directory(out) == read_directory(spec.with_name("new"))
