"""Classification of a text file or sheet as a table, baskets or a matrix, from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise

from mrbfa.sources.readers.cells import (
    Row,
    get_cell_type,
    get_column_cells,
    has_letters_above_digits,
    is_boolean,
)
from mrbfa.sources.readers.header import has_text_above_values

_HEADING_PATTERN = re.compile(
    r"(?i)(?:items?|products?|articles?|baskets?|transactions?|orders?|users?|customers?|"
    r"permissions?|tags?|t?id|names?|unnamed:)"
    r"(?:\(s\)|[ _.]?(?:ids?|list|names?|no|number|bought|purchased|ordered|\d+))?"
)
_NUMBERED_PATTERN = re.compile(r"(\D*)(\d{1,18})")
_MIN_PAIR_ROWS = 10  # fewer lines of two items may well be baskets
_MIN_SHARED_ITEMS = 0.2  # the share of a basket column's items that other columns hold too
_MIN_COLUMN_CELLS = 5
_MIN_LENGTHS = 4  # so many different row lengths are no accident


def is_boolean_matrix(rows: Sequence[Row]) -> bool:
    """Return whether the trimmed `rows` are a rectangle of yes/no values with no names."""
    is_rectangle = len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    if not is_rectangle or has_letters_above_digits(rows[0], rows[1:]):
        return False
    return all(map(is_boolean, set(chain.from_iterable(rows))))


def is_numeric_matrix(rows: Sequence[Row]) -> bool:
    """Return whether the trimmed `rows` are a rectangle of numbers that start with no header."""
    if len(set(map(len, rows))) != 1 or len(rows) < 2 or len(rows[0]) < 2:
        return False
    is_numbered = rows[0] in (list(map(str, range(i, i + len(rows[0])))) for i in (0, 1))
    return not is_numbered and all(
        get_cell_type(c) == "number" for c in set(chain.from_iterable(rows))
    )


def is_mostly_boolean(rows: Sequence[Row]) -> bool:
    """Return whether most cells of `rows`, after the first row and column, are yes/no or blank."""
    counts = Counter(chain.from_iterable(row[1:] for row in rows[1:]))
    return 2 * sum(n for cell, n in counts.items() if not cell or is_boolean(cell)) > counts.total()


def is_pair_list(rows: Sequence[Row]) -> bool:
    """Return whether the trimmed `rows` are two columns of names, of which the first repeats."""
    is_two_columns = max(map(len, rows)) == 2 and 10 * sum(len(row) < 2 for row in rows) <= len(
        rows
    )
    items = set(get_column_cells(rows[1:], 1))
    # A few distinct numbers are the counts or grades of one attribute.
    has_names = len(items) > 10 or any(get_cell_type(item) == "text" for item in items)
    return is_two_columns and has_names and has_repeated_ids(rows) and not is_mostly_boolean(rows)


def has_repeated_ids(rows: Sequence[Row]) -> bool:
    """Return whether the first cells of `rows` repeat."""
    return len({row[0] for row in rows}) < len(rows)


def are_sorted_integers(rows: Sequence[Row]) -> bool:
    """Return whether each of `rows` is a strictly ascending list of integers, as in FIMI files."""
    return all(
        all(cell.isdecimal() and len(cell) < 20 for cell in row)
        and all(low < high for low, high in pairwise(map(int, row)))
        for row in rows
    )


def are_baskets(rows: Sequence[Row], is_space_delimited: bool) -> bool:
    """Return whether the trimmed `rows` are lists of items, in which position means nothing.

    Lists of equal length count only if they are sorted integers and `is_space_delimited`.
    """
    body = rows[1:]
    lengths = Counter(map(len, body))
    width = max(lengths, default=0)
    if width < 2 or is_mostly_boolean(rows):
        return False
    if is_space_delimited and width > 2 and are_sorted_integers(rows):
        return True
    items = set(chain.from_iterable(body))
    if len(rows[0]) >= width and items.isdisjoint(rows[0]) and not is_basket_header(rows[0], items):
        return False  # the header of a table whose last columns are often blank
    # A table has gaps, and the same value in several columns of a row.
    irregular_count = sum("" in row or len(set(row[1:])) < len(row) - 1 for row in body)
    if 10 * irregular_count > len(body) or 10 * (len(body) - max(lengths.values())) < len(body):
        return False
    if len(lengths) >= _MIN_LENGTHS and width > len(rows[0]):
        return True
    columns = [get_column_cells(rows, index) for index in range(width)]
    column_counts = Counter(chain.from_iterable(map(set, columns)))
    # The first column may hold ids.
    columns = columns if width == 2 else columns[1:]
    shares = [
        sum(column_counts[cell] > 1 for cell in column) / len(column)
        for column in columns
        if len(column) >= min(_MIN_COLUMN_CELLS, len(columns[0]))
    ]
    return min(shares) >= _MIN_SHARED_ITEMS


def is_basket_header(row: Row, items: set[str]) -> bool:
    """Return whether `row` is like "id, Item 1, Item 2" or "V1, V2", unlike `items`."""
    matches = [match for cell in row if (match := _NUMBERED_PATTERN.fullmatch(cell))]
    stems = {match[1] for match in matches}
    if stems & set(map(get_name_stem, items)):
        return False
    is_series = all(int(low[2]) + 1 == int(high[2]) for low, high in pairwise(matches))
    if is_series and len(stems) == 1 and len(matches) >= max(len(row) - 1, 2):
        return True
    return all(_HEADING_PATTERN.fullmatch(cell) for cell in row if cell)


def get_name_stem(cell: str) -> str | None:
    """Return the text before the number that ends `cell`, or None if it is not of that form."""
    match = _NUMBERED_PATTERN.fullmatch(cell)
    return match[1] if match else None


def is_table_in_fimi_file(rows: Sequence[Row], is_space_delimited: bool) -> bool:
    """Return whether the trimmed `rows` of a .dat file have columns, and so are not baskets.

    Rows of equal length are not enough if `is_space_delimited`, as in FIMI's dense files.
    """
    if len(rows) < 2 or (are_sorted_integers(rows) and max(map(len, rows)) != 2):
        return False
    has_header = has_text_above_values(rows[0], rows[1:])
    if has_header and is_mostly_boolean(rows):
        return True
    widths = set(map(len, rows))
    if (
        len(widths) == 1
        and len(rows[0]) > 2
        and all(is_boolean(cell) for row in rows for cell in row[1:])
    ):
        return True
    if (
        widths in ({3}, {4})
        and len(rows) >= _MIN_PAIR_ROWS
        and all(cell.isdecimal() for cell in rows[0])
    ):
        return True  # unsorted triples, such as user, item and rating
    if widths == {2}:
        return has_header or len(rows) >= _MIN_PAIR_ROWS
    return len(widths) == 1 and widths != {1} and (has_header or not is_space_delimited)
