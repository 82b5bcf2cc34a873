"""The principal components of the cases, on which the mixture is fitted."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

CLIP = 3.0


class Components(NamedTuple):
    """How a case's values become its scores. All are by gene."""

    mean: np.ndarray
    sd: np.ndarray
    centre: np.ndarray
    """The mean of the clipped, standardised values."""
    loadings: np.ndarray
    """(genes, components): times a case's scores, they give its prepared values."""

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((values - self.mean[:, None]) / self.sd[:, None])

    def prepared(self, values: np.ndarray) -> np.ndarray:
        """Standardise, clip and centre (genes, cases) values. Missing ones stay so."""
        return np.asarray(np.clip(self.standardised(values), -CLIP, CLIP) - self.centre[:, None])


def principal_components(values: np.ndarray, most: int) -> tuple[Components, np.ndarray]:
    """Give the components that stand above noise, at least one, and their whitened (components, cases) scores.

    Every gene must vary. A missing value counts as its gene's centre.
    """
    genes, n = values.shape
    found = Components(np.nanmean(values, axis=1), np.nanstd(values, axis=1), np.zeros(genes), np.empty(0))
    found = found._replace(centre=np.nanmean(found.prepared(values), axis=1))
    prepared = np.nan_to_num(found.prepared(values), copy=False)
    gram = prepared @ prepared.T if genes < n else prepared.T @ prepared
    edge = np.trace(gram) / (n - 1) * (1 + np.sqrt((n - 1) / genes)) ** 2  # Marchenko and Pastur's.
    variances, vectors = eigh(gram, subset_by_index=(max(len(gram) - most, 0), len(gram) - 1))
    vectors = vectors[:, ::-1][:, : max((variances > edge).sum(), 1)]
    scores = whiten(vectors.T @ prepared if genes < n else vectors.T)
    scores *= np.where((scores**3).sum(axis=1, keepdims=True) < 0, -1, 1)
    return found._replace(loadings=prepared @ scores.T / n), scores


def whiten(points: np.ndarray) -> np.ndarray:
    """Centre and orthonormalise (dimensions, cases) points, so that each leading set of rows keeps its span."""
    n = points.shape[1]
    return np.ascontiguousarray(np.linalg.qr(np.vstack([np.ones(n), points]).T)[0].T[1:] * np.sqrt(n))
