"""A memo for commands that read the same sources several times, as `init` does."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

_MEMO: ContextVar[dict[Hashable, Any] | None] = ContextVar("memo", default=None)


@contextmanager
def reuse_raw_tables() -> Iterator[None]:
    """Within the block, parse each source once. Blocks may be nested."""
    memo = _MEMO.get()
    with _MEMO.set({} if memo is None else memo):
        yield


def get_or_compute[T](key: Hashable, compute: Callable[[], T]) -> T:
    """Return `compute()`, which within `reuse_raw_tables` is called once per `key`."""
    if (memo := _MEMO.get()) is None:
        return compute()
    if key not in memo:
        memo[key] = compute()
    return cast(T, memo[key])
