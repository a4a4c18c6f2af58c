"""One synthetic relation in many files: locally, and on a Dask cluster on loopback.

python -m benchmarks.cluster [--pairs 100_000_000] [--keep DIR] [--runs local one two killed]

Every process is capped at 2 GB of writable memory, and every run must give the same bytes.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.large import write_pairs

MEMORY_LIMIT_BYTES = 2 * 10**9
PAIRS_PER_FILE = 2_000_000
PERSON_COUNT, PRODUCT_COUNT = 200_000, 20_000
COLUMN_COUNT, VALUE_COUNT = 3, 4  # nominal columns of each table, and values of each
PLANTED_STEP = 25  # one pair in this many lies between the two tables' holders of c0=v0
WORKER_COUNTS = {"local": 0, "one": 1, "two": 2, "killed": 2}
RUN_TITLES = {
    "local": "Local",
    "one": "One worker",
    "two": "Two workers",
    "killed": "Two workers, one killed",
}
SPEC = """\
version: 1
tables:
  people: {file: people.csv, layout: records, columns: {c0: nominal, c1: nominal, c2: nominal}}
  products: {file: products.csv, layout: records, columns: {c0: nominal, c1: nominal, c2: nominal}}
relations:
  buy: {from: people, to: products, type: object-object, file: buy, layout: pairs}
link: {approach: significant}
"""


def write_table(path, prefix, row_count, rng):
    """Write random nominal columns, and return the rows that have c0=v0."""
    codes = rng.integers(VALUE_COUNT, size=(COLUMN_COUNT, row_count))
    columns = {f"c{i}": np.strings.add("v", values.astype(str)) for i, values in enumerate(codes)}
    pl.DataFrame({"id": [f"{prefix}{i}" for i in range(row_count)]} | columns).write_csv(path)
    return np.flatnonzero(codes[0] == 0)


def write_data(directory, pair_count):
    """Write the tables and `pair_count` rows in no order, so that each file meets every block."""
    (directory / "buy").mkdir(parents=True)
    rng = np.random.default_rng(0)
    buyers = write_table(directory / "people.csv", "p", PERSON_COUNT, rng)
    bought = write_table(directory / "products.csv", "q", PRODUCT_COUNT, rng)
    for index, start in enumerate(range(0, pair_count, PAIRS_PER_FILE)):
        size = min(PAIRS_PER_FILE, pair_count - start)
        rows, columns = (rng.integers(count, size=size) for count in (PERSON_COUNT, PRODUCT_COUNT))
        for values, members in ((rows, buyers), (columns, bought)):
            values[::PLANTED_STEP] = rng.choice(members, len(values[::PLANTED_STEP]))
        write_pairs(directory / "buy" / f"{index:05}.csv", ("p", "q"), rows, columns)
    (directory / "spec.yaml").write_text(SPEC)


def limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))


def start_process(stack, *arguments, stderr=subprocess.DEVNULL):
    process = psutil.Popen(
        [sys.executable, "-m", *map(str, arguments)],
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        stderr=stderr,
        preexec_fn=limit_memory,
    )

    @stack.callback
    def stop_process():
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()

    return process


def start_cluster(stack, worker_count):
    """Return the address of a new scheduler, and the processes of it and its workers."""
    from distributed import Client

    directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    options += ["--scheduler-file", scheduler_file := directory / "scheduler.json"]
    processes = [start_process(stack, "distributed.cli.dask_scheduler", "--port", 0, *options)]
    options += ["--no-nanny", "--nthreads", 1, "--memory-limit", MEMORY_LIMIT_BYTES]
    options += ["--local-directory", directory]
    processes += [
        start_process(stack, "distributed.cli.dask_worker", *options) for _ in range(worker_count)
    ]
    with Client(scheduler_file=str(scheduler_file), timeout=120) as client:
        client.wait_for_workers(worker_count, timeout=120)
        return client.scheduler.address, processes


def measure_usage(process):
    """Return the peak resident bytes and the CPU seconds of the running `process`."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024, sum(process.cpu_times()[:2])


def measure_run(directory, name):
    """Return the wall seconds of the run `name`, and the usage of the client and the cluster."""
    with ExitStack() as stack:
        options, processes = ["--out", directory / name, "--no-cache", "--quiet"], []
        if WORKER_COUNTS[name]:
            address, processes = start_cluster(stack, WORKER_COUNTS[name])
            options += ["--scheduler", address]
        start_time = time.perf_counter()
        command = "mrbfa", "run", directory / "spec.yaml", *options
        client = start_process(stack, *command, stderr=None)
        usage, victim = {}, processes[-1] if name == "killed" else None
        while client.poll() is None:
            for process in (client, *processes):
                with suppress(psutil.Error, OSError, IndexError):  # it has just exited
                    usage[process.pid] = measure_usage(process)
            # Once it has written the pairs of two files, it is in the middle of the reading.
            if victim and victim.io_counters().write_chars > 10 * PAIRS_PER_FILE:
                victim.kill()
                victim = None
            time.sleep(0.05)
        assert client.returncode == 0 and victim is None
        return time.perf_counter() - start_time, usage.pop(client.pid), list(usage.values())


def read_output(directory):
    """Return the files in `directory`, after checking that the planted effect is the finding."""
    (finding,) = json.loads((directory / "results.json").read_bytes())["findings"]
    assert finding["from"]["intent"] == finding["to"]["intent"] == ["c0=v0"]
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def main(directory, pair_count, names):
    if not (directory / "spec.yaml").exists():
        write_data(directory, pair_count)
    runs = {name: measure_run(directory, name) for name in names}
    expected, unit = read_output(directory / names[0]), runs.get("one", runs[names[0]])[0]
    print("| Run | Time | Ratio | Client CPU | Cluster CPU | Client | Largest other | Same bytes |")
    print("| --- " * 8 + "|")
    for name, (seconds, (client_bytes, client_seconds), others) in runs.items():
        cells = [RUN_TITLES[name], f"{seconds:.0f} s", f"{seconds / unit:.2f}"]
        cells += [f"{client_seconds:.0f} s", f"{sum(cpu for _, cpu in others):.0f} s"]
        cells += [f"{client_bytes / 1e9:.2f} GB", f"{max(others, default=[0])[0] / 1e9:.2f} GB"]
        cells += ["yes" if read_output(directory / name) == expected else "NO"]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=100_000_000)
    parser.add_argument("--keep", type=Path, help="a directory that keeps the data between calls")
    parser.add_argument("--runs", nargs="+", choices=RUN_TITLES, default=list(RUN_TITLES))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(arguments.keep or Path(temporary), arguments.pairs, arguments.runs)
