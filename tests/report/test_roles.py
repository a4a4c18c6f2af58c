"""The hierarchy, role rules, exclusive violations and review list, on a synthetic company."""

import csv
import io
import re
from functools import cache

import pytest
from playwright.sync_api import expect

import mrbfa
from mrbfa.report.page import render_report
from tests.report.examples import analyse_spec, extract_payload, extract_text

pytestmark = pytest.mark.slow

BASE = ["mail", "wiki", "chat", "vpn"]
ROLES = {
    "sales": ["crm", "quotes", "leads", "deals", "calls"],
    "finance": ["ledger", "pay", "invoices", "tax", "bank"],
    "audit": ["approve", "logs", "reports", "risks", "archive"],
}


@cache
def analyse_company(names=True):
    """Analyse 90 users, of whom zq0 has a stray grant, zq1 a conflict, and zq2 lacks a grant."""
    teams = {f"zq{index}": list(ROLES)[index % 3] for index in range(90)}
    grants = {user: list(ROLES[team]) for user, team in teams.items()}
    grants["zq0"].append("tax")
    grants["zq1"].append("approve")
    grants["zq2"].remove("logs")
    staff = {user: [team] for user, team in (teams | {"zq3": "audit"}).items()}
    factorize = {"method": "approximate", "exclusive": [["pay", "approve"]]}
    factorize["factors"] = list(ROLES.values())
    return analyse_spec(
        link={"approach": "significant"},
        tables={"accounts": {"rows": grants, "factorize": factorize}, "staff": {"rows": staff}},
        relations={
            "are": {"from": "accounts", "to": "staff", "type": "object-object", "same": True}
        },
        report={"names": names},
    )


@pytest.mark.browser
def test_review_list_can_be_filtered_and_downloaded(open_report):
    page = open_report(analyse_company())
    review = page.locator("[data-key='accounts.review']")
    expect(review.locator("td:nth-child(3)").first).to_have_text("zq1")
    expect(page.locator("[data-key='accounts.violations'] td a")).to_have_text(["zq1"])
    review.get_by_role("combobox").select_option("revoke")
    page.reload()
    with page.expect_download() as download:
        review.get_by_role("button", name="as CSV").click()
    rows = list(csv.reader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert [row[1:4] for row in rows[1:]] == [
        ["revoke", "zq1", "approve"],
        ["revoke", "zq0", "tax"],
    ]
    assert all(row[4] for row in rows)


@pytest.mark.browser
def test_role_panel_shows_its_rule_and_exceptions(open_report):
    page = open_report(analyse_company())
    page.locator("[data-key='accounts.rules'] tr:has-text('Except zq3') a").click()
    expect(page.locator("dialog")).to_contain_text("“sales”")
    expect(page.locator("dialog .data-table:has-text('do not fit') a")).to_have_text(["zq3"])


def test_anonymous_review_keeps_rows_without_names():
    page = render_report(analyse_company(names=False))
    assert "zq" not in page.lower()
    assert re.search(r"revoke\s*\(name hidden\)\s*approve", extract_text(page))
    rules = extract_payload(page)["tables"][0]["rules"]
    assert sorted(rule["outsiders"] for rule in rules) == [[0, []], [0, []], [1, []]]


@pytest.mark.browser
def test_hierarchy_draws_each_direct_parent(open_report):
    intents = {"base": BASE, "sales": BASE + ROLES["sales"], "audit": ROLES["audit"]}
    intents |= {"head": BASE + ROLES["sales"] + ROLES["audit"] + ["budget"], "guest": ["door"]}
    factorize = {"method": "minimal", "factors": list(intents.values())}
    table = {"rows": intents, "names": intents, "factorize": factorize}
    page = open_report(analyse_spec(tables={"t": table}))
    figure = page.locator("[data-name='t hierarchy']")
    expect(figure.locator(".edge")).to_have_count(3)
    xs = {
        name: figure.locator(f"g:has-text('{name}') .box").bounding_box()["x"]
        for name in ("base", "sales", "audit", "head")
    }
    assert xs["base"] == xs["audit"] < xs["sales"] < xs["head"]
    figure.get_by_text("head").click()
    parents = page.locator("dialog .data-table:has-text('Inherits from') a")
    expect(parents).to_have_text(["sales", "audit"])


@pytest.mark.browser
def test_continued_model_shows_stored_factor_numbers(open_report, tmp_path):
    def make_spec(teams, **factorize):
        rows = {f"zq{team}{index}": ROLES[team] for team in teams for index in range(10)}
        table = {"rows": rows, "factorize": {"method": "minimal", **factorize}}
        return {"version": 1, "tables": {"t": table}, "report": {"names": False}}

    january = mrbfa.run(make_spec(ROLES))
    january.save(tmp_path / "january")
    factors = january.analysis.tables["t"].factors
    teams = [team for team in ROLES if ROLES[team][0] not in factors.intent(0)]
    analysis = mrbfa.run(make_spec(teams, model=str(tmp_path / "january"))).analysis
    html = render_report(analysis)
    assert "zq" not in html.lower()
    page = open_report(html)
    rows = page.locator("[data-key='t.factors'] tbody tr")
    expect(rows.locator("td:first-child")).to_have_text(["2", "3"])
    rows.last.locator("a").click()
    expect(page.locator("dialog .overline")).to_have_text("Factor 3 of t")
    assert set(page.locator("dialog .chips a").all_inner_texts()) == set(factors.intent(2))
