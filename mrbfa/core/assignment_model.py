"""AssignmentModel: what assigns an object to approximate factors, besides their intents."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from mrbfa.core.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Rates:
    """The probability model of a table with m attributes and k factors.

    Each object has one of g activity levels. A cell is 1 if its background fires, with odds
    `background_odds[j] * exp(activity_slopes[j] * level_offsets[level])`, or if a factor covers it
    and fires, with probability `strengths[j]`.

    Attributes:
        background_odds: The (m,) odds of a 1 outside all factors, at offset 0.
        strengths: The (m,) probability that a covering factor produces a 1.
        activity_slopes: (m,). 1 where an object's activity applies, and 0 where it does not.
        weights: The (m,) weight of each attribute's log-likelihood.
        level_offsets: The (g,) log-odds offset of each activity level.
        level_shares: The (g,) fraction of the objects at each activity level.
        membership_log_odds: The (k,) prior log-odds that an object belongs to each factor.
    """

    background_odds: FloatArray
    strengths: FloatArray
    activity_slopes: FloatArray
    weights: FloatArray
    level_offsets: FloatArray
    level_shares: FloatArray
    membership_log_odds: FloatArray


@dataclass(frozen=True, eq=False)
class AssignmentModel:
    """The plain data that, with the intents, determines the factors of any object.

    Attributes:
        rates: The fitted probabilities, or None if an assignment minimizes errors.
        false_positive_cost: Without `rates`, the cost of a covered 0, against 1 for an uncovered 1.
        max_factors_per_object: The largest number of factors that hold one object, or None.
        exclusive: Lists of attribute indices. No object receives a whole list.
    """

    rates: Rates | None = None
    false_positive_cost: float = 1.0
    max_factors_per_object: int | None = None
    exclusive: tuple[tuple[int, ...], ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the model as JSON values, from which `from_dict` restores it exactly."""
        rates = self.rates and {
            field.name: getattr(self.rates, field.name).tolist() for field in fields(Rates)
        }
        return {
            "rates": rates,
            "false_positive_cost": self.false_positive_cost,
            "max_factors_per_object": self.max_factors_per_object,
            "exclusive": [list(indices) for indices in self.exclusive],
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Return the model whose `to_dict` is `values`."""
        rates = values["rates"] and Rates(
            **{name: np.array(numbers, np.float64) for name, numbers in values["rates"].items()}
        )
        exclusive = tuple(map(tuple, values["exclusive"]))
        return cls(
            rates, values["false_positive_cost"], values["max_factors_per_object"], exclusive
        )
