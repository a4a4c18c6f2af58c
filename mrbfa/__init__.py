"""Boolean factor analysis of multi-relational data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrbfa.api import (
        CheckResult,
        Result,
        apply,
        check,
        count_matching_names,
        diff,
        draft_spec,
        factorize,
        list_inputs,
        list_sheets,
        load_results,
        preview_source,
        run,
        verify,
    )
    from mrbfa.core.errors import MrbfaError
    from mrbfa.pipeline.task import TaskId, TaskListener
    from mrbfa.pipeline.transformer import Factorization
    from mrbfa.spec.model import Spec

__version__ = "0.2.0"
__all__ = [
    "CheckResult",
    "Factorization",
    "MrbfaError",
    "Result",
    "Spec",
    "TaskId",
    "TaskListener",
    "apply",
    "check",
    "count_matching_names",
    "diff",
    "draft_spec",
    "factorize",
    "list_inputs",
    "list_sheets",
    "load_results",
    "preview_source",
    "run",
    "verify",
]

# The names of `__all__` that are not in `api`.
_MODULES = {
    "Factorization": "pipeline.transformer",
    "MrbfaError": "core.errors",
    "Spec": "spec.model",
    "TaskId": "pipeline.task",
    "TaskListener": "pipeline.task",
}


def __getattr__(name: str) -> Any:
    """Import `name` on first use, so that `mrbfa --help` loads no numerical library."""
    if name == "sklearn":
        return import_module("mrbfa.sklearn")
    if name in __all__:
        return getattr(import_module(f"mrbfa.{_MODULES.get(name, 'api')}"), name)
    raise AttributeError(f"module 'mrbfa' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
