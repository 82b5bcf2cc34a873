"""Random labelings under given odds, with group 1 at its own size in every block.

This is conditional Poisson sampling, one cell after another. A *cell* holds the samples of a block that have the
same odds. A table gives the chances of its share of group 1, for each number of members that the block still needs,
and that many of its samples are then picked evenly. No draw is wasted and the table is cheap, which suits the many
short rounds in which proposals are learnt.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from distperm.stats.jit import inline, kernel
from distperm.stats.labelings import next_bits
from distperm.stats.lookups import gather
from distperm.stats.simd import LANES, convert, load, splat, store, to_bits, where

MOST_LOG_ODDS = 100.0
_LEAST_NEEDED, _WIDTH, _LEAST_TAKEN, _CHOICES, _PLACE = range(5)
"""A cell's part of the table has a row for each of its choices, and a column for each number that can be needed."""


class Cells(NamedTuple):
    """The cells in the order of their positions, block by block."""

    sizes: np.ndarray
    classes: np.ndarray
    """The column of the odds that each one follows."""
    edges: np.ndarray
    """Each block's first cell, and the end."""
    ones: np.ndarray
    log_factorials: np.ndarray

    @classmethod
    def of(cls, blocks: np.ndarray, classes: np.ndarray, ones: np.ndarray) -> "Cells":
        """Group samples whose classes ascend."""
        width = classes[-1] + 1
        sizes = np.bincount(blocks * width + classes)
        filled = np.flatnonzero(sizes)
        edges = np.searchsorted(filled, np.arange(len(ones) + 1) * width)
        log_factorials = np.log(np.maximum(np.arange(len(blocks) + 1), 1)).cumsum()
        return cls(sizes[filled], filled % width, edges, np.ascontiguousarray(ones), log_factorials)


@inline
def _reach(variance: float) -> float:
    """Say how far a count may stray from its mean, given the block's total: six times its largest SD, and six more."""
    return 3 * math.sqrt(variance) + 6


@inline
def _fit_intercept(cells: Cells, block: int, weights: np.ndarray) -> tuple[float, float, int]:
    """Shift the log odds until independent coins would about fill the block. Also give their variance and number."""
    low, high, middle, variance, n = -2 * MOST_LOG_ODDS, 2 * MOST_LOG_ODDS, 0.0, 0.0, 0
    for _ in range(60):
        middle, excess, variance, n = (low + high) / 2, -float(cells.ones[block]), 0.0, 0
        inverse = math.exp(-middle)
        for cell in range(cells.edges[block], cells.edges[block + 1]):
            size, coin = cells.sizes[cell], 1 / (1 + inverse / weights[cells.classes[cell]])
            excess, variance, n = excess + size * coin, variance + size * coin * (1 - coin), n + size
        if abs(excess) < 0.5:
            break
        low, high = (middle, high) if excess < 0 else (low, middle)
    return middle, variance, n


@inline
def _add_choice(chance: float, later: np.ndarray, shift: int, here: np.ndarray, row: np.ndarray) -> None:
    start, stop = max(-shift, 0), min(len(here), len(later) - shift)
    for column in range(np.uint64(start), np.uint64(max(stop, start))):
        here[column] += chance * later[column + np.uint64(shift)]
    for column in range(len(here)):
        row[column] = here[column]


@inline
def _tabulate(
    cells: Cells, block: int, odds: np.ndarray, weights: np.ndarray, table: np.ndarray, parts: np.ndarray, rows: Any
) -> float:
    """Fill in a block's cumulative chances from its last cell back, and give its share of the log mean weight."""
    intercept, variance, n = _fit_intercept(cells, block, weights)
    k, reach, factorials = cells.ones[block], _reach(variance), cells.log_factorials
    log_mean = factorials[k] + factorials[n - k] - factorials[n] - k * intercept
    later, later_least, place, left, expected = rows[cells.edges[block + 1] % 2, :1], 0, 0, 0, 0.0
    later[0] = 1.0  # The chances that the later cells take each number, with independent coins.
    for cell in range(cells.edges[block + 1] - 1, cells.edges[block] - 1, -1):
        size, log_odds = cells.sizes[cell], odds[cells.classes[cell]] + intercept
        log_total = size * math.log1p(math.exp(log_odds))
        mean = size / (1 + math.exp(-log_odds))
        log_mean, left, expected = log_mean + log_total, left + size, expected + mean
        least, fewest = max(k - (n - left), int(expected - reach), 0), max(int(mean - reach), 0)
        width, choices = min(k, left, int(expected + reach)) + 1 - least, min(k, size, int(mean + reach)) + 1 - fewest
        for column, fact in enumerate((least, width, fewest, choices, place)):
            parts[cell, column] = fact
        here = rows[cell % 2, :width]
        for column in range(width):
            here[column] = 0.0
        for taken in range(fewest, fewest + choices):
            log_ways = factorials[size] - factorials[taken] - factorials[size - taken]
            chance = math.exp(log_ways + taken * log_odds - log_total)
            _add_choice(chance, later, least - taken - later_least, here, table[place:])
            place += width
        later, later_least = here, least
    return log_mean + math.log(later[0])


@inline
def _uniform(keys: Any, salt: int, like: np.ndarray) -> Any:
    """Hash the draws' keys and a salt to numbers from 0 to just under 1."""
    bits = keys + salt
    bits = (bits ^ (bits >> 16)) * 0x21F0AAAD
    bits = (bits ^ (bits >> 15)) * 0x735A2D97
    return convert(bits >> 8, like) * 2.0**-24


@inline
def _take(table: np.ndarray, part: np.ndarray, needed: Any, point: Any) -> Any:
    """Choose the cell's number of members in 16 draws, by bisection."""
    places, taken = needed + (part[_PLACE] - part[_LEAST_NEEDED]), splat(part[_LEAST_TAKEN], needed)
    choices, width = part[_CHOICES], part[_WIDTH]
    point = point * gather(table, places + (choices - 1) * width)
    while choices > 1:
        half = choices >> 1
        beyond = gather(table, places + (half - 1) * width) <= point
        places, taken = where(beyond, places + half * width, places), where(beyond, taken + half, taken)
        choices -= half
    return taken


@kernel
def draw_masks(
    odds: np.ndarray, draws: np.ndarray, cells: Cells, stream: np.ndarray, masks: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Draw labelings under each row of log `odds`, as many as `draws` says, in multiples of 16.

    Fills `masks`, and `counts` of group 1's members, which is (classes, draws) in float32. Returns for each
    row the logarithm of the null's mean weight, where a labeling's weight is the product of its members' odds.
    """
    n, first = masks.shape[1], 0
    widest = int(2 * _reach(n / 4)) + 3
    table, parts = np.empty(widest * (n + len(cells.sizes)), np.float32), np.empty((len(cells.sizes), 5), np.int64)
    keys, needs = np.empty(counts.shape[1], np.uint32), np.empty(counts.shape[1], np.uint32)
    salts, rows = np.empty(n + 1, np.uint32), np.empty((2, widest))
    log_means, weights = np.empty(len(odds)), np.empty(odds.shape[1])
    for row in range(len(odds)):
        last, start, log_means[row] = first + draws[row], 0, 0.0
        for column in range(len(weights)):
            weights[column] = math.exp(odds[row, column])
            for draw in range(first, last, LANES):
                store(counts[column], draw, splat(0, counts))
        for draw in range(first, last):
            keys[draw] = next_bits(stream)
        for block in range(len(cells.ones)):
            log_means[row] += _tabulate(cells, block, odds[row], weights, table, parts, rows)
            for draw in range(first, last, LANES):
                store(needs, draw, splat(cells.ones[block], needs))
            for cell in range(cells.edges[block], cells.edges[block + 1]):
                size, tally = cells.sizes[cell], counts[cells.classes[cell]]
                for slot in range(size):
                    salts[slot] = next_bits(stream)
                for draw in range(first, last, LANES):
                    key, needed, words = load(keys, draw), load(needs, draw), masks[draw // LANES, start:]
                    taken = _take(table, parts[cell], needed, _uniform(key, salts[0], table))
                    wanted = convert(taken, table)
                    store(needs, draw, needed - taken)
                    store(tally, draw, load(tally, draw) + wanted)
                    for slot in range(size - 1, 0, -1):
                        joins = _uniform(key, salts[np.uint64(slot)], table) * (slot + 1) < wanted
                        words[np.uint64(slot)], wanted = to_bits(joins), wanted - where(joins, 1, splat(0, table))
                    words[0] = to_bits(wanted > 0)
                start += size
        first = last
    return log_means
