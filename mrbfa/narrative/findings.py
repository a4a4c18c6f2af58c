"""The findings of a run in words, and how sure each is."""

from math import exp, isnan

from mrbfa.narrative.numbers import format_amount, format_interval, format_lift, format_list
from mrbfa.narrative.sentences import Sentence, make_sentence
from mrbfa.results.findings import Finding
from mrbfa.results.model import Analysis

# From the surest: the largest adjusted p-value, the smallest stability, and the words.
_CONFIDENCE_LEVELS = (
    (1e-4, 0.95, "Almost certainly not chance"),
    (1e-2, 0.8, "Very unlikely to be chance"),
    (1.0, 0.0, "Probably not chance, but check it on new data"),
)
UNTESTED_CONFIDENCE = "Not tested against chance"
_MAX_SIMILAR_LIFT = 1.1  # the default `min_lift`
_MAX_NOTABLE_P = 0.05
_CHANCE_NOTE = (
    "“Chance” allows for how active each member is: one with few connections is expected to have "
    "few in any group. It can therefore differ from a simple proportion."
)


def make_finding_sentence(analysis: Analysis, finding: Finding) -> Sentence:
    """Return the sentence for `finding`, one of `analysis.findings`."""
    return make_sentence(analysis.relations[finding.relation], finding)


def get_confidence_label(finding: Finding) -> str:
    """Return how sure `finding` is, in a few words with no number."""
    if not finding.is_tested:
        return UNTESTED_CONFIDENCE
    return next(
        label
        for max_p, min_stability, label in _CONFIDENCE_LEVELS
        if exp(min(finding.log_adjusted_p, 0)) <= max_p and not finding.stability < min_stability
    )


def explain_chance(analysis: Analysis) -> str:
    """Return what "chance" means in the findings of `analysis`, or "" if it needs no note."""
    uses_activity = any(
        not isnan(finding.expected) and not analysis.relations[finding.relation].spec.same
        for finding in analysis.findings
    )
    return _CHANCE_NOTE if uses_activity else ""


def compare_with_chance(analysis: Analysis, finding: Finding) -> str:
    """Return how the untested `finding` compares with its expected count, or "" if it has none."""
    if isnan(finding.lift):
        return ""
    if finding.lift <= 1 / _MAX_SIMILAR_LIFT:
        verdict = "Less than everyone else"
    elif finding.lift < _MAX_SIMILAR_LIFT:
        verdict = "About the same as everyone else"
    elif exp(finding.log_p) <= _MAX_NOTABLE_P:
        verdict = "More than everyone else"
    else:
        verdict = "More than everyone else, but chance could explain it"
    noun = "graded total" if analysis.relations[finding.relation].is_graded else "count"
    return (
        f"{verdict}: the {noun} between the two groups is {format_amount(finding.observed)}, "
        f"where chance would give {format_amount(finding.expected)}."
    )


def describe_confidence(analysis: Analysis, finding: Finding) -> str:
    """Return how sure `finding` of `analysis` is, with its lift and that lift's interval."""
    label = get_confidence_label(finding)
    relation = analysis.relations[finding.relation]
    if not finding.is_tested:
        if comparison := compare_with_chance(analysis, finding):
            return f"{comparison} It was chosen with no test against chance."
        return f"{label}: it describes this data only."
    noun = "total" if relation.is_graded else "count"
    text = f"{label}. The {noun} is {format_lift(finding.lift)} times what chance would give"
    columns = (
        name for table in relation.tables for name in analysis.spec.tables[table.name].adjust_for
    )
    if strata := list(dict.fromkeys(columns)):
        text += f", comparing only within the same {format_list(strata)}"
    if isnan(finding.interval[0]):
        return f"{text}."
    return f"{text} (95% interval: {format_interval(*finding.interval)})."
