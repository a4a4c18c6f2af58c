"""The interface that decides where compute tasks run, and its local implementation."""

from collections.abc import Callable
from typing import Any, Protocol

from mrbfa.core.progress import ProgressCallback
from mrbfa.core.workers import LocalPool, WorkerPool


class TaskExecutor(WorkerPool, Protocol):
    """Runs the function of a compute task. `TaskRunner` calls it from several threads."""

    def execute(self, call: Callable[..., Any], progress: ProgressCallback) -> Any:
        """Return `call(progress=...)`, and invoke `progress` regularly, since it may cancel."""


class LocalExecutor(LocalPool):
    """Runs each call in the calling thread. `TaskRunner.jobs` sets the local concurrency."""

    def execute(self, call: Callable[..., Any], progress: ProgressCallback) -> Any:
        """Return `call(progress=progress)`."""
        return call(progress=progress)
