"""A table as bitsets, and the Gibbs sweep over it for `objective: errors`.

The loops over a block of 64 lines compile to vector instructions.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BitsetArray, Int64Array
from mrbfa.core.bitsets import (
    WORD_ONE,
    WORD_ZERO,
    Word,
    count_words,
    pack_rows,
    popcount,
)
from mrbfa.core.jit import jit_helper, jit_inline
from mrbfa.core.known_cells import KnownCells
from mrbfa.core.rng import draw_integer

_NOISE_SIZE = 4096
_NOISE_SCALE = 2**12  # the integer that stands for a log-odds of 1


class BitLines(NamedTuple):
    """The rows (or columns) of a table as bitsets, indexed by block of 64 lines, word and line."""

    ones: BitsetArray
    zeros: BitsetArray
    line_count: int
    item_count: int


class Sampler(NamedTuple):
    """The random state and the buffers of `resample_lines`, for up to k factors."""

    random_state: BitsetArray
    noise: Int64Array  # quantiles of the logistic distribution, shuffled
    later: BitsetArray  # (k + 1, words, 64): the cover by the factors from an index on
    earlier: BitsetArray  # (words, 64): the cover by the factors that are already resampled
    counts: Int64Array  # (2, 64): of the ones and the zeros that only one factor covers
    utilities: Int64Array  # (k,): proportional to the errors that each factor alone removes


def make_bit_lines(incidence: csr_array, known: KnownCells | None) -> tuple[BitLines, BitLines]:
    """Return the rows and the columns of `incidence`, whose known cells are `known`."""
    cells = csr_array(incidence.shape, dtype=np.bool_) if known is None else known.cells
    are_unknown = known is None or known.stores_unknown
    return (
        _pack_lines(incidence, cells, are_unknown),
        _pack_lines(incidence.T.tocsr(), cells.T.tocsr(), are_unknown),
    )


def make_sampler(max_factors: int, word_count: int) -> Sampler:
    """Return a sampler for `max_factors` factors and lines of up to `word_count` words."""
    quantiles = (np.random.default_rng(0).permutation(_NOISE_SIZE + 64) + 0.5) / (_NOISE_SIZE + 64)
    return Sampler(
        np.zeros(1, Word),
        (np.log(quantiles / (1 - quantiles)) * _NOISE_SCALE).astype(np.int64),
        np.zeros((max_factors + 1, word_count, 64), Word),
        np.zeros((word_count, 64), Word),
        np.zeros((2, 64), np.int64),
        np.zeros(max_factors, np.int64),
    )


def _pack_lines(incidence: csr_array, cells: csr_array, are_unknown: bool) -> BitLines:
    line_count, item_count = incidence.shape
    ones, known = pack_rows(incidence), pack_rows(cells)
    if are_unknown:
        known = ~known
        known[:, -1] &= ~WORD_ZERO >> Word(-item_count % 64)
    padded = np.zeros((2, 64 * count_words(line_count), ones.shape[1]), Word)
    padded[0, :line_count], padded[1, :line_count] = ones, known & ~ones
    blocks = padded.reshape(2, -1, 64, ones.shape[1]).transpose(0, 1, 3, 2).copy()
    return BitLines(blocks[0], blocks[1], line_count, item_count)


@jit_helper
def resample_lines(
    lines: BitLines,
    sets: BitsetArray,
    members: BitsetArray,
    cost: float,
    temperature: float,
    sampler: Sampler,
) -> float:
    """Draw the lines that are `members` of each factor in turn, given the factors' `sets` of items.

    Return the errors afterwards, where a covered zero counts as `cost`.
    """
    counts, (factor_count, word_count) = sampler.counts, sets.shape
    unit = _NOISE_SCALE / (temperature * min(cost, 1.0))
    # As 32-bit values, these multiply in one vector instruction.
    one_value, zero_value = np.int64(np.uint32(unit)), np.int64(np.uint32(unit * cost))
    missed_count, false_count = 0, 0
    for factor in range(factor_count):
        sampler.utilities[factor] = 0
    for block in range(len(lines.ones)):
        _start_block(sets, members, block, sampler)
        for factor in range(factor_count):
            _count_own_cells(lines, sets, block, factor, sampler)
            noise = sampler.noise[draw_integer(sampler.random_state) % _NOISE_SIZE :]
            bits, utility = WORD_ZERO, 0
            for line in range(64):
                gain = counts[0, line] * one_value - counts[1, line] * zero_value
                bits |= Word(gain > noise[line]) << Word(line)
                utility += max(gain, 0)
            members[factor, block] = bits
            sampler.utilities[factor] += utility
            for word in range(word_count):
                items = sets[factor, word]
                for line in range(64):
                    sampler.earlier[word, line] |= items & _spread_bit(bits, line)
        for word in range(word_count):
            for line in range(64):
                cover = sampler.earlier[word, line]
                missed_count += popcount(lines.ones[block, word, line] & ~cover)
                false_count += popcount(lines.zeros[block, word, line] & cover)
    return missed_count + cost * false_count


@jit_inline
def _spread_bit(bits: Word, index: int) -> Word:
    return WORD_ZERO - (bits >> Word(index) & WORD_ONE)


@jit_inline
def _start_block(sets: BitsetArray, members: BitsetArray, block: int, sampler: Sampler) -> None:
    later, (factor_count, word_count) = sampler.later, sets.shape
    for word in range(word_count):
        for line in range(64):
            later[factor_count, word, line], sampler.earlier[word, line] = WORD_ZERO, WORD_ZERO
    for factor in range(factor_count - 1, 0, -1):
        bits = members[factor, block]
        for word in range(word_count):
            items, source, target = sets[factor, word], later[factor + 1, word], later[factor, word]
            for line in range(64):
                target[line] = source[line] | items & _spread_bit(bits, line)


@jit_inline
def _count_own_cells(
    lines: BitLines, sets: BitsetArray, block: int, factor: int, sampler: Sampler
) -> None:
    counts = sampler.counts
    for line in range(64):
        counts[0, line], counts[1, line] = 0, 0
    for word in range(sets.shape[1]):
        items = sets[factor, word]
        if items:
            for line in range(64):
                own = items & ~(sampler.earlier[word, line] | sampler.later[factor + 1, word, line])
                counts[0, line] += popcount(own & lines.ones[block, word, line])
                counts[1, line] += popcount(own & lines.zeros[block, word, line])
