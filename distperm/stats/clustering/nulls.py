"""P-values for subtrees that allow for the tree having been built to maximise sharing."""

import numpy as np
from scipy.special import ndtri

from distperm.stats.clustering.tree import SHARED, SIZE, grow_tree, pack
from distperm.stats.jit import helper, kernel
from distperm.stats.labelings import GOLDEN, mix, scaled, substream
from distperm.stats.simd import popcount

_TRADES_PER_CASE = 5
_LEAST_SD = 0.5
"""Counts are whole, so where the null's hardly vary, one more gene is still no sensation."""


def most_shared(tree: np.ndarray) -> np.ndarray:
    """Give, for each size from 0, the largest count of shared genes among the subtrees at least that big."""
    largest = np.zeros(len(tree) + 2, np.int32)
    np.maximum.at(largest, tree[:, SIZE], tree[:, SHARED].astype(np.int32))
    return np.maximum.accumulate(largest[::-1])[::-1]


def subtree_p_values(tree: np.ndarray, null_most_shared: np.ndarray) -> np.ndarray:
    """Standardise each count for its size, and compare it with each null data set's maximum over sizes."""
    # With the observed tree among them, all are exchangeable under the null, and the test is exact.
    counts = np.vstack([null_most_shared, most_shared(tree)])
    mean, sd = counts.mean(axis=0), np.maximum(counts.std(axis=0), _LEAST_SD)
    maxima = ((null_most_shared - mean) / sd).max(axis=1)
    scores = (tree[:, SHARED] - mean[tree[:, SIZE]]) / sd[tree[:, SIZE]]
    return np.where(tree[:, SHARED] > 0, (1 + (maxima >= scores[:, None]).sum(axis=1)) / len(counts), 1.0)


@helper
def _trade(bits: np.ndarray, one: int, other: int, state: np.uint64) -> np.uint64:
    """Deal afresh the genes that only one of two cases has, keeping each one's number (Strona et al. 2014)."""
    left, wanted = 0, 0
    for word in range(len(bits)):
        left += popcount(bits[word, one] ^ bits[word, other])
        wanted += popcount(bits[word, one] & ~bits[word, other])
    for word in range(len(bits)):
        both, single, dealt = bits[word, one] & bits[word, other], bits[word, one] ^ bits[word, other], np.uint64(0)
        undealt = single
        while undealt:
            state, lowest = state + GOLDEN, undealt & -undealt
            taken = 1 if scaled(mix(state), left) < wanted else 0
            dealt, undealt, left, wanted = dealt | lowest * np.uint64(taken), undealt ^ lowest, left - 1, wanted - taken
        bits[word, one], bits[word, other] = both | dealt, both | (single ^ dealt)
    return state


@kernel
def shuffled(bits: np.ndarray, seed: int, replicate: int) -> np.ndarray:
    """Shuffle packed calls, keeping each gene's and each case's total."""
    bits, state, n = bits.copy(), substream(seed, replicate), bits.shape[1]
    for _ in range(_TRADES_PER_CASE * n):
        state += GOLDEN
        one = scaled(mix(state), n)
        state = _trade(bits, one, (one + 1 + scaled(mix(state) >> np.uint64(32), n - 1)) % n, state)
    return bits


def under_shuffling(calls: np.ndarray, seed: int, replicates: range) -> np.ndarray:
    # Branching from one shuffled copy makes the test valid even if the trades have not fully mixed
    # (Besag and Clifford 1989). Negative numbers keep these streams apart from the bootstrap's.
    hub = shuffled(pack(calls, np.arange(len(calls))), seed, -1)
    return np.array([most_shared(grow_tree(shuffled(hub, seed, -2 - replicate))) for replicate in replicates])


def normal_scores(midranks: np.ndarray) -> np.ndarray:
    """Turn each gene's ranks among the cases, NaN where missing, into centred normal scores."""
    scores = np.nan_to_num(ndtri((midranks - 0.5) / np.maximum((~np.isnan(midranks)).sum(axis=1, keepdims=True), 1)))
    return scores - scores.mean(axis=1, keepdims=True)


def under_one_gaussian(scores: np.ndarray, n_calls: np.ndarray, seed: int, replicates: range) -> np.ndarray:
    """Draw cases from one Gaussian with the covariance of `scores`, and call each gene's top `n_calls`."""
    (genes, cases), found = scores.shape, []
    # With fewer genes than cases, a triangular factor has the same covariance at less cost.
    factor = np.linalg.cholesky(scores @ scores.T + 1e-6 * np.eye(genes)) if genes < cases else scores
    for replicate in replicates:
        values = factor @ np.random.default_rng([seed, replicate]).standard_normal((factor.shape[1], cases))
        cuts = np.where(n_calls > 0, np.sort(values, axis=1)[np.arange(genes), -n_calls], np.inf)
        found.append(most_shared(grow_tree(pack(values >= cuts[:, None], np.arange(genes)))))
    return np.array(found)
