"""Messages for the diagnostics of the `factors` package."""

from collections.abc import Callable, Sequence

from mrbfa.core.errors import Problem, make_value_problem
from mrbfa.core.formatting import format_count, format_names, format_suggestion


def _make_setting_problem(code: str, message: str, *key: str | int) -> Problem:
    return make_value_problem(code, message, "factorize", *key)


def _format_cover(factor_count: int, covered: int, ones: int) -> str:
    return (
        f"{format_count(factor_count, 'factor')}, covering {covered:,} of the {ones:,} filled cells"
    )


def _format_numbers(numbers: Sequence[int], max_count: int = 10) -> str:
    text = ", ".join(f"no. {number}" for number in numbers[:max_count]) or "none"
    return f"{text} and {len(numbers) - max_count:,} more" if len(numbers) > max_count else text


def _format_objects(objects: Sequence[str]) -> str:
    return f"{format_count(len(objects), 'object')}: {format_names(objects, max_count=50)}"


def _make_grades_problem(code: str, setting: str, value: str, grade_count: int) -> Problem:
    message = (
        f"`{setting}: {value}` needs a yes/no table, but the table has {grade_count} grades. "
        f"Change `{setting}`, or read the data as yes/no with `at_least`."
    )
    return _make_setting_problem(code, message, setting)


def _make_graded_work_problem(
    code: str, shape: Sequence[int], grade_count: int, max_factors: int
) -> Problem:
    alternative = f", set `max_factors: {max_factors}` or less" if max_factors else ""
    message = (
        f"A table of {shape[0]:,} × {shape[1]:,} with {grade_count} grades could take hours to "
        f"factorize. Round the values to fewer `grades` (half as many are 8 times as fast)"
        f"{alternative}, or read the data as yes/no with `at_least`."
    )
    return Problem(code, message)


def _make_graded_size_problem(
    code: str, shape: Sequence[int], grade_count: int, limit: int
) -> Problem:
    message = (
        f"A table of {shape[0]:,} × {shape[1]:,} with {grade_count} grades is too large: objects × "
        f"attributes × (grades − 1)² may be at most {limit:,}, with objects counted in blocks of "
        "64. Use fewer `grades`, or read the data as yes/no with `at_least`."
    )
    return Problem(code, message)


def _make_rare_attribute_problem(
    code: str, objects: Sequence[str], attributes: Sequence[str], min_objects: int
) -> Problem:
    message = (
        f"An exact cover cannot meet `min_objects: {min_objects}`, because fewer objects than that "
        f"have {format_names(attributes)}. This concerns {_format_objects(objects)}. Lower "
        "`min_objects`, or use `method: approximate`, which leaves rare ones uncovered."
    )
    return _make_setting_problem(code, message, "min_objects")


ERRORS: dict[str, Callable[..., Problem]] = {
    "setting_unsupported_with_grades": _make_grades_problem,
    "graded_search_too_long": _make_graded_work_problem,
    "graded_table_too_large": _make_graded_size_problem,
    "submatrix_too_large": lambda code, cell_count, limit: Problem(
        code,
        f"One factor's objects and the attributes that they share span {cell_count:,} cells, "
        f"past the limit of {limit:,}. Leave out rare attributes or some objects.",
    ),
    "method_needs_relation": lambda code, method: _make_setting_problem(
        code, f"`method: {method}` needs a relation. Write a spec and call mrbfa.run.", "method"
    ),
    "unknown_attribute": lambda code, name, choices, location: _make_setting_problem(
        code, f"The table has no attribute '{name}'. {format_suggestion(name, choices)}", *location
    ),
    "ambiguous_attribute": lambda code, name, choices, location: _make_setting_problem(
        code,
        f"The name '{name}' matches several attributes: {format_names(choices)}. "
        "Write one of these exactly.",
        *location,
    ),
    "factor_breaks_exclusive": lambda code, factor, attributes: _make_setting_problem(
        code,
        f"Factor {factor + 1} has all of {format_names(attributes)}, which `exclusive` forbids. "
        "Remove one of them from the factor, or remove the list.",
        "factors",
        factor,
    ),
    "too_many_fixed_factors": lambda code, factor_count, max_factors: _make_setting_problem(
        code,
        f"`max_factors: {max_factors}` is less than the {factor_count:,} factors in `factors`, "
        "which are all kept. Raise `max_factors`, or remove some of them.",
        "max_factors",
    ),
    "exclusive_list_held": lambda code, objects, attributes: _make_setting_problem(
        code,
        f"An exact cover cannot respect `exclusive`, because all of {format_names(attributes)} "
        f"are held by {_format_objects(objects)}. Correct the data, or use `method: approximate`, "
        "which lists such objects for review.",
        "exclusive",
    ),
    "attribute_below_min_objects": _make_rare_attribute_problem,
    "object_exceeds_capacity": lambda code, objects, capacity: _make_setting_problem(
        code,
        f"`max_factors_per_object` and `max_attributes` let an object receive {capacity:,} "
        f"attributes, which is too few for {_format_objects(objects)}. Raise either limit, or use "
        "`method: approximate`.",
        "max_factors_per_object",
    ),
    "no_cover_within_limits": lambda code, objects: _make_setting_problem(
        code,
        "The search found no exact cover that meets all limits together. Its best attempt fails "
        f"for {_format_objects(objects)}. Lower `min_objects`, raise `max_factors_per_object`, "
        "`max_attributes` or `effort`, or use `method: approximate`.",
        "method",
    ),
    "limited_search_too_large": lambda code, shape, max_rows, max_cells: _make_setting_problem(
        code,
        f"With limits or existing factors, `method: minimal` takes at most {max_rows:,} distinct "
        f"rows and {max_cells:,} cells in them, but the table has {shape[0]:,} × {shape[1]:,}. "
        "Use `method: approximate`.",
        "method",
    ),
    "empty_extent": lambda code, factor, attributes: _make_setting_problem(
        code,
        f"No object has all of {format_names(attributes)}. "
        "Remove an attribute, or remove the factor from `factors`.",
        "factors",
        factor,
    ),
}

NOTES: dict[str, Callable[..., str]] = {
    "search_stopped": lambda setting, **counts: (
        f"`{setting}` stopped the search at {_format_cover(**counts)}."
    ),
    "compression_ended": lambda **counts: (
        f"`coverage: auto` stopped at {_format_cover(**counts)}: "
        "the rest cannot be told from noise."
    ),
    "no_compression": lambda: (
        "`coverage: auto` found no group that stands out from the rest of the table: it is too "
        "small, or its attributes do not go together exactly. For noisy data, try `factorize: "
        "{method: approximate}`. To list exact groups anyway, use `coverage: 1`."
    ),
    "exclusive_attribute_absent": lambda attribute, closest: (
        f"`exclusive` names '{attribute}', which no object has, so nobody breaks that list."
        + (f" Did you mean '{closest}'?" if closest else "")
    ),
    "stored_columns_absent": lambda columns: (
        f"The data lacks {format_count(len(columns), 'column')} of the model, now unknown for "
        f"every object: {format_names(columns, max_count=20)}."
    ),
    "stored_filter_absent": lambda columns: (
        f"`where` was not applied to {format_names(columns)}, because the data has no such column."
    ),
    "unseen_attributes": lambda attributes, object_count: (
        f"The model has never seen {format_names(attributes, max_count=20)}, which "
        f"{format_count(object_count, 'object has', 'objects have')}. No stored factor includes "
        f"{'it' if len(attributes) == 1 else 'them'}."
    ),
    "model_continued": lambda kept_count, added, retired: (
        f"Kept {format_count(kept_count, 'factor')} of the model. "
        f"Added: {_format_numbers(added)}. Retired: {_format_numbers(retired)}."
    ),
    "no_approximate_factor": lambda: (
        "No factor was found: no group of attributes occurs together more often than chance "
        "explains. That happens with independent columns and with small tables. To get factors "
        "anyway, set `objective: errors` and `max_factors`, or use `method: grecond`."
    ),
    "factor_has_no_object": lambda factor: (
        f"No object fits factor {factor + 1}, which is kept because `factors` lists it."
    ),
    "intent_closed": lambda factor, attributes: (
        f"Factor {factor + 1} also has {format_names(attributes)}, as all of its objects do."
    ),
}
