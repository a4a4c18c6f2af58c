"""Each export's share of a whole run, and the run's peak memory. The data is synthetic.

python -m benchmarks.exports [CASE...]
"""

import resource
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import mrbfa
from benchmarks.large import write_data, write_pairs
from mrbfa.export import output_directory, registry


def make_linked_spec(directory, object_counts, pair_count, factor_counts):
    """Return a `wide` spec of two tables with one attribute per object, and random pairs."""
    random, tables = np.random.default_rng(0), {}
    for name, count, factor_count in zip("pq", object_counts, factor_counts, strict=True):
        objects = np.arange(count)
        write_pairs(directory / f"{name}.csv", (name, "a"), objects, objects % factor_count)
        tables[name] = {"file": f"{name}.csv", "layout": "pairs"}
    cells = random.choice(np.prod(object_counts), pair_count, replace=False)
    write_pairs(directory / "r.csv", "pq", *np.divmod(cells, object_counts[1]))
    relation = {"from": "p", "to": "q", "type": "object-object", "file": "r.csv", "layout": "pairs"}
    return {
        "version": 1,
        "link": {"approach": "wide"},
        "tables": tables,
        "relations": {"r": relation},
    }


CASES = {
    "100,000 objects": lambda directory: write_data(directory, 100_000),
    "175,000 links": lambda path: make_linked_spec(path, (3000, 1000), 175_000, (3000, 1000)),
    "1,000,000 links": lambda path: make_linked_spec(path, (1000, 1000), 1_000_000, (1000, 1000)),
}


def measure_case(name):
    """Return the CPU seconds of the run and of each file, the number of links, and peak bytes."""
    seconds = Counter()
    output_directory._MAX_WRITER_THREADS = 1  # so that CPU time can be attributed to one writer

    def add_timer(file_name, exporter):
        def export(analysis, stream):
            start = time.process_time()
            exporter(analysis, stream)
            seconds[file_name] = time.process_time() - start

        return export

    for files in registry.EXPORT_FORMATS.values():
        files |= {file_name: add_timer(file_name, item) for file_name, item in files.items()}
    with tempfile.TemporaryDirectory() as temporary:
        spec, start = CASES[name](Path(temporary)), time.process_time()
        result = mrbfa.run(spec, data=temporary, out=Path(temporary, "out"))
        total = time.process_time() - start
    link_count = sum(len(item.link_result.links) for item in result.analysis.relations.values())
    return total, seconds, link_count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main():
    names = ["results.json", "results.xlsx", "links.graphml", "links.csv", "memberships.csv"]
    print(f"| Case | Links | Run, CPU s | Peak GB | {' | '.join(names)} |")
    print("| --- " * (len(names) + 4) + "|")
    for case in sys.argv[1:] or CASES:
        with ProcessPoolExecutor(1) as executor:  # so that each case has its own peak
            total, seconds, link_count, peak = executor.submit(measure_case, case).result()
        shares = " | ".join(f"{seconds[name] / total:.0%}" for name in names)
        print(f"| {case} | {link_count:,} | {total:.1f} | {peak / 1e9:.2f} | {shares} |")


if __name__ == "__main__":
    main()
