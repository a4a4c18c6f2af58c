"""Reads new data in the terms of a stored model: the same key columns and attributes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.sparse import csr_array, hstack

from mrbfa.core.arrays import BoolArray, Int64Array
from mrbfa.core.attribute import Attribute
from mrbfa.core.context import Context, Names
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.errors import make_error
from mrbfa.core.formatting import format_names
from mrbfa.core.known_cells import KnownCells
from mrbfa.core.names import NameIndex, normalize_name
from mrbfa.sources.fitted_scales import FittedScales
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.model import TableSpec
from mrbfa.spec.source import SourceSpec


def record_layout(scales: FittedScales, table: RawTable, source: SourceSpec) -> FittedScales:
    """Return `scales` with what `adapt_source` needs to know of `table` and its `source`."""
    names = (spec.short_name or heading for heading, spec in source.columns.items())
    return replace(
        scales,
        columns=tuple(map(normalize_name, names)),
        key_headings=() if table.is_sparse else tuple(table.header[:2]),
        is_grid=not table.is_sparse and source.layout in ("cross", "records"),
    )


def adapt_source(
    table: RawTable, source: SourceSpec, stored: FittedScales
) -> tuple[RawTable, SourceSpec]:
    """Return `table` with notes, and `source` as it applies to the header of `table`.

    The columns that `stored` took by position are found by name, and absent ones are left out.
    """
    if table.is_sparse:
        return table, source

    def is_present(heading: str) -> bool:
        return bool(table.match_heading(heading))

    changes: dict[str, object] = {}
    key_headings = stored.key_headings[: 2 if source.layout == "pairs" else 1]
    if (
        key_headings
        and isinstance(source, TableSpec)
        and all(heading and is_present(heading) for heading in key_headings)
    ):
        if source.layout == "pairs":
            changes["pair"] = source.pair or key_headings
        else:
            changes["id"] = source.id or key_headings[0]
    # With no column left, the usual error names them all.
    if columns := {key: value for key, value in source.columns.items() if is_present(key)}:
        changes["columns"] = columns
    changes["where"] = {key: value for key, value in source.where.items() if is_present(key)}
    changes["ignore"] = tuple(filter(is_present, source.ignore))
    if source.display and not is_present(source.display):
        changes["display"] = None
    adapted = source.model_copy(update=changes)
    for code, key in (("stored_columns_absent", "columns"), ("stored_filter_absent", "where")):
        if absent := tuple(
            name for name in getattr(source, key) if name not in getattr(adapted, key)
        ):
            diagnostics = (*table.diagnostics, Diagnostic(code, {"columns": absent}))
            table = replace(table, diagnostics=diagnostics)
    return table, adapted


def match_attributes(stored: Names, attributes: Names, ignores_case: bool) -> Int64Array:
    """Return the index in `attributes` of each of the `stored` names, or -1.

    With `ignores_case`, an attribute that no name matches exactly may differ in spaces and case.
    """
    indices = {name: index for index, name in enumerate(attributes)}
    matches = np.array([indices.pop(name, -1) for name in stored], np.int64)
    if ignores_case and indices:
        spare_indices, name_index = list(indices.values()), NameIndex(list(indices))
        for position in np.flatnonzero(matches < 0).tolist():
            if len(candidates := name_index.find_all(stored[position])) == 1:
                matches[position], spare_indices[candidates[0]] = spare_indices[candidates[0]], -1
    return matches


def check_overlap(stored: Names, attributes: Names, matches: Int64Array) -> None:
    """Raise `MrbfaError` if `matches` finds none of the `stored` names among `attributes`."""
    if stored and attributes and (matches < 0).all():
        message = (
            f"The data has none of the model's attributes: it has {format_names(attributes)}, and "
            f"the model has {format_names(stored)}. Check that it is the same kind of table."
        )
        raise make_error("model_attributes_absent", message)


def diagnose_attributes(
    context: Context,
    stored: Names,
    matches: Int64Array,
    *,
    lists_absent: bool = True,
    lists_unseen: bool = True,
) -> Iterator[Diagnostic]:
    """Yield notes on the `stored` names with no `matches` in `context`, and on the reverse."""
    if lists_absent and (absent := tuple(compress(stored, matches < 0))):
        yield Diagnostic("stored_columns_absent", {"columns": absent})
    if lists_unseen and len(unseen := np.setdiff1d(np.arange(context.shape[1]), matches)):
        names = tuple(context.attributes[index] for index in unseen.tolist())
        object_count = int(np.count_nonzero(np.diff(context.incidence[:, unseen].indptr)))
        yield Diagnostic("unseen_attributes", {"attributes": names, "object_count": object_count})


def align_context(
    context: Context,
    attributes: Names,
    definitions: tuple[Attribute, ...],
    matches: Int64Array,
    is_unknown: BoolArray,
) -> Context:
    """Return `context` with the stored `attributes` first, and then its other attributes.

    Args:
        context: The new data.
        attributes: The s stored attribute names.
        definitions: Their structure.
        matches: The (s,) column of each in `context`, or -1.
        is_unknown: (s,). For one with no match, whether it is unknown and not a no. If `context`
            has other values of its source column, it is unknown exactly where those are.
    """
    row_count, column_count = context.shape
    others = np.setdiff1d(np.arange(column_count), matches)
    columns = np.concatenate([matches, others])
    if np.array_equal(columns, np.arange(column_count)):
        return replace(context, attributes=attributes + context.attributes[len(attributes) :])
    names = attributes + tuple(context.attributes[index] for index in others.tolist())
    all_definitions = tuple(
        context.get_attribute(column) if column >= 0 else definitions[position]
        for position, column in enumerate(columns.tolist())
    )
    labels = context.attribute_labels and tuple(
        context.get_labels("attribute")[column] if column >= 0 else name
        for name, column in zip(names, columns.tolist(), strict=True)
    )
    # The index -1 selects an appended empty column.
    padded = context.incidence.copy()
    padded.resize(row_count, column_count + 1)
    return replace(
        context,
        attributes=names,
        incidence=padded[:, columns].sorted_indices(),
        known=_align_known_cells(context, all_definitions, columns, is_unknown),
        attribute_labels=labels,
        attribute_definitions=all_definitions
        if any(item.operator for item in all_definitions)
        else None,
    )


def _align_known_cells(
    context: Context, definitions: tuple[Attribute, ...], columns: Int64Array, is_unknown: BoolArray
) -> KnownCells | None:
    row_count, column_count = context.shape
    known = context.known or KnownCells(csr_array(context.shape, dtype=np.bool_), True)
    group_count = known.group_cells.shape[1]
    # Two groups are appended: one that is always known, and one that never is.
    groups = np.append(known.group_indices, group_count)[columns]
    siblings = {
        item.column: known.group_indices[index]
        for index in range(column_count)
        if (item := context.get_attribute(index)).operator
    }
    for position in np.flatnonzero(columns < 0).tolist():
        groups[position] = siblings.get(
            definitions[position].column, group_count + is_unknown[position]
        )
    if context.known is None and groups.max(initial=0) <= group_count:
        return None
    is_stored = np.array([not known.stores_unknown, known.stores_unknown])
    cells = hstack([known.group_cells, csr_array(np.tile(is_stored, (row_count, 1)))], format="csr")
    is_start = np.diff(groups, prepend=-1) != 0
    return KnownCells.from_cells(
        cells[:, groups[is_start]].sorted_indices(),
        are_unknown=known.stores_unknown,
        column_groups=np.cumsum(is_start, dtype=np.int32) - 1,
    )
