"""Steps of a task whose results outlive a change to some of the task's settings."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, cast

type StepCache = Callable[[str, Callable[[], Any]], Any]

STEP_CACHE: ContextVar[StepCache | None] = ContextVar("step_cache", default=None)


def get_or_compute_step[T](name: str, compute: Callable[[], T]) -> T:
    """Return `compute()`, from the `STEP_CACHE` of the current task if it has one.

    The value must depend on nothing but `name`, and the task's inputs and `step_settings`.
    """
    cache = STEP_CACHE.get()
    return compute() if cache is None else cast(T, cache(name, compute))
