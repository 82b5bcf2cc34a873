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
from distperm.stats.simd import LANES, absolute, exp, load, maximum, minimum, splat, total, where
from distperm.stats.sum_form import Form, highest_score

_MOST_TILTS, _MOST_RAYS = 24, 160
_RELEVANT_COST = 7.0
"""Candidates this many nats dearer than the best hold too little of the tail to matter."""
_GRID_STEP = 0.9
_OVERLAP = 2.0
"""Two tilts draw much the same groups if their divergences from each other add up to less."""
_LINEAR_STEP = 0.05
"""Over so small a change of the intercept, the expected sums follow a straight line."""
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
    pivots: np.ndarray
    """For each block, the mean log-odds, x and square of the points that it left undecided."""
    widest: float


@helper
def make_cloud(values: np.ndarray, sizes: np.ndarray, ones: np.ndarray, coarse: bool) -> Cloud:
    """Pool neighbours among `values`, which are sorted within blocks, if coarse. The extremes stay single."""
    room = len(values) + LANES * len(sizes)
    x, squares, weights = np.zeros(room), np.zeros(room), np.zeros(room)
    edges, pivots = np.zeros(len(sizes) + 1, np.int64), np.zeros((len(sizes), 3))
    start, point, widest = 0, 0, 0.0
    for block, n in enumerate(sizes):
        done = 0
        while done < n:
            width = max(1, min(done // 3, (n - done) // 4, n // 32)) if coarse else 1
            while coarse and done + width < n and values[start + done + width] == values[start + done]:
                width += 1
            for sample in range(start + done, start + done + width):
                value, widest = values[sample], max(widest, abs(values[sample]))
                x[point] += value / width
                squares[point] += value * value / width
            weights[point] = width
            point, done = point + 1, done + width
        while point % LANES:
            x[point], squares[point] = x[point - 1], squares[point - 1]
            point += 1
        edges[block + 1], start = point, start + n
    return Cloud(x, squares, weights, edges, sizes, ones, np.zeros(len(sizes)), np.zeros(2), pivots, widest)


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
def _fit_block(cloud: Cloud, block: int, a: float, b: float) -> tuple[float, float, float, float, bool]:
    """Give the intercept, the expected sum and squares, the size's variance, and whether more tilt moves them."""
    n, k, pivots = cloud.sizes[block], cloud.ones[block], cloud.pivots
    even, spread = np.log(k / (n - k)), (abs(a) + abs(b) * cloud.widest) * cloud.widest
    low, high = even - spread, even + spread
    # From one tilt to the next, the odds of the undecided points change least.
    intercept = min(max(pivots[block, 0] - a * pivots[block, 1] - b * pivots[block, 2], low), high)
    for _ in range(80):
        size = summed = squares = doubt = doubt_x = doubt_squares = first = second = splat(0.0, cloud.x)
        for point in range(cloud.edges[block], cloud.edges[block + 1], LANES):
            odds, chance = _chances(cloud, point, a, b, intercept)
            x, square, share = load(cloud.x, point), load(cloud.squares, point), chance * load(cloud.weights, point)
            size, summed, squares = size + share, summed + share * x, squares + share * square
            variance = share * (1 - chance)
            doubt, doubt_x, doubt_squares = doubt + variance, doubt_x + variance * x, doubt_squares + variance * square
            first, second = first + variance * odds, second + variance * odds * odds
        expected, slope = total(size), total(doubt)
        step = 0.0 if abs(k - expected) <= 1e-9 or not 0 < k < n else (k - expected) / slope
        if abs(step) <= _LINEAR_STEP:
            break
        low, high = (low, intercept) if expected > k else (intercept, high)
        # Newton's method, on the log-odds of the expected size.
        intercept += (even - np.log(expected / (n - expected))) * expected * (1 - expected / n) / slope
        step, intercept = 0.0, intercept if low < intercept < high else (low + high) / 2
    if slope > 1e-6:
        pivots[block, 0] = total(first) / slope + step
        pivots[block, 1], pivots[block, 2] = total(doubt_x) / slope, total(doubt_squares) / slope
    # Once only equal values are undecided, tilting further moves nothing.
    movable = total(second) * slope - total(first) ** 2 > 1e-13 * slope**2
    return intercept + step, total(summed + step * doubt_x), total(squares + step * doubt_squares), slope, movable


@helper
def fit(cloud: Cloud, form: Form, a: float, b: float) -> tuple[float, bool]:
    """Set the intercepts and the expected sums. Return their score, and whether more tilt could change it."""
    summed, squares, doubt, movable = 0.0, 0.0, 0.0, False
    for block in range(len(cloud.sizes)):
        cloud.intercepts[block], own, own_squares, variance, moves = _fit_block(cloud, block, a, b)
        summed, squares, doubt, movable = summed + own, squares + own_squares, doubt + variance, movable | moves
    cloud.expected[0], cloud.expected[1] = summed, squares
    return highest_score(form, summed, squares), movable and doubt > 0.4


@inline
def _divergence(cloud: Cloud, a: float, b: float) -> float:
    cost, entropy = 0.0, splat(0.0, cloud.x)
    for block in range(len(cloud.sizes)):
        n, k = cloud.sizes[block], cloud.ones[block]
        if 0 < k < n:
            cost -= k * np.log(k / n) + (n - k) * np.log(1 - k / n)
            for point in range(cloud.edges[block], cloud.edges[block + 1], LANES):
                odds = absolute(a * load(cloud.x, point) + b * load(cloud.squares, point) + cloud.intercepts[block])
                small = exp(0 - odds)
                t = small / (2 + small)  # log(1 + small) is 2 artanh(t).
                log1p = 2 * t * (1 + t * t * (1 / 3 + t * t * (1 / 5 + t * t * (1 / 7 + t * t / 8))))
                entropy += load(cloud.weights, point) * (log1p + odds * small / (1 + small))
    return cost - total(entropy)


@helper
def reach(
    cloud: Cloud, form: Form, target: float, a: float, b: float, growth: float, budget: float
) -> tuple[float, float]:
    """Scale the tilt (a, b) until it reaches the target or costs over the budget.

    Returns the factor, and how far it falls short.
    """
    low, high = 0.0, 1.0
    score, movable = fit(cloud, form, a, b)
    below, best, best_score = -np.inf, high, score
    for _ in range(48):
        if score >= target or not movable:
            break
        if budget < 0:
            return high, 0.0
        low, high, below, before = high, high * growth, score, a * cloud.expected[0] + b * cloud.expected[1]
        score, movable = fit(cloud, form, a * high, b * high)
        budget -= low * (a * cloud.expected[0] + b * cloud.expected[1] - before)  # The step costs at least this.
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
def _candidate(cloud: Cloud, form: Form, target: float, widest: float, cheapest: float, out: np.ndarray) -> None:
    """Fill in the row of a ray, which passes through d + sinh(ray) d² / (4 widest), d being x less its mean."""
    b = np.sinh(out[_RAY]) / (4 * widest)
    a = 1 - 2 * b * form.total / cloud.sizes.sum()
    count, first, second = 0.0, 0.0, 0.0
    for point in range(cloud.edges[-1]):
        odds, weight = a * cloud.x[point] + b * cloud.squares[point], cloud.weights[point]
        count, first, second = count + weight, first + weight * odds, second + weight * odds * odds
    smaller = min(form.size, count - form.size)
    step = 2 / np.sqrt(smaller * max(second / count - (first / count) ** 2, 1e-30))
    factor, shortfall = reach(cloud, form, target, a * step, b * step, 2.0, 2 * (cheapest + _RELEVANT_COST))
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
    rays, following, count = np.empty((_MOST_RAYS, 6)), np.empty(_MOST_RAYS, np.int64), 2 * half + 1
    last, cheapest = count - 1, np.inf
    for turn in range(count):
        index = (half + turn) % count  # The middle ray is usually cheap, and so cuts the others short.
        rays[index, _RAY], following[index] = (index - half) * _GRID_STEP, index + 1
        _candidate(cloud, form, target, widest, cheapest, rays[index])
        cheapest = min(cheapest, rays[index, _COST])
    while count < _MOST_RAYS:
        gap, promise = -1, cheapest + _RELEVANT_COST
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
        _candidate(cloud, form, target, widest, cheapest, rays[count])
        cheapest = min(cheapest, rays[count, _COST])
        following[count], following[gap], count = following[gap], count, count + 1
    return rays[:count]


@helper
def find_tilts(cloud: Cloud, form: Form, target: float, quadratic: bool, widest: float, typical: float) -> np.ndarray:
    """List (cost, a, b) for the tilts to mix, cheapest first, or none if the tail has too many parts.

    `widest` and `typical` are distances of the values from their centre, and bound the rays to try.
    """
    half = min(int(np.arcsinh(24 * widest / typical) / _GRID_STEP) + 1, 30) if quadratic else 0
    rays, chosen, count = _search_rays(cloud, form, target, widest, half), np.empty((_MOST_TILTS, 3)), 0
    while True:
        best = 0
        for index in range(len(rays)):
            best = index if rays[index, _COST] < rays[best, _COST] else best
        if not rays[best, _COST] < (chosen[0, 0] + _RELEVANT_COST if count else np.inf):
            return chosen[:count]
        if count == _MOST_TILTS:
            return chosen[:0]
        chosen[count, 0], chosen[count, 1], chosen[count, 2] = rays[best, _COST], rays[best, _A], rays[best, _B]
        count += 1
        for index in range(len(rays)):
            if _apart(rays[index], rays[best]) < _OVERLAP:
                rays[index, _COST] = np.inf
