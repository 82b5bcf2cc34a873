"""A gene's distinct values and their counts in each block: the margins of the tables that shuffles give."""

from collections.abc import Iterator

import numpy as np

from distperm.stats.correlation.pairs import Pairs
from distperm.stats.correlation.tilt import Levels, empty_levels
from distperm.stats.jit import helper


def sorted_sides(pairs: Pairs, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Give each of the genes' (2, positions) values of x and y, sorted within blocks, with NaN last."""
    blocks = np.repeat(np.arange(len(pairs.edges) - 1), np.diff(pairs.edges))
    for row in rows:
        sides = np.where(pairs.usable[row], (pairs.x[row], pairs.y[row]), np.nan)
        for side in sides:
            side[:] = side[np.lexsort((side, blocks))] if len(pairs.edges) > 2 else np.sort(side)
        yield sides


@helper
def margins(sides: np.ndarray, edges: np.ndarray) -> tuple[Levels, Levels]:
    """Give the rows and the columns, leaving out the blocks where a shuffle changes nothing.

    A block's rows are the side with more samples at its median, since those need not be placed, or else the side with
    the longer tails, since columns may have to share bins.
    """
    rows, columns = empty_levels(sides.shape[1], len(edges) - 1), empty_levels(sides.shape[1], len(edges) - 1)
    kept = 0
    for block in range(len(edges) - 1):
        start, stop = edges[block], edges[block + 1]
        while stop > start and np.isnan(sides[0, stop - 1]):
            stop -= 1
        x, y = sides[0, start:stop], sides[1, start:stop]
        if stop > start and x[0] < x[-1] and y[0] < y[-1]:
            x, y = (x, y) if _ease_as_rows(x) >= _ease_as_rows(y) else (y, x)
            _add_block(x, rows, kept)
            _add_block(y, columns, kept)
            kept += 1
    return (
        Levels(rows.values, rows.counts, rows.edges[: kept + 1]),
        Levels(columns.values, columns.counts, columns.edges[: kept + 1]),
    )


@helper
def _ease_as_rows(values: np.ndarray) -> float:
    at_median = squares = 0.0
    for value in values:
        at_median, squares = at_median + (value == values[len(values) // 2]), squares + value * value
    return at_median / len(values) + 0.25 * max(values[0] ** 2, values[-1] ** 2) / squares


@helper
def _add_block(values: np.ndarray, levels: Levels, block: int) -> None:
    count = levels.edges[block]
    for j in range(len(values)):
        if j == 0 or values[j] != values[j - 1]:
            levels.values[count], levels.counts[count] = values[j], 0.0
            count += 1
        levels.counts[count - 1] += 1
    levels.edges[block + 1] = count
