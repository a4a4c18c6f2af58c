"""Structured notes and failures. The `narrative` package turns them into sentences."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Diagnostic:
    """One fact that the user should know about a result.

    Attributes:
        code: A snake_case key of the message tables in `narrative/diagnostics`.
        parameters: The message's arguments: numbers, strings and tuples of them.
    """

    code: str
    parameters: dict[str, Any] = field(default_factory=dict)


class DiagnosticError(Exception):
    """Input that `factors` or `links` cannot process. `narrative` converts it to `MrbfaError`."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        self.diagnostics = diagnostics
        super().__init__(*diagnostics)
