"""Sentences for the differences between two runs."""

import json
from collections.abc import Callable, Sequence

from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.formatting import format_names
from mrbfa.results.diff import Difference
from mrbfa.results.document import FactorRecord

_MAX_MEMBERS = 50


def describe_difference(difference: Difference) -> dict[str, list[str]]:
    """Return the lines of `difference` by heading: first the causes, then the results."""
    sections = {
        "settings": difference.settings,
        "inputs": difference.inputs,
        "versions": difference.versions,
        **{f"{kind} {name}": changes for (kind, name), changes in difference.results.items()},
        "note": difference.notes,
    }
    return {
        heading: [_format_change(change) for change in changes]
        for heading, changes in sections.items()
        if changes
    }


def _format_change(change: Diagnostic) -> str:
    return _FORMATTERS[change.code](**change.parameters)


def _append_details(text: str, details: Sequence[Diagnostic]) -> str:
    return f"{text}: {'; '.join(map(_format_change, details))}" if details else text


def _format_value(value: object) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False)


def _format_factor(factor: FactorRecord) -> str:
    return f"{factor.id} ({factor.name or format_names(factor.intent, max_count=3)})"


def _format_members(side: str, gained: Sequence[str], lost: Sequence[str]) -> str:
    changes = {"gained": gained, "lost": lost}
    phrases = [
        f"{verb} {side}s {format_names(names, _MAX_MEMBERS)}"
        for verb, names in changes.items()
        if names
    ]
    return "; ".join(phrases) or f"its {side}s have other grades"


_FORMATTERS: dict[str, Callable[..., str]] = {
    "value": lambda key, old, new: f"{key}: {_format_value(old)} → {_format_value(new)}",
    "input": lambda action, name: f"{name} {action}",
    "section": lambda action, kind: f"the whole {kind} was {action}",
    "factor": lambda action, factor, details=(): _append_details(
        f"factor {action}: {_format_factor(factor)}", details
    ),
    "link": lambda action, factors, details=(): _append_details(
        f"link {action}: {' → '.join(map(_format_factor, factors))}", details
    ),
    "finding": lambda action, text, details=(): _append_details(
        f"finding {action}: {text.removesuffix('.')}", details
    ),
    "earlier_release": lambda version: (
        f"One result is from a release of mrbfa ({version}) that stored no findings and estimated "
        "chance differently, so findings, expected counts, lifts, p and q are not compared. Links "
        "under `approach: significant` may differ for that reason alone. Rerun its spec to compare "
        "everything."
    ),
    "violation": lambda action, name, attributes: (
        f"violation {action}: '{name}' with all of {format_names(attributes, len(attributes))}"
    ),
    "deviation": lambda action, name, attribute, kind: (
        f"deviation {action}: '{name}' {'lacks' if kind == 'absent' else 'has'} "
        f"'{attribute}' ({kind})"
    ),
    "members": _format_members,
    "renumbered": lambda count: f"factors that have another number now: {count:,}",
    "factor_set": lambda kind, added, removed: (
        f"{kind} factors: {added:,} added, {removed:,} removed"
    ),
}
