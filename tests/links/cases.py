"""Small relations with their two ends, built from dense arrays."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from benchmarks import synthetic
from benchmarks.synthetic import RELATION_TYPES

FEW_EXAMPLES = settings(max_examples=25)  # each example links a relation


class LinkCase(synthetic.LinkCase):
    def get_evidence(self, **options):
        """Every factor pair's row of evidence, by its two factors."""
        result = self.link_factors("wide", **options)
        return index_by_pair(result.links) | index_by_pair(result.misses)


def index_by_pair(pairs):
    names = ("ratio", "observed", "expected", "lift", "support")
    return {
        pair: {name: getattr(pairs, name)[index] for name in names}
        | {
            "p": np.exp(pairs.log_p[index]),
            "q": np.exp(pairs.log_q[index]),
            "log_p": pairs.log_p[index],
        }
        for index, pair in enumerate(list_pairs(pairs))
    }


def list_pairs(pairs):
    return list(zip(pairs.source.tolist(), pairs.target.tolist(), strict=True))


@st.composite
def generate_cases(draw, max_size=7, graded=False):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, m = draw(st.integers(1, max_size)), draw(st.integers(1, max_size))
    steps = tuple(draw(st.integers(1, 4 if graded else 1)) for _ in range(3))

    def draw_levels(shape, steps):
        marked = rng.random(shape) < draw(st.sampled_from([0.2, 0.5, 0.9]))
        return marked * rng.integers(1, steps + 1, shape)

    return LinkCase(
        draw_levels((draw(st.integers(1, 4)), n), steps[0]),
        draw_levels((n, m), steps[1]),
        draw_levels((draw(st.integers(1, 4)), m), steps[2]),
        draw(st.sampled_from(RELATION_TYPES)),
        steps=steps,
        logic=draw(st.sampled_from(["lukasiewicz", "goedel"])),
    )
