"""The labels and numbers by which total rows and total columns are recognized.

A label alone proves nothing, since Total is also the name of a firm: the numbers must add up. A
familiar label lowers the evidence that is needed.
"""

import re
from collections.abc import Sequence

import numpy as np

from mrbfa.core.arrays import FloatArray
from mrbfa.sources.columns import IntArray, TextColumn
from mrbfa.sources.locations import quote_cell
from mrbfa.sources.parsing.cell_values import parse_boolean_cell
from mrbfa.sources.parsing.numbers import parse_number_candidates
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.transforms.summaries import (
    STATISTIC_LABEL,
)

_TOTAL_WORDS = (
    r"(?:sub)?tota(?:ls?|les?|al|lt)|sum|summe|suma|somme|gesamt\w*|celkem|razem|итого|всего"
)
_TOTAL_LABEL = re.compile(rf"(?i)(?:(?:grand|row|column) )?(?:{_TOTAL_WORDS}|合计|合計|σ):?")
_TOTAL_HINT = re.compile(rf"(?i)\b(?:{_TOTAL_WORDS})\b|^(?:all|overall|n|count|合计|合計|σ):?$")
MIN_TERMS = 5  # nonzero terms that must add up under an unfamiliar label
_MAX_TERM = 1e100  # sums and products of larger numbers could overflow
_SAMPLE_ROWS = 64  # they refute nearly every candidate before a whole column is parsed
MAX_CHANCE_CELLS = 1000  # no sum in a larger table is a coincidence
MAX_SUMMARIES = 8  # rows or columns of statistics at the end


def is_total_label(text: str) -> bool:
    """Return whether `text` is a word for a total, and nothing else."""
    return bool(_TOTAL_LABEL.fullmatch(text))


def has_total_hint(text: str) -> bool:
    """Return whether `text` suggests a total, as "North total" and "All" do."""
    return bool(_TOTAL_HINT.search(text))


def is_summary_label(text: str) -> bool:
    """Return whether `text` suggests a total or a statistic."""
    return has_total_hint(text) or bool(STATISTIC_LABEL.fullmatch(text))


def describe_chance_total(noun: str, label: str) -> str:
    """Return the message for the row or column (`noun`) named `label` that may be a total."""
    return (
        f"The {noun} {quote_cell(label)} may be a total of the other {noun}s, or may match them by "
        f"chance. If it is a total, delete it or name it Total. If it is data, move it between two "
        f"other {noun}s."
    )


def parse_term(text: str, decimal: str) -> float:
    """Return the number in `text`, 1 for a yes, 0 for a no or a blank, and otherwise NaN."""
    if candidates := parse_number_candidates(text):
        number = candidates.get(decimal, next(iter(candidates.values())))
        return number if abs(number) <= _MAX_TERM else np.nan
    level = parse_boolean_cell(text) if text else 0
    return np.nan if level is None else level


def get_decimal_separator(table: RawTable) -> str:
    """Return the decimal separator that the delimiter of `table` suggests."""
    return "," if table.entry.separator == ";" else "."


def parse_terms(table: RawTable, column: TextColumn, rows: IntArray) -> FloatArray:
    """Return `parse_term` of the `rows` of one `column` of `table`."""
    decimal = get_decimal_separator(table)
    codes, inverse = np.unique(column.codes[rows], return_inverse=True)
    return np.array([parse_term(column.values[code], decimal) for code in codes.tolist()], float)[
        inverse
    ]


def sample_rows(rows: IntArray) -> IntArray:
    """Return evenly spaced elements of `rows`, or all if they are few."""
    return rows[:: max(len(rows) // _SAMPLE_ROWS, 1)]


def parse_grid(table: RawTable, columns: Sequence[TextColumn], rows: IntArray) -> FloatArray:
    """Return the `rows` and `columns` of `table` as numbers, with 0 for any other text."""
    return np.nan_to_num(np.column_stack([parse_terms(table, c, rows) for c in columns]))
