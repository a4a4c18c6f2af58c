"""Translation of pydantic's validation errors into problems that name the key and the fix."""

import re
from collections.abc import Iterator, Mapping

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from mrbfa.core.errors import MrbfaError, Problem
from mrbfa.core.formatting import format_suggestion

_MAPPING = ("expected_mapping", "must hold keys, got {got}. Write each as `key: value`, indented.")
_NUMBER = ("expected_number", "must be a number, got {got}. Write it with a point, such as 0.5.")
# pydantic's error type, or its first word -> our code and the predicate of the message
_TEMPLATES = {
    "model_type": _MAPPING,
    "dict_type": _MAPPING,
    "tuple_type": ("expected_list", "must be a list, got {got}. Write it as `[first, second]`."),
    "string_type": (
        "expected_text",
        "must be text, got {got}. Put it in quotes if it contains : ? [ or {{.",
    ),
    "string_too_short": (
        "empty_value",
        "is empty. Give a value, in quotes if it is one such as |.",
    ),
    "greater_than": ("value_too_small", "must be above {gt}, got {got}."),
    "greater_than_equal": ("value_too_small", "must be {ge} or more, got {got}."),
    "less_than": ("value_too_large", "must be below {lt}, got {got}."),
    "less_than_equal": ("value_too_large", "must be {le} or less, got {got}."),
    "too_short": ("list_too_short", "needs at least {min_length} entries, got {actual_length}."),
    "too_long": ("list_too_long", "takes at most {max_length} entries, got {actual_length}."),
    "decimal_max_digits": ("too_many_digits", "takes at most {max_digits} digits, got {got}."),
    "finite_number": _NUMBER,
    "int": ("expected_integer", "must be a whole number, got {got}. Write it in digits, as in 10."),
    "float": _NUMBER,
    "decimal": _NUMBER,
    "bool": ("expected_boolean", "must be `true` or `false`, got {got}."),
}


def translate_validation_error(
    error: ValidationError, descriptions: Mapping[str, str | None]
) -> Iterator[Problem]:
    """Yield the problems in `error`. `descriptions` maps the model's keys to their help text."""
    for detail in error.errors():
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, MrbfaError):
            yield from cause.prefix_keys(*detail["loc"]).problems
        else:
            yield Problem(*_describe_error(detail, descriptions), key=detail["loc"])


def describe_invalid_choice(key: str, value: object, choices: list[str]) -> str:
    """Return the message for a `value` of `key` that is not one of `choices`."""
    return f"`{key}` cannot be {_format_value(value)}. {format_suggestion(str(value), choices)}"


def _describe_error(
    detail: ErrorDetails, descriptions: Mapping[str, str | None]
) -> tuple[str, str]:
    kind, value, context = detail["type"], detail["input"], detail.get("ctx", {})
    key = next((item for item in reversed(detail["loc"]) if isinstance(item, str)), "spec")
    if kind == "missing":
        description = " ".join((descriptions.get(key) or "").split())
        return "missing_key", f"`{key}` is missing. Add it. {description}".strip()
    if kind == "literal_error":
        choices = re.findall(r"'([^']+)'", context["expected"])
        return "invalid_choice", describe_invalid_choice(key, value, choices)
    if template := _TEMPLATES.get(kind) or _TEMPLATES.get(kind.partition("_")[0]):
        return template[0], f"`{key}` {template[1].format(got=_format_value(value), **context)}"
    return "invalid_value", f"`{key}` cannot be {_format_value(value)}: {detail['msg']}."


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        return "keys"
    if isinstance(value, list | tuple):
        return "a list"
    return "nothing" if value is None else f"'{value}'"
