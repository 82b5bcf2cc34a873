"""The upper-tailed p-values of a batch of correlations, each by the cheapest route that is accurate for it."""

import math
from functools import lru_cache, partial

import numpy as np

from distperm.stats.correlation.importance import sampled_tail
from distperm.stats.correlation.margins import sorted_sides
from distperm.stats.correlation.pairs import Pairs
from distperm.stats.correlation.saddlepoint import saddlepoint_tails
from distperm.stats.correlation.shuffles import count_random
from distperm.stats.correlation.tables import exact_tail, has_few_tables
from distperm.stats.pvalues import SAMPLE_ON_TO, Method, Sampling, record, sample, sample_fixed, untested

_LN10 = math.log(10)
_WORTH_A_SADDLEPOINT = 1.3
"""In SDs of the shuffled scores. A lower score has enough hits after about a thousand shuffles."""
_BEYOND_SAMPLING = 3.0
_GOOD_ERROR = 0.05
"""In log10, as are the next three."""
_GOOD_ERRORS_IN_THE_DEPTHS = (0.08, 0.2)
_WORST_ERROR = 0.25
_LEAST_ERROR = 0.01
_ATTEMPTS = ((1, 1), (1, 0.999), (1, 0.97), (0.95, 0.95), (0.8, 0.8), (0.5, 0.5))
"""The score whose tail is sought, and the one that the draws aim at, as shares of the gene's own."""


def upper_p_values(pairs: Pairs, rows: np.ndarray, sampling: Sampling) -> np.ndarray:
    """Test the given genes, and return a P_VALUES record for every gene of the batch."""
    found, count = untested(len(pairs.r)), partial(count_random, pairs)
    if not len(rows):
        return found
    if sampling.method == "fixed":
        return sample_fixed(count, rows, found, sampling)
    targets, z = pairs.r - pairs.tolerance, pairs.r / np.sqrt(pairs.variance)

    few = has_few_tables(pairs.x, pairs.y, pairs.usable, pairs.edges, rows)
    for row, sides in zip(rows[few], sorted_sides(pairs, rows[few]), strict=True):
        log_p, tables = exact_tail(sides, pairs.edges, targets[row], _log_factorials(sides.shape[1]))
        record_logarithm(found, row, log_p / _LN10, 0.0, tables, Method.EXACT)
    rows = rows[~few]

    high, saddlepoints = rows[z[rows] > _WORTH_A_SADDLEPOINT], np.full((len(found), 2), np.inf)
    saddlepoints[high] = _saddlepoints(pairs, high, targets[high])
    # The stated error is cautious, and draws cost more the deeper the tail, so 0.5% of log10 p will do.
    allowed = np.clip(-saddlepoints[rows, 0] / 200, *_GOOD_ERRORS_IN_THE_DEPTHS)
    good = saddlepoints[rows, 1] < np.where(z[rows] > _BEYOND_SAMPLING, allowed, _GOOD_ERROR)
    record_logarithm(found, rows[good], saddlepoints[rows[good], 0], saddlepoints[rows[good], 1], 0, Method.TAIL)
    rows = rows[~good]

    hits, beyond = np.zeros(len(found), np.int64), z[rows] > _BEYOND_SAMPLING
    rare = sample(count, rows[~beyond], hits, found, sampling.seed, 0, sampling.permutations)
    rows, lost = np.r_[rare, rows[beyond]], []
    for row, sides in zip(rows, sorted_sides(pairs, rows), strict=True):
        if tail := _hard_tail(pairs, row, sides, saddlepoints[row], sampling.seed):
            record_logarithm(found, row, tail[0], tail[1], found["n_resamples"][row] + tail[2], tail[3])
        else:
            lost.append(row)

    hits[:], last = 0, max(SAMPLE_ON_TO, sampling.permutations)
    rare = sample(count, np.array(lost, int), hits, found, sampling.seed, 0, last)
    record(found, rare[hits[rare] == 0], 3 / last, np.nan, last, Method.BOUND)  # The 95% limit after no hit.
    return found


def _hard_tail(
    pairs: Pairs, row: int, sides: np.ndarray, saddlepoint: np.ndarray, seed: int
) -> tuple[float, float, int, Method] | None:
    """Give log10 p, its error and the draws, from importance sampling or else from a rough saddlepoint.

    Where neither will do, the tail of a lower score is a bound.
    """
    score, spent = pairs.r[row] - pairs.tolerance[row], 0
    for target_share, aim_share in _ATTEMPTS if score > 0 else ():
        target, aim, is_bound = target_share * score, aim_share * score, target_share < 1
        log10_p, error = _saddlepoints(pairs, np.array([row]), np.array([target]))[0] if is_bound else saddlepoint
        if not (is_bound and error < _WORST_ERROR):
            log_p, log_error, draws = sampled_tail(sides, pairs.edges, target, aim, aim / pairs.variance[row] / 2, seed)
            spent += draws
            if log_error / _LN10 < min(error, _WORST_ERROR / 2):
                log10_p, error = log_p / _LN10, log_error / _LN10
        if error < _WORST_ERROR and is_bound:
            return log10_p + 3 * error, np.nan, spent, Method.BOUND
        if error < _WORST_ERROR:
            return log10_p, error, spent, Method.TAIL
    return None


def _saddlepoints(pairs: Pairs, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    if not len(rows):
        return np.empty((0, 2))
    found = saddlepoint_tails(pairs.x, pairs.y, pairs.usable, pairs.edges, rows, targets) / _LN10
    found[:, 1] = np.hypot(found[:, 1], _LEAST_ERROR)
    return found


def record_logarithm(
    found: np.ndarray, rows: np.ndarray | int, log10_p: np.ndarray | float, *rest: np.ndarray | float
) -> None:
    """Record a p-value that may be too small for a float."""
    log10_p = np.minimum(log10_p, 0.0)
    record(found, rows, np.maximum(10.0**log10_p, np.finfo(float).tiny), *rest)
    found["log10_p"][rows] = log10_p


@lru_cache(4)
def _log_factorials(most: int) -> np.ndarray:
    return np.array([math.lgamma(k + 1) for k in range(most + 1)])
