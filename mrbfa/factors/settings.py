"""The settings that every factorization method receives."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from scipy.sparse import csr_array

from mrbfa.core.context import Names
from mrbfa.core.factorization import Factorization, Logic


@dataclass(frozen=True, kw_only=True)
class FactorizeSettings:
    """How to factorize one table. Each method reads the options of its `MethodEntry`.

    Attributes:
        method: A key of `METHODS`.
        objective: What `approximate` minimizes.
        false_positive_cost: Under "errors", the cost of a covered 0, against 1 for an uncovered 1.
        coverage: The fraction of the ones to cover, or "auto" for the shortest description.
        max_factors: The largest number of factors, or None.
        min_objects: The smallest number of objects in a factor.
        max_attributes: The largest number of attributes in a factor, or None.
        max_factors_per_object: The largest number of factors that hold one object, or None.
        exclusive: Lists of attribute names. No object receives a whole list through its factors.
        effort: A multiple of the method's default work budget.
        logic: How grades combine.
        intents: The attribute names of each factor that the user lists.
        stored: The factors of an earlier run, which the spec names with `model`.
        earlier_deviations: The Boolean (n, m) cells that deviated from `stored` in that run, and
            have not changed. None unless the method supports unknown cells.
        seed: The seed of all random choices.
    """

    method: str = "grecond"
    objective: Literal["description_length", "errors"] = "description_length"
    false_positive_cost: float = 1.0
    coverage: Fraction | Literal["auto"] = Fraction(1)
    max_factors: int | None = None
    min_objects: int = 1
    max_attributes: int | None = None
    max_factors_per_object: int | None = None
    exclusive: tuple[Names, ...] = ()
    effort: float = 1.0
    logic: Logic = "lukasiewicz"
    intents: tuple[Names, ...] = ()
    stored: Factorization | None = None
    earlier_deviations: csr_array | None = None
    seed: int = 0
