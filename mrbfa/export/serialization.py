"""results.json: the arrays of an `Analysis` as names, written one factor or link to a line."""

from collections.abc import Callable, Iterator
from io import BytesIO
from math import exp
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from pydantic_core import to_json

from mrbfa.core.arrays import IndexArray
from mrbfa.core.context import Context, Side
from mrbfa.core.factorization import Factorization
from mrbfa.core.sparse import get_row
from mrbfa.export import model_records
from mrbfa.export.columns import has_long_rows, iterate_link_batches, round_measure, split_text
from mrbfa.links.model import Concept, JoinResult
from mrbfa.narrative.advice import explain_empty_relation
from mrbfa.narrative.diagnostics import format_diagnostics
from mrbfa.narrative.findings import get_confidence_label, make_finding_sentence
from mrbfa.results import document
from mrbfa.results.findings import Finding, Group
from mrbfa.results.model import Analysis, RelationResult, TableResult
from mrbfa.results.provenance import dump_spec
from mrbfa.sources.ledger import Ledger


def write_results(analysis: Analysis, stream: BinaryIO) -> None:
    """Write `analysis` to `stream` as results.json. Factors and links are streamed."""
    record = document.ResultsDocument(
        format=document.RESULTS_FORMAT,
        findings=build_finding_records(analysis),
        tables={name: _build_table(analysis, table) for name, table in analysis.tables.items()},
        relations={name: _build_relation(item) for name, item in analysis.relations.items()},
        joins={name: _build_join(analysis, join) for name, join in analysis.joins.items()},
        provenance=document.ProvenanceRecord(
            versions=analysis.versions, spec=dump_spec(analysis.spec), inputs=analysis.inputs
        ),
    )
    stream.writelines(_encode_value(record, b"\n"))
    stream.write(b"\n")


def build_document(analysis: Analysis) -> document.ResultsDocument:
    """Return the results.json of `analysis` as records. It creates an object for each link."""
    write_results(analysis, buffer := BytesIO())
    return document.ResultsDocument.model_validate_json(buffer.getvalue())


def build_finding_records(analysis: Analysis) -> list[document.FindingRecord]:
    """Return the `findings` of the results.json of `analysis`."""
    return [_build_finding(analysis, finding) for finding in analysis.findings]


def _encode_value(value: Any, newline: bytes) -> Iterator[bytes]:
    """Yield `value` as JSON. An iterator is a list, given as chunks of one item per line."""
    indent = newline + b"  "
    if isinstance(value, document.Record):
        value = {
            field.alias or name: getattr(value, name)
            for name, field in type(value).model_fields.items()
            if not (field.exclude_if and field.exclude_if(getattr(value, name)))
        }
    if value and isinstance(value, list) and isinstance(value[0], document.Record | list):
        value = map(to_json, value)
    if isinstance(value, Iterator):
        separator = b"["
        for chunk in value:
            yield separator + indent + chunk.replace(b"\n", b"," + indent)
            separator = b","
        yield b"[]" if separator == b"[" else newline + b"]"
    elif not (value and isinstance(value, dict)):
        yield to_json(value)
    elif all(isinstance(item, str) for item in value.values()):  # up to a label per object
        yield to_json(value, indent=2).replace(b"\n", newline)
    else:
        for index, (key, item) in enumerate(value.items()):
            yield (b"," if index else b"{") + indent + to_json(key) + b": "
            yield from _encode_value(item, indent)
        yield newline + b"}"


def _build_ledger(ledger: Ledger) -> document.LedgerRecord:
    notes = list(format_diagnostics(ledger.diagnostics))
    return document.LedgerRecord(entries=ledger.entries, unrelated=ledger.unrelated, notes=notes)


def _get_factor_ids(table: TableResult, factors: IndexArray) -> list[str]:
    return [table.get_factor_id(factor) for factor in factors.tolist()]


def _build_finding(analysis: Analysis, finding: Finding) -> document.FindingRecord:
    relation, rows = analysis.relations[finding.relation], list(finding.explains)
    links, observed = relation.link_result.links, finding.observed
    source_ids = _get_factor_ids(relation.source, links.source[rows])
    target_ids = _get_factor_ids(relation.target, links.target[rows])
    low, high = map(round_measure, finding.interval)
    return document.FindingRecord(
        relation=relation.name,
        text=str(make_finding_sentence(analysis, finding)),
        confidence=get_confidence_label(finding),
        source=_build_group(relation.source, finding.source),
        target=_build_group(relation.target, finding.target),
        observed=int(observed) if float(observed).is_integer() else round_measure(observed),
        expected=round_measure(finding.expected),
        lift=round_measure(finding.lift),
        interval=None if low is None or high is None else (low, high),
        p=round_measure(exp(finding.log_p)),
        adjusted_p=round_measure(exp(finding.log_adjusted_p)) if finding.is_tested else None,
        stability=round_measure(finding.stability),
        explains=list(zip(source_ids, target_ids, strict=True)),
    )


def _build_group(table: TableResult, group: Group) -> document.GroupRecord:
    return document.GroupRecord(
        factor=None if group.factor is None else table.get_factor_id(group.factor),
        intent=[table.context.attributes[index] for index in group.intent.tolist()],
        size=group.size,
        counted=len(group.counted) if len(group.counted) < group.size else None,
    )


def _build_table(analysis: Analysis, table: TableResult) -> document.TableRecord:
    context, factors = table.context, table.factors
    record = document.TableRecord(
        objects=context.shape[0],
        attributes=context.shape[1],
        ones=factors.ones,
        covered=factors.covered,
        false_positives=factors.false_positives,
        unknown=context.known.unknown_count if context.known else 0,
        lower_bound=factors.lower_bound,
        grades=list(context.grades),
        factors=[],
        object_labels=_collect_labels(context, "object"),
        attribute_labels=_collect_labels(context, "attribute"),
        notes=list(format_diagnostics(table.diagnostics)),
        ledger=_build_ledger(table.ledger),
        complexity=model_records.build_complexity(table),
        violations=model_records.build_violations(analysis, table),
        model=model_records.build_model(table),
    )
    return record.model_copy(
        update={
            "factors": _encode_factors(analysis, table),
            "deviations": model_records.encode_deviations(table),
        }
    )


def _encode_factors(analysis: Analysis, table: TableResult) -> Iterator[bytes]:
    factors, densities = table.factors, table.factors.densities
    attributes, encode_extent = np.array(factors.attributes, object), _make_extent_encoder(factors)
    grades = np.array([round_measure(level / factors.steps) for level in range(factors.steps + 1)])

    def get_grades(factor: int, side: Side) -> Any:
        return grades[factors.get_levels(factor, side)].tolist() if factors.steps > 1 else None

    for factor, gain in enumerate(factors.gains.tolist()):
        record = document.FactorRecord(
            id=table.get_factor_id(factor),
            name=table.factor_names.get(factor),
            extent=[],
            intent=attributes[factors.get_members(factor, "attribute")].tolist(),
            extent_grades=get_grades(factor, "object"),
            intent_grades=get_grades(factor, "attribute"),
            gain=gain,
            density=None if densities is None else round_measure(densities[factor]),
            guided=factor < factors.guided_count,
            parents=None
            if factors.parents is None
            else _get_factor_ids(table, get_row(factors.parents, factor)[0]),
            rule=model_records.build_rule(analysis, table, factor),
        )
        extent = encode_extent(factors.get_members(factor, "object"))
        yield to_json(record).replace(b'"extent":[]', b'"extent":' + extent, 1)


def _make_extent_encoder(factors: Factorization) -> Callable[[IndexArray], bytes]:
    """Return a function from the indices of objects to the JSON list of their names."""
    if not has_long_rows(factors.get_sides("object")):
        objects = np.array(factors.objects, object)
        return lambda members: to_json(objects[members].tolist())
    from mrbfa.export.text_joiner import TextJoiner

    # Each name is escaped once. JSON has no line break inside a string, so those separate them.
    joiner = TextJoiner(split_text(to_json(factors.objects, indent=0).decode()[2:-2], ",\n"))

    def encode_extent(members: IndexArray) -> bytes:
        names = joiner.join_selection(members, [b","], np.zeros(len(members), np.uint8))
        return b"".join((b"[", names[:-1], b"]"))

    return encode_extent


def _collect_labels(context: Context, side: Side) -> dict[str, str]:
    names, labels = context.get_names(side), context.get_labels(side)
    pairs = () if labels is names else zip(names, labels, strict=True)
    return {name: label for name, label in pairs if name != label}


def _build_relation(relation: RelationResult) -> document.RelationRecord:
    source, target, result = relation.source, relation.target, relation.link_result
    unlinked_sources, unlinked_targets = relation.unlinked
    record = document.RelationRecord(
        tested=result.tested,
        held_out=result.held_out,
        links=[],
        merged=[
            document.MergerRecord(
                source=source.get_factor_id(merger.source),
                targets=_get_factor_ids(target, merger.targets),
                ratio=round_measure(merger.ratio),
                **_build_concept(target, merger.concept).model_dump(),
            )
            for merger in result.merged
        ],
        induced=[
            document.InducedRecord(
                source=_build_concept(source, left), target=_build_concept(target, right)
            )
            for left, right in result.induced
        ],
        unlinked=document.UnlinkedRecord(
            source=_get_factor_ids(source, unlinked_sources),
            target=_get_factor_ids(target, unlinked_targets),
        ),
        notes=[*format_diagnostics(result.diagnostics), *explain_empty_relation(relation)],
        ledger=_build_ledger(relation.ledger),
    )
    return record.model_copy(update={"links": _encode_links(relation)})


def _encode_links(relation: RelationResult) -> Iterator[bytes]:
    support = pl.concat_list("from_support", "to_support").alias("support")
    for _, batch in iterate_link_batches(relation):
        records = batch.select(pl.exclude("from_support", "to_support"), support)
        yield records.write_ndjson().encode().rstrip(b"\n")


def _build_concept(table: TableResult, concept: Concept) -> document.ConceptRecord:
    return document.ConceptRecord(
        extent=[table.context.objects[index] for index in concept.extent.tolist()],
        intent=[table.context.attributes[index] for index in concept.intent.tolist()],
    )


def _build_join(analysis: Analysis, join: JoinResult) -> document.JoinRecord:
    tables = [analysis.tables[name] for name in join.tables]
    top = [
        list(map(TableResult.get_factor_id, tables, factors, strict=True))
        for factors in join.top.tolist()
    ]
    return document.JoinRecord(tables=list(join.tables), count=join.count, top=top)
