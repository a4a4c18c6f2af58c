"""A finding or link as a sentence that leads with counts, in the user's nouns and verb.

No sentence says that every member relates to every member, or how often a pair occurs.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mrbfa.core.arrays import IndexArray
from mrbfa.core.sparse import get_row
from mrbfa.narrative.grades import describe_mean_grades
from mrbfa.narrative.numbers import (
    format_amount,
    format_exact_percent,
    format_lift,
    format_list,
    format_percent,
)
from mrbfa.narrative.titles import (
    MAX_TITLE_WIDTH,
    format_attribute,
    get_group_title,
    truncate_text,
)
from mrbfa.results.findings import Finding, Group, make_link_finding
from mrbfa.results.model import RelationResult

MAX_NAMED_ITEMS = 3


class SentenceFrame(NamedTuple):
    """The text around two groups. `counts`, if any, ends the sentence in brackets."""

    before: str
    between: str
    after: str
    counts: str = ""


class Mention(NamedTuple):
    """A group inside a sentence: the `lead` "people with " and the `title` "student"."""

    lead: str
    title: str
    quoted: bool = True

    def __str__(self) -> str:
        return f"{self.lead}“{self.title}”" if self.quoted else self.lead + self.title


class Sentence(NamedTuple):
    """A sentence in parts, so that the report can emphasize the two groups."""

    frame: SentenceFrame
    source: Mention
    target: Mention

    def parts(self) -> tuple[str, Mention, str, Mention, str]:
        """Return the parts in reading order, without the counts."""
        return self.frame.before, self.source, self.frame.between, self.target, self.frame.after

    def __str__(self) -> str:
        counts = f" ({self.frame.counts})" if self.frame.counts else ""
        return f"{''.join(map(str, self.parts()))}{counts}."


def make_link_sentence(relation: RelationResult, link: int) -> Sentence:
    """Return the sentence for row `link` of the links of `relation`."""
    return make_sentence(relation, make_link_finding(relation, link))


def make_sentence(relation: RelationResult, finding: Finding) -> Sentence:
    """Return the sentence for `finding`, which belongs to `relation`."""
    frame = _make_frame(relation, finding)
    if finding.is_tested:
        counts = "; ".join(filter(None, (frame.counts, *_describe_omissions(relation, finding))))
        frame = frame._replace(counts=counts)
    source, target = (_make_mention(relation, end, finding.groups[end]) for end in (0, 1))
    return Sentence(frame._replace(before=_capitalize(frame.before)), source, target)


def _get_mention_prefixes(relation: RelationResult, end: int, is_factor: bool) -> tuple[str, str]:
    """Return the words before a group's name, and before its attributes, at `end` (0 or 1)."""
    table = relation.tables[end]
    if table.settings is None:
        return "", ""
    # A common set "belongs to" the target's objects, so those are named even on an attribute side.
    is_owner = end == 1 and relation.settings.rule.quantifier and not relation.spec.same
    if relation.sides[end] == "attribute" and not is_owner:
        return "attributes of ", "attributes "
    # The members of an approximate or graded factor need not have all its attributes.
    if is_factor and not table.factors.is_exact:
        return "", f"{table.name} in the group "
    return "", f"{table.name} {'leaning to' if table.context.steps > 1 else 'with'} "


def _make_mention(relation: RelationResult, end: int, group: Group) -> Mention:
    table = relation.tables[end]
    name_prefix, title_prefix = _get_mention_prefixes(relation, end, group.factor is not None)
    if group.factor in table.factor_names:
        return Mention(name_prefix, get_group_title(table, group), quoted=False)
    lead = "" if _is_single_name(relation, end, group) else title_prefix
    return Mention(lead, get_group_title(table, group))


def _describe_omissions(relation: RelationResult, finding: Finding) -> Iterator[str]:
    """Yield why the sentence counts fewer members than the groups have."""
    if relation.link_result.held_out:
        yield "counting only the data that was set aside for testing"
        return
    leaked_items = relation.link_result.leaked_items
    # The sentence of a `same` relation counts only the first group.
    for end, group in enumerate(finding.groups[: 1 if relation.spec.same else 2]):
        if count := group.size - len(group.counted):
            noun, other = _get_noun(relation, end), ("second", "first")[end]
            if leaked_items is not None and leaked_items[1 - end].nnz:
                yield f"not counting the {noun} that define the {other} group"
            else:
                yield f"not counting {count:,} of the {noun}, whose values are unknown"


def _is_single_name(relation: RelationResult, end: int, group: Group) -> bool:
    """Return True if the title of `group` is the name of its only member, such as “Mexican”."""
    table = relation.tables[end]
    if table.settings is None:
        return True
    is_attribute = relation.sides[end] == "attribute" and group.factor not in table.factor_names
    return is_attribute and len(group.intent) == 1


def _capitalize(text: str) -> str:
    return text[:1].upper() + text[1:]


def _get_verb(relation: RelationResult) -> str:
    spec = relation.spec
    return "are also" if spec.same and not spec.is_set("label") else spec.label


def _format_part(count: float, total: int) -> str:
    """Return "3 of the 5 ", "all 5 ", "both " or "none of the 5 ", to precede a plural noun."""
    if count == total > 1:
        return "both " if total == 2 else f"all {total:,} "
    return f"{format_amount(count) if count else 'none'} of the {total:,} "


def _make_frame(relation: RelationResult, finding: Finding) -> SentenceFrame:
    """Choose the simplest count that is true for `finding`."""
    source, target, verb = finding.source, finding.target, _get_verb(relation)
    if finding.induced is not None:
        return SentenceFrame("some of the ", f" all {verb} some of the ", "")
    if relation.is_graded:
        return _make_graded_frame(relation, finding)
    has_one_target = relation.spec.same or _is_single_name(relation, 1, target)
    source_count = len(source.counted)
    is_complete = finding.pair_count == source_count * len(target.counted) > 0
    if has_one_target and is_complete and not _is_single_name(relation, 0, source):
        before = _format_part(finding.observed, source_count)
        after = _format_chance(finding, finding.expected)
        return SentenceFrame(before, f" {verb} ", after, _describe_overall_share(relation, finding))
    if relation.settings.rule.quantifier and not relation.spec.same:
        return _make_common_set_frame(relation, finding)
    if finding.is_tested and is_complete and finding.observed >= source_count > 1:
        return _make_average_frame(relation, finding)
    known = "" if is_complete else f" of {finding.pair_count:,} known"
    noun = "case" if finding.observed == 1 and is_complete else "cases"
    return SentenceFrame(
        f"in {_format_only(finding)}{format_amount(finding.observed)}{known} {noun}, "
        + _format_size(relation, 0, source),
        f" {verb} {_format_size(relation, 1, target)}",
        _format_chance(finding, finding.expected),
    )


def _format_size(relation: RelationResult, end: int, group: Group) -> str:
    return "" if _is_single_name(relation, end, group) else f"the {len(group.counted):,} "


def _format_only(finding: Finding) -> str:
    return "only " if finding.is_tested and 0 < finding.observed < finding.expected else ""


def _format_chance(finding: Finding, expected: float) -> str:
    return f", where chance would give {format_amount(expected)}" if finding.is_tested else ""


def _describe_overall_share(relation: RelationResult, finding: Finding) -> str:
    """Return the whole table's share under `same`, if the null model expects that share."""
    if not (finding.is_tested and relation.spec.same):
        return ""
    related_count = relation.pairs.column_counts[finding.target.members].sum()
    share = format_percent(related_count / relation.pairs.shape[0])
    if share != format_percent(finding.expected / len(finding.source.counted)):
        return ""
    return f"among all {_get_noun(relation, 0)}: {share}"


def _get_noun(relation: RelationResult, end: int) -> str:
    table = relation.tables[end]
    return "attributes" if relation.sides[end] == "attribute" and table.settings else table.name


def _make_average_frame(relation: RelationResult, finding: Finding) -> SentenceFrame:
    source_size, target_size = len(finding.source.counted), len(finding.target.counted)
    mean = _format_only(finding) + format_amount(finding.observed / source_size)
    return SentenceFrame(
        f"on average, the {source_size:,} ",
        f" each {_get_verb(relation)} {mean} of the {target_size:,} ",
        _format_chance(finding, finding.expected / source_size),
        f"{format_amount(finding.observed)} in all, against {format_amount(finding.expected)}",
    )


def _make_graded_frame(relation: RelationResult, finding: Finding) -> SentenceFrame:
    before = _format_size(relation, 0, finding.source)
    between = f" {_get_verb(relation)} {_format_size(relation, 1, finding.target)}"
    counts = describe_mean_grades(relation, finding, _get_noun(relation, 0))
    if finding.is_tested:
        after = f" {_format_only(finding)}{format_lift(finding.lift)} times as much as by chance"
        return SentenceFrame(before, between, after, counts)
    if not relation.settings.rule.quantifier:
        return SentenceFrame(before, between, "", counts)
    before = f"by grade, {format_percent(finding.ratio)} of what all "
    return SentenceFrame(before, f" {_get_verb(relation)} lies among ", "", counts)


def _format_items(relation: RelationResult, items: IndexArray) -> str:
    """Return the labels of the target's `items`, rarest first, or "" if the names are hidden."""
    context, side = relation.target.context, relation.sides[1]
    order = np.argsort(relation.pairs.column_counts[items], kind="stable")
    labels = [
        format_attribute(context, item) if side == "attribute" else context.get_labels(side)[item]
        for item in items[order[:MAX_NAMED_ITEMS]].tolist()
    ]
    if not all(labels):
        return ""
    texts = [f"“{truncate_text(label, MAX_TITLE_WIDTH)}”" for label in labels]
    omitted_count = len(items) - len(texts)
    return format_list([*texts, f"{omitted_count:,} more"] if omitted_count else texts)


def _make_common_set_frame(relation: RelationResult, finding: Finding) -> SentenceFrame:
    """Name the items of the source's common set that lie in the target; count them if hidden."""
    source, target, verb = finding.source, finding.target, _get_verb(relation)
    assert source.factor is not None, "only factors have common sets"
    common, _ = get_row(relation.link_result.common, source.factor)
    inside = common[np.isin(common, target.members)]
    inside_count = len(inside)
    share = relation.settings.share
    if source.size == 1:
        subject = "" if _is_single_name(relation, 0, source) else "the "
    elif share < 1:
        subject = f"at least {format_exact_percent(share)} of the {source.size:,} "
    else:
        subject = _format_part(source.size, source.size)
    is_attribute = relation.sides[1] == "attribute"
    singular, plural = ("belongs to", "belong to") if is_attribute else ("is among", "are among")
    noun = _get_noun(relation, 1)
    if items := _format_items(relation, inside):
        if inside_count == 1:
            predicate = f"{items}, {'an attribute of' if is_attribute else 'which is among'}"
        else:
            predicate = "each of " if share < 1 else ""
            predicate += f"{items}, which are {'attributes of' if is_attribute else 'among'}"
        counts = f"{inside_count:,} of the {len(common):,} {noun} that they have in common"
        is_whole_set = inside_count == len(common)
        return SentenceFrame(subject, f" {verb} {predicate} ", "", "" if is_whole_set else counts)
    if len(common) == 1:
        item = "attribute" if is_attribute else f"one of the {noun}"
        return SentenceFrame(f"the only {item} that {subject}", f" {verb} {singular} ", "")
    count = _format_part(inside_count, len(common)).partition(" of the")[0].strip()
    return SentenceFrame(
        f"of the {len(common):,} {noun} that {subject}",
        f" {verb}, {count} {singular if inside_count == 1 else plural} ",
        "",
    )
