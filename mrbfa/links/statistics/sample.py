"""What a relation's evidence rests on: the pairs that count, their residuals, and the sides."""

from dataclasses import dataclass
from math import prod

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.sparse.csgraph import connected_components

from mrbfa.core.arrays import BoolArray, IndexArray, Int64Array
from mrbfa.core.blocks import select_cells
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.links.model import Endpoint, RelationInput
from mrbfa.links.statistics.leakage import find_leaked_items
from mrbfa.links.statistics.max_entropy import get_coordinates, make_indicator
from mrbfa.links.statistics.residuals import Residuals, fit_residuals
from mrbfa.links.statistics.sides import SideSet, Units

type Items = Int64Array | None  # the counted items of one end; None is all
type Codes = IndexArray | None


@dataclass(frozen=True, eq=False)
class Sample:
    """The counted part of a relation. Each pair of fields is the `from` end's, then the `to` end's.

    Attributes:
        residuals: E and Eᵀ.
        sides: The factors' sides.
        listed: The listed pairs under `among: listed`, else None.
        items: The indices of the counted items in each table.
        leaked_features: `find_leaked_items`, on all items.
        leaked_items: The (factors, items of the other end) that define each factor, on all items.
        evidence_sides: The (factors, items) levels of the counted members, on all items.
        steps: The count of one pair at the highest level, between members at the highest level.
        same: True if R is the identity.
        loop: True if the rows and the columns of R are the same items, unless `same`.
    """

    residuals: tuple[Residuals, Residuals]
    sides: tuple[SideSet, SideSet]
    listed: csr_array | None
    items: tuple[Items, Items]
    leaked_features: tuple[csr_array, csr_array]
    leaked_items: tuple[csr_array, csr_array]
    evidence_sides: tuple[csr_array, csr_array]
    steps: int
    same: bool
    loop: bool

    @property
    def untestable_count(self) -> int:
        """The number of pairs of sides of which neither is random and independent of R."""
        return prod(
            int(np.sum(sides.is_dependent | (not sides.units.is_random))) for sides in self.sides
        )


def make_sample(
    relation: RelationInput,
    source: Endpoint,
    target: Endpoint,
    *,
    held_out: bool = True,
    progress: ProgressCallback = ignore_progress,
) -> Sample:
    """Return the part of `relation` that gives evidence or, if not `held_out`, that guides."""
    pairs, ends = relation.pairs, (source, target)
    items = get_counted_items(relation, source.held_out, target.held_out, held_out=held_out)
    incidence = select_cells(pairs.incidence, *items)
    strata = [_select_codes(ends[end].table.strata, ends[end], items[end]) for end in (0, 1)]
    clusters = [_select_codes(ends[end].table.clusters, ends[end], items[end]) for end in (0, 1)]
    if relation.same:
        strata, clusters = [_cross_strata(*strata)] * 2, [_join_clusters(*clusters)] * 2
    # One cluster cannot be resampled, and permutation within it is that of independent items.
    clusters = [codes if codes is not None and codes.any() else None for codes in clusters]
    row_strata, column_strata = (
        np.zeros(size, np.int32) if codes is None else codes
        for codes, size in zip(strata, incidence.shape, strict=True)
    )
    listed = None if pairs.listed is None else select_cells(pairs.listed, *items)
    residuals = fit_residuals(incidence, listed, (row_strata, column_strata), pairs.steps, progress)
    leaked_features = find_leaked_items(relation, source, target)
    leaked, counted, sides = [], [], []
    for end, endpoint in enumerate(ends):
        # An attribute side is fixed, unless both are: then each is random in turn.
        is_random = source.side == target.side or endpoint.side == "object"
        weights = residuals[1 - end].column_weights
        units = Units(residuals[end].strata[0], clusters[end], weights, is_random)
        features = endpoint.factors.get_sides(
            "attribute" if endpoint.side == "object" else "object"
        )
        leaked.append(features.astype(np.bool_) @ leaked_features[end])
        unknown = _find_unknown_members(endpoint)
        counted.append(_mask_sides(endpoint.sides, unknown, items[end]))
        sides.append(
            SideSet(
                select_cells(counted[end], None, items[end]),
                select_cells(unknown, None, items[end]),
                select_cells(leaked[end], None, items[1 - end]),
                endpoint.factors.steps,
                units,
            )
        )
    return Sample(
        residuals,
        (sides[0], sides[1]),
        listed,
        items,
        leaked_features,
        (leaked[0], leaked[1]),
        (counted[0], counted[1]),
        pairs.steps * source.factors.steps * target.factors.steps,
        relation.same,
        relation.loop and source.side == target.side and not relation.same,
    )


def get_counted_items(
    relation: RelationInput, rows: BoolArray | None, columns: BoolArray | None, *, held_out: bool
) -> tuple[Items, Items]:
    """Return the rows and columns of `relation` that give evidence or, if not `held_out`, guide.

    `rows` and `columns` are the two ends' holdout masks. Of a `same` relation only the names at
    both ends count, in one order, and a name guides only if neither end holds it out.
    """
    if not relation.same:
        return (
            None if rows is None else np.flatnonzero(rows == held_out),
            None if columns is None else np.flatnonzero(columns == held_out),
        )
    ends = relation.pairs.incidence.nonzero()
    masks = [mask[end] for mask, end in zip((rows, columns), ends, strict=True) if mask is not None]
    kept = np.any(masks, axis=0) == held_out if masks else slice(None)
    return ends[0][kept], ends[1][kept]


def _find_unknown_members(endpoint: Endpoint) -> csr_array:
    """Return the (factors, items) whose membership is unknown.

    An exact factor needs every cell of its intent. One known 0 would settle non-membership, but
    then only non-members could have skipped a question, which biases the comparison. An
    approximate factor needs half of them.
    """
    factors, known = endpoint.factors, endpoint.table.known
    if known is None or endpoint.side != "object":
        return csr_array(endpoint.sides.shape, dtype=np.bool_)
    intents = factors.intents.astype(np.bool_).astype(np.int32)
    group_counts = intents @ make_indicator(known.group_indices)
    counts = (group_counts @ known.unknown_group_cells[:, : group_counts.shape[1]].T).tocsr()
    limits = np.diff(intents.indptr) // 2 * (not factors.is_exact)
    counts.data = counts.data > limits[get_coordinates(counts)[0]]
    counts.eliminate_zeros()
    return counts.sorted_indices()


def _mask_sides(sides: csr_array, unknown: csr_array, items: Items) -> csr_array:
    """Return `sides` without the `unknown` members and those outside `items`."""
    if items is None and not unknown.nnz:
        return sides
    masked = sides.copy()
    if unknown.nnz and sides.nnz:
        masked.data[unknown[get_coordinates(sides)]] = 0
    if items is not None:
        masked.data[~np.isin(masked.indices, items, kind="table")] = 0
    masked.eliminate_zeros()
    return masked


def _select_codes(codes: Codes, endpoint: Endpoint, items: Items) -> Codes:
    if codes is None or endpoint.side != "object":
        return None
    return _renumber_codes(codes if items is None else codes[items])


def _renumber_codes(codes: IndexArray | Int64Array) -> IndexArray:
    return np.unique(codes, return_inverse=True)[1].astype(np.int32)


def _cross_strata(left: Codes, right: Codes) -> Codes:
    if left is None or right is None:
        return right if left is None else left
    return _renumber_codes(left.astype(np.int64) << 32 | right)


def _join_clusters(left: Codes, right: Codes) -> Codes:
    """Return the finest clusters that split neither a `left` nor a `right` cluster."""
    if left is None or right is None:
        return right if left is None else left
    memberships = hstack([make_indicator(left), make_indicator(right)])
    _, components = connected_components(memberships.T @ memberships, directed=False)
    return _renumber_codes(components[left])
