"""The factors and lower bound of `method: minimal`, beside GreConD's count.

    python -m benchmarks.minimal [--effort E] [--seed S] [TABLE ...]

Every cover is checked. Seconds run from a Context to a Factorization, with the kernels warm.
"""

import argparse

from benchmarks.common import measure_seconds
from benchmarks.grecond import check_cover
from benchmarks.tables import SYNTHETIC, list_public_tables, load_table, make_planted_table
from mrbfa.factors.grecond.method import factorize_grecond
from mrbfa.factors.minimal.method import factorize_minimal
from mrbfa.factors.settings import FactorizeSettings


def measure_table(name, settings):
    context = SYNTHETIC[name]() if name in SYNTHETIC else load_table(name)
    seconds, factorization = measure_seconds(lambda: factorize_minimal(context, settings))
    greedy_count = len(factorize_grecond(context, FactorizeSettings()))
    check_cover(name, context, factorization.extents, factorization.intents)
    if not factorization.lower_bound <= len(factorization) <= min(greedy_count, *context.shape):
        raise SystemExit(
            f"{name}: {len(factorization)} factors are more or fewer than there can be"
        )
    counts = (
        f"{count:,}" for count in (len(factorization), factorization.lower_bound, greedy_count)
    )
    cells = [name, "{:,} × {:,}".format(*context.shape), *counts, f"{seconds:.3g}"]
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    # Dense noise keeps a gap open to the end, so it runs every kernel.
    factorize_minimal(make_planted_table(20, 20, 0, 0, noise=0.75), FactorizeSettings(effort=0.1))
    print("| Table | Shape | Factors | Lower bound | GreConD | Seconds |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for name in options.tables or [*list_public_tables(), *SYNTHETIC]:
        measure_table(
            name, FactorizeSettings(method="minimal", effort=options.effort, seed=options.seed)
        )


if __name__ == "__main__":
    main()
