"""Reading each file of a relation on its own, on the workers that can reach it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import Int64Array
from mrbfa.core.blocks import Block, count_row_entries
from mrbfa.core.context import Context
from mrbfa.core.errors import MrbfaError, Problem, make_value_problem
from mrbfa.core.paths import check_files_unchanged, hash_file, resolve_path
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.core.spill import SpillDirectory
from mrbfa.core.workers import LocalPool, WorkerCall, get_worker_pool
from mrbfa.sources.columns import IntArray, TextColumn
from mrbfa.sources.detection import read_source_table
from mrbfa.sources.layouts.axes import make_axis
from mrbfa.sources.loaded_source import LoadedSource, SourceMap
from mrbfa.sources.loading import build_source, list_origins, read_relation
from mrbfa.sources.locations import CellError, SourceLocation
from mrbfa.sources.partitioned.listing import list_files
from mrbfa.sources.partitioned.merging import (
    AxisNames,
    FileGroup,
    FileRecord,
    merge_groups,
    merge_ledgers,
)
from mrbfa.sources.partitioned.shuffle import FilePairs
from mrbfa.spec.model import RelationSpec

_LINE_BITS = 32
_MAX_GROUP_SIZE = 5  # files per call, whose names the worker merges
_MIN_CALLS_PER_THREAD = 5  # which balances the load


@dataclass(frozen=True)
class PartitionedLocation(SourceLocation):
    """Many files as one source. A line number has the index in `files` in its high bits."""

    files: tuple[SourceLocation, ...] = ()

    def _make_problem(self, error: CellError) -> Problem:
        if not error.line:
            return super()._make_problem(error)
        index, line = divmod(error.line, 1 << _LINE_BITS)
        return self.files[index]._make_problem(error._replace(line=line))


@dataclass(frozen=True, eq=False, kw_only=True)
class PartitionedSource(LoadedSource):
    """A relation whose pairs are on disk. Its `context` has the names of all files, and no pair.

    Attributes:
        files: The pairs of each file.
        name_indices: For each axis, the index in `context` of each name that `files` refer to.
            They differ where `case: fold` merges names of different files.
        pair_counts: For each axis, the number of pairs that `files` hold for each of their names.
        directory: The owner of the data of `files`.
    """

    files: tuple[FilePairs, ...] = field(compare=False)
    name_indices: tuple[IntArray, ...]
    pair_counts: tuple[Int64Array, ...]
    directory: SpillDirectory = field(compare=False)


def read_partitioned_relation(
    relation: RelationSpec, base_directory: Path, progress: ProgressCallback = ignore_progress
) -> PartitionedSource:
    """Read the files of `relation`, relative to `base_directory`, reporting `progress`.

    Raises:
        MrbfaError: If there is no file, or with the errors of the first file that has any.
    """
    base_directory, directory = base_directory.absolute(), SpillDirectory()
    locations = _find_locations(relation, base_directory)
    parts = [relation.model_copy(update={"file": location}) for location in locations]
    group = _read_all_files(relation, parts, base_directory, directory.path, progress)
    files = group.files
    ledger = merge_ledgers(relation, [file.ledger for file in files])
    entry = ledger.entries[0]
    if entry.filtered and entry.filtered + entry.totals == entry.rows:
        # No file has a matching row, so a strict reading of one raises the error of `where`.
        index = next(i for i, item in enumerate(files) if item.ledger.entries[0].filtered)
        read_relation(parts[index], base_directory)
    pattern = os.fspath(resolve_path(relation.file or "", base_directory))
    location = PartitionedLocation("rows", pattern, files=tuple(file.location for file in files))
    objects, attributes = (
        make_axis(
            TextColumn(axis.names, np.arange(len(axis.names))), axis.positions, relation, location
        )
        for axis in group.axes
    )
    incidence = csr_array((len(objects.names), len(attributes.names)), dtype=np.bool_)
    digests = zip(_make_public_names(locations), (file.digest for file in files), strict=True)
    kept_names = set(group.axes[0].names if group.filtered_names else ())
    dropped_names = tuple(name for name in group.filtered_names if name not in kept_names)
    return PartitionedSource(
        Context(objects.names, attributes.names, incidence, relation.grades),
        replace(ledger, filtered_names=dropped_names),
        dict(digests) | files[0].lookup_digests,
        SourceMap(location, objects.positions, attributes.positions, is_pairs=True),
        files=tuple(file.pairs for file in files),
        name_indices=(objects.indices, attributes.indices),
        pair_counts=tuple(axis.pair_counts for axis in group.axes),
        directory=directory,
    )


def _find_locations(relation: RelationSpec, base_directory: Path) -> list[str]:
    if not (locations := list_files(relation.file or "", base_directory)):
        message = (
            f"`file: {relation.file}` matches no file. Name a file, a pattern, or a directory of "
            ".csv, .tsv or .parquet files, or give `--data`."
        )
        raise MrbfaError(make_value_problem("file_not_found", message, "file"))
    if relation.layout != "pairs":
        message = (
            f"`file: {relation.file}` names many files, which needs `layout: pairs`, but the "
            f"layout is `{relation.layout}`. Add `layout: pairs`, or name one file."
        )
        raise MrbfaError(make_value_problem("inapplicable_layout", message, "file"))
    return locations


def _list_paths(relation: RelationSpec, base_directory: Path) -> list[Path]:
    origins = list_origins(relation)
    return [resolve_path(origin.file, base_directory) for origin in origins if origin.file]


def _read_all_files(
    relation: RelationSpec,
    parts: Sequence[RelationSpec],
    base_directory: Path,
    directory: Path,
    progress: ProgressCallback,
) -> FileGroup:
    """Read `parts`, each of which is `relation` with one file, and write pairs to `directory`."""
    # A database's address may hold a password, which is not sent to workers.
    has_database = any(origin.database for origin in list_origins(relation))
    pool = LocalPool() if has_database else get_worker_pool()
    call_count = _MIN_CALLS_PER_THREAD * max(pool.count_threads(), 1)
    group_size = min(max(len(parts) // call_count, 1), _MAX_GROUP_SIZE)
    calls = [
        WorkerCall(
            partial(_read_group, relation, batch, base_directory, directory),
            (directory, *(path for _, part in batch for path in _list_paths(part, base_directory))),
        )
        for batch in batched(enumerate(parts), group_size, strict=False)
    ]
    return merge_groups(relation, pool.run_calls(calls, progress), directory)


def _read_group(
    relation: RelationSpec,
    parts: Sequence[tuple[int, RelationSpec]],
    base_directory: Path,
    directory: Path,
) -> FileGroup:
    groups = (_read_file(index, part, base_directory, directory) for index, part in parts)
    return merge_groups(relation, groups, directory) if len(parts) > 1 else next(groups)


def _read_file(
    file_index: int, relation: RelationSpec, base_directory: Path, directory: Path
) -> FileGroup:
    path = _list_paths(relation, base_directory)[0]
    digest = hash_file(path)
    try:
        table, source = read_source_table(relation, base_directory, ignore_progress)
        loaded = build_source(table, source, base_directory, is_partition=True)
    except MrbfaError as error:
        # An error that points into the spec would not say which file caused it.
        prefix = f"In '{relation.file}': "
        problems = (p if p.file else replace(p, message=prefix + p.message) for p in error.problems)
        raise MrbfaError(*problems) from None
    check_files_unchanged({path: digest})
    context, source_map = loaded.context, loaded.source_map
    assert source_map
    ones = context.incidence
    if source_map.pairs is None:
        levels = csr_array((ones.data + np.uint8(1), ones.indices, ones.indptr), ones.shape)
    else:
        levels = source_map.pairs.astype(np.uint8) + ones
    line_offset = np.int64(file_index << _LINE_BITS)
    axes = tuple(
        AxisNames(
            names,
            replace(positions, line_numbers=positions.line_numbers + line_offset),
            count_row_entries(matrix),
        )
        for names, positions, matrix in (
            (context.objects, source_map.objects, levels),
            (context.attributes, source_map.attributes, levels.T),
        )
    )
    record = FileRecord(
        FilePairs(Block.write(directory, 0, levels)),
        table.header[:2],
        table.location,
        replace(loaded.ledger, filtered_names=()),
        str(digest),
        loaded.digests,
    )
    return FileGroup((record,), axes, loaded.ledger.filtered_names)


def _make_public_names(locations: Sequence[str]) -> Sequence[str]:
    """Return a distinct name for each of `locations`, with no absolute directory."""
    if not Path(locations[0]).is_absolute():
        return locations
    root = os.path.commonpath([Path(location).parent for location in locations])
    return [Path(location).relative_to(root).as_posix() for location in locations]
