"""The rules for names in the data: their order, their letter case, and matching across sources."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np

from mrbfa.core.context import Names
from mrbfa.core.names import find_closest_match, normalize_name
from mrbfa.sources.columns import IntArray, TextColumn
from mrbfa.sources.locations import CellError, CellPosition, SourceLocation, quote_cell

_INTEGER = re.compile(r"-?[0-9]{1,100}")
# A comma before three digits may group thousands.
_DECIMAL = re.compile(r"(-?[0-9]+)(?:\.|,(?![0-9]{3}$))(?:0+|([0-9]+))")
_DIGITS = re.compile(r"[0-9]+")
_MIN_PADDED_NAMES = 9  # as in 01 to 09; a lone 007 is a name of its own
_MIN_INTERNED_NAMES = 200_000  # a dict of this size no longer fits the processor's cache
_MAX_SUGGESTION_CANDIDATES = 2000  # difflib is too slow for more


def are_integers(names: Names) -> bool:
    """Return whether each of `names` is a decimal integer."""
    return all(map(_INTEGER.fullmatch, names))


def sort_values(column: TextColumn) -> TextColumn:
    """Return `column` with its values sorted: integers by value, then the rest by code point."""
    keys = [(0, int(v), v) if _INTEGER.fullmatch(v) else (1, 0, v) for v in column.values]
    return column.reorder_values(np.array(sorted(range(len(keys)), key=keys.__getitem__), np.intp))


def resolve_case(
    names: Names,
    case: str | None,
    location: SourceLocation,
    get_position: Callable[[int], CellPosition],
) -> Names:
    """Return the spelling of each of `names` under the spec key `case`.

    Raises:
        MrbfaError: If `case` is None and two names differ only in letter case. It points at
            `get_position(index)` of `location`.
    """
    if case == "keep" or _has_one_case(names) or len(set(map(str.casefold, names))) == len(names):
        return names
    first_spellings: dict[str, str] = {}
    resolved = tuple(first_spellings.setdefault(name.casefold(), name) for name in names)
    location.raise_errors(
        CellError(
            "ambiguous_case",
            f"The names {quote_cell(name)} and {quote_cell(first)} differ only in letter case. Add "
            "`case: fold` to merge them, or `case: keep` to keep both.",
            *get_position(index),
        )
        for index, (name, first) in enumerate(zip(names, resolved, strict=True))
        if case is None and name != first
    )
    return resolved


def _has_one_case(names: Names) -> bool:
    """A fast sufficient test that no two names differ only in case, which most ids pass."""
    text = "".join(names)
    return text.isascii() and text in (text.lower(), text.upper())


def match_names(names: Names, known: Names) -> IntArray:
    """Return the index of each of `names` in `known`, or -1. No index is returned twice.

    A match that differs only in letter case, in inner spaces, as 7.0 from 7, or by a column's zero
    padding is accepted if it is unique.
    """
    if names == known:
        return np.arange(len(names), dtype=np.int32)
    indices = _find_exact_matches(names, known)
    if (indices >= 0).all():
        return indices
    keys, known_keys = (list(map(make_match_key, strip_zero_padding(x))) for x in (names, known))
    index_by_key = dict(zip(known_keys, range(len(known)), strict=True))
    counts, known_counts, used = Counter(keys), Counter(known_keys), set(indices.tolist())
    for i in np.flatnonzero(indices < 0).tolist():
        key = keys[i]
        if counts[key] == known_counts[key] == 1 and index_by_key[key] not in used:
            indices[i] = index_by_key[key]
    return indices


def _find_exact_matches(names: Names, known: Names) -> IntArray:
    if len(known) >= _MIN_INTERNED_NAMES:
        from mrbfa.sources.tokenizer.interning import encode_texts

        # The distinct `known` come first, so each has its index as its code.
        if (codes := encode_texts(known + names)) is not None:
            return np.where(codes < len(known), codes, -1)[len(known) :]
    index_by_name = dict(zip(known, range(len(known)), strict=True))
    return np.fromiter(map(index_by_name.get, names, repeat(-1)), np.int32, len(names))


def strip_zero_padding(names: Names) -> Names:
    """Return `names` without leading zeros if all are numbers padded to one width."""
    is_fixed_width = len(set(map(len, names))) == 1 and "".join(names).isdecimal()
    if not is_fixed_width or sum(name.startswith("0") for name in names) < _MIN_PADDED_NAMES:
        return names
    return tuple(name.lstrip("0") or "0" for name in names)


def make_match_key(name: str) -> str:
    """Return `name` without the differences that `match_names` tolerates, except padding."""
    return " ".join((normalize_decimal(name) if name.endswith(".0") else name).casefold().split())


def suggest_names(names: Sequence[str], known: Names) -> list[str | None]:
    """Return the element of `known` that each of a few `names` most likely misspells, or None."""
    candidates, suggestions = sorted(known), []
    for name in names:
        start = max(bisect(candidates, name) - _MAX_SUGGESTION_CANDIDATES // 2, 0)
        closest = find_closest_match(
            name[:200], candidates[start : start + _MAX_SUGGESTION_CANDIDATES]
        )
        suggestions.append(None if closest and _differ_in_digits(name, closest) else closest)
    return suggestions


def _differ_in_digits(left: str, right: str) -> bool:
    """M200 is another id, not a misspelling of M003."""
    return len(left) == len(right) and _DIGITS.split(left) == _DIGITS.split(right)


def normalize_decimal(value: str) -> str:
    """Return `value` as it is compared with the spec's values: 4.0 is 4, and 2,5 is 2.5."""
    match = _DECIMAL.fullmatch(value)
    return value if not match else f"{match[1]}.{match[2]}" if match[2] else match[1]


def make_value_finder(values: Sequence[str], case: str | None) -> Callable[[str], int | None]:
    """Return a function from a cell to its index in the spec's `values`, under the key `case`."""

    def make_key(value: str) -> str:
        key = " ".join(normalize_decimal(value).split())
        return key if case == "keep" else key.casefold()

    index_by_value = {normalize_name(value): i for i, value in enumerate(values)}
    index_by_key = {make_key(value): i for value, i in reversed(index_by_value.items())}
    return lambda cell: index_by_value.get(cell, index_by_key.get(make_key(cell)))


def make_distinct_labels(names: Names, labels: Sequence[str]) -> Names:
    """Return `labels`, with the element of `names` for a blank one and after a repeated one."""
    labels = [label or name for name, label in zip(names, labels, strict=True)]
    counts = Counter(labels)
    return tuple(
        label if counts[label] == 1 or label == name else f"{label} (id {name})"
        for name, label in zip(names, labels, strict=True)
    )
