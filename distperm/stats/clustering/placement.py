"""Placing new samples in a fitted mixture, and telling those that do not belong in it."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import fdtri

from distperm.stats.clustering.components import Components
from distperm.stats.clustering.mixture import Mixture

LEAST_FOUND = 0.5
"""The share of the model's genes that a sample must have."""
_FOLDS, _MARGIN, _FAR_P = 10, 1.5, 0.001


def _project(loadings: np.ndarray, prepared: np.ndarray) -> tuple[np.ndarray, float]:
    """Give a sample's scores, by least squares on the genes that it has, and the root mean square of what is left."""
    present = ~np.isnan(prepared)
    scores = np.linalg.lstsq(loadings[present], prepared[present])[0]
    return scores, float(np.sqrt(np.mean((prepared[present] - loadings[present] @ scores) ** 2)))


class Limits(NamedTuple):
    """How far a sample may lie from the training cases."""

    distance: float
    """Squared, to the nearest class."""
    residual: float
    least_spread: float
    most_spread: float
    """The spread is the median over genes of the absolute standardised value."""


class Placed(NamedTuple):
    memberships: np.ndarray
    distance: float
    status: str
    scores: np.ndarray


class Classifier(NamedTuple):
    components: Components
    mixture: Mixture
    held_out: Mixture
    """Where the classes lie for cases that did not shape the components: nearer the centre, and wider."""
    limits: Limits

    @classmethod
    def of(cls, values: np.ndarray, components: Components, scores: np.ndarray, mixture: Mixture) -> Self:
        (d, n), prepared = scores.shape, np.nan_to_num(components.prepared(values))
        unseen, residuals, products = np.empty((d, n)), np.empty(n), prepared @ scores.T
        for fold in range(_FOLDS):
            own, their = prepared[:, fold::_FOLDS], scores[:, fold::_FOLDS]
            loadings = (products - own @ their.T) @ np.linalg.pinv(n * np.eye(d) - their @ their.T)
            unseen[:, fold::_FOLDS] = found = np.linalg.lstsq(loadings, own)[0]
            residuals[fold::_FOLDS] = np.sqrt(((own - loadings @ found) ** 2).mean(axis=0))
        held_out, freedom = Mixture.of(unseen, mixture.memberships(scores)), n - len(mixture.shares) - d + 1
        far = max(d * n / freedom * fdtri(d, freedom, 1 - _FAR_P), np.quantile(held_out.distances(unseen).min(0), 0.99))
        least, most = np.quantile(np.nanmedian(abs(components.standardised(values)), axis=0), (0.01, 0.99))
        limits = Limits(far, _MARGIN * np.quantile(residuals, 0.99) + 1e-6, least / _MARGIN**2, _MARGIN * most)
        return cls(components, mixture, held_out, limits)

    def place(self, sample: np.ndarray) -> Placed:
        """Place one sample, by its own values alone. It has memberships only if its status is `ok`."""
        (nowhere, scores), limits = (np.full(count, np.nan) for count in self.mixture.means.shape), self.limits
        if (~np.isnan(sample)).mean() < LEAST_FOUND:
            return Placed(nowhere, np.nan, "too_few_genes", scores)
        spread = np.nanmedian(abs(self.components.standardised(sample[:, None])))
        if not limits.least_spread <= spread <= limits.most_spread:
            return Placed(nowhere, np.nan, "other_scale", scores)
        scores, residual = _project(self.components.loadings, self.components.prepared(sample[:, None])[:, 0])
        distance = min(mixture.distances(scores[:, None]).min() for mixture in (self.mixture, self.held_out))
        if distance > limits.distance or residual > limits.residual:
            return Placed(nowhere, np.sqrt(distance), "far", scores)
        return Placed(self.mixture.memberships(scores[:, None])[:, 0], np.sqrt(distance), "ok", scores)
