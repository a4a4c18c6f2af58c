"""Numbers and lists as sentences show them."""

import re
from collections.abc import Sequence
from decimal import Decimal
from math import exp, floor, log

import numpy as np


def is_number(text: str) -> bool:
    """Return True if `text` is a decimal number, such as "-2.5"."""
    return re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) is not None


def format_amount(value: float) -> str:
    """Return the count or mean `value` with a precision that suits its size."""
    if value >= 100 or value == round(value):
        return f"{value:,.0f}"
    return f"{value:.1f}".removesuffix(".0") if value >= 1 else _format_digits(value, 2)


def format_lift(lift: float) -> str:
    """Return `lift` with two significant digits, or as many as distinguish it from 1."""
    if lift >= 10:
        return f"{lift:,.0f}"
    digit_count = 4 if 1 < lift < 1.01 else 3 if 1 < lift < 1.2 or 0.99 < lift < 1 else 2
    return _format_digits(lift, digit_count)


def format_interval(low: float, high: float) -> str:
    """Return the lifts `low` and `high` as "1.10 to 1.19", with equal precision near 1."""
    texts = [format_lift(low), format_lift(high)]
    if low >= 0.1 and high < 10:
        decimals = max(len(text.partition(".")[2]) for text in texts) or 1
        if 1 < low < 1.2:  # `format_lift` trims the zero of 1.10
            decimals = max(decimals, 2)
        texts = [f"{value:.{decimals}f}" for value in (low, high)]
    return " to ".join(texts)


def format_percent(share: float) -> str:
    """Return `share` as a rounded percentage. Only 1 gives 100%, and only 0 gives 0%."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def format_exact_percent(share: Decimal | float) -> str:
    """Return the setting `share` as a percentage with every digit that was typed."""
    return f"{(Decimal(str(share)) * 100).normalize():f}%"


def format_probability(log_p: float) -> str:
    """Return the probability with natural logarithm `log_p`: "0.03", or "1 in 5,000" if small."""
    if log_p >= log(0.001):
        return f"{exp(log_p):.2g}"
    power = floor(-log_p / log(10) + 1e-9)
    if power >= 9:
        return "under 1 in a billion"
    return f"1 in {round(exp(-log_p), -power):,.0f}"


def format_list(items: Sequence[str], max_count: int | None = None) -> str:
    """Return `items` as "a, b and c", or the first `max_count` and the number left out."""
    if max_count is not None and len(items) > max_count:
        items = [*items[:max_count], f"{len(items) - max_count:,} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def _format_digits(value: float, digit_count: int) -> str:
    return np.format_float_positional(value, digit_count, fractional=False, trim="-")
