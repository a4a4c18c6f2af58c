"""Random choices inside kernels. NumPy's own generators take much longer to compile."""

import numpy as np

from mrbfa.core.arrays import BitsetArray
from mrbfa.core.bitsets import Word, count_trailing_zeros
from mrbfa.core.jit import jit_inline


def make_rng_state(rng: np.random.Generator) -> BitsetArray:
    """Return a state for `draw_integer`, seeded from `rng`."""
    return rng.integers(2**64, size=1, dtype=Word)


@jit_inline
def draw_integer(state: BitsetArray) -> int:
    """Return 31 random bits from `state`: a linear congruential generator (Knuth's constants)."""
    state[0] = state[0] * Word(6364136223846793005) + Word(1442695040888963407)
    return int(np.int64(state[0] >> Word(33)))


@jit_inline
def draw_member(bits: BitsetArray, state: BitsetArray) -> int:
    """Return the first member of `bits` from a random index on, or -1 for an empty set."""
    word_index, shift = draw_integer(state) % len(bits), draw_integer(state) & 63
    for _ in range(len(bits)):
        if bits[word_index]:
            upper_bits = bits[word_index] >> Word(shift)
            return (word_index << 6) + (
                shift + count_trailing_zeros(upper_bits)
                if upper_bits
                else count_trailing_zeros(bits[word_index])
            )
        word_index = word_index + 1 if word_index + 1 < len(bits) else 0
    return -1
