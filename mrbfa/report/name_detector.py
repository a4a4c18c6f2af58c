"""Detection of object names in text. A text that holds one is withheld whole, never edited."""

import re
import unicodedata
from collections.abc import Iterable

MAX_NAME_TOKENS = 40  # a longer name is detected only as a whole text
MAX_PLAIN_NUMBER_DIGITS = 3  # `kids=2` does not name the object with the id 2

# Thai, Lao, Myanmar, Khmer, kana, CJK and Hangul join a name to its neighbours with no space.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"
_TOKEN = re.compile(rf"\d+|[^\W\d_{_UNSPACED}]+|\S")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ACCENT = re.compile("[\u0300-\u036f]")


class NameDetector:
    """Finds any of `names` in a text, whatever its letter case, accents and spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._keys = set(map(_make_key, names)) - {""}

    def is_name(self, text: str) -> bool:
        """Return True if the whole of `text` is a name."""
        return _make_key(text) in self._keys

    def contains_name(self, text: str) -> bool:
        """Return True if `text`, or a run of its tokens, is a name other than a short number."""
        decomposed = _CAMEL_CASE_BOUNDARY.sub(" ", _remove_accents(text))
        tokens = _TOKEN.findall(decomposed.replace("_", " ").casefold())
        for start in range(len(tokens)):
            key = ""
            for token in tokens[start : start + MAX_NAME_TOKENS]:
                key += token
                if key in self._keys and not _is_plain_number(key):
                    return True
        return len(tokens) > MAX_NAME_TOKENS and self.is_name(text)


def _make_key(name: str) -> str:
    return "".join(_remove_accents(name).replace("_", " ").casefold().split())


def _remove_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def _is_plain_number(key: str) -> bool:
    return key.isdigit() and len(key) <= MAX_PLAIN_NUMBER_DIGITS
