import csv
import json
from collections import Counter
from pathlib import Path

import jsonschema
import networkx as nx
import openpyxl
import pytest
from openpyxl.utils.escape import unescape

import mrbfa
from mrbfa.export import columns, workbook
from mrbfa.export.registry import make_export_writers
from mrbfa.export.sheets import SHEETS
from mrbfa.narrative.terminal import summarize_analysis
from mrbfa.results.document import ResultsDocument, read_document
from tests.results.tables import write_noisy_table
from tests.support import DEMO_SPEC, PAPER_DIRECTORY, ROOT, make_inline_spec, read_directory

HOSTILE_NAMES = [
    *("</script>", "{{7*7}}", "[red]", "=1+1", "@SUM(1)", "-2", 'a,"b"', "007", "<r><b</r>"),
    *("é", "&amp;", "{}"),
]
SPECS = ["paper/restaurants.yaml", "access_audit/access_audit.yaml"]


def export_spec(spec, directory):
    analysis = mrbfa.run(spec).analysis
    directory.mkdir(exist_ok=True)
    for name, writer in make_export_writers(analysis).items():
        with (directory / name).open("wb") as stream:
            writer(stream)
    return analysis


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


def read_sheet_cells(directory, sheet):
    return list(openpyxl.load_workbook(directory / "results.xlsx")[sheet].iter_rows())


@pytest.fixture(scope="module")
def paper_output(tmp_path_factory):
    export_spec(PAPER_DIRECTORY / "restaurants.yaml", directory := tmp_path_factory.mktemp("out"))
    return directory


def test_results_json_matches_schema_and_round_trips(paper_output):
    data = json.loads((paper_output / "results.json").read_text("utf-8"))
    jsonschema.validate(data, ResultsDocument.model_json_schema())
    assert read_document(paper_output).model_dump(mode="json") == data
    assert data["provenance"]["inputs"]["people.csv"].startswith("sha256:")


def test_stored_spec_reproduces_results(paper_output):
    stored = read_document(paper_output)
    result = mrbfa.run(stored.provenance.spec, data=PAPER_DIRECTORY)
    assert (result.tables, result.relations) == (stored.tables, stored.relations)


def test_exports_agree_with_results_json(paper_output):
    stored = read_document(paper_output)
    rows = {path.stem: read_csv_rows(path)[1:] for path in paper_output.glob("*.csv")}
    factors = [factor for table in stored.tables.values() for factor in table.factors]
    links = [(x.source, x.target, x.lift) for r in stored.relations.values() for x in r.links]
    assert [row[1] for row in rows["factors"]] == [factor.id for factor in factors]
    assert {(row[0], row[2]) for row in rows["memberships"]} == {
        (factor.id, name) for factor in factors for name in factor.extent + factor.intent
    }
    assert [(row[1], row[2], float(row[8])) for row in rows["links"]] == links
    top_ids = [id for ids in stored.joins["dining"].top for id in ids]
    assert [row[3] for row in rows["relational_factors"]] == top_ids
    graph = nx.read_graphml(paper_output / "links.graphml")
    assert list(graph) == [factor.id for factor in factors]
    assert sorted(graph.edges(data="lift")) == sorted(links)


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.slow
def test_streaming_reader_finds_every_csv_value_in_workbook(tmp_path, spec):
    analysis = export_spec(ROOT / "workflows" / spec, tmp_path)
    book = openpyxl.load_workbook(tmp_path / "results.xlsx", read_only=True)
    for sheet in SHEETS:
        expected = read_csv_rows(tmp_path / f"{sheet.name}.csv")
        assert sheet.count_rows(analysis) == len(expected) - 1
        for cells, texts in zip(book[sheet.name].values, expected, strict=True):
            for cell, text in zip(cells, texts, strict=True):
                assert cell == (float(text) if isinstance(cell, int | float) else text or None)


@pytest.mark.slow
def test_batch_size_does_not_change_bytes(paper_output, tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "BATCH_ROWS", 3)
    export_spec(PAPER_DIRECTORY / "restaurants.yaml", tmp_path)
    assert read_directory(tmp_path) == read_directory(paper_output)


def test_user_text_stays_text(tmp_path):
    export_spec(
        make_inline_spec({name: [name] for name in HOSTILE_NAMES}, title="<r><</r>"), tmp_path
    )
    extents = [factor.extent for factor in read_document(tmp_path).tables["t"].factors]
    assert extents == [[name] for name in HOSTILE_NAMES]
    rows = slice(1, len(HOSTILE_NAMES) + 1)
    in_csv = [row[2] for row in read_csv_rows(tmp_path / "memberships.csv")[rows]]
    assert in_csv == ["'" + name if name[0] in "=@-" else name for name in HOSTILE_NAMES]
    cells = [row[2] for row in read_sheet_cells(tmp_path, "memberships")[rows]]
    assert [(cell.value, cell.data_type) for cell in cells] == [(n, "s") for n in HOSTILE_NAMES]
    labels = dict(nx.read_graphml(tmp_path / "links.graphml").nodes("label")).values()
    assert all(label.endswith(name) for name, label in zip(HOSTILE_NAMES, labels, strict=True))


def test_control_characters_leave_xml_well_formed(tmp_path):
    names = ["a\x01b", "_x0041_", "_x0041_x0042_", "c\r\nd"]
    export_spec(make_inline_spec({name: [name] for name in names}), tmp_path)
    cells = read_sheet_cells(tmp_path, "memberships")[1 : len(names) + 1]
    stored = [factor.extent[0] for factor in read_document(tmp_path).tables["t"].factors]
    assert [unescape(row[2].value) for row in cells] == stored
    assert len(nx.read_graphml(tmp_path / "links.graphml")) == len(names)


def test_workbook_states_each_truncation(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 5)
    long_name = "😀" * 20_000
    export_spec(make_inline_spec({long_name: ["a"]} | {f"o{i}": ["a"] for i in range(9)}), tmp_path)
    sheet = read_sheet_cells(tmp_path, "memberships")
    note = "Only the first 5 of 11 rows are here. All are in memberships.csv."
    assert sheet[-1][0].value == note
    assert note in [row[3].value for row in read_sheet_cells(tmp_path, "contents")]
    assert sheet[1][2].value.endswith("see memberships.csv)")
    assert len(sheet[1][2].value.encode("utf-16-le")) // 2 <= 32_767
    assert read_csv_rows(tmp_path / "memberships.csv")[1][2] == long_name


@pytest.mark.slow
def test_findings_are_one_list_in_every_output(tmp_path):
    result = mrbfa.run(DEMO_SPEC)
    export_spec(DEMO_SPEC, tmp_path)
    assert read_document(tmp_path).findings == result.findings
    texts = [finding.text for finding in result.findings]
    header, *rows = read_csv_rows(tmp_path / "findings.csv")
    assert [row[header.index("text")] for row in rows] == texts
    assert [row[2].value for row in read_sheet_cells(tmp_path, "findings")[1:]] == texts
    lines = [line.strip() for line in summarize_analysis(result.analysis)]
    assert [line for line in lines if line in texts] == texts[:5]
    best, people = result.findings[0], result.tables["people"].factors
    [factor] = [factor for factor in people if factor.id == best.source.factor]
    assert (best.source.intent, best.source.size) == (factor.intent, len(factor.extent))


@pytest.mark.parametrize(
    ("outputs", "suffixes"),
    [([], {".json"}), ("XLSX", {".json", ".xlsx"}), (["report"], {".json", ".html"})],
)
@pytest.mark.slow
def test_outputs_key_selects_files(tmp_path, outputs, suffixes):
    mrbfa.run(make_inline_spec({"a": ["x"]}), out=tmp_path)
    path = mrbfa.run(make_inline_spec({"a": ["x"]}, outputs=outputs)).save(tmp_path)
    assert path.exists()
    assert {Path(name).suffix for name in read_directory(tmp_path)} == suffixes | {".sha256"}


@pytest.mark.slow
def test_approximate_table_exports_profiles_and_deviations(tmp_path):
    analysis = export_spec(write_noisy_table(tmp_path / "t.txt"), tmp_path)
    table = read_document(tmp_path).tables["t"]
    rows = {sheet.name: read_csv_rows(tmp_path / f"{sheet.name}.csv")[1:] for sheet in SHEETS}
    assert all(sheet.count_rows(analysis) == len(rows[sheet.name]) for sheet in SHEETS)
    kinds = Counter(row[3] for row in rows["deviations"])
    assert kinds["absent"] == table.false_positives > 0
    assert kinds["unexplained"] == table.ones - table.covered > 0
    assert 0 < kinds["predicted"] < table.unknown
    assert all((row[4] == "") == (row[3] == "unexplained") for row in rows["deviations"])
    for factor in table.factors:
        own = [row for row in rows["profiles"] if (row[0], row[3]) == (factor.id, "yes")]
        assert {row[1] for row in own} == set(factor.intent)
        assert all(float(row[4]) > 0.7 > float(row[5]) for row in own)
        assert 0.8 < factor.density < 1


def test_finding_between_attributes_exports_its_exceptions(tmp_path):
    accounts = {f"u{i}": ["pay"] * (i < 30) + ["mail"] * (i % 2) for i in range(120)}
    staff = {f"u{i}": ["finance" if 0 < i < 30 else "sales"] for i in range(120)}
    given = {"method": "given", "factors": [["mail"]]}
    spec = {
        "version": 1,
        "link": {"approach": "significant"},
        "tables": {"accounts": {"rows": accounts, "factorize": given}, "staff": {"rows": staff}},
        "relations": {
            "r": {"from": "accounts", "to": "staff", "type": "object-object", "same": True}
        },
    }
    export_spec(spec, tmp_path)
    [finding] = read_document(tmp_path).findings
    assert finding.text.startswith("29 of the 30 accounts with “pay” are also staff with “finance”")
    assert (finding.source.factor, finding.source.intent) == (None, ["pay"])
    assert finding.interval[0] < finding.lift < finding.interval[1]
    assert read_csv_rows(tmp_path / "exceptions.csv")[1:] == [
        ["r", "", finding.target.factor, "", "u0", "", "1"]
    ]
