"""Integers and index sets as compact text, which assets/model.js decodes."""

from base64 import b64encode
from itertools import pairwise
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mrbfa.core.sparse import get_row

_ALPHABET = np.frombuffer(f"{ascii_uppercase}{ascii_lowercase}{digits}+/".encode(), np.uint8)
_VALUE_BITS = 5  # of a character's six; the sixth is the continuation bit
_LENGTH_LIMITS = 1 << (_VALUE_BITS * np.arange(1, 7, dtype=np.int32))

type IntegerArray = NDArray[np.integer]


def encode_json(value: object) -> Markup:
    """Return `value` as compact JSON that is safe inside a script element."""
    return htmlsafe_json_dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def measure_json(value: object) -> int:
    """Return the number of bytes in `encode_json(value)`."""
    return len(encode_json(value).encode())


def encode_sets(sets: csr_array) -> list[str]:
    """Return each row of `sets` as the gaps between its indices or, if shorter, as a bitmap."""
    gaps = np.diff(sets.indices, prepend=0)
    row_starts = sets.indptr[:-1][np.diff(sets.indptr) > 0]
    gaps[row_starts] = sets.indices[row_starts]
    texts = encode_integer_rows(gaps, sets.indptr)
    for row, text in enumerate(texts):
        if len(text) > sets.shape[1] / 6 + 5:
            bits = np.zeros(sets.shape[1], bool)
            bits[get_row(sets, row)[0]] = True
            texts[row] = "=" + b64encode(np.packbits(bits).tobytes()).decode()
    return texts


def encode_set(indices: IntegerArray) -> str:
    """Return the gaps between the ascending `indices` as varints."""
    return encode_integers(np.diff(indices, prepend=0))


def encode_integers(values: IntegerArray) -> str:
    """Return the non-negative `values`, each below 2**31, as varints."""
    if values.max(initial=0) < _LENGTH_LIMITS[0]:  # as in most of the many short lists
        return _ALPHABET[values].tobytes().decode()
    return encode_integer_rows(values, np.array([0, len(values)]))[0]


def encode_integer_rows(values: IntegerArray, indptr: IntegerArray) -> list[str]:
    """Return each `values[indptr[i]:indptr[i + 1]]` as varints, lowest five bits first."""
    remainders = values.astype(np.int32)
    lengths = _LENGTH_LIMITS.searchsorted(remainders, side="right") + 1
    starts = np.concatenate([[0], np.cumsum(lengths)])
    codes, offsets = np.empty(starts[-1], np.uint8), starts[:-1]
    while len(remainders):
        remainders, low_bits = np.divmod(remainders, 1 << _VALUE_BITS)
        codes[offsets] = low_bits | (remainders > 0) << _VALUE_BITS
        remainders, offsets = remainders[remainders > 0], offsets[remainders > 0] + 1
    text = _ALPHABET[codes].tobytes().decode()
    return [text[start:stop] for start, stop in pairwise(starts[indptr].tolist())]
