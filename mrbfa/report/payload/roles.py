"""What a factor's panel shows of the hierarchy and of its role rule."""

from typing import Any

import numpy as np

from mrbfa.core.arrays import Int64Array
from mrbfa.core.sparse import get_row
from mrbfa.narrative.roles import describe_staff_rule
from mrbfa.results.model import Analysis, TableResult

MAX_RULES, MAX_RULE_EXCEPTIONS = 500, 100


def build_roles(
    analysis: Analysis, table: TableResult, factors: Int64Array, priority_objects: set[int]
) -> dict[str, Any]:
    """Return the hierarchy edges among `factors` of `table`, and the first roles' rules.

    The objects that the rules name are added to `priority_objects`.
    """
    edges, entries = [], []
    if (parents := table.factors.parents) is not None:
        edges = factors[np.column_stack(parents[factors][:, factors].nonzero())].tolist()
    roles = analysis.role_models.get(table.name)
    if roles and (rules := roles.staff_rules):
        limit = MAX_RULE_EXCEPTIONS if analysis.spec.report.names else 0
        for factor in range(min(len(factors), MAX_RULES)):
            outsiders, non_holders = (
                get_row(sets, factor)[0] for sets in (rules.outsiders, rules.non_holders)
            )
            hit_count = int(rules.holder_counts[factor]) - len(outsiders)
            lists = outsiders[:limit].tolist(), non_holders[:limit].tolist()
            priority_objects.update(*lists)
            entries.append(
                {
                    "sentence": describe_staff_rule(analysis, rules, factor),
                    "outsiders": (len(outsiders), lists[0]),
                    "nonHolders": (int(rules.match_counts[factor]) - hit_count, lists[1]),
                }
            )
    return {"hierarchyEdges": edges, "rules": entries}
