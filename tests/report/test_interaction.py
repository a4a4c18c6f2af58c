"""Checking, navigating, downloading and printing, in Chromium and in Firefox."""

import csv
import io
import re
from xml.etree import ElementTree

import pytest

from tests.report.browsers import wait_until
from tests.report.examples import (
    MARKUP_NAMES,
    analyse_example,
    analyse_markup_names,
    analyse_spec,
    make_relation_spec,
)

pytestmark = pytest.mark.browser

FACTOR_TABLE = "[data-key='cuisines.factors']"
PANEL_TITLE = "dialog[open] h2"


def read_csv(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))


def analyse_sparse_link():
    """Analyse 40 walkers, of whom walker i visits i % 4 of the 3 hills."""
    walkers = {f"walker {index}": ["boots"] for index in range(40)}
    hills = {f"hill {index}": ["steep"] for index in range(3)}
    visits = {name: list(hills)[: index % 4] for index, name in enumerate(walkers)}
    return analyse_spec(
        link={"approach": "wide", "share": 0.5},
        tables={"walkers": {"rows": walkers}, "hills": {"rows": hills}},
        relations={"visits": make_relation_spec("walkers", "hills", visits)},
    )


def test_finding_lists_every_member_with_its_count(open_in_each_browser):
    browser = open_in_each_browser(analyse_sparse_link())
    browser.click(".findings a")
    assert "10 have none" in browser.query(".count-summary")[0]
    _, content = browser.download(".data-table:has(.count-summary) [aria-label$='as CSV']")
    assert dict(read_csv(content)[1:]) == {f"walker {i}": str(i % 4) for i in range(40)}
    assert not browser.query("tr.zero")
    browser.click(".count-summary button")
    assert browser.query("tr.zero a") == [f"walker {index}" for index in range(0, 40, 4)]


def test_back_restores_scroll_positions_and_expanded_lists(open_in_each_browser):
    browser = open_in_each_browser(analyse_sparse_link(), "#/finding/1")
    browser.click(".data-table:has(.count-summary) footer button")
    last_member = ".data-table:has(.count-summary) tr:last-child a"
    browser.locate(last_member)
    get_state = "[document.querySelector('dialog').scrollTop, document.links.length]"
    expected = browser.evaluate(get_state)
    assert expected[0] > 300
    browser.click(last_member)
    assert browser.query(PANEL_TITLE) == ["walker 36"]
    browser.traverse_history(-1)
    assert browser.evaluate(get_state) == expected

    browser.press("Escape")
    browser.evaluate("scrollTo(0, 700)")
    browser.click("nav a[href='#/methods']")
    assert browser.evaluate("scrollY") > 1500
    browser.traverse_history(-1)
    assert browser.evaluate("scrollY") == 700


def test_url_holds_sort_and_filter(open_in_each_browser):
    browser = open_in_each_browser(analyse_example("restaurants"))
    get_sizes = f"{FACTOR_TABLE} td:nth-child(4)", "Number(element.textContent)"
    assert len(browser.query(*get_sizes)) == 10
    browser.click(f"{FACTOR_TABLE} footer button")
    sizes = browser.query(*get_sizes)
    assert len(sizes) == 17
    for expected in (sorted(sizes), sorted(sizes, reverse=True)):
        browser.click(f"{FACTOR_TABLE} th:nth-child(4) button")
        assert browser.query(*get_sizes) == expected
    browser.click(f"{FACTOR_TABLE} input")
    browser.press(*"ITAL")
    rows = browser.query(f"{FACTOR_TABLE} tbody tr")
    assert 1 < len(rows) < 17
    browser.open(browser.evaluate("location.href"))
    assert browser.query(f"{FACTOR_TABLE} tbody tr") == rows
    assert browser.query(f"{FACTOR_TABLE} input", "element.value") == ["ITAL"]


def test_factor_filter_searches_every_member(open_in_each_browser):
    rows = {f"film {index}": ["old"] for index in range(20)} | {"Shrek": ["old"]}
    rows |= {f"other {index}": [f"genre {index}"] for index in range(6)}
    browser = open_in_each_browser(analyse_spec(tables={"films": {"rows": rows}}))
    browser.click("[data-key='films.factors'] input")
    browser.press(*"shrek")
    assert browser.query("[data-key='films.factors'] td a") == ["old"]
    assert browser.query(".match") == ["Includes Shrek"]


def test_search_keeps_scroll_position_and_merges_roles(open_in_each_browser):
    rows = {"Shrek": ["comedy"], "Alien": ["horror"]}
    tables = {"films": {"rows": rows}, "users": {"rows": {"ann": ["Shrek"], "bob": ["Alien"]}}}
    browser = open_in_each_browser(analyse_spec(tables=tables))
    browser.evaluate("scrollTo(0, 900)")
    browser.click("#search input")
    browser.press(*"shrek")
    assert browser.evaluate("scrollY") == 900
    browser.press("Enter")
    roles = "object in films, attribute in users, factor of users"
    assert browser.query("dialog td") == ["Shrek", roles]
    browser.click("dialog td a")
    assert browser.query(".group-title") == ["As an object in films", "As an attribute in users"]


def test_panel_stays_open_during_selection_and_close_stays_visible(open_in_each_browser):
    browser = open_in_each_browser(analyse_sparse_link(), "#/finding/1")
    x, y = browser.locate(PANEL_TITLE)
    browser.drag((x, y), (100, y))
    assert browser.evaluate("getSelection().toString()")
    assert browser.query(PANEL_TITLE)
    assert browser.evaluate("(dialog = document.querySelector('dialog'), dialog.scrollTop = 999)")
    assert 0 < browser.query(".panel-toolbar button", "element.getBoundingClientRect().y")[0] < 30
    assert browser.query("dialog", "element.scrollTop")[0] > 100
    browser.drag((100, 300), (100, 300))
    assert not browser.query(PANEL_TITLE)


def test_join_line_opens_its_relational_factor(open_in_each_browser):
    browser = open_in_each_browser(analyse_example("restaurants"))
    browser.locate("figure:has(.flow)")
    point = browser.query(
        ".flow-line",
        "(({ x, y }) => [x, y].map(Math.round))("
        "element.getPointAtLength(3).matrixTransform(element.getScreenCTM()))",
    )[4]
    browser.drag(point, point)
    titles = browser.query("tr[id='/relational-factor/dining/5'] td:not(:first-child) a")
    assert browser.query(PANEL_TITLE) == [" – ".join(titles)]
    assert browser.query(".flow.selected", "element.dataset.route") == [
        "#/relational-factor/dining/5"
    ]
    assert len(browser.query("dialog a[href^='#/link/']")) == 2


def test_member_csv_is_named_after_its_finding_and_table(open_in_each_browser):
    browser = open_in_each_browser(analyse_example("dating"), "")
    browser.click(".findings .sentence a")
    name, _ = browser.download("dialog [aria-label='Download Members of women as CSV']")
    assert name.startswith("All-3-women-with")
    assert name.endswith("Members-of-women.csv")


def test_csv_keeps_text_as_text(open_in_each_browser):
    browser = open_in_each_browser(analyse_markup_names(), "#/search/%3E")
    name, content = browser.download("dialog [aria-label='Download Names as CSV']")
    assert name == "Names.csv"
    assert {row[0] for row in read_csv(content)[1:]} == {n for n in MARKUP_NAMES if ">" in n}
    browser.click("dialog .query")
    browser.evaluate("document.activeElement.select()")
    browser.press(*"=1")
    _, content = browser.download("dialog [aria-label='Download Names as CSV']")
    assert "'=1+1" in [row[0] for row in read_csv(content)]


def test_svg_download_is_standalone(open_in_each_browser):
    browser = open_in_each_browser(analyse_example("restaurants"))
    name, content = browser.download("[data-name='people matrix'] button")
    assert name == "people-matrix.svg"
    root = ElementTree.fromstring(content)
    assert root.tag == "{http://www.w3.org/2000/svg}svg"
    assert {"Emily", "1. male"} <= set(root.itertext())
    fills = {element.get("fill") for element in root.iterfind(".//{*}path")}
    assert len(fills) > 3
    assert all(re.fullmatch(r"rgb\([\d, ]+\)", fill) for fill in fills)


def test_print_holds_every_finding_and_the_open_panel(open_in_each_browser):
    browser = open_in_each_browser(analyse_example("restaurants"), "#/factor/people/1")
    sentences = browser.query(".sentence", "element.textContent.replace(/\\s/g, '')")
    assert len(sentences) > 20
    pages = wait_until(browser.read_printed_pages)
    text = "".join(pages).replace(" ", "").replace("ﬁ", "fi").replace("ﬀ", "ff")
    findings_text = text[: text.index("RELATION")]
    assert [sentence for sentence in sentences if sentence not in findings_text] == []
    assert "FACTOR1OFPEOPLE" in pages[0].replace(" ", "")
    assert "Showing10of17." in text
    assert len(pages) <= 12
