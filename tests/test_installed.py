"""The package works away from this checkout, with only what it declares."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow

# Root ignores permissions unless it drops that capability.
UNPRIVILEGED_PREFIX = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def run_checked(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result


# Every method and kind of data, as arguments of `mrbfa run`.
FIRST_RUNS = [
    [ROOT / "workflows/graded/graded.yaml"],
    [ROOT / "workflows/guided/guided.yaml"],
    [
        ROOT / "workflows/guided/guided.yaml",
        "--set",
        "relations.watches.link={approach: wide, share: 0.2}",
    ],
    [ROOT / "workflows/access_audit/access_audit.yaml", "--set", "factorize.method=minimal"],
    [ROOT / "workflows/access_audit/access_audit.yaml", "--set", "factorize.method=approximate"],
]


def test_installed_package_runs_from_read_only_directory_without_compiling(tmp_path):
    run_checked(sys.executable, "-m", "venv", venv := tmp_path / "venv")
    run_checked(venv / "bin/pip", "install", ROOT)
    package = next(venv.glob("lib/*/site-packages/mrbfa"))
    (working_directory := tmp_path / "working_directory").mkdir()
    (home := tmp_path / "home").mkdir()
    env = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    env |= {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    options = {"cwd": working_directory, "env": env}
    mrbfa = [*UNPRIVILEGED_PREFIX, venv / "bin/mrbfa"]
    run_checked("chmod", "-R", "a-w", package, home)
    try:
        run_checked(*mrbfa, "init", "--example", **options)
        for arguments in [*FIRST_RUNS, ["example/demo.yaml"]]:
            process = run_checked(*mrbfa, "run", *arguments, "--out", "out", **options)
            assert "Compiling" not in process.stderr, arguments
    finally:
        run_checked("chmod", "-R", "u+w", package, home)
    assert json.loads((working_directory / "out/results.json").read_text())["findings"]
    assert "Students" in (working_directory / "out/report.html").read_text()
