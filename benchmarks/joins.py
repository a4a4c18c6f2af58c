"""Counting and ranking a chain of ten tables of 100 factors, all linked. The links are synthetic.

python -m benchmarks.joins
"""

from itertools import pairwise

import numpy as np

from benchmarks.common import measure_seconds
from mrbfa.links.joins.enumeration import JoinEdge, join_relations
from mrbfa.links.model import LinkTable

TABLES, FACTORS, TOP = list("abcdefghij"), 100, 1000


def make_complete_links(rng):
    sources, targets = np.indices((FACTORS, FACTORS), np.int32).reshape(2, -1)
    ones, log_q = np.ones(FACTORS**2), np.log(rng.random(FACTORS**2))
    return LinkTable(
        sources, targets, ones, ones, ones, ones, log_q, log_q, np.ones((len(ones), 2))
    )


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    edges = [JoinEdge(a + b, a, b, make_complete_links(rng)) for a, b in pairwise(TABLES)]
    seconds, result = measure_seconds(lambda: join_relations(TABLES, edges, TOP), repeats=3)
    assert (result.count, len(result.top)) == (FACTORS ** len(TABLES), TOP)
    print(f"{result.count:.0e} relational factors, and the best {TOP:,}: {seconds:.2f} s.")
