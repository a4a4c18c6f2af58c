"""What the benchmarks share: the directory of the public data, and timers."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("MRBFA_SHARED", ROOT.parent / "shared")) / "data"


def measure_seconds(work, repeats=1):
    """Return the shortest wall time of `repeats` calls of `work`, and its return value."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        value = work()
        best = min(best, time.perf_counter() - start)
    return best, value


def measure_command(*arguments, python=sys.executable, **env):
    """Return the seconds and peak bytes of `mrbfa` with `arguments`, in its own process."""
    # GNU time forks afresh, so the peak does not include this process's own memory.
    command_line = ["time", "--format=%M", python, "-P", "-m", "mrbfa", *map(str, arguments)]
    seconds, process = measure_seconds(
        lambda: subprocess.run(command_line, env=os.environ | env, capture_output=True, text=True)
    )
    assert process.returncode == 0, process.stderr
    return seconds, int(process.stderr.split()[-1]) * 1024


def predict_gigabytes(cell_count, factor_pair_count, link_count):
    """Return the formula of docs/guide/scale.md. `cell_count` is the ones and the pairs."""
    return 0.3 + (35 * cell_count + 20 * factor_pair_count + 300 * link_count) / 1e9
