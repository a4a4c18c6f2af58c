"""The files that a relation's pattern or directory names."""

import glob
import os
from pathlib import Path

from mrbfa.core.paths import resolve_path

DIRECTORY_SUFFIXES = (".csv", ".tsv", ".parquet")  # each may be followed by .gz
_WILDCARDS = frozenset("*?[")


def is_partitioned(location: str | None, base_directory: Path) -> bool:
    """Return whether `location`, relative to `base_directory`, is a directory or a pattern."""
    if not location or "://" in location:
        return False
    path = resolve_path(location, base_directory)
    is_pattern = not _WILDCARDS.isdisjoint(location)
    # Unlike the methods of Path, these do not raise for an inaccessible or invalid path.
    return os.path.isdir(path) or (is_pattern and not os.path.isfile(path))  # noqa: PTH112, PTH113


def list_files(location: str, base_directory: Path) -> list[str]:
    """Return the sorted locations of the files in the directory or pattern `location`.

    Both it and the result are relative to `base_directory`, unless `location` is absolute. Hidden
    files are skipped. In a directory, so are other formats, and names that start with `_`, which
    Spark and Hive give to metadata and unfinished output.
    """
    pattern = resolve_path(location, Path())
    if (directory := base_directory / pattern).is_dir():
        paths = [
            pattern / path
            for path in _find_matches("**/*", directory)
            if path.name.lower().removesuffix(".gz").endswith(DIRECTORY_SUFFIXES)
            and not any(part.startswith("_") for part in path.parts)
        ]
    else:
        paths = _find_matches(os.fspath(pattern), base_directory)
    return sorted({path.as_posix() for path in paths if not (base_directory / path).is_dir()})


def _find_matches(pattern: str, directory: Path) -> list[Path]:
    # Path.glob would match hidden files, and it refuses an absolute pattern.
    return list(map(Path, glob.iglob(pattern, root_dir=directory, recursive=True)))  # noqa: PTH207
