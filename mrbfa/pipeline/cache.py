"""Caches of task results. On disk, diskcache stores bytes: a SHA-256 checksum, then the data.

The cache only saves time, so an entry that is corrupt or cannot be written is computed again.
"""

import logging
import os
import shutil
import sqlite3
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any, Protocol, Self, runtime_checkable

import diskcache
import numpy as np
from diskcache.core import DBNAME, MODE_BINARY
from platformdirs import user_cache_path

from mrbfa.core.errors import make_error
from mrbfa.pipeline import codec

logger = logging.getLogger(__name__)

DEFAULT_MEGABYTES = 2000
STORAGE_ERRORS = (OSError, sqlite3.Error, diskcache.Timeout)
_CHECKSUM_BYTES = 32
_LOCK_TIMEOUT_SECONDS = 5


@runtime_checkable
class ResultCache(Protocol):
    """A store of task results. `TaskRunner` calls it from several threads."""

    def load(self, key: str) -> tuple[Any, str] | None:
        """Return the value under `key` and its hash, or None."""

    def store(self, key: str | None, value: object) -> str:
        """Store `value` under `key`, unless `key` is None, and return the hash of `value`."""


def _encode_and_hash(value: object) -> tuple[list[Buffer], bytes, int]:
    """Return the parts of the encoded `value`, their SHA-256 and their size."""
    parts, checksum = codec.encode_value(value), sha256()
    for part in parts:
        checksum.update(part)
    return parts, checksum.digest(), sum(memoryview(part).nbytes for part in parts)


class MemoryCache:
    """A `ResultCache` that writes no file, and keeps the most recently used `max_bytes`."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._lock = max_bytes, Lock()
        self._entries: dict[str, tuple[bytes, str]] = {}  # least recently used first

    def load(self, key: str) -> tuple[Any, str] | None:
        """Return the value under `key` and its hash, or None."""
        with self._lock:
            if key not in self._entries:
                return None
            data, digest = self._entries[key] = self._entries.pop(key)
        return codec.decode_value(bytearray(data), {}), digest

    def store(self, key: str | None, value: object) -> str:
        """Store `value` under `key`, unless `key` is None, and return the hash of `value`."""
        parts, checksum, size = _encode_and_hash(value)
        digest = checksum.hex()
        if key is not None and size <= self._max_bytes:
            with self._lock:
                self._entries[key] = b"".join(parts), digest
                while sum(len(item) for item, _ in self._entries.values()) > self._max_bytes:
                    del self._entries[next(iter(self._entries))]
        return digest


class _BytesDisk(diskcache.Disk):  # type: ignore[misc]
    """Writes private files with no copy, and never unpickles, whatever the database claims."""

    def store(self, value: list[Buffer], read: bool, key: object = None) -> tuple[Any, ...]:
        file_name, location = self.filename()
        (path := Path(location)).parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600, exist_ok=False)
        try:
            with path.open("wb") as stream:
                stream.writelines(value)
        except OSError:
            path.unlink()  # the database does not list it, so nothing would evict it
            raise
        return path.stat().st_size, MODE_BINARY, file_name, None

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        is_file = mode == MODE_BINARY and filename
        return np.fromfile(Path(self._directory, str(filename)), np.uint8).data if is_file else None


@dataclass(frozen=True)
class DiskCache:
    """A size-limited store of task results. The least recently used entries are evicted first.

    Attributes:
        directory: The directory whose subdirectory `mrbfa-tasks` holds the entries.
        max_bytes: The size limit.
    """

    directory: Path
    max_bytes: int
    _names_memo: codec.NamesMemo = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        """Return the user's cache, as MRBFA_CACHE and MRBFA_CACHE_MB configure it."""
        directory = os.environ.get("MRBFA_CACHE") or user_cache_path("mrbfa")
        megabytes = os.environ.get("MRBFA_CACHE_MB") or str(DEFAULT_MEGABYTES)
        if not megabytes.isdecimal():
            message = f"MRBFA_CACHE_MB is '{megabytes}'. Set it to a whole number of megabytes."
            raise make_error("invalid_cache_size", message)
        return cls(Path(directory), int(megabytes) * 10**6)

    def load(self, key: str) -> tuple[Any, str] | None:
        """Return the value under `key` and its hash, or None if it is absent or corrupt."""
        try:
            with self._open_store() as store:
                entry = store.get(key)
            if entry is None:
                return None
            checksum, data = bytes(entry[:_CHECKSUM_BYTES]), entry[_CHECKSUM_BYTES:]
            if sha256(data).digest() == checksum:
                return codec.decode_value(data, self._names_memo), checksum.hex()
        except (*STORAGE_ERRORS, ValueError, TypeError, EOFError, ImportError) as error:
            logger.info("Cannot read from the cache in %s: %s", self.directory, error)
        return None

    def store(self, key: str | None, value: object) -> str:
        """Store `value` under `key`, unless `key` is None, and return the hash of `value`."""
        parts, checksum, size = _encode_and_hash(value)
        if key is not None and _CHECKSUM_BYTES + size <= self.max_bytes:
            try:
                with self._open_store() as store:
                    store.set(key, [checksum, *parts])
                    store.cull()
            except STORAGE_ERRORS as error:
                logger.info("Cannot write to the cache in %s: %s", self.directory, error)
        return checksum.hex()

    def measure_usage(self) -> tuple[int, int]:
        """Return the number of entries and the number of bytes on disk."""
        if not self._store_directory.exists():
            return 0, 0
        with self._open_store() as store:
            return len(store), store.volume()

    def clear(self) -> None:
        """Delete every entry, including those in the file format of version 0.1."""
        for path in self.directory.glob("*.mrbfa-task"):
            path.unlink()
        if self._store_directory.exists():
            shutil.rmtree(self._store_directory)

    @property
    def _store_directory(self) -> Path:
        return self.directory / "mrbfa-tasks"

    @contextmanager
    def _open_store(self) -> Iterator[Any]:
        self._store_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite gives its journal files the mode of the database.
        (self._store_directory / DBNAME).touch(mode=0o600)
        try:
            with diskcache.Cache(
                self._store_directory,
                timeout=_LOCK_TIMEOUT_SECONDS,
                disk=_BytesDisk,
                size_limit=self.max_bytes,
                eviction_policy="least-recently-used",
                cull_limit=0,
                sqlite_synchronous=0,  # the checksum detects an incomplete write
            ) as store:
                yield store
        except sqlite3.DatabaseError as error:
            if not isinstance(error, sqlite3.OperationalError):  # the database is corrupt
                self.clear()
            raise
