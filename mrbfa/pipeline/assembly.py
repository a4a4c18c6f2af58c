"""Builds an `Analysis` from the results of its tasks."""

from hashlib import sha256
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path

from mrbfa.core.paths import resolve_path
from mrbfa.core.redaction import redact_location
from mrbfa.pipeline.execution import TaskResults
from mrbfa.pipeline.fingerprint import get_code_fingerprint, get_versions
from mrbfa.pipeline.task import (
    FACTORIZE,
    JOIN,
    LINK,
    MATCH,
    READ_MODEL,
    READ_RELATION,
    READ_TABLE,
    TaskId,
)
from mrbfa.results.model import Analysis, RelationResult, TableResult, make_table_result
from mrbfa.sources.loading import list_origins
from mrbfa.spec.model import Spec
from mrbfa.spec.structure import resolve_joins


def assemble_analysis(spec: Spec, base_directory: Path, results: TaskResults) -> Analysis:
    """Return the analysis of `spec` from the `results` of `plan_tasks(spec, base_directory)`."""
    tables = {name: _assemble_table(spec, name, results) for name in spec.tables}
    relations = {
        name: RelationResult(
            name,
            relation,
            spec.get_link_spec(name),
            tables[relation.source],
            tables[relation.target],
            results[TaskId(MATCH, name)].value.context,
            results[TaskId(LINK, name)].value,
            results[TaskId(MATCH, name)].value.ledger,
        )
        for name, relation in spec.relations.items()
    }
    joins = {name: results[TaskId(JOIN, name)].value for name in resolve_joins(spec)}
    inputs = _collect_input_digests(spec, base_directory, results)
    return Analysis(
        spec, tables, relations, joins, inputs, get_versions(), _make_tables_key(results)
    )


def _make_tables_key(results: TaskResults) -> str | None:
    actions = READ_MODEL, READ_TABLE, FACTORIZE
    digests = sorted((key, item.digest) for key, item in results.items() if key.action in actions)
    description = repr((get_code_fingerprint(), version("polars"), digests))
    return sha256(description.encode()).hexdigest() if all(item for _, item in digests) else None


def _assemble_table(spec: Spec, name: str, results: TaskResults) -> TableResult:
    table, factors = results[TaskId(READ_TABLE, name)].value, results[TaskId(FACTORIZE, name)].value
    settings = spec.get_factorize_spec(name) if spec.tables[name].has_data else None
    names = spec.tables[name].names
    model = results.get(TaskId(READ_MODEL, name))
    return make_table_result(name, table, factors, settings, names, model.value if model else None)


def _collect_input_digests(
    spec: Spec, base_directory: Path, results: TaskResults
) -> dict[str, str]:
    inputs: dict[str, str] = {}
    for action, sources in ((READ_TABLE, spec.tables), (READ_RELATION, spec.relations)):
        for name, source in sources.items():
            if (result := results.get(TaskId(action, name))) is None:
                continue  # a `same` relation reads nothing
            files = [origin.file for origin in list_origins(source) if origin.file]
            for file in files:
                # The hashes of a pattern's files are among the value's digests.
                if digest := result.file_digests.get(resolve_path(file, base_directory)):
                    _add_input(inputs, redact_location(file), digest)
            # The value of a relation has been compacted to its digests.
            read_digests = result.value.digests if action == READ_TABLE else result.value
            for public_name, digest in read_digests.items():
                _add_input(inputs, public_name, str(digest))
    for name in spec.tables:
        if result := results.get(TaskId(READ_MODEL, name)):
            (digest,) = result.file_digests.values()
            _add_input(
                inputs, redact_location(str(spec.get_factorize_spec(name).model)), str(digest)
            )
    return inputs


def _add_input(inputs: dict[str, str], name: str, digest: str) -> None:
    # Files in different absolute directories can share a public name.
    candidates = chain([name], (f"{name} ({number})" for number in count(2)))
    inputs[next(item for item in candidates if inputs.get(item, digest) == digest)] = digest
