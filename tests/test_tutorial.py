"""The tutorial's commands and edits, done as written, give the output that it quotes."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from openpyxl import load_workbook

from mrbfa.cli import run_command_line
from tests.support import ROOT

PAGE = (ROOT / "docs/getting-started/tutorial.md").read_text()
WORKBOOK = ROOT / "docs/getting-started/tutorial/club.xlsx"


def apply_diff(text, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != prefix) for prefix in "+-")
    assert text.count(old) == 1
    return text.replace(old, new)


@pytest.mark.slow
def test_tutorial_commands_print_quoted_output(tmp_path, monkeypatch, capsys):
    shutil.copy(WORKBOOK, tmp_path)
    monkeypatch.chdir(tmp_path)
    spec, statuses, output = Path("analysis.yaml"), [], []
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE):
        if kind == "sh":
            statuses.append(run_command_line(shlex.split(block)[1:]))
            output = "".join(capsys.readouterr()).splitlines()
        elif kind == "text":
            quoted = block.splitlines()
            assert [line for line in output if line in quoted] == quoted, "\n".join(output)
        elif kind == "yaml":
            assert spec.read_text().endswith(block)
        else:
            spec.write_text(apply_diff(spec.read_text(), block))
    assert statuses == [0, 0, 0, 0, 2, 0]
    assert "Students" in Path("reports/analysis/report.html").read_text()


def test_workbook_matches_generator_and_page():
    generated = runpy.run_path(str(WORKBOOK.with_name("make_club.py")))["generate_sheets"]()
    stored = {sheet.title: list(map(list, sheet.values)) for sheet in load_workbook(WORKBOOK)}
    assert stored == generated
    for row in (row for rows in stored.values() for row in rows[:3]):
        assert " ".join(f"| {cell}" if cell else "|" for cell in row) + " |" in PAGE
