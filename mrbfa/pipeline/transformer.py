"""Factorizes a table in memory, into a Factorization that can also assign new objects."""

import warnings
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from mrbfa.core import factorization
from mrbfa.core.attribute import Attribute
from mrbfa.core.context import Context
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.errors import make_error
from mrbfa.core.paths import resolve_path
from mrbfa.core.progress import ProgressCallback
from mrbfa.factors.registry import METHODS, factorize_context
from mrbfa.narrative.diagnostics import format_diagnostics
from mrbfa.pipeline.settings import make_factorize_settings
from mrbfa.results.stored_model import read_stored_model
from mrbfa.sources.in_memory import make_context
from mrbfa.sources.stored_reading import (
    align_context,
    check_overlap,
    diagnose_attributes,
    match_attributes,
)
from mrbfa.spec.loading import validate_spec


@dataclass(frozen=True, eq=False, repr=False)
class Factorization(factorization.Factorization):
    """The k factors of an (n, m) table, in the order in which they cover it.

    Attributes:
        objects: The n object names.
        attributes: The m attribute names.
        extents: The sparse (n, k) matrix of each factor's objects.
        intents: The sparse (k, m) matrix of each factor's attributes.
        gains: For each factor, the number of ones that it covers and no earlier factor does.
        lower_bound: A proven lower bound on the size of an exact cover, or None.
        false_positives: The number of known zeros that the factors cover.
        densities: For each approximate factor, the fraction of its known cells that are ones.
        parents: For `minimal` and `approximate`, the sparse (k, k) matrix whose row i has the
            factors that factor i directly inherits from.
        origins: With `model`, the index there of each factor, or -1 for a new one.
        grades: The `grades` that were passed.
        notes: What to know about the result, as sentences.
    """

    grades: tuple[Any, ...] = ()

    def transform(self, X: Any) -> csc_array:
        """Assign the objects of `X` to these factors, by the rule that gave `extents`.

        Args:
            X: A table of any type that `mrbfa.factorize` takes, with one row or more. A frame's
                columns are matched by label, in any order, and an array's by position. NaN is an
                unknown cell. An absent column is unknown, and an unseen one is ignored; each
                gives a warning.

        Returns:
            The sparse (objects, factors) memberships, like `extents`.

        Raises:
            MrbfaError: If a cell is invalid, or the columns do not fit `attributes`.
        """
        from mrbfa.factors.stored import assign_to_factors

        context, diagnostics = _make_aligned_context(X, self.grades, self, allow_unknown=True)
        for note in format_diagnostics(diagnostics):
            warnings.warn(note, stacklevel=2)
        return assign_to_factors(context, self)


def factorize_in_memory(
    table: Any, grades: tuple[Any, ...], seed: int, keys: dict[str, Any], progress: ProgressCallback
) -> Factorization:
    """Return the factors of `table` under the `factorize` `keys`, as `mrbfa.factorize` does."""
    stored = (
        keys.get("model") if isinstance(keys.get("model"), factorization.Factorization) else None
    )
    source = {"file": "table", "grades": list(map(str, grades))}
    source_keys = source | {"factorize": keys if stored is None else keys | {"model": "memory"}}
    spec = validate_spec({"version": 1, "seed": seed, "tables": {"table": source_keys}})
    section = spec.get_factorize_spec("table")
    if stored is None and section.model:
        stored = read_stored_model(resolve_path(section.model, Path()), None).factors
    allow_unknown = METHODS[section.method].supports_unknown
    diagnostics: tuple[Diagnostic, ...] = ()
    if stored is None:
        context = make_context(table, grades, allow_unknown=allow_unknown)
    else:
        context, diagnostics = _make_aligned_context(table, grades, stored, allow_unknown)
    settings = replace(make_factorize_settings(section, spec.seed), stored=stored)
    factors = factorize_context(context, settings, progress)
    values: dict[str, Any] = {
        field.name: getattr(factors, field.name) for field in fields(factorization.Factorization)
    }
    values["notes"] = format_diagnostics((*diagnostics, *factors.diagnostics))
    return Factorization(**values, grades=grades)


def _make_aligned_context(
    table: Any, grades: tuple[Any, ...], stored: factorization.Factorization, allow_unknown: bool
) -> tuple[Context, tuple[Diagnostic, ...]]:
    """Return the in-memory `table` of `grades` with the attributes of `stored` first, and notes.

    Raises:
        MrbfaError: If a cell is invalid, or the table's columns or grades do not fit `stored`.
    """
    context, attributes = (
        make_context(table, grades, allow_unknown=allow_unknown),
        stored.attributes,
    )
    if context.steps != stored.steps:
        message = f"`grades` must have the model's {stored.steps + 1} values, got {len(grades)}."
        raise make_error("model_grades_differ", message)
    if not hasattr(table, "columns"):
        if context.shape[1] != len(attributes):
            message = (
                f"The table has {context.shape[1]:,} columns, but the model has "
                f"{len(attributes):,} attributes. Pass one column for each, or a frame with labels."
            )
            raise make_error("attribute_count_mismatch", message)
        return replace(context, attributes=attributes), ()
    if context.attributes == attributes:  # labels may repeat
        return context, ()
    matches = match_attributes(attributes, context.attributes, ignores_case=False)
    check_overlap(attributes, context.attributes, matches)
    definitions, is_unknown = tuple(map(Attribute, attributes)), np.ones(len(matches), np.bool_)
    aligned = align_context(context, attributes, definitions, matches, is_unknown)
    return aligned, tuple(diagnose_attributes(context, attributes, matches))
