"""Running independent steps so that their errors are reported together."""

from collections.abc import Callable, Iterable
from typing import Any

from mrbfa.core.errors import MrbfaError, Problem

MAX_PROBLEMS = 20  # no further step runs after this many


def run_collecting_errors[T](steps: Iterable[Callable[[], T]]) -> list[T]:
    """Call each of `steps` and return the results.

    Raises:
        MrbfaError: With the distinct problems of all steps that failed.
    """
    results, problems = [], list[Problem]()
    for step in steps:
        try:
            results.append(step())
        except MrbfaError as error:
            problems += error.problems
            if len(problems) >= MAX_PROBLEMS:
                break
    if problems:
        raise MrbfaError(*dict.fromkeys(problems))
    return results


def run_pair_collecting_errors[T, U](
    first: Callable[[], T], second: Callable[[], U]
) -> tuple[T, U]:
    """Return `run_collecting_errors([first, second])` with each result's own type."""
    steps: list[Callable[[], Any]] = [first, second]
    first_result, second_result = run_collecting_errors(steps)
    return first_result, second_result
