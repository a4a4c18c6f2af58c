"""The value of `database`: a SQLite path or a URL, with environment variables expanded."""

import os
import re
from urllib.parse import quote, unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from mrbfa.core.errors import MrbfaError, make_value_problem
from mrbfa.core.redaction import mask_passwords

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SCHEME_AND_USER = re.compile(r"[\w+]+://[^:/]*:")
_OPTIONS = re.compile(r"/[^/@?]*\?\w+=")


def parse_address(location: str) -> URL:
    """Return the URL that `location` names. A path gives a SQLite URL, or a DuckDB one by suffix.

    Raises:
        MrbfaError: If a variable is unset, or the URL is invalid.
    """
    # A variable in place of a password is the literal password, whatever characters it holds.
    start, end = _find_password_span(location)
    password = location[start:end]
    if _VARIABLE.search(password):
        password = quote(_expand_variables(password), safe="")
    text = _expand_variables(location[:start]) + password + _expand_variables(location[end:])
    if "://" not in text:
        return URL.create("duckdb" if text.lower().endswith(".duckdb") else "sqlite", database=text)
    start, end = _find_password_span(text)
    try:
        return make_url(text[:start] + quote(unquote(text[start:end]), safe="") + text[end:])
    except ArgumentError, ValueError:
        message = (
            "The `database` URL is invalid. Write it as postgresql://user:${PASSWORD}@host/name."
        )
        raise MrbfaError(make_value_problem("invalid_database_url", message, "database")) from None


def mask_url_secrets(message: str, url: URL) -> str:
    """Return a driver's `message` without the passwords of `url`, which it may repeat."""
    secrets = [url.password, *(url.normalized_query.get("password") or ())]
    for secret in filter(None, secrets):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return mask_passwords(message)


def _find_password_span(text: str) -> tuple[int, int]:
    """The password runs to the last @ before the options, since users type @ and / unescaped."""
    if not (user := _SCHEME_AND_USER.match(text)):
        return 0, 0
    options = _OPTIONS.search(text, user.end())
    end = text.rfind("@", user.end(), options.start() if options else len(text))
    return (user.end(), end) if end >= 0 else (0, 0)


def _expand_variables(text: str) -> str:
    if unset := [name for name in _VARIABLE.findall(text) if name not in os.environ]:
        message = f"The environment variable {unset[0]} is not set. Set it, then run again."
        raise MrbfaError(make_value_problem("unset_variable", message, "database"))
    return _VARIABLE.sub(lambda match: os.environ[match[1]], text)
