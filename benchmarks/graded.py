"""Graded GreConD beside Boolean GreConD on the same synthetic table scaled to threshold columns.

python -m benchmarks.graded
"""

from functools import partial

import numpy as np

from benchmarks.common import measure_seconds
from benchmarks.tables import make_table_context
from mrbfa.factors.grecond.graded import factorize_graded
from mrbfa.factors.grecond.method import factorize_grecond
from mrbfa.factors.settings import FactorizeSettings

OBJECTS, ATTRIBUTES, STEPS, RANK = 5_000, 100, 4, 20


def compute_product(extents, intents, logic):
    """The graded product of dense n × k and k × m levels."""
    table = np.zeros((len(extents), intents.shape[1]), int)
    for extent, intent in zip(extents.T.astype(int), intents.astype(int), strict=True):
        rectangle = (
            np.minimum.outer(extent, intent)
            if logic == "goedel"
            else np.add.outer(extent, intent) - STEPS
        )
        np.maximum(table, rectangle, out=table)
    return table


def make_planted_levels(logic, share):
    """Synthetic: each factor takes `share` of both sides, at grades drawn evenly."""
    rng = np.random.default_rng(0)
    extents, intents = (
        rng.integers(1, STEPS + 1, shape) * (rng.random(shape) < share)
        for shape in ((OBJECTS, RANK), (RANK, ATTRIBUTES))
    )
    return compute_product(extents, intents, logic)


def measure_table(logic, share):
    table = make_planted_levels(logic, share)
    context = make_table_context(table, grades=tuple(map(str, range(STEPS + 1))))
    scaled = make_table_context((table[:, :, None] > np.arange(STEPS)).reshape(OBJECTS, -1))
    seconds, factorization = measure_seconds(
        partial(factorize_graded, context, FactorizeSettings(logic=logic), threads=1), repeats=5
    )
    boolean_seconds, boolean = measure_seconds(
        partial(factorize_grecond, scaled, FactorizeSettings(), threads=1), repeats=5
    )
    if not np.array_equal(
        compute_product(factorization.extents.toarray(), factorization.intents.toarray(), logic),
        table,
    ):
        raise SystemExit(f"{logic}: the factors do not multiply back to the table")
    print(
        f"| {logic} | {share:.0%} | {len(factorization)} | {seconds:.3g} | {len(boolean)} "
        f"| {boolean_seconds:.3g} | {seconds / boolean_seconds:.1f} |"
    )


def main():
    print("| Logic | Share | Factors | Seconds | Boolean factors | Boolean seconds | Ratio |")
    print("| --- |" + " ---: |" * 6)
    for logic in ("lukasiewicz", "goedel"):
        for share in (0.1, 0.2, 0.4, 0.8):
            measure_table(logic, share)


if __name__ == "__main__":
    main()
