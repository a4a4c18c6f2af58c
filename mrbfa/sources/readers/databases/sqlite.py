"""Opening a SQLite file so that nothing can be written, in it or beside it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import cast
from urllib.parse import quote

from sqlalchemy import Connection, NullPool, create_engine

from mrbfa.core.errors import make_error
from mrbfa.sources.spreadsheet_values import UNREADABLE_VALUE

_READ_ACTIONS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
# What SQLAlchemy uses to list columns and keys, and what full-text tables use.
_READ_PRAGMAS = (
    *("table_info", "table_xinfo", "foreign_key_list", "index_list", "index_info"),
    *("read_uncommitted", "data_version"),
)
_WAL_VERSION = b"\x02"


@contextmanager
def open_sqlite(path: Path) -> Iterator[Connection]:
    """Yield a read-only connection to the file `path`, or raise if it is no SQLite database."""
    with path.open("rb") as stream:
        header = stream.read(20)
    if not header.startswith(b"SQLite format 3\0"):
        message = "The file is not a SQLite database. For other kinds of file, use `file`."
        raise make_error("not_sqlite", message, str(path))
    # Even a reader leaves two files beside a closed database in WAL mode, unless it takes no locks.
    is_immutable = header[18:19] == _WAL_VERSION and not Path(f"{path.resolve()}-wal").exists()
    uri = f"{format_file_uri(path.resolve())}?mode=ro&immutable={int(is_immutable)}"
    modification_time = path.stat().st_mtime_ns
    engine = create_engine("sqlite://", creator=lambda: _connect(uri), poolclass=NullPool)
    with engine.connect() as connection:
        yield connection
    if is_immutable and path.stat().st_mtime_ns != modification_time:
        message = "The database was modified during reading. Rerun the command."
        raise make_error("input_changed", message, str(path))


def format_file_uri(path: PurePath) -> str:
    """Return SQLite's URI of the absolute `path`.

    SQLite rejects a host, which `Path.as_uri` writes for a Windows network path.
    """
    text = path.as_posix()
    return "file://" + quote(
        text if text.startswith("/") else f"/{text}", safe="/:", errors="surrogateescape"
    )


def disable_quoted_strings(connection: Connection) -> None:
    """Make `connection` reject an unknown "column", which SQLite would read as a string."""
    driver = cast(sqlite3.Connection, connection.connection.driver_connection)
    driver.setconfig(sqlite3.SQLITE_DBCONFIG_DQS_DML, False)


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True)
    connection.execute("PRAGMA temp_store = MEMORY")
    # `mode=ro` alone lets ATTACH and VACUUM INTO create files.
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.set_authorizer(_authorize_action)
    connection.text_factory = _decode_cell
    return connection


def _decode_cell(data: bytes) -> str:
    """SQLite stores invalid UTF-8 unchecked, perhaps in a column that is not used."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return UNREADABLE_VALUE


def _authorize_action(action: int, name: str | None, *_: str | None) -> int:
    is_read = (
        action in _READ_ACTIONS
        or (action == sqlite3.SQLITE_PRAGMA and name in _READ_PRAGMAS)
        # SQLite asks this when it sets up json_each and its like, and `mode=ro` stops real updates.
        or (action == sqlite3.SQLITE_UPDATE and name == "sqlite_master")
    )
    return sqlite3.SQLITE_OK if is_read else sqlite3.SQLITE_DENY
