"""The location of an error in a source, in the terms in which a user finds it."""

import gzip
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple

from mrbfa.core.context import Names
from mrbfa.core.errors import MrbfaError, Problem
from mrbfa.core.formatting import format_count

MAX_LISTED_ERRORS = 5
_MAX_COUNTED_ERRORS = 500
_EXCERPT_WIDTH = 160
_MAX_QUOTED_LENGTH = 60

type CellPosition = tuple[int, int | None]  # a line number and a field index


class CellError(NamedTuple):
    """An error in the data, before its location is formatted."""

    code: str
    message: str
    line: int = 0  # the line or row, from 1; 0 for the source as a whole
    field: int | None = None  # the cell in it, from 0


@dataclass(frozen=True)
class SourceLocation:
    """A source, as messages name it. It is plain data: a line is read again when it is quoted."""

    kind: Literal["text", "sheet", "rows", "unordered", "inline"]
    file: str = ""
    section: str = ""  # such as "sheet 'Staff'"
    encoding: str = "utf-8"
    separator: str = ""
    keys: Names = ()  # of inline rows

    def combine_errors(self, *errors: CellError) -> MrbfaError:
        """Return the first `MAX_LISTED_ERRORS` of `errors` by position, and a count of the rest."""
        listed = sorted(errors, key=lambda error: (error.line, error.field or 0))
        del listed[MAX_LISTED_ERRORS:]
        if count := len(errors) - len(listed):
            message = f"Fix these first: at least {format_count(count, 'more error')} will follow."
            listed.append(CellError("more_errors", message))
        return MrbfaError(*map(self._make_problem, listed))

    def make_error(
        self, code: str, message: str, line: int = 0, field: int | None = None
    ) -> MrbfaError:
        """Return the error for one `CellError(code, message, line, field)`."""
        return self.combine_errors(CellError(code, message, line, field))

    def raise_errors(self, errors: Iterable[CellError]) -> None:
        """Raise `combine_errors` of `errors`, unless there are none."""
        if counted := list(islice(errors, _MAX_COUNTED_ERRORS)):
            raise self.combine_errors(*counted)

    def _make_problem(self, error: CellError) -> Problem:
        code, message, line, field = error
        if self.kind == "inline":
            return Problem(
                code, message, key=("rows", *self.keys[line - 1 : line]), at_key=not field
            )
        if self.kind == "text":
            problem = Problem(code, message, self.file, line or None)
            return self._add_excerpt(problem, line, field) if line else problem
        parts = [self.section] if self.section else []
        if line and self.kind == "sheet" and field is not None:
            parts.append(f"cell {_format_column_letters(field)}{line}")
        elif line and self.kind != "unordered":
            parts.append(f"row {line}")
        prefix = ", ".join(parts)
        message = f"{prefix[0].upper()}{prefix[1:]}: {message}" if prefix else message
        return Problem(code, message, self.file)

    def _add_excerpt(self, problem: Problem, line: int, field: int | None) -> Problem:
        text = self._read_line(line)
        offset = _find_field_offset(field, text, self.separator)
        start = max((offset or 0) - _EXCERPT_WIDTH // 2, 0) if len(text) > _EXCERPT_WIDTH else 0
        stop = start + _EXCERPT_WIDTH
        quote = "…" * (start > 0) + text[start:stop] + "…" * (stop < len(text))
        return replace(problem, column=None if offset is None else offset + 1, quote=quote or None)

    def _read_line(self, line: int) -> str:
        open_file = gzip.open if self.file.lower().endswith(".gz") else open
        try:
            with open_file(self.file, "rt", encoding=self.encoding, errors="replace") as lines:
                return str(next(islice(lines, line - 1, None), "")).lstrip("\ufeff").rstrip("\n")
        except OSError:  # a cached source may have outlived its file
            return ""


def _find_field_offset(field: int | None, line: str, separator: str) -> int | None:
    if field is None or not separator:
        return None
    delimiter = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]|"")*+"|(?!")[^{delimiter}]*+){delimiter}'
    match = re.match(f"(?:{cell}){{{field}}}+", line)
    return match.end() if match else None


def _format_column_letters(field: int) -> str:
    prefix = _format_column_letters(field // 26 - 1) if field >= 26 else ""
    return prefix + chr(ord("A") + field % 26)


def quote_cell(value: str) -> str:
    """Return `value` in quotes, on one line and short enough for a message."""
    text = value[:_MAX_QUOTED_LENGTH] + "…" * (len(value) > _MAX_QUOTED_LENGTH)
    return f"'{text}'".replace("\n", "\\n")
