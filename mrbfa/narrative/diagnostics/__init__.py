"""Sentences for `Diagnostic` values. Each module holds the message table of one layer."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mrbfa.core.diagnostics import Diagnostic, DiagnosticError
from mrbfa.core.errors import MrbfaError
from mrbfa.narrative.diagnostics import factors, links, results, sources

# Each function takes a diagnostic's parameters as keywords.
NOTE_FORMATTERS = factors.NOTES | links.NOTES | results.NOTES | sources.NOTES
PROBLEM_FACTORIES = factors.ERRORS | links.ERRORS


def format_diagnostics(diagnostics: Iterable[Diagnostic]) -> tuple[str, ...]:
    """Return the sentence for each of `diagnostics`."""
    return tuple(
        item if isinstance(item, str) else NOTE_FORMATTERS[item.code](**item.parameters)
        for item in diagnostics
    )


@contextmanager
def translate_diagnostic_errors() -> Iterator[None]:
    """Raise each `DiagnosticError` from the block as an `MrbfaError` with the same codes."""
    try:
        yield
    except DiagnosticError as error:
        problems = (
            PROBLEM_FACTORIES[item.code](item.code, **item.parameters) for item in error.diagnostics
        )
        raise MrbfaError(*problems) from None
