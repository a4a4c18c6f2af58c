"""Detection of the rows that name the columns: below any title, and perhaps more than one."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise, zip_longest

from mrbfa.sources.readers.cells import (
    Row,
    count_filled,
    detect_column_type,
    find_row_end,
    get_cell_type,
    get_column_cells,
    has_letters_above_digits,
    is_boolean,
    is_comment,
    trim_row,
)

_TITLE_SAMPLE_ROWS = 60
_MAX_SAMPLE_COLUMNS = 200
_MAX_HEADER_ROWS = 3
_MIN_BODY_ROWS = 3
_QUALTRICS_PREFIXES = ('{"ImportId"', "{'ImportId'")
_PLACEHOLDER_OPTIONS = ("response", "open-ended response")  # SurveyMonkey's, under a lone column
_PIVOT_CAPTION = "Column Labels"  # above the headings of an Excel pivot table
# Each cell of a rule line, of a row of HXL tags or of a row of data types.
_ANNOTATION_PATTERN = re.compile(
    r"[-=+:]{3,}|#[a-z_]+(?: ?\+\w+)*|<(?:chr|dbl|int|lgl|fct)>"
    r"|(?i:str(?:ing)?|int(?:eger|64)?|float(?:64)?|bool(?:ean)?|numeric|discrete|continuous)"
)
_MISSING_PATTERN = re.compile(
    r"(?i)\W*|n\W?a\W?|nan|null|none|unknown|missing|refused|#.*|(?:no|not|don't) .*"
)


def find_header_index(rows: Sequence[Row]) -> int | None:
    """Return the index of the first of `rows` below any title, or None if all are blank."""
    start = next(
        (i for i, row in enumerate(rows) if find_row_end(row) and not is_comment(row)), None
    )
    if start is None:
        return next((i for i, row in enumerate(rows) if find_row_end(row)), None)
    sample = rows[start : start + _TITLE_SAMPLE_ROWS]
    if start and _is_commented_header(trim_row(rows[start - 1]), list(map(trim_row, sample))):
        return start - 1
    ends = list(map(find_row_end, sample))
    filled = [i for i, end in enumerate(ends) if end and not is_comment(sample[i])]
    return start + max(
        index
        for rank, index in enumerate(filled)
        if rank == 0 or _is_below_title(sample, ends, filled[:rank], index, filled[rank + 1 :])
    )


def _is_commented_header(comment: Row, rows: list[Row]) -> bool:
    """NumPy and many network collections write the header as the last comment."""
    first, *body = rows
    if len(comment) < 2 or len(comment) != max(map(len, rows)):
        return False
    if is_data_row(first, body):
        return True
    is_terse = all(len(cell.lstrip("# ").split()) == 1 for cell in comment)
    return is_terse and not has_text_above_values(first, body)


def _is_below_title(
    rows: Sequence[Row], ends: list[int], above: list[int], index: int, below: list[int]
) -> bool:
    title_end = max(ends[i] for i in above)
    if ends[index] <= title_end:
        return False
    is_separated = above[-1] < index - 1
    # pandas writes the outer level of its headings from column B, and the index name below both.
    is_outer_level = above == [index - 1] and title_end == 2 and not rows[index - 1][0].strip()
    if is_outer_level and below and ends[below[0]] == 1:
        return False
    max_filled = max(2, count_filled(rows[index]) // 2) if is_separated else 1
    if any(count_filled(rows[i]) > max_filled for i in above):
        return False
    # A row that is merely too long has no such rows after it.
    wide_count = sum(ends[i] > title_end or len(rows[i]) >= ends[index] for i in below)
    return 2 * wide_count > len(below) or (title_end == 1 and wide_count > 0)


def has_text_above_values(row: Row, body: Sequence[Row]) -> bool:
    """Return whether `row` has text above a column of numbers, dates or yes/no in `body`."""
    return any(
        cell
        and get_cell_type(cell) == "text"
        and not _MISSING_PATTERN.fullmatch(cell)
        and detect_column_type(get_column_cells(body, index)) != "text"
        for index, cell in enumerate(row[:_MAX_SAMPLE_COLUMNS])
    )


def is_data_row(row: Row, body: Sequence[Row]) -> bool:
    """Return whether the trimmed first `row` resembles the rows of `body`, and so is no header."""
    if not row[0] or has_text_above_values(row, body) or has_letters_above_digits(row, body):
        return False
    # The letters x, y and n mean yes or no, but not above other numbers.
    for index, cell in enumerate(row[:_MAX_SAMPLE_COLUMNS]):
        column = get_column_cells(body, index) if cell.isalpha() and is_boolean(cell) else []
        is_numeric = detect_column_type(column) == "number" and not any(map(str.isalpha, column))
        if is_numeric and not all(map(is_boolean, column)):
            return False
    # Numbered items and years are headings too.
    numbers = [int(cell) for cell in row[1:] if cell.isdecimal() and len(cell) < 20]
    if len(numbers) == len(row) - 1 > 0 and get_cell_type(row[0]) == "text":
        is_ascending = all(low < high for low, high in pairwise(numbers))
        if is_ascending and (len(numbers) > 2 or 1900 <= numbers[0] <= numbers[-1] <= 2100):
            return False
    if len(row) > 2 and row == list(map(str, range(len(row)))):  # pandas' default headings
        return not all(map(is_boolean, get_column_cells(body, len(row) - 1)))
    cells = row[:_MAX_SAMPLE_COLUMNS]
    columns = [get_column_cells(body, index) for index in range(len(cells))]
    pairs = [(cell, column) for cell, column in zip(cells, columns, strict=True) if cell]
    if any(get_cell_type(cell) == detect_column_type(column) != "text" for cell, column in pairs):
        return True
    # A checkbox column repeats its heading, and holds nothing else.
    recurring_count = sum(cell in column and len(set(column)) > 1 for cell, column in pairs)
    return 2 * recurring_count >= len(cells)


def lacks_corner_cell(header: Row, body: Sequence[Row], is_r_dialect: bool) -> bool:
    """Return whether `header` omits the cell above the row names of `body`, as R writes it.

    Unless `is_r_dialect`, the cells after the names must be numbers or yes/no values.
    """
    width = find_row_end(header) + 1
    if (
        len(body) < 2
        or any(len(row) < width for row in body)
        or max(map(find_row_end, body)) != width
    ):
        return False
    rows = list(map(trim_row, body))
    names = get_column_cells(rows, 0)
    if len(set(names)) < len(rows) or not header[0].strip():
        return False
    return is_r_dialect or all(
        detect_column_type(get_column_cells(rows, index) or ["0"]) == "number"
        for index in range(1, min(width, _MAX_SAMPLE_COLUMNS))
    )


def count_annotation_rows(body: Sequence[Row]) -> int:
    """Return how many top rows of `body` are a rule line, tags, types or Qualtrics' header rows."""
    for count, row in enumerate(body[:2], 1):
        if any(cell.startswith(_QUALTRICS_PREFIXES) for cell in row):
            return count
    if len(body) < 2 or (count_filled(body[0]) < 2 and "---" not in body[0][0]):
        return 0
    # A table may also list tags or types as its data.
    return int(
        all(map(_ANNOTATION_PATTERN.fullmatch, filter(None, body[0])))
        and not any(map(_ANNOTATION_PATTERN.fullmatch, chain.from_iterable(body[1:])))
    )


def merge_header_rows(header: Row, body: Sequence[Row]) -> tuple[Row, int]:
    """Return `header` joined with the header rows at the top of `body`, and the number of those.

    Options below a question become "Question - Option". Descriptions and units are dropped.
    """
    count, corner = 0, header[0]
    while count < min(_MAX_HEADER_ROWS - 1, len(body) - 1):
        # A cell that is merged with the one above repeats it.
        pairs = list(zip_longest(header, body[count], fillvalue=""))
        row = ["" if cell == heading else cell for heading, cell in pairs]
        header, rest = [heading for heading, _ in pairs], body[count + 1 :]
        if _is_option_row(header, row, rest):
            header = _join_headings(header, row)
        elif any(row) and not _is_description_row(header, row, rest):
            break
        count += 1
    # Below several header rows, pandas writes the name of the index on a row of its own.
    if (
        count
        and len(body) > count + 1
        and len(body[count]) == 1
        and all(len(row) == len(header) for row in body[count + 1 :])
        and header[0] != corner
    ):
        return [body[count][0], *header[1:]], count + 1
    return trim_row(header), count


def _is_spanned(header: Row, index: int) -> bool:
    return index > 0 and header[index] in ("", header[index - 1]) and any(header[:index])


def _is_option_row(header: Row, row: Row, body: Sequence[Row]) -> bool:
    if not row[0] and any(cell.casefold() in _PLACEHOLDER_OPTIONS for cell in row):
        return True
    options = [cell for index, cell in enumerate(row) if cell and _is_spanned(header, index)]
    if not options:
        return False
    has_blank_id = not row[0] and all(other[0] for other in body)
    return (has_blank_id and len(set(filter(None, row))) > 1) or (
        has_text_above_values(row, body)
        and not any(_fits_column(row, body, i) for i in range(len(row)))
    )


def _join_headings(header: Row, row: Row) -> Row:
    headings, question = [], ""
    for heading, option in zip(header, row, strict=True):
        question = "" if heading == _PIVOT_CAPTION else heading or question
        if not option or option.casefold() in _PLACEHOLDER_OPTIONS:
            headings.append(heading)
        else:
            headings.append(f"{question} - {option}" if question else option)
    return headings


def _fits_column(row: Row, body: Sequence[Row], index: int) -> bool:
    cell, column = row[index], get_column_cells(body, index)
    is_typed = get_cell_type(cell) == detect_column_type(column) != "text"
    return bool(cell) and (is_typed or (cell in column and len(set(column)) > 1))


def _is_description_row(header: Row, row: Row, body: Sequence[Row]) -> bool:
    """Whether `row` holds question texts or units, and nothing that resembles its column."""
    indices = [index for index, cell in enumerate(row[:_MAX_SAMPLE_COLUMNS]) if cell]
    if len(body) < _MIN_BODY_ROWS or any(
        cell in get_column_cells(body, i)
        for i, cell in enumerate(row[:_MAX_SAMPLE_COLUMNS])
        if cell
    ):
        return False
    if any(get_cell_type(row[i]) != "text" and row[i] != "-" for i in indices):
        return False
    evidence = set[tuple[int, str]]()
    for index in indices:
        cell, column = row[index], get_column_cells(body, index)
        if _MISSING_PATTERN.fullmatch(cell):
            continue
        if _fold_heading(cell) == _fold_heading(header[index]):
            evidence |= {(index, "heading"), (index, "text")}
        if cell.endswith("?") and " " in cell and not any(text.endswith("?") for text in column):
            evidence.add((index, "question"))
        is_categorical = 3 * len(set(column)) <= len(column) > 0
        is_longest = len(cell.split()) > max((len(text.split()) for text in column), default=0) + 1
        if detect_column_type(column) != "text" or (is_categorical and is_longest):
            evidence.add((index, "text"))
    has_no_unit = all(row[i] == "-" for i in indices)
    if (evidence or has_no_unit) and not row[0] and all(other[0] for other in body):
        return True
    # One remark, such as "absent" across a row, is a row of data.
    return len(evidence) > 1 and len({row[i] for i in indices}) == len(indices)


def _fold_heading(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
