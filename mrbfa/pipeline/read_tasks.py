"""The functions of the tasks that derive tables from relations and match names."""

from pathlib import Path

from mrbfa.core.context import Side
from mrbfa.core.progress import ProgressCallback
from mrbfa.sources.loaded_source import LoadedSource
from mrbfa.sources.loading import make_identity_table
from mrbfa.sources.matching import align_relation, make_same_relation
from mrbfa.sources.partitioned.alignment import align_partitioned_relation
from mrbfa.sources.partitioned.reading import PartitionedSource
from mrbfa.spec.model import RelationSpec, TableSpec


def derive_table(
    table: TableSpec,
    base_directory: Path,
    sides: tuple[Side, ...],
    *relations: LoadedSource,
    progress: ProgressCallback,
) -> LoadedSource:
    """Return a `table` with no source, from the names on `sides[i]` of each `relations[i]`."""
    names = [item.context.get_names(side) for side, item in zip(sides, relations, strict=True)]
    return make_identity_table(table, names, base_directory)


def match_relation(
    relation: RelationSpec,
    pairs: LoadedSource,
    source: LoadedSource,
    target: LoadedSource,
    progress: ProgressCallback,
) -> LoadedSource:
    """Return the `pairs` of `relation`, indexed by the names of tables `source` and `target`."""
    (_, source_side), (_, target_side) = relation.endpoints
    source_names = source.context.get_names(source_side)
    return align_relation(pairs, relation, source_names, target.context.get_names(target_side))


def match_partitioned(
    relation: RelationSpec,
    is_induced: bool,
    pairs: PartitionedSource,
    source: LoadedSource,
    target: LoadedSource,
    progress: ProgressCallback,
) -> LoadedSource:
    """Return `match_relation` for many files. `is_induced` keeps the `pairs` in memory."""
    (_, source_side), (_, target_side) = relation.endpoints
    names = source.context.get_names(source_side), target.context.get_names(target_side)
    return align_partitioned_relation(pairs, relation, *names, is_induced, progress)


def match_equal_names(
    sides: tuple[Side, Side], source: LoadedSource, target: LoadedSource, progress: ProgressCallback
) -> LoadedSource:
    """Return the relation that pairs equal names on the `sides` of `source` and `target`."""
    return make_same_relation(
        source.context.get_names(sides[0]), target.context.get_names(sides[1])
    )
