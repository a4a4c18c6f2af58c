"""SQLite: tables, queries and lookups, with no way to write."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from mrbfa.sources.readers.databases.sqlite import format_file_uri
from tests.sources.support import (
    expect_error,
    get_attributes_by_object,
    get_contents,
    get_entry,
    load_table,
    make_sqlite,
    write_file,
)

SHOP = """
    CREATE TABLE "Order line" (sale, item);
    INSERT INTO "Order line" VALUES (10, 'tea'), (9, 'rye'), (10, 'jam'), (2.0, NULL);
    CREATE TABLE sales (sale, buyer);
    INSERT INTO sales VALUES (2, 'Cy'), (9, 'Bob'), (10, 'Ann');
    CREATE VIEW teas AS SELECT * FROM "Order line" WHERE item = 'tea';
"""
PAIRS = {"database": "shop.db", "layout": "pairs"}


def snapshot_directory():
    return {path: path.read_bytes() for path in Path().iterdir()}


def test_table_has_its_names_sorted():
    loaded = load_table(
        database=make_sqlite(SHOP, "my [shop] #1?.db"), table="order LINE", layout="pairs"
    )
    assert list(get_attributes_by_object(loaded).items()) == [
        ("2", []),
        ("9", ["rye"]),
        ("10", ["jam", "tea"]),
    ]
    assert (get_entry(loaded).part, get_entry(loaded).missing) == ("Order line", {"item": 1})


def test_view_and_url():
    loaded = load_table(database=f"sqlite:///{make_sqlite(SHOP)}", table="teas", layout="pairs")
    assert get_attributes_by_object(loaded) == {"10": ["tea"]}


def test_result_is_independent_of_row_order():
    make_sqlite(SHOP)
    query = "SELECT * FROM sales WHERE buyer NOT LIKE '%:x?' ORDER BY buyer"
    up, down = (load_table(query=query + end, **PAIRS) for end in (";", " DESC"))
    assert (
        get_contents(up) == get_contents(down) == get_contents(load_table(table="sales", **PAIRS))
    )
    assert list(up.digests.values()) == list(down.digests.values())


def test_lookup_and_labels_use_same_database():
    make_sqlite(SHOP)
    buyers = {"table": "sales", "key": "sale", "take": "buyer"}
    loaded = load_table(table="Order line", lookup={"sale": buyers}, **PAIRS)
    assert list(get_attributes_by_object(loaded).items()) == [
        ("Ann", ["jam", "tea"]),
        ("Bob", ["rye"]),
        ("Cy", []),
    ]
    labelled = load_table(table="Order line", labels={"objects": buyers}, **PAIRS)
    assert labelled.context.get_labels("object") == ("Cy", "Bob", "Ann")


@pytest.mark.parametrize("mode", ["delete", "wal"])
@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM sales RETURNING *",
        "WITH s AS (SELECT 1) UPDATE sales SET buyer = 'x' RETURNING *",
        "SELECT * FROM sales; DROP TABLE sales",
        "CREATE TEMP TABLE t AS SELECT 1",
        "ATTACH 'new.db' AS other",
        "ATTACH 'file:shop.db?mode=rw' AS other",
        "VACUUM INTO 'copy.db'",
        "PRAGMA journal_mode = wal",
        "PRAGMA user_version = 5",
        "UPDATE sqlite_master SET name = 'x'",
    ],
)
def test_no_query_writes_or_creates_file(query, mode):
    make_sqlite(f"PRAGMA journal_mode = {mode}; {SHOP}")
    before = snapshot_directory()
    with expect_error("query_failed"):
        load_table(query=query, **PAIRS)
    assert load_table(table="sales", **PAIRS).context.ones == 3
    assert snapshot_directory() == before


def test_uncheckpointed_wal_rows_are_read():
    with closing(sqlite3.connect(make_sqlite(f"PRAGMA journal_mode = wal; {SHOP}"))) as other:
        other.executescript("INSERT INTO sales VALUES (11, 'Di')")
        assert get_attributes_by_object(load_table(table="sales", **PAIRS))["11"] == ["Di"]


def test_invalid_input_errors():
    with expect_error("file_not_found", "'shop.db'"):
        load_table(table="sales", **PAIRS)
    assert not snapshot_directory()
    make_sqlite(SHOP)
    with expect_error("unknown_table", "'sales'"):
        load_table(table="sale", **PAIRS)
    with expect_error("query_failed", "price"):
        load_table(query="SELECT price FROM sales", **PAIRS)
    with expect_error("invalid_boolean", "'sales'", "'Cy'"):
        load_table(database="shop.db", table="sales")
    write_file("shop.db", Path("shop.db").read_bytes()[:5000])
    with expect_error("table_failed", "malformed"):
        load_table(table="sales", **PAIRS)
    write_file("shop.db", "a,b\n")
    with expect_error("not_sqlite"):
        load_table(table="sales", **PAIRS)


def test_misspelled_quoted_column_is_rejected():
    make_sqlite(SHOP)
    with expect_error("query_failed", "byer"):
        load_table(query="""SELECT * FROM sales WHERE "byer" <> 'Cy'""", **PAIRS)


def test_invalid_text_in_unused_column_blocks_nothing():
    make_sqlite("CREATE TABLE t AS SELECT 'Ann' AS who, 'tea' AS item, CAST(x'ff' AS TEXT) AS note")
    assert load_table(table="t", **PAIRS).context.ones == 1
    with expect_error("unreadable_value", "'note'"):
        load_table(table="t", pair=["who", "note"], **PAIRS)


def test_file_uri_has_no_host():
    assert (
        format_file_uri(PureWindowsPath(r"\\server\share\a b.db"))
        == "file:////server/share/a%20b.db"
    )
    assert format_file_uri(PureWindowsPath(r"C:\data\a.db")) == "file:///C:/data/a.db"


@pytest.mark.slow
@pytest.mark.parametrize("prefix", ["", "duckdb:///"])
def test_duckdb_file_is_read_and_never_created(prefix):
    import duckdb

    with duckdb.connect("shop.duckdb") as connection:
        connection.execute("CREATE TABLE t AS SELECT 'Ann' AS who, 'tea' AS item")
    before = snapshot_directory()
    assert load_table(database=f"{prefix}shop.duckdb", table="t", layout="pairs").context.ones == 1
    with expect_error("file_not_found", "'shop.duckdb'"):
        load_table(database=f"{prefix}shpo.duckdb", table="t")
    assert snapshot_directory() == before


@pytest.mark.parametrize(
    ("scheme", "module", "package"),
    [("mysql", "MySQLdb", "mysqlclient"), ("postgresql", "psycopg", '"psycopg[binary]"')],
)
def test_driver_advice_names_package(monkeypatch, scheme, module, package):
    monkeypatch.setitem(sys.modules, module, None)  # the import fails before any connection
    with expect_error("missing_driver", f"pip install {package}"):
        load_table(database=f"{scheme}:///shop", table="t")
