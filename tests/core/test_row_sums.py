"""The sparse kernels of linking equal dense NumPy arithmetic."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csc_array

from mrbfa.core.arrays import count_bytes, count_indices
from mrbfa.core.row_sums import RowSummer
from mrbfa.core.transposition import convert_to_csr


@st.composite
def generate_matrices(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(0, 120)), draw(st.integers(0, 20))  # enough rows to prefetch
    levels = (rng.random(shape) < draw(st.sampled_from([0.1, 0.9]))) * rng.integers(1, 4, shape)
    return levels.astype(draw(st.sampled_from([bool, np.uint8, float]))), rng


@given(generate_matrices())
def test_sums_equal_dense_products(case):
    dense, rng = case
    summer = RowSummer(csc_array(dense))
    rows = np.flatnonzero(rng.random(len(dense)) < 0.8).astype(np.int32)
    weights = rng.integers(-2, 3, (2, len(rows))).astype(float)
    vector = rng.integers(-2, 3, dense.shape[1]).astype(float)
    np.testing.assert_array_equal(summer.sum_rows(rows, weights[0]), weights[0] @ dense[rows])
    np.testing.assert_array_equal(summer.sum_rows_twice(rows, *weights), weights @ dense[rows])
    np.testing.assert_array_equal(summer.multiply_vector(vector), dense @ vector)
    np.testing.assert_array_equal(summer.unite_rows(rows), dense[rows].any(axis=0))


@given(generate_matrices())
def test_conversion_equals_that_of_scipy(case):
    actual, expected = convert_to_csr(matrix := csc_array(case[0])), matrix.tocsr()
    for name in ("shape", "indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


def test_chunked_counts_equal_plain_counts():
    values = np.random.default_rng(0).integers(20, size=600_001, dtype=np.uint8)
    np.testing.assert_array_equal(count_indices(values, 25), np.bincount(values, minlength=25))
    data = values.tobytes()
    assert count_bytes(data, b"\n\r") == data.count(b"\n") + data.count(b"\r")
