"""The review list of a role model: the grants to revoke and to add, most certain first."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BoolArray, FloatArray, IndexArray
from mrbfa.core.context import Context
from mrbfa.core.factorization import Factorization
from mrbfa.results.deviations import DEVIATION_KINDS, Deviations

REVIEW_ACTIONS = ("revoke", "add")
# Below this score the peers are divided, and the role is more likely at fault than the grant.
_MIN_SCORE = 0.7
# The model counts as this many peers, so that it decides when it is applied to a few objects.
_PRIOR_WEIGHT = 10
_DEFAULT_ERROR_RATE = 0.1  # for a model with no rates
_ABSENT, _PREDICTED = DEVIATION_KINDS.index("absent"), DEVIATION_KINDS.index("predicted")


@dataclass(frozen=True, eq=False)
class Review:
    """Cells as parallel arrays, in rank order.

    An object's peers are the other holders of one of its roles: that in which the attribute is
    most common. For an object with no role, they are all other objects.

    Attributes:
        objects: Each cell's row.
        attributes: Its column.
        actions: Its index in `REVIEW_ACTIONS`.
        factors: The role that gives the peers, or -1.
        peer_counts: The number of peers.
        peer_holder_counts: The number of peers that have the attribute.
        scores: The fraction of the peers that already are as the action proposes, smoothed towards
            the model's rate.
        exclusive_lists: The `exclusive` list that the action concerns, or -1. These come first.
    """

    objects: IndexArray
    attributes: IndexArray
    actions: IndexArray
    factors: IndexArray
    peer_counts: IndexArray
    peer_holder_counts: IndexArray
    scores: FloatArray
    exclusive_lists: IndexArray

    def __len__(self) -> int:
        return len(self.objects)


def build_review(
    context: Context,
    factors: Factorization,
    deviations: Deviations,
    holders: csr_array,
    exclusive: csr_array,
    violations: csr_array,
) -> Review:
    """Return the ranked `deviations` of `context` from its k `factors`.

    Args:
        context: The (n, m) grants.
        factors: The roles.
        deviations: The cells that differ from the roles. Unknown cells are not listed, nor those
            on which the peers are divided, nor additions that would break a list.
        holders: The Boolean (k, n) holders of each role.
        exclusive: The Boolean (e, m) `exclusive` lists.
        violations: The Boolean (n, e) matrix of who holds all of which list.
    """
    is_listed = deviations.kinds != _PREDICTED
    rows, columns = deviations.objects[is_listed], deviations.attributes[is_listed]
    is_added = deviations.kinds[is_listed] == _ABSENT
    roles, peer_counts, holder_counts = _find_peers(
        context, factors, holders, rows, columns, is_added
    )
    priors = _compute_priors(factors, columns, is_added)
    shares = (holder_counts + _PRIOR_WEIGHT * priors) / (peer_counts + _PRIOR_WEIGHT)
    scores = np.where(is_added, shares, 1 - shares)
    lists = np.full(len(rows), -1, np.int32)
    if exclusive.shape[0]:
        by_column = exclusive.T.tocsr()
        conflicts = violations[rows].multiply(by_column[columns]).tocoo()
        lists[conflicts.row[::-1]] = conflicts.col[::-1]
        scores[_find_conflicting_additions(context, exclusive, rows, columns, is_added)] = 0
    order = np.lexsort((-scores, lists < 0))
    order = order[((scores >= _MIN_SCORE) | ((lists >= 0) & ~is_added))[order]]
    arrays = rows, columns, is_added, roles, peer_counts, holder_counts
    objects, attributes, actions, roles, peer_counts, holder_counts = np.array(arrays, np.int32)[
        :, order
    ]
    return Review(
        objects, attributes, actions, roles, peer_counts, holder_counts, scores[order], lists[order]
    )


def _compute_priors(
    factors: Factorization, columns: IndexArray, is_covered: BoolArray
) -> FloatArray:
    """Return the model's rate of ones in each of `columns`, inside a factor if `is_covered`."""
    if factors.model is None or (rates := factors.model.rates) is None:
        return np.where(is_covered, 1 - _DEFAULT_ERROR_RATE, _DEFAULT_ERROR_RATE)
    return 1 - (1 - is_covered * rates.strengths[columns]) / (1 + rates.background_odds[columns])


def _find_peers(
    context: Context,
    factors: Factorization,
    holders: csr_array,
    rows: IndexArray,
    columns: IndexArray,
    is_added: BoolArray,
) -> tuple[IndexArray, IndexArray, IndexArray]:
    """Return each cell's role, its number of peers, and how many of them have the attribute."""
    roles = np.full(len(rows), -1, np.int32)
    peer_counts = np.full(len(rows), context.shape[0] - 1, np.int32)
    totals = np.bincount(context.incidence.indices, minlength=context.shape[1])
    holder_counts = (totals[columns] - ~is_added).astype(np.int32)
    cells, candidates = factors.extents.tocsr()[rows].nonzero()
    if not len(cells):
        return roles, peer_counts, holder_counts
    is_eligible = factors.intents[candidates, columns[cells]] | ~is_added[cells]
    cells, candidates = cells[is_eligible], candidates[is_eligible]
    counts = (holders.astype(np.int32) @ context.incidence.astype(np.int32)).sorted_indices()
    having = counts[candidates, columns[cells]] - ~is_added[cells]
    peers = np.diff(holders.indptr)[candidates] - 1
    # Among roles in which it is equally common, the smallest says the most about the object.
    order = np.lexsort((peers, -having / np.maximum(peers, 1), cells))
    best = order[np.diff(cells[order], prepend=-1) > 0]
    roles[cells[best]], peer_counts[cells[best]] = candidates[best], peers[best]
    holder_counts[cells[best]] = having[best]
    return roles, peer_counts, holder_counts


def _find_conflicting_additions(
    context: Context,
    exclusive: csr_array,
    rows: IndexArray,
    columns: IndexArray,
    is_added: BoolArray,
) -> BoolArray:
    """Return which additions would, with the object's present grants, complete a list."""
    from mrbfa.factors.assignment import match_subsets

    additions = csr_array((is_added[is_added], (rows[is_added], columns[is_added])), context.shape)
    completed = match_subsets(context.incidence + additions, exclusive)
    is_concerned = (
        np.diff(completed[rows].multiply(exclusive.T.tocsr()[columns]).tocsr().indptr) > 0
    )
    return np.asarray(is_added & is_concerned)
