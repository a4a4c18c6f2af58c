"""Runs a DAG: each task starts once its dependencies finish, unless the cache has its result."""

import logging
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event
from time import perf_counter
from typing import Any

from mrbfa.core.errors import MrbfaError, Problem
from mrbfa.core.paths import check_files_unchanged, hash_file
from mrbfa.core.step_cache import STEP_CACHE, StepCache
from mrbfa.core.workers import WORKER_POOL
from mrbfa.narrative.diagnostics import translate_diagnostic_errors
from mrbfa.pipeline.cache import ResultCache
from mrbfa.pipeline.executors import LocalExecutor, TaskExecutor
from mrbfa.pipeline.fingerprint import make_cache_key
from mrbfa.pipeline.task import Task, TaskId, TaskListener, TaskResult

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1  # `cancel`, and Ctrl-C on Windows, take effect only between waits

type TaskResults = dict[TaskId, TaskResult]


@dataclass(frozen=True)
class TaskRunner:
    """Runs tasks in threads, so that the calling thread responds to cancellation at once.

    Attributes:
        jobs: The number of concurrent tasks, unless `executor` offers more threads.
        cache: The store of task results, if any.
        executor: Where compute tasks run. Tasks that read input or use blocks run locally, and
            submit their `WorkerCall`s to it.
        listener: Receives the start, progress and end of each task.
        cancel: Setting this event ends `run` with `CancelledError`.
    """

    jobs: int = 1
    cache: ResultCache | None = None
    executor: TaskExecutor = field(default_factory=LocalExecutor)
    listener: TaskListener = field(default_factory=TaskListener)
    cancel: Event = field(default_factory=Event)
    _computed_keys: set[str | None] = field(default_factory=set)

    def run(self, tasks: list[Task]) -> TaskResults:
        """Run `tasks`, preferring earlier ones, and return their results.

        Raises:
            MrbfaError: With the problems of all tasks that failed. After a failure, tasks that
                read input still run, so that all errors in the data are reported together.
            CancelledError: If `cancel` is set.
        """
        thread_count = max(self.jobs, self.executor.count_threads())
        pool, stop_reading, stop_computing = ThreadPoolExecutor(thread_count), Event(), Event()
        results: TaskResults = {}
        problems: dict[TaskId, tuple[Problem, ...]] = {}
        running: dict[Future[TaskResult], Task] = {}
        pending = tasks.copy()
        use_counts = Counter(dependency for task in tasks for dependency in task.dependencies)
        compactable = [task for task in tasks if task.compact]
        try:
            while not self.cancel.is_set():
                ready = [
                    task
                    for task in pending
                    if (task.reads_input or not problems)
                    and all(dependency in results for dependency in task.dependencies)
                ]
                for task in ready[: thread_count - len(running)]:
                    pending.remove(task)
                    stop = stop_reading if task.reads_input else stop_computing
                    # Tasks see the caller's context variables, such as the memo of raw tables.
                    future = pool.submit(copy_context().run, self._run_task, task, results, stop)
                    running[future] = task
                if not running:
                    break
                for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    task = running.pop(future)
                    try:
                        results[task.id] = future.result()
                        self.listener.on_finish(task.id, results[task.id].is_reused)
                    except MrbfaError as error:
                        problems[task.id] = error.prefix_keys(*task.spec_key).problems
                        stop_computing.set()
                    except CancelledError:
                        pass
                    use_counts.subtract(task.dependencies)
                _compact_results(compactable, use_counts, results)
            else:
                raise CancelledError
        finally:
            stop_reading.set()
            stop_computing.set()
            pool.shutdown(wait=False)
        if problems:
            # Several tasks may read one file, and report the same error in it.
            distinct = {str(item): item for task in tasks for item in problems.get(task.id, ())}
            raise MrbfaError(*distinct.values())
        return results

    def _run_task(self, task: Task, results: TaskResults, stop: Event) -> TaskResult:
        inputs = [results[dependency] for dependency in task.dependencies]
        file_digests = {path: hash_file(path) for path in task.files}
        key = make_cache_key(task, inputs, file_digests) if self.cache else None
        if self.cache and key and (entry := self.cache.load(key)):
            logger.info("%s: read from the cache", task.id)
            return TaskResult(*entry, file_digests, is_reused=key not in self._computed_keys)

        def report_progress(fraction: float) -> None:
            if stop.is_set():
                raise CancelledError
            self.listener.on_progress(task.id, fraction)

        self._computed_keys.add(key)
        self.listener.on_start(task.id)
        logger.info("%s: started", task.id)
        start_time = perf_counter()
        call = partial(task.function, *task.settings, *(result.value for result in inputs))
        executor = LocalExecutor() if task.reads_input or task.uses_blocks else self.executor
        step_cache = self._make_step_cache(task, inputs)
        with (
            translate_diagnostic_errors(),
            WORKER_POOL.set(self.executor),
            STEP_CACHE.set(step_cache),
        ):
            value = executor.execute(call, report_progress)
        check_files_unchanged(file_digests)
        logger.info("%s: finished in %.3f s", task.id, perf_counter() - start_time)
        digest = self.cache.store(key, value) if self.cache else ""
        return TaskResult(value, digest, file_digests, is_reused=False)

    def _make_step_cache(self, task: Task, inputs: list[TaskResult]) -> StepCache | None:
        if (cache := self.cache) is None or (settings := task.step_settings) is None:
            return None

        def get_or_compute(name: str, compute: Callable[[], Any]) -> Any:
            key = make_cache_key(replace(task, settings=(name, *settings)), inputs, {})
            if key and (entry := cache.load(key)):
                logger.info("%s: read the %s from the cache", task.id, name)
                return entry[0]
            cache.store(key, value := compute())
            return value

        return get_or_compute


def _compact_results(tasks: list[Task], use_counts: Counter[TaskId], results: TaskResults) -> None:
    """Compact the result of each of `tasks` that has no use left, and remove it from `tasks`."""
    for task in tasks.copy():
        if task.compact and task.id in results and not use_counts[task.id]:
            tasks.remove(task)
            results[task.id] = replace(results[task.id], value=task.compact(results[task.id].value))
