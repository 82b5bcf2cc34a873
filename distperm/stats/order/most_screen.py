"""A proof, much cheaper than scoring them, that none of 16 labelings reaches a given MOST score.

A labeling reaches t if, for some k, its top k cases' sum over the scale clears the *hurdle* μ_k + t δ_k. Bounds on
those sums give the largest scale with which it could. The scale is a median distance, so one count shows whether
it is larger. The walk over the samples needs only 16-bit integers, and every rounding favours the labeling.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from distperm.stats.jit import inline, kernel
from distperm.stats.lookups import LANE_NUMBERS, gather, widen
from distperm.stats.order.scorers import Most
from distperm.stats.robust import MAD_TO_SD
from distperm.stats.simd import LANES, convert, load, maximum, splat, store, to_bits, to_mask, where

_MOST_SAMPLES, _MOST_STEPS = 50_000, 60_000
_ROUNDING = 1e-8
_TRIAL = 8


@lru_cache(maxsize=1024)
def _stretch_edges(n: int) -> np.ndarray:
    """Cut the ranks into stretches that are short at both ends, where neighbouring values lie far apart."""
    shares = np.sin(np.linspace(0, np.pi / 2, int(1.2 * math.sqrt(n)) + 1)) ** 2
    return np.union1d(np.rint(n * shares), np.rint(1.35 ** np.arange(math.log(n / 20, 1.35)))).astype(int)


def hopeful_words(kind: Most, values: np.ndarray, positions: np.ndarray, masks: np.ndarray, bound: float) -> np.ndarray:
    """Mark the words of `masks` in which a labeling may score `bound` or more, for descending `values`."""
    n, hopeful = len(values), np.ones(len(masks), bool)
    hurdles = np.append(0.0, (kind.standard_mean + bound) / kind.inverse_sd)
    # The proof needs a concave hurdle, which only a huge score lacks.
    if 1 <= bound < np.inf and n <= _MOST_SAMPLES and (np.diff(hurdles, 2) <= 0).all():
        edges = _stretch_edges(n)
        lengths, lowest = edges[1:] - edges[:-1], values[edges[1:] - 1]
        units = np.maximum((values[edges[:-1]] - lowest) * lengths / _MOST_STEPS, 1e-100)
        steps = np.ceil((values - lowest.repeat(lengths)) / units.repeat(lengths)).astype(np.uint16)
        _screen(values, positions, masks, edges, units, steps, np.append(0.0, 1 / hurdles[1:]), hopeful)
    return hopeful


@inline
def _cases_before(table: np.ndarray, rank: Any) -> Any:
    return widen(gather(table, rank * LANES + load(LANE_NUMBERS, 0)))


@inline
def _member(values: np.ndarray, table: np.ndarray, place: int, of_cases: bool, start: Any) -> Any:
    """Find, by bisection, the value with `place` members of its group before it."""
    rank, width = start, len(values)
    while width > 1:
        further = rank + (width >> 1)
        cases = _cases_before(table, further)
        rank, width = where((cases if of_cases else further - cases) <= place, further, rank), width - (width >> 1)
    return gather(values, rank)


@inline
def _count_above(values: np.ndarray, limit: Any, start: Any) -> Any:
    count, width = start, len(values) + 1
    while width > 1:
        further = count + (width >> 1)
        count, width = where(gather(values, further - 1) > limit, further, count), width - (width >> 1)
    return count


@kernel
def _screen(
    values: np.ndarray,
    positions: np.ndarray,
    masks: np.ndarray,
    edges: np.ndarray,
    units: np.ndarray,
    steps: np.ndarray,
    inverse_hurdles: np.ndarray,
    hopeful: np.ndarray,
) -> None:
    """Each value is at most its stretch's lowest, plus its `steps` times the stretch's unit."""
    n, m, credit = len(values), len(inverse_hurdles) - 1, _TRIAL
    table, climbs = np.empty((n + 1) * LANES, np.uint16), np.empty(len(edges) * LANES, np.uint16)
    slack = _ROUNDING * (abs(values[0]) + abs(values[n - 1]))
    none, zero, first = splat(0, table), splat(0.0, values), splat(0, LANE_NUMBERS)
    store(table, 0, none)
    for word in range(len(masks)):
        words, seen = masks[word], none
        for stretch in range(len(units)):
            climb = none
            for rank in range(np.uint64(edges[stretch]), np.uint64(edges[stretch + 1])):
                is_case = where(to_mask(words[np.uint64(positions[rank])]), 0xFFFF, none)
                seen, climb = seen - is_case, climb + (is_case & steps[rank])
                store(table, (np.int64(rank) + 1) * LANES, seen)
            store(climbs, stretch * LANES, climb)

        median = far = zero
        within = first
        for group in range(2):
            size, median = m if group else n - m, zero
            for middle in range(2):
                median += _member(values, table, (size - middle) // 2, group == 1, first) * 0.5
            if group == 0:
                # In a stretch the sum lies under a line and the hurdle over one, so their ratio is highest at an end.
                k = summed = zero
                for stretch in range(len(units)):
                    held = load(table, edges[stretch + 1] * LANES)
                    added, k = convert(held, values) - k, convert(held, values)
                    ceiling = summed + added * (values[edges[stretch]] - median)
                    far = maximum(ceiling * gather(inverse_hurdles, held), far)
                    summed += added * (values[edges[stretch + 1] - 1] - median)
                    summed += convert(load(climbs, stretch * LANES), values) * units[stretch]
                far = far * (1 / MAD_TO_SD) + slack
            for side in range(-1, 2, 2):
                rank = _count_above(values, median - far * side, first)
                cases = _cases_before(table, rank)
                within += (cases if group else rank - cases) * side
        hopeful[word] = to_bits(within > (n - 1) // 2) > 0
        credit += -1 if hopeful[word] else 1
        if not credit:  # The score is too ordinary for the screen to pay.
            return
