"""The exact mean of exp(t sum of x y) over all shuffles of a small block, which is a permanent."""

import numpy as np

from distperm.stats.correlation.tilt import exp_of_negative
from distperm.stats.jit import helper
from distperm.stats.simd import LANES, lane, load, popcount, splat, store, total

LARGEST_BLOCK = LANES
_IN_LANES = 4
"""Rows whose 16 choices of signs share one step."""


@helper
def log_mean_weight(x: np.ndarray, y: np.ndarray, t: float, cells: np.ndarray, sums: np.ndarray) -> float:
    """Use Glynn's formula, with scratch arrays of (16, 16). Gives NaN if rounding may have spoilt it."""
    n = len(x)
    _sort(x)
    _sort(y)
    # Dividing by the weights of the best arrangement leaves 1 on the diagonal, and less elsewhere.
    for j in range(LANES):
        k = min(j, n - 1)
        sums[0, j], sums[2, j] = y[k], j < n
        sums[1, j] = sums[1, j - 1] + (y[k] - sums[0, j - 1]) * (x[k] + x[k - 1]) / 2 if j else 0.0
    result, scale, columns = 0.0, 1.0, splat(1e-300, cells)
    for i in range(n):
        result += t * x[i] * y[i]
        power = (load(sums, 0) - y[i]) * x[i] - (load(sums, LANES) - sums[1, i])
        row = exp_of_negative(power * t) * load(sums, 2 * LANES)
        size = total(row)
        store(cells, i * LANES, row / size)
        scale, columns = scale * size / (i + 1), columns + row / size
    for i in range(n):
        store(cells, i * LANES, load(cells, i * LANES) / columns)
        scale *= lane(columns, i)

    in_lanes = min(_IN_LANES, n - 1)
    for choice in range(LANES):
        columns = load(cells, (n - 1) * LANES)
        for i in range(n - 1):
            columns = columns + load(cells, i * LANES) * (-1.0 if i < in_lanes and choice >> i & 1 else 1.0)
        for j in range(n):
            sums[j, choice] = lane(columns, j)
    terms, sign = splat(0, cells), 1.0
    for step in range(1 << (n - 1 - in_lanes)):  # A Gray code: each step turns the sign of one row.
        turned = popcount(np.uint64((step & -step) - 1)) if step else 0
        change = 0.0 if step == 0 else -2.0 if (step ^ step >> 1) >> turned & 1 else 2.0
        product = splat(sign, cells)
        for j in range(n):
            column = load(sums, j * LANES) + change * cells[in_lanes + turned, j]
            store(sums, j * LANES, column)
            product = product * column
        terms, sign = terms + product, -sign
    permanent = 0.0
    for choice in range(1 << in_lanes):
        permanent += lane(terms, choice) * (1 - 2 * (popcount(np.uint64(choice)) & 1))
    permanent /= 1 << (n - 1)
    return result + np.log(scale * permanent) if permanent > 1e-11 else np.nan


@helper
def _sort(values: np.ndarray) -> None:
    for i in range(1, len(values)):
        value, place = values[i], i
        while place and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value
