"""The first screen's list: the findings or, with no relation, each table's largest factors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mrbfa.core.formatting import format_count
from mrbfa.narrative.alerts import label_data_loss
from mrbfa.narrative.findings import describe_confidence, make_finding_sentence
from mrbfa.narrative.profiles import describe_profile
from mrbfa.narrative.sentences import Mention, Sentence, SentenceFrame
from mrbfa.narrative.summaries import describe_factor
from mrbfa.narrative.titles import get_factor_titles
from mrbfa.report.cells import Cell, preview_labels
from mrbfa.report.exceptions import EndItems
from mrbfa.report.profiles import select_distinctive_attributes
from mrbfa.report.routes import DATA_LOSS_ROUTE, make_factor_route, make_route
from mrbfa.report.selection import PageSelection
from mrbfa.results.data_loss import DataLoss
from mrbfa.results.model import Analysis, RelationResult, TableResult
from mrbfa.results.profiles import Profile

FIRST_HEADLINE_COUNT = 5  # the others are collapsed
MIN_ALERT_SHARE = 0.01  # a smaller data loss shows in the finding's panel only


class Headline(NamedTuple):
    """One item of the list.

    Attributes:
        sentence: What was found.
        detail: How sure it is, or a factor's profile.
        tag: The names of the relations that give it, if the analysis has several.
        bars: The observed and expected counts, in percent of the larger.
        alerts: Exceptions and lost data that concern it.
    """

    sentence: Cell
    detail: str = ""
    tag: str = ""
    bars: Sequence[tuple[str, int]] = ()
    alerts: Sequence[Cell] = ()


def make_headlines(analysis: Analysis, selection: PageSelection) -> list[Headline]:
    """Return the findings of `analysis` in `selection`, or else its largest factors."""
    if analysis.relations:
        indices = (index for index, item in enumerate(selection.findings) if not item.is_duplicate)
        return [_make_finding_headline(analysis, index, selection) for index in indices]
    count_per_table = -(-FIRST_HEADLINE_COUNT // len(analysis.tables))
    return [
        _make_factor_headline(table, factor, selection.profiles[table.name])
        for table in analysis.tables.values()
        for factor in np.argsort(-table.factors.gains, kind="stable")[:count_per_table].tolist()
        if table.factors.gains[factor]  # a stored factor may have no member
    ]


def _make_finding_headline(analysis: Analysis, index: int, selection: PageSelection) -> Headline:
    finding = analysis.findings[index]
    relation = analysis.relations[finding.relation]
    relation_names = relation.name, *finding.duplicate_relations
    bars = []
    if finding.is_tested:
        sizes = {"observed": finding.lift, "expected": 1}
        bars = [(name, round(100 * size / max(finding.lift, 1))) for name, size in sizes.items()]
    return Headline(
        Cell(make_finding_sentence(analysis, finding), make_route("finding", index)),
        describe_confidence(analysis, finding),
        ", ".join(relation_names) if len(analysis.relations) > 1 else "",
        bars,
        [
            *_make_exception_alerts(relation, selection.finding_exceptions[index]),
            *_make_loss_alerts(index, selection.losses),
        ],
    )


def _make_loss_alerts(finding: int, losses: list[DataLoss]) -> Iterator[Cell]:
    relevant = (
        loss for loss in losses if loss.share >= MIN_ALERT_SHARE and finding in loss.findings
    )
    if labels := list(dict.fromkeys(map(label_data_loss, relevant))):  # tables may share a file
        rest = f"; {len(labels) - 2} more" if len(labels) > 2 else ""
        yield Cell(f"Note: {'; '.join(labels[:2])}{rest}.", DATA_LOSS_ROUTE)


def _make_exception_alerts(relation: RelationResult, exceptions: EndItems) -> Iterator[Cell]:
    # Between equal names, the exceptions are often what the reader is looking for.
    if not relation.spec.same:
        return
    for table, side, items in zip(relation.tables, relation.sides, exceptions, strict=True):
        if len(items):
            count = f"{format_count(len(items), 'exception')} in {table.name}"
            names = preview_labels(table, side, items)
            yield Cell(f"{count}: {names}" if names else count, make_route("exceptions"))


def _make_factor_headline(table: TableResult, factor: int, profiles: list[Profile]) -> Headline:
    before, counts = describe_factor(table, factor)
    title = Mention("", get_factor_titles(table)[factor])
    sentence = Sentence(SentenceFrame(before, "", "", counts), title, Mention("", "", False))
    cell = Cell(sentence, make_factor_route(table, factor))
    if factor >= len(profiles):
        return Headline(cell)
    attributes = select_distinctive_attributes(profiles[factor], 3)
    return Headline(cell, describe_profile(table, profiles[factor], attributes))
