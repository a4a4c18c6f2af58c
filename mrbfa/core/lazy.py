"""Values that are computed on first use, once, however many threads ask for them."""

from collections.abc import Callable
from functools import cached_property
from threading import RLock
from typing import Any


class _LockedCachedProperty[T](cached_property[T]):
    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        self._lock = RLock()

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        with self._lock:
            return super().__get__(instance, owner)


def locked_cached_property[T](function: Callable[[Any], T]) -> cached_property[T]:
    """Return `cached_property(function)`, except that other threads wait for the first one."""
    return _LockedCachedProperty(function)
