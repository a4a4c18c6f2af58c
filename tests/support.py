"""Paths and helpers that several test modules share."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

from mrbfa.pipeline.task import TaskListener

ROOT = Path(__file__).parent.parent
PAPER_DIRECTORY = ROOT / "workflows" / "paper"
DEMO_SPEC = ROOT / "mrbfa" / "example" / "demo.yaml"
MRBFA_COMMAND = [sys.executable, "-m", "mrbfa"]


def run_mrbfa(*arguments, cwd=None, env=None, timeout=300, limits=None):
    """Run the command in a subprocess. `limits` maps resource.RLIMIT_* to values."""

    def apply_limits():
        for kind, value in limits.items():
            resource.setrlimit(kind, (value, value))

    return subprocess.run(
        [*MRBFA_COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=timeout,
        preexec_fn=apply_limits if limits else None,
    )


def copy_paper_example(directory):
    """Copy the restaurant example into `directory`, and return the spec's path."""
    return Path(shutil.copytree(PAPER_DIRECTORY, directory / "paper")) / "restaurants.yaml"


def read_directory(directory):
    """Return the content of each visible file in `directory`, by name."""
    visible = (path for path in directory.iterdir() if path.is_file() and path.name[0] != ".")
    return {path.name: path.read_bytes() for path in visible}


def make_inline_spec(rows, **keys):
    return {"version": 1, "tables": {"t": {"rows": rows}}} | keys


class RecordingListener(TaskListener):
    def __init__(self):
        self.started, self.computed = [], set()

    def on_start(self, task_id):
        self.started.append(str(task_id))

    def on_finish(self, task_id, is_reused):
        if not is_reused:
            self.computed.add(str(task_id))
