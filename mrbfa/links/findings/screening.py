"""Ranking the pairs of seed sides cheaply, to decide where the local search starts."""

import numpy as np

from mrbfa.core.arrays import FloatArray, IndexArray, Int64Array, safe_divide
from mrbfa.links.findings.candidates import CandidateSpace, Rectangle
from mrbfa.links.findings.effects import EffectModel, Fit, Pair, Term
from mrbfa.links.model import Direction
from mrbfa.links.statistics.moments import PairMoments, get_tail_signs, iterate_row_blocks

MIN_POOL_Z = 1.0
MAX_POOL_SIZE = 20_000
MIN_SEED_Z = 2.0  # an effect between two conjunctions shows only weakly in single attributes
RETRY_Z = 0.5  # a seed that failed is tried again once its z has risen by this much


class Screen:
    """The pairs of seeds in `spaces`, with their excess given the terms of `model`.

    The update for a term takes W as a product of row and column weights. That is approximate, so
    the screen only orders seeds, and the test decides.
    """

    def __init__(
        self,
        model: EffectModel,
        spaces: Pair[CandidateSpace],
        moments: PairMoments,
        direction: Direction,
    ) -> None:
        self._model, self._spaces, self._direction = model, spaces, direction
        self.moments, shape = moments, moments.excess.shape
        pool, pool_z = np.empty(0, np.int64), np.empty(0)
        for rows in iterate_row_blocks(shape):
            excess = moments.excess[rows] * get_tail_signs(moments.excess[rows], direction)
            z = safe_divide(excess, moments.compute_deviations(rows), 0).ravel()
            indices = np.flatnonzero(z > MIN_POOL_Z)
            pool, pool_z = (
                np.append(pool, indices + rows.start * shape[1]),
                np.append(pool_z, z[indices]),
            )
            best = np.argsort(-pool_z, kind="stable")[:MAX_POOL_SIZE]
            pool, pool_z = pool[best], pool_z[best]
        self._cells = np.unravel_index(np.sort(pool), shape)
        self._observed, self._pool_excess = (
            moments.observed[self._cells],
            moments.excess[self._cells],
        )
        spreads = [_compute_weighted_spreads(space) for space in spaces]
        information = spreads[0][self._cells[0]] * spreads[1][self._cells[1]]
        # An effect inflates the permutation variance of its sides, also after it is fitted. So
        # seeds are ranked by that variance and by the model's in turn.
        self._deviations = (
            self.gather_deviations(*self._cells),
            np.sqrt(information / (model.units[0].weights.sum() or 1)),
        )
        self._failed_z = np.full(len(pool), -np.inf)
        self._loadings: dict[Term, Pair[FloatArray]] = {}
        self.update_scores(model.make_empty_fit())

    def gather_deviations(
        self, sources: IndexArray | Int64Array, targets: IndexArray | Int64Array
    ) -> FloatArray:
        """Return `compute_deviations` for each pair of the seeds `sources` and `targets`."""
        deviations = np.zeros(len(sources))
        for rows in iterate_row_blocks(self.moments.excess.shape):
            if (is_inside := (rows.start <= sources) & (sources < rows.stop)).any():
                cells = sources[is_inside] - rows.start, targets[is_inside]
                deviations[is_inside] = self.moments.compute_deviations(rows)[cells]
        return deviations

    def update_scores(self, fit: Fit) -> None:
        """Recompute each seed's z given `fit`."""
        excess = self._pool_excess.copy()
        for term, coefficient in zip(self._model.terms, fit.coefficients, strict=True):
            excess -= coefficient * self.compute_products(term, *self._cells)
        signs = get_tail_signs(self._pool_excess, self._direction)
        # The square root transform removes most of the skew of small counts.
        roots = np.sqrt(np.maximum(self._observed - excess, 0.25))
        excess *= signs * np.minimum(2 * roots / (roots + np.sqrt(self._observed)), 1)
        self._z = [safe_divide(excess, deviation, 0) for deviation in self._deviations]

    def find_seed(self, attempt: int) -> tuple[int, Rectangle, float] | None:
        """Return the best untried seed's index, sides and z. `attempt` alternates the ranking."""
        is_open = (self._z[0] > self._failed_z + RETRY_Z) & (np.maximum(*self._z) >= MIN_SEED_Z)
        if not is_open.any():
            return None
        index = int(np.where(is_open, self._z[attempt % 2].round(6), -np.inf).argmax())
        source, target = (
            space.seed_candidates[cells[index]]
            for space, cells in zip(self._spaces, self._cells, strict=True)
        )
        return index, (source, target), float(self._z[0][index])

    def reject_seed(self, index: int) -> None:
        """Record that the search from seed `index` found nothing."""
        self._failed_z[index] = self._z[0][index]

    def compute_products(
        self, term: Term, sources: IndexArray | Int64Array, targets: IndexArray | Int64Array
    ) -> FloatArray:
        """Return the excess that `term` gives each pair of seeds, per unit of its coefficient."""
        if term not in self._loadings:
            loadings, index = [], self._model.terms.index(term)
            for space, centered in zip(self._spaces, term.centered, strict=True):
                weighted = centered * space.units.weights
                loadings.append(
                    space.seeds.by_item.sum_all_rows(weighted) / (weighted * centered).sum()
                )
            self._loadings[term] = loadings[0] * self._model.gram[index, index], loadings[1]
        rows, columns = self._loadings[term]
        return np.asarray(rows[sources] * columns[targets])


def _compute_weighted_spreads(space: CandidateSpace) -> FloatArray:
    _, sums, squares = space.seeds.sum_moments(space.units.weights, space.units.weights)
    return np.maximum(squares - sums**2 / (space.units.weights.sum() or 1), 0)
