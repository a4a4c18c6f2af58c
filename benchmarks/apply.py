"""Applying a stored model to a million synthetic objects, beside reading them.

    python -m benchmarks.apply [--objects N]

Each model is fitted on the first 2,000 objects. "Read" is `mrbfa.check` on the large file, and
"apply" is `mrbfa.apply`, which reads it too. The last columns also write results.json and the CSV
files. All run in this process, with warm kernels and no cache.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import mrbfa
from benchmarks.common import measure_seconds
from benchmarks.noisy_tables import make_company

FITTED_COUNT = 2000
QUESTION_COUNT, ANSWER_COUNT, SEGMENT_COUNT = 12, 5, 5


def make_survey(count):
    """Synthetic: each respondent gives a segment's answer to 80% of the questions."""
    rng = np.random.default_rng(0)
    segments = rng.integers(SEGMENT_COUNT, size=count)
    answers = pl.Series([f"answer {index}" for index in range(ANSWER_COUNT)])
    columns = {"id": np.arange(count), "age": 20 + 10 * segments + rng.integers(20, size=count)}
    for question in range(QUESTION_COUNT):
        typical = rng.permutation(ANSWER_COUNT)[segments]
        choices = np.where(rng.random(count) < 0.8, typical, rng.integers(ANSWER_COUNT, size=count))
        columns[f"q{question}"] = answers[choices]
    scales = dict.fromkeys(list(columns)[2:], "nominal") | {"age": {"scale": "bins", "count": 4}}
    return pl.DataFrame(columns), {"layout": "records", "columns": scales}


def make_grants(count, has_noise):
    """Synthetic: users drawn from a company of 20,000 with 25 roles."""
    company = make_company(0, 20_000, 25, 200)
    values = company.values if has_noise else company.extents @ company.intents
    rows = np.random.default_rng(0).integers(len(values), size=count)
    users, columns = values[rows].nonzero()
    permissions = pl.Series([f"p{index}" for index in range(values.shape[1])])
    frame = pl.DataFrame({"id": users.astype(np.int32), "permission": permissions[columns]})
    return frame, {"layout": "pairs"}


CASES = {
    "survey, segments": (make_survey, {"method": "approximate", "max_factors_per_object": 1}),
    "survey, overlapping": (make_survey, {"method": "approximate"}),
    "grants, approximate": (partial(make_grants, has_noise=True), {"method": "approximate"}),
    "grants, minimal": (partial(make_grants, has_noise=False), {"method": "minimal"}),
}


def measure_case(name, count, directory):
    make_frame, factorize = CASES[name]
    frame, keys = make_frame(count)
    small, large, model = directory / "small.csv", directory / "large.csv", directory / "model"
    frame.filter(pl.col("id") < FITTED_COUNT).write_csv(small)
    frame.write_csv(large)
    del frame

    def make_spec(path):
        table = {"file": path, "factorize": factorize, **keys}
        return {"version": 1, "outputs": ["json"], "tables": {"t": table}}

    factor_count = len(mrbfa.run(make_spec(small), out=model).tables["t"].factors)
    mrbfa.apply(model, small, out=directory / "out", outputs=["csv"])
    read_seconds = measure_seconds(lambda: mrbfa.check(make_spec(large)))[0]
    apply_seconds, result = measure_seconds(lambda: mrbfa.apply(model, large, outputs=["csv"]))
    total_seconds = apply_seconds + measure_seconds(lambda: result.save(directory / "out"))[0]
    assert result.analysis.tables["t"].factors.coverage > 0.7
    cells = [
        f"{seconds:.1f} | {seconds / read_seconds:.2f}"
        for seconds in (apply_seconds, total_seconds)
    ]
    print(f"| {name} | {factor_count} | {read_seconds:.1f} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--objects", type=int, default=1_000_000)
    options = parser.parse_args()
    print("| Model | Factors | Read, s | Apply, s | Ratio | Apply and write, s | Ratio |")
    print("| --- |" + " ---: |" * 6)
    for name in CASES:
        with TemporaryDirectory() as directory:
            measure_case(name, options.objects, Path(directory))


if __name__ == "__main__":
    main()
