"""The tilted table that importance sampling draws from, with its bins finest where the tilt tells values apart."""

import numpy as np

from distperm.stats.correlation.tilt import Levels, added, empty_levels, fit_tilt, of_block, stretch
from distperm.stats.jit import helper

_MOST_BINS = 96
_NEVER_MERGED = 40
_ROUNDS = 14
_LOSS_PER_BIN = 0.1
"""Twelve times the variance that one bin of a lone block may add to the logarithm of the weights."""


@helper
def fit_proposal(rows: Levels, columns: Levels, target: float, t: float) -> tuple[Levels, np.ndarray, float]:
    """Give the bins of the columns, their b, and t. The bins and the tilt are improved in turn, starting at `t`."""
    blocks = len(rows.edges) - 1
    x, y = empty_levels(len(rows.values), blocks), empty_levels(len(columns.values), blocks)
    for block in range(blocks):
        _cut(rows, of_block(rows, block)[0], 1e-9, _NEVER_MERGED, x, block)
        _cut(columns, of_block(columns, block)[0], 1e-9, _NEVER_MERGED, y, block)
    b, last = np.zeros(y.edges[-1]), 0.0
    for attempt in range(_ROUNDS):
        t, _ = fit_tilt(x, y, b, target, t, 3 * t)
        if attempt == _ROUNDS - 1 or abs(t - last) < 0.2 * t:
            break
        old, old_b, last = y, b, t
        y, b = empty_levels(len(columns.values), blocks), np.empty(len(columns.values))
        for block in range(blocks):
            values, counts = of_block(old, block)
            tilt, own_b = t * stretch(added(counts)), old_b[old.edges[block] :]
            loss = _LOSS_PER_BIN / (blocks * tilt)
            _cut(rows, _extend(of_block(rows, block)[0], values, counts, own_b, tilt)[1], loss, _MOST_BINS, x, block)
            a = _extend(of_block(x, block)[0], values, counts, own_b, tilt)[0]
            values, counts = of_block(x, block)
            _cut(columns, _extend(of_block(columns, block)[0], values, counts, a, tilt)[1], loss, _MOST_BINS, y, block)
            for j, dual in enumerate(_extend(of_block(y, block)[0], values, counts, a, tilt)[0]):
                b[y.edges[block] + j] = dual
        b = b[: y.edges[-1]]
    return y, b, t


@helper
def _extend(
    points: np.ndarray, values: np.ndarray, counts: np.ndarray, duals: np.ndarray, tilt: float
) -> tuple[np.ndarray, np.ndarray]:
    """Give the a or b that each point would have against the other side's levels, and its partner's mean."""
    own, means, n = np.empty(len(points)), np.empty(len(points)), added(counts)
    for i, point in enumerate(points):
        top, size, moment = -np.inf, 0.0, 0.0
        for j in range(len(values)):
            top = max(top, duals[j] + tilt * point * values[j])
        for j in range(len(values)):
            weight = counts[j] * np.exp(duals[j] + tilt * point * values[j] - top)
            size, moment = size + weight, moment + weight * values[j]
        own[i], means[i] = -top - np.log(size / n), moment / size
    return own, means


@helper
def _cut(side: Levels, means: np.ndarray, loss: float, most: int, bins: Levels, block: int) -> None:
    """Merge runs of a block's values while count x range x range of the partner's mean stays under `loss`.

    The loss is raised until there are at most `most` bins.
    """
    (values, counts), start = of_block(side, block), bins.edges[block]
    while True:
        first, stop = 0, start
        for j in range(len(values)):
            size = bins.counts[stop - 1] + counts[j] if j else 0.0
            span = values[j] - values[first]
            # The partner's mean is flat across a bin of its own, so two bins could keep each other from splitting.
            own_loss = size * span * max(means[j] - means[first], span / 20)
            if j == 0 or len(values) <= _NEVER_MERGED or own_loss > loss:
                first, bins.values[stop], bins.counts[stop] = j, values[j], counts[j]
                stop += 1
            else:
                bins.values[stop - 1] += (values[j] - bins.values[stop - 1]) * counts[j] / size
                bins.counts[stop - 1] = size
        if stop - start <= most:
            bins.edges[block + 1] = stop
            return
        loss *= max(1.5, ((stop - start) / most) ** 3)
