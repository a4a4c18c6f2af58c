"""The profiles that a page shows, and the attributes that it picks from each."""

import numpy as np

from mrbfa.core.arrays import Int64Array
from mrbfa.results.model import TableResult
from mrbfa.results.profiles import Profile, iterate_profiles

MAX_PROFILES = 200
MAX_PROFILE_CELLS = 10_000_000  # profiles times attributes, for one table


def compute_profiles(table: TableResult, row_limit: int) -> list[Profile]:
    """Return the profiles of up to `row_limit` leading factors of `table`, if it is approximate."""
    context, factors = table.context, table.factors
    if factors.is_exact:  # every member has every attribute
        return []
    count = min(len(factors), row_limit, MAX_PROFILES, MAX_PROFILE_CELLS // context.shape[1])
    return list(iterate_profiles(context, factors, range(count)))


def rank_attributes(profile: Profile, max_count: int) -> Int64Array:
    """Return up to `max_count` attributes with known shares, the most distinctive first."""
    order = np.argsort(-np.round(profile.contrast, 9), kind="stable")
    return order[~np.isnan(profile.inside + profile.outside)[order]][:max_count]


def select_distinctive_attributes(profile: Profile, max_count: int) -> list[int]:
    """Return those of `rank_attributes` that members have more often than everyone else."""
    ranked = rank_attributes(profile, max_count)
    return list(ranked[profile.inside[ranked] > profile.outside[ranked]].tolist())
