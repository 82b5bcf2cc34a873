"""Where the samples' events pile up, and how high they pile when each genome is rotated."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from distperm.stats.jit import kernel
from distperm.stats.labelings import GOLDEN, mix, scaled, substream

PEAK_SHARE = 0.75
BRIDGED = 2
"""An event, or a peak, goes on across this many loci that fall short."""
_FEWEST_ARMS = 10
_MARGIN = 1.2
"""Chance has a finer pattern than `background` follows, and thousands of samples would find it."""


class Runs(NamedTuple):
    """The gains or the losses of all samples, sorted by sample and start. Heights are positive."""

    sample: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    height: np.ndarray

    def take(self, chosen: np.ndarray) -> "Runs":
        return Runs(*(column[chosen] for column in self))

    def pile(self, loci: int) -> np.ndarray:
        """Sum the heights at each locus."""
        steps = np.bincount(self.start, self.height, loci + 1) - np.bincount(self.stop, self.height, loci + 1)
        return np.cumsum(steps[:-1]).astype(np.int64)


class Peak(NamedTuple):
    start: int
    pile: np.ndarray
    """The summed heights at each of its loci, without the events of higher peaks."""
    events: Runs
    """A run for each carrier: the extent of its event, and its greatest height within the peak."""


def peel(runs: Runs, arms: np.ndarray, floor: int) -> Iterator[Peak]:
    """Take the highest pile, remove the events that reach into its peak, and repeat while a pile exceeds `floor`."""
    pile, arm = runs.pile(arms[-1]), np.searchsorted(arms, runs.start, "right") - 1
    for number in range(len(arms) - 1):
        first, last = arms[number : number + 2]
        left = pile[first:last]
        if left.max() <= floor:
            continue
        own = runs.take(np.flatnonzero(arm == number))
        own = own._replace(start=own.start - first, stop=own.stop - first)
        event = np.cumsum(np.r_[True, (np.diff(own.sample) > 0) | (own.start[1:] - own.stop[:-1] > BRIDGED)])
        while left.max() > floor:
            start, stop = _around_summit(left)
            is_inside = (own.start < stop) & (own.stop > start)
            is_gone = np.isin(event, event[is_inside])
            gone = own.take(is_gone)
            samples, firsts = np.unique(gone.sample, return_index=True)
            heights = np.maximum.reduceat(gone.height * is_inside[is_gone], firsts)
            events = Runs(samples, first + gone.start[firsts], first + np.maximum.reduceat(gone.stop, firsts), heights)
            yield Peak(first + start, left[start:stop], events)
            left, own, event = left - gone.pile(len(left)), own.take(~is_gone), event[~is_gone]


def _around_summit(pile: np.ndarray) -> tuple[int, int]:
    high = np.flatnonzero(pile >= PEAK_SHARE * pile.max())
    stretch = np.cumsum(np.diff(high, prepend=high[0]) > BRIDGED + 1)
    own = high[stretch == stretch[pile[high].argmax()]]
    return int(own[0]), int(own[-1]) + 1


def background(pile: np.ndarray, arms: np.ndarray, locus: int) -> float:
    """Estimate how far chance alone lifts the pile at a locus above the genome's mean, which rotations keep.

    Long arms hold more focal events than short ones, and ends more than middles. So this is the median pile nearby,
    plus the usual rise of the other arms at the same relative distance from either end.
    """
    piles, own = np.split(pile, arms[1:-1]), np.searchsorted(arms, locus, "right") - 1
    place = (locus - arms[own] + 0.5) / len(piles[own])
    level, others = _nearby(piles.pop(own), place), [side for arm in piles for side in (arm, arm[::-1])]
    if len(piles) >= _FEWEST_ARMS:
        level += float(np.median([arm[int(place * len(arm))] - _nearby(arm, place) for arm in others]))
    return max(_MARGIN * level - float(pile.mean()), 0)


def _nearby(pile: np.ndarray, place: float) -> float:
    """Take the median of the nearest half of an arm."""
    length = (len(pile) + 1) // 2
    start = min(max(int(place * len(pile)) - length // 2, 0), len(pile) - length)
    return float(np.median(pile[start : start + length]))


@kernel
def rotated_maxima(runs: Runs, loci: int, seed: int, first: int, count: int) -> np.ndarray:
    """Give the highest pile of each rotation. A sample's offset depends on the seed, the draw and its number."""
    maxima, steps = np.empty(count, np.int64), np.zeros(loci, np.int64)
    samples, starts, stops, heights = runs
    for draw in range(count):
        stream, level, highest = substream(seed, first + draw), 0, 0
        for i in range(len(samples)):
            offset = scaled(mix(stream + np.uint64(samples[i]) * GOLDEN), loci)
            start, stop = starts[i] + offset, stops[i] + offset
            level += heights[i] * (np.int64(stop >= loci) - np.int64(start >= loci))  # It wraps round the circle.
            steps[np.uint64(start - loci * (start >= loci))] += heights[i]
            steps[np.uint64(stop - loci * (stop >= loci))] -= heights[i]
        for locus in range(loci):
            level += steps[locus]
            highest, steps[locus] = max(highest, level), 0
        maxima[draw] = highest
    return maxima
