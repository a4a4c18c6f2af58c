"""The differences between two runs, as structured values. `narrative.differences` words them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, filterfalse
from typing import Any

from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.errors import MrbfaError
from mrbfa.results.document import (
    FactorRecord,
    GroupRecord,
    RelationRecord,
    ResultsDocument,
    TableRecord,
)
from mrbfa.results.matching import make_extent_set, make_intent_set, match_factors
from mrbfa.results.provenance import dump_spec
from mrbfa.spec.model import Spec

_TABLE_FIELDS = {
    "objects",
    "attributes",
    "ones",
    "covered",
    "lower_bound",
    "false_positives",
    "unknown",
}
_LINK_FIELDS = {"ratio", "observed", "expected", "lift", "p", "q", "support"}
_FINDING_FIELDS = {"observed", "expected", "lift", "interval", "adjusted_p", "stability"}
# Releases that stored no findings lacked these fields, or computed them with another null model.
_REVISED_FIELDS = {"false_positives", "unknown", "expected", "lift", "p", "q"}


@dataclass(frozen=True)
class Difference:
    """What differs between two runs. Each change is a `Diagnostic`.

    Attributes:
        results: The changes of each table, relation or join that has any, by (kind, name).
        settings: The changes of the spec.
        inputs: The input files that were added, removed or changed.
        versions: The changes of mrbfa's and its libraries' versions.
        notes: What could not be compared.
    """

    results: dict[tuple[str, str], list[Diagnostic]]
    settings: list[Diagnostic]
    inputs: list[Diagnostic]
    versions: list[Diagnostic]
    notes: list[Diagnostic]


def compare_documents(old: ResultsDocument, new: ResultsDocument) -> Difference:
    """Return the changes from the results `old` to the results `new`."""
    comparison = _Comparison(old, new)
    sections: list[tuple[str, Mapping[str, Any], Mapping[str, Any], Callable[..., Any]]] = [
        ("table", old.tables, new.tables, comparison.compare_tables),
        ("relation", old.relations, new.relations, comparison.compare_relations),
        ("join", old.joins, new.joins, comparison.compare_joins),
    ]
    results = {}
    for kind, old_items, new_items, compare in sections:
        for name in {**old_items, **new_items}:
            if name not in old_items or name not in new_items:
                action = "added" if name in new_items else "removed"
                results[kind, name] = [_make_change("section", action=action, kind=kind)]
            elif changes := list(compare(name)):
                results[kind, name] = changes
    before, after = old.provenance, new.provenance
    return Difference(
        results,
        _compare_settings(old, new),
        list(_compare_inputs(before.inputs, after.inputs)),
        _compare_values(before.versions, after.versions),
        [
            _make_change("earlier_release", version=item.provenance.versions.get("mrbfa"))
            for item in (old, new)
            if comparison.skipped_fields and item.findings is None
        ],
    )


class _Comparison:
    """Compares the sections of two documents, with their factors matched by content."""

    def __init__(self, old: ResultsDocument, new: ResultsDocument) -> None:
        self._old_factors, self._new_factors = _index_factors(old), _index_factors(new)
        self._old, self._new = old, new
        is_comparable = (old.findings is None) == (new.findings is None)
        self.skipped_fields = set() if is_comparable else _REVISED_FIELDS
        self._new_ids: dict[str, str] = {}
        for name in old.tables.keys() & new.tables.keys():
            self._new_ids |= match_factors(old.tables[name].factors, new.tables[name].factors)

    def compare_tables(self, name: str) -> Iterator[Diagnostic]:
        old, new = self._old.tables[name], self._new.tables[name]
        yield from _compare_fields(old, new, _TABLE_FIELDS - self.skipped_fields)
        renumbered_count = 0
        for factor in old.factors:
            if (new_id := self._new_ids.get(factor.id)) is None:
                yield _make_change("factor", action="removed", factor=factor)
                continue
            renumbered_count += factor.id != new_id
            match = self._new_factors[new_id]
            if details := tuple(_compare_factors(factor, match)):
                yield _make_change("factor", action="changed", factor=match, details=details)
        matched_ids = set(self._new_ids.values())
        for factor in new.factors:
            if factor.id not in matched_ids:
                yield _make_change("factor", action="added", factor=factor)
        if renumbered_count:
            yield _make_change("renumbered", count=renumbered_count)
        yield from _compare_deviations(old, new)

    def compare_relations(self, name: str) -> Iterator[Diagnostic]:
        changes = list(self._compare_links(self._old.relations[name], self._new.relations[name]))
        findings = (*(self._old.findings or ()), *(self._new.findings or ()))
        # Untested findings summarize the links, and ties among them follow the factors' numbers.
        if changes or any(
            item.adjusted_p is not None for item in findings if item.relation == name
        ):
            yield from self._compare_findings(name)
        yield from changes

    def _compare_links(self, old: RelationRecord, new: RelationRecord) -> Iterator[Diagnostic]:
        unmatched = {(link.source, link.target): link for link in new.links}
        changed = []
        for link in old.links:
            ids = self._translate_id(link.source), self._translate_id(link.target)
            if (match := unmatched.pop(ids, None)) is None:
                factors = self._old_factors[link.source], self._old_factors[link.target]
                yield _make_change("link", action="removed", factors=factors)
            elif details := _compare_fields(link, match, _LINK_FIELDS - self.skipped_fields):
                factors = self._new_factors[match.source], self._new_factors[match.target]
                changed.append(
                    _make_change("link", action="changed", factors=factors, details=details)
                )
        for source, target in unmatched:
            factors = self._new_factors[source], self._new_factors[target]
            yield _make_change("link", action="added", factors=factors)
        yield from changed
        old_mergers = _collect_mergers(old, self._translate_id)
        yield from _compare_sets("merged", old_mergers, _collect_mergers(new, str))
        yield from _compare_sets("induced", _collect_induced(old), _collect_induced(new))

    def compare_joins(self, name: str) -> Iterator[Diagnostic]:
        old, new = self._old.joins[name], self._new.joins[name]
        yield from _compare_fields(old, new, {"count"})
        old_top = {frozenset(map(self._translate_id, ids)) for ids in old.top}
        yield from _compare_sets("relational", old_top, set(map(frozenset, new.top)))

    def _compare_findings(self, relation: str) -> Iterator[Diagnostic]:
        if self._old.findings is None or self._new.findings is None:
            return
        unmatched = defaultdict(list)  # graded factors can have the same attributes
        for finding in self._new.findings:
            if finding.relation == relation:
                key = frozenset(finding.source.intent), frozenset(finding.target.intent)
                unmatched[key].append(finding)
        for finding in self._old.findings:
            if finding.relation != relation:
                continue
            key = self._translate_intent(finding.source), self._translate_intent(finding.target)
            if not unmatched[key]:
                yield _make_change("finding", action="removed", text=finding.text)
            elif details := _compare_fields(
                finding, match := unmatched[key].pop(0), _FINDING_FIELDS
            ):
                yield _make_change("finding", action="changed", text=match.text, details=details)
        for finding in chain.from_iterable(unmatched.values()):
            yield _make_change("finding", action="added", text=finding.text)

    def _translate_intent(self, group: GroupRecord) -> frozenset[str]:
        """Return the attributes that the old `group` has in the new run."""
        new_id = self._new_ids.get(group.factor or "")
        return frozenset(self._new_factors[new_id].intent if new_id else group.intent)

    def _translate_id(self, old_id: str) -> str:
        """Return the new id of the factor `old_id`, or a string that is no id if it has none."""
        return self._new_ids.get(old_id, f"{old_id}.removed")


def _make_change(code: str, /, **parameters: Any) -> Diagnostic:
    return Diagnostic(code, parameters)


def _index_factors(document: ResultsDocument) -> dict[str, FactorRecord]:
    return {factor.id: factor for table in document.tables.values() for factor in table.factors}


def _compare_settings(old: ResultsDocument, new: ResultsDocument) -> list[Diagnostic]:
    """Return the changed settings, without the defaults of a block that only one spec has."""
    settings = [_list_settings(old), _list_settings(new)]
    shared_keys = settings[0].keys() & settings[1].keys()
    for document, values in zip((old, new), settings, strict=True):
        if values.keys() == shared_keys:
            continue
        with suppress(MrbfaError):
            spec = Spec.parse(document.provenance.spec)
            full, explicit = (
                dict(_flatten_keys(spec.model_dump(by_alias=True, exclude_defaults=is_excluded)))
                for is_excluded in (False, True)
            )
            for key in full.keys() - explicit.keys() - shared_keys:
                values.pop(key, None)
    return _compare_values(*settings)


def _list_settings(document: ResultsDocument) -> dict[str, Any]:
    spec = document.provenance.spec
    if document.findings is None:
        # An earlier release lacks later keys, whose defaults are no change of settings.
        with suppress(MrbfaError):
            spec = dump_spec(Spec.parse(spec))
    return dict(_flatten_keys(spec))


def _flatten_keys(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, dict) and value:
            yield from _flatten_keys(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _compare_inputs(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Diagnostic]:
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            action = "added" if name not in old else "changed" if name in new else "removed"
            yield _make_change("input", action=action, name=name)


def _compare_values(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Diagnostic]:
    return [
        _make_change("value", key=key, old=old.get(key), new=new.get(key))
        for key in {**old, **new}
        if old.get(key) != new.get(key)
    ]


def _compare_fields(old: object, new: object, fields: set[str]) -> list[Diagnostic]:
    old_values, new_values = (
        {key: value for key, value in vars(record).items() if key in fields}
        for record in (old, new)
    )
    return _compare_values(old_values, new_values)


def _compare_factors(old: FactorRecord, new: FactorRecord) -> Iterator[Diagnostic]:
    for side, make_set, old_names, new_names in (
        ("object", make_extent_set, set(old.extent), set(new.extent)),
        ("attribute", make_intent_set, set(old.intent), set(new.intent)),
    ):
        if make_set(old) != make_set(new):
            gained, lost = sorted(new_names - old_names), sorted(old_names - new_names)
            yield _make_change("members", side=side, gained=tuple(gained), lost=tuple(lost))
    yield from _compare_fields(old, new, {"name", "density"})


def _compare_deviations(old: TableRecord, new: TableRecord) -> Iterator[Diagnostic]:
    """Yield the new violations and deviations, and then those that are gone."""
    old_violations, new_violations = (
        [
            (name, tuple(sorted(item.attributes)))
            for item in table.violations or ()
            for name in item.objects
        ]
        for table in (old, new)
    )
    are_listed = old.deviations is not None and new.deviations is not None
    for action, order in (("new", 1), ("gone", -1)):
        before, after = (old_violations, new_violations)[::order]
        for name, attributes in filterfalse(set(before).__contains__, after):
            yield _make_change("violation", action=action, name=name, attributes=attributes)
        previous, current = (old.deviations or [], new.deviations or [])[::order]
        for name, attribute, kind in filterfalse(
            set(previous).__contains__, current if are_listed else ()
        ):
            yield _make_change(
                "deviation", action=action, name=name, attribute=attribute, kind=kind
            )


def _collect_mergers(relation: RelationRecord, translate_id: Callable[[str], str]) -> set[object]:
    return {
        (translate_id(item.source), frozenset(item.extent), frozenset(item.intent), item.ratio)
        for item in relation.merged
    }


def _collect_induced(relation: RelationRecord) -> set[object]:
    return {
        tuple((frozenset(end.extent), frozenset(end.intent)) for end in (item.source, item.target))
        for item in relation.induced
    }


def _compare_sets(kind: str, old: set[Any], new: set[Any]) -> Iterator[Diagnostic]:
    if old != new:
        yield _make_change("factor_set", kind=kind, added=len(new - old), removed=len(old - new))
