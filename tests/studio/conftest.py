import time
from contextlib import ExitStack, contextmanager
from threading import Thread

import httpx
import pytest

from mrbfa.studio.server import StudioServer

SPEC_TEXT = """\
# A comment that must survive
version: 1
link: {approach: alpha, alpha: 0.50}  # guess: half
tables:
  people:
    file: people.csv
    missing: [no, 010]
"""


class StudioClient:
    """An HTTP client for a server that the test started on loopback."""

    def __init__(self, server, http):
        self.url, self.directory, self.http = server.url, server.directory, http
        self.origin = self.url.rsplit("/", 2)[0]

    def send(self, method, path, headers=None, **options):
        headers = {"Origin": self.origin} if headers is None else headers
        return self.http.request(method, self.url + path, headers=headers, **options)

    def call(self, operation, status=200, **body):
        response = self.send("POST", f"api/{operation}", json={"spec": "analysis.yaml"} | body)
        assert response.status_code == status, response.text
        return response.json()

    def get_spec_state(self):
        return self.call("get_state")["spec"]

    def edit(self, operation, status=200, **body):
        return self.call(operation, status, revision=self.get_spec_state()["revision"], **body)

    def upload(self, name, content):
        return self.send("PUT", "upload", params={"name": name}, content=content)

    def run_to_end(self):
        self.call("start_run")
        deadline = time.monotonic() + 240
        while (run := self.call("get_state")["run"])["status"] == "running":
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return run


@contextmanager
def serve_studio(location):
    server = StudioServer(location)
    thread = Thread(target=server.serve_requests)
    thread.start()
    try:
        with httpx.Client(trust_env=False, verify=False, timeout=240) as http:
            yield StudioClient(server, http)
    finally:
        server.stop_serving()
        thread.join()


@pytest.fixture
def directory(tmp_path):
    (path := tmp_path / "study").mkdir()
    return path


@pytest.fixture
def start_studio(directory):
    with ExitStack() as stack:
        yield lambda location=directory: stack.enter_context(serve_studio(location))


@pytest.fixture
def spec_path(directory):
    (directory / "people.csv").write_text("id,a,b\nx,1,1\ny,1,0\nz,0,1\n")
    (path := directory / "analysis.yaml").write_text(SPEC_TEXT)
    return path


@pytest.fixture
def studio(spec_path, start_studio):
    return start_studio()
