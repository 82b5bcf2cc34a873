"""The upper-tailed p-values of a batch of correlations."""

from functools import partial

import numpy as np

from distperm.stats.correlation.pairs import Pairs
from distperm.stats.correlation.shuffles import count_random
from distperm.stats.pvalues import Sampling, sample, sample_fixed, untested


def upper_p_values(pairs: Pairs, rows: np.ndarray, sampling: Sampling) -> np.ndarray:
    """Test the given genes, and return a P_VALUES record for every gene of the batch."""
    found, count = untested(len(pairs.r)), partial(count_random, pairs)
    if sampling.method == "fixed":
        return sample_fixed(count, rows, found, sampling)
    sample(count, rows, np.zeros(len(found), np.int64), found, sampling.seed, 0, sampling.permutations)
    return found
