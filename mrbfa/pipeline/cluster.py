"""The executor for Dask distributed. Workers need no input file, but read those that they reach."""

import logging
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event
from time import monotonic
from typing import Any
from uuid import uuid4

from mrbfa.core.errors import MrbfaError, make_error
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.core.redaction import mask_passwords
from mrbfa.core.workers import WORKER_POOL, WorkerCall
from mrbfa.pipeline.fingerprint import get_code_fingerprint

logger = logging.getLogger(__name__)

CONNECT_TIMEOUT_SECONDS = 5
NO_WORKER_TIMEOUT_SECONDS = 10
_POLL_SECONDS = 0.5
_CALLS_PER_THREAD = 3
_DASK_LOGGERS = ("distributed", "distributed.client")

_MESSAGES = {
    "dask_not_installed": 'Dask is not installed. In the clone, run: pip install ".[cluster]"',
    "tls_certificates_missing": "A tls:// address needs certificates, and Dask has none. Set "
    "distributed.comm.tls.ca-file, client.cert and client.key in Dask's configuration.",
    "tls_certificates_invalid": "Dask cannot load its TLS certificates. Check the files under "
    "distributed.comm.tls in Dask's configuration.",
    "scheduler_unreachable": "No Dask scheduler answers at that address. Check the address, and "
    "that the scheduler is running.",
    "scheduler_disconnected": "The connection was lost. Check the scheduler, and run again.",
    "no_workers": "The scheduler has no worker. Start one with `dask worker`, and run again.",
    "workers_killed": "Workers died repeatedly on one task. Give them more memory.",
    "cluster_version_mismatch": "Versions differ. Install the same ones on every machine.",
}

# A file's size and modification time, () for a writable directory, and None if inaccessible.
type PathStates = dict[Path, tuple[int, ...] | None]


@dataclass(frozen=True)
class DaskExecutor:
    """A `TaskExecutor` that submits calls through `client` to the scheduler at `address`."""

    client: Any
    address: str

    def count_threads(self) -> int:
        """Return the number of threads of all workers."""
        return sum(self.client.nthreads().values())

    def execute(self, call: Callable[..., Any], progress: ProgressCallback) -> Any:
        """Return the result of `call` on a worker. Dask resubmits it if that worker dies."""
        with self._translate_errors(progress):
            future = self._submit(partial(call, progress=ignore_progress), {})
            return self._wait_for_result(future, partial(progress, 0))

    def run_calls[T](
        self, calls: Sequence[WorkerCall[T]], progress: ProgressCallback = ignore_progress
    ) -> Iterator[T]:
        """Yield the results of `calls` in order, reporting `progress`.

        A call runs in this process if its worker cannot reach its paths.
        """
        submissions = (self._submit(call.function, _describe_paths(call.paths)) for call in calls)
        with self._translate_errors(progress):
            # The window bounds the results that wait in memory.
            window = deque(islice(submissions, _CALLS_PER_THREAD * max(self.count_threads(), 1)))
            for index, call in enumerate(calls):
                try:
                    result = self._wait_for_result(
                        window.popleft(), partial(progress, index / len(calls))
                    )
                except _UnreachablePathError as error:
                    logger.info("A worker cannot reach %s, so the call runs locally", error)
                    result = call.function()
                window.extend(islice(submissions, 1))
                yield result

    def _submit(self, function: Callable[[], Any], paths: PathStates) -> Any:
        # As a partial, the arguments are pickled whole, and Dask does not search them for keys.
        call = partial(_run_on_worker, function, paths, get_code_fingerprint(), self.address)
        return self.client.submit(call, key=f"mrbfa-{uuid4().hex}")

    def _wait_for_result(self, future: Any, poll: Callable[[], None]) -> Any:
        finished, last_worker_time = Event(), monotonic()
        future.add_done_callback(lambda _: finished.set())
        poll()
        while not finished.wait(_POLL_SECONDS) and not future.done():
            poll()
            if self.count_threads():
                last_worker_time = monotonic()
            elif monotonic() - last_worker_time > NO_WORKER_TIMEOUT_SECONDS:
                raise _make_cluster_error("no_workers", self.address)
        return future.result()

    @contextmanager
    def _translate_errors(self, progress: ProgressCallback) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker:
            raise _make_cluster_error("workers_killed", self.address) from None
        except OSError, CancelledError:
            progress(0)  # raises if the run itself was cancelled
            raise _make_cluster_error("scheduler_disconnected", self.address) from None


@dataclass(frozen=True)
class _NestedPool:
    """The `WorkerPool` of a task that itself runs on a worker of the scheduler at `address`."""

    address: str

    def count_threads(self) -> int:
        from distributed import get_client

        return DaskExecutor(get_client(), self.address).count_threads()

    def run_calls[T](
        self, calls: Sequence[WorkerCall[T]], progress: ProgressCallback = ignore_progress
    ) -> Iterator[T]:
        from distributed import worker_client

        if not calls:
            return iter(())
        # This frees the worker's thread while the task waits, so one thread cannot deadlock.
        with worker_client() as client:
            return iter(list(DaskExecutor(client, self.address).run_calls(calls, progress)))


class _UnreachablePathError(Exception):
    """A worker lacks a path, or has another file there."""


@contextmanager
def connect_cluster(address: str) -> Iterator[DaskExecutor]:
    """Yield an executor for the Dask scheduler at `address`.

    Raises:
        MrbfaError: If the scheduler is unreachable, has no worker or runs other versions.
    """
    try:
        import dask.config
        from distributed import Client
    except ImportError:
        raise _make_cluster_error("dask_not_installed", address) from None
    timeouts = {"distributed.comm.timeouts.connect": CONNECT_TIMEOUT_SECONDS}
    with _suppress_dask_logging(), dask.config.set(timeouts):
        if address.startswith("tls://"):
            _check_certificates(address)
        try:
            client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except OSError, ValueError, TypeError, RuntimeError:
            raise _make_cluster_error("scheduler_unreachable", address) from None
        with client:
            _check_cluster(client, address)
            yield DaskExecutor(client, mask_passwords(address))


def _make_cluster_error(code: str, address: str, detail: str = "") -> MrbfaError:
    message = f"{_MESSAGES[code]} {detail}".rstrip()
    return make_error(code, message, f"--scheduler {mask_passwords(address)}")


@contextmanager
def _suppress_dask_logging() -> Iterator[None]:
    """Dask's log and warnings would repeat this module's errors, with tracebacks."""
    levels = {
        dask_logger: dask_logger.level for dask_logger in map(logging.getLogger, _DASK_LOGGERS)
    }
    for dask_logger in levels:
        dask_logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        for dask_logger, level in levels.items():
            dask_logger.setLevel(level)


def _check_certificates(address: str) -> None:
    from distributed.security import Security

    try:
        ssl_context = Security().get_connection_args("client")["ssl_context"]
    except OSError as error:
        raise _make_cluster_error("tls_certificates_invalid", address, f"({error})") from None
    if ssl_context is None:
        raise _make_cluster_error("tls_certificates_missing", address)


def _check_cluster(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_SECONDS)
    except TimeoutError:
        raise _make_cluster_error("no_workers", address) from None

    # Nested, so that it is pickled by value and also runs where mrbfa is not installed.
    def get_remote_fingerprint() -> dict[str, str]:
        try:
            from mrbfa.pipeline import fingerprint

            return fingerprint.get_code_fingerprint()
        except ImportError, AttributeError:
            return {}

    try:
        client.get_versions(check=True)
    except ValueError as error:
        raise _make_cluster_error("cluster_version_mismatch", address, f"\n{error}") from None
    fingerprints = {"The scheduler": client.run_on_scheduler(get_remote_fingerprint)}
    for name, actual in client.run(get_remote_fingerprint).items():
        fingerprints[f"Worker {name}"] = actual
    for node, actual in fingerprints.items():
        _check_fingerprint(node, actual, get_code_fingerprint(), address)


def _run_on_worker(
    function: Callable[[], Any], paths: PathStates, expected: dict[str, str], address: str
) -> Any:
    # A worker may join after `_check_cluster`.
    _check_fingerprint("A worker", get_code_fingerprint(), expected, address)
    for path, state in _describe_paths(paths).items():
        if state is None or state != paths[path]:
            raise _UnreachablePathError(path)
    with WORKER_POOL.set(_NestedPool(address)):
        return function()


def _describe_paths(paths: Iterable[Path]) -> PathStates:
    states: PathStates = dict.fromkeys(paths)
    for path in states:
        with suppress(OSError):
            if path.is_dir():
                states[path] = () if os.access(path, os.R_OK | os.W_OK) else None
            else:
                with path.open("rb") as stream:
                    status = os.fstat(stream.fileno())
                states[path] = status.st_size, int(status.st_mtime)
    return states


def _check_fingerprint(
    node: str, actual: dict[str, str], expected: dict[str, str], address: str
) -> None:
    for name, version in expected.items():
        if actual.get(name) != version:
            installed = f"{name} {actual[name]}" if name in actual else f"no matching {name}"
            detail = f"{node} has {installed}, and this machine has {version}."
            raise _make_cluster_error("cluster_version_mismatch", address, detail)
