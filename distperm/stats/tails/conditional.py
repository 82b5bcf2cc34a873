"""Conditional Poisson sampling: draw groups of a fixed size, each sample with its own odds.

Tossing every sample's coin until the size comes out right wastes most tosses. So a block is cut in
two halves; each draw's split between them is taken from its exact distribution, and every toss of a
half then serves whichever draw waits for that size.
"""

import math

import numpy as np

from distperm.stats.jit import helper, inline
from distperm.stats.labelings import Pattern, next_bits, uniform
from distperm.stats.simd import LANES, load, splat, store, where


def dealt_order(blocks: np.ndarray) -> np.ndarray:
    """Arrange sorted samples by block, and deal each block's in turn to two halves, which are then alike."""
    by_block = np.argsort(blocks, kind="stable")
    return by_block[np.argsort(2 * blocks[by_block] + np.arange(len(blocks)) % 2, kind="stable")]


@helper
def _size_distribution(thresholds: np.ndarray, most: int) -> np.ndarray:
    """Give the chances that 0..most coins come up."""
    current, following = np.zeros(most + LANES + 2), np.zeros(most + LANES + 2)
    current[1], low, high = 1.0, 1, 1
    for threshold in thresholds:
        chance, high = threshold * 2.0**-32, min(high + 1, most + 1)
        following[low - 1] = 0.0
        for size in range(low, high + 1, LANES):
            store(following, size, load(current, size) * (1 - chance) + load(current, size - 1) * chance)
        current, following = following, current
        # Keeping to the band that matters bounds the work, and avoids slow subnormal numbers.
        while high > low and current[high] < 1e-40:
            high -= 1
        while low < high and current[low] < 1e-40:
            current[low], low = 0.0, low + 1
        store(current, high + 1, splat(0.0, current))
    current[:low] = 0.0
    current[high + 1 :] = 0.0
    return current[1 : most + 2]


@inline
def _toss(values: np.ndarray, thresholds: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
    """Toss every coin 16 times, with one SFC32 generator per lane. Write the sizes, sums and squares."""
    a, b, c, counter = load(state, 0), load(state, LANES), load(state, 2 * LANES), load(state, 3 * LANES)
    size = summed = squares = splat(0.0, values)
    for index in range(len(values)):
        bits, counter = a + b + counter, counter + 1
        a, b, c = b ^ (b >> 9), c + (c << 3), ((c << 21) | (c >> 11)) + bits
        member, value = bits < thresholds[index], values[index]
        size, summed = where(member, size + 1, size), where(member, summed + value, summed)
        squares = where(member, squares + value * value, squares)
    store(state, 0, a)
    store(state, LANES, b)
    store(state, 2 * LANES, c)
    store(state, 3 * LANES, counter)
    store(out, 0, size)
    store(out, LANES, summed)
    store(out, 2 * LANES, squares)


@helper
def _serve(values: np.ndarray, thresholds: np.ndarray, wanted: np.ndarray, state: np.ndarray, sums: np.ndarray) -> None:
    """Add to each draw a toss of its wanted size."""
    waiting, behind = np.full(len(values) + 1, -1), np.empty(len(wanted), np.int64)
    left, tossed = 0, np.empty((3, LANES))
    for draw, size in enumerate(wanted):
        if size:
            behind[draw], waiting[size], left = waiting[size], draw, left + 1
    while left:
        _toss(values, thresholds, state, tossed)
        for index in range(LANES):
            size = int(tossed[0, index])
            draw = waiting[size]
            if draw >= 0:
                waiting[size], left = behind[draw], left - 1
                sums[draw, 0] += tossed[1, index]
                sums[draw, 1] += tossed[2, index]


@helper
def _add_block(values: np.ndarray, odds: np.ndarray, k: int, stream: np.ndarray, sums: np.ndarray) -> float:
    n, half = len(values), (len(values) + 1) // 2
    thresholds, log_total, product = np.empty(n, np.uint32), 0.0, 1.0
    for index in range(n):
        small = np.exp(-abs(odds[index]))
        log_total, product = log_total + max(odds[index], 0.0), product * (1 + small)
        if product > 1e200:
            log_total, product = log_total + np.log(product), 1.0
        thresholds[index] = min((1.0 if odds[index] > 0 else small) / (1 + small) * 2.0**32, 2.0**32 - 1)

    cumulative, other = _size_distribution(thresholds[:half], k), _size_distribution(thresholds[half:], k)
    running, least = 0.0, 0
    for size in range(k + 1):
        running += cumulative[size] * other[k - size]
        cumulative[size], least = running, size + 1 if running == 0 else least
    if not running > 1e-4:
        return np.nan
    state, wanted = np.empty(4 * LANES, np.uint32), np.empty(len(sums), np.int64)
    for index in range(len(state)):
        state[index] = next_bits(stream)
    for draw in range(len(wanted)):
        point, size = uniform(stream) * running, least
        while cumulative[size] < point:
            size += 1
        wanted[draw] = size
    _serve(values[:half], thresholds[:half], wanted, state, sums)
    for draw in range(len(wanted)):
        wanted[draw] = k - wanted[draw]
    _serve(values[half:], thresholds[half:], wanted, state, sums)
    return log_total + np.log(product * running)


@helper
def _add_whole_block(values: np.ndarray, sums: np.ndarray) -> None:
    summed, squares = 0.0, 0.0
    for value in values:
        summed, squares = summed + value, squares + value * value
    for draw in range(len(sums)):
        sums[draw, 0] += summed
        sums[draw, 1] += squares


@helper
def draw_groups(
    values: np.ndarray, tilt: np.ndarray, intercepts: np.ndarray, pattern: Pattern, stream: np.ndarray, sums: np.ndarray
) -> float:
    """Draw groups whose chances are in proportion to exp(sum of `tilt` over the members).

    Each group's sum and squares are added to a row of `sums`.
    `values` and `tilt` are in dealt order. Each block's intercept makes its size a likely one. Returns
    the logarithm of the mean of that weight under the null, or NaN if an intercept is far off.
    """
    log_mean, start = 0.0, np.int64(0)  # A literal 0 would have the callees compiled twice.
    for block in range(len(intercepts)):
        n, k = pattern.sizes[block], pattern.ones[block]
        odds = np.empty(n)
        for index in range(n):
            odds[index] = tilt[start + index] + intercepts[block]
            log_mean += tilt[start + index] if k == n else 0.0
        if k == n:
            _add_whole_block(values[start : start + n], sums)
        elif k:
            log_mean += _add_block(values[start : start + n], odds, k, stream, sums) - k * intercepts[block]
            log_mean -= math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        start += n
    return log_mean
