"""Whole commands whose cost lies in the number of links or factor pairs. The data is synthetic.

python -m benchmarks.many_links
"""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import measure_command, predict_gigabytes
from benchmarks.exports import make_linked_spec
from benchmarks.large import write_pairs

REPEATS = 3
# The function that writes the data, the approach, and the number of ones and pairs.
CASES = {
    "175,000 links": (
        lambda path: make_linked_spec(path, (3000, 1000), 175_000, (3000, 1000)),
        "wide",
        179_000,
    ),
    "1,000,000 links": (lambda path: make_hub_spec(path, 1000), "wide", 4000),
    "24 million factor pairs": (
        lambda path: make_linked_spec(path, (50_000, 50_000), 500_000, (4900, 4900)),
        "significant",
        600_000,
    ),
}


def make_hub_spec(directory, count):
    """Return a `wide` spec in which one product has every attribute, so that all factors link."""
    spec, objects = make_linked_spec(directory, (count, count), 1, (count, count)), np.arange(count)
    hub = np.full(count, count)
    write_pairs(directory / "q.csv", "qa", np.append(objects, hub), np.tile(objects, 2))
    write_pairs(directory / "r.csv", "pq", objects, hub)
    return spec


def measure_case(name, directory):
    """Return the seconds, peak bytes and predicted gigabytes of the case `name`."""
    make_spec, approach, cell_count = CASES[name]
    spec = make_spec(directory) | {"link": {"approach": approach}}
    (path := directory / "spec.yaml").write_text(json.dumps(spec))
    command = "run", path, "--out", directory / "out", "--no-cache"
    seconds, peak = np.median([measure_command(*command) for _ in range(REPEATS)], axis=0)
    [relation] = json.loads((directory / "out/results.json").read_bytes())["relations"].values()
    return seconds, peak, predict_gigabytes(cell_count, relation["tested"], len(relation["links"]))


def main():
    print("| Case | Input, kB | Seconds | Peak GB | Predicted GB |\n| --- |" + " ---: |" * 4)
    for name in CASES:
        with tempfile.TemporaryDirectory() as temporary:
            seconds, peak, predicted = measure_case(name, Path(temporary))
            size = sum(path.stat().st_size for path in Path(temporary).glob("*.csv"))
        print(
            f"| {name} | {size / 1000:,.0f} | {seconds:.1f} | {peak / 1e9:.2f} | {predicted:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
