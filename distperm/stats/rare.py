"""Outliers without controls: how far each value lies from what its gene and its sample lead one to expect.

Values are (genes, samples) on a log scale, and NaN where missing. Once a `Model` is fitted, each gene is scored alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

MOST_COMPONENTS = 8
_FLOOR_CUTS = (0.1, 0.5, 0.8)
_MOST_BINS, _GENES_PER_BIN = 8, 400
_ROUNDS, _MAD_TO_SD = 3, 1.4826
_SLAB_CELLS, _FURTHEST = 1 << 16, 1e9

PROFILE = np.dtype([("count", int), *((name, float) for name in ("mean", "level", "at_floor", "least", "top", "skew"))])
"""Of one gene. `top` is its 90th percentile, and `level` the mean of its values when capped there."""


def _slabs(values: np.ndarray) -> Iterator[slice]:
    """Cut the rows into pieces that stay in the processor's cache."""
    height = max(_SLAB_CELLS // values.shape[1], 1)
    return (slice(start, start + height) for start in range(0, len(values), height))


def _present(values: np.ndarray) -> np.ndarray:
    return np.asarray(values.shape[1] - np.isnan(values).sum(axis=1, dtype=np.int32))


def _quantile(ordered: np.ndarray, count: np.ndarray, share: float) -> np.ndarray:
    """Interpolate in sorted rows, whose missing values come last."""
    place, rows = share * np.maximum(count - 1, 0), np.arange(len(ordered))
    low, high = ordered[rows, place.astype(int)], ordered[rows, np.ceil(place).astype(int)]
    return np.asarray(low + (high - low) * (place % 1))


def _median(values: np.ndarray, count: np.ndarray) -> np.ndarray:
    return _quantile(np.sort(values, axis=1), count, 0.5).astype(values.dtype)[:, None]


def profile(values: np.ndarray) -> np.ndarray:
    found = np.empty(len(values), PROFILE)
    for rows in _slabs(values):
        ordered, count, own = np.sort(values[rows], axis=1), _present(values[rows]), found[rows]
        low, middle, top = (_quantile(ordered, count, share) for share in (0.1, 0.5, 0.9))
        divisor = np.where(count > 0, count, np.nan)
        own["count"], own["least"], own["top"] = count, ordered[:, 0], top
        own["mean"] = np.nansum(ordered, axis=1) / divisor
        own["level"] = np.nansum(np.minimum(ordered, top[:, None]), axis=1) / divisor
        own["at_floor"] = np.count_nonzero(ordered == ordered[:, :1], axis=1) / divisor
        own["skew"] = (top - middle) / np.where(middle > low, middle - low, np.nan)
    return found


def is_dense(profiles: np.ndarray) -> np.ndarray:
    return np.asarray(profiles["at_floor"] <= _FLOOR_CUTS[0])


def bin_genes(profiles: np.ndarray) -> np.ndarray:
    """Number the bins of genes that are alike in their share of values at the floor, and in their level."""
    groups, bins = np.searchsorted(_FLOOR_CUTS, profiles["at_floor"]), np.full(len(profiles), -1)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        members = members[np.argsort(profiles["level"][members], kind="stable")]
        count = min(max(len(members) // _GENES_PER_BIN, 1), _MOST_BINS)
        bins[members] = bins.max() + 1 + np.arange(len(members)) * count // len(members)
    return bins


Moderate = Callable[[int, np.ndarray], float]
"""Gives the dense genes' median MAD at a step, from the step's number and the MADs at hand."""


def _moderated(scale: np.ndarray, usual: float) -> np.ndarray:
    return np.asarray(np.sqrt(0.9 * scale**2 + 0.1 * usual**2))


def _centred(values: np.ndarray, count: np.ndarray, usual: Moderate, step: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the values less the mean of each gene's bulk, and the bulk's moderated SD."""
    # Single precision is twice as fast, and ample once the gene's level is taken out.
    offsets = (values - _median(values, count)).clip(-_FURTHEST, _FURTHEST).astype(np.float32, copy=False)
    distances = np.abs(offsets)
    mad = _MAD_TO_SD * _median(distances, count)
    typical = usual(step, mad)
    in_bulk = distances <= 3 * _moderated(mad, typical)
    bulk, size = np.where(in_bulk, offsets, 0), in_bulk.sum(axis=1, keepdims=True, dtype=np.float32)
    mean = bulk.sum(axis=1, keepdims=True) / size
    squares = np.maximum(np.square(bulk, out=bulk).sum(axis=1, keepdims=True) - size * mean**2, 0)
    offsets -= mean
    return offsets, _moderated(np.sqrt(squares / (size - 1)), typical)


def _clipped(values: np.ndarray, limit: np.ndarray | float, missing: np.ndarray) -> np.ndarray:
    clipped = np.maximum(values, -limit)
    np.minimum(clipped, limit, out=clipped)
    clipped[missing] = 0
    return np.asarray(clipped)


def _project(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Multiply gene by gene, since one product of matrices would round by the number of rows."""
    return np.asarray((values[:, None] @ basis.T @ basis)[:, 0])


def _standard_residuals(centred: np.ndarray, scale: np.ndarray, basis: np.ndarray, usual: Moderate) -> np.ndarray:
    """Fit the basis to each gene, giving far values little say and missing ones none, and standardise what is left."""
    missing, count = np.isnan(centred), _present(centred)
    fitted = _project(_clipped(centred, 3 * scale, missing), basis)
    for step in range(1, _ROUNDS + 1):
        left = centred - fitted
        mad = _MAD_TO_SD * _median(np.abs(left), count)
        fitted += _project(_clipped(left, 2 * _moderated(mad, usual(step, mad)), missing), basis)
    left = (centred - fitted) / np.sqrt(np.maximum(1 - (basis**2).sum(axis=0), 0.05))
    left, scale = _centred(left, count, usual, _ROUNDS + 1)
    return np.asarray(left / scale)


def _within_strata(values: np.ndarray, strata: np.ndarray | None) -> np.ndarray:
    if strata is None:
        return values
    centred = np.empty_like(values)
    for stratum in np.unique(strata):
        own = values[:, strata == stratum]
        centred[:, strata == stratum] = own - _median(own, _present(own))
    return centred


def orthonormal(rows: np.ndarray) -> np.ndarray:
    """Give orthonormal rows that span the same space."""
    _, sizes, directions = np.linalg.svd(rows, full_matrices=False)
    return np.ascontiguousarray(directions[sizes > 1e-6 * sizes[0]])


def _components(values: np.ndarray, count: int) -> np.ndarray:
    """Find the top sample eigenvectors, by the Gram matrix of the shorter side."""
    is_tall = len(values) >= values.shape[1]
    gram = values.T @ values if is_tall else values @ values.T
    vectors = np.linalg.eigh(gram)[1][:, -count:].T
    return np.asarray(vectors if is_tall else vectors @ values / np.linalg.norm(values))


class NoSpreadError(ValueError):
    """Most genes have one value in most samples, so there is no scale to judge by."""


@dataclass(frozen=True)
class Model:
    """What the dense genes tell about the samples."""

    strata: np.ndarray | None
    basis: np.ndarray
    """Orthonormal rows: the known patterns and the top eigenvectors."""
    usual_mads: tuple[float, ...]
    noisiness: np.ndarray
    """Each sample's z is divided by this, which is at least 1."""

    @classmethod
    def fit(cls, dense: np.ndarray, known: np.ndarray, strata: np.ndarray | None) -> "Model":
        """Fit to dense genes. `known` has orthonormal rows, which span the constant, the strata and the covariates."""
        mads: list[float] = []

        def usual(_: int, mad: np.ndarray) -> float:
            mads.append(float(np.median(mad)))
            if not mads[-1] > 1e-5 * mads[0]:
                raise NoSpreadError
            return mads[-1]

        centred, scale = _centred(_within_strata(dense, strata), _present(dense), usual, 0)
        standard = _clipped(centred / scale, 3, np.isnan(centred))
        standard -= _project(standard, known.astype(np.float32))
        components = _components(standard, min(MOST_COMPONENTS, dense.shape[1] // 10))
        basis = orthonormal(np.vstack([known, components])).astype(np.float32)
        del standard
        sizes = np.abs(_standard_residuals(centred, scale, basis, usual).T, order="C")
        sizes.sort(axis=1)
        spread = _quantile(sizes, _present(sizes), 0.9)
        return cls(strata, basis, tuple(mads), np.fmax(spread / np.nanmedian(spread), 1))

    def _usual(self, step: int, _: np.ndarray) -> float:
        return self.usual_mads[step]

    def z_scores(self, values: np.ndarray) -> np.ndarray:
        z = np.empty(values.shape, np.float32)
        for rows in _slabs(values):
            centred, scale = _centred(_within_strata(values[rows], self.strata), _present(values[rows]), self._usual, 0)
            z[rows] = _standard_residuals(centred, scale, self.basis, self._usual) / self.noisiness
        return z
