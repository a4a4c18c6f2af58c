"""A relation in many files gives the results of the same rows in one file."""

import gc
import tempfile

import pytest

import mrbfa
from mrbfa.core.blocks import BlockMatrix
from mrbfa.core.progress import ignore_progress
from mrbfa.pipeline.cache import MemoryCache
from mrbfa.pipeline.preview import build_preview
from mrbfa.sources.partitioned import alignment
from mrbfa.spec.source import SourceSpec
from tests.partitioned_data import make_spec, read_results, use_small_blocks, write_study
from tests.support import read_directory

LOOP = {"to": "people", "pair": ["person", "friend"]}
GRADED = {"value": "grade", "grades": [0, 1, 2, 3]}
LISTED = {"value": "stars", "at_least": 4, "among": "listed"}
WISHES = {"type": "object-attribute", "pair": ["person", "wish"], "unknown": "skip"}
CASES = {
    "plain": {},
    "strata_and_clusters": {"people": {"adjust_for": ["city"], "cluster_by": "home"}},
    "loop": {"relation": LOOP, "people": {"cluster_by": "home"}},
    "graded": {"relation": GRADED},
    "threshold": {"relation": LISTED | {"among": "all"}},
    "listed": {"relation": LISTED},
    "where": {"relation": {"where": {"year": [2021, 2023, 1999]}}},
    "unmatched": {"relation": {"unknown": "skip"}, "people": {"where": {"city": "north"}}},
    "skipped_attributes": {"relation": WISHES, "link": {"approach": "alpha", "alpha": 0.2}},
    "share": {"link": {"approach": "alpha", "alpha": 0.2, "share": 0.3}},
    "sourceless": {"items": {}, "relation": {"type": "object-attribute"}},
    "guided": {"items": {"factorize": {"method": "guided", "by": "buy"}}},
    "induced": {"link": {"approach": "induced"}},
}
MINIMAL_SPEC = {
    "version": 1,
    "tables": {"people": {"rows": {"Ann": ["a"], "Bob": ["b"]}}, "items": {}},
    "link": {"approach": "wide"},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    write_study(directory := tmp_path_factory.mktemp("study"))
    return directory


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def make_minimal_spec(**keys):
    relation = {"from": "people", "to": "items", "type": "object-attribute"}
    relation |= {"file": "*.csv", "layout": "pairs"}
    return MINIMAL_SPEC | {"relations": {"buy": relation | keys}}


def read_relation(directory, files, **keys):
    write_files(directory, files)
    return mrbfa.check(make_minimal_spec(**keys), data=directory).relations["buy"]


def assert_same_output(study, directory, keys):
    mrbfa.run(make_spec("one.csv", **keys), data=study, out=directory / "one")
    result = mrbfa.run(make_spec("many", **keys), data=study, out=directory / "many")
    assert read_results(directory / "many") == read_results(directory / "one")
    actual, expected = (read_directory(directory / name) for name in ("many", "one"))
    assert len(names := [name for name in expected if name.endswith(".csv")]) > 2
    assert {name: actual[name] for name in names} == {name: expected[name] for name in names}
    return result.analysis.relations["buy"]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_blocks_give_the_output_of_one_file(study, tmp_path, monkeypatch, case):
    use_small_blocks(monkeypatch)
    relation = assert_same_output(study, tmp_path, CASES[case])
    assert isinstance(relation.pairs.incidence, BlockMatrix) == (case not in ("listed", "induced"))
    assert len(relation.link_result.links) or case in ("listed", "induced")


@pytest.mark.slow
def test_small_relation_is_held_in_memory(study, tmp_path):
    relation = assert_same_output(study, tmp_path, {})
    assert not isinstance(relation.pairs.incidence, BlockMatrix)
    assert relation.link_result.findings


@pytest.mark.slow
def test_leaked_pairs_are_detected_in_blocks(study, tmp_path, monkeypatch):
    use_small_blocks(monkeypatch)
    keys = {"file": "one.csv", "layout": "pairs", "pair": ["person", "item"], "columns": {}}
    keys |= {"where": {"year": 2020}, "factorize": {"max_factors": 5}}
    relation = assert_same_output(
        study, tmp_path, {"people": keys, "relation": {"unknown": "skip"}}
    )
    assert relation.link_result.leaked_items is not None


@pytest.mark.parametrize(
    "keys", [{"relation": LISTED}, {"link": {"approach": "induced"}}], ids=["listed", "induced"]
)
def test_setting_that_needs_memory_is_refused_above_the_limit(study, monkeypatch, keys):
    monkeypatch.setattr(alignment, "MAX_LOADED_PAIRS", 1000)
    with pytest.raises(mrbfa.MrbfaError, match="1,000") as caught:
        mrbfa.check(make_spec("many/*", **keys), data=study)
    assert caught.value.codes == ["too_many_pairs"]


def test_directory_is_read_recursively_without_metadata(tmp_path):
    files = {
        "d/year=1/a.csv": "who,what\nAnn,tea\n",
        "d/year=2/a.csv": "who;what\nBob;milk\nAnn;tea\n",
        "d/header_only.csv": "who,what\n",
    }
    files |= dict.fromkeys(["d/_temporary/a.csv", "d/.a.csv", "d/README.txt"], "x,y\nEve,gin\n")
    for location in ("d", str(tmp_path / "d")):
        relation = read_relation(tmp_path, files, file=location)
        assert relation.context.attributes == ("tea", "milk")
        entry = relation.ledger.entries[0]
        assert (entry.title, entry.rows, entry.repeated) == ("d (3 files)", 3, 1)


def test_preview_shows_the_first_file(study):
    preview = build_preview(SourceSpec.parse({"file": "many"}), study, ignore_progress)
    assert {row[-1] for row in preview.rows} == {"2020"}


def test_file_name_with_brackets_is_not_a_pattern(tmp_path):
    files = {"a[1].csv": "who,what\nAnn,tea\n", "a1.csv": "who,what\nBob,gin\n"}
    assert read_relation(tmp_path, files, file="a[1].csv").context.attributes == ("tea",)


def test_file_of_denied_pairs_is_not_read_as_ones(tmp_path):
    files = {"a.csv": "who,what,granted\nAnn,tea,yes\n", "b.csv": "who,what,granted\nBob,tea,no\n"}
    with pytest.raises(mrbfa.MrbfaError) as caught:
        read_relation(tmp_path, files)
    assert caught.value.codes == ["unread_value_column"]
    assert read_relation(tmp_path, files, value="granted").context.ones == 1


def test_case_is_folded_across_files(tmp_path):
    files = {"a.csv": "who,what\nAnn,Tea\n", "b.csv": "who,what\nANN,tea\nBob,TEA\n"}
    relation = read_relation(tmp_path, files, case="fold")
    assert (relation.context.attributes, relation.context.ones) == (("Tea",), 2)
    assert relation.ledger.entries[0].repeated == 1


@pytest.mark.parametrize(
    ("second_file", "keys", "code", "line"),
    [
        ("who,what,ok\nBob,tea,yes\nAnne,tea,no\n", {}, "unknown_name", 3),
        ("who,what,ok\nBob,Tea,yes\n", {}, "ambiguous_case", 2),
        ("who,what,ok\nBob,tea,yes\nAnn,tea,no\n", {}, "conflicting_values", None),
        ("what,who,ok\ntea,Bob,yes\n", {}, "inconsistent_headings", None),
        ("who,what,ok\nBob,tea,yes\n,tea,no\n", {}, "missing_id", 3),
    ],
)
def test_error_names_its_file(tmp_path, second_file, keys, code, line):
    # Eleven files make groups of two, and b.csv is the second file of the fifth.
    names = [*(f"a{index}.csv" for index in range(9)), "c.csv"]
    files = dict.fromkeys(names, "who,what,ok\nAnn,tea,yes\n") | {"b.csv": second_file}
    with pytest.raises(mrbfa.MrbfaError) as caught:
        read_relation(tmp_path, files, value="ok", **keys)
    problem = caught.value.problems[0]
    assert (problem.code, problem.file, problem.line) == (code, str(tmp_path / "b.csv"), line)


@pytest.mark.parametrize(
    ("keys", "code", "expected_text"),
    [
        ({"file": "*.tsv"}, "file_not_found", "*.tsv"),
        ({"layout": "baskets"}, "inapplicable_layout", "baskets"),
        ({"where": {"what": "teas"}}, "unknown_where_value", "teas"),
        ({"where": {"year": 2020}}, "unknown_column", "b.csv"),
        ({"file": "b.csv", "where": {"year": 2020}}, "unknown_column", "year"),
    ],
)
def test_spec_error_is_reported(tmp_path, keys, code, expected_text):
    files = {"a.csv": "who,what,year\nAnn,tea,2020\n", "b.csv": "who,what\nBob,tea\n"}
    with pytest.raises(mrbfa.MrbfaError) as caught:
        read_relation(tmp_path, files, **keys)
    assert caught.value.codes == [code]
    assert expected_text in str(caught.value)


@pytest.mark.parametrize("location", ["../*.csv", "data", "data/*.csv", "*/../../*.csv"])
def test_pattern_cannot_leave_the_root(tmp_path, location):
    write_files(tmp_path, dict.fromkeys(["outside.csv", "root/data/a.csv"], "who,what\nAnn,tea\n"))
    (root := tmp_path / "root").joinpath("data/b.csv").symlink_to(tmp_path / "outside.csv")
    with pytest.raises(mrbfa.MrbfaError) as caught:
        mrbfa.check(make_minimal_spec(file=location), data=root, root=root)
    assert caught.value.codes == ["outside_directory"]


@pytest.mark.slow
def test_cache_and_provenance_follow_the_files(tmp_path, monkeypatch):
    use_small_blocks(monkeypatch)
    cache, reused_actions = MemoryCache(10**7), []

    class Listener(mrbfa.TaskListener):
        def on_finish(self, task_id, is_reused):
            reused_actions.extend([task_id.action] * is_reused)

    def run_spec():
        reused_actions.clear()
        return mrbfa.run(make_minimal_spec(), data=tmp_path, cache=cache, listener=Listener())

    write_files(tmp_path, {"a.csv": "who,what\nAnn,tea\nBob,gin\n"})
    assert len(run_spec().analysis.relations["buy"].link_result.links) == 2
    run_spec()
    assert "link" in reused_actions
    write_files(tmp_path, {"b.csv": "who,what\nBob,tea\n"})
    analysis = run_spec().analysis
    assert len(analysis.relations["buy"].link_result.links) == 3
    assert list(analysis.inputs) == ["a.csv", "b.csv"]
    assert tmp_path / "b.csv" in mrbfa.list_inputs(make_minimal_spec(), data=tmp_path)


def test_temporary_files_live_as_long_as_the_result(tmp_path, monkeypatch):
    use_small_blocks(monkeypatch)
    (spill := tmp_path / "spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spill))
    relation = read_relation(tmp_path, {"a.csv": "who,what\nAnn,tea\n"})
    gc.collect()
    assert list(spill.iterdir()) == [relation.context.incidence.directory.path]
    del relation
    gc.collect()
    assert not list(spill.iterdir())
    spill.rmdir()
    with pytest.raises(mrbfa.MrbfaError, match="TMPDIR") as caught:
        read_relation(tmp_path, {})
    assert caught.value.codes == ["spill_failed"]
