import pytest

import mrbfa
from mrbfa.core.errors import MrbfaError
from mrbfa.narrative.differences import describe_difference
from mrbfa.results.diff import compare_documents
from mrbfa.results.document import read_document
from tests.results.tables import write_noisy_table
from tests.support import PAPER_DIRECTORY, ROOT, make_inline_spec

STORED_DIRECTORY = ROOT / "tests" / "stored" / "format_1"


@pytest.fixture(scope="module")
def paper():
    return mrbfa.run(PAPER_DIRECTORY / "restaurants.yaml").document


def rerun_paper(paper, **keys):
    return mrbfa.run(paper.provenance.spec | keys, data=PAPER_DIRECTORY).document


def describe_changes(old, new):
    return describe_difference(compare_documents(old, new))


def test_equal_runs_have_no_difference(paper):
    assert describe_changes(paper, paper) == {}


def test_changed_setting_and_removed_links(paper):
    stricter = rerun_paper(paper, link={"approach": "alpha", "alpha": 0.9})
    lines = describe_changes(paper, stricter)
    assert lines["settings"] == ["link.alpha: 0.5 → 0.9"]
    assert any(
        "link removed: people.3 ('female') → cuisines.2" in x for x in lines["relation likes"]
    )
    assert lines["join dining"][0].startswith("count: 35 → ")
    assert "table people" not in lines
    assert describe_changes(stricter, paper)["relation likes"][-1].startswith("link added")


def test_factors_match_by_content_not_by_number(paper):
    factors = [["Asian"], ["European"], ["female"], ["American"], ["male"]]
    people = {"file": "people.csv", "factorize": {"method": "given", "factors": factors}}
    reordered = rerun_paper(paper, tables=paper.provenance.spec["tables"] | {"people": people})
    [(section, [change])] = compare_documents(paper, reordered).results.items()
    assert (section, change.code) == (("table", "people"), "renumbered")


def test_factor_that_changed_on_both_sides_still_matches():
    documents = []
    for name, size in (("a", 6), ("b", 7)):
        rows = {f"o{i}": [f"a{j}" for j in range(size)] for i in range(size)}
        documents.append(mrbfa.run(make_inline_spec(rows | {f"only in {name}": [name]})).document)
    changed, removed, added = describe_changes(*documents)["table t"][-3:]
    assert changed.endswith("gained objects 'o6'; gained attributes 'a6'")
    assert (removed, added) == ("factor removed: t.2 ('a')", "factor added: t.2 ('b')")


@pytest.mark.slow
def test_stored_format_1_equals_a_new_run():
    """Users keep such files. Never regenerate this one: migrate the reader."""
    document = mrbfa.run(STORED_DIRECTORY / "spec.yaml").document
    difference = compare_documents(read_document(STORED_DIRECTORY), document)
    assert (difference.results, difference.settings, difference.inputs) == ({}, [], [])
    assert "are not compared" in describe_difference(difference)["note"][0]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (None, "results_unreadable"),
        ('{"format": 99}', "results_format_unsupported"),
        ('{"format": 1}', "results_invalid"),
        ('{"format": 1, "tab', "results_invalid"),
    ],
)
def test_unusable_results_give_an_error(tmp_path, content, code):
    if content:
        (tmp_path / "results.json").write_text(content)
    with pytest.raises(MrbfaError) as error:
        read_document(tmp_path)
    assert error.value.codes == [code]


def test_findings_are_compared(paper):
    stricter = rerun_paper(paper, link={"approach": "alpha", "alpha": 0.9})
    changes = compare_documents(paper, stricter).results["relation", "likes"]
    removed = {
        change.parameters["text"]
        for change in changes
        if (change.code, change.parameters.get("action")) == ("finding", "removed")
    }
    old_texts, new_texts = (
        {item.text for item in run.findings if item.relation == "likes"}
        for run in (paper, stricter)
    )
    assert removed == old_texts - new_texts != set()


@pytest.mark.slow
def test_approximate_factors_of_another_sample_match_by_attributes(tmp_path):
    old, new = (
        mrbfa.run(write_noisy_table(tmp_path / "t.csv", seed, prefix)).document
        for seed, prefix in enumerate("ab")
    )
    first, *others = new.tables["t"].factors
    factors = [first.model_copy(update={"intent": first.intent[1:]}), *others]
    new.tables["t"] = new.tables["t"].model_copy(update={"factors": factors})
    changes = compare_documents(old, new).results["table", "t"]
    assert [item.parameters["action"] for item in changes if item.code == "factor"] == [
        "changed"
    ] * 3


def test_removed_column_lists_no_default_setting(tmp_path):
    (tmp_path / "t.csv").write_text("id,job,site\na,cook,York\nb,pilot,Leeds")
    table = {"file": "t.csv", "layout": "records"}
    old, new = (
        mrbfa.run({"version": 1, "tables": {"t": table | {"columns": columns}}}, data=tmp_path)
        for columns in ({"job": "nominal", "site": "nominal"}, {"job": "nominal"})
    )
    assert describe_changes(old.document, new.document)["settings"] == [
        'tables.t.columns.site.scale: "nominal" → none'
    ]
