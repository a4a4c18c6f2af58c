"""Independent calls within one task, which run on a cluster's workers if there are any."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from os import process_cpu_count
from pathlib import Path
from typing import Protocol

from mrbfa.core.progress import ProgressCallback, ignore_progress

MAX_THREAD_COUNT = 4


@dataclass(frozen=True)
class WorkerCall[T]:
    """A call that may run in another process, and more than once.

    Attributes:
        function: A picklable function whose result does not depend on where it runs.
        paths: The absolute paths that it accesses. If a worker lacks one, the caller runs it.
    """

    function: Callable[[], T]
    paths: tuple[Path, ...] = ()


class WorkerPool(Protocol):
    """Runs the independent calls of a task."""

    def count_threads(self) -> int:
        """Return the number of concurrent calls that keep the pool fully used."""

    def run_calls[T](
        self, calls: Sequence[WorkerCall[T]], progress: ProgressCallback = ignore_progress
    ) -> Iterator[T]:
        """Yield the results of `calls` in order. Invoke `progress` regularly: it may cancel."""


class LocalPool:
    """Runs one call at a time in the calling thread, so that memory holds one call's data."""

    def count_threads(self) -> int:
        """Return 1."""
        return 1

    def run_calls[T](
        self, calls: Sequence[WorkerCall[T]], progress: ProgressCallback = ignore_progress
    ) -> Iterator[T]:
        """Yield the results of `calls` in order, reporting `progress`."""
        for index, call in enumerate(calls):
            progress(index / len(calls))
            yield call.function()


WORKER_POOL: ContextVar[WorkerPool] = ContextVar("worker_pool")


def get_worker_pool() -> WorkerPool:
    """Return the pool that the current task's runner set in `WORKER_POOL`, or a `LocalPool`."""
    return WORKER_POOL.get(LocalPool())


def visit_indices(
    visit: Callable[[int], None],
    indices: Sequence[int],
    progress: ProgressCallback,
    *,
    is_parallel: bool,
) -> None:
    """Call `visit` for each of `indices`, on several threads of this process if `is_parallel`."""
    thread_count = min(process_cpu_count() or 1, MAX_THREAD_COUNT)
    pool = ThreadPoolExecutor(
        thread_count, initializer=WORKER_POOL.set, initargs=(get_worker_pool(),)
    )
    try:
        # The first call fills the cached properties that all calls share.
        for index in indices[:1]:
            visit(index)
        map_calls = pool.map if is_parallel and thread_count > 1 else map
        for done_count, _ in enumerate(map_calls(visit, indices[1:]), 2):
            progress(done_count / len(indices))
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def run_in_background[T](function: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Run `function` in a thread during the block, which gets a function that awaits its value."""
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(copy_context().run, function).result
