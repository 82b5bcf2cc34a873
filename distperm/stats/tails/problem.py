"""One gene's tail, as the estimators that suit any statistic see it."""

from typing import Any, NamedTuple

import numpy as np

from distperm.stats.labelings import Pattern


class Problem(NamedTuple):
    kind: Any
    constants: np.ndarray
    values: np.ndarray
    """From the largest. The next two follow the same order."""
    blocks: np.ndarray
    members: np.ndarray
    """The observed group 1."""
    pattern: Pattern
    target: float

    @classmethod
    def of(
        cls,
        kind: Any,
        constants: np.ndarray,
        values: np.ndarray,
        positions: np.ndarray,
        members: np.ndarray,
        pattern: Pattern,
        target: float,
    ) -> "Problem":
        """Sort the samples; equal values go by position, so that no sorting algorithm affects the result."""
        order = np.lexsort((positions, -values))
        blocks = np.repeat(np.arange(len(pattern.sizes)), pattern.sizes)[positions[order]]
        return cls(kind, constants, values[order], blocks, members[order], pattern, target)

    def null_shares(self) -> np.ndarray:
        """Give each sample's chance of being in group 1."""
        return (self.pattern.ones / np.maximum(self.pattern.sizes, 1))[self.blocks]


class Estimate(NamedTuple):
    """In natural logarithms; minus infinity where the target was not reached."""

    log_p: float
    error: float
    draws: int
