"""The test of a partial correlation, by shuffling residuals among samples that the covariates predict alike."""

from typing import NamedTuple

import numpy as np

from distperm.stats.bins import fitted_bins
from distperm.stats.correlation.engine import upper_tail
from distperm.stats.design import Design
from distperm.stats.pvalues import P_VALUES, Method, Sampling, doubled
from distperm.stats.regression import partial_out

CERTAIN = np.array((1.0, 0.0, 0.0, np.nan, 1, Method.EXACT), P_VALUES)
"""The record of a gene that no shuffle changes."""
NEGLIGIBLE = 1e-12
"""A sum of squares that is only rounding error, where the values had length 1."""


class Residuals(NamedTuple):
    """What the covariates leave of the causes and the expression, centred within the bins that shuffles keep."""

    causes: np.ndarray
    """(genes, causes, positions), 0 where unusable."""
    expression: np.ndarray
    usable: np.ndarray
    bins: np.ndarray
    """(genes, positions): the number of each position's bin."""
    freedom: np.ndarray
    """The usable samples, less the bins that hold any."""
    taken: np.ndarray
    """The degrees of freedom that the covariates take within bins."""

    @classmethod
    def of(
        cls, causes: np.ndarray, expression: np.ndarray, normal: np.ndarray, given: np.ndarray, design: Design
    ) -> "Residuals":
        """Adjust for the design and the `given` causes. The bins follow the `normal` scores, NaN where unusable."""
        usable, given = ~np.isnan(normal), np.ascontiguousarray(given)
        labels, (genes, width) = usable.astype(np.int8) - 1, usable.shape
        if len(design.covariates) + given.shape[1]:
            order, edges = fitted_bins(np.where(usable, normal, 0), labels, design, given)
            starts, bins = np.zeros((genes, width + 1), np.int32), np.empty(usable.shape, np.int32)
            np.put_along_axis(starts, edges, 1, axis=1)
            np.put_along_axis(bins, order, starts[:, :-1].cumsum(axis=1) - 1, axis=1)
        else:
            sizes = np.diff(design.strata)
            bins = np.tile(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), (genes, 1))
        left = np.ascontiguousarray(np.concatenate([causes, expression[:, None]], axis=1))
        freedom, taken = partial_out(left, labels, design.strata, design.covariates, given, bins)
        return cls(left[:, :-1], left[:, -1], usable, bins, freedom, taken)

    def only(self, genes: np.ndarray) -> "Residuals":
        return self if genes.all() else Residuals(*(field[genes] for field in self))

    def threshold(self, explained: np.ndarray, causes: int) -> np.ndarray:
        """Give the R squared within bins that a shuffle must reach, to count as extreme as an observed one.

        The observed residuals avoid the covariates, and shuffled ones do not, so they spread over more degrees of
        freedom and score less. Both values have the same chance under Bartlett's approximation.
        """
        spread = np.maximum(self.freedom - causes / 2 - 1, 0.5)
        return 1 - (1 - np.minimum(explained, 1)) ** np.clip(1 - self.taken / spread, 0, 1)


def partial_test(residuals: Residuals, alternative: str, sampling: Sampling) -> tuple[np.ndarray, np.ndarray]:
    """Test the one cause of `residuals`. Give whether the lower side is the one reported, and P_VALUES records."""
    x, y = residuals.causes[:, 0], residuals.expression
    observed, squares = (x * y).sum(axis=1), np.column_stack([(x * x).sum(axis=1), (y * y).sum(axis=1)])
    moves, scale = squares.min(axis=1) > NEGLIGIBLE, np.maximum(squares.prod(axis=1), NEGLIGIBLE**2)
    reach = np.sqrt(residuals.threshold(observed**2 / scale, 1) * scale)
    reach = np.where(residuals.taken > NEGLIGIBLE, reach, np.abs(observed))

    def one_side(less: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        found, rows, sign = np.full(len(x), CERTAIN), np.flatnonzero(wanted & moves), np.where(less, -1.0, 1.0)
        if len(rows):
            signed = np.where(residuals.usable[rows], sign[rows, None] * x[rows], np.nan)
            # The observed arrangement always counts, so a score below 0 is not moved towards 0.
            least = np.minimum(sign * observed, reach)[rows]
            bins = residuals.bins[rows].astype(np.min_scalar_type(x.shape[1]))  # Short integers sort far faster.
            found[rows] = upper_tail(signed, y[rows], bins, sampling, least)
        return found

    less = observed < 0 if alternative == "two-sided" else np.full(len(x), alternative == "less")
    found = one_side(less, moves)
    if alternative != "two-sided":
        return less, found
    other = one_side(~less, found["p_value"] > 0.45)
    turned = other["log10_p"] < found["log10_p"]
    return less ^ turned, doubled(np.where(turned, other, found))
