"""The `mrbfa init` command."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from openpyxl.worksheet._reader import WorkSheetParser

from tests.support import DEMO_SPEC, PAPER_DIRECTORY, ROOT, read_directory


def parse_next_command(outcome):
    words = shlex.split(outcome.out.splitlines()[-1])
    assert words[:2] == ["Next:", "mrbfa"]
    return [word for word in words[2:] if word != "--open"]


def test_printed_command_runs_and_draft_is_relocatable(command):
    shutil.copytree(PAPER_DIRECTORY, "a/my data")
    inputs = [f"a/my data/{name}.csv" for name in ("women", "men", "seeks")]
    outcome = command("init", *inputs, "--out", "a/new specs/it's.yaml")
    assert outcome.status == 0
    assert "Relation seeks: 11 pairs, from women to men" in outcome.out
    assert command(*parse_next_command(outcome)).status == 0
    Path("a").rename("b")
    assert command("check", "b/new specs/it's.yaml").status == 0


@pytest.mark.slow
def test_printed_command_runs_example(command):
    outcome = command("init", "--example")
    assert read_directory(Path("example")) == read_directory(DEMO_SPEC.parent)
    assert "Findings" in command(*parse_next_command(outcome)).out


@pytest.mark.parametrize("argument", ["--example", PAPER_DIRECTORY / "men.csv"])
def test_existing_path_is_not_overwritten(command, argument):
    Path("existing").write_text("kept")
    Path("link").symlink_to("nowhere")
    for output_path in ("existing", "link", "existing/below"):
        outcome = command("init", argument, "--out", output_path)
        assert (outcome.status, "--out" in outcome.err) == (2, True)
    assert Path("existing").read_text() == "kept"
    assert not Path("nowhere").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--example"),
        (["names.csv", "--example"], "--example"),
        (["nmes.csv"], "Did you mean 'names.csv'?"),
        (["names.csv"], "no table to find groups in"),
        (["cut.xlsx"], "cut.xlsx"),
        (["directory"], "contain no table"),
        (["many"], "200"),
    ],
)
def test_error_writes_no_spec(command, arguments, message):
    Path("names.csv").write_text("id,name\n1,a\n2,b\n")
    Path("cut.xlsx").write_bytes(b"PK\x03\x04")
    for directory in ("directory", "many"):
        Path(directory).mkdir()
    for number in range(201):
        Path(f"many/{number}.csv").touch()
    outcome = command("init", *arguments)
    assert outcome.status == 2
    assert message in outcome.err
    assert not Path("analysis.yaml").exists()


def test_unreadable_file_is_reported_and_skipped(command):
    Path("bad.csv").write_text('id,a\n1,"x\n')
    outcome = command("init", PAPER_DIRECTORY / "men.csv", "bad.csv")
    assert outcome.status == 0
    assert "Left out bad: bad.csv:2: " in outcome.out
    assert "# Left out bad" in Path("analysis.yaml").read_text()


def test_invalid_draft_is_kept_and_errors_reported(command):
    Path("went.csv").write_text("user_id,shop\n7,s\n1.2E+11,s\n7,t\n1.2E+11,t\n")
    outcome = command("init", "went.csv")
    assert outcome.status == 2
    assert "went.csv:3" in outcome.err
    assert "mrbfa check analysis.yaml" in outcome.err
    assert Path("analysis.yaml").exists()


def test_workbook_rows_are_parsed_once(command, monkeypatch):
    parse_row, parsed_rows = WorkSheetParser.parse_row, []

    def record_row(parser, row):
        parsed_rows.append(row)
        return parse_row(parser, row)

    monkeypatch.setattr(WorkSheetParser, "parse_row", record_row)
    assert command("init", ROOT / "docs/getting-started/tutorial/club.xlsx").status == 0
    row_count = 241 + 480
    assert row_count <= len(parsed_rows) < 1.1 * row_count


@pytest.mark.slow
def test_cli_import_does_not_load_inference():
    code = "import sys, mrbfa.cli; sys.exit(any('mrbfa.inference' in name for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
