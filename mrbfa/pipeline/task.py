"""Tasks, their results and the listener that observes them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mrbfa.core.errors import KeyPath

READ_TABLE, READ_RELATION, MATCH = "read table", "read relation", "match names of"
READ_MODEL = "read the model of"
FACTORIZE, LINK, JOIN, WRITE = "factorize", "link", "join", "write"
COMPUTE_ACTIONS = (FACTORIZE, LINK, JOIN)


class TaskId(NamedTuple):
    """The identity of a task. `str()` gives a phrase such as "factorize people".

    Attributes:
        action: What the task does, such as "read table", "factorize", "link" or "join".
        name: The table, relation or join that it works on.
    """

    action: str
    name: str

    def __str__(self) -> str:
        return f"{self.action} {self.name}"


@dataclass(frozen=True, eq=False)
class Task:
    """The pure call `function(*settings, *dependency_values, progress=...)`.

    Attributes:
        id: The identity of the task.
        function: The function to call.
        settings: Its leading arguments. Their `repr` is part of the cache key.
        dependencies: The tasks whose values are its remaining arguments.
        spec_key: The section of the spec that its errors refer to.
        files: The files that it reads.
        is_volatile: True if its result is never cached: it reads a database, whose content no key
            can represent, or its value refers to temporary files.
        uses_blocks: True if a dependency may be a `BlockMatrix`, whose files this process owns.
        compact: If set, the value is replaced by `compact(value)` after its last use.
        step_settings: If set, its `get_or_compute_step` calls are cached, under these settings in
            place of `settings`.
    """

    id: TaskId
    function: Callable[..., Any]
    settings: tuple[Any, ...] = ()
    dependencies: tuple[TaskId, ...] = ()
    spec_key: KeyPath = ()
    files: tuple[Path, ...] = ()
    is_volatile: bool = False
    uses_blocks: bool = False
    compact: Callable[[Any], Any] | None = None
    step_settings: tuple[Any, ...] | None = None

    @property
    def reads_input(self) -> bool:
        """True if the task validates the user's data, so that it runs first and locally."""
        return self.id.action not in COMPUTE_ACTIONS


@dataclass(frozen=True)
class TaskResult:
    """The outcome of a task.

    Attributes:
        value: What the task's function returned.
        digest: The hash of `value`. Empty if there is no cache.
        file_digests: The hash of each file that the task read.
        is_reused: True if an earlier run computed `value`.
    """

    value: Any
    digest: str
    file_digests: dict[Path, str | None]
    is_reused: bool


class TaskListener:
    """Receives the events of a run. Override any method; each may be called from any thread."""

    def on_start(self, task_id: TaskId) -> None:
        """Handle the start of `task_id`. A task that is read from the cache does not start."""

    def on_progress(self, task_id: TaskId, fraction: float) -> None:
        """Handle that `task_id` has completed `fraction` of its work, from 0 to 1."""

    def on_finish(self, task_id: TaskId, is_reused: bool) -> None:
        """Handle the end of `task_id`. `is_reused` is True if its result came from the cache."""

    def on_result(self, result: Any) -> None:
        """Handle the `Result` of `mrbfa.run`, before its output is written."""
