"""Atomic replacement of a run's files, so that a directory always holds one complete output.

No file system renames several files at once. So each file briefly becomes a symbolic link through
one `current` link, which a single rename switches from the old files to the new. Then the links
become regular files again. Other files in the directory are never modified.
"""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event
from types import MappingProxyType
from typing import BinaryIO

from filelock import FileLock

from mrbfa.core.errors import MrbfaError, Problem, make_error
from mrbfa.core.paths import compute_digest
from mrbfa.results.document import RESULTS_FILE_NAME

# The hashes of the files that mrbfa wrote. Any other file, or an edited one, is the user's.
MANIFEST_FILE_NAME = "mrbfa.sha256"
_MANIFEST_LINE = re.compile(r"([0-9a-f]{64})  ([^/\\:]+)")
_STAGING_DIRECTORY_NAME = ".mrbfa-staging"
_LOCK_FILE_NAME = ".mrbfa-lock"
_MAX_WRITER_THREADS = 16  # one per file, so that no large file waits for the others
_SYNC_INTERVAL_SECONDS = 0.2
# On Windows, os.replace cannot replace a link to a directory, even where links can be created.
_CAN_REPLACE_DIRECTORY_LINK = os.name != "nt"

type Writer = Callable[[BinaryIO], object]


def check_output_directory(directory: Path, names: Iterable[str], inputs: Collection[Path]) -> None:
    """Check that `replace_files` can write `names` in `directory`, without creating it.

    Raises:
        MrbfaError: If it is not writable, or a file is the user's or one of `inputs`.
    """
    with _translate_os_errors(directory):
        ancestor = next(filter(os.path.lexists, (directory, *directory.absolute().parents)))
        if not ancestor.is_dir():
            raise NotADirectoryError(None, f"'{ancestor}' is not a directory")
        if not os.access(ancestor, os.W_OK | os.X_OK):
            raise PermissionError(None, "permission denied")
        if directory.exists():
            with _lock_directory(directory):
                _check_conflicts(directory, [*names, MANIFEST_FILE_NAME], inputs)


def replace_files(
    directory: Path,
    writers: Mapping[str, Writer],
    inputs: Collection[Path],
    known_digests: Mapping[str, str] = MappingProxyType({}),
) -> dict[str, str]:
    """Replace the output in `directory` by the files that `writers` write, all or none.

    A replaced file keeps its permissions. An unedited file of the earlier output that `writers`
    does not name is removed, since it would describe another run. A file is not written again if
    it already has the hash that its writer would give, according to `known_digests`.

    Returns:
        The hash of each file, by name.

    Raises:
        MrbfaError: If writing fails, or a file to replace is the user's or one of `inputs`.
    """
    with _translate_os_errors(directory), _lock_directory(directory):
        names, new_directory = [*writers, MANIFEST_FILE_NAME], _get_staging(directory) / "new"
        new_directory.mkdir(parents=True)

        def write_and_hash(name: str) -> str:
            path, predecessor = new_directory / name, directory / name
            if name in known_digests and _link_if_equal(predecessor, path, known_digests[name]):
                return known_digests[name]
            return _write_file(path, writers[name], predecessor)

        digests = dict(zip(writers, _map_in_threads(write_and_hash, writers), strict=True))
        manifest = "".join(f"{digest}  {name}\n" for name, digest in digests.items())
        _write_file(
            new_directory / MANIFEST_FILE_NAME,
            lambda stream: stream.write(manifest.encode()),
            directory / MANIFEST_FILE_NAME,
        )
        _check_conflicts(directory, names, inputs)
        obsolete_names = [
            name
            for name in _read_manifest(directory) or ()
            if name not in writers and not _find_conflict(directory / name, inputs)
        ]
        _switch_files(directory, names, obsolete_names)
    return digests


def _link_if_equal(source: Path, target: Path, digest: str) -> bool:
    """Make `target` a hard link to `source` if that has `digest`, and return whether it did."""
    with suppress(OSError):  # the file is absent, or the file system has no links
        is_regular = source.is_file() and not source.is_symlink()
        if is_regular and compute_digest(source, is_recheck=True) == digest:
            os.link(source, target)
            return True
    return False


def _map_in_threads(function: Callable[[str], str], names: Iterable[str]) -> list[str]:
    """Formatting, hashing and fsync release the GIL, so the large files are written together."""
    pool = ThreadPoolExecutor(_MAX_WRITER_THREADS)
    try:
        return list(pool.map(function, names))
    finally:
        pool.shutdown(cancel_futures=True)  # waits, since the staging directory is removed next


def _get_staging(directory: Path) -> Path:
    return directory / _STAGING_DIRECTORY_NAME


@contextmanager
def _translate_os_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Free disk space or close the files" if directory.is_dir() else "Check the path"
        message = (
            f"Cannot write to the output directory ({error.strerror}). "
            f"{fix}, or choose another directory with --out."
        )
        raise make_error("output_not_writable", message, str(directory)) from None


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Admit one run at a time. Each first completes what a killed run left."""
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / _LOCK_FILE_NAME):
        _complete_switch(directory)
        try:
            yield
        finally:
            _complete_switch(directory)


def _write_file(path: Path, writer: Writer, predecessor: Path) -> str:
    """Write `path` with the permissions of `predecessor` or the earlier results, and hash it."""
    candidates = predecessor, predecessor.with_name(RESULTS_FILE_NAME)
    is_written = Event()
    with path.open("xb") as stream, ThreadPoolExecutor(1) as pool:
        # Before any content, so that private results are never readable by others.
        if template := next(filter(Path.is_file, candidates), None):
            _copy_permissions(template, path)
        syncing = pool.submit(_sync_until, stream.fileno(), is_written)
        try:
            writer(stream)
            stream.flush()
        finally:
            is_written.set()
        digest = compute_digest(path)
        syncing.result()
    return digest


def _sync_until(descriptor: int, is_written: Event) -> None:
    """Keep the disk busy while the file is formatted and hashed, and end with all of it on disk."""
    while not is_written.wait(_SYNC_INTERVAL_SECONDS):
        os.fsync(descriptor)
    os.fsync(descriptor)


def _copy_permissions(source: Path, target: Path) -> None:
    with suppress(PermissionError):  # FAT and some network file systems have no modes
        shutil.copymode(source, target)
    if (group := source.stat().st_gid) != target.stat().st_gid:
        with suppress(PermissionError):
            os.chown(target, -1, group)


def _read_manifest(directory: Path) -> dict[str, str] | None:
    """Return the hashes by file name, or None if there is no valid manifest."""
    path = directory / MANIFEST_FILE_NAME
    if not path.is_file():
        return None
    lines = path.read_text("utf-8", "replace").splitlines()
    matches = list(filter(None, map(_MANIFEST_LINE.fullmatch, lines)))
    return {match[2]: match[1] for match in matches} if len(matches) == len(lines) else None


def _find_conflict(path: Path, inputs: Collection[Path]) -> Problem | None:
    """Return the reason why `path` must not be replaced, or None."""
    if not os.path.lexists(path):
        return None
    hashes = _read_manifest(path.parent)
    fix = "It is not overwritten. Move it, or choose another directory with --out."
    if (
        hashes is None
        or path.is_symlink()
        or not path.is_file()
        or (
            path.name != MANIFEST_FILE_NAME
            and hashes.get(path.name) != compute_digest(path, is_recheck=True)
        )
    ):
        message = f"The file '{path.name}' was not written by mrbfa, or was edited since. {fix}"
        return Problem("output_conflict", message, str(path))
    if any(source.exists() and path.samefile(source) for source in inputs):
        message = f"The file '{path.name}' is an input of this run. {fix}"
        return Problem("output_is_input", message, str(path))
    return None


def _check_conflicts(directory: Path, names: Iterable[str], inputs: Collection[Path]) -> None:
    if problems := [item for name in names if (item := _find_conflict(directory / name, inputs))]:
        raise MrbfaError(*problems)


def _switch_files(directory: Path, names: list[str], obsolete_names: list[str]) -> None:
    staging, all_names = _get_staging(directory), [*names, *obsolete_names]
    existing_names = [name for name in all_names if (directory / name).exists()]
    if _CAN_REPLACE_DIRECTORY_LINK and _link_old_files(directory, existing_names):
        for name in all_names:
            _replace_with_link(directory / name, Path(staging.name, "current", name), staging)
        _replace_with_link(staging / "current", Path("new"), staging)
        return
    # Without links, files move one by one, and the next run completes an interrupted move.
    for name in existing_names:
        (directory / name).open("ab").close()  # fails, before any move, if Excel has it open
    for name in obsolete_names:
        (directory / name).unlink(missing_ok=True)
    (staging / "new").rename(staging / "ready")


def _link_old_files(directory: Path, names: list[str]) -> bool:
    """Make `current` show the files `names`. Return False if the file system has no links."""
    staging = _get_staging(directory)
    try:
        (staging / "old").mkdir()
        _replace_with_link(staging / "current", Path("old"), staging)
        for name in names:
            os.link(directory / name, staging / "old" / name)
    except OSError:
        return False
    return True


def _replace_with_link(path: Path, target: Path, staging: Path) -> None:
    temporary_link = staging / "link"
    temporary_link.symlink_to(target)
    temporary_link.replace(path)


def _complete_switch(directory: Path) -> None:
    """Replace each link by the file that it points to, and remove the staging directory."""
    staging = _get_staging(directory)
    if not staging.exists():
        return
    for path in list(directory.iterdir()):
        if path.is_symlink() and path.readlink() == Path(staging.name, "current", path.name):
            if path.exists():
                path.resolve().replace(path)
            else:
                path.unlink()
    for path in list(staging.glob("ready/*")):
        path.replace(directory / path.name)
    shutil.rmtree(staging)
