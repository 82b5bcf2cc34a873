"""Counting the random shuffles that reach each gene's score.

Sixteen genes at a time share each shuffle of all positions. A gene with gaps follows the shuffle's cycles past
them, which gives a uniform shuffle of its usable positions, and so only has to mend one term for each gap.
"""

import numpy as np

from distperm.stats.correlation.pairs import Pairs
from distperm.stats.jit import inline, kernel
from distperm.stats.labelings import batches, shuffled_table
from distperm.stats.simd import LANES, aligned_rows, load, multiply_add, splat, store

_AT_ONCE = 4


def count_random(pairs: Pairs, rows: np.ndarray, seed: int, first: int, count: int) -> np.ndarray:
    """Count, among shuffles number `first` onwards, those that score at least r, and those that score more."""
    hits, sizes = np.zeros((len(rows), 2), np.int64), np.diff(pairs.edges)
    has_gaps = (pairs.n[rows] < pairs.edges[-1]).any()
    for start, length in batches(first, count, pairs.edges[-1]):
        table = shuffled_table(seed, start, length, sizes, sizes)
        inverse = _inverted(table) if has_gaps else table
        _count(pairs.x, pairs.y, pairs.usable, pairs.r, pairs.tolerance, rows, table, inverse, hits)
    return hits


@kernel
def _inverted(table: np.ndarray) -> np.ndarray:
    inverse = np.empty_like(table)
    for draw in range(len(table)):
        for position in range(table.shape[1]):
            inverse[draw, table[draw, position]] = position
    return inverse


@inline
def _sum_in_lanes(x: np.ndarray, y: np.ndarray, table: np.ndarray, sums: np.ndarray) -> None:
    last = len(table) - 1
    for draw in range(0, len(table), _AT_ONCE):
        to_a, to_b = table[draw], table[min(draw + 1, last)]
        to_c, to_d = table[min(draw + 2, last)], table[min(draw + 3, last)]
        a = b = c = d = splat(0, x)
        for position in range(len(to_a)):
            fixed = load(x, position * LANES)
            a = multiply_add(fixed, load(y, np.int64(to_a[position]) * LANES), a)
            b = multiply_add(fixed, load(y, np.int64(to_b[position]) * LANES), b)
            c = multiply_add(fixed, load(y, np.int64(to_c[position]) * LANES), c)
            d = multiply_add(fixed, load(y, np.int64(to_d[position]) * LANES), d)
        store(sums, draw * LANES, a)
        store(sums, (draw + 1) * LANES, b)
        store(sums, (draw + 2) * LANES, c)
        store(sums, (draw + 3) * LANES, d)


@kernel
def _count(
    x: np.ndarray,
    y: np.ndarray,
    usable: np.ndarray,
    r: np.ndarray,
    tolerance: np.ndarray,
    rows: np.ndarray,
    table: np.ndarray,
    inverse: np.ndarray,
    hits: np.ndarray,
) -> None:
    width = x.shape[1]
    x_lanes, y_lanes = aligned_rows(width, np.float32), aligned_rows(width, np.float32)
    sums, gaps = aligned_rows(len(table) + _AT_ONCE, np.float32), np.empty(width, np.uint32)
    single_error = 2.0**-21 * np.sqrt(width)
    for first in range(0, len(rows), LANES):
        members = rows[first : first + LANES]
        for lane, gene in enumerate(members):
            for position in range(width):
                x_lanes[position, lane], y_lanes[position, lane] = x[gene, position], y[gene, position]
        _sum_in_lanes(x_lanes, y_lanes, table, sums)
        for lane, gene in enumerate(members):
            own_x, own_y, present, n_gaps = x[gene], y[gene], usable[gene], 0
            for position in range(width):
                gaps[n_gaps] = position
                n_gaps += not present[position]
            reached = passed = 0
            for draw in range(len(table)):
                mended = -r[gene]
                for index in range(n_gaps):
                    source, target = inverse[draw, gaps[index]], table[draw, gaps[index]]
                    if present[source]:
                        while not present[target]:
                            target = table[draw, target]
                        mended += own_x[source] * own_y[target]
                excess = mended + sums[draw, lane]
                if abs(excess) < single_error + tolerance[gene]:
                    excess = mended
                    for position in range(width):
                        excess += own_x[position] * own_y[table[draw, position]]
                reached, passed = reached + (excess >= -tolerance[gene]), passed + (excess > tolerance[gene])
            hits[first + lane, 0] += reached
            hits[first + lane, 1] += passed
