"""What the panels of findings and links show."""

from collections import defaultdict
from math import isnan
from typing import Any

import numpy as np

from mrbfa.core.arrays import FloatArray, Int64Array
from mrbfa.core.context import Side
from mrbfa.core.sparse import get_row
from mrbfa.narrative.evidence import describe_evidence, make_reading_frame
from mrbfa.narrative.findings import describe_confidence
from mrbfa.narrative.numbers import format_amount, format_interval
from mrbfa.narrative.sentences import make_sentence
from mrbfa.narrative.titles import get_group_title
from mrbfa.report.cells import (
    make_amount_cell,
    make_lift_cell,
    make_probability_cell,
    make_share_cell,
)
from mrbfa.report.payload.encoding import encode_integers, encode_set
from mrbfa.report.payload.preview import build_preview, find_first_steps
from mrbfa.report.selection import PageSelection
from mrbfa.results.findings import Finding, make_link_finding
from mrbfa.results.member_counts import (
    MemberCounts,
    count_member_pairs,
    estimate_counting_work,
)
from mrbfa.results.model import Analysis, RelationResult

MAX_COUNTING_WORK = 300_000_000  # array elements for the whole page; findings come first
MAX_COUNT_BYTES = 1_500_000
MAX_LISTED_MEMBERS = 20_000  # on one side
SAMPLE_MEMBERS = 25  # past these limits, a side lists this many of its highest and lowest counts
MAX_COMMON_ITEMS = 200
GRADED_COUNT_SCALE = 100

type Json = dict[str, Any]


class LinkPanelBuilder:
    """Builds the panels for the findings and links in `selection`, within one page's budgets.

    Attributes:
        member_sets: The index of each encoded set of members. Many links share a factor.
        priority_items: By table and side, the items whose names the page should hold first.
    """

    def __init__(self, analysis: Analysis, selection: PageSelection) -> None:
        self._analysis, self._selection = analysis, selection
        self._remaining_work, self._remaining_bytes = MAX_COUNTING_WORK, MAX_COUNT_BYTES
        self.member_sets: dict[str, int] = {}
        self.priority_items: defaultdict[tuple[str, Side], set[int]] = defaultdict(set)
        for row in selection.exceptions:
            self._prioritize(row.relation, row.end, [row.item])

    def build_finding(self, index: int) -> Json:
        """Return the panel of the finding at `index`."""
        finding, losses = self._selection.findings[index], self._selection.losses
        relation = self._analysis.relations[finding.relation]
        links, has_panel = relation.link_result.links, set(self._selection.links[relation.name])
        return self._build_panel(relation, finding) | {
            "relation": relation.name,
            "confidence": describe_confidence(self._analysis, finding),
            "losses": [i for i, loss in enumerate(losses) if index in loss.findings],
            "explainedCount": len(finding.explains),
            "explains": [
                (int(links.source[link]), int(links.target[link]))
                for link in finding.explains
                if link in has_panel
            ],
        }

    def build_relation(self, relation: RelationResult) -> Json:
        """Return `relation` with the panels of its selected links."""
        result, selected = relation.link_result, self._selection.links[relation.name]
        first_steps, _ = find_first_steps(relation)
        has_common_sets = relation.settings.rule.quantifier and not relation.spec.same
        sources = dict.fromkeys(result.links.source[selected].tolist() if has_common_sets else ())
        return {
            "name": relation.name,
            "tables": (relation.source.name, relation.target.name),
            "sides": relation.sides,
            "isSame": relation.spec.same,
            "countScale": _get_count_scale(relation),
            "notes": describe_evidence(relation),
            "linkCount": len(result.links),
            "links": [
                self._build_link(relation, link) | {"firstStep": int(first_steps[link])}
                for link in selected
            ],
            "commonSets": {source: self._build_common_set(relation, source) for source in sources},
            "preview": build_preview(relation) if result.tested else None,
        }

    def _build_link(self, relation: RelationResult, link: int) -> Json:
        finding = make_link_finding(relation, link)
        index = self._selection.findings_by_link[relation.name].get(link)
        entry = {"factors": [group.factor for group in finding.groups], "finding": index}
        if index is not None and self._selection.findings[index].link == link:
            return entry | {"isFinding": True, "sentence": str(make_sentence(relation, finding))}
        return entry | self._build_panel(relation, finding)

    def _build_panel(self, relation: RelationResult, finding: Finding) -> Json:
        groups = [self._build_group(relation, finding, end) for end in (0, 1)]
        if (work := estimate_counting_work(relation, finding)) <= self._remaining_work:
            self._remaining_work -= work
            for end, counts in enumerate(count_member_pairs(relation, finding)):
                groups[end]["counts"] = self._encode_counts(relation, end, counts)
        joins_factors = all(group.factor is not None for group in finding.groups)
        return {
            "sentence": str(make_sentence(relation, finding)),
            "measures": _format_measures(relation, finding),
            "groups": groups,
            "frame": make_reading_frame(relation, finding) if joins_factors else None,
        }

    def _build_group(self, relation: RelationResult, finding: Finding, end: int) -> Json:
        table, group = relation.tables[end], finding.groups[end]
        entry: Json = {"factor": group.factor, "size": group.size}
        if group.factor is None:
            self.priority_items[table.name, "attribute"].update(group.intent.tolist())
            entry |= {"title": get_group_title(table, group), "intent": group.intent.tolist()}
        return entry

    def _encode_counts(self, relation: RelationResult, end: int, counts: MemberCounts) -> Json:
        is_unknown = (
            np.zeros(len(counts.members), bool) if counts.known is None else counts.known == 0
        )
        offsets = _sample_extremes(np.where(is_unknown, np.nan, counts.observed))
        self._prioritize(relation, end, counts.members[offsets].tolist())
        if len(counts.members) <= min(MAX_LISTED_MEMBERS, self._remaining_bytes // 4):
            offsets = np.arange(len(counts.members))
        member_set = None
        if self._is_hidden(relation, end):  # the table's order would identify rows
            keys = [-counts.observed] if counts.known is None else [counts.known, -counts.observed]
            offsets = offsets[np.lexsort([key[offsets] for key in keys])]
        else:
            text = encode_set(counts.members[offsets])
            self._remaining_bytes -= 0 if text in self.member_sets else len(text)
            member_set = self.member_sets.setdefault(text, len(self.member_sets))
        scaled = np.ceil(np.round(counts.observed[offsets] * _get_count_scale(relation), 6))
        values = encode_integers(scaled.astype(np.int64))
        known = None if counts.known is None else encode_integers(counts.known[offsets].astype(int))
        self._remaining_bytes -= len(values) + len(known or "")
        return {
            "set": member_set,
            "values": values,
            "known": known,
            "memberCount": len(counts.members),
            "zeroCount": int(np.count_nonzero((counts.observed == 0) & ~is_unknown)),
            "unknownCount": int(np.count_nonzero(is_unknown)),
            "total": format_amount(float(counts.observed.sum())),
        }

    def _build_common_set(self, relation: RelationResult, source: int) -> tuple[int, list[int]]:
        items, _ = get_row(relation.link_result.common, source)
        listed = [] if self._is_hidden(relation, 1) else np.sort(items)[:MAX_COMMON_ITEMS].tolist()
        self._prioritize(relation, 1, listed)
        return len(items), listed

    def _is_hidden(self, relation: RelationResult, end: int) -> bool:
        return relation.sides[end] == "object" and not self._analysis.spec.report.names

    def _prioritize(self, relation: RelationResult, end: int, items: list[int]) -> None:
        self.priority_items[relation.tables[end].name, relation.sides[end]].update(items)


def _get_count_scale(relation: RelationResult) -> int:
    return GRADED_COUNT_SCALE if relation.is_graded else 1


def _sample_extremes(values: FloatArray) -> Int64Array:
    """Return the ascending offsets of the SAMPLE_MEMBERS highest and lowest `values`."""
    if len(values) <= 2 * SAMPLE_MEMBERS:
        return np.arange(len(values))
    offsets = []
    for keys in np.nan_to_num([values, -values], nan=np.inf):
        # Not argpartition, whose choice among ties depends on the CPU.
        threshold = np.partition(keys, SAMPLE_MEMBERS - 1)[SAMPLE_MEMBERS - 1]
        ties = np.flatnonzero(keys == threshold)
        offsets.append(np.concatenate([np.flatnonzero(keys < threshold), ties])[:SAMPLE_MEMBERS])
    return np.union1d(*offsets)


def _format_measures(relation: RelationResult, finding: Finding) -> list[tuple[str, str]]:
    """Return the name and text of each defined statistic. All rest on the members counted."""
    low, high = finding.interval
    is_selected = not isnan(low)  # otherwise it is a link, which is adjusted within its relation
    cells = {
        "Observed": make_amount_cell(finding.observed),
        "Expected": make_amount_cell(finding.expected),
        "Lift": make_lift_cell(finding.lift),
        "Stability": make_share_cell(finding.stability),
        "p": make_probability_cell(finding.log_p),
        "Adjusted p" if is_selected else "q": make_probability_cell(finding.log_adjusted_p),
    }
    if relation.settings.rule.quantifier:
        cells["Ratio"] = make_share_cell(finding.ratio)
    measures = [(name, str(cell.text)) for name, cell in cells.items() if cell.value]
    if is_selected:
        measures.insert(3, ("95% interval", format_interval(low, high)))
    return measures
