"""Conversion of spec models to the settings of `factors` and `links`, by field name."""

from dataclasses import fields
from decimal import Decimal
from fractions import Fraction
from hashlib import sha256
from typing import Any

from mrbfa.factors.settings import FactorizeSettings
from mrbfa.links.model import LinkSettings
from mrbfa.spec.settings import FactorizeSpec, LinkSpec

# These strings are hashed into seeds. Changing one changes published results.
FACTORIZE_SEED_PURPOSE = "factorize"
HOLDOUT_SEED_PURPOSE = "halve"
LINK_SEED_PURPOSE = "link"


def derive_seed(seed: int, purpose: str, name: str) -> int:
    """Return a 32-bit seed for a `purpose` and table or relation `name`, from a spec's `seed`."""
    return int.from_bytes(sha256(f"{seed} {purpose} {name}".encode()).digest()[:4])


def make_factorize_settings(spec: FactorizeSpec, seed: int) -> FactorizeSettings:
    """Return `seed` and the keys of `spec` that are fields of `FactorizeSettings`."""
    values = dict(spec) | {"seed": seed, "intents": spec.factors}
    return FactorizeSettings(**_select_fields(FactorizeSettings, values))


def make_link_settings(spec: LinkSpec, seed: int) -> LinkSettings:
    """Return those of `seed` and the keys of `spec` that are fields of `LinkSettings`."""
    return LinkSettings(**_select_fields(LinkSettings, dict(spec) | {"seed": seed}))


def _select_fields(settings_type: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Omit None, so that the field's default applies, and convert decimals to exact fractions."""
    return {
        field.name: Fraction(value) if isinstance(value, Decimal) else value
        for field in fields(settings_type)
        if (value := values.get(field.name)) is not None
    }
