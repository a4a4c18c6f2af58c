"""Merging what was read from consecutive files. It is associative, so workers do most of it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, count, repeat
from pathlib import Path
from typing import Any

import numpy as np

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.blocks import write_arrays
from mrbfa.core.context import Names
from mrbfa.core.errors import make_error
from mrbfa.core.formatting import format_count, format_names
from mrbfa.core.redaction import redact_location
from mrbfa.sources.ledger import Ledger, LedgerEntry
from mrbfa.sources.loaded_source import NamePositions
from mrbfa.sources.locations import SourceLocation
from mrbfa.sources.partitioned.shuffle import FilePairs
from mrbfa.spec.model import RelationSpec

_SUMMED_FIELDS = ("title_rows", "rows", "blank", "totals", "filtered", "repeated")


@dataclass(frozen=True, eq=False)
class FileRecord:
    """One file's pairs, first two `headings`, location, ledger and hashes."""

    pairs: FilePairs
    headings: Names
    location: SourceLocation
    ledger: Ledger
    digest: str
    lookup_digests: dict[str, str]


@dataclass(frozen=True, eq=False)
class AxisNames:
    """Distinct names in order of first appearance, with their first cells and numbers of pairs."""

    names: Names
    positions: NamePositions
    pair_counts: Int64Array


@dataclass(frozen=True, eq=False)
class FileGroup:
    """Consecutive files, the names on their two axes, and the names that `where` removed."""

    files: tuple[FileRecord, ...]
    axes: tuple[AxisNames, ...]
    filtered_names: Names


class _NameUnion:
    def __init__(self) -> None:
        self._indices: dict[str, int] = {}
        self._pair_counts = np.zeros(0, np.int64)
        self._positions: list[NamePositions] = []

    def add_names(self, axis: AxisNames) -> IndexArray:
        """Add the names of `axis`, and return their indices in the union."""
        names, old_count = axis.names, len(self._indices)
        indices = np.fromiter(map(self._indices.get, names, repeat(-1)), np.int32, len(names))
        is_new = indices < 0
        self._indices.update(zip(compress(names, is_new.tolist()), count(old_count)))
        indices[is_new] = np.arange(old_count, len(self._indices))
        self._pair_counts = np.pad(self._pair_counts, (0, len(self._indices) - old_count))
        self._pair_counts[indices] += axis.pair_counts
        self._positions.append(axis.positions.take(np.flatnonzero(is_new)))
        return indices

    def build_axis(self) -> AxisNames:
        """Return all names added so far."""
        positions = NamePositions(
            np.concatenate([item.line_numbers for item in self._positions]),
            np.concatenate([item.field_indices for item in self._positions]),
        )
        return AxisNames(tuple(self._indices), positions, self._pair_counts)


def merge_groups(relation: RelationSpec, groups: Iterable[FileGroup], directory: Path) -> FileGroup:
    """Return the `groups` of files of `relation` as one, and write name indices to `directory`.

    Raises:
        MrbfaError: If `relation` reads columns by position, and two files' headings differ.
    """
    unions = _NameUnion(), _NameUnion()
    files: list[FileRecord] = []
    filtered_names: dict[str, None] = {}
    for group in groups:
        _check_headings(relation, (files or group.files)[0], group.files[0])
        rows, columns = (
            write_arrays(directory, union.add_names(axis))
            for union, axis in zip(unions, group.axes, strict=True)
        )
        for file in group.files:
            pairs = FilePairs(file.pairs.block, (*file.pairs.index_paths, (rows, columns)))
            files.append(replace(file, pairs=pairs))
        filtered_names |= dict.fromkeys(group.filtered_names)
    axes = tuple(union.build_axis() for union in unions)
    return FileGroup(tuple(files), axes, tuple(filtered_names))


def _check_headings(relation: RelationSpec, first: FileRecord, other: FileRecord) -> None:
    """Without `pair`, columns are read by position, so another order would swap the sides."""
    expected, actual = ([name.casefold() for name in item.headings] for item in (first, other))
    if not relation.pair and actual != expected:
        message = (
            f"The first two columns are {format_names(other.headings)}, but in "
            f"'{first.ledger.entries[0].source}' they are {format_names(first.headings)}. Name "
            "the columns with `pair`, or exclude the file from the pattern."
        )
        raise make_error("inconsistent_headings", message, other.location.file)


def merge_ledgers(relation: RelationSpec, ledgers: Sequence[Ledger]) -> Ledger:
    """Return one entry for the `ledgers` of the files of `relation`, then those of its lookups."""
    entries = [ledger.entries[0] for ledger in ledgers]
    sums: dict[str, Any] = {name: sum(getattr(e, name) for e in entries) for name in _SUMMED_FIELDS}
    entry = LedgerEntry(
        role="data",
        source=redact_location(relation.file or ""),
        format=", ".join(dict.fromkeys(item.format for item in entries)),
        part=format_count(len(entries), "file"),
        encoding=", ".join(dict.fromkeys(e.encoding for e in entries if e.encoding)) or None,
        separator=_get_shared_value(item.separator for item in entries),
        header_row=_get_shared_value(item.header_row for item in entries),
        missing=dict(sum((Counter(item.missing) for item in entries), Counter[str]())),
        **sums,
    )
    distinct = {repr(item): item for item in chain.from_iterable(x.diagnostics for x in ledgers)}
    diagnostics = tuple(
        item
        for item in distinct.values()
        if item.code != "unused_where_value" or all(item in x.diagnostics for x in ledgers)
    )
    return Ledger(entries=(entry, *ledgers[0].entries[1:]), diagnostics=diagnostics)


def _get_shared_value[T](values: Iterable[T]) -> T | None:
    first, *others = set(values)
    return None if others else first
