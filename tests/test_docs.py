"""The docs' examples run, their links resolve, and generated files are current."""

import doctest
import json
import re
import shlex
import shutil
from dataclasses import replace

import jsonschema
import pytest
import yaml

import mrbfa
from docs.reference.generate import render_pages
from mrbfa.cli import run_command_line
from mrbfa.results.document import read_document
from tests.support import DEMO_SPEC, PAPER_DIRECTORY, ROOT, read_directory

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
REGENERATE_ADVICE = "run `make generated`"


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def workflows_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "workflows", tmp_path / "workflows")
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_python_examples_run(workflows_copy):
    results = doctest.testfile(str(ROOT / "docs/guide/python.md"), module_relative=False)
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("page", ["commands.md", "paper.md"])
@pytest.mark.slow
def test_command_examples_run(workflows_copy, page):
    lines = "".join(find_code_blocks(ROOT / "docs/guide" / page, "sh")).splitlines()
    assert {run_command_line(shlex.split(line)[1:]) for line in lines} == {0}


def test_readme_spec_runs_on_demo_data(tmp_path):
    [text] = find_code_blocks(ROOT / "README.md", "yaml")
    (tmp_path / "s.yaml").write_text(text)
    assert mrbfa.run(tmp_path / "s.yaml", data=DEMO_SPEC.parent).relations["visits"].links


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
    if page.name != "README.md":
        assert f"({page.relative_to(ROOT).as_posix()})" in (ROOT / "README.md").read_text()


@pytest.mark.parametrize(("name", "options"), [("spec", []), ("results", ["--results"])])
def test_schemas_are_current(capsys, name, options):
    run_command_line(["schema", *options])
    assert capsys.readouterr().out == (ROOT / f"schemas/{name}.schema.json").read_text(), (
        REGENERATE_ADVICE
    )


@pytest.mark.slow
def test_schema_accepts_workflows_and_has_help_for_every_key():
    schema = json.loads((ROOT / "schemas/spec.schema.json").read_text())
    for spec in [DEMO_SPEC, *ROOT.glob("workflows/**/*.yaml")]:
        jsonschema.validate(yaml.safe_load(spec.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"version": 1, "tables": {"t": {"fiel": "a.csv"}}}, schema)
    sections = [schema, *schema["$defs"].values()]
    assert all(
        key.get("description") for section in sections for key in section["properties"].values()
    )


def test_generated_reference_pages_are_current():
    for path, text in render_pages().items():
        assert path.read_text() == text, REGENERATE_ADVICE


def test_no_text_installs_mrbfa_from_an_index():
    for path in [*PAGES, *ROOT.glob("mrbfa/**/*.py")]:
        assert not re.search(r"pip install ['\"]?mrbfa", path.read_text()), path


@pytest.mark.parametrize("name", ["dating", "restaurants"])
def test_committed_reports_are_current(name, tmp_path):
    result = mrbfa.run(PAPER_DIRECTORY / f"{name}.yaml")
    committed_directory = ROOT / "reports" / name
    # The output records library versions. With the committed ones, the bytes must still be equal.
    versions = read_document(committed_directory).provenance.versions
    mrbfa.Result(replace(result.analysis, versions=versions)).save(tmp_path)
    actual, expected = read_directory(tmp_path), read_directory(committed_directory)
    assert actual.keys() == expected.keys(), REGENERATE_ADVICE
    # The workbook's compressed bytes, and so the manifest, depend on the system's zlib.
    for file_name in actual.keys() - {"results.xlsx", "mrbfa.sha256"}:
        assert actual[file_name] == expected[file_name], f"{file_name}: {REGENERATE_ADVICE}"
