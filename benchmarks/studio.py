"""The time from a changed setting in the studio to new findings on the page, for the demo.

python -m benchmarks.studio
"""

import statistics
import tempfile
from pathlib import Path
from threading import Thread
from time import perf_counter

from playwright.sync_api import sync_playwright

from mrbfa.studio.server import StudioServer
from tests.report.browsers import launch_chromium

# Each value is new, so that the affected tasks are computed and not read from the cache.
SETTINGS = {
    "fdr": ("What share of the findings", ["0.04", "0.03", "0.02", "0.01", "0.005"]),
    "min_objects": ("How many members must", ["10", "20", "30", "40", "50"]),
}


def change_setting(page, label, value):
    """Return the seconds until the findings are shown, and until all output is written."""
    field = page.get_by_label(label).last
    field.fill(value)
    start_time = perf_counter()
    with page.expect_response("**/api/start_run"):
        field.blur()
    page.wait_for_function("() => document.querySelector('.findings[aria-busy=false]')")
    findings_seconds = perf_counter() - start_time
    page.wait_for_function("() => document.querySelector('.progress:empty')")
    return findings_seconds, perf_counter() - start_time


def measure_settings(page):
    page.get_by_role("button", name="Try the example").click()
    page.get_by_role("button", name="Run", exact=True).click()
    page.locator(".names").wait_for()
    page.get_by_role("link", name="Settings").click()
    print("| Changed key | Findings, median seconds | Report and exports |\n| --- | --- | --- |")
    for key, (label, values) in SETTINGS.items():
        samples = [change_setting(page, label, value) for value in values]
        findings, output = map(statistics.median, zip(*samples, strict=True))
        print(f"| `{key}` | {findings:.2f} | {output:.2f} |", flush=True)


def main():
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        server = StudioServer(Path(directory))
        (thread := Thread(target=server.serve_requests)).start()
        try:
            page = launch_chromium(playwright).new_page()
            page.set_default_timeout(120_000)
            page.goto(server.url)
            measure_settings(page)
        finally:
            server.stop_serving()
            thread.join()


if __name__ == "__main__":
    main()
