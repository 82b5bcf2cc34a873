"""Tail probabilities of sum statistics at any depth, by sampling from a mixture of tilts."""

import math

import numpy as np

from distperm.stats.jit import kernel
from distperm.stats.labelings import Pattern
from distperm.stats.null import Tail
from distperm.stats.sum_form import Form, form_of
from distperm.stats.tails.crossing import Mixture, crossed_estimate
from distperm.stats.tails.tied import heavily_tied
from distperm.stats.tails.tilts import find_tilts, fit, make_cloud, reach

_LEAST_TOSSES, _MOST_TOSSES = 256, 65_536
_TOSSES_PER_ROOT_SD = 125
"""Two tosses fit together less often the more their sizes scatter, and pairs grow as the tosses' square."""
_LUMPY_TOSSES = 1024
"""With ties or a tiny group, much of a tail can hang on an event that the tilts make rare."""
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
    ordered, is_welch = np.sort(values), quadratic and not Form(*form).apart
    smaller = min(k := int(ones.sum()), len(values) - k)
    is_small, is_tied = smaller <= _SMALL_GROUP, heavily_tied(ordered)
    if is_welch and is_small and is_tied:
        return None
    distances = np.sort(np.abs(ordered - ordered[len(values) // 2]))
    distances = distances[distances.searchsorted(1e-9 * distances[-1], "right") :]
    if not len(distances):
        return None
    values = ordered if len(sizes) == 1 else values[np.lexsort((values, np.repeat(np.arange(len(sizes)), sizes)))]
    gene = form, values, sizes, ones, target, quadratic, distances[-1], distances[len(distances) // 2]
    size_variance = smaller * (1 - smaller / len(values)) / len(sizes)
    least = _LUMPY_TOSSES if is_small or is_tied else _LEAST_TOSSES
    tosses = max(int(_TOSSES_PER_ROOT_SD * size_variance**0.25), least)
    stream, spent, is_fitted = np.array([seed], np.uint64), 0, False
    while True:
        # Tilts from pooled values nearly always do. If not, they are fitted to the values themselves.
        if not is_fitted:
            mixture, is_fitted = Mixture(*_plan(*gene, spent == 0)), spent > 0
        if len(mixture.tilts) < 2:
            return None
        found = crossed_estimate(form, values, pattern, target, mixture, tosses, stream)
        spent += found.tosses
        if found.effective_size >= (_LEAST_EFFECTIVE_SIZE if tosses == _MOST_TOSSES else _GOOD_EFFECTIVE_SIZE):
            error = math.sqrt(max(found.variance, 0) + 1 / tosses)  # The second term is for what no toss showed.
            return Tail(found.log_p / math.log(10), error / math.log(10), spent)
        if tosses == _MOST_TOSSES:
            return None
        tosses = min(tosses * (4 if is_fitted else 3), _MOST_TOSSES)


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
    pooled: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the fields of a `Mixture`."""
    form = form_of(coefficients)
    cloud = make_cloud(values, sizes, ones, np.bool_(True))
    found = find_tilts(cloud, form, target, quadratic, widest, typical)
    if not pooled:
        cloud = make_cloud(values, sizes, ones, np.bool_(False))
    shares, tilts = np.zeros(len(found) + 1), np.empty((len(found) + 1, 2))
    intercepts, whole = np.empty((len(tilts), len(sizes))), 0.0
    for index in range(len(tilts) if len(found) else 0):
        if index < len(found):
            cost, a, b = found[index, 0], found[index, 1], found[index, 2]
            share, factor = np.exp((found[0, 0] - cost) / 3), reach(cloud, form, target, a, b, 1.05, np.inf)[0]
        else:
            a, b = tilts[0, 0], tilts[0, 1]
            share, factor = _GENTLE_SHARE * whole, _GENTLE_FACTOR
        fit(cloud, form, a * factor, b * factor)
        shares[index], tilts[index, 0], tilts[index, 1], whole = share, a * factor, b * factor, whole + share
        for block in range(len(sizes)):
            intercepts[index, block] = cloud.intercepts[block]
    for index in range(len(shares)):
        shares[index] /= whole
    return shares, tilts, intercepts
