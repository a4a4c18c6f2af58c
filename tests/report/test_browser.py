"""The report's panels, layout and accessibility, in Chromium."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.report.examples import (
    MARKUP_NAMES,
    SPECS,
    analyse_example,
    analyse_markup_names,
    analyse_noisy_table,
    make_planted_spec,
)

pytestmark = pytest.mark.browser

PHONE = {"width": 360, "height": 740}


def get_panel(page):
    return page.locator("dialog[open]")


def get_list(page, heading):
    return get_panel(page).locator(f".data-table:has(h3:has-text('{heading}'))").first


def test_first_screen_holds_findings_and_diagram(open_report):
    page = open_report(analyse_example("demo"), viewport={"width": 1280, "height": 800})
    findings = page.locator(".findings > li:visible")
    expect(findings).to_have_count(5)
    expect(findings.last).to_be_in_viewport()
    expect(page.locator(".overview svg")).to_be_in_viewport(ratio=1)


def test_link_panel_shows_common_set_and_four_readings(open_report):
    page = open_report(analyse_example("dating"))
    page.locator("tr[id='/link/narrow/1/1'] a").first.click()
    assert page.url.endswith("#/link/narrow/1/1")
    assert get_panel(page).locator(".measures dd").first.inner_text().startswith("4")
    expect(get_list(page, "Members").locator("td")).to_have_text(["Abby", "2", "Daphne", "2"])
    get_panel(page).locator("summary").click()
    expect(get_panel(page).locator("li:has-text('✓') a")).to_have_text(
        ["undergraduate", "wants kids"]
    )
    women = (
        "these women (Abby and Daphne)",
        "women with “undergraduate”, “wants kids” and “is attractive”",
    )
    men = "these men (Ben and Carl)", "men with “undergraduate” and “wants kids”"
    expect(get_list(page, "Readings").locator("td:last-child")).to_have_text(
        [f"All of what {w} all look for is found in {m}." for w in women for m in men]
    )


def test_panels_link_to_each_other(open_report):
    page = open_report(analyse_example("dating"), "#/factor/women/2")
    title = get_panel(page).locator("h2")
    expect(get_list(page, "Members").locator("a")).to_have_text(["Becky", "Daphne"])
    get_panel(page).get_by_role("link", name="Becky").click()
    expect(title).to_have_text("Becky")
    expect(get_list(page, "Factors that hold it").locator("a")).to_have_text(
        ["athlete, wants kids"]
    )
    expect(get_list(page, "Links along wide").locator("a")).to_have_count(4)
    get_panel(page).get_by_role("button", name="Back").click()
    expect(title).to_have_text("athlete, wants kids")
    page.go_forward()
    page.reload()
    expect(title).to_have_text("Becky")
    get_panel(page).get_by_role("button", name="Close").click()
    expect(page).to_have_url(re.compile(r"\.html$"))


def test_exception_is_in_the_list_and_marked_in_the_panel(open_report):
    page = open_report(analyse_example("audit"))
    alert = page.locator(".alert:has-text('1 exception')").first
    name = alert.inner_text().rpartition(": ")[2]
    alert.click()
    row = page.locator(f"[data-key='exceptions'] tr:has(a:text-is('{name}'))").first
    expect(row).to_be_in_viewport()
    row.locator("a").last.click()
    if (button := get_panel(page).get_by_role("button", name="List those first")).count():
        button.first.click()
    expect(get_panel(page).locator(f"tr.zero a:text-is('{name}')")).to_be_visible()


@pytest.mark.parametrize("name", [*SPECS, "markup"])
def test_every_route_resolves(open_report, name):
    page = open_report(analyse_markup_names() if name == "markup" else analyse_example(name))
    broken_routes, route_count = page.evaluate("""() => {
        const dialog = document.querySelector("dialog"), broken = [], counts = {}, seen = new Set();
        for (const target of document.querySelectorAll("nav a, main a, [data-route]")) {
            const route = target.dataset.route ?? target.getAttribute("href");
            const kind = route.split("/")[1];
            if (seen.has(route) || (counts[kind] = (counts[kind] ?? 0) + 1) > 8) continue;
            seen.add(route);
            target.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
            const element = document.getElementById(route.slice(1).split("?")[0]);
            const isSection = element?.matches(":not(tr)");
            const isBroken = /Not on this page|undefined|NaN|\\[object/.test(dialog.textContent);
            if (!isSection && (!dialog.open || isBroken)) broken.push(route);
        }
        return [broken, seen.size];
    }""")
    assert not broken_routes
    assert route_count > 10


def test_figures_navigate_on_click(open_report):
    page = open_report(analyse_example("restaurants"))
    for selector in (".overview .box", ".heat-cell:not(.unlinked) rect", ".badge circle"):
        shape = page.locator(selector).first
        shape.click(force=True)
        assert page.url.endswith(shape.locator("..").get_attribute("data-route"))
        page.keyboard.press("Escape")


def test_search_ignores_case_and_accents_and_survives_reload(open_report):
    page = open_report(analyse_example("restaurants"), "#/search/CHEAP")
    expect(get_list(page, "Names").locator("a")).to_have_text(["cheap"])
    expect(get_list(page, "Factors").locator("a").first).to_contain_text("cheap")
    field = get_panel(page).locator(".query")
    field.fill("Émily")
    page.reload()
    expect(get_list(page, "Names").locator("a")).to_have_text(["Emily"])
    field.fill("zzz")
    expect(get_panel(page)).to_contain_text("Nothing on this page has that name")


def test_copy_writes_tab_separated_rows(open_report):
    permissions = ["clipboard-read", "clipboard-write"]
    page = open_report(analyse_example("dating"), "#/link/narrow/1/1", permissions=permissions)
    button = get_panel(page).get_by_role("button", name="Copy Members").first
    button.click()
    expect(button).to_have_text("Copied")
    lines = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert lines[1:] == ['"Abby"\t2', '"Daphne"\t2']


def test_preview_changes_heatmap_but_not_results(open_report):
    page = open_report(analyse_example("dating"))
    section = page.locator("[id='/relation/alpha_06']")
    slider = section.get_by_role("slider")
    slider.press("ArrowRight")
    slider.press("ArrowRight")
    assert page.url.endswith("#?alpha_06.preview=0.5")
    page.reload()
    expect(section.locator(".preview")).to_contain_text("Preview only: 4 links, 1 more")
    expect(section.locator(".added")).to_have_text(["50%"])
    expect(section.locator("[data-key='alpha_06.links'] tbody tr")).to_have_count(3)
    slider.press("Home")
    expect(section.locator(".removed")).to_have_text(["67%"])
    section.get_by_role("button", name="End the preview").click()
    expect(section.locator(".added, .removed")).to_have_count(0)


def test_keyboard_opens_and_closes_panel(open_report):
    page = open_report(analyse_example("demo"))
    finding = page.locator(".findings a").first
    page.get_by_role("search").locator("input").focus()
    for _ in range(3):  # Copy, CSV, the finding
        page.keyboard.press("Tab")
    expect(finding).to_be_focused()
    page.keyboard.press("Enter")
    expect(get_panel(page).locator("h2")).to_be_focused()
    page.keyboard.press("Tab")
    expect(get_panel(page).locator(":focus")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(get_panel(page)).to_have_count(0)
    expect(finding).to_be_focused()


def test_page_is_readable_without_javascript(open_report):
    page = open_report(analyse_example("restaurants"), java_script_enabled=False)
    expect(page.locator("[id='/table/cuisines'] tbody tr:visible")).to_have_count(17)
    expect(page.locator("input:visible, button:visible")).to_have_count(0)
    factor = page.locator("[id='/join/dining'] td:nth-child(2) a").first
    factor.click()
    expect(page.locator("tr:target a")).to_have_text(factor.inner_text())


def test_stale_routes_report_missing_content(open_report):
    page = open_report(analyse_example("dating"))
    url = page.url
    for route in ("factor/women/99", "link/nowhere/1/1", "object/men/%E0%", "finding/0?x.sort=z"):
        page.goto(f"{url}#/{route}")
        expect(get_panel(page)).to_contain_text("Not on this page")
        page.keyboard.press("Escape")


def test_markup_in_names_stays_text(open_report):
    page = open_report(analyse_markup_names())
    assert page.title() == "</title><script>alert(1)</script>"
    expect(page.locator(".description")).to_have_text(" ".join(MARKUP_NAMES))
    for name in MARKUP_NAMES:
        page.get_by_role("search").locator("input").fill(name)
        page.get_by_role("search").locator("input").press("Enter")
        get_list(page, "Names").locator("a").first.click()
        assert get_panel(page).locator("h2").inner_text() == name
        page.keyboard.press("Escape")
    assert page.locator("script").count() == 2
    assert page.locator("img, u, [onload], [onerror]").count() == 0


def test_grades_show_as_words_and_shades(open_report):
    table = analyse_example("graded").tables["people"]
    page = open_report(analyse_example("graded"), "#/factor/people/1")
    levels = sorted(table.factors.get_levels(0, "attribute"), reverse=True)
    grades = get_list(page, "Attributes").locator("li small")
    expect(grades).to_have_text([table.context.grades[level] for level in levels])
    opacities = page.locator("[id='/table/people'] .cells path").evaluate_all(
        "paths => paths.map(path => getComputedStyle(path).opacity)"
    )
    assert len(set(opacities)) == table.context.steps


def test_profile_compares_members_with_everyone_else(open_report):
    table = analyse_noisy_table().tables["people"]
    page = open_report(analyse_noisy_table(), "#/factor/people/1?panel.profile.rows=99")
    rows = (
        get_list(page, "Profile")
        .locator("tbody tr")
        .evaluate_all(
            """rows => rows.map(({ cells: [name, , inside, outside] }) =>
            [name.innerText, +inside.dataset.value, +outside.dataset.value])"""
        )
    )
    matrix, is_member = table.context.incidence.toarray(), table.factors.extents.toarray()[:, 0]
    assert len(rows) == 24
    for name, *shares in rows:
        column = matrix[:, table.context.attributes.index(name)]
        expected = [column[is_member].mean(), column[~is_member].mean()]
        assert shares == pytest.approx(expected, abs=1e-3)


def test_finding_about_a_group_that_is_no_factor(open_report):
    analysis = make_planted_spec(
        {"approach": "significant"},
        keys={"factorize": {"method": "given", "factors": [["retired"]]}},
    )
    (finding,) = analysis.findings
    assert finding.source.factor is None
    page = open_report(analysis, "#/attribute/people/student")
    get_list(page, "Findings").locator("a").click()
    expect(get_panel(page).locator(".measures")).to_contain_text(re.compile("interval.*Stability"))
    expect(get_list(page, "Attributes").locator("a")).to_have_text(["student"])
    total = f"add up to {finding.observed:.0f}"
    expect(get_panel(page).locator(".count-summary")).to_contain_text([total, total])


def test_anonymous_panel_keeps_counts(open_report):
    analysis = make_planted_spec({"approach": "significant"}, report={"names": False})
    page = open_report(analysis, "#/finding/1?panel.members.0.rows=99")
    rows = get_list(page, "Members").locator("tbody tr")
    expect(rows.locator("td:first-child")).to_have_text(["(name hidden)"] * 40)
    counts = rows.locator("td:nth-child(2)").evaluate_all("c => c.map(c => +c.dataset.value)")
    assert sum(counts) == analysis.findings[0].observed


@pytest.mark.parametrize(
    ("name", "route", "options"),
    [
        ("demo", "#?visits.preview=0.2", {}),
        ("demo", "#/finding/1", {"color_scheme": "dark"}),
        ("dating", "#?narrow.preview=0.5", {"color_scheme": "dark", "viewport": PHONE}),
        ("audit", "#/finding/1", {"viewport": PHONE}),
        ("graded", "#/search/a", {}),
    ],
)
def test_page_has_no_accessibility_violation(open_report, name, route, options):
    results = Axe().run(open_report(analyse_example(name), route, **options))
    assert results.violations_count == 0, results.generate_report()


def test_dark_mode_prints_light(open_report):
    page = open_report(analyse_example("dating"), color_scheme="dark")
    get_red = "parseInt(getComputedStyle(document.body).color.slice(4))"
    assert page.evaluate(get_red) > 200
    page.emulate_media(media="print")
    assert page.evaluate(get_red) < 50


@pytest.mark.parametrize("name", ["demo", "restaurants", "audit"])
def test_nothing_overflows_on_phone_or_paper(open_report, name):
    page = open_report(analyse_example(name), viewport=PHONE)
    get_overflow = "document.documentElement.scrollWidth - innerWidth"
    assert page.evaluate(get_overflow) <= 0
    assert not page.evaluate("""[...document.querySelectorAll("svg text")].filter((text) => {
        const inner = text.getBoundingClientRect();
        const outer = text.ownerSVGElement.getBoundingClientRect();
        return inner.width && (inner.left < outer.left - 1 || inner.right > outer.right + 1);
    }).map((text) => text.textContent)""")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    assert page.evaluate(get_overflow) <= 0
