"""The value types and the base model that all sections of the spec share."""

from collections.abc import Callable, Collection, Iterator, Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from mrbfa.core.errors import KeyPath, MrbfaError, Problem, make_key_problem
from mrbfa.core.formatting import format_suggestion
from mrbfa.core.names import find_closest_match
from mrbfa.spec.validation_messages import translate_validation_error

_COMMA_ADVICE = "Inside braces, a comma ends a value. Write a number as 0.5, and a list as [3, 6]."


def wrap_scalar(value: object) -> object:
    """Return `value` as a list if it is one scalar or None, and else unchanged."""
    return [value] if isinstance(value, str | int | float) else [] if value is None else value


# An editor reads `no` or `010` as YAML does, so the schema must allow those types for text.
Text = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]
Texts = Annotated[
    tuple[Text, ...], BeforeValidator(wrap_scalar, json_schema_input_type=list[Text] | Text)
]
# A decimal, so that 3 of 5 meets 0.6 exactly.
Share = Annotated[
    Decimal,
    Field(gt=0, le=1, max_digits=20),
    PlainSerializer(float),
    WithJsonSchema({"type": "number", "exclusiveMinimum": 0, "maximum": 1}),
]
Count = Annotated[int, Field(ge=1, le=10**12)]
IgnoreCase = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)


class SpecModel(BaseModel):
    """A section of the spec. Attribute docstrings are the help text of editors and of the docs."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, data: object) -> Self:
        """Return the model for the plain `data`, or raise `MrbfaError` with all its problems."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise MrbfaError(*translate_validation_error(error, {})) from None

    @classmethod
    def fill_defaults(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Return `data` with the defaults that depend on other keys."""
        return data

    def validate_fields(self) -> Iterator[Problem]:
        """Yield the conflicts between keys that are each valid."""
        return iter(())

    def is_set(self, key: str) -> bool:
        """Return whether the field `key` differs from its default."""
        default = type(self).model_fields[key].get_default(call_default_factory=True)
        return bool(getattr(self, key) != default)

    def find_unused_keys(
        self, selector: str, keys_by_choice: Mapping[str, Collection[str]]
    ) -> Iterator[Problem]:
        """Yield a problem for each key that is set but has no effect.

        Args:
            selector: The key that chooses a variant: `layout`, `method`, `approach` or `scale`.
            keys_by_choice: The keys that each variant reads. A key in no variant is read by all.
        """
        choice = getattr(self, selector)
        for key in filter(self.is_set, type(self).model_fields):
            readers = [name for name, keys in keys_by_choice.items() if key in keys]
            if readers and choice not in readers:
                alternatives = " or ".join(f"`{selector}: {name}`" for name in readers)
                message = f"`{key}` has no effect with `{selector}: {choice}`."
                yield make_key_problem(
                    "unused_key", f"{message} Remove it, or use {alternatives}.", key
                )

    @model_validator(mode="wrap")
    @classmethod
    def _validate_section(cls, data: Any, handler: Callable[[Any], Self]) -> Self:
        keys = {field.alias or name: field.description for name, field in cls.model_fields.items()}
        problems: list[Problem] = []
        intended_keys: set[KeyPath] = set()
        if data is None or isinstance(data, dict):
            items = (data or {}).items()
            for key in (str(key) for key, _ in items if key not in keys):
                advice = _COMMA_ADVICE if key.isdecimal() else format_suggestion(key, list(keys))
                message = f"Unknown key '{key}'. {advice}"
                problems.append(make_key_problem("unknown_key", message, key))
                intended_keys.add((find_closest_match(key, keys) or key,))
            data = cls.fill_defaults(
                {key: value for key, value in items if key in keys and value is not None}
            )
        try:
            model = handler(data)
        except ValidationError as error:
            # A misspelled key is one error, not also a missing key.
            field_problems = translate_validation_error(error, keys)
            problems += (item for item in field_problems if item.key not in intended_keys)
        else:
            if not (problems := problems or list(model.validate_fields())):
                return model
        raise MrbfaError(*problems)
