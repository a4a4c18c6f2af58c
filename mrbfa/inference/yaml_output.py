"""Conversion of a SpecNode tree to commented YAML, through ruamel.yaml."""

import io
import re
import sys
import textwrap
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from ruamel.yaml.tokens import CommentToken

from mrbfa.inference.spec_node import SpecNode

LINE_WIDTH = 100
MAX_KEY_LENGTH = 1000  # YAML allows 1,024 characters in a key without the `?` indicator

# ruamel.yaml quotes for YAML 1.2. Other strings are quoted for YAML 1.1 loaders too.
_PLAIN_STRING = re.compile(r"(?!(?i:[yn]|yes|no|on|off|true|false|null)\Z)[^\W\d_](?:[\w ./-]*\w)?")


def format_yaml(node: SpecNode, *, spaced_keys: tuple[str, ...] = ()) -> str:
    """Return `node` as YAML, with a blank line before each of `spaced_keys` and their children."""
    builder = _DocumentBuilder()
    document = builder.build_mapping(node, 0, spaced_keys)
    return "".join(builder.leading_lines) + _dump_document(document)


def format_comment(text: str, indent: int = 0) -> str:
    """Return `text` as wrapped comment lines that start at column `indent`."""
    prefix = " " * indent + "# "
    lines = textwrap.wrap(
        _replace_unprintable(text),
        LINE_WIDTH,
        initial_indent=prefix,
        subsequent_indent=f"{prefix}  ",
        break_on_hyphens=False,
    )
    return "".join(f"{line}\n" for line in lines)


class _DocumentBuilder:
    """Builds ruamel.yaml's tree, which stores each full-line comment on the preceding entry."""

    def __init__(self) -> None:
        self.leading_lines: list[str] = []
        self._last_entry: tuple[CommentedMap, str] | None = None

    def build_mapping(
        self, node: SpecNode, indent: int, spaced_keys: tuple[str, ...] = ()
    ) -> CommentedMap:
        mapping = CommentedMap()
        for index, (key, value) in enumerate(node.entries.items()):
            if index and key in spaced_keys:
                self._append_lines("\n")
            spaced_children = tuple(value.entries) if key in spaced_keys and not indent else ()
            self._add_entry(mapping, key, value, node.comments.get(key, ""), indent)
            self._add_children(mapping, key, value, indent, spaced_children)
        for note in node.notes:
            self._append_lines(format_comment(note, indent))
        return mapping

    def _add_entry(
        self, mapping: CommentedMap, key: str, value: Any, comment: str, indent: int
    ) -> None:
        key = _to_flow_style(key)
        mapping[key] = None if _is_block(value) else _to_flow_style(value)
        width = indent + len(_dump_document({key: mapping[key]}).rstrip()) if comment else 0
        inline_comment = f"# {_replace_unprintable(comment)}\n"
        if width + len(inline_comment) + 1 > LINE_WIDTH:
            self._append_lines(format_comment(comment, indent))
        elif comment:
            token = CommentToken(inline_comment, CommentMark(width + 2))
            mapping.ca.items[key] = [None, None, token, None]
        self._last_entry = mapping, key

    def _add_children(
        self, mapping: CommentedMap, key: str, value: Any, indent: int, spaced_keys: tuple[str, ...]
    ) -> None:
        if isinstance(value, SpecNode) and value.entries:
            mapping[key] = self.build_mapping(value, indent + 2, spaced_keys)
        elif _is_block(value):
            mapping[key] = CommentedSeq(self.build_mapping(item, indent + 4) for item in value)

    def _append_lines(self, text: str) -> None:
        if self._last_entry is None:
            self.leading_lines.append(text)
        elif text:
            mapping, key = self._last_entry
            empty = [None, None, CommentToken("\n", CommentMark(0)), None]
            mapping.ca.items.setdefault(key, empty)[2].value += text


def _dump_document(document: dict[str, Any]) -> str:
    yaml, stream = YAML(), io.StringIO()
    yaml.width = sys.maxsize
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.emitter.MAX_SIMPLE_KEY_LENGTH = MAX_KEY_LENGTH
    yaml.dump(document, stream)
    return stream.getvalue()


def _is_block(value: Any) -> bool:
    if isinstance(value, SpecNode):
        return bool(value.entries)
    return isinstance(value, list) and any(isinstance(item, SpecNode) for item in value)


def _to_flow_style(value: Any) -> Any:
    collection: CommentedMap | CommentedSeq
    match value:
        case SpecNode():
            return _to_flow_style(value.entries)
        case dict():
            collection = CommentedMap(tuple(map(_to_flow_style, item)) for item in value.items())
        case list() | tuple():
            collection = CommentedSeq(map(_to_flow_style, value))
        case str() if not _PLAIN_STRING.fullmatch(value):
            return DoubleQuotedScalarString(value)
        case _:
            return value
    collection.fa.set_flow_style()
    return collection


def _replace_unprintable(text: str) -> str:
    """A line break in a name must not end its comment."""
    return "".join(character if character.isprintable() else " " for character in text)
