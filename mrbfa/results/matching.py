"""Matching of one run's factors to another's, by content and not by number."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import Int64Array
from mrbfa.results.document import FactorRecord

# Two factors that differ on both sides match from this Jaccard index.
_MIN_JACCARD = 0.5

type Factors = Sequence[FactorRecord]
type MemberSet = frozenset[str] | frozenset[tuple[str, float]]


def make_extent_set(factor: FactorRecord) -> MemberSet:
    """Return the objects of `factor`, each with its grade if the table is graded."""
    return _make_member_set(factor.extent, factor.extent_grades)


def make_intent_set(factor: FactorRecord) -> MemberSet:
    """Return the attributes of `factor`, each with its grade if the table is graded."""
    return _make_member_set(factor.intent, factor.intent_grades)


def match_factors(old: Factors, new: Factors) -> dict[str, str]:
    """Return the id in `new` for each id in `old` that has a match.

    Factors match by equal intents, then by equal extents, then by overlap.
    """
    matches: dict[str, str] = {}
    key_functions: list[Callable[[FactorRecord], Hashable]] = [
        # Factors of `method: given` can repeat, so equal ones match by id first.
        lambda factor: (factor.id, make_intent_set(factor)),
        make_intent_set,
        make_extent_set,
    ]
    for make_key in key_functions:
        unmatched = {make_key(factor): factor.id for factor in new}
        for factor in old:
            if new_id := unmatched.pop(make_key(factor), None):
                matches[factor.id] = new_id
        old, new = _remove_matched(old, new, matches)
    matches |= _match_by_overlap(old, new, _count_shared_cells)
    # Approximate factors of another sample share no object, and seldom every attribute.
    old, new = _remove_matched(old, new, matches)
    old, new = ([item for item in side if item.density is not None] for side in (old, new))
    return matches | _match_by_overlap(old, new, _count_shared_attributes)


def _remove_matched(old: Factors, new: Factors, matches: dict[str, str]) -> tuple[Factors, Factors]:
    matched_ids = set(matches.values())
    return (
        [factor for factor in old if factor.id not in matches],
        [factor for factor in new if factor.id not in matched_ids],
    )


def _make_member_set(names: list[str], grades: list[float] | None) -> MemberSet:
    return frozenset(names) if grades is None else frozenset(zip(names, grades, strict=True))


def _count_shared_attributes(factors: Factors, split: int) -> tuple[csr_array, Int64Array]:
    intents = [factor.intent for factor in factors]
    return _count_shared_names(intents, split), np.array(list(map(len, intents)))


def _count_shared_cells(factors: Factors, split: int) -> tuple[csr_array, Int64Array]:
    shared, sizes = _count_shared_attributes(factors, split)
    extents = [factor.extent for factor in factors]
    areas = sizes * np.array(list(map(len, extents)), np.int64)
    return shared.multiply(_count_shared_names(extents, split)), areas


def _match_by_overlap(
    old: Factors, new: Factors, count_shared: Callable[[Factors, int], tuple[csr_array, Int64Array]]
) -> dict[str, str]:
    """Match greedily by Jaccard index. `count_shared` returns intersections and all sizes."""
    if not (old and new):
        return {}
    intersections, sizes = count_shared([*old, *new], len(old))
    shared = intersections.tocoo()
    jaccard = shared.data / (sizes[shared.row] + sizes[len(old) + shared.col] - shared.data)
    order = np.lexsort((shared.col, shared.row, -jaccard))
    matches, matched_ids = {}, set()
    for index in order[: np.sum(jaccard >= _MIN_JACCARD)]:
        old_id, new_id = old[shared.row[index]].id, new[shared.col[index]].id
        if old_id not in matches and new_id not in matched_ids:
            matches[old_id] = new_id
            matched_ids.add(new_id)
    return matches


def _count_shared_names(sides: list[list[str]], split: int) -> csr_array:
    """Return the number of names that each of `sides[:split]` shares with each of the rest."""
    indices: dict[str, int] = {}
    columns = [indices.setdefault(name, len(indices)) for side in sides for name in side]
    indptr = np.cumsum([0, *map(len, sides)])
    shape = len(sides), len(indices)
    members = csr_array((np.ones(len(columns), np.int64), columns, indptr), shape=shape)
    return members[:split] @ members[split:].T
