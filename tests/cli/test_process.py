"""Tests that need a real process: imports, signals, terminals and watching."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from tests.support import MRBFA_COMMAND, PAPER_DIRECTORY, copy_paper_example, run_mrbfa

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["run", "s.yaml"]])
def test_help_and_spec_errors_import_no_numerical_library(tmp_path, arguments):
    (tmp_path / "s.yaml").write_text("version: 1\ntabels: {}")
    imports = run_mrbfa(*arguments, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "| mrbfa.cli" in imports
    assert not any(library in imports for library in ("numba", "numpy", "polars"))


@pytest.fixture
def long_running_spec(tmp_path):
    """A spec whose one task would take hours."""
    cells = np.random.default_rng(0).random((300, 300)) < 0.5
    lines = (" ".join(map(str, np.flatnonzero(row))) for row in cells)
    (tmp_path / "t.dat").write_text("\n".join(lines))
    table = {"file": "t.dat", "factorize": {"method": "minimal", "effort": 100_000}}
    (tmp_path / "s.yaml").write_text(json.dumps({"version": 1, "tables": {"[red]t": table}}))
    return tmp_path / "s.yaml"


def test_terminal_shows_progress_bar_and_sigint_stops_run(long_running_spec):
    controller, terminal = pty.openpty()
    command, env = (
        [*MRBFA_COMMAND, "run", long_running_spec],
        os.environ | {"TERM": "xterm", "COLUMNS": "100"},
    )
    with subprocess.Popen(
        command, stderr=terminal, cwd=long_running_spec.parent, env=env
    ) as process:
        os.close(terminal)
        try:
            output = b""
            while output.count(b"factorize [red]t") < 10:
                output += os.read(controller, 4096)
            process.send_signal(signal.SIGINT)
            with suppress(OSError):
                while chunk := os.read(controller, 4096):
                    output += chunk
            assert process.wait(timeout=30) == 130
        finally:
            process.kill()
            os.close(controller)
    assert "━".encode() in output
    assert b"Traceback" not in output
    assert not (long_running_spec.parent / "reports").exists()


def test_pipe_gets_no_progress_bar_in_any_encoding(tmp_path):
    env = {"PYTHONIOENCODING": "ascii", "FORCE_COLOR": "1"}
    result = run_mrbfa("run", PAPER_DIRECTORY / "restaurants.yaml", cwd=tmp_path, env=env)
    assert result.returncode == 0
    assert "\x1b" not in result.stdout + result.stderr


def read_next_run(process):
    output = ""
    while "Watching" not in output:
        line = process.stdout.readline()
        assert line, output
        output += line
    return output


def test_watch_reruns_on_save_and_survives_invalid_spec(tmp_path):
    spec = copy_paper_example(tmp_path)
    text, people = spec.read_text(), spec.with_name("people.csv")
    process = subprocess.Popen(
        [*MRBFA_COMMAND, "run", spec, "--watch", "--out", spec.parent],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )

    def save_atomically(path, content):
        (temporary := tmp_path / "temporary").write_text(content)
        temporary.replace(path)

    with process:
        try:
            assert "likes: 39 links" in read_next_run(process)
            save_atomically(spec, text.replace("tables:", "tabels:"))
            assert "Did you mean 'tables'" in read_next_run(process)
            save_atomically(spec, text.replace("dining:", "dinner:"))
            assert "dinner: 35 relational factors" in read_next_run(process)
            save_atomically(people, people.read_text() + "Hana,x,,,,x\n")
            assert "8 objects" in read_next_run(process)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 130
        finally:
            process.kill()


def test_watch_notices_a_new_file_and_interrupt_deletes_temporary_files(tmp_path):
    (spill := tmp_path / "spill").mkdir()
    (tmp_path / "a.csv").write_text("who,what\nAnn,tea\n")
    (spec := tmp_path / "spec.yaml").write_text(
        "version: 1\ntables: {people: {rows: {Ann: [a]}}, items: {}}\nlink: {approach: wide}\n"
        "relations: {buy: {from: people, to: items, type: object-attribute, file: '*.csv', "
        "layout: pairs}}\n"
    )
    # The script holds a spill directory, as a run over blocks would when the signal arrives.
    script = (
        "from mrbfa.core.spill import SpillDirectory\nfrom mrbfa.cli import main\n"
        "directory = SpillDirectory()\nmain()"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", script, "run", spec, "--watch", "--out", tmp_path / "out"],
        env=os.environ | {"TMPDIR": str(spill)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    with process:
        try:
            assert "buy: 1 link" in read_next_run(process)
            (tmp_path / "new").write_text("who,what\nAnn,gin\n")
            (tmp_path / "new").replace(tmp_path / "b.csv")
            assert "buy: 2 links" in read_next_run(process)
            assert list(spill.iterdir())
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 130
        finally:
            process.kill()
    assert not list(spill.iterdir())


def test_closed_stdout_pipe_does_not_lose_output_files(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*MRBFA_COMMAND, "factorize", PAPER_DIRECTORY / "cuisines.csv", "--out", tmp_path]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (result.returncode, "Error" in result.stderr) == (0, False)
    assert (tmp_path / "report.html").is_file()


@pytest.mark.parametrize("module", ["typer", "pydantic", "numpy._core._multiarray_umath"])
def test_sigint_during_import_prints_no_traceback(module):
    script = f"""
import signal, sys
sys.addaudithook(
    lambda event, arguments: event == "import" and arguments[0] == {module!r}
    and signal.raise_signal(signal.SIGINT)
)
signal.signal(signal.SIGINT, signal.default_int_handler)
from mrbfa.cli import main
main()
"""
    command = [sys.executable, "-c", script, "check", PAPER_DIRECTORY / "restaurants.yaml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "Interrupted.\n")


def test_imports_change_no_process_wide_setting():
    script = """
import csv, decimal, gc, importlib, locale, logging, os, pkgutil, signal, sys, threading, warnings
import numpy, scipy.sparse, scipy.special, sklearn.base, numba, polars  # their effects are not ours

def read_settings():
    return {
        "csv": (csv.field_size_limit(), csv.list_dialects()),
        "decimal": decimal.getcontext().prec,
        "environment": dict(os.environ),
        "gc": (gc.isenabled(), gc.get_threshold()),
        "locale": locale.setlocale(locale.LC_ALL),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "numpy": (numpy.geterr(), numpy.get_printoptions()),
        "signal": signal.getsignal(signal.SIGINT),
        "sys": (sys.getrecursionlimit(), sys.get_int_max_str_digits(), sys.getswitchinterval()),
        "hooks": (sys.excepthook, sys.unraisablehook, threading.excepthook, list(sys.path)),
        # A library may add filters for its own warning classes.
        "warnings": [item for item in warnings.filters if item[2].__module__ == "builtins"],
    }

expected = read_settings()
import mrbfa
for module in pkgutil.walk_packages(mrbfa.__path__, "mrbfa."):
    if module.name != "mrbfa.__main__":
        importlib.import_module(module.name)
        changed = [key for key, value in read_settings().items() if value != expected[key]]
        assert not changed, (module.name, changed)
print(sum(name.startswith("mrbfa.") for name in sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > 100
