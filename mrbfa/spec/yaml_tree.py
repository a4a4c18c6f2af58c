"""YAML as a tree that keeps every value as typed, and its position.

`yaml.safe_load` would turn `no` into False and `010` into 8, and drop a repeated key.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from mrbfa.core.errors import KeyPath, MrbfaError, Problem

MAX_DEPTH = 40
MAX_VALUES = 500_000  # once aliases are expanded

Position = tuple[int, int]  # line and column, from 1

_QUOTE_ADVICE = "Put the text in quotes."
# A keyword of PyYAML's error text -> our message
_SYNTAX_MESSAGES = {
    "'\\t'": "YAML does not allow tabs in indentation. Use spaces.",
    "'`'": "A YAML value cannot start with `. Remove the lines of ``` around a pasted example.",
    "mapping values are not": "Unexpected colon. Put text that contains a colon in quotes, and "
    "indent keys of one level equally.",
    "escape": "Invalid backslash escape in double quotes. Use single quotes, or / in paths.",
    "quoted scalar": "A quote is never closed. Add the closing quote.",
    "flow sequence": "A list is not closed, or contains : or ?. Close it with ], and put such "
    "text in quotes.",
    "flow mapping": "Braces are not closed, or lack a comma. Close them with }, and put text that "
    "contains : or { in quotes.",
    "expected ':'": "Expected `key: value`. Add the colon, and a space after it.",
    "<block end>": "The indentation does not match the lines above. Indent keys of one level "
    "equally, and put text that contains quotes wholly in other quotes.",
}


@dataclass(frozen=True)
class YamlNode:
    """A scalar, list, mapping or null. A position of None means that `--set` gave it."""

    value: str | list[YamlNode] | dict[str, YamlNode] | None
    position: Position | None = None
    key_position: Position | None = None
    size: int = 1
    height: int = 1

    def to_plain_data(self) -> Any:
        """Return the tree as dicts, lists, strings and None."""
        if isinstance(self.value, dict):
            return {key: child.to_plain_data() for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.to_plain_data() for child in self.value]
        return self.value

    def get_child(self, key: str | int) -> YamlNode | None:
        """Return the node under the mapping key or list index `key`, or None."""
        if isinstance(self.value, dict):
            return self.value.get(str(key))
        if isinstance(self.value, list) and str(key).isdecimal() and int(key) < len(self.value):
            return self.value[int(key)]
        return None

    def find_node(self, path: KeyPath) -> tuple[YamlNode, bool]:
        """Return the node at `path` and True, or else its nearest ancestor and False."""
        if path and (child := self.get_child(path[0])):
            return child.find_node(path[1:])
        return self, not path


def parse_yaml(text: str) -> YamlNode:
    """Return the root node of the YAML document `text`.

    Raises:
        MrbfaError: With a line and a column. The caller adds the file name.
    """
    builder = _TreeBuilder(yaml.parse(text, Loader=yaml.BaseLoader))
    try:
        root = builder.build_document()
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        column = error.position - text.rfind("\n", 0, error.position)
        character = ascii(text[error.position])
        message = f"Invalid character {character}. Remove it, or save the spec as plain text."
        raise _make_yaml_error(message, (line, column)) from None
    except yaml.MarkedYAMLError as error:
        raise _translate_syntax_error(error) from None
    except MrbfaError:
        raise
    except ValueError, OverflowError:  # an escape such as "\U99999999"
        raise _make_yaml_error(_SYNTAX_MESSAGES["escape"], builder.last_position) from None
    if builder.problems:
        raise MrbfaError(*builder.problems)
    return root


def _translate_syntax_error(error: yaml.MarkedYAMLError) -> MrbfaError:
    description = f"{error.context} {error.problem}"
    keyword = next((keyword for keyword in _SYNTAX_MESSAGES if keyword in description), None)
    # An unclosed construct is reported where it starts.
    is_unclosed = keyword in ("quoted scalar", "flow sequence", "flow mapping", "expected ':'")
    mark = error.context_mark if is_unclosed else error.problem_mark
    message = (
        _SYNTAX_MESSAGES[keyword] if keyword else f"Invalid YAML: {error.problem}. {_QUOTE_ADVICE}"
    )
    return _make_yaml_error(message, _get_position(mark))


def _get_position(mark: Any) -> Position:
    return (mark.line + 1, mark.column + 1) if mark else (1, 1)


def _make_problem(code: str, message: str, position: Position | None) -> Problem:
    line, column = position or (1, 1)
    return Problem(code, message, line=line, column=column)


def _make_yaml_error(
    message: str, position: Position | None, code: str = "invalid_yaml"
) -> MrbfaError:
    return MrbfaError(_make_problem(code, message, position))


@dataclass
class _TreeBuilder:
    events: Iterator[Any]
    anchors: dict[str, YamlNode] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    last_position: Position = (1, 1)

    def build_document(self) -> YamlNode:
        events = (event for event in self.events if isinstance(event, yaml.NodeEvent))
        roots = [root for event in events if (root := self._build_node(event, 0)).value is not None]
        if len(roots) > 1:
            message = "The spec has a second document. Remove the `---` before it."
            raise _make_yaml_error(message, roots[1].position)
        return roots[0] if roots else YamlNode(None, (1, 1))

    def _build_node(self, event: Any, depth: int) -> YamlNode:
        self.last_position = position = _get_position(event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                message = f"`*{event.anchor}` has no anchor `&{event.anchor}` above it."
                raise _make_yaml_error(f"{message} {_QUOTE_ADVICE}", position)
            return self.anchors[event.anchor]
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise _make_yaml_error(f"A leading ! starts a YAML tag. {_QUOTE_ADVICE}", position)
        if isinstance(event, yaml.ScalarEvent):
            is_null = not (event.value or event.style)
            node = YamlNode(None if is_null else _join_surrogates(event.value, position), position)
        else:
            node = self._build_collection(event, depth, position)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def _build_collection(self, start_event: Any, depth: int, position: Position) -> YamlNode:
        children, size, height = [], 1, 1
        for event in self.events:
            if isinstance(event, yaml.CollectionEndEvent):
                break
            if depth < MAX_DEPTH:
                children.append(child := self._build_node(event, depth + 1))
                size, height = size + child.size, max(height, child.height + 1)
            if depth + height > MAX_DEPTH:
                message = f"The spec is nested past the limit of {MAX_DEPTH} levels. Flatten it."
                raise _make_yaml_error(message, position, "spec_too_large")
            if size > MAX_VALUES:
                message = (
                    f"With its aliases expanded, the spec exceeds the limit of {MAX_VALUES:,} "
                    "values. Move the data into files."
                )
                raise _make_yaml_error(message, position, "spec_too_large")
        is_list = isinstance(start_event, yaml.SequenceStartEvent)
        value = children if is_list else self._build_mapping(children)
        return YamlNode(value, position, None, size, height)

    def _build_mapping(self, children: list[YamlNode]) -> dict[str, YamlNode]:
        mapping: dict[str, YamlNode] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                message = f"A key must be text. {_QUOTE_ADVICE}"
                self.problems.append(_make_problem("invalid_yaml", message, key.position))
            elif key.value in mapping:
                line, _ = mapping[key.value].key_position or (1, 1)
                message = f"Key '{key.value}' is already set on line {line}. Remove or rename one."
                self.problems.append(_make_problem("duplicate_key", message, key.position))
            else:
                mapping[key.value] = replace(value, key_position=key.position)
        if (merge := mapping.pop("<<", None)) is None:
            return mapping
        merged: dict[str, YamlNode] = {}
        for base in merge.value if isinstance(merge.value, list) else [merge]:
            if isinstance(base.value, dict):
                merged |= {key: node for key, node in base.value.items() if key not in merged}
            else:
                message = "`<<` copies keys. Give it an alias of a mapping, such as `*common`."
                self.problems.append(_make_problem("invalid_yaml", message, merge.key_position))
        return merged | mapping


def _join_surrogates(value: str, position: Position) -> str:
    """JSON escapes rare characters as surrogate pairs, which PyYAML does not combine."""
    try:
        return value.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise _make_yaml_error(_SYNTAX_MESSAGES["escape"], position) from None
