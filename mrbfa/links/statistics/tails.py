"""The log probability that a random side sums to at least a given value.

Small sides are enumerated. Others take the double saddlepoint approximation (Skovgaard, J. Appl.
Probab. 24, 1987), in which a side may have several levels.
"""

from math import erfc, exp, lgamma, log, log1p, pi, sinh, sqrt

import numpy as np

from mrbfa.core.arrays import FloatArray, Int64Array
from mrbfa.core.jit import jit_kernel
from mrbfa.links.statistics.scores import ScoreDistribution

MAX_SUBSETS = 2**15  # enumerated per factor; subsets with the same scores are one
MAX_SUBSET_SIZE = 32  # larger subsets are not enumerated
TIE_TOLERANCE = 1e-6  # sums this close, in standard deviations of one score, are equal


def compute_log_tails(
    scores: ScoreDistribution, sizes: FloatArray, sums: FloatArray, signs: FloatArray
) -> FloatArray:
    """Return log P(sign × statistic ≥ sign × sum) for each of `signs` and `sums`.

    Side i gives each level to `sizes[i, level]` random items, whose `scores` it sums. No side may
    have all items on one level, and the variance of `scores` must be positive.
    """
    scale = sqrt(scores.variance)
    values, sums = scores.values / scale, sums / scale
    log_p = np.full(len(sums), np.nan)
    subset_sizes, subset_sums, subset_signs = (
        np.zeros(len(sums), np.int64),
        sums.copy(),
        signs.copy(),
    )
    if _convert_to_subsets(sizes, subset_sizes, subset_sums, subset_signs):
        _enumerate_tails(values, scores.counts, subset_sizes, subset_sums, subset_signs, log_p)
    for sign in (1, -1):
        remaining = np.flatnonzero(np.isnan(log_p) & (signs == sign))
        if len(remaining):
            ordered = np.array(sign * values[::-sign]), np.array(scores.counts[::-sign])
            steps = _compute_lattice_steps(scores, sizes[remaining]) / scale
            log_p[remaining] = _approximate_tails(
                *ordered, sizes[remaining], sign * sums[remaining], steps
            )
    return log_p


def _compute_lattice_steps(scores: ScoreDistribution, sizes: FloatArray) -> FloatArray:
    """Return the step of the continuity correction, which shrinks as the sum leaves the lattice."""
    levels = np.arange(sizes.shape[1])
    gaps = np.where(sizes > 0, levels - (sizes > 0).argmax(axis=1)[:, None], 0)
    items = sizes.sum(axis=1)
    spread = (items**2 - (sizes**2).sum(axis=1)) / (2 * items)
    return np.asarray(scores.step * np.gcd.reduce(gaps, axis=1) * scores.sharpness**spread)


@jit_kernel
def _convert_to_subsets(
    sizes: FloatArray, subset_sizes: Int64Array, sums: FloatArray, signs: FloatArray
) -> bool:
    """Restate, in place, each side with two levels as a subset. Return whether any is small."""
    has_small_subset = False
    for pair in range(len(sums)):
        low, high, used_count = 0, 0, 0
        for level in range(sizes.shape[1]):
            if sizes[pair, level] > 0:
                low, high, used_count = low if used_count else level, level, used_count + 1
        if used_count == 2:
            # The items outside a subset sum to its opposite, so the smaller part is counted.
            orientation = -1.0 if sizes[pair, low] < sizes[pair, high] else 1.0
            subset_sizes[pair] = min(sizes[pair, low], sizes[pair, high])
            sums[pair] = orientation * sums[pair] / (high - low)
            signs[pair] *= orientation
            has_small_subset |= subset_sizes[pair] <= MAX_SUBSET_SIZE
    return has_small_subset


@jit_kernel
def _enumerate_tails(  # noqa: C901 (helpers would each need compiling)
    values: FloatArray,
    counts: FloatArray,
    subset_sizes: Int64Array,
    sums: FloatArray,
    signs: FloatArray,
    log_p: FloatArray,
) -> None:
    """Write exact tails for small subsets to `log_p`. Each size extends the last, by score."""
    totals, probabilities = np.empty(MAX_SUBSETS), np.empty(MAX_SUBSETS)
    last_values, repeats = np.empty(MAX_SUBSETS, np.int64), np.empty(MAX_SUBSETS, np.int64)
    totals[0], probabilities[0], last_values[0], repeats[0] = 0, 1, 0, 0
    items, max_size = 0.0, 0
    for count in counts:
        items += count
    for size in subset_sizes:
        if max_size < size <= MAX_SUBSET_SIZE:
            max_size = size
    start, stop = 0, 1
    for size in range(1, max_size + 1):
        end = stop
        for parent in range(start, stop):
            if end + len(values) > MAX_SUBSETS:
                return
            for value in range(last_values[parent], len(values)):
                taken = repeats[parent] if value == last_values[parent] else 0
                if taken < counts[value]:
                    ways = (counts[value] - taken) / (taken + 1)
                    probabilities[end] = probabilities[parent] * ways * size / (items - size + 1)
                    totals[end], last_values[end] = totals[parent] + values[value], value
                    repeats[end] = taken + 1
                    end += 1
        start, stop = stop, end
        for pair in range(len(subset_sizes)):
            if subset_sizes[pair] == size:
                # Pooling may leave the most extreme subset just short of the true sum.
                tail, extreme = 0.0, stop - 1 if signs[pair] > 0 else start
                for index in range(start, stop):
                    if (
                        signs[pair] * (totals[index] - sums[pair]) > -TIE_TOLERANCE
                        or index == extreme
                    ):
                        tail += probabilities[index]
                log_p[pair] = log(tail) if tail < 1 else 0.0


def _approximate_tails(
    values: FloatArray, counts: FloatArray, sizes: FloatArray, sums: FloatArray, steps: FloatArray
) -> FloatArray:
    log_p, width = np.empty(len(sums)), sizes.shape[1]
    _compute_saddlepoint_tails(
        values, counts, sizes, sums, steps, np.empty((7, width)), np.empty((width, width)), log_p
    )
    return log_p


@jit_kernel
def _compute_saddlepoint_tails(
    values: FloatArray,
    counts: FloatArray,
    all_sizes: FloatArray,
    sums: FloatArray,
    steps: FloatArray,
    workspace: FloatArray,
    hessian: FloatArray,
    log_p: FloatArray,
) -> None:
    """Write upper tails to `log_p`. `values` is descending."""
    levels, sizes = workspace[0], workspace[1]
    # numba would compile each callee again for every literal number that it is given.
    zero = len(sums) * 0
    for pair in range(len(sums)):
        used, items = zero, 0.0
        for level in range(all_sizes.shape[1] - 1, -1, -1):
            if all_sizes[pair, level] > 0:
                levels[used], sizes[used] = level, all_sizes[pair, level]
                items += sizes[used]
                used += 1
        highest, min_log_p = _compute_extreme_sum(values, counts, levels, sizes, used, zero + 1)
        lowest, _ = _compute_extreme_sum(values, counts, levels, sizes, used, zero - 1)
        point = sums[pair] - steps[pair] / 2
        if sums[pair] > highest - TIE_TOLERANCE:
            log_p[pair] = min_log_p
            continue
        if point < lowest + TIE_TOLERANCE or sums[pair] < lowest + TIE_TOLERANCE:
            log_p[pair] = 0.0
            continue
        # The formula is 0 / 0 at the mean, so move to a point with a larger tail.
        margin = 0.02 * sqrt(sizes[0] * (1 - sizes[0] / items))
        if -margin < point < margin:
            point = -margin
        tilt, deviance, log_det = _solve_saddlepoint(
            values, counts, used, point, workspace, hessian
        )
        # The log probability that independent items give these level sizes, and its curvature.
        log_fit, log_flat = lgamma(items + 1), -log(items)
        for k in range(used):
            log_fit += sizes[k] * log(sizes[k] / items) - lgamma(sizes[k] + 1)
            log_flat += log(sizes[k])
        half = abs(tilt) * steps[pair] / 2
        lattice = half - log(2 * half) if half > 20 else log(sinh(half) / half) if half else 0.0
        root = sqrt(2 * deviance)
        z = root + (log(abs(tilt) / root) + lattice + (log_det - log_flat) / 2) / root
        # Chernoff's bound holds where the formula breaks down, next to the extremes.
        bound = -deviance - log_fit
        if tilt < 0:
            tail = erfc(-z / sqrt(2)) / 2
            tail = log(tail) if tail > 1 - exp(bound) else log1p(-exp(bound)) if bound < 0 else 0.0
        else:
            tail = log(erfc(z / sqrt(2)) / 2) if z < 35 else -z * z / 2 - log(z * sqrt(2 * pi))
            tail = tail if tail < bound else bound
        log_p[pair] = 0.0 if tail > 0 else tail if tail > min_log_p else min_log_p


@jit_kernel
def _compute_extreme_sum(
    values: FloatArray,
    counts: FloatArray,
    levels: FloatArray,
    sizes: FloatArray,
    used: int,
    sign: int,
) -> tuple[float, float]:
    """Return the highest (`sign` 1) or lowest (−1) sum, and its log probability."""
    total, log_probability, items, index = 0.0, 0.0, 0.0, 0 if sign > 0 else len(values) - 1
    available = counts[index]
    for k in range(used):
        needed = sizes[k]
        items += needed
        log_probability += lgamma(needed + 1)
        while needed > 0:
            if available == 0:
                index += sign
                available = counts[index]
            taken = needed if needed < available else available
            if taken < available:
                log_probability += (
                    lgamma(available + 1) - lgamma(taken + 1) - lgamma(available - taken + 1)
                )
            total += levels[k] * taken * values[index]
            needed -= taken
            available -= taken
    return total, log_probability - lgamma(items + 1)


@jit_kernel
def _solve_saddlepoint(  # noqa: C901 (helpers would each need compiling)
    values: FloatArray,
    counts: FloatArray,
    used: int,
    point: float,
    workspace: FloatArray,
    hessian: FloatArray,
) -> tuple[float, float, float]:
    """Return the saddlepoint's tilt, deviance and log det Hessian, by Newton's method.

    The unknowns are a shift for each level but the last, and then the tilt.
    """
    levels, sizes, theta, step, gradient = (
        workspace[0],
        workspace[1],
        workspace[2],
        workspace[3],
        workspace[4],
    )
    priors, shares = workspace[5], workspace[6]
    last, items = used - 1, 0.0
    for k in range(used):
        theta[k] = step[k] = 0
        items += sizes[k]
    for k in range(used):
        priors[k] = log(sizes[k] / items)
    best, tilt, log_det = 1.0, 0.0, 0.0
    for _ in range(200):
        objective = -theta[last] * point
        for k in range(used):
            gradient[k] = -sizes[k] if k < last else -point
            objective -= theta[k] * sizes[k] if k < last else 0.0
            for j in range(used):
                hessian[k, j] = 0
        for a in range(len(values)):
            value, count, top = values[a], counts[a], -np.inf
            for k in range(used):
                shares[k] = (
                    priors[k] + theta[last] * value * levels[k] + (theta[k] if k < last else 0.0)
                )
                top = shares[k] if shares[k] > top else top
            total = mean = 0.0
            for k in range(used):
                shares[k] = exp(shares[k] - top) if shares[k] < top else 1.0
                total += shares[k]
            objective += count * (top + log(total))
            for k in range(used):
                shares[k] /= total
                mean += shares[k] * levels[k]
            gradient[last] += count * value * mean
            for k in range(used):
                weight, gap = count * shares[k], value * (levels[k] - mean)
                hessian[last, last] += weight * gap * gap
                if k < last:
                    gradient[k] += weight
                    hessian[last, k] += weight * gap
                    for j in range(k + 1):
                        hessian[k, j] += weight * ((j == k) - shares[j])
        decrement, curvature = (
            solve_linear_system(hessian, gradient, used) if objective < best else (np.nan, 0.0)
        )
        if not 0 <= decrement < np.inf:
            for k in range(used):
                step[k] /= 2
                theta[k] += step[k]
            continue
        best, tilt, log_det = objective, theta[last], curvature
        if decrement < 1e-9 or (decrement < 1e-6 and decrement < -1e-6 * objective):
            break
        for k in range(used):
            step[k] = gradient[k]
            theta[k] -= step[k]
    return tilt, -best, log_det


@jit_kernel
def solve_linear_system(matrix: FloatArray, vector: FloatArray, size: int) -> tuple[float, float]:
    """Solve the first `size` rows of `matrix` x = `vector` in place, from the lower triangle.

    Returns vectorᵀ matrix⁻¹ vector (NaN unless `matrix` is positive definite) and log det.
    """
    form = log_det = 0.0
    for k in range(size):
        if not matrix[k, k] > 0:
            return np.nan, 0.0
        form += vector[k] ** 2 / matrix[k, k]
        log_det += log(matrix[k, k])
        for i in range(k + 1, size):
            factor = matrix[i, k] / matrix[k, k]
            vector[i] -= factor * vector[k]
            for j in range(k + 1, i + 1):
                matrix[i, j] -= factor * matrix[j, k]
    for k in range(size - 1, -1, -1):
        for i in range(k + 1, size):
            vector[k] -= matrix[i, k] * vector[i]
        vector[k] /= matrix[k, k]
    return form, log_det
