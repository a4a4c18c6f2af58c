"""The on-disk cache of compiled kernels.

numba's own cache detects a change only in a kernel's file, fails on a damaged entry, and needs a
writable directory even to read. Here an entry is named after a hash of everything that determines
its machine code, so installations can share a directory, and a wheel can include entries.
"""

import logging
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

_CORE_DIRECTORY = Path(__file__).parent
BUNDLED_DIRECTORY = _CORE_DIRECTORY / "compiled"  # filled in when a wheel is built
# Kernels in any directory may call the compiled code in these.
SHARED_SOURCES = [
    _CORE_DIRECTORY / name for name in ("bitsets.py", "jit.py", "memory_access.py", "rng.py")
]
_DIGEST_SIZE = 32

logger = logging.getLogger(__name__)


class KernelCache(NullCache):  # type: ignore[misc]
    """The cache of one kernel, with the interface that numba's dispatcher calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Return the compiled code for `signature`, or None if no intact entry holds it."""
        file_name = self._get_file_name(signature, target_context.codegen())
        for directory in (BUNDLED_DIRECTORY, get_user_directory()):
            with suppress(OSError):
                entry = (directory / file_name).read_bytes()
                digest, payload = entry[:_DIGEST_SIZE], entry[_DIGEST_SIZE:]
                if sha256(payload).digest() == digest:
                    target_context.refresh()
                    return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Store the compiled `result` for `signature`, if the user's directory is writable."""
        if result.library.has_dynamic_globals:  # the code holds addresses of this process
            return
        directory, payload = get_user_directory(), dumps(result._reduce())
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=directory, suffix=".tmp", delete=False) as stream:
                stream.write(sha256(payload).digest() + payload)
            Path(stream.name).replace(directory / self._get_file_name(signature, result.codegen))
        except OSError as error:
            logger.info("Cannot cache the kernel %s: %s", self._function.__name__, error)

    def _get_file_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        key = (
            function.__module__,
            _hash_sources(Path(function.__code__.co_filename).parent),
            signature,
            codegen.magic_tuple(),  # the processor and its instruction sets
            numba.config.BOUNDSCHECK,
            numba.__version__,
            np.__version__,
            sys.implementation.cache_tag,
        )
        return f"{function.__name__}-{sha256(repr(key).encode()).hexdigest()[:24]}.kernel"


def get_user_directory() -> Path:
    """Return the directory for kernels compiled at run time: NUMBA_CACHE_DIR, or the user's."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("mrbfa-kernels"))


@cache
def _hash_sources(directory: Path) -> str:
    """Hash all source that a kernel in `directory` may call."""
    paths = [*sorted(directory.glob("*.py")), *SHARED_SOURCES]
    return sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
