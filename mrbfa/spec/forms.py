"""The spec's JSON Schema, extended with what a form needs beyond types and descriptions.

Everything here is optional: a key or choice with no entry is shown under its own name.
"""

from typing import Any

from mrbfa.factors.registry import METHODS
from mrbfa.links.rules.registry import LINK_RULES
from mrbfa.spec import source
from mrbfa.spec.model import Spec

_SOURCE_QUESTIONS = {
    "layout": "What does a row hold?",
    "missing": 'Which values mean "not known"?',
    "unknown": "What about names that their table lacks?",
    "where": "Which rows should be kept?",
}

# The question that each key answers, by model.
_QUESTIONS = {
    "FactorizeSpec": {
        "method": "What kind of groups do you want?",
        "factors": "Which attributes make up each group?",
        "by": "Which relation should the groups explain?",
        "coverage": "How much of the table should the groups cover?",
        "max_factors": "How many groups at most?",
        "min_objects": "How many members must a group have?",
        "effort": "How long should the search try?",
        "logic": "How should grades combine?",
        "objective": "What makes one set of groups better than another?",
        "false_positive_cost": "How bad is it if a member lacks an attribute of its group?",
        "max_attributes": "How many attributes may a group have?",
        "max_factors_per_object": "How many groups may one object be in?",
        "exclusive": "Which attributes must never be given together?",
        "model": "Which earlier run's groups should be kept?",
    },
    "TableSpec": {
        **_SOURCE_QUESTIONS,
        "adjust_for": "Compare only within which columns' values?",
        "cluster_by": "Which column groups objects that are not independent?",
    },
    "RelationSpec": {
        **_SOURCE_QUESTIONS,
        "label": "Which verb describes a pair?",
        "among": "What does a pair that is not listed mean?",
    },
    "LinkSpec": {
        "approach": "When do two groups go together?",
        "alpha": "How much of what a group shares must lie in the other group?",
        "share": "How many of a group's members must share an item?",
        "fdr": "What share of the findings may be chance?",
        "direction": "Are you looking for attraction or avoidance?",
        "min_lift": "How strong must a finding be?",
        "merge": "Should a group's partners also be merged into one?",
    },
}

# The answer that each choice gives, by key.
_ANSWERS = {
    "method": {
        "grecond": "Exact groups, the largest first",
        "minimal": "The fewest exact groups that cover everything",
        "approximate": "Groups that allow exceptions, for noisy data",
        "given": "Groups that I list myself",
        "guided": "Groups that best explain a relation",
        "stored": "The groups of an earlier run",
    },
    "approach": {
        "significant": "They are related more often than chance (for real data)",
        "narrow": "All that one group shares lies in the other",
        "wide": "Some of what one group shares lies in the other",
        "alpha": "A set part of what one group shares lies in the other",
        "induced": "Find the groups from the relation itself",
    },
    "direction": {"greater": "Attraction", "less": "Avoidance"},
    "layout": {
        "cross": "One object, with yes/no columns",
        "pairs": "One pair of names",
        "records": "One object, with any columns",
        "baskets": "One object's list of items",
    },
    "unknown": {"error": "Stop with an error", "skip": "Leave those rows out"},
    "among": {"listed": "It is unknown", "all": "It is a no"},
    "scale": {
        "nominal": "Categories",
        "flag": "Yes or no",
        "list": "Several values per cell",
        "bins": "Ranges of numbers or dates",
        "ordinal": "Ordered levels",
    },
}

# Keys that have an effect only if another key occurs somewhere in the spec.
_PREREQUISITES = {"logic": "grades"}

# The key that a bare value stands for, as in `colour: nominal`.
_SHORT_FORM_KEYS = {"ColumnSpec": "scale", "ConditionSpec": "is"}


def build_form_schema() -> dict[str, Any]:
    """Return the schema of `Spec` with more keywords.

    A property may have a `question`, `answers` by choice, a `prerequisite` key, and
    `keysByChoice`, the sibling keys that each choice reads. A model may have a `shortFormKey`.
    The root lists `originKeys`, the keys that decide which rows a source has.
    """
    keys_by_selector = {
        "method": {name: entry.options for name, entry in METHODS.items()},
        "approach": {name: entry.options for name, entry in LINK_RULES.items()},
        "layout": source.KEYS_BY_LAYOUT,
        "scale": source.KEYS_BY_SCALE,
    }
    schema = Spec.model_json_schema()
    for model, definition in schema["$defs"].items():
        definition["shortFormKey"] = _SHORT_FORM_KEYS.get(model)
        for key, field in definition.get("properties", {}).items():
            field["question"] = _QUESTIONS.get(model, {}).get(key)
            field["answers"] = _ANSWERS.get(key, {})
            field["prerequisite"] = _PREREQUISITES.get(key)
            field["keysByChoice"] = keys_by_selector.get(key)
    return schema | {"originKeys": list(source.OriginSpec.model_fields)}
