"""A count for each row of the submatrix, as bit planes: plane p holds bit p of every count.

The sum of the counts over a set of rows is then a few intersections.
"""

from mrbfa.core.arrays import BitsetArray
from mrbfa.core.bitsets import WORD_ONE, WORD_ZERO, Word, count_trailing_zeros, popcount
from mrbfa.core.jit import jit_helper, jit_inline

# Enough to count to the largest number of columns, after one plane that holds carries.
PLANE_COUNT = 33


@jit_inline
def count_intersection(
    left: BitsetArray, start: int, right: BitsetArray, right_start: int, width: int
) -> int:
    """Return the size of the intersection of `width` words of `left` and of `right`.

    They begin at `start` and `right_start`. Unsigned indices let the loop vectorize.
    """
    count = 0
    for word_index in range(width):
        count += popcount(left[Word(start + word_index)] & right[Word(right_start + word_index)])
    return count


@jit_inline
def sum_row_counts(
    planes: BitsetArray, depth: int, bits: BitsetArray, start: int, width: int
) -> int:
    """Return the sum of the counts in `depth` `planes` over the bitset at `start` of `bits`."""
    row_sum = 0
    for plane in range(depth):
        row_sum += count_intersection(bits, start, planes, (plane + 1) * width, width) << plane
    return row_sum


@jit_helper
def add_row_weight(
    planes: BitsetArray, depth: int, bits: BitsetArray, start: int, width: int, weight: int
) -> int:
    """Add `weight` to the count of each row in the bitset at `start`. Return the new `depth`."""
    remaining = Word(weight)
    while remaining:
        plane, carries = count_trailing_zeros(remaining), WORD_ONE
        remaining &= remaining - WORD_ONE
        for word_index in range(width):
            planes[word_index] = bits[Word(start + word_index)]
        while carries:
            while depth <= plane:
                depth += 1
                for word_index in range(width):
                    planes[Word(depth * width + word_index)] = WORD_ZERO
            plane, carries = plane + 1, WORD_ZERO
            for word_index in range(width):
                offset, carry = Word(plane * width + word_index), planes[word_index]
                planes[offset], planes[word_index] = planes[offset] ^ carry, planes[offset] & carry
                carries |= planes[word_index]
    return depth
