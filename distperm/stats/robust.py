"""Medians, fences and scales: of whole genes in NumPy, and of 16 labelings' groups in kernels."""

from typing import Any, NamedTuple

import numpy as np

from distperm.stats.jit import inline
from distperm.stats.simd import LANES, absolute, load, maximum, minimum, splat, store, to_bits, to_mask, where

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
    """Where one group lies in the work array: a row of 16 labelings for each of its values, from the largest."""

    first: int
    size: int


# The work array's rows: two for a scorer's results, then scratch, then the groups between rows of infinity.
_INDEX_ROW, _FETCHED_ROW, _FIRST_ROW = 2, 4, 9
SPARE_ROWS = _FIRST_ROW + 2


@inline
def separate(values: np.ndarray, words: np.ndarray, cases: int, work: np.ndarray) -> tuple[Group, Group]:
    """Lay out the controls and the cases of 16 labelings."""
    x = Group(_FIRST_ROW, len(values) - cases)
    y = Group(x.first + x.size + 1, cases)
    for row in (x.first - 1, y.first - 1, y.first + y.size):
        store(work, row * LANES, splat(np.inf, work))
    places = work[_INDEX_ROW * LANES :].view(np.uint32)
    for index in range(LANES):
        places[index] = index
    next_x, next_y = load(places, 0) + x.first * LANES, load(places, 0) + y.first * LANES
    for start in range(0, len(values), 4):
        count = min(4, len(values) - start)
        for step in range(count):
            is_case = to_mask(words[np.uint64(start + step)])
            store(places, step * LANES, where(is_case, next_y, next_x))
            next_x, next_y = where(is_case, next_x, next_x + LANES), where(is_case, next_y + LANES, next_y)
        for step in range(count):
            value = values[np.uint64(start + step)]
            for index in range(LANES):
                work[places[np.uint64(step * LANES + index)]] = value
    return x, y


@inline
def value_at(work: np.ndarray, group: Group, rank: int) -> Any:
    return load(work, (group.first + rank) * LANES)


@inline
def quantile(work: np.ndarray, group: Group, share: float) -> Any:
    place = (1 - share) * (group.size - 1)
    upper, lower = value_at(work, group, int(place)), value_at(work, group, min(int(place) + 1, group.size - 1))
    return upper - (place - int(place)) * (upper - lower)


@inline
def fence(work: np.ndarray, group: Group) -> Any:
    upper = quantile(work, group, 0.75)
    return upper + (upper - quantile(work, group, 0.25))


@inline
def _place_runs(places: np.ndarray, slot: int, lanes: Any, group: Group, up: Any, down: Any) -> None:
    """Note where the values lie that are so many steps up and down from a group's middle, or the infinity beyond."""
    half, rest = group.size // 2, group.size - group.size // 2
    middle = lanes + (group.first + half) * LANES
    store(places, slot * LANES, middle - where(up > half, half + 1, up) * LANES)
    store(places, (slot + 1) * LANES, middle + (where(down > rest, rest + 1, down) - 1) * LANES)


@inline
def within_scale(work: np.ndarray, x: Group, x_median: Any, y: Group, y_median: Any) -> Any:
    """Scale the distances of the controls and of the cases from their own medians."""
    # The distances form four ascending runs. Dropping a quarter of what is left to skip is always safe.
    places, n = work[_INDEX_ROW * LANES :].view(np.uint32), x.size + y.size
    for index in range(LANES):
        places[index] = index
    lanes = load(places, 0)
    a = b = c = d = splat(0, places)
    skip, lower = (n - 1) // 2, x_median
    least = lower
    while skip >= n % 2 - 1:
        step = max((skip + 3) >> 2, 1)
        _place_runs(places, 0, lanes, x, a + step, b + step)
        _place_runs(places, 2, lanes, y, c + step, d + step)
        for index in range(4 * LANES):
            work[np.uint64(_FETCHED_ROW * LANES + index)] = work[places[np.uint64(index)]]
        fetched = Group(_FETCHED_ROW, 4)
        next_a, next_b = (
            absolute(value_at(work, fetched, 0) - x_median),
            absolute(value_at(work, fetched, 1) - x_median),
        )
        next_c, next_d = (
            absolute(value_at(work, fetched, 2) - y_median),
            absolute(value_at(work, fetched, 3) - y_median),
        )
        in_x, in_y, nothing = minimum(next_a, next_b), minimum(next_c, next_d), splat(0, places)
        from_x = where(in_x <= in_y, step, nothing)
        from_a, from_c = where(next_a <= next_b, from_x, nothing), where(next_c <= next_d, step - from_x, nothing)
        a, b, c, d = a + from_a, b + from_x - from_a, c + from_c, d + step - from_x - from_c
        lower, least, skip = least, minimum(in_x, in_y), skip - step
    median = least if n % 2 else (lower + least) * 0.5

    largest = maximum(value_at(work, x, 0) - x_median, x_median - value_at(work, x, x.size - 1))
    largest = maximum(largest, maximum(value_at(work, y, 0) - y_median, y_median - value_at(work, y, y.size - 1)))
    flat, summed = median <= _ZERO_MEDIAN * largest, splat(0.0, work)
    if to_bits(flat):
        for group, centre in ((x, x_median), (y, y_median)):
            for rank in range(group.size):
                summed += absolute(value_at(work, group, rank) - centre)
    return where(flat, summed * (MEAN_DEVIATION_TO_SD / n), MAD_TO_SD * median)
