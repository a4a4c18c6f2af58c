"""Hard limits on a factorization, resolved to the columns of one table."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse import csc_array, csr_array

from mrbfa.core.context import Context, Names
from mrbfa.core.diagnostics import Diagnostic, DiagnosticError
from mrbfa.core.names import find_closest_match
from mrbfa.core.sparse import get_row, stack_rows
from mrbfa.factors.assignment import match_subsets
from mrbfa.factors.settings import FactorizeSettings


@dataclass(frozen=True, eq=False)
class Constraints:
    """The limits that a search on an (n, m) table must never break.

    Attributes:
        fixed_intents: The Boolean (f, m) intents of existing factors. They are the first f factors
            of the result, unchanged, and are exempt from `min_objects` and `max_attributes`.
        exclusive: A Boolean (e, m) matrix. No object receives a whole row through its factors.
        min_objects: The smallest number of objects in a factor.
        max_attributes: The largest number of attributes in a factor, or None.
        max_factors_per_object: The largest number of factors that hold one object, or None.
        diagnostics: Notes on the names in the settings, for the result.
    """

    fixed_intents: csr_array
    exclusive: csr_array
    min_objects: int = 1
    max_attributes: int | None = None
    max_factors_per_object: int | None = None
    diagnostics: tuple[Diagnostic, ...] = ()


def resolve_constraints(context: Context, settings: FactorizeSettings) -> Constraints:
    """Return the limits of `settings`, with names resolved to the columns of `context`.

    Raises:
        DiagnosticError: A name is ambiguous or a typed factor breaks a limit.
    """
    fixed_intents = resolve_attribute_lists(context, settings.intents, "factors")
    exclusive, diagnostics = resolve_exclusive_lists(context, settings.exclusive)
    conflicts = [
        Diagnostic(
            "factor_breaks_exclusive",
            {
                "factor": int(factor),
                "attributes": tuple(context.attributes[j] for j in get_row(exclusive, rule)[0]),
            },
        )
        for factor, rule in zip(*match_subsets(fixed_intents, exclusive).nonzero(), strict=True)
    ]
    if len(settings.intents) > (settings.max_factors or len(settings.intents)):
        counts = {"factor_count": len(settings.intents), "max_factors": settings.max_factors}
        conflicts.append(Diagnostic("too_many_fixed_factors", counts))
    if conflicts:
        raise DiagnosticError(*conflicts)
    return Constraints(
        fixed_intents,
        exclusive,
        settings.min_objects,
        settings.max_attributes,
        settings.max_factors_per_object,
        diagnostics,
    )


def resolve_exclusive_lists(
    context: Context, lists: tuple[Names, ...]
) -> tuple[csr_array, tuple[Diagnostic, ...]]:
    """Return the (e, m) matrix of the `lists` that can be broken in `context`, and notes.

    Nobody holds an attribute that the table lacks, so a list that names one gets only a note.

    Raises:
        DiagnosticError: A name matches several attributes.
    """
    absent = [[name for name in names if not context.find_attributes(name)] for names in lists]
    # An empty list keeps the positions of the others, for error locations.
    present = tuple(() if missing else names for names, missing in zip(lists, absent, strict=True))
    matrix = resolve_attribute_lists(context, present, "exclusive")
    diagnostics = tuple(
        Diagnostic(
            "exclusive_attribute_absent",
            {"attribute": name, "closest": find_closest_match(name, context.attributes) or ""},
        )
        for name in dict.fromkeys(chain.from_iterable(absent))
    )
    return matrix[np.diff(matrix.indptr) > 0], diagnostics


def resolve_attribute_lists(context: Context, lists: tuple[Names, ...], setting: str) -> csr_array:
    """Return the Boolean (len(lists), m) matrix of the attributes of `context` that `lists` name.

    Raises:
        DiagnosticError: A name matches no attribute or several. `setting` locates the error.
    """
    matches = [[context.find_attributes(name) for name in names] for names in lists]
    diagnostics = [
        _diagnose_name(context, lists[row][offset], columns, (setting, row, offset))
        for row, row_matches in enumerate(matches)
        for offset, columns in enumerate(row_matches)
        if len(columns) != 1
    ]
    if diagnostics:
        raise DiagnosticError(*diagnostics)
    return stack_rows([np.unique(np.array(row, np.int32)) for row in matches], context.shape[1])


def _diagnose_name(
    context: Context, name: str, columns: list[int], location: tuple[str | int, ...]
) -> Diagnostic:
    if columns:
        code, choices = "ambiguous_attribute", tuple(context.attributes[i] for i in columns)
    else:
        code = "unknown_attribute"
        choices = tuple(dict.fromkeys(context.get_labels("attribute") + context.attributes))
    return Diagnostic(code, {"name": name, "choices": choices, "location": location})


def list_broken_constraints(
    constraints: Constraints, extents: csc_array, intents: csr_array
) -> list[str]:
    """Return the fields of `constraints` that (n, k) `extents` and (k, m) `intents` break."""
    fixed_count = constraints.fixed_intents.shape[0]
    extent_sizes = np.diff(extents.tocsc().indptr)[fixed_count:]
    intent_sizes = np.diff(intents.indptr)[fixed_count:]
    factor_counts = np.diff(extents.tocsr().indptr)
    is_broken = {
        "fixed_intents": intents.shape[0] < fixed_count
        or (intents[:fixed_count] != constraints.fixed_intents).nnz,
        "exclusive": match_subsets(extents @ intents, constraints.exclusive).nnz,
        "min_objects": np.any(extent_sizes < constraints.min_objects),
        "max_attributes": np.any(intent_sizes > (constraints.max_attributes or np.inf)),
        "max_factors_per_object": np.any(
            factor_counts > (constraints.max_factors_per_object or np.inf)
        ),
    }
    return [name for name, value in is_broken.items() if value]
