"""The lines in which the terminal summarizes a run, a check and a single table."""

from collections.abc import Iterator

import numpy as np

from mrbfa.core.context import Context
from mrbfa.core.formatting import format_count, format_names
from mrbfa.narrative import advice
from mrbfa.narrative.data_loss import describe_data_loss
from mrbfa.narrative.diagnostics import format_diagnostics
from mrbfa.narrative.findings import compare_with_chance, describe_confidence, make_finding_sentence
from mrbfa.narrative.ledger import describe_ledger_entry
from mrbfa.narrative.numbers import format_amount, format_percent
from mrbfa.narrative.roles import summarize_role_model
from mrbfa.narrative.summaries import describe_inexact_cells
from mrbfa.narrative.titles import format_attribute, get_factor_titles
from mrbfa.results.data_loss import find_data_losses
from mrbfa.results.findings import LEADING_COUNT
from mrbfa.results.model import Analysis, RelationResult, TableResult
from mrbfa.results.profiles import iterate_profiles
from mrbfa.sources.ledger import Ledger
from mrbfa.sources.loaded_source import LoadedSource
from mrbfa.spec.model import RelationSpec

_MAX_MISSES = 3
_MAX_NAMES = 8
_MAX_SHARES = 3


def summarize_analysis(analysis: Analysis) -> Iterator[str]:
    """Yield a few lines for each table, relation and join of `analysis`, then its findings."""
    for table in analysis.tables.values():
        yield from summarize_table(table)
        if roles := analysis.role_models.get(table.name):
            yield from (f"  {line}" for line in summarize_role_model(table, roles))
    for relation in analysis.relations.values():
        yield from _summarize_relation(relation)
    for name, join in analysis.joins.items():
        yield f"{name}: {format_count(join.count, 'relational factor')}"
        if not join.count:
            yield f"  {advice.explain_empty_join(analysis, name)}"
    if losses := list(_describe_losses(analysis)):
        yield from ("\nLeft out, merged or unknown", *losses)
    yield from _describe_findings(analysis)


def _describe_findings(analysis: Analysis) -> Iterator[str]:
    findings = [item for item in analysis.findings[:LEADING_COUNT] if not item.is_duplicate]
    if not findings:
        return
    yield "\nFindings"
    texts = [str(make_finding_sentence(analysis, finding)) for finding in findings]
    for finding, text in zip(findings, texts, strict=True):
        names = ", ".join((finding.relation, *finding.duplicate_relations))
        is_ambiguous = finding.duplicate_relations or texts.count(text) > 1
        yield f"  {names}: {text}" if is_ambiguous else f"  {text}"
        if finding.is_tested:
            yield f"    {describe_confidence(analysis, finding)}"
        elif comparison := compare_with_chance(analysis, finding):
            yield f"    {comparison}"
    if hidden_count := len(analysis.findings) - len(findings):
        yield f"  The report and findings.csv have {hidden_count:,} more."
    if not all(finding.is_tested for finding in findings):
        yield f"  {advice.UNTESTED_LINKS_NOTICE}"


def summarize_table(table: TableResult) -> Iterator[str]:
    """Yield the factor count and coverage of `table`, then its notes."""
    yield f"{table.name}: {_describe_coverage(table)}"
    notes = format_diagnostics((*table.ledger.diagnostics, *table.diagnostics))
    yield from (f"  {note}" for note in (describe_inexact_cells(table), *notes) if note)


def _describe_coverage(table: TableResult) -> str:
    factors = table.factors
    if table.settings is None:
        return f"{format_count(len(factors), 'name')}, each its own factor"
    share = "all" if factors.covered == factors.ones else f"{factors.covered:,} of"
    verb = "covers" if len(factors) == 1 else "cover"
    proof = f" ({bound})" if (bound := advice.describe_lower_bound(table)) else ""
    return (
        f"{format_count(len(factors), 'factor')}{proof} {verb} {share} "
        f"{format_count(factors.ones, 'filled cell')} in {format_shape(table.context)}"
    )


def format_shape(context: Context) -> str:
    """Return the shape of `context` as "7 objects × 5 attributes"."""
    object_count, attribute_count = context.shape
    return f"{format_count(object_count, 'object')} × {format_count(attribute_count, 'attribute')}"


def describe_factor_members(table: TableResult, factor: int, list_all: bool) -> Iterator[str]:
    """Yield the attributes and the objects of `factor` of `table`, shortened unless `list_all`."""
    context, factors = table.context, table.factors
    columns, extent = factors.get_members(factor, "attribute"), factors.extent(factor)
    max_count = len(columns) + len(extent) if list_all else _MAX_NAMES
    [profile] = [None] if factors.is_exact else iterate_profiles(context, factors, [factor])
    if profile:
        columns = columns[np.argsort(-profile.contrast[columns], kind="stable")]
    intent = [format_attribute(context, column) for column in columns.tolist()]
    yield f"{table.numbers[factor]}. {format_names(intent, max_count)}"
    yield f"   {format_count(len(extent), 'object')}: {format_names(extent, max_count)}"
    if profile:
        for label, column in zip(intent[:_MAX_SHARES], columns, strict=False):
            inside, outside = (format_percent(np.nan_to_num(item[column])) for item in profile)
            yield f"   {label}: {inside} of these, {outside} of the others"


def describe_loaded_table(name: str, table: LoadedSource) -> Iterator[str]:
    """Yield the shape, the first names and the ledger of the `table` called `name`."""
    context = table.context
    yield f"Table {name}: {format_shape(context)}, {format_count(context.ones, 'filled cell')}"
    yield f"  Objects: {format_names(context.get_labels('object')) or 'none'}"
    yield f"  Attributes: {format_names(context.get_labels('attribute')) or 'none'}"
    yield from _describe_ledger(table.ledger)


def describe_loaded_relation(name: str, spec: RelationSpec, pairs: LoadedSource) -> Iterator[str]:
    """Yield the count, ledger and unrelated names of the `pairs` of relation `name` in `spec`."""
    endpoints = [f"{side}s of {table}" for table, side in spec.endpoints]
    pair_count = format_count(pairs.context.ones, "pair")
    yield f"Relation {name}: {pair_count}, from {endpoints[0]} to {endpoints[1]}"
    yield from _describe_ledger(pairs.ledger)
    for endpoint, names in zip(endpoints, pairs.ledger.unrelated, strict=True):
        if names:
            yield f"  Related to nothing, among the {endpoint}: {format_names(names)}"


def _describe_ledger(ledger: Ledger) -> Iterator[str]:
    yield from ("  " + "\n    ".join(describe_ledger_entry(entry)) for entry in ledger.entries)
    yield from (f"  {note}" for note in format_diagnostics(ledger.diagnostics))


def _describe_losses(analysis: Analysis) -> Iterator[str]:
    for loss in find_data_losses(analysis):
        what, effect, _ = describe_data_loss(loss)
        yield f"  {loss.name}: {what}\n    {effect}"


def _summarize_relation(relation: RelationResult) -> Iterator[str]:
    result = relation.link_result
    if relation.settings.rule.links_factors:
        link_count = format_count(len(result.links), "link")
        tested = format_count(result.tested, "combination")
        yield f"{relation.name}: {link_count} among {tested} of factors"
    else:
        yield f"{relation.name}: {format_count(len(result.induced), 'induced factor')}"
    notes = (
        *format_diagnostics(relation.ledger.diagnostics),
        *format_diagnostics(result.diagnostics),
        *advice.explain_empty_relation(relation),
    )
    yield from (f"  {note}" for note in notes)
    if result.empty and not result.findings and len(result.misses):
        yield "  Nearest misses, which are not findings:"
        yield from (f"    {line}" for line in _describe_misses(relation))


def _describe_misses(relation: RelationResult) -> Iterator[str]:
    misses = relation.link_result.misses
    source_titles, target_titles = map(get_factor_titles, (relation.source, relation.target))
    for index in range(min(_MAX_MISSES, len(misses))):
        observed, expected = format_amount(misses.observed[index]), misses.expected[index]
        measure = f"{observed} found, where chance would give {format_amount(expected)}"
        if relation.settings.rule.quantifier and not np.isnan(ratio := misses.ratio[index]):
            measure = f"the second has {format_percent(ratio)} of what the first has in common"
        source, target = source_titles[misses.source[index]], target_titles[misses.target[index]]
        yield f"“{source}” and “{target}”: {measure}"
