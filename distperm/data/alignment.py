"""Sources that bring a further matrix into line with the expression: by averaging its rows, or widening it."""

from dataclasses import dataclass

import numpy as np

from distperm.data.lazy import LazyMatrix, Rows
from distperm.data.passes import reorder
from distperm.inputs.genes.ids import GeneMatch
from distperm.runtime.plan import Plan
from distperm.runtime.sizes import slices


@dataclass(frozen=True)
class _Averaged:
    """The means of runs of rows, skipping missing values."""

    matrix: LazyMatrix
    starts: np.ndarray
    """Where each run starts, and the last one ends."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.matrix.shape[1]

    def __getitem__(self, rows: Rows) -> np.ndarray:
        firsts, lengths = self.starts[:-1][rows], np.diff(self.starts)[rows]
        gene = np.repeat(np.arange(len(firsts)), lengths)
        probes = np.arange(len(gene)) + (firsts - np.cumsum(lengths) + lengths)[gene]
        sums, counts = np.zeros((2, len(firsts), self.shape[1]))
        # A gene can have many probes, so no more are read at once than the task has genes.
        for part in slices(len(probes), max(len(firsts), 1)):
            for row, values in zip(gene[part], self.matrix[probes[part]], strict=True):
                present = ~np.isnan(values)
                np.add(sums[row], values, out=sums[row], where=present)
                counts[row] += present
        return np.asarray(sums / np.where(counts > 0, counts, np.nan))


def average_probes(plan: Plan, matrix: LazyMatrix, match: GeneMatch) -> LazyMatrix:
    """Give each gene the mean of all the rows that match it."""
    if not match.candidates:
        return reorder(plan, matrix, match.rows)
    probes = [match.candidates.get(gene, [row]) for gene, row in enumerate(match.rows.tolist())]
    starts = np.cumsum([0, *map(len, probes)])
    return LazyMatrix.whole(_Averaged(reorder(plan, matrix, np.concatenate(probes)), starts))


@dataclass(frozen=True)
class _Widened:
    matrix: LazyMatrix
    places: np.ndarray
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.width

    def __getitem__(self, rows: Rows) -> np.ndarray:
        narrow = self.matrix[rows]
        values = np.full((len(narrow), self.width), np.nan)
        values[:, self.places] = narrow
        return values


def widen(matrix: LazyMatrix, places: np.ndarray, width: int) -> LazyMatrix:
    """Put a matrix's columns at these ascending places among `width`. The others are missing."""
    return matrix if len(places) == width else LazyMatrix.whole(_Widened(matrix, places, width))
