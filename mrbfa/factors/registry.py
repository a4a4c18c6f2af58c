"""The factorization methods by name. A new method is one module and one line of METHODS.

Spec validation reads this module, so importing it loads neither numba nor SciPy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from mrbfa.core.diagnostics import Diagnostic, DiagnosticError
from mrbfa.core.progress import ProgressCallback, ignore_progress

if TYPE_CHECKING:
    from mrbfa.core.context import Context
    from mrbfa.core.factorization import Factorization
    from mrbfa.factors.settings import FactorizeSettings

type Method = Callable[[Context, FactorizeSettings, ProgressCallback], Factorization]


@dataclass(frozen=True)
class MethodEntry:
    """The capabilities of a method, which other layers read without importing its kernels.

    Attributes:
        import_path: "module:function" of a `Method`, unless `needs_relation`.
        options: The settings that the method reads. A setting that no entry lists applies to all.
        required_options: The options that have no default.
        graded_import_path: The `Method` for more than two grades, if there is one.
        supports_unknown: True if the method ignores unknown cells. Others treat them as 0.
        supports_constraints: True if the method enforces `Constraints` inside its search. It
            then also takes `stored_intents`, and sets `Factorization.origins`.
        needs_relation: True if the function also takes a relation and its other table.
    """

    import_path: str
    options: tuple[str, ...] = ()
    required_options: tuple[str, ...] = ()
    graded_import_path: str | None = None
    supports_unknown: bool = False
    supports_constraints: bool = False
    needs_relation: bool = False

    @property
    def supports_grades(self) -> bool:
        """True if the method accepts more than two grades."""
        return self.graded_import_path is not None

    @property
    def only_assigns(self) -> bool:
        """True if the method keeps all factors of a stored model, and adds none."""
        return "model" in self.required_options


_CONSTRAINT_OPTIONS = (
    "model",
    "factors",
    "exclusive",
    "min_objects",
    "max_attributes",
    "max_factors_per_object",
)

METHODS = {
    "grecond": MethodEntry(
        "mrbfa.factors.grecond.method:factorize_grecond",
        ("coverage", "min_objects"),
        graded_import_path="mrbfa.factors.grecond.graded:factorize_graded",
    ),
    "minimal": MethodEntry(
        "mrbfa.factors.minimal.method:factorize_minimal",
        ("coverage", "effort", *_CONSTRAINT_OPTIONS),
        supports_constraints=True,
    ),
    "approximate": MethodEntry(
        "mrbfa.factors.approximate.method:factorize_approximate",
        ("objective", "false_positive_cost", "effort", *_CONSTRAINT_OPTIONS),
        supports_unknown=True,
        supports_constraints=True,
    ),
    "stored": MethodEntry(
        "mrbfa.factors.stored:factorize_stored",
        ("model", "exclusive"),
        ("model",),
        graded_import_path="mrbfa.factors.stored:factorize_stored",
        supports_unknown=True,
    ),
    "given": MethodEntry(
        "mrbfa.factors.given:factorize_given", ("coverage", "factors"), ("factors",)
    ),
    "guided": MethodEntry(
        "mrbfa.links.guided.method:factorize_guided",
        ("by", "coverage", "min_objects"),
        ("by",),
        needs_relation=True,
    ),
}


def check_capabilities(context: Context, settings: FactorizeSettings) -> None:
    """Raise `DiagnosticError` if `settings` cannot be applied to the grades of `context`."""
    if context.steps == 1:
        return
    unsupported = {}
    if not METHODS[settings.method].supports_grades:
        unsupported["method"] = settings.method
    if settings.coverage == "auto":
        unsupported["coverage"] = "auto"
    diagnostics = [
        Diagnostic(
            "setting_unsupported_with_grades",
            {"setting": setting, "value": value, "grade_count": len(context.grades)},
        )
        for setting, value in unsupported.items()
    ]
    if diagnostics:
        raise DiagnosticError(*diagnostics)


def factorize_context(
    context: Context, settings: FactorizeSettings, progress: ProgressCallback = ignore_progress
) -> Factorization:
    """Return the factors of `context` by the method that `settings` names, reporting `progress`.

    Raises:
        DiagnosticError: The method needs a relation, or cannot process `context` or `settings`.
    """
    entry = METHODS[settings.method]
    if entry.needs_relation:
        raise DiagnosticError(Diagnostic("method_needs_relation", {"method": settings.method}))
    check_capabilities(context, settings)
    graded_import_path = entry.graded_import_path if context.steps > 1 else None
    method: Method = resolve_name(graded_import_path or entry.import_path)
    if not (entry.supports_constraints or entry.only_assigns):
        return replace(method(context, settings, progress), logic=settings.logic)
    from mrbfa.factors.continuation import continue_stored_factors
    from mrbfa.factors.hierarchy import find_parents

    if settings.stored is not None and entry.supports_constraints:
        factors = continue_stored_factors(method, context, settings, progress)
    else:
        factors = method(context, settings, progress)
    has_hierarchy = factors.model is not None
    return replace(factors, parents=find_parents(factors.intents) if has_hierarchy else None)


def make_identity_factorization(context: Context) -> Factorization:
    """Return one factor per name of a `context` with no source, whose incidence is the identity."""
    import numpy as np
    from scipy.sparse import eye_array

    from mrbfa.core.factorization import Factorization

    count = len(context.objects)
    identity = eye_array(count, dtype=np.bool_, format="csr")
    gains = np.ones(count, np.int64)
    return Factorization(context.objects, context.attributes, identity.T, identity, gains, count)
