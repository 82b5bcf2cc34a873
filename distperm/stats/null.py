"""What the engine asks of a statistic."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from distperm.stats.genes import GeneBatch
from distperm.stats.labelings import Pattern, batches, random_masks


class Tail(NamedTuple):
    """An estimate of a small p-value. With a NaN standard error it is an upper bound."""

    log10_p: float
    log10_se: float
    draws: int


class NullDistribution(ABC):
    """The upper-tailed permutation distributions of one statistic, for a batch of genes.

    Counts come as (rows, 2): the labelings that score at least as high as the observed one, and
    those that score strictly higher.
    """

    failure: str | None = None
    """Why some observed scores are NaN."""

    def __init__(
        self, genes: GeneBatch, observed: np.ndarray, tolerance: np.ndarray, unit: np.ndarray | float = 1.0
    ) -> None:
        """`unit` is the size of an ordinary score, under which the tolerance stops shrinking."""
        self.genes, self.observed, self.tolerance = genes, observed, tolerance
        self.unit = np.broadcast_to(unit, observed.shape)
        slack = self.slack(observed, slice(None))
        self.bounds = np.column_stack([observed - slack, observed + slack])

    def slack(self, scores: np.ndarray, rows: int | slice) -> np.ndarray:
        """How far another score may lie from each of these, and still tie with it."""
        size = np.maximum(self.unit[rows], np.abs(np.where(np.isfinite(scores), scores, 0)))
        return self.tolerance[rows] * size

    @abstractmethod
    def count_random(self, rows: np.ndarray, seed: int, first: int, count: int) -> np.ndarray:
        """Count among random labelings number `first` onwards."""

    @abstractmethod
    def count_every(self, rows: np.ndarray, pattern: Pattern) -> np.ndarray:
        """Count among all labelings, for genes of one pattern."""

    @abstractmethod
    def scores(self, row: int, masks: np.ndarray) -> np.ndarray:
        """Score one gene under each labeling."""

    def tail(self, row: int, seed: int, depth: float) -> Tail | None:
        """Estimate a p-value that sampling cannot reach, at least down to 10**-depth, or give up."""
        return None


class MaskNull(NullDistribution):
    """A statistic that is counted under masks, which the genes of one pattern share."""

    @abstractmethod
    def _count(self, rows: np.ndarray, masks: np.ndarray, count: int) -> np.ndarray:
        """Count among the first `count` labelings in `masks`."""

    def count_random(self, rows: np.ndarray, seed: int, first: int, count: int) -> np.ndarray:
        hits = np.zeros((len(rows), 2), np.int64)
        for same_sizes in self.genes.by_sizes(rows):
            patterns, groups = zip(*self.genes.by_pattern(rows[same_sizes]), strict=True)
            for start, length in batches(first, count, patterns[0].sizes.sum()):
                for group, masks in zip(groups, random_masks(patterns, seed, start, length), strict=True):
                    members = same_sizes[group]
                    hits[members] += self._count(rows[members], masks, length)
        return hits

    def count_every(self, rows: np.ndarray, pattern: Pattern) -> np.ndarray:
        return self._count(rows, pattern.every_masks(), pattern.count())
