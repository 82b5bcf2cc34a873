"""How far a gene's expression goes with its focal gains, and with its focal losses."""

import numpy as np

from distperm.stats.jit import kernel

STEP = 0.5
"""The distance from the arm's median past which a change counts."""


@kernel
def focal_scores(copy_number: np.ndarray, z: np.ndarray, medians: np.ndarray, arms: np.ndarray) -> np.ndarray:
    """Give mean(max(f - STEP, 0) z) and mean(min(f + STEP, 0) z), where f is copy number less the arm's median."""
    scores = np.empty((2, len(arms)))
    for gene in range(len(arms)):
        own, normal, median = copy_number[gene], z[gene], medians[arms[gene]]
        gain, loss, count = 0.0, 0.0, 0
        for j in range(len(own)):
            f = own[j] - median[j]
            if f == f and normal[j] == normal[j]:
                count += 1
                if abs(f) > STEP:
                    gain, loss = gain + max(f - STEP, 0) * normal[j], loss + min(f + STEP, 0) * normal[j]
        scores[0, gene], scores[1, gene] = gain / count, loss / count
    return scores
