"""Regressing strata and covariates out of rows. No BLAS is used, so a row's bits never depend on the other rows."""

from typing import NamedTuple

import numpy as np

from distperm.stats.jit import inline, kernel
from distperm.stats.labelings import shuffled_table
from distperm.stats.simd import LANES, load, multiply_add, splat, total

NEGLIGIBLE = 1e-10
"""The share of a sum of squares below which what is left counts as nothing."""


@inline
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    whole, sums = len(left) - len(left) % LANES, splat(0.0, left)
    for j in range(0, whole, LANES):
        sums = multiply_add(load(left, j), load(right, j), sums)
    product: float = total(sums)
    for j in range(whole, len(left)):
        product += left[j] * right[j]
    return product


@inline
def _project_out(row: np.ndarray, unit: np.ndarray) -> None:
    along = _dot(row, unit)
    for j in range(len(row)):
        row[j] -= along * unit[j]


@kernel
def _residualise(
    rows: np.ndarray, strata: np.ndarray, sizes: np.ndarray, basis: np.ndarray, own: np.ndarray
) -> np.ndarray:
    lengths, sums = np.zeros(len(rows)), np.zeros(len(sizes))
    for index in range(len(rows)):
        row = rows[index]
        raw = _dot(row, row)
        sums[:] = 0
        for j in range(len(row)):
            sums[strata[j]] += row[j]
        for stratum in range(len(sums)):
            sums[stratum] /= sizes[stratum]
        for j in range(len(row)):
            row[j] -= sums[strata[j]]
        centred = _dot(row, row)
        for k in range(len(basis)):
            _project_out(row, basis[k])
        if len(own):
            _project_out(row, own[index])
        left = _dot(row, row)
        lengths[index] = np.sqrt(left) if left > NEGLIGIBLE * max(centred, NEGLIGIBLE * raw) else 0.0
        scale = 1 / lengths[index] if lengths[index] else 0.0
        for j in range(len(row)):
            row[j] *= scale
    return lengths


@kernel
def unexplained(units: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """Give (basis, row): the share of each unit row that lies outside each orthonormal basis."""
    shares = np.empty((len(bases), len(units)))
    for row in range(len(units)):
        for basis in range(len(bases)):
            share = 1.0
            for k in range(bases.shape[1]):
                share -= _dot(units[row], bases[basis, k]) ** 2
            shares[basis, row] = share
    return shares


class Model(NamedTuple):
    """What is regressed out of all genes and loci."""

    strata: np.ndarray
    """Each sample's, numbered from 0."""
    basis: np.ndarray
    """(covariates, samples): orthonormal, and centred within the strata."""

    @classmethod
    def of(cls, strata: np.ndarray) -> "Model":
        return cls(strata.astype(np.uint32), np.empty((0, len(strata))))

    @property
    def freedom(self) -> int:
        return len(self.strata) - int(self.strata.max()) - 1 - len(self.basis)

    def given(self, covariates: np.ndarray) -> "Model":
        """Add these rows, except those that the model already determines."""
        model = self
        for row in np.array(covariates, float, order="C")[:, None]:
            if model.residualise(row)[0]:
                model = Model(self.strata, np.vstack([model.basis, row]))
        return model

    def residualise(self, rows: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        """Turn rows into residuals of length 1, or into zeros, in place. Give the lengths that they had.

        `own` has a further covariate for each row, which has been through this method itself.
        """
        own = self.basis[:0] if own is None else own
        return np.asarray(_residualise(rows, self.strata, np.bincount(self.strata), self.basis, own))

    def shuffles(self, seed: int, draws: slice) -> np.ndarray:
        """Give (draw, sample): whose expression each sample's copy number is paired with, within the strata."""
        sizes, order = np.bincount(self.strata), np.argsort(self.strata, kind="stable")
        table = shuffled_table(seed, draws.start, draws.stop - draws.start, sizes, sizes)
        table[:, order] = order[table]
        return np.asarray(table)
