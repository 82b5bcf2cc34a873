"""The tail of R squared by multilevel splitting, for genes whose few telling samples defeat the saddlepoint.

The scheme is that of tails/splitting.py, with shuffles for particles. A swap changes the sums by one term each,
and a tiny exponential lot, added to R squared, puts equal scores in a strict order.
"""

import math

import numpy as np

from distperm.stats.jit import kernel
from distperm.stats.labelings import GOLDEN, mix, scaled, shuffled_table
from distperm.stats.null import Tail

_GRID = 2.0**-25
"""Sums of products of its multiples are exact, so a particle's score does not depend on its path."""
_LOT = 1e-11
_PARTICLES_PER_LEVEL, _FEWEST_PARTICLES, _MOST_PARTICLES = 64, 768, 3072
_MOST_CELLS = 1 << 22
_MOVES = 48
_IMPERFECT_MIXING = 1.4
"""The scatter against exact answers, over that of independent particles."""


def split(x: np.ndarray, y: np.ndarray, edges: np.ndarray, reach: float, guess: float, depth: float, seed: int) -> Tail:
    """Estimate the chance that R reaches `reach`, or bound it if it is under 10**-depth.

    `guess`, a rough log10 of the chance, decides the number of particles.
    """
    n, sizes, rng = len(y), np.diff(edges), np.random.default_rng(seed)
    block = np.repeat(np.arange(len(sizes)), sizes)
    # With both sides in order, a short step on either changes the score little.
    along_observed = ((x * y).sum(axis=1)[:, None] * x).sum(axis=0)
    x, y = x[:, np.lexsort((along_observed, block))], y[np.lexsort((y, block))]
    x, y = np.ascontiguousarray(np.round(x.T / _GRID) * _GRID), np.round(y / _GRID) * _GRID
    target = max(reach - 2 * _GRID * math.sqrt(n), 0) ** 2
    picks = np.stack([_picks(np.square(x).sum(axis=1)), _picks(np.square(y))])
    wanted = min(-guess * math.log2(10) * _PARTICLES_PER_LEVEL, _MOST_PARTICLES, _MOST_CELLS / n)
    size = max(int(wanted), _FEWEST_PARTICLES)
    partners, sums = _start(x, y, shuffled_table(seed, 0, size, sizes, sizes))

    level, log_p, levels, starts, widths = -math.inf, 0.0, 0, edges[block], sizes[block]
    while True:
        scores = np.square(sums).sum(axis=1)
        keys = np.maximum(scores, level) + _LOT * rng.standard_exponential(size)
        order = keys.argsort(kind="stable")
        level, kept = keys[order[size // 2 - 1]], size - size // 2
        arrived = np.count_nonzero(scores >= target)
        if (is_there := level >= target and arrived > 0) or log_p < -depth:
            spread = levels + (size / arrived - 1 if is_there else 0)
            error, draws = _IMPERFECT_MIXING * math.sqrt(spread / size) / math.log(10), size + levels * kept * _MOVES
            if not is_there:
                return Tail(log_p + 3 * error, math.nan, draws)
            return Tail(log_p + math.log10(arrived / size), error, draws)
        _renew(x, y, starts, widths, picks, partners, sums, order, level - (keys - scores), rng.integers(1 << 62))
        log_p, levels = log_p + math.log10(kept / size), levels + 1


def _picks(weights: np.ndarray) -> np.ndarray:
    """List every position once, and then three times as many in proportion to their weights."""
    n, shares = len(weights), weights.cumsum() / weights.sum()
    return np.concatenate([np.arange(n), np.searchsorted(shares, (np.arange(3 * n) + 0.5) / (3 * n))])


@kernel
def _start(x: np.ndarray, y: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each particle's partner in y of every x and its partner in x of every y, and its sums."""
    partners, sums = np.empty((len(table), 2, len(y)), np.uint32), np.zeros((len(table), x.shape[1]))
    for particle in range(len(table)):
        for i in range(len(y)):
            j = table[particle, i]
            partners[particle, 0, i], partners[particle, 1, j] = j, i
            for cause in range(x.shape[1]):
                sums[particle, cause] += x[i, cause] * y[j]
    return partners, sums


@kernel
def _renew(
    x: np.ndarray,
    y: np.ndarray,
    starts: np.ndarray,
    widths: np.ndarray,
    picks: np.ndarray,
    partners: np.ndarray,
    sums: np.ndarray,
    order: np.ndarray,
    floors: np.ndarray,
    seed: int,
) -> None:
    """Replace the lower half of `order` by copies of the upper, which then swap while above their parents' `floors`."""
    state, half, count = np.uint64(seed), len(order) // 2, x.shape[1]
    for index in range(half):
        child, parent = order[index], order[len(order) - 1 - index]
        for side in range(2):
            for sample in range(len(y)):
                partners[child, side, sample] = partners[parent, side, sample]
        for cause in range(count):
            sums[child, cause] = sums[parent, cause]
        for move in range(_MOVES):
            state += GOLDEN
            bits, side = mix(state), move & 1
            one = picks[side, scaled(bits << np.uint64(8), picks.shape[1])]
            start, width, choice = starts[one], widths[one], np.int64(bits >> np.uint64(24))
            # Far jumps mix fast. Near ones still succeed when the top samples have to stay paired.
            step = 1 + scaled(bits >> np.uint64(32), max(width >> (choice & 7) * (choice >> 3 & 1), 2) - 1)
            here = np.int64(partners[child, side, one])
            there = here + (step if choice & 16 else width - step)
            there -= width * (there >= start + width)
            other = np.int64(partners[child, 1 - side, there])
            i, k, j, m = (here, there, one, other) if side else (one, other, here, there)
            difference, score = y[m] - y[j], 0.0
            for cause in range(count):
                score += (sums[child, cause] + (x[i, cause] - x[k, cause]) * difference) ** 2
            if score > floors[parent]:
                for cause in range(count):
                    sums[child, cause] += (x[i, cause] - x[k, cause]) * difference
                partners[child, 0, i], partners[child, 0, k], partners[child, 1, j], partners[child, 1, m] = m, j, k, i
