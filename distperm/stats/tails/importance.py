"""Tail probabilities of sum statistics at any depth, by sampling from a mixture of tilts."""

import math

import numpy as np

from distperm.stats.jit import kernel
from distperm.stats.labelings import Pattern
from distperm.stats.null import Tail
from distperm.stats.sum_form import Form, form_of, highest_score
from distperm.stats.tails.conditional import Draws, dealt_order, draw_groups
from distperm.stats.tails.tied import heavily_tied
from distperm.stats.tails.tilts import find_tilts, fit, make_cloud, reach

_FIRST_DRAWS = 768
_MOST_DRAWS = 65_536
_GOOD_EFFECTIVE_SIZE = 50
"""Gives a standard error of 0.06 in log10."""
_LEAST_EFFECTIVE_SIZE = 25
_GENTLE_SHARE, _GENTLE_FACTOR = 0.1, 0.7
"""A weaker copy of the best tilt covers hits that lack a sample which that tilt nearly always takes."""
_SMALL_GROUP = 7
"""Welch's t of a tied gene soars wherever so few values are close together, which is too narrow for a tilt."""


def importance_sample(
    form: np.ndarray, values: np.ndarray, pattern: Pattern, target: float, quadratic: bool, seed: int
) -> Tail | None:
    """Estimate the chance that a score reaches the target, or return None if tilts cannot be trusted with it."""
    sizes, ones = pattern
    is_welch, smaller = quadratic and not Form(*form).apart, min(ones.sum(), len(values) - ones.sum())
    if is_welch and smaller <= _SMALL_GROUP and heavily_tied(np.sort(values)):
        return None
    blocks = np.repeat(np.arange(len(sizes)), sizes)
    values = np.sort(values) if len(sizes) == 1 else values[np.lexsort((values, blocks))]
    distances = np.sort(np.abs(values - np.partition(values, len(values) // 2)[len(values) // 2]))
    distances = distances[distances > 1e-9 * distances[-1]]
    if not len(distances):
        return None
    typical = distances[len(distances) // 2]
    tilts, intercepts = _plan(form, values, sizes, ones, target, quadratic, distances[-1], typical)
    stream, draws, spent, values = np.array([seed], np.uint64), _FIRST_DRAWS, 0, values[dealt_order(blocks)]
    while len(tilts) > 1 and draws <= _MOST_DRAWS:
        log_p, effective = _estimate(form, values, pattern, target, tilts, intercepts, draws, stream)
        spent += draws
        if effective >= (_LEAST_EFFECTIVE_SIZE if draws == _MOST_DRAWS else _GOOD_EFFECTIVE_SIZE):
            error = math.sqrt(max(1 / effective - 1 / draws, 1 / draws))
            return Tail(log_p / math.log(10), error / math.log(10), spent)
        draws *= 4
    return None


@kernel
def _plan(
    coefficients: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    ones: np.ndarray,
    target: float,
    quadratic: bool,
    widest: float,
    typical: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mixture: (share, a, b) for each tilt, and its intercepts."""
    form = form_of(coefficients)
    coarse, exact = make_cloud(values, sizes, ones, np.bool_(True)), make_cloud(values, sizes, ones, np.bool_(False))
    found = find_tilts(coarse, form, target, quadratic, widest, typical)
    tilts, intercepts = np.empty((len(found) + 1, 3)), np.empty((len(found) + 1, len(sizes)))
    for index in range(len(tilts) if len(found) else 0):
        if index < len(found):
            cost, a, b = found[index, 0], found[index, 1], found[index, 2]
            share, factor = np.exp((found[0, 0] - cost) / 3), reach(exact, form, target, a, b, 1.05)[0]
        else:
            a, b = tilts[0, 1], tilts[0, 2]
            share, factor = _GENTLE_SHARE * tilts[:index, 0].sum(), _GENTLE_FACTOR
        fit(exact, form, a * factor, b * factor)
        tilts[index, 0], tilts[index, 1], tilts[index, 2] = share, a * factor, b * factor
        for block in range(len(sizes)):
            intercepts[index, block] = exact.intercepts[block]
    return tilts, intercepts


@kernel
def _estimate(
    coefficients: np.ndarray,
    values: np.ndarray,
    pattern: Pattern,
    target: float,
    tilts: np.ndarray,
    intercepts: np.ndarray,
    draws: int,
    stream: np.ndarray,
) -> tuple[float, float]:
    """Return the logarithm of the estimate, and the hits' effective sample size."""
    form, tilt, no_masks = form_of(coefficients), np.empty(len(values)), np.empty((0, 0), np.uint16)
    sums, offsets, first = np.zeros((draws, 2)), np.empty(len(tilts)), 0
    for index in range(len(tilts)):
        share = tilts[index, 0] / tilts[:, 0].sum()
        count = draws - first if index == len(tilts) - 1 else max(int(share * draws), 1)
        for sample, value in enumerate(values):
            tilt[sample] = tilts[index, 1] * value + tilts[index, 2] * value * value
        own = Draws(sums[first : first + count], no_masks)
        offsets[index] = np.log(count) - draw_groups(values, tilt, intercepts[index], pattern, stream, own)
        first += count
    if np.isnan(offsets.sum()):
        return 0.0, 0.0

    log_weights, densities = np.full(draws, -np.inf), np.empty(len(tilts))
    for draw in range(draws):
        if highest_score(form, sums[draw, 0], sums[draw, 1]) >= target:
            largest, mixture = -np.inf, 0.0
            for index in range(len(tilts)):
                densities[index] = offsets[index] + tilts[index, 1] * sums[draw, 0] + tilts[index, 2] * sums[draw, 1]
                largest = max(largest, densities[index])
            for density in densities:
                mixture += np.exp(density - largest)
            log_weights[draw] = -largest - np.log(mixture)
    heaviest, mass, squares = log_weights.max(), 0.0, 0.0
    for log_weight in log_weights:
        if log_weight > -np.inf:
            weight = np.exp(log_weight - heaviest)
            mass, squares = mass + weight, squares + weight * weight
    return heaviest + np.log(mass), mass * mass / squares if mass else 0.0
