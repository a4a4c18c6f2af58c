"""Waiting until one of several files is modified."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from watchfiles import watch

from mrbfa.core.errors import MrbfaError

type FileStates = dict[Path, tuple[int, int, int] | None]


def read_file_states(paths: Iterable[Path]) -> FileStates:
    """Return the timestamps and size of each of `paths`, or None for one that is absent."""
    states: FileStates = dict.fromkeys(paths)
    for path in states:
        with suppress(OSError, ValueError):
            status = path.stat()
            states[path] = status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return states


def wait_for_change(states: FileStates, list_paths: Callable[[], list[Path]]) -> None:
    """Block until a file differs from its entry in `states`, or `list_paths` gives a new one."""
    # Editors save by replacing a file, so its directory is watched.
    directories = {next(parent for parent in path.parents if parent.is_dir()) for path in states}
    for _ in watch(*directories, recursive=False, rust_timeout=500, yield_on_timeout=True):
        if read_file_states(states) != states:
            return
        with suppress(MrbfaError):  # the run has reported that the spec is invalid
            if not states.keys() >= set(list_paths()):
                return
