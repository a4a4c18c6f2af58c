"""What the statistics of a link or finding mean, and what they rest on."""

from mrbfa.narrative.diagnostics import format_diagnostics
from mrbfa.narrative.numbers import format_exact_percent, format_lift
from mrbfa.results.findings import Finding
from mrbfa.results.model import RelationResult

MEASURE_DESCRIPTIONS = {
    "Observed": "pairs that connect the two groups",
    "Expected": "by chance, given how active their members are",
    "Lift": "observed ÷ expected",
    "95% interval": "the range in which the lift probably lies",
    "Stability": "of resamples of the data find it again",
    "p": "how often chance alone would do this",
    "Adjusted p": "p, allowing for everything that was searched",
    "q": "p, allowing for the number of links tested",
    "Ratio": "of what the first group has in common lies in the second",
    "Support": "of each side has a pair inside the link",
}
_HOLDOUT_NOTE = (
    "Part of the data was used to choose the groups, and the rest was set aside to test them "
    "fairly. All counts here are of the part that was set aside."
)
_NO_HOLDOUT_NOTE = (
    "The groups were chosen to fit these same pairs, so p and q are no test against chance here. "
    "For a fair test, give the relation `link: {approach: significant}`."
)


def describe_evidence(relation: RelationResult) -> tuple[str, ...]:
    """Return the notes that qualify every statistic of `relation`."""
    notes = format_diagnostics(relation.link_result.diagnostics)
    if relation.link_result.held_out:
        return _HOLDOUT_NOTE, *notes
    for table in (relation.source, relation.target):
        if table.factors.guided_count and table.settings and table.settings.by == relation.name:
            return _NO_HOLDOUT_NOTE, *notes
    return notes


def make_reading_frame(relation: RelationResult, link: Finding) -> tuple[str, str, str]:
    """Return the words before, between and after the two factors of `link`.

    The paper reads a link in four ways, since each factor is given by members or by attributes.
    """
    spec = relation.settings
    verb = relation.spec.label
    if relation.spec.same and not relation.spec.is_set("label"):
        verb = "are also"
    if spec.rule.quantifier is None:
        lift = format_lift(link.lift)
        size = f"{lift} times as much" if relation.is_graded else f"in {lift} times as many cases"
        return "", f" {verb} ", f" {size} as chance would give."
    amount = f"At least {format_exact_percent(spec.alpha)}" if spec.alpha else spec.rule.quantifier
    if relation.spec.same:
        return f"{amount.capitalize()} of ", f" {verb} ", "."
    subject = f"at least {format_exact_percent(spec.share)} of " if spec.share < 1 else ""
    preposition = "among" if relation.sides[1] == "object" else "in"
    predicate = f"{' all' if spec.share == 1 else ''} {verb} is found {preposition} "
    return f"{amount.capitalize()} of what {subject}", predicate, "."


def describe_exceptions(count: int) -> str:
    """Return the introduction to a list of `count` exceptions."""
    return (
        "An exception is a member that does not follow a link: at least 80% of its group are "
        "connected with the other group, and it is not. "
        f"There {'is' if count == 1 else 'are'} {count:,}. "
        "Each is listed once per relation, with the first finding or link that it does not follow."
    )
