"""Growing a concept as GreConD does, one attribute at a time, but by any score."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import FloatArray, IndexArray
from mrbfa.core.context import Context, Side
from mrbfa.core.factorization import Factorization
from mrbfa.core.row_sums import RowSummer
from mrbfa.core.sparse import make_boolean_csr, stack_rows
from mrbfa.factors.cover import intersect_rows
from mrbfa.links.model import Concept

STEP_CACHE_SIZE = 16


@dataclass(frozen=True, eq=False)
class GrowthStep:
    """The concepts that one more attribute leads to, from left to right."""

    table: Context
    rows: RowSummer  # the table's
    objects: IndexArray  # the extent so far
    attributes: IndexArray  # one for each candidate

    @cached_property
    def extents(self) -> csr_array:
        """The (candidates, objects) matrix."""
        submatrix = self.rows.matrix[self.objects].T.tocsr()[self.attributes]
        return make_boolean_csr(
            submatrix.indptr, self.objects[submatrix.indices], self.rows.row_count
        )

    @cached_property
    def intents(self) -> csr_array:
        """The (candidates, attributes) matrix."""
        return intersect_rows(self.extents, self.rows.matrix)

    def make_factorization(self) -> Factorization:
        """Return the candidates as factors with no gains."""
        table, gains = self.table, np.zeros(len(self.attributes), np.int64)
        sides = self.extents.T, self.intents
        return Factorization(table.objects, table.attributes, *sides, gains, table.ones)

    def sum_weights(self, side: Side, weights: FloatArray) -> FloatArray:
        """Return the sum of `weights`, one per item, over each candidate's `side`."""
        if side == "attribute":
            return np.asarray(self.intents @ weights)
        # This materializes no extent.
        return self.rows.sum_rows(self.objects, weights[self.objects])[self.attributes]


type ScoreFunction = Callable[[GrowthStep], FloatArray]


class ConceptGrower:
    """Grows concepts of at least `min_objects` objects in `table`, caching their shared steps."""

    def __init__(self, table: Context, min_objects: int) -> None:
        self._table, self._min_objects = table, max(min_objects, 1)
        self._rows, self._columns = RowSummer(table.incidence), table.incidence.T.tocsr()
        self._get_step = lru_cache(STEP_CACHE_SIZE)(self._make_step)

    def grow_concept(self, score: ScoreFunction) -> tuple[Concept, float]:
        """Return the concept that greedy ascent of `score` reaches, and its score (0 if none).

        On a tie the leftmost attribute wins.
        """
        added: tuple[int, ...] = ()
        best_score = 0.0
        while len((step := self._get_step(added)).attributes):
            scores = score(step)
            if scores.max() <= best_score:
                break
            best_score, added = float(scores.max()), (*added, int(step.attributes[scores.argmax()]))
        extent = stack_rows([step.objects], self._rows.row_count)
        return Concept(step.objects, intersect_rows(extent, self._rows.matrix).indices), best_score

    def _make_step(self, added: tuple[int, ...]) -> GrowthStep:
        intent = stack_rows([np.array(sorted(added), np.int32)], self._rows.column_count)
        objects = intersect_rows(intent, self._columns).indices
        counts = self._rows.sum_rows(objects, np.ones(len(objects)))
        # The start has no attributes, not even those that every object has.
        is_new = counts < len(objects) if added else True
        attributes = np.flatnonzero((counts >= self._min_objects) & is_new).astype(np.int32)
        return GrowthStep(self._table, self._rows, objects, attributes)
