"""Placeholders that stand for a spec's passwords on the page."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import Any

import yaml

from mrbfa.core.errors import make_error
from mrbfa.core.redaction import find_password_spans

_PLACEHOLDER = re.compile(r"hidden-password-(\d{1,6})")
_NOT_SECRET = re.compile(r"(\$\{\w+\}[\"'},\]]*)?")
_PASSWORD_KEY = re.compile(r"""(?i)\b(?:password|passwd|pwd)["']?[ \t]*:[ \t]+(\S.*)""")


class PasswordMask:
    """Replaces passwords by numbered placeholders, and restores them when an edit comes back."""

    def __init__(self) -> None:
        self._passwords: list[str] = []

    def mask_text(self, text: str) -> str:
        """Return the YAML `text` with a placeholder for each password."""
        return self._replace_spans(text, _find_yaml_spans(text))

    def mask_data(self, data: Any, key: str = "") -> Any:
        """Return the plain `data`, found under `key`, with a placeholder for each password."""
        if isinstance(data, dict):
            return {self.mask_data(name): self.mask_data(data[name], name) for name in data}
        if isinstance(data, list):
            return [self.mask_data(item) for item in data]
        if isinstance(data, str):
            is_password = _PASSWORD_KEY.match(f"{key}: {data}") and not data.startswith("{")
            spans = [(0, len(data))] if is_password else find_password_spans(data)
            return self._replace_spans(data, spans)
        return data

    def unmask_text(self, text: str) -> str:
        """Return `text` with the password for each placeholder.

        Raises:
            MrbfaError: If a placeholder has moved to where its password would be displayed.
        """
        restored, positions, offset = "", [], 0
        for match in _PLACEHOLDER.finditer(text):
            if not 0 < int(match[1]) <= len(self._passwords):
                message = (
                    f"The placeholder '{match[0]}' is unknown. Type the password in its place."
                )
                raise make_error("misplaced_password", message)
            restored += text[offset : match.start()]
            password, offset = self._passwords[int(match[1]) - 1], match.end()
            positions.append((match[0], len(restored), len(restored) + len(password)))
            restored += password
        restored += text[offset:]
        spans = _find_yaml_spans(restored) if positions else []
        for placeholder, start, end in positions:
            if not any(low <= start and end <= high for low, high in spans):
                message = (
                    f"The change is not saved, since '{placeholder}' no longer stands where a "
                    "password belongs. Complete the database address, or delete that placeholder."
                )
                raise make_error("misplaced_password", message)
        return restored

    def unmask_data(self, data: Any) -> Any:
        """Return the plain `data` with `unmask_text` applied to each string."""
        if isinstance(data, dict):
            return {self.unmask_text(key): self.unmask_data(item) for key, item in data.items()}
        if isinstance(data, list):
            return [self.unmask_data(item) for item in data]
        return self.unmask_text(data) if isinstance(data, str) else data

    def _replace_spans(self, text: str, spans: list[tuple[int, int]]) -> str:
        for start, end in reversed(spans):
            if not _NOT_SECRET.fullmatch(password := text[start:end]):
                if password not in self._passwords:
                    self._passwords.append(password)
                number = self._passwords.index(password) + 1
                text = f"{text[:start]}hidden-password-{number}{text[end:]}"
        return text


def _find_yaml_spans(text: str) -> list[tuple[int, int]]:
    # Searching each scalar by itself keeps a closing quote or brace out of its password.
    cuts = [0, len(text)]
    with suppress(yaml.YAMLError, ValueError, OverflowError):
        events: list[Any] = list(yaml.parse(text, Loader=yaml.BaseLoader))
        for event in events:
            if find_password_spans(getattr(event, "value", "")):
                cuts.append(event.end_mark.index - (event.style in ("'", '"')))
    spans = [match.span(1) for match in _PASSWORD_KEY.finditer(text)]
    for low, high in pairwise(sorted(cuts)):
        spans += [(low + start, low + end) for start, end in find_password_spans(text[low:high])]
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(merged.pop()[1], end)
        merged.append((start, end))
    return merged
