"""Runs every kernel on small synthetic input, which leaves its machine code in the kernel cache.

python -m scripts.compile_kernels [specs] [methods]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import mrbfa
from mrbfa.sources.tokenizer.columns import tokenize_rows

ROOT = Path(__file__).parent.parent


def run_specs():
    """Compile the kernels of reading, GreConD and linking."""
    for path in [*sorted(ROOT.glob("workflows/*/*.yaml")), ROOT / "mrbfa/example/demo.yaml"]:
        if "model:" not in path.read_text("utf-8"):  # it needs the output of another run
            mrbfa.run(path)
    mrbfa.run(
        ROOT / "workflows/guided/guided.yaml",
        overrides=["relations.watches.link={approach: wide, share: 0.2}"],
    )
    # Many dense columns make GreConD score its candidates in threads.
    mrbfa.factorize(np.random.default_rng(0).random((500, 3000)) < 0.7, max_factors=1)
    tokenize_rows(b"a,b", 1, ",", 2)
    # Only long tables reach the kernels that group scores and that join names.
    with TemporaryDirectory() as directory:
        mrbfa.run(make_long_spec(Path(directory)), data=directory, out=Path(directory, "out"))


def make_long_spec(directory):
    """Write a table of 30,000 objects and a relation to `directory`, and return their spec."""
    rng = np.random.default_rng(0)
    for name, prefixes, cells in [
        ("people", "pa", rng.random((30_000, 16)) < 0.5),
        ("places", "qb", rng.random((20, 8)) < 0.9),
        ("visits", "pq", rng.random((30_000, 20)) < 0.1),
    ]:
        rows = (f"{prefixes[0]}{i},{prefixes[1]}{j}\n" for i, j in np.argwhere(cells))
        (directory / f"{name}.csv").write_text("first,second\n" + "".join(rows))
    tables = {name: {"file": f"{name}.csv", "layout": "pairs"} for name in ("people", "places")}
    relation = {"from": "people", "to": "places", "type": "object-object", "unknown": "skip"}
    relations = {"visits": relation | {"file": "visits.csv", "layout": "pairs"}}
    return {"version": 1, "link": {"approach": "wide"}, "tables": tables, "relations": relations}


def run_methods():
    """Compile the kernels of the other factorization methods."""
    rng = np.random.default_rng(0)
    planted = (rng.random((200, 3)) < 0.3) @ (rng.random((3, 30)) < 0.3)
    noisy = planted ^ (rng.random(planted.shape) < 0.05)
    for settings in ({}, {"objective": "errors", "max_factors": 3}):
        mrbfa.factorize(noisy, method="approximate", **settings).transform(noisy)
    for shape, density in (((12, 12), 0.6), ((40, 30), 0.5), ((100, 80), 0.3)):
        mrbfa.factorize(rng.random(shape) < density, method="minimal", effort=0.05)
    for limit in ({"max_factors_per_object": 2}, {"max_attributes": 4}):
        mrbfa.factorize(noisy[:40], method="minimal", effort=0.05, **limit).transform(noisy)


WORKLOADS = {"specs": run_specs, "methods": run_methods}

if __name__ == "__main__":
    for name in sys.argv[1:] or WORKLOADS:
        WORKLOADS[name]()
