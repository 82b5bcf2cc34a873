"""Counting the shuffles whose R squared reaches a gene's threshold: random ones, or all of them."""

from typing import NamedTuple

import numpy as np

from distperm.stats.correlation.adjusted import NEGLIGIBLE, Residuals
from distperm.stats.jit import helper, inline, kernel
from distperm.stats.labelings import alike, batches, shuffled_table
from distperm.stats.regression import add_multiple, dot
from distperm.stats.simd import LANES, aligned_rows, load, multiply_add, splat, store

TOLERANCE = 1e-10


class Projections(NamedTuple):
    """Each gene's usable samples, bin after bin. R is the length of the vector x y, and y moves within bins."""

    x: np.ndarray
    """(genes, causes, positions): an orthonormal basis of the causes. Spare rows and positions hold 0."""
    y: np.ndarray
    """(genes, positions), of length 1."""
    sizes: np.ndarray
    """(genes, bins)."""
    reach: np.ndarray
    """The R that a shuffle must reach."""

    @classmethod
    def of(cls, residuals: Residuals) -> "Projections":
        causes, expression = np.ascontiguousarray(residuals.causes), np.ascontiguousarray(residuals.expression)
        bins = np.where(residuals.usable, residuals.bins, -1)
        x, y, sizes = _arrange(causes, expression, bins, bins.max() + 1)
        explained = np.square((x * y[:, None]).sum(axis=2)).sum(axis=1)
        return cls(x, y, sizes, np.sqrt(residuals.threshold(explained, x.shape[1])))

    def gene(self, row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give x, y and the edges of the bins, without anything spare."""
        sizes, x = self.sizes[row], self.x[row]
        edges = np.concatenate([[0], sizes[sizes > 0].cumsum()])
        return np.ascontiguousarray(x[x.any(axis=1), : edges[-1]]), self.y[row, : edges[-1]], edges

    def count_random(self, rows: np.ndarray, seed: int, first: int, count: int) -> np.ndarray:
        """Count, among shuffles number `first` onwards, those that score at least the threshold, and more.

        Each shuffle of x meets the same 16 shuffles of y. Any two such pairs are independent, so the count has
        the binomial variance, for a sixteenth of the shuffling.
        """
        hits = np.zeros((len(rows), 2), np.int64)
        for group in alike(self.sizes[rows]):
            sizes, start = self.sizes[rows[group[0]]], first // LANES
            of_y = shuffled_table(seed, 0, LANES, sizes, sizes)
            for begin, length in batches(start, -(-(first + count) // LANES) - start, sizes.sum()):
                of_x, wanted = shuffled_table(seed, LANES + begin, length, sizes, sizes), first - begin * LANES
                hits[group] += _count(self.x, self.y, self.reach, rows[group], of_x, of_y, wanted, wanted + count)
        return hits


@kernel
def _arrange(
    causes: np.ndarray, expression: np.ndarray, bins: np.ndarray, n_bins: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    genes, count, width = causes.shape
    x, y, sizes = np.zeros_like(causes), np.zeros_like(expression), np.zeros((genes, n_bins), np.int64)
    places = np.zeros(n_bins, np.int64)
    for gene in range(genes):
        for j in range(width):
            sizes[gene, bins[gene, j]] += bins[gene, j] >= 0
        places[0] = 0
        for index in range(1, n_bins):
            places[index] = places[index - 1] + sizes[gene, index - 1]
        for j in range(width):
            if bins[gene, j] >= 0:
                place = places[bins[gene, j]]
                places[bins[gene, j]], y[gene, place] = place + 1, expression[gene, j]
                for cause in range(count):
                    x[gene, cause, place] = causes[gene, cause, j]
        _normalise(y[gene])
        for cause in range(count):
            for earlier in range(cause):
                add_multiple(x[gene, cause], -dot(x[gene, cause], x[gene, earlier]), x[gene, earlier])
            _normalise(x[gene, cause])
    return x, y, sizes


@helper
def _normalise(row: np.ndarray) -> None:
    squares = dot(row, row)
    factor = 1 / np.sqrt(squares) if squares > NEGLIGIBLE else 0.0
    for j in range(len(row)):
        row[j] *= factor


@inline
def _length(x: np.ndarray, y: np.ndarray, of_x: np.ndarray, of_y: np.ndarray) -> float:
    squares = 0.0
    for cause in range(len(x)):
        summed = 0.0
        for j in range(len(of_x)):
            summed += x[cause, of_x[j]] * y[of_y[j]]
        squares += summed * summed
    return np.sqrt(squares)


@kernel
def _count(
    x: np.ndarray,
    y: np.ndarray,
    reach: np.ndarray,
    rows: np.ndarray,
    of_x: np.ndarray,
    of_y: np.ndarray,
    first: int,
    stop: int,
) -> np.ndarray:
    n, last, hits = of_x.shape[1], len(of_x) - 1, np.zeros((len(rows), 2), np.int64)
    y_lanes, single = aligned_rows(n, np.float32), np.empty(n, np.float32)
    squares, margin = aligned_rows(len(of_x) + 4, np.float32), 2.0**-20 * np.sqrt(n)
    for index, gene in enumerate(rows):
        for j in range(n):
            for shuffle in range(LANES):
                y_lanes[j, shuffle] = y[gene, of_y[shuffle, j]]
        squares[:] = 0
        for cause in range(x.shape[1]):
            for j in range(n):
                single[j] = x[gene, cause, j]
            for row in range(0, len(of_x), 4):
                to_a, to_b = of_x[row], of_x[min(row + 1, last)]
                to_c, to_d = of_x[min(row + 2, last)], of_x[min(row + 3, last)]
                a = b = c = d = splat(0, single)
                for j in range(n):
                    moved = load(y_lanes, j * LANES)
                    a = multiply_add(moved, splat(single[to_a[j]], single), a)
                    b = multiply_add(moved, splat(single[to_b[j]], single), b)
                    c = multiply_add(moved, splat(single[to_c[j]], single), c)
                    d = multiply_add(moved, splat(single[to_d[j]], single), d)
                for step, sums in enumerate((a, b, c, d)):
                    store(squares, (row + step) * LANES, multiply_add(sums, sums, load(squares, (row + step) * LANES)))
        for draw in range(max(first, 0), min(stop, len(of_x) * LANES)):
            row, shuffle = draw // LANES, draw % LANES
            excess = np.sqrt(squares[row, shuffle]) - reach[gene]
            if abs(excess) < margin:
                excess = _length(x[gene], y[gene], of_x[row], of_y[shuffle]) - reach[gene]
            hits[index, 0] += excess >= -TOLERANCE
            hits[index, 1] += excess > TOLERANCE
    return hits


@kernel
def count_every(
    x: np.ndarray, y: np.ndarray, edges: np.ndarray, moved: np.ndarray, fixed: np.ndarray, moves_x: bool, reach: float
) -> tuple[int, int]:
    """Count the distinct arrangements of `moved` that reach the threshold, and all of them.

    `moved` and `fixed` index the two sides. Equal values of the moved side have one index, and it rises in each bin.
    """
    hits = arrangements = block = 0
    while block < len(edges) - 1:
        length = _length(x, y, moved, fixed) if moves_x else _length(x, y, fixed, moved)
        hits, arrangements, block = hits + (length >= reach - TOLERANCE), arrangements + 1, 0
        while block < len(edges) - 1 and not _advance(moved[edges[block] : edges[block + 1]]):
            block += 1
    return hits, arrangements


@inline
def _advance(items: np.ndarray) -> bool:
    """Step to the next arrangement in dictionary order. After the last, go back to the first and say so."""
    pivot, end = len(items) - 2, len(items) - 1
    while pivot >= 0 and items[pivot] >= items[pivot + 1]:
        pivot -= 1
    if pivot >= 0:
        larger = end
        while items[larger] <= items[pivot]:
            larger -= 1
        items[pivot], items[larger] = items[larger], items[pivot]
    for step in range((end - pivot) // 2):
        items[pivot + 1 + step], items[end - step] = items[end - step], items[pivot + 1 + step]
    return pivot >= 0
