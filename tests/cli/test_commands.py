import json
import webbrowser

import pytest

from mrbfa.pipeline import compute_tasks
from tests.support import PAPER_DIRECTORY, copy_paper_example, read_directory

SPEC = PAPER_DIRECTORY / "restaurants.yaml"


def test_run_writes_default_directory_and_prints_summary(command, tmp_path):
    result = command("run", SPEC)
    assert result.status == 0
    assert "likes: 39 links among 85 combinations of factors" in result.out
    assert "dining: 35 relational factors" in result.out
    assert "report.html" in read_directory(tmp_path / "reports" / "restaurants")


def test_rerun_lists_reused_tasks(command):
    assert "Reused" not in command("run", SPEC).out
    output = command("run", SPEC, "--set", "relations.likes.link.alpha=0.6").out
    assert "factorize cuisines, people, restaurants; link cooks." in output
    assert "Computed: link likes; join dining." in output
    assert "Reused" not in command("run", SPEC, "--no-cache").out


def test_quiet_prints_nothing(command):
    result = command("run", SPEC, "--quiet")
    assert (result.status, result.out, result.err) == (0, "", "")


def test_open_passes_report_to_browser(command, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda address: opened.append(address) or True)
    command("run", SPEC, "--open", "--out", "my report")
    assert opened == [(tmp_path / "my report" / "report.html").as_uri()]


def test_data_option_sets_base_directory(command, tmp_path):
    (tmp_path / "s.yaml").write_text(SPEC.read_text())
    assert command("run", "s.yaml").status == 2
    assert command("run", "s.yaml", "--data", PAPER_DIRECTORY).status == 0


def test_empty_result_prints_nearest_misses(command):
    out = command("run", SPEC, "--set", "link={approach: significant}").out
    assert "likes: 0 links" in out
    assert "Nearest misses" in out
    assert "dining: 0 relational factors\n  " in out


def test_invalid_input_keeps_earlier_output(command, tmp_path):
    spec = copy_paper_example(tmp_path)
    command("run", spec, "--out", "out")
    before = read_directory(tmp_path / "out")
    spec.with_name("likes.csv").write_text("person,beef\nAdm,x\n")
    result = command("run", spec, "--out", "out")
    assert result.status == 2
    assert "'Adam'" in result.err
    assert read_directory(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run", PAPER_DIRECTORY / "restaurant.yaml"], "restaurants.yaml"),
        (["run", PAPER_DIRECTORY], PAPER_DIRECTORY.name),
        (["run", SPEC, "--out", SPEC], SPEC.name),
        (["run", SPEC, "--jobs", "0"], "--jobs"),
        (["run", SPEC, "--set", "factorize={method: given, factors: [[mael]]}"], "'male'"),
        (["factorize", "none.csv"], "none.csv"),
        (
            ["factorize", PAPER_DIRECTORY / "men.csv", "--max-factors", "0"],
            "--max-factors: ",
        ),
        (["diff", PAPER_DIRECTORY, PAPER_DIRECTORY], "results.json"),
        (["diff", SPEC, SPEC], SPEC.name),
    ],
)
def test_user_errors_exit_with_status_2(command, arguments, expected):
    result = command(*arguments)
    assert result.status == 2
    assert expected in result.err
    assert "Traceback" not in result.err


def test_internal_error_prints_traceback(command, monkeypatch):
    monkeypatch.setattr(compute_tasks, "join_links", lambda *_, **__: 1 / 0)
    result = command("run", SPEC)
    assert result.status == 3
    assert "ZeroDivisionError" in result.err


@pytest.mark.slow
@pytest.mark.parametrize("method", ["grecond", "minimal"])
@pytest.mark.parametrize(
    ("text", "factors"),
    [
        ("id,a,b\n", 0),
        ("id,a\nx,1\n", 1),
        ("id,a\nx,0\n", 0),
        ("id,a,b\nx,1,1\ny,1,1\n", 1),
        ("id,a,b\nx,1,\ny,,\n", 1),
    ],
    ids=["no rows", "one cell", "one zero", "all ones", "empty row and column"],
)
def test_edge_case_tables_produce_report(command, tmp_path, method, text, factors):
    (tmp_path / "t.csv").write_text(text)
    (tmp_path / "s.yaml").write_text(
        f"version: 1\nfactorize: {{method: {method}}}\nlink: {{approach: significant}}\n"
        "tables: {t: {file: t.csv}, u: {file: t.csv}}\nrelations:\n"
        "  r: {from: t, to: u, type: object-attribute, file: t.csv, link: {approach: wide}}\n"
        "  s: {from: t, to: u, type: object-object, same: true}\n"
    )
    result = command("run", "s.yaml")
    assert result.status == 0, result.err
    results = json.loads((tmp_path / "reports/s/results.json").read_text())
    assert len(results["tables"]["t"]["factors"]) == factors


def test_single_column_file_is_one_error_and_inline_table_is_valid(command, tmp_path):
    (tmp_path / "t.csv").write_text("id\nx\n")
    (tmp_path / "s.yaml").write_text("version: 1\ntables: {t: {file: t.csv}, u: {file: t.csv}}")
    result = command("run", "s.yaml")
    assert (result.status, result.err.count("`separator`")) == (2, 1)
    (tmp_path / "s.yaml").write_text("version: 1\ntables: {t: {rows: {x: []}}}")
    assert (
        "0 factors cover all 0 filled cells in 1 object × 0 attributes"
        in command("run", "s.yaml").out
    )


def test_check_prints_ledger_and_plan_and_writes_nothing(command, tmp_path):
    result = command("check", SPEC)
    assert result.status == 0
    assert "Table people: 7 objects × 5 attributes, 14 filled cells" in result.out
    assert "UTF-8" in result.out.upper()
    assert "6. join dining" in result.out
    assert not list(tmp_path.iterdir())


def test_factorize_prints_factors_and_writes_report(command, tmp_path):
    result = command(
        "factorize", PAPER_DIRECTORY / "cuisines.csv", "--max-factors", 2, "--out", "out"
    )
    assert "1. 'vegetable', 'fish', 'beef', 'pork', 'poultry'" in result.out
    assert "3. " not in result.out
    assert "report.html" in read_directory(tmp_path / "out")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "factors"), [("mushroom", 120), ("americas_large", 540)])
def test_public_matrices_from_spec(command, tmp_path, public_data, name, factors):
    (tmp_path / "s.yaml").write_text(f"version: 1\ntables: {{t: {{file: {name}.dat.gz}}}}")
    result = command("run", "s.yaml", "--data", public_data / "matrices")
    assert f"t: {factors} factors cover all" in result.out


def test_user_text_is_escaped_in_terminal(command, tmp_path):
    (tmp_path / "t.csv").write_text("id,[red],a\x1b[2Jb\n{{7*7}},x,x\n")
    out = command("factorize", "t.csv").out
    assert "'[red]', 'a\\x1b[2Jb'" in out
    assert "'{{7*7}}'" in out


def test_cache_show_and_clear(command):
    command("run", SPEC)
    # 13 tasks, three steps of each of two links, and the hash of memberships.csv.
    assert "20 entries" in command("cache").out
    assert "Cleared 20 entries" in command("cache", "clear").out
    assert "0 entries" in command("cache").out


def test_verbose_logs_tasks_for_that_command_only(command):
    assert "read table people: finished in" in command("check", SPEC, "--verbose").err
    assert command("check", SPEC).err == ""


def test_factorize_suggests_a_spec_for_cell_errors_only(command, tmp_path):
    (tmp_path / "t.csv").write_text("id,a,b\nx,1,maybe\ny,0,1\n")
    assert "mrbfa init t.csv" in command("factorize", "t.csv").err
    assert "mrbfa init" not in command("factorize", "t.csv", "--coverage", "2").err
