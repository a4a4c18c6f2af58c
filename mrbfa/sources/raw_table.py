"""RawTable: what every reader returns, a header over columns of text."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mrbfa.core.arrays import BoolArray
from mrbfa.core.context import Names
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.errors import MrbfaError, Problem
from mrbfa.core.formatting import format_suggestion
from mrbfa.core.names import NameIndex, normalize_name, normalize_names
from mrbfa.sources.columns import IntArray, TextColumn
from mrbfa.sources.ledger import LedgerEntry
from mrbfa.sources.locations import CellError, SourceLocation, quote_cell
from mrbfa.sources.spreadsheet_values import (
    ValueProblem,
    describe_spreadsheet_error,
    find_rounded_ids,
    find_spreadsheet_errors,
)

_MAX_HEADER_HINT_ROWS = 10


@dataclass(frozen=True, eq=False)
class RawTable:
    """A source's rows. Headings and values are normalized, and no row is entirely blank.

    Attributes:
        header: The heading of each column.
        columns: The cells.
        line_numbers: The line or row number of each row in the source.
        location: The source, for error messages.
        entry: The source's ledger entry so far.
        field_indices: The index of each column within a line, or None if it has none.
        is_sparse: True for coordinate form: the columns are object, attribute and perhaps value.
            The values of the first two list all names in order, also those that no row holds.
        row_indices: The index of each row among those read, once some are removed.
        digests: A hash of the rows of a database table, by its ledger title.
        diagnostics: Notes on how the source was read.
        detected_keys: The spec keys that the contents imply: `layout`, `id` and `header`.
    """

    header: Names
    columns: tuple[TextColumn, ...]
    line_numbers: IntArray
    location: SourceLocation
    entry: LedgerEntry
    field_indices: tuple[int | None, ...]
    is_sparse: bool = False
    row_indices: IntArray | None = None
    digests: dict[str, str] = field(default_factory=dict)
    diagnostics: tuple[Diagnostic, ...] = ()
    detected_keys: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_columns(
        cls,
        header: Sequence[str],
        columns: Sequence[TextColumn],
        location: SourceLocation,
        entry: LedgerEntry,
    ) -> Self:
        """Return the table of a columnar source: its `header`, `columns`, `location`, `entry`."""
        row_numbers = np.arange(1, len(columns[0].codes) + 1 if columns else 0, dtype=np.int32)
        fields = (None,) * len(columns)
        table = cls(normalize_names(header), tuple(columns), row_numbers, location, entry, fields)
        return table.drop_blank_rows()

    def __len__(self) -> int:
        return len(self.line_numbers)

    @property
    def is_ordered(self) -> bool:
        """False for a database, whose rows have no order."""
        return self.location.kind != "unordered"

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Return the table of `rows`, given as indices or as a mask."""
        if rows.dtype == bool and rows.all():
            return self
        indices = np.arange(len(self)) if self.row_indices is None else self.row_indices
        return replace(
            self,
            columns=tuple(column.take(rows) for column in self.columns),
            line_numbers=self.line_numbers[rows],
            row_indices=indices[rows],
        )

    def select_columns(self, indices: Sequence[int]) -> Self:
        """Return the table of the columns at `indices`."""
        return replace(
            self,
            header=tuple(self.header[i] for i in indices),
            columns=tuple(self.columns[i] for i in indices),
            field_indices=tuple(self.field_indices[i] for i in indices),
        )

    def get_row(self, row: int) -> list[str]:
        """Return the cells at index `row`."""
        return [column.get_value(row) for column in self.columns]

    def match_rows(self, cells: Sequence[str]) -> BoolArray:
        """Return, for each row, whether it equals `cells`."""
        pairs = list(zip(cells, self.columns, strict=True))
        matches = np.full(len(self), all(cell in column.values for cell, column in pairs))
        for cell, column in pairs if matches.any() else ():
            matches &= column.codes == column.values.index(cell)
        return matches

    def drop_blank_rows(self) -> Self:
        """Return the table without blank rows, with both kinds of row counted in its entry."""
        table = replace(self.take(~self.match_rows([""] * len(self.columns))), row_indices=None)
        return table.update_entry(rows=len(table), blank=len(self) - len(table))

    def update_entry(self, **changes: Any) -> Self:
        """Return the table with the `LedgerEntry` fields in `changes` replaced."""
        return replace(self, entry=replace(self.entry, **changes))

    def add_diagnostic(self, code: str, **parameters: Any) -> Self:
        """Return the table with the note `code`, whose `parameters` gain the `source` title."""
        diagnostic = Diagnostic(code, {"source": self.entry.title, **parameters})
        return replace(self, diagnostics=(*self.diagnostics, diagnostic))

    def replace_column(self, index: int, column: TextColumn) -> Self:
        """Return the table with `column` at `index`."""
        return replace(self, columns=(*self.columns[:index], column, *self.columns[index + 1 :]))

    @cached_property
    def _heading_indexes(self) -> tuple[NameIndex, NameIndex]:
        is_joined = any(item.code == "extra_header_rows" for item in self.diagnostics)
        options = [heading.rpartition(" - ")[2] for heading in self.header] if is_joined else []
        return NameIndex(self.header), NameIndex(options)

    def match_heading(self, heading: str) -> list[int]:
        """Return the columns named `heading` or else, as in a two-row header, "Group - heading"."""
        return self._heading_indexes[0].find_all(heading) or self._heading_indexes[1].find_all(
            heading
        )

    def find_column(self, heading: str, *key: str | int, at_key: bool = False) -> int:
        """Return the index of the column `heading`.

        Raises:
            MrbfaError: If it is repeated, or absent. The latter points at the spec path `key`: at
                the key itself if `at_key`, and otherwise at its value.
        """
        indices = self.match_heading(heading)
        if len(indices) > 1:
            raise self.location.combine_errors(self.make_duplicate_heading_error(indices[1]))
        if indices:
            return indices[0]
        name = normalize_name(heading)
        advice = format_suggestion(name, list(filter(None, self.header)))
        for row, line in enumerate(self.line_numbers[:_MAX_HEADER_HINT_ROWS]):
            if self.entry.header_row and name in self.get_row(row):
                advice = f"Row {line} has it, so add `header: {line}`."
                break
        message = f"The source {self.entry.title} has no column '{heading}'. {advice}"
        raise MrbfaError(Problem("unknown_column", message, key=key, at_key=at_key))

    def make_cell_error(
        self, code: str, message: str, row: int, index: int | None = None
    ) -> CellError:
        """Return the error `code` and `message` at index `row` of the column at `index`."""
        field = None if index is None else self.field_indices[index]
        return CellError(code, message, int(self.line_numbers[row]), field)

    def make_heading_error(self, code: str, message: str, index: int | None = None) -> CellError:
        """Return the error `code` and `message` at the heading of the column at `index`."""
        field = None if index is None else self.field_indices[index]
        return CellError(code, message, self.entry.header_row or 0, field)

    def make_duplicate_heading_error(self, index: int) -> CellError:
        """Return the error for the heading at `index`, which an earlier column has too."""
        message = (
            f"Two columns have the heading {quote_cell(self.header[index])}. Rename one or, if "
            "the row is not the header, give the header's row with `header`."
        )
        return self.make_heading_error("duplicate_heading", message, index)

    def validate_values(
        self, indices: Iterable[int], describe_problem: Callable[[str], ValueProblem | None]
    ) -> None:
        """Raise for each value of the columns at `indices` that `describe_problem` rejects."""

        def find_errors() -> Iterator[CellError]:
            reported = set()
            for index in indices:
                column, heading, first_rows = self.columns[index], self.header[index], None
                suffix = f" in column {quote_cell(heading)}" if heading else ""
                for value_index, value in enumerate(column.values):
                    if value in reported or not (problem := describe_problem(value)):
                        continue
                    reported.add(value)
                    first_rows = column.find_first_rows() if first_rows is None else first_rows
                    subject = f"The value {quote_cell(value)}" if value else "A blank cell"
                    message, row = f"{subject}{suffix} {problem.predicate}", first_rows[value_index]
                    if row < len(self):
                        yield self.make_cell_error(problem.code, message, row, index)
                    else:
                        yield CellError(problem.code, message)

        self.location.raise_errors(find_errors())

    def reject_values(
        self, indices: Iterable[int], values: Collection[str], code: str, predicate: str
    ) -> None:
        """Raise `ValueProblem(code, predicate)` for each of `values` in the columns `indices`."""
        if values:
            problem = ValueProblem(code, predicate)
            self.validate_values(indices, lambda value: problem if value in values else None)

    def reject_error_values(self, indices: Iterable[int], missing: Collection[str] = ()) -> None:
        """Raise for the spreadsheet errors in the columns at `indices` that are not `missing`."""
        self.validate_values(
            [i for i in indices if find_spreadsheet_errors(self.columns[i].values)],
            lambda value: None if value in missing else describe_spreadsheet_error(value),
        )

    def reject_rounded_ids(self, index: int) -> None:
        """Raise if the column at `index` holds long ids that have lost their last digits."""
        self.reject_values(
            [index],
            find_rounded_ids(self.columns[index].values),
            "rounded_id",
            "is an id that was rounded as a number, which merges different ids. Export the data "
            "again with the column formatted as text.",
        )
