"""Assigns objects to exact factors. An object's factors depend only on its own row.

The order of the factors is their priority, so factors added at the end change nothing for an
object that the earlier ones cover.
"""

import numpy as np
from scipy.sparse import csr_array, hstack

from mrbfa.core.arrays import BitsetArray, BoolArray, IndexArray, Int64Array
from mrbfa.core.bitsets import WORD_ONE, WORD_ZERO, Word, popcount
from mrbfa.core.factorization import Logic
from mrbfa.core.jit import jit_helper, jit_kernel
from mrbfa.core.sparse import get_csr_arrays, make_boolean_csr

# The nodes that one search for a cover within `max_factors_per_object` may visit.
_MAX_NODES = 20_000


def match_subsets(rows: csr_array, subsets: csr_array) -> csr_array:
    """Return the Boolean (n, k) matrix of which (n, m) `rows` contain which (k, m) `subsets`."""
    # A subset is tested only against the rows that have its rarest column, its anchor.
    rows, subsets = rows.tocsr(), subsets.tocsr()  # a product with extents is CSC
    subset_count, column_count = subsets.shape
    if not subset_count:
        return csr_array((rows.shape[0], 0), dtype=np.bool_)
    starts, columns = get_csr_arrays(subsets)
    frequencies = np.bincount(rows.indices, minlength=column_count)
    owners = np.repeat(np.arange(subset_count), np.diff(starts))
    columns = columns[np.lexsort((frequencies[columns], owners))]
    anchors = np.where(np.diff(starts) > 0, np.append(columns, 0)[starts[:-1]], column_count)
    anchored = np.argsort(anchors, kind="stable")
    anchor_starts = np.searchsorted(anchors[anchored], np.arange(column_count + 2))
    indptr, indices = _match_rows(*get_csr_arrays(rows), starts, columns, anchor_starts, anchored)
    matches = make_boolean_csr(indptr, indices, subset_count)
    matches.sort_indices()
    return matches


def match_graded_intents(
    rows: csr_array, intents: csr_array, steps: int, logic: Logic
) -> csr_array:
    """Return the (n, k) level to which each of (n, m) `rows` has each of (k, m) `intents`.

    That is the highest level a for which a ⊗ intent is at most the row, under `logic` on `steps`.
    """
    levels = range(1, steps + 1)
    thresholds = hstack([rows >= level for level in levels], format="csr")
    total = csr_array((rows.shape[0], intents.shape[0]), dtype=np.uint8)
    for level in levels:
        required = intents.astype(np.int64)
        if logic == "goedel":
            required.data = np.minimum(required.data, level)
        else:
            required.data = np.maximum(required.data + level - steps, 0)
        subsets = hstack([required == value for value in levels], format="csr")
        total += match_subsets(thresholds, subsets).astype(np.uint8)
    return total


def assign_without_redundancy(
    rows: csr_array, intents: csr_array, max_factors_per_object: int | None = None
) -> csr_array:
    """Return the Boolean (n, k) assignment of (k, m) `intents` to the (n, m) `rows`.

    A row takes the intents that it contains, and then drops, last first, each that its others
    imply. If more than `max_factors_per_object` remain, it takes a cover of that size from the
    earliest factors that have one, or else the factors that cover the most.
    """
    matches = match_subsets(rows, intents)
    is_kept, limit = np.ones(matches.nnz, np.bool_), max_factors_per_object or intents.shape[0]
    arrays = *get_csr_arrays(matches), *get_csr_arrays(intents)
    scratch = np.zeros(intents.shape[1], np.int64)
    _drop_redundant(*arrays, is_kept, scratch)
    kept_counts = np.diff(np.cumsum(np.append(0, is_kept))[matches.indptr])
    if len(crowded_rows := np.flatnonzero(kept_counts > limit)):
        _limit_rows(*arrays, is_kept, crowded_rows, limit, scratch)
        _drop_redundant(*arrays, is_kept, scratch)
    matches.data = is_kept
    matches.eliminate_zeros()
    return matches


@jit_kernel
def _match_rows(
    row_starts: Int64Array,
    row_columns: IndexArray,
    starts: Int64Array,
    columns: IndexArray,
    anchor_starts: Int64Array,
    anchored: Int64Array,
) -> tuple[Int64Array, IndexArray]:
    """The last anchor is a virtual column that every row has, for the empty subsets."""
    column_count, count = len(anchor_starts) - 2, 0
    indptr, stamps = np.zeros(len(row_starts), np.int64), np.zeros(column_count, np.int64)
    indices = np.empty(len(row_starts) + len(anchored), np.int32)
    for row in range(len(row_starts) - 1):
        if count + len(anchored) > len(indices):
            indices = np.concatenate((indices, indices))
        for offset in range(row_starts[row], row_starts[row + 1]):
            stamps[row_columns[offset]] = row + 1
        for offset in range(row_starts[row], row_starts[row + 1] + 1):
            anchor = row_columns[offset] if offset < row_starts[row + 1] else column_count
            for entry in range(anchor_starts[anchor], anchor_starts[anchor + 1]):
                subset = anchored[entry]
                position = starts[subset]
                while position < starts[subset + 1] and stamps[columns[position]] == row + 1:
                    position += 1
                indices[count] = subset
                count += position == starts[subset + 1]
        indptr[row + 1] = count
    return indptr, indices[:count].copy()


@jit_kernel
def _drop_redundant(
    match_starts: Int64Array,
    factors: IndexArray,
    starts: Int64Array,
    columns: IndexArray,
    is_kept: BoolArray,
    counts: Int64Array,
) -> None:
    """`counts` has the number of kept factors with each column, and is zero between rows."""
    for row in range(len(match_starts) - 1):
        first, stop = match_starts[row], match_starts[row + 1]
        for entry in range(first, stop):
            for offset in range(starts[factors[entry]], starts[factors[entry] + 1]):
                counts[columns[offset]] += is_kept[entry]
        for entry in range(stop - 1, first - 1, -1):
            start, end, is_needed = starts[factors[entry]], starts[factors[entry] + 1], False
            for offset in range(start, end if is_kept[entry] else start):
                is_needed |= counts[columns[offset]] == 1
            for offset in range(start, end if is_kept[entry] and not is_needed else start):
                counts[columns[offset]] -= 1
            is_kept[entry] = is_needed
        for entry in range(first, stop):
            for offset in range(starts[factors[entry]], starts[factors[entry] + 1]):
                counts[columns[offset]] = 0


@jit_kernel
def _limit_rows(
    match_starts: Int64Array,
    factors: IndexArray,
    starts: Int64Array,
    columns: IndexArray,
    is_kept: BoolArray,
    rows: Int64Array,
    limit: int,
    positions: Int64Array,
) -> None:
    """Choose at most `limit` of the matches of each of `rows`."""
    for row in rows:
        first, count = match_starts[row], match_starts[row + 1] - match_starts[row]
        masks = _pack_local_intents(factors[first : first + count], starts, columns, positions)
        uncovered, path = np.zeros((limit + 1, masks.shape[1]), Word), np.zeros(limit, np.int64)
        for entry in range(count):
            is_kept[first + entry] = False
            for index in range(masks.shape[1]):
                uncovered[0, index] |= masks[entry, index]
        # Shorten the prefix of usable factors while it holds a cover. The result depends only
        # on the shortest prefix, because that is searched once more.
        prefix, is_covered = count, False
        while True:
            depth = _find_cover(masks, prefix - is_covered, uncovered, path)
            if not depth:
                break
            prefix, is_covered = _keep_path(is_kept[first : first + count], path, depth), True
        depth = _find_cover(masks, prefix, uncovered, path) if is_covered else 0
        if depth:
            _keep_path(is_kept[first : first + count], path, depth)
        for _ in range(0 if is_covered else limit):
            is_kept[first + _take_largest(masks, uncovered)] = True


@jit_helper
def _keep_path(is_kept: BoolArray, path: Int64Array, depth: int) -> int:
    """Keep only the first `depth` entries of `path`, and return one past the highest."""
    for entry in range(len(is_kept)):
        is_kept[entry] = False
    prefix = 0
    for level in range(depth):
        is_kept[path[level]], prefix = True, max(prefix, path[level] + 1)
    return prefix


@jit_kernel
def _pack_local_intents(
    factors: IndexArray, starts: Int64Array, columns: IndexArray, positions: Int64Array
) -> BitsetArray:
    """Return `factors` as bitsets over their own columns. `positions` is zero between calls."""
    count = 0
    for factor in factors:
        for offset in range(starts[factor], starts[factor + 1]):
            if not positions[columns[offset]]:
                count += 1
                positions[columns[offset]] = count
    masks = np.zeros((len(factors), (count + 63) >> 6), Word)
    for entry in range(len(factors)):
        for offset in range(starts[factors[entry]], starts[factors[entry] + 1]):
            position = positions[columns[offset]] - 1
            masks[entry, position >> 6] |= WORD_ONE << Word(position & 63)
    for factor in factors:
        for offset in range(starts[factor], starts[factor + 1]):
            positions[columns[offset]] = 0
    return masks


@jit_helper
def _take_largest(masks: BitsetArray, uncovered: BitsetArray) -> int:
    """Return the first mask that covers the most of `uncovered[0]`, and subtract it."""
    best, best_gain = 0, 0
    for entry in range(len(masks)):
        gain = 0
        for index in range(masks.shape[1]):
            gain += popcount(masks[entry, index] & uncovered[0, index])
        if gain > best_gain:
            best, best_gain = entry, gain
    for index in range(masks.shape[1]):
        uncovered[0, index] &= ~masks[best, index]
    return best


@jit_helper
def _find_cover(masks: BitsetArray, count: int, uncovered: BitsetArray, path: Int64Array) -> int:
    """Cover `uncovered[0]` with at most len(path) of the first `count` masks, depth first.

    Return how many `path` holds, or 0 if no cover was found.
    """
    depth, path[0] = 0, -1
    for _ in range(_MAX_NODES):
        index, bit = _select_column(masks, count, uncovered[depth], len(path) - depth)
        entry = path[depth] + 1
        while entry < count and not masks[entry, index] & bit:
            entry += 1
        if entry >= count:
            depth -= 1
            if depth < 0:
                return 0
            continue
        path[depth], remaining = entry, WORD_ZERO
        for index in range(masks.shape[1]):
            uncovered[depth + 1, index] = uncovered[depth, index] & ~masks[entry, index]
            remaining |= uncovered[depth + 1, index]
        if not remaining:
            return depth + 1
        if depth + 1 < len(path):
            depth += 1
            path[depth] = -1
    return 0


@jit_helper
def _select_column(
    masks: BitsetArray, count: int, uncovered: BitsetArray, slots: int
) -> tuple[int, Word]:
    """Return the word and bit of an `uncovered` column in few masks, or no bit at a dead end."""
    size = max_gain = 0
    for entry in range(count):
        gain = 0
        for index in range(len(uncovered)):
            gain += popcount(masks[entry, index] & uncovered[index])
        max_gain = max(max_gain, gain)
    best_index, best_bit, best_count = 0, WORD_ZERO, count + 1
    for index in range(len(uncovered)):
        word = uncovered[index]
        size += popcount(word)
        while word:
            bit, mask_count = word & ~(word - WORD_ONE), 0
            for entry in range(count):
                mask_count += (masks[entry, index] & bit) != WORD_ZERO
            if mask_count < best_count:
                best_index, best_bit, best_count = index, bit, mask_count
            word ^= bit
    return best_index, best_bit if size <= slots * max_gain else WORD_ZERO
