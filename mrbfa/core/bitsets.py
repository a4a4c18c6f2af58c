"""Sets stored as rows of 64-bit words: element i is bit i % 64 of word i // 64.

numba converts a mix of signed and unsigned words to a float, so kernels use these constants.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from scipy.sparse import csr_array

from mrbfa.core.arrays import BitsetArray, IndexArray, Int64Array
from mrbfa.core.jit import jit_kernel
from mrbfa.core.sparse import get_csr_arrays, make_boolean_csr

Word = np.uint64
WORD_ZERO = Word(0)
WORD_ONE = Word(1)


def _make_intrinsic(emit: Callable[[Any, Any], Any]) -> Callable[[Any], int]:
    """Wrap one machine instruction on a word, for use inside kernels only."""

    def resolve_types(_: Any, word: Any) -> Any:
        return types.int64(types.uint64), lambda _, builder, __, words: emit(builder, words[0])

    return cast(Callable[[Any], int], intrinsic(resolve_types))


popcount = _make_intrinsic(lambda builder, word: builder.ctpop(word))
count_trailing_zeros = _make_intrinsic(lambda builder, word: builder.cttz(word, ir.IntType(1)(0)))


def count_words(bit_count: int) -> int:
    """Return the number of 64-bit words that hold `bit_count` bits."""
    return (bit_count + 63) >> 6


def pack_rows(matrix: csr_array) -> BitsetArray:
    """Return the rows of a sparse (n, m) `matrix` as bitsets, of shape (n, count_words(m))."""
    bitsets = np.zeros((matrix.shape[0], count_words(matrix.shape[1])), Word)
    _pack_rows(*get_csr_arrays(matrix.tocsr()), bitsets)
    return bitsets


def unpack_rows(bitsets: BitsetArray, column_count: int) -> csr_array:
    """Return the Boolean (len(bitsets), column_count) matrix whose rows are `bitsets`."""
    indptr = np.zeros(len(bitsets) + 1, np.int64)
    np.cumsum(np.bitwise_count(bitsets).sum(axis=1, dtype=np.int64), out=indptr[1:])
    indices = np.empty(indptr[-1], np.int32)
    _unpack_rows(np.ascontiguousarray(bitsets), indices)
    return make_boolean_csr(indptr, indices, column_count)


@jit_kernel
def _pack_rows(indptr: Int64Array, indices: IndexArray, bitsets: BitsetArray) -> None:
    for row in range(len(bitsets)):
        for offset in range(indptr[row], indptr[row + 1]):
            bitsets[row, indices[offset] >> 6] |= WORD_ONE << Word(indices[offset] & 63)


@jit_kernel
def _unpack_rows(bitsets: BitsetArray, indices: IndexArray) -> None:
    offset = 0
    for row in range(len(bitsets)):
        for word_index in range(bitsets.shape[1]):
            word = bitsets[row, word_index]
            while word:
                indices[offset] = (word_index << 6) + count_trailing_zeros(word)
                offset += 1
                word &= word - WORD_ONE
