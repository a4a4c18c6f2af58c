"""Loading a YAML file into a validated `Spec`, with each error located in that file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from mrbfa.core.encoding import decode_text
from mrbfa.core.errors import MrbfaError, Problem, make_error
from mrbfa.core.names import find_closest_match
from mrbfa.core.redaction import mask_passwords
from mrbfa.spec.model import Spec
from mrbfa.spec.overrides import apply_override
from mrbfa.spec.structure import validate_references, validate_structure
from mrbfa.spec.yaml_tree import YamlNode, parse_yaml

MAX_SPEC_BYTES = 1_000_000
_DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".sqlite", ".db")
_QUOTE_WIDTH = 160
_CURLY_QUOTE_PATTERN = re.compile(r"[^#]*[:,\[] *[“„‘]")
_SYNTAX_SPACE_PATTERN = re.compile(r"(?<![^\r\n:,-])[ \u00a0]+")


@dataclass(frozen=True)
class SpecFile:
    """A spec's file name, text and YAML tree, which give an error its position."""

    name: str
    text: str
    tree: YamlNode

    @contextmanager
    def attach_error_locations(self) -> Iterator[None]:
        """Give each spec error raised in the block its file, line and column."""
        try:
            yield
        except MrbfaError as error:
            problems = dict.fromkeys(map(self._locate_problem, error.problems))
            spec_problems = [problem for problem in problems if problem.file == self.name]
            spec_problems.sort(key=attrgetter("line", "column"))
            data_problems = (problem for problem in problems if problem.file != self.name)
            raise MrbfaError(*spec_problems, *data_problems) from None

    def _locate_problem(self, problem: Problem) -> Problem:
        if problem.file is not None:
            return problem
        message = mask_passwords(problem.message)
        position = (problem.line, problem.column or 1) if problem.line else None
        if position is None:
            node, is_exact = self.tree.find_node(problem.key)
            at_value = is_exact and isinstance(node.value, str) and not problem.at_key
            position = node.position if at_value else node.key_position or node.position
        if position is None:
            return replace(
                problem, message=message, file="--set " + ".".join(map(str, problem.key))
            )
        line, column = position
        quote = self._quote_line(line, column)
        if _CURLY_QUOTE_PATTERN.match(quote or ""):
            message += ' The line has curly quotes, which YAML reads as letters. Type " instead.'
        return replace(
            problem, message=message, file=self.name, line=line, column=column, quote=quote
        )

    def _quote_line(self, line: int, column: int) -> str | None:
        lines = re.split(r"\r\n|[\r\n\x85\u2028\u2029]", self.text)
        text = lines[line - 1].replace("\t", " ") if line <= len(lines) else ""
        # A `password` key is an error, but its value is still a password.
        masked = re.sub(r"(?i)\b(password\s*:\s*).+", r"\1***", mask_passwords(text))
        start = max(0, column - _QUOTE_WIDTH // 2) if len(masked) > _QUOTE_WIDTH else 0
        excerpt = masked[start : start + _QUOTE_WIDTH].rstrip()
        if not excerpt or masked[: column - 1] != text[: column - 1]:
            return excerpt or None
        return f"{excerpt}\n    {' ' * (column - 1 - start)}^"


def validate_spec(data: Any) -> Spec:
    """Return `data`, a dict or a `Spec`, as a spec whose keys and structure are all valid.

    Raises:
        MrbfaError: With every problem, each under its key path.
    """
    plain_data = data.model_dump(exclude_none=True) if isinstance(data, Spec) else data
    problems = list(validate_references(plain_data)) if isinstance(plain_data, dict) else []
    try:
        spec = Spec.parse(data)
    except MrbfaError as error:
        raise MrbfaError(*error.problems, *problems) from None
    if problems := problems or list(validate_structure(spec)):
        raise MrbfaError(*problems)
    return spec


def read_spec(path: Path, overrides: Sequence[str] = ()) -> tuple[Spec, SpecFile]:
    """Return `parse_spec` of the file at `path`, with its `a.b=value` `overrides`."""
    return parse_spec(read_spec_text(path), str(path), overrides)


def parse_spec(text: str, name: str, overrides: Sequence[str] = ()) -> tuple[Spec, SpecFile]:
    """Parse and validate a spec.

    Args:
        text: The YAML text.
        name: The file name that errors show.
        overrides: `a.b=value` settings that replace those of `text`.

    Returns:
        The spec, and the `SpecFile` that locates later errors in `text`.

    Raises:
        MrbfaError: With every problem, each at its line and column.
    """
    file = SpecFile(name, text, YamlNode(None))
    with file.attach_error_locations():
        tree = parse_yaml(text)
    for override in overrides:
        tree = apply_override(tree, override)
    file = replace(file, tree=tree)
    with file.attach_error_locations():
        if not isinstance(tree.value, dict):
            raise make_error(
                "not_a_spec",
                "The file is not a spec, which starts with `version: 1` and `tables:`. "
                "`mrbfa init` drafts one from your data files.",
            )
        return validate_spec(tree.to_plain_data()), file


def read_spec_text(path: Path) -> str:
    """Return the decoded text of the spec at `path`, or raise `MrbfaError`."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_SPEC_BYTES + 1)
    except OSError as error:
        candidates = (other.name for other in path.parent.glob("*.y*ml"))
        is_absent = isinstance(error, FileNotFoundError)
        closest = find_closest_match(path.name, candidates) if is_absent else None
        advice = f"Did you mean '{path.with_name(closest)}'?" if closest else "Name a YAML file."
        message = f"Cannot read the spec: {str(error.strerror).lower()}. {advice}"
        raise make_error("unreadable_spec", message, str(path)) from None
    if path.suffix.lower() in _DATA_SUFFIXES:
        message = f"The file is data, not a spec. Draft a spec with `mrbfa init {path.name}`."
        raise make_error("not_a_spec", message, str(path))
    if len(data) > MAX_SPEC_BYTES:
        message = (
            f"The spec is larger than the limit of {MAX_SPEC_BYTES:,} bytes. "
            "Keep data in files of its own, and name them with `file`."
        )
        raise make_error("spec_too_large", message, str(path))
    try:
        text, _ = decode_text(data)
    except UnicodeError:
        message = "Cannot decode the spec as text. Save it as UTF-8."
        raise make_error("invalid_encoding", message, str(path)) from None
    # Text that was copied from a web page has no-break spaces where YAML needs plain ones.
    return _SYNTAX_SPACE_PATTERN.sub(lambda match: " " * len(match[0]), text)
