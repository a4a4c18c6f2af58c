"""Whole journeys through the studio in Chromium."""

import json
import re
import socket

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.report.browsers import launch_chromium, wait_until
from tests.support import DEMO_SPEC, ROOT

pytestmark = [pytest.mark.browser, pytest.mark.slow]

WORKBOOK = ROOT / "docs" / "getting-started" / "tutorial" / "club.xlsx"
TIMEOUT_MILLISECONDS = 60_000
expect.set_options(timeout=TIMEOUT_MILLISECONDS)


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def open_page(chromium, start_studio):
    """Open the studio. A script error, an alert or a request to another origin fails the test."""
    failures, pages = [], []

    def open_studio(route="", **options):
        studio = start_studio()
        pages.append(page := chromium.new_page(viewport={"width": 1400, "height": 900}, **options))
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        page.on("pageerror", lambda error: failures.append(error))
        page.on("dialog", lambda dialog: (failures.append(dialog.type), dialog.accept()))
        page.on("console", lambda item: "Security Policy" in item.text and failures.append(item))
        local_prefixes = (studio.url, "blob:")
        page.on("request", lambda r: r.url.startswith(local_prefixes) or failures.append(r.url))
        page.goto(studio.url + route)
        return page

    yield open_studio
    for page in pages:
        page.close()
    assert not failures


@pytest.fixture
def demo_spec(directory):
    for path in DEMO_SPEC.parent.iterdir():
        path.copy_into(directory)
    return directory / DEMO_SPEC.name


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def fill_field(page, label, value):
    field = page.get_by_label(label).first
    field.fill(value)
    field.blur()


def upload_text(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("checkbox", name=name)).to_be_checked()


def test_from_workbook_to_named_finding(open_page, directory):
    page, spec = open_page(), directory / "analysis.yaml"
    page.locator("input[type=file]").set_input_files(WORKBOOK)
    click_button(page, "Draft a new analysis")
    page.get_by_role("link", name="table Members").click()
    expect(page.get_by_role("region", name="First rows")).to_contain_text("M001")

    before = spec.read_text().splitlines()
    page.get_by_label("Use Age as").select_option("Not used")
    expect(page.locator(".title")).to_contain_text("240 objects × 4 attributes")
    assert spec.read_text().splitlines() == [line for line in before if " Age: " not in line]
    click_button(page, "Confirm all guesses")
    expect(page.locator(".guess")).to_have_count(0)

    click_button(page, "Run")
    report = page.frame_locator("#report")
    expect(report.locator("body")).to_contain_text("Swimming")
    page.locator(".names summary", has_text="Members").click()
    fill_field(page, re.compile(r"^Occupation=retired \d"), "Pensioners")
    expect(report.locator("body")).to_contain_text("Pensioners")
    expect(page.locator(".changes")).to_contain_text("Pensioners")
    assert "Pensioners: [Occupation=retired]" in spec.read_text()

    report.get_by_role("link", name="Tables").first.click()
    report.locator("a[href^='#/factor/Members']:visible", has_text="student").first.click()
    expect(page.locator(".selected")).to_contain_text("Occupation=student")
    page.reload()
    expect(report.locator("body")).to_contain_text("Pensioners")
    with page.expect_download() as download:
        page.get_by_role("link", name="results.json").click()
    assert "Members" in json.loads(download.value.path().read_bytes())["tables"]


def test_forms_and_yaml_update_each_other(open_page, spec_path):
    page, original = open_page("#/data/tables/people"), spec_path.read_text()
    editor = page.get_by_role("textbox", name="YAML")
    fill_field(page, "Which values mean", "no\n010\n?")
    expect(editor).to_have_value(original.replace("010]", '010, "?"]'))
    page.get_by_role("heading", name="Columns").click()
    page.keyboard.press("Control+z")
    expect(editor).to_have_value(original)

    editor.fill(original + "    factorize: {max_factors: none}\n")
    field = page.get_by_label("How many groups at most?")
    expect(field).to_have_value("none")
    expect(field).to_have_attribute("aria-invalid", "true")
    expect(page.locator(".gutter .failed")).to_have_text("8")
    fill_field(page, "How many groups at most?", "1")
    expect(page.locator(".error")).to_have_count(0)

    editor.fill("tables: [")
    expect(page.get_by_role("heading", name="The YAML has an error")).to_be_visible()
    click_button(page, "Undo")
    expect(field).to_have_value("1")


def test_outside_edit_is_shown_and_typed_text_is_kept_apart(open_page, spec_path):
    page, original = open_page("#/settings"), spec_path.read_text()
    spec_path.write_text(original + "title: Theirs\n")
    expect(page.get_by_label("Title")).to_have_value("Theirs")

    def edit_outside_first(route):
        spec_path.write_text(original + "title: Theirs again\n")
        route.continue_()

    page.route("**/api/save_text", edit_outside_first)
    page.get_by_role("textbox", name="YAML").fill(original + "title: Mine\n")
    click_button(page, "Save mine as a new file")
    expect(page.get_by_label("Spec file").first).to_have_value("analysis-2.yaml")
    assert "Theirs again" in spec_path.read_text()
    assert "Mine" in spec_path.with_name("analysis-2.yaml").read_text()


def test_changed_setting_gives_new_findings(open_page, demo_spec):
    page = open_page()
    click_button(page, "Run")
    expect(page.frame_locator("#report").locator("body")).to_contain_text("Students")
    page.get_by_role("link", name="Settings").click()
    findings = page.get_by_role("region", name="Findings")
    before = findings.inner_text()
    page.get_by_label("Are you looking for").select_option("Avoidance")
    expect(findings).to_have_attribute("aria-busy", "false")
    wait_until(lambda: findings.inner_text() != before)
    page.get_by_role("link", name="Results").click()
    expect(page.locator(".changes")).to_contain_text("link.direction")

    page.locator(".names summary", has_text="people").click()
    fill_field(page, re.compile(r"job=student.* objects"), "Undergraduates")
    expect(page.frame_locator("#report").locator("body")).to_contain_text("Undergraduates")
    assert "Students:" not in demo_spec.read_text()


def test_relation_is_added_by_choosing_tables_and_columns(open_page, demo_spec):
    people, dishes = (
        [line.split(",")[0] for line in demo_spec.with_name(name).read_text().splitlines()[1:4]]
        for name in ("people.csv", "dishes.csv")
    )
    rows = (f"{dish},x,{who}\n" for dish, who in zip(dishes, [*people[:2], "nobody"], strict=True))
    (demo_spec.parent / "likes.csv").write_text("dish,note,who\n" + "".join(rows))
    page = open_page("#/data/new-relation")
    page.get_by_label("To table").select_option("dishes")
    page.get_by_label("File that lists the pairs").select_option("likes.csv")
    expect(page.locator("main")).to_contain_text("2 of 3 names match the objects of people")
    expect(page.locator("main")).to_contain_text("3 of 3 names match the objects of dishes")
    click_button(page, "Add relation")
    expect(page.locator(".title")).to_contain_text("2 pairs")
    expect(page.locator("main .warning").first).to_contain_text("'nobody'")
    assert "pair: [who, dish]" in demo_spec.read_text()

    page.get_by_role("link", name="table dishes").click()
    fill_field(page, re.compile("^Name$"), "meals")
    expect(page.get_by_role("link", name="table meals")).to_contain_text("200 objects")
    assert demo_spec.read_text().count("to: meals") == 2
    click_button(page, "Remove")
    expect(page.locator(".node")).to_have_count(3)
    expect(page.locator(".error")).to_have_count(0)


def test_dropped_file_is_added_to_the_spec(open_page, demo_spec):
    text = demo_spec.read_text()
    demo_spec.write_text(text[: text.index("  menus:")])
    content = demo_spec.with_name("menus.csv").read_text()
    demo_spec.with_name("menus.csv").unlink()
    page = open_page()
    expect(page.locator(".node")).to_have_count(4)
    page.evaluate(
        """(content) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([content], "menus.csv"));
          dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        content,
    )
    click_button(page, "Add to demo.yaml")
    pair_count = len(content.splitlines()) - 1
    expect(page.get_by_role("link", name="relation menus")).to_contain_text(f"{pair_count:,} pairs")
    assert demo_spec.read_text().startswith(text[: text.index("  menus:")])


def test_invalid_files_report_errors_that_forms_can_fix(open_page, directory):
    page = open_page()
    for name, text in (("empty.csv", ""), ("broken.xlsx", "PK not a workbook")):
        upload_text(page, name, text)
        click_button(page, "Draft a new analysis")
        expect(page.get_by_role("alert")).to_contain_text(name)
        page.get_by_role("checkbox", name=name).uncheck()
    assert not list(directory.glob("*.yaml"))
    upload_text(page, "t.csv", "id,a,note\nx,1,call back\ny,0,\n")
    click_button(page, "Set up by hand")
    expect(page.locator("main .error")).to_contain_text("t.csv, line 2")
    page.get_by_role("link", name="table t").click()
    page.get_by_label("Use note as").select_option("Not used")
    expect(page.locator(".title")).to_contain_text("2 objects × 1 attribute")
    (directory / "t.csv").write_text("id,a,note\nx,1,\ny,0,\nz,1,\n")
    expect(page.locator(".title")).to_contain_text("3 objects")


def test_users_text_stays_text(open_page, directory):
    markup = "<img src=x onerror=alert(1)>"
    (directory / "t.csv").write_text(f"id,{markup},__proto__\n{markup},1,1\n{{{{7*7}}}},0,1\n")
    spec = {"version": 1, "title": markup, "tables": {markup: {"file": "t.csv"}}}
    (directory / "analysis.yaml").write_text(json.dumps(spec))
    page = open_page()
    page.locator(".node").click()
    expect(page.get_by_role("region", name="First rows")).to_contain_text(markup)
    expect(page.locator("main")).to_contain_text("{{7*7}}")
    assert page.locator("img").count() == 0
    click_button(page, "Run")
    expect(page.locator(".names")).to_contain_text(markup)
    assert page.locator("img").count() == 0
    assert page.frames[1].evaluate("origin") == "null"


def test_long_run_shows_progress_and_can_be_cancelled(open_page, directory):
    cells = np.random.default_rng(0).random((300, 300)) < 0.5
    lines = (" ".join(map(str, np.flatnonzero(row))) for row in cells)
    (directory / "t.dat").write_text("\n".join(lines))
    table = {"file": "t.dat", "factorize": {"method": "minimal", "effort": 100_000}}
    (directory / "analysis.yaml").write_text(json.dumps({"version": 1, "tables": {"t": table}}))
    page = open_page()
    click_button(page, "Run")
    expect(page.get_by_role("progressbar", name="factorize t")).to_be_visible()
    click_button(page, "Cancel")
    expect(page.locator(".progress")).to_contain_text("cancelled")
    assert not (directory / "reports").exists()


def test_database_server_is_contacted_only_on_request(open_page, directory):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"postgresql://ann:s3cret@127.0.0.1:{server.getsockname()[1]}/shop"
        spec = f"version: 1\ntables:\n  t:\n    database: {address}\n    table: t\n"
        (directory / "analysis.yaml").write_text(spec)
        page = open_page("#/data/tables/t")
        expect(page.get_by_label("Database").first).to_have_value(
            re.compile("ann:hidden-password-1@")
        )
        server.settimeout(1)
        with pytest.raises(TimeoutError):
            server.accept()
        click_button(page, "Connect")
        server.settimeout(60)
        server.accept()[0].close()
    expect(page.locator("main .error").first).to_be_visible()
    assert "s3cret" not in page.content()


def test_keyboard_reaches_a_column_and_keeps_focus(open_page, demo_spec):
    page = open_page()
    expect(page.locator(".node").first).to_contain_text("objects")

    def press_tab_until(locator):
        expect(locator).to_be_visible()
        for _ in range(60):
            if locator.evaluate("element => element === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail("Tab does not reach the element.")

    press_tab_until(page.get_by_role("link", name="table people"))
    page.keyboard.press("Enter")
    press_tab_until(role := page.get_by_label("Use travel as"))
    page.keyboard.press("End")
    wait_until(lambda: "travel" not in demo_spec.read_text())
    expect(page.locator("#save-status")).to_have_text("Saved")
    expect(role).to_be_focused()
    page.keyboard.press("Control+Enter")
    expect(page.locator("#report")).to_be_visible()


@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_views_have_no_accessibility_violation(open_page, directory, color_scheme):
    page = open_page(color_scheme=color_scheme, bypass_csp=True)
    click_button(page, "Try the example (synthetic data)")
    click_button(page, "Run")
    expect(page.locator(".names")).to_be_visible()
    for route, selector in [
        ("results", ".names"),
        ("files", ".files"),
        ("settings", ".findings"),
        ("data/tables/people", ".columns"),
        ("data/new-relation", "#relation-toColumn"),
    ]:
        page.evaluate("route => location.hash = route", f"#/{route}")
        expect(page.locator(selector)).to_be_visible()
        results = Axe().run(page, options={"iframes": False, "resultTypes": ["violations"]})
        assert results.violations_count == 0, results.generate_report()
    red = page.evaluate("parseInt(getComputedStyle(document.body).color.slice(4))")
    assert (red > 128) == (color_scheme == "dark")


def test_generated_fields_edit_nested_keys(open_page, demo_spec):
    page = open_page("#/data/tables/people")
    page.get_by_label("Use travel as").select_option("Ordered levels")
    expect(page.locator(".chips")).to_contain_text("travel>=")
    page.get_by_label("Use travel as").select_option("Categories")
    expect(page.locator(".chips")).not_to_contain_text("travel>=")
    row = page.locator("tr.column", has_text="job")
    row.get_by_text("Options").first.click()
    fill_field(row, re.compile("^As$"), "work")
    expect(page.locator(".chips")).to_contain_text("work=student")

    page.get_by_text("More options").click()
    page.get_by_text("Which rows should be kept?").click()
    page.get_by_label("New entry of where").fill("job")
    page.keyboard.press("Enter")
    fill_field(page, re.compile("^Not$"), "student")
    wait_until(lambda: "where: {job: {not: [student]}}" in demo_spec.read_text())
    # The visits of the removed people now have unknown names.
    expect(page.get_by_role("link", name="relation visits")).to_contain_text("Has an error")
    click_button(page, "Remove job")
    wait_until(lambda: "where:" not in demo_spec.read_text())

    click_button(page, "Use the shared settings")
    click_button(page, "Set separately for people")
    page.get_by_label("Groups that I list myself").click()
    click_button(page.locator("details", has_text="Which attributes make up"), "Add an entry")
    fill_field(page, "Entry 1", "work=student")
    wait_until(lambda: "{method: given, factors: [[work=student]]}" in demo_spec.read_text())
    page.get_by_label("Exact groups, the largest first").click()
    wait_until(lambda: "factorize: {method: grecond}" in demo_spec.read_text())
