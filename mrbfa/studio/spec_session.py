"""One spec file being edited: its revisions, its undo history and its passwords."""

from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from secrets import token_bytes
from threading import RLock
from typing import Any

from mrbfa.core.errors import KeyPath, MrbfaError, Problem, make_error
from mrbfa.spec.editing import add_guesses, get_value, list_guesses, remove_guesses, set_value
from mrbfa.spec.loading import MAX_SPEC_BYTES, parse_spec, read_spec_text
from mrbfa.spec.yaml_tree import YamlNode, parse_yaml
from mrbfa.studio.passwords import PasswordMask
from mrbfa.studio.workspace import Workspace

_MAX_UNDO_STEPS = 200


class SpecSession:
    """Reads and edits the spec `name` in `workspace`. The file on disk is always the truth."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.workspace, self.name = workspace, name
        self.passwords = PasswordMask()
        self._lock = RLock()
        self._revision_key = token_bytes(16)  # an unkeyed hash would let a password be guessed
        self._content: bytes | None = None
        self._text = ""
        self._undo_texts: list[str] = []
        self._redo_texts: list[str] = []

    @property
    def path(self) -> Path:
        """The spec's path, checked anew, since a link can be retargeted."""
        return self.workspace.resolve_path(self.name)

    def read_revision(self) -> str:
        """Read the file again, and return an identifier of its content."""
        with self._lock:
            with self.path.open("rb") as stream:
                content = stream.read(MAX_SPEC_BYTES + 1)
            if content != self._content:
                self._text = read_spec_text(self.path).replace("\r\n", "\n")
                self._content = content
                # Undoing past an outside edit would overwrite it.
                self._undo_texts, self._redo_texts = [], []
            return blake2b(content, key=self._revision_key, digest_size=12).hexdigest()

    def read_data(self) -> Any:
        """Return the spec as plain data, with its passwords."""
        with self._lock:
            self.read_revision()
            return parse_yaml(self._text).to_plain_data()

    def describe_state(self) -> dict[str, Any]:
        """Return the text, data, guesses and errors of the spec, with no password."""
        with self._lock:
            state: dict[str, Any] = {"revision": self.read_revision(), "data": None, "guesses": []}
            text = self.passwords.mask_text(self._text)
            with suppress(MrbfaError):
                tree = parse_yaml(self._text)
                state["data"] = self.passwords.mask_data(tree.to_plain_data())
                state["sourceLines"] = self.passwords.mask_data(_list_source_lines(tree))
                parse_yaml(text)  # a placeholder may have replaced a closing brace
                guesses = list_guesses(text).items()
                state["guesses"] = [{"path": path, "text": reason} for path, reason in guesses]
            return state | {
                "text": text,
                "problems": describe_problems(self._find_problems(self._text), self.workspace),
                "canUndo": bool(self._undo_texts),
                "canRedo": bool(self._redo_texts),
            }

    def replace_text(self, revision: str, text: str) -> None:
        """Save `text`, which was edited from `revision`."""
        self.update_text(revision, lambda _: self.passwords.unmask_text(text))

    def set_values(self, revision: str, changes: list[tuple[KeyPath, Any]]) -> None:
        """Save `changes` to `revision` as one step. Each is a path and a value, or None to remove.

        Sibling keys that the changes leave without effect are removed too.
        """

        def apply_changes(text: str) -> str:
            known_keys = {problem.key for problem in self._find_problems(text)}
            for path, value in changes:
                text = set_value(text, path, self.passwords.unmask_data(value))
            paths = [path for path, _ in changes]
            # Clearing `file` must not remove the keys that the next file will need.
            parents = {path[:-1] for path in paths if path[-1:] not in (("file",), ("database",))}
            for problem in self._find_problems(text):
                is_new = problem.key not in known_keys and problem.key not in paths
                if problem.code == "unused_key" and is_new and problem.key[:-1] in parents:
                    text = set_value(text, problem.key, None)
            return text

        self.update_text(revision, apply_changes)

    def confirm_guesses(self, revision: str, paths: list[KeyPath]) -> None:
        """Remove the "guess" comments at `paths` from `revision`."""
        self.update_text(revision, lambda text: remove_guesses(text, paths))

    def merge_draft(self, revision: str, draft: str, new_files: list[str]) -> None:
        """Add to `revision` the tables and relations of the spec `draft` that read `new_files`."""
        self.update_text(revision, lambda text: _merge_draft(text, draft, new_files))

    def step_history(self, revision: str, is_redo: bool) -> None:
        """Undo the step that led to `revision`, or redo the next one if `is_redo`."""
        with self._lock:
            self._check_revision(revision)
            source, target = (self._undo_texts, self._redo_texts)[:: -1 if is_redo else 1]
            if source:
                current = self._text
                self._write_text(source[-1])
                source.pop()
                target.append(current)

    def update_text(self, revision: str, transform: Callable[[str], str]) -> None:
        """Save `transform(text)` as one undoable step.

        Raises:
            MrbfaError: With the code `edit_conflict`, if the file no longer is at `revision`.
        """
        with self._lock:
            self._check_revision(revision)
            if (text := transform(previous := self._text)) != previous:
                self._check_revision(revision)
                self._write_text(text)
                self._undo_texts = [*self._undo_texts, previous][-_MAX_UNDO_STEPS:]
                self._redo_texts = []

    def _check_revision(self, revision: str) -> None:
        if self.read_revision() != revision:
            message = f"'{self.name}' was changed outside this page, so your change was not saved."
            raise make_error("edit_conflict", message)

    def _write_text(self, text: str) -> None:
        old_content = self._content or b""
        content = BOM_UTF8 if old_content.startswith(BOM_UTF8) else b""
        content += text.replace("\n", "\r\n" if b"\r\n" in old_content else "\n").encode()
        if len(content) > MAX_SPEC_BYTES:
            message = f"The spec exceeds the limit of {MAX_SPEC_BYTES:,} bytes, and is not saved."
            raise make_error("spec_too_large", message)
        self.workspace.replace_file(self.name, content)
        self._content, self._text = content, text

    def _find_problems(self, text: str) -> tuple[Problem, ...]:
        try:
            parse_spec(text, self.name)
        except MrbfaError as error:
            return error.problems
        return ()


def describe_problems(problems: tuple[Problem, ...], workspace: Workspace) -> list[dict[str, Any]]:
    """Return `problems` as JSON data, with paths relative to `workspace` and no quoted line."""
    prefix = str(workspace.root / "_")[:-1]
    return [
        {
            "code": problem.code,
            "message": problem.message.replace(prefix, ""),
            "file": problem.file and problem.file.removeprefix(prefix),
            "line": problem.line,
            "path": problem.key,
        }
        for problem in problems
    ]


def _merge_draft(text: str, draft: str, new_files: list[str]) -> str:
    data, drafted = parse_yaml(text).to_plain_data(), parse_yaml(draft).to_plain_data()
    additions: dict[KeyPath, Any] = {
        (section, name): source
        for section in ("tables", "relations")
        for name, source in drafted.get(section, {}).items()
        if (source.get("file") or source.get("database")) in new_files
    }
    for path, relation in list(additions.items()):
        if path[0] == "relations":
            for table in (("tables", relation["from"]), ("tables", relation["to"])):
                additions[table] = get_value(drafted, table)
            additions["link",] = drafted.get("link")
    additions = {path: item for path, item in additions.items() if get_value(data, path) is None}
    if not additions:
        message = "The files add no table or relation with a new name. Start a new analysis."
        raise make_error("nothing_to_add", message)
    for path, value in additions.items():
        text = set_value(text, path, value)
    guesses = list_guesses(draft).items()
    return add_guesses(
        text, {path: reason for path, reason in guesses if {path[:1], path[:2]} & additions.keys()}
    )


def _list_source_lines(tree: YamlNode) -> dict[str, dict[str, int]]:
    return {
        section: {name: (child.key_position or (1, 1))[0] for name, child in node.value.items()}
        for section in ("tables", "relations")
        if (node := tree.get_child(section)) and isinstance(node.value, dict)
    }
