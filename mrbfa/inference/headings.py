"""English word forms of column headings and table names."""

import re
from collections.abc import Container
from itertools import count


def parse_word_set(text: str) -> frozenset[str]:
    """Return the space-separated words of `text`."""
    return frozenset(text.split())


ID_WORDS = frozenset(("id", "ids", "key", "code", "no", "nr", "uuid", "sku"))

# Nouns by the part that they play in a log or in a sample.
ACTOR_NOUNS = parse_word_set(
    "user customer client household member employee person account patient student shopper "
    "buyer visitor viewer respondent login username role site plot sample transect"
)
EVENT_NOUNS = parse_word_set("basket order invoice transaction receipt session visit bill cart")
ITEM_NOUNS = parse_word_set(
    "product item article stock goods resource permission entitlement privilege application "
    "movie film book track song artist course page url path species taxon"
)
# Members of one of these resemble each other. The second kind can also serve as strata.
SOCIAL_GROUP_NOUNS = parse_word_set("household hh family couple cluster psu classroom litter")
LOCATION_NOUNS = parse_word_set(
    "city town village district neighbourhood neighborhood school site store branch clinic "
    "hospital centre center campus farm"
)
_ENTITY_NOUNS = ACTOR_NOUNS | EVENT_NOUNS | ITEM_NOUNS | SOCIAL_GROUP_NOUNS | LOCATION_NOUNS
_JOINED_ID = re.compile(rf"({'|'.join(sorted(_ENTITY_NOUNS))}|resp|case|[gpu])id")
_PLACEHOLDER = re.compile(r"(?i)|column \d+|unnamed: \d+|row ?names?|index|x|\.\.\.1")


def split_words(heading: str) -> list[str]:
    """Return the lower-case words of a `heading` such as `userID`, `user_id` or `User Id`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold())


def is_id_heading(heading: str) -> bool:
    """Return True for a `heading` such as `user_id`, `userid`, `Member number` or `ZIP code`."""
    words = split_words(heading)
    if not words or heading.endswith("?") or heading.casefold().endswith(" - no"):
        return False
    is_numbered = len(words) == 2 and words[0] in _ENTITY_NOUNS and words[1] in ("number", "num")
    has_id_word = words[-1] in ID_WORDS or words[0] == "id"
    return has_id_word or is_numbered or bool(_JOINED_ID.fullmatch(words[-1]))


def is_placeholder_heading(heading: str) -> bool:
    """Return True if a program wrote `heading`, so that it says nothing about its column."""
    return bool(_PLACEHOLDER.fullmatch(heading))


def get_entity_name(heading: str) -> str:
    """Return the words of `heading` without its id words: "user" for `userID`."""
    if is_placeholder_heading(heading):
        return ""
    words = [word for word in split_words(heading) if word not in ID_WORDS]
    if len(words) == 2 and words[1] in ("number", "num", "name"):
        del words[1]
    name = " ".join(words)
    return name.removesuffix("id") if name.removesuffix("id") in _ENTITY_NOUNS else name


def is_entity_heading(heading: str) -> bool:
    """Return True if `heading` is a noun such as `school`, whose integer values are ids."""
    return heading.casefold() in _ENTITY_NOUNS


def get_stem(name: str) -> str:
    """Return a stem of `name` that is equal for `Categories` and `category_id`."""
    joined = get_entity_name(name).replace(" ", "").removesuffix("id")
    return re.sub(r"(?:ies|es|s|e|y)$", "", joined)


def pluralize_noun(noun: str) -> str:
    """Return the plural of `noun`, or `noun` itself if it looks plural."""
    if re.search(r"(?i)(?:[^s]s|people|staff|men|children|[^a-z])$", noun):
        return noun
    if noun == "person":
        return "people"
    return re.sub(r"(?<![aeiou])y$", "ie", re.sub(r"(s|x|ch|sh)$", r"\1e", noun)) + "s"


def is_plural_of_people(name: str) -> bool:
    """Return True for a `name` such as `staff` or `Customers`."""
    plurals = {"staff", "participants", *map(pluralize_noun, ACTOR_NOUNS)}
    return name.casefold() in plurals


def make_unique_name(name: str, used_names: Container[str]) -> str:
    """Return `name`, with the lowest numeric suffix that keeps it out of `used_names`."""
    candidates = (f"{name} {number}" if number > 1 else name for number in count(1))
    return next(candidate for candidate in candidates if candidate not in used_names)
