"""`rows`: data that is written in the spec."""

import numpy as np

from mrbfa.core.context import Names
from mrbfa.core.names import normalize_names
from mrbfa.sources.columns import TextColumn
from mrbfa.sources.ledger import LedgerEntry
from mrbfa.sources.locations import CellError, SourceLocation, quote_cell
from mrbfa.sources.raw_table import RawTable


def read_inline_rows(rows: dict[str, Names]) -> RawTable:
    """Return the sparse table of `rows`, each object's attributes, or raise for a bad name."""
    location = SourceLocation("inline", keys=tuple(rows))
    names, first_lines, errors = normalize_names(tuple(rows)), dict[str, int](), []
    for line, name in enumerate(names, 1):
        if not name:
            errors.append(
                CellError("missing_id", "A key of `rows` is blank. Give it a name.", line)
            )
        elif first_lines.setdefault(name, line) != line:
            message = f"The name {quote_cell(name)} is in `rows` twice. Keep one."
            errors.append(CellError("duplicate_id", message, line))
    location.raise_errors(errors)
    row_indices = np.repeat(np.arange(len(rows)), [len(items) for items in rows.values()])
    items = TextColumn.from_texts([item for items in rows.values() for item in items])
    entry = LedgerEntry(role="data", source="the spec", format="inline", rows=len(rows))
    columns = TextColumn(names, row_indices), items
    return RawTable(("", ""), columns, row_indices + 1, location, entry, (0, 1), is_sparse=True)
