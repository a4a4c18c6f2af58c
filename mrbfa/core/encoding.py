"""Decoding of text files."""

import codecs
import re
from itertools import islice

import chardet

# What spreadsheets and editors write. Fewer candidates mean fewer wrong guesses.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("mac-roman", "cp850"),
    *("cp932", "cp949", "gb18030", "big5"),
)
# A few accents fit several code pages about equally well, and Windows-1252 is the most common.
_TIE_RATIO = 0.75
_SAMPLE_LINES = 1024
_SAMPLE_BYTES = 4096
_NON_ASCII_TEXT = re.compile(rb"[\x80-\xff][^\r\n]*")


def decode_text(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Return the text of `data` and its encoding: `encoding` if given, else the detected one.

    Raises:
        UnicodeError: If `data` is invalid in that encoding. A byte order mark decides it.
    """
    encoding = encoding or _detect_encoding(data)
    return data.decode(encoding).removeprefix("\ufeff"), encoding


def _detect_encoding(data: bytes) -> str:
    sample = _select_sample(data)
    candidates = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=("utf-8",) if data.startswith(codecs.BOM_UTF8) else _ENCODINGS,
        no_match_encoding="utf-8",
    )
    # One accented letter is no evidence of a language.
    has_evidence = sum(byte > 127 for byte in set(sample)) > 1
    min_confidence = _TIE_RATIO * candidates[0]["confidence"] if has_evidence else 0
    names = [
        str(item["encoding"]).lower() for item in candidates if item["confidence"] >= min_confidence
    ]
    if names[0] in ("none", "ascii"):
        return "utf-8"
    return "windows-1252" if "windows-1252" in names and "utf" not in names[0] else names[0]


def _select_sample(data: bytes) -> bytes:
    """Chardet scores only the start of its input, where a long table may have no accent."""
    if data.isascii() or b"\0" in data[:_SAMPLE_BYTES]:
        return data[:_SAMPLE_BYTES]
    matches = islice(_NON_ASCII_TEXT.finditer(data), _SAMPLE_LINES)
    # The bytes before a match are the start of its word.
    return b"\n".join(
        data[max(match.start() - 8, 0) : match.start()].decode("ascii", "ignore").encode()
        + match[0]
        for match in matches
    )
