"""Dictionary-encoded text columns, so that string work is done once per distinct value."""

import re
import struct
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from itertools import compress, count, repeat
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrbfa.core.arrays import BoolArray
from mrbfa.core.context import Names
from mrbfa.core.names import normalize_names

IntArray = NDArray[np.integer[Any]]

_MAX_EXACT_FLOAT = 2**53
# East Asian input methods type ASCII characters in full-width forms.
WIDTH_TRANSLATION = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_FULL_WIDTH_PATTERN = re.compile("[\uff01-\uff5e]")


@dataclass(frozen=True, eq=False)
class TextColumn:
    """A column in which row i holds `values[codes[i]]`."""

    values: Names
    codes: IntArray

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> TextColumn:
        """Return the column of the normalized `texts`, one per row."""
        return _encode_texts(texts).normalize_values()

    def get_value(self, row: int) -> str:
        """Return the text at index `row`."""
        return self.values[int(self.codes[row])]

    def is_in(self, values: Collection[str]) -> BoolArray:
        """Return, for each row, whether its text is in `values`."""
        matches = np.fromiter(map(frozenset(values).__contains__, self.values), bool)
        return matches[self.codes] if matches.any() else np.zeros(len(self.codes), bool)

    def find_first_rows(self) -> IntArray:
        """Return the first row of each value, or the row count for a value that no row holds."""
        first_rows = np.full(len(self.values), len(self.codes), np.int32)
        np.minimum.at(first_rows, self.codes, np.arange(len(self.codes), dtype=np.int32))
        return first_rows

    def rename_values(self, values: Sequence[str]) -> TextColumn:
        """Return the column with `values` in place of its own. Equal ones are merged."""
        if tuple(values) == self.values:
            return self
        merged = _encode_texts(values)
        return TextColumn(merged.values, merged.codes[self.codes])

    def normalize_values(self, merge_spaces: bool = True) -> TextColumn:
        """Return the normalized column. `merge_spaces` also ignores inner spaces and width."""
        values = normalize_names(self.values)
        text = "".join(values)
        has_full_width = not text.isascii() and _FULL_WIDTH_PATTERN.search(text)
        if merge_spaces and ("  " in text or not text.isprintable() or has_full_width):
            keys = [" ".join(value.translate(WIDTH_TRANSLATION).split()) for value in values]
            spellings: dict[str, str] = {}
            for key, value in zip(keys, values, strict=True):
                if spellings.setdefault(key, value) != value:
                    spellings[key] = key
            values = tuple(spellings[key] for key in keys)
        return self.rename_values(values)

    def reorder_values(self, order: IntArray) -> TextColumn:
        """Return the column with the values at the indices `order`, which cover every row."""
        codes = np.zeros(len(self.values), np.min_scalar_type(len(order)))
        codes[order] = np.arange(len(order))
        return TextColumn(tuple(self.values[i] for i in order.tolist()), codes[self.codes])

    def take(self, rows: IntArray | BoolArray) -> TextColumn:
        """Return `rows` (indices or a mask) with only their values, by first appearance."""
        subset = TextColumn(self.values, self.codes[rows])
        first_rows = subset.find_first_rows()
        value_count = np.count_nonzero(first_rows < len(subset.codes))
        return subset.reorder_values(np.argsort(first_rows)[:value_count])


def _encode_texts(texts: Sequence[str]) -> TextColumn:
    code_by_text: dict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_by_text.__getitem__, texts), np.int32, len(texts))
    return TextColumn(tuple(code_by_text), codes.astype(np.min_scalar_type(len(code_by_text))))


class ColumnBuilder:
    """Encodes a column in batches, so that its cells are never all in memory as strings."""

    def __init__(self) -> None:
        self._code_by_text: dict[str, int] = defaultdict(count().__next__)
        self._uint8_codes = bytearray()  # while there are at most 256 values
        self._int32_codes = bytearray()

    def add(self, texts: Sequence[str]) -> None:
        """Append the cells `texts`, none of which contains a NUL."""
        table = self._code_by_text
        # One itemgetter call looks up a whole batch in C, but it returns no tuple for one key.
        codes = itemgetter(*texts)(table) if len(texts) > 1 else [table[text] for text in texts]
        if len(table) <= 256:
            self._uint8_codes += bytearray(codes)
        else:
            self._int32_codes += struct.Struct(f"{len(codes)}i").pack(*codes)

    def finish(self, *, tail: TextColumn | None = None, merge_spaces: bool = True) -> TextColumn:
        """Return all cells added, then those of `tail`, after `normalize_values(merge_spaces)`."""
        if tail is not None and not self._code_by_text:
            return tail.normalize_values(merge_spaces)
        codes: IntArray = np.frombuffer(self._uint8_codes, np.uint8)
        if self._int32_codes:
            codes = np.concatenate([codes, np.frombuffer(self._int32_codes, np.int32)])
        values = tuple(self._code_by_text)
        if tail is not None:
            tail_codes = np.fromiter(map(self._code_by_text.get, tail.values, repeat(-1)), np.int32)
            is_new = tail_codes < 0
            tail_codes[is_new] = len(values) + np.arange(is_new.sum())
            values += tuple(compress(tail.values, is_new.tolist()))
            dtype = np.uint8 if len(values) <= 256 else np.int32
            codes = np.concatenate([codes, tail_codes.astype(dtype).take(tail.codes)])
        return TextColumn(values, codes).normalize_values(merge_spaces)


def make_row_names(count: int) -> Names:
    """Return the names "1" to `count`, for rows or columns that have none."""
    return tuple(map(str, range(1, count + 1)))


def format_cell(value: object) -> str:
    """Return a typed `value` from a workbook, Parquet file or database as a user would type it."""
    match value:
        case str():
            return value.replace("\0", "")
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case float() | Decimal() if value != value:
            return ""
        case float():
            is_exact = value.is_integer() and abs(value) <= _MAX_EXACT_FLOAT
            return (
                str(int(value))
                if is_exact
                else f"{value:.16e}"
                if value > _MAX_EXACT_FLOAT
                else repr(value)
            )
        case Decimal():
            digits = f"{value:f}"
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
        case datetime():  # in local time, so that an event keeps its calendar date
            return str(value.date() if value.time() == time() else value.replace(tzinfo=None))
        case list():
            return ", ".join(map(_format_list_item, value))
        case bytes():
            return value.hex()
    return str(value)


def _format_list_item(item: object) -> str:
    """The scale `list` keeps a quoted item whole."""
    text = format_cell(item)
    return (
        '"{}"'.format(text.replace('"', '""'))
        if "," in text and not isinstance(item, list)
        else text
    )
