"""Matching the names of a relation or an `also` source to those of a table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BoolArray
from mrbfa.core.blocks import count_row_entries
from mrbfa.core.context import Context, Names
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.error_collection import run_collecting_errors
from mrbfa.core.errors import MrbfaError
from mrbfa.core.formatting import format_count, format_names
from mrbfa.core.known_cells import KnownCells
from mrbfa.sources.columns import IntArray
from mrbfa.sources.layouts.unknown_cells import reindex_known_rows
from mrbfa.sources.ledger import Ledger
from mrbfa.sources.loaded_source import LoadedSource, NamePositions, SourceMap
from mrbfa.sources.locations import MAX_LISTED_ERRORS, CellError, SourceLocation, quote_cell
from mrbfa.sources.names import make_match_key, match_names, suggest_names
from mrbfa.spec.model import RelationSpec
from mrbfa.spec.source import SourceSpec


def align_relation(
    loaded: LoadedSource, relation: RelationSpec, rows: Names, columns: Names
) -> LoadedSource:
    """Return the `loaded` data of `relation` over its tables' names `rows` and `columns`.

    Raises:
        MrbfaError: If a name is unknown, or the two sides are swapped.
    """
    indices = match_relation_names(loaded, relation, rows, columns)
    return record_unrelated(_reindex_matched(loaded, relation, rows, columns, *indices))


def match_relation_names(
    loaded: LoadedSource, relation: RelationSpec, rows: Names, columns: Names
) -> list[IntArray]:
    """Return, for each axis of `loaded`, each name's index in `rows` or `columns`, or -1.

    The errors are those of `align_relation` for `relation`.
    """
    owners = [f"the {side}s of '{table}'" for table, side in relation.endpoints]
    objects, attributes = loaded.context.objects, loaded.context.attributes
    try:
        return _match_axes(loaded, relation, rows, columns, owners)
    except MrbfaError:
        is_swapped = _share_name(objects, columns) or _share_name(attributes, rows)
        if _share_name(objects, rows) or not is_swapped:
            raise
        raise _get_source_map(loaded).location.make_error(
            "swapped_sides",
            f"The rows name {owners[1]}, not {owners[0]}. Swap `from` and `to`, or the columns in "
            "`pair`, or correct `type`.",
        ) from None


def make_same_relation(rows: Names, columns: Names) -> LoadedSource:
    """Return the relation that pairs each name in `rows` with the same name in `columns`."""
    indices = match_names(rows, columns)
    paired = np.flatnonzero(indices >= 0).astype(np.int32)
    entries = np.ones(len(paired), bool), (paired, indices[paired])
    context = Context(rows, columns, csr_array(entries, shape=(len(rows), len(columns))))
    diagnostics = () if len(paired) else (Diagnostic("no_shared_names"),)
    return record_unrelated(LoadedSource(context, Ledger(diagnostics=diagnostics)))


def reindex_source(
    loaded: LoadedSource, source: SourceSpec, rows: Names, columns: Names, owners: Sequence[str]
) -> LoadedSource:
    """Return `loaded` over the names `rows` and `columns`, under the `unknown` key of `source`.

    `owners` describes `rows` and `columns` in the error for an unknown name.
    """
    indices = _match_axes(loaded, source, rows, columns, owners)
    return _reindex_matched(loaded, source, rows, columns, *indices)


def _match_axes(
    loaded: LoadedSource, source: SourceSpec, rows: Names, columns: Names, owners: Sequence[str]
) -> list[IntArray]:
    context, source_map = loaded.context, _get_source_map(loaded)
    axes = zip(
        (context.objects, context.attributes),
        (source_map.objects, source_map.attributes),
        (rows, columns),
        owners,
        strict=True,
    )
    return run_collecting_errors(
        partial(_match_axis, source, source_map.location, *axis) for axis in axes
    )


def _reindex_matched(
    loaded: LoadedSource,
    source: SourceSpec,
    rows: Names,
    columns: Names,
    row_indices: IntArray,
    column_indices: IntArray,
) -> LoadedSource:
    context, source_map = loaded.context, _get_source_map(loaded)
    is_relation = isinstance(source, RelationSpec)

    def reindex_matrix(matrix: csr_array) -> csr_array:
        matrix = matrix.tocsr()
        # No two names match the same one, so whole rows move, and no entries merge.
        old_rows = np.full(len(rows), matrix.shape[0], np.int32)
        old_rows[row_indices[row_indices >= 0]] = np.flatnonzero(row_indices >= 0)
        if (is_unmatched := column_indices < 0).any():
            matrix = matrix[:, ~is_unmatched]
        new_columns = column_indices[~is_unmatched].astype(np.int32)[matrix.indices]
        starts = np.append(matrix.indptr, matrix.indptr[-1])  # an empty row, for unrelated names
        moved = csr_array((matrix.data, new_columns, starts), (len(starts) - 1, len(columns)))[
            old_rows
        ]
        moved.sort_indices()
        return moved

    known = context.known
    if known is not None and is_relation:
        known = KnownCells.from_cells(reindex_matrix(known.known_matrix), are_unknown=False)
    elif not is_relation:
        # An object that a row-per-object source lacks has no known value in it.
        absent_is_unknown = (
            not source_map.is_pairs and source.layout != "baskets" and not source.rows
        )
        known = reindex_known_rows(context, row_indices, len(rows), absent_is_unknown)
    dropped_count = int((row_indices < 0).sum())
    if source_map.is_pairs and (dropped_count or (column_indices < 0).any()):
        pairs = context.incidence if source_map.pairs is None else source_map.pairs
        dropped_count = pairs.nnz - reindex_matrix(pairs).nnz
    skipped = None
    if isinstance(source, RelationSpec) and source.endpoints[1][1] == "attribute":
        skipped = _select_skipped_pairs(context, rows, row_indices, column_indices < 0)
    return LoadedSource(
        Context(rows, columns, reindex_matrix(context.incidence), context.grades, known),
        record_unmatched(loaded, row_indices, column_indices, dropped_count),
        loaded.digests,
        scales=loaded.scales,
        skipped=skipped,
    )


def record_unmatched(
    loaded: LoadedSource, row_indices: IntArray, column_indices: IntArray, dropped_count: int
) -> Ledger:
    """Return the ledger of `loaded` with `dropped_count` more unmatched rows, and their names.

    Those are the names whose `row_indices` or `column_indices` are -1.
    """
    names = (
        *compress(loaded.context.objects, row_indices < 0),
        *compress(loaded.context.attributes, column_indices < 0),
    )
    entry, *lookup_entries = loaded.ledger.entries
    entry = replace(
        entry,
        unmatched=entry.unmatched + dropped_count,
        unmatched_names=tuple(dict.fromkeys(entry.unmatched_names + names)),
    )
    return replace(loaded.ledger, entries=(entry, *lookup_entries))


def _select_skipped_pairs(
    pairs: Context, rows: Names, row_indices: IntArray, is_skipped: BoolArray
) -> Context | None:
    """Return the columns `is_skipped` of `pairs` over `rows`, or None if there are none."""
    if not (names := tuple(compress(pairs.attributes, is_skipped))):
        return None
    cells = pairs.incidence[row_indices >= 0][:, is_skipped].tocoo()
    entries = cells.data, (row_indices[row_indices >= 0][cells.row], cells.col)
    return Context(rows, names, csr_array(entries, shape=(len(rows), len(names))), pairs.grades)


def make_unknown_names_error(
    names: Names, positions: NamePositions, known: Names, owner: str, location: SourceLocation
) -> MrbfaError:
    """Return the error for `names`, at `positions` of `location`, that are not in `known`.

    `owner` describes `known`. Each of the first few names gets the closest known one.
    """
    errors, listed = [], names[:MAX_LISTED_ERRORS]
    for index, (name, closest) in enumerate(zip(listed, suggest_names(listed, known), strict=True)):
        advice = f"Those are {format_names(known, 3)}."
        advice = f"Did you mean {quote_cell(closest)}?" if closest else advice
        message = f"The name {quote_cell(name)} is not among {owner}. {advice}"
        errors.append(CellError("unknown_name", message, *positions.get_position(index)))
    summary = location.make_error(
        "unknown_name_count",
        f"In all, {format_count(len(names), 'name is', 'names are')} not among {owner}. Correct "
        "the spelling. If they are left out on purpose, as by a `where`, add `unknown: skip` to "
        "drop and list them.",
    )
    return MrbfaError(*location.combine_errors(*errors).problems, *summary.problems)


def _get_source_map(loaded: LoadedSource) -> SourceMap:
    assert loaded.source_map, "a source's names are matched once"
    return loaded.source_map


def _share_name(left: Names, right: Names) -> bool:
    return not set(map(make_match_key, left)).isdisjoint(map(make_match_key, right))


def _match_axis(
    source: SourceSpec,
    location: SourceLocation,
    names: Names,
    positions: NamePositions,
    known: Names,
    owner: str,
) -> IntArray:
    indices = match_names(names, known)
    unknown = np.flatnonzero(indices < 0)
    if names and len(unknown) == len(names) and source.unknown == "skip":
        message = (
            f"No name in the source, such as {quote_cell(names[0])}, is among {owner}, such as "
            f"{format_names(known, 3)}. Check that the right column is read."
        )
        raise location.make_error("no_matching_names", message, *positions.get_position(0))
    if len(unknown) and source.unknown == "error":
        unknown_names = tuple(names[i] for i in unknown.tolist())
        raise make_unknown_names_error(
            unknown_names, positions.take(unknown), known, owner, location
        )
    return indices


def record_unrelated(loaded: LoadedSource) -> LoadedSource:
    """Return the relation `loaded` with the names that are in no pair in its ledger."""
    context = loaded.context
    unrelated = (
        tuple(compress(context.objects, (count_row_entries(context.incidence) == 0).tolist())),
        tuple(compress(context.attributes, (context.column_counts == 0).tolist())),
    )
    return replace(loaded, ledger=replace(loaded.ledger, unrelated=unrelated))
