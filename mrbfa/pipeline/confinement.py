"""Restricting a spec to the files inside one directory."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from mrbfa.core.errors import KeyPath, MrbfaError, Problem, make_value_problem, prefix_error_keys
from mrbfa.core.paths import resolve_path
from mrbfa.core.redaction import mask_passwords

PATH_KEYS = ("file", "database", "model")
# Other databases, and other options, can name local files that no path check would see.
_SERVER_BACKENDS = ("postgresql", "postgres", "mysql", "mariadb", "mssql", "oracle")
_SERVER_OPTIONS = {"sslmode", "user", "password", "host", "port", "connect_timeout", "charset"}


def is_inside(path: Path, root: Path) -> bool:
    """Return whether `path` and every entry below it lie in `root`, following symbolic links."""
    root, pending, visited = root.resolve(), [path], set()
    while pending:
        try:
            target = pending.pop().resolve()
            if not target.is_relative_to(root):
                return False
            if target not in visited and target.is_dir():
                visited.add(target)
                pending += target.iterdir()
        except OSError, ValueError:
            return False
    return True


def check_confinement(section: BaseModel, base_directory: Path, root: Path) -> None:
    """Check that every path in the spec `section`, relative to `base_directory`, is in `root`.

    Raises:
        MrbfaError: With the key of each path that leaves `root`.
    """
    problems: list[Problem] = []
    for key, location in _find_locations(section, ()):
        with prefix_error_keys(*key[:-1]):
            path_text = _get_database_path(location) if key[-1] == "database" else location
        if path_text is not None and not _is_location_inside(path_text, base_directory, root):
            message = (
                f"`{key[-1]}: {mask_passwords(location)}` leads outside the directory "
                f"'{root.name}'. Copy the data into that directory, or use `mrbfa run`."
            )
            problems.append(make_value_problem("outside_directory", message, *key))
    if problems:
        raise MrbfaError(*problems)


def _find_locations(value: object, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, BaseModel):
        for name, child in value:
            if name in PATH_KEYS and isinstance(child, str):
                yield (*path, name), child
            else:
                yield from _find_locations(child, (*path, name))
    elif isinstance(value, dict | tuple):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _find_locations(child, (*path, key))


def _is_location_inside(location: str, base_directory: Path, root: Path) -> bool:
    if not is_inside(resolve_path(location, base_directory), root):
        return False
    pattern = os.fspath(resolve_path(location, Path(glob.escape(os.fspath(base_directory)))))
    matches = glob.iglob(pattern, recursive=True, include_hidden=True)  # noqa: PTH207
    return all(is_inside(Path(match), root) for match in matches)


def _get_database_path(location: str) -> str | None:
    """Return the file that the database `location` names, or None for a server."""
    from mrbfa.sources.readers.databases.address import parse_address

    url = parse_address(location)
    if url.get_backend_name() == "sqlite":
        return url.database or ""
    if url.get_backend_name() in _SERVER_BACKENDS and _SERVER_OPTIONS.issuperset(url.query):
        return None
    message = (
        f"`database: {mask_passwords(location)}` could read files outside the directory. Name a "
        "SQLite file or a database server with no file options, or use `mrbfa run`."
    )
    raise MrbfaError(make_value_problem("outside_directory", message, "database"))
