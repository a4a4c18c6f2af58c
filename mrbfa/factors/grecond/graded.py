"""GreConD on a graded table: Belohlavek and Vychodil, arXiv 1303.1264.

It runs as the Boolean search. Row (object, a) has column (attribute, b) when a ⊗ b is at most the
cell's level, and that table's concepts are the graded ones. Only the ones where a ⊗ b equals the
level count as gains. A concept holds at most one of those for each cell.
"""

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array

from mrbfa.core.arrays import BitsetArray, IndexArray, Int64Array
from mrbfa.core.bitsets import Word, count_words
from mrbfa.core.context import Context
from mrbfa.core.diagnostics import Diagnostic, DiagnosticError
from mrbfa.core.factorization import Factorization, Logic
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.factors.grecond.blocks import (
    BlockTable,
    expand_columns,
    make_block_table,
    merge_columns,
    pack_blocks,
)
from mrbfa.factors.grecond.search import make_stop_condition, search_factors
from mrbfa.factors.grecond.threads import DEFAULT_THREAD_COUNT
from mrbfa.factors.settings import FactorizeSettings
from mrbfa.factors.stopping import apply_stopping_rules

# The limit on objects × attributes × (grades − 1)²: about 3 GB of memory.
MAX_GRADED_CELLS = 2**31
# The limit on `_estimate_work`: about half an hour for a table of random grades.
MAX_GRADED_WORK = 2**48


def factorize_graded(
    context: Context,
    settings: FactorizeSettings,
    progress: ProgressCallback = ignore_progress,
    *,
    threads: int = DEFAULT_THREAD_COUNT,
) -> Factorization:
    """Return greedy graded concepts of `context`, until it is covered or `settings` stop them.

    `progress` receives the completed fraction. `threads` does not change the result.

    Raises:
        DiagnosticError: The table or one factor's submatrix exceeds its size limit.
    """
    _check_size(context, settings)
    row_count, steps = len(context.objects), context.steps
    levels, groups = merge_columns(context.incidence.tocsc().astype(Word))
    table = _scale_to_boolean(levels.tocsr(), np.bincount(groups), steps, settings.logic)
    rows, columns, gains = search_factors(
        table, make_stop_condition(settings, context.ones), progress, threads
    )
    extents = _count_levels(rows, rows.indices // (64 * steps) * 64 + rows.indices % 64, row_count)
    intents = expand_columns(
        _count_levels(columns, columns.indices // steps, levels.shape[1]), groups
    )
    factorization = Factorization(
        context.objects,
        context.attributes,
        extents.T,
        intents,
        gains,
        context.ones,
        steps=steps,
        logic=settings.logic,
    )
    return apply_stopping_rules(factorization, settings)


def _check_size(context: Context, settings: FactorizeSettings) -> None:
    object_count, attribute_count = context.shape
    if 64 * count_words(object_count) * attribute_count * context.steps**2 > MAX_GRADED_CELLS:
        sizes = {"shape": context.shape, "grade_count": len(context.grades)}
        raise DiagnosticError(
            Diagnostic("graded_table_too_large", sizes | {"limit": MAX_GRADED_CELLS})
        )
    factor_count = min(*context.shape, settings.max_factors or object_count)
    if factor_count * (factor_work := _estimate_work(context)) > MAX_GRADED_WORK:
        parameters: dict[str, object] = {"shape": context.shape, "grade_count": len(context.grades)}
        parameters |= {"max_factors": MAX_GRADED_WORK // factor_work}
        raise DiagnosticError(Diagnostic("graded_search_too_long", parameters))


def _estimate_work(context: Context) -> int:
    """Return the cells compared for one factor: candidates × the columns and rows of each."""
    object_count = len(context.objects)
    return context.ones**2 * context.steps**3 // max(object_count, 1)


def _scale_to_boolean(
    levels: csr_array, weights: Int64Array, steps: int, logic: Logic
) -> BlockTable:
    """Return the Boolean table, with the grades of 64 objects in adjacent blocks."""
    object_level, attribute_level = np.ogrid[1 : steps + 1, 1 : steps + 1]
    if logic == "lukasiewicz":
        product = np.maximum(object_level + attribute_level - steps, 0)
        is_target, diagonal_length = product > 0, steps
    else:
        # A concept that reaches a cell's level v also holds (object, v) and (attribute, v).
        product = np.minimum(object_level, attribute_level)
        is_target, diagonal_length = object_level == attribute_level, 1
    at_least = _pack_thresholds(levels, steps)
    exactly = at_least[:-1] & ~at_least[1:]
    exactly[0] = 0
    bits, targets = (
        _interleave_levels(at_least, product),
        _interleave_levels(exactly, product * is_target),
    )
    return make_block_table(
        _compress_words(bits), np.repeat(weights, steps), targets[bits != 0], steps, diagonal_length
    )


def _pack_thresholds(levels: csr_array, steps: int) -> BitsetArray:
    """Return the cells that reach each level 0 to steps + 1, as (levels, blocks, attributes)."""
    row_count, column_count = levels.shape
    thresholds = np.zeros((steps + 2, count_words(row_count), column_count), Word)
    thresholds[0] = pack_blocks(csr_array(np.ones((row_count, 1), np.bool_))).toarray()
    for level in range(1, steps + 1):
        thresholds[level] = pack_blocks(levels >= level).toarray()
    return thresholds


def _interleave_levels(by_level: BitsetArray, levels: Int64Array) -> BitsetArray:
    """Return the words of `by_level[levels[a, b]]`, as (block, a) × (attribute, b)."""
    _, blocks, column_count = by_level.shape
    return (
        by_level[levels]
        .transpose(2, 0, 3, 1)
        .reshape(blocks * len(levels), column_count * len(levels))
    )


def _compress_words(bits: BitsetArray) -> csc_array:
    """Return `csc_array(bits)`, in a third of its time."""
    blocks, column_count = bits.shape
    structure = (
        np.tile(np.arange(blocks, dtype=np.int32), column_count),
        blocks * np.arange(column_count + 1, dtype=np.int32),
    )
    entries = csc_array((bits.flatten("F"), *structure), shape=bits.shape)
    entries.eliminate_zeros()
    return entries


def _count_levels(scaled: csr_array, indices: IndexArray, size: int) -> csr_array:
    """Return (k, size) levels: how many grades of each of `indices` a factor holds."""
    factors = np.repeat(np.arange(scaled.shape[0], dtype=np.int32), np.diff(scaled.indptr))
    values = np.ones(len(indices), np.uint8)
    return coo_array((values, (factors, indices)), shape=(scaled.shape[0], size)).tocsr()
