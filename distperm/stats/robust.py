"""Medians, fences and scales: of whole genes in NumPy, and of 16 labelings' groups in kernels."""

from typing import Any, NamedTuple

import numpy as np

from distperm.stats.jit import inline
from distperm.stats.lookups import LANE_NUMBERS, SET_BITS, gather, strided, write_row
from distperm.stats.simd import LANES, absolute, load, maximum, minimum, popcount, splat, store, to_bits, where

MAD_TO_SD = 1.4826
MEAN_DEVIATION_TO_SD = 1.2533
_ZERO_MEDIAN = 1e-12


def row_quantiles(ascending: np.ndarray, lengths: np.ndarray, share: float) -> np.ndarray:
    """Interpolate among the first `lengths` values of each sorted row."""
    place, rows = share * np.maximum(lengths - 1, 0), np.arange(len(ascending))
    below, above = ascending[rows, np.floor(place).astype(int)], ascending[rows, np.ceil(place).astype(int)]
    return (below + above) / 2 if share == 0.5 else below + (place % 1) * (above - below)


def pooled_summaries(ascending: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the median, scale and fence of each sorted row, which is NaN past its length."""
    lower, median, upper = (row_quantiles(ascending, lengths, share) for share in (0.25, 0.5, 0.75))
    distances = ascending - median[:, None]
    np.abs(distances, out=distances).sort(axis=1)
    middle, largest = row_quantiles(distances, lengths, 0.5), row_quantiles(distances, lengths, 1)
    scale, flat = MAD_TO_SD * middle, ~(middle > _ZERO_MEDIAN * largest)
    scale[flat] = MEAN_DEVIATION_TO_SD * np.nansum(distances[flat], axis=1) / np.maximum(lengths[flat], 1)
    return median, scale, upper + (upper - lower)


class Group(NamedTuple):
    """One group under 16 labelings. Each has a list of its members' ranks among the descending `values`."""

    values: np.ndarray
    ranks: np.ndarray
    first: int
    stride: int
    """Where the first labeling's list starts in `ranks`, and how much later each next one does."""
    size: int


SPARE_ROWS = 24
"""The work array has a row of 16 for each sample, and these. Its first row is for a scorer's results."""


@inline
def separate(values: np.ndarray, words: np.ndarray, cases: int, work: np.ndarray) -> tuple[Group, Group]:
    """List the controls and the cases of 16 labelings, eight samples at a time."""
    n = len(values)
    stride = n + 2 * LANES  # Each step writes past the end of both lists.
    ranks, padded = work[LANES:].view(np.uint32), work[LANES + stride * LANES // 2 :].view(np.uint16)
    for rank in range(n):
        padded[rank] = words[rank]
    store(padded, n, splat(0, padded))  # Stale cases here would overrun their list.
    for index in range(LANES):
        next_y, next_x = index * stride, index * stride + cases + 8
        for start in range(0, n, LANES):
            members = to_bits((load(padded, start) & (1 << index)) > 0)
            for half in (0, 8):
                byte = members >> half & 0xFF
                write_row(ranks, next_y, SET_BITS, byte, start + half)
                write_row(ranks, next_x, SET_BITS, byte ^ 0xFF, start + half)
                count = popcount(byte)
                next_y, next_x = next_y + count, next_x + 8 - count
    return Group(values, ranks, cases + 8, stride, n - cases), Group(values, ranks, 0, stride, cases)


@inline
def value_at(group: Group, rank: int) -> Any:
    return gather(group.values, strided(group.ranks, group.first + rank, group.stride))


@inline
def quantile(group: Group, share: float) -> Any:
    place = (1 - share) * (group.size - 1)
    upper, lower = value_at(group, int(place)), value_at(group, min(int(place) + 1, group.size - 1))
    return upper - (place - int(place)) * (upper - lower)


@inline
def fence(group: Group) -> Any:
    upper = quantile(group, 0.75)
    return upper + (upper - quantile(group, 0.25))


@inline
def _distance(group: Group, median: Any, rank: Any) -> Any:
    """Give the distance of each labeling's own `rank`, which is infinite past either end, where it has wrapped."""
    inside = rank < group.size
    places = load(LANE_NUMBERS, 0) * group.stride + group.first + where(inside, rank, 0)
    return where(inside, absolute(gather(group.values, gather(group.ranks, places)) - median), np.inf)


@inline
def within_scale(x: Group, x_median: Any, y: Group, y_median: Any) -> Any:
    """Scale the distances of the controls and of the cases from their own medians."""
    # The distances form four ascending runs. Dropping a quarter of what is left to skip is always safe.
    n, nothing = x.size + y.size, splat(0, x.ranks)
    a, c = nothing + x.size // 2, nothing + y.size // 2
    b, d = a - 1, c - 1
    skip, lower = (n - 1) // 2, x_median
    least = lower
    while skip >= n % 2 - 1:
        step = max((skip + 3) >> 2, 1)
        next_a, next_b = _distance(x, x_median, a - step), _distance(x, x_median, b + step)
        next_c, next_d = _distance(y, y_median, c - step), _distance(y, y_median, d + step)
        in_x, in_y = minimum(next_a, next_b), minimum(next_c, next_d)
        from_x = where(in_x <= in_y, step, nothing)
        from_a, from_c = where(next_a <= next_b, from_x, nothing), where(next_c <= next_d, step - from_x, nothing)
        a, b, c, d = a - from_a, b + from_x - from_a, c - from_c, d + step - from_x - from_c
        lower, least, skip = least, minimum(in_x, in_y), skip - step
    median = least if n % 2 else (lower + least) * 0.5

    if not to_bits(median <= _ZERO_MEDIAN * (x.values[0] - x.values[-1])):
        return MAD_TO_SD * median
    summed = largest = splat(0.0, x.values)
    for group, centre in ((x, x_median), (y, y_median)):
        for rank in range(group.size):
            distance = absolute(value_at(group, rank) - centre)
            summed, largest = summed + distance, maximum(distance, largest)
    return where(median <= _ZERO_MEDIAN * largest, summed * (MEAN_DEVIATION_TO_SD / n), MAD_TO_SD * median)
