"""Matrices as sparse RawTables, which list only the stored entries."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from mrbfa.core.context import Names
from mrbfa.sources.columns import IntArray, TextColumn, format_cell, make_row_names
from mrbfa.sources.ledger import LedgerEntry
from mrbfa.sources.locations import SourceLocation
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.files import DataFile


def convert_matrix(matrix: Any, file: DataFile, entry: LedgerEntry) -> RawTable:
    """Return the dense or sparse `matrix` from `file`, with numbered axes and its `entry`."""
    if matrix.dtype.kind not in "biuf":
        message = "The matrix does not hold real numbers. Save it as zeros and ones."
        raise file.make_error("non_real_matrix", message)
    entries = coo_array(matrix.astype(matrix.dtype.newbyteorder("="), copy=False))
    numbers, codes = np.unique(entries.data, return_inverse=True)
    # Through text, so that a single-precision 0.1 stays 0.1.
    texts = (format_cell(float(str(n)) if numbers.dtype.kind == "f" else int(n)) for n in numbers)
    location = SourceLocation(
        "rows", str(file.path), f"variable '{entry.part}'" if entry.part else ""
    )
    names = make_row_names(entries.shape[0]), make_row_names(entries.shape[1])
    return make_sparse_table(
        names, entries, TextColumn(tuple(texts), codes), entries.row + 1, location, entry
    )


def make_sparse_table(
    names: tuple[Names, Names],
    entries: coo_array,
    values: TextColumn,
    line_numbers: IntArray,
    location: SourceLocation,
    entry: LedgerEntry,
) -> RawTable:
    """Return the table whose axes have `names`, with `values` at the coordinates of `entries`.

    `line_numbers`, `location` and `entry` are the fields of `RawTable`.
    """
    columns = TextColumn(names[0], entries.row), TextColumn(names[1], entries.col), values
    entry = replace(entry, rows=len(names[0]))
    return RawTable(("",) * 3, columns, line_numbers, location, entry, (None,) * 3, is_sparse=True)
