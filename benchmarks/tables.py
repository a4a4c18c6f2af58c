"""The tables that benchmarks run on: public FIMI matrices, and synthetic ones from a seed."""

import gzip

import numpy as np
from scipy.sparse import csr_array

from benchmarks.common import DATA
from mrbfa.core.context import Context


def make_table_context(matrix, grades=()):
    """A matrix as a Context whose names are its row and column numbers."""
    incidence = csr_array(matrix).astype(np.uint8 if len(grades) > 2 else bool)
    incidence.sum_duplicates()
    objects, attributes = (tuple(map(str, range(size))) for size in incidence.shape)
    return Context(objects, attributes, incidence, grades)


def list_public_tables(data=DATA):
    """The public matrices."""
    return sorted(path.name.split(".")[0] for path in (data / "matrices").glob("*.gz"))


def load_table(name, data=DATA):
    """A public matrix. Column j is item j, so unused numbers are empty columns."""
    (path,) = (data / "matrices").glob(f"{name}.*")
    rows = [line.split() for line in gzip.decompress(path.read_bytes()).splitlines()]
    items = np.array([int(item) for row in rows for item in row], np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return make_table_context(csr_array((np.ones(len(items), bool), items, starts)))


def make_scattered_table(row_count, column_count, per_row, skew=0.0, seed=0):
    """Synthetic: about `per_row` ones a row, in column j with odds 1 / (j + 1)^skew."""
    weights = np.arange(1, column_count + 1) ** -float(skew)
    items = np.random.default_rng(seed).choice(
        column_count, row_count * per_row, p=weights / weights.sum()
    )
    starts = np.arange(row_count + 1, dtype=np.int32) * per_row
    values = np.ones(len(items), bool)
    return make_table_context(
        csr_array((values, items.astype(np.int32), starts), shape=(row_count, column_count))
    )


def make_planted_table(row_count, column_count, rank, share, noise=0.0, distinct=None, seed=0):
    """Synthetic: `rank` rectangles that each take `share` of both sides, with cells flipped.

    With `distinct`, the rows are drawn from that many patterns.
    """
    rng = np.random.default_rng(seed)
    pattern_count = distinct or row_count
    extents, intents = (
        rng.random((pattern_count, rank)) < share,
        rng.random((rank, column_count)) < share,
    )
    table = (extents.astype(np.float32) @ intents > 0) ^ (
        rng.random((pattern_count, column_count)) < noise
    )
    return make_table_context(
        table[rng.integers(0, pattern_count, row_count)] if distinct else table
    )


SYNTHETIC = {
    "synthetic_tall": lambda: make_planted_table(100_000, 60, 15, 0.15),
    "synthetic_wide": lambda: make_planted_table(200, 10_000, 30, 0.1, noise=0.002),
    "synthetic_dense": lambda: make_planted_table(2_000, 100, 0, 0, noise=0.8),
    "synthetic_half": lambda: make_planted_table(500, 200, 0, 0, noise=0.5),
    "synthetic_sparse": lambda: make_scattered_table(10_000, 1_000, 8, skew=1),
    "synthetic_noisy": lambda: make_planted_table(3_000, 300, 20, 0.1, noise=0.02),
    "synthetic_repeated": lambda: make_planted_table(
        50_000, 100, 20, 0.15, noise=0.02, distinct=200
    ),
}
