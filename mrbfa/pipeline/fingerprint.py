"""Hashes of what determines a result: the source code, the libraries and the input files."""

from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import mrbfa
from mrbfa.pipeline.task import Task, TaskResult

_COMPUTE_LIBRARIES = ("numba", "numpy", "scipy")
_READER_LIBRARIES = ("chardet", "clevercsv", "openpyxl", "polars", "python-calamine")


@cache
def get_versions() -> dict[str, str]:
    """Return the versions of mrbfa and of the libraries that compute its results."""
    return {"mrbfa": mrbfa.__version__} | {name: version(name) for name in _COMPUTE_LIBRARIES}


@cache
def get_code_fingerprint() -> dict[str, str]:
    """Return `get_versions()` and a hash of the source. Equal fingerprints give equal results."""
    package, digest = Path(mrbfa.__file__).parent, sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        digest.update(f"{name}\0{(package / name).read_text('utf-8')}\0".encode())
    return get_versions() | {"mrbfa source": digest.hexdigest()[:16]}


def make_cache_key(
    task: Task, inputs: list[TaskResult], file_digests: dict[Path, str | None]
) -> str | None:
    """Return a hash of the code, `task`, its `inputs` and its files, or None if uncacheable."""
    if task.is_volatile or None in file_digests.values():
        return None
    software = get_code_fingerprint(), _get_reader_versions() if task.files else None
    contents = [result.digest for result in inputs], list(file_digests.values())
    description = repr((software, task.function.__name__, task.settings, contents))
    return sha256(description.encode()).hexdigest()


@cache
def _get_reader_versions() -> dict[str, str]:
    return {name: version(name) for name in _READER_LIBRARIES}
