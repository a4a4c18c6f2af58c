"""The build hook that compiles the kernels at installation, so that a first run does not wait."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WORKLOADS = ("specs", "methods")  # each runs in its own process


class KernelBuildHook(BuildHookInterface):
    """Runs scripts/compile_kernels.py, and adds the compiled kernels to the wheel."""

    def initialize(self, version, build_data):
        """Compile into the wheel or, for the `version` "editable", into the user's cache."""
        self.directory_handle = TemporaryDirectory()
        environment = dict(os.environ)
        if version != "editable":
            environment["NUMBA_CACHE_DIR"] = self.directory_handle.name
        command = [sys.executable, "-m", "scripts.compile_kernels"]
        processes = [
            subprocess.Popen([*command, workload], cwd=self.root, env=environment)
            for workload in WORKLOADS
        ]
        if [process for process in processes if process.wait()]:
            self.app.display_warning("Some kernels failed to compile, and compile on first use.")
        for path in Path(self.directory_handle.name).glob("*.kernel"):
            build_data["force_include"][str(path)] = f"mrbfa/core/compiled/{path.name}"

    def finalize(self, version, build_data, artifact_path):
        """Remove the temporary directory."""
        self.directory_handle.cleanup()
