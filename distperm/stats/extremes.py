"""Rare, extreme outliers: a description, for genes that the test has too little power to rank."""

import numpy as np

from distperm.stats.engine import SIGNS
from distperm.stats.genes import GeneBatch

EXTREME_SDS = 6


def extreme_cases(genes: GeneBatch, alternative: str) -> dict[str, np.ndarray]:
    """Count each gene's cases that lie past every control and six robust SDs from its median.

    `extreme_gap` is how far the furthest lies past the last control, in the units of the values.
    """
    median, scale, _ = genes.pooled
    count, gap = np.zeros(len(genes), np.int64), np.zeros(len(genes))
    is_case, is_control = genes.labels == 1, genes.labels == 0
    for sign in SIGNS[alternative]:
        values = genes.values if sign > 0 else -genes.values
        last_control = np.where(is_control, values, -1.0).max(axis=1)  # Scaled values lie within -1..1.
        extreme = is_case & (values > np.maximum(last_control, sign * median + EXTREME_SDS * scale)[:, None])
        reach = np.where(extreme, values, -1.0).max(axis=1) - last_control
        further = reach > np.abs(gap)
        count, gap = np.where(further, extreme.sum(axis=1), count), np.where(further, sign * reach, gap)
    return {"n_extreme": count, "extreme_gap": gap * genes.facts["scale"]}
