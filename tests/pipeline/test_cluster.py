"""A real Dask scheduler and two worker processes on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import mrbfa
from tests.partitioned_data import make_spec, use_small_blocks, write_study
from tests.support import DEMO_SPEC, MRBFA_COMMAND, ROOT, read_directory, run_mrbfa

pytestmark = [pytest.mark.cluster, pytest.mark.slow]

# A worker that cannot open the input directory. If PID_LINK is set, it records its process id there
# and blocks in its first link task, so that a test can kill it. If CRASH_LINK is set, the first
# worker that calls CRASH_FUNCTION of CRASH_MODULE creates that link and is killed.
WORKER_SCRIPT = """
import importlib, os, signal, sys, time
def hide_inputs(event, arguments):
    if event == "open" and os.environ["HIDDEN"] in os.path.abspath(str(arguments[0])):
        raise FileNotFoundError(arguments[0])
sys.addaudithook(hide_inputs)
if pid_link := os.environ.get("PID_LINK"):
    from mrbfa.links import linking
    original = linking.link_factors
    def link_factors(*arguments, **keywords):
        try:
            os.symlink(str(os.getpid()), pid_link)
        except FileExistsError:
            return original(*arguments, **keywords)
        time.sleep(300)
    linking.link_factors = link_factors
if crash_link := os.environ.get("CRASH_LINK"):
    module = importlib.import_module(os.environ["CRASH_MODULE"])
    def crash_once(name, original):
        def call(*arguments, **keywords):
            try:
                os.symlink(name, crash_link)
            except FileExistsError:
                return original(*arguments, **keywords)
            os.kill(os.getpid(), signal.SIGKILL)
        setattr(module, name, call)
    crash_once(name := os.environ["CRASH_FUNCTION"], getattr(module, name))
from distributed.cli.dask_worker import main
main()
"""


class LoopbackCluster:
    def __init__(self, directory, stack):
        self.directory, self.stack, self.workers = directory, stack, {}
        self.inputs = Path(shutil.copytree(DEMO_SPEC.parent, directory / "inputs"))
        scheduler_file = directory / "scheduler.json"
        self.scheduler = self.start_process(
            *("-m", "distributed.cli.dask_scheduler", "--host", "127.0.0.1", "--port", "0"),
            *(
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
                "--scheduler-file",
                scheduler_file,
            ),
        )
        self.address = wait_until(lambda: json.loads(scheduler_file.read_text())["address"])

    def start_process(self, *arguments, **env):
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=self.directory,
            env=os.environ | env,
            stderr=subprocess.DEVNULL,
        )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def add_workers(self, count, **env):
        from distributed import Client

        options = ["--host", "127.0.0.1", "--no-nanny", "--no-dashboard", "--nthreads", "1"]
        options += ["--dashboard-address", "127.0.0.1:0", "--local-directory", self.directory]
        for _ in range(count):
            worker = self.start_process(
                "-c", WORKER_SCRIPT, self.address, *options, HIDDEN=str(self.inputs), **env
            )
            self.workers[worker.pid] = worker
        with Client(self.address) as client:
            client.wait_for_workers(count, timeout=120)

    def start_run(self):
        out = ["--out", self.directory / "remote", "--no-cache", "--quiet"]
        command = [
            *MRBFA_COMMAND,
            "run",
            self.inputs / DEMO_SPEC.name,
            "--scheduler",
            self.address,
            *out,
        ]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.stack.callback(process.kill)
        return process

    def start_blocked_run(self, workers):
        self.add_workers(workers, PID_LINK=str(pid_link := self.directory / "pid_link"))
        return self.start_run(), self.workers[int(wait_until(lambda: str(pid_link.readlink())))]


def wait_until(read_value):
    deadline = time.monotonic() + 240
    while True:
        try:
            return read_value()
        except OSError, ValueError:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def wait_for_exit(process):
    _, errors = process.communicate(timeout=240)
    assert "Traceback" not in errors
    return process.returncode, errors


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield LoopbackCluster(tmp_path, stack)


@pytest.fixture(scope="module")
def local_output(tmp_path_factory):
    run_mrbfa(
        "run", DEMO_SPEC, "--no-cache", "--out", out := tmp_path_factory.mktemp("local_output")
    )
    assert "report.html" in read_directory(out)
    return read_directory(out)


def test_output_equals_local_run(cluster, local_output):
    cluster.add_workers(2)
    assert wait_for_exit(cluster.start_run()) == (0, "")
    assert read_directory(cluster.directory / "remote") == local_output


def test_output_equals_local_run_after_worker_is_killed(cluster, local_output):
    run, blocked_worker = cluster.start_blocked_run(workers=2)
    blocked_worker.kill()
    assert wait_for_exit(run)[0] == 0
    assert read_directory(cluster.directory / "remote") == local_output


@pytest.mark.parametrize(
    ("killed_node", "expected"), [("worker", "no worker"), ("scheduler", "was lost")]
)
def test_lost_cluster_is_reported(cluster, killed_node, expected):
    run, blocked_worker = cluster.start_blocked_run(workers=1)
    (blocked_worker if killed_node == "worker" else cluster.scheduler).kill()
    status, errors = wait_for_exit(run)
    assert status == 2
    assert expected in errors


def run_partitioned(cluster, data, monkeypatch):
    """Return the outputs of a run on `cluster` and of a local one, both in small blocks."""
    use_small_blocks(monkeypatch)
    write_study(data)
    spec = make_spec("many", people={"adjust_for": ["city"]})
    remote, local = cluster.directory / "remote", cluster.directory / "local"
    mrbfa.run(spec, data=data, out=remote, scheduler=cluster.address)
    assert mrbfa.run(spec, data=data, out=local).findings
    return read_directory(remote), read_directory(local)


@pytest.mark.parametrize(
    ("module", "function"),
    [
        ("mrbfa.sources.partitioned.reading", "build_source"),
        ("mrbfa.sources.partitioned.shuffle", "_write_ones"),
        ("mrbfa.core.block_sums", "RowSummer"),
        ("mrbfa.links.findings.uncertainty", "safe_divide"),
    ],
    ids=["reading", "merging", "summing", "resampling"],
)
def test_blocks_survive_a_killed_worker(cluster, tmp_path_factory, monkeypatch, module, function):
    link = cluster.directory / "crash_link"
    cluster.add_workers(2, CRASH_LINK=str(link), CRASH_MODULE=module, CRASH_FUNCTION=function)
    remote, local = run_partitioned(cluster, tmp_path_factory.mktemp("data"), monkeypatch)
    assert remote == local
    assert {worker.poll() for worker in cluster.workers.values()} == {None, -signal.SIGKILL}


def test_files_that_workers_cannot_reach_are_read_locally(cluster, monkeypatch, caplog):
    cluster.add_workers(1)
    with caplog.at_level("INFO", "mrbfa.pipeline.cluster"):
        remote, local = run_partitioned(cluster, cluster.inputs, monkeypatch)
    assert remote == local
    assert (
        caplog.text.count("cannot reach") == caplog.text.count(f"cannot reach {cluster.inputs}") > 0
    )


def test_restarts_are_tasks_of_their_own(cluster, tmp_path_factory):
    from distributed import Client, get_task_stream

    cluster.add_workers(2)
    write_study(data := tmp_path_factory.mktemp("data"))
    table = {"file": "one.csv", "layout": "pairs", "pair": ["person", "item"]}
    table["factorize"] = {"method": "approximate", "effort": 2}
    spec = {"version": 1, "tables": {"people": table}}
    remote, local = cluster.directory / "remote", cluster.directory / "local"
    with Client(cluster.address) as client, get_task_stream(client) as stream:
        mrbfa.run(spec, data=data, out=remote, scheduler=cluster.address)
    mrbfa.run(spec, data=data, out=local)
    assert read_directory(remote) == read_directory(local)
    assert len({task["key"] for task in stream.data}) > 2
    assert len({task["worker"] for task in stream.data}) == 2


def test_worker_version_mismatch_is_reported(cluster):
    other_package = shutil.copytree(ROOT / "mrbfa", cluster.directory / "other_package" / "mrbfa")
    with (other_package / "__init__.py").open("a") as source:
        source.write('__version__ = "0.0.9"\n')
    cluster.add_workers(1, PYTHONPATH=str(other_package.parent))
    status, errors = wait_for_exit(cluster.start_run())
    assert status == 2
    assert "has mrbfa 0.0.9" in errors


@pytest.mark.parametrize(
    ("scheme", "code"), [("tcp", "scheduler_unreachable"), ("tls", "tls_certificates_missing")]
)
def test_connection_failure_names_its_cause(scheme, code):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(mrbfa.MrbfaError, match=address) as caught:
            mrbfa.run(DEMO_SPEC, scheduler=address)
    assert caught.value.codes == [code]
