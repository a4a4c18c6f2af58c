"""`objective: errors` with no limits: annealing chains whose results are recombined.

A chain depends on its parents and its seed alone, so those of one generation are independent.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mrbfa.core.arrays import BitsetArray
from mrbfa.core.bitsets import Word, count_words, pack_rows, unpack_rows
from mrbfa.core.context import Context
from mrbfa.factors.approximate.annealing.bit_table import Sampler, make_bit_lines, make_sampler
from mrbfa.factors.approximate.annealing.chain import BitFactors, BitTable, run_chain

_POPULATION_SIZE = 6
_CHAIN_SWEEPS = 600
_MIN_CHAIN_COUNT = 16  # chains are shortened until the budget allows this many
_MIN_BREEDING_SWEEPS = 200  # shorter chains are joined into one
_MAX_IDLE_GENERATIONS = 3
_WORK_PER_WORD = 0.025  # of one factor in one word, against a cell of the sparse row step


@dataclass(frozen=True, eq=False)
class _Solution:
    factors: BitFactors
    errors: float


def count_sweep_work(shape: tuple[int, int], factor_count: int) -> float:
    """Return the work of one sweep with `factor_count` factors over a table of `shape`."""
    word_count = 2 * 64 * count_words(shape[0]) * count_words(shape[1])
    return _WORK_PER_WORD * word_count * (factor_count + 1)


def evolve_intents(
    context: Context,
    factor_count: int,
    false_positive_cost: float,
    start: csr_array | None,
    seed: int,
    max_work: float,
    spend: Callable[[float], None],
) -> Iterator[tuple[float, csr_array]]:
    """Yield the errors and the (factor_count, m) intents of each solution that sets a record.

    Args:
        context: The (n, m) table.
        factor_count: The number of factors.
        false_positive_cost: The cost of a covered 0, against 1 for an uncovered 1.
        start: Intents from another search to include in the first generation, or None.
        seed: The seed of all random choices.
        max_work: The work to spend.
        spend: Receives the work of each chain. It may raise to cancel the search.
    """
    table = BitTable(*make_bit_lines(context.incidence, context.known), float(false_positive_cost))
    sweep_work = count_sweep_work(context.shape, factor_count)
    sweep_count = int(np.clip(max_work / sweep_work / _MIN_CHAIN_COUNT, 1, _CHAIN_SWEEPS))
    breeder = _Breeder(table, factor_count, sweep_count, np.random.default_rng(seed))
    start_bits = None if start is None else pack_rows(start)
    if sweep_count < _MIN_BREEDING_SWEEPS:
        solutions = breeder.continue_chain(start_bits)
    else:
        solutions = breeder.generate_solutions(start_bits)
    record = np.inf
    for _ in range(max(int(max_work / sweep_work / sweep_count), 1)):
        solution = next(solutions)
        spend(sweep_count * sweep_work)
        if solution.errors < record:
            record = solution.errors
            intents = breeder.drop_idle_attributes(solution).factors.intents
            intents = unpack_rows(intents, 64 * count_words(context.shape[1]))
            yield record, intents[:, : context.shape[1]]
        if record == 0:
            return


class _Breeder:
    """Runs the chains of one table."""

    def __init__(
        self, table: BitTable, factor_count: int, sweep_count: int, generator: np.random.Generator
    ) -> None:
        self.table, self.factor_count, self.sweep_count = table, factor_count, sweep_count
        self.generator = generator
        word_count = max(len(table.rows.ones), len(table.columns.ones))
        self.sampler = make_sampler(2 * factor_count, word_count)

    def generate_solutions(self, start: BitsetArray | None) -> Iterator[_Solution]:
        """Yield the result of each chain, without end. A population that stalls is replaced."""
        population: list[_Solution] = []
        idle_count = 0
        while True:
            children = []
            for _ in range(_POPULATION_SIZE):
                parents = (
                    self._cross_solutions(population) if population else self._wrap_intents(start)
                )
                children.append(self._run_seeded_chain(parents, population))
                start = None
                yield children[-1]
            previous_errors = population[0].errors if population else np.inf
            # Solutions with equal errors are mostly the same, and would crowd out the others.
            distinct = {solution.errors: solution for solution in population + children}
            population = [distinct[errors] for errors in sorted(distinct)[:_POPULATION_SIZE]]
            idle_count = 0 if population[0].errors < previous_errors else idle_count + 1
            if idle_count == _MAX_IDLE_GENERATIONS:
                population = []

    def continue_chain(self, start: BitsetArray | None) -> Iterator[_Solution]:
        """Yield the results of chains that each start from the best so far, without end."""
        best = _Solution(self._wrap_intents(start), np.inf)
        while True:
            solution = self._run_seeded_chain(best.factors, [])
            best = solution if solution.errors <= best.errors else best
            yield best

    def drop_idle_attributes(self, solution: _Solution) -> _Solution:
        """Return `solution` after sweeps in which a tie means no membership."""
        sampler = self.sampler._replace(noise=np.ones_like(self.sampler.noise))
        return self._run_chain(solution.factors, [], 0, sampler)

    def _make_factors(self, count: int) -> BitFactors:
        sides = self.table.rows, self.table.columns
        return BitFactors(*(np.zeros((count, len(lines.ones)), Word) for lines in sides))

    def _wrap_intents(self, intents: BitsetArray | None) -> BitFactors:
        if intents is None:
            return self._make_factors(0)
        return self._make_factors(len(intents))._replace(intents=intents)

    def _run_seeded_chain(self, parents: BitFactors, population: list[_Solution]) -> _Solution:
        self.sampler.random_state[0] = self.generator.integers(2**64, dtype=Word)
        return self._run_chain(parents, population, self.sweep_count, self.sampler)

    def _cross_solutions(self, population: list[_Solution]) -> BitFactors:
        """Return the factors of one random solution and half of those of another, shuffled."""
        left, right = (
            population[index].factors
            for index in np.resize(self.generator.permutation(len(population)), 2)
        )
        count = self.factor_count
        borrowed = count + self.generator.permutation(count)[: (count + 1) // 2]
        order = self.generator.permutation(np.append(np.arange(count), borrowed))
        return BitFactors(*(np.concatenate(pair)[order] for pair in zip(left, right, strict=True)))

    def _run_chain(
        self, parents: BitFactors, population: list[_Solution], sweep_count: int, sampler: Sampler
    ) -> _Solution:
        trial, best = (
            self._make_factors(2 * self.factor_count),
            self._make_factors(self.factor_count),
        )
        count = len(parents.intents)
        trial.extents[:count], trial.intents[:count] = parents
        donors = np.concatenate([best.intents[:0], *(item.factors.intents for item in population)])
        errors = run_chain(self.table, trial, count, best, donors, sweep_count, sampler)
        return _Solution(best, errors)
