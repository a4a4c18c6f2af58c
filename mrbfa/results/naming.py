"""Assignment of the names in a table's `names` to its factors."""

from collections.abc import Mapping, Sequence

import numpy as np

from mrbfa.core.arrays import Int64Array
from mrbfa.core.context import Context
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.factorization import Factorization
from mrbfa.core.names import find_closest_match

# An exact factor takes a name only if it has more than this share of the objects that have the
# listed attributes. Otherwise a name such as "Students" could pass to a few of the students.
_MIN_HOLDER_SHARE = 0.5
_MAX_CANDIDATES = 5


def assign_factor_names(
    names: Mapping[str, Sequence[str]],
    context: Context,
    factors: Factorization,
    numbers: Int64Array,
) -> tuple[dict[int, str], list[Diagnostic]]:
    """Match each of `names` to the one of `factors` that its attributes of `context` identify.

    That is the factor with exactly those attributes, or else the only one with all of them.
    Diagnostics cite factors by their `numbers`.

    Returns:
        The names by factor index, and a diagnostic for each name that matches no factor.
    """
    factor_names: dict[int, str] = {}
    diagnostics = []
    # The fullest list comes first, so that it keeps a factor that a part of it also identifies.
    for name, attributes in sorted(names.items(), key=lambda item: -len(item[1])):
        match = _find_factor(attributes, context, factors, numbers)
        if isinstance(match, Diagnostic):
            diagnostics.append(Diagnostic(match.code, {"name": name, **match.parameters}))
        elif match in factor_names:
            parameters = {"name": name, "other_name": factor_names[match]}
            diagnostics.append(Diagnostic("name_duplicates_factor", parameters))
        else:
            factor_names[match] = name
    return factor_names, diagnostics


def _find_factor(
    attributes: Sequence[str], context: Context, factors: Factorization, numbers: Int64Array
) -> int | Diagnostic:
    matches = {attribute: context.find_attributes(attribute) for attribute in attributes}
    for attribute, indices in matches.items():
        if len(indices) != 1:
            closest = find_closest_match(attribute, context.get_labels("attribute"))
            parameters = {"attribute": attribute, "closest": closest}
            return Diagnostic("name_unknown_attribute", parameters)
    columns = sorted({indices[0] for indices in matches.values()})
    shared_counts = (factors.intents[:, columns] > 0).sum(axis=1)
    if not shared_counts.any():
        return Diagnostic("name_matches_no_factor", {"nearest_intent": ()})
    union_counts = np.diff(factors.intents.indptr) + len(columns) - shared_counts
    nearest = int(np.argmax(shared_counts / union_counts))
    candidates = np.flatnonzero(shared_counts == len(columns)).tolist()
    if shared_counts[nearest] == union_counts[nearest]:
        return nearest
    if len(candidates) > 1:
        cited = tuple(numbers[candidates[:_MAX_CANDIDATES]].tolist())
        return Diagnostic("name_is_ambiguous", {"count": len(candidates), "numbers": cited})
    if candidates and _covers_min_holder_share(context, factors, candidates[0], columns):
        return candidates[0]
    labels = context.get_labels("attribute")
    intent = tuple(labels[column] for column in factors.get_members(nearest, "attribute").tolist())
    return Diagnostic("name_matches_no_factor", {"nearest_intent": intent})


def _covers_min_holder_share(
    context: Context, factors: Factorization, factor: int, columns: list[int]
) -> bool:
    if not factors.is_exact:
        return True
    holder_count = np.sum((context.incidence[:, columns] > 0).sum(axis=1) == len(columns))
    return bool(len(factors.get_members(factor, "object")) > _MIN_HOLDER_SHARE * holder_count)
