"""Results as polars columns, in batches. Every writer takes its values from here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mrbfa.core.arrays import FloatArray
from mrbfa.core.context import Side
from mrbfa.narrative.titles import get_factor_titles
from mrbfa.results.model import RelationResult, TableResult

BATCH_ROWS = 25_000  # their formatted text stays in the processor's cache
MIN_JOINED_ENTRIES = 200_000  # fewer do not repay loading the kernel of `TextJoiner`
MIN_JOINED_ROW_SIZE = 200  # and shorter rows, on average, do not repay a call each
_EXACT_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(23)])


def round_measure(value: float) -> float | None:
    """Return `value` with four significant digits, or None if it is not finite."""
    return float(f"{value:.4g}") if isfinite(value) else None


def make_measure_column(values: FloatArray) -> pl.Series:
    """Return `round_measure` of each of `values`."""
    with np.errstate(all="ignore"):
        shifts = 3 - np.floor(np.log10(np.abs(values)))
        scales = _EXACT_POWERS_OF_TEN.take(shifts.astype(np.intp), mode="clip")
        digits = np.rint(scaled := values * scales)
        # Dividing two exact numbers gives the float that is nearest to the decimal result.
        rounded, is_far_from_tie = digits / scales, np.abs(scaled - digits) < 0.4999
    is_exact = is_far_from_tie & (shifts >= 0) & (shifts < len(_EXACT_POWERS_OF_TEN))
    if len(others := np.flatnonzero(~is_exact & (values != 0))):
        distinct_values, inverse = np.unique(values[others], return_inverse=True)
        rounded[others] = np.array(list(map(round_measure, distinct_values.tolist())), float)[
            inverse
        ]
    return pl.Series(rounded, nan_to_null=True)


def make_text_column(values: Iterable[str | None]) -> pl.Series:
    """Return `values` as a string column."""
    return pl.Series(list(values), dtype=pl.String)


def make_id_column(table: TableResult) -> pl.Series:
    """Return the id of each factor of `table`."""
    return make_text_column(map(table.get_factor_id, range(len(table.factors))))


def iterate_spans(row_count: int) -> Iterator[slice]:
    """Yield the slices that split `row_count` rows into batches."""
    for start in range(0, row_count, BATCH_ROWS):
        yield slice(start, min(start + BATCH_ROWS, row_count))


def make_frame(*columns: Any) -> pl.DataFrame:
    """Return a frame of `columns`. A string is repeated in every row."""
    row_count = len(next(column for column in columns if not isinstance(column, str)))
    return pl.DataFrame(
        {
            str(index): pl.repeat(item, row_count, eager=True) if isinstance(item, str) else item
            for index, item in enumerate(columns)
        }
    )


def make_title_column(table: TableResult) -> pl.Series:
    """Return the title of each factor of `table`."""
    return make_text_column(get_factor_titles(table))


def make_name_columns(table: TableResult, side: Side) -> tuple[pl.Series, pl.Series]:
    """Return the names of `side`, and its labels where they differ from the names."""
    names, labels = table.context.get_names(side), table.context.get_labels(side)
    name_column = make_text_column(names)
    if labels is names:
        return name_column, name_column.clear(len(names))
    label_column = make_text_column(labels)
    return name_column, label_column.set(label_column == name_column, None)


def iterate_entries(matrix: csr_array) -> Iterator[tuple[NDArray[np.intp], slice]]:
    """Yield each batch of the entries of `matrix`: their rows, and their slice of its arrays."""
    for span in iterate_spans(matrix.nnz):
        offsets = np.arange(span.start, span.stop, dtype=matrix.indptr.dtype)
        yield np.searchsorted(matrix.indptr, offsets, side="right") - 1, span


def has_long_rows(matrix: csr_array) -> bool:
    """Return whether `TextJoiner` writes the names in the rows of `matrix` faster than a list."""
    return bool(matrix.nnz >= max(MIN_JOINED_ENTRIES, MIN_JOINED_ROW_SIZE * matrix.shape[0]))


def join_texts(texts: pl.Series, separator: str) -> bytes:
    """Return `texts` with `separator` between them, as UTF-8."""
    return bytes(texts.str.join(separator).cast(pl.Binary).item())


def split_text(text: str, separator: str) -> pl.Series:
    """Return the parts of `text` between each `separator`."""
    return pl.Series([text]).str.split(separator).explode()


@dataclass(frozen=True)
class MatrixRows:
    """A row for each entry of `matrix`, kept apart so that a writer can format each part once.

    Attributes:
        row_texts: The leading cells, for each row of `matrix`.
        column_texts: The middle cells, for each of its columns.
        level_texts: The last cells, for each of its values.
    """

    matrix: csr_array
    row_texts: pl.DataFrame
    column_texts: pl.DataFrame
    level_texts: pl.DataFrame


def convert_to_frames(batch: pl.DataFrame | MatrixRows) -> Iterator[pl.DataFrame]:
    """Yield the rows of `batch` as frames."""
    if isinstance(batch, pl.DataFrame):
        yield batch
        return
    for rows, span in iterate_entries(batch.matrix):
        yield make_frame(
            *batch.row_texts[rows],
            *batch.column_texts[batch.matrix.indices[span]],
            *batch.level_texts[batch.matrix.data[span].astype(np.int32)],
        )


def iterate_link_batches(relation: RelationResult) -> Iterator[tuple[slice, pl.DataFrame]]:
    """Yield each batch of the links of `relation`: its rows, and its ids and measures."""
    links = relation.link_result.links
    source_ids, target_ids = map(make_id_column, relation.tables)
    is_integral = not np.any(links.observed % 1)
    for span in iterate_spans(len(links)):
        observed = links.observed[span]
        columns = {
            "from": source_ids[links.source[span]],
            "to": target_ids[links.target[span]],
            "ratio": make_measure_column(links.ratio[span]),
            "observed": observed.astype(np.int64) if is_integral else observed.round(4),
            "expected": make_measure_column(links.expected[span]),
            "lift": make_measure_column(links.lift[span]),
            "p": make_measure_column(np.exp(links.log_p[span])),
            "q": make_measure_column(np.exp(links.log_q[span])),
            "from_support": make_measure_column(links.support[span, 0]),
            "to_support": make_measure_column(links.support[span, 1]),
        }
        yield span, pl.DataFrame(columns)
