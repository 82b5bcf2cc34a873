"""A gene set among the scores of all genes: against random sets, and as a running sum."""

from typing import NamedTuple

import numpy as np

from distperm.stats.jit import kernel
from distperm.stats.labelings import GOLDEN, mix, scaled, substream

_TIE = 1e-9


def standard_scores(scores: np.ndarray, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Give each set's mean, less that of all genes, in standard errors of a random set of its size."""
    error = scores.std() * np.sqrt((len(scores) - sizes) / (len(scores) - 1) / sizes)
    return (sums / sizes - scores.mean()) / np.where(error > _TIE, error, np.inf)


@kernel
def count_random_sets(
    scores: np.ndarray, sums: np.ndarray, sizes: np.ndarray, seed: int, first: int, draws: int
) -> np.ndarray:
    """Count, for each set, the random sets of its size with at least as high a sum, and at least as low a one.

    One draw serves all sizes, as the first genes of one shuffle.
    """
    depth = sizes.max() if len(sizes) else 0
    hits, deck = np.zeros((len(sizes), 2), np.int64), scores.copy()
    running, picked = np.zeros(depth + 1), np.empty(depth, np.uint64)
    for draw in range(first, first + draws):
        key, total = substream(seed, -1 - draw), 0.0  # The samples' shuffles have the other numbers.
        for step in range(depth):
            picked[step] = step + scaled(mix(key + np.uint64(step) * GOLDEN), len(deck) - step)
            total += deck[picked[step]]
            deck[picked[step]], running[step + 1] = deck[step], total
        for step in range(depth):
            deck[picked[step]] = scores[picked[step]]
        for index in range(len(sizes)):
            excess = running[np.uint64(sizes[index])] - sums[index]
            hits[index, 0] += excess >= -_TIE
            hits[index, 1] += excess <= _TIE
    return hits


class RunningSum(NamedTuple):
    """GSEA's walk down the ranked genes, which rises by |score| at a set's genes and falls evenly at the others."""

    before: np.ndarray
    """Just before each of the set's genes."""
    after: np.ndarray

    @classmethod
    def of(cls, ranked: np.ndarray, places: np.ndarray) -> "RunningSum":
        """Take scores in descending order, and the set's places among them, in ascending order."""
        steps = np.abs(ranked[places])
        steps = steps / total if (total := steps.sum()) else np.full(len(places), 1 / len(places))
        after = steps.cumsum() - (places - np.arange(len(places))) / (len(ranked) - len(places))
        return cls(after - steps, after)

    def extreme(self) -> tuple[float, slice]:
        """Give the enrichment score, and the set's genes that lead up to it, from the outermost."""
        top, bottom = int(self.after.argmax()), int(self.before.argmin())
        if self.after[top] >= -self.before[bottom]:
            return self.after[top], slice(top + 1)
        return self.before[bottom], slice(None, bottom - 1 if bottom else None, -1)
