"""The exact tail of a gene with few distinct values.

Such a gene's score jumps wherever a median moves to another value, so most of its tail can lie in one
small island that no sampler finds. But its labelings differ only in how many copies of each value
group 1 holds in each block, and those counts can be listed.
"""

import math

import numpy as np

from distperm.stats.null import Tail
from distperm.stats.scoring import score_masks
from distperm.stats.simd import LANES
from distperm.stats.tails.problem import Problem

MOST_COMPOSITIONS = 100_000
_MOST_CELLS = 40
_BATCH_SIZE = 1 << 22


def _compositions(copies: np.ndarray, blocks: np.ndarray, ones: np.ndarray) -> np.ndarray | None:
    """List the ways to take each block's `ones` from its cells, unless they are too many."""
    ways = np.empty((1, 0), np.int32)
    for block in np.unique(blocks):
        own, left = copies[blocks == block], np.full(len(ways), ones[block])
        for count, later in zip(own, own.sum() - np.cumsum(own), strict=True):
            least = np.maximum(left - later, 0)
            choices = np.minimum(left, count) - least + 1
            if choices.sum() > MOST_COMPOSITIONS:
                return None
            parent = np.repeat(np.arange(len(left)), choices)
            taken = np.arange(len(parent)) - (np.cumsum(choices) - choices - least)[parent]
            ways, left = np.column_stack([ways[parent], taken.astype(np.int32)]), left[parent] - taken
    return ways


def tied_tail(problem: Problem) -> Tail | None:
    """Add up the hypergeometric chances of the compositions that reach the target."""
    n, by_block = len(problem.values), np.argsort(problem.blocks, kind="stable")
    blocks = problem.blocks[by_block]
    # A cell holds the equal values of one block.
    opens_cell = np.r_[True, (np.diff(problem.values[by_block]) != 0) | (np.diff(blocks) != 0)]
    firsts, cell = np.flatnonzero(opens_cell), np.cumsum(opens_cell) - 1
    copies, positions = np.bincount(cell), np.argsort(by_block)
    if len(copies) > _MOST_CELLS or (ways := _compositions(copies, blocks[firsts], problem.pattern.ones)) is None:
        return None
    step, scores = max(_BATCH_SIZE // n // LANES, 1) * LANES, []
    padded = np.pad(ways, ((0, -len(ways) % LANES), (0, 0)), "edge")
    for start in range(0, len(ways), step):
        members = padded[start : start + step].T[cell] > (np.arange(n) - firsts[cell])[:, None]
        masks = np.ascontiguousarray(np.packbits(members, axis=1, bitorder="little")).view(np.uint16).T
        scores.append(score_masks(problem.kind, problem.constants, problem.values, positions, masks.copy()))
    hits = ways[np.concatenate(scores)[: len(ways)] >= problem.target]
    log_factorial = np.r_[0, np.cumsum(np.log(np.arange(1, n + 1)))]
    log_ways = (log_factorial[copies] - log_factorial[hits] - log_factorial[copies - hits]).sum(axis=1)
    return Tail((np.logaddexp.reduce(log_ways) - math.log(problem.pattern.count())) / math.log(10), 0.0, len(ways))


def heavily_tied(ordered: np.ndarray) -> bool:
    """Tell whether many of these sorted values lie in runs that are equal or, as residuals are, all but equal."""
    n = len(ordered)
    run, spread = max(n // 40, 3), abs(ordered[n // 10] - ordered[-1 - n // 10])
    return bool(np.count_nonzero(np.abs(ordered[run:] - ordered[:-run]) <= spread / 500) > n / 10)
