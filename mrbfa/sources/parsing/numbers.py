"""Numbers as people write them, with either decimal separator."""

import math
import re

from mrbfa.sources.columns import WIDTH_TRANSLATION

_NUMBER_PATTERNS = {
    decimal: re.compile(
        rf"[+-]?(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+|(?=[{decimal}]\d))"
        rf"(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for decimal, grouping in (".,", ",.")
}
# The minus sign and thin spaces become ASCII, and currency symbols are removed.
ASCII_TRANSLATION = WIDTH_TRANSLATION | str.maketrans("\u2212\u00a0\u202f\u2009", "-   ", "$€£¥")


def parse_number_candidates(text: str) -> dict[str, float]:
    """Return the value of `text` under each decimal separator, "." or ",", that can read it."""
    text = text.translate(ASCII_TRANSLATION).strip()
    if text.startswith("(") and text.endswith(")"):  # a negative amount in accounting
        text = f"-{text[1:-1].strip()}"
    exponent = "e-2" if text.endswith("%") and "e" not in text.lower() else ""
    text = text.removesuffix("%").rstrip() if exponent else text
    candidates = {
        decimal: float(re.sub(rf"[^\d{decimal}eE+-]", "", text).replace(",", ".") + exponent)
        for decimal, pattern in _NUMBER_PATTERNS.items()
        if pattern.fullmatch(text)
    }
    return {decimal: number for decimal, number in candidates.items() if math.isfinite(number)}
