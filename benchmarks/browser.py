"""Each public data set's report in Chromium: its size, and the seconds until a search answers.

python -m benchmarks.browser
"""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import mrbfa
from benchmarks.common import DATA, ROOT, measure_seconds
from mrbfa.report.page import render_report
from tests.report.browsers import launch_chromium

WORKFLOWS = ("aravo", "chinook", "movielens_small", "restaurant_survey")
MATRICES = ("americas_large", "connect", "retail", "rmplib_rw_01")  # the largest in each direction


def iterate_results():
    for name in WORKFLOWS:
        yield name, mrbfa.run(ROOT / "workflows" / f"{name}.yaml", data=DATA / name)
    for name in MATRICES:
        table = {"file": DATA / "matrices" / f"{name}.dat.gz"}
        yield name, mrbfa.run({"version": 1, "tables": {"t": table}})


def measure_first_search(browser, path):
    with browser.new_page() as page:

        def load_and_search():
            page.goto(path.as_uri())
            page.locator("#search input").fill("1")
            page.keyboard.press("Enter")
            page.locator("dialog[open]").wait_for()

        return measure_seconds(load_and_search)[0]


def main():
    print("| Report | MB | Seconds to render | Seconds to load and search |")
    print("| --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for name, result in iterate_results():
            render_seconds, html = measure_seconds(lambda r=result: render_report(r.analysis))
            path = Path(directory, f"{name}.html")
            megabytes = path.write_bytes(html.encode()) / 1e6
            search_seconds = measure_first_search(browser, path)
            print(f"| {name} | {megabytes:.2f} | {render_seconds:.2f} | {search_seconds:.2f} |")


if __name__ == "__main__":
    main()
