"""Messages for the diagnostics of the `links` package."""

from collections.abc import Callable, Sequence

from mrbfa.core.errors import Problem, make_value_problem
from mrbfa.core.formatting import format_count


def _make_pair_count_problem(
    code: str, source_count: int, target_count: int, limit: int
) -> Problem:
    message = (
        f"The two tables have {source_count:,} and {target_count:,} factors, which make "
        f"{source_count * target_count:,} combinations; the limit is {limit:,}. Keep fewer "
        "factors with `max_factors`, `min_objects` or `coverage` under a table's `factorize`."
    )
    return Problem(code, message)


def _make_leakage_problem(code: str, ends: Sequence[str]) -> Problem:
    cause = (
        "Both tables hold this relation's own pairs"
        if len(ends) > 1
        else f"The '{ends[0]}' table holds this relation's own pairs, and the other side is fixed"
    )
    message = (
        f"{cause}, so `approach: significant` has no independent groups to compare with chance. "
        "Let both sides be objects and describe one of them by something other than these pairs, "
        "or use `approach: alpha` with `share`."
    )
    return make_value_problem(code, message, "link", "approach")


ERRORS: dict[str, Callable[..., Problem]] = {
    "too_many_factor_pairs": _make_pair_count_problem,
    "no_independent_side": _make_leakage_problem,
    "join_too_large": lambda code, cell_count, limit: Problem(
        code,
        f"The join needs {cell_count:,} intermediate counts; the limit is {limit:,}. Name smaller "
        "joins with fewer cycles under `joins`, or keep fewer factors with `max_factors`.",
    ),
}
NOTES: dict[str, Callable[..., str]] = {
    "leaked_pairs_excluded": lambda end: (
        f"The groups of the '{end}' table come from this same data, so what defines a group is not "
        "counted as evidence for it."
    ),
    "untestable_factor_pairs": lambda pair_count: (
        f"{format_count(pair_count, 'combination')} of factors cannot be tested against chance, "
        "because this same data defines the groups that chance would have to draw."
    ),
    "exceptions_truncated": lambda limit: (
        f"A side has more than {limit:,} exceptions, so they are listed for the best links only."
    ),
    "findings_truncated": lambda limit: (
        f"The search for findings stopped at its limit of {limit:,} effects for a relation of this "
        "size, so weaker findings may be missing."
    ),
    "no_guided_factor": lambda: (
        "The relation pointed to no group in this table, so these are its ordinary factors."
    ),
}
