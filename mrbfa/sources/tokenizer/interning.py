"""Dictionary encoding of spans of bytes, in an open-addressing hash table.

A text of up to 8 bytes is its own key, so that matching it reads nothing but its slot. It contains
no NUL, so equal keys and sizes mean equal texts. A longer text is keyed by a hash, and compared.
"""

import numpy as np
from numpy.typing import NDArray

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.context import Names
from mrbfa.core.jit import jit_inline, jit_kernel, jit_loop
from mrbfa.core.memory_access import load_word, prefetch
from mrbfa.sources.tokenizer.scanner import ByteArray

KeyArray = NDArray[np.uint64]

_KEY_BYTES = 8
_BLOCK_SIZE = 64
_MIN_CAPACITY = 16
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ALL_BITS = ~np.uint64(0)


class SpanInterner:
    """Numbers the distinct texts in spans of `data`, in order of first appearance."""

    def __init__(self, data: ByteArray) -> None:
        self._data = data
        self.count = 0
        self._starts, self._sizes = np.zeros(0, np.int64), np.zeros(0, np.int32)
        self._resize(_MIN_CAPACITY)

    def encode(self, starts: Int64Array, sizes: IndexArray) -> IndexArray:
        """Return the code of each text `data[starts[i] : starts[i] + sizes[i]]`."""
        codes, done = np.empty(len(starts), np.int32), 0
        while True:
            done, self.count = self._intern(starts, sizes, codes, done, self.count)
            if done == len(starts):
                return codes
            self._resize(4 * len(self._starts))

    def decode(self) -> Names:
        """Return the distinct texts, by code."""
        starts, sizes = self._starts[: self.count], self._sizes[: self.count]
        joined = np.zeros(int(sizes.sum()) + self.count, np.uint8)
        _join_spans(self._data, starts, sizes, joined)
        return tuple(str(joined.data, "utf-8").split("\0")[:-1])

    def _resize(self, capacity: int) -> None:
        starts, sizes = self._starts[: self.count], self._sizes[: self.count]
        self._starts, self._sizes = np.zeros(capacity, np.int64), np.zeros(capacity, np.int32)
        self._slots = np.zeros((2 * capacity, 2), np.uint64)  # a key; a size and a code plus one
        self._intern(starts, sizes, np.empty(self.count, np.int32), 0, 0)

    def _intern(
        self, starts: Int64Array, sizes: IndexArray, codes: IndexArray, done: int, count: int
    ) -> tuple[int, int]:
        table = self._slots, self._starts, self._sizes, np.empty(_BLOCK_SIZE, np.uint64)
        return _intern_spans(self._data, starts, sizes, codes, done, *table, count)


def encode_texts(texts: Names) -> IndexArray | None:
    """Number the distinct `texts` in order of first appearance. None if one contains a NUL."""
    data = np.frombuffer("\0".join((*texts, "")).encode(errors="surrogatepass"), np.uint8)
    ends = np.flatnonzero(data == 0)
    if len(ends) != len(texts):
        return None
    sizes = np.diff(ends, prepend=-1) - 1
    return SpanInterner(data).encode(ends - sizes, sizes.astype(np.int32))


@jit_loop
def _intern_spans(
    data: ByteArray,
    starts: Int64Array,
    sizes: IndexArray,
    codes: IndexArray,
    done: int,
    slots: KeyArray,
    text_starts: Int64Array,
    text_sizes: IndexArray,
    keys: KeyArray,
    count: int,
) -> tuple[int, int]:
    """Fill in `codes` from index `done` until the table is full. Return `done` and `count`."""
    mask = np.uint64(len(slots) - 1)
    for block in range(done, len(codes), _BLOCK_SIZE):
        stop = min(block + _BLOCK_SIZE, len(codes))
        for index in range(block, stop):
            key = keys[index - block] = _make_key(data, starts[index], sizes[index])
            prefetch(slots, 2 * np.int64(_hash_key(key) & mask))
        for index in range(block, stop):
            key, start, size = keys[index - block], starts[index], sizes[index]
            slot = _hash_key(key) & mask
            while slots[slot, 1]:
                entry = np.int64(slots[slot, 1])
                code = (entry & 0xFFFFFFFF) - 1
                if (slots[slot, 0] == key and entry >> 32 == size) and (
                    size <= _KEY_BYTES or _are_equal(data, start, text_starts[code], size)
                ):
                    break
                slot = (slot + np.uint64(1)) & mask
            else:
                if count == len(text_starts):
                    return index, count
                code, count = np.int64(count), count + 1
                slots[slot, 0], slots[slot, 1] = key, np.int64(size) << 32 | count
                text_starts[code], text_sizes[code] = start, size
            codes[index] = code
    return len(codes), count


@jit_inline
def _make_key(data: ByteArray, start: int, size: int) -> np.uint64:
    key = np.uint64(0)
    while size > _KEY_BYTES:
        key = (key ^ load_word(data, start)) * _MULTIPLIER
        key ^= key >> np.uint64(32)
        start, size = start + _KEY_BYTES, size - _KEY_BYTES
    return np.uint64(key ^ _load_bytes(data, start, size))


@jit_inline
def _load_bytes(data: ByteArray, start: int, size: int) -> np.uint64:
    """Return `size` bytes from `start`, at most 8, as a word that is padded with zeros."""
    if size and start + 8 <= len(data):
        return np.uint64(load_word(data, start) & (_ALL_BITS >> np.uint64(64 - 8 * size)))
    word = np.uint64(0)
    for offset in range(size):
        word |= np.uint64(data[start + offset]) << np.uint64(8 * offset)
    return word


@jit_inline
def _hash_key(key: np.uint64) -> np.uint64:
    return np.uint64(((key ^ (key >> np.uint64(29))) * _MULTIPLIER) >> np.uint64(32))


@jit_inline
def _are_equal(data: ByteArray, left: int, right: int, size: int) -> bool:
    """Compare the texts at `left` and `right`, which have one `size` of at least 8 bytes."""
    last = size - 8
    for offset in range(0, last, 8):
        if load_word(data, left + offset) != load_word(data, right + offset):
            return False
    return bool(load_word(data, left + last) == load_word(data, right + last))


@jit_kernel
def _join_spans(data: ByteArray, starts: Int64Array, sizes: IndexArray, joined: ByteArray) -> None:
    offset = 0
    for index in range(len(starts)):
        for position in range(sizes[index]):
            joined[offset + position] = data[starts[index] + position]
        offset += sizes[index] + 1
