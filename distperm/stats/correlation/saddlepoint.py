"""A tail probability without draws, from the tilted table of a few levels of x against a few of y.

Each side is cut into bins of one width, and two weighted levels stand for each bin and keep its first three moments.
The estimate comes with the size of what it neglects, so that its caller can tell when to sample instead.
"""

import math

import numpy as np

from distperm.stats.correlation.permanents import LARGEST_BLOCK, log_mean_weight
from distperm.stats.correlation.tilt import (
    Levels,
    added,
    empty_levels,
    fill_table,
    fit_tilt,
    newton_step,
    of_block,
    stretch,
    workspace,
)
from distperm.stats.jit import helper, inline, kernel
from distperm.stats.simd import LANES

_MOST_BINS = 512
_MOST_LEVELS = 192
_NEGLIGIBLE = 0.06
"""In the natural logarithm of p."""


@kernel
def saddlepoint_tails(
    x: np.ndarray, y: np.ndarray, usable: np.ndarray, edges: np.ndarray, rows: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Give the natural logarithm of each row's P(sum >= target), and its likely error, which may be infinite."""
    found = np.empty((len(rows), 2))
    own_x, own_y, own_edges = np.empty(x.shape[1]), np.empty(x.shape[1]), np.zeros(len(edges), np.int64)
    for index, gene in enumerate(rows):
        n = blocks = 0
        x_squares = y_squares = variance = 0.0
        for block in range(len(edges) - 1):
            xx = yy = 0.0
            for j in range(np.uint64(edges[block]), np.uint64(edges[block + 1])):
                own_x[np.uint64(n)], own_y[np.uint64(n)] = x[gene, j], y[gene, j]
                n, xx, yy = n + usable[gene, j], xx + x[gene, j] * x[gene, j], yy + y[gene, j] * y[gene, j]
            if xx > 0 and yy > 0:
                x_squares, y_squares = x_squares + xx, y_squares + yy
                blocks, variance = blocks + 1, variance + xx * yy / (n - own_edges[blocks] - 1)
                own_edges[blocks] = n
            n = own_edges[blocks]
        # The widths that would do for normal data. In SDs they are at most 1, so that 0 and 1 never share a bin.
        r = targets[index] / np.sqrt(x_squares * y_squares)
        width = min(1.0, (30 / n) ** 0.25 * np.sqrt(max(1 - r * r, 0.01)) / abs(r)) / np.sqrt(n)
        widths, t = (width * np.sqrt(x_squares), width * np.sqrt(y_squares)), targets[index] / variance
        tail = _tail(own_x[:n], own_y[:n], own_edges[: blocks + 1], targets[index], t, widths)
        found[index, 0], found[index, 1] = tail if np.isfinite(tail[0] + tail[1]) else (np.nan, np.inf)
    return found


@helper
def _tail(
    x: np.ndarray, y: np.ndarray, edges: np.ndarray, target: float, t: float, widths: tuple[float, float]
) -> tuple[float, float]:
    """Narrow the bins until they lose little, and then use Barndorff-Nielsen's r*."""
    x_width, y_width = widths
    for _ in range(4 if 0 < t < np.inf else 0):
        (rows, row_spread), (columns, column_spread) = _binned(x, edges, x_width), _binned(y, edges, y_width)
        if not len(row_spread) or not len(column_spread):
            break
        b = np.zeros(len(column_spread))
        t, is_settled = fit_tilt(rows, columns, b, target, t, np.inf)
        if not is_settled:
            break
        log_weight, variance, few, lumps, x_loss, y_loss = _describe(
            x, y, edges, rows, row_spread, columns, column_spread, b, t
        )
        if x_loss + y_loss < 3 * _NEGLIGIBLE:
            w = np.sqrt(2 * (t * target - log_weight))
            correction = np.log(t * np.sqrt(variance) / w)
            ties = t * _least_gap(x, edges) * _least_gap(y, edges) / 2  # On a lattice that the bins hide.
            return _log_normal_tail(w + correction / w), few + max(lumps, ties) + (x_loss + y_loss) / 3
        x_width, y_width = (
            x_width * max(min((_NEGLIGIBLE / x_loss) ** 0.25, 1), 0.2),
            y_width * max(min((_NEGLIGIBLE / y_loss) ** 0.25, 1), 0.2),
        )
    return np.nan, np.inf


@helper
def _least_gap(values: np.ndarray, edges: np.ndarray) -> float:
    """Give the least difference but 0 between neighbours in a block, which is the step of values on a lattice."""
    least = np.inf
    for block in range(len(edges) - 1):
        own = values[edges[block] : edges[block + 1]]
        for j in range(len(own) - 1):
            gap = abs(own[j + 1] - own[j])
            if 0 < gap < least:
                least = gap
    return least


@inline
def _log_normal_tail(z: float) -> float:
    if z < 30:
        return np.log(math.erfc(z / np.sqrt(2)) / 2)
    return -z * z / 2 - np.log(z * np.sqrt(2 * np.pi)) - 1 / (z * z)


@helper
def _binned(values: np.ndarray, edges: np.ndarray, widest: float) -> tuple[Levels, np.ndarray]:
    """Give the levels, and the variance of each one's bin. The second is empty if a block needs too many."""
    most = min(len(values), _MOST_LEVELS * (len(edges) - 1)) + 2
    levels, spread, count = empty_levels(most, len(edges) - 1), np.empty(most), 0
    moments = np.empty((_MOST_BINS + 1, 4))
    for block in range(len(edges) - 1):
        own, low, high = values[edges[block] : edges[block + 1]], 0.0, 0.0
        for value in own:
            low, high = value if value < low else low, value if value > high else high
        width = min(widest, 0.7 * (high - low))
        if not high - low < width * _MOST_BINS:
            return levels, spread[:0]
        bins, per_width = int((high - low) * (1 / width)) + 1, 1 / width
        for index in range(bins):
            moments[index, 0] = moments[index, 1] = moments[index, 2] = moments[index, 3] = 0.0
        for value in own:
            place = (value - low) * per_width
            slot = np.uint64(np.int64(place))
            offset = place - np.int64(slot)
            moments[slot, 0] += 1
            moments[slot, 1] += offset
            moments[slot, 2] += offset * offset
            moments[slot, 3] += offset * offset * offset
        for index in range(bins):
            size = moments[index, 0]
            if size == 0:
                continue
            if count + 2 > levels.edges[block] + _MOST_LEVELS:
                return levels, spread[:0]
            mean = moments[index, 1] / size
            variance = moments[index, 2] / size - mean * mean
            if variance < 1e-8:
                levels.values[count], levels.counts[count], spread[count] = low + (index + mean) * width, size, 0.0
                count += 1
                continue
            lean = (moments[index, 3] / size - 3 * mean * variance - mean * mean * mean) / (2 * variance)
            reach = np.sqrt(lean * lean + variance)
            for side in (-1.0, 1.0):
                levels.values[count] = low + (index + mean + lean + side * reach) * width
                levels.counts[count], spread[count] = size * (1 - side * lean / reach) / 2, variance * width * width
                count += 1
        levels.edges[block + 1] = count
    return levels, spread[:count]


@helper
def _describe(
    x: np.ndarray,
    y: np.ndarray,
    edges: np.ndarray,
    rows: Levels,
    row_spread: np.ndarray,
    columns: Levels,
    column_spread: np.ndarray,
    b: np.ndarray,
    t: float,
) -> tuple[float, float, float, float, float, float]:
    """Give the logarithm of the mean of exp(t sum), the tilted sum's variance, and four errors in log p.

    They come from rows or columns with few likely partners, from lumps in the sum, and from the bins of x and of y.
    """
    table, work = workspace(rows, columns)
    steps, parts, sums = np.empty((len(b), 2)), np.empty((len(edges) - 1, 2)), np.zeros(5)
    variance = in_small = 0.0
    for block in range(len(parts)):
        (values, m), (others, c) = of_block(rows, block), of_block(columns, block)
        first, last, n = columns.edges[block], columns.edges[block + 1], added(c)
        tilt = t * stretch(n)
        value = fill_table(values, m, others, c, b[first:last], tilt, table, work)
        mean, own, _, determinant = newton_step(values, m, c, table, work, steps)
        # Laplace's approximation, carried from the block's own tilt back to t.
        parts[block, 0] = value - (tilt - t) * (mean - (tilt - t) * own / 2) - np.log(determinant) / (2 * stretch(n))
        x_spread, y_spread = row_spread[rows.edges[block] :], column_spread[first:]
        parts[block, 1] = _add_errors(values, m, x_spread, others, c, y_spread, table, work, sums)
        variance, in_small = variance + own * stretch(n), in_small + parts[block, 1] * (n < LARGEST_BLOCK + 0.5)

    log_weight = few = 0.0
    scratch = np.empty((2, LANES, LANES))
    for block in range(len(parts)):
        start, stop, exact = edges[block], edges[block + 1], np.nan
        if stop - start <= LARGEST_BLOCK and not in_small < _NEGLIGIBLE:
            exact = log_mean_weight(x[start:stop], y[start:stop], t, scratch[0], scratch[1])
        log_weight += parts[block, 0] if np.isnan(exact) else exact
        few += parts[block, 1] if np.isnan(exact) else 0.0
    second, fourth, fine, x_loss, y_loss = sums[0], sums[1], sums[2], sums[3], sums[4]
    step = np.sqrt(fourth / second)  # Swapping two samples moves the sum by about twice this.
    # Steps of one size show as lumps, unless the differences within bins smooth them over.
    lumps = t * step * np.exp(-2 * np.pi**2 * fine / (2 * step) ** 2)
    return log_weight, variance, few, lumps, x_loss * t**4 / 30, y_loss * t**4 / 30


@helper
def _add_errors(
    x: np.ndarray,
    m: np.ndarray,
    x_spread: np.ndarray,
    y: np.ndarray,
    c: np.ndarray,
    y_spread: np.ndarray,
    table: np.ndarray,
    work: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Add a block's moments to `sums`, and give the next terms of the series that Laplace's approximation starts."""
    n, cubes, squares = added(c), 0.0, 0.0
    x_means, column_clash, per_column = work[0], work[1], work[2]
    for j in range(len(y)):
        x_means[j], column_clash[j], per_column[j] = 0.0, 0.0, 1 / c[j]
        for i in range(len(x)):
            x_means[j] += m[i] * table[i, j] * x[i] * per_column[j]
    second = fourth = fine = x_loss = y_loss = 0.0
    for i in range(len(x)):
        y_mean = clash = 0.0
        for j in range(len(y)):
            y_mean += table[i, j] * y[j]
        for j in range(len(y)):
            cell, excess = m[i] * table[i, j], table[i, j] * per_column[j] - 1 / n
            dx2, dy2 = (x[i] - x_means[j]) ** 2, (y[j] - y_mean) ** 2
            second, fourth = second + cell * dx2 * dy2, fourth + cell * (dx2 * dy2) ** 2
            fine += cell * (x_spread[i] * dy2 + y_spread[j] * dx2)
            x_loss, y_loss = x_loss + cell * (x_spread[i] * dy2) ** 2, y_loss + cell * (y_spread[j] * dx2) ** 2
            clash, cubes = clash + c[j] * excess * excess, cubes + m[i] * c[j] * excess * excess * excess
            column_clash[j] += m[i] * excess * excess
        squares += m[i] * clash * clash
    for j in range(len(y)):
        squares += c[j] * column_clash[j] ** 2
    for index, value in enumerate((second, fourth, fine, x_loss, y_loss)):
        sums[index] += value
    return 0.75 * squares + 2 / 3 * abs(cubes)
