"""The keys that choose how to factorize, to link and to report."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field, PlainSerializer, PlainValidator, WithJsonSchema, WrapValidator

from mrbfa.core.errors import Problem, make_error, make_value_problem
from mrbfa.factors.registry import METHODS, MethodEntry
from mrbfa.links.rules.registry import LINK_RULES, RuleEntry
from mrbfa.spec.base import Count, IgnoreCase, Share, SpecModel, Text, Texts
from mrbfa.spec.source import Location
from mrbfa.spec.validation_messages import describe_invalid_choice

MAX_TOP = 100_000
_KEYS_BY_OBJECTIVE = {"description_length": (), "errors": ("false_positive_cost",)}

APPROACH_HELP = (
    "Use `significant` for real data: it finds groups that go together more often than chance. "
    "For small, complete tables use the paper's rules, which look at what all members of a group "
    "relate to: `narrow` (all of it lies in the other group), `wide` (some of it does) or `alpha` "
    "(at least the share `alpha` does). `induced` factorizes the relation itself."
)


def _accept_auto(value: object, validate_share: Callable[[object], Decimal]) -> Decimal | str:
    return "auto" if str(value).strip().lower() == "auto" else validate_share(value)


def _make_registry_validator(key: str, registry: Mapping[str, object]) -> PlainValidator:
    """Accept the names in `registry` at the time of validation, in any letter case."""

    def validate_choice(value: object) -> str:
        if (name := str(value).strip().lower()) not in registry:
            raise make_error("invalid_choice", describe_invalid_choice(key, value, list(registry)))
        return name

    return PlainValidator(validate_choice, json_schema_input_type=Literal[*registry])


def _validate_options(
    section: SpecModel, selector: str, registry: Mapping[str, MethodEntry | RuleEntry]
) -> Iterator[Problem]:
    options = {name: entry.options for name, entry in registry.items()}
    yield from section.find_unused_keys(selector, options)
    choice = getattr(section, selector)
    for key in registry[choice].required_options:
        if not section.is_set(key):
            description = " ".join(str(type(section).model_fields[key].description).split())
            message = f"`{selector}: {choice}` needs `{key}`. Add it. {description}"
            yield make_value_problem("missing_key", message, selector)


Coverage = Annotated[
    Share,
    WrapValidator(_accept_auto),
    PlainSerializer(lambda value: value if value == "auto" else float(value)),
    WithJsonSchema(
        {"anyOf": [{"type": "number", "exclusiveMinimum": 0, "maximum": 1}, {"const": "auto"}]}
    ),
]


class FactorizeSpec(SpecModel):
    """How to find a table's factors."""

    method: Annotated[str, _make_registry_validator("method", METHODS)] = "grecond"
    """`grecond`: the paper's greedy method. `minimal`: as few factors as can be found, with a
    proven bound. `approximate`: a few factors that tolerate noise and unknown cells. `given`: the
    ones in `factors`. `guided`: chosen by the relation in `by`. `stored`: those of `model`."""
    objective: Annotated[Literal["description_length", "errors"], IgnoreCase] = "description_length"
    """For `approximate`: `description_length` also chooses the number of factors. `errors` finds
    the `max_factors` factors that get the fewest cells wrong."""
    false_positive_cost: Annotated[float, Field(ge=0.001, le=1000)] = 1
    """For `objective: errors`: the cost of a 0 inside a factor, against 1 for a 1 in no factor."""
    factors: tuple[Texts, ...] = ()
    """For `given`: each factor's attributes, such as `[[boots, tent], [bike]]`. For `minimal` and
    `approximate`: existing factors, which are kept as typed."""
    model: Location | None = None
    """The output directory of an earlier run. `minimal` and `approximate` keep its factors, ids,
    names and cuts, and add or retire a factor only where the data calls for it. `stored` only
    assigns objects to them."""
    by: Text | None = None
    """For `guided`: the relation that guides the choice."""
    coverage: Coverage = Decimal(1)
    """Stop once this share of the table's ones is covered. `auto` stops where further factors no
    longer describe the table more briefly."""
    max_factors: Count | None = None
    """Stop after this many factors."""
    min_objects: Count = 1
    """Only try factors with at least this many objects."""
    max_attributes: Count | None = None
    """The largest number of attributes in a factor."""
    max_factors_per_object: Count | None = None
    """The largest number of factors that one object belongs to. 1 gives disjoint segments."""
    exclusive: tuple[Texts, ...] = ()
    """Lists of attributes, such as `[[pay, approve]]`. No object receives a whole list through its
    factors."""
    effort: Annotated[float, Field(ge=0, le=1_000_000)] = 1
    """For `minimal` and `approximate`: how much work to spend, as a multiple of the default."""
    logic: Annotated[Literal["lukasiewicz", "goedel"], IgnoreCase] = "lukasiewicz"
    """How grades combine: `lukasiewicz` is max(0, a + b − 1), and `goedel` is min(a, b)."""

    def validate_fields(self) -> Iterator[Problem]:
        """Yield the conflicts between this section's keys."""
        yield from _validate_options(self, "method", METHODS)
        if "objective" not in METHODS[self.method].options:
            return
        yield from self.find_unused_keys("objective", _KEYS_BY_OBJECTIVE)
        if self.objective == "errors" and self.max_factors is None:
            message = (
                "`objective: errors` needs `max_factors`. Add it, or remove `objective` to have "
                "the number of factors chosen."
            )
            yield make_value_problem("missing_key", message, "objective")


class LinkSpec(SpecModel):
    """When two factors count as linked."""

    approach: Annotated[str, _make_registry_validator("approach", LINK_RULES)] = Field(
        description=APPROACH_HELP
    )
    alpha: Share | None = None
    """For `alpha`: the minimum share of a group's common set that must lie in the other group,
    such as `alpha: 0.5`."""
    share: Share = Decimal(1)
    """An item is in a group's common set if this share of its members relates to it. 1 is the
    paper's rule."""
    fdr: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """For `significant`: the probability that the run reports any false finding, and the share of
    this relation's links that may be chance, on average."""
    direction: Annotated[Literal["greater", "less", "both"], IgnoreCase] = "greater"
    """For `significant`: `less` finds groups that avoid each other, and `both` finds either."""
    min_lift: Annotated[float, Field(ge=1, le=1_000_000)] = 1.1
    """For `significant`: a finding must occur at least this many times as often as expected, or
    for avoidance, this many times as rarely."""
    merge: bool = False
    """Also report, for each factor with several partners, those partners merged into one."""

    @property
    def rule(self) -> RuleEntry:
        """The capabilities of the link rule that `approach` names."""
        return LINK_RULES[self.approach]

    def validate_fields(self) -> Iterator[Problem]:
        """Yield the conflicts between this section's keys."""
        return _validate_options(self, "approach", LINK_RULES)


class ReportSpec(SpecModel):
    """What the report shows."""

    top: Annotated[int, Field(ge=0, le=MAX_TOP)] = 1000
    """The most relational factors to list for each join. All are counted."""
    names: bool = True
    """`false` keeps the names of objects out of the HTML report."""
