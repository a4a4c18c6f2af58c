"""Synthetic tables, factors and relations, for the simulations and the tests of linking."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse import csr_array, eye_array

from mrbfa.core.context import Context
from mrbfa.core.factorization import Factorization
from mrbfa.core.known_cells import KnownCells
from mrbfa.links.linking import link_factors
from mrbfa.links.model import Endpoint, LinkSettings, RelationInput

RELATION_TYPES = [
    (left, right) for left in ("object", "attribute") for right in ("object", "attribute")
]


@cache
def make_names(prefix, count):
    return tuple(f"{prefix}{i}" for i in range(count))


def make_synthetic_context(levels, rows, columns, steps=1, listed=None):
    """Return `levels` as a Context whose names begin with `rows` and with `columns`."""
    matrix = csr_array(levels).astype(bool if steps == 1 else np.uint8, copy=False)
    return Context(
        make_names(rows, matrix.shape[0]),
        make_names(columns, matrix.shape[1]),
        matrix,
        make_names("grade ", steps + 1) if steps > 1 else (),
        None if listed is None else KnownCells(csr_array(listed).astype(bool)),
    )


def make_endpoint(sides, side, prefix, steps=1, logic="lukasiewicz", held_out=None):
    """Return an endpoint whose factors have `sides` (factors × items) on `side`."""
    membership = make_synthetic_context(sides, f"{prefix} factor ", prefix, steps)
    identity = eye_array(membership.shape[0], dtype=membership.incidence.dtype, format="csr")
    if side == "object":
        table = Context(
            membership.attributes,
            membership.objects,
            membership.incidence.T.tocsr(),
            membership.grades,
        )
        extents, intents = membership.incidence.T, identity
    else:
        table, extents, intents = membership, identity.T, membership.incidence
    gains = np.diff(membership.incidence.indptr).astype(np.int64)
    factors = Factorization(
        table.objects,
        table.attributes,
        extents,
        intents,
        gains,
        table.ones,
        steps=steps,
        logic=logic,
    )
    return Endpoint(table, factors, side, held_out)


@dataclass
class LinkCase:
    """A relation and the sides of its two ends' factors, as matrices."""

    sources: np.ndarray  # factors × rows
    pairs: np.ndarray
    targets: np.ndarray  # factors × columns
    sides: tuple = ("object", "object")
    listed: np.ndarray | None = None
    steps: tuple = (1, 1, 1)  # of the `from` table, the relation and the `to` table
    logic: str = "lukasiewicz"
    same: bool = False
    loop: bool = False
    held_out: tuple = (None, None)

    def make_inputs(self):
        pairs = make_synthetic_context(self.pairs, "x", "y", self.steps[1], self.listed)
        source = make_endpoint(
            self.sources, self.sides[0], "x", self.steps[0], self.logic, self.held_out[0]
        )
        target = make_endpoint(
            self.targets, self.sides[1], "y", self.steps[2], held_out=self.held_out[1]
        )
        return RelationInput(pairs, same=self.same, loop=self.loop), source, target

    def link_factors(self, approach, **options):
        return link_factors(*self.make_inputs(), LinkSettings(approach=approach, **options))


def draw_subsets(rng, count, items, sizes):
    """Return `count` random subsets of `items` items, each with a size from `sizes`."""
    return rng.permuted(np.arange(items) < rng.choice(sizes, (count, 1)), axis=1)


def draw_cells(rng, probabilities):
    return rng.random(probabilities.shape, np.float32) < probabilities


def draw_sparse_matrix(rng, shape, ones):
    """Return a sparse matrix of `shape` with about `ones` uniformly random ones."""
    cells = np.cumsum(rng.geometric(ones / np.prod(shape), int(ones * 1.1))) - 1
    cells = cells[cells < np.prod(shape)]
    starts = np.searchsorted(cells, np.arange(shape[0] + 1) * shape[1]).astype(np.int32)
    return csr_array(
        (np.ones(len(cells), bool), (cells % shape[1]).astype(np.int32), starts), shape
    )
