"""`report.names: false`: a copy of the analysis and its spec that holds no object's name.

The copy is built before rendering, so no template receives a name. Each text is copied whole or
replaced whole, and a field or spec key that this module does not list is left out.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from typing import Any

from mrbfa.core.attribute import Attribute
from mrbfa.core.context import Context, Names, Side
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.report.name_detector import NameDetector
from mrbfa.results.model import Analysis, RelationResult, TableResult
from mrbfa.sources.ledger import Ledger, LedgerEntry

HIDDEN = "(hidden)"
MAX_CODE_VALUES = 12  # a column with more values than this, all of them ids, refers to objects

# Spec keys whose value is a word of the spec's own vocabulary, or a block of further keys.
_VOCABULARY_KEYS = {
    *("layout", "type", "among", "unknown", "case", "dates", "decimal", "encoding", "separator"),
    *("method", "objective", "coverage", "logic", "approach", "direction", "scale", "outputs"),
    *("factorize", "link", "report", "also", "labels", "objects", "attributes"),
}
# Spec keys whose value names a file or a column, and those whose own keys do.
_TEXT_KEYS = {
    *("title", "description", "label", "file", "sheet", "table", "id", "display", "pair", "value"),
    *("key", "take", "as", "grades", "adjust_for", "cluster_by"),
}
_COLUMN_MAPPING_KEYS = {"columns", "lookup"}
# Spec keys whose value names a table or a relation, and those whose own keys do.
_REFERENCE_KEYS = {"from", "to", "by"}
_SECTION_KEYS = {"tables", "relations", "joins"}
_DIAGNOSTIC_VOCABULARY = {"", "object", "attribute", "from", "to", "source", "target"}


def anonymize(analysis: Analysis, spec: dict[str, Any]) -> tuple[Analysis, dict[str, Any]]:
    """Return copies of `analysis` and of `spec`, its dumped spec, without the names of objects."""
    anonymizer = _Anonymizer(analysis)
    return anonymizer.copy_analysis(), anonymizer.copy_spec(spec)


class _Anonymizer:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._detector = NameDetector(_iterate_object_names(analysis))
        self._placeholders: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._published = set(_DIAGNOSTIC_VOCABULARY)  # texts that the report shows in any case

    def copy_analysis(self) -> Analysis:
        analysis, rename = self._analysis, self._copy_section_name
        tables = {rename(name): self._copy_table(table) for name, table in analysis.tables.items()}
        texts = {"title": analysis.spec.title, "description": analysis.spec.description}
        withheld = [key for key, text in texts.items() if self._detector.contains_name(text or "")]
        copy = replace(
            analysis,
            spec=analysis.spec.model_copy(update=dict.fromkeys(withheld)),
            tables=tables,
            relations={
                rename(name): self._copy_relation(relation, tables)
                for name, relation in analysis.relations.items()
            },
            joins={
                rename(name): replace(
                    join,
                    tables=tuple(map(rename, join.tables)),
                    relations=tuple(map(rename, join.relations)),
                )
                for name, join in analysis.joins.items()
            },
            inputs={self._copy_text(name): digest for name, digest in analysis.inputs.items()},
        )
        # The copy cannot derive this cached property: `exclusive` refers to attributes by name.
        vars(copy)["role_models"] = role_models = {}
        for name, roles in analysis.role_models.items():
            rules = roles.staff_rules
            rules = rules and replace(rules, table=rename(rules.table))
            role_models[rename(name)] = replace(roles, staff_rules=rules)
        return copy

    def copy_spec(self, value: Any, key: str = "link") -> Any:
        """Return the part of the dumped spec that is the `value` of `key`."""
        if isinstance(value, bool | int | float):
            return value
        if key in _SECTION_KEYS:
            return {
                self._copy_section_name(name): self.copy_spec(
                    item, "by" if key == "joins" else "link"
                )
                for name, item in value.items()
            }
        if key in _COLUMN_MAPPING_KEYS:
            return {self._copy_text(name): self.copy_spec(item) for name, item in value.items()}
        if key not in _VOCABULARY_KEYS | _TEXT_KEYS | _REFERENCE_KEYS:
            return HIDDEN
        if isinstance(value, dict):
            return {name: self.copy_spec(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.copy_spec(item, key) for item in value]
        if key in _REFERENCE_KEYS:
            return self._copy_section_name(value)
        return self._copy_text(value) if key in _TEXT_KEYS else value

    def _make_placeholder(self, text: str, kind: str) -> str:
        numbers = self._placeholders[kind]
        return f"hidden {kind} {numbers.setdefault(text, len(numbers) + 1)}"

    def _copy_text(self, text: str, kind: str = "text") -> str:
        if self._detector.contains_name(text):
            return self._make_placeholder(text, kind)
        self._published.add(text)
        return text

    def _copy_section_name(self, name: str) -> str:
        return self._copy_text(name, "section")

    def _copy_table(self, table: TableResult) -> TableResult:
        context, spec = table.context, table.settings
        objects = _make_blank_names(context.objects)
        attributes, definitions = self._copy_attributes(table)
        if spec and spec.by:
            spec = spec.model_copy(update={"by": self._copy_section_name(spec.by)})
        grades = tuple(map(self._copy_text, context.grades))
        return replace(
            table,
            name=self._copy_section_name(table.name),
            context=Context(
                objects,
                attributes,
                context.incidence,
                grades,
                context.known,
                attribute_definitions=definitions,
            ),
            factors=replace(table.factors, objects=objects, attributes=attributes, diagnostics=()),
            settings=spec,
            factor_names={
                factor: name
                for factor, name in table.factor_names.items()
                if not self._detector.contains_name(name)
            },
            ledger=self._copy_ledger(table.ledger),
            diagnostics=self._copy_diagnostics(table.diagnostics),
        )

    def _copy_attributes(self, table: TableResult) -> tuple[Names, tuple[Attribute, ...]]:
        context, detector = table.context, self._detector
        are_objects = _has_objects_as_attributes(self._analysis, table)
        reference_columns = self._find_reference_columns(context)
        names, definitions = [], []
        for index, label in enumerate(context.get_labels("attribute")):
            name, attribute = context.attributes[index], context.get_attribute(index)
            if attribute.operator == "=" and attribute.column in reference_columns:
                column = self._copy_text(attribute.column)
                value = self._make_placeholder(attribute.value, "name")
                label, attribute = (
                    f"{column}={value}",
                    replace(attribute, column=column, value=value),
                )
            elif (
                are_objects
                or (not attribute.operator and detector.is_name(name) and _is_square(context))
                or any(map(detector.contains_name, {name, label}))
            ):
                label = self._make_placeholder(name, "name")
                attribute = Attribute(label)
            else:
                self._published |= {name, label, attribute.column}
                attribute = attribute if label == name else Attribute(label)
            names.append(label)
            definitions.append(attribute)
        return tuple(names), tuple(definitions)

    def _find_reference_columns(self, context: Context) -> set[str]:
        """Return the columns whose values name objects, such as `manager`.

        One such value is enough: the others may name people who are in no table.
        """
        values_by_column = defaultdict(list)
        for attribute in context.attribute_definitions or ():
            if attribute.operator == "=":
                values_by_column[attribute.column].append(attribute.value)
        return {
            column
            for column, values in values_by_column.items()
            if any(map(self._detector.contains_name, values))
            or (len(values) > MAX_CODE_VALUES and all(map(self._detector.is_name, values)))
        }

    def _copy_relation(
        self, relation: RelationResult, tables: dict[str, TableResult]
    ) -> RelationResult:
        source = tables[self._copy_section_name(relation.source.name)]
        target = tables[self._copy_section_name(relation.target.name)]
        pairs, result = relation.pairs, relation.link_result
        changes = {"source": source.name, "target": target.name}
        if self._detector.contains_name(relation.spec.label):
            changes["label"] = type(relation.spec).model_fields["label"].default
        return replace(
            relation,
            name=self._copy_section_name(relation.name),
            spec=relation.spec.model_copy(update=changes),
            source=source,
            target=target,
            pairs=Context(
                source.context.get_names(relation.sides[0]),
                target.context.get_names(relation.sides[1]),
                pairs.incidence,
                tuple(map(self._copy_text, pairs.grades)),
                pairs.known,
            ),
            link_result=replace(result, diagnostics=self._copy_diagnostics(result.diagnostics)),
            ledger=self._copy_ledger(relation.ledger),
        )

    def _copy_ledger(self, ledger: Ledger) -> Ledger:
        source_names, target_names = map(_make_blank_names, ledger.unrelated)
        absent_count = len(ledger.unused_labels.keys() - ledger.filtered_names)
        return Ledger(
            entries=tuple(map(self._copy_ledger_entry, ledger.entries)),
            unrelated=(source_names, target_names),
            unused_labels=dict.fromkeys(map(str, range(absent_count)), ""),
            diagnostics=self._copy_diagnostics(ledger.diagnostics),
        )

    def _copy_ledger_entry(self, entry: LedgerEntry) -> LedgerEntry:
        values = {field.name: getattr(entry, field.name) for field in fields(entry)}
        counts: dict[str, Any] = {key: n for key, n in values.items() if isinstance(n, int)}
        copy = LedgerEntry(
            role=entry.role,
            source=self._copy_text(entry.source),
            format=entry.format,
            part=entry.part and self._copy_text(entry.part),
            encoding=entry.encoding,
            separator=entry.separator,
            unmatched_names=_make_blank_names(entry.unmatched_names),
            missing={self._copy_text(column): n for column, n in entry.missing.items()},
            bins=tuple(replace(bins, column=self._copy_text(bins.column)) for bins in entry.bins),
            **counts,
        )
        if (copy.source, copy.part) == (entry.source, entry.part):
            self._published.add(entry.title)
        return copy

    def _copy_diagnostics(self, diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
        """Keep the diagnostics whose every text parameter is published."""
        return tuple(
            diagnostic
            for diagnostic in diagnostics
            if self._published.issuperset(_iterate_texts(diagnostic.parameters.values()))
        )


def _iterate_object_names(analysis: Analysis) -> Iterator[str]:
    for name, table in analysis.tables.items():
        context, spec = table.context, analysis.spec.tables[name]
        if spec.layout != "baskets" and spec.id != "row":  # row numbers name nobody
            yield from context.objects
        yield from _iterate_labels(context, "object")
        yield from _iterate_dropped_names(table.ledger)
        if _has_objects_as_attributes(analysis, table):
            yield from (*context.attributes, *_iterate_labels(context, "attribute"))
    for relation in analysis.relations.values():
        if "object" in relation.sides:
            yield from _iterate_dropped_names(relation.ledger)


def _iterate_labels(context: Context, side: Side) -> Iterator[str]:
    """Yield the labels of `side`, without the suffix that tells equal labels apart."""
    names, labels = context.get_names(side), context.get_labels(side)
    if labels is not names:
        for name, label in zip(names, labels, strict=True):
            yield label.removesuffix(f" (id {name})")


def _iterate_dropped_names(ledger: Ledger) -> Iterator[str]:
    yield from (*ledger.filtered_names, *ledger.unused_labels, *ledger.unused_labels.values())
    for entry in ledger.entries:
        yield from entry.unmatched_names


def _has_objects_as_attributes(analysis: Analysis, table: TableResult) -> bool:
    return table.settings is None or any(
        relation.spec.same
        and "object" in relation.sides
        and (table.name, "attribute") in relation.spec.endpoints
        for relation in analysis.relations.values()
    )


def _is_square(context: Context) -> bool:
    return context.shape[0] == context.shape[1]


def _iterate_texts(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, Iterable):
            yield from _iterate_texts(value)


def _make_blank_names(names: Names) -> Names:
    return ("",) * len(names)
