"""The cases' running sum at every 16th rank, which bounds it in between, so that most ranks need no closer look."""

from typing import Any

import numpy as np

from distperm.stats.jit import inline
from distperm.stats.lookups import indicators
from distperm.stats.simd import LANES, load, multiply_add, splat, store

_LENGTH = 16


@inline
def ranks_of(stretch: int, n: int) -> tuple[np.uint64, np.uint64]:
    return np.uint64(stretch * _LENGTH), np.uint64(min((stretch + 1) * _LENGTH, n))


@inline
def note_sums(values: np.ndarray, words: np.ndarray, work: np.ndarray) -> int:
    """Note the cases' number and sum before each stretch of ranks, and after the last. Count the stretches."""
    stretches = (len(values) + _LENGTH - 1) // _LENGTH
    seen = summed = splat(0.0, values)
    for stretch in range(stretches + 1):
        store(work, (2 * stretch + 1) * LANES, seen)
        store(work, (2 * stretch + 2) * LANES, summed)
        start, stop = ranks_of(stretch, len(values))
        for rank in range(start, stop):
            is_case = indicators(words[rank])
            seen, summed = seen + is_case, multiply_add(is_case, splat(values[rank], values), summed)
    return stretches


@inline
def before(work: np.ndarray, stretch: int) -> tuple[Any, Any]:
    """Give the number and the sum of the cases before a stretch."""
    return load(work, (2 * stretch + 1) * LANES), load(work, (2 * stretch + 2) * LANES)


@inline
def bulge(values: np.ndarray, stretch: int, cases: Any) -> Any:
    """Bound how far the running sum of a stretch's cases can rise above the line between its ends."""
    start, stop = ranks_of(stretch, len(values))
    return cases * ((values[start] - values[np.int64(stop) - 1]) / 4)
