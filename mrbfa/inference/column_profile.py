"""Value counts and the data type of one input column."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal, Self

import numpy as np

from mrbfa.core.context import Names
from mrbfa.inference.date_serials import has_date_serials
from mrbfa.inference.headings import is_entity_heading, is_id_heading, parse_word_set, split_words
from mrbfa.sources.columns import IntArray, TextColumn
from mrbfa.sources.parsing.cell_values import parse_boolean_cell
from mrbfa.sources.parsing.dates import parse_date_candidates
from mrbfa.sources.parsing.numbers import parse_number_candidates
from mrbfa.sources.spreadsheet_values import UNCALCULATED_FORMULA, find_spreadsheet_errors
from mrbfa.sources.transforms.notations import convert_date_serials, convert_trailing_minus

TYPE_SAMPLE_SIZE = 1000  # distinct values that determine a column's data type
MAX_INTEGER_LENGTH = 18  # digits that fit in 64 bits
MAX_LEVELS = 11  # of a rating scale: 0 to 10

type Notation = Literal["date serial", "trailing minus"]
type DataType = Literal["empty", "boolean", "integer", "number", "date", "text"]

_MISSING_MARKER = re.compile(
    r"(?i)\?\??|--?|[–—.]|n/?a|n\.a\.|nan|null|\\n|unknown|missing|refused|no (?:answer|response)"
    r"|not (?:applicable|answered|asked)|does(?:n['’]t| not) apply|(?:i )?do(?:n['’]t| not) know"
    r"|(?:i )?prefer not to (?:say|answer)|.*\(n/a\)"
)
_VALUE_WORDS = parse_word_set(
    "quantity qty count abundance cover present presence action access granted approved allowed "
    "success attended bought purchased clicked liked"
)
_GRADE_WORDS = parse_word_set("grade mark note")  # under which "2-" is just below a 2
_POSTAL_WORDS = ("zip", "zipcode", "postal", "postcode")
_RATING_WORDS = ("rating", "ratings", "stars", "score", "grade", "satisfaction", "answer")


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """A summary of one column.

    Attributes:
        heading: The heading, on one line.
        cells: The column's cells.
        counts: The number of rows that hold each value, except blanks and `missing_values`.
        missing_values: The values that appear to mean "unknown".
        missing_codes: Those of `missing_values` that are numbers, such as -1 or 99.
        is_rating_item: True if it is one of several columns of codes on the same scale.
        is_inferred_id: True if the rest of the table shows that its integers are ids.
        notation: The source's notation if `cells` are converted from it. Only a spec that compares
            the column with a quantity converts it too.
    """

    heading: str
    cells: TextColumn
    counts: dict[str, int]
    missing_values: Names
    missing_codes: Names = ()
    is_rating_item: bool = False
    is_inferred_id: bool = False
    notation: Notation | None = None

    @classmethod
    def from_cells(cls, heading: str, cells: TextColumn, is_first: bool) -> Self:
        """Profile `cells`. If `is_first` and all differ, they are ids and none is missing."""
        cells, notation = _convert_notation(heading, cells)
        frequencies = np.bincount(cells.codes, minlength=len(cells.values)).tolist()
        counts = dict(zip(cells.values, frequencies, strict=True))
        holds_ids = is_first and len(counts) == len(cells.codes)
        counts.pop("", None)
        missing_values = () if holds_ids else _find_missing_values(counts)
        for value in missing_values:
            del counts[value]
        return cls(" ".join(heading.split()), cells, counts, missing_values, notation=notation)

    @property
    def row_count(self) -> int:
        """The number of rows, with or without a value."""
        return len(self.cells.codes)

    @property
    def distinct_count(self) -> int:
        """The number of distinct known values."""
        return len(self.counts)

    @cached_property
    def known_count(self) -> int:
        """The number of rows with a known value."""
        return sum(self.counts.values())

    @cached_property
    def blank_count(self) -> int:
        """The number of empty cells."""
        return int(self.cells.is_in([""]).sum())

    @cached_property
    def zero_count(self) -> int:
        """The number of cells that hold 0."""
        return sum(self.counts.get(value, 0) for value in ("0", "0.0", "0.00", "0,0", "0,00"))

    @cached_property
    def integer_by_value(self) -> dict[str, int]:
        """The number of each value, such as "3" or "3.0". Empty unless all are integers."""
        numbers = {}
        for value in self.counts:
            if (number := _parse_integer(value)) is None:
                return {}
            numbers[value] = number
        return numbers

    @cached_property
    def integers(self) -> list[int]:
        """The distinct numbers of `integer_by_value`, ascending."""
        return sorted(set(self.integer_by_value.values()))

    @cached_property
    def levels(self) -> list[int]:
        """`integers` if they are few, small and repeated, as answer codes are, or else []."""
        if self.notation or self.distinct_count > min(2 * MAX_LEVELS, self.known_count / 2):
            return []
        return self.integers if all(abs(number) <= MAX_LEVELS for number in self.integers) else []

    @cached_property
    def text_values(self) -> Names:
        """The values of a number or date column that are neither."""
        parse_value = parse_date_candidates if self.data_type == "date" else parse_number_candidates
        values = () if self.integer_by_value else self.counts
        return tuple(value for value in values if not parse_value(value))

    @cached_property
    def data_type(self) -> DataType:
        """The type of the values. Up to 10% of a number or date column may be text."""
        sample = dict(islice(self.counts.items(), TYPE_SAMPLE_SIZE))

        def parses_majority(parse: Callable[[str], object]) -> bool:
            parsed_count = sum(count for value, count in sample.items() if parse(value))
            return parsed_count >= 0.9 * sum(sample.values())

        if not sample:
            return "empty"
        if all(parse_boolean_cell(value) is not None for value in sample):
            return "boolean"
        if all(map(str.isdecimal, sample)):
            return "integer"
        if parses_majority(parse_number_candidates):
            return "number"
        return "date" if parses_majority(parse_date_candidates) else "text"

    @property
    def is_complete(self) -> bool:
        """True if every row has a known value."""
        return self.known_count == self.row_count

    @property
    def is_unique(self) -> bool:
        """True if every row has a different known value."""
        return self.distinct_count == self.row_count

    @property
    def is_nearly_unique(self) -> bool:
        """True if at least 90% of the rows have different values."""
        return self.distinct_count >= 0.9 * self.row_count

    @cached_property
    def has_id_heading(self) -> bool:
        """True for a heading such as `user_id` or `Product code`."""
        return is_id_heading(self.heading)

    @property
    def has_rating_heading(self) -> bool:
        """True for a heading such as `rating` or `Stars`."""
        return self.has_heading_word(_RATING_WORDS)

    @property
    def has_value_heading(self) -> bool:
        """True for the heading of a pair's amount or outcome, such as `quantity` or `granted`."""
        return self.has_rating_heading or self.has_heading_word(_VALUE_WORDS)

    @cached_property
    def is_code(self) -> bool:
        """True if its values are labels, even where they look like numbers."""
        lowest = min(self.integers, default=0)
        return (
            self.has_id_heading
            or self.is_inferred_id
            or self.has_heading_word(_POSTAL_WORDS)
            # Under `school`, 0 to 18 are years. Ids start at 1, or are large or many.
            or (
                is_entity_heading(self.heading)
                and (lowest == 1 or lowest >= 100 or len(self.integers) > 25)
            )
            or any(len(text) > 2 and text[0] == "0" and text.isdecimal() for text in self.counts)
        )

    def determines(self, other: ColumnProfile) -> bool:
        """Return True if rows with the same value here always have the same value in `other`."""
        codes = other.cells.codes
        return np.array_equal(codes[self._first_row_of_value], codes)

    @cached_property
    def _first_row_of_value(self) -> IntArray:
        return self.cells.find_first_rows()[self.cells.codes]

    @property
    def can_identify(self) -> bool:
        """True if the values could be names or ids."""
        if self.has_id_heading:
            return self.data_type != "empty"
        return not self.notation and self.data_type in ("text", "integer")

    def has_heading_word(self, words: Iterable[str]) -> bool:
        """Return True if the heading contains one of the lower-case `words`."""
        return not set(split_words(self.heading)).isdisjoint(words)


def collect_numbers(columns: Iterable[ColumnProfile]) -> list[float] | None:
    """Return the sorted distinct numbers in `columns`, or None if one holds text or none has any.

    The few `text_values` of a number column are skipped.
    """
    values, numbers = set[str](), set()
    for column in columns:
        values |= column.counts.keys() - set(
            column.text_values if column.data_type == "number" else ()
        )
    for value in values:
        if not (candidates := parse_number_candidates(value)):
            return None
        numbers.add(next(iter(candidates.values())))
    return sorted(numbers) or None


def _convert_notation(heading: str, cells: TextColumn) -> tuple[TextColumn, Notation | None]:
    if has_date_serials(heading, cells.values):
        return cells.rename_values(convert_date_serials(cells.values)), "date serial"
    if is_id_heading(heading) or not _GRADE_WORDS.isdisjoint(split_words(heading)):
        return cells, None
    values = convert_trailing_minus(cells.values)
    sample = [value for value in values[:TYPE_SAMPLE_SIZE] if value]
    if values == cells.values or 2 * sum(not parse_number_candidates(v) for v in sample) > len(
        sample
    ):
        return cells, None
    return cells.rename_values(values), "trailing minus"


def _parse_integer(value: str) -> int | None:
    if len(value) > MAX_INTEGER_LENGTH:
        return None
    if value.isdecimal():
        return int(value)
    numbers = set(parse_number_candidates(value).values())
    number = numbers.pop() if len(numbers) == 1 else math.nan
    return int(number) if number.is_integer() and abs(number) < 2**62 else None


def _find_missing_values(counts: dict[str, int]) -> Names:
    errors = [v for v in find_spreadsheet_errors(tuple(counts)) if v != UNCALCULATED_FORMULA]
    markers = [value for value in counts if _MISSING_MARKER.fullmatch(value)] + errors
    others = list(islice((value for value in counts if value not in markers), TYPE_SAMPLE_SIZE))
    if not others and len(markers) == 1 and len(markers[0]) > 4:
        return ()  # a checkbox for an option such as "Don't know"
    if all(parse_boolean_cell(value) is not None for value in others):
        return tuple(value for value in markers if parse_boolean_cell(value) is None)
    if all(len(value) == 2 and value.isalpha() for value in others):
        # Among two-letter codes, NA is Namibia or North America, and Na is sodium.
        return tuple(value for value in markers if value.casefold() != "na")
    return tuple(markers)
