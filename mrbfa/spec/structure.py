"""Validation across the sections of a spec, and its default joins."""

from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from mrbfa.core.errors import KeyPath, Problem, make_key_problem, make_value_problem
from mrbfa.core.formatting import format_names, format_suggestion
from mrbfa.spec.model import Spec
from mrbfa.spec.settings import APPROACH_HELP


def resolve_joins(spec: Spec) -> dict[str, tuple[str, ...]]:
    """Return the relation names of each join of `spec`: its own, or else the connected groups."""
    if spec.joins is not None:
        return spec.joins
    joinable = (name for name in spec.relations if not _explain_unjoinable(spec, name))
    groups = _find_connected_groups(spec, joinable)
    return {"+".join(group): group for group in groups if len(group) > 1}


def validate_references(data: Mapping[str, Any]) -> Iterator[Problem]:
    """Yield the references in `data` to tables and relations that do not exist.

    It reads plain data, so that its problems can be listed together with those of single keys.
    """
    tables, relations = _as_mapping(data.get("tables")), _as_mapping(data.get("relations"))
    references: list[tuple[str, object, KeyPath]] = []
    for name, relation in relations.items() if tables else ():
        for key in ("from", "to"):
            references.append(("table", _as_mapping(relation).get(key), ("relations", name, key)))
    table_sections = ((("tables", name), table) for name, table in tables.items())
    for path, section in [((), data), *table_sections]:
        guide = _as_mapping(_as_mapping(section).get("factorize")).get("by")
        references.append(("relation", guide, (*path, "factorize", "by")))
    for name, members in _as_mapping(data.get("joins")).items():
        for index, member in enumerate(members if isinstance(members, list | tuple) else [members]):
            references.append(("relation", member, ("joins", name, index)))
    for kind, reference, key_path in references:
        names = [str(name) for name in (tables if kind == "table" else relations)]
        if isinstance(reference, str | int | float) and (text := str(reference)) not in names:
            message = f"The spec has no {kind} '{text}'. {format_suggestion(text, names)}"
            yield make_value_problem(f"unknown_{kind}", message, *key_path)


def validate_structure(spec: Spec) -> Iterator[Problem]:
    """Yield the conflicts between sections of `spec`, whose keys and references are valid."""
    if not spec.tables:
        message = "`tables` is empty. Add a table, such as `people: {file: people.csv}`."
        yield make_value_problem("no_tables", message, "tables")
    unlinked = [name for name, relation in spec.relations.items() if not relation.link]
    if unlinked and not spec.link:
        yield make_key_problem(
            "missing_link",
            f"`link` is missing for {format_names(unlinked)}. Add "
            f"`link: {{approach: significant}}` or another approach. {APPROACH_HELP}",
            "relations",
            unlinked[0],
        )
        return
    for validate in (_validate_table_sources, _validate_joins, _validate_guides, _validate_grades):
        yield from validate(spec)


def _as_mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _find_connected_groups(spec: Spec, relations: Iterable[str]) -> list[tuple[str, ...]]:
    """Partition `relations` into groups that share no table."""
    names = list(relations)
    roots = {table: table for table in spec.tables}
    for name in names:
        new_root, old_root = (roots[table] for table, _ in spec.relations[name].endpoints)
        roots = {table: new_root if root == old_root else root for table, root in roots.items()}
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(roots[spec.relations[name].source], []).append(name)
    return [tuple(members) for members in groups.values()]


def _explain_unjoinable(spec: Spec, name: str) -> str | None:
    relation, link = spec.relations[name], spec.get_link_spec(name)
    if relation.source == relation.target:
        return "it relates a table to itself"
    if not link.rule.links_factors:
        return f"`approach: {link.approach}` does not link the tables' factors"
    return None


def _validate_table_sources(spec: Spec) -> Iterator[Problem]:
    relations = (relation for relation in spec.relations.values() if relation.has_data)
    related_tables = {table for relation in relations for table, _ in relation.endpoints}
    for name, table in spec.tables.items():
        if not table.has_data and name not in related_tables:
            message = (
                f"Table '{name}' has no data, and no relation to take its names from. "
                "Add `file`, `database` or `rows`."
            )
            yield make_key_problem("missing_source", message, "tables", name)


def _validate_joins(spec: Spec) -> Iterator[Problem]:
    for name, members in (spec.joins or {}).items():
        for index, member in enumerate(members):
            is_duplicate = member in members[:index]
            if (
                reason := "it is listed twice"
                if is_duplicate
                else _explain_unjoinable(spec, member)
            ):
                message = f"Relation '{member}' cannot be in join '{name}': {reason}. Remove it."
                yield make_value_problem("unjoinable_relation", message, "joins", name, index)
        groups = _find_connected_groups(spec, members)
        if not groups:
            message = f"Join '{name}' is empty. List its relations, or remove it."
            yield make_value_problem("empty_join", message, "joins", name)
        elif len(groups) > 1:
            message = (
                f"Join '{name}' is not connected: {format_names(groups[0])} and "
                f"{format_names(groups[1])} share no table. Add the relations between them, "
                "or make two joins."
            )
            yield make_value_problem("disconnected_join", message, "joins", name)


def _explain_invalid_guide(spec: Spec, table: str, name: str) -> str | None:
    relation, link = spec.relations[name], spec.get_link_spec(name)
    if table not in (relation.source, relation.target):
        return "that table is neither its `from` nor its `to`. Name another relation."
    if not link.rule.links_factors:
        return f"`approach: {link.approach}` does not link factors. Choose another approach."
    if link.rule.tests_significance and "object" not in relation.type:
        return (
            f"`approach: {link.approach}` must hold out half of the objects, and the relation has "
            "no object side. Choose another approach, or `method: grecond`."
        )
    if _involves_grades(spec, name):
        return "guiding does not support graded data. Use `at_least`, or `method: grecond`."
    return None


def _validate_guides(spec: Spec) -> Iterator[Problem]:
    dependencies = {}
    for table in spec.tables:
        if (name := spec.get_guide_relation(table)) is None:
            continue
        if reason := _explain_invalid_guide(spec, table, name):
            message = f"Relation '{name}' cannot guide table '{table}': {reason}"
            yield make_value_problem("invalid_guide", message, *spec.get_factorize_key(table), "by")
        else:
            relation = spec.relations[name]
            dependencies[table] = [relation.target if table == relation.source else relation.source]
    try:
        TopologicalSorter(dependencies).prepare()
    except CycleError as error:
        cycle = error.args[1]
        message = (
            f"Tables guide each other in a cycle: {' → '.join(cycle)}. "
            "Give one of them `method: grecond`."
        )
        yield make_value_problem("guide_cycle", message, *spec.get_factorize_key(cycle[0]), "by")


def _involves_grades(spec: Spec, name: str) -> bool:
    relation = spec.relations[name]
    sources = (relation, spec.tables[relation.source], spec.tables[relation.target])
    return any(source.is_graded for source in sources)


def _validate_grades(spec: Spec) -> Iterator[Problem]:
    for name in spec.relations:
        link = spec.get_link_spec(name)
        unsupported_keys = {
            "approach": not link.rule.supports_grades,
            "share": link.share < 1,
            "merge": link.merge,
        }
        for key, is_unsupported in unsupported_keys.items():
            if is_unsupported and _involves_grades(spec, name):
                message = (
                    f"`{key}: {str(getattr(link, key)).lower()}` does not support more than two "
                    f"grades, which relation '{name}' involves. Change it, or read the data as "
                    "yes/no with `at_least`."
                )
                yield make_value_problem(
                    "grades_unsupported", message, *spec.get_link_key(name), key
                )
