"""The permutation test of each gene's correlation with one cause, in any direction."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distperm.stats.correlation.catalog import CORRELATIONS, CorrelationStatistic
from distperm.stats.correlation.pairs import Pairs, slopes
from distperm.stats.correlation.pvalues import upper_p_values
from distperm.stats.correlation.scores import scores_of
from distperm.stats.design import Design
from distperm.stats.labelings import alike
from distperm.stats.pvalues import Sampling, doubled, untested

FEWEST_SAMPLES = 3


class Correlation(NamedTuple):
    """One entry per gene."""

    score: np.ndarray
    """r, or NaN if the gene was not tested."""
    less: np.ndarray
    """Whether the lower side is the one reported."""
    p_values: np.ndarray
    slope: np.ndarray
    """Of the expression on the cause, by least squares within strata, in their own units."""
    n_samples: np.ndarray
    is_constant: np.ndarray
    """Whether either side is constant within every stratum, over the usable samples."""


def correlation_test(
    expression: np.ndarray,
    cause: np.ndarray,
    design: Design,
    statistic: CorrelationStatistic | str,
    alternative: str,
    sampling: Sampling,
) -> Correlation:
    """Test (genes, samples) arrays, NaN where missing. Both sides are centred, and shuffled, within strata."""
    statistic = CORRELATIONS[statistic] if isinstance(statistic, str) else statistic
    if design.adjusts:
        expression, cause = expression.take(design.order, axis=1), cause.take(design.order, axis=1)
    pairs = Pairs.prepare(
        scores_of(_only_beside(cause, expression), statistic.cause),
        scores_of(_only_beside(expression, cause), statistic.expression),
        design.strata,
    )
    is_constant = np.isnan(pairs.r)
    testable = ~is_constant & (pairs.n >= FEWEST_SAMPLES)

    less = pairs.r < 0 if alternative == "two-sided" else np.full(len(testable), alternative == "less")
    found = upper_p_values(pairs.negated(less), np.flatnonzero(testable), sampling)
    if alternative == "two-sided":
        # The two sides add up to at least 1, so the other one can only be the smaller where this one is large.
        unsure = np.flatnonzero(found["p_value"] > 0.45)
        other = upper_p_values(pairs.negated(~less), unsure, sampling)
        turned = np.where(less, other["log10_p"] <= found["log10_p"], other["log10_p"] < found["log10_p"])
        found, less = doubled(np.where(turned, other, found)), less ^ turned
    slope = np.where(testable, slopes(cause, expression, pairs), np.nan)
    return Correlation(np.where(testable, pairs.r, np.nan), less, found, slope, pairs.n, is_constant)


def upper_tail(
    x: np.ndarray, y: np.ndarray, blocks: np.ndarray | None, sampling: Sampling, observed: np.ndarray | None = None
) -> np.ndarray:
    """Give P(sum of x[i] y[shuffle[i]] >= observed) at any depth, as one P_VALUES record per gene.

    `x` and `y` are (genes, samples), or (samples,) for one gene, with NaN where missing, and need no centring.
    `blocks` holds any integer label for each sample, as (samples,) or (genes, samples); values move only among
    the usable samples of one label. `observed` is each gene's sum without a shuffle, unless it is given.
    A gene with a side that is constant in every block stays untested, with NaN. For the lower tail, negate x.
    """
    x, y = np.atleast_2d(x), np.atleast_2d(y)
    blocks = np.broadcast_to(0 if blocks is None else blocks, x.shape)
    order = np.argsort(blocks, axis=1, kind="stable")
    x, y, blocks = (np.take_along_axis(cells, order, axis=1) for cells in (x, y, blocks))
    excess = np.zeros(len(x)) if observed is None else observed - np.nansum(x * y, axis=1)
    ends, found = np.diff(blocks, axis=1, append=blocks[:, -1:] + 1) != 0, untested(len(x))
    for rows in alike(np.packbits(ends, axis=1)):
        pairs = Pairs.prepare(x[rows], y[rows], np.r_[0, np.flatnonzero(ends[rows[0]]) + 1])
        varies = ~np.isnan(pairs.r)
        pairs = replace(pairs, r=pairs.r + excess[rows] / np.where(varies, pairs.scales.prod(axis=1), 1))
        found[rows] = upper_p_values(pairs, np.flatnonzero(varies), sampling)
    return found


def _only_beside(values: np.ndarray, other: np.ndarray) -> np.ndarray:
    missing = np.isnan(other)
    return np.where(missing, np.nan, values) if missing.any() else values
