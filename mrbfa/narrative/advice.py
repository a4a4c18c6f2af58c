"""Why a result is empty, and what to try. The terminal and the report both show this."""

import numpy as np

from mrbfa.core.formatting import format_count, format_names
from mrbfa.narrative.numbers import format_lift
from mrbfa.results.model import Analysis, RelationResult, TableResult

_EXPLORATORY_FDR = 0.2
UNTESTED_LINKS_NOTICE = (
    "Findings that count what a group has in common describe this data only: chance may explain "
    "them."
)


def describe_lower_bound(table: TableResult) -> str | None:
    """Return what is proven about the number of factors that `table` needs, or None."""
    factors, bound = table.factors, table.factors.lower_bound
    if bound is None:
        return None
    if factors.covered < factors.ones:
        return f"covering everything takes at least {bound:,}"
    if bound == len(factors):
        return "proven fewest"
    return f"the fewest possible is between {bound:,} and {len(factors):,}"


def explain_empty_relation(relation: RelationResult) -> list[str]:
    """Return why `relation` has no finding, how much was compared, and what to try; or else []."""
    result = relation.link_result
    reason = result.empty
    if result.findings is not None:  # they are selected apart from the links
        reason = None if result.findings else reason or "chance"
    if reason is None:
        return []
    cause, fix = _EXPLAINERS.get(reason, _explain_unknown_reason)(relation)
    tested = result.tested
    scope = (
        f"{format_count(tested, 'combination')} of a factor of '{relation.source.name}' and a "
        f"factor of '{relation.target.name}' {'was' if tested == 1 else 'were'} compared."
    )
    # A selection also tests attributes, so the number of factors is not its scope.
    if result.findings is not None and reason == "chance":
        return [cause, _describe_search(relation), fix]
    return [cause, scope, fix] if tested and result.findings is None else [cause, fix]


def explain_empty_join(analysis: Analysis, name: str) -> str:
    """Return why the join `name` of `analysis` has no relational factor."""
    relations = (analysis.relations[relation] for relation in analysis.joins[name].relations)
    if unlinked := [relation.name for relation in relations if not len(relation.link_result.links)]:
        return f"Nothing joins, because there is no link along {format_names(unlinked)}."
    return (
        "Each relation has links, but they meet in no factor of the tables that they share. "
        "Try a looser `link`, or a join of fewer relations."
    )


def _describe_search(relation: RelationResult) -> str:
    """Return the candidates that the selection tested for `relation`, and its `min_lift`."""
    from mrbfa.links.findings.candidates import MAX_CONJUNCTION_SIZE  # imports numba

    source, target = (
        f"the factors, single attributes and combinations of up to {MAX_CONJUNCTION_SIZE} "
        f"attributes of '{table.name}'"
        if side == "object" and table.settings
        else f"the factors of '{table.name}'"
        for table, side in zip(relation.tables, relation.sides, strict=True)
    )
    if relation.sides == ("object", "object") and all(item.settings for item in relation.tables):
        target = f"those of '{relation.target.name}'"
    text = f"The search compared {source} with {target}."
    if (min_lift := relation.settings.min_lift) > 1:
        text += (
            f" Effects under {min_lift:g} times chance are left out; `min_lift: 1` includes them."
        )
    return text


def _suggest_link(relation: RelationResult, *settings: str) -> str:
    options = " or ".join(f"`link: {{{text}}}`" for text in settings)
    return f"In the spec, give the relation '{relation.name}' {options}."


def _explain_unknown_reason(relation: RelationResult) -> tuple[str, str]:
    return (
        f"No two factors meet the rule `approach: {relation.settings.approach}`.",
        _suggest_link(relation, "approach: significant"),
    )


def _explain_no_factors(relation: RelationResult) -> tuple[str, str]:
    names = dict.fromkeys(table.name for table in relation.tables if not len(table.factors))
    return (
        f"There are no factors to link in {format_names(list(names))}.",
        "Give that table `factorize: {coverage: 1}`; `mrbfa check` shows what was read.",
    )


def _explain_no_pairs(relation: RelationResult) -> tuple[str, str]:
    if relation.spec.same:
        return "No name is in both tables.", "Check `type`, and that both tables use the same ids."
    return (
        f"No row of '{relation.name}' connects the two tables.",
        "Try a lower `at_least` or a wider `where`; `mrbfa check` shows what was read.",
    )


def _explain_no_common_set(relation: RelationResult) -> tuple[str, str]:
    share = float(relation.settings.share)
    members = "all members" if share == 1 else f"{share:.0%} of the members"
    settings = ["approach: significant"]
    if relation.pairs.steps == 1:
        settings.append(f"approach: alpha, alpha: 0.5, share: {share / 2:g}")
    return (
        f"In no factor of '{relation.source.name}' do {members} {relation.spec.label} the same "
        "thing. That is usual for real data.",
        _suggest_link(relation, *settings),
    )


def _explain_low_ratio(relation: RelationResult) -> tuple[str, str]:
    best_ratio = np.nan_to_num(relation.link_result.misses.ratio).max(initial=0)
    subject = f"what the members of a factor of '{relation.source.name}' have in common"
    if best_ratio == 0:
        return (
            f"Nothing of {subject} lies in a factor of '{relation.target.name}'.",
            _suggest_link(relation, "approach: significant"),
        )
    alpha = max(np.floor(best_ratio * 100 - 0.01), 0.1) / 100
    return (
        f"At best {best_ratio:.0%} of {subject} lies in a factor of '{relation.target.name}'.",
        _suggest_link(relation, f"approach: alpha, alpha: {alpha:g}", "approach: significant"),
    )


def _explain_too_few_objects(relation: RelationResult) -> tuple[str, str]:
    size, name, side = min(
        (len(table.context.get_names(side)), table.name, side)
        for table, side in zip(relation.tables, relation.sides, strict=True)
    )
    return (
        f"No pattern was found, and none could be: '{name}' has {format_count(size, side)}, too "
        "few to tell even the strongest pattern from chance.",
        _suggest_attribute_side(relation)
        or _suggest_link(relation, "approach: alpha, alpha: 0.5")
        + " That describes a small table, with no test against chance.",
    )


def _explain_chance(relation: RelationResult) -> tuple[str, str]:
    cause = "No pattern was found that chance could not explain."
    if lift := relation.link_result.detectable_lift:
        cause += (
            " To stand out in this data, a pattern between groups of typical size would need "
            f"{format_lift(lift)} times the count that chance would give. "
            "Weaker patterns may exist."
        )
    else:
        cause += " There may be none, or too little data to show one."
    return cause, _suggest_attribute_side(relation) or _suggest_other_question(relation)


def _suggest_other_question(relation: RelationResult) -> str:
    if relation.spec.among == "listed":
        return (
            "This compared only what the file lists. A relation with `among: all` asks another "
            "question: it counts everything unlisted as a no."
        )
    if relation.settings.fdr >= _EXPLORATORY_FDR:
        return "More rows of data would let weaker patterns show."
    settings = f"approach: {relation.settings.approach}, fdr: {_EXPLORATORY_FDR}"
    return (
        "More data helps most. A looser test gives leads, with a 1 in 5 risk of a false one. "
        + _suggest_link(relation, settings)
    )


def _suggest_attribute_side(relation: RelationResult) -> str | None:
    """As an object, one name is a group of one, which is rarely significant."""
    sourceless = [table.name for table in relation.tables if table.settings is None]
    if relation.sides != ("object", "object") or len(sourceless) != 1:
        return None
    kind = "-".join("object" if table.settings else "attribute" for table in relation.tables)
    return f"To test each of '{sourceless[0]}' by itself, give the relation `type: {kind}`."


_EXPLAINERS = {
    "no factors": _explain_no_factors,
    "no pairs": _explain_no_pairs,
    "no common set": _explain_no_common_set,
    "ratio": _explain_low_ratio,
    "too few": _explain_too_few_objects,
    "chance": _explain_chance,
}
