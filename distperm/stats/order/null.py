"""The permutation distribution of a statistic that walks sorted values."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from distperm.stats.genes import GeneBatch
from distperm.stats.jit import kernel
from distperm.stats.null import MaskNull, Tail
from distperm.stats.order.copa_tail import copa_tail
from distperm.stats.order.most_screen import hopeful_words
from distperm.stats.order.scorers import Copa, Most
from distperm.stats.scoring import count_masks, new_work, score_lanes, score_masks
from distperm.stats.simd import LANES, lane
from distperm.stats.tails.general import general_tail
from distperm.stats.tails.problem import Problem
from distperm.stats.tails.smooth import smooth_tail

_WORTH_SCREENING = 1_000_000
"""Labelings times samples, from which a screen repays its setting up."""


class OrderNull(MaskNull):
    """`kind_for` gives the scorer's kind for a number of cases. `whole_ties` calls all cases equal to an outlier."""

    def __init__(self, genes: GeneBatch, kind_for: Callable[[int], Any], *, whole_ties: bool = False) -> None:
        self._kind_for, self._whole_ties = kind_for, whole_ties
        self.values, self._columns = genes.descending
        self._cases = genes.facts["n1"].astype(np.int64)
        self._lengths = genes.usable
        # Masks cover a gene's usable samples only, so genes with the same counts share them.
        self._positions = np.take_along_axis(np.cumsum(genes.labels >= 0, axis=1) - 1, self._columns, axis=1)
        self._ranked_labels = np.take_along_axis(genes.labels, self._columns, axis=1)
        median, scale, _ = genes.pooled
        totals = self.values.sum(axis=1), np.square(self.values).sum(axis=1)
        tolerance = genes.tolerance(scale)
        self.constants = np.column_stack([self._cases, genes.facts["noise"], tolerance, median, scale, *totals])

        observed = np.zeros((len(genes), 2))
        testable = (self._cases >= 2) & (self._lengths > self._cases) & ~genes.constant
        for cases in np.unique(self._cases[testable]).tolist():
            rows = np.flatnonzero(testable & (self._cases == cases))
            observed[rows] = _observe(
                kind_for(cases), self.constants, self.values, self._ranked_labels, self._lengths, rows
            )
        self._outliers = observed[:, 1].astype(np.int64)
        super().__init__(genes, observed[:, 0], tolerance)

    def _count(self, rows: np.ndarray, masks: np.ndarray, count: int) -> np.ndarray:
        kind = self._kind_for(int(self._cases[rows[0]]))
        count_among = partial(count_masks, kind, self.constants, self.values, self._positions, self.bounds)
        if not isinstance(kind, Most) or count * masks.shape[1] < _WORTH_SCREENING:
            return count_among(rows, masks, count)
        hits = np.empty((len(rows), 2), np.int64)
        for slot, row in enumerate(rows):
            hopeful = hopeful_words(kind, *self._gene(row)[2:], masks, self.bounds[row, 0])
            hopeful[-1] = True  # It may have spare lanes, which `count` leaves out.
            hits[slot] = count_among(rows[slot : slot + 1], masks[hopeful], count - LANES * np.count_nonzero(~hopeful))
        return hits

    def _gene(self, row: int) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
        n = self._lengths[row]
        kind = self._kind_for(int(self._cases[row]))
        return kind, self.constants[row], self.values[row, :n], self._positions[row, :n]

    def scores(self, row: int, masks: np.ndarray) -> np.ndarray:
        return score_masks(*self._gene(row), masks)

    def tail(self, row: int, seed: int, depth: float) -> Tail | None:
        kind, constants, values, positions = self._gene(row)
        members = self._ranked_labels[row, : len(values)] == 1
        problem = Problem.of(kind, constants, values, positions, members, self.genes.pattern(row), self.bounds[row, 0])
        if isinstance(kind, Copa) and len(problem.pattern.sizes) == 1:
            return copa_tail(problem)
        return smooth_tail(problem, seed, depth) or general_tail(problem, seed, depth)

    def calls(self) -> np.ndarray:
        """Mark the outliers among the cases, (genes, positions)."""
        merged = np.empty_like(self.values)
        np.put_along_axis(merged, self._columns, self.values, axis=1)
        last = np.argmax(np.cumsum(self._ranked_labels == 1, axis=1) >= self._outliers[:, None], axis=1)
        cut = np.where(self._outliers > 0, self.values[np.arange(len(merged)), last], np.inf)[:, None]
        is_case = self.genes.labels == 1
        above, tied = is_case & (merged > cut), is_case & (merged == cut)
        if not self._whole_ties:
            tied &= np.cumsum(tied, axis=1) <= (self._outliers - above.sum(axis=1))[:, None]
        return above | tied


@kernel
def _observe(
    kind: Any, constants: np.ndarray, values: np.ndarray, labels: np.ndarray, lengths: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Give each row's score and number of outliers."""
    observed = np.empty((len(rows), 2))
    words, work = np.empty(values.shape[1], np.uint16), new_work(values.shape[1])
    for slot, row in enumerate(rows):
        n = lengths[row]
        for rank in range(n):
            words[rank] = 0xFFFF * labels[row, rank]
        observed[slot, 0] = lane(score_lanes(kind, constants[row], values[row, :n], words[:n], work), 0)
        observed[slot, 1] = work[0]
    return observed
