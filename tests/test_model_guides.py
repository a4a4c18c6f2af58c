"""The commands of the guides to stored models, run on their synthetic workflows."""

import csv
import re
import shlex
import shutil
from pathlib import Path

import pytest

import mrbfa
from mrbfa.cli import run_command_line
from tests.support import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture
def run_guide(tmp_path, monkeypatch):
    def run_commands(page):
        """Run the page's shell blocks in a copy of the workflows, and return the exit statuses."""
        shutil.copytree(
            ROOT / "workflows", tmp_path / "workflows", ignore=shutil.ignore_patterns("reports")
        )
        text, statuses = (ROOT / "docs" / "guide" / page).read_text(), []
        for line in "".join(
            re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
        ).splitlines():
            command, *arguments = shlex.split(line)
            if command == "cd":
                monkeypatch.chdir(tmp_path / arguments[0])
            else:
                statuses.append(run_command_line(arguments))
        return statuses

    return run_commands


def read_rows(path, *columns):
    with Path(path).open(encoding="utf-8-sig") as stream:
        return [tuple(row[column] for column in columns) for row in csv.DictReader(stream)]


def test_access_review_from_month_to_month(run_guide, capsys):
    assert run_guide("access-review.md") == [0, 0, 1]
    january, february = (
        mrbfa.load_results(f"reports/{month}").tables["accounts"]
        for month in ("january", "february")
    )
    rules = [set(factor.rule.attributes) for factor in january.factors]
    departments = ("finance", "sales", "engineering", "support", "personnel")
    expected = [set(), {"title=manager"}, *({f"department={name}"} for name in departments)]
    expected += [{"department=finance", f"title={title}"} for title in ("clerk", "manager")]
    assert sorted(map(sorted, rules)) == sorted(map(sorted, expected))
    review = read_rows("reports/january/review.csv", "action", "object", "attribute")
    assert review[0] == ("revoke", "U007", "payments.approve")
    assert 28 <= sum(action == "revoke" for action, _, _ in review) <= 34
    titles = dict(read_rows("january_staff.csv", "account", "title"))
    assert all(
        titles[name] != "specialist"
        for action, name, grant in review
        if action == "add" and "payments" in grant
    )
    assert [(f.id, f.name, set(f.intent)) for f in february.factors] == [
        (f.id, f.name, set(f.intent)) for f in january.factors
    ]
    assert [violation.objects for violation in february.violations] == [["U020"]]
    output = capsys.readouterr().out
    assert re.search(r"\(Sales\): lost objects 'U012'", output)
    assert re.search(r"violation new: 'U020'.*\n(.*\n)*.*violation gone: 'U007'", output)


def test_new_respondents_join_their_planted_segments(run_guide, capsys):
    assert run_guide("segments.md") == [0, 0]
    table = mrbfa.load_results("reports/new_respondents").tables["cyclists"]
    names = ["Commuters", "Racers", "Families"]
    assert sorted(factor.name for factor in table.factors) == sorted(names)
    actual = {member: factor.name for factor in table.factors for member in factor.extent}
    # A respondent with too many random answers is in no segment.
    assert actual.items() <= {f"N{index + 1:02}": names[index % 3] for index in range(12)}.items()
    assert len(actual) >= 11
    assert "'bike=BMX'" in capsys.readouterr().out
