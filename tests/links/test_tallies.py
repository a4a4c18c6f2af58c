"""Grouping the items of a long end gives the moments that visiting each item gives."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.synthetic import draw_sparse_matrix
from mrbfa.core.progress import ignore_progress
from mrbfa.links.statistics import moments, tallies
from mrbfa.links.statistics.sample import make_sample
from tests.links.cases import LinkCase


@pytest.mark.parametrize("stratum_count", [1, 3])
@pytest.mark.parametrize("steps", [1, 3])
def test_grouped_profiles_equal_those_of_single_items(monkeypatch, stratum_count, steps):
    rng, shape = np.random.default_rng(0), (tallies.MIN_TALLIED_ITEMS + 1, 50)
    pairs = draw_sparse_matrix(rng, shape, 2 * shape[0]).astype(np.uint8)
    pairs.data[:] = rng.integers(1, steps + 1, pairs.nnz)
    sources, targets = (rng.integers(-3, steps + 1, (4, size)).clip(0) for size in shape)
    relation, source, target = LinkCase(sources, pairs, targets, steps=(steps,) * 3).make_inputs()
    strata = rng.integers(stratum_count, size=shape[0], dtype=np.int32)
    sample = make_sample(
        relation, replace(source, table=replace(source.table, strata=strata)), target
    )

    expected_function, results = moments.compute_grouped_scores, []
    monkeypatch.setattr(
        moments,
        "compute_grouped_scores",
        lambda *arguments: results.append(expected_function(*arguments)) or results[-1],
    )
    actual = moments.compute_pair_moments(sample, ignore_progress).backward.sums
    assert len(results) == 4
    assert all(results)
    monkeypatch.setattr(tallies, "MIN_TALLIED_ITEMS", 10**9)
    expected = moments.compute_pair_moments(sample, ignore_progress).backward.sums

    for name in ("squares", "expected", "loads"):
        np.testing.assert_allclose(getattr(actual, name), getattr(expected, name), rtol=1e-10)
    for side, [distribution] in expected.scores.items():
        for name, value in vars(distribution).items():
            np.testing.assert_allclose(getattr(actual.scores[side][0], name), value, atol=1e-9)
