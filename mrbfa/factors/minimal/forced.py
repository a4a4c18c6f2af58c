"""Factors that some smallest cover is sure to have.

Two ones are compatible if a concept holds both. If all the targets that are compatible with one
target fit a single concept, no other concept covers that target better (Ene et al., SACMAT 2008).
No factor covers both that target and any that is left, so each adds one to the lower bound.
"""

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BoolArray, IndexArray, Int64Array
from mrbfa.core.jit import jit_inline, jit_kernel
from mrbfa.core.sparse import get_csr_arrays
from mrbfa.factors.minimal.budget import Budget
from mrbfa.factors.minimal.reduction import Core

# The work of sorting and trimming between two passes, for each stored cell and for the calls.
_CELL_WORK, _PASS_WORK = 30, 500_000


def extract_forced_factors(core: Core, width: int, budget: Budget) -> tuple[list[csr_array], Core]:
    """Return batches of forced intents, each (k, column_count), and the remainder of `core`.

    It stops when no factor is forced or `budget` runs out.
    """
    batches = []
    while core.matrix.nnz and budget:
        flags, rows = core.is_target, core.cell_rows
        owners = _run_forcing_pass(core, flags, rows, budget)
        cells = np.flatnonzero(owners >= 0)
        if not len(cells):
            break
        _, factors = np.unique(owners[cells], return_inverse=True)
        columns = core.matrix.indices[cells]
        attributes = core.rows[rows[cells]] if core.transposed else core.columns[columns]
        entries = np.ones(len(cells), np.bool_), (factors, attributes)
        batches.append(csr_array(entries, shape=(factors.max() + 1, width)))
        budget.spend(_CELL_WORK * core.matrix.nnz + _PASS_WORK)
        core = core.replace_targets(flags).trim()
    return batches, core


def _run_forcing_pass(core: Core, flags: BoolArray, rows: Int64Array, budget: Budget) -> Int64Array:
    """Try each target once and clear the covered `flags`. Return each cell's factor, or -1."""
    row_count, column_count = core.matrix.shape
    _, columns, column_starts, _ = table = (
        *get_csr_arrays(core.matrix),
        *get_csr_arrays(core.matrix.tocsc()),
    )
    candidates = np.flatnonzero(flags)
    target_counts = np.bincount(rows[candidates], minlength=row_count)
    # Rare columns first: they are the cheapest to try and the likeliest to force a factor.
    candidates = candidates[np.argsort(np.diff(column_starts)[columns[candidates]], kind="stable")]
    owners, row_counts, is_in_rectangle = (
        np.full(len(flags), -1),
        np.full(column_count, -1),
        np.zeros(column_count, np.bool_),
    )
    state = *table, candidates, rows, flags, target_counts, owners, row_counts, is_in_rectangle
    cursor = 0
    while cursor < len(candidates) and budget:
        cursor, work = _force_factors(*state, cursor, budget.work_per_call)
        budget.spend(work)
    return owners


@jit_kernel
def _force_factors(
    starts: Int64Array,
    columns: IndexArray,
    column_starts: Int64Array,
    rows: IndexArray,
    candidates: Int64Array,
    cell_rows: Int64Array,
    is_target: BoolArray,
    target_counts: Int64Array,
    owners: Int64Array,
    row_counts: Int64Array,
    is_in_rectangle: BoolArray,
    cursor: int,
    work_limit: int,
) -> tuple[int, int]:
    """Grow the rectangle around each candidate's compatible targets until it holds a zero.

    `target_counts` is per row. For a column of the seed row, `row_counts` counts the rectangle's
    rows that have it. Other columns hold -1. Return the new cursor and the work done.
    """
    work = 0
    while cursor < len(candidates) and work < work_limit:
        cell = candidates[cursor]
        cursor += 1
        if not is_target[cell]:
            continue
        seed_row = cell_rows[cell]
        first, last = column_starts[columns[cell]], column_starts[columns[cell] + 1]
        for offset in range(starts[seed_row], starts[seed_row + 1]):
            row_counts[columns[offset]], is_in_rectangle[columns[offset]] = 0, is_target[offset]
        height, width, is_rectangle = 0, target_counts[seed_row], True
        work += 20 + 2 * (starts[seed_row + 1] - starts[seed_row])
        for k in range(first, last):
            row = rows[k]
            work += 1
            if not target_counts[row]:
                continue
            span = starts[row], starts[row + 1]
            is_member = _has_compatible_target(columns, is_target, row_counts, span)
            work += 4 + (4 if is_member else 1) * (starts[row + 1] - starts[row])
            if not is_member:
                continue
            added_count, common_count = _add_row(
                columns, is_target, row_counts, is_in_rectangle, span, height
            )
            height, width = height + 1, width + added_count
            if common_count < width:
                is_rectangle = False
                break
        for k in range(first, last if is_rectangle else first):
            row = rows[k]
            for offset in range(starts[row], starts[row + 1] if target_counts[row] else 0):
                if is_target[offset] and row_counts[columns[offset]] >= 0:
                    is_target[offset], owners[offset] = False, cursor
                    target_counts[row] -= 1
        for offset in range(starts[seed_row], starts[seed_row + 1]):
            row_counts[columns[offset]] = -1
    return cursor, work


@jit_inline
def _has_compatible_target(
    columns: IndexArray, is_target: BoolArray, row_counts: Int64Array, span: tuple[int, int]
) -> bool:
    has_target = False
    for offset in range(span[0], span[1]):
        has_target |= is_target[offset] & (row_counts[columns[offset]] >= 0)
    return has_target


@jit_inline
def _add_row(
    columns: IndexArray,
    is_target: BoolArray,
    row_counts: Int64Array,
    is_in_rectangle: BoolArray,
    span: tuple[int, int],
    height: int,
) -> tuple[int, int]:
    """Add the row stored in `span`. Return the columns added, and those that all rows have."""
    added_count = common_count = 0
    for offset in range(span[0], span[1]):
        column = columns[offset]
        if row_counts[column] >= 0:
            added_count += is_target[offset] & ~is_in_rectangle[column]
            is_in_rectangle[column] |= is_target[offset]
            common_count += is_in_rectangle[column] & (row_counts[column] == height)
            row_counts[column] += 1
    return added_count, common_count
