"""A first look at a source: its first rows, its columns' values, and the names that match."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mrbfa.core.context import Context, Names, Side
from mrbfa.core.progress import ProgressCallback
from mrbfa.sources.columns import TextColumn
from mrbfa.sources.detection import read_source_table
from mrbfa.sources.loading import read_table
from mrbfa.sources.names import match_names
from mrbfa.sources.parsing.numbers import parse_number_candidates
from mrbfa.sources.partitioned.listing import is_partitioned, list_files
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.model import TableSpec
from mrbfa.spec.source import MAX_GRADES, SourceSpec

MAX_ROWS = 6
MAX_COLUMNS = 1000
_HISTOGRAM_BINS = 12
_MAX_EXAMPLES = 3


@dataclass(frozen=True)
class ColumnPreview:
    """The distribution of one column.

    Attributes:
        heading: The column's name.
        blank_count: The number of empty cells.
        distinct_count: The number of distinct values in the other cells.
        values: The most frequent values, at most 101, each with its count.
        histogram: For many distinct numbers, the counts in equal ranges. Otherwise empty.
        bounds: The lowest and the highest number, if there is a `histogram`.
    """

    heading: str
    blank_count: int
    distinct_count: int
    values: tuple[tuple[str, int], ...]
    histogram: tuple[int, ...] = ()
    bounds: tuple[float, ...] = ()


@dataclass(frozen=True)
class SourcePreview:
    """A source as its reader sees it, before any layout or scale is applied.

    Attributes:
        row_count: The number of rows.
        column_count: The number of columns, of which `columns` describes the first 1,000.
        columns: The distribution of each column.
        rows: The cells of the first rows.
        is_sparse: True if the format has no named columns, and each row is an object and an item.
        layout: The source's layout, as given or as its contents show.
        id: The source's `id`, as given or as its contents show.
    """

    row_count: int
    column_count: int
    columns: tuple[ColumnPreview, ...]
    rows: tuple[Names, ...]
    is_sparse: bool
    layout: str
    id: str | None


@dataclass(frozen=True)
class NameMatch:
    """How many of the names in one column are on one side of a table.

    Attributes:
        heading: The column's name.
        side: "object" or "attribute", whichever matches more names.
        name_count: The number of distinct names in the column.
        match_count: The number of those that the table has.
        unmatched: The first few that it lacks.
    """

    heading: str
    side: Side
    name_count: int
    match_count: int
    unmatched: Names


def parse_preview_source(keys: Mapping[str, Any]) -> SourceSpec:
    """Validate the source `keys`. Unlike in a spec, `layout: records` needs no `columns` yet."""
    if keys.get("layout") == "records" and not keys.get("columns"):
        return SourceSpec.parse({**keys, "layout": "cross"}).model_copy(
            update={"layout": "records"}
        )
    return SourceSpec.parse(keys)


def build_preview(
    source: SourceSpec, base_directory: Path, progress: ProgressCallback
) -> SourcePreview:
    """Read `source`, whose paths are relative to `base_directory`, and summarize it."""
    table, source = _read_first_file(source, base_directory, progress)
    columns = zip(table.header[:MAX_COLUMNS], table.columns, strict=False)
    return SourcePreview(
        len(table),
        len(table.columns),
        tuple(_summarize_column(heading, column) for heading, column in columns),
        tuple(tuple(table.get_row(row)[:MAX_COLUMNS]) for row in range(min(len(table), MAX_ROWS))),
        table.is_sparse,
        source.layout,
        source.id,
    )


def match_columns(
    source: SourceSpec, table_spec: TableSpec, base_directory: Path, progress: ProgressCallback
) -> list[NameMatch]:
    """Match each column of `source` with the names of `table_spec`, both in `base_directory`."""
    context = read_table(table_spec, base_directory).context if table_spec.has_data else None
    table, _ = _read_first_file(source, base_directory, progress)
    matches = []
    for heading, column in zip(table.header[:MAX_COLUMNS], table.columns, strict=False):
        names = tuple(_count_values(column))
        candidates = [
            _match_side(heading, names, context, side) for side in ("object", "attribute")
        ]
        matches.append(max(candidates, key=lambda match: match.match_count))
    return matches


def _read_first_file(
    source: SourceSpec, base_directory: Path, progress: ProgressCallback
) -> tuple[RawTable, SourceSpec]:
    """Return `read_source_table` of `source`, or of its first file if it names many."""
    if source.file and is_partitioned(source.file, base_directory):
        locations = list_files(source.file, base_directory) or [source.file]
        source = source.model_copy(update={"file": locations[0]})
    return read_source_table(source, base_directory, progress)


def _count_values(column: TextColumn) -> dict[str, int]:
    counts = np.bincount(column.codes, minlength=len(column.values)).tolist()
    return {
        value: count for value, count in zip(column.values, counts, strict=True) if value and count
    }


def _summarize_column(heading: str, column: TextColumn) -> ColumnPreview:
    counts = _count_values(column)
    values = tuple(sorted(counts.items(), key=lambda item: -item[1])[:MAX_GRADES])
    filled_count = sum(counts.values())
    summary = heading, len(column.codes) - filled_count, len(counts), values
    if len(counts) <= _HISTOGRAM_BINS or not any(parse_number_candidates(v) for v, _ in values):
        return ColumnPreview(*summary)
    numbers = [
        (number, count)
        for value, count in counts.items()
        for number in list(parse_number_candidates(value).values())[:1]
        if abs(number) < 2**50  # a larger number is an id
    ]
    if 2 * sum(count for _, count in numbers) <= filled_count:
        return ColumnPreview(*summary)
    points, weights = zip(*numbers, strict=True)
    histogram, _ = np.histogram(points, _HISTOGRAM_BINS, weights=weights)
    return ColumnPreview(*summary, tuple(histogram.tolist()), (min(points), max(points)))


def _match_side(heading: str, names: Names, context: Context | None, side: Side) -> NameMatch:
    unmatched = np.flatnonzero(match_names(names, context.get_names(side) if context else ()) < 0)
    examples = tuple(names[index] for index in unmatched[:_MAX_EXAMPLES])
    return NameMatch(heading, side, len(names), len(names) - len(unmatched), examples)
