"""The rows of a text file or a sheet, as a stream of batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from mrbfa.core.errors import MrbfaError
from mrbfa.sources.columns import IntArray
from mrbfa.sources.ledger import LedgerEntry
from mrbfa.sources.locations import SourceLocation
from mrbfa.sources.readers.cells import Row, find_row_end, is_comment, trim_row

if TYPE_CHECKING:
    from mrbfa.sources.tokenizer.columns import TokenizedRows

type Batch = tuple[list[Row], Sequence[int]]  # rows, and the line on which each starts

# Few enough to stay in the CPU cache, and not to trigger the garbage collector.
BATCH_ROWS = 256
_MAX_SAMPLE_CELLS = 50_000
_MIN_SAMPLE_ROWS = 20


@dataclass(frozen=True)
class RowStream:
    """Rows whose first batch, the head, can be inspected before the rest are read.

    Attributes:
        head: The first rows.
        head_lines: The line on which each of them starts.
        tail: The batches after the head.
        location: The source, for error messages.
        entry: The source's ledger entry so far.
        max_rows: An upper bound on the number of rows.
        width: The number of columns of a sheet, whose cells cannot shift. 0 for text.
        is_r_dialect: True if the text is delimited or quoted as R's `write.table` does it.
        tokenize_from: For a width, and a line of `head` or None for the start of `tail`, returns
            all rows from there from the compiled reader, or None if they must be iterated.
    """

    head: list[Row]
    head_lines: list[int]
    tail: Iterator[Batch]
    location: SourceLocation
    entry: LedgerEntry
    max_rows: int
    width: int = 0
    is_r_dialect: bool = False
    tokenize_from: Callable[[int, int | None], TokenizedRows | None] = lambda width, line: None

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows of the head, trimmed, without blank rows and comments."""
        rows, cell_count = list[Row](), 0
        for row in self.head:
            if find_row_end(row) and not is_comment(row):
                rows.append(trim_row(row))
                cell_count += len(row)
            if cell_count > _MAX_SAMPLE_CELLS and len(rows) >= _MIN_SAMPLE_ROWS:
                break
        return rows

    def skip_titles(self, count: int) -> RowStream:
        """Return the stream without its first `count` rows, which the entry counts as titles."""
        title_count = self.entry.title_rows + sum(
            1 for row in self.head[:count] if find_row_end(row)
        )
        return replace(self.skip_rows(count), entry=replace(self.entry, title_rows=title_count))

    def skip_rows(self, count: int) -> RowStream:
        """Return the stream without its first `count` rows."""
        return replace(self, head=self.head[count:], head_lines=self.head_lines[count:])

    def tokenize_tail(self, width: int) -> TokenizedRows | None:
        """Return `tail` at once, or None. A `width` of 0 allows rows of any length."""
        return self.tokenize_from(width, None)

    def iterate_batches(self, tokenized: TokenizedRows | None = None) -> Iterator[Batch]:
        """Return all batches, or only the head if the tail is `tokenized`. Call it once."""
        return chain([(self.head, self.head_lines)], () if tokenized else self.tail)

    def make_empty_error(self) -> MrbfaError:
        """Return the error for a source with no rows."""
        return self.location.make_error(
            "empty_file", "The file is empty. Check that it is the right file."
        )


def read_head(batches: Iterator[Batch], min_line: int) -> tuple[list[Row], list[int]]:
    """Consume `batches` past `min_line` and enough data. Return those rows and their lines."""
    rows, lines, data_count = list[Row](), list[int](), 0
    for batch, batch_lines in batches:
        rows += batch
        lines += batch_lines
        data_count += sum(1 for row in batch if find_row_end(row) and not is_comment(row))
        if data_count >= BATCH_ROWS // 4 and lines[-1] >= min_line + _MIN_SAMPLE_ROWS:
            break
    return rows, lines


def split_batches(rows: list[Row], lines: Sequence[int]) -> Iterator[Batch]:
    """Yield `rows` and their `lines` in batches."""
    for start in range(0, len(rows), BATCH_ROWS):
        yield rows[start : start + BATCH_ROWS], lines[start : start + BATCH_ROWS]


def select_rows(batch: Batch, is_kept: Sequence[bool]) -> Batch:
    """Return the rows of `batch` for which `is_kept` is true."""
    indices = [index for index, flag in enumerate(is_kept) if flag]
    return [batch[0][i] for i in indices], [batch[1][i] for i in indices]


def concatenate_lines(
    runs: list[Sequence[int]], tokenized: TokenizedRows | None = None
) -> IntArray:
    """Return the line numbers of all batches' `runs`, and then those of `tokenized`."""
    runs = list(filter(None, runs))
    if tokenized:
        lines = tokenized.line_numbers
        return np.concatenate([concatenate_lines(runs), lines]) if runs else lines
    if runs and runs[-1][-1] - runs[0][0] + 1 == sum(map(len, runs)):
        return np.arange(runs[0][0], runs[-1][-1] + 1, dtype=np.int32)
    return np.fromiter(chain.from_iterable(runs), np.int32)
