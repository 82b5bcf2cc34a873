"""From the z-scores of `rare.py` to p-values, by an exponential tail that is fitted to each bin of like genes."""

import numpy as np

CANDIDATE_P = 0.001
"""At most a hundredth of the values have p < 0.01, so a step-up at 0.05 calls none with a p above this."""
_CELLS, _KNEE = 8192, 4.0


def histograms(z: np.ndarray, bins: np.ndarray, n_bins: int) -> np.ndarray:
    """Count each bin's z-scores in cells that widen outwards. Counts add up alike in any order."""
    counts = np.zeros((n_bins, _CELLS), np.int64)
    for number in np.unique(bins):
        own = z[bins == number]
        own = own[~np.isnan(own)]
        cells = ((own / (np.abs(own) + _KNEE) + 1) * (_CELLS // 2)).astype(np.intp)
        counts[number] = np.bincount(np.minimum(cells, _CELLS - 1), minlength=_CELLS)
    return counts


def fit_tails(counts: np.ndarray) -> np.ndarray:
    """Give where each tail starts and its scale, as (high and low, 2, bins)."""
    tails = np.empty((2, 2, len(counts)))
    for side, number in np.ndindex(2, len(counts)):
        own = counts[number, ::-1] if side else counts[number]
        below, wanted = np.cumsum(own), own.sum() * np.array([0.95, 0.99])
        cell = np.searchsorted(below, wanted)
        place = (cell + 1 - (below[cell] - wanted) / own[cell]) / (_CELLS // 2) - 1
        q95, q99 = _KNEE * place / (1 - np.abs(place))
        start = max(q99, 2.33)
        tails[side, :, number] = start, max((start - q95) / np.log(5), 0.35)
    return tails


def log_p_values(z: np.ndarray, tail: np.ndarray) -> np.ndarray:
    """Give the natural logarithm of each value's upper p. `tail` has each gene's start and scale."""
    start, scale = tail[:, :, None]
    return np.asarray(np.minimum((start - z) / scale + np.log(0.01), 0))


def log_simes(log_p: np.ndarray) -> np.ndarray:
    """Combine each row's p-values, given as logarithms, by Simes' rule."""
    count = np.count_nonzero(~np.isnan(log_p), axis=1)
    ordered = np.sort(log_p, axis=1)
    ordered -= np.log(np.arange(1, log_p.shape[1] + 1))
    return np.asarray(np.fmin.reduce(ordered, axis=1) + np.log(count))
