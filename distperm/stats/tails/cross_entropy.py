"""The arithmetic of learnt importance sampling: a step of the cross-entropy method, and the final weights.

`counts` is (classes, draws), and holds the draws of each row of `odds` in turn.
"""

import math

import numpy as np

from distperm.stats.jit import inline, kernel
from distperm.stats.simd import LANES, load, splat, total

DRAWN, WANTED = range(2)
ELITE, HITS, SETTLED = range(3)
_ENOUGH_HITS = 8
_OVERLAP = 4.0


@inline
def _log_odds(count: float, size: int, prior: float) -> float:
    return math.log((count + prior) / (max(size - count, 0.0) + prior))


@inline
def _add_tilts(odds: np.ndarray, counts: np.ndarray, first: int, sums: np.ndarray) -> None:
    """Add to `sums` the members' log odds, in each draw from the `first`."""
    for column in range(len(odds)):
        own, log_odds = counts[column, first:], odds[column]
        for draw in range(len(sums)):
            sums[draw] += log_odds * own[draw]


@inline
def _normalise(log_weights: np.ndarray, power: float, weights: np.ndarray) -> tuple[float, float]:
    """Fill in weights that add up to 1. Give the logarithm of their former sum, and their effective number."""
    heaviest, mass, squares = -np.inf, 0.0, 0.0
    for index in range(len(log_weights)):
        heaviest = max(heaviest, log_weights[index])
    for index in range(len(log_weights)):
        weights[index] = weight = math.exp(power * (log_weights[index] - heaviest))
        mass, squares = mass + weight, squares + weight * weight
    for index in range(len(log_weights)):
        weights[index] /= mass
    return power * heaviest + np.log(mass), mass * mass / squares


@inline
def _least_of_best(scores: np.ndarray, best: np.ndarray) -> float:
    """Fill `best` with the highest scores, ascending, and give the first."""
    for place in range(len(best)):
        best[place] = -np.inf
    for draw in range(len(scores)):
        if scores[draw] > best[0]:
            place = 1
            while place < len(best) and best[place] < scores[draw]:
                best[place - 1], place = best[place], place + 1
            best[place - 1] = scores[draw]
    return best[0]


@kernel
def improve(
    odds: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
    log_means: np.ndarray,
    sizes: np.ndarray,
    target: float,
    least_elite: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Move each row of `odds` towards its elite: the hits or, if they are few, the highest scores.

    Returns the mean counts that were DRAWN and are WANTED; and for each row the logarithms of the mass of
    the ELITE and of the HITS, and whether it has SETTLED.
    """
    draws = len(scores) // len(odds)
    means, found = np.empty((2, len(odds), len(sizes))), np.empty((len(odds), 3))
    elite, log_weights, weights = np.empty(draws, np.uint64), np.empty(draws), np.empty(draws)
    tilts, spread = np.empty(draws), np.empty(draws, np.float32)
    for row in range(len(odds)):
        first, hits, size, hit_share = row * draws, 0, 0, 0.0
        own = scores[first : first + draws]
        for draw in range(draws):
            hits, tilts[draw], spread[draw] = hits + (own[draw] >= target), 0.0, 0.0
        _add_tilts(odds[row], counts, first, tilts)
        cut = target if hits >= _ENOUGH_HITS else _least_of_best(own, weights[:least_elite])
        for draw in range(draws):
            elite[size], log_weights[size] = draw, log_means[row] - tilts[draw]
            size += own[draw] >= cut
        power = 1.0
        log_mass, effective = _normalise(log_weights[:size], power, weights)
        for index in range(size):
            hit_share += weights[index] if own[elite[index]] >= target else 0.0
        # Far from the optimum a few draws have all the weight. Tempering takes a shorter, surer step.
        while effective < min(least_elite, size / 2):
            power *= 0.7
            effective = _normalise(log_weights[:size], power, weights)[1]
        found[row, ELITE] = log_mass - math.log(draws)
        found[row, HITS] = found[row, ELITE] + np.log(hit_share)
        found[row, SETTLED] = hits >= _ENOUGH_HITS and power == 1

        for index in range(size):
            spread[elite[index]] = weights[index]
        for column in range(len(sizes)):
            plain = weighted = splat(0.0, counts)
            for draw in range(0, draws, LANES):
                members = load(counts[column], first + draw)
                plain, weighted = plain + members, weighted + members * load(spread, draw)
            held, wanted = total(plain), total(weighted)
            means[DRAWN, row, column], means[WANTED, row, column] = held / draws, wanted
            # A class that all hits share keeps some doubt, for the rarer hits that lack it.
            odds[row, column] += _log_odds(wanted, sizes[column], 0.05) - _log_odds(held / draws, sizes[column], 0.02)
    return means, found


@inline
def _apart(odds: np.ndarray, counts: np.ndarray, other_odds: np.ndarray, other_counts: np.ndarray) -> float:
    """Add up two proposals' divergences from each other."""
    apart = 0.0
    for column in range(len(odds)):
        apart += (odds[column] - other_odds[column]) * (counts[column] - other_counts[column])
    return apart


@kernel
def distinct(odds: np.ndarray, counts: np.ndarray, found: np.ndarray, least: float, rivals: np.ndarray) -> np.ndarray:
    """List the rows whose elite has the `least` log mass, and that overlap no earlier one and no rival."""
    rows, kept = np.empty(len(odds), np.int64), 0
    for row in range(len(odds)):
        dropped = not found[row, ELITE] >= least
        for rival in range(len(rivals)):
            dropped |= _apart(odds[row], counts[row], rivals[rival, 0], rivals[rival, 1]) < _OVERLAP
        for earlier in range(kept):
            dropped |= _apart(odds[row], counts[row], odds[rows[earlier]], counts[rows[earlier]]) < _OVERLAP
        rows[kept], kept = row, kept + (not dropped)
    return rows[:kept]


@kernel
def weigh(
    odds: np.ndarray, draws: np.ndarray, scores: np.ndarray, counts: np.ndarray, log_means: np.ndarray, target: float
) -> tuple[float, float]:
    """Give the logarithm of the tail's mass by a mixture of proposals, and the effective number of hits, or NaN."""
    log_weights, weights = np.empty(len(scores)), np.empty(len(scores))
    densities, hits, power = np.empty((len(odds), len(scores))), 0, 1.0
    for row in range(len(odds)):
        offset = math.log(draws[row]) - log_means[row]
        for draw in range(len(scores)):
            densities[row, draw] = offset
        _add_tilts(odds[row], counts, np.int64(0), densities[row])
    for draw in range(len(scores)):
        if scores[draw] >= target:
            density = densities[0, draw]
            for row in range(1, len(odds)):
                density = np.logaddexp(density, densities[row, draw])
            log_weights[hits], hits = -density, hits + 1
    return _normalise(log_weights[:hits], power, weights)
