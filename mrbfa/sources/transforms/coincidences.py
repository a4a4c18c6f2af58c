"""Tests of whether a row or column of a small grid equals a sum only by chance."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from mrbfa.core.arrays import FloatArray

_MAX_CHANCE = 1e-4
_MAX_CHANCE_IN_SERIES = 1e-9  # an exported total may be numbered like the other rows
_NUMBERED_NAME = re.compile(r"(\D*)\d+")


def classify_total(
    numbers: FloatArray, names: Sequence[str], index: int
) -> Literal["total", "data", "ambiguous"]:
    """Return what the row `index` of `numbers` is, given that it sums or counts the other rows.

    Args:
        numbers: The (n, m) grid.
        names: The n labels of its rows.
        index: The row whose label does not say that it is a total.
    """
    if not ((numbers >= 0) & (numbers == numbers.round())).all():
        return "total"
    totals, terms = numbers[index], np.delete(numbers, index, axis=0)
    is_match = max(totals == terms.sum(axis=0), totals == np.count_nonzero(terms, axis=0), key=sum)
    # Counts are overdispersed, so each column is modelled as geometric with its own mean.
    means = numbers.mean(axis=0)
    chance = ((means / (1 + means)) ** totals / (1 + means))[is_match].prod() * is_match.any()
    series = set(map(_get_series, names))
    if len(series) == 1 and None not in series and chance > _MAX_CHANCE_IN_SERIES:
        return "data"
    # Among zeros and ones, a larger number is evidence in itself.
    return "ambiguous" if chance > _MAX_CHANCE and terms.max() > 1 else "total"


def _get_series(name: str) -> str | None:
    """Return a key that s1, s2, s3 share, as do A, B, C. Other names have none."""
    if match := _NUMBERED_NAME.fullmatch(name):
        return f"{match[1]}0"
    return "A" if len(name) == 1 and name.isascii() and name.isalpha() else None
