"""A table's factors read as roles: their complexity, rules, violations and review list."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.blocks import count_row_entries, load_rows
from mrbfa.core.factorization import Factorization
from mrbfa.results.deviations import DEVIATION_KINDS
from mrbfa.results.review import Review, build_review
from mrbfa.results.staff_rules import StaffRules, find_staff_rules

if TYPE_CHECKING:
    from mrbfa.results.model import Analysis, TableResult

# Without `roles`, factors count as roles only if deviations are the exception: the factors cover
# this share of the ones, and this share of the cells that they cover are ones.
_MIN_COVERAGE = 0.8
_MIN_DENSITY = 0.9
_COMMON_SHARE = 0.9  # of the objects, from which an attribute counts as everyone's
_MIN_COMMON_COUNT = 20


class Complexity(NamedTuple):
    """The terms of the weighted structural complexity (Molloy et al., SACMAT 2008), at weight 1."""

    factors: int
    assignments: int
    own_attributes: int  # those that a factor does not inherit
    hierarchy_edges: int
    deviations: int

    @property
    def total(self) -> int:
        """The sum of the terms."""
        return sum(self)


@dataclass(frozen=True, eq=False)
class RoleModel:
    """What an access review needs of a table of n objects and m attributes.

    Attributes:
        exclusive: The Boolean (e, m) `exclusive` lists that name only attributes of the table.
        violations: The Boolean (n, e) matrix of the objects that now hold a whole list.
        common_attributes: The attributes that almost everyone has, mostly through no role.
        review: The grants to revoke and to add.
        staff_rules: Each role's rule, if a relation gives each object a row of a staff table.
    """

    exclusive: csr_array
    violations: csr_array
    common_attributes: IndexArray
    review: Review
    staff_rules: StaffRules | None


def compute_complexity(factors: Factorization) -> Complexity | None:
    """Return the structural complexity of `factors`, or None if they have no hierarchy."""
    if factors.parents is None:
        return None
    return Complexity(
        len(factors),
        factors.extents.nnz,
        factors.intents.nnz - (factors.parents @ factors.intents).nnz,
        factors.parents.nnz,
        factors.ones - factors.covered + factors.false_positives,
    )


def is_role_model(table: TableResult, declared: bool | None) -> bool:
    """Return whether the factors of `table` are roles. `declared` is the spec's `roles`."""
    factors = table.factors
    if table.settings is None or factors.steps > 1:
        return False
    if declared is not None:
        return declared
    if table.exclusive_lists:
        return True
    if factors.parents is None or table.scales.columns or not factors.covered:
        return False
    if factors.covered < _MIN_DENSITY * (factors.covered + factors.false_positives):
        return False
    # The approximate method takes what everyone has for background, so that does not count.
    common_count = int(_count_common_cells(table).sum())
    return factors.is_exact or factors.covered >= _MIN_COVERAGE * (factors.ones - common_count)


def _count_common_cells(table: TableResult) -> Int64Array:
    """Return the unexplained ones of each attribute that almost everyone has through no role."""
    (object_count, attribute_count), cells = table.context.shape, table.deviations
    totals = np.bincount(table.context.incidence.indices, minlength=attribute_count)
    is_unexplained = cells.kinds == DEVIATION_KINDS.index("unexplained")
    counts = np.bincount(cells.attributes[is_unexplained], minlength=attribute_count)
    is_common = (totals >= max(_COMMON_SHARE * object_count, _MIN_COMMON_COUNT)) & (
        2 * counts > totals
    )
    return np.where(is_common, counts, 0)


def build_role_model(analysis: Analysis, table: TableResult) -> RoleModel:
    """Return the role model of `table`, with rules over the first staff table in `analysis`."""
    from mrbfa.factors.assignment import match_subsets
    from mrbfa.factors.constraints import resolve_exclusive_lists

    context, factors = table.context, table.factors
    exclusive, _ = resolve_exclusive_lists(context, table.exclusive_lists)
    violations = match_subsets(context.incidence, exclusive)
    staff = _find_staff(analysis, table)
    holders = factors.extents.T
    if staff or len(table.deviations):
        # An object also holds a role that its assigned ones imply.
        granted = factors.extents.tocsr() @ factors.intents
        holders = match_subsets(granted, factors.intents).T.tocsr()
    review = build_review(context, factors, table.deviations, holders, exclusive, violations)
    rules = find_staff_rules(staff[0], holders, staff[1]) if staff else None
    common_attributes = np.flatnonzero(_count_common_cells(table)).astype(np.int32)
    return RoleModel(exclusive, violations, common_attributes, review, rules)


def _find_staff(analysis: Analysis, table: TableResult) -> tuple[str, csr_array] | None:
    """Return the name of a table with at most one row per object, and the objects' attributes."""
    for relation in analysis.relations.values():
        if relation.sides != ("object", "object") or relation.is_graded:
            continue
        pairs = relation.pairs.incidence
        for own, staff, owners in (
            (*relation.tables, pairs),
            (*relation.tables[::-1], pairs.T),
        ):
            is_other = own is table and staff is not table and staff.settings is not None
            if is_other and count_row_entries(owners).max(initial=0) == 1:
                matrix = load_rows(owners, 0, owners.shape[0]).tocsr()
                return staff.name, (matrix @ staff.context.incidence).sorted_indices()
    return None
