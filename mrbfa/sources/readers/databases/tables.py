"""A database's table or query as a RawTable."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sql
from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError

from mrbfa.core.errors import MrbfaError, make_key_problem, make_value_problem
from mrbfa.core.formatting import format_suggestion
from mrbfa.core.names import NameIndex
from mrbfa.core.redaction import redact_location
from mrbfa.sources.columns import ColumnBuilder, TextColumn, format_cell
from mrbfa.sources.ledger import LedgerEntry
from mrbfa.sources.locations import SourceLocation
from mrbfa.sources.names import sort_values
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.databases import postgresql, sqlite
from mrbfa.sources.readers.databases.address import mask_url_secrets, parse_address
from mrbfa.sources.readers.files import MAX_CELLS, find_file
from mrbfa.spec.source import OriginSpec

_BATCH_ROWS = 5000
_POSTGRESQL_BACKENDS = ("postgresql", "postgres")
# By SQLAlchemy dialect or driver module, where the package to install has another name.
_PACKAGES = {
    "duckdb": "duckdb-engine",
    "snowflake": "snowflake-sqlalchemy",
    "bigquery": "sqlalchemy-bigquery",
    "redshift": "sqlalchemy-redshift",
    "databricks": "databricks-sqlalchemy",
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
    "psycopg": '"psycopg[binary]"',
}
_ERROR_TEMPLATES = {
    "database": "Cannot open the database: {}. Check its address and login.",
    "table": "Cannot read the table: {}. Check your privileges on it.",
    "query": "The query failed: {}. Give one SELECT statement that only reads.",
}


def read_database(origin: OriginSpec, base_directory: Path) -> RawTable:
    """Return the table or query of `origin`, whose database file is under `base_directory`."""
    location = origin.database or ""
    url = parse_address(location)
    if origin.query and url.get_backend_name() not in ("sqlite", *_POSTGRESQL_BACKENDS):
        message = (
            "The key `query` works only on SQLite and PostgreSQL, where it can be kept from "
            "writing. Save the query as a view, and name that with `table`."
        )
        raise MrbfaError(make_key_problem("unsupported_query", message, "query"))
    key = "query" if origin.query else "table"
    with open_database(location, base_directory) as connection, _translate_errors(url, key):
        if origin.query:
            part, result = _execute_query(connection, origin.query)
        else:
            part, result = _select_table(connection, origin.table or "")
        with result:
            header, columns = list(result.keys()), _sort_rows(_fetch_columns(result, key))
        dialect = connection.dialect.name
    entry = LedgerEntry(role="data", source=redact_location(location), format=dialect, part=part)
    section = "the query" if origin.query else f"table '{part}'"
    # Values are merged after hashing, so that the digest changes whenever the rows do.
    digests = {entry.title: _hash_rows(header, columns)}
    columns = [column.normalize_values() for column in columns]
    table = RawTable.from_columns(
        header, columns, SourceLocation("unordered", entry.source, section), entry
    )
    return replace(table, digests=digests)


@contextmanager
def open_database(location: str, base_directory: Path) -> Iterator[sql.Connection]:
    """Yield a connection that never commits to `location`, a URL or a path under `base_directory`.

    Raises:
        MrbfaError: At the spec key `database`.
    """
    url = parse_address(location)
    with _translate_errors(url, "database"), _connect(url, location, base_directory) as connection:
        yield connection


def list_table_names(connection: sql.Connection, schema: str | None = None) -> list[str]:
    """Return the sorted tables in `schema` of `connection`, with foreign ones but no partitions."""
    if connection.dialect.name == "postgresql":
        return postgresql.list_table_names(connection, schema)
    return sorted(sql.inspect(connection).get_table_names(schema))


def _connect(
    url: sql.URL, location: str, base_directory: Path
) -> AbstractContextManager[sql.Connection]:
    backend, options = url.get_backend_name(), {}
    if backend in ("sqlite", "duckdb"):  # either would create a file that does not exist
        path = _find_database_file(url, location, base_directory)
        if backend == "sqlite":
            return sqlite.open_sqlite(path)
        url, options = url.set(database=str(path)), {"read_only": True}
    try:
        if backend in _POSTGRESQL_BACKENDS:
            return postgresql.connect_postgresql(url)
        return sql.create_engine(url, poolclass=sql.NullPool, connect_args=options).connect()
    except NoSuchModuleError:
        if backend == "mysql" or backend not in _PACKAGES:
            message = f"The URL scheme '{url.drivername}' is unknown. Try postgresql or sqlite."
            raise MrbfaError(make_value_problem("unknown_database", message, "database")) from None
        package = _PACKAGES[backend]
    except ImportError as error:
        module = (
            "psycopg"
            if backend in _POSTGRESQL_BACKENDS
            else (error.name or backend).partition(".")[0]
        )
        package = _PACKAGES.get(module, module)
    message = f"The {backend} database needs a driver. Install it with: pip install {package}"
    raise MrbfaError(make_value_problem("missing_driver", message, "database"))


def _find_database_file(url: sql.URL, location: str, base_directory: Path) -> Path:
    try:
        return find_file(url.database or "", base_directory, "database")
    except MrbfaError:
        if "${" not in location:
            raise
        # The variable may hold a secret that was not meant for this key.
        message = "With its variables expanded, `database` is neither a file nor a URL. Check them."
        raise MrbfaError(make_value_problem("file_not_found", message, "database")) from None


@contextmanager
def _translate_errors(url: sql.URL, key: str) -> Iterator[None]:
    try:
        yield
    except MrbfaError:
        raise
    except (SQLAlchemyError, ValueError) as error:
        text = mask_url_secrets(str(getattr(error, "orig", None) or error), url)
        message = _ERROR_TEMPLATES[key].format(text.strip().partition("\n")[0].rstrip("."))
        raise MrbfaError(make_value_problem(f"{key}_failed", message, key)) from None


def _execute_query(connection: sql.Connection, query: str) -> tuple[str, sql.CursorResult[Any]]:
    if connection.dialect.name == "postgresql":
        postgresql.validate_query(connection, query)
    else:
        sqlite.disable_quoted_strings(connection)
    # Streaming makes it a cursor's definition, which can only be one statement that reads.
    options = {"stream_results": True, "no_parameters": True}
    result = connection.exec_driver_sql(query, execution_options=options)
    return f"query {hashlib.sha256(query.encode()).hexdigest()[:8]}", result


def _select_table(connection: sql.Connection, requested: str) -> tuple[str, sql.CursorResult[Any]]:
    inspector = sql.inspect(connection)
    prefix, _, rest = requested.partition(".")
    has_schema = rest and connection.dialect.name != "sqlite"
    schema = prefix if has_schema and prefix in inspector.get_schema_names() else None
    name = rest if schema else requested
    names = [
        *list_table_names(connection, schema),
        *inspector.get_table_names(schema),
        *inspector.get_view_names(schema),
    ]
    if connection.dialect.name == "postgresql":
        names += inspector.get_materialized_view_names(schema)
    names = sorted(set(names))
    if len(indices := NameIndex(names).find_all(name)) != 1:
        message = f"The database has no table '{requested}'. {format_suggestion(name, names)}"
        raise MrbfaError(make_value_problem("unknown_table", message, "table"))
    name = names[indices[0]]
    statement = sql.select(sql.text("*")).select_from(
        sql.table(sql.quoted_name(name, True), schema=schema)
    )
    result = connection.execute(statement, execution_options={"stream_results": True})
    return f"{schema}.{name}" if schema else name, result


def _fetch_columns(result: sql.CursorResult[Any], key: str) -> list[TextColumn]:
    builders, cell_count = [ColumnBuilder() for _ in list(result.keys())], 0
    if not builders:
        message = f"The {key} has no columns. Select at least one."
        raise MrbfaError(make_value_problem("too_few_columns", message, key))
    for batch in result.partitions(_BATCH_ROWS):
        cell_count += len(batch) * len(builders)
        if cell_count > MAX_CELLS:
            message = (
                f"The {key} passes the limit of {MAX_CELLS:,} cells. Select less with `query`."
            )
            raise MrbfaError(make_value_problem("too_many_cells", message, key))
        for builder, values in zip(builders, zip(*batch, strict=True), strict=True):
            builder.add(list(map(format_cell, values)))
    return [builder.finish(merge_spaces=False) for builder in builders]


def _sort_rows(columns: list[TextColumn]) -> list[TextColumn]:
    """A database may return its rows in any order, and no result may depend on it."""
    columns = list(map(sort_values, columns))
    order = np.lexsort([column.codes for column in reversed(columns)])
    return [TextColumn(column.values, column.codes[order]) for column in columns]


def _hash_rows(header: list[str], columns: list[TextColumn]) -> str:
    digest = hashlib.sha256(json.dumps(header).encode())
    for column in columns:
        digest.update(json.dumps(column.values).encode())
        digest.update(column.codes.astype("<i4").tobytes())
    return f"sha256:{digest.hexdigest()}"
