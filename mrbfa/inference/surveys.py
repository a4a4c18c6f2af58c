"""Separation of a survey into who answered and what they answered."""

import re
from typing import Any

from mrbfa.inference.attribute_names import split_option
from mrbfa.inference.headings import parse_word_set, split_words
from mrbfa.inference.plan import MIN_TESTABLE_OBJECTS, DraftPlan
from mrbfa.inference.spec_node import SpecNode

MIN_QUESTION_COUNT = 3

_QUESTION = re.compile(r"(?i).*\?.*|q\d.*|(?:please|which|how|what)\s.*")
_DEMOGRAPHIC_QUESTION = re.compile(
    r"(?i)how old are you|where (?:do )?you live|year were you born|household earn"
    r"|what(?: is|'s) your (?:\w+ ){0,4}(?:age|gender|sex|race|ethnicity|income|education|job"
    r"|occupation|marital|religion|nationality|department|role)\b"
)
_DEMOGRAPHIC_WORDS = parse_word_set("age gender sex income education")


def list_answer_headings(table: SpecNode) -> list[str]:
    """Return the headings of the columns of `table` that hold answers, except demographics."""
    rules = table.get_child_entries("columns")
    headings = [heading for heading in rules if not _is_demographic(heading)]
    questions = set(filter(_QUESTION.fullmatch, headings))
    if len({split_option(heading)[0] for heading in questions}) < MIN_QUESTION_COUNT:
        questions.clear()
    return [heading for heading in headings if heading in questions or _is_ordinal(rules[heading])]


def is_questionnaire(table: SpecNode) -> bool:
    """Return True if most columns of `table` hold answers."""
    return 2 * len(list_answer_headings(table)) > max(len(table.get_child_entries("columns")), 4)


def split_surveys(plan: DraftPlan) -> None:
    """Split each unrelated survey in `plan` into respondents and answers, related by `same`."""
    for side in list(plan.sides):
        respondents = plan.get_table(side.table)
        answer_headings = list_answer_headings(respondents)
        other_headings = respondents.get_child_entries("columns").keys() - answer_headings
        if not (answer_headings and other_headings) or plan.is_related(side.table):
            continue
        profile = plan.profiles[side.table]
        if len(profile.table.raw_table) < MIN_TESTABLE_OBJECTS:
            continue
        answers = respondents.copy_entries()
        for node, headings in ((respondents, answer_headings), (answers, other_headings)):
            for heading in headings:
                del node.get_child_entries("columns")[heading]
        reason = "the same rows, separated to compare them with the other columns"
        [target] = plan.add_table("answers", answers, side.name_set, reason=reason)
        relation = plan.add_relation("answering", side, target)
        relation.add_guess("label", "give", "the verb in sentences")


def _is_ordinal(rule: str | dict[str, Any]) -> bool:
    return isinstance(rule, dict) and rule["scale"] == "ordinal"


def _is_demographic(heading: str) -> bool:
    words = split_words(heading)
    is_short = len(words) <= 3 and not _DEMOGRAPHIC_WORDS.isdisjoint(words)
    return is_short or bool(_DEMOGRAPHIC_QUESTION.search(heading))
