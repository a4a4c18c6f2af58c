"""`objective: errors` on the small public tables, beside the best known errors and EvoMF.

    python -m benchmarks.rank_k [--effort E] [--seed S] [--peer-seconds T]

MRBFA_EVOMF names a built checkout of 16Flavio/Evo-Discrete-MF. It runs on one thread until it
reaches our errors or its time is up. It cannot read unknown cells, so it skips two tables.
"""

import argparse
import os
import sys
import time
from unittest.mock import patch

import numpy as np

from benchmarks.common import DATA, measure_seconds
from benchmarks.noisy_tables import make_context
from mrbfa.factors.approximate.annealing.evolution import evolve_intents
from mrbfa.factors.approximate.method import compute_budget, factorize_approximate
from mrbfa.factors.settings import FactorizeSettings

BEST_KNOWN = {
    (name, factor_count): errors
    for name, pair in {
        "zoo": (125, 39),
        "heart": (736, 419),
        "lymp": (933, 669),
        "tumor": (943, 510),
        "votes": (701, 218),
    }.items()
    for factor_count, errors in zip((5, 10), pair, strict=True)
}


def load_rank_k(name, data=DATA):
    cells = np.loadtxt(data / "rank_k" / f"{name}.csv", str, delimiter=",", skiprows=1)[:, 1:]
    return make_context(cells == "1", cells == "?" if "?" in cells else None)


def count_errors(factors, false_positive_cost=1):
    return factors.ones - factors.covered + false_positive_cost * factors.false_positives


def measure_seconds_to_reach(context, settings, target):
    """Return when the search of `factorize_approximate` first has `target` errors."""
    start, budget = time.perf_counter(), compute_budget(context, settings)
    arguments = settings.max_factors, 1, None, settings.seed, budget, lambda _: None
    for errors, _ in evolve_intents(context, *arguments):
        if errors <= target:
            break
    return time.perf_counter() - start


def run_evomf(context, factor_count, target, seed, max_seconds):
    """Return EvoMF's errors and seconds, after the generation that reaches `target`."""
    from src import solver

    make_generation, lowest = solver.generateNewGeneration, np.inf

    def observe_generation(hashes, population, *arguments):
        nonlocal lowest
        lowest = min(lowest, *(individual[0] for individual in population))
        if lowest <= target or time.perf_counter() - start > max_seconds:
            raise StopIteration
        return make_generation(hashes, population, *arguments)

    np.random.seed(seed)
    values, start = context.incidence.toarray().astype(int), time.perf_counter()
    with patch.object(solver, "generateNewGeneration", observe_generation):
        try:
            # 50 individuals are its command's default. It stops 5 s before its limit.
            solver.metaheuristic(values, factor_count, 0, 1, 0, 1, "BMF", max_seconds + 60, 50)
        except StopIteration:
            return int(lowest), time.perf_counter() - start
    raise SystemExit("EvoMF ended without reporting a generation")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peer-seconds", type=float, default=20.0)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    if evomf := os.environ.get("MRBFA_EVOMF"):
        sys.path += [evomf, f"{evomf}/src"]
    warmup = FactorizeSettings(objective="errors", max_factors=2, effort=0.01)
    factorize_approximate(load_rank_k("zoo"), warmup)
    print("| Table | Factors | Best known | Errors | Reached at s | Whole run s | EvoMF | Ratio |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | --- | ---: |")
    for (name, factor_count), best in BEST_KNOWN.items():
        context = load_rank_k(name)
        settings = FactorizeSettings(
            objective="errors", max_factors=factor_count, effort=options.effort, seed=options.seed
        )
        total, factors = measure_seconds(lambda: factorize_approximate(context, settings))  # noqa: B023
        errors = count_errors(factors)
        seconds, peer = measure_seconds_to_reach(context, settings, errors), ["", ""]
        if evomf and not context.known:
            arguments = factor_count, errors, options.seed, options.peer_seconds
            peer_errors, peer_seconds = run_evomf(context, *arguments)
            ratio = f"{'over ' * (peer_errors > errors)}{peer_seconds / seconds:.0f}"
            peer = [f"{peer_errors} at {peer_seconds:.2g} s", ratio]
        cells = [name, factor_count, best, errors, f"{seconds:.2g}", f"{total:.2g}", *peer]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
