"""Importance sampling of shuffles, for the tails where a saddlepoint is poor.

The rows pick their partners in turn, the most extreme first. A row picks a bin of the columns in proportion to what is
left in it, times the row's own share of the tilted table there over that of the rows still to come; it then takes any
member of the bin. Each shuffle is weighted by its true chance over this one, so the estimate is unbiased.
"""

from typing import NamedTuple

import numpy as np

from distperm.stats.correlation.margins import margins
from distperm.stats.correlation.proposal import fit_proposal
from distperm.stats.correlation.tilt import Levels, added, fill_table, of_block, stretch, workspace
from distperm.stats.jit import helper, kernel
from distperm.stats.labelings import GOLDEN, mix, scaled, substream
from distperm.stats.simd import LANES, load, multiply_add, splat, store, where

_ROUND = 256
_GOOD_ERROR = 0.1
"""Relative, which is 0.043 in log10."""
_MOST_DRAWS = 1 << 16
_MOST_PICKS = 1 << 25


class _Turns(NamedTuple):
    """The rows that have to pick, in their order."""

    x: np.ndarray
    edges: np.ndarray
    odds: np.ndarray
    """(turns, bins of the turn's block)."""


@kernel
def sampled_tail(
    sides: np.ndarray, edges: np.ndarray, target: float, aim: float, t: float, seed: int
) -> tuple[float, float, int]:
    """Give the natural logarithm of P(sum >= target), its standard error, and the draws.

    The draws have a mean near `aim`, and the search for their tilt starts at `t`.
    """
    rows, columns = margins(sides, edges)
    bins, b, t = fit_proposal(rows, columns, aim, t)
    turns = _plan_turns(rows, bins, b, t)
    decks, count = np.empty((LANES, sides.shape[1])), 0
    for j in range(columns.edges[-1]):
        for _ in range(int(columns.counts[j])):
            for lane in range(LANES):
                decks[lane, count] = columns.values[j]
            count += 1

    key = substream(seed, np.float64(aim).view(np.int64))  # Keeps the errors of different genes independent.
    most = min(_MOST_DRAWS, _MOST_PICKS // max(len(turns.x), 1))
    draws, top, weights, squares, error = 0, -np.inf, 0.0, 0.0, np.inf
    while draws < most and error > _GOOD_ERROR:
        # An error that the remaining draws could not mend is not worth them.
        if draws >= 8 * _ROUND and error * np.sqrt(draws / most) > 3 * _GOOD_ERROR:
            break
        for _ in range(_ROUND // LANES):
            scores, log_weights = _draw(turns, bins, decks, mix(key + np.uint64(draws) * GOLDEN))
            draws += LANES
            for lane in range(LANES):
                if scores[lane] >= target:
                    shrink, top = np.exp(min(top - log_weights[lane], 0.0)), max(top, log_weights[lane])
                    weight = np.exp(log_weights[lane] - top)
                    weights, squares = weights * shrink + weight, squares * shrink * shrink + weight * weight
        if weights > 0:
            error = np.sqrt(squares / weights**2 - 1 / (draws + 1))
    return top + np.log(weights / draws), error, draws


@helper
def _plan_turns(rows: Levels, bins: Levels, b: np.ndarray, t: float) -> _Turns:
    table, work = workspace(rows, bins)
    samples, count = int(added(rows.counts[: rows.edges[-1]])), 0
    turns = _Turns(
        np.empty(samples), np.zeros(len(rows.edges), np.int64), np.empty((samples, table.shape[1]), np.float32)
    )
    for block in range(len(rows.edges) - 1):
        (x, m), (y, c) = of_block(rows, block), of_block(bins, block)
        own_b, n = b[bins.edges[block] : bins.edges[block + 1]], added(c)
        for j in range(len(y)):
            own_b[j] /= stretch(n)
        fill_table(x, m, y, c, own_b, t, table, work)
        middle, below = 0, m[0]
        while 2 * below <= n:
            middle, below = middle + 1, below + m[middle + 1]
        # The rows at the median come last and take what is left, which adds nothing once they are moved to 0.
        later, odds, low, high = work[0], work[1], middle - 1, middle + 1
        for j in range(len(y)):
            later[j] = m[middle] * table[middle, j]
        count += int(n - m[middle] + 0.5)
        turns.edges[block + 1] = turn = count
        while low >= 0 or high < len(x):
            if low < 0 or (high < len(x) and x[high] - x[middle] < x[middle] - x[low]):
                i, high = high, high + 1
            else:
                i, low = low, low - 1
            for _ in range(int(m[i])):
                turn, largest = turn - 1, 0.0
                turns.x[turn] = x[i] - x[middle]
                for j in range(len(y)):
                    odds[j] = table[i, j] / later[j]
                    later[j], largest = later[j] + table[i, j], max(largest, odds[j])
                for j in range(len(y)):
                    turns.odds[turn, j] = max(odds[j] / largest, 1e-30)
    return _Turns(turns.x[:count], turns.edges, turns.odds)


@helper
def _draw(turns: _Turns, bins: Levels, decks: np.ndarray, state: np.uint64) -> tuple[np.ndarray, np.ndarray]:
    """Give the sums and the logarithms of the weights of 16 shuffles. Each lane's deck stays sorted into its bins."""
    most_bins = turns.odds.shape[1]
    left, running = np.empty((most_bins, LANES), np.float32), np.empty((most_bins, LANES), np.float32)
    starts, marks, bits = np.empty(most_bins, np.int64), np.empty(LANES, np.float32), np.empty(LANES, np.uint64)
    scores, weights, log_weights, dealt = np.zeros(LANES), np.empty(LANES), np.zeros(LANES), 0
    for lane in range(LANES):
        weights[lane] = 1.0
    for block in range(len(turns.edges) - 1):
        counts, free = of_block(bins, block)[1], 0
        for j, count in enumerate(counts):
            store(left, j * LANES, splat(count, left))
            starts[j], free = dealt + free, free + int(count)
        dealt += free
        for turn in range(turns.edges[block], turns.edges[block + 1]):
            odds, size = turns.odds[turn], splat(0, left)
            for j in range(len(counts)):
                size = multiply_add(splat(odds[j], left), load(left, j * LANES), size)
                store(running, j * LANES, size)
            for lane in range(LANES):
                state += GOLDEN
                bits[lane] = mix(state)
                marks[lane] = (np.int64(bits[lane] >> np.uint64(41)) + 0.5) * 2.0**-23
            mark, passed = load(marks, 0) * size, splat(0, left)
            for j in range(len(counts) - 1):
                passed = passed + where(load(running, j * LANES) < mark, splat(1, left), 0.0)
            store(marks, 0, passed)
            for lane in range(LANES):
                picked = np.uint64(np.int64(marks[lane]))
                members = np.int64(left[picked, lane])
                here, end = (
                    np.uint64(starts[picked] + scaled(bits[lane], members)),
                    np.uint64(starts[picked] + members - 1),
                )
                partner = decks[lane, here]
                decks[lane, here], decks[lane, end], left[picked, lane] = decks[lane, end], partner, members - 1
                scores[lane] += turns.x[turn] * partner
                weights[lane] *= np.float64(running[len(counts) - 1, lane]) / (np.float64(odds[picked]) * free)
                if not 1e-200 < weights[lane] < 1e200:
                    log_weights[lane], weights[lane] = log_weights[lane] + np.log(weights[lane]), 1.0
            free -= 1
    for lane in range(LANES):
        log_weights[lane] += np.log(weights[lane])
    return scores, log_weights
