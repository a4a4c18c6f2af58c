import pytest
from playwright.sync_api import sync_playwright

from mrbfa.report.page import render_report
from tests.report.browsers import VIEWPORT, ChromiumDriver, launch_chromium, launch_firefox


# Playwright keeps an event loop running, so it must end before other tests start theirs.
@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def driver(request, tmp_path_factory):
    if request.param == "chromium":
        yield ChromiumDriver(request.getfixturevalue("chromium").new_page(viewport=VIEWPORT))
    else:
        with launch_firefox(tmp_path_factory.mktemp("firefox")) as firefox:
            yield firefox


@pytest.fixture
def write_report(tmp_path):
    """Return a function that writes the report of an analysis, or HTML text, and gives its URL."""

    def write(analysis):
        path = tmp_path / f"{len(list(tmp_path.glob('*.html')))}.html"
        path.write_text(analysis if isinstance(analysis, str) else render_report(analysis), "utf-8")
        return path.as_uri()

    return write


@pytest.fixture
def open_in_each_browser(driver, write_report):
    """Return a function that opens a report and gives the driver. A script error fails the test."""

    def open_url(analysis, route=""):
        driver.open(write_report(analysis) + route)
        return driver

    driver.errors.clear()
    yield open_url
    assert not driver.errors


@pytest.fixture
def open_report(chromium, write_report):
    """Return a function that opens a report as a Playwright page.

    Any console message, pop-up or request fails the test.
    """
    errors, pages = [], []

    def open_page(analysis, route="", **options):
        url, page = write_report(analysis), chromium.new_page(**options)
        page.set_default_timeout(15_000)
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(url) or errors.append(r.url))
        pages.append(page)
        page.goto(url + route)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not errors
