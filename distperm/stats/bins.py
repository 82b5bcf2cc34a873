"""Each gene's bins of samples that the covariates predict alike. Labels are shuffled within them."""

from typing import NamedTuple

import numpy as np

from distperm.stats.design import Design
from distperm.stats.jit import kernel
from distperm.stats.regression import fit

_USUAL_SIZE, _SMALL_SIZE, _ENOUGH_BINS = 12, 6, 6
_PREDICTS_BELOW = 0.2
"""The F-test's limit. At 0.05, a covariate of noise costs fewer hits, but `lsoss` calls 11% of skewed null genes."""
_POSITION_BITS, _FITTED_BITS = 18, 27
_FITTED_LIMIT = 32


class Bins(NamedTuple):
    """For each gene, an arrangement of the design's positions in which every bin is a run."""

    order: np.ndarray
    """(genes, positions): the design's position that moves here."""
    edges: np.ndarray
    """(genes, bins + 1): where each bin starts, and the last one ends. Spare columns repeat the end."""


def fitted_bins(scores: np.ndarray, labels: np.ndarray, design: Design, own: np.ndarray | None = None) -> Bins:
    """Sort each stratum by the fitted value of a gene's normal `scores`, and cut it into equal bins.

    A stratum whose cells are large, as with one column of categories, has those as its bins, unless the genes
    have their `own` covariates too.
    """
    fitted, p_value = fit(scores, labels, design, own)
    # In a mostly-zero gene the F-test misses much, and one bin would let the regression tell the zeros apart.
    predicted = p_value <= np.where(mostly_zero(scores, labels), 1, _PREDICTS_BELOW)
    sizes, cells = np.diff(design.strata), np.diff(np.searchsorted(design.cells, design.strata))
    by_cells = ((cells * _SMALL_SIZE <= sizes) | (cells == 1)) & (own is None or own.shape[1] == 0)
    keys = _sort_keys(fitted, labels, design.strata)
    keys.sort(axis=1)
    most = np.where(by_cells, cells, list(map(_bin_count, sizes.tolist()))).sum()
    order, edges = _cut(keys, labels, predicted, design.strata, design.cells, by_cells, most)
    # In the samples' own order, an uncut gene meets the same shuffles as in a run without covariates.
    order[~predicted] = np.lexsort((design.order, np.repeat(np.arange(len(sizes)), sizes)))
    return Bins(order, edges)


def mostly_zero(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Find the genes with over half their normal scores at the minimum."""
    return 2 * (scores == scores.min(axis=1, keepdims=True)).sum(axis=1) > (labels >= 0).sum(axis=1)


@kernel
def _bin_count(samples: int) -> int:
    """In two or three wide bins, the samples at the ends would hold both the outliers and the labels."""
    return max(round(samples / _USUAL_SIZE), min(round(samples / _SMALL_SIZE), _ENOUGH_BINS), 1)


@kernel
def _sort_keys(fitted: np.ndarray, labels: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Pack stratum, fitted value and position into integers, which sort fast and break ties one way only."""
    keys, top = np.empty(fitted.shape, np.int64), (1 << _FITTED_BITS) - 1
    for gene in range(len(fitted)):
        for stratum in range(len(strata) - 1):
            for j in range(strata[stratum], strata[stratum + 1]):
                level = min(max(int((fitted[gene, j] / _FITTED_LIMIT + 1) / 2 * top), 0), top - 1)
                keys[gene, j] = (
                    stratum << _FITTED_BITS | (level if labels[gene, j] >= 0 else top)
                ) << _POSITION_BITS | j
    return keys


@kernel
def _cut(
    keys: np.ndarray,
    labels: np.ndarray,
    predicted: np.ndarray,
    strata: np.ndarray,
    cells: np.ndarray,
    by_cells: np.ndarray,
    most: int,
) -> tuple[np.ndarray, np.ndarray]:
    order, edges = np.empty(keys.shape, np.int32), np.full((len(keys), most + 1), keys.shape[1])
    for gene in range(len(keys)):
        made = cell = 0
        for stratum in range(len(strata) - 1):
            start, size, usable = strata[stratum], strata[stratum + 1] - strata[stratum], 0
            for j in range(start, start + size):
                order[gene, j], usable = j, usable + (labels[gene, j] >= 0)
            if not predicted[gene]:
                edges[gene, made], made = start, made + 1
            elif by_cells[stratum]:
                while cells[cell] < start + size:
                    if cells[cell] >= start:
                        edges[gene, made], made = cells[cell], made + 1
                    cell += 1
            else:
                # Genes with the same edges share their shuffles, so a few gaps leave the number of bins as it is,
                # and the unusable samples, which were sorted last, fill each bin up.
                count = _bin_count(usable if 0 < 4 * usable < 3 * size else size)
                place, next_usable, next_unusable = start, start, start + usable
                for index in range(count):
                    edges[gene, made], made = place, made + 1
                    for slot in range(size // count + (index < size % count)):
                        is_usable = slot < usable // count + (index < usable % count)
                        key = keys[gene, next_usable if is_usable else next_unusable]
                        order[gene, place], place = key & ((1 << _POSITION_BITS) - 1), place + 1
                        next_usable, next_unusable = next_usable + is_usable, next_unusable + (not is_usable)
    return order, edges
