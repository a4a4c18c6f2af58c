"""Progress reporting for long computations."""

from collections.abc import Callable
from functools import partial
from math import sumprod
from threading import Lock

# Receives the completed fraction, from 0 to 1. It may raise to cancel the computation.
ProgressCallback = Callable[[float], None]


def ignore_progress(fraction: float) -> None:
    """Discard `fraction`. This is the default `ProgressCallback`."""


def scale_progress(progress: ProgressCallback, start: float, stop: float) -> ProgressCallback:
    """Return a callback that maps one stage's 0 to 1 onto `start` to `stop` of `progress`."""
    return lambda fraction: progress(start + fraction * (stop - start))


def split_progress(progress: ProgressCallback, *shares: float) -> list[ProgressCallback]:
    """Return a callback for each of several concurrent stages, which have `shares` of the work."""
    fractions, lock = [0.0] * len(shares), Lock()

    def report_progress(index: int, fraction: float) -> None:
        with lock:
            fractions[index] = fraction
            progress(sumprod(fractions, shares) / sum(shares))

    return [partial(report_progress, index) for index in range(len(shares))]
