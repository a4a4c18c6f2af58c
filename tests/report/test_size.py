"""Large results stay within the page's limit, and the page says what it leaves out."""

import numpy as np
import pytest
from playwright.sync_api import expect

from mrbfa.report.page import render_report
from tests.report.examples import analyse_spec, extract_payload, extract_text, make_relation_spec

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("name", ["retail", "rmplib_rw_01", "connect"])
def test_largest_public_sets_fit_with_every_name(open_report, public_data, name):
    analysis = analyse_spec(public_data, tables={"t": {"file": f"matrices/{name}.dat.gz"}})
    html, factors = render_report(analysis), analysis.tables["t"].factors
    assert len(html.encode()) < 5_000_000
    for side, names in (("object", factors.objects), ("attribute", factors.attributes)):
        assert extract_payload(html)["tables"][0][side]["labels"] == list(names)
    last = len(factors.objects) - 1
    page = open_report(html, f"#/object/t/{factors.objects[last]}")
    count = factors.extents[[last]].nnz
    expect(page.locator("dialog .data-table h3").first).to_have_text(
        f"Factors that hold it {count}"
    )


def test_script_decodes_sparse_and_dense_sets(open_report):
    random = np.random.default_rng(0)
    matrix = random.random((3000, 6)) < [0.0007, 0.003, 0.02, 0.2, 0.5, 0.9]
    rows = {f"o{index}": [f"a{j}" for j in np.flatnonzero(row)] for index, row in enumerate(matrix)}
    given = {"method": "given", "factors": [[f"a{j}"] for j in np.flatnonzero(matrix.any(axis=0))]}
    analysis = analyse_spec(tables={"t": {"rows": rows, "factorize": given}})
    html, factors = render_report(analysis), analysis.tables["t"].factors
    assert {text[0] == "=" for text in extract_payload(html)["tables"][0]["object"]["sets"]} == {
        True,
        False,
    }
    page = open_report(html)
    for factor in range(len(factors)):
        page.goto(f"{page.url.partition('#')[0]}#/factor/t/{factor + 1}?panel.object.rows=9999")
        expect(page.locator("dialog .overline")).to_have_text(f"Factor {factor + 1} of t")
        members = page.locator("dialog .chips").last.locator("li").all_text_contents()
        assert members == factors.extent(factor)


def test_search_reports_omitted_names(open_report, tmp_path):
    names = [f"{index} {'long name ' * 20}".strip() for index in range(40_000)]
    kinds = ["common"] * (len(names) - 1) + ["rare"]
    (tmp_path / "t.csv").write_text(
        "name,kind\n" + "\n".join(map("{},{}".format, names, kinds, strict=True))
    )
    html = render_report(analyse_spec(tmp_path, tables={"t": {"file": "t.csv", "layout": "pairs"}}))
    assert 4_000_000 < len(html.encode()) < 5_000_000
    page = open_report(html, "#/search/39999")
    expect(page.locator("dialog")).to_contain_text("of the 40,000 objects of t")
    page.locator("dialog td a").click()  # a small factor's members are kept first
    expect(page.locator("dialog td a")).to_have_text(["rare"])
    page.goto(f"{page.url.partition('#')[0]}#/factor/t/1")
    expect(page.locator("dialog")).to_contain_text("All are in memberships.csv")


def test_many_links_with_long_names_fit():
    names = [f"{index}{'名' * 110}" for index in range(40)]
    rows = dict.fromkeys(names, names)
    relations = {f"r{index}": make_relation_spec("a", "b", rows) for index in range(4)}
    analysis = analyse_spec(
        link={"approach": "wide"}, tables={"a": {}, "b": {}}, relations=relations
    )
    html = render_report(analysis)
    assert len(html.encode()) < 5_000_000
    assert "of 1,600. All are in links.csv." in extract_text(html)
    assert "The whole spec is in results.json" in html


def test_large_group_lists_its_extreme_counts(open_report, monkeypatch):
    monkeypatch.setattr("mrbfa.report.payload.relations.MAX_LISTED_MEMBERS", 100)
    people = {f"p{index}": ["adult"] for index in range(300)}
    shops = {f"s{index}": ["open"] for index in range(9)}
    counts = {name: {250: 9, 280: 0}.get(i, 4) for i, name in enumerate(people)}
    visits = {name: list(shops)[:count] for name, count in counts.items()}
    analysis = analyse_spec(
        link={"approach": "wide", "share": 0.5},
        tables={"people": {"rows": people}, "shops": {"rows": shops}},
        relations={"visits": make_relation_spec("people", "shops", visits)},
    )
    page = open_report(analysis, "#/finding/1?panel.members.0.rows=99")
    members = page.locator(".data-table:has(.count-summary)").first
    expect(members.locator("td a").first).to_have_text("p250")
    expect(members.locator("tr.zero a")).to_have_text(["p280"])
    expect(members).to_contain_text(f"add up to {sum(counts.values()):,}")
    expect(members).to_contain_text("only the highest and lowest counts")
