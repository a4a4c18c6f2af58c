"""Messages for the diagnostics of the `results` package."""

from collections.abc import Callable, Sequence

from mrbfa.core.formatting import format_names
from mrbfa.narrative.numbers import format_list


def _describe_unknown_attribute(name: str, attribute: str, closest: str | None) -> str:
    fix = f"Did you mean '{closest}'?" if closest else "Copy it from factors.csv."
    return f"The name '{name}' is not used: the table has no attribute '{attribute}'. {fix}"


def _describe_unmatched_name(name: str, nearest_intent: Sequence[str]) -> str:
    text = f"The name '{name}' is not used: the attributes listed for it identify no factor."
    if not nearest_intent:
        return text
    return f"{text} The nearest factor has {format_names(nearest_intent, max_count=12)}."


NOTES: dict[str, Callable[..., str]] = {
    "table_has_no_ones": lambda: (
        "No row of this table has any attribute, so it has no factors. "
        "Check its `layout` and `where`; `mrbfa check` shows what was read."
    ),
    "single_object_factors": lambda singleton_count, factor_count, min_objects: (
        f"{singleton_count:,} of the {factor_count:,} factors have one member, so they describe "
        "individuals and not groups. For larger groups, give the table "
        f"`factorize: {{min_objects: {min_objects}}}`."
    ),
    "name_unknown_attribute": _describe_unknown_attribute,
    "name_matches_no_factor": _describe_unmatched_name,
    "name_is_ambiguous": lambda name, count, numbers: (
        f"The name '{name}' is not used: {count:,} factors have the attributes listed for it, such "
        f"as numbers {format_list(list(map(str, numbers)))}. Add one that only its factor has."
    ),
    "deviations_truncated": lambda limit: (
        f"More than {limit:,} cells differ from the factors. deviations.csv lists the first "
        f"{limit:,}, in the table's row order."
    ),
    "name_duplicates_factor": lambda name, other_name: (
        f"The names '{name}' and '{other_name}' are for the same factor. Remove one from `names`."
    ),
}
