"""What went into the analysis: the ledger of each source, and the spec."""

from collections.abc import Iterator
from typing import Any

import yaml

from mrbfa.narrative.diagnostics import format_diagnostics
from mrbfa.narrative.ledger import describe_ledger_entry
from mrbfa.narrative.summaries import describe_unrelated
from mrbfa.report.cells import MAX_PREVIEW_NAMES, preview_names
from mrbfa.results.model import Analysis, RelationResult
from mrbfa.sources.ledger import Ledger

MAX_SPEC_LENGTH = 100_000


def describe_ledgers(analysis: Analysis) -> Iterator[tuple[str, list[str]]]:
    """Yield a heading and the ledger's sentences for each table and relation of `analysis`."""
    for table in analysis.tables.values():
        yield f"Table {table.name}", _describe_ledger(table.ledger) or ["It has no source."]
    for relation in analysis.relations.values():
        sentences = [*_describe_ledger(relation.ledger), *_describe_unrelated_ends(relation)]
        yield f"Relation {relation.name}", sentences or ["Every name has an equal name."]


def format_spec(spec: dict[str, Any]) -> str:
    """Return the dumped `spec` as YAML, truncated to MAX_SPEC_LENGTH characters."""
    text = yaml.safe_dump(spec, sort_keys=False, allow_unicode=True, default_flow_style=None)
    if len(text) <= MAX_SPEC_LENGTH:
        return text
    return text[:MAX_SPEC_LENGTH] + "\n# Truncated here. The whole spec is in results.json.\n"


def _describe_ledger(ledger: Ledger) -> list[str]:
    sentences = []
    for entry in ledger.entries:
        # The anonymous report has blank names.
        sentences += describe_ledger_entry(entry, names=all(entry.unmatched_names))
    return [*sentences, *format_diagnostics(ledger.diagnostics)]


def _describe_unrelated_ends(relation: RelationResult) -> Iterator[str]:
    ends = zip(relation.tables, relation.sides, relation.ledger.unrelated, strict=True)
    for table, side, names in ends:
        if names:
            all_names, labels = table.context.get_names(side), table.context.get_labels(side)
            examples = [labels[all_names.index(name)] for name in names[:MAX_PREVIEW_NAMES] if name]
            yield describe_unrelated(table, side, len(names), preview_names(examples, len(names)))
