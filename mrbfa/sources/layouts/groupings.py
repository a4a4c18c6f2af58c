"""`adjust_for` and `cluster_by`: the columns that group a table's objects."""

from dataclasses import replace

import numpy as np

from mrbfa.core.arrays import IndexArray
from mrbfa.core.context import Context
from mrbfa.core.errors import KeyPath, MrbfaError, make_value_problem, prefix_error_keys
from mrbfa.core.sparse import get_row
from mrbfa.sources.columns import IntArray
from mrbfa.sources.layouts.axes import find_id_column
from mrbfa.sources.layouts.scales import apply_scale
from mrbfa.sources.loaded_source import LoadedSource
from mrbfa.sources.locations import quote_cell
from mrbfa.sources.names import match_names, normalize_decimal
from mrbfa.sources.parsing.cell_values import find_missing_values
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.model import TableSpec
from mrbfa.spec.source import SourceSpec

_NO_VALUE = -1


def list_grouping_columns(source: SourceSpec) -> list[tuple[str, KeyPath]]:
    """Return each heading in the `adjust_for` and `cluster_by` of `source`, with its key path."""
    if not isinstance(source, TableSpec):
        return []
    columns: list[tuple[str, KeyPath]] = [
        (heading, ("adjust_for", index)) for index, heading in enumerate(source.adjust_for)
    ]
    return [*columns, (source.cluster_by, ("cluster_by",))] if source.cluster_by else columns


def attach_groupings(loaded: LoadedSource, table: RawTable, source: TableSpec) -> Context:
    """Return the context of `loaded` with the strata and clusters that `source` reads in `table`.

    Objects with no `adjust_for` value form one stratum. One with no `cluster_by` value is a
    cluster of its own.

    Raises:
        MrbfaError: If a column is absent, an object has two values, or the groups allow no test.
    """
    context, columns = loaded.context, list_grouping_columns(source)
    if not columns:
        return context
    row_objects = _find_row_objects(context, table, source)
    codes = []
    for heading, key in columns:
        with prefix_error_keys(*key):
            index = table.find_column(heading)
        row_codes = _encode_rows(table, index, source)
        codes.append(_encode_objects(context, table, index, row_objects, row_codes))
    if source.cluster_by:
        values = codes.pop()
        own_clusters = _NO_VALUE - np.arange(len(values))
        clusters = _number_groups([np.where(values == _NO_VALUE, own_clusters, values)])
        if len(clusters) > 1 and not clusters.any():
            message = (
                f"All objects have the same `cluster_by` value in '{source.cluster_by}', so there "
                "is nothing independent to compare. Name another column, or remove the key."
            )
            raise MrbfaError(make_value_problem("single_cluster", message, "cluster_by"))
        context = replace(context, clusters=clusters)
    if codes:
        strata = _number_groups(codes)
        lone_count = int((np.bincount(strata) == 1).sum())
        if 2 * lone_count > len(strata):
            message = (
                f"Under `adjust_for`, {lone_count:,} of {len(strata):,} objects share their values "
                "with no other, so they cannot be compared. List fewer columns, or give a numeric "
                "one `scale: bins` under `columns`."
            )
            raise MrbfaError(make_value_problem("too_many_strata", message, "adjust_for"))
        context = replace(context, strata=strata)
    return context


def _find_row_objects(context: Context, table: RawTable, source: TableSpec) -> IntArray:
    """Return the object index of each row of `table`, or -1 for a row that names none."""
    if source.layout == "pairs":
        index = table.find_column(source.pair[0], "pair", 0) if source.pair else 0
    elif (id_index := find_id_column(table, source)) is None:
        return np.arange(len(table))
    else:
        index = id_index
    column = table.columns[index]
    indices = match_names(column.values, context.objects)
    if source.case == "fold":
        by_folded_name = {name.casefold(): i for i, name in enumerate(context.objects)}
        indices = np.array([by_folded_name.get(value.casefold(), -1) for value in column.values])
    return indices[column.codes]


def _encode_rows(table: RawTable, index: int, source: TableSpec) -> IntArray:
    """Return a code per row for column `index`. Its scale, if any, says which values are equal."""
    column = table.columns[index]
    for heading, spec in source.columns.items():
        if spec.scale != "list" and table.find_column(heading) == index:
            scaled = apply_scale(table, source, heading)
            # Rows with one value have the same attributes, so one row per value is compared.
            examples = scaled.matrix[column.find_first_rows()]
            patterns = [
                get_row(examples, row)[0].tobytes().hex() for row in range(len(column.values))
            ]
            codes = column.rename_values(patterns).codes.astype(np.int64)
            return np.where(scaled.is_unknown, _NO_VALUE, codes)
    table.reject_error_values([index], source.missing)
    null_values = find_missing_values(column.values, source) | {""}
    fold_case = str if source.case == "keep" else str.casefold
    keys = column.rename_values([fold_case(normalize_decimal(value)) for value in column.values])
    return np.where(column.is_in(null_values), _NO_VALUE, keys.codes.astype(np.int64))


def _encode_objects(
    context: Context, table: RawTable, index: int, row_objects: IntArray, row_codes: IntArray
) -> IntArray:
    rows = np.flatnonzero((row_objects >= 0) & (row_codes != _NO_VALUE))
    codes = np.full(len(context.objects), _NO_VALUE)
    codes[row_objects[rows][::-1]] = row_codes[rows][::-1]  # the first row wins
    table.location.raise_errors(
        table.make_cell_error(
            "conflicting_values",
            f"The object {quote_cell(context.objects[row_objects[row]])} has more than one value "
            f"in the column {quote_cell(table.header[index])}. `adjust_for` and `cluster_by` need "
            "one value per object.",
            row,
            index,
        )
        for row in rows[codes[row_objects[rows]] != row_codes[rows]].tolist()
    )
    return codes


def _number_groups(columns: list[IntArray]) -> IndexArray:
    """Number the distinct rows of `columns` from 0."""
    groups = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, codes = np.unique(column, return_inverse=True)
        groups = np.unique(groups * len(values) + codes, return_inverse=True)[1]
    return groups.astype(np.int32)
