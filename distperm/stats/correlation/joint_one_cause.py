"""The tail of R squared where only one cause is left, which is the sum of a single correlation's two tails."""

import numpy as np

from distperm.stats.correlation.engine import upper_tail
from distperm.stats.correlation.joint_shuffles import TOLERANCE, Projections
from distperm.stats.correlation.pvalues import record_logarithm
from distperm.stats.pvalues import P_VALUES, Method, Sampling, untested

_ROUNDING = 1e-14
_SLIGHT_SHARE = 0.05
"""Of the p-value. A side that is known to hold less needs no estimate."""


def both_tails(genes: Projections, rows: np.ndarray, sampling: Sampling) -> np.ndarray:
    """Give a P_VALUES record for each of `rows`. It stays untested if a side that matters could only be bounded."""
    sizes, y, reach = genes.sizes[rows], genes.y[rows], genes.reach[rows]
    sizes = np.column_stack([sizes, y.shape[1] - sizes.sum(axis=1)])
    bins = np.repeat(np.indices(sizes.shape)[1], sizes.ravel()).reshape(y.shape)
    x, is_spare = genes.x[rows].sum(axis=1), bins == sizes.shape[1] - 1

    def in_order(values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, np.lexsort((values, bins)), axis=1)

    sides, rising = np.zeros((2, len(rows)), P_VALUES), in_order(y)
    sides["log10_p"] = -np.inf
    mirrored = np.abs(rising - in_order(-y)).max(axis=1) < _ROUNDING  # As normal scores are, without ties.
    for side, signed, wanted in zip(sides, (x, -x), (True, ~mirrored), strict=True):
        able = wanted & ((in_order(signed) * rising).sum(axis=1) >= reach - TOLERANCE)
        if able.any():
            side[able] = upper_tail(
                np.where(is_spare, np.nan, signed)[able], y[able], bins[able], sampling, reach[able]
            )
    draws = sides["n_resamples"].sum(axis=0)
    sides[1, mirrored] = sides[0, mirrored]

    log10_p = np.logaddexp(*(sides["log10_p"] * np.log(10))) / np.log(10)
    shares, is_bound = 10 ** (sides["log10_p"] - log10_p), sides["method"] == Method.BOUND
    # The sides often mirror each other, and so do their errors.
    error = (shares * np.where(is_bound, 1, sides["log10_p_se"])).sum(axis=0)
    method = np.where(is_bound, Method.TAIL, sides["method"]).max(axis=0)
    found, known = untested(len(rows)), np.flatnonzero((shares * is_bound).sum(axis=0) < _SLIGHT_SHARE)
    record_logarithm(found, known, log10_p[known], error[known], draws[known], method[known])
    return found
