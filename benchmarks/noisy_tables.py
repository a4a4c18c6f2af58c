"""Synthetic noisy tables with known factors, for the benchmarks and tests of `approximate`."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from mrbfa.core.context import Context
from mrbfa.core.known_cells import KnownCells

NULL_KINDS = ("independent", "additive_log_odds", "multiplicative", "rows_only", "two_levels")


@dataclass(frozen=True)
class Planted:
    """A noisy table, with the dense Boolean extents (n, k) and intents (k, m) behind it."""

    values: np.ndarray
    extents: np.ndarray
    intents: np.ndarray

    @property
    def clean(self):
        return self.extents @ self.intents


def make_context(values, is_unknown=None, definitions=None):
    """Return the context of the Boolean matrix `values`, less the cells of `is_unknown`."""
    known = None
    if is_unknown is not None:
        known = KnownCells.from_cells(csr_array(is_unknown), are_unknown=True)
        values = values & ~is_unknown
    objects, attributes = (
        tuple(f"{prefix}{index}" for index in range(count))
        for prefix, count in zip("oa", values.shape, strict=True)
    )
    incidence = csr_array(values, dtype=np.bool_)
    return Context(objects, attributes, incidence, known=known, attribute_definitions=definitions)


def draw_intents(generator, factor_count, attribute_count, min_size, max_size):
    sizes = generator.integers(min_size, max_size + 1, factor_count)
    return generator.permuted(np.arange(attribute_count) < sizes[:, None], axis=1)


def plant_factors(seed, flipped, shape=(1000, 100), factor_count=8):
    """Return overlapping factors of 8% to 25% of the objects and 8 to 20 attributes each."""
    generator = np.random.default_rng(seed)
    shares = generator.uniform(0.08, 0.25, factor_count)
    extents = generator.random((shape[0], factor_count)) < shares
    intents = draw_intents(generator, factor_count, shape[1], 8, 20)
    return Planted((extents @ intents) ^ (generator.random(shape) < flipped), extents, intents)


def plant_sparse_factors(seed, shape=(100_000, 1000), factor_count=30):
    """Return a large context and its intents: 10% of the ones are absent, and 1% of the zeros."""
    generator = np.random.default_rng(seed)
    intents = draw_intents(generator, factor_count, shape[1], 10, 40)
    shares, blocks = generator.uniform(0.01, 0.1, factor_count), []
    for start in range(0, shape[0], 5000):
        extents = generator.random((min(5000, shape[0] - start), factor_count)) < shares
        clean = extents.astype(np.float32) @ intents.astype(np.float32) > 0
        blocks.append(csr_array(generator.random(clean.shape) < np.where(clean, 0.9, 0.01)))
    return make_context(vstack(blocks, format="csr")), intents


def make_company(seed, user_count=1200, role_count=25, permission_count=400):
    """Return users with one to three roles each. 3% of the grants are absent, and 2% are stray."""
    generator = np.random.default_rng(seed)
    intents = draw_intents(generator, role_count, permission_count, 5, 30)
    popularity = 1 / np.arange(2, role_count + 2) ** 0.8
    keys = generator.exponential(size=(user_count, role_count)) / popularity
    extents = keys.argsort(axis=1).argsort(axis=1) < generator.integers(1, 4, (user_count, 1))
    clean = extents @ intents
    excess_rate = 0.02 * clean.sum() / (~clean).sum()
    values = generator.random(clean.shape) < np.where(clean, 0.97, excess_rate)
    return Planted(values, extents, intents)


def make_null_table(seed, kind, shape=(1000, 100)):
    """Return a table with no factor, whose rows are alike or differ in activity by `kind`."""
    generator = np.random.default_rng(seed)
    rates, activity = generator.uniform(0.02, 0.6, shape[1]), generator.normal(size=(shape[0], 1))
    probabilities = {
        "independent": generator.uniform(0.02, 0.98, shape[1]),
        "additive_log_odds": 1 / (1 + np.exp(-activity) * (1 - rates) / rates),
        "multiplicative": rates / 2 * np.exp(0.8 * activity),
        "rows_only": generator.uniform(0.02, 0.8, (shape[0], 1)),
        "two_levels": rates * np.where(activity > 0.5, 1.5, 0.4),
    }[kind]
    return generator.random(shape) < probabilities


def compute_jaccard(expected, actual):
    """Return the mean, over the `expected` intents, of the best Jaccard index among `actual`."""
    expected, actual = expected.astype(float), actual.astype(float)
    shared = expected @ actual.T
    unions = expected.sum(axis=1)[:, None] + actual.sum(axis=1) - shared
    return float((shared / unions).max(axis=1, initial=0).mean())


def compute_f1(expected, actual):
    return 2 * (expected & actual).sum() / (expected.sum() + actual.sum())
