"""Progress bars on a terminal, and the notice about one-time compilation."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock, Timer
from typing import Any

from mrbfa.cli.terminal import escape_control_characters, print_stderr
from mrbfa.pipeline.task import COMPUTE_ACTIONS, WRITE, TaskId, TaskListener

PROGRESS_DELAY_SECONDS = 0.5


class ProgressDisplay(TaskListener):
    """Shows a bar for each running task.

    Attributes:
        reused: The finished tasks whose results came from the cache.
        computed: The other finished tasks.
    """

    def __init__(self, quiet: bool, stack: ExitStack) -> None:
        self.reused: list[TaskId] = []
        self.computed: list[TaskId] = []
        self._stack, self._lock = stack, Lock()
        self._needs_compile_notice = not quiet
        self._has_bars = sys.stderr.isatty() and not quiet
        self._bars: Any = None
        self._bar_ids: dict[TaskId, Any] = {}

    def on_start(self, task_id: TaskId) -> None:
        """Add a bar for `task_id`."""
        with self._lock:
            if self._needs_compile_notice and task_id.action in COMPUTE_ACTIONS:
                self._needs_compile_notice = False
                self._stack.enter_context(_install_compile_notice())
            if self._has_bars:
                self._bars = self._bars or _start_bars(self._stack)
                description = escape_control_characters(str(task_id))
                self._bar_ids[task_id] = self._bars.add_task(description, total=None)

    def on_progress(self, task_id: TaskId, fraction: float) -> None:
        """Fill the bar of `task_id` to `fraction`."""
        if self._bars and fraction:
            self._bars.update(self._bar_ids[task_id], total=1, completed=fraction)

    def on_finish(self, task_id: TaskId, is_reused: bool) -> None:
        """Remove the bar of `task_id`, and record whether it `is_reused`."""
        if task_id.action != WRITE:
            (self.reused if is_reused else self.computed).append(task_id)
        if task_id in self._bar_ids:
            self._bars.remove_task(self._bar_ids[task_id])


@contextmanager
def display_progress(quiet: bool = False) -> Iterator[ProgressDisplay]:
    """Yield a listener that shows progress until the block ends, unless `quiet`."""
    with ExitStack() as stack:
        yield ProgressDisplay(quiet, stack)


def _start_bars(stack: ExitStack) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bars = Progress(*columns, console=Console(stderr=True), transient=True)
    timer = Timer(PROGRESS_DELAY_SECONDS, bars.start)
    timer.start()

    @stack.callback
    def stop_bars() -> None:
        timer.cancel()
        timer.join()
        if bars.live.is_started:
            bars.stop()

    return bars


def _install_compile_notice() -> Any:
    from numba.core import event

    class CompileListener(event.Listener):  # type: ignore[misc]
        has_printed = False

        def on_start(self, _: object) -> None:
            if not self.has_printed:
                self.has_printed = True
                print_stderr(
                    "Compiling fast code for this computer. Each part needs this only once."
                )

        def on_end(self, _: object) -> None: ...

    return event.install_listener("numba:compile", CompileListener())
