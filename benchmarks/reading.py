"""Reading synthetic files into a Context, against a bare pass of `csv.reader` over the same file.

    python -m benchmarks.reading [--scale 0.1] [--only NAME]

Each file is read in a process of its own, so that the peak memory is that of reading it.
"""

import argparse
import csv
import resource
import tempfile
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.common import measure_seconds

ONES_PER_ROW = 10
COLUMN_COUNT = 200
BLOCK_ROWS = 10_000


def write_pairs(stream, rng, objects):
    """Ten pairs an object in random order, so that few names are in the processor's cache."""
    stream.write("user,item\n")
    for _ in range(objects * ONES_PER_ROW // BLOCK_ROWS):
        users = rng.integers(objects, size=BLOCK_ROWS).tolist()
        items = rng.integers(objects // 10, size=BLOCK_ROWS).tolist()
        stream.writelines(map("user{},item{}\n".format, users, items, strict=True))


def write_table_pairs(stream, rng, objects):
    stream.write("user,item\n")
    for row, items in enumerate(rng.integers(COLUMN_COUNT, size=(objects, ONES_PER_ROW)).tolist()):
        stream.writelines(f"user{row},item{item}\n" for item in items)


def write_baskets(stream, rng, objects):
    rows = rng.integers(COLUMN_COUNT, size=(objects, ONES_PER_ROW)).tolist()
    stream.writelines(" ".join(map(str, row)) + "\n" for row in rows)


def write_cross(stream, rng, objects):
    stream.write("user," + ",".join(f"item{j}" for j in range(COLUMN_COUNT)) + "\n")
    for start in range(0, objects, BLOCK_ROWS):
        characters = np.tile(np.frombuffer(b",0", np.uint8), (BLOCK_ROWS, COLUMN_COUNT))
        columns = rng.integers(COLUMN_COUNT, size=(BLOCK_ROWS, ONES_PER_ROW))
        np.put_along_axis(characters, 2 * columns + 1, ord("1"), axis=1)
        stream.writelines(
            f"user{i}{row.tobytes().decode()}\n" for i, row in enumerate(characters, start)
        )


CASES = {
    "shuffled pairs": (write_pairs, "pairs", ","),
    "sorted pairs": (write_table_pairs, "pairs", ","),
    "baskets": (write_baskets, "baskets", " "),
    "cross": (write_cross, "cross", ","),
}


def write_case(name, path, objects):
    with path.open("w", newline="") as stream:
        CASES[name][0](stream, np.random.default_rng(0), objects)


def measure_case(name, path):
    from mrbfa.sources.loading import read_table
    from mrbfa.spec.model import TableSpec

    _, layout, separator = CASES[name]
    table = TableSpec.parse({"file": path.name, "layout": layout})

    def scan_csv():
        with path.open(newline="") as stream:
            deque(csv.reader(stream, delimiter=separator), maxlen=0)

    # Loading numba is paid once in a run, which factorizes with it anyway.
    with (warmup_path := path.with_name("warmup.csv")).open("w", newline="") as stream:
        write_pairs(stream, np.random.default_rng(0), BLOCK_ROWS)
    read_table(TableSpec.parse({"file": warmup_path.name, "layout": "pairs"}), path.parent)

    csv_seconds, _ = measure_seconds(scan_csv)
    seconds, source = measure_seconds(lambda: read_table(table, path.parent))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KB
    row_count, column_count = source.context.shape
    return (
        f"| {name} | {row_count:,} × {column_count:,} | {source.context.ones:,} "
        f"| {csv_seconds:.2f} | {seconds:.2f} | {seconds / csv_seconds:.1f} | {peak:.2f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is a million objects")
    parser.add_argument("--only", choices=CASES)
    options = parser.parse_args()
    print("| File | Shape | Ones | csv.reader s | mrbfa s | Ratio | Peak GB |")
    print("| --- " * 7 + "|")
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "data.csv")
        for name in [options.only] if options.only else CASES:
            pool.submit(write_case, name, path, int(options.scale * 1_000_000)).result()
            print(pool.submit(measure_case, name, path).result(), flush=True)


if __name__ == "__main__":
    main()
