"""The tail of R squared without shuffles, from the tails of single correlations.

R is the length of a vector of sums, and that vector's part along any direction is a plain sum, which has a saddlepoint
tail. The mean of these tails over all directions is P(R >= reach), times the share of directions along which such a
vector reaches as far. That share follows from how steeply the tails fall. The mean is taken by importance sampling,
with new directions drawn around those that matter most. Where the saddlepoints are poor they still show which
directions matter, and the single correlation's own test corrects them along a few of those.
"""

import math

import numpy as np

from distperm.stats.correlation.engine import upper_tail
from distperm.stats.correlation.saddlepoint import saddlepoint_tails
from distperm.stats.jit import kernel
from distperm.stats.null import Tail
from distperm.stats.pvalues import Sampling

_CLOSENESS = (0.4, 0.6, 0.75, 0.85, 0.9)
"""For each later round, which doubles the directions: how near its parent one is drawn, from 0 to 1."""
_GOOD_ERROR, _GOOD_ERROR_IF_POOR = 0.11, 0.07
"""In the natural logarithm of p, as is the next."""
_MENDABLE = 2.5
_POOR_SHARE = 0.6
"""Of the error allowed. Saddlepoints that may err by more are corrected."""
_CHECKED = 6
_SCOUTS = 3
_NODES, _WEIGHTS = np.polynomial.laguerre.laggauss(4)


def over_directions(
    x: np.ndarray, y: np.ndarray, edges: np.ndarray, reach: float, most_error: float, seed: int
) -> Tail | None:
    """Estimate the chance that R reaches `reach`, unless its natural logarithm may err by over `most_error`."""
    causes, rng = len(x), np.random.default_rng(seed)
    directions = _first_directions(x, y, rng.standard_normal((2 * causes, causes)))
    parents, closeness = np.full(len(directions), -1), np.zeros(len(directions))
    log_p, errors = _tails(x, y, edges, directions, reach)
    for near in (*_CLOSENESS, None):
        top = log_p.max()
        if top == -math.inf:
            return None
        weights = np.exp(log_p - top) / _densities(directions, parents, closeness)
        drawn, total = weights[_SCOUTS:], weights[_SCOUTS:].sum()
        # A scout that outweighs all the others stands on a summit that they have missed.
        squares = (drawn @ drawn + weights[:_SCOUTS].max() ** 2 / 4) / max(total, 1e-150) ** 2
        # One that falls far short of them stands in a trough, which the first few can all miss.
        squares += 2 * max(1 / len(drawn) - weights[:_SCOUTS].min() / max(total, 1e-150), 0) ** 2
        scatter = math.sqrt(max(squares - 1 / len(drawn), 0)) if causes > 1 else 0.0
        flaw = weights @ errors / weights.sum()
        is_poor = flaw > _POOR_SHARE * most_error and _is_smooth(x)
        most_flaw, enough = (_MENDABLE, _GOOD_ERROR_IF_POOR) if is_poor else (2 * most_error, _GOOD_ERROR)
        if flaw > most_flaw or scatter < enough or near is None:
            break
        chosen = _resample(weights, len(drawn), rng)
        new = _around(directions[chosen], near, rng.standard_normal((len(chosen), causes)))
        directions, parents = np.concatenate([directions, new]), np.concatenate([parents, chosen])
        closeness = np.concatenate([closeness, np.full(len(new), near)])
        log_p, errors = np.concatenate([(log_p, errors), _tails(x, y, edges, new, reach)], axis=1)
    shift, draws = 0.0, 0
    if is_poor and flaw <= most_flaw and scatter < most_error:
        chosen = _SCOUTS + _resample(drawn, _CHECKED, rng)
        shift, flaw, draws = _correction(_project(x, directions[chosen]), y, edges, reach, log_p[chosen], seed)
    if not math.hypot(flaw, scatter) <= most_error:
        return None

    chosen, step = _SCOUTS + _resample(drawn, 2, rng), 1 / max(-2 * top, 8)
    fall = (log_p[chosen] - _tails(x, y, edges, directions[chosen], reach * math.exp(step))[0]).mean()
    if not 0 < fall < 3:
        return None
    log_mean = top + shift + math.log(total / len(drawn)) + _log_widening(fall / step, causes)
    return Tail(log_mean / math.log(10), math.hypot(scatter, flaw, 0.05) / math.log(10), draws)


def _tails(x: np.ndarray, y: np.ndarray, edges: np.ndarray, directions: np.ndarray, reach: float) -> np.ndarray:
    """Give the logarithms of the tails along the directions, and their errors. A tail out of reach counts as 0."""
    count = len(directions)
    along, usable = _project(x, directions), np.ones((count, len(y)), bool)
    found = saddlepoint_tails(along, y[None].repeat(count, 0), usable, edges, np.arange(count), np.full(count, reach))
    return np.array([np.fmax(found[:, 0], -np.inf), np.fmin(found[:, 1], 3)])


def _is_smooth(x: np.ndarray) -> bool:
    """Tell whether most samples differ in their causes. If not, R moves in steps, which no direction shows."""
    return 2 * len(np.unique(np.square(x).sum(axis=0).round(10))) > x.shape[1]


def _correction(
    along: np.ndarray, y: np.ndarray, edges: np.ndarray, reach: float, log_p: np.ndarray, seed: int
) -> tuple[float, float, int]:
    """Give the logarithm of the mean ratio of the true tails to their saddlepoints `log_p`, its error and the draws."""
    blocks = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    found = upper_tail(along, y[None].repeat(len(along), 0), blocks, Sampling(seed=seed), np.full(len(along), reach))
    ratios = np.exp(found["log10_p"] * math.log(10) - log_p)
    spread, own = ratios.std(ddof=1) / math.sqrt(len(ratios)), found["log10_p_se"].mean() * math.log(10)
    return np.log(ratios.mean()), math.hypot(spread / ratios.mean(), own), int(found["n_resamples"].sum())


def _resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    running = weights.cumsum()
    return running.searchsorted((np.arange(count) + rng.random()) * (running[-1] / count))


def _log_widening(steepness: float, causes: int) -> float:
    """Give log P(chi > z) - log P(normal > z), at the z where the second falls by `steepness` per unit of log z."""
    steepness = max(steepness, 1)
    beyond = steepness - 1 + 2 / (steepness + 3) + 2 * _NODES
    ratio = (_WEIGHTS @ beyond ** (causes / 2 - 1)) / (_WEIGHTS @ beyond**-0.5)
    return math.log(ratio * math.sqrt(2 * math.pi) * 2 ** (1 - causes / 2) / math.gamma(causes / 2))


def _first_directions(x: np.ndarray, y: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Give the scouts, which only guide the search, and then random directions with their opposites.

    The scouts are the observed direction, and those to and from the sample with the most extreme causes.
    """
    extreme = x[:, np.square(x).sum(axis=0).argmax()]
    directions = np.concatenate([[(x * y).sum(axis=1), extreme, -extreme], noise, -noise])
    return directions / np.sqrt(np.square(directions).sum(axis=1, keepdims=True))


def _around(centres: np.ndarray, closeness: float, noise: np.ndarray) -> np.ndarray:
    """Draw from the spherical Cauchy distribution about each centre, whose long tails keep the weights bounded."""
    moved = noise / np.sqrt(np.square(noise).sum(axis=1, keepdims=True)) + closeness * centres
    return (1 - closeness**2) * moved / np.square(moved).sum(axis=1, keepdims=True) + closeness * centres


@kernel
def _densities(directions: np.ndarray, parents: np.ndarray, closeness: np.ndarray) -> np.ndarray:
    """Give the density of all the draws at each direction, leaving out those around it, relative to a uniform one."""
    count, causes = directions.shape
    densities = np.zeros(count)
    for index in range(count):
        for draw in range(_SCOUTS, count):
            near, cosine = closeness[draw] * (parents[draw] != index), 0.0
            for cause in range(causes):
                cosine += directions[index, cause] * directions[parents[draw], cause]
            densities[index] += ((1 - near * near) / (1 + near * (near - 2 * cosine))) ** (causes - 1)
        densities[index] /= count - _SCOUTS
    return densities


@kernel
def _project(x: np.ndarray, directions: np.ndarray) -> np.ndarray:
    along = np.zeros((len(directions), x.shape[1]))
    for index in range(len(directions)):
        for cause in range(len(x)):
            for j in range(x.shape[1]):
                along[index, j] += directions[index, cause] * x[cause, j]
    return along
