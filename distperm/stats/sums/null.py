"""The permutation distribution of a sum statistic."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from distperm.stats.genes import GeneBatch
from distperm.stats.jit import kernel
from distperm.stats.labelings import Pattern, batches, shuffled_table
from distperm.stats.null import NullDistribution, Tail
from distperm.stats.scoring import score_masks
from distperm.stats.simd import LANES, load, splat, total
from distperm.stats.sum_form import Form, Sums, form_of, literal_score
from distperm.stats.sums.counting import count_sums
from distperm.stats.tails.general import general_tail
from distperm.stats.tails.importance import importance_sample
from distperm.stats.tails.problem import Problem


class Spread(NamedTuple):
    """The denominator's coefficients, as in `Form`."""

    own: Any = 0.0
    rest: Any = 0.0
    apart: Any = 0.0
    constant: Any = 0.0


class SumNull(NullDistribution):
    """(mean of group 1 - mean of group 0) / spread + baseline, or group 1's sum.

    Parameters
    ----------
    values
        What is added up: the genes' values or a transform of them, 0 where unusable.
    spread
        Gives the denominator from the sizes of the group that is added up and of the other.
    quadratic
        Whether squares matter. Student's t has them in its formula, but rises with the sum alone.
    tolerance
        The relative distance under which scores tie, if it is not that of the genes' values.
    """

    def __init__(
        self,
        genes: GeneBatch,
        values: np.ndarray,
        spread: Callable[[np.ndarray, np.ndarray], Spread],
        *,
        plain_sum: bool = False,
        quadratic: bool = False,
        unit: np.ndarray | float = 1.0,
        tolerance: np.ndarray | None = None,
    ) -> None:
        self.genes, self.values = genes, values
        self._spread, self._plain_sum, self._quadratic = spread, plain_sum, quadratic
        self._totals = _totals(values)
        self.forms = self._forms(np.zeros(len(genes), bool))
        tolerance = genes.tolerance() if tolerance is None else tolerance
        super().__init__(genes, _observe(self.forms, values, genes.labels), tolerance, unit)

    def _forms(self, flipped: np.ndarray) -> np.ndarray:
        """Build (genes, coefficients) for adding up group 1 or, where flipped, group 0."""
        facts, (summed, squares) = self.genes.facts, self._totals
        n1, n0 = np.maximum(facts["n1"], 1), np.maximum(facts["n0"], 1)
        size, rest = np.where(flipped, n0, n1), np.where(flipped, n1, n0)
        sign = np.where(flipped, -1.0, 1.0)
        if self._plain_sum:
            slope, offset = sign, summed * flipped
        else:
            slope, offset = sign * (1 / size + 1 / rest), -sign * summed / rest
        floor = np.maximum((n1 + n0) * facts["noise"] ** 2, 1e-34)
        # For any positive t, |x| is at most (t + x² / t) / 2.
        typical = np.maximum(np.sqrt(squares / (n1 + n0)), 1e-15)
        bulk = np.abs(offset) + np.abs(slope) * size * typical / 2, np.abs(slope) / typical / 2
        form = Form(slope, offset, *self._spread(size, rest), size, 1 / size, 1 / rest, summed, squares, floor, *bulk)
        return np.column_stack(np.broadcast_arrays(*form))

    @cached_property
    def _smaller_group(self) -> tuple[np.ndarray, np.ndarray]:
        """Each gene's smaller group: its size per block, and its form and bounds."""
        sizes, ones = self.genes.counts
        # The total less group 0's sum would lose group 1's sum to a huge value.
        flipped = (self.genes.facts["n1"] > self.genes.facts["n0"]) & ~(self._plain_sum & self.genes.facts["has_huge"])
        return np.where(flipped[:, None], sizes - ones, ones), np.hstack([self._forms(flipped), self.bounds])

    def count_random(self, rows: np.ndarray, seed: int, first: int, count: int) -> np.ndarray:
        hits = np.zeros((len(rows), 2), np.int64)
        for sizes, members in self.genes.by_blocks(rows):
            hits[members] = self._count_shuffles(rows[members], sizes, seed, first, count)
        return hits

    def _count_shuffles(self, rows: np.ndarray, sizes: np.ndarray, seed: int, first: int, count: int) -> np.ndarray:
        """Count for genes whose blocks have these sizes, unusable positions included."""
        wanted, coefficients = self._smaller_group
        own = wanted[rows, : len(sizes)]
        skipped = sizes - self.genes.counts[0][rows, : len(sizes)]
        depths = np.where(own > 0, own + skipped, 0).max(axis=0)
        ranking = np.lexsort((skipped.sum(axis=1), own.sum(axis=1)))
        hits = np.zeros((len(rows), 2), np.int64)
        for start, length in batches(first, count, depths.sum()):
            table = shuffled_table(seed, start, length, sizes, depths)
            hits[ranking] += count_sums(
                self.values, self.genes.labels, wanted, coefficients, rows[ranking], table,
                np.cumsum(depths) - depths, sizes.sum(),
            )  # fmt: skip
        return hits

    def count_every(self, rows: np.ndarray, pattern: Pattern) -> np.ndarray:
        wanted, coefficients = self._smaller_group
        usable, n = self.genes.labels[rows] >= 0, pattern.sizes.sum()
        values, labels = np.zeros(usable.shape), np.full(usable.shape, -1, np.int8)
        values[:, :n], labels[:, :n] = self.values[rows][usable].reshape(-1, n), 0
        whole, hits = wanted[rows].sum(axis=1, keepdims=True), np.empty((len(rows), 2), np.int64)
        for size in set(whole[:, 0].tolist()):
            members = np.flatnonzero(whole == size)
            table = Pattern(pattern.sizes, wanted[rows[members[0]], : len(pattern.sizes)]).every_table()
            hits[members] = count_sums(values, labels, whole, coefficients[rows], members, table, np.zeros(1, int), n)
        return hits

    def _usable_values(self, row: int) -> np.ndarray:
        return self.values[row, self.genes.labels[row] >= 0]

    def scores(self, row: int, masks: np.ndarray) -> np.ndarray:
        return score_masks(Sums(), self.forms[row], self._usable_values(row), np.arange(masks.shape[1]), masks)

    def tail(self, row: int, seed: int, depth: float) -> Tail | None:
        values, pattern, target = self._usable_values(row), self.genes.pattern(row), self.bounds[row, 0]
        estimate = importance_sample(self.forms[row], values, pattern, target, self._quadratic, seed)
        if estimate is not None:
            return estimate
        labels = self.genes.labels[row]
        problem = Problem.of(
            Sums(), self.forms[row], values, np.arange(len(values)), labels[labels >= 0] == 1, pattern, target
        )
        return general_tail(problem, seed, np.inf)


@kernel
def _totals(values: np.ndarray) -> np.ndarray:
    totals = np.empty((2, len(values)))
    for gene in range(len(values)):
        row = values[gene]
        summed = squares = splat(0.0, values)
        for j in range(0, len(row), LANES):
            x = load(row, j)
            summed, squares = summed + x, squares + x * x
        totals[0, gene], totals[1, gene] = total(summed), total(squares)
    return totals


@kernel
def _observe(forms: np.ndarray, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    scores = np.empty(len(values))
    for gene in range(len(values)):
        scores[gene] = literal_score(form_of(forms[gene]), values[gene], labels[gene], 1)
    return scores
