"""Array type aliases and small NumPy helpers."""

from collections.abc import Buffer, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

BitsetArray = NDArray[np.uint64]
BoolArray = NDArray[np.bool_]
FloatArray = NDArray[np.float64]
IndexArray = NDArray[np.int32]
Int64Array = NDArray[np.int64]
NumberArray = NDArray[Any]  # integers or floats


def safe_divide(
    numerator: ArrayLike, denominator: NDArray[np.number], default: float
) -> FloatArray:
    """Return `numerator / denominator`, broadcast, with `default` where `denominator <= 0`."""
    result = np.full(np.broadcast(numerator, denominator).shape, default, np.float64)
    np.divide(numerator, denominator, out=result, where=denominator > 0)
    return result


def group_indices(keys: NDArray[np.integer]) -> Iterator[tuple[int, Int64Array]]:
    """Yield each distinct value of the non-negative 1-D `keys`, ascending, with its indices."""
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
    for start, stop in pairwise(starts.tolist()):
        yield int(keys[order[start]]), order[start:stop]


def sum_products(left: FloatArray, right: FloatArray) -> float:
    """Return Σ `left` × `right`, with no temporary array and no BLAS, whose bits vary by thread."""
    return float(np.einsum("i,i->", left, right))


def count_bytes(data: Buffer, values: bytes) -> int:
    """Return the number of bytes of `data` among `values`, many times as fast as `bytes.count`."""
    array, step = np.frombuffer(data, np.uint8), 2**18
    chunks = (array[start : start + step] for start in range(0, len(array), step))
    return sum(int(np.count_nonzero(chunk == value)) for chunk in chunks for value in values)


def count_indices(indices: NDArray[np.integer], size: int) -> Int64Array:
    """Return `np.bincount(indices, minlength=size)`, in chunks, since that copies its input."""
    counts, step = np.zeros(size, np.int64), max(2**17, 4 * size)
    for start in range(0, len(indices), step):
        counts += np.bincount(indices[start : start + step], minlength=size)
    return counts
