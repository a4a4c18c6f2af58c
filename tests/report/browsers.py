"""One interface to Chromium, through Playwright, and to stock Firefox, through WebDriver BiDi.

Playwright drives only its own patched Firefox. Both drivers send real pointer and key events.
"""

import json
import os
import re
import shutil
import subprocess
import time
from base64 import b64decode
from contextlib import contextmanager
from io import BytesIO
from itertools import count

from pypdf import PdfReader
from websockets.sync.client import connect

TIMEOUT_SECONDS = 30
VIEWPORT = {"width": 1280, "height": 800}
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
WEBDRIVER_KEYS = {"Enter": "\ue007", "Escape": "\ue00c", "Tab": "\ue004"}


def find_program(variable, *names):
    return os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)


def launch_chromium(playwright):
    path = find_program("MRBFA_CHROMIUM", "chromium", "chromium-browser")
    return playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


def wait_until(get_value):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := get_value()):
        assert time.monotonic() < deadline, f"The value is still {value!r}."
        time.sleep(0.02)
    return value


class Driver:
    """The operations that are the same in both browsers. `selector` is a CSS selector."""

    def query(self, selector, expression="element.textContent"):
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{elements}.map((element) => {expression})")

    def locate(self, selector):
        """Scroll the first match into view, and return the center of its first box."""
        return self.evaluate(f"""(() => {{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{ block: "nearest" }});
            const box = element.getClientRects()[0];
            return [box.x + box.width / 2, box.y + box.height / 2].map(Math.round);
        }})()""")

    def click(self, selector):
        point = self.locate(selector)
        self.drag(point, point)

    def traverse_history(self, delta):
        self.evaluate(f"""new Promise((resolve) => {{
            addEventListener("popstate", () => setTimeout(resolve, 0, null), {{ once: true }});
            history.go({delta});
        }})""")

    def read_printed_pages(self):
        pages = PdfReader(BytesIO(self.print_pdf())).pages
        return [" ".join(page.extract_text().split()) for page in pages]


class ChromiumDriver(Driver):
    def __init__(self, page):
        self.page, self.errors = page, []
        page.on("pageerror", self.errors.append)

    def open(self, url):
        self.page.goto("about:blank")
        self.page.goto(url)

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end)
        self.page.mouse.up()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def download(self, selector):
        with self.page.expect_download() as download:
            self.click(selector)
        return download.value.suggested_filename, download.value.path().read_bytes()

    def print_pdf(self):
        return self.page.pdf(format="A4")


class FirefoxDriver(Driver):
    def __init__(self, connection, download_directory):
        self.connection, self.download_directory = connection, download_directory
        self.errors, self.command_ids = [], count()
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.send("browsingContext.setViewport", context=self.context, viewport=VIEWPORT)

    def send(self, method, **params):
        command_id = next(self.command_ids)
        self.connection.send(json.dumps({"id": command_id, "method": method, "params": params}))
        while (message := json.loads(self.connection.recv(TIMEOUT_SECONDS))).get(
            "id"
        ) != command_id:
            self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, url):
        for target in ("about:blank", url):
            self.send("browsingContext.navigate", context=self.context, url=target, wait="complete")

    def evaluate(self, expression):
        result = self.send(
            "script.evaluate",
            expression=f"Promise.resolve({expression}).then((v) => JSON.stringify(v ?? null))",
            target={"context": self.context},
            awaitPromise=True,
        )
        assert result["type"] == "success", result
        return json.loads(result["result"]["value"])

    def perform_actions(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])

    def drag(self, start, end):
        first, second = ({"type": "pointerMove", "x": x, "y": y} for x, y in (start, end))
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self.perform_actions("pointer", [first, down, second, up])

    def press(self, *keys):
        values = (WEBDRIVER_KEYS.get(key, key) for key in keys)
        actions = [{"type": kind, "value": v} for v in values for kind in ("keyDown", "keyUp")]
        self.perform_actions("key", actions)

    def download(self, selector):
        def find_complete_file():
            paths = list(self.download_directory.iterdir())
            is_complete = len(paths) == 1 and paths[0].suffix != ".part"
            return is_complete and paths[0].stat().st_size and paths[0]

        self.click(selector)
        path = wait_until(find_complete_file)
        content = path.read_bytes()
        path.unlink()
        return path.name, content

    def print_pdf(self):
        return b64decode(self.send("browsingContext.print", context=self.context)["data"])


@contextmanager
def launch_firefox(directory):
    """Yield a driver for a headless Firefox whose profile and downloads are in `directory`."""
    download_directory = directory / "downloads"
    download_directory.mkdir()
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(download_directory),
        "browser.download.alwaysOpenPanel": False,
        "browser.download.viewableInternally.enabledTypes": "",
    }
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (directory / "user.js").write_text("".join(lines))
    program = find_program("MRBFA_FIREFOX", "firefox-esr", "firefox")
    assert program, "Firefox is absent. Run tests/install_programs.sh, or set MRBFA_FIREFOX."
    command = [program, "--headless", "--profile", directory, "--remote-debugging-port", "0"]
    log_path = directory / "output.log"
    with log_path.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            url = wait_until(lambda: re.search(r"(ws://\S+)\n", log_path.read_text()))[1]
            with connect(f"{url}/session", max_size=None, proxy=None) as connection:
                yield FirefoxDriver(connection, download_directory)
        finally:
            process.terminate()
