"""Find the tilts that make an extreme score ordinary.

Under a tilt (a, b), a sample with value x joins group 1 with log-odds a x + b x² plus a constant per
block that keeps the group's size. Along each ray of tilts, the first whose expected sums reach the
score is a candidate, and its cost is its divergence from the null. The cheap ones are where the tail's
mass lies. There can be several, since a group can score high by a large mean or by a small spread.

Nothing here has to be precise: any tilt gives an unbiased estimate.
"""

from typing import NamedTuple

import numpy as np

from distperm.stats.jit import helper, inline
from distperm.stats.simd import LANES, load, maximum, minimum, splat, total, where
from distperm.stats.sum_form import Form, highest_score

_MOST_TILTS, _MOST_RAYS = 24, 160
_RELEVANT_COST = 7.0
"""Candidates this many nats dearer than the best hold too little of the tail to matter."""
_GRID_STEP = 0.9
_OVERLAP = 2.0
"""Two tilts draw much the same groups if their divergences from each other add up to less."""
_RAY, _COST, _A, _B, _SUM, _SQUARES = range(6)


class Cloud(NamedTuple):
    """A gene's values as weighted points. Each block is padded with weight 0 to a multiple of 16."""

    x: np.ndarray
    squares: np.ndarray
    weights: np.ndarray
    edges: np.ndarray
    sizes: np.ndarray
    ones: np.ndarray
    intercepts: np.ndarray
    expected: np.ndarray
    """Each block's constant, and group 1's expected sum and squares, under the tilt that was last fitted."""


@helper
def make_cloud(values: np.ndarray, sizes: np.ndarray, ones: np.ndarray, coarse: bool) -> Cloud:
    """Pool neighbours among `values`, which are sorted within blocks, if coarse. The extremes stay single."""
    room = len(values) + LANES * len(sizes)
    x, squares, weights = np.zeros(room), np.zeros(room), np.zeros(room)
    edges = np.zeros(len(sizes) + 1, np.int64)
    start, point = 0, 0
    for block, n in enumerate(sizes):
        done = 0
        while done < n:
            width = max(1, min(done // 3, (n - done) // 4, n // 32)) if coarse else 1
            while coarse and done + width < n and values[start + done + width] == values[start + done]:
                width += 1
            for value in values[start + done : start + done + width]:
                x[point] += value / width
                squares[point] += value * value / width
            weights[point] = width
            point, done = point + 1, done + width
        while point % LANES:
            x[point], squares[point] = x[point - 1], squares[point - 1]
            point += 1
        edges[block + 1], start = point, start + n
    return Cloud(x, squares, weights, edges, sizes, ones, np.zeros(len(sizes)), np.zeros(2))


@inline
def _chances(cloud: Cloud, point: int, a: float, b: float, intercept: float) -> tuple:
    """Return the log-odds of 16 points, and their logistic function to about three digits."""
    odds = a * load(cloud.x, point) + b * load(cloud.squares, point) + intercept
    step = minimum(maximum(odds, -40.0), 40.0) * (1 / 512)
    power = 1 + step * (1 + 0.5 * step)
    for _ in range(9):
        power = power * power
    return odds, where(odds > -40, power / (1 + power), 0.0)


@helper
def fit_intercept(cloud: Cloud, block: int, a: float, b: float) -> float:
    n, k = cloud.sizes[block], cloud.ones[block]
    if k == 0 or k == n:
        return np.inf if k else -np.inf
    start, stop = cloud.edges[block], cloud.edges[block + 1]
    low, high, even = np.inf, -np.inf, np.log(k / (n - k))
    for point in range(start, stop):
        intercept = even - a * cloud.x[point] - b * cloud.squares[point]
        low, high = min(low, intercept), max(high, intercept)
    intercept = min(max(cloud.intercepts[block], low), high)
    for _ in range(80):
        expected = variance = splat(0.0, cloud.x)
        for point in range(start, stop, LANES):
            chance = _chances(cloud, point, a, b, intercept)[1]
            share = chance * load(cloud.weights, point)
            expected, variance = expected + share, variance + share * (1 - chance)
        excess, slope = total(expected) - k, total(variance)
        if abs(excess) <= 1e-3 * min(slope, 1.0) + 1e-9:
            break
        low, high = (low, intercept) if excess > 0 else (intercept, high)
        intercept -= excess / slope
        if not low < intercept < high:
            intercept = (low + high) / 2
    return intercept


@helper
def fit(cloud: Cloud, form: Form, a: float, b: float) -> tuple[float, bool]:
    """Set the intercepts and the expected sums. Return their score, and whether more tilt could change it."""
    summed = squares = doubt = splat(0.0, cloud.x)
    movable = False
    for block in range(len(cloud.sizes)):
        intercept = cloud.intercepts[block] = fit_intercept(cloud, block, a, b)
        mass = first = second = splat(0.0, cloud.x)
        for point in range(cloud.edges[block], cloud.edges[block + 1], LANES):
            odds, chance = _chances(cloud, point, a, b, intercept)
            share = chance * load(cloud.weights, point)
            summed, squares = summed + share * load(cloud.x, point), squares + share * load(cloud.squares, point)
            variance = share * (1 - chance)
            mass, first, second = mass + variance, first + variance * odds, second + variance * odds * odds
        doubt += mass
        # Once only equal values are undecided, tilting further moves nothing.
        movable |= total(second) * total(mass) - total(first) ** 2 > 1e-13 * total(mass) ** 2
    cloud.expected[0], cloud.expected[1] = total(summed), total(squares)
    return highest_score(form, total(summed), total(squares)), movable and total(doubt) > 0.4


@helper
def _divergence(cloud: Cloud, a: float, b: float) -> float:
    cost = 0.0
    for block in range(len(cloud.sizes)):
        n, k = cloud.sizes[block], cloud.ones[block]
        if 0 < k < n:
            cost -= k * np.log(k / n) + (n - k) * np.log(1 - k / n)
            for point in range(cloud.edges[block], cloud.edges[block + 1]):
                odds = abs(a * cloud.x[point] + b * cloud.squares[point] + cloud.intercepts[block])
                if odds < 20 and cloud.weights[point] > 0:
                    small = np.exp(-odds)
                    cost -= cloud.weights[point] * (np.log1p(small) + odds * small / (1 + small))
    return cost


@helper
def reach(cloud: Cloud, form: Form, target: float, a: float, b: float, growth: float) -> tuple[float, float]:
    """Scale the tilt (a, b) until it reaches the target. Return the factor, and how far it falls short."""
    low, high = 0.0, 1.0
    score, movable = fit(cloud, form, a, b)
    below, best, best_score = -np.inf, high, score
    for _ in range(48):
        if score >= target or not movable:
            break
        low, high, below = high, high * growth, score
        for block in range(len(cloud.sizes)):
            cloud.intercepts[block] *= growth
        score, movable = fit(cloud, form, a * high, b * high)
        growth = min(growth * growth, 2.0)
        if score > best_score:
            best, best_score = high, score
    if score < target:
        return best, 1 - best_score / target if 0 < target < np.inf else 1 / (1 + max(best_score, 0.0))
    above = score
    for _ in range(24):
        share = (target - below) / (above - below) if np.isfinite(above - below) else 1 / growth
        middle = low + (high - low) * min(max(share, 0.05), 0.95)
        score = fit(cloud, form, a * middle, b * middle)[0]
        if abs(score - target) <= 1e-3 * min(abs(target), above - below) or high - low < 1e-2 * high:
            return middle, 0.0
        # Halving the other end's distance keeps the search from creeping where the score levels off.
        if score >= target:
            high, above, below = middle, score, (below + target) / 2
        else:
            low, below, above = middle, score, (above + target) / 2
    return high, 0.0


@helper
def _candidate(cloud: Cloud, form: Form, target: float, widest: float, out: np.ndarray) -> None:
    """Fill in the row of a ray, which passes through d + sinh(ray) d² / (4 widest), d being x less its mean."""
    b = np.sinh(out[_RAY]) / (4 * widest)
    a = 1 - 2 * b * form.total / cloud.sizes.sum()
    count, first, second = 0.0, 0.0, 0.0
    for point in range(cloud.edges[-1]):
        odds, weight = a * cloud.x[point] + b * cloud.squares[point], cloud.weights[point]
        count, first, second = count + weight, first + weight * odds, second + weight * odds * odds
    smaller = min(form.size, count - form.size)
    step = 2 / np.sqrt(smaller * max(second / count - (first / count) ** 2, 1e-30))
    factor, shortfall = reach(cloud, form, target, a * step, b * step, 2.0)
    out[_A], out[_B] = a * step * factor, b * step * factor
    fit(cloud, form, out[_A], out[_B])
    # At the very top of the distribution no ray quite arrives, and the nearest miss is the best guide.
    penalty = 5 * shortfall * smaller * (1 + np.log(count / smaller))
    out[_COST] = _divergence(cloud, out[_A], out[_B]) + penalty
    out[_SUM], out[_SQUARES] = cloud.expected[0], cloud.expected[1]


@inline
def _apart(one: np.ndarray, other: np.ndarray) -> float:
    return (one[_A] - other[_A]) * (one[_SUM] - other[_SUM]) + (one[_B] - other[_B]) * (one[_SQUARES] - other[_SQUARES])


@helper
def _search_rays(cloud: Cloud, form: Form, target: float, widest: float, half: int) -> np.ndarray:
    """Try a grid of rays, then halve every gap that could hide a relevant tilt, the most promising first."""
    rays, following, count = np.empty((_MOST_RAYS, 6)), np.arange(1, _MOST_RAYS + 1), 2 * half + 1
    for index in range(count):
        rays[index, _RAY] = (index - half) * _GRID_STEP
        _candidate(cloud, form, target, widest, rays[index])
    last = count - 1
    while count < _MOST_RAYS:
        gap, promise = -1, rays[:count, _COST].min() + _RELEVANT_COST
        for index in range(count):
            left, right = rays[index], rays[following[index] % count]
            hope = min(left[_COST], right[_COST]) - _apart(left, right) / 4
            if (
                index != last
                and _apart(left, right) > 2 * _OVERLAP
                and right[_RAY] - left[_RAY] > 2e-3
                and hope < promise
            ):
                gap, promise = index, hope
        if gap < 0:
            break
        rays[count, _RAY] = (rays[gap, _RAY] + rays[following[gap], _RAY]) / 2
        _candidate(cloud, form, target, widest, rays[count])
        following[count], following[gap], count = following[gap], count, count + 1
    return rays[:count]


@helper
def find_tilts(cloud: Cloud, form: Form, target: float, quadratic: bool, widest: float, typical: float) -> np.ndarray:
    """List (cost, a, b) for the tilts to mix, cheapest first, or none if the tail has too many parts.

    `widest` and `typical` are distances of the values from their centre, and bound the rays to try.
    """
    half = min(int(np.arcsinh(24 * widest / typical) / _GRID_STEP) + 1, 30) if quadratic else 0
    rays, chosen, count = _search_rays(cloud, form, target, widest, half), np.empty((_MOST_TILTS, 3)), 0
    limit = rays[:, _COST].min() + _RELEVANT_COST
    while rays[:, _COST].min() < limit:
        if count == _MOST_TILTS:
            return chosen[:0]
        best = rays[rays[:, _COST].argmin()]
        chosen[count, 0], chosen[count, 1], chosen[count, 2], count = best[_COST], best[_A], best[_B], count + 1
        for ray in rays:
            if _apart(ray, best) < _OVERLAP:
                ray[_COST] = np.inf
    return chosen[:count]
