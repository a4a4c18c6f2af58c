"""Exact role models under a limit, beside the fewest roles that have been published.

    python -m benchmarks.roles [--effort E] [--seed S] [TABLE ...]

The published counts are the minima over all heuristics in the supplementary tables of Blundo,
Cimato and Siniscalchi (RoleMining/ConstrainedRM on GitHub). Their size limit is 20% of the largest
role of an optimal unconstrained model, rounded. Every cover and every limit is checked.
"""

import argparse
from functools import partial

from benchmarks.common import measure_seconds
from benchmarks.grecond import check_cover
from benchmarks.tables import load_table, make_planted_table
from mrbfa.factors.constraints import list_broken_constraints, resolve_constraints
from mrbfa.factors.minimal.method import factorize_minimal
from mrbfa.factors.settings import FactorizeSettings

# For each table: the fewest roles at 2 per user, the size limit, and the fewest roles under it.
PUBLISHED = {
    "americas_large": (414, 147, 603),
    "americas_small": (230, 53, 208),
    "apj": (471, 10, 478),
    "customer": (3740, 5, 276),
    "domino": (21, 40, 25),
    "emea": (34, 111, 78),
    "firewall1": (75, 79, 71),
    "firewall2": (10, 61, 18),
    "healthcare": (14, 6, 18),
}


def list_limits(name):
    """Return each limit on the table `name`, as a setting, with its published role count."""
    paired_count, max_attributes, sized_count = PUBLISHED[name]
    return [
        ({"max_factors_per_object": 2}, paired_count),
        ({"max_attributes": max_attributes}, sized_count),
    ]


def measure_table(name, options):
    context = load_table(name)
    for limit, published_count in list_limits(name):
        settings = FactorizeSettings(effort=options.effort, seed=options.seed, **limit)
        seconds, roles = measure_seconds(partial(factorize_minimal, context, settings))
        check_cover(name, context, roles.extents, roles.intents)
        constraints = resolve_constraints(context, settings)
        if broken := list_broken_constraints(constraints, roles.extents, roles.intents):
            raise SystemExit(f"{name}: the roles break {broken}")
        ((key, value),) = limit.items()
        complexity = len(roles) + roles.extents.nnz + roles.intents.nnz
        counts = (
            f"{count:,}" for count in (len(roles), published_count, roles.lower_bound, complexity)
        )
        print(
            f"| {name} | `{key}: {value}` |", " | ".join(counts), f"| {seconds:.1f} |", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE", default=list(PUBLISHED))
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warm_up = FactorizeSettings(effort=0.01, max_factors_per_object=2)
    factorize_minimal(make_planted_table(20, 20, 0, 0, noise=0.75), warm_up)
    print("| Table | Limit | Roles | Published | Lower bound | Size | Seconds |")
    print("| --- | --- |" + " ---: |" * 5)
    for name in options.tables:
        measure_table(name, options)


if __name__ == "__main__":
    main()
