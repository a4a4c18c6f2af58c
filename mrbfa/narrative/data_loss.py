"""Sentences for each data loss: what happened, its effect, and the next step."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from mrbfa.core.formatting import format_count
from mrbfa.narrative.numbers import format_list, format_percent
from mrbfa.results.data_loss import DataLoss


class LossDescription(NamedTuple):
    """Three sentences about one data loss."""

    what: str
    effect: str
    next_step: str


def describe_data_loss(loss: DataLoss) -> LossDescription:
    """Return what `loss` is, its effect on the results, and what the user can do."""
    return _DESCRIBERS[loss.diagnostic.code](**loss.diagnostic.parameters)


def _format_part(count: int, total: int, noun: str) -> str:
    return f"{count:,} of the {total:,} {noun} ({format_percent(count / max(total, 1))})"


def _format_examples(examples: Sequence[str], count: int, suggestions: Sequence[str] = ()) -> str:
    names = [
        f"“{name}” (perhaps “{suggestion}”)" if suggestion else f"“{name}”"
        for name, suggestion in zip_longest(examples, suggestions)
        if name  # a hidden name is blank
    ]
    if not names:
        return ""
    return f"{': ' if len(names) == count else ', such as '}{format_list(names)}"


def _describe_unmatched_rows(
    count: int,
    total: int,
    source: str,
    tables: Sequence[str],
    name_count: int,
    examples: Sequence[str],
    suggestions: Sequence[str],
) -> LossDescription:
    owners = " or ".join(tables)
    names = f"{format_count(name_count, 'name')} not found in {owners}"
    names += _format_examples(examples, name_count, suggestions)
    what = f"{source} has {names}."
    if count:
        verb = "was" if count == 1 else "were"
        what = f"{_format_part(count, total, 'rows')} of {source} {verb} left out. It has {names}."
    return LossDescription(
        what,
        "The results say nothing about those, and can mislead if they differ from the rest.",
        f"To include them, add them to {owners}, or correct their spelling.",
    )


def _describe_repeated_rows(count: int, total: int, source: str) -> LossDescription:
    verb = "repeats" if count == 1 else "repeat"
    return LossDescription(
        f"{_format_part(count, total, 'rows')} of {source} {verb} the names of an earlier row.",
        "Repeats count once: the results say who goes with what, not how many times.",
        "To let frequency count, add up the repeats in a column, and give `value` with "
        "`at_least` or `grades`.",
    )


def _describe_missing_values(
    count: int,
    total: int,
    source: str,
    column: str,
    value_count: int,
    keeps_unknown: bool,
    table: str = "",
) -> LossDescription:
    what = f"{source} has {format_count(value_count, 'missing value')}"
    if table:
        what += f" in the columns of '{table}'"
    if column:
        lead = ": " if value_count == count else ". The most are in one column: "
        what += f"{lead}“{column}” is missing in {_format_part(count, total, 'rows')}"
    effect = (
        "They count as unknown, not as no: each test uses only what is known."
        if keeps_unknown
        else "They count as no, so the counts that depend on them may be too low."
    )
    return LossDescription(f"{what}.", effect, "Fill in those that you can, and run again.")


def _describe_absent_objects(
    count: int, total: int, table: str, examples: Sequence[str]
) -> LossDescription:
    verb = "has" if count == 1 else "have"
    return LossDescription(
        f"{_format_part(count, total, table)} {verb} a label but no data"
        f"{_format_examples(examples, count)}.",
        "They are in no group and in no count.",
        "If they should have data, check that the files use the same ids.",
    )


def _describe_unrelated_names(
    count: int,
    total: int,
    table: str,
    side: str,
    other_table: str | None,
    relation: str,
    examples: Sequence[str],
) -> LossDescription:
    subject = _format_part(count, total, table if side == "object" else f"attributes of {table}")
    verb = "has" if count == 1 else "have"
    lack = f"no match in {other_table}" if other_table else f"no row in '{relation}'"
    return LossDescription(
        f"{subject} {verb} {lack}{_format_examples(examples, count)}.",
        "They count as members of their groups that relate to nothing, which lowers the shares.",
        "If that is not intended, check that the files use the same ids.",
    )


_DESCRIBERS: dict[str, Callable[..., LossDescription]] = {
    "rows_unmatched": _describe_unmatched_rows,
    "rows_repeated": _describe_repeated_rows,
    "values_missing": _describe_missing_values,
    "objects_absent": _describe_absent_objects,
    "names_unrelated": _describe_unrelated_names,
}
