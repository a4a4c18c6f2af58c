"""Short names for columns whose headings are survey questions."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

MAX_PLAIN_HEADING_LENGTH = 30
MAX_QUESTION_LENGTH = 80  # beyond which only the last question of several sentences is kept

_OPTION = re.compile(r"(.*\S)\s*(?:\[([^\]]+)\]|\(choice=(.+)\)|\s- (.+))")
_INSTRUCTION = re.compile(
    r"(?i)</?[a-z]+/?>"
    r"|\(?(?:please )?(?:select|check|tick|choose|mark) (?:all|any|one|up to)\b[^.?)]*[.)]*"
)
_LEAD_IN = re.compile(
    r"(?i)(?:(?:do|did|will|would|have|are) you(?: ever| typically| usually| currently)?"
    r"|what(?: is|'s| are| was) your) "
)
_TOPIC = re.compile(
    r"(?i)which (?:of these|of the following|\w+ of) (.+?) (?:do|did|have|are|is|will)"
)
_PAST_ACTION = re.compile(r"(?i)\bhave you (?:ever )?(\w+)\?")
_RANKING = re.compile(r"(?i)\brank\b")
_GENERIC_OPTION = re.compile(r"(?i)(?:none|other|all of the above|yes|no)\b")
_CODE_HEADING = re.compile(r"(?i)(?:[a-z]{1,3}|column )[\d_.]+[a-z]?")


def choose_short_names(options: Mapping[str, str], used_names: Collection[str]) -> dict[str, str]:
    """Return a short name for each heading that has a unique one. No phrase is cut short.

    Args:
        options: For each heading, the text of a ticked box, or "" if it is no checkbox column.
        used_names: Case-folded names that are taken.
    """
    candidates = {heading: _list_candidates(heading, option) for heading, option in options.items()}
    counts = Counter(name.casefold() for names in candidates.values() for name in set(names))
    short_names = {}
    for heading, names in candidates.items():
        for name in names:
            if counts[name.casefold()] == 1 and name.casefold() not in used_names:
                short_names[heading] = name
                break
    return short_names


def split_option(heading: str) -> tuple[str, str]:
    """Return the question and the option of a `heading` such as "Pies - Apple", if any."""
    match = _OPTION.fullmatch(heading)
    return (match[1], match[match.lastindex or 0].strip()) if match else (heading, "")


def _list_candidates(heading: str, ticked_text: str) -> list[str]:
    """Return names for a column, shortest first."""
    question, option = split_option(heading)
    ticked_text = " ".join(ticked_text.split())
    if ticked_text and ticked_text.casefold() != heading.casefold():
        if ticked_text.casefold() not in heading.casefold() and not _CODE_HEADING.fullmatch(
            heading
        ):
            return [f"{_shorten_question(heading)}: {ticked_text}"]
        option = option or ticked_text
    elif len(heading) <= MAX_PLAIN_HEADING_LENGTH:
        return []
    if not option:
        short_name = _shorten_question(heading)
        return [] if short_name == heading.rstrip("?:. ") else [short_name]
    if _RANKING.search(question):
        return [f"rank of {option}"]
    if (verb := _PAST_ACTION.search(question)) and not _GENERIC_OPTION.match(option):
        return [f"have {verb[1]} {option}"]
    topic = _TOPIC.match(question)
    qualified = f"{topic[1] if topic else _shorten_question(question)}: {option}"
    return [qualified] if _GENERIC_OPTION.match(option) else [option, qualified]


def _shorten_question(question: str) -> str:
    text = " ".join(_INSTRUCTION.sub(" ", question).split())
    if len(text) > MAX_QUESTION_LENGTH:
        sentences = re.split(r"(?<=[a-z]{2}[.?]) (?=[A-Z])", text)
        text = next((item for item in reversed(sentences) if item.endswith("?")), text)
    if lead_in := _LEAD_IN.match(text):
        text = text[lead_in.end() :]
    return text.rstrip("?:. ") or question
