"""Expansion of files, directories and database URLs into input tables."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from mrbfa.core.errors import MrbfaError, make_error
from mrbfa.inference.headings import make_unique_name, pluralize_noun
from mrbfa.inference.input_table import InputTable, NamedReader
from mrbfa.inference.reading import read_input_table
from mrbfa.sources.readers.files import find_file
from mrbfa.sources.readers.registry import list_sheet_names
from mrbfa.spec.source import OriginSpec

MAX_INPUT_TABLES = 200

_SQLITE_MAGIC = b"SQLite format 3\0"
_LONG_SUFFIXES = (".xlsx", ".xlsm", ".parquet", ".rcft", ".text")
_DATABASE_URL = re.compile(r"(?!https?:)[\w+]+://|\$\{")
_DEFAULT_SHEET_NAME = re.compile(r"(?i)(?:sheet|tabelle|feuil|hoja|form responses) ?\d*")
_NON_DATA_FILE_NAME = re.compile(
    r"(?i)[.~].*|(?:readme|licen[cs]e).*|.*\.(?:ya?ml|md|html|json|pdf|docx?)"
)


def read_inputs(inputs: Sequence[str], base_directory: Path) -> tuple[list[InputTable], list[str]]:
    """Read every table of `inputs`, with paths made relative to `base_directory`.

    Returns:
        The tables, under unique names, and a message for each table that cannot be read.

    Raises:
        MrbfaError: No table can be read, or there are more than MAX_INPUT_TABLES.
    """
    readers = [
        reader for item in _expand_inputs(inputs) for reader in _list_readers(item, base_directory)
    ]
    if not readers:
        raise make_error("no_input_tables", "The inputs contain no table. Name your data files.")
    if len(readers) > MAX_INPUT_TABLES:
        raise make_error(
            "too_many_input_tables",
            f"The inputs contain {len(readers):,} tables, and the limit for a draft is "
            f"{MAX_INPUT_TABLES}. Name fewer files, or write the spec by hand.",
        )
    tables, failures = dict[str, InputTable](), list[tuple[str, MrbfaError]]()
    for name, read_table in readers:
        try:
            table = read_table()
            if not len(table.raw_table):
                message = f"Table '{name}' has no data rows. Check that the file is complete."
                raise table.raw_table.location.make_error("no_data_rows", message)
        except MrbfaError as error:
            failures.append((name, error))
        else:
            unique_name = make_unique_name(name, tables)
            tables[unique_name] = replace(table, name=unique_name)
    if not tables:
        raise MrbfaError(*(problem for _, error in failures for problem in error.problems))
    messages = [f"{name}: {replace(error.problems[0], quote=None)}" for name, error in failures]
    return list(tables.values()), messages


def _expand_inputs(inputs: Sequence[str]) -> list[str | Path]:
    """Return database URLs as text and files as paths. A directory expands to its files."""
    expanded: list[str | Path] = []
    for item in inputs:
        if _DATABASE_URL.match(item):
            expanded.append(item)
        elif Path(item).is_dir():
            files = sorted(path for path in Path(item).iterdir() if path.is_file())
            expanded += [path for path in files if not _NON_DATA_FILE_NAME.fullmatch(path.name)]
        else:
            try:
                expanded.append(find_file(item, Path()))
            except MrbfaError as error:
                problem = error.problems[0]  # `init` has no --data option
                message = problem.message.replace(", or give `--data`", "")
                raise make_error(problem.code, message) from None
    return list(dict.fromkeys(expanded))


def _list_readers(item: str | Path, base_directory: Path) -> Iterator[NamedReader]:
    if isinstance(item, str) and item.startswith("sqlite:///"):
        item = find_file(item.removeprefix("sqlite:///"), Path())
    location = item if isinstance(item, str) else _make_relative_path(item, base_directory)
    if isinstance(item, str) or _is_sqlite_file(item):
        from mrbfa.inference.databases import list_database_readers

        yield from list_database_readers(location, base_directory)
        return
    stem = _get_table_name(item)
    try:
        sheet_names = list_sheet_names(OriginSpec(file=location), base_directory)
    except MrbfaError:
        sheet_names = ()  # the reader raises the same error
    if not sheet_names:
        yield stem, partial(read_input_table, stem, {"file": location}, base_directory)
    for sheet_name in sheet_names:
        is_unnamed = len(sheet_names) == 1 and _DEFAULT_SHEET_NAME.fullmatch(sheet_name)
        name = stem if is_unnamed else sheet_name.strip()
        origin = {"file": location, "sheet": sheet_name}
        yield name, partial(read_input_table, name, origin, base_directory)


def _get_table_name(path: Path) -> str:
    """Return the file's stem, or the extension of a name such as `u.user`."""
    path = Path(path.name.removesuffix(".gz"))
    is_named_by_suffix = (
        len(path.stem) == 1 and len(path.suffix) > 4 and path.suffix not in _LONG_SUFFIXES
    )
    if not is_named_by_suffix:
        return path.stem
    return "data" if path.suffix == ".data" else pluralize_noun(path.suffix[1:])


def _is_sqlite_file(path: Path) -> bool:
    with find_file(str(path), Path()).open("rb") as stream:
        return stream.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC


def _make_relative_path(path: Path, base_directory: Path) -> str:
    absolute_path = path.parent.resolve() / path.name
    if absolute_path.anchor != base_directory.resolve().anchor:  # another Windows drive
        return absolute_path.as_posix()
    return Path(os.path.relpath(absolute_path, base_directory.resolve())).as_posix()
