"""The spec as the outputs record it."""

from typing import Any

from pydantic import BaseModel

from mrbfa.spec.model import Spec
from mrbfa.spec.structure import resolve_joins


def dump_spec(spec: Spec) -> dict[str, Any]:
    """Return `spec` as JSON data with its defaults, and no password, absolute path or empty key."""
    data: dict[str, Any] = _remove_empty_keys(spec, spec.model_dump(mode="json"))
    return data | {"joins": {name: list(members) for name, members in resolve_joins(spec).items()}}


def _remove_empty_keys(section: Any, dumped: Any) -> Any:
    """Traverse the model `section` with its dump, since a user's empty entry (a row) must stay."""
    if isinstance(section, dict):
        return {key: _remove_empty_keys(value, dumped[key]) for key, value in section.items()}
    if isinstance(section, tuple):
        return [_remove_empty_keys(*pair) for pair in zip(section, dumped, strict=True)]
    if not isinstance(section, BaseModel):
        return dumped
    keys = {field.alias or name: name for name, field in type(section).model_fields.items()}
    values = {
        key: _remove_empty_keys(getattr(section, name), dumped[key]) for key, name in keys.items()
    }
    return {
        key: value
        for key, value in values.items()
        if value not in (None, [], {}) or (key, value) == ("rows", {})
    }
