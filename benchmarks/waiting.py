"""What users wait for: installing, whole commands, and Ctrl-C.

python -m benchmarks.waiting
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import DATA, ROOT, measure_command, measure_seconds

PAPER_SPEC = ROOT / "workflows" / "paper" / "restaurants.yaml"

# Prints the modules that a command has loaded by its end.
LIST_MODULES_SCRIPT = (
    "import sys, mrbfa.cli; mrbfa.cli.run_command_line(sys.argv[1:]); print(*sys.modules)"
)


def write_spec(directory, path):
    spec = directory / f"{path.name}.yaml"
    spec.write_text(json.dumps({"version": 1, "tables": {"t": {"file": str(path)}}}))
    return spec


def measure_best_seconds(*arguments, **env):
    return min(measure_command(*arguments, **env)[0] for _ in range(3))


def compare_with_imports(directory):
    run = ["run", str(PAPER_SPEC), "--out", str(directory / "paper"), "--no-cache", "--quiet"]
    loaded = subprocess.check_output(
        [sys.executable, "-c", LIST_MODULES_SCRIPT, *run], text=True
    ).split()
    libraries = {"typer", "chardet", "yaml", "pydantic", "numpy", "scipy.sparse", "scipy.special"}
    libraries |= {"numba", "jinja2", "polars", "xlsxwriter", "clevercsv", "filelock"}
    used = sorted(libraries & set(loaded))
    import_command = [sys.executable, "-c", f"import {', '.join(used)}"]
    imports, _ = measure_seconds(lambda: subprocess.run(import_command, check=True), repeats=5)
    warm = measure_best_seconds(*run)
    print(f"Importing {', '.join(used)}: {imports:.2f} s.")
    print(f"The paper's example, warm and with no cache: {warm:.2f} s, {warm / imports:.2f} times.")
    (directory / "invalid.yaml").write_text("version: 1\ntabels: {}")
    invalid = [sys.executable, "-m", "mrbfa", "run", directory / "invalid.yaml"]
    error_seconds, _ = measure_seconds(
        lambda: subprocess.run(invalid, capture_output=True), repeats=5
    )
    print(f"--help: {measure_best_seconds('--help'):.2f} s. A spec error: {error_seconds:.2f} s.\n")


def compare_first_and_later_runs(directory):
    """Install the package as a user would, with nothing cached, and run each spec in turn."""
    subprocess.run([sys.executable, "-m", "venv", venv := directory / "venv"], check=True)
    install_command = [venv / "bin/pip", "install", "--quiet", ROOT]
    seconds, _ = measure_seconds(lambda: subprocess.run(install_command, check=True))
    print(f"`pip install .`: {seconds:.0f} s.\n")
    specs = {
        "the paper's example": PAPER_SPEC,
        "the demo (`approximate`, `significant`)": ROOT / "mrbfa/example/demo.yaml",
        "access_audit (`minimal`)": ROOT / "workflows/access_audit/access_audit.yaml",
        **{name: ROOT / f"workflows/{name}/{name}.yaml" for name in ("guided", "graded")},
    }
    for name in ("mushroom", "americas_large", "retail"):
        specs[name] = write_spec(directory, DATA / "matrices" / f"{name}.dat.gz")
    print("| `mrbfa run` of | First run | Later runs | All tasks reused | Peak GB |")
    print("| --- | ---: | ---: | ---: | ---: |")
    for number, (name, spec) in enumerate(specs.items()):
        run = ["run", spec, "--out", directory / f"out{number}"]
        env = {key: str(directory / f"{key}{number}") for key in ("NUMBA_CACHE_DIR", "MRBFA_CACHE")}
        env["python"] = venv / "bin/python"
        first, peak = measure_command(*run, **env)
        later = measure_best_seconds(*run, "--no-cache", **env)
        reused = measure_best_seconds(*run, **env)
        print(
            f"| {name} | {first:.2f} | {later:.2f} | {reused:.2f} | {peak / 1e9:.2f} |", flush=True
        )


def measure_interrupt_latency():
    """Measure through the Python API, where the kernel itself must stop."""
    script = """
import numpy as np, mrbfa
table = np.random.default_rng(0).random((3000, 3000)) < 0.7
mrbfa.factorize(table[:200, :200])
print(flush=True)
mrbfa.factorize(table)
"""
    slowest = 0
    for delay in (0.5, 1, 2, 4):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
            process.stdout.readline()
            time.sleep(delay)
            assert process.poll() is None
            process.send_signal(signal.SIGINT)
            slowest = max(slowest, measure_seconds(process.wait)[0])
    print(f"\nCtrl-C ends a long `mrbfa.factorize` within {slowest:.2f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        compare_with_imports(Path(temporary_directory))
        compare_first_and_later_runs(Path(temporary_directory))
    measure_interrupt_latency()
