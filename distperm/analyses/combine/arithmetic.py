"""The arithmetic of combining, on plain arrays. Probabilities are natural logarithms, and NaN is an untested gene."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri, ndtri_exp

CENSORED_ABOVE = 0.9
"""Larger p-values are too coarse to tell apart: sampling stops early there, and ties pile up at 1."""
_LIMIT = ndtri(0.975)
_MOST_R = 0.9999


def censored_z(log_p: np.ndarray, above: float) -> np.ndarray:
    """Turn one-sided p-values into z. Those over `above` all get the mean z of that part of the null.

    So p = 1 is no z of minus infinity. The upper tail of a normal sum is convex in each term, so putting a mean
    in place of the low values cannot raise it, whereas a plain floor under them would.
    """
    cut = ndtri(1 - above)
    mean_below = -np.exp(-(cut**2) / 2) / np.sqrt(2 * np.pi) / (1 - above)
    return np.where(log_p >= np.log(above), mean_below, -ndtri_exp(log_p))


def z_of_two_sided(log_p: np.ndarray, log_p_opposite: np.ndarray) -> np.ndarray:
    """Give z for one side, from both sides' p-values, of which only those under a half are known.

    One minus the opposite p-value would be too small where there are ties. So a cohort that leans the other way
    is censored at a half, and counts against the gene by its own z only where that is more.
    """
    own, opposite = censored_z(log_p, 0.5), censored_z(log_p_opposite, 0.5)
    return np.where(own > 0, own, np.minimum(own, -opposite))


def unit_weights(sizes: np.ndarray) -> np.ndarray:
    """Give Stouffer's weights for (genes, cohorts) sample sizes. A gene's squares add up to 1."""
    return np.asarray(np.sqrt(sizes / np.nansum(sizes, axis=1, keepdims=True).clip(1e-300)))


def simes(log_p: pd.Series, genes: pd.Series) -> pd.Series:
    """Give each gene one p-value for its probes. It is exact if they are independent, and if they are identical."""
    probes = log_p.groupby(genes)
    return (log_p + np.log(probes.transform("size") / probes.rank(method="max"))).groupby(genes).min()


def log_q_values(log_p: np.ndarray, fdr: str) -> np.ndarray:
    """Step up by `bh` or `by`, in logarithms, which go on where a float stops."""
    ranking = np.argsort(log_p)[: np.count_nonzero(~np.isnan(log_p))]
    ranks, log_q = np.arange(1, len(ranking) + 1), np.full(len(log_p), np.nan)
    tests = len(ranks) * ((1 / ranks).sum() if fdr == "by" else 1)
    log_q[ranking] = np.minimum.accumulate((log_p[ranking] + np.log(tests / ranks))[::-1])[::-1]
    return np.minimum(log_q, 0)


def fisher_z(r: np.ndarray) -> np.ndarray:
    return np.asarray(np.arctanh(np.clip(r, -_MOST_R, _MOST_R)))


def r_interval(z: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the 95% limits of r, from Fisher's z and the inverse of its variance."""
    reach = _LIMIT / np.sqrt(np.where(precision > 0, precision, np.nan))
    return np.tanh(z - reach), np.tanh(z + reach)


class Pooled(NamedTuple):
    r: np.ndarray
    r_low: np.ndarray
    r_high: np.ndarray
    p_heterogeneity: np.ndarray


def pool_correlations(z: np.ndarray, precision: np.ndarray) -> Pooled:
    """Take the fixed-effect mean of (genes, cohorts) values of Fisher's z, and test them by Cochran's Q."""
    counts = precision > 0
    z, precision = np.where(counts, z, 0), np.where(counts, precision, 0)
    total, others = precision.sum(axis=1), counts.sum(axis=1) - 1
    mean = (precision * z).sum(axis=1) / np.where(total > 0, total, np.nan)
    q = (precision * (z - mean[:, None]) ** 2).sum(axis=1)
    p = np.maximum(chdtrc(np.where(others > 0, others, np.nan), q), np.finfo(float).tiny)
    return Pooled(np.tanh(mean), *r_interval(mean, total), p)
