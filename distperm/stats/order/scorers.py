"""COPA, ORT, MOST and LSOSS, each for 16 labelings at a time.

A gene's constants are indexed by the names below. Each scorer leaves in the first 16 places of
`work` how many of the top cases are outliers.
"""

from typing import Any, NamedTuple

import numpy as np

from distperm.stats.jit import inline
from distperm.stats.robust import Group, fence, quantile, separate, value_at, within_scale
from distperm.stats.rounding import EPSILON
from distperm.stats.scoring import ratio, scorer
from distperm.stats.simd import maximum, splat, sqrt, store, to_bits, to_mask, where

CASES, NOISE, TOLERANCE, MEDIAN, SCALE, TOTAL, SQUARES = range(7)


class Copa(NamedTuple):
    quantile: float


class Ort(NamedTuple):
    pass


class Most(NamedTuple):
    inverse_sd: np.ndarray
    standard_mean: np.ndarray
    """1 / δ_k and μ_k / δ_k."""


class Lsoss(NamedTuple):
    pass


@scorer(Copa)
def _copa(kind: Copa, constants: np.ndarray, values: np.ndarray, words: np.ndarray, work: np.ndarray) -> Any:
    place = (1 - kind.quantile) * (constants[CASES] - 1)
    above = np.floor(place + 1e-9)
    seen = upper = lower = splat(0.0, values)
    for rank in range(len(values)):
        if not to_bits(seen <= above + 1):
            break
        upper, lower = where(seen <= above, values[rank], upper), where(seen <= above + 1, values[rank], lower)
        seen = where(to_mask(words[rank]), seen + 1, seen)
    store(work, 0, splat(above + 1, values))
    return ratio(upper - (place - above) * (upper - lower) - constants[MEDIAN], constants[SCALE])


@scorer(Ort)
def _ort(kind: Ort, constants: np.ndarray, values: np.ndarray, words: np.ndarray, work: np.ndarray) -> Any:
    x, y = separate(values, words, int(constants[CASES]), work)
    median, limit = quantile(work, x, 0.5), fence(work, x) + constants[NOISE]
    count = summed = splat(0.0, values)
    for rank in range(y.size):
        past = value_at(work, y, rank) > limit
        if not to_bits(past):
            break
        count, summed = where(past, count + 1, count), where(past, summed + (value_at(work, y, rank) - median), summed)
    store(work, 0, count)
    return ratio(summed, within_scale(work, x, median, y, quantile(work, y, 0.5)))


@scorer(Most)
def _most(kind: Most, constants: np.ndarray, values: np.ndarray, words: np.ndarray, work: np.ndarray) -> Any:
    x, y = separate(values, words, int(constants[CASES]), work)
    median, summed = quantile(work, x, 0.5), splat(0.0, values)
    inverse_scale = 1 / within_scale(work, x, median, y, quantile(work, y, 0.5))
    best, best_k = summed - np.inf, summed + 1
    for k in range(y.size):
        summed += value_at(work, y, k) - median
        score = summed * inverse_scale * kind.inverse_sd[k] - kind.standard_mean[k]
        best, best_k = maximum(score, best), where(score > best, k + 1, best_k)
    store(work, 0, best_k)
    return best


@inline
def _mean_and_spread(work: np.ndarray, group: Group, start: Any, stop: Any) -> tuple[Any, Any]:
    """Take two passes over the values from rank `start` up to `stop`, so that equal ones give exactly 0."""
    own = offset = spread = splat(0.0, work)
    for rank in range(group.size):
        value = value_at(work, group, rank)
        own = where(start == rank, value, own)
        offset = where((start <= rank) & (stop > rank), offset + (value - own), offset)
    offset = offset / (stop - start)
    for rank in range(group.size):
        gap = value_at(work, group, rank) - own - offset
        spread = where((start <= rank) & (stop > rank), spread + gap * gap, spread)
    return own + offset, spread


@scorer(Lsoss)
def _lsoss(kind: Lsoss, constants: np.ndarray, values: np.ndarray, words: np.ndarray, work: np.ndarray) -> Any:
    m, zero = constants[CASES], splat(0.0, values)
    case_sum = zero
    for rank in range(len(values)):
        case_sum = where(to_mask(words[rank]), case_sum + values[rank], case_sum)
    mean = case_sum / m

    # The best split has the largest excess² / (k (m - k)), where excess is the top k's sum about the mean.
    # A later k must win by more than rounding, and k = m, whose excess is only rounding, cannot win.
    k = excess = best_excess = best_gain = zero
    best_k, margin, floor = zero + 1, 1 + constants[TOLERANCE], (m * (constants[NOISE] + m * EPSILON)) ** 2
    for rank in range(len(values)):
        is_case = to_mask(words[rank])
        k, excess = where(is_case, k + 1, k), where(is_case, excess + (values[rank] - mean), excess)
        gain = (excess * excess - floor) / (k * (m - k))
        better, best_gain = gain > best_gain * margin, maximum(gain, best_gain)
        best_k, best_excess = where(better, k, best_k), where(better, excess, best_excess)

    n, control_sum = len(values) - m, constants[TOTAL] - case_sum
    explained = (
        case_sum * mean + control_sum * control_sum / n + m * best_excess * best_excess / (best_k * (m - best_k))
    )
    spread = constants[SQUARES] - explained
    store(work, 0, best_k)
    scores = (best_excess + best_k * (mean - control_sum / n)) / sqrt(spread / (n + m - 2))
    # Where the three parts are nearly constant, running sums leave only rounding error.
    cancelled = spread <= 1e-3 * constants[SQUARES]
    if to_bits(cancelled):
        x, y = separate(values, words, int(m), work)
        (top_mean, top), (x_mean, in_x) = (
            _mean_and_spread(work, y, zero, best_k),
            _mean_and_spread(work, x, zero, zero + n),
        )
        spread = top + in_x + _mean_and_spread(work, y, best_k, zero + m)[1]
        scores = where(cancelled, ratio(best_k * (top_mean - x_mean), sqrt(spread / (n + m - 2))), scores)
    return scores
