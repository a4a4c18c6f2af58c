"""Connecting to PostgreSQL so that a query can write neither data nor files."""

import re
from typing import Any

from sqlalchemy import URL, Connection, NullPool, create_engine, text

from mrbfa.core.errors import MrbfaError, make_value_problem

CONNECT_TIMEOUT_SECONDS = 10

# All functions with side effects are volatile. Those of the excluded types cannot be called.
_VOLATILE_FUNCTIONS = """
    SELECT DISTINCT proname FROM pg_catalog.pg_proc
    WHERE provolatile = 'v' AND prorettype NOT IN
        ('trigger'::regtype, 'event_trigger'::regtype, 'tsm_handler'::regtype)
    ORDER BY 1
"""
_TABLES = """
    SELECT relname FROM pg_catalog.pg_class c
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE relkind IN ('r', 'p', 'f') AND NOT relispartition AND nspname <> 'pg_catalog'
        AND coalesce(nspname = CAST(:schema AS text), pg_catalog.pg_table_is_visible(c.oid))
"""
# Enums, domains and the types of extensions, whose arrays the driver would return as "{a,b}".
_CUSTOM_TYPES = """
    SELECT typname, oid, typarray FROM pg_catalog.pg_type
    WHERE typarray <> 0 AND typtype IN ('b', 'd', 'e') AND oid >= 16384
"""


def connect_postgresql(url: URL) -> Connection:
    """Return a read-only connection to `url`."""
    url = url.set(drivername="postgresql+psycopg")
    defaults = {"connect_timeout": str(CONNECT_TIMEOUT_SECONDS), "client_encoding": "utf8"}
    # The driver's option `autocommit` would end the read-only transaction.
    url = url.set(query=defaults | dict(url.query)).difference_update_query(["autocommit"])
    options = {"postgresql_readonly": True}
    connection = create_engine(url, poolclass=NullPool, execution_options=options).connect()
    _register_loaders(connection)
    return connection


def _register_loaders(connection: Connection) -> None:
    from psycopg import DataError
    from psycopg.types import TypeInfo, datetime

    driver: Any = connection.connection.driver_connection
    for name, oid, array_oid in connection.exec_driver_sql(_CUSTOM_TYPES).all():
        TypeInfo(name, oid, array_oid).register(driver)

    class TextFallback:
        """Python has no date for 'infinity' or a year BC, which may be in an unused column."""

        def load(self, data: Any) -> object:
            try:
                return super().load(data)  # type: ignore[misc]
            except DataError:
                return bytes(data).decode()

    for name in ("Date", "Time", "Timestamp", "Timestamptz", "Interval"):
        loader = type(name, (TextFallback, getattr(datetime, f"{name}Loader")), {})
        driver.adapters.register_loader(name.lower(), loader)


def list_table_names(connection: Connection, schema: str | None) -> list[str]:
    """Return the sorted tables in `schema` of `connection`, with foreign ones but no partitions."""
    return sorted(connection.execute(text(_TABLES), {"schema": schema}).scalars())


def validate_query(connection: Connection, query: str) -> None:
    """Raise if `query` mentions a function that `connection` marks as volatile.

    A read-only transaction still lets functions such as lo_export write files. A mention in a
    string or a comment counts too, so that no SQL has to be parsed.
    """
    folded = query.lower()
    if 'u&"' in folded:
        message = 'The query writes a name as U&"...". Write it without Unicode escapes.'
        raise MrbfaError(make_value_problem("unsafe_query", message, "query"))
    for name in connection.exec_driver_sql(_VOLATILE_FUNCTIONS).scalars().all():
        if re.search(rf"(?<![a-z_]){re.escape(name.lower())}(?![a-z_0-9])", folded):
            message = (
                f"A query may only read, but PostgreSQL marks the function '{name}' as volatile. "
                "Remove it or, if it only reads, declare it STABLE."
            )
            raise MrbfaError(make_value_problem("unsafe_query", message, "query"))
