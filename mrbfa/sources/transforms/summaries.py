"""Tests of whether numbers summarize others: as statistics, or as the sums of groups of rows."""

import re

import numpy as np

from mrbfa.core.arrays import FloatArray

STATISTIC_LABEL = re.compile(
    r"(?i)(?:mean|average|avg|median|percent(?:age)?|share|proportion|%|min(?:imum)?|max(?:imum)?|"
    r"sd|se|std|stdev|frequency|richness)(?: of .*)?\W*"
)
MEAN_LABEL = re.compile(r"(?i)(?:mean|average|avg)\W*")
_MIN_SERIES = 4  # numbers that must match under an unfamiliar label
_MIN_GROUP_TERMS = 10  # nonzero terms that must add up in all groups together
_MAX_DECIMALS = 6


def is_statistic(values: FloatArray, terms: FloatArray, is_expected: bool) -> bool:
    """Return whether `values` are the rounded means, shares or nonzero counts of `terms`.

    Args:
        values: One number for each of m series.
        terms: The (n, m) numbers of those series.
        is_expected: True if a label or a total announces a statistic, so less evidence is needed.
    """
    if np.isin(values, (0, 1)).all():
        return False
    counts = np.count_nonzero(terms, axis=0)
    if not is_expected and (len(values) < _MIN_SERIES or len(set(values)) < 2):
        return False
    if np.array_equal(values, counts):  # small or nearly equal counts match by chance
        return is_expected or (len(terms) > _MIN_SERIES and len(set(values)) >= _MIN_SERIES)
    decimals = next(
        (d for d in range(_MAX_DECIMALS) if np.allclose(values, values.round(d), 0, 1e-9)),
        _MAX_DECIMALS,
    )
    # An ordinary row is often near the means, so only a fraction among integers is evidence.
    if not (is_expected or (decimals and (terms == terms.round()).all())):
        return False
    tolerance = 0.051 if not decimals else 0.51 * 10.0**-decimals
    sums = terms.sum(axis=0)
    shares = [counts / len(terms), sums / (sums.sum() or 1)]
    return np.allclose(values, sums / len(terms), 0, tolerance) or any(
        np.allclose(values, share * scale, 0, 0.51 * 10.0**-decimals)
        for share in shares
        for scale in ((1, 100) if decimals else (100,))
    )


def find_group_totals(numbers: FloatArray) -> list[int]:
    """Return the rows of the (n, m) `numbers` that each sum the rows up to the next such row.

    The result is empty unless there are several such groups, and they cover all rows.
    """
    if (numbers < 0).any():
        return []
    prefix_sums = np.cumsum(numbers.sum(axis=1))
    starts, start, term_count = [], 0, 0
    while start < len(numbers):
        target = (prefix_sums[start] + numbers[start].sum()) * (1 + 1e-12)
        stop = int(np.searchsorted(prefix_sums, target, "right"))
        terms = numbers[start + 1 : stop]
        if not len(terms) or not np.allclose(terms.sum(axis=0), numbers[start], 1e-9, 0):
            return []
        counts = np.count_nonzero(terms, axis=0)
        term_count += counts[counts > 1].sum()
        starts.append(start)
        start = stop
    return starts if len(starts) > 1 and term_count >= _MIN_GROUP_TERMS else []
