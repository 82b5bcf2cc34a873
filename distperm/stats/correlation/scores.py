"""Each gene's normal scores or midranks, over the samples where it has a value."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from distperm.stats.correlation.catalog import Transform
from distperm.stats.jit import kernel

_CELLS_IN_CACHE = 1 << 15
_LAST_KEY = np.iinfo(np.int64).max


def scores_of(values: np.ndarray, transform: Transform = "normal-scores") -> np.ndarray:
    """Transform each row of (genes, samples) values. NaN stays NaN, and "values" may give back the array itself.

    Midranks run from 1 to n, and normal scores are the normal quantiles of (midrank - 1/2) / n.
    """
    values = np.ascontiguousarray(values, float)
    if transform == "values" or not values.size:
        return values
    scores, width = np.empty_like(values), values.shape[1]
    lengths = width - np.count_nonzero(np.isnan(values), axis=1)
    column_mask, step = (1 << width.bit_length()) - 1, max(1, _CELLS_IN_CACHE // width)
    for n in np.unique(lengths).tolist():
        table = _normal_quantiles(n) if transform == "normal-scores" else (np.arange(2 * n) + 1) / 2
        members = np.flatnonzero(lengths == n)
        for start in range(0, len(members), step):
            rows = members[start : start + step]
            keys = _sort_keys(values, rows, column_mask)
            keys.sort()  # NumPy sorts plain integers with SIMD, several times as fast as it sorts indices.
            _look_up_ranks(values, rows, keys, column_mask, table, scores)
    return scores


@lru_cache(256)
def _normal_quantiles(n: int) -> np.ndarray:
    """Give the normal score of each value of 2 midrank - 1."""
    quantile = NormalDist().inv_cdf  # SciPy's would take longer to import than a small run takes.
    lower = np.array([quantile(k / (2 * n)) for k in range(1, n)])
    return np.r_[-np.inf, lower, 0.0, -lower[::-1]][: 2 * n]


@kernel
def _sort_keys(values: np.ndarray, rows: np.ndarray, column_mask: int) -> np.ndarray:
    """Give integers that sort as the values do, NaN last, but for their last bits, which hold the column."""
    keys = np.empty((len(rows), values.shape[1]), np.int64)
    for index in range(len(rows)):
        row, out = values[rows[index]], keys[index]
        for column in range(len(row)):
            bits = np.float64(row[column] + 0.0).view(np.int64)
            key = _LAST_KEY if np.isnan(row[column]) else bits ^ ((bits >> 63) & _LAST_KEY)
            out[column] = key & ~column_mask | column
    return keys


@kernel
def _look_up_ranks(
    values: np.ndarray, rows: np.ndarray, keys: np.ndarray, column_mask: int, table: np.ndarray, scores: np.ndarray
) -> None:
    n = len(table) // 2
    for index in range(len(rows)):
        row, out, order = values[rows[index]], scores[rows[index]], keys[index]
        last, tied = -np.inf, False
        for rank in range(n):
            column = np.uint64(order[rank] & column_mask)
            out[column] = table[2 * rank + 1]
            tied, last = tied | (row[column] <= last), row[column]
        for rank in range(n, len(row)):
            out[order[rank] & column_mask] = np.nan
        if not tied:
            continue
        for rank in range(n):  # An insertion sort, for values that differ only in the bits given to the column.
            column, place = order[rank] & column_mask, rank
            while place and row[order[place - 1]] > row[column]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = column
        first = 0
        for stop in range(1, n + 1):
            if stop == n or row[order[stop]] != row[order[first]]:
                for rank in range(first, stop):
                    out[order[rank]] = table[first + stop]
                first = stop
