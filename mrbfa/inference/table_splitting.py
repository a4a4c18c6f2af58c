"""Input tables that hold more than one table's data side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mrbfa.inference.column_profile import ColumnProfile
from mrbfa.inference.headings import get_entity_name, make_unique_name, pluralize_noun
from mrbfa.inference.input_table import InputTable
from mrbfa.inference.roles import MIN_COUNT_MATRIX_COLUMNS, TableProfile, classify_tables
from mrbfa.inference.scales import guess_scale

MIN_ROWS_PER_OBJECT = 2  # below this, a column can determine another by chance

_SITE_VARIABLE_WORDS = ("year", "depth", "elevation", "altitude", "latitude", "longitude", "area")


def split_and_classify(tables: Sequence[InputTable]) -> list[TableProfile]:
    """Return the profiles of `tables`, after each combined table is split into its parts."""
    parts: dict[str, InputTable] = {}
    profiles = classify_tables(tables)
    for profile in profiles:
        split_table = _split_log if profile.role == "pairs" else _split_count_matrix
        for index, part in enumerate(split_table(profile)):
            used_names = [*parts, *(table.name for table in tables)]
            name = make_unique_name(part.name, used_names) if index else part.name
            parts[name] = part if name == part.name else replace(part, name=name)
    return classify_tables(list(parts.values())) if len(parts) > len(tables) else profiles


def _extract_entities(
    table: InputTable, key: ColumnProfile, candidates: Sequence[ColumnProfile]
) -> InputTable | None:
    """Return a table of the values of `key` with those of `candidates` that it determines."""
    name = get_entity_name(key.heading)
    if not name or key.known_count < MIN_ROWS_PER_OBJECT * key.distinct_count:
        return None
    guesses = dict(table.guesses)
    guesses["distinct"] = True, "the file repeats each object, so count it once"
    raw_table = table.select_columns([key, *candidates])
    if not key.is_complete:
        null_values = ["", *key.missing_values]
        raw_table = raw_table.take(~key.cells.is_in(null_values))
        conditions = guesses.get("where", ({}, ""))[0] | {key.heading: {"not": null_values}}
        guesses["where"] = conditions, f"leave out the rows with no {key.heading}"
    rows = InputTable(
        pluralize_noun(name), table.origin, raw_table, guesses, is_records=True, whole=table
    )
    key, *others = rows.columns
    properties = [item for item in others if item.distinct_count > 1 and key.determines(item)]
    first_rows = np.sort(key.cells.find_first_rows())
    entities = replace(rows, raw_table=rows.select_columns([key, *properties]).take(first_rows))
    profile = TableProfile(entities, id_column=entities.columns[0])
    return entities if profile.has_attributes or profile.display_column else None


def _split_log(profile: TableProfile) -> Iterator[InputTable]:
    """Yield the pair list, then a table for each pair column that determines other columns."""
    table, entities, remaining = profile.table, [], profile.data_columns
    for key in profile.pair if remaining and not table.declared_keys else ():
        if key not in profile.references and (entity := _extract_entities(table, key, remaining)):
            entities.append(entity)
            headings = {column.heading for column in entity.columns}
            remaining = [column for column in remaining if column.heading not in headings]
    kept = (profile.id_column, *profile.pair, *remaining)
    columns = [column for column in table.columns if column in kept]
    yield (
        replace(table, raw_table=table.select_columns(columns), whole=table) if entities else table
    )
    yield from entities


def _split_count_matrix(profile: TableProfile) -> Iterator[InputTable]:
    """Yield a matrix of counts, such as species, then the site variables that precede it."""
    table = profile.table
    has_leading_id = profile.id_column is table.columns[0] and not table.declared_keys
    columns = table.columns[1:] if has_leading_id and not table.raw_table.is_sparse else ()
    has_integers = 2 * sum(bool(column.integers) for column in columns) > len(columns)
    start = max(
        (
            index + 1
            for index, column in enumerate(columns)
            if _is_site_variable(column, has_integers)
        ),
        default=0,
    )
    variables, counts = columns[:start], columns[start:]
    zero_count = sum(column.zero_count + column.blank_count for column in counts)
    is_matrix = (
        len(counts) >= max(MIN_COUNT_MATRIX_COLUMNS, len(variables))
        and 2 * zero_count > len(counts) * len(table.raw_table)
        and 2 * sum(column.data_type != "boolean" for column in counts) > len(counts)
        and not any(column.is_rating_item and not column.zero_count for column in counts)
    )
    if not (variables and is_matrix):
        yield table
        return
    reason = "these columns describe the rows, and are not counts"
    guesses = table.guesses | {"ignore": ([column.heading for column in variables], reason)}
    yield replace(
        table, raw_table=table.select_columns([table.columns[0], *counts]), guesses=guesses
    )
    if any(guess_scale(column).rule for column in variables):
        raw_table = table.select_columns([table.columns[0], *variables])
        name = pluralize_noun(get_entity_name(table.columns[0].heading) or "sample")
        yield replace(table, name=name, raw_table=raw_table, is_records=True)


def _is_site_variable(column: ColumnProfile, are_counts_integers: bool) -> bool:
    if column.data_type in ("text", "date") or column.has_heading_word(_SITE_VARIABLE_WORDS):
        return True
    is_measurement = column.data_type == "number" and are_counts_integers and not column.integers
    return is_measurement and 2 * (column.zero_count + column.blank_count) < column.row_count
