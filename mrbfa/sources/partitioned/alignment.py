"""Matching the names of a many-file relation to its tables', and building its matrix."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from mrbfa.core.arrays import IndexArray
from mrbfa.core.blocks import Block, BlockMatrix, load_rows, write_arrays
from mrbfa.core.context import Context, Names
from mrbfa.core.errors import MrbfaError, make_value_problem
from mrbfa.core.known_cells import KnownCells
from mrbfa.core.progress import ProgressCallback, ignore_progress, scale_progress
from mrbfa.core.spill import SpillDirectory
from mrbfa.core.workers import WorkerCall, get_worker_pool
from mrbfa.sources.loaded_source import LoadedSource
from mrbfa.sources.loading import diagnose_ones
from mrbfa.sources.locations import quote_cell
from mrbfa.sources.matching import match_relation_names, record_unmatched, record_unrelated
from mrbfa.sources.partitioned.reading import PartitionedLocation, PartitionedSource
from mrbfa.sources.partitioned.shuffle import (
    Conflict,
    KeySpace,
    MergedBlock,
    find_block_bounds,
    merge_block,
    write_sorted_keys,
)
from mrbfa.spec.model import RelationSpec

MIN_BLOCKED_PAIRS = 10_000_000  # a relation with fewer is held in memory
MAX_LOADED_PAIRS = 50_000_000  # under a setting that cannot work on blocks


def align_partitioned_relation(
    source: PartitionedSource,
    relation: RelationSpec,
    rows: Names,
    columns: Names,
    is_induced: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> LoadedSource:
    """Return what `align_relation` gives for the same rows in one file.

    Args:
        source: The files of `relation`.
        relation: Its spec.
        rows: The names of its `from` table.
        columns: The names of its `to` table.
        is_induced: True if the link rule factorizes the relation, which needs it in memory.
        progress: Receives the completed fraction.

    Returns:
        The relation. Its incidence is a `BlockMatrix` from `MIN_BLOCKED_PAIRS`, where possible.

    Raises:
        MrbfaError: If a name is unknown, two files disagree on a pair, or the relation must be in
            memory and exceeds `MAX_LOADED_PAIRS`.
    """
    matches = match_relation_names(source, relation, rows, columns)
    pair_count, is_listed = int(source.pair_counts[0].sum()), relation.among == "listed"
    if (is_listed or is_induced) and pair_count > MAX_LOADED_PAIRS:
        raise _make_size_error(pair_count, is_listed)
    is_blocked = pair_count >= MIN_BLOCKED_PAIRS and not (is_listed or is_induced)
    shape, directory = (len(rows), len(columns)), SpillDirectory()
    # Unmatched names are numbered last, so that their distinct pairs can be counted.
    indices = [
        np.where(found < 0, size + np.cumsum(found < 0) - 1, found).astype(np.int32)
        for found, size in zip(matches, shape, strict=True)
    ]
    merged, transposed = _merge_files(
        source, indices, shape, directory.path, is_listed, is_blocked, progress
    )
    conflicts = [block.conflict for block in merged if block.conflict]
    if conflicts and relation.at_least is None:
        raise _make_conflict_error(source, indices, conflicts[0])

    def assemble_matrix(blocks: Iterable[Block], transposed_blocks: Iterable[Block] = ()) -> Any:
        matrix = BlockMatrix(tuple(blocks), tuple(transposed_blocks), directory)
        return matrix if is_blocked else load_rows(matrix, 0, len(rows))

    matrix = assemble_matrix((item.ones for item in merged), (item.ones for item in transposed))
    known = skipped = None
    if is_listed:
        cells = assemble_matrix(item.listed for item in merged if item.listed)
        known = KnownCells.from_cells(cells, are_unknown=False)
    skipped_names = tuple(compress(source.context.attributes, matches[1] < 0))
    if skipped_names and relation.endpoints[1][1] == "attribute":
        cells = assemble_matrix(item.skipped for item in merged)
        skipped = Context(rows, skipped_names, cells, relation.grades)
    unmatched_count = sum(block.unmatched_count for block in merged)
    ledger = record_unmatched(source, matches[0], matches[1], unmatched_count)
    entry, *lookup_entries = ledger.entries
    repeated = entry.repeated + pair_count - sum(block.distinct_count for block in merged)
    ledger = replace(ledger, entries=(replace(entry, repeated=repeated), *lookup_entries))
    context = Context(rows, columns, matrix, relation.grades, known)
    loaded = LoadedSource(context, ledger, skipped=skipped)
    return record_unrelated(loaded.add_diagnostics(*diagnose_ones(loaded, is_listed)))


def _merge_files(
    source: PartitionedSource,
    indices: Sequence[IndexArray],
    shape: tuple[int, int],
    directory: Path,
    with_listed: bool,
    with_transpose: bool,
    progress: ProgressCallback,
) -> tuple[list[MergedBlock], list[MergedBlock]]:
    """Write the blocks of the relation to `directory`, and return them and any transposed ones."""
    pool, key_directory = get_worker_pool(), SpillDirectory()
    indices = [found[names] for found, names in zip(indices, source.name_indices, strict=True)]
    counts = [
        np.bincount(found, pair_counts, size).astype(np.int64)
        for found, pair_counts, size in zip(indices, source.pair_counts, shape, strict=True)
    ]
    space = KeySpace(shape, (len(counts[0]), len(counts[1])))
    spaces = [space, KeySpace(shape[::-1], space.extended_shape[::-1])][: 1 + with_transpose]
    index_paths = [write_arrays(key_directory.path, found) for found in indices]
    paths = directory, key_directory.path, source.directory.path
    sort_calls = [
        WorkerCall(partial(write_sorted_keys, key_directory.path, file, index_paths, spaces), paths)
        for file in source.files
    ]
    key_paths = list(
        zip(*pool.run_calls(sort_calls, scale_progress(progress, 0, 0.5)), strict=True)
    )
    dtype = "uint8" if source.context.steps > 1 else "bool"
    bounds = [find_block_bounds(counts[end]) for end in range(len(spaces))]
    merge = partial(merge_block, directory, dtype, with_listed)
    merge_calls = [
        WorkerCall(partial(merge, key_paths[end], spaces[end], block_bounds), paths)
        for end in range(len(spaces))
        for block_bounds in bounds[end]
    ]
    blocks = list(pool.run_calls(merge_calls, scale_progress(progress, 0.5, 1)))
    return blocks[: len(bounds[0])], blocks[len(bounds[0]) :]


def _make_size_error(pair_count: int, is_listed: bool) -> MrbfaError:
    setting, fix = (
        ("among: listed", "use `among: all`")
        if is_listed
        else ("approach: induced", "use another `approach`")
    )
    message = (
        f"`{setting}` holds the relation in memory, up to {MAX_LOADED_PAIRS:,} pairs, but its "
        f"files list {pair_count:,}. Select fewer with `where` or the pattern, or {fix}."
    )
    return MrbfaError(make_value_problem("too_many_pairs", message, "file"))


def _make_conflict_error(
    source: PartitionedSource, indices: Sequence[IndexArray], conflict: Conflict
) -> MrbfaError:
    assert source.source_map and isinstance(source.source_map.location, PartitionedLocation)
    first, second = (source.source_map.location.files[index] for index in conflict.files)
    axes = zip(
        (source.context.objects, source.context.attributes), indices, conflict.cell, strict=True
    )
    pair = " and ".join(quote_cell(names[(found == i).argmax()]) for names, found, i in axes)
    message = f"The pair of {pair} has another value in '{first.file}'. Keep one of them."
    return second.make_error("conflicting_values", message)
