"""The table of x against y that shuffles give, on average, when each is weighted by exp(t sum of x y).

A cell of a block's table is (row count) (column count) exp(a + b + tilt x y) / n, where a and b keep the margins.
Newton's method finds every b and t at once, as the least of a convex function. A block of n samples is tilted by
t n / (n - 1), which makes its variance exact, and for a pair its whole distribution.
"""

from typing import NamedTuple

import numpy as np

from distperm.stats.jit import helper, inline
from distperm.stats.simd import LANES, lane, load, maximum, multiply_add, splat, store, total

_SWEEPS = 2
_MOST_STEPS = 60
_CLOSE_ENOUGH = 1e-3
_RIDGE = 1e-9
_Y, _COUNT, _DUAL, _SCALE, _SUM, _GAP, _CROSS, _MATRIX = range(8)


class Levels(NamedTuple):
    """One side's values, block after block, with how many samples each stands for."""

    values: np.ndarray
    counts: np.ndarray
    edges: np.ndarray


@helper
def empty_levels(most: int, blocks: int) -> Levels:
    return Levels(np.empty(most), np.empty(most), np.zeros(blocks + 1, np.int64))


@helper
def of_block(levels: Levels, block: int) -> tuple[np.ndarray, np.ndarray]:
    start, stop = levels.edges[block], levels.edges[block + 1]
    return levels.values[start:stop], levels.counts[start:stop]


@inline
def padded(length: int) -> int:
    return (length + LANES - 1) // LANES * LANES


@inline
def added(values: np.ndarray) -> float:
    result = 0.0
    for value in values:
        result += value
    return result


@helper
def workspace(x: Levels, y: Levels) -> tuple[np.ndarray, np.ndarray]:
    """Allocate a table and scratch rows that are large enough for any block."""
    rows = columns = 0
    for block in range(len(x.edges) - 1):
        rows = max(rows, x.edges[block + 1] - x.edges[block])
        columns = max(columns, padded(y.edges[block + 1] - y.edges[block]))
    return np.empty((rows, columns)), np.empty((_MATRIX + columns, columns))


@inline
def exp_of_negative(lanes: float) -> float:
    """Give exp(lanes), but never under exp(-200), so that products of two stay normal numbers."""
    small = maximum(lanes, -200.0) * (1 / 256)
    result = ((((small * (1 / 720) + 1 / 120) * small + 1 / 24) * small + 1 / 6) * small + 0.5) * small * small
    result = result + small + 1.0
    for _ in range(8):
        result = result * result
    return result


@helper
def fill_table(
    x: np.ndarray,
    m: np.ndarray,
    y: np.ndarray,
    c: np.ndarray,
    b: np.ndarray,
    tilt: float,
    table: np.ndarray,
    work: np.ndarray,
) -> float:
    """Give each row of one block its chances of each column, after improving `b` by sweeps of Sinkhorn scaling.

    The rows have values x and counts m, and the columns y and c. Returns the block's part of the convex function.
    """
    width, stride, n, value = padded(len(y)), table.shape[1], added(c), 0.0
    for j in range(width):
        work[_Y, j], work[_DUAL, j] = y[min(j, len(y) - 1)], b[min(j, len(y) - 1)]
        work[_COUNT, j], work[_SCALE, j] = c[j] if j < len(y) else 0.0, 1.0
    for i in range(len(x)):
        tops = splat(-np.inf, table)
        for j in range(0, width, LANES):
            power = load(work, _Y * stride + j) * (tilt * x[i]) + load(work, _DUAL * stride + j)
            store(table, i * stride + j, power)
            tops = maximum(tops, power)
        top = lane(tops, 0)
        for index in range(1, LANES):
            top = maximum(top, lane(tops, index))
        for j in range(0, width, LANES):
            chance = exp_of_negative(load(table, i * stride + j) - top) * load(work, _COUNT * stride + j)
            store(table, i * stride + j, chance)
        value += m[i] * top
    for sweep in range(_SWEEPS + 1):
        for j in range(0, width, LANES):
            store(work, _SUM * stride + j, splat(1e-300, table))
        for i in range(len(x)):
            lanes = splat(0, table)
            for j in range(0, width, LANES):
                lanes = multiply_add(load(table, i * stride + j), load(work, _SCALE * stride + j), lanes)
            share = 1 / total(lanes)
            for j in range(0, width, LANES):
                cells = load(table, i * stride + j) * share
                if sweep < _SWEEPS:
                    store(work, _SUM * stride + j, load(work, _SUM * stride + j) + cells * m[i])
                else:
                    store(table, i * stride + j, cells * load(work, _SCALE * stride + j))
            if sweep == _SWEEPS:
                value -= m[i] * np.log(share * n)
        for j in range(0, width * (sweep < _SWEEPS), LANES):
            store(work, _SCALE * stride + j, load(work, _COUNT * stride + j) / load(work, _SUM * stride + j))
    for j in range(len(y)):
        b[j] += np.log(work[_SCALE, j])
        value -= c[j] * b[j]
    return value


@helper
def newton_step(
    x: np.ndarray, m: np.ndarray, c: np.ndarray, table: np.ndarray, work: np.ndarray, steps: np.ndarray
) -> tuple[float, float, float, float]:
    """From a block's table, put in the rows of `steps` how b should change to mend the margins, and per unit of tilt.

    Returns the mean of the sum once they are mended, its variance given the margins, twice the gain from mending
    them, and the determinant of the columns' covariance as a share of that without a tilt.
    """
    columns, width, stride, n = len(c), padded(len(c)), table.shape[1], added(c)
    mean = variance = gain = 0.0
    for j in range(width):
        work[_SUM, j] = work[_CROSS, j] = 0.0
    for i in range(len(x)):
        lanes = splat(0, table)
        for j in range(0, width, LANES):
            lanes = multiply_add(load(table, i * stride + j), load(work, _Y * stride + j), lanes)
        centre, lanes = total(lanes), splat(0, table)
        for j in range(0, width, LANES):
            cells, term = load(table, i * stride + j) * m[i], (load(work, _Y * stride + j) - centre) * x[i]
            store(work, _SUM * stride + j, load(work, _SUM * stride + j) + cells)
            store(work, _CROSS * stride + j, load(work, _CROSS * stride + j) + cells * term)
            lanes = lanes + cells * term * term
        mean, variance = mean + m[i] * x[i] * centre, variance + total(lanes)
    for k in range(columns):
        for j in range(k // LANES * LANES, width, LANES):
            lanes = load(work, _COUNT * stride + j) * (c[k] / n)  # Adding to every b changes nothing; this pins it.
            for i in range(len(x)):
                lanes = multiply_add(splat(-m[i] * table[i, k], table), load(table, i * stride + j), lanes)
            store(work, (_MATRIX + k) * stride + j, lanes)
        work[_MATRIX + k, k] += work[_SUM, k] + _RIDGE * c[k]
        work[_GAP, k] = work[_SUM, k] - c[k]

    determinant = 1.0
    for k in range(columns):
        inverse, gap, cross = 1 / work[_MATRIX + k, k], work[_GAP, k], work[_CROSS, k]
        determinant *= work[_MATRIX + k, k] / c[k]
        mean, variance = mean - cross * gap * inverse, variance - cross * cross * inverse
        gain += gap * gap * inverse
        for i in range(k + 1, columns):
            ratio = -work[_MATRIX + k, i] * inverse
            work[_GAP, i] += ratio * gap
            work[_CROSS, i] += ratio * cross
            for j in range(i // LANES * LANES, width, LANES):
                above, here = load(work, (_MATRIX + k) * stride + j), (_MATRIX + i) * stride + j
                store(work, here, multiply_add(splat(ratio, table), above, load(work, here)))
    for k in range(columns - 1, -1, -1):
        gap, cross = -work[_GAP, k], -work[_CROSS, k]
        for j in range(k + 1, columns):
            gap, cross = gap - work[_MATRIX + k, j] * steps[j, 0], cross - work[_MATRIX + k, j] * steps[j, 1]
        steps[k, 0], steps[k, 1] = gap / work[_MATRIX + k, k], cross / work[_MATRIX + k, k]
    return mean, variance, gain, determinant


@inline
def stretch(n: float) -> float:
    """Give a block's own tilt, as a multiple of t."""
    return n / (n - 1)


@helper
def fit_tilt(x: Levels, y: Levels, b: np.ndarray, target: float, t: float, most: float) -> tuple[float, bool]:
    """Starting from `b` and `t`, find those that make `target` the sum's mean, with t up to `most`.

    Changes `b` in place. Returns t, and whether the search settled.
    """
    table, work = workspace(x, y)
    steps, start = np.empty((len(b), 2)), np.empty(len(b))
    best, start_t, step_t, length = np.inf, t, 0.0, 1.0
    for _ in range(_MOST_STEPS):
        value = -t * target
        mean = variance = gain = 0.0
        trial = np.empty((len(b), 2))
        for block in range(len(x.edges) - 1):
            (values, m), (columns, c) = of_block(x, block), of_block(y, block)
            first, last, factor = y.edges[block], y.edges[block + 1], stretch(added(c))
            value += fill_table(values, m, columns, c, b[first:last], t * factor, table, work) / factor
            own = newton_step(values, m, c, table, work, trial[first:last])
            mean, variance, gain = mean + own[0], variance + own[1] * factor, gain + own[2]
            for j in range(first, last):
                trial[j, 1] *= factor
        if value <= best:
            best, start_t, steps, length = value, t, trial, 1.0
            step_t = max(min((target - mean) / max(variance, 1e-300), min(3 * t, most) - t), -t / 2)
            step_t *= abs(t * (target - mean)) > _CLOSE_ENOUGH  # At the highest sum, t would grow without end.
            for j in range(len(b)):
                start[j] = b[j]
                # Far from the answer a column can be all but empty, and its step absurd.
                length = min(length, max(10.0, abs(b[j])) / abs(steps[j, 0]))
            is_settled = gain + abs(step_t * (target - mean)) < _CLOSE_ENOUGH
        else:
            length, is_settled = length / 4, False
        t = start_t + length * step_t
        for j in range(len(b)):
            b[j] = start[j] + length * (steps[j, 0] + step_t * steps[j, 1])
        if is_settled:
            return t, True
    return start_t, False
