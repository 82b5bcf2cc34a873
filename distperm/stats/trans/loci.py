"""The loci, as the changes from each to the next.

Neighbouring loci differ in few samples, so a gene's product with one locus is its product with the last, plus those
few terms. That walk is done in float32. It starts afresh on each chromosome, and wherever its rounding has piled up.
"""

from typing import NamedTuple

import numpy as np

from distperm.stats.jit import kernel
from distperm.stats.trans.residuals import Model

BLOCK = 32
"""The most loci that are walked before their scores are looked at."""
_DENSE_SHARE = 0.4
"""Where more of the values change than this, a matrix product is faster."""
_ROUNDING = 4 * 2.0**-24
"""The slack of a sum is this times the root of its partial sums' squares, each taken at its bound (r = 1).

That is 7 standard deviations of the rounding error for a gene that copies the locus, and 70 at r = 0.1.
"""
_MOST_PILED = 16
"""A walk starts afresh when its error's variance is this many times that of a fresh start."""


class Loci(NamedTuple):
    """Loci in genome order. A change's `sample` past the last one stands for a covariate of the model."""

    units: np.ndarray
    """(loci, samples): the residuals, of length 1."""
    singles: np.ndarray
    """The same in float32 if the loci are too unlike to be walked, and else empty."""
    scale: np.ndarray
    """What turns a float32 product into one with the unit residual."""
    slack: np.ndarray
    """How far rounding may have moved that."""
    firsts: np.ndarray
    """Where each locus's changes start, and the last one's end."""
    sample: np.ndarray
    step: np.ndarray
    is_fresh: np.ndarray
    """Whether the locus's changes are from zero."""
    blocks: np.ndarray
    """The first locus of each block, and the count of loci."""
    chromosomes: np.ndarray
    """The first block of each chromosome, and the count of blocks."""

    @classmethod
    def of(cls, values: np.ndarray, chromosome: np.ndarray, model: Model) -> "Loci":
        """Take complete (loci, samples) values, and their ascending chromosome numbers."""
        units, is_first = np.array(values, float, order="C"), np.diff(chromosome, prepend=-1) > 0
        lengths = model.residualise(units)
        scale, width = 1 / np.where(lengths > 0, lengths, np.inf), values.shape[1] + len(model.basis)
        changed = np.count_nonzero(values[1:] != values[:-1]) + len(model.basis) * len(values)
        is_dense = changed > _DENSE_SHARE * values.size
        walked = slice(0 if is_dense else None)
        walk = _changes(np.ascontiguousarray(values[walked]), values[walked] @ -model.basis.T, is_first[walked])
        firsts, sample, step, is_fresh, variance = walk
        if is_dense:
            scale, is_fresh, variance = (lengths > 0).astype(float), is_first, np.full(len(values), float(width))
        index = np.arange(len(values))
        blocks = np.flatnonzero((index - np.maximum.accumulate(index * is_fresh)) % BLOCK == 0)
        chromosomes = np.searchsorted(chromosome[blocks], np.arange(chromosome[-1] + 2))
        singles, slack = units[: len(units) * is_dense].astype(np.float32), _ROUNDING * (np.sqrt(variance) * scale + 4)
        return cls(units, singles, scale, slack, firsts, sample, step, is_fresh, np.r_[blocks, len(units)], chromosomes)


@kernel
def _changes(values: np.ndarray, terms: np.ndarray, is_first: np.ndarray) -> tuple[np.ndarray, ...]:
    """List the changes of `values` and `terms` side by side, with the sum of the squared bounds of the partial sums."""
    count, n, width = len(values), values.shape[1], values.shape[1] + terms.shape[1]
    firsts, is_fresh, variance = np.zeros(count + 1, np.uint32), is_first.copy(), np.zeros(count)
    sample, step = np.empty(count * width, np.uint32), np.empty(count * width, np.float32)
    row, last, reached = np.zeros(width), np.zeros(width), np.zeros(width)
    piled, last_size, end = 0.0, 0.0, 0
    for locus in range(count):
        size, changed = 0.0, 0
        for j in range(width):
            row[j] = values[locus, j] if j < n else terms[locus, j - n]
            size += row[j] * row[j]
            changed += row[j] != last[j]
        piled += changed * max(size, last_size)
        if is_first[locus] or piled > _MOST_PILED * width * size:
            is_fresh[locus], piled = True, width * size
            last[:] = 0
            reached[:] = 0
        for j in range(width):
            if row[j] != last[j]:
                sample[end], step[end] = j, row[j] - reached[j]  # So each step makes up for the last one's rounding.
                reached[j] += step[end]
                last[j], end = row[j], end + 1
        firsts[locus + 1], variance[locus], last_size = end, piled, size
    return firsts, sample[:end].copy(), step[:end].copy(), is_fresh, variance


def fill_gaps(values: np.ndarray, positions: np.ndarray) -> None:
    """Fill a chromosome's (rows, samples) in place: from the sample's nearest row or, with none, the row's median."""
    gaps = np.isnan(values)
    for sample in np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)):
        known, wanted = np.flatnonzero(~gaps[:, sample]), np.flatnonzero(gaps[:, sample])
        values[wanted, sample] = values[known[nearest(positions[known], positions[wanted])], sample]
    if (absent := gaps.all(axis=0)).any():
        values[:, absent] = np.median(values[:, ~absent], axis=1, keepdims=True)


def nearest(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Find the nearest of some ascending positions, and of two the earlier."""
    return np.asarray(np.searchsorted((known[:-1] + known[1:]) / 2, wanted))
