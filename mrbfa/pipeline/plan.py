"""The tasks of a spec: read each source, factorize each table, link each relation, join.

A task receives only the settings that it uses, so that changing one key reruns few tasks.
"""

from collections.abc import Iterator
from dataclasses import replace
from graphlib import TopologicalSorter
from operator import attrgetter
from pathlib import Path
from typing import Any

from mrbfa.core.context import Side
from mrbfa.core.paths import resolve_path
from mrbfa.factors.registry import METHODS
from mrbfa.pipeline import compute_tasks, read_tasks, stored_tasks
from mrbfa.pipeline.compute_tasks import EndpointSettings, RelationSettings
from mrbfa.pipeline.settings import (
    FACTORIZE_SEED_PURPOSE,
    HOLDOUT_SEED_PURPOSE,
    LINK_SEED_PURPOSE,
    derive_seed,
    make_factorize_settings,
    make_link_settings,
)
from mrbfa.pipeline.task import (
    FACTORIZE,
    JOIN,
    LINK,
    MATCH,
    READ_MODEL,
    READ_RELATION,
    READ_TABLE,
    Task,
    TaskId,
)
from mrbfa.results.document import locate_document
from mrbfa.sources.loading import list_origins, read_relation, read_table
from mrbfa.sources.partitioned.listing import is_partitioned
from mrbfa.sources.partitioned.reading import read_partitioned_relation
from mrbfa.spec.model import Spec
from mrbfa.spec.source import SourceSpec
from mrbfa.spec.structure import resolve_joins


def plan_tasks(spec: Spec, base_directory: Path) -> list[Task]:
    """Return the tasks of `spec`: each after its dependencies, and otherwise in the spec's order.

    Relative paths are resolved against `base_directory`.
    """
    tasks = [
        *(
            Task(
                TaskId(READ_MODEL, name),
                stored_tasks.read_model,
                (path, name),
                (),
                (*spec.get_factorize_key(name), "model"),
                (path,),
            )
            for name, path in list_model_paths(spec, base_directory).items()
        ),
        *(_plan_table_read(spec, name, base_directory) for name in spec.tables),
        *(
            task
            for name in spec.relations
            for task in _plan_relation_read(spec, name, base_directory)
        ),
        *(_plan_factorization(spec, name) for name in spec.tables),
        *(_plan_link(spec, name) for name in spec.relations),
        *(_plan_join(spec, name, members) for name, members in resolve_joins(spec).items()),
    ]
    blocked_ids = {task.id for task in tasks if task.function is read_tasks.match_partitioned}
    tasks = [
        replace(task, uses_blocks=not blocked_ids.isdisjoint(task.dependencies)) for task in tasks
    ]
    indices = {task.id: index for index, task in enumerate(tasks)}
    sorter = TopologicalSorter(
        {indices[task.id]: [indices[item] for item in task.dependencies] for task in tasks}
    )
    sorter.prepare()
    ordered, ready = [], set[int]()
    while ready := ready.union(sorter.get_ready()):
        ready.remove(index := min(ready))
        ordered.append(tasks[index])
        sorter.done(index)
    return ordered


def list_model_paths(spec: Spec, base_directory: Path) -> dict[str, Path]:
    """Return the results.json of each table of `spec` with a `model`, from `base_directory`."""
    return {
        name: locate_document(resolve_path(location, base_directory))
        for name, table in spec.tables.items()
        if table.has_data and (location := spec.get_factorize_spec(name).model)
    }


def _describe_inputs(source: SourceSpec, base_directory: Path) -> dict[str, Any]:
    origins = list_origins(source)
    return {
        "files": tuple(resolve_path(item.file, base_directory) for item in origins if item.file),
        "is_volatile": any(not origin.file for origin in origins),
    }


def _plan_table_read(spec: Spec, name: str, base_directory: Path) -> Task:
    table = spec.tables[name].model_copy(update={"factorize": None, "names": {}, "roles": None})
    task_id, key = TaskId(READ_TABLE, name), ("tables", name)
    inputs = _describe_inputs(table, base_directory)
    if table.has_data and (method := spec.get_factorize_spec(name)).model:
        arguments = (table, base_directory, METHODS[method.method].only_assigns)
        model_ids = (TaskId(READ_MODEL, name),)
        return Task(task_id, stored_tasks.read_table_for_model, arguments, model_ids, key, **inputs)
    if table.has_data:
        return Task(task_id, read_table, (table, base_directory), (), key, **inputs)
    name_providers = [
        (side, TaskId(READ_RELATION, relation_name))
        for relation_name, relation in spec.relations.items()
        for side, (table_name, _) in zip(("object", "attribute"), relation.endpoints, strict=True)
        if table_name == name and relation.has_data
    ]
    sides, dependencies = zip(*name_providers, strict=True)
    settings = (table, base_directory, sides)
    return Task(task_id, read_tasks.derive_table, settings, dependencies, key, **inputs)


def _plan_relation_read(spec: Spec, name: str, base_directory: Path) -> Iterator[Task]:
    relation = spec.relations[name].model_copy(update={"link": None, "label": ""})
    read_id, match_id, key = TaskId(READ_RELATION, name), TaskId(MATCH, name), ("relations", name)
    tables = tuple(TaskId(READ_TABLE, table) for table, _ in relation.endpoints)
    if relation.same:
        sides = tuple(side for _, side in relation.endpoints)
        yield Task(match_id, read_tasks.match_equal_names, (sides,), tables, key)
        return
    read = Task(
        read_id,
        read_relation,
        (relation, base_directory),
        spec_key=key,
        compact=attrgetter("digests"),  # frees the unmatched copy of the pairs
        **_describe_inputs(relation, base_directory),
    )
    match = Task(match_id, read_tasks.match_relation, (relation,), (read_id, *tables), key)
    if is_partitioned(relation.file, base_directory):
        # Each file is hashed where it is read, so only the lookups remain in `files`.
        read = replace(
            read, function=read_partitioned_relation, files=read.files[1:], is_volatile=True
        )
        settings = relation, not spec.get_link_spec(name).rule.links_factors
        match = replace(
            match, function=read_tasks.match_partitioned, settings=settings, is_volatile=True
        )
    yield from (read, match)


def _plan_factorization(spec: Spec, name: str) -> Task:
    task_id, table_id = TaskId(FACTORIZE, name), TaskId(READ_TABLE, name)
    key = spec.get_factorize_key(name)[:-1] or ("tables", name)
    seed = derive_seed(spec.seed, FACTORIZE_SEED_PURPOSE, name)
    settings = make_factorize_settings(spec.get_factorize_spec(name), seed)
    if spec.tables[name].has_data and spec.get_factorize_spec(name).model:
        dependencies = table_id, TaskId(READ_MODEL, name)
        return Task(task_id, stored_tasks.factorize_with_model, (settings,), dependencies, key)
    if (guide := spec.get_guide_relation(name)) is None:
        arguments = (settings if spec.tables[name].has_data else None,)
        return Task(task_id, compute_tasks.factorize_table, arguments, (table_id,), key)
    relation = spec.relations[guide]
    is_source = relation.source == name
    partner = relation.target if is_source else relation.source
    return Task(
        task_id,
        compute_tasks.factorize_guided_table,
        (settings, _make_relation_settings(spec, guide), is_source),
        (table_id, TaskId(MATCH, guide), TaskId(READ_TABLE, partner), TaskId(FACTORIZE, partner)),
        key,
    )


def _plan_link(spec: Spec, name: str) -> Task:
    endpoints = spec.relations[name].endpoints
    tables = (TaskId(action, table) for table, _ in endpoints for action in (READ_TABLE, FACTORIZE))
    guides = (TaskId(MATCH, guide) for guide in _find_same_guides(spec, name))
    settings = _make_relation_settings(spec, name)
    return Task(
        TaskId(LINK, name),
        compute_tasks.link_relation,
        (settings,),
        (TaskId(MATCH, name), *tables, *guides),
        ("relations", name),
        step_settings=tuple(value for key, value in vars(settings).items() if key != "link"),
    )


def _make_relation_settings(spec: Spec, name: str) -> RelationSettings:
    relation = spec.relations[name]
    holdout_seeds = {
        (table, side): derive_seed(spec.seed, HOLDOUT_SEED_PURPOSE, table)
        for table, side in _find_holdout_endpoints(spec, {relation.source, relation.target})
    }
    source, target = (
        EndpointSettings(side, holdout_seeds.get((table, side)))
        for table, side in relation.endpoints
    )
    seed = derive_seed(spec.seed, LINK_SEED_PURPOSE, name)
    link = make_link_settings(spec.get_link_spec(name), seed)
    if link.rule.tests_significance:
        rules = (spec.get_link_spec(other).rule for other in spec.relations)
        link = replace(link, relation_count=sum(rule.tests_significance for rule in rules))
    guides = [spec.relations[guide] for guide in _find_same_guides(spec, name)]
    is_guide_reversed = any(guide.source != relation.source for guide in guides)
    is_loop = relation.source == relation.target
    return RelationSettings(source, target, link, relation.same, is_loop, is_guide_reversed)


def _find_same_guides(spec: Spec, name: str) -> list[str]:
    """Return any `same` relation by which one table of relation `name` guides the other."""
    tables = {spec.relations[name].source, spec.relations[name].target}
    return [
        guide
        for guide in map(spec.get_guide_relation, sorted(tables))
        if guide is not None
        and spec.relations[guide].same
        and {table for table, _ in spec.relations[guide].endpoints} == tables
    ]


def _find_holdout_endpoints(spec: Spec, tables: set[str]) -> set[tuple[str, Side]]:
    """Return the object endpoints that are split because one of `tables` guides the other."""
    guides = (guide for guide in map(spec.get_guide_relation, tables) if guide is not None)
    return {
        (table, side)
        for guide in guides
        if spec.get_link_spec(guide).rule.tests_significance
        and {table for table, _ in spec.relations[guide].endpoints} == tables
        for table, side in spec.relations[guide].endpoints
        if side == "object"
    }


def _plan_join(spec: Spec, name: str, members: tuple[str, ...]) -> Task:
    edges = tuple(
        (member, spec.relations[member].source, spec.relations[member].target) for member in members
    )
    tables = tuple(table for table in spec.tables if any(table in edge[1:] for edge in edges))
    return Task(
        TaskId(JOIN, name),
        compute_tasks.join_links,
        (tables, edges, spec.report.top),
        tuple(TaskId(LINK, member) for member in members),
        ("joins", name) if spec.joins else ("relations",),
    )
