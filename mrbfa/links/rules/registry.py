"""The link rules by name. A new rule is one module and one line of LINK_RULES.

Spec validation reads this module, so importing it loads neither numba nor SciPy.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from mrbfa.core.progress import ProgressCallback
    from mrbfa.links.model import Endpoint, LinkResult, LinkSettings, RelationInput


class LinkRule(Protocol):
    """A function that links one relation. Most pass a criterion to `pairs.link_factor_pairs`."""

    def __call__(
        self,
        relation: RelationInput,
        source: Endpoint,
        target: Endpoint,
        settings: LinkSettings,
        progress: ProgressCallback,
    ) -> LinkResult:
        """Return the links of `relation` from the factors of `source` to those of `target`."""


@dataclass(frozen=True)
class RuleEntry:
    """The capabilities of a link rule, which other layers read without importing its kernels.

    Attributes:
        import_path: "module:function" of the `LinkRule`.
        options: The `LinkSettings` fields that the rule reads.
        required_options: The options that have no default.
        tests_significance: True if a link must beat a null model.
        links_factors: False if the rule ignores the tables' factors, and so joins nothing.
        supports_grades: True if the rule accepts more than two grades.
        quantifier: How much of a common set must lie in the `to` factor, if that is the criterion.
    """

    import_path: str
    options: tuple[str, ...] = ()
    required_options: tuple[str, ...] = ()
    tests_significance: bool = False
    links_factors: bool = True
    supports_grades: bool = True
    quantifier: Literal["all", "some", "threshold"] | None = None


_BY_RATIO = "mrbfa.links.rules.ratio:link_by_ratio"
_COMMON_OPTIONS = ("share", "merge")

LINK_RULES = {
    "narrow": RuleEntry(_BY_RATIO, _COMMON_OPTIONS, quantifier="all"),
    "wide": RuleEntry(_BY_RATIO, _COMMON_OPTIONS, quantifier="some"),
    "alpha": RuleEntry(_BY_RATIO, (*_COMMON_OPTIONS, "alpha"), ("alpha",), quantifier="threshold"),
    "significant": RuleEntry(
        "mrbfa.links.rules.significant:link_by_significance",
        (*_COMMON_OPTIONS, "fdr", "direction", "min_lift"),
        tests_significance=True,
    ),
    "induced": RuleEntry(
        "mrbfa.links.rules.induced:link_induced", links_factors=False, supports_grades=False
    ),
}
