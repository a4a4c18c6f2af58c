"""Phrases that error messages and sentences share."""

from collections.abc import Sequence

from mrbfa.core.names import find_closest_match


def format_suggestion(name: str, choices: Sequence[str]) -> str:
    """Return a sentence that offers the closest match for `name`, or else lists `choices`."""
    if (closest := find_closest_match(name, choices)) is not None:
        return f"Did you mean '{closest}'?"
    if not choices:
        return "There are none to choose from."
    return f"Choose from {format_names(choices, max_count=20)}."


def format_names(names: Sequence[str], max_count: int = 5) -> str:
    """Return the first `max_count` of `names` in quotes, and the number left out."""
    text = ", ".join(f"'{name}'" for name in names[:max_count])
    return f"{text} and {len(names) - max_count:,} more" if len(names) > max_count else text


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return `count` with `noun`, or with `plural` (by default `noun` + "s") unless it is 1."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
