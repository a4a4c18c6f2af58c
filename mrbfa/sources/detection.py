"""Reading a source's data rows, with the same understanding for a run and for a draft."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mrbfa.core.errors import MrbfaError, make_key_problem, make_value_problem
from mrbfa.core.progress import ProgressCallback
from mrbfa.sources.layouts.groupings import list_grouping_columns
from mrbfa.sources.names import are_integers
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.cells import get_cell_type, is_boolean
from mrbfa.sources.readers.inline import read_inline_rows
from mrbfa.sources.readers.registry import read_raw_table
from mrbfa.sources.transforms.footnotes import drop_footnotes
from mrbfa.sources.transforms.sections import drop_section_headings
from mrbfa.sources.transforms.total_columns import drop_total_columns
from mrbfa.sources.transforms.total_rows import drop_total_rows
from mrbfa.spec.source import OriginSpec, SourceSpec

_INDEX_HEADING = re.compile(r"|Unnamed: \d+(?:\.\d+)?")


@dataclass(frozen=True)
class DetectedTable:
    """A source that was read without a spec.

    Attributes:
        raw_table: Its data rows.
        keys: The values of `layout`, `id` and `header` with which a spec reads the same rows.
    """

    raw_table: RawTable
    keys: dict[str, Any]


def read_detected_table(origin: OriginSpec, base_directory: Path) -> DetectedTable:
    """Read `origin`, relative to `base_directory`, in the shape that its contents show."""
    table = read_raw_table(origin, base_directory, detect_layout=True)
    table = drop_total_rows(drop_section_headings(drop_footnotes(table)))
    count = _count_index_columns(table)
    values = (value for column in table.columns[count + 1 :] for value in column.values if value)
    if count and all(map(is_boolean, values)):  # elsewhere, other tables may refer to the index
        table = table.select_columns(range(count, len(table.columns)))
    table = drop_total_columns(table)
    return DetectedTable(table, table.detected_keys)


def read_source_table(
    source: SourceSpec, base_directory: Path, progress: ProgressCallback
) -> tuple[RawTable, SourceSpec]:
    """Read the data rows of `source`, relative to `base_directory`, reporting to `progress`.

    Returns:
        The rows, and `source` completed with what its file's contents show.
    """
    if source.rows is not None:
        return read_inline_rows(source.rows), source
    table = read_raw_table(source, base_directory, progress)
    if (layout := table.detected_keys.get("layout", source.layout)) != source.layout:
        table = table.add_diagnostic("detected_layout", layout=layout)
        source = source.model_copy(update={"layout": layout})
    _validate_layout(table, source)
    # A `where` on the first column shows that the user has dealt with any ambiguous row.
    conditions = [item for key, item in source.where.items() if 0 in table.match_heading(key)]
    is_strict, listed = not conditions, [name for item in conditions for name in item.drop]
    table = drop_section_headings(drop_footnotes(table, is_strict), is_strict, listed)
    table = drop_total_rows(table, is_strict)
    if source.layout == "cross" and not table.is_sparse:
        headings = (*source.ignore, *source.where, *source.lookup, *filter(None, [source.id]))
        headings += tuple(heading for heading, _ in list_grouping_columns(source))
        count = 0 if source.grades else _count_index_columns(table)
        if count and all(
            index > count or (heading, index) == (source.id, count)
            for heading in headings
            for index in table.match_heading(heading)
        ):
            table = table.select_columns(range(count, len(table.columns)))
        named = {index for heading in headings for index in table.match_heading(heading)}
        if not source.id and 0 not in named and _lacks_id_column(table):
            source = source.model_copy(update={"id": "row"})
        table = drop_total_columns(table, named)
    return table, source


def _count_index_columns(table: RawTable) -> int:
    """Return how many columns of row numbers from pandas or R precede a column of unique names."""
    for count, (heading, column) in enumerate(zip(table.header, table.columns, strict=True)):
        if table.is_sparse or len(column.values) < len(table):
            break
        if not (_INDEX_HEADING.fullmatch(heading) and are_integers(column.values)):
            is_names = count and all(v and get_cell_type(v) == "text" for v in column.values)
            return count if is_names and count + 1 < len(table.columns) else 0
    return 0


def _lacks_id_column(table: RawTable) -> bool:
    """Whether the first column holds yes/no values like the others."""
    if not table.columns or not table.header[0] or "row" in table.header:
        return False
    values = table.columns[0].values
    is_repeated = len(values) < len(table)
    return is_repeated and all(is_boolean(value) for value in values if value)


def _validate_layout(table: RawTable, source: SourceSpec) -> None:
    if table.is_sparse and len(table.columns) == 3:
        for key in filter(source.is_set, ("layout", "where", "lookup", "id", "ignore")):
            message = f"The matrix in {table.entry.title} has no named columns. Remove `{key}`."
            raise MrbfaError(make_key_problem("inapplicable_key", message, key))
    elif source.layout == "baskets" and not table.is_sparse:
        message = "The layout `baskets` is for text files and sheets. Use `layout: pairs`."
        raise MrbfaError(make_value_problem("inapplicable_layout", message, "layout"))
