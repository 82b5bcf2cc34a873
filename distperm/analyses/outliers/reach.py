"""What a test against controls can show at its group sizes."""

import numpy as np

from distperm.stats.catalog import Statistic
from distperm.stats.design import Design
from distperm.stats.engine import permutation_test
from distperm.stats.genes import GeneBatch
from distperm.stats.pvalues import Sampling

_COUNTS_TRIED, _DRAWS = 40, 10_000


def fewest_detectable(cases: int, controls: int, level: float = 0.05) -> int | None:
    """Find the least k for which the top k samples all being cases has a chance below the level."""
    chances = np.cumprod((cases - np.arange(cases)) / (cases + controls - np.arange(cases)))
    return int(np.argmax(chances < level)) + 1 if chances[-1] < level else None


def best_p_value(statistic: Statistic, is_case: np.ndarray, design: Design, alternative: str) -> float:
    """Test ideal genes, with every case past every control and any number of them far past, and give the least p."""
    n, cases = len(is_case), int(is_case.sum())
    ranks = np.argsort(np.argsort(is_case, kind="stable"))
    quarter = np.arange(-1, 2) + n // 4  # The most values that can lie past a fence.
    far = np.unique(np.clip(np.r_[np.linspace(1, cases, _COUNTS_TRIED).round(), quarter], 1, cases))
    values = (ranks / n + 100 * (ranks >= n - far[:, None])) * (-1 if alternative == "less" else 1)
    genes = GeneBatch.prepare(values, np.tile(is_case, (len(far), 1)), design)
    tested = permutation_test(genes, ~genes.constant, statistic, alternative, Sampling("fixed", _DRAWS))
    return float(np.fmin.reduce(tested.p_values["p_value"], initial=1))
