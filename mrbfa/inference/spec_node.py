"""A mapping in a drafted spec, with its comments."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(eq=False)
class SpecNode:
    """A block-style YAML mapping.

    Attributes:
        entries: Each key's value: plain data, a SpecNode or a list of SpecNodes.
        comments: The comment on each key.
        notes: Comments below the last key.
        warnings: The reasons of the guesses that drop rows or ids. The command prints them.
    """

    entries: dict[str, Any] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add_guess(self, key: str, value: Any, reason: str) -> Self:
        """Set `key` to `value`, with `reason` in a "guess" comment, and return this node."""
        self.entries[key] = value
        self.comments[key] = f"guess: {reason}"
        return self

    def add_lossy_guess(self, key: str, value: Any, reason: str) -> None:
        """Call `add_guess(key, value, reason)`, and also record `reason` as a warning."""
        self.add_guess(key, value, reason).warnings.append(reason)

    def merge_node(self, other: SpecNode) -> None:
        """Append the entries, comments, notes and warnings of `other`."""
        self.entries |= other.entries
        self.comments |= other.comments
        self.notes += other.notes
        self.warnings += other.warnings

    def copy_entries(self) -> SpecNode:
        """Return a deep copy without the notes and warnings, which users should see once."""
        return SpecNode(deepcopy(self.entries), dict(self.comments))

    def ensure_child(self, key: str) -> SpecNode:
        """Return the node under `key`, which is created if absent."""
        child: SpecNode = self.entries.setdefault(key, SpecNode())
        return child

    def get_child_entries(self, key: str) -> dict[str, Any]:
        """Return the entries of the node under `key`, or an empty dict if it is absent."""
        return self.entries[key].entries if key in self.entries else {}

    def to_dict(self) -> dict[str, Any]:
        """Return the entries as plain data, without comments."""
        return {key: _to_plain_data(value) for key, value in self.entries.items()}


def _to_plain_data(value: Any) -> Any:
    if isinstance(value, SpecNode):
        return value.to_dict()
    return list(map(_to_plain_data, value)) if isinstance(value, list) else value
