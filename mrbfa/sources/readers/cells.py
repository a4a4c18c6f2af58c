"""Tests on the cells and rows of a text file or sheet, from which its shape is detected."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from mrbfa.sources.parsing.cell_values import parse_boolean_cell
from mrbfa.sources.parsing.dates import has_two_digit_year, parse_date_candidates
from mrbfa.sources.parsing.numbers import parse_number_candidates

type Row = list[str]
type CellType = Literal["number", "date", "text"]

_NOTE = (
    r"(?:(?:data )?sources?|notes?|footnotes?|n\.?b\.?|base|legend|key|remarks?|quellen?|fuente|"
    r"fonte|bron|källa|anmerkung(?:en)?|hinweis|notas?|zdroj|źródło|источник|примечание|"
    r"(?:last )?updated) ?:(?: |$)"
    r"|(?:注|註|备注|備考|出典|出所|資料|(?:资料|資料|数据)?[来來]源|자료|출처)[:：]"
    r"|(?:prepared|compiled|generated|exported|downloaded|retrieved|printed) (?:by|on|at|from)\b"
)
_NOTE_PATTERN = re.compile(_NOTE, re.IGNORECASE)
FOOTNOTE_PATTERN = re.compile(
    rf"{_NOTE}|\*+ |\*+\w+ \w+ |[†‡©¹²³※]|\(?\d+ (?:rows?|records?)\b"
    r"|[\[(]?[1-9a-c][\])] |\S{1,3} = |https?://|[-=_*]{3,}$|n\.b\. |page \d+ of \d+$"
    r"|end of (?:report|file|data|list|table)$",
    re.IGNORECASE,
)
# "# of children" and "# 12" are names.
_COMMENT_PATTERN = re.compile(r"(?:#+|//) +(?! |of |\d+$)|#{2,4}[^#]")
_MIN_TYPED_SHARE = 0.9


def find_row_end(row: Sequence[str]) -> int:
    """Return the length of `row` without its trailing blank cells."""
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return end


def trim_row(row: Sequence[str]) -> Row:
    """Return the stripped cells of `row`, without its trailing blank cells."""
    return list(map(str.strip, row[: find_row_end(row)]))


def count_filled(row: Sequence[str]) -> int:
    """Return the number of cells in `row` that are not blank."""
    return sum(1 for cell in row if cell.strip())


def is_comment(row: Sequence[str]) -> bool:
    """Return whether `row` starts with a comment sign. Spaces may have delimited its words."""
    if not row:
        return False
    # "% female" is a name if other cells follow it.
    is_lone_comment = len(row) == 1 and row[0].startswith(("% ", "%%", "; "))
    return is_lone_comment or row[0] in ("#", "%") or bool(_COMMENT_PATTERN.match(row[0]))


def is_note(text: str) -> bool:
    """Return whether `text` starts with a word such as "Source:"."""
    return bool(_NOTE_PATTERN.match(text))


def has_letters_above_digits(row: Row, body: Sequence[Row]) -> bool:
    """Return whether `row` has only letters and `body` only digits: x and y are then headings."""
    is_alphabetic = bool(body) and all(map(str.isalpha, row))
    return is_alphabetic and all(cell.isdecimal() for cells in body for cell in cells)


@lru_cache(maxsize=4096)
def is_boolean(cell: str) -> bool:
    """Return whether `cell` is a yes/no value."""
    return parse_boolean_cell(cell) is not None


@lru_cache(maxsize=4096)
def get_cell_type(cell: str) -> CellType:
    """Return the type of `cell`. Yes/no values count as numbers."""
    if cell.isdecimal() or is_boolean(cell) or parse_number_candidates(cell):
        return "number"
    return "date" if parse_date_candidates(cell) or has_two_digit_year(cell) else "text"


def detect_column_type(cells: Sequence[str]) -> CellType:
    """Return the type of nearly all of the non-blank `cells`, and otherwise "text"."""
    for cell_type, count in Counter(map(get_cell_type, cells)).most_common(1):
        if count >= _MIN_TYPED_SHARE * len(cells):
            return cell_type
    return "text"


def get_column_cells(rows: Sequence[Row], index: int) -> list[str]:
    """Return the non-blank cells of the trimmed `rows` at `index`."""
    return [row[index] for row in rows if index < len(row) and row[index]]
