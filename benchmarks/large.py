"""A million objects from CSV to every output, and a tenth of that. The data is synthetic.

python -m benchmarks.large [--keep DIR]
"""

import argparse
import csv
import json
import shutil
import tempfile
import time
from collections import Counter, deque
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import mrbfa
from benchmarks.common import measure_command, measure_seconds, predict_gigabytes

REPEATS = 5
READ_TITLE, FULL_TITLE = "a bare `csv.reader` pass", "a full run"

SPEC = """\
version: 1
tables:
  people: {file: people.csv, layout: pairs}
  products: {file: products.csv, layout: pairs}
relations:
  buy: {from: people, to: products, type: object-object, file: buy.csv, layout: pairs}
link: {approach: significant}
"""


def write_pairs(path, prefixes, rows, columns):
    frame = pl.DataFrame({"first": rows, "second": columns})
    names = (
        pl.lit(p) + pl.col(c).cast(pl.String) for p, c in zip(prefixes, frame.columns, strict=True)
    )
    frame.select(name.alias(c) for name, c in zip(names, frame.columns, strict=True)).write_csv(
        path
    )


def write_table(path, prefix, objects, rng):
    """Ten of 200 attributes a row, at random. Return the objects that have attribute 0."""
    ones = np.concatenate(
        [rng.random((10_000, 200)).argpartition(10)[:, :10] for _ in range(objects // 10_000)]
    )
    write_pairs(path, (prefix, "a"), np.arange(objects).repeat(10), ones.ravel())
    return np.flatnonzero((ones == 0).any(axis=1))


def write_data(directory, people):
    """Ten pairs a person. One in 400 lies between the two tables' holders of attribute 0."""
    directory.mkdir(parents=True, exist_ok=True)
    rng, pairs = np.random.default_rng(0), 10 * people
    buyers = write_table(directory / "people.csv", "p", people, rng)
    bought = write_table(directory / "products.csv", "q", people // 10, rng)
    rows, columns = rng.integers(people, size=pairs), rng.integers(people // 10, size=pairs)
    rows[::400], columns[::400] = rng.choice(buyers, pairs // 400), rng.choice(bought, pairs // 400)
    write_pairs(directory / "buy.csv", ("p", "q"), rows, columns)
    (directory / "spec.yaml").write_text(SPEC)
    return directory / "spec.yaml"


def check_results(out):
    results = json.loads((out / "results.json").read_bytes())
    intents = {f["id"]: f["intent"] for t in results["tables"].values() for f in t["factors"]}
    best = results["relations"]["buy"]["links"][0]
    assert intents[best["from"]] == intents[best["to"]] == ["a0"]
    assert all(table["covered"] == table["ones"] for table in results["tables"].values())


class TimingListener(mrbfa.TaskListener):
    def __init__(self):
        self.seconds = Counter()

    def on_start(self, task_id):
        self.seconds[task_id.action] -= time.perf_counter()

    def on_finish(self, task_id, is_reused):
        self.seconds[task_id.action] += time.perf_counter()


def measure_stages(spec):
    mrbfa.run(spec, out=spec.parent / "out", listener=(listener := TimingListener()))
    return listener.seconds


def read_with_csv(directory):
    for path in directory.glob("*.csv"):
        with path.open(newline="") as stream:
            deque(csv.reader(stream), maxlen=0)


def measure_runs(spec):
    """Return the seconds and peak bytes of a bare read, a full run and two reruns, by title."""
    out, cache = spec.parent / "out", spec.parent / "cache"
    for directory in (out, cache):
        shutil.rmtree(directory, ignore_errors=True)
    run = partial(measure_command, "run", spec, "--out", out, MRBFA_CACHE=str(cache))
    return {
        READ_TITLE: (measure_seconds(partial(read_with_csv, spec.parent))[0], 0),
        FULL_TITLE: run(),
        "a rerun with `fdr` changed": run("--set", "link.fdr=0.01"),
        "a rerun with nothing changed, which only writes": run("--set", "link.fdr=0.01"),
    }


def main(directory):
    small, large = (write_data(directory / str(n), n) for n in (100_000, 1_000_000))
    measure_runs(small)  # compiles, if need be
    print("| Run | Seconds | ÷ csv.reader | ÷ full run | Peak GB | Predicted GB |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for spec, people in ((small, 100_000), (large, 1_000_000)):
        rounds = [measure_runs(spec) for _ in range(REPEATS)]
        medians = {title: np.median([r[title] for r in rounds], axis=0) for title in rounds[0]}
        predicted = predict_gigabytes(21 * people, 200**2, 1)
        for title, (seconds, peak) in medians.items():
            ratios = (f"{seconds / medians[key][0]:.2f}" for key in (READ_TITLE, FULL_TITLE))
            memory = f"{peak / 1e9:.2f} | {predicted:.2f}" if peak else "|"
            print(f"| {people:,}: {title} | {seconds:.1f} | {' | '.join(ratios)} | {memory} |")
    check_results(large.parent / "out")
    print("\n| Stage | Seconds |\n| --- | --- |")
    for stage, elapsed in measure_stages(large).items():
        print(f"| {stage} | {elapsed:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="write the data here, and leave it")
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(parser.parse_args().keep or Path(temporary_directory))
