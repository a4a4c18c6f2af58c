"""Columns of text as XML."""

import polars as pl

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\t": "&#9;"}


def escape_markup(text: pl.Expr) -> pl.Expr:
    """Return the strings `text` escaped for XML content or a double-quoted attribute."""
    return text.str.replace_many(_ENTITIES | {"\r": "&#13;"})


def enclose_values(start: str, values: pl.Series, end: str, null_text: str) -> list[pl.Expr]:
    """Return parts for `concat_str`: each of `values` between `start` and `end`, or `null_text`."""
    parts = [pl.lit(start), pl.lit(values), pl.lit(end)]
    # Without nulls, the parts need no copy of their own.
    return [pl.concat_str(parts).fill_null(null_text)] if values.has_nulls() else parts
