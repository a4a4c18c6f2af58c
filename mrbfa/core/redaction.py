"""Removal of passwords and absolute directories from text that is shown or stored."""

import re
from pathlib import PurePosixPath, PureWindowsPath

# Group 1 of each pattern ends where the password starts.
_PASSWORD_PATTERNS = (
    re.compile(r"(://[^:/\s]*:).*(?=@)"),  # up to the last @, since it may contain @ or /
    re.compile(r"(\w:)(?![/\\])\S{1,200}(?=@)"),  # the same in a URL whose scheme is mistyped
    re.compile(
        r"(?i)((?:password|passwd|pwd)[ \t]*(?:=|%3D)[ \t]*)"
        r"""(?:'(?:\\.|[^'\\])*'|"[^"\n]*"|\{[^}\n]*\})?(?:\\ |[^&\s]|&(?!\w+=))*"""
    ),
)


def find_password_spans(text: str) -> list[tuple[int, int]]:
    """Return the disjoint (start, end) offsets of the passwords in `text`, in order."""
    # Each pattern sees the whole text, since one kind of password can look like part of another.
    matches = (match for pattern in _PASSWORD_PATTERNS for match in pattern.finditer(text))
    spans: list[tuple[int, int]] = []
    for start, end in sorted((match.end(1), match.end()) for match in matches):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], end)
        else:
            spans.append((start, end))
    return spans


def mask_passwords(text: str) -> str:
    """Return `text` with `***` for each password of a URL or connection string."""
    for start, end in reversed(find_password_spans(text)):
        text = f"{text[:start]}***{text[end:]}"
    return text


def redact_location(location: str) -> str:
    """Return the path or database URL `location` with no password and no absolute directory."""
    scheme, is_url, path = location.partition(":///")
    if is_url and scheme.startswith("sqlite"):
        return f"{scheme}:///{redact_location(path)}"
    if PurePosixPath(location).is_absolute() or PureWindowsPath(location).is_absolute():
        return PureWindowsPath(location).name
    return mask_passwords(location)
