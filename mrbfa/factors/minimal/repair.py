"""Upper bound: removes a factor, then modifies the others until they cover every target again.

A move puts an uncovered target into the factor that loses the least weight by it. Targets gain
weight while they are uncovered, which escapes local optima. Moves see only a sample of the targets.
Whenever the sample is covered, some uncovered targets are added to it.
"""

import numpy as np

from mrbfa.core.arrays import BitsetArray, Int64Array
from mrbfa.core.bitsets import WORD_ONE, WORD_ZERO, Word, count_trailing_zeros, unpack_rows
from mrbfa.core.jit import jit_helper, jit_kernel
from mrbfa.core.rng import draw_integer, draw_member, make_rng_state
from mrbfa.factors.minimal.budget import Budget
from mrbfa.factors.minimal.dense_core import Cover, DenseCore, get_bit_mask, pack_flags
from mrbfa.factors.minimal.iterated_greedy import run_iterated_greedy, sort_by_unique_coverage

# The sample's largest size. Past it, the heavier half stays.
MAX_SAMPLE_SIZE = 8192
# The first sample has this many targets per factor.
_SAMPLE_PER_FACTOR = 8


def repair_cover(
    dense_core: DenseCore,
    cover: Cover,
    initial_sample: Int64Array,
    target_count: int,
    budget: Budget,
    rng: np.random.Generator,
) -> Cover:
    """Return a cover of `dense_core` that is no larger than `cover`.

    It stops at `target_count` factors or when `budget` runs out. The sample starts from the cells
    `initial_sample`.
    """
    if _SAMPLE_PER_FACTOR * len(cover) > MAX_SAMPLE_SIZE:
        return cover
    sample = np.union1d(
        initial_sample, rng.choice(dense_core.cells, _SAMPLE_PER_FACTOR * len(cover))
    )
    weights = np.ones(len(sample), np.int64)
    trial = dense_core.close_column_sets(cover.intents)
    while budget:
        uncovered_cells = dense_core.list_cells(dense_core.count_coverage(trial, budget)[0])
        budget.spend(200_000 + 4 * dense_core.columns.size + 20 * len(uncovered_cells))
        if len(uncovered_cells):
            sample, weights = _extend_sample(
                sample, weights, _sample_per_column(dense_core, uncovered_cells, rng)
            )
            trial = _cover_sample(dense_core, trial, sample, weights, budget, rng)
            continue
        # One modified factor often makes many others redundant.
        cover = dense_core.close_column_sets(
            run_iterated_greedy(dense_core, trial, target_count, 3, budget, rng).intents
        )
        if len(cover) <= target_count:
            break
        trial = cover.take(sort_by_unique_coverage(dense_core, cover, budget, rng)[:-1])
    return cover


def _sample_per_column(
    dense_core: DenseCore, cells: Int64Array, rng: np.random.Generator
) -> Int64Array:
    _, starts, counts = np.unique(cells // dense_core.height, return_index=True, return_counts=True)
    chosen = np.unique(cells[starts + rng.integers(counts, size=(2, len(counts)))])
    return np.asarray(rng.permutation(chosen)[: MAX_SAMPLE_SIZE // 4])


def _extend_sample(
    sample: Int64Array, weights: Int64Array, new: Int64Array
) -> tuple[Int64Array, Int64Array]:
    new_weights = np.full(len(new), int(np.median(weights)))
    if len(sample) + len(new) > MAX_SAMPLE_SIZE:
        heaviest = np.argsort(-weights, kind="stable")[: MAX_SAMPLE_SIZE // 2]
        sample, weights = sample[heaviest], weights[heaviest]
    sample, first_indices = np.unique(np.concatenate([sample, new]), return_index=True)
    return sample, np.concatenate([weights, new_weights])[first_indices]


def _cover_sample(
    dense_core: DenseCore,
    trial: Cover,
    sample: Int64Array,
    weights: Int64Array,
    budget: Budget,
    rng: np.random.Generator,
) -> Cover:
    """Return as many concepts as `trial` has, which cover `sample` unless `budget` runs out."""
    graph, membership = (
        dense_core.build_compatibility_graph(sample),
        dense_core.compute_membership(trial, sample),
    )
    factors = pack_flags(membership)
    counts = membership.sum(axis=0, dtype=np.int64)
    owners = np.einsum("f,fc->c", np.arange(len(trial)), membership)
    sets = pack_flags(np.array([counts == 0, counts == 1, *[counts >= 0] * 3]))
    losses, last_moves = np.zeros(len(trial), np.int64), np.full(len(trial), -9)
    state = graph, factors, weights, counts, owners, sets, losses, last_moves, make_rng_state(rng)
    budget.spend(
        3 * membership.size + 2 * graph.size + 4 * len(sample) * min(dense_core.width, len(sample))
    )
    move = 0
    while sets[0].any() and budget:
        move, work = _run_moves(*state, move, budget.work_per_call)
        budget.spend(work)
    modified = dense_core.close_groups(sample, unpack_rows(factors, len(sample)))
    # A concept also covers unsampled targets, so one that no move changed is kept.
    is_unchanged = (last_moves < 0)[:, None]
    return Cover(
        np.where(is_unchanged, trial.extents, modified.extents),
        np.where(is_unchanged, trial.intents, modified.intents),
    )


@jit_kernel
def _run_moves(
    graph: BitsetArray,
    factors: BitsetArray,
    weights: Int64Array,
    counts: Int64Array,
    owners: Int64Array,
    sets: BitsetArray,
    losses: Int64Array,
    last_moves: Int64Array,
    rng: BitsetArray,
    move: int,
    work_limit: int,
) -> tuple[int, int]:
    """Run moves. `counts` has the number of factors that hold a cell, `owners` their sum."""
    uncovered, covered_once = sets[0], sets[1]
    modified, feasible, unique_cells = sets[2], sets[3], sets[4]
    word_count, work = len(uncovered), 0
    while work < work_limit:
        cell = draw_member(uncovered, rng)
        if cell < 0:
            break
        tabu_tenure = 1 + draw_integer(rng) % 3
        for factor in range(len(factors)):
            losses[factor] = 1 << 60 if move - last_moves[factor] <= tabu_tenure else 0
        for word_index in range(word_count):
            word = covered_once[word_index] & ~graph[cell, word_index]
            while word:
                other_cell = (word_index << 6) + count_trailing_zeros(word)
                losses[owners[other_cell]] += weights[other_cell]
                word &= word - WORD_ONE
                work += 2
        best = _select_factor(losses, last_moves)
        last_moves[best] = move
        move += 1

        for word_index in range(word_count):
            modified[word_index], feasible[word_index] = WORD_ZERO, graph[cell, word_index]
            unique_cells[word_index] = factors[best, word_index] & covered_once[word_index]
        modified[cell >> 6] = get_bit_mask(cell)
        # In priority order: cells that only this factor held come first.
        for candidates in (unique_cells, uncovered, factors[best], covered_once, feasible):
            work += _add_feasible_cells(graph, modified, feasible, candidates, rng)

        for word_index in range(word_count):
            word = modified[word_index] ^ factors[best, word_index]
            factors[best, word_index] = modified[word_index]
            uncovered[word_index] &= ~word
            covered_once[word_index] &= ~word
            while word:
                other_cell = (word_index << 6) + count_trailing_zeros(word)
                change = 1 if modified[word_index] & get_bit_mask(other_cell) else -1
                counts[other_cell] += change
                owners[other_cell] += change * best
                uncovered[word_index] |= get_bit_mask(other_cell) * Word(counts[other_cell] == 0)
                covered_once[word_index] |= get_bit_mask(other_cell) * Word(counts[other_cell] == 1)
                word &= word - WORD_ONE
                work += 5
            word = uncovered[word_index]
            while word:
                weights[(word_index << 6) + count_trailing_zeros(word)] += 1
                word &= word - WORD_ONE
        work += 200 + 3 * len(factors) + 25 * word_count
    return move, work


@jit_helper
def _select_factor(losses: Int64Array, last_moves: Int64Array) -> int:
    """Return the factor with the lowest loss, the least recently moved on a tie."""
    best = 0
    for factor in range(len(losses)):
        if losses[factor] - losses[best] < (last_moves[factor] < last_moves[best]):
            best = factor
    return best


@jit_helper
def _add_feasible_cells(
    graph: BitsetArray,
    modified: BitsetArray,
    feasible: BitsetArray,
    candidates: BitsetArray,
    rng: BitsetArray,
) -> int:
    """Add `candidates` to `modified` while any is feasible, from a random word on."""
    word_count, work = len(modified), 0
    word_index = draw_integer(rng) % word_count
    for _ in range(word_count):
        while feasible[word_index] & candidates[word_index]:
            cell = (word_index << 6) + count_trailing_zeros(
                feasible[word_index] & candidates[word_index]
            )
            modified[word_index] |= get_bit_mask(cell)
            for k in range(word_count):
                feasible[k] &= graph[cell, k]
            work += 12 + word_count // 3
        word_index = word_index + 1 if word_index + 1 < word_count else 0
    return work
