"""PostgreSQL, as its superuser: no query writes, and no password gets out."""

import json
import os
import socket
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import psycopg
import pytest

from mrbfa.cli import run_command_line
from mrbfa.core.errors import MrbfaError
from mrbfa.sources.readers.databases.tables import list_table_names, open_database
from tests.sources.postgresql_server import run_server
from tests.sources.support import (
    expect_error,
    get_attributes_by_object,
    get_entry,
    load_table,
    read_zip,
    write_file,
)

pytestmark = pytest.mark.database

PASSWORD = "Xyzzy@Plugh/Quux:#?"
FRAGMENTS = ("Xyzzy", "Plugh", "Quux")
SHOP = """
    CREATE TABLE sales (buyer int, item text);
    INSERT INTO sales VALUES (10, 'thé'), (9, 'rye'), (10, 'jam');
    CREATE SCHEMA staff;
    CREATE TABLE staff."People" (id int, paid bool, fee numeric, seen timestamptz, tags text[]);
    INSERT INTO staff."People" VALUES (1, true, 1.50, '2024-01-02 01:00+01', '{a,b}');
    CREATE SEQUENCE tickets;
    CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM sales RETURNING 1';
    CREATE VIEW wiping AS SELECT wipe(), 1;
    SELECT lo_from_bytea(4242, 'data');
"""
STATE = """
    SELECT (SELECT array_agg(sales::text) FROM sales), (SELECT is_called FROM tickets),
        (SELECT count(*) FROM pg_class), (SELECT count(*) FROM pg_largeobject_metadata),
        (SELECT count(*) FROM pg_replication_slots), pg_read_file('postgresql.auto.conf')
"""


@pytest.fixture(scope="module")
def server():
    with run_server("boss", PASSWORD) as (port, directory):
        location = f"127.0.0.1:{port}/postgres"
        url = f"postgresql://boss:{quote(PASSWORD, safe='')}@{location}"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(SHOP)
            yield SimpleNamespace(
                url=url, location=location, directory=directory, connection=connection
            )


def test_table_and_query(server):
    loaded = load_table(database=server.url, table="Sales", layout="pairs")
    assert list(get_attributes_by_object(loaded).items()) == [
        ("9", ["rye"]),
        ("10", ["jam", "thé"]),
    ]
    assert get_entry(loaded).source == f"postgresql://boss:***@{server.location}"
    query = "SELECT buyer::text, item FROM sales WHERE item LIKE 'r%';"
    assert get_attributes_by_object(
        load_table(database=server.url, query=query, layout="pairs")
    ) == {"9": ["rye"]}


def test_types_and_schemas(server):
    columns = {"paid": "flag", "fee": "nominal", "seen": "nominal", "tags": "list"}
    loaded = load_table(
        database=server.url, table="staff.People", layout="records", columns=columns
    )
    assert get_attributes_by_object(loaded) == {
        "1": ["paid", "fee=1.5", "seen=2024-01-02", "tags=a", "tags=b"]
    }


@pytest.mark.parametrize("options", ["", "?autocommit=true"])
@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM sales RETURNING *",
        "COMMIT; DELETE FROM sales",
        "SELECT * FROM sales; COMMIT; DELETE FROM sales; COMMIT",
        "SELECT * FROM sales; SET TRANSACTION READ WRITE; DROP TABLE sales CASCADE; COMMIT",
        "WITH gone AS (DELETE FROM sales RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copied FROM sales",
        "SELECT wipe(), 1",
        "SELECT * FROM wiping",
        "SELECT nextval('tickets'), 1",
        "SELECT lo_create(0), 1",
        "SELECT pg_create_physical_replication_slot('kept'), 1",
        "ALTER SYSTEM SET work_mem = '5MB'",
        "COPY sales TO '{file}'",
        "SELECT 1; COPY sales TO '{file}'",
        "SELECT LO_EXPORT(4242, '{file}'), 1",
        "SELECT U&\"lo\\005fexport\"(4242, '{file}'), 1",
        "SELECT query_to_xml('SELECT lo_' || 'export(4242, ''{file}'')', true, true, ''), 1",
    ],
)
def test_no_query_writes_data_or_files(server, query, options):
    def get_state():
        return server.connection.execute(STATE).fetchone(), sorted(server.directory.iterdir())

    before, query = get_state(), query.format(file=server.directory / "written")
    with pytest.raises(MrbfaError) as raised:
        load_table(database=server.url + options, query=query, layout="pairs")
    assert raised.value.codes in (["query_failed"], ["unsafe_query"])
    assert get_state() == before


def test_server_can_write_without_guard(server):
    server.connection.execute(f"SELECT lo_export(4242, '{server.directory / 'control'}')")
    assert (server.directory / "control").read_text() == "data"


def collect_all_output(capfd, database, **keys):
    """The exit status, and all that a run prints, writes or caches."""
    source = {"database": database, "layout": "pairs"} | (keys or {"table": "sales"})
    write_file("s.yaml", json.dumps({"version": 1, "tables": {"t": source}}))
    [status] = {
        run_command_line(["check", "s.yaml"]),
        run_command_line(["run", "s.yaml", "--out", "out"]),
    }
    directories = Path("out"), Path(os.environ["MRBFA_CACHE"])
    assert status or all(any(item.iterdir()) for item in directories)
    parts = [path.read_bytes() for f in directories for path in f.rglob("*") if path.is_file()]
    parts += [part for data in parts if data[:2] == b"PK" for part in read_zip(data).values()]
    return status, "".join(capfd.readouterr()) + b"".join(parts).decode("latin-1")


ADDRESSES = [
    "postgresql://boss:{typed}@{location}",
    "postgres://boss:{escaped}@{location}",
    "postgresql://boss:${{SECRET}}@{location}",
    "postgresql+psycopg2://boss@{location}?password={escaped}",
    "${{WHOLE_URL}}",
]


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize(
    ("password", "keys", "status", "expected"),
    [
        (PASSWORD, {}, 0, "Read 3 rows"),
        (PASSWORD + "2", {}, 2, "authentication failed"),
        (PASSWORD, {"query": "SELECT nothing"}, 2, '"nothing"'),
        (PASSWORD, {"table": "sales", "layout": "cross"}, 2, "'jam'"),
    ],
    ids=["success", "wrong password", "wrong query", "wrong data"],
)
def test_password_does_not_leak(
    server, capfd, monkeypatch, address, password, keys, status, expected
):
    fields = {"typed": password, "escaped": quote(password, safe=""), "location": server.location}
    monkeypatch.setenv("SECRET", password)
    monkeypatch.setenv("WHOLE_URL", ADDRESSES[0].format(**fields))
    exit_status, output = collect_all_output(capfd, address.format(**fields), **keys)
    assert exit_status == status
    assert expected in " ".join(output.split())
    assert [fragment for fragment in FRAGMENTS if fragment in output] == []


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("postgresql://boss:{}@{}", "Cannot open"),
        ("postgresql://boss:{}@{}?colour=red", "invalid connection option"),
        ("postgresql://boss:{}@{}?row_factory=x&context=y", "Cannot open"),
        ("postgresql:/boss:{}@{}", "no file"),
        ("postgresqll://boss:{}@{}", "postgresqll"),
        ("mysql://boss:{}@{}", "pip install mysqlclient"),
    ],
)
def test_invalid_url_does_not_leak_password(capfd, address, expected):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        location = f"127.0.0.1:{closed.getsockname()[1]}/shop"
        status, output = collect_all_output(capfd, address.format(PASSWORD, location))
    assert status == 2
    assert expected in " ".join(output.split())
    assert [fragment for fragment in FRAGMENTS if fragment in output] == []


def test_variable_that_is_not_set(monkeypatch):
    monkeypatch.delenv("SHOP_URL", raising=False)
    with expect_error("unset_variable", "SHOP_URL"):
        load_table(database="${SHOP_URL}", table="t")


def test_arrays_partitions_and_foreign_tables(server):
    rows = server.directory / "rows.csv"
    rows.write_text("Ann,tea\n")
    server.connection.execute(f"""
        CREATE SCHEMA extra;
        CREATE TYPE mood AS ENUM ('calm', 'glad');
        CREATE TABLE extra.log (id int, moods mood[], tags text[], until date)
            PARTITION BY LIST (id);
        CREATE TABLE extra.log_1 PARTITION OF extra.log DEFAULT;
        INSERT INTO extra.log VALUES (1, '{{calm,glad}}', '{{"a, b",NULL,c}}', 'infinity');
        CREATE EXTENSION file_fdw;
        CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
        CREATE FOREIGN TABLE extra.remote (who text, item text) SERVER files
            OPTIONS (filename '{rows}', format 'csv');
    """)
    with open_database(server.url, Path()) as connection:
        assert list_table_names(connection, "extra") == ["log", "remote"]
        assert list_table_names(connection) == ["sales"]
    keys = {
        "database": server.url,
        "layout": "records",
        "columns": {"moods": "list", "tags": "list"},
    }
    expected = {"1": ["moods=calm", "moods=glad", "tags=a, b", "tags=c"]}
    for name in ("extra.log", "extra.log_1"):
        assert get_attributes_by_object(load_table(table=name, **keys)) == expected
    assert load_table(database=server.url, table="extra.remote", layout="pairs").context.ones == 1
