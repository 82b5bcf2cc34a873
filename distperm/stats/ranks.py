"""Midranks and normal scores, from each gene's values in descending order."""

import numpy as np

from distperm.stats.jit import kernel


@kernel
def centred_midranks(descending: np.ndarray, columns: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Give midrank - (n + 1) / 2 in each value's own column, for the first `lengths` values, and 0 for the others."""
    ranks = np.zeros_like(descending)
    for gene, n in enumerate(lengths):
        first = 0
        for stop in range(1, n + 1):
            if stop == n or descending[gene, stop] != descending[gene, first]:
                for rank in range(first, stop):
                    ranks[gene, columns[gene, rank]] = (n - first - stop) / 2
                first = stop
    return ranks


def normal_scores(centred_ranks: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Turn centred midranks into the normal quantiles of (midrank - 1/2) / n. A rank of 0 stays 0."""
    from scipy.special import ndtri  # Keeps SciPy out of other jobs' start-up.

    # Midranks are halves, so one short table serves all genes of a length.
    distinct, which = np.unique(np.maximum(lengths, 1), return_inverse=True)
    tables = np.concatenate([ndtri(np.arange(2 * n) / (2 * n)) for n in distinct.tolist()])
    middles = np.cumsum(2 * distinct) - distinct
    return tables.take((2 * centred_ranks + middles[which, None]).astype(np.intp))
