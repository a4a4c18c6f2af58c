"""Joins long selections of the same texts. Writers import it late, since it loads numba."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mrbfa.core.arrays import IndexArray, Int64Array
from mrbfa.core.jit import jit_inline, jit_loop
from mrbfa.core.memory_access import load_word, prefetch, store_word
from mrbfa.export.columns import join_texts

_PADDING = np.zeros(8, np.uint8)  # the kernel copies whole words
_PREFETCH_TEXTS = 16

type PackedTexts = tuple[NDArray[np.uint8], Int64Array]  # padded bytes, and each text's start


class TextJoiner:
    """Concatenates elements of `texts`, each followed by a separator."""

    def __init__(self, texts: pl.Series) -> None:
        sizes = texts.str.len_bytes().to_numpy()
        self._texts = _pack_texts(join_texts(texts, ""), sizes)
        self._max_size = int(sizes.max(initial=0))

    def join_selection(
        self, indices: IndexArray, separators: Sequence[bytes], levels: NDArray[np.uint8]
    ) -> memoryview:
        """Return `texts[indices[i]]` and then `separators[levels[i]]` for each i, as UTF-8.

        The `indices` must be distinct, which bounds the size of the result.
        """
        sizes = list(map(len, separators))
        capacity = min(len(self._texts[0]), len(indices) * self._max_size)
        output = np.empty(capacity + len(indices) * max(sizes) + len(_PADDING), np.uint8)
        packed_separators = _pack_texts(b"".join(separators), sizes)
        return output[: _copy_texts(self._texts, indices, packed_separators, levels, output)].data


def _pack_texts(data: bytes, sizes: Sequence[int] | NDArray[np.uint32]) -> PackedTexts:
    starts = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    return np.concatenate([np.frombuffer(data, np.uint8), _PADDING]), starts


@jit_loop
def _copy_texts(
    texts: PackedTexts,
    indices: IndexArray,
    separators: PackedTexts,
    levels: NDArray[np.uint8],
    output: NDArray[np.uint8],
) -> int:
    """Write each `texts[indices[i]]` and `separators[levels[i]]` to `output`. Return the size."""
    data, starts = texts
    offset = 0
    for k in range(len(indices)):
        if k + 2 * _PREFETCH_TEXTS < len(indices):
            prefetch(starts, indices[k + 2 * _PREFETCH_TEXTS])
            prefetch(data, starts[indices[k + _PREFETCH_TEXTS]])
        offset = _copy_text(texts, np.uint32(indices[k]), output, offset)
        offset = _copy_text(separators, np.uint32(levels[k]), output, offset)
    return offset


@jit_inline
def _copy_text(texts: PackedTexts, index: np.uint32, output: NDArray[np.uint8], offset: int) -> int:
    data, starts = texts
    start, size, copied = starts[index], starts[index + 1] - starts[index], 0
    while copied < size:
        store_word(output, offset + copied, load_word(data, start + copied))
        copied += 8
    return int(offset + size)
