"""Resolution of the file paths in a spec, and hashes of those files."""

import os
from hashlib import file_digest
from pathlib import Path
from time import time_ns

from mrbfa.core.errors import make_error

REPORT_FILE_NAME = "report.html"
MIN_REMEMBERED_BYTES = 2**24  # a smaller file is hashed again in a hundredth of a second
# A second change this soon after the first may keep the timestamps. FAT counts in whole seconds.
_FINE_RESOLUTION_NS, _COARSE_RESOLUTION_NS = 10**8, 2 * 10**9
_DIGESTS: dict[Path, tuple[tuple[int, ...], str]] = {}  # with the metadata when it was read


def resolve_path(location: str, base_directory: Path) -> Path:
    """Return the path that `location` names: relative to `base_directory`, absolute, or `~/...`."""
    if location.startswith(("~/", "~\\")):
        # Unlike Path.expanduser, this does not raise when the home directory is unknown.
        return Path(os.path.expanduser(location))  # noqa: PTH111
    return base_directory / location


def compute_digest(path: Path, *, is_recheck: bool = False) -> str:
    """Return the hexadecimal SHA-256 of the file at `path`.

    With `is_recheck`, a file is not read again if its metadata proves that it is unchanged.
    """
    with path.open("rb") as stream:
        status, start_time = os.fstat(stream.fileno()), time_ns()
        identity = status.st_dev, status.st_ino, status.st_size
        signature = *identity, status.st_mtime_ns, status.st_ctime_ns
        if is_recheck and (known := _DIGESTS.get(path)) and known[0] == signature:
            return known[1]
        _DIGESTS.pop(path, None)
        digest = file_digest(stream, "sha256").hexdigest()
    resolution = _FINE_RESOLUTION_NS if status.st_mtime_ns % 10**9 else _COARSE_RESOLUTION_NS
    is_settled = start_time - max(signature[-2:]) > resolution
    if is_settled and status.st_size >= MIN_REMEMBERED_BYTES:
        _DIGESTS[path] = signature, digest
    return digest


def hash_file(path: Path, *, is_recheck: bool = False) -> str | None:
    """Return "sha256:" and `compute_digest(path, is_recheck)`, or None if it is unreadable."""
    try:
        return f"sha256:{compute_digest(path, is_recheck=is_recheck)}" if path.is_file() else None
    except OSError, ValueError:
        return None


def check_files_unchanged(file_digests: dict[Path, str | None]) -> None:
    """Raise `MrbfaError` if a file no longer has its hash in `file_digests`."""
    for path, digest in file_digests.items():
        if hash_file(path, is_recheck=True) != digest:
            message = f"Input file '{path.name}' was modified during reading. Rerun the command."
            raise make_error("input_modified", message, str(path))
