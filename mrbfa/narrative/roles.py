"""Sentences about role models: their size, their rules and the reasons in the review list."""

from collections.abc import Iterable, Iterator
from functools import cache, partial

import numpy as np

from mrbfa.core.formatting import format_count, format_names
from mrbfa.core.sparse import get_row
from mrbfa.narrative.numbers import format_percent
from mrbfa.narrative.titles import format_attribute, get_factor_titles
from mrbfa.results.model import Analysis, TableResult
from mrbfa.results.review import REVIEW_ACTIONS
from mrbfa.results.roles import Complexity, RoleModel
from mrbfa.results.staff_rules import StaffRules


def describe_complexity(complexity: Complexity) -> str:
    """Return a sentence with the total and the terms of `complexity`."""
    nouns = "role", "assignment", "permission of a role", "hierarchy edge", "deviation"
    plurals = None, None, "permissions of roles", None, None
    terms = " + ".join(map(format_count, complexity, nouns, plurals, strict=True))
    return f"Weighted structural complexity {complexity.total:,}: {terms}."


def format_staff_rule(analysis: Analysis, rules: StaffRules, factor: int) -> str:
    """Return the condition of the rule for `factor` in `rules`, such as "team=IT and city=Oslo"."""
    context = analysis.tables[rules.table].context
    columns = get_row(rules.conditions, factor)[0].tolist()
    return " and ".join(format_attribute(context, column) for column in columns) or "everyone"


def describe_staff_rule(analysis: Analysis, rules: StaffRules, factor: int) -> str:
    """Return a sentence with the rule for `factor` in `rules`, its precision and its coverage."""
    if not rules.holder_counts[factor]:
        return "Nobody holds this role."
    return (
        f"The rule “{format_staff_rule(analysis, rules, factor)}” fits "
        f"{format_percent(rules.coverage[factor])} of the {rules.holder_counts[factor]:,} holders, "
        f"and {format_percent(rules.precision[factor])} of the {rules.match_counts[factor]:,} who "
        "fit it hold the role."
    )


def format_exclusive_list(table: TableResult, roles: RoleModel, index: int) -> str:
    """Return the attributes of the list `index` of `roles.exclusive`, as labelled in `table`."""
    labels, columns = table.context.get_labels("attribute"), get_row(roles.exclusive, index)[0]
    return format_names([labels[column] for column in columns.tolist()], max_count=len(columns))


def describe_review_reasons(
    table: TableResult, roles: RoleModel, indices: Iterable[int]
) -> Iterator[str]:
    """Return the reason for each of `indices` in `roles.review`. It names no object."""
    review, selected = roles.review, np.fromiter(indices, np.int64)
    arrays = review.actions, review.factors, review.peer_counts, review.peer_holder_counts
    columns = (array[selected].tolist() for array in (*arrays, review.exclusive_lists))
    # Many cells share a reason.
    return map(cache(partial(_describe_reason, table, roles)), *columns, strict=True)


def _describe_reason(
    table: TableResult,
    roles: RoleModel,
    action: int,
    factor: int,
    peer_count: int,
    holder_count: int,
    exclusive_list: int,
) -> str:
    title = get_factor_titles(table)[factor] if factor >= 0 else ""
    peers = format_count(peer_count, "other user" if factor < 0 else "other holder")
    if REVIEW_ACTIONS[action] == "add":
        reason = f"The role “{title}” includes it"
    elif factor < 0:
        reason = "The user has no role"
    else:
        reason, peers = "No role of the user includes it", f"{peers} of “{title}”"
    verb = "has" if holder_count == 1 else "have"
    reason += f", and {holder_count:,} of {peers} {verb} it." if peer_count else "."
    if exclusive_list < 0:
        return reason
    return f"Nobody may hold all of {format_exclusive_list(table, roles, exclusive_list)}. {reason}"


def summarize_role_model(table: TableResult, roles: RoleModel) -> Iterator[str]:
    """Yield lines on the review list, common attributes and violations of `roles` of `table`."""
    if len(roles.review):
        added_count = int(roles.review.actions.sum())
        revoked = format_count(len(roles.review) - added_count, "grant")
        yield f"Read as roles, the factors suggest {revoked} to revoke and {added_count:,} to add."
    if len(roles.common_attributes):
        common = [format_attribute(table.context, column) for column in roles.common_attributes]
        yield (
            f"Almost everyone has {format_names(common, max_count=20)}, which no role includes. "
            "To make that a base role, list it under `factors`."
        )
    labels, holders = table.context.get_labels("object"), roles.violations.T.tocsr()
    for index in np.flatnonzero(np.diff(holders.indptr)).tolist():
        names = [labels[row] for row in get_row(holders, index)[0].tolist()]
        listed = f": {format_names(names)}" if all(names) else ""  # a report may hide them
        yield (
            f"`exclusive` forbids holding all of {format_exclusive_list(table, roles, index)}. "
            f"It is broken by {format_count(len(names), 'user')}{listed}."
        )
