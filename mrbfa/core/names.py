"""Normalization and lookup of names."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

_INVISIBLE_CHARACTERS = str.maketrans("\u00a0\u202f", "  ", "\u200b\ufeff")


def normalize_name(name: str) -> str:
    """Return `name` trimmed and in NFC form, with no no-break or zero-width spaces."""
    return unicodedata.normalize("NFC", name.translate(_INVISIBLE_CHARACTERS).strip())


def normalize_names(names: Sequence[str]) -> tuple[str, ...]:
    """Return `normalize_name` of each of `names`, with a fast path for ASCII."""
    return tuple(map(str.strip if "".join(names).isascii() else normalize_name, names))


def _collapse_spaces(name: str) -> str:
    return " ".join(name.split())


def _fold_name(name: str) -> str:
    return _collapse_spaces(name).casefold()


class NameIndex:
    """Finds a name that a user typed among `names`: attributes, headings, sheets or tables."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = normalize_names(names)
        self._tables: dict[Callable[[str], str], dict[str, list[int]]] = {}

    def find_all(self, name: str) -> list[int]:
        """Return the indices that match `name` exactly, else but for spaces, else but for case."""
        for make_key in (str, _collapse_spaces, _fold_name):
            if indices := self._get_table(make_key).get(make_key(normalize_name(name))):
                return indices
        return []

    def _get_table(self, make_key: Callable[[str], str]) -> dict[str, list[int]]:
        if make_key not in self._tables:
            table = defaultdict(list)
            for index, name in enumerate(self._names):
                table[make_key(name)].append(index)
            self._tables[make_key] = table
        return self._tables[make_key]


def find_closest_match(name: str, candidates: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the element of `candidates` most like `name`, if its similarity reaches `cutoff`."""
    by_folded_name = {candidate.casefold(): candidate for candidate in candidates}
    matches = get_close_matches(name.casefold(), by_folded_name, n=1, cutoff=cutoff)
    return by_folded_name[matches[0]] if matches else None
