"""No output is lost when real processes are killed, run out of disk space or run concurrently."""

import os
import resource
import signal
import stat
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pytest

from mrbfa.core.errors import MrbfaError
from mrbfa.export import output_directory
from mrbfa.export.output_directory import (
    MANIFEST_FILE_NAME,
    check_output_directory,
    replace_files,
)
from tests.support import (
    MRBFA_COMMAND,
    PAPER_DIRECTORY,
    copy_paper_example,
    read_directory,
    run_mrbfa,
)

NAMES = ["report.html", "results.json", "links.csv"]
SPEC = PAPER_DIRECTORY / "restaurants.yaml"

# For each line "N DIRECTORY", a child process kills itself before its Nth file system operation.
SELF_KILLING_SCRIPT = """
import os, sys
from pathlib import Path
from mrbfa.export.output_directory import replace_files

def count_operation(event, _):
    global remaining
    if event == "open" or event.startswith("os.") and event != "os.kill":
        remaining -= 1
        if remaining == 0:
            os.kill(os.getpid(), 9)

for line in sys.stdin:
    step, directory = line.strip().split(" ", 1)
    if not (child := os.fork()):
        remaining = int(step)
        sys.addaudithook(count_operation)
        replace_files(Path(directory), dict.fromkeys(sys.argv[1:], lambda s: s.write(b"new")), [])
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def write_output(directory, content, names=NAMES, inputs=()):
    replace_files(directory, dict.fromkeys(names, lambda stream: stream.write(content)), inputs)
    return read_directory(directory)


@pytest.mark.slow
@pytest.mark.parametrize("has_earlier_output", [True, False])
def test_kill_at_every_step_leaves_one_complete_output(tmp_path, has_earlier_output):
    user_files, old_names = {"notes.txt": b"mine"}, [*NAMES, "obsolete.csv"]
    old = write_output(tmp_path / "old", b"old", old_names) if has_earlier_output else {}
    old, new = old | user_files, write_output(tmp_path / "new", b"new") | user_files
    outcomes = set()
    command = [sys.executable, "-c", SELF_KILLING_SCRIPT, *NAMES]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as app:
        for step in count(1):
            directory = tmp_path / str(step)
            directory.mkdir()
            (directory / "notes.txt").write_bytes(b"mine")
            if has_earlier_output:
                write_output(directory, b"old", old_names)
            print(step, directory, file=app.stdin, flush=True)
            status = int(app.stdout.readline())
            assert read_directory(directory) in (old, new)
            if status == 0:
                break
            assert status == -signal.SIGKILL
            outcomes.add(read_directory(directory) == new)
            assert write_output(directory, b"new") == new
            assert not any(path.is_symlink() or path.is_dir() for path in directory.iterdir())
    assert outcomes == {True, False}


@pytest.mark.slow
def test_killed_run_leaves_one_complete_output(tmp_path):
    override = ["--set", "link.alpha=0.9"]
    run_mrbfa("run", SPEC, "--out", tmp_path / "new", *override)
    run_mrbfa("run", SPEC, "--out", out := tmp_path / "out")
    old = read_directory(out)
    process = subprocess.Popen([*MRBFA_COMMAND, "run", SPEC, "--quiet", "--out", out, *override])
    while process.poll() is None and not list(out.glob(".*/new/*")):
        time.sleep(0.001)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert read_directory(out) in (old, read_directory(tmp_path / "new"))
    assert run_mrbfa("run", SPEC, "--out", out).returncode == 0
    assert read_directory(out) == old


@pytest.mark.slow
def test_full_disk_leaves_earlier_output(tmp_path):
    run_mrbfa("run", SPEC, "--out", tmp_path)
    old = read_directory(tmp_path)
    limits = {resource.RLIMIT_FSIZE: 4096}
    process = run_mrbfa("run", SPEC, "--out", tmp_path, "--set", "link.alpha=0.9", limits=limits)
    assert process.returncode == 2
    assert str(tmp_path) in process.stderr
    assert "Traceback" not in process.stderr
    assert read_directory(tmp_path) == old
    assert not any(path.is_dir() for path in tmp_path.iterdir())


@pytest.mark.slow
def test_concurrent_runs_do_not_mix_files(tmp_path):
    script = """
import sys
from pathlib import Path
from mrbfa.export.output_directory import replace_files
for _ in range(40):
    writers = dict.fromkeys(sys.argv[3:], lambda s: s.write(sys.argv[2].encode() * 10000))
    replace_files(Path(sys.argv[1]), writers, [])
"""
    out = tmp_path / "out"
    processes = [subprocess.Popen([sys.executable, "-c", script, out, id, *NAMES]) for id in "abc"]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert read_directory(out) in [write_output(tmp_path / id, id.encode() * 10000) for id in "abc"]


@pytest.fixture(params=["posix", "no links", "windows"])
def file_system(request, monkeypatch):
    """Simulate a file system with no links, or Windows' documented behaviour of os.replace."""
    replace = os.replace

    def refuse_link(*_, **__):
        raise PermissionError

    def replace_as_on_windows(source, target):
        if Path(target).is_dir():
            raise PermissionError
        replace(source, target)

    if request.param == "no links":
        monkeypatch.setattr(os, "symlink", refuse_link)
    elif request.param == "windows":
        monkeypatch.setattr(os, "replace", replace_as_on_windows)
        monkeypatch.setattr(output_directory, "_CAN_REPLACE_DIRECTORY_LINK", False)


def test_rerun_replaces_files_and_removes_unedited_obsolete_ones(tmp_path, file_system):
    expected = write_output(tmp_path / "new", b"new")
    write_output(out := tmp_path / "out", b"old", [*NAMES, "obsolete.csv", "edited.csv"])
    (out / "edited.csv").write_bytes(b"mine")
    assert write_output(out, b"new") == expected | {"edited.csv": b"mine"}


def test_rerun_keeps_file_modes(tmp_path, file_system):
    write_output(tmp_path, b"old")
    modes = {"report.html": 0o640, "results.json": 0o600, MANIFEST_FILE_NAME: 0o660}
    for name, mode in modes.items():
        (tmp_path / name).chmod(mode)
    write_output(tmp_path, b"new", [*NAMES, "added.csv"])
    modes["added.csv"] = modes["results.json"]
    assert {name: stat.S_IMODE((tmp_path / name).stat().st_mode) for name in modes} == modes


@pytest.mark.parametrize("name", ["links.csv", MANIFEST_FILE_NAME])
@pytest.mark.parametrize("has_earlier_output", [True, False])
def test_user_file_is_never_overwritten(tmp_path, has_earlier_output, name):
    if has_earlier_output:
        write_output(tmp_path, b"old")
    (tmp_path / name).write_text("my work")
    before = read_directory(tmp_path)
    with pytest.raises(MrbfaError, match=name) as early_error:
        check_output_directory(tmp_path, NAMES, [])
    with pytest.raises(MrbfaError, match=name) as late_error:
        write_output(tmp_path, b"new")
    assert {*early_error.value.codes, *late_error.value.codes} == {"output_conflict"}
    assert read_directory(tmp_path) == before


def test_check_creates_no_directory_and_rejects_a_file_in_the_path(tmp_path):
    check_output_directory(tmp_path / "a" / "b", NAMES, [])
    assert not list(tmp_path.iterdir())
    (tmp_path / "a").touch()
    with pytest.raises(MrbfaError) as error:
        check_output_directory(tmp_path / "a" / "b", NAMES, [])
    assert error.value.codes == ["output_not_writable"]


@pytest.mark.slow
def test_run_never_overwrites_its_input(tmp_path):
    spec = copy_paper_example(tmp_path)
    assert run_mrbfa("run", spec, "--out", spec.parent).returncode == 0
    before = read_directory(spec.parent)
    override = "tables.again={file: memberships.csv, layout: pairs, pair: [factor, name]}"
    process = run_mrbfa("run", spec, "--out", spec.parent, "--set", override)
    assert process.returncode == 2
    assert "'memberships.csv' is an input" in process.stderr
    assert read_directory(spec.parent) == before
