"""The paragraph that opens the report, and the one that opens each of its sections."""

import numpy as np

from mrbfa.core.context import Side
from mrbfa.core.formatting import format_count
from mrbfa.links.model import JoinResult
from mrbfa.narrative.advice import UNTESTED_LINKS_NOTICE, describe_lower_bound
from mrbfa.narrative.numbers import format_exact_percent, format_list, format_percent
from mrbfa.results.model import Analysis, RelationResult, TableResult

_HEAD_COVERAGE = 0.8  # a summary says how few factors reach this coverage


def summarize_analysis(analysis: Analysis) -> str:
    """Return what a factor is, and how many factors and findings `analysis` holds."""
    tables = analysis.tables.values()
    factor_count = sum(len(table.factors) for table in tables)
    totals = f"{format_count(factor_count, 'factor')} in {format_count(len(tables), 'table')}"
    if analysis.relations:
        count = len(analysis.findings)
        totals += f", and {format_count(count, 'finding') if count else 'no finding'} on how groups"
        totals += " go together"
    return f"A factor is a group whose members share some attributes. This analysis has {totals}."


def describe_caveats(analysis: Analysis) -> str:
    """Return what the findings of `analysis` do and do not claim. Empty if there is none."""
    findings = analysis.findings
    if not findings:
        return ""
    sentences = [
        "A finding is about groups: it need not hold for every member, and shows no cause."
    ]
    if any(finding.is_tested for finding in findings):
        settings = (relation.settings for relation in analysis.relations.values())
        rate = max(spec.fdr for spec in settings if spec.rule.tests_significance)
        scope = "finding" if all(finding.is_tested for finding in findings) else "tested finding"
        sentences.append(
            f"The tests keep the risk that even one {scope} is chance to about "
            f"{format_exact_percent(rate)} or less."
        )
    if not all(finding.is_tested for finding in findings):
        sentences.append(UNTESTED_LINKS_NOTICE)
    return " ".join(sentences)


def describe_inexact_cells(table: TableResult) -> str:
    """Return the numbers of empty cells inside the factors of `table` and of unknown cells."""
    sentences, known = [], table.context.known
    if count := table.factors.false_positives:
        sentences.append(
            f"Members need not have every attribute of their factor: {format_count(count, 'cell')} "
            f"inside the factors {'is' if count == 1 else 'are'} empty."
        )
    if known and known.unknown_count and not table.factors.is_exact:
        sentences.append(f"{format_count(known.unknown_count, 'cell is', 'cells are')} unknown.")
    return " ".join(sentences)


def summarize_table(table: TableResult) -> str:
    """Return the size of `table`, and how much of it its factors cover."""
    context, factors = table.context, table.factors
    object_count, attribute_count = context.shape
    if table.settings is None:
        names = format_count(object_count, "name")
        return f"It takes {names} from its relations, and each is one factor."
    grade = f" above the lowest grade, “{context.grades[0]}”" if context.steps > 1 else ""
    text = (
        f"{format_count(object_count, 'row')} by {format_count(attribute_count, 'attribute')}. "
        f"A cell is filled where a row has an attribute{grade}: "
        f"{format_count(context.ones, 'cell is', 'cells are')}."
    )
    if not len(factors):
        return f"{text} It has no factors."
    share = "all of them" if factors.covered == factors.ones else format_percent(factors.coverage)
    bound = f" ({proof})" if (proof := describe_lower_bound(table)) else ""
    text += f" {format_count(len(factors), 'factor covers', 'factors cover')} {share}{bound}."
    coverages = np.cumsum(factors.gains) / max(factors.ones, 1)
    head_count = int(np.searchsorted(coverages, _HEAD_COVERAGE)) + 1
    if len(factors) > 10 and 3 * head_count <= 2 * len(factors):
        head = "one covers" if head_count == 1 else f"{head_count:,} cover"
        text += f" The first {head} {format_percent(coverages[head_count - 1])}."
    if count := factors.guided_count:
        head = "factor was" if count == 1 else f"{count:,} factors were"
        text += f" The first {head} guided by the relation “{table.settings.by}”."
    return f"{text} {describe_inexact_cells(table)}".rstrip()


def describe_factor(table: TableResult, factor: int) -> tuple[str, str]:
    """Return the words before and after the title of `factor` in a sentence about its size."""
    factors = table.factors
    member_count = len(factors.get_members(factor, "object"))
    members = f"{member_count:,} of the {len(factors.objects):,} {table.name}"
    if factor in table.factor_names:
        verb = "is in the group" if member_count == 1 else "are in the group"
    elif factors.is_exact:
        verb = "has" if member_count == 1 else "have"
    else:
        verb = "form a group that stands out for"
    share = format_percent(factors.gains[factor] / max(factors.ones, 1))
    return f"{members} {verb} ", f"this covers a further {share} of the table's filled cells"


def summarize_relation(relation: RelationResult) -> str:
    """Return the size of `relation`, its link rule and its number of links."""
    result, pairs = relation.link_result, relation.pairs
    source, target = (
        table.name if side == "object" or not table.settings else f"the attributes of {table.name}"
        for table, side in zip((relation.source, relation.target), relation.sides, strict=True)
    )
    text = f"{format_count(pairs.ones, 'pair ties', 'pairs tie')} {source} to {target}"
    if relation.spec.same:
        text += " of the same name"
    if pairs.steps > 1:
        text += f", in grades from “{pairs.grades[0]}” to “{pairs.grades[-1]}”"
    text += ". "
    if relation.spec.among == "listed":
        text += "A pair that the data does not list counts as unknown, not as a no. "
    elif pairs.known is not None:
        text += "A pair with a missing value counts as unknown. "
    if not relation.settings.rule.links_factors:
        return (
            f"{text}Its blocks were found in the pairs themselves. Each side of a block was then "
            "widened to everything in its table with the same attributes."
        )
    text += f"Two factors are linked when {describe_link_rule(relation)}."
    if len(result.links):
        tested = format_count(result.tested, "combination")
        text += f" That holds for {len(result.links):,} of {tested} of factors."
    return text


def describe_unrelated(table: TableResult, side: Side, count: int, examples: str) -> str:
    """Return that `count` items on `side` of `table`, such as `examples`, are in no pair."""
    total = format_count(len(table.context.get_names(side)), side)
    text = f"{count:,} of the {total} of {table.name} {'relates' if count == 1 else 'relate'}"
    return f"{text} to nothing{f': {examples}' if examples else ''}."


def describe_link_rule(relation: RelationResult) -> str:
    """Return the condition under which `relation` links two factors, as a clause."""
    spec = relation.settings
    if spec.rule.tests_significance:
        comparison = {"greater": "more", "less": "fewer", "both": "more or fewer"}[spec.direction]
        return (
            f"{comparison} pairs connect their members than chance explains (on average, up to "
            f"{format_exact_percent(spec.fdr)} of such links may be chance)"
        )
    if (amount := spec.rule.quantifier) is None:
        return f"they meet the rule “{spec.approach}”"
    portion = f"at least {format_exact_percent(spec.alpha)}" if spec.alpha else amount
    members = "all members" if spec.share == 1 else f"at least {format_exact_percent(spec.share)}"
    verb = relation.spec.label
    common = "the first" if relation.spec.same else f"what {members} of the first {verb}"
    return f"{portion} of {common} lies in the second (the {spec.approach} approach)"


def summarize_join(join: JoinResult) -> str:
    """Return what a relational factor of `join` is, and how many there are."""
    verb = "link" if len(join.relations) > 1 else "links"
    text = (
        f"A relational factor is one factor from each of {format_list(join.tables)}, "
        f"such that {format_list([f'“{name}”' for name in join.relations])} {verb} them."
    )
    if not join.count:
        return text
    text += f" There {'is' if join.count == 1 else 'are'} exactly {join.count:,}."
    if len(join.top) < join.count:
        text += f" The run kept the best {len(join.top):,}, as `report.top` asks."
    return (
        f"{text} Neighbouring links may rest on different members of the factor between them, "
        "so no single member need follow the whole path."
    )
