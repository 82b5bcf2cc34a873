"""Whether segments hold log2 ratios, linear ratios or total copy numbers."""

import numpy as np

from distperm.store.matrices import Matrix

SCALES = {"log2": "log2 ratios", "ratio": "linear ratios", "copies": "total copy numbers"}
_NEUTRAL = {"ratio": 1, "copies": 2}
_MOST_NEGATIVE = 0.05
"""Of the genome. A fitted copy number can dip below 0 in a deletion."""


def goes_negative(values: np.ndarray, lengths: np.ndarray) -> bool:
    return bool(lengths[values < 0].sum() > _MOST_NEGATIVE * lengths.sum())


def judge_scale(values: np.ndarray, lengths: np.ndarray) -> str:
    """Go by the typical base, which is near 0, 1, or 2 and more. Only copy numbers are all whole."""
    typical = np.quantile(values, 0.5, weights=lengths, method="inverted_cdf")
    if typical < 0.5 or goes_negative(values, lengths):
        return "log2"
    return "copies" if typical >= 1.5 or (values == np.round(values)).all() else "ratio"


def scale_clause(scale: str) -> str:
    """Word the scale for the matrix's note, which is stored with it."""
    return f" as segments of {SCALES[scale]}"


def segment_scale(matrix: Matrix) -> str | None:
    """Give `log2`, `ratio` or `copies` for a matrix made from segments, and None for any other."""
    return next((scale for scale in SCALES if any(scale_clause(scale) in note for note in matrix.notes)), None)


def as_log2_ratios(values: np.ndarray, scale: str, floor: float) -> np.ndarray:
    """Convert values of this scale, taking two copies as neutral. No copies at all give the floor."""
    if scale == "log2":
        return np.maximum(values, floor)
    return np.log2(np.maximum(values / _NEUTRAL[scale], 2.0**floor))
