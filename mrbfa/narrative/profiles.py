"""Sentences about the profiles of approximate factors."""

from collections.abc import Sequence

from mrbfa.narrative.numbers import format_percent
from mrbfa.results.model import TableResult
from mrbfa.results.profiles import Profile


def introduce_profiles(drawn_count: int, factor_count: int) -> str:
    """Return how to read the profiles of the first `drawn_count` of `factor_count` factors."""
    subset = f" These are the first {drawn_count}." if drawn_count < factor_count else ""
    return (
        "The attributes that most set each factor apart. The coloured bar is the share of its "
        "members that have the attribute, and the grey bar the share of everyone else."
        f"{subset} Click a factor for its whole profile."
    )


def describe_profile(table: TableResult, profile: Profile, attributes: Sequence[int]) -> str:
    """Return the shares of `attributes` in `profile`, which belongs to a factor of `table`."""
    labels = table.context.get_labels("attribute")
    shares = (
        f"{labels[index]}: {format_percent(profile.inside[index])} against "
        f"{format_percent(profile.outside[index])}"
        for index in attributes
    )
    return f"Members against everyone else. {'; '.join(shares)}." if attributes else ""
