import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from mrbfa.core.progress import ignore_progress
from mrbfa.links.statistics.residuals import fit_residuals
from tests.links.cases import FEW_EXAMPLES, LinkCase
from tests.links.reference import fit_expected_counts


@FEW_EXAMPLES
@given(st.integers(0, 2**32), st.integers(1, 3), st.integers(1, 3), st.booleans())
def test_each_block_of_strata_equals_a_logistic_regression(seed, stratum_count, steps, is_listed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 14, 2)
    listed = rng.random(shape) < (0.7 if is_listed else 1)
    pairs = (listed * rng.binomial(steps, rng.random((shape[0], 1)), shape)).astype(np.uint8)
    strata = tuple(rng.integers(stratum_count, size=size, dtype=np.int32) for size in shape)
    expected = pairs.astype(float)
    for row_stratum, column_stratum in np.ndindex(stratum_count, stratum_count):
        block = np.ix_(strata[0] == row_stratum, strata[1] == column_stratum)
        expected[block] -= fit_expected_counts(pairs[block], listed[block], steps)
    forward, backward = fit_residuals(
        csr_array(pairs), csr_array(listed) if is_listed else None, strata, steps, ignore_progress
    )
    rows, columns = np.indices(shape, np.int32).reshape(2, -1)
    for residuals, cells in ((forward, (rows, columns)), (backward, (columns, rows))):
        actual = pairs.ravel() - residuals.get_expected_cells(*cells)
        np.testing.assert_allclose(actual, expected.ravel(), atol=1e-5)
    np.testing.assert_allclose(forward.squared_norm, (expected**2).sum(), atol=1e-4)


def test_expected_count_never_exceeds_the_possible_pairs():
    # The group likes many cuisines, and nearly everyone likes the first.
    rng, group = np.random.default_rng(0), np.arange(140) < 35
    pairs = rng.random((140, 40)) < np.where(group, 0.3, 0.02)[:, None]
    pairs[:, 0] = rng.random(140) < 0.7
    case = LinkCase(group[None], pairs, np.eye(1, 40), ("object", "attribute"))
    assert pairs[group].sum() * pairs[:, 0].sum() / pairs.sum() > 35
    assert case.get_evidence()[0, 0]["expected"] < 35


def test_relation_that_its_margins_determine_has_no_link():
    halves = np.array([np.arange(60) < 30, np.arange(60) >= 30])
    result = LinkCase(halves, np.tri(60), halves).link_factors("significant", direction="both")
    assert (result.misses.log_p.tolist(), result.findings) == ([0] * 4, ())
