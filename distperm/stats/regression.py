"""Least squares of each gene on covariates, with a mean for each run of positions.

Only a gene's usable samples count: those whose label is not negative. Besides the design's covariates, a gene may
have its `own`, shaped (genes, covariates, positions) and standardised like them.
"""

from typing import NamedTuple

import numpy as np

from distperm.stats.design import Design
from distperm.stats.jit import helper, kernel


class Fit(NamedTuple):
    fitted: np.ndarray
    """(genes, positions): what the covariates add to the strata's means."""
    p_value: np.ndarray
    """Of the F-test of all covariates. NaN where nothing is left to test it with."""


def fit(values: np.ndarray, labels: np.ndarray, design: Design, own: np.ndarray | None = None) -> Fit:
    """Regress each gene on the covariates, within its strata."""
    from scipy.special import betainc  # Keeps SciPy out of other jobs' start-up.

    own = np.empty((len(values), 0, values.shape[1])) if own is None else own
    fitted, ranks, unexplained = _fit(values, labels, design.strata, design.covariates, own)
    sizes = np.add.reduceat(labels >= 0, design.strata[:-1], axis=1, dtype=np.int64)
    freedom = np.maximum(sizes - 1, 0).sum(axis=1) - ranks
    return Fit(fitted, np.where((ranks > 0) & (freedom > 0), betainc(freedom / 2, ranks / 2, unexplained), np.nan))


@helper
def _centre(source: np.ndarray, labels: np.ndarray, runs: np.ndarray, out: np.ndarray) -> None:
    for run in range(len(runs) - 1):
        count, own, summed = 0, 0.0, 0.0
        for j in range(np.uint64(runs[run]), np.uint64(runs[run + 1])):
            if labels[j] >= 0:
                own = source[j] if count == 0 else own
                count, summed = count + 1, summed + (source[j] - own)
        mean = summed / count
        for j in range(np.uint64(runs[run]), np.uint64(runs[run + 1])):
            out[j] = (source[j] - own) - mean if labels[j] >= 0 else 0.0


@helper
def dot(left: np.ndarray, right: np.ndarray) -> float:
    a = b = c = d = 0.0  # Four sums, so that no addition waits for the one before.
    for quad in range(len(left) // 4):
        j = 4 * quad
        a, b = a + left[j] * right[j], b + left[j + 1] * right[j + 1]
        c, d = c + left[j + 2] * right[j + 2], d + left[j + 3] * right[j + 3]
    for j in range(len(left) // 4 * 4, len(left)):
        a += left[j] * right[j]
    return (a + b) + (c + d)


@helper
def add_multiple(target: np.ndarray, factor: float, direction: np.ndarray) -> None:
    for j in range(len(target)):
        target[j] += factor * direction[j]


@helper
def _project_out(target: np.ndarray, basis: np.ndarray, rank: int) -> None:
    for index in range(rank):
        add_multiple(target, -dot(target, basis[index]), basis[index])


@helper
def _orthonormalise(covariates: np.ndarray, labels: np.ndarray, runs: np.ndarray, basis: np.ndarray, rank: int) -> int:
    """Extend the first `rank` rows of `basis` by what the covariates add to them and the runs' means. Count them."""
    for index in range(len(covariates)):
        direction = basis[rank]
        _centre(covariates[index], labels, runs, direction)
        _project_out(direction, basis, rank)
        length = np.sqrt(dot(direction, direction))
        if length > 1e-8:  # Otherwise the runs and the earlier covariates already span it.
            for j in range(len(direction)):
                direction[j] *= 1 / length
            rank += 1
    return rank


@helper
def _has_other_samples(labels: np.ndarray, gene: int) -> bool:
    """Tell whether the gene's usable samples differ from those of the gene before it."""
    changed = gene == 0
    for j in range(labels.shape[1] if gene else 0):
        changed |= (labels[gene, j] < 0) != (labels[gene - 1, j] < 0)
    return changed


@kernel
def _fit(
    values: np.ndarray, labels: np.ndarray, strata: np.ndarray, covariates: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    fitted, ranks, unexplained = np.zeros(values.shape), np.zeros(len(values), np.int64), np.empty(len(values))
    basis, target, shared = np.empty((len(covariates) + own.shape[1], values.shape[1])), np.empty(values.shape[1]), 0
    for gene in range(len(values)):
        if _has_other_samples(labels, gene):
            shared = _orthonormalise(covariates, labels[gene], strata, basis, np.int64(0))
        rank = _orthonormalise(own[gene], labels[gene], strata, basis, shared)
        _centre(values[gene], labels[gene], strata, target)
        for index in range(rank):
            add_multiple(fitted[gene], dot(target, basis[index]), basis[index])
        ranks[gene] = rank
        unexplained[gene] = max(1 - dot(fitted[gene], fitted[gene]) / dot(target, target), 0.0)
    return fitted, ranks, unexplained


@kernel
def residual_products(
    targets: np.ndarray, labels: np.ndarray, strata: np.ndarray, covariates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Regress `targets` (genes, targets, positions), which are centred already and 0 where unusable.

    Give the sums of products of their residuals, and the rank of the covariates.
    """
    genes, count, n = targets.shape
    products, ranks = np.empty((genes, count, count)), np.empty(genes, np.int64)
    basis, left, rank = np.empty_like(covariates), np.empty((count, n)), 0
    for gene in range(genes):
        if _has_other_samples(labels, gene):
            rank = _orthonormalise(covariates, labels[gene], strata, basis, np.int64(0))
        ranks[gene] = rank
        for index in range(count):
            for j in range(n):
                left[index, j] = targets[gene, index, j]
            _project_out(left[index], basis, rank)
            for other in range(index + 1):
                products[gene, index, other] = products[gene, other, index] = dot(left[index], left[other])
    return products, ranks


@kernel
def partial_out(
    targets: np.ndarray,
    labels: np.ndarray,
    strata: np.ndarray,
    covariates: np.ndarray,
    own: np.ndarray,
    bins: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Replace centred `targets` by their residuals, less the means of the `bins` that (genes, positions) numbers.

    Give the degrees of freedom within bins, and how many of those the covariates take.
    """
    genes, count, n = targets.shape
    freedom, taken, shared = np.zeros(genes), np.zeros(genes), 0
    basis, counts, means, within = np.empty((len(covariates) + own.shape[1], n)), np.empty(n), np.empty(n), np.empty(n)
    for gene in range(genes):
        if _has_other_samples(labels, gene):
            shared = _orthonormalise(covariates, labels[gene], strata, basis, np.int64(0))
        rank = _orthonormalise(own[gene], labels[gene], strata, basis, shared)
        sizes = counts[: bins[gene].max() + 1]
        sizes[:] = 0.0
        for j in range(n):
            freedom[gene] += labels[gene, j] >= 0 and sizes[bins[gene, j]] > 0
            sizes[bins[gene, j]] += labels[gene, j] >= 0
        for index in range(count):
            _project_out(targets[gene, index], basis, rank)
            _centre_bins(targets[gene, index], labels[gene], bins[gene], sizes, means, targets[gene, index])
        for index in range(rank):
            _centre_bins(basis[index], labels[gene], bins[gene], sizes, means, within)
            taken[gene] += dot(within, within)
    return freedom, taken


@helper
def _centre_bins(
    source: np.ndarray, labels: np.ndarray, bins: np.ndarray, sizes: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    if len(sizes) == 1:  # The source is centred already.
        for j in range(len(source)):
            out[j] = source[j]
        return
    sums[: len(sizes)] = 0.0
    for j in range(len(source)):
        sums[np.uint32(bins[j])] += source[j]
    for index in range(len(sizes)):
        sums[index] /= sizes[index]
    for j in range(len(source)):
        out[j] = source[j] - sums[np.uint32(bins[j])] if labels[j] >= 0 else 0.0


@kernel
def centred(values: np.ndarray, labels: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Take each run's mean out of each gene."""
    out = np.empty_like(values)
    for gene in range(len(values)):
        _centre(values[gene], labels[gene], runs, out[gene])
    return out


@helper
def _fill_spreads(deviations: np.ndarray, labels: np.ndarray, runs: np.ndarray, spreads: np.ndarray) -> None:
    """Give each position the root mean square of its run."""
    for run in range(len(runs) - 1):
        count, squares = 0, 0.0
        for j in range(np.uint64(runs[run]), np.uint64(runs[run + 1])):
            count, squares = count + (labels[j] >= 0), squares + deviations[j] * deviations[j]
        spread = np.sqrt(squares / max(count, 1))
        for j in range(np.uint64(runs[run]), np.uint64(runs[run + 1])):
            spreads[j] = spread


@kernel
def residuals(
    values: np.ndarray, labels: np.ndarray, order: np.ndarray, bins: np.ndarray, strata: np.ndarray, design: np.ndarray
) -> np.ndarray:
    """Take out of each gene the means of its own bins, and then the covariates in `design`.

    `values` and `labels` are arranged already, and `order` gives the column of `design` for each of their cells.
    A covariate's effect is taken to grow with a bin's spread, relative to its stratum's. One slope for all
    would write the covariates into a bin of zeros, where the labels would then find them.
    """
    n = values.shape[1]
    out, covariates, basis = np.empty_like(values), np.empty_like(design), np.empty_like(design)
    spreads, pooled, varying = np.empty(n), np.empty(n), np.empty(n, np.int8)
    for gene in range(len(values)):
        row, label = out[gene], labels[gene]
        _centre(values[gene], label, bins[gene], row)
        _fill_spreads(row, label, bins[gene], spreads)
        _fill_spreads(row, label, strata, pooled)
        for j in range(n):
            varying[j] = label[j] if spreads[j] > 0 else -1
            spreads[j] = spreads[j] / pooled[j] if spreads[j] > 0 else 1.0
            row[j] /= spreads[j]
        for index in range(len(design)):
            for j in range(n):
                covariates[index, j] = design[index, np.uint64(order[gene, j])]
        _project_out(row, basis, _orthonormalise(covariates, varying, bins[gene], basis, np.int64(0)))
        for j in range(n):
            row[j] *= spreads[j]
    return out
