"""The studio's guards, against a server that each test starts on loopback."""

import json
import os
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from mrbfa.pipeline.confinement import PATH_KEYS
from mrbfa.spec.base import SpecModel
from mrbfa.studio.app import OPERATIONS
from mrbfa.studio.security import MAX_JSON_BYTES, MAX_UPLOAD_BYTES
from mrbfa.studio.server import StudioServer

pytestmark = pytest.mark.slow

SECRET = "outside-secret"


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def list_codes(body):
    return [problem["code"] for problem in body["problems"]]


@pytest.fixture
def outside(tmp_path, directory, monkeypatch):
    """A directory beside the studio's, with data that must not be read, and links to it."""
    (path := tmp_path / "outside").mkdir()
    (path / "t.csv").write_text(f"id,{SECRET}\nx,1\n")
    (path / "other.yaml").write_text(f"version: 1\ntitle: {SECRET}\ntables: {{}}\n")
    with closing(sqlite3.connect(path / "t.db")) as connection:
        connection.executescript(f"create table t (id, '{SECRET}'); insert into t values ('x', 1)")
    (directory / "link.csv").symlink_to(path / "t.csv")
    (directory / "link.yaml").symlink_to(path / "other.yaml")
    (directory / "linked").symlink_to(path)
    (directory / "parts").mkdir()
    (directory / "parts" / "one.csv").symlink_to(path / "t.csv")
    monkeypatch.setenv("HOME", str(path))
    monkeypatch.setenv("OUTSIDE", str(path))
    return path


def test_server_binds_loopback_with_a_new_token_each_time(directory):
    servers = [StudioServer(directory) for _ in range(2)]
    assert {server._socket.getsockname()[0] for server in servers} == {"127.0.0.1"}
    tokens = {urlsplit(server.url).path for server in servers}
    assert len(tokens) == 2
    assert min(map(len, tokens)) > 32
    for server in servers:
        server._socket.close()


def test_every_route_needs_the_token(studio):
    routes = [("GET", ""), ("GET", "main.js"), ("GET", "output/analysis.yaml/report.html")]
    routes += [("PUT", "upload?name=a.csv"), *(("POST", f"api/{name}") for name in OPERATIONS)]
    for base in (f"{studio.origin}/", f"{studio.url[:-2]}/", f"{studio.origin}/é/"):
        for method, path in routes:
            response = studio.http.request(method, base + path, headers={"Origin": studio.origin})
            assert response.status_code == 403
    assert studio.send("GET", "").status_code == 200


def test_foreign_host_or_origin_is_rejected(studio):
    port = urlsplit(studio.url).port
    for host in (f"rebound.invalid:{port}", "127.0.0.1", f"127.0.0.1:{port}.invalid"):
        headers = {"Host": host, "Origin": f"http://{host}"}
        assert studio.send("GET", "", headers).status_code == 403
    for origin in ("http://other.invalid", "null", f"http://127.0.0.1:{port + 1}"):
        assert studio.send("GET", "", {"Origin": origin}).status_code == 403
        assert studio.send("POST", "api/list_files", {"Origin": origin}, json={}).status_code == 403
    assert studio.send("POST", "api/list_files", {}, json={}).status_code == 403
    assert studio.send("POST", "api/list_files", json={}).status_code == 200


@pytest.mark.parametrize(
    ("request_line", "size"),
    [("PUT upload?name=big.csv", MAX_UPLOAD_BYTES), ("POST api/save_text", MAX_JSON_BYTES)],
)
def test_oversized_request_is_refused_before_its_body(studio, request_line, size):
    url, (method, path) = urlsplit(studio.url), request_line.split()
    with socket.create_connection((url.hostname, url.port), timeout=30) as connection:
        connection.sendall(
            f"{method} {url.path}{path} HTTP/1.1\r\nHost: {url.netloc}\r\n"
            f"Origin: {studio.origin}\r\nContent-Length: {size + 1}\r\n\r\n".encode()
        )
        assert b" 413 " in connection.recv(100)
    assert studio.upload("big.csv", iter([b"chunked"])).status_code == 411
    assert list_names(studio.directory) == ["analysis.yaml", "people.csv"]


def test_upload_never_replaces_a_file_or_follows_a_link(studio, outside):
    original = (studio.directory / "people.csv").read_bytes()
    (studio.directory / "dangling.csv").symlink_to(outside / "new.csv")
    assert studio.upload("people.csv", b"new").json() == {"name": "people-2.csv"}
    assert studio.upload("people.csv", original).json() == {"name": "people.csv"}
    assert studio.upload("link.csv", b"new").json() == {"name": "link-2.csv"}
    assert studio.upload("dangling.csv", b"new").json() == {"name": "dangling-2.csv"}
    assert studio.upload("linked", b"new").json() == {"name": "linked-2"}
    for name in ("../a.csv", "..\\a.csv", f"{outside}/a.csv", ".hidden", "", "a\0", "NUL", "a:b"):
        assert list_codes(studio.upload(name, b"new").json()) == ["invalid_file_name"]
    assert (studio.directory / "people.csv").read_bytes() == original
    assert list_names(outside) == ["other.yaml", "t.csv", "t.db"]
    assert SECRET in (outside / "t.csv").read_text()


def test_spec_cannot_name_a_path_outside(studio, spec_path, outside):
    files = ["../outside/t.csv", f"{outside}/t.csv", "~/t.csv", "link.csv", "linked/t.csv"]
    files += ["parts", "parts/*.csv", "*/t.csv"]
    databases = ["../outside/t.db", f"sqlite:///{outside}/t.db", "${OUTSIDE}/t.db", "linked/t.db"]
    databases += [f"duckdb:///{outside}/t.db"]
    origins = [{"file": file} for file in files]
    origins += [{"database": database, "table": "t"} for database in databases]
    inside = {"file": "people.csv"}
    for origin in origins:
        lookup = origin | {"key": "id", "take": "id"}
        for table in (
            origin,
            inside | {"also": [origin]},
            inside | {"lookup": {"id": lookup}},
            inside | {"labels": {"objects": lookup}},
        ):
            spec_path.write_text(json.dumps({"version": 1, "tables": {"t": table}}))
            assert list_codes(studio.call("check_data")) == ["outside_directory"], table
        assert list_codes(studio.run_to_end()) == ["outside_directory"]
        for operation, source in (("preview_source", origin), ("count_matches", inside)):
            body = studio.call(operation, 422, source=source, table="t")
            assert list_codes(body) == ["outside_directory"]


@pytest.mark.parametrize("model", ["../outside", "linked", "parts"])
def test_stored_model_cannot_be_outside(studio, outside, model):
    factorize = {"method": "stored", "model": model}
    studio.edit("set_values", changes=[[["tables", "people", "factorize"], factorize]])
    assert list_codes(studio.call("check_data")) == ["outside_directory"]
    assert list_codes(studio.run_to_end()) == ["outside_directory"]


def test_every_path_key_of_the_spec_is_confined():
    def list_models(model):
        return [model, *(item for child in model.__subclasses__() for item in list_models(child))]

    path_keys = {
        name
        for model in list_models(SpecModel)
        for name, field in model.model_fields.items()
        if "redact_location" in repr((field.annotation, field.metadata))
    }
    assert path_keys == set(PATH_KEYS)


def test_file_operations_stay_inside(studio, outside):
    listing = studio.call("list_files")
    assert listing["specs"] == ["analysis.yaml"]
    assert [name for name, _ in listing["files"]] == ["people.csv"]
    for name in ("link.yaml", "../outside/other.yaml", "people.csv"):
        assert list_codes(studio.call("get_state", 422, spec=name)) == ["unknown_spec"]
    for name in ("link.csv", "../outside/t.csv", str(outside), "parts"):
        for operation in ("draft_spec", "list_sheets", "add_files"):
            assert list_codes(studio.call(operation, 422, files=[name])) == ["outside_directory"]
    for path in ("%2e%2e/app.py", "output/analysis.yaml/..%2f..%2fpeople.csv"):
        assert studio.send("GET", path).status_code == 404


def test_spec_that_becomes_a_link_is_neither_read_nor_written(studio, spec_path, outside):
    revision = studio.get_spec_state()["revision"]
    spec_path.unlink()
    spec_path.symlink_to(outside / "other.yaml")
    assert list_codes(studio.call("get_state", 422)) == ["outside_directory"]
    studio.call("save_text", 422, revision=revision, text="new")
    assert SECRET in (outside / "other.yaml").read_text()


@pytest.mark.parametrize("link", ["reports", "reports/analysis/report.html"])
def test_output_cannot_be_redirected_outside(studio, outside, link):
    (path := studio.directory / link).parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(outside if link == "reports" else outside / "t.csv")
    assert list_codes(studio.run_to_end()) == ["outside_directory"]
    assert studio.send("GET", "output/analysis.yaml/report.html").status_code == 422
    assert list_names(outside) == ["other.yaml", "t.csv", "t.db"]


def test_run_writes_no_cache_outside(studio):
    assert studio.run_to_end()["status"] == "finished"
    assert list_names(Path(os.environ["MRBFA_CACHE"])) == []


@pytest.fixture
def closed_port():
    """A loopback port that the test holds, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.mark.parametrize(
    "table",
    [
        '{database: "postgresql://ann:s3cret@HOST/shop", table: t}',
        '{database: "postgresql://HOST/shop?password=s3cret", table: t}',
        "{database: dbname=shop password = s3cret, table: t}",
        "\n    database: postgresql://ann@HOST/shop\n    password: s3cret\n    table: t",
        '{database: "postgresql://ann:s3cret@HOST/shop", table: [',
        "{file: people.csv}  # was postgresql://ann:s3cret@HOST/shop",
    ],
)
def test_password_never_reaches_the_page_and_survives_edits(studio, spec_path, closed_port, table):
    text = f"version: 1\ntables:\n  t: {table}\n".replace("HOST", f"127.0.0.1:{closed_port}")
    spec_path.write_text(text)
    state = studio.get_spec_state()
    bodies = [state, studio.call("check_data"), studio.run_to_end()]
    bodies.append(studio.edit("save_text", text="title: new\n" + state["text"]))
    assert "s3cret" not in json.dumps(bodies)
    assert spec_path.read_text() == "title: new\n" + text


def test_placeholder_cannot_be_moved_to_reveal_its_password(studio, spec_path):
    text = "version: 1\ntables:\n  t: {database: 'postgresql://ann:s3cret@db/shop', table: t}\n"
    spec_path.write_text(text)
    masked = studio.get_spec_state()["text"]
    for operation, body in [
        ("save_text", {"text": masked.replace("@db/shop", "")}),
        ("save_text", {"text": masked + "title: hidden-password-1\n"}),
        ("save_copy", {"text": "title: hidden-password-1\n"}),
        ("set_values", {"changes": [[["title"], "hidden-password-1"]]}),
    ]:
        assert list_codes(studio.edit(operation, 422, **body)) == ["misplaced_password"]
    changes = [[["tables", "t", "database"], "postgresql://ann:hidden-password-1@db/other"]]
    studio.edit("set_values", changes=changes)
    assert "ann:s3cret@db/other" in spec_path.read_text()
