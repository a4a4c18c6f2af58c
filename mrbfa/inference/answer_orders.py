"""The order of the answers on common English rating scales."""

import re
from collections.abc import Collection

MIN_ORDERED_ANSWERS = 4
MAX_ORDERED_ANSWERS = 11

_FIXED_ORDERS = (
    "never, almost never, very rarely, rarely, seldom, once in a while, occasionally, sometimes, "
    "about half the time, often, frequently, usually, most of the time, very often, "
    "almost always, always",
    "never, yearly, monthly, weekly, daily",
    "very poor, very bad, poor, bad, fair, average, good, very good, excellent",
    "none, very low, low, medium, moderate, high, very high",
    "not at all, a little, somewhat, moderately, quite a bit, a lot, very much, a great deal, "
    "extremely",
)
# From weakest to strongest. The empty one is the bare word, as in "Agree".
_MODIFIERS = (
    *("not at all", "not", "not very", "not too", "not so", "slightly", "a little", "tend to"),
    *("somewhat", "moderately", "fairly", "mostly", "", "quite", "very", "strongly", "extremely"),
    "completely",
)
_ANSWER = re.compile(rf"(?:({'|'.join(sorted(_MODIFIERS, key=len, reverse=True))}) )?(\w+)")
_NEUTRAL = re.compile(r"neither\b.*|neutral\b.*|undecided")
_NEGATIVE_PREFIXES = ("un", "dis", "in", "im")


def find_answer_order(values: Collection[str]) -> list[str] | None:
    """Return `values` in ascending order if they are four or more answers of a rating scale."""
    if len(values) > 3 * MAX_ORDERED_ANSWERS:  # spellings may differ in letter case
        return None
    spellings = {value.casefold().replace("_", " "): value for value in reversed(list(values))}
    if len(spellings) < MIN_ORDERED_ANSWERS:
        return None
    for order in (text.split(", ") for text in _FIXED_ORDERS):
        if spellings.keys() <= set(order):
            return [spellings[answer] for answer in order if answer in spellings]
    ranks = _rank_by_modifier(spellings)
    return [spellings[answer] for answer in sorted(ranks, key=ranks.__getitem__)] if ranks else None


def _rank_by_modifier(answers: Collection[str]) -> dict[str, int] | None:
    """Rank answers such as "very unlikely" and "somewhat likely", which share one base word."""
    ranks = {answer: 0 for answer in answers if _NEUTRAL.fullmatch(answer)}
    matches = [_ANSWER.fullmatch(answer) for answer in answers if answer not in ranks]
    parsed = [match for match in matches if match]
    base = min((match[2] for match in parsed), key=len, default="")
    signs = {base: 1} | {prefix + base: -1 for prefix in _NEGATIVE_PREFIXES}
    if len(parsed) < len(matches) or any(match[2] not in signs for match in parsed):
        return None
    for match in parsed:
        modifier = match[1] or ""
        rank = _MODIFIERS.index(modifier) + 1
        # "Not very likely" lies below a neutral answer.
        offset = len(_MODIFIERS) if modifier.startswith("not") else 0
        ranks[match[0]] = signs[match[2]] * (rank - offset)
    return ranks
