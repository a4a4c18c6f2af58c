"""Edits to the text of a spec that leave every other character as it is.

Loading and dumping would normalize quotes, spacing and values such as `010`. So an edit replaces
only the affected span, which PyYAML's parser locates. Values are strings, lists and dicts.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

from mrbfa.core.errors import KeyPath, MrbfaError, make_error
from mrbfa.spec.yaml_tree import parse_yaml

_PLAIN_SCALAR = re.compile(r"(?:\w|[-.]+[\w/])(?:[\w./=<>+()' -]*[\w./=<>+()'-])?")
_INLINE_GUESS = re.compile(r"[ \t]+# guess: (.*)")
_GUESS_ABOVE = re.compile(r"(?m)^ *# guess: (.*(?:\n *#   .*)*)\n\Z")
_MAX_COMMENT_LENGTH = 2000
_INDENT = "  "


@dataclass
class _Span:
    """A node's offsets in the text. A child of a mapping also has the span of its key."""

    start: int
    end: int
    column: int
    event: Any
    key: _Span | None = None
    children: dict[str | int, _Span] = field(default_factory=dict)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.event, yaml.MappingStartEvent)

    @property
    def is_sequence(self) -> bool:
        return isinstance(self.event, yaml.SequenceStartEvent)

    @property
    def is_block(self) -> bool:
        return (self.is_mapping or self.is_sequence) and not self.event.flow_style

    @property
    def entry_start(self) -> int:
        return (self.key or self).start


def set_value(text: str, path: KeyPath, value: Any) -> str:
    """Return the YAML `text` with `value` at `path`. A `value` of None removes the entry.

    Missing parents are created, and an index one past the end of a list appends.

    Raises:
        MrbfaError: If `text` is not valid YAML, or the edit needs more than a local change.
    """
    old = parse_yaml(text).to_plain_data()
    expected = _replace_data(old, path, value)
    edited = _update_node(text, (), old, expected)
    with suppress(MrbfaError):
        actual = parse_yaml(edited).to_plain_data()
        has_aliases = any(isinstance(item, yaml.AliasEvent) for item in yaml.parse(text))
        # An edit under an anchor also changes its aliases, as it would if it were typed.
        if actual == expected or (has_aliases and get_value(actual, path) == value):
            return edited
    message = f"Cannot change `{'.'.join(map(str, path))}` from a form. Edit the YAML instead."
    raise make_error("unsupported_edit", message)


def get_value(data: Any, path: KeyPath) -> Any:
    """Return the value at `path` in the dicts and lists of `data`, or None."""
    for key in path:
        if isinstance(data, list):
            data = dict(enumerate(data))
        data = data.get(key) if isinstance(data, dict) else None
    return data


def list_guesses(text: str) -> dict[KeyPath, str]:
    """Return the reason in each `# guess:` comment of the valid YAML `text`, by its key.

    Such a comment ends the line that the key starts, or stands directly above that line.
    """
    return {
        path: re.sub(r"\n *# +", " ", match[1])
        for path, node in _iterate_block_entries(text)
        if (match := _match_guess(text, node))
    }


def remove_guesses(text: str, paths: Collection[KeyPath]) -> str:
    """Return `text` without the `# guess:` comments of the keys at `paths`."""
    nodes = (node for path, node in _iterate_block_entries(text) if path in paths)
    spans = [match.span() for node in nodes if (match := _match_guess(text, node))]
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return text


def add_guesses(text: str, reasons: Mapping[KeyPath, str]) -> str:
    """Return `text` with a `# guess:` comment for each key path of `reasons`."""
    for path, node in reversed(list(_iterate_block_entries(text))):
        if path in reasons:
            offset = _find_line_end(text, _find_comment_start(text, node))
            text = f"{text[:offset]}  # guess: {reasons[path]}{text[offset:]}"
    return text


def _iterate_block_entries(text: str) -> Iterator[tuple[KeyPath, _Span]]:
    def visit_node(node: _Span, path: KeyPath) -> Iterator[tuple[KeyPath, _Span]]:
        for key, child in node.children.items() if node.is_block else ():
            if child.key:
                yield (*path, key), child
            yield from visit_node(child, (*path, key))

    root = _find_span(text, ())
    return visit_node(root, ()) if root else iter(())


def _find_comment_start(text: str, node: _Span) -> int:
    return _find_colon_end(text, node) if node.is_block else node.end


def _match_guess(text: str, node: _Span) -> re.Match[str] | None:
    inline = _INLINE_GUESS.match(text, _find_comment_start(text, node))
    return inline or _match_guess_above(text, node)


def _match_guess_above(text: str, node: _Span) -> re.Match[str] | None:
    line_start = text.rfind("\n", 0, node.entry_start) + 1
    return _GUESS_ABOVE.search(text, max(line_start - _MAX_COMMENT_LENGTH, 0), line_start)


def _replace_data(data: Any, path: KeyPath, value: Any) -> Any:
    if not path:
        return value
    key, child = path[0], _replace_data(get_value(data, path[:1]), path[1:], value)
    if isinstance(key, int):
        items = data if isinstance(data, list) else [] if data is None else [data]
        return [*items[:key], *([] if child is None else [child]), *items[key + 1 :]]
    if child is not None:
        return (data if isinstance(data, dict) else {}) | {key: child}
    return {name: data[name] for name in data if name != key} if isinstance(data, dict) else data


def _find_span(text: str, path: KeyPath) -> _Span | None:
    events: Iterator[Any] = yaml.parse(text, Loader=yaml.BaseLoader)

    def build_span(event: Any) -> _Span:
        start, end = event.start_mark.index, event.end_mark.index
        span = _Span(start, start + len(text[start:end].rstrip()), event.start_mark.column, event)
        if isinstance(event, yaml.CollectionStartEvent):
            while not isinstance(event := next(events), yaml.CollectionEndEvent):
                key = build_span(event) if span.is_mapping else None
                child = build_span(next(events) if key else event)
                child.key = key
                span.children[getattr(key.event, "value", "") if key else len(span.children)] = (
                    child
                )
                span.end = child.end
            end_event: Any = event
            span.end = span.end if span.is_block else end_event.end_mark.index
        return span

    node = next((build_span(item) for item in events if isinstance(item, yaml.NodeEvent)), None)
    for key in path:
        node = node.children.get(key) if node else None
    return node


def _update_node(text: str, path: KeyPath, old: Any, new: Any) -> str:
    if old == new:
        return text
    node = _find_span(text, path)
    if node is None:  # inherited through `<<`, or the document is empty
        return _insert_entry(text, path, new) if path else text + _format_block(new, "")[1:] + "\n"
    if node.is_mapping and isinstance(new, dict) and new:
        return _update_mapping(text, path, old, new)
    if node.is_sequence and isinstance(new, list) and new:
        return _update_sequence(text, path, old, new)
    start = _find_colon_end(text, node) if node.is_block and node.key else node.start
    if isinstance(new, dict) and old is None and new and len(path) == 1 and node.key:
        line_end = _find_line_end(text, node.end)
        return text[:line_end] + _format_block(new, _INDENT, depth=1) + text[line_end:]
    separator = " " if text[start - 1 : start] == ":" else ""
    return text[:start] + separator + _format_flow(new) + text[node.end :]


def _update_mapping(text: str, path: KeyPath, old: dict[str, Any], new: dict[str, Any]) -> str:
    added, removed = [key for key in new if key not in old], [key for key in old if key not in new]
    if len(added) == len(removed) == 1 and old[removed[0]] == new[added[0]]:
        node = _find_span(text, (*path, removed[0]))
        if node and node.key:
            text = text[: node.key.start] + _format_flow(added[0]) + text[node.key.end :]
            added, removed = [], []
    for key in added:
        text = _insert_entry(text, (*path, key), new[key])
    for key in removed:
        text = _delete_entry(text, (*path, key))
    for key in filter(old.__contains__, new):
        text = _update_node(text, (*path, key), old[key], new[key])
    return text


def _update_sequence(text: str, path: KeyPath, old: list[Any], new: list[Any]) -> str:
    old = old.copy()
    while len(old) > len(new):
        index = next((i for i, item in enumerate(new) if item != old[i]), len(new))
        del old[index]
        text = _delete_entry(text, (*path, index))
    for index, item in enumerate(new):
        if index < len(old):
            text = _update_node(text, (*path, index), old[index], item)
        else:
            text = _insert_entry(text, (*path, index), item)
    return text


def _insert_entry(text: str, path: KeyPath, value: Any) -> str:
    parent = _find_span(text, path[:-1])
    if parent is None:
        return text
    last = next(reversed(parent.children.values()), None)
    if last is None or not parent.is_block:
        entry = _format_flow({path[-1]: value} if parent.is_mapping else [value])[1:-1]
        offset = last.end if last else parent.end - 1
        return text[:offset] + (", " if last else "") + entry + text[offset:]
    if last.key:
        lines = _format_block({path[-1]: value}, " " * last.key.column, len(path) - 1)
    else:
        lines = f"\n{' ' * _find_dash_column(text, last)}- {_format_flow(value)}"
    offset = _find_line_end(text, last.end)
    return text[:offset] + lines + text[offset:]


def _delete_entry(text: str, path: KeyPath) -> str:
    parent, node = _find_span(text, path[:-1]), _find_span(text, path)
    if parent is None or node is None:
        return text
    siblings = list(parent.children.values())
    index = list(parent.children).index(path[-1])
    line_start = text.rfind("\n", 0, node.entry_start) + 1
    follows_dash = node.key and text[line_start : node.entry_start].strip()
    if parent.is_block and not follows_dash:
        guess = _match_guess_above(text, node)  # it would pass to the next key
        return (
            text[: guess.start() if guess else line_start]
            + text[_find_line_end(text, node.end) + 1 :]
        )
    if index + 1 < len(siblings):
        return text[: node.entry_start] + text[siblings[index + 1].entry_start :]
    return text[: siblings[index - 1].end if index else node.entry_start] + text[node.end :]


def _find_line_end(text: str, offset: int) -> int:
    return (text + "\n").index("\n", offset)


def _find_colon_end(text: str, node: _Span) -> int:
    return text.index(":", (node.key or node).end) + 1


def _find_dash_column(text: str, item: _Span) -> int:
    dash = text.rindex("-", 0, item.start)
    return dash - text.rfind("\n", 0, dash) - 1


def _format_block(mapping: dict[Any, Any], indent: str, depth: int = 0) -> str:
    """Return one line per entry, each after a newline. Tables and relations are blocks too."""
    lines = ""
    for key, value in mapping.items():
        lines += f"\n{indent}{_format_flow(key)}:"
        is_section = depth == 1 or key in ("tables", "relations", "columns", "names")
        if isinstance(value, dict) and value and is_section and depth < 3:
            lines += _format_block(value, indent + _INDENT, depth + 1)
        else:
            lines += f" {_format_flow(value)}"
    return lines


def _format_flow(value: Any) -> str:
    if isinstance(value, dict):
        entries = (f"{_format_flow(key)}: {_format_flow(item)}" for key, item in value.items())
        return f"{{{', '.join(entries)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_format_flow, value))}]"
    if value is None or _PLAIN_SCALAR.fullmatch(value):
        return value or ""
    return json.dumps(value, ensure_ascii=not value.isprintable())
