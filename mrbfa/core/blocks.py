"""A sparse matrix in blocks of rows on disk, so that no process holds all of its entries.

The functions accept a `BlockMatrix` or a SciPy array, which counts as a single block. Callers
therefore write each computation once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from hashlib import sha256
from itertools import pairwise
from operator import add
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from mrbfa.core.arrays import IndexArray, Int64Array, count_indices
from mrbfa.core.spill import SpillDirectory, translate_spill_errors
from mrbfa.core.workers import LocalPool, WorkerCall, get_worker_pool

# A pass over fewer entries takes less time than a round trip to the workers.
MIN_REMOTE_ENTRIES = 20_000_000


def write_arrays(directory: Path, *arrays: NDArray[Any]) -> Path:
    """Write the bytes of `arrays` to a new file in `directory`, and return its path."""
    # A unique name keeps a resubmitted call from overwriting a file that is being read.
    path = directory / uuid4().hex
    with translate_spill_errors(), path.open("wb") as stream:
        stream.writelines(np.ascontiguousarray(array).data for array in arrays)
    return path


@dataclass(frozen=True)
class Block:
    """The rows from `start` to `stop` of a Boolean or uint8 matrix, stored as CSR at `path`."""

    path: Path = field(compare=False)
    start: int
    stop: int
    column_count: int
    nnz: int
    dtype: str
    digest: str

    @classmethod
    def write(cls, directory: Path, start: int, rows: csr_array) -> Block:
        """Store the canonical `rows`, the first of which has index `start`, in `directory`."""
        indptr, indices = (np.asarray(array, np.int32) for array in (rows.indptr, rows.indices))
        digest = sha256()
        for array in (indptr, indices, rows.data):
            digest.update(np.ascontiguousarray(array))
        path = write_arrays(directory, indptr, indices, rows.data)
        stop, column_count = start + int(rows.shape[0]), int(rows.shape[1])
        return cls(path, start, stop, column_count, rows.nnz, rows.dtype.name, digest.hexdigest())

    def load(self) -> csr_array:
        """Return the rows, memory-mapped until the result is collected."""
        # Copy-on-write, since a read-only array would compile each kernel a second time.
        buffer, row_count = np.memmap(self.path, mode="c").data, self.stop - self.start
        indptr = np.frombuffer(buffer, np.int32, row_count + 1)
        indices = np.frombuffer(buffer, np.int32, self.nnz, indptr.nbytes)
        values = np.frombuffer(buffer, self.dtype, self.nnz, indptr.nbytes + indices.nbytes)
        return csr_array((values, indices, indptr), shape=(row_count, self.column_count))


@dataclass(frozen=True, eq=False)
class BlockMatrix:
    """A matrix in one or more blocks of rows.

    Attributes:
        blocks: The blocks of its rows, in order.
        transposed_blocks: Those of its transpose, or none if `T` is not used.
        directory: The owner of the blocks' files.
    """

    blocks: tuple[Block, ...]
    transposed_blocks: tuple[Block, ...]
    directory: SpillDirectory = field(compare=False)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and the number of columns."""
        return self.blocks[-1].stop, self.blocks[-1].column_count

    @property
    def nnz(self) -> int:
        """The number of stored entries."""
        return sum(block.nnz for block in self.blocks)

    @property
    def T(self) -> BlockMatrix:  # noqa: N802
        """The transpose, which shares this matrix's files."""
        return BlockMatrix(self.transposed_blocks, self.blocks, self.directory)

    @cached_property
    def bounds(self) -> Int64Array:
        """The first row of each block, and lastly the number of rows."""
        return np.array([0, *(block.stop for block in self.blocks)])

    def run_partitions[Argument, Result](
        self,
        function: Callable[[Sequence[tuple[Block, Argument]]], Result],
        arguments: Sequence[Argument],
        entry_count: float,
    ) -> Iterator[Result]:
        """Yield `function` of each partition of the blocks, in order: one per worker thread.

        Args:
            function: Receives consecutive blocks, each with its element of `arguments`.
            arguments: One value per block.
            entry_count: An estimate of the number of entries that all calls visit.
        """
        pool = get_worker_pool() if entry_count >= MIN_REMOTE_ENTRIES else LocalPool()
        items = list(zip(self.blocks, arguments, strict=True))
        count = min(max(pool.count_threads(), 1), len(items))
        cuts = pairwise(len(items) * index // count for index in range(count + 1))
        paths = (self.directory.path,)
        return pool.run_calls([WorkerCall(partial(function, items[a:b]), paths) for a, b in cuts])


type Matrix = BlockMatrix | csr_array
type BlockFunction[T] = Callable[[csr_array, int], T]  # of a block and the index of its first row


def reduce_blocks[T](matrix: Matrix, function: BlockFunction[T], combine: Callable[[T, T], T]) -> T:
    """Return `function` of each block of `matrix`, reduced in order by `combine`.

    Both must be picklable. `combine` must be exactly associative, which float addition is only on
    whole numbers: otherwise the result would depend on the number of workers.
    """
    if not isinstance(matrix, BlockMatrix):
        return function(matrix, 0)
    reduce_partition = partial(_reduce_partition, function, combine)
    return reduce(
        combine, matrix.run_partitions(reduce_partition, matrix.bounds[:-1].tolist(), matrix.nnz)
    )


def map_blocks[T](matrix: Matrix, function: BlockFunction[T]) -> list[T]:
    """Return the picklable `function` of each block of `matrix`."""
    return reduce_blocks(matrix, partial(_call_into_list, function), add)


def iterate_blocks(matrix: Matrix) -> Iterator[tuple[csr_array, int]]:
    """Yield each block of `matrix` and the index of its first row, in this process."""
    if isinstance(matrix, BlockMatrix):
        yield from ((block.load(), block.start) for block in matrix.blocks)
    else:
        yield matrix, 0


def iterate_rows(matrix: Matrix, rows: IndexArray) -> Iterator[tuple[slice, csr_array]]:
    """Yield `(span, matrix[rows[span]])` for each block that holds any of the ascending `rows`."""
    if not isinstance(matrix, BlockMatrix):
        yield slice(len(rows)), matrix[rows]
        return
    cuts = pairwise(np.searchsorted(rows, matrix.bounds).tolist())
    for block, (first, last) in zip(matrix.blocks, cuts, strict=True):
        if first < last:
            yield slice(first, last), block.load()[rows[first:last] - block.start]


def load_rows(matrix: Matrix, start: int, stop: int) -> csr_array:
    """Return `matrix[start:stop]` in memory."""
    if not isinstance(matrix, BlockMatrix):
        return matrix if (start, stop) == (0, matrix.shape[0]) else matrix[start:stop]
    blocks = [block for block in matrix.blocks if block.start <= stop and start <= block.stop]
    parts = [block.load()[max(start - block.start, 0) : stop - block.start] for block in blocks]
    return vstack(parts, format="csr")


def count_row_entries(matrix: Matrix) -> Int64Array:
    """Return the number of stored entries in each row of `matrix`."""
    if not isinstance(matrix, BlockMatrix) and matrix.format == "csc":
        return count_indices(matrix.indices, matrix.shape[0])
    counts = [np.diff(block.indptr) for block, _ in iterate_blocks(matrix)]
    return np.concatenate(counts, dtype=np.int64)


def sum_each_row(matrix: csr_array) -> NDArray[Any]:
    """Return `matrix.sum(axis=1)`. The entries of a Boolean matrix are counted, not added."""
    return count_row_entries(matrix) if matrix.dtype == np.bool_ else np.asarray(matrix.sum(axis=1))


def select_cells(matrix: Matrix, rows: Int64Array | None, columns: Int64Array | None) -> Any:
    """Return the canonical submatrix of `matrix` on `rows` and `columns`, where None is all.

    The result has the type of `matrix`. For a `BlockMatrix`, both must be ascending.
    """
    if not isinstance(matrix, BlockMatrix):
        matrix = matrix if rows is None else matrix[rows]
        return matrix if columns is None else matrix[:, columns].sorted_indices()
    if rows is None and columns is None:
        return matrix
    directory = matrix.directory
    blocks, transposed_blocks = (
        tuple(map_blocks(oriented, partial(_write_selection, directory.path, *selection)))
        for oriented, selection in ((matrix, (rows, columns)), (matrix.T, (columns, rows)))
    )
    return BlockMatrix(blocks, transposed_blocks, directory)


def _write_selection(
    directory: Path,
    rows: Int64Array | None,
    columns: Int64Array | None,
    block: csr_array,
    start: int,
) -> Block:
    if rows is not None:
        first, last = np.searchsorted(rows, [start, start + block.shape[0]]).tolist()
        rows, start = rows[first:last] - start, first
    return Block.write(directory, start, select_cells(block, rows, columns))


def _reduce_partition[T](
    function: BlockFunction[T], combine: Callable[[T, T], T], items: Sequence[tuple[Block, int]]
) -> T:
    return reduce(combine, (function(block.load(), start) for block, start in items))


def _call_into_list[T](function: BlockFunction[T], block: csr_array, start: int) -> list[T]:
    return [function(block, start)]
