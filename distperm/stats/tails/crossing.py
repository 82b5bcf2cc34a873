"""Importance sampling that gets many labelings from few tosses, by crossing two sides.

Under a tilt, the samples' coins are independent. So the samples are cut into two sides, each side is
tossed by itself, and any two tosses whose sizes add up make a labeling, whose sums are known at once.
The middle block is shared between the sides. The blocks before and after it are drawn at their sizes.
"""

import math
from typing import NamedTuple

import numpy as np

from distperm.stats.jit import inline, kernel
from distperm.stats.labelings import Pattern, next_bits
from distperm.stats.simd import LANES, absolute, exp, lane, load, maximum, splat, store, total, where
from distperm.stats.sum_form import form_of, highest_score
from distperm.stats.tails.conditional import dealt_order, draw_groups

_SIZE, _SUM, _SQUARES = range(3)
_LANE_NUMBERS = np.arange(float(LANES))


class Mixture(NamedTuple):
    shares: np.ndarray
    tilts: np.ndarray
    """(tilts, 2): the coefficients of x and of x²."""
    intercepts: np.ndarray
    """(tilts, blocks)"""


class Crossed(NamedTuple):
    log_p: float
    variance: float
    """Of p, relative to its square."""
    effective_size: float
    tosses: int


def crossed_estimate(
    form: np.ndarray,
    values: np.ndarray,
    pattern: Pattern,
    target: float,
    mixture: Mixture,
    tosses: int,
    stream: np.ndarray,
) -> Crossed:
    """Estimate the chance of reaching the target from about this many tosses. `values` are sorted within blocks."""
    sizes, ones = pattern
    middle, start = 0, 0
    if len(sizes) > 1:
        movable = np.cumsum(pattern.minority())
        middle = int(np.searchsorted(movable, movable[-1] / 2))
        start = sizes[:middle].sum()
    stop = start + sizes[middle]
    sides, edges, offsets = _toss_middle(values[start:stop], ones[middle], *mixture, middle, tosses, stream)
    if len(sizes) > 1:
        dealt = values[dealt_order(np.repeat(np.arange(len(sizes)), sizes))]
        for side, blocks, own in zip(
            sides, (slice(middle), slice(middle + 1, None)), (dealt[:start], dealt[stop:]), strict=True
        ):
            whole, intercepts = Pattern(sizes[blocks], ones[blocks]), mixture.intercepts[:, blocks].copy()
            offsets -= _add_blocks(own, whole, mixture.tilts, intercepts, edges, stream, side)
    k, intercept = ones[middle], mixture.intercepts[0, middle]
    log_p, variance, size = _cross(form, target, sides, k, mixture.tilts, intercept, edges, offsets, stream)
    return Crossed(log_p, variance, size, int(edges[-1]))


@inline
def _weigh_coins(values: np.ndarray, n: int, a: float, b: float, intercept: float, chances: np.ndarray) -> float:
    """Fill in each sample's chance. Return the logarithm of the chance that none is taken."""
    log_none, product = 0.0, splat(1.0, values)
    for first in range(0, n, LANES):
        x = load(values, first)
        odds = where(load(_LANE_NUMBERS, 0) < n - first, (a + b * x) * x + intercept, -np.inf)
        small = exp(0 - absolute(odds))
        store(chances, first, where(odds > 0, 1.0, small) / (1 + small))
        log_none, product = log_none - total(maximum(odds, 0.0)), product * (1 + small)
        if first // LANES % 32 == 31 or first + LANES >= n:  # Before it can overflow.
            whole = 1.0
            for place in range(LANES):
                whole *= lane(product, place)
            log_none, product = log_none - np.log(whole), splat(1.0, values)
    return log_none


@inline
def _toss(values: np.ndarray, chances: np.ndarray, stream: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
    """Write the size, sum and squares of each toss to a row of `out`.

    Sample i in toss t gets the random number own[i] + shared[i + t], with wrapping. That makes any two
    tosses independent, which is all that the estimate and its variance need, at one addition for each coin.
    """
    own, shared, thresholds = work[0], work[1], work[2]
    for sample in range(len(values)):
        own[sample], thresholds[sample] = next_bits(stream), min(chances[sample] - 0.5, 0.5 - 2.0**-53) * 2.0**64
    for place in range(len(values) + len(out)):
        shared[place] = next_bits(stream)
    for first in range(0, len(out), LANES):
        size, summed, squares = splat(0, work), splat(0.0, values), splat(0.0, values)
        for sample in range(len(values)):
            member = load(shared, first + sample) + own[sample] < thresholds[sample]
            taken = where(member, splat(values[sample], values), 0.0)
            size, summed, squares = size + where(member, splat(1, work), 0), summed + taken, squares + taken * taken
        for place in range(LANES):
            row = out[first + place]
            row[_SIZE], row[_SUM], row[_SQUARES] = lane(size, place), lane(summed, place), lane(squares, place)


@kernel
def _toss_middle(
    values: np.ndarray,
    k: int,
    shares: np.ndarray,
    tilts: np.ndarray,
    intercepts: np.ndarray,
    block: int,
    tosses: int,
    stream: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Toss alternate samples for the two sides.

    Returns (side, toss, 3); where each tilt's tosses start; and for each tilt the logarithm of a labeling's
    chance over its chance under the null, less the part that depends on its sums.
    """
    n, half, count = len(values), (len(values) + 1) // 2, len(shares)
    edges, offsets = np.zeros(count + 1, np.int64), np.empty(count)
    for index in range(count):
        edges[index + 1] = edges[index] + LANES * math.ceil(shares[index] * tosses / LANES)
    sides, work = np.empty((2, edges[count], 3)), np.empty((3, n + edges[count]), np.int64)
    dealt, chances = np.zeros(n + LANES), np.empty(n + LANES)
    for rank in range(n):
        dealt[rank // 2 + rank % 2 * half] = values[rank]
    for index in range(count):
        a, b, intercept = tilts[index, 0], tilts[index, 1], intercepts[index, block]
        log_labelings = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        offsets[index] = log_labelings + k * intercept + _weigh_coins(dealt, n, a, b, intercept, chances)
        for side in range(2):
            start, stop = side * half, n if side else half
            _toss(dealt[start:stop], chances[start:stop], stream, work, sides[side, edges[index] : edges[index + 1]])
    return sides, edges, offsets


@kernel
def _add_blocks(
    values: np.ndarray,
    pattern: Pattern,
    tilts: np.ndarray,
    intercepts: np.ndarray,
    edges: np.ndarray,
    stream: np.ndarray,
    side: np.ndarray,
) -> np.ndarray:
    """Add whole blocks to a side's tosses. Return what `draw_groups` does, for each tilt."""
    log_means, tilt = np.empty(len(tilts)), np.empty(len(values))
    for index in range(len(tilts)):
        for sample in range(len(values)):
            tilt[sample] = (tilts[index, 0] + tilts[index, 1] * values[sample]) * values[sample]
        sums = np.zeros((edges[index + 1] - edges[index], 2))
        log_means[index] = draw_groups(values, tilt, intercepts[index], pattern, stream, sums)
        for draw in range(len(sums)):
            side[edges[index] + draw, _SUM] += sums[draw, 0]
            side[edges[index] + draw, _SQUARES] += sums[draw, 1]
    return log_means


@kernel
def _cross(
    coefficients: np.ndarray,
    target: float,
    sides: np.ndarray,
    k: int,
    tilts: np.ndarray,
    intercept: float,
    edges: np.ndarray,
    offsets: np.ndarray,
    stream: np.ndarray,
) -> tuple[float, float, float]:
    """Join each toss of the first side with up to 16 of the second, which stand for all of their size.

    Labelings that share a toss are not independent, so the variance comes from the tosses' total weights.
    """
    form, zero = form_of(coefficients), splat(0.0, sides)
    # Weights are kept relative to that of the first tilt's average toss. `intercept` makes up for its size.
    level, shifts = offsets[0], np.empty(len(tilts))
    for draw in range(edges[1]):
        level += intercept * (sides[0, draw, _SIZE] + sides[1, draw, _SIZE] - k) / edges[1]
        for field in range(2):
            level += tilts[0, field] * (sides[0, draw, _SUM + field] + sides[1, draw, _SUM + field]) / edges[1]
    for index in range(len(tilts)):
        shifts[index] = offsets[index] + np.log(edges[index + 1] - edges[index]) - level

    mass = by_first = by_second = by_pair = expected = 0.0
    for index in range(len(tilts)):
        first, tosses = edges[index], edges[index + 1] - edges[index]
        starts, turns = np.zeros(k + 3, np.int64), np.zeros(k + 1, np.int64)
        sums, squares, totals = np.zeros(tosses + LANES), np.zeros(tosses + LANES), np.zeros(tosses + LANES)
        for draw in range(first, first + tosses):
            if sides[1, draw, _SIZE] <= k:
                starts[int(sides[1, draw, _SIZE]) + 2] += 1
        for size in range(k + 1):
            starts[size + 2] += starts[size + 1]
        for draw in range(first, first + tosses):
            size = int(sides[1, draw, _SIZE])
            if size <= k:
                sums[starts[size + 1]], squares[starts[size + 1]] = sides[1, draw, _SUM], sides[1, draw, _SQUARES]
                starts[size + 1] += 1

        own, phase = 0.0, np.int64(next_bits(stream) >> np.uint64(34))
        for draw in range(first, first + tosses):
            size = k - int(sides[0, draw, _SIZE])
            partners = starts[size + 1] - starts[size] if size >= 0 else 0
            if not partners:
                continue
            parts = -(-partners // LANES)
            part, turns[size] = (phase + turns[size]) % parts, turns[size] + 1
            start, stop = starts[size] + part * partners // parts, starts[size] + (part + 1) * partners // parts
            summed, squared = load(sums, start) + sides[0, draw, _SUM], load(squares, start) + sides[0, draw, _SQUARES]
            density = zero
            for other in range(len(tilts)):
                density += exp(tilts[other, 0] * summed + tilts[other, 1] * squared + shifts[other])
            is_hit = (highest_score(form, summed, squared) >= target) & (load(_LANE_NUMBERS, 0) < stop - start)
            weights = where(is_hit, parts / tosses / density, 0.0)
            store(totals, start, load(totals, start) + weights)
            own, by_first, by_pair = (
                own + total(weights),
                by_first + total(weights) ** 2,
                by_pair + total(weights * weights),
            )
        for place in range(tosses):
            by_second += totals[place] ** 2
        mass, expected = mass + own, expected + 2 * own * own / tosses
    if not 1e-100 < mass < 1e100 or np.isnan(shifts.sum()):
        return 0.0, np.inf, 0.0
    variance = by_first + by_second - by_pair - expected
    return np.log(mass) - level, variance / mass**2, mass**2 / max(by_first, by_second, variance)
