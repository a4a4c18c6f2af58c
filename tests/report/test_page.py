"""What the page says, read without a browser."""

import re
import shutil
from dataclasses import replace

import pytest

import mrbfa
from mrbfa.narrative.advice import UNTESTED_LINKS_NOTICE, explain_empty_relation
from mrbfa.report.page import render_report
from mrbfa.report.selection import PageSelection
from mrbfa.results.member_counts import find_finding_exceptions
from tests.conftest import ROOT
from tests.report.examples import (
    analyse_example,
    analyse_noisy_table,
    analyse_spec,
    extract_payload,
    extract_text,
    make_planted_spec,
    make_relation_spec,
)


def test_page_does_not_depend_on_directory(tmp_path):
    directory = shutil.copytree(ROOT / "workflows/paper", tmp_path / "elsewhere")
    page = render_report(mrbfa.run(directory / "restaurants.yaml").analysis)
    assert page == render_report(analyse_example("restaurants"))
    assert str(tmp_path) not in page


def test_paper_example_lists_links_merged_and_unlinked_factors():
    text = extract_text(render_report(analyse_example("dating")))
    assert "2 of 12" in text
    assert "3 factors of men with no link" in text
    assert re.search(r"Merged factors.*wants kids Ben, Carl, Dave", text)
    assert UNTESTED_LINKS_NOTICE in text


def test_join_has_exact_count_and_flow_diagram():
    page = render_report(analyse_example("restaurants"))
    assert "There are exactly 35. Neighbouring links may rest on different members" in extract_text(
        page
    )
    assert "A flow through people, cuisines, restaurants" in page


@pytest.mark.slow
def test_large_join_count_is_exact():
    names = [f"n{index}" for index in range(11)]
    tables = {f"t{index}": {} for index in range(17)}
    rows = dict.fromkeys(names, names)
    relations = {
        f"r{index}": make_relation_spec(f"t{index}", f"t{index + 1}", rows) for index in range(16)
    }
    text = extract_text(
        render_report(analyse_spec(link={"approach": "wide"}, tables=tables, relations=relations))
    )
    assert f"There are exactly {11**17:,}. The run kept the best 1,000" in text
    assert "All are in relational_factors.csv" in text


@pytest.mark.slow
def test_appendix_has_ledger_spec_hashes_and_methods():
    analysis = analyse_example("demo")
    text = extract_text(render_report(analysis))
    ending = [
        "Read 1,500 rows from people.csv",
        "approach: significant",
        analysis.inputs["people.csv"],
        "Glossary",
        "(Benjamini and Hochberg 1995)",
        "Benjamini Y, Hochberg Y (1995)",
    ]
    offsets = [text.rindex(part) for part in ending]
    assert offsets == sorted(offsets)


def test_methods_cite_only_what_was_used():
    text = extract_text(render_report(analyse_example("dating")))
    assert "Krmelova M, Trnecka M (2013)" in text
    assert "Benjamini" not in text
    assert "GreConD" not in text


@pytest.mark.parametrize("approach", ["significant", "narrow"])
def test_empty_result_is_explained_on_first_screen(approach):
    analysis = make_planted_spec({"approach": approach}, inside=0.1)
    page = render_report(analysis)
    reasons = [
        " ".join(reason.replace("`", "").split())
        for reason in explain_empty_relation(analysis.relations["visits"])
    ]
    text = extract_text(page)
    assert text.index(reasons[0]) < text.index("The data")
    assert " ".join(reasons) in text
    assert "Nearest misses" in text
    assert "&lt;code" not in page


def test_induced_factors_are_listed():
    text = extract_text(
        render_report(make_planted_spec({"approach": "induced"}, inside=1, outside=0))
    )
    assert re.search(r"Induced factors.*student person 0, person 3.*cheap place 0, place 3", text)


@pytest.mark.slow
def test_page_notes_lower_bound_guidance_and_holdout():
    assert "(proven fewest)" in extract_text(render_report(analyse_example("audit")))
    guided = extract_text(render_report(analyse_example("guided")))
    assert "held-out half" in guided
    assert (
        guided.count("Guided ·")
        == analyse_example("guided").tables["films"].factors.guided_count
        > 0
    )


@pytest.mark.slow
def test_guidance_without_holdout_gets_a_note():
    def render_text(**settings):
        tables = {"a": {"rows": {"p": ["u"], "q": ["v"]}}, "b": {"rows": {"r": ["x"], "s": ["y"]}}}
        tables["b"]["factorize"] = settings
        pairs = {"from": "a", "to": "b", "type": "object-object", "rows": {"p": ["r"], "q": ["s"]}}
        analysis = analyse_spec(tables=tables, relations={"r": pairs}, link={"approach": "narrow"})
        return extract_text(render_report(analysis))

    assert "chosen to fit these same pairs" in render_text(method="guided", by="r")
    assert "chosen to fit these same pairs" not in render_text(method="grecond")


def test_one_table_opens_with_its_largest_factors():
    rows = {f"o{index}": ["a", "b"] if index < 30 else ["c"] for index in range(40)}
    text = extract_text(render_report(analyse_spec(tables={"things": {"rows": rows}})))
    assert re.search(r"30 of (the )?40 [^.]*“a, b”.* 10 of (the )?40 [^.]*“c”", text)


def test_coverage_curve_marks_automatic_stop():
    rows = {
        f"o{index}": [f"a{index // 30}{k}" for k in range(6)] + [f"x{index}"] for index in range(90)
    }
    auto = analyse_spec(tables={"t": {"rows": rows}}, factorize={"coverage": "auto"})
    assert len(auto.tables["t"].factors) == 3
    assert "best summary: 3" in render_report(analyse_spec(tables={"t": {"rows": rows}}))


@pytest.mark.parametrize(
    "rows",
    [{"a": []}, {"a": ["x"]}, {"a": ["x"], "b": []}, {name: ["x", "y"] for name in "abc"}],
    ids=["no ones", "one cell", "an empty row", "all ones"],
)
@pytest.mark.parametrize("approach", ["wide", "significant", "induced"])
def test_degenerate_tables_give_a_page(rows, approach):
    loop = make_relation_spec("t", "t", {"a": ["a"]})
    analysis = analyse_spec(
        link={"approach": approach}, tables={"t": {"rows": rows}}, relations={"r": loop}
    )
    text = extract_text(render_report(analysis))
    assert "1 pair ties t to t" in text
    assert not re.search(r"\b(nan|inf|None)\b", text)


def analyse_lossy_relation(directory, **keys):
    """Analyse a relation of which 3 rows of 5 name an unknown person, beside a complete one."""
    (directory / "likes.csv").write_text("who,food\nann,rice\nbob,rice\nx,rice\ny,fish\nz,fish\n")
    likes = {"file": "likes.csv", "layout": "pairs", "unknown": "skip"}
    return analyse_spec(
        directory,
        link={"approach": "wide"},
        tables={"people": {"rows": {"ann": ["young"], "bob": ["young"]}}, "foods": {}, "pets": {}},
        relations={
            "likes": {"from": "people", "to": "foods", "type": "object-object", **likes},
            "owns": make_relation_spec("people", "pets", {"ann": ["cat"], "bob": ["cat"]}),
        },
        **keys,
    )


@pytest.mark.parametrize("names", [True, False])
def test_data_loss_is_in_the_overview_and_beside_its_findings(tmp_path, names):
    analysis = analyse_lossy_relation(tmp_path, report={"names": names})
    page = render_report(analysis)
    overview = page[page.index('class="overview"') : page.index('data-kind="relation"')]
    assert "3 of the 5 rows (60%)" in overview
    items = re.findall(r"<li>.*?</li>", overview, re.DOTALL)
    expected = [finding.relation == "likes" for finding in analysis.findings]
    assert sorted(expected) == [False, True]
    assert ["60%" in item for item in items] == expected
    assert [bool(finding["losses"]) for finding in extract_payload(page)["findings"]] == expected


def test_exception_is_listed_once_with_its_number_of_links():
    people = {f"p{index}": ["staff"] for index in range(10)}
    uses = {name: ["mail", "chat"] for name in people if name != "p3"}
    analysis = analyse_spec(
        link={"approach": "wide", "share": 0.5},
        tables={"people": {"rows": people}, "tools": {}},
        relations={"uses": make_relation_spec("people", "tools", uses)},
    )
    selection = PageSelection(analysis, row_limit=10)
    assert [(row.end, row.item, row.break_count) for row in selection.exceptions] == [(0, 3, 2)]
    finding = replace(analysis.findings[0], link=None)  # as if its groups were no factors
    ends = find_finding_exceptions(analysis.relations["uses"], finding)
    assert [items.tolist() for items in ends] == [[3], []]


@pytest.mark.slow
def test_approximate_factors_show_absent_cells_and_profiles():
    analysis = analyse_noisy_table()
    page, table = render_report(analysis), analysis.tables["people"]
    assert len(table.factors) == 3
    assert page.count('aria-label="The profile of') == 3
    # The table is drawn whole, so the pale area is the number of zeros inside factors.
    paths = re.findall(r'<path d="([^"]*)" class="color-\d" opacity="0.25"', page)
    area = sum(map(int, re.findall(r"h(\d+)v", "".join(paths))))
    assert area == table.factors.false_positives > 0
