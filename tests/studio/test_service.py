import signal
import subprocess

import httpx
import pytest

import mrbfa
from mrbfa.factors.registry import METHODS
from mrbfa.spec.settings import FactorizeSpec
from tests.support import MRBFA_COMMAND, read_directory, run_mrbfa

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("prefix", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_form_edit_changes_one_value_and_undo_restores_bytes(studio, spec_path, prefix, newline):
    original = (prefix + spec_path.read_text().replace("\n", newline)).encode()
    spec_path.write_bytes(original)
    spec_path.chmod(0o640)
    studio.edit("set_values", changes=[[["link", "alpha"], "0.6"]])
    assert spec_path.read_bytes() == original.replace(b"0.50", b"0.6")
    assert spec_path.stat().st_mode & 0o777 == 0o640
    assert studio.edit("step_history", step="undo")["canRedo"]
    assert spec_path.read_bytes() == original
    studio.edit("step_history", step="redo")
    assert b"0.6" in spec_path.read_bytes()


def test_changed_choice_removes_keys_that_lose_their_effect(studio):
    state = studio.edit("set_values", changes=[[["link", "approach"], "wide"]])
    assert (state["data"]["link"], state["problems"]) == ({"approach": "wide"}, [])


def test_error_has_key_path_and_line(studio):
    [problem] = studio.edit("set_values", changes=[[["link", "alpha"], "2"]])["problems"]
    assert (problem["path"], problem["line"]) == (["link", "alpha"], 3)


def test_outside_edit_is_never_overwritten(studio, spec_path):
    revision = studio.edit("set_values", changes=[[["title"], "mine"]])["revision"]
    spec_path.write_text(theirs := spec_path.read_text().replace("mine", "them"))
    studio.call("save_text", 409, revision=revision, text="version: 1")
    studio.call("set_values", 409, revision=revision, changes=[[["seed"], "1"]])
    studio.call("step_history", 409, revision=revision)
    assert studio.edit("step_history")["data"]["title"] == "them"
    assert spec_path.read_text() == theirs


def test_restart_keeps_invalid_text_and_results(studio, start_studio):
    studio.run_to_end()
    text = studio.get_spec_state()["text"] + "relations: ["
    studio.edit("save_text", text=text)
    restarted = start_studio()
    assert restarted.get_spec_state()["text"] == text
    assert len(restarted.call("get_results")["factors"]["people"]) == 2


def test_output_equals_that_of_the_run_command(studio, spec_path, tmp_path):
    studio.run_to_end()
    studio.edit("set_values", changes=[[["tables", "people", "names", "Ayes"], ["a"]]])
    assert studio.run_to_end()["status"] == "finished"
    assert "Ayes" in str(studio.call("get_results")["changes"])
    assert run_mrbfa("run", spec_path, "--out", tmp_path / "out").returncode == 0
    assert read_directory(tmp_path / "out") == read_directory(studio.directory / "reports/analysis")


def test_new_draft_leaves_existing_spec_unchanged(studio, spec_path):
    original = spec_path.read_text()
    assert studio.call("draft_spec", files=["people.csv"])["name"] == "analysis-2.yaml"
    assert spec_path.read_text() == original


def test_preview_and_name_counts(tmp_path):
    ages = "".join(f"p{index},{20 + index},{'ab'[index < 5]}\n" for index in range(24))
    (tmp_path / "people.csv").write_text(f"id,age,job\n{ages}p24,,a\n")
    (tmp_path / "visits.csv").write_text("who,what\np1,job=a\np1,job=b\nP2,job=a\nnobody,job=a\n")
    preview = mrbfa.preview_source({"file": "people.csv"}, data=tmp_path)
    _, age, job = preview.columns
    assert (preview.row_count, preview.rows[0]) == (25, ("p0", "20", "b"))
    assert (age.histogram, age.bounds, age.blank_count) == ((2,) * 12, (20, 43), 1)
    assert job.values == (("a", 20), ("b", 5))
    table = {"file": "people.csv", "layout": "records", "columns": {"job": "nominal"}}
    who, what = mrbfa.count_matching_names({"file": "visits.csv"}, table, data=tmp_path)
    assert (who.side, who.match_count, who.name_count) == ("object", 2, 3)
    assert (who.unmatched, what.side, what.match_count) == (("nobody",), "attribute", 2)


def test_command_prints_address_serves_and_stops_on_sigint(spec_path):
    command = [*MRBFA_COMMAND, "studio", spec_path, "--no-open"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            url = next(line for line in process.stdout if line.startswith("http")).strip()
            assert httpx.get(url, trust_env=False, timeout=120).status_code == 200
            second = run_mrbfa("studio", "--no-open", "--port", httpx.URL(url).port)
            assert (second.returncode, "--port" in second.stderr) == (2, True)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()


def test_changes_span_all_runs_since_results_were_last_shown(studio):
    studio.run_to_end()
    assert studio.call("get_results")["changes"] is None
    for key in ("title", "description"):
        studio.edit("set_values", changes=[[[key], f"new {key}"]])
        studio.run_to_end()
    for _ in range(2):
        changes = str(studio.call("get_results")["changes"])
        assert "new title" in changes
        assert "new description" in changes
        studio.run_to_end()


def test_form_schema_has_every_key_of_the_models(studio):
    definitions = studio.call("get_schema")["$defs"]
    assert definitions["FactorizeSpec"]["properties"].keys() == FactorizeSpec.model_fields.keys()
    assert definitions["FactorizeSpec"]["properties"]["method"]["keysByChoice"].keys() == set(
        METHODS
    )
