"""Printing. Users' text is never interpreted as markup or as a control sequence."""

import io
import os
import re
import sys
from enum import IntEnum
from typing import TextIO

from mrbfa.cli import INTERRUPTED_STATUS
from mrbfa.core.errors import MrbfaError

_MAX_PRINTED_PROBLEMS = 50
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class ExitStatus(IntEnum):
    """The exit statuses of all commands."""

    SUCCESS = 0
    DIFFERENT = 1
    USER_ERROR = 2
    INTERNAL_ERROR = 3
    INTERRUPTED = INTERRUPTED_STATUS


def configure_streams() -> None:
    """Make stdout and stderr escape the characters that their encoding lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def escape_control_characters(text: str) -> str:
    """Return `text` with control and bidirectional characters as escape sequences."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def print_stdout(*lines: str) -> None:
    """Print `lines` of the command's result."""
    _print_lines(lines, sys.stdout)


def print_stderr(*lines: str) -> None:
    """Print `lines` of errors or status, which are not part of the command's result."""
    _print_lines(lines, sys.stderr)


def print_problems(error: MrbfaError) -> None:
    """Print the first problems of `error`, and the number left out."""
    print_stderr(*map(str, error.problems[:_MAX_PRINTED_PROBLEMS]))
    if (omitted_count := len(error.problems) - _MAX_PRINTED_PROBLEMS) > 0:
        print_stderr(f"And {omitted_count:,} more. Fix these first.")


def _print_lines(lines: tuple[str, ...], stream: TextIO) -> None:
    try:
        print(escape_control_characters("\n".join(lines)), file=stream, flush=True)
    except BrokenPipeError:
        # The reader has exited, as `head` does. The command still finishes, with its own status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
