"""Random and enumerated labelings.

A *table* lists, for each labeling, the positions of one group's samples. *Masks* hold 16 labelings
in each 16-bit word, one word per position. Positions are grouped into blocks, and labels only move
within a block. Labeling number i of a seed is always the same, however the draws are batched.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from distperm.stats.jit import inline, kernel
from distperm.stats.simd import LANES, load, to_bits

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_TABLE_CELLS = 1 << 22


@inline
def mix(state: np.uint64) -> np.uint64:
    """SplitMix64's output function."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inline
def substream(seed: int, index: int) -> np.uint64:
    return mix(mix(np.uint64(seed) + GOLDEN) + np.uint64(index) * GOLDEN)


@inline
def scaled(bits: np.uint64, limit: int) -> np.int64:
    """Map the low 32 bits to 0..limit-1."""
    return np.int64(((bits & np.uint64(0xFFFFFFFF)) * np.uint64(limit)) >> np.uint64(32))


@inline
def next_bits(stream: np.ndarray) -> np.uint64:
    """Advance a generator that is held in a one-element array."""
    stream[0] += GOLDEN
    return mix(stream[0])


@inline
def uniform(stream: np.ndarray) -> float:
    """Draw from the open interval 0..1."""
    return (float(next_bits(stream) >> np.uint64(12)) + 0.5) * 2.0**-52


@kernel
def shuffled_table(seed: int, first: int, count: int, sizes: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """List the first `depths[b]` positions of a shuffle of each block. A deeper table extends a shallower one."""
    table = np.empty((count, depths.sum()), np.uint32)
    deck = np.empty(sizes.sum(), np.uint32)
    for draw in range(count):
        row = table[draw]
        for position in range(len(deck)):
            deck[position] = position
        key = substream(seed, first + draw)
        start, column = np.uint64(0), np.uint64(0)
        for block in range(len(sizes)):
            for step in range(depths[block]):
                here = start + np.uint64(step)
                there = here + np.uint64(scaled(mix(key + here * GOLDEN), sizes[block] - step))
                row[column] = deck[there]
                deck[there] = deck[here]
                column += np.uint64(1)
            start += np.uint64(sizes[block])
    return table


@kernel
def _every_table(sizes: np.ndarray, chosen: np.ndarray, count: int) -> np.ndarray:
    table = np.empty((count, chosen.sum()), np.uint32)
    repeat, start, column = 1, 0, 0
    for block in range(len(sizes)):
        n, k = sizes[block], chosen[block]
        members = np.arange(k)
        combinations = 0
        for row in range(count):
            for j in range(k):
                table[row, column + j] = start + members[j]
            if (row + 1) % repeat == 0:
                moving = k - 1
                while moving >= 0 and members[moving] == n - k + moving:
                    moving -= 1
                if moving < 0 and combinations == 0:
                    combinations = (row + 1) // repeat
                value = members[moving] + 1 if moving >= 0 else 0
                for j in range(max(moving, 0), k):
                    members[j] = value
                    value += 1
        repeat, start, column = repeat * combinations, start + n, column + k
    return table


@kernel
def _to_masks(table: np.ndarray, background: np.ndarray) -> np.ndarray:
    masks = np.empty((-(-len(table) // LANES), len(background)), np.uint16)
    for word in range(len(masks)):
        words = masks[word]
        for position in range(len(words)):
            words[position] = background[position]
        for bit in range(LANES):
            row = min(word * LANES + bit, len(table) - 1)  # Spare lanes repeat the last labeling.
            for column in range(table.shape[1]):
                words[table[row, column]] ^= np.uint16(1 << bit)
    return masks


@kernel
def _to_turns(table: np.ndarray, depths: np.ndarray, width: int) -> np.ndarray:
    turns = np.full((-(-len(table) // LANES), width, LANES), width, np.int32)
    for word in range(len(turns)):
        for bit in range(LANES):
            row, column = table[min(word * LANES + bit, len(table) - 1)], 0
            for depth in depths:
                for step in range(depth):
                    turns[word, row[column + step], bit] = step
                column += depth
    return turns


@kernel
def _masks_by_turns(turns: np.ndarray, sizes: np.ndarray, ones: np.ndarray) -> np.ndarray:
    masks, start = np.empty((len(turns), turns.shape[1]), np.uint16), 0
    for block, size in enumerate(sizes):
        depth, background = min(ones[block], size - ones[block]), 0xFFFF * (2 * ones[block] > size)
        for word in range(len(masks)):
            for position in range(np.uint64(start), np.uint64(start + size)):
                masks[word, position] = (
                    to_bits(load(turns, (word * masks.shape[1] + np.int64(position)) * LANES) < depth) ^ background
                )
        start += size
    return masks


def random_masks(patterns: "Sequence[Pattern]", seed: int, first: int, count: int) -> Iterator[np.ndarray]:
    """Give random labelings for each of the patterns, which have the same sizes, from one set of shuffles."""
    sizes, depths = patterns[0].sizes, patterns[0].minority() if len(patterns) == 1 else patterns[0].sizes // 2
    table = shuffled_table(seed, first, count, sizes, depths)
    if len(patterns) == 1:
        yield patterns[0].masks(table)
    else:
        turns = _to_turns(table, depths, sizes.sum())  # When each position is drawn from its block.
        yield from (_masks_by_turns(turns, *pattern) for pattern in patterns)


def alike(keys: np.ndarray) -> list[np.ndarray]:
    """Group the indices of equal rows."""
    ranking = np.lexsort(keys.T)
    return np.split(ranking, np.flatnonzero(np.diff(keys[ranking], axis=0).any(axis=1)) + 1) if len(keys) else []


def batches(first: int, count: int, width: int) -> Iterator[tuple[int, int]]:
    """Cut a run of draws into (first, count) pieces whose tables have a bounded size."""
    step = max(LANES, _TABLE_CELLS // max(width, 1) // LANES * LANES)
    for start in range(first, first + count, step):
        yield start, min(step, first + count - start)


class Pattern(NamedTuple):
    """How many usable samples each block has, and how many of them are in group 1."""

    sizes: np.ndarray
    ones: np.ndarray

    def count(self) -> int:  # type: ignore[override]
        """Count the distinct labelings."""
        return math.prod(map(math.comb, self.sizes.tolist(), self.ones.tolist()))

    def every_table(self) -> np.ndarray:
        """List group 1's positions under every labeling."""
        return _every_table(self.sizes, self.ones, self.count())

    def every_masks(self) -> np.ndarray:
        return self.masks(_every_table(self.sizes, self.minority(), self.count()))

    def minority(self) -> np.ndarray:
        return np.minimum(self.ones, self.sizes - self.ones)

    def masks(self, minority_table: np.ndarray) -> np.ndarray:
        """Turn a table of each block's smaller group into masks of group 1."""
        background = np.where(2 * self.ones > self.sizes, 0xFFFF, 0).astype(np.uint16)
        return _to_masks(minority_table, np.repeat(background, self.sizes))
