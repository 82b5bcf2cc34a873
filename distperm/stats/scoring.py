"""One way to score 16 labelings of a gene, whatever the statistic.

A statistic is a NamedTuple class with a registered scorer. Kernels take an instance, so Numba
compiles and caches them per statistic, and only for those that a job uses.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from distperm.stats.jit import helper, inline, kernel
from distperm.stats.robust import SPARE_ROWS
from distperm.stats.simd import LANES, aligned_rows, load, splat, store, where

_SCORERS: dict[type, Any] = {}


def scorer(kind: type) -> Callable[[Callable[..., Any]], Any]:
    """Register how `score_lanes` treats a kind of statistic."""

    def register(function: Callable[..., Any]) -> Any:
        _SCORERS[kind] = inline(function)
        return _SCORERS[kind]

    return register


def score_lanes(kind: Any, constants: np.ndarray, values: np.ndarray, words: np.ndarray, work: np.ndarray) -> Any:
    """Score the 16 labelings in `words`, one word for each of the descending `values`. For kernels only."""
    raise TypeError("score_lanes is only called from compiled code")


@overload(score_lanes, jit_options={"_nrt": False})
def _choose_scorer(kind, constants, values, words, work):  # type: ignore[no-untyped-def]
    chosen = _SCORERS[kind.instance_class]
    return lambda kind, constants, values, words, work: chosen(kind, constants, values, words, work)


@helper
def new_work(n: int) -> np.ndarray:
    """Allocate the scorers' work array for genes of n samples."""
    return aligned_rows(n + SPARE_ROWS, np.float64).reshape(-1)


@inline
def ratio(numerator: Any, denominator: Any) -> Any:
    """Divide, with 0/0 = 0."""
    return where(numerator == 0, 0.0, numerator / denominator)


@inline
def _arrange(words: np.ndarray, positions: np.ndarray, arranged: np.ndarray) -> None:
    for rank in range(len(arranged)):
        arranged[rank] = words[np.uint64(positions[rank])]


@kernel
def score_masks(
    kind: Any, constants: np.ndarray, values: np.ndarray, positions: np.ndarray, masks: np.ndarray
) -> np.ndarray:
    """Score one gene under every labeling in `masks`, where `positions` places each of its values."""
    n = masks.shape[1]
    scores, words, work = np.empty(len(masks) * LANES), np.empty(n, np.uint16), new_work(n)
    for word in range(len(masks)):
        _arrange(masks[word], positions, words)
        store(scores, word * LANES, score_lanes(kind, constants, values[:n], words, work))
    return scores


@kernel
def count_masks(
    kind: Any,
    constants: np.ndarray,
    values: np.ndarray,
    positions: np.ndarray,
    bounds: np.ndarray,
    rows: np.ndarray,
    masks: np.ndarray,
    count: int,
) -> np.ndarray:
    """Count, for each of `rows`, the scores at or above `bounds[row, 0]` and those above `bounds[row, 1]`."""
    n = masks.shape[1]
    hits, tallies = np.zeros((len(rows), 2), np.int64), np.empty(2 * LANES)
    words, work, index = np.empty(n, np.uint16), new_work(n), np.arange(LANES).astype(np.float64)
    for slot, row in enumerate(rows):
        reached = passed = splat(0.0, work)
        gene_constants, gene_values, gene_positions = constants[row], values[row, :n], positions[row]
        for word in range(len(masks)):
            _arrange(masks[word], gene_positions, words)
            scores = score_lanes(kind, gene_constants, gene_values, words, work)
            real = load(index, 0) < count - word * LANES
            reached = where(real & (scores >= bounds[row, 0]), reached + 1, reached)
            passed = where(real & (scores > bounds[row, 1]), passed + 1, passed)
        store(tallies, 0, reached)
        store(tallies, LANES, passed)
        hits[slot, 0], hits[slot, 1] = tallies[:LANES].sum(), tallies[LANES:].sum()
    return hits
