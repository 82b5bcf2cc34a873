"""The samples' strata and covariates, arranged for the kernels."""

from dataclasses import dataclass

import numpy as np

from distperm.stats.jit import kernel

_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Design:
    """The samples, arranged so that every stratum and every cell is a run of positions."""

    order: np.ndarray
    """The sample at each position."""
    strata: np.ndarray
    """Where each stratum starts, and the last one ends."""
    cells: np.ndarray
    """The same for the samples of a stratum that agree in every covariate."""
    covariates: np.ndarray
    """(covariates, positions): standardised numbers, and indicators of categories."""
    adjusts: bool

    @classmethod
    def build(
        cls,
        n_samples: int,
        strata: np.ndarray | None = None,
        numeric: np.ndarray | None = None,
        categorical: np.ndarray | None = None,
    ) -> "Design":
        """Arrange samples by integer `strata` (samples,) and covariates (covariates, samples)."""
        codes = np.zeros(n_samples, int) if strata is None else strata
        numeric = np.empty((0, n_samples)) if numeric is None else numeric
        categorical = np.empty((0, n_samples), int) if categorical is None else categorical
        spread = numeric.std(axis=1, keepdims=True)
        standard = (numeric - numeric.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)
        covariates = np.vstack([standard, *(row == level for row in categorical for level in np.unique(row)[1:])])
        cells = np.unique(np.vstack([codes, covariates]), axis=1, return_inverse=True)[1].ravel()
        # A bin may end inside a cell. In the order of their ids, its cases and controls would often be parted.
        within_cell = np.arange(n_samples) * _GOLDEN_RATIO % 1 if len(covariates) else np.arange(n_samples)
        order = np.lexsort((within_cell, cells))
        return cls(
            order=order,
            strata=np.r_[0, np.flatnonzero(np.diff(codes[order])) + 1, n_samples],
            cells=np.r_[0, np.cumsum(np.bincount(cells))],
            covariates=np.ascontiguousarray(covariates[:, order]),
            adjusts=strata is not None or len(numeric) + len(categorical) > 0,
        )


@kernel
def drop_one_sided_strata(values: np.ndarray, labels: np.ndarray, strata: np.ndarray) -> None:
    """Unlabel, in place, the samples with no value and each gene's strata that lack either label."""
    for gene in range(len(values)):
        for stratum in range(len(strata) - 1):
            seen = 0
            for j in range(strata[stratum], strata[stratum + 1]):
                if np.isnan(values[gene, j]):
                    labels[gene, j] = -1
                elif labels[gene, j] >= 0:
                    seen |= 1 << labels[gene, j]
            if seen != 3:
                labels[gene, strata[stratum] : strata[stratum + 1]] = -1
