"""Telling logged values from unlogged ones, by setting two files' values of the same genes side by side."""

import numpy as np

from distperm.errors import InputError
from distperm.store.matrices import Matrix

_GENES, _LEAST_VALUES = 200, 20
_LEVELS = np.linspace(0.02, 0.99, 50)
_LARGEST_LOG = 32
"""No measurement reaches 2 to this power."""
_SLOPES = 0.2, 2
"""Against log2: from less than log10's 0.3 to a platform of twice the range."""


def check_same_scale(first: Matrix, other: Matrix, rows: np.ndarray) -> None:
    """Refuse to join a logged and an unlogged matrix. `rows` has each gene's row in `other`, or is negative."""
    shared = np.flatnonzero(rows[: len(first.genes)] >= 0)
    shared = shared[:: max(len(shared) // _GENES, 1)]
    if not len(shared):
        return
    blocks = first.values[shared], other.values[np.sort(rows[shared])]
    ours, theirs = (block[np.isfinite(block)].astype(float) for block in blocks)
    if min(len(ours), len(theirs)) < _LEAST_VALUES:
        return
    for logged, low, unlogged, high in ((first, ours, other, theirs), (other, theirs, first, ours)):
        if is_log_of(low, high):
            raise InputError(
                f"{logged.name} looks logged and {unlogged.name} does not: the same genes run from "
                f"{low.min():.3g} to {low.max():.3g} in one, and from {high.min():.3g} to {high.max():.3g} in the "
                "other. Joined, they would differ in every gene. Put both files on one scale first."
            )


def is_log_of(low: np.ndarray, high: np.ndarray) -> bool:
    """Tell whether the quantiles of `low` follow the logs of those of `high` far better than any multiple of them."""
    ours, theirs = np.quantile(low, _LEVELS), np.quantile(high, _LEVELS)
    could_be_logs = ours[-1] <= _LARGEST_LOG and (low % 1 != 0).any()
    # Unlogged ratios are as small as logs, but never negative.
    cannot_be_both = theirs[-1] > _LARGEST_LOG or (np.mean(low < 0) > 0.1 and high.min() >= 0)
    if not (could_be_logs and cannot_be_both and theirs[-1] > max(theirs[0], 0)):
        return False
    multiple_error = np.sum((ours - theirs * (ours @ theirs) / (theirs @ theirs)) ** 2)
    for logs in (np.log2(theirs.clip(0) + 1), np.log2(theirs.clip(theirs[theirs > 0][0]))):
        if np.ptp(logs) > 0:
            slope, offset = np.polyfit(logs, ours, 1)
            if _SLOPES[0] < slope < _SLOPES[1] and 4 * np.sum((ours - slope * logs - offset) ** 2) < multiple_error:
                return True
    return False
