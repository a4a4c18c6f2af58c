"""The text around the report's hierarchy and access review."""

from mrbfa.core.formatting import format_count

REVIEW_INTRODUCTION = (
    "Each factor is read as a role. A grant that none of a user's roles includes may be left over "
    "or a mistake, and a grant that a role includes but the user lacks may be missing. These are "
    "suggestions from the data alone, the most certain first: check each before you act on it."
)


def describe_hierarchy(drawn_count: int, connected_count: int, factor_count: int) -> str:
    """Return the caption for `drawn_count` of the `connected_count` factors that have an edge."""
    text = "A factor inherits from those on its left: it has all of their attributes, and more."
    if drawn_count < connected_count:
        text += (
            f" This shows {drawn_count} of the {connected_count:,} factors in the hierarchy; "
            "a factor's panel lists all that it inherits from."
        )
    if other_count := factor_count - connected_count:
        others = format_count(other_count, "other factor stands", "other factors stand")
        text += f" {others} alone."
    return text
