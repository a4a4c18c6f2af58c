"""Detecting that a table holds the relation's own pairs, as when users are described by films.

A factor of such a table is made of pairs of the relation, so those pairs are no evidence for it.
"""

from collections import Counter, defaultdict

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from mrbfa.core.arrays import Int64Array
from mrbfa.core.blocks import Matrix, iterate_rows
from mrbfa.core.context import Names
from mrbfa.links.model import Endpoint, RelationInput

NESTING_P_THRESHOLD = 1e-4  # two matrices that nest less often by chance hold the same data


def find_leaked_items(
    relation: RelationInput, source: Endpoint, target: Endpoint
) -> tuple[csr_array, csr_array]:
    """Return, for `source` and for `target`, the items of the other end that its table repeats.

    Each matrix is Boolean, of shape (features, items of the other end). The *features* of an
    object side are the table's attributes, and those of an attribute side are its objects.
    """
    pairs = relation.pairs
    matrices = [pairs.incidence] if pairs.listed is None else [pairs.incidence, pairs.listed]
    matrices = [] if relation.same else matrices
    return (
        _map_features(source, target, matrices),
        _map_features(target, source, [matrix.T for matrix in matrices]),
    )


def _map_features(endpoint: Endpoint, opposite: Endpoint, relations: list[Matrix]) -> csr_array:
    items, incidence = opposite.table.get_names(opposite.side), endpoint.table.incidence
    table = incidence if endpoint.side == "object" else incidence.T
    leaked_features: list[int] = []
    leaked_items: list[int] = []
    # A fixed side may be chosen in any way: only the random one must not depend on the pairs.
    if relations and (endpoint.side, opposite.side) != ("attribute", "object"):
        for features, matches in _match_features(endpoint, items):
            if any(_has_nested_cuts(table.T[features], pairs.T, matches) for pairs in relations):
                leaked_features += features
                leaked_items += matches
    entries = np.ones(len(leaked_items), np.bool_), (leaked_features, leaked_items)
    return csr_array(entries, shape=(table.shape[1], len(items)))


def _match_features(endpoint: Endpoint, items: Names) -> list[tuple[list[int], list[int]]]:
    """Return, for each source column, the features that name an item, and those items."""
    table = endpoint.table
    if endpoint.side == "object":
        attributes = map(table.get_attribute, range(table.shape[1]))
        keys = [
            (attribute.column, attribute.value) if attribute.operator == "=" else ("", name)
            for attribute, name in zip(attributes, table.attributes, strict=True)
        ]
    else:
        keys = [("", name) for name in table.objects]
    values = {value.casefold() for _, value in keys}
    if values.isdisjoint(map(str.casefold, items)):
        return []
    exact = {item: index for index, item in enumerate(items) if item.casefold() in values}
    folded = {item.casefold(): index for item, index in exact.items()}
    matches: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for feature, (column, value) in enumerate(keys):
        if (item := exact.get(value, folded.get(value.casefold()))) is not None:
            matches[column][0].append(feature)
            matches[column][1].append(item)
    return list(matches.values())


def _list_cuts(levels: csr_array) -> list[csr_array]:
    """Return the Boolean matrix `levels > threshold` for each threshold."""
    return [levels > level for level in range(int(levels.data.max(initial=0)))]


def _has_nested_cuts(table: csr_array, pairs: Matrix, matches: list[int]) -> bool:
    """Return whether a cut of `table` nests with a cut of the rows `matches` of `pairs`."""
    order = np.argsort(matches, kind="stable")
    table_cuts = _list_cuts(table[order])
    pair_sizes: dict[int, Int64Array] = defaultdict(lambda: np.zeros(len(matches), np.int64))
    shared_counts: Counter[tuple[int, int]] = Counter()
    for span, rows in iterate_rows(pairs, np.array(matches, np.int32)[order]):
        table_rows = [cut[span] for cut in table_cuts]
        for pair_level, pair_cut in enumerate(_list_cuts(rows)):
            pair_sizes[pair_level][span] = pair_cut.sum(axis=1)
            for table_level, table_cut in enumerate(table_rows):
                shared_counts[table_level, pair_level] += (table_cut * pair_cut).nnz
    table_sizes = [cut.sum(axis=1) for cut in table_cuts]
    return any(
        _are_nested(table_sizes[table_level], pair_sizes[pair_level], count, table.shape[1])
        for (table_level, pair_level), count in shared_counts.items()
    )


def _are_nested(
    table_sizes: Int64Array, pair_sizes: Int64Array, shared_count: int, item_count: int
) -> bool:
    """Return True if two matrices are equal, or one contains the other beyond chance.

    Their rows have the given sizes out of `item_count`, and they share `shared_count` ones.
    """
    if shared_count < min(table_sizes.sum(), pair_sizes.sum()) or not shared_count:
        return False
    if table_sizes.sum() == pair_sizes.sum():
        return True
    smaller, larger = np.sort([table_sizes, pair_sizes], axis=0)
    log_p = gammaln(larger + 1) - gammaln(larger - smaller + 1) + gammaln(item_count - smaller + 1)
    return bool((log_p - gammaln(item_count + 1)).sum() < np.log(NESTING_P_THRESHOLD))
