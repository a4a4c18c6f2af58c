"""Repartitioning the pairs of many files into blocks of rows, so that a repeated pair counts once.

Each file's pairs become sorted int64 keys, `(row × columns + column) × 256 + level`, in each
orientation. A block is then one range of keys from every file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.blocks import Block, write_arrays

BLOCK_PAIRS = 4_000_000
_LEVEL_BITS = 8
_LEVEL_MASK = 2**_LEVEL_BITS - 1


@dataclass(frozen=True)
class FilePairs:
    """One file's distinct listed pairs.

    Attributes:
        block: Their levels plus 1, over the file's own names.
        index_paths: For each merge of names, and each axis, a file that maps the index of a name
            before the merge to its int32 index after it.
    """

    block: Block
    index_paths: tuple[tuple[Path, Path], ...] = ()


@dataclass(frozen=True)
class KeySpace:
    """One orientation of the pairs.

    Attributes:
        shape: The numbers of the tables' names.
        extended_shape: The same with the unmatched names, which are numbered after them.
    """

    shape: tuple[int, int]
    extended_shape: tuple[int, int]

    def encode_row(self, row: int) -> int:
        """Return the lowest possible key in `row`."""
        return row * self.extended_shape[1] << _LEVEL_BITS


@dataclass(frozen=True)
class Conflict:
    """A pair that two files list with different levels: its indices, and those of the files."""

    cell: tuple[int, int]
    files: tuple[int, int]


@dataclass(frozen=True)
class MergedBlock:
    """The outcome of `merge_block`.

    Attributes:
        ones: The pairs above the lowest level, between matched names.
        skipped: The same between matched rows and unmatched columns.
        listed: All pairs between matched names, if they were requested.
        distinct_count: The number of distinct pairs.
        unmatched_count: The number of those that have an unmatched name.
        conflict: The first pair with several levels, of which `ones` has the highest.
    """

    ones: Block
    skipped: Block
    listed: Block | None
    distinct_count: int
    unmatched_count: int
    conflict: Conflict | None


def find_block_bounds(pair_counts: Int64Array) -> list[tuple[int, int]]:
    """Return ranges of rows that hold about `BLOCK_PAIRS` each, given each row's `pair_counts`."""
    block_numbers = (np.cumsum(pair_counts) - pair_counts) // BLOCK_PAIRS
    starts = np.flatnonzero(np.diff(block_numbers)) + 1
    return list(pairwise([0, *starts.tolist(), len(pair_counts)]))


def write_sorted_keys(
    directory: Path, pairs: FilePairs, index_paths: Sequence[Path], spaces: Sequence[KeySpace]
) -> list[Path]:
    """Write the keys of `pairs` to `directory`, for each of `spaces`: one, and any transpose.

    `index_paths` hold, for each axis, the int32 index in `spaces[0]` of each of all files' names.
    """
    matrix = pairs.block.load()
    row_indices, column_indices = (
        reduce(lambda indices, mapping: mapping[indices], (np.fromfile(p, np.int32) for p in paths))
        for paths in zip(*pairs.index_paths, index_paths, strict=True)
    )
    cells = np.repeat(row_indices, np.diff(matrix.indptr)), column_indices.take(matrix.indices)
    return [
        _write_keys(directory, matrix.data - 1, cells[end], cells[1 - end], space.extended_shape[1])
        for end, space in enumerate(spaces)
    ]


def _write_keys(
    directory: Path, levels: IndexArray, rows: IndexArray, columns: IndexArray, column_count: int
) -> Path:
    keys = rows * np.int64(column_count)
    keys += columns
    keys <<= _LEVEL_BITS
    keys |= levels
    keys.sort()
    # The sentinel exceeds every key, and keeps the file of no pairs mappable.
    return write_arrays(directory, keys, np.array([np.iinfo(np.int64).max]))


def merge_block(
    directory: Path,
    dtype: str,
    with_listed: bool,
    key_paths: Sequence[Path],
    space: KeySpace,
    bounds: tuple[int, int],
) -> MergedBlock:
    """Merge the rows within `bounds` of all `key_paths` into blocks of `dtype` in `directory`.

    The keys are in `space`. `with_listed` also writes the block of all listed pairs.
    """
    key_range = [space.encode_row(row) for row in bounds]
    keys = np.concatenate([_read_keys(path, key_range) for path in key_paths])
    keys.sort()
    cells = keys >> _LEVEL_BITS
    is_last = np.diff(cells, append=-1) != 0
    conflict, repeats = None, np.flatnonzero(~is_last)
    if len(conflicts := repeats[keys[repeats] != keys[repeats + 1]]):
        conflict = _locate_conflict(key_paths, space, keys[conflicts[0] :][:2].tolist())
    levels = (keys & _LEVEL_MASK).astype(np.uint8)[is_last]
    cells = cells[is_last]
    del keys

    width = space.extended_shape[1]
    row_starts = np.arange(bounds[0], bounds[1] + 1) * width
    indptr = np.searchsorted(cells, row_starts).astype(np.int32)
    columns = (cells - np.repeat(row_starts[:-1], np.diff(indptr))).astype(np.int32)
    matrix = csr_array((levels, columns, indptr), shape=(len(indptr) - 1, width))
    start, stop = (min(row, space.shape[0]) for row in bounds)
    matrix.resize(stop - start, width)
    skipped = _write_ones(directory, dtype, start, matrix[:, space.shape[1] :])
    matrix.resize(stop - start, space.shape[1])
    unmatched_count, listed = len(cells) - matrix.nnz, None
    if with_listed:
        entries = np.ones(matrix.nnz, np.bool_), matrix.indices, matrix.indptr
        listed = Block.write(directory, start, csr_array(entries, shape=matrix.shape))
    ones = _write_ones(directory, dtype, start, matrix)
    return MergedBlock(ones, skipped, listed, len(cells), unmatched_count, conflict)


def _write_ones(directory: Path, dtype: str, start: int, levels: csr_array) -> Block:
    levels.eliminate_zeros()
    entries = levels.data.view(dtype), levels.indices, levels.indptr
    return Block.write(directory, start, csr_array(entries, shape=levels.shape))


def _read_keys(path: Path, key_range: Sequence[int]) -> Int64Array:
    keys = np.memmap(path, np.int64, mode="r")
    first, last = np.searchsorted(keys, key_range)
    return np.array(keys[first:last])


def _locate_conflict(key_paths: Sequence[Path], space: KeySpace, keys: list[int]) -> Conflict:
    first, second = sorted(
        next(i for i, path in enumerate(key_paths) if len(_read_keys(path, [key, key + 1])))
        for key in keys
    )
    return Conflict(divmod(keys[0] >> _LEVEL_BITS, space.extended_shape[1]), (first, second))
