"""Adjustments for testing many genes. Each takes the p-values of the tested genes only."""

import numpy as np


def _step_up(p: np.ndarray, expected_nulls: np.ndarray) -> np.ndarray:
    ranking = np.argsort(p, kind="stable")
    q = np.empty(len(p))
    q[ranking] = np.minimum.accumulate((expected_nulls[ranking] / np.arange(1, len(p) + 1))[::-1])[::-1]
    return np.minimum(q, 1)


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    return _step_up(p, len(p) * p)


def benjamini_yekutieli(p: np.ndarray) -> np.ndarray:
    return _step_up(p, len(p) * p * (1 / np.arange(1, len(p) + 1)).sum())


def discrete_step_up(p: np.ndarray, n_uniform: int, attainable: np.ndarray) -> np.ndarray:
    """Step up, counting for each enumerated gene only the p-values that it can attain.

    With critical values t_1..t_m and independent p-values whose null distributions are F_i, the FDR is
    at most the largest over k of sum_i F_i(t_k) / (k (1 - F_i(t_m))) (Döhler, Durand and Roquain 2018).
    At level a, let b = a / (1 + a), and take the largest t_k <= b with sum_i F_i(t_k) <= k b. Since
    F_i(t_m) <= b, the bound is at most a. Their HSU keeps each F_i(t_m) itself; with b in its place the
    rejections grow with a, so q-values exist.

    `attainable` has rows of (labelings, hits, count), as the engine lists them, and the other
    `n_uniform` genes count as uniform.
    """
    expected = n_uniform * p
    for labelings in np.unique(attainable[:, 0]):
        _, hits, counts = attainable[attainable[:, 0] == labelings].T
        at_most = np.cumsum(np.bincount(hits, counts, minlength=labelings + 1))
        expected = expected + at_most[(p * labelings * (1 + 1e-12)).astype(int)] / labelings
    level = _step_up(p, np.maximum(expected, p * np.searchsorted(np.sort(p), p, "right")))
    return level / np.maximum(1 - level, level)


def holm(p: np.ndarray) -> np.ndarray:
    ranking = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[ranking] = np.maximum.accumulate(p[ranking] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
