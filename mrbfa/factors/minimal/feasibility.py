"""The reasons for which no exact cover can meet its limits."""

import numpy as np
from numpy.typing import NDArray

from mrbfa.core.context import Context, Names, Side
from mrbfa.core.diagnostics import Diagnostic, DiagnosticError
from mrbfa.core.sparse import get_row
from mrbfa.factors.assignment import match_subsets
from mrbfa.factors.constraints import Constraints


def check_feasibility(context: Context, constraints: Constraints) -> None:
    """Raise `DiagnosticError` if objects of `context` rule out a cover within `constraints`."""
    table, fixed, diagnostics = context.incidence, constraints.fixed_intents, []
    holders = match_subsets(table, constraints.exclusive).T.tocsr()
    for rule in np.flatnonzero(np.diff(holders.indptr)).tolist():
        names = {
            "objects": list_labels(context, "object", get_row(holders, rule)[0]),
            "attributes": list_labels(
                context, "attribute", get_row(constraints.exclusive, rule)[0]
            ),
        }
        diagnostics.append(Diagnostic("exclusive_list_held", names))

    is_rare = np.bincount(table.indices, minlength=table.shape[1]) < constraints.min_objects
    rows, columns = (table > match_subsets(table, fixed) @ fixed).nonzero()
    if (is_stranded := is_rare[columns]).any():
        parameters = {
            "objects": list_labels(context, "object", np.unique(rows[is_stranded])),
            "attributes": list_labels(context, "attribute", np.unique(columns[is_stranded])),
            "min_objects": constraints.min_objects,
        }
        diagnostics.append(Diagnostic("attribute_below_min_objects", parameters))

    if constraints.max_attributes and constraints.max_factors_per_object:
        max_size = max([constraints.max_attributes, *np.diff(fixed.indptr).tolist()])
        capacity = max_size * constraints.max_factors_per_object
        if len(long_rows := np.flatnonzero(np.diff(table.indptr) > capacity)):
            parameters = {
                "objects": list_labels(context, "object", long_rows),
                "capacity": capacity,
            }
            diagnostics.append(Diagnostic("object_exceeds_capacity", parameters))
    if diagnostics:
        raise DiagnosticError(*diagnostics)


def list_labels(context: Context, side: Side, indices: NDArray[np.integer]) -> Names:
    """Return the labels of `indices` on one `side` of `context`."""
    labels = context.get_labels(side)
    return tuple(labels[index] for index in indices.tolist())
