"""A batch of genes, made ready for any statistic."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from distperm.stats.bins import fitted_bins
from distperm.stats.design import Design, drop_one_sided_strata
from distperm.stats.jit import kernel
from distperm.stats.labelings import Pattern, alike
from distperm.stats.ranks import centred_midranks, normal_scores
from distperm.stats.regression import centred, residuals
from distperm.stats.robust import pooled_summaries
from distperm.stats.rounding import DOUBLE_PRECISION, bulk_magnitude
from distperm.stats.simd import LANES, absolute, lane, load, maximum, minimum, splat, store, total, where

LEAST_TOLERANCE = 1e-10
_NUMBERS = ("n1", "n0", "mean1", "mean0", "scale", "sd", "magnitude", "precision", "noise", "blur")
_FACTS = np.dtype([*((name, float) for name in _NUMBERS), ("has_huge", bool)], align=True)


@dataclass(frozen=True)
class GeneBatch:
    """Genes in rows; columns are positions, padded to a multiple of 16. Labels move within blocks of positions."""

    values: np.ndarray
    """(original - shift) / scale, and 0 where unusable. The scale is a power of two, so it rounds nothing."""
    labels: np.ndarray
    """1, 0, or -1 where unusable."""
    facts: np.ndarray
    """Per gene. In units of `scale` are `sd`; `noise`, the rounding error that a value may carry; and `blur`,
    how far rounding may have parted two equal values. Neither counts huge values, as `bulk_magnitude` says."""
    original: np.ndarray
    """The values before the shift and scale, unpadded."""
    order: np.ndarray
    """The sample at each position: one row for all genes or, with covariates, one for each."""
    edges: np.ndarray
    """Where each block starts, and the last one ends, in as many rows. Spare columns repeat the end."""

    @classmethod
    def prepare(
        cls,
        values: np.ndarray,
        labels: np.ndarray,
        design: Design,
        magnitude: np.ndarray | float = 0.0,
        precision: np.ndarray | float = DOUBLE_PRECISION,
    ) -> "GeneBatch":
        """Prepare (genes, samples) values, NaN where missing, and labels, -1 where missing.

        `magnitude` is each gene's `bulk_magnitude` before any centring, and `precision` its relative rounding error.
        """
        values, labels = np.ascontiguousarray(values, float), np.ascontiguousarray(labels, np.int8)
        order, edges = design.order[None], design.strata[None]
        if design.adjusts:
            values, labels = values.take(design.order, axis=1), labels.take(design.order, axis=1)
            drop_one_sided_strata(values, labels, design.strata)
        raw = cls(*_standardise(values, labels, magnitude, precision), values, order, edges)
        if not design.adjusts:
            return raw
        if len(design.covariates):
            bins = fitted_bins(np.ascontiguousarray(raw.normal_scores()[:, : values.shape[1]]), labels, design)
            values, labels = (np.take_along_axis(cells, bins.order, axis=1) for cells in (values, labels))
            order, edges = design.order[bins.order], bins.edges
            adjusted = residuals(values, labels, bins.order, edges, design.strata, design.covariates)
        else:
            adjusted = centred(values, labels, design.strata)
        genes = cls(*_standardise(adjusted, labels, raw.facts["magnitude"], precision), adjusted, order, edges)
        genes.facts[["mean1", "mean0"]] = raw.facts[["mean1", "mean0"]]
        return genes

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def usable(self) -> np.ndarray:
        """How many samples have both a value and a label."""
        return (self.facts["n1"] + self.facts["n0"]).astype(np.int64)

    @property
    def constant(self) -> np.ndarray:
        return ~(self.facts["sd"] > self.facts["noise"])

    def tolerance(self, robust_scale: np.ndarray | float = np.inf) -> np.ndarray:
        """Give the relative distance under which scores tie.

        One huge value inflates the SD but not a robust score's denominator, so such scores pass their scale.
        """
        noise = self.facts["noise"]
        spread = np.maximum(np.fmin(self.facts["sd"], robust_scale), 1e3 * noise)
        least = np.maximum(LEAST_TOLERANCE, self.facts["precision"])
        return np.maximum(least, noise / np.where(self.constant, np.inf, spread))

    @cached_property
    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """(genes, blocks): the usable samples, and those in group 1."""
        if self.edges.shape[1] == 2:
            return self.usable[:, None], self.facts["n1"].astype(np.int64)[:, None]
        return _block_counts(self.labels, self.edges)

    @cached_property
    def log_labelings(self) -> np.ndarray:
        """The natural logarithm of each gene's number of distinct labelings."""
        sizes, ones = self.counts
        log_factorial = np.r_[0, np.cumsum(np.log(np.arange(1, self.values.shape[1] + 1)))]
        return (log_factorial[sizes] - log_factorial[ones] - log_factorial[sizes - ones]).sum(axis=1)

    @cached_property
    def _block_totals(self) -> np.ndarray:
        return np.broadcast_to((self.edges < self.edges[:, -1:]).sum(axis=1), len(self))

    def pattern(self, row: int) -> Pattern:
        blocks = self._block_totals[row]
        return Pattern(self.counts[0][row, :blocks], self.counts[1][row, :blocks])

    def by_pattern(self, rows: np.ndarray) -> Iterator[tuple[Pattern, np.ndarray]]:
        """Group the rows that can share labelings, as indices into `rows`."""
        for members in alike(np.column_stack([*(counts[rows] for counts in self.counts), self._block_totals[rows]])):
            yield self.pattern(rows[members[0]]), members

    def by_sizes(self, rows: np.ndarray) -> list[np.ndarray]:
        """Group the rows whose patterns have the same sizes, as indices into `rows`."""
        return alike(np.column_stack([self.counts[0][rows], self._block_totals[rows]]))

    def by_blocks(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Group the rows whose blocks span the same positions. Give the blocks' lengths, and indices into `rows`."""
        edges = np.broadcast_to(self.edges, (len(self), self.edges.shape[1]))
        for members in alike(edges[rows]) if len(self.edges) > 1 or not len(rows) else [np.arange(len(rows))]:
            yield np.trim_zeros(np.diff(edges[rows[members[0]]])), members

    def negated(self) -> "GeneBatch":
        return replace(self, values=-self.values, original=-self.original)

    def in_sample_order(self, by_position: np.ndarray) -> np.ndarray:
        """Drop the padding of a (genes, positions) array, and put each value in its sample's column."""
        if len(self.order) == 1:
            return by_position.take(np.argsort(self.order[0]), axis=1)
        by_sample = np.empty(self.order.shape, by_position.dtype)
        np.put_along_axis(by_sample, self.order, by_position[:, : self.order.shape[1]], axis=1)
        return by_sample

    def midranks(self) -> np.ndarray:
        """Give the midranks about their mean, and 0 where unusable."""
        return centred_midranks(*self.descending, self.usable)

    def normal_scores(self) -> np.ndarray:
        """Give the normal quantiles of (midrank - 1/2) / n, and 0 where unusable."""
        return normal_scores(self.midranks(), self.usable)

    @cached_property
    def descending(self) -> tuple[np.ndarray, np.ndarray]:
        """Each gene's usable values from the largest, equal where only rounding parts them, and their positions."""
        positions = np.argsort(np.where(self.labels >= 0, -self.values, np.inf), axis=1)
        return _merge_ties(self.values, positions, self.facts), positions

    @cached_property
    def pooled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each gene's median, robust scale and fence."""
        descending = self.descending[0]
        ascending = np.where(np.arange(descending.shape[1]) < self.usable[:, None], descending, np.nan)
        ascending.sort(axis=1)
        return pooled_summaries(ascending, self.usable)


@kernel
def _block_counts(labels: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shape = len(labels), edges.shape[1] - 1
    sizes, ones = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    for gene in range(len(labels)):
        own = edges[min(gene, len(edges) - 1)]
        for block in range(shape[1]):
            for label in labels[gene, own[block] : own[block + 1]]:
                sizes[gene, block] += label >= 0
                ones[gene, block] += label == 1
    return sizes, ones


@kernel
def _merge_ties(values: np.ndarray, positions: np.ndarray, facts: np.ndarray) -> np.ndarray:
    merged = np.zeros_like(values)
    for gene in range(len(values)):
        current = np.inf
        for rank in range(int(facts[gene].n1 + facts[gene].n0)):
            value = values[gene, positions[gene, rank]]
            if current - value > max(facts[gene].blur, DOUBLE_PRECISION / 2 * abs(value)):
                current = value
            merged[gene, rank] = current
    return merged


def _standardise(
    values: np.ndarray, labels: np.ndarray, magnitude: np.ndarray | float, precision: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shape = len(values), -(-values.shape[1] // LANES) * LANES
    out = np.empty(shape), np.empty(shape, np.int8), np.zeros(len(values), _FACTS)
    out[2]["magnitude"], out[2]["precision"] = magnitude, precision
    _fill_standardised(values, labels, *out)
    return out


@kernel
def _fill_standardised(
    source: np.ndarray,
    source_labels: np.ndarray,
    values: np.ndarray,
    labels: np.ndarray,
    facts: np.ndarray,
) -> None:
    n, width = source.shape[1], values.shape[1]
    for gene in range(len(source)):
        row, label, fact = values[gene], labels[gene], facts[gene]
        given, given_label = source[gene], source_labels[gene]
        for j in range(n):
            row[j] = given[j]
            label[j] = given_label[j] if given[j] == given[j] else -1
        for j in range(n, width):
            row[j], label[j] = 0.0, -1

        zero = splat(0.0, row)
        n1 = n0 = sum1 = sum0 = zero
        lowest, highest, smallest = zero + np.inf, zero - np.inf, zero + np.inf
        for j in range(0, width, LANES):
            x, group = load(row, j), load(label, j)
            n1, sum1 = where(group == 1, n1 + 1, n1), where(group == 1, sum1 + x, sum1)
            n0, sum0 = where(group == 0, n0 + 1, n0), where(group == 0, sum0 + x, sum0)
            lowest = where(group >= 0, minimum(x, lowest), lowest)
            highest = where(group >= 0, maximum(x, highest), highest)
            smallest = where((group >= 0) & (absolute(x) > 0), minimum(absolute(x), smallest), smallest)
        low, high, least = np.inf, -np.inf, np.inf
        for index in range(LANES):
            least = min(least, lane(smallest, index))
            low, high = min(low, lane(lowest, index)), max(high, lane(highest, index))
        fact.n1, fact.n0 = total(n1), total(n0)
        fact.mean1, fact.mean0 = total(sum1) / fact.n1, total(sum0) / fact.n0
        mean = total(sum1 + sum0) / (fact.n1 + fact.n0)
        fact.scale = math.ldexp(1.0, math.frexp(high - low)[1]) if high > low else 1.0
        bulk = largest = max(-low, high)
        if least < largest * np.sqrt(fact.precision):
            for j in range(n):
                row[j] = row[j] if label[j] >= 0 else 0.0
            bulk = bulk_magnitude(row, fact.precision)
        # Equal values are still equal in float32. Only subtracting different offsets from them parts them.
        fact.blur = max(fact.precision * fact.magnitude, DOUBLE_PRECISION * bulk) / fact.scale
        fact.magnitude = max(fact.magnitude, bulk)
        fact.noise = fact.precision * fact.magnitude / fact.scale
        fact.has_huge = fact.magnitude < largest * np.sqrt(fact.precision)

        # One of the gene's own values is subtracted exactly; the most central one leaves the smallest sums.
        # A huge one would round the others away.
        centre = 0.0 if fact.has_huge else mean
        nearest, distance, squares, inverse = zero, zero + np.inf, zero, 1 / fact.scale
        for j in range(0, width, LANES):
            x, usable = load(row, j), load(label, j) >= 0
            gap, reach = (x - mean) * inverse, absolute(x - centre) * inverse
            nearer = usable & (reach < distance)
            nearest, distance = where(nearer, x, nearest), where(nearer, reach, distance)
            squares = where(usable, squares + gap * gap, squares)
        best = 0
        for index in range(LANES):
            best = index if lane(distance, index) < lane(distance, best) else best
        shift = lane(nearest, best)
        fact.sd = np.sqrt(total(squares) / (fact.n1 + fact.n0 - 1)) if high > low else 0.0
        for j in range(0, width, LANES):
            store(row, j, where(load(label, j) >= 0, (load(row, j) - shift) * inverse, 0.0))
