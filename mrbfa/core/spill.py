"""Temporary directories for data that does not fit in memory."""

import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from mrbfa.core.errors import make_error

_DIRECTORIES: weakref.WeakSet[SpillDirectory] = weakref.WeakSet()


class SpillDirectory:
    """A private directory at `path`. It is deleted by `remove()`, on collection, or at exit."""

    def __init__(self) -> None:
        with translate_spill_errors():
            self.path = Path(mkdtemp(prefix="mrbfa-")).absolute()
        self.remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        _DIRECTORIES.add(self)


def remove_spill_directories() -> None:
    """Delete every `SpillDirectory` of this process, before an exit that skips `atexit`."""
    for directory in list(_DIRECTORIES):
        directory.remove()


@contextmanager
def translate_spill_errors() -> Iterator[None]:
    """Raise `MrbfaError` for an `OSError` in the block, which writes temporary files."""
    try:
        yield
    except OSError as error:
        message = (
            f"Cannot write temporary files in '{gettempdir()}': {error.strerror}. Set TMPDIR to a "
            "directory with about 35 bytes free per pair."
        )
        raise make_error("spill_failed", message) from None
