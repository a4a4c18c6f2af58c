"""Matrix Market files, in coordinate or array form."""

import re
from io import BytesIO

from scipy.io import mminfo, mmread

from mrbfa.sources.locations import SourceLocation
from mrbfa.sources.raw_table import RawTable
from mrbfa.sources.readers.files import DataFile
from mrbfa.sources.readers.matrices import convert_matrix

_HEADER = rb"(?:[ \t]*+(?:%[^\n]*+)?\n)*+[^\n]*+\n"  # through the line of sizes
_INTEGER = rb"[+-]?\d++"
_REAL = rb"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?|(?i:inf(?:inity)?|nan))"
_VALUE_PATTERNS = {"pattern": [], "real": [_REAL], "double": [_REAL], "complex": [_REAL, _REAL]}


def read_file(file: DataFile) -> RawTable:
    """Return the matrix in `file` as a sparse table."""
    lines, location = file.open_text()
    text = lines.buffer.getvalue().replace(b"\r\n", b"\n").replace(b"\r", b"\n") + b"\n"
    data = text.strip() + b"\n"
    with file.translate_errors("Matrix Market file"):
        height, width, entry_count, form, field, symmetry = mminfo(BytesIO(data))
        file.validate_dimensions(height, width)
        # SciPy allocates what is declared. A symmetric array lists half of that.
        if entry_count > len(data):
            raise ValueError(f"it declares {entry_count:,} entries, more than its size allows")
        if not (height and width):
            raise ValueError("it declares no rows or no columns")
        if symmetry != "general" and height != width:
            raise ValueError(f"it is declared {symmetry}, but it is not square")
        _validate_entries(text, form, field, location)
        if symmetry != "general" and form == "array":
            _validate_triangle(data, height - (symmetry == "skew-symmetric"))
        matrix = mmread(BytesIO(data), spmatrix=False)
    return convert_matrix(
        matrix, file, file.make_entry("Matrix Market", encoding=location.encoding)
    )


def _validate_triangle(data: bytes, size: int) -> None:
    """SciPy counts the entries of every other form, but would pad this one with zeros."""
    actual = len(re.findall(rb"(?m)^[ \t]*+[^%\s]", data)) - 1
    if actual != (expected := size * (size + 1) // 2):
        raise ValueError(f"it needs {expected:,} entries, but has {actual:,}")


def _validate_entries(text: bytes, form: str, field: str, location: SourceLocation) -> None:
    """SciPy ignores the rest of a line after what it can parse, so it reads 0,5 as 0."""
    numbers = [_INTEGER] * (2 if form == "coordinate" else 0) + _VALUE_PATTERNS.get(
        field, [_INTEGER]
    )
    entries = rb"(?:[ \t]*+(?:%b)?[ \t]*+\n)*+" % rb"[ \t]++".join(numbers)
    match = re.match(_HEADER + entries, text)
    if match and match.end() < len(text):
        raise location.make_error(
            "invalid_matrix_entry",
            f"The line is not an entry of a '{form} {field}' matrix. Write numbers with a decimal "
            "point and with spaces between them, or correct the first line.",
            text.count(b"\n", 0, match.end()) + 1,
        )
