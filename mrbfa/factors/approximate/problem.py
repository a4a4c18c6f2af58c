"""What a search receives and returns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack

from mrbfa.core.arrays import BoolArray, Int64Array
from mrbfa.core.assignment_model import AssignmentModel
from mrbfa.factors.approximate.table import Table
from mrbfa.factors.constraints import Constraints

NEW = -1  # the origin of a factor that the search found


@dataclass(frozen=True, eq=False)
class Problem:
    """A table, the limits on its factors, and the factors that exist before the search.

    Attributes:
        table: The (n, m) table, or a sample of its rows.
        constraints: The hard limits.
        max_factors: The largest number of factors.
        stored_intents: The (s, m) intents of a stored model, which change only for a clear gain.
        spend: Receives the work of each step. It may raise to cancel the search.
    """

    table: Table
    constraints: Constraints
    max_factors: int
    stored_intents: csr_array
    spend: Callable[[float], None]

    @property
    def fixed_count(self) -> int:
        """The number of fixed intents. They have the first origins, and stored ones the next."""
        return int(self.constraints.fixed_intents.shape[0])

    @property
    def is_disjoint(self) -> bool:
        """True if no two factors may share an object."""
        return self.constraints.max_factors_per_object == 1

    @cached_property
    def initial_intents(self) -> csr_array:
        """The fixed and then the stored intents, by origin, and a last empty row for `NEW`."""
        empty = csr_array((1, self.table.shape[1]), dtype=np.bool_)
        return vstack([self.constraints.fixed_intents, self.stored_intents, empty], format="csr")

    @property
    def has_limits(self) -> bool:
        """True if anything but `max_factors` restricts the factors."""
        limits = self.constraints
        has_lists = limits.exclusive.shape[0] or self.initial_intents.shape[0] > 1
        has_maximum = limits.max_attributes or limits.max_factors_per_object
        return bool(has_lists or has_maximum or limits.min_objects > 1)

    def find_fixed(self, origins: Int64Array) -> BoolArray:
        """Return which of `origins` are those of fixed intents."""
        return np.asarray((origins != NEW) & (origins < self.fixed_count))


@dataclass(frozen=True, eq=False)
class Solution:
    """A model with k factors.

    Attributes:
        intents: The Boolean (k, m) intents.
        model: The rates and the limits that assign objects.
        origins: (k,). Each factor's row of `Problem.initial_intents`.
    """

    intents: csr_array
    model: AssignmentModel
    origins: Int64Array

    def __len__(self) -> int:
        return len(self.origins)

    def select_factors(self, indices: Int64Array) -> Solution:
        """Return the solution with only the factors at `indices`, in that order."""
        model = self.model
        if rates := model.rates:
            log_odds = rates.membership_log_odds[indices]
            model = replace(model, rates=replace(rates, membership_log_odds=log_odds))
        return Solution(self.intents[indices], model, self.origins[indices])
