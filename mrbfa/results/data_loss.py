"""Data that a run dropped, merged or could not know, and the findings that this affects."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mrbfa.core.context import Context
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.names import find_closest_match
from mrbfa.results.model import Analysis, RelationResult, TableResult
from mrbfa.results.profiles import count_known_cells
from mrbfa.sources.ledger import LedgerEntry

_MAX_EXAMPLES = 5
_MAX_SUGGESTION_CANDIDATES = 20_000  # bounds the work of the fuzzy search
_MIN_SUGGESTION_SIMILARITY = 0.8


@dataclass(frozen=True)
class DataLoss:
    """One way in which the analysed data is less than the input.

    Attributes:
        diagnostic: What was lost. Its parameter `examples`, if any, holds names from the data.
        kind: "table" or "relation".
        name: The name of that table or relation.
        share: The fraction of the source's rows or names that is affected.
        findings: The indices in `Analysis.findings` of those that rest on the affected data.
    """

    diagnostic: Diagnostic
    kind: str
    name: str
    share: float
    findings: tuple[int, ...]


def find_data_losses(analysis: Analysis) -> list[DataLoss]:
    """Return the data losses of `analysis`, the largest share first."""
    losses = []
    source_counts = Counter(
        entry.title
        for table in analysis.tables.values()
        for entry in table.ledger.entries
        if entry.role in ("data", "also")
    )
    for name, table in analysis.tables.items():
        for share, diagnostic in _iterate_table_losses(table):
            findings = _find_table_findings(analysis, table, diagnostic)
            code, parameters = diagnostic.code, diagnostic.parameters
            if code == "values_missing" and source_counts[parameters["source"]] > 1:
                diagnostic = Diagnostic(code, {**parameters, "table": name})
            losses.append(DataLoss(diagnostic, "table", name, share, findings))
    return sorted([*losses, *_find_relation_losses(analysis)], key=lambda loss: -loss.share)


def _find_relation_losses(analysis: Analysis) -> list[DataLoss]:
    """Return the losses of all relations. Relations that read the same source share a loss."""
    losses: dict[object, DataLoss] = {}
    for name, relation in analysis.relations.items():
        findings = tuple(i for i, item in enumerate(analysis.findings) if item.relation == name)
        sources = tuple(entry.title for entry in relation.ledger.entries) or name
        for share, diagnostic in _iterate_relation_losses(relation):
            values = map(diagnostic.parameters.get, ("count", "total", "table", "examples"))
            key = (sources, diagnostic.code, *values)
            loss = losses.get(key) or DataLoss(diagnostic, "relation", name, share, ())
            losses[key] = replace(loss, findings=tuple(sorted({*loss.findings, *findings})))
    return list(losses.values())


def _suggest_name(name: str, known_names: Sequence[Sequence[str]]) -> str:
    """Return the element of `known_names` that `name` probably misspells, or ""."""
    if not name:
        return ""
    digits = re.findall(r"\d+", name)  # ids that differ in a number are different objects
    candidates = (
        candidate
        for names in known_names
        if len(names) <= _MAX_SUGGESTION_CANDIDATES
        for candidate in names
        if candidate != name and re.findall(r"\d+", candidate) == digits
    )
    return find_closest_match(name, candidates, _MIN_SUGGESTION_SIMILARITY) or ""


def _make_loss(code: str, count: int, total: int, **parameters: object) -> tuple[float, Diagnostic]:
    return count / max(total, 1), Diagnostic(code, {"count": count, "total": total, **parameters})


def _iterate_table_losses(table: TableResult) -> Iterator[tuple[float, Diagnostic]]:
    for entry in table.ledger.entries:
        yield from _iterate_entry_losses(entry, (table.name,), table.context)
    filtered_names = set(table.ledger.filtered_names)
    labels = [text for key, text in table.ledger.unused_labels.items() if key not in filtered_names]
    if labels:
        total, examples = len(labels) + table.context.shape[0], tuple(labels[:_MAX_EXAMPLES])
        yield _make_loss("objects_absent", len(labels), total, table=table.name, examples=examples)


def _iterate_relation_losses(relation: RelationResult) -> Iterator[tuple[float, Diagnostic]]:
    entries, names = relation.ledger.entries, (relation.source.name, relation.target.name)
    owners = tuple(table.name for table in relation.tables if table.settings) or names
    for entry in entries:
        yield from _iterate_entry_losses(entry, owners, relation.pairs)
    # A name in no pair is normal, unless other names failed to match.
    if not (relation.spec.same or any(entry.unmatched for entry in entries)):
        return
    for end, unrelated in enumerate(relation.ledger.unrelated):
        context, side = relation.tables[end].context, relation.sides[end]
        if unrelated and relation.tables[end].settings:
            all_names = context.get_names(side)
            indices = (all_names.index(name) for name in unrelated[:_MAX_EXAMPLES] if name)
            yield _make_loss(
                "names_unrelated",
                len(unrelated),
                len(all_names),
                table=names[end],
                side=side,
                other_table=names[1 - end] if relation.spec.same else None,
                relation=relation.name,
                examples=tuple(context.get_labels(side)[index] for index in indices),
            )


def _iterate_entry_losses(
    entry: LedgerEntry, tables: tuple[str, ...], context: Context
) -> Iterator[tuple[float, Diagnostic]]:
    if entry.role not in ("data", "also"):
        return
    source, row_count = entry.title, entry.rows - entry.totals
    if entry.unmatched or entry.unmatched_names:
        examples = entry.unmatched_names[:_MAX_EXAMPLES]
        known_names = context.objects, context.attributes
        yield _make_loss(
            "rows_unmatched",
            entry.unmatched,
            row_count,
            source=source,
            tables=tuple(dict.fromkeys(tables)),
            name_count=len(entry.unmatched_names),
            examples=examples,
            suggestions=tuple(_suggest_name(name, known_names) for name in examples),
        )
    if entry.repeated:
        yield _make_loss("rows_repeated", entry.repeated, row_count, source=source)
    if entry.missing:
        column, count = max(entry.missing.items(), key=lambda item: item[1])
        yield _make_loss(
            "values_missing",
            min(count, row_count),
            row_count,
            source=source,
            column=column,
            value_count=sum(entry.missing.values()),
            keeps_unknown=context.known is not None,
        )


def _find_table_findings(
    analysis: Analysis, table: TableResult, diagnostic: Diagnostic
) -> tuple[int, ...]:
    """Return the findings with a group in `table` that the loss `diagnostic` can change."""
    is_affected = np.full(table.context.shape[1], diagnostic.code != "objects_absent")
    if diagnostic.code == "values_missing" and table.context.known is not None:
        is_affected = count_known_cells(table.context) < table.context.shape[0]
    return tuple(
        index
        for index, finding in enumerate(analysis.findings)
        if any(
            owner is table and is_affected[group.intent].any()
            for owner, group in zip(
                analysis.relations[finding.relation].tables, finding.groups, strict=True
            )
        )
    )
