"""Each gene's correlation with what it was tested against, and a gene set's test against shuffled samples.

A correlation is a dot product of unit vectors, so a set's mean is linear in the shuffled variable. Its genes are
therefore added up once, into a *profile*, and a shuffle costs as much for a set as it would for one gene.

Numbers are rounded to a binary grid first. Sums of their products are then exact, so they have the same bits in any
order: for any cut of the plan, and in any BLAS.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from distperm.stats.correlation.scores import scores_of
from distperm.stats.design import Design
from distperm.stats.jit import kernel
from distperm.stats.labelings import batches, shuffled_table
from distperm.stats.regression import centred, partial_out
from distperm.stats.simd import LANES, load, splat, store

_GENE_BITS, _PROFILE_BITS = 20, 25
_TIE = 2.0**-17
"""Of a profile's length. It is more than the rounding can move a score."""
_NEGLIGIBLE = 1e-9
"""The length of what is only rounding error, where the values had length 1."""
_CACHE_FACTOR = 32
"""Makes a batch of shuffles small enough for the cache."""


def _on_grid(values: np.ndarray, bits: int) -> np.ndarray:
    return np.rint(values * 2.0**bits) * 2.0**-bits


def _unit(rows: np.ndarray, least: float = 0.0) -> np.ndarray:
    length = np.sqrt(np.square(rows).sum(axis=1, keepdims=True))
    return rows / np.where(length > least, length, np.inf)


class Residuals(NamedTuple):
    """What a design leaves of each row of a matrix. Columns are the design's positions."""

    unit: np.ndarray
    """Of length 1, or 0 where nothing is left. Missing values are 0."""
    usable: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, design: Design, own: np.ndarray | None = None) -> "Residuals":
        """Take out the strata's means, the covariates, and the same row of `own`."""
        values = np.ascontiguousarray(values[:, design.order], float)
        usable = np.isfinite(values)
        labels, first = usable.astype(np.int8) - 1, np.take_along_axis(values, usable.argmax(axis=1)[:, None], 1)
        shifted = np.subtract(values, first, out=np.zeros_like(values), where=usable)  # A constant becomes exactly 0.
        left = centred(_unit(shifted), labels, design.strata)
        if len(design.covariates) or own is not None:
            given = np.empty((len(values), 0, values.shape[1])) if own is None else cls.of(own, design).unit[:, None]
            sizes = np.diff(design.strata)
            bins = np.tile(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), (len(values), 1))
            partial_out(left[:, None], labels, design.strata, design.covariates, given, bins)
        return cls(_unit(left, _NEGLIGIBLE), usable)


class Scored(NamedTuple):
    """Rows of expression, with the two sides of their correlations."""

    r: np.ndarray
    expression: np.ndarray
    against: np.ndarray
    """One row for all, or one for each."""


def score_rows(
    expression: np.ndarray, against: np.ndarray, shares: np.ndarray, design: Design, own: np.ndarray | None = None
) -> Scored:
    """Correlate each row's normal scores with `against`. `shares` weighs the rows that are probes of one gene.

    Each side is standardised over its own values, so that a shuffle changes nothing but the pairing.
    """
    normal = scores_of(np.where(np.isfinite(expression), expression, np.nan))
    left, right = Residuals.of(normal, design, own), Residuals.of(against, design)
    n_left, n_right, n_both = (mask.sum(axis=1) for mask in (left.usable, right.usable, left.usable & right.usable))
    weighted = left.unit * (shares * np.sqrt(n_left * n_right) / np.where(n_both > 2, n_both, np.inf))[:, None]
    r = (weighted * right.unit).sum(axis=1)
    return Scored(r, _on_grid(weighted, _GENE_BITS), _on_grid(right.unit, _GENE_BITS))


def profile(expression: np.ndarray, against: np.ndarray | None) -> np.ndarray:
    """Add up scored rows. Where each has its own variable, entry (i, j) is what sample i scores in the place of j."""
    return expression.sum(axis=0, dtype=float) if against is None else expression.T.astype(float) @ against


@dataclass(frozen=True)
class Shuffling:
    """Shuffles of the samples within their strata, which all genes share."""

    sizes: np.ndarray
    seed: int
    variable: np.ndarray | None
    """None where each gene has its own."""
    basis: np.ndarray
    """(rank, positions): orthonormal, and spanning the covariates within strata."""

    @classmethod
    def of(cls, design: Design, variable: np.ndarray | None, seed: int) -> "Shuffling":
        within = centred(design.covariates, np.zeros(design.covariates.shape, np.int8), design.strata)
        _, lengths, directions = np.linalg.svd(within, full_matrices=False)
        unit = None if variable is None else _on_grid(Residuals.of(variable[None], design).unit[0], _PROFILE_BITS)
        return cls(np.diff(design.strata), seed, unit, _on_grid(directions[lengths > 1e-8], _PROFILE_BITS))

    def count(self, profiles: np.ndarray, first: int, draws: int) -> np.ndarray:
        """Count, for each set on the last axis, the shuffles that score at least as high, and at least as low."""
        profiles, n, sets = _on_grid(profiles, _PROFILE_BITS), len(profiles), profiles.shape[-1]
        tie = _TIE * np.sqrt(np.square(profiles).reshape(-1, sets).sum(axis=0))
        pieces = batches(first, draws, _CACHE_FACTOR * (n if self.variable is None else max(n, sets)))
        tables = (shuffled_table(self.seed, *piece, self.sizes, self.sizes) for piece in pieces)
        return (self._count_own if self.variable is None else self._count_shared)(profiles, tie, tables)

    def _count_shared(self, profiles: np.ndarray, tie: np.ndarray, tables: Iterable[np.ndarray]) -> np.ndarray:
        def score(shuffled: np.ndarray) -> np.ndarray:
            left = 1 - np.square(shuffled @ self.basis.T).sum(axis=1, keepdims=True)
            return shuffled @ profiles / np.sqrt(np.maximum(left, _TIE))

        assert self.variable is not None
        observed, hits = score(self.variable[None]), np.zeros((len(tie), 2), np.int64)
        for table in tables:
            scores = score(self.variable[table])
            hits[:, 0] += (scores >= observed - tie).sum(axis=0)
            hits[:, 1] += (scores <= observed + tie).sum(axis=0)
        return hits

    def _count_own(self, profiles: np.ndarray, tie: np.ndarray, tables: Iterable[np.ndarray]) -> np.ndarray:
        # Shuffled residuals spread over the covariates' directions too, and so score this much less on average.
        freedom, unit = max(self.sizes.sum() - len(self.sizes), 1), 2.0**_PROFILE_BITS
        observed = np.trace(profiles)[:, None] + np.outer(tie, (-1, 1))
        limits = observed * np.sqrt(max(freedom - len(self.basis), 1) / freedom) * unit
        groups = [slice(start, start + LANES) for start in range(0, len(tie), LANES)]
        flat = [np.pad((profiles[..., group] * unit).astype(np.int32).ravel(), (0, LANES)) for group in groups]
        hits = np.zeros((len(tie), 2), np.int64)
        for table in tables:
            for group, terms in zip(groups, flat, strict=True):
                _count_in_lanes(terms, table, limits[group], hits[group])
        return hits


@kernel
def _count_in_lanes(terms: np.ndarray, table: np.ndarray, limits: np.ndarray, hits: np.ndarray) -> None:
    """Score up to 16 sets, whose flat profiles are (position, position, set). Spare lanes hold other entries."""
    n, sets, scores = table.shape[1], len(hits), np.empty(LANES, np.int32)
    for draw in range(len(table)):
        row, sums = table[draw], splat(0, terms)
        for position in range(n):
            sums += load(terms, (position * n + np.int64(row[position])) * sets)
        store(scores, 0, sums)
        for index in range(sets):
            hits[index, 0] += scores[index] >= limits[index, 0]
            hits[index, 1] += scores[index] <= limits[index, 1]
