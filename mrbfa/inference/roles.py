"""Classification of input tables, and detection of their ids and references."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from mrbfa.inference.answer_orders import find_answer_order
from mrbfa.inference.column_profile import ColumnProfile, collect_numbers
from mrbfa.inference.headings import is_placeholder_heading
from mrbfa.inference.input_table import InputTable
from mrbfa.inference.list_columns import detect_list_column
from mrbfa.inference.name_sets import NameSet
from mrbfa.inference.pair_selection import Pair, select_pair
from mrbfa.inference.scales import guess_nominal, guess_scale

MIN_COUNT_MATRIX_COLUMNS = 8  # sparse numeric columns that make a cross table of counts

_LABEL_WORDS = ("name", "names", "title", "label", "surname")

# `labels` maps ids to names. `events`, such as invoices, map ids to the objects of another table.
type Role = Literal["cross", "pairs", "records", "labels", "events"]


@dataclass(eq=False)
class TableProfile:
    """What drafting has inferred about one input table.

    Attributes:
        table: The input table.
        role: How the spec uses it.
        id_column: The column that identifies its rows.
        pair: For a pair list, the two columns of names.
        references: For each column that holds ids of a table, that table.
    """

    table: InputTable
    role: Role = "records"
    id_column: ColumnProfile | None = None
    pair: Pair = ()
    references: dict[ColumnProfile, TableProfile] = field(default_factory=dict)

    @cached_property
    def row_names(self) -> NameSet:
        """The ids of the rows. Empty if there is no id column."""
        if self.table.raw_table.is_sparse:
            return NameSet(self.table.raw_table.columns[0].values)
        return NameSet.from_column(self.table, self.id_column) if self.id_column else NameSet(())

    @cached_property
    def column_names(self) -> NameSet:
        """The attribute names, if the table is read as a cross table."""
        raw_table = self.table.raw_table
        if raw_table.is_sparse:
            return NameSet(raw_table.columns[1].values)
        return NameSet(raw_table.header[1:], is_reference=True)

    @property
    def data_columns(self) -> list[ColumnProfile]:
        """The columns other than `id_column`, `pair` and row numbers."""
        excluded, first = (self.id_column, *self.pair), self.table.columns[0]
        if self.id_column and first.is_unique and is_placeholder_heading(first.heading):
            excluded += (first,)
        return [column for column in self.table.columns if column not in excluded]

    @property
    def display_column(self) -> ColumnProfile | None:
        """The column with readable names for the rows."""
        candidates = (
            column
            for column in self.data_columns
            if column.distinct_count >= 0.7 * column.row_count
            and column.data_type == "text"
            and (len(self.table.columns) == 2 or _holds_labels(column))
            and column not in self.references
            and not (len(self.table.columns) == 2 and detect_list_column(column))
        )
        return max(candidates, key=lambda column: column.distinct_count, default=None)

    @property
    def has_attributes(self) -> bool:
        """True if any column can be scaled to attributes."""
        display_column = self.display_column
        return any(
            (guess_nominal if column in self.references else guess_scale)(column).rule
            for column in self.data_columns
            if column is not display_column
        )


def classify_tables(tables: Sequence[InputTable]) -> list[TableProfile]:
    """Return the profile of each of `tables`, with its role, id column and references."""
    profiles = [TableProfile(table, id_column=_find_id_column(table, tables)) for table in tables]
    for profile in profiles:
        if _is_cross_table(profile, profiles):
            profile.role = "cross"
        else:
            profile.references = _find_references(profile, profiles)
    for profile in profiles:
        if profile.role == "records" and profile.id_column and not profile.has_attributes:
            profile.role = "labels"
    for profile in profiles:
        may_hold_pairs = profile.role != "cross" and not profile.table.is_records
        if may_hold_pairs and (pair := _find_pair(profile, profiles)):
            profile.role, profile.pair = "pairs", pair
    for profile in profiles:
        if _is_event_table(profile, profiles):
            profile.role = "events"
    return profiles


def _holds_labels(column: ColumnProfile) -> bool:
    """Without a heading, names and titles are the text that has spaces."""
    if is_placeholder_heading(column.heading):
        return 2 * sum(" " in value for value in column.counts) > column.distinct_count
    return column.has_heading_word(_LABEL_WORDS)


def _find_id_column(table: InputTable, tables: Sequence[InputTable]) -> ColumnProfile | None:
    """Return a unique column, preferring one that other tables refer to."""
    if table.raw_table.is_sparse:
        return None
    first = table.columns[0]
    if table.is_records:
        return first
    # A lookup ignores `where`, so other columns may repeat in the rows that it leaves out.
    columns = [first] if "where" in table.guesses else table.columns
    unique = [column for column in columns if column.is_unique]
    if keys := table.declared_keys:
        return next((column for column in unique if column.heading == keys.primary), None)
    unique = [column for column in unique if column.can_identify or column is first]
    foreign_names = [
        NameSet.from_column(other, column)
        for other in (tables if len(unique) > 1 else ())
        if other is not table and not other.raw_table.is_sparse
        for column in other.columns
        if column.can_identify and (column is other.columns[0] or not column.is_unique)
    ]
    name_sets = {column: NameSet.from_column(table, column) for column in unique}
    referenced = [
        column
        for column in unique
        if any(names.score_match(name_sets[column]) for names in foreign_names)
    ]
    likely = [
        column
        for column in unique
        if column.has_id_heading or (column is first and column.data_type != "date")
    ]
    candidates = [column for column in referenced if column in likely] or referenced or likely
    # Row numbers that a program wrote identify nothing in another file.
    return min(candidates, key=lambda column: is_placeholder_heading(column.heading), default=None)


def _is_cross_table(profile: TableProfile, profiles: Sequence[TableProfile]) -> bool:
    table = profile.table
    if table.raw_table.is_sparse:
        return True
    headings, columns = table.raw_table.header[1:], table.columns[1:]
    has_unique_headings = all(headings) and len(set(headings)) == len(headings) > 0
    if table.declared_keys or table.is_records or not has_unique_headings:
        return False
    if profile.id_column is not table.columns[0] or any(column.missing_codes for column in columns):
        return False
    data_types = {column.data_type for column in columns} - {"empty"}
    values = {value for column in columns for value in column.counts}
    if data_types == {"boolean"} or (len(columns) > 2 and find_answer_order(values)):
        return True
    if not data_types <= {"boolean", "integer", "number"} or collect_numbers(columns) is None:
        return False
    # A codebook lists the headings of records too, but has only names and descriptions.
    is_wide = len(columns) >= MIN_COUNT_MATRIX_COLUMNS
    others = (item for item in profiles if item is not profile and (is_wide or item.has_attributes))
    if any(profile.column_names.score_match(other.row_names) for other in others):
        return True
    nonzero_count = sum(column.known_count - column.zero_count for column in columns)
    is_sparse = 2 * nonzero_count < len(columns) * len(table.raw_table)
    return is_wide and is_sparse and not _has_measurements(columns)


def _has_measurements(columns: Sequence[ColumnProfile]) -> bool:
    """Return True for numeric `columns` that are sparse only because many are 0/1 indicators."""
    if any(value.startswith("-") for column in columns for value in column.counts if value != "-"):
        return True
    has_indicators = 2 * sum(column.data_type == "boolean" for column in columns) > len(columns)
    return has_indicators and any(
        column.data_type != "boolean" and column.is_complete and not column.zero_count
        for column in columns
    )


def _find_references(
    profile: TableProfile, profiles: Sequence[TableProfile]
) -> dict[ColumnProfile, TableProfile]:
    candidates = [(other, other.row_names) for other in profiles if other.id_column]
    return {
        column: target
        for column in profile.data_columns
        if (column.can_identify or profile.table.declared_keys)
        # A unique name column that another table also has is not a reference.
        and (column.has_id_heading or not column.is_unique)
        and (target := NameSet.from_column(profile.table, column).find_best_match(candidates))
        and not (target is profile and column.is_unique)
    }


def _find_pair(profile: TableProfile, profiles: Sequence[TableProfile]) -> Pair:
    """Return the two columns of names if `profile` is a pair list, and otherwise ()."""
    columns, targets = profile.table.columns, profile.references.values()
    if profile.id_column:
        if len(columns) == 2 and any(target.role != "labels" for target in targets):
            return columns if profile not in targets else ()
        if profile.display_column or _list_referrers(profile, profiles):
            return ()
    labels = [column for column, target in profile.references.items() if target.role == "labels"]
    return select_pair(profile.data_columns, profile.references, labels, bool(profile.id_column))


def _is_event_table(profile: TableProfile, profiles: Sequence[TableProfile]) -> bool:
    referrers = _list_referrers(profile, profiles)
    return (
        profile.role in ("records", "labels")
        and bool(referrers)
        and all(referrer.role == "pairs" for referrer in referrers)
        and not profile.display_column
        and (
            profile.role == "labels"
            or any(column.data_type == "date" for column in profile.data_columns)
        )
        and any(
            target.role != "labels" and target is not profile
            for target in profile.references.values()
        )
    )


def _list_referrers(profile: TableProfile, profiles: Sequence[TableProfile]) -> list[TableProfile]:
    return [other for other in profiles if profile in other.references.values()]
