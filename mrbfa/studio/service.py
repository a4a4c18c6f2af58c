"""The operations of the page. Each takes a validated request and returns JSON data."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from threading import Event, Lock
from typing import Any, Literal

from pydantic import BaseModel, JsonValue

from mrbfa import api
from mrbfa.core.errors import MrbfaError, make_error
from mrbfa.narrative.diagnostics import format_diagnostics
from mrbfa.narrative.ledger import describe_ledger_entry
from mrbfa.narrative.terminal import format_shape
from mrbfa.pipeline.cache import MemoryCache
from mrbfa.sources.loaded_source import LoadedSource
from mrbfa.spec.editing import get_value, set_value
from mrbfa.spec.forms import build_form_schema
from mrbfa.studio.runs import RunController
from mrbfa.studio.security import MAX_UPLOAD_BYTES
from mrbfa.studio.spec_session import SpecSession, describe_problems
from mrbfa.studio.workspace import DEFAULT_SPEC_NAME, Workspace

_CACHE_BYTES = 500_000_000
_MAX_PROBLEMS = 50
_MAX_ATTRIBUTES = 40

type JsonObject = dict[str, Any]
type SpecValue = str | list[SpecValue] | dict[str, SpecValue] | None


class Command(BaseModel):
    """The body of a request. Each operation reads the fields that it needs."""

    spec: str = ""
    revision: str = ""
    text: str = ""
    changes: list[tuple[tuple[str | int, ...], SpecValue]] = []
    paths: list[tuple[str | int, ...]] = []
    files: list[str] = []
    source: dict[str, JsonValue] = {}
    table: str = ""
    step: Literal["undo", "redo"] = "undo"


class StudioService:
    """Serves the specs of `workspace`, of which `initial_spec` is opened first, if it is set."""

    def __init__(self, workspace: Workspace, initial_spec: str | None = None) -> None:
        self.workspace, self._initial_spec = workspace, initial_spec
        self._cache = MemoryCache(_CACHE_BYTES)
        self._sessions: dict[str, tuple[SpecSession, RunController]] = {}
        self._check_cancels: dict[str, Event] = {}
        self._lock = Lock()

    def get_runs(self, name: str) -> RunController:
        """Return the run controller of the spec `name`."""
        return self._open_spec(name)[1]

    def cancel_all(self) -> None:
        """Stop all runs and checks."""
        for _, runs in list(self._sessions.values()):
            runs.cancel_run()
        for cancel in list(self._check_cancels.values()):
            cancel.set()

    def get_schema(self, command: Command) -> JsonObject:
        """Return the schema from which the page builds its forms."""
        return build_form_schema()

    def list_files(self, command: Command) -> JsonObject:
        """Return the specs and data files of the workspace."""
        return {
            "directory": self.workspace.root.name,
            "specs": self._list_specs(),
            "files": list(self.workspace.list_data_files().items()),
            "maxUploadBytes": MAX_UPLOAD_BYTES,
        }

    def get_state(self, command: Command) -> JsonObject:
        """Return the state of the run, and that of the spec unless it is still at `revision`."""
        session, runs = self._open_spec(command.spec)
        is_current = session.read_revision() == command.revision
        stamps = []
        for name in command.files:
            with suppress(MrbfaError, OSError):
                status = self.workspace.resolve_path(name).stat()
                stamps.append(f"{status.st_mtime_ns}-{status.st_size}")
        spec_state = None if is_current else session.describe_state()
        return {"spec": spec_state, "run": runs.describe_run(), "dataStamp": " ".join(stamps)}

    def save_text(self, command: Command) -> JsonObject:
        """Replace the spec by `text`."""
        (session := self._get_session(command)).replace_text(command.revision, command.text)
        return session.describe_state()

    def save_copy(self, command: Command) -> JsonObject:
        """Save `text` as a new spec beside `spec`, which is left as it is."""
        text = self._get_session(command).passwords.unmask_text(command.text)
        return self._create_spec(command.spec, text)

    def set_values(self, command: Command) -> JsonObject:
        """Apply `changes` to the spec."""
        (session := self._get_session(command)).set_values(command.revision, command.changes)
        return session.describe_state()

    def confirm_guesses(self, command: Command) -> JsonObject:
        """Remove the "guess" comments at `paths`."""
        (session := self._get_session(command)).confirm_guesses(command.revision, command.paths)
        return session.describe_state()

    def step_history(self, command: Command) -> JsonObject:
        """Undo or redo one change, according to `step`."""
        session = self._get_session(command)
        session.step_history(command.revision, command.step == "redo")
        return session.describe_state()

    def copy_example(self, command: Command) -> JsonObject:
        """Copy the example into the workspace."""
        return {"name": self.workspace.copy_example(), "cautions": []}

    def draft_spec(self, command: Command) -> JsonObject:
        """Draft a new spec from `files`."""
        draft = api.draft_spec(self._resolve_files(command.files), self.workspace.root)
        return self._create_spec(DEFAULT_SPEC_NAME, draft.text) | {"cautions": draft.cautions}

    def create_plain_spec(self, command: Command) -> JsonObject:
        """Create a spec with one table for each of `files`, and no guesses."""
        text = "version: 1\n"
        for name in command.files:
            text = set_value(text, ("tables", name.rpartition(".")[0] or name), {"file": name})
        return self._create_spec(DEFAULT_SPEC_NAME, text) | {"cautions": []}

    def add_files(self, command: Command) -> JsonObject:
        """Add the tables and relations of `files` to the spec."""
        session = self._get_session(command)
        # The spec's own files are drafted too, so that relations to its tables are found.
        inputs = api.list_inputs(session.path, root=self.workspace.root)[:-1]
        paths = [*filter(Path.is_file, inputs), *self._resolve_files(command.files)]
        draft = api.draft_spec(list(dict.fromkeys(paths)), self.workspace.root)
        session.merge_draft(command.revision, draft.text, command.files)
        return session.describe_state()

    def check_data(self, command: Command) -> JsonObject:
        """Read the spec's data, and return each source's summary or else the errors."""
        session, cancel = self._get_session(command), Event()
        self._check_cancels.get(command.spec, Event()).set()
        self._check_cancels[command.spec] = cancel
        try:
            root = self.workspace.root
            result = api.check(session.path, root=root, cache=self._cache, cancel=cancel)
        except MrbfaError as error:
            return {"problems": describe_problems(error.problems[:_MAX_PROBLEMS], self.workspace)}
        tables = {
            name: _describe_source(table, format_shape(table.context))
            for name, table in result.tables.items()
        }
        relations = {
            name: _describe_source(pairs, f"{pairs.context.ones:,} pairs")
            for name, pairs in result.relations.items()
        }
        return {"problems": [], "tables": tables, "relations": relations}

    def preview_source(self, command: Command) -> JsonObject:
        """Return the first rows and the column distributions of `source`."""
        source, root = self._unmask_source(command), self.workspace.root
        return asdict(api.preview_source(source, data=root, root=root))

    def list_sheets(self, command: Command) -> JsonObject:
        """Return the sheets of the first of `files`."""
        paths = self._resolve_files(command.files[:1])
        return {"sheets": [name for path in paths for name in api.list_sheets(path)]}

    def count_matches(self, command: Command) -> JsonObject:
        """Return how many names in each column of `source` the spec's `table` has."""
        table = get_value(self._get_session(command).read_data(), ("tables", command.table))
        source, root = self._unmask_source(command), self.workspace.root
        matches = api.count_matching_names(source, table or {}, data=root, root=root)
        return {"columns": [asdict(match) for match in matches]}

    def start_run(self, command: Command) -> JsonObject:
        """Start a run of the saved spec."""
        (runs := self.get_runs(command.spec)).start_run()
        return runs.describe_run()

    def cancel_run(self, command: Command) -> JsonObject:
        """Cancel the current run."""
        (runs := self.get_runs(command.spec)).cancel_run()
        return runs.describe_run()

    def get_results(self, command: Command) -> JsonObject:
        """Return the factors of the latest output, and what changed."""
        return self.get_runs(command.spec).describe_results()

    def _list_specs(self) -> list[str]:
        # A spec that is open stays listed while its text is broken.
        known = filter(None, [self._initial_spec, *self.workspace.list_specs(), *self._sessions])
        return [name for name in dict.fromkeys(known) if (self.workspace.root / name).is_file()]

    def _open_spec(self, name: str) -> tuple[SpecSession, RunController]:
        with self._lock:
            if name not in self._sessions:
                if name not in self._list_specs():
                    raise make_error("unknown_spec", f"The directory has no spec '{name}'.")
                session = SpecSession(self.workspace, name)
                self._sessions[name] = session, RunController(session, self._cache)
            return self._sessions[name]

    def _get_session(self, command: Command) -> SpecSession:
        return self._open_spec(command.spec)[0]

    def _create_spec(self, name: str, text: str) -> JsonObject:
        name = self.workspace.create_file(name, text.encode())
        session = SpecSession(self.workspace, name)
        self._sessions.setdefault(name, (session, RunController(session, self._cache)))
        return {"name": name}

    def _resolve_files(self, names: list[str]) -> list[Path]:
        return [self.workspace.resolve_path(name) for name in names]

    def _unmask_source(self, command: Command) -> Any:
        return self._get_session(command).passwords.unmask_data(command.source)


def _describe_source(source: LoadedSource, size: str) -> JsonObject:
    notes, warnings = [], list(format_diagnostics(source.ledger.diagnostics))
    for entry in source.ledger.entries:
        # After the first line, these are about rows and names that were not used.
        dropped = describe_ledger_entry(replace(entry, missing={}, bins=()))[1:]
        notes += [line for line in describe_ledger_entry(entry) if line not in dropped]
        warnings += [f"{entry.title}: {line}" for line in dropped]
    return {
        "size": size,
        "attributes": source.context.get_labels("attribute")[:_MAX_ATTRIBUTES],
        "attributeCount": len(source.context.attributes),
        "notes": notes,
        "warnings": warnings,
    }
