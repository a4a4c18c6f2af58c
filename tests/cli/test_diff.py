import pytest

from tests.support import ROOT, copy_paper_example

STORED_DIRECTORY = ROOT / "tests" / "stored" / "format_1"


@pytest.fixture
def spec(command, tmp_path):
    command("run", path := copy_paper_example(tmp_path), "--out", "a")
    return path


def replace_in_file(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_equal_runs_exit_with_status_0(command, spec):
    assert command("diff", "a", "a/results.json").status == 0
    assert command("verify", spec, "a").status == 0


def test_changed_setting_lists_removed_links(command, spec):
    command("run", spec, "--out", "b", "--set", "link.alpha=0.9")
    result = command("diff", "a", "b", "--all")
    assert result.status == 1
    assert "link.alpha: 0.5 → 0.9" in result.out
    assert "link removed: people.3 ('female') → cuisines.2 (" in result.out
    assert "count: 35 → " in result.out
    assert "factor added" not in result.out
    assert "link added" in command("diff", "b", "a").out


def test_changed_input_lists_changed_factors(command, spec):
    replace_in_file(spec.with_name("people.csv"), "Adam,,,x,x,", "Adam,x,,,x,")
    result = command("verify", spec, "a")
    assert result.status == 1
    assert "people.csv changed" in result.out
    assert "('European'): gained objects 'Adam'" in result.out
    assert "('American'): lost objects 'Adam'" in result.out


def test_verify_fails_only_on_different_results(command, spec, tmp_path):
    replace_in_file(spec, "title: Who", "title: Whoever")
    result = command("verify", spec, "a")
    assert (result.status, "title: " in result.out) == (0, True)
    replace_in_file(tmp_path / "a" / "results.json", '"ratio":0.5,', '"ratio":0.6,')
    assert command("verify", spec, "a").status == 1


def test_newer_format_is_rejected(command, spec, tmp_path):
    replace_in_file(tmp_path / "a" / "results.json", '"format": 1', '"format": 2')
    result = command("diff", "a", "a")
    assert (result.status, "Upgrade mrbfa" in result.err) == (2, True)


def test_stored_format_1_sample_opens(command):
    """Users keep such files. Never write this one again: migrate the reader."""
    assert command("verify", STORED_DIRECTORY / "spec.yaml", STORED_DIRECTORY).status == 0
    command("run", STORED_DIRECTORY / "spec.yaml", "--out", "now")
    assert "No differences in factors" in command("diff", STORED_DIRECTORY, "now").out
    changed = command(
        "verify", STORED_DIRECTORY / "spec.yaml", STORED_DIRECTORY, "--set", "link.alpha=1"
    )
    assert (changed.status, "link removed" in changed.out) == (1, True)
