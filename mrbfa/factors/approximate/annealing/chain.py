"""One chain of simulated annealing for `objective: errors`.

A step reseeds a few factors, resamples all extents and intents at a falling temperature, and
accepts the result by the Metropolis rule.
"""

from math import log, sqrt
from typing import NamedTuple

import numpy as np

from mrbfa.core.arrays import BitsetArray
from mrbfa.core.bitsets import WORD_ONE, WORD_ZERO, Word
from mrbfa.core.jit import jit_helper, jit_inline, jit_kernel
from mrbfa.core.rng import draw_integer
from mrbfa.factors.approximate.annealing.bit_table import BitLines, Sampler, resample_lines

_START_TEMPERATURE, _MIN_TEMPERATURE = 0.3, 0.05
_MAX_SWEEPS = 12
_ACCEPTANCE_SCALE = 0.04  # the temperature of the Metropolis rule, per square root of the errors


class BitTable(NamedTuple):
    """A table by row and by column, and the cost of a covered zero."""

    rows: BitLines
    columns: BitLines
    false_positive_cost: float


class BitFactors(NamedTuple):
    """Factors as bitsets, one a row. The bits past the last object or attribute are arbitrary."""

    extents: BitsetArray
    intents: BitsetArray


@jit_kernel
def run_chain(
    table: BitTable,
    trial: BitFactors,
    given_count: int,
    best: BitFactors,
    donors: BitsetArray,
    max_sweeps: int,
    sampler: Sampler,
) -> float:
    """Store in `best` the best factors that a chain visits, and return their errors.

    Args:
        table: The table.
        trial: Its first `given_count` rows are the starting factors. It is overwritten, and needs
            more rows than `best`.
        given_count: Past the number of factors in `best`, the least useful ones are removed. Short
            of it, random ones are added.
        best: Receives the result.
        donors: Intents that a step may copy.
        max_sweeps: The work, in sweeps over the rows and the columns.
        sampler: The random state and the buffers.
    """
    count, state = len(best.extents), sampler.random_state
    current = BitFactors(best.extents.copy(), best.intents.copy())
    for factor in range(given_count, count):
        _seed_factor(table.rows, trial.intents[: factor + 1], trial.extents, factor, state)
    current_errors, best_errors, limit = np.inf, np.inf, np.inf
    # True, but a literal would compile the callees once more.
    starts_with_rows, first_cost = bool(count > 0), table.false_positive_cost
    sweep_count = _prune_factors(table, trial, given_count, count, starts_with_rows, sampler)
    while True:
        errors, step_sweeps = _quench_factors(
            table, trial, count, starts_with_rows, first_cost, limit, sampler
        )
        sweep_count += step_sweeps
        if errors <= limit:
            current_errors = errors
            _copy_factors(trial, current, count)
        if errors < best_errors:
            best_errors = errors
            _copy_factors(trial, best, count)
        if sweep_count >= max_sweeps or best_errors == 0:
            return best_errors
        threshold = -log((draw_integer(state) + 1) / 2**31)
        limit = current_errors + threshold * _ACCEPTANCE_SCALE * sqrt(current_errors)
        _copy_factors(current, trial, count)
        starts_with_rows = _draw_event(state, 0.8)
        grows = _draw_event(state, 0.4)
        _perturb_factors(table, trial, count, starts_with_rows, grows, donors, state)
        sweep_count += _prune_factors(table, trial, count + grows, count, starts_with_rows, sampler)
        # A sweep that is stricter about zeros leads to small, pure factors that others miss.
        first_cost = table.false_positive_cost * (2.5 if _draw_event(state, 0.4) else 1.0)


@jit_inline
def _draw_event(state: BitsetArray, probability: float) -> bool:
    return draw_integer(state) < probability * 2**31


@jit_helper
def _copy_row(source: BitsetArray, target: BitsetArray) -> None:
    for word in range(len(source)):
        target[word] = source[word]


@jit_helper
def _clear_row(bits: BitsetArray) -> None:
    for word in range(len(bits)):
        bits[word] = WORD_ZERO


@jit_helper
def _copy_factors(source: BitFactors, target: BitFactors, count: int) -> None:
    for factor in range(count):
        _copy_row(source.extents[factor], target.extents[factor])
        _copy_row(source.intents[factor], target.intents[factor])


@jit_helper
def _perturb_factors(
    table: BitTable,
    factors: BitFactors,
    count: int,
    starts_with_rows: bool,
    grows: bool,
    donors: BitsetArray,
    state: BitsetArray,
) -> None:
    """Give one or two factors new intents if `starts_with_rows`, and else new extents.

    If `grows`, the first is an additional factor, at index `count`.
    """
    lines = table.rows if starts_with_rows else table.columns
    sets = factors.intents if starts_with_rows else factors.extents
    members = factors.extents if starts_with_rows else factors.intents
    for index in range(2 if _draw_event(state, 0.2) else 1):
        factor = count if grows and index == 0 else draw_integer(state) % count
        if starts_with_rows and len(donors) and _draw_event(state, 0.15):
            _copy_row(donors[draw_integer(state) % len(donors)], sets[factor])
            _clear_row(members[factor])
        else:
            _seed_factor(lines, sets[: count + grows], members, factor, state)
    if _draw_event(state, 0.2):  # every line chooses its factors afresh
        for factor in range(count):
            _clear_row(members[factor])


@jit_helper
def _seed_factor(
    lines: BitLines, sets: BitsetArray, members: BitsetArray, factor: int, state: BitsetArray
) -> None:
    """Set `factor` to one item, or to the ones of a random line or a part of them."""
    line, other = draw_integer(state) % lines.line_count, draw_integer(state) % lines.line_count
    kind, peer = draw_integer(state) % 10, draw_integer(state) % len(sets)
    _clear_row(members[factor])
    if kind < 2:
        item = draw_integer(state) % lines.item_count
        _clear_row(sets[factor])
        sets[factor, item >> 6] = WORD_ONE << Word(item & 63)
        return
    for word in range(sets.shape[1]):
        bits = lines.ones[line >> 6, word, line & 63]
        if kind < 4:
            bits &= lines.ones[other >> 6, word, other & 63]
        elif kind < 6:
            bits &= sets[peer, word]
        elif kind < 9:  # the ones that the line's factors leave uncovered
            for index in range(len(sets)):
                if members[index, line >> 6] >> Word(line & 63) & WORD_ONE:
                    bits &= ~sets[index, word]
        sets[factor, word] = bits


@jit_helper
def _sweep_factors(
    table: BitTable,
    factors: BitFactors,
    count: int,
    starts_with_rows: bool,
    cost: float,
    temperature: float,
    sampler: Sampler,
) -> float:
    extents, intents, errors = factors.extents[:count], factors.intents[:count], 0.0
    for half in range(2):
        if (half == 0) == starts_with_rows:
            errors = resample_lines(table.rows, intents, extents, cost, temperature, sampler)
        else:
            errors = resample_lines(table.columns, extents, intents, cost, temperature, sampler)
    return errors


@jit_helper
def _quench_factors(
    table: BitTable,
    factors: BitFactors,
    count: int,
    starts_with_rows: bool,
    first_cost: float,
    limit: float,
    sampler: Sampler,
) -> tuple[float, int]:
    """Sweep until the errors settle or will not reach `limit`. Return them, and the sweeps."""
    temperature, cost = _START_TEMPERATURE, table.false_positive_cost
    errors = _sweep_factors(
        table, factors, count, starts_with_rows, first_cost, temperature, sampler
    )
    errors, sweep_count = errors if first_cost == cost else np.inf, 1
    while sweep_count < _MAX_SWEEPS:
        temperature, previous = max(temperature / 2, _MIN_TEMPERATURE), errors
        errors = _sweep_factors(table, factors, count, starts_with_rows, cost, temperature, sampler)
        sweep_count += 1
        is_hopeless = errors - 1.5 * (previous - errors) > limit + 2
        if is_hopeless or previous <= errors <= limit:
            break
    return errors, sweep_count


@jit_helper
def _prune_factors(
    table: BitTable,
    factors: BitFactors,
    count: int,
    target_count: int,
    starts_with_rows: bool,
    sampler: Sampler,
) -> int:
    """Remove the least useful of `count` factors until `target_count` remain. Return the sweeps."""
    cost, sweep_count = table.false_positive_cost, 0
    for last in range(count - 1, target_count - 1, -1):
        for _ in range(2):
            _sweep_factors(table, factors, last + 1, starts_with_rows, cost, 0.15, sampler)
        sweep_count += 2
        worst, lowest = 0, np.inf
        for factor in range(last + 1):
            utility = sampler.utilities[factor] * (1 + draw_integer(sampler.random_state) / 2**31)
            if utility < lowest:
                worst, lowest = factor, utility
        _copy_row(factors.extents[last], factors.extents[worst])
        _copy_row(factors.intents[last], factors.intents[worst])
    return sweep_count
