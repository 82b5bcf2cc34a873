"""COPA, ORT, MOST and LSOSS, each for 16 labelings at a time.

A gene's constants are indexed by the names below. Each scorer leaves in the first place of
`work` how many of the top cases are outliers under the first labeling.
"""

from typing import Any, NamedTuple

import numpy as np

from distperm.stats.jit import inline
from distperm.stats.lookups import indicators
from distperm.stats.order.stretches import before, bulge, note_sums, ranks_of
from distperm.stats.robust import Group, fence, quantile, separate, value_at, within_scale
from distperm.stats.rounding import EPSILON
from distperm.stats.scoring import ratio, scorer
from distperm.stats.simd import lane, maximum, multiply_add, splat, sqrt, to_bits, to_mask, where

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
    work[0] = above + 1
    return ratio(upper - (place - above) * (upper - lower) - constants[MEDIAN], constants[SCALE])


@scorer(Ort)
def _ort(kind: Ort, constants: np.ndarray, values: np.ndarray, words: np.ndarray, work: np.ndarray) -> Any:
    x, y = separate(values, words, int(constants[CASES]), work)
    median, limit = quantile(x, 0.5), fence(x) + constants[NOISE]
    count = summed = splat(0.0, values)
    for rank in range(y.size):
        value = value_at(y, rank)
        past = value > limit
        if not to_bits(past):
            break
        count, summed = where(past, count + 1, count), where(past, summed + (value - median), summed)
    work[0] = lane(count, 0)
    if not to_bits(count > 0):
        return summed
    return ratio(summed, within_scale(x, median, y, quantile(y, 0.5)))


@scorer(Most)
def _most(kind: Most, constants: np.ndarray, values: np.ndarray, words: np.ndarray, work: np.ndarray) -> Any:
    x, y = separate(values, words, int(constants[CASES]), work)
    median, summed = quantile(x, 0.5), splat(0.0, values)
    inverse_scale = 1 / within_scale(x, median, y, quantile(y, 0.5))
    best, best_k = summed - np.inf, 1
    for k in range(y.size):
        summed += value_at(y, k) - median
        score = summed * inverse_scale * kind.inverse_sd[k] - kind.standard_mean[k]
        best, best_k = maximum(score, best), k + 1 if lane(score, 0) > lane(best, 0) else best_k
    work[0] = best_k
    return best


@inline
def _mean_and_spread(group: Group, start: Any, stop: Any) -> tuple[Any, Any]:
    """Take two passes over the values from rank `start` up to `stop`, so that equal ones give exactly 0."""
    own = offset = spread = splat(0.0, group.values)
    for rank in range(group.size):
        value = value_at(group, rank)
        own = where(start == rank, value, own)
        offset = where((start <= rank) & (stop > rank), offset + (value - own), offset)
    offset = offset / (stop - start)
    for rank in range(group.size):
        gap = value_at(group, rank) - own - offset
        spread = where((start <= rank) & (stop > rank), spread + gap * gap, spread)
    return own + offset, spread


@inline
def _best_split(constants: np.ndarray, values: np.ndarray, words: np.ndarray, work: np.ndarray) -> tuple[Any, Any, Any]:
    """Give the cases' sum, the best number k of top cases, and their excess: their sum about the cases' mean."""
    m, zero, stretches = constants[CASES], splat(0.0, values), note_sums(values, words, work)
    case_sum = before(work, stretches)[1]
    mean = case_sum / m

    # The best split has the largest gain, excess² / (k (m - k)).
    # A later k must win by more than rounding, and k = m, whose excess is only rounding, cannot win.
    margin, floor = 1 + constants[TOLERANCE], (m * (constants[NOISE] + m * EPSILON)) ** 2
    rival = zero
    for stretch in range(1, stretches):
        k, summed = before(work, stretch)
        excess = summed - k * mean
        rival = maximum((excess * excess - floor) / (k * (m - k)), rival)
    rival = rival * (1 - 1e-6 - len(values) * constants[TOLERANCE])

    best_k, best_excess, best_gain = zero + 1, zero, zero
    for stretch in range(stretches):
        (k, summed), (last_k, last_sum) = before(work, stretch), before(work, stretch + 1)
        excess, rise = summed - k * mean, bulge(values, stretch, last_k - k)
        # The excess lies under a line and k (m - k) over one, and the gain of two lines is highest at an end.
        opening, closing = excess + rise, last_sum - last_k * mean + rise
        hopeful = (opening * opening >= rival * k * (m - k)) | (closing * closing >= rival * last_k * (m - last_k))
        start, stop = ranks_of(stretch, len(values))
        for rank in range(start, stop if to_bits(hopeful & (last_k > k)) else start):
            is_case = indicators(words[rank])
            k, excess = k + is_case, multiply_add(is_case, values[rank] - mean, excess)
            gain = (excess * excess - floor) / (k * (m - k))
            better, best_gain = gain > best_gain * margin, maximum(gain, best_gain)
            best_k, best_excess = where(better, k, best_k), where(better, excess, best_excess)
    return case_sum, best_k, best_excess


@scorer(Lsoss)
def _lsoss(kind: Lsoss, constants: np.ndarray, values: np.ndarray, words: np.ndarray, work: np.ndarray) -> Any:
    m, zero = constants[CASES], splat(0.0, values)
    case_sum, best_k, best_excess = _best_split(constants, values, words, work)
    mean = case_sum / m
    n, control_sum = len(values) - m, constants[TOTAL] - case_sum
    explained = (
        case_sum * mean + control_sum * control_sum / n + m * best_excess * best_excess / (best_k * (m - best_k))
    )
    spread = constants[SQUARES] - explained
    work[0] = lane(best_k, 0)
    scores = (best_excess + best_k * (mean - control_sum / n)) / sqrt(spread / (n + m - 2))
    # Where the three parts are nearly constant, running sums leave only rounding error.
    cancelled = spread <= 1e-3 * constants[SQUARES]
    if to_bits(cancelled):
        x, y = separate(values, words, int(m), work)
        (top_mean, top), (x_mean, in_x) = (
            _mean_and_spread(y, zero, best_k),
            _mean_and_spread(x, zero, zero + n),
        )
        spread = top + in_x + _mean_and_spread(y, best_k, zero + m)[1]
        scores = where(cancelled, ratio(best_k * (top_mean - x_mean), sqrt(spread / (n + m - 2))), scores)
    return scores
