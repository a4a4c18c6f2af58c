"""A methods paragraph for one analysis, with the works that it cites."""

from collections.abc import Iterator

from mrbfa.core.formatting import format_count
from mrbfa.narrative.advice import describe_lower_bound
from mrbfa.narrative.numbers import format_exact_percent, format_list, format_percent
from mrbfa.narrative.summaries import describe_link_rule
from mrbfa.results.model import Analysis, RelationResult, TableResult

_GRECOND = "GreConD (Belohlavek and Vychodil 2010)"
_REFERENCES = {
    "Belohlavek and Vychodil 2010": "Belohlavek R, Vychodil V (2010). Discovery of optimal factors "
    "in binary data via a novel method of matrix decomposition. Journal of Computer and System "
    "Sciences 76(1):3–20.",
    "Belohlavek and Vychodil 2013": "Belohlavek R, Vychodil V (2013). Discovery of factors in "
    "matrices with grades. arXiv:1303.1264.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society, Series B 57(1):289–300.",
    "Krmelova and Trnecka 2013": "Krmelova M, Trnecka M (2013). Boolean factor analysis of "
    "multi-relational data. Concept Lattices and Their Applications (CLA 2013).",
    "ter Braak et al. 2012": "ter Braak CJF, Cormont A, Dray S (2012). Improved testing of species "
    "traits–environment relationships in the fourth-corner problem. Ecology 93(7):1525–1526.",
    "Webb 2008": "Webb GI (2008). Layered critical values: a powerful direct-adjustment approach "
    "to discovering significant patterns. Machine Learning 71(2–3):307–323.",
}
_METHOD_PHRASES = {
    "grecond": f"by {_GRECOND}",
    "minimal": "by mrbfa's search for the fewest factors",
    "approximate": "by mrbfa's approximate method, which minimizes {objective} and lets factors "
    "cover zeros",
    "stored": "with the stored factors of an earlier run",
    "given": "with factors that we specified",
    "guided": f"by mrbfa's guided search along the relation {{by}}, then {_GRECOND}",
}


def describe_methods(analysis: Analysis) -> tuple[str, list[str]]:
    """Return the methods paragraph of `analysis`, and the references that the paragraph cites."""
    sentences = [
        "We used Boolean factor analysis of multi-relational data (Krmelova and Trnecka 2013), as "
        f"implemented in mrbfa {analysis.versions['mrbfa']}, with the seed {analysis.spec.seed}.",
        *map(_describe_factorization, analysis.tables.values()),
        *map(_describe_linking, analysis.relations.values()),
        *_describe_tests(analysis),
    ]
    for join in analysis.joins.values():
        count = format_count(join.count, "relational factor")
        sentences.append(f"Joining {format_list(join.relations)} gave {count}.")
    text = " ".join(sentences)
    return text, [reference for citation, reference in _REFERENCES.items() if citation in text]


def _describe_factorization(table: TableResult) -> str:
    spec, factors = table.settings, table.factors
    if spec is None:
        return f"The table {table.name} had one factor for each of its {len(factors):,} names."
    objective = "the number of wrong cells" if spec.objective == "errors" else "description length"
    template = _METHOD_PHRASES.get(spec.method, "by mrbfa's method “{method}”")
    method = template.format(by=spec.by, method=spec.method, objective=objective)
    if factors.steps > 1:
        logic = {"lukasiewicz": "Łukasiewicz", "goedel": "Gödel"}[factors.logic]
        method = f"by GreConD on {factors.steps + 1} grades in {logic} logic"
        method += " (Belohlavek and Vychodil 2013)"
    limits = []
    if spec.min_objects > 1:
        limits.append(f"factors of at least {spec.min_objects:,} objects")
    if spec.max_factors:
        limits.append(f"at most {format_count(spec.max_factors, 'factor')}")
    if spec.max_attributes:
        limits.append(f"at most {format_count(spec.max_attributes, 'attribute')} per factor")
    if spec.max_factors_per_object:
        limits.append(f"at most {format_count(spec.max_factors_per_object, 'factor')} per object")
    if spec.exclusive:
        limits.append(format_count(len(spec.exclusive), "exclusive attribute list"))
    if isinstance(spec.coverage, str):
        limits.append("a stop at the shortest description")
    elif spec.coverage < 1:
        limits.append(f"a stop at {format_exact_percent(spec.coverage)} coverage")
    method += f", with {format_list(limits)}" if limits else ""
    bound = f" ({proof})" if (proof := describe_lower_bound(table)) else ""
    zeros = "" if factors.is_exact else f" and {format_count(factors.false_positives, 'zero')}"
    row_count, column_count = table.context.shape
    return (
        f"The table {table.name} ({row_count:,} × {column_count:,}) was factorized {method}; "
        f"{format_count(len(factors), 'factor')}{bound} covered "
        f"{format_percent(factors.coverage)} of its nonzero cells{zeros}."
    )


def _describe_linking(relation: RelationResult) -> str:
    result = relation.link_result
    subject = f"the {relation.spec.type} relation {relation.name}"
    if not relation.settings.rule.links_factors:
        count = format_count(len(result.induced), "block")
        return f"Factorizing {subject} by {_GRECOND} gave {count}, closed to concepts."
    holdout = ", on a held-out half of the objects" if result.held_out else ""
    return (
        f"Along {subject}, a factor of {relation.source.name} is linked to one of "
        f"{relation.target.name} when {describe_link_rule(relation)}{holdout}; "
        f"{len(result.links):,} of {format_count(result.tested, 'combination')} of factors met "
        "this rule."
    )


def _describe_tests(analysis: Analysis) -> Iterator[str]:
    relations = analysis.relations.values()
    if any(relation.settings.share < 1 for relation in relations):
        yield "The paper's common sets take all members; a lower share is mrbfa's extension."
    tested = [relation for relation in relations if relation.settings.rule.tests_significance]
    if not tested:
        return
    yield "The test against chance is mrbfa's extension of the paper."
    if with_pairs := [relation for relation in tested if not relation.spec.same]:
        yield (
            "Observed pairs were compared with those expected from the relation's row and column "
            "effects, under the null hypothesis that a group is a random subset of its size."
        )
    if names := [relation.name for relation in with_pairs if relation.pairs.known is not None]:
        yield f"For {format_list(names)}, the effects were fitted on the listed pairs alone."
    if any(len(set(relation.sides)) == 1 for relation in with_pairs):
        yield (
            "Where both sides were of one kind, each was tested in turn with a widened variance "
            "and the larger p was kept (after ter Braak et al. 2012)."
        )
    if len(with_pairs) < len(tested):
        yield "Relations between equal names were tested by the hypergeometric tail."
    yield from _describe_null_restrictions(analysis, tested)
    yield "The links' p values were adjusted per relation (Benjamini and Hochberg 1995)."
    yield (
        "Findings were selected stepwise from factors, single attributes and conjunctions, each "
        "tested given the others, with one familywise error rate shared among all relations and "
        "candidate sizes (Webb 2008). Stability is the share of resamples that confirm a finding."
    )


def _describe_null_restrictions(analysis: Analysis, tested: list[RelationResult]) -> Iterator[str]:
    for table in dict.fromkeys(table for relation in tested for table in relation.tables):
        spec = analysis.spec.tables[table.name]
        if table.context.known is not None:
            yield f"Objects of {table.name} whose membership was unknown were not tested."
        if spec.adjust_for:
            yield f"The tests of {table.name} were stratified by {format_list(spec.adjust_for)}."
        if spec.cluster_by:
            yield f"The unit of the tests of {table.name} was the {spec.cluster_by}."
