"""The tables of a database, with their declared keys."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import sqlalchemy as sql

from mrbfa.core.errors import MrbfaError
from mrbfa.inference.input_table import DeclaredKeys, InputTable, NamedReader
from mrbfa.inference.reading import read_input_table
from mrbfa.sources.readers.databases.tables import list_table_names, open_database


def list_database_readers(location: str, base_directory: Path) -> list[NamedReader]:
    """Return a reader for each table of the database at `location`, a URL or a relative path.

    Raises:
        MrbfaError: The database cannot be opened.
    """
    try:
        with open_database(location, base_directory) as connection:
            inspector = sql.inspect(connection)
            keys = {name: _read_keys(inspector, name) for name in list_table_names(connection)}
    except MrbfaError as error:
        raise MrbfaError(*(replace(problem, key=()) for problem in error.problems)) from None
    _resolve_implicit_columns(keys)
    # Without any foreign key, tables are matched by their values, as files are.
    has_foreign_keys = any(table_keys.foreign for table_keys in keys.values())

    def read_table(name: str) -> InputTable:
        table = read_input_table(name, {"database": location, "table": name}, base_directory)
        return replace(table, declared_keys=keys[name] if has_foreign_keys else None)

    return [(name, partial(read_table, name)) for name in keys]


def _read_keys(inspector: sql.Inspector, table_name: str) -> DeclaredKeys:
    """Composite keys are ignored, because an object id is one column."""
    # SQLite accepts names in any letter case, about which SQLAlchemy warns.
    with warnings.catch_warnings(action="ignore", category=sql.exc.SAWarning):
        primary = inspector.get_pk_constraint(table_name)["constrained_columns"]
        constraints = inspector.get_foreign_keys(table_name)
    foreign = {
        key["constrained_columns"][0]: (key["referred_table"], "".join(key["referred_columns"]))
        for key in constraints
        if len(key["constrained_columns"]) == 1 and not key["referred_schema"]
    }
    return DeclaredKeys(primary[0] if len(primary) == 1 else None, foreign)


def _resolve_implicit_columns(keys: dict[str, DeclaredKeys]) -> None:
    """A foreign key that names no column refers to its table's primary key."""
    primary_keys = {name.casefold(): item.primary or "" for name, item in keys.items()}
    for item in keys.values():
        for heading, (table, column) in item.foreign.items():
            item.foreign[heading] = table, column or primary_keys.get(table.casefold(), "")
