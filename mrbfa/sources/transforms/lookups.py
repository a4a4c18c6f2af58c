"""`lookup` and `labels`: values that are replaced through another source."""

from functools import partial

import numpy as np

from mrbfa.core.error_collection import run_collecting_errors
from mrbfa.sources.loaded_source import NamePositions
from mrbfa.sources.locations import CellError, quote_cell
from mrbfa.sources.matching import make_unknown_names_error
from mrbfa.sources.names import match_names, resolve_case
from mrbfa.sources.parsing.cell_values import find_missing_values
from mrbfa.sources.raw_table import RawTable
from mrbfa.spec.source import LookupSpec, SourceSpec


def read_mapping(table: RawTable, lookup: LookupSpec) -> tuple[dict[str, str], RawTable]:
    """Return `lookup.take` by `lookup.key`, and `table` with its ledger entry completed.

    Raises:
        MrbfaError: If a column is absent or a key has two values.
    """
    key_index, value_index = run_collecting_errors(
        [
            partial(table.find_column, lookup.key, "key"),
            partial(table.find_column, lookup.take, "take"),
        ]
    )
    table.reject_error_values([key_index, value_index])
    table.reject_rounded_ids(key_index)
    keys, values = table.columns[key_index], table.columns[value_index]
    value_codes, is_blank = values.codes[keys.find_first_rows()], keys.is_in([""])
    mapping = {
        key: values.values[code]
        for key, code in zip(keys.values, value_codes.tolist(), strict=True)
        if key
    }

    def make_conflict_error(row: int) -> CellError:
        key = keys.get_value(row)
        message = (
            f"The key {quote_cell(key)} gives both {quote_cell(mapping[key])} and "
            f"{quote_cell(values.get_value(row))}. Choose a `key` column with unique values."
        )
        return table.make_cell_error("conflicting_key", message, row, key_index)

    conflicts = np.flatnonzero((value_codes[keys.codes] != values.codes) & ~is_blank)
    table.location.raise_errors(map(make_conflict_error, conflicts.tolist()))
    blank_count = int(is_blank.sum())
    return mapping, table.update_entry(
        repeated=len(table) - blank_count - len(mapping),
        missing={table.header[key_index]: blank_count} if blank_count else {},
    )


def apply_lookup(
    table: RawTable, source: SourceSpec, heading: str, mapping: dict[str, str], lookup_title: str
) -> RawTable:
    """Return `table` with the column `heading` replaced through `mapping`.

    Raises:
        MrbfaError: If `mapping`, read from `lookup_title`, lacks a value, unless `source` skips it.
    """
    index = table.find_column(heading, "lookup", heading, at_key=True)
    table.reject_error_values([index], source.missing)
    table.reject_rounded_ids(index)
    column, keys = table.columns[index], tuple(mapping)
    if source.case == "fold":
        folded = resolve_case(column.values, "fold", table.location, lambda _: (0, None))
        column = column.rename_values(folded)
    null_values = find_missing_values(column.values, source) | {""}
    matches = list(zip(column.values, match_names(column.values, keys).tolist(), strict=True))
    unknown = [i for i, (value, key) in enumerate(matches) if key < 0 and value not in null_values]
    unknown_names = tuple(column.values[i] for i in unknown)
    if unknown and source.unknown == "error":
        lines = table.line_numbers[column.find_first_rows()[unknown]]
        positions = NamePositions.from_lines(lines, table.field_indices[index])
        owner = f"the keys of {lookup_title}"
        raise make_unknown_names_error(unknown_names, positions, keys, owner, table.location)
    is_unknown = column.is_in(unknown_names)
    values = [
        value if key < 0 or value in null_values else mapping[keys[key]] for value, key in matches
    ]
    table = table.replace_column(index, column.rename_values(values)).take(~is_unknown)
    return table.update_entry(
        unmatched=table.entry.unmatched + int(is_unknown.sum()),
        unmatched_names=table.entry.unmatched_names + unknown_names,
    )
