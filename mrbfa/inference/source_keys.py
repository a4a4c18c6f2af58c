"""The `missing`, `case` and `unknown` keys, which sources of every layout share."""

from collections.abc import Iterable, Sequence

from mrbfa.core.formatting import format_names
from mrbfa.inference.name_sets import NameSet
from mrbfa.inference.spec_node import SpecNode


def add_missing_key(node: SpecNode, values: Iterable[str]) -> None:
    """Set `missing` in `node` to the distinct `values`, if there are any."""
    if distinct_values := list(dict.fromkeys(values)):
        node.add_guess("missing", distinct_values, "these values mean 'unknown'")


def describe_text_markers(values: Sequence[str]) -> str:
    """Return the warning that `values` in a column of numbers go under `missing`."""
    return f"read {format_names(values, 10)} among numbers as 'unknown'"


def add_case_key(
    node: SpecNode, ids: Iterable[NameSet] = (), values: Iterable[NameSet] = ()
) -> None:
    """Set `case` in `node`: `keep` for case variants in `ids`, else `fold` for any in `values`."""
    if any(name_set.is_case_sensitive for name_set in ids):
        node.add_guess("case", "keep", "ids that differ only in letter case are different objects")
    elif any(name_set.has_case_variants for name_set in values):
        node.add_guess("case", "fold", "values that differ only in letter case are the same")


def add_unknown_key(node: SpecNode, names: NameSet, target: NameSet, table_name: str) -> None:
    """Set `unknown: skip` in `node` if some `names` are absent from `target` in `table_name`."""
    if names.has_case_variants:
        add_case_key(node, ids=[target])
    if unmatched := names.find_unmatched(target):
        reason = f"leave out {format_names(unmatched, 3)}, which '{table_name}' lacks"
        node.add_lossy_guess("unknown", "skip", f"{reason}. Check for misspellings")
