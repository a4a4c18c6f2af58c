"""MrbfaError, the one exception that users see."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    """One error in the command, the spec or the data.

    Attributes:
        code: A stable snake_case identifier of the kind of error, for programs and tests.
        message: Names the key or parameter, the value received and the fix.
        file: The file that has the error, once it is known.
        line: The line in `file`, from 1.
        column: The column in `line`, from 1.
        quote: An excerpt of `line`.
        key: For an error in the spec, its path from the section that the raising code was given.
            Callers extend it with `prefix_error_keys`, and the loader resolves it to a position.
        at_key: True if the key itself is wrong, and not its value.
    """

    code: str
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    quote: str | None = None
    key: KeyPath = ()
    at_key: bool = False

    def __str__(self) -> str:
        if self.file is None:
            location = ".".join(map(str, self.key))
        else:
            location = ":".join(str(item) for item in (self.file, self.line, self.column) if item)
        text = f"{location}: {self.message}" if location else self.message
        return f"{text}\n    {self.quote}" if self.quote else text


class MrbfaError(ValueError):
    """Errors in the command, the spec or the data, which the user can fix.

    Attributes:
        problems: Each error, with its `code`, `message` and location.
    """

    def __init__(self, *problems: Problem) -> None:
        self.problems = problems
        super().__init__(*problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

    @property
    def codes(self) -> list[str]:
        """The `code` of each problem."""
        return [problem.code for problem in self.problems]

    def prefix_keys(self, *prefix: str | int) -> MrbfaError:
        """Return the same problems with `prefix` prepended to each key path."""
        return MrbfaError(*(replace(item, key=(*prefix, *item.key)) for item in self.problems))

    def shorten_keys(self, rename_key: Callable[[str], str] = str) -> MrbfaError:
        """Return the problems under `rename_key` of their last key, for a caller with no spec."""
        problems = []
        for problem in self.problems:
            keys = [rename_key(key) for key in problem.key if isinstance(key, str)]
            problems.append(replace(problem, key=tuple(keys[-1:])))
        return MrbfaError(*problems)


def make_error(code: str, message: str, file: str | None = None) -> MrbfaError:
    """Return an error with one `Problem(code, message, file)`."""
    return MrbfaError(Problem(code, message, file))


def make_value_problem(code: str, message: str, *key: str | int) -> Problem:
    """Return a problem with the value at the spec path `key`."""
    return Problem(code, message, key=key)


def make_key_problem(code: str, message: str, *key: str | int) -> Problem:
    """Return a problem with the last key of the spec path `key`."""
    return Problem(code, message, key=key, at_key=True)


@contextmanager
def prefix_error_keys(*prefix: str | int) -> Iterator[None]:
    """Prepend `prefix` to the key path of each `MrbfaError` raised in the block."""
    try:
        yield
    except MrbfaError as error:
        raise error.prefix_keys(*prefix) from None
