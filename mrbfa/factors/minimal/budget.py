"""A budget of counted work, so that a result never depends on the machine's speed.

One unit is about one operation on a 64-bit word, or on one entry of a list.
"""

from mrbfa.core.progress import ProgressCallback

# Kernels return to Python after this much work, so that Ctrl-C takes effect.
WORK_PER_CALL = 30_000_000


class Budget:
    """The remaining work of the current step. It is true while some remains."""

    def __init__(self, effort: float, progress: ProgressCallback) -> None:
        self._effort, self._progress = effort, progress
        self._allocated = self._remaining = 0.0
        self._progress_start = self.progress_stop = 0.0

    def allocate(self, work: float, progress_stop: float) -> None:
        """Start a step with `work` times the effort, whose progress ends at `progress_stop`."""
        self._allocated = self._remaining = work * self._effort
        self._progress_start, self.progress_stop = self.progress_stop, progress_stop

    def spend(self, work: int) -> None:
        """Subtract `work`, and report progress."""
        self._remaining -= work
        remaining_fraction = self._remaining / self._allocated if self else 0.0
        self._progress(
            max(
                self._progress_start,
                self.progress_stop
                - remaining_fraction * (self.progress_stop - self._progress_start),
            )
        )

    def __bool__(self) -> bool:
        return self._remaining > 0

    @property
    def work_per_call(self) -> int:
        """The work that one call of a kernel may do."""
        return int(min(self._remaining, WORK_PER_CALL)) + 1
