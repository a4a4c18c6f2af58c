"""Findings: the one list that the terminal, the report and the exports show."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import nan
from typing import TYPE_CHECKING

import numpy as np

from mrbfa.core.arrays import IndexArray
from mrbfa.core.context import Side
from mrbfa.links.model import Concept, FindingSide, SelectedFinding
from mrbfa.results.folding import MAX_FINDINGS, fold_links

if TYPE_CHECKING:
    from mrbfa.results.model import RelationResult

LEADING_COUNT = 5  # the findings that the terminal and the report's first screen show


@dataclass(frozen=True, eq=False)
class Group(FindingSide):
    """One side of a finding, under any link rule."""

    @property
    def size(self) -> int:
        """The number of members."""
        return len(self.members)


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """Two groups that a relation connects. An undefined measure is NaN.

    Attributes:
        relation: The relation's name.
        source: The group in the `from` table.
        target: The group in the `to` table.
        link: The row of the relation's links that connects the same two groups, if any.
        induced: The index of the relation's induced factor that this finding is, if any.
        is_tested: True if the finding passed a significance test.
        ratio: The fraction of the source's common set that lies in the target.
        pair_count: The number of pairs of counted members whose value is known.
        observed: The number of those that are related.
        expected: That number under the null model.
        lift: `observed / expected`.
        interval: The 95% confidence interval of `lift`.
        log_p: The natural logarithm of the p-value.
        log_adjusted_p: The same after adjustment for all candidates of the run.
        stability: The fraction of resamples in which the finding passes again.
        explains: The rows of the other links that it accounts for, best first.
        duplicate_relations: The other relations that give the same untested finding.
        is_duplicate: True if an earlier finding has this one in its `duplicate_relations`.
    """

    relation: str
    source: Group
    target: Group
    link: int | None = None
    induced: int | None = None
    is_tested: bool = False
    ratio: float = nan
    pair_count: int = 0
    observed: float = nan
    expected: float = nan
    lift: float = nan
    interval: tuple[float, float] = (nan, nan)
    log_p: float = nan
    log_adjusted_p: float = nan
    stability: float = nan
    explains: tuple[int, ...] = ()
    duplicate_relations: tuple[str, ...] = ()
    is_duplicate: bool = False

    @property
    def groups(self) -> tuple[Group, Group]:
        """The `from` group and the `to` group."""
        return self.source, self.target


def collect_findings(relations: Iterable[RelationResult]) -> tuple[Finding, ...]:
    """Return the findings of `relations`, best first.

    Selected findings come first, by adjusted p. Folded links follow, by q and then by ratio.
    The first `LEADING_COUNT` include each relation's best, as far as they can. Duplicates
    come last.
    """
    relations_by_name = {relation.name: relation for relation in relations}
    ranked: list[tuple[list[float], Finding]] = []
    induced: list[Finding] = []
    for relation in relations_by_name.values():
        links, selected = relation.link_result.links, relation.link_result.findings
        if selected is not None:
            ranked += [
                ([0, item.log_adjusted_p], _convert_finding(relation, item)) for item in selected
            ]
            continue
        for best, representative, others in fold_links(relation):
            rank = np.nan_to_num([1, links.log_q[best], -links.ratio[best]]).tolist()
            ranked.append((rank, make_link_finding(relation, representative, others)))
        induced += _iterate_induced_findings(relation)
    ranked.sort(key=lambda entry: entry[0])
    marked = _mark_duplicates([finding for _, finding in ranked], relations_by_name)
    findings = [*(finding for finding in marked if not finding.is_duplicate), *induced]
    relation_bests = set(
        {
            name: finding
            for finding in reversed(findings)
            for name in (finding.relation, *finding.duplicate_relations)
        }.values()
    )
    leading = set(sorted(findings, key=lambda item: item not in relation_bests)[:LEADING_COUNT])
    duplicates = (finding for finding in marked if finding.is_duplicate)
    return (*sorted(findings, key=lambda item: item not in leading), *duplicates)


def _mark_duplicates(
    findings: list[Finding], relations: dict[str, RelationResult]
) -> list[Finding]:
    """Mark the untested `findings` that several rules give for the same groups and counts."""
    equal_findings: dict[object, list[Finding]] = {}
    for finding in findings:
        relation = relations[finding.relation]
        key = (
            (relation.spec.endpoints, relation.spec.label, relation.settings.share),
            tuple(entry.title for entry in relation.ledger.entries),
            (finding.source.factor, finding.target.factor),
            repr((finding.ratio, finding.observed, finding.expected)),  # NaN must equal NaN
        )
        equal_findings.setdefault(finding if finding.is_tested else key, []).append(finding)
    marked = []
    for first, *others in equal_findings.values():
        marked.append(replace(first, duplicate_relations=tuple(item.relation for item in others)))
        marked += (replace(item, is_duplicate=True) for item in others)
    return marked


def make_link_finding(
    relation: RelationResult, link: int, explains: tuple[int, ...] = ()
) -> Finding:
    """Return row `link` of the links of `relation` as a finding that `explains` other rows."""
    links = relation.link_result.links
    source, target = _make_factor_groups(relation, int(links.source[link]), int(links.target[link]))
    return Finding(
        relation=relation.name,
        source=source,
        target=target,
        pair_count=count_known_pairs(relation, source.counted, target.counted),
        link=link,
        is_tested=relation.settings.rule.tests_significance,
        ratio=float(links.ratio[link]),
        observed=float(links.observed[link]),
        expected=float(links.expected[link]),
        lift=float(links.lift[link]),
        log_p=float(links.log_p[link]),
        log_adjusted_p=float(links.log_q[link]),
        explains=explains,
    )


def _convert_finding(relation: RelationResult, selected: SelectedFinding) -> Finding:
    links, rows = relation.link_result.links, selected.explains
    source, target = Group(**vars(selected.source)), Group(**vars(selected.target))
    is_own = (links.source[rows] == source.factor) & (links.target[rows] == target.factor)
    link = int(rows[is_own][0]) if is_own.any() else None
    return Finding(
        relation=relation.name,
        source=source,
        target=target,
        link=link,
        is_tested=True,
        ratio=nan if link is None else float(links.ratio[link]),
        pair_count=count_known_pairs(relation, source.counted, target.counted),
        observed=selected.observed,
        expected=selected.expected,
        lift=selected.lift,
        interval=selected.interval,
        log_p=selected.log_p,
        log_adjusted_p=selected.log_adjusted_p,
        stability=selected.stability,
        explains=tuple(rows[~is_own].tolist()),
    )


def count_known_pairs(relation: RelationResult, rows: IndexArray, columns: IndexArray) -> int:
    """Return the number of known cells of `relation` in `rows` and `columns`."""
    pair_count, known = len(rows) * len(columns), relation.pairs.known
    if known is None:
        return pair_count
    stored_count = int(known.cells[rows][:, columns].nnz)
    return pair_count - stored_count if known.stores_unknown else stored_count


def _make_factor_groups(relation: RelationResult, *factors: int) -> Iterator[Group]:
    counted_members = relation.link_result.get_counted_members(*factors)
    for end, (table, factor) in enumerate(zip(relation.tables, factors, strict=True)):
        intent = table.factors.get_members(factor, "attribute")
        members = table.factors.get_members(factor, relation.sides[end])
        yield Group(factor, intent, members, *counted_members[end])


def _iterate_induced_findings(relation: RelationResult) -> Iterator[Finding]:
    for index, concepts in enumerate(relation.link_result.induced[:MAX_FINDINGS]):
        source, target = map(_make_concept_group, concepts, relation.sides, strict=True)
        yield Finding(relation=relation.name, source=source, target=target, induced=index)


def _make_concept_group(concept: Concept, side: Side) -> Group:
    members = concept.extent if side == "object" else concept.intent
    return Group(None, concept.intent, members, members, np.ones(len(members), np.uint8))
