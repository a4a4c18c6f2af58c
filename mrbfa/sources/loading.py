"""Reading a table or a relation of the spec into a Context."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
from scipy.sparse import eye_array, hstack

from mrbfa.core.context import Context, Names, Side
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.error_collection import run_collecting_errors
from mrbfa.core.errors import MrbfaError, make_error, make_value_problem, prefix_error_keys
from mrbfa.core.formatting import format_names
from mrbfa.core.progress import ProgressCallback, ignore_progress, scale_progress
from mrbfa.sources.detection import read_source_table
from mrbfa.sources.fitted_scales import FittedScales
from mrbfa.sources.layouts.cross import read_cross
from mrbfa.sources.layouts.groupings import attach_groupings
from mrbfa.sources.layouts.pairs import read_pairs, read_sparse
from mrbfa.sources.layouts.records import read_records
from mrbfa.sources.layouts.unknown_cells import concatenate_known_cells
from mrbfa.sources.loaded_source import LoadedSource
from mrbfa.sources.matching import reindex_source
from mrbfa.sources.names import make_distinct_labels, match_names
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.registry import read_raw_table
from mrbfa.sources.stored_reading import adapt_source, record_layout
from mrbfa.sources.transforms.filters import filter_rows, list_filtered_names
from mrbfa.sources.transforms.lookups import apply_lookup, read_mapping
from mrbfa.sources.transforms.notations import convert_notations
from mrbfa.spec.model import RelationSpec, TableSpec
from mrbfa.spec.source import LookupSpec, OriginSpec, SourceSpec


def read_table(
    table: TableSpec,
    base_directory: Path,
    progress: ProgressCallback = ignore_progress,
    stored: FittedScales | None = None,
) -> LoadedSource:
    """Read `table` with its `also` sources and labels.

    Args:
        table: The table's spec.
        base_directory: The directory that relative paths start from.
        progress: Receives the completed fraction.
        stored: The `LoadedSource.scales` of an earlier reading, to apply and not fit again.

    Raises:
        MrbfaError: With the errors of all sources, at key paths relative to `table`.
    """
    sources = (table, *table.also)

    def read_source(index: int) -> LoadedSource:
        with prefix_error_keys(*(("also", index - 1) if index else ())):
            return _read_source(
                sources[index],
                base_directory,
                scale_progress(progress, index / len(sources), (index + 1) / len(sources)),
                stored=stored,
            )

    loaded, *extras = run_collecting_errors(partial(read_source, i) for i in range(len(sources)))
    for index, (source, extra) in enumerate(zip(table.also, extras, strict=True)):
        with prefix_error_keys("also", index):
            loaded = _append_attributes(loaded, extra, source)
    return _apply_labels(replace(loaded, source_map=None), table, base_directory)


def read_relation(
    relation: RelationSpec, base_directory: Path, progress: ProgressCallback = ignore_progress
) -> LoadedSource:
    """Read `relation` under its own names, for `align_relation`. See `read_table` for the rest."""
    if relation.among == "listed":
        return _read_source(relation, base_directory, progress, track_known=True)
    # Every pair that is not a yes is a no, so no blank is unknown.
    loaded = _read_source(relation, base_directory, progress, stored=FittedScales())
    return replace(loaded, context=replace(loaded.context, known=None))


def make_identity_table(
    table: TableSpec, name_lists: Sequence[Names], base_directory: Path
) -> LoadedSource:
    """Return a sourceless `table`: each name in `name_lists` is an object and its one attribute.

    The files of its labels are relative to `base_directory`.
    """
    names: Names = ()
    for new_names in name_lists:
        names += tuple(compress(new_names, match_names(new_names, names) < 0))
    identity = eye_array(len(names), dtype=bool, format="csr")
    loaded = _apply_labels(LoadedSource(Context(names, names, identity)), table, base_directory)
    # Both axes have the same names, so the labels of one apply to the other.
    objects, attributes = loaded.context.object_labels, loaded.context.attribute_labels
    context = replace(
        loaded.context, object_labels=objects or attributes, attribute_labels=attributes or objects
    )
    return replace(loaded, context=context)


def list_origins(source: SourceSpec) -> list[OriginSpec]:
    """Return every file and database table that the table or relation `source` reads."""
    origins: list[OriginSpec] = [source] if source.file or source.database else []
    origins += [_inherit_database(lookup, source) for lookup in source.lookup.values()]
    if isinstance(source, TableSpec):
        origins += [origin for extra in source.also for origin in list_origins(extra)]
        origins += [_inherit_database(lookup, source) for _, lookup in source.labels if lookup]
    return origins


def _inherit_database(lookup: LookupSpec, source: SourceSpec) -> LookupSpec:
    if lookup.file or lookup.database:
        return lookup
    return lookup.model_copy(update={"database": source.database})


def _read_source(
    source: SourceSpec,
    base_directory: Path,
    progress: ProgressCallback,
    track_known: bool = False,
    stored: FittedScales | None = None,
) -> LoadedSource:
    table, source = read_source_table(source, base_directory, progress)
    loaded = build_source(table, source, base_directory, track_known, stored)
    progress(1.0)
    return loaded


def build_source(
    table: RawTable,
    source: SourceSpec,
    base_directory: Path,
    track_known: bool = False,
    stored: FittedScales | None = None,
    is_partition: bool = False,
) -> LoadedSource:
    """Apply the lookups, `where` and layout of `source` to its raw `table`.

    Lookup files are relative to `base_directory`. With `track_known`, only listed pairs are known.
    `stored` is as in `read_table`. With `is_partition`, `table` is one file of many, so it may
    have no matching row and no one.
    """
    lookup_tables = []
    for heading, lookup in source.lookup.items():
        with prefix_error_keys("lookup", heading):
            mapping, lookup_table = _read_lookup(lookup, source, base_directory, "lookup")
        table = apply_lookup(table, source, heading, mapping, lookup_table.entry.title)
        lookup_tables.append(lookup_table)
    if stored and not isinstance(source, RelationSpec):
        table, source = adapt_source(table, source, stored)
    table = convert_notations(table, source)
    unfiltered, table = table, filter_rows(table, source, allow_empty=is_partition)
    if table.is_sparse:
        loaded = read_sparse(table, source, track_known)
    elif source.layout == "pairs":
        loaded = read_pairs(table, source, track_known, is_partition)
    elif source.layout == "records":
        loaded = read_records(table, source, stored)
    else:
        loaded = read_cross(table, source, track_known, stored)
    loaded = replace(loaded, scales=record_layout(loaded.scales, table, source))
    if isinstance(source, TableSpec):
        loaded = replace(loaded, context=attach_groupings(loaded, table, source))
    ledger = replace(
        loaded.ledger,
        diagnostics=(
            *table.diagnostics,
            *(() if is_partition else diagnose_ones(loaded, track_known)),
            *loaded.ledger.diagnostics,
        ),
        filtered_names=list_filtered_names(unfiltered, table, source),
    )
    return _record_lookups(replace(loaded, ledger=ledger, digests=table.digests), lookup_tables)


def diagnose_ones(loaded: LoadedSource, track_known: bool) -> list[Diagnostic]:
    """Return a note if `loaded` has no one or, with `track_known`, no listed zero."""
    context, parameters = loaded.context, {"source": loaded.ledger.entries[0].title}
    if not context.ones:
        return [Diagnostic("no_ones", parameters)]
    listed = context.listed if track_known else None
    if listed is not None and listed.nnz == context.ones and context.steps == 1:
        return [Diagnostic("no_listed_zeros", parameters)]
    return []


def _read_lookup(
    lookup: LookupSpec, source: SourceSpec, base_directory: Path, role: str
) -> tuple[dict[str, str], RawTable]:
    table = read_raw_table(_inherit_database(lookup, source), base_directory)
    return read_mapping(table.update_entry(role=role), lookup)


def _record_lookups(loaded: LoadedSource, tables: Sequence[RawTable]) -> LoadedSource:
    """Add the lookup `tables` to the ledger and digests."""
    entries = (*loaded.ledger.entries, *(table.entry for table in tables))
    digests = {name: digest for table in tables for name, digest in table.digests.items()}
    ledger = replace(loaded.ledger, entries=entries)
    loaded = replace(loaded, ledger=ledger, digests=loaded.digests | digests)
    return loaded.add_diagnostics(*(item for table in tables for item in table.diagnostics))


def _append_attributes(
    loaded: LoadedSource, extra: LoadedSource, source: SourceSpec
) -> LoadedSource:
    """Add the attributes of `extra`, which was read from the `also` entry `source`."""
    left, right = loaded.context, extra.context
    definitions = None
    if left.attribute_definitions or right.attribute_definitions:
        definitions = tuple(
            context.get_attribute(i) for context in (left, right) for i in range(context.shape[1])
        )
    owners = ["the table's objects"] * 2
    extra = reindex_source(extra, source, left.objects, right.attributes, owners)
    right = extra.context
    is_duplicate = match_names(right.attributes, left.attributes) >= 0
    if duplicates := tuple(compress(right.attributes, is_duplicate)):
        raise make_error(
            "duplicate_attribute",
            f"The table already has {format_names(duplicates)}. Give the attributes of the `also` "
            "source other names, as `layout: records` with `as` does.",
        )
    grades = _merge_grades(left, right)
    blocks = [left.incidence, right.incidence]
    if len(grades) > 2:  # a yes is the highest grade
        top_level = np.uint8(len(grades) - 1)
        blocks = [block * top_level if block.dtype == bool else block for block in blocks]
    context = replace(
        left,
        attributes=left.attributes + right.attributes,
        incidence=hstack(blocks, format="csr"),
        grades=grades,
        known=concatenate_known_cells(left, right),
        attribute_definitions=definitions,
    )
    entry, *lookup_entries = extra.ledger.entries
    ledger = replace(
        loaded.ledger,
        entries=(*loaded.ledger.entries, replace(entry, role="also"), *lookup_entries),
        diagnostics=loaded.ledger.diagnostics + extra.ledger.diagnostics,
        filtered_names=loaded.ledger.filtered_names + extra.ledger.filtered_names,
    )
    scales = FittedScales.merge([loaded.scales, extra.scales])
    return LoadedSource(context, ledger, loaded.digests | extra.digests, scales=scales)


def _merge_grades(left: Context, right: Context) -> Names:
    graded = [context.grades for context in (left, right) if context.steps > 1]
    if len(set(graded)) > 1:
        message = (
            f"A table has one list of `grades`, but its sources have {format_names(graded[0], 12)} "
            f"and {format_names(graded[1], 12)}. Give both the same list."
        )
        raise MrbfaError(make_value_problem("conflicting_grades", message, "grades"))
    return graded[0] if graded else left.grades if left.grades == right.grades else ()


def _apply_labels(loaded: LoadedSource, table: TableSpec, base_directory: Path) -> LoadedSource:
    lookups: dict[Side, LookupSpec | None] = {
        "object": table.labels.objects,
        "attribute": table.labels.attributes,
    }
    for side, lookup in lookups.items():
        if lookup is not None:
            with prefix_error_keys("labels", f"{side}s"):
                mapping, lookup_table = _read_lookup(lookup, table, base_directory, "labels")
                loaded = _label_side(loaded, side, mapping, lookup_table)
    return loaded


def _label_side(
    loaded: LoadedSource, side: Side, mapping: dict[str, str], lookup_table: RawTable
) -> LoadedSource:
    names, keys = loaded.context.get_names(side), tuple(mapping)
    indices = match_names(names, keys).tolist()
    if names and max(indices) < 0:
        message = (
            f"The `key` column holds none of the table's {side}s, such as "
            f"{format_names(names, 3)}. Name the column that does."
        )
        raise MrbfaError(make_value_problem("no_matching_labels", message, "key"))
    labels = make_distinct_labels(names, [mapping[keys[i]] if i >= 0 else "" for i in indices])
    # The attributes of a table with no source are its objects.
    if names == loaded.context.objects:
        used = set(indices)
        unused = {key: mapping[key] for i, key in enumerate(keys) if i not in used}
        loaded = replace(loaded, ledger=replace(loaded.ledger, unused_labels=unused))
    if side == "object":
        loaded = replace(loaded, context=replace(loaded.context, object_labels=labels))
    else:
        loaded = replace(loaded, context=replace(loaded.context, attribute_labels=labels))
    loaded = _record_lookups(loaded, [lookup_table])
    if count := indices.count(-1):
        parameters = {"source": lookup_table.entry.title, "count": count, "side": side}
        return loaded.add_diagnostics(Diagnostic("missing_labels", parameters))
    return loaded
