"""A BlockMatrix against the same matrix in memory, for random shapes and block bounds."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array

from mrbfa.core.block_sums import make_summer
from mrbfa.core.blocks import (
    Block,
    BlockMatrix,
    count_row_entries,
    iterate_rows,
    load_rows,
    select_cells,
)
from mrbfa.core.spill import SpillDirectory, remove_spill_directories


def split_matrix(matrix, rng):
    directory = SpillDirectory()

    def write_blocks(rows):
        bounds = [0, *np.sort(rng.integers(rows.shape[0] + 1, size=3)).tolist(), rows.shape[0]]
        return tuple(Block.write(directory.path, a, rows[a:b]) for a, b in pairwise(bounds))

    return BlockMatrix(write_blocks(matrix), write_blocks(matrix.T.tocsr()), directory)


@pytest.fixture(params=range(8))
def case(request):
    rng = np.random.default_rng(request.param)
    levels = rng.integers(-3, 4, rng.integers(1, 40, 2)).clip(0)
    matrix = csr_array(levels.astype(np.uint8 if request.param % 2 else np.bool_))
    rows, columns = (np.flatnonzero(rng.random(size) < 0.6) for size in matrix.shape)
    return matrix, split_matrix(matrix, rng), rows.astype(np.int32), columns, rng


def test_sums_are_bit_identical(case):
    matrix, blocked, rows, _, rng = case
    actual, expected = make_summer(blocked), make_summer(matrix)
    for weights in (rng.normal(size=len(rows)), rng.integers(3, size=len(rows)) * 1.0):
        assert (
            actual.sum_rows(rows, weights).tobytes() == expected.sum_rows(rows, weights).tobytes()
        )
    assert np.array_equal(actual.unite_rows(rows), expected.unite_rows(rows))


def test_selections_equal_dense_indexing(case):
    matrix, blocked, rows, columns, _ = case
    dense, selected = matrix.toarray(), select_cells(blocked, rows, columns)
    expected = dense[np.ix_(rows, columns)]
    assert np.array_equal(load_rows(selected, 0, len(rows)).toarray(), expected)
    assert np.array_equal(load_rows(selected.T, 0, len(columns)).toarray(), expected.T)
    assert np.array_equal(load_rows(blocked, 1, len(dense)).toarray(), dense[1:])
    assert np.array_equal(count_row_entries(blocked.T), np.count_nonzero(dense, axis=0))
    gathered = [row for _, block in iterate_rows(blocked, rows) for row in block.toarray().tolist()]
    assert gathered == dense[rows].tolist()


def test_spill_directory_is_private_and_removable():
    directory = SpillDirectory()
    assert directory.path.stat().st_mode & 0o077 == 0
    remove_spill_directories()
    assert not directory.path.exists()
