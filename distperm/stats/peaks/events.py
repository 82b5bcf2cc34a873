"""A sample's focal gains and losses, as runs of neighbouring loci that stand out from their surroundings."""

from typing import NamedTuple

import numpy as np

from distperm.stats.jit import helper, kernel

NOISE, CAP = 0.3, 2.0
"""A run's height is its distance from the baseline less the noise, up to the cap."""
UNIT = 10_000
"""Heights are whole numbers of 1 / UNIT, so that sums are exact and ties are ties."""
MOST_RUNS = 2_500
"""A noisier sample keeps its highest runs, which bounds the memory and the time of a rotation."""
_FEWEST_LONE = 4
_PROBES = 15
"""A flank's median is that of this many evenly spread loci."""
_ARM_FLANK, _CHROMOSOME_FLANK = 0.4, 0.2
"""A flank's share of an arm, or of a chromosome with an unknown centromere.

A longer event is broad. So is one of half that length at an end, which takes in every human short arm.
"""


class Loci(NamedTuple):
    """The distinct positions of a matrix's rows, in genome order."""

    rows: np.ndarray
    firsts: np.ndarray
    """Locus i is the mean of `rows[firsts[i] : firsts[i + 1]]`."""
    arms: np.ndarray
    """Arm a has the loci `arms[a] : arms[a + 1]`."""
    is_whole: np.ndarray
    """Marks the arms that are whole chromosomes."""


def sample_runs(values: np.ndarray, loci: Loci, lone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give a sample's median on each arm, and its runs as rows of (start, stop, height). Losses are negative.

    `lone` counts the samples in which a locus alone interrupts a segment: within the noise, and beyond it.
    """
    medians, runs = np.empty(len(loci.is_whole)), np.empty((loci.arms[-1], 3), np.int32)
    levels, widths = np.empty(len(runs)), np.empty(len(runs), np.int64)
    bounds = _segment(values, loci.rows, loci.firsts, loci.arms, levels, widths, medians, lone)
    runs = runs[: _focal_runs(levels, widths, bounds, loci.arms, loci.is_whole, medians, runs)]
    return medians, runs[np.sort(np.argsort(-np.abs(runs[:, 2]), kind="stable")[:MOST_RUNS])]


def misplaced(lone: np.ndarray, n_samples: int) -> np.ndarray:
    """Mark the loci that interrupt a segment even in most samples with no event there. They were measured elsewhere."""
    slight, marked = lone.T
    return np.asarray(slight > np.maximum((n_samples - marked) / 2, _FEWEST_LONE))


@helper
def _ranked(values: np.ndarray, weights: np.ndarray, rank: int) -> float:
    """Find the value at a rank from 0, with each counted `weights` times, by halving the range."""
    low, high = np.inf, -np.inf
    for value in values:
        low, high = min(low, value), max(high, value)
    while low < high:
        middle = low / 2 + high / 2
        middle = middle if middle < high else low
        count, below, above = 0, low, high
        for i in range(len(values)):
            is_below = values[i] <= middle
            count += weights[i] * is_below
            below, above = max(below, values[i] if is_below else low), min(above, high if is_below else values[i])
        low, high = (low, below) if count > rank else (above, high)
    return low


@helper
def _median(values: np.ndarray, weights: np.ndarray) -> float:
    total = 0
    for weight in weights:
        total += weight
    if total == 0:
        return np.nan
    upper = _ranked(values, weights, total // 2)
    return upper if total % 2 else (upper + _ranked(values, weights, total // 2 - 1)) / 2


@kernel
def _segment(
    values: np.ndarray,
    rows: np.ndarray,
    firsts: np.ndarray,
    arms: np.ndarray,
    levels: np.ndarray,
    widths: np.ndarray,
    medians: np.ndarray,
    lone: np.ndarray,
) -> np.ndarray:
    """Cut each arm into segments of one level, take its median, and give where each arm's segments start.

    A gap joins the segment before it. Values that mostly differ from their neighbours were never segmented,
    and get a running median of three.
    """
    bounds, measured = np.empty(len(arms), np.int64), np.empty(len(levels), np.int64)
    count = total = bounds[0] = 0
    for arm in range(len(medians)):
        level, previous, present = np.nan, arms[arm], 0
        for locus in range(np.uint64(arms[arm]), np.uint64(arms[arm + 1])):
            value = values[rows[firsts[locus]]]
            if firsts[locus + np.uint64(1)] - firsts[locus] > 1:
                value = _mean(values, rows[firsts[locus] : firsts[locus + np.uint64(1)]])
            if value != level and value == value:
                if present:
                    widths[count - 1], measured[count - 1], previous = (
                        np.int64(locus) - previous,
                        present,
                        np.int64(locus),
                    )
                level = levels[count] = value
                count, total, present = count + 1, total + present, 0
            present += value == value
        if present:
            widths[count - 1], measured[count - 1] = arms[arm + 1] - previous, present
        bounds[arm + 1], total = count, total + present
        medians[arm] = _median(levels[bounds[arm] : count], measured[bounds[arm] : count])
    for arm in range(len(medians)):
        own = slice(bounds[arm], bounds[arm + 1])
        if 2 * count > total:
            _smooth(levels[own])
        else:
            _count_lone(levels[own], widths[own], measured[own], lone[arms[arm] :])
    return bounds


@helper
def _mean(values: np.ndarray, rows: np.ndarray) -> float:
    """Average the values that are present. Equal ones give exactly their value, so a segment stays whole."""
    mean, count = 0.0, 0
    for row in rows:
        if values[row] == values[row]:
            count += 1
            mean += (values[row] - mean) / count
    return mean if count else np.nan


@helper
def _count_lone(levels: np.ndarray, widths: np.ndarray, measured: np.ndarray, lone: np.ndarray) -> None:
    start = 0
    for i in range(len(levels)):
        # At an arm's end there is one neighbour, which stands for both.
        before, after = levels[abs(i - 1) % len(levels)], levels[i + 1 if i + 1 < len(levels) else i - 1]
        if measured[i] == 1 and before == after != levels[i]:
            lone[start, np.int64(abs(levels[i] - before) > NOISE)] += 1
        start += widths[i]


@helper
def _smooth(levels: np.ndarray) -> None:
    if len(levels) >= 3:
        before = levels[0]
        for i in range(1, len(levels) - 1):
            before, levels[i] = levels[i], max(min(before, levels[i]), min(max(before, levels[i]), levels[i + 1]))
        levels[0], levels[-1] = levels[1], levels[-2]


@kernel
def _focal_runs(
    levels: np.ndarray,
    widths: np.ndarray,
    bounds: np.ndarray,
    arms: np.ndarray,
    is_whole: np.ndarray,
    medians: np.ndarray,
    runs: np.ndarray,
) -> int:
    """Keep the segments that lie beyond the medians of the sample's arms, of their own arm, and of both their flanks.

    The first keeps a normal stretch of a lost arm from being a gain, and the flanks remove broad events.
    """
    probes, ones = np.empty(_PROBES), np.empty(len(medians) + _PROBES, np.int64)
    ones[:] = 1
    profile, known = np.empty(len(levels)), 0
    for median in medians:
        if median == median:
            profile[known], known = median, known + 1
    neutral, count = _median(profile[:known], ones[:known]), 0
    for arm in range(len(medians)):
        size, stop, is_spread = arms[arm + 1] - arms[arm], 0, False
        flank = size * (_CHROMOSOME_FLANK if is_whole[arm] else _ARM_FLANK)
        for segment in range(bounds[arm], bounds[arm + 1]):
            level, start, stop = levels[segment], stop, stop + widths[segment]
            sign = 1 if level > neutral else -1
            distance = min(sign * (level - neutral), sign * (level - medians[arm]))
            if distance <= NOISE:
                continue
            if not is_spread:
                _spread(levels[bounds[arm] : bounds[arm + 1]], widths[bounds[arm] : bounds[arm + 1]], profile)
                is_spread = True
            for side in range(2):
                _probe(profile[:size], (start + stop) / 2 - side * flank, flank, probes)
                distance = min(distance, sign * (level - _median(probes, ones[:_PROBES])))
            height = int(min(distance - NOISE, CAP) * UNIT + 0.5)
            if height > 0:
                runs[count, 0], runs[count, 1], runs[count, 2] = arms[arm] + start, arms[arm] + stop, sign * height
                count += 1
    return count


@helper
def _spread(levels: np.ndarray, widths: np.ndarray, profile: np.ndarray) -> None:
    start = 0
    for segment in range(len(levels)):
        profile[start : start + widths[segment]] = levels[segment]
        start += widths[segment]


@helper
def _probe(profile: np.ndarray, start: float, length: float, probes: np.ndarray) -> None:
    """Sample a flank, which is moved to fit on the arm."""
    start = min(max(start, 0), len(profile) - length)
    for i in range(len(probes)):
        probes[i] = profile[int(start + (i + 0.5) * length / len(probes))]
