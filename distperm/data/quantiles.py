"""Exact quantiles of a whole matrix, from one pass that collects only the values near them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from distperm.data.lazy import LazyMatrix
from distperm.data.summary import Summary
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined, Summed, combine
from distperm.runtime.refs import Ref
from distperm.stats.jit import kernel

_MARGIN = 5.0
"""In standard errors of the quantile among the summary's picks."""


class _Bracketed(NamedTuple):
    counts: Summed
    """(3, strata): the values under the lower end, up to it, and up to the upper end."""
    between: Joined
    strata: Joined


@kernel
def _bracket(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count each column's values under `low`, up to `low` and up to `high`; and mark those strictly between."""
    counts, between = np.zeros((3, values.shape[1]), np.int64), np.empty(values.shape, np.bool_)
    under, to_low, to_high = counts[0], counts[1], counts[2]
    for gene in range(len(values)):
        row, marks = values[gene], between[gene]
        for j in range(len(row)):
            under[j] += row[j] < low[j]
            to_low[j] += row[j] <= low[j]
            to_high[j] += row[j] <= high[j]
        for j in range(len(row)):
            marks[j] = (row[j] > low[j]) & (row[j] < high[j])
    return counts, between


def _choose_ends(seen: Summary, strata: np.ndarray, share: float | None, margin: float) -> np.ndarray | None:
    """Give (2, strata): values that all but surely have the quantile between them."""
    if share is None:
        return None
    ends = np.empty((2, strata.max() + 1))
    for stratum in range(ends.shape[1]):
        picks = seen.picks[:, strata == stratum]
        picks = np.r_[-np.inf, np.sort(picks[~np.isnan(picks)]), np.inf]
        reach = margin * (np.sqrt(len(picks) * share * (1 - share)) + 1)
        ends[:, stratum] = picks[np.clip(share * len(picks) + np.array([-reach, reach]), 0, len(picks) - 1).astype(int)]
    return ends


def _bracket_rows(matrix: LazyMatrix, strata: np.ndarray, ends: np.ndarray | None, rows: slice) -> _Bracketed:
    if ends is None:
        return _Bracketed(np.zeros(0), np.zeros(0), np.zeros(0))
    values = matrix[rows]
    counts, between = _bracket(values, ends[0, strata], ends[1, strata])
    cells = np.flatnonzero(between)
    by_stratum = np.array([np.bincount(strata, row) for row in counts], np.int64)
    return _Bracketed(by_stratum, values.ravel()[cells], strata[cells % len(strata)].astype(np.int32))


def _bracket_chunk(matrix: LazyMatrix, strata: np.ndarray, ends: Ref[np.ndarray | None], rows: slice) -> _Bracketed:
    return _bracket_rows(matrix, strata, ends.get(), rows)


def _read_off(found: _Bracketed, ends: np.ndarray, sizes: np.ndarray, share: float) -> np.ndarray:
    """Give each stratum's quantile, or NaN where the ends missed it."""
    quantiles, owned = np.full(len(sizes), np.nan), np.bincount(found.strata, minlength=len(sizes))
    betweens = np.split(found.between[np.argsort(found.strata, kind="stable")], np.cumsum(owned))
    for stratum in np.flatnonzero(sizes):
        under, to_low, to_high = found.counts[:, stratum]
        place = share * (sizes[stratum] - 1)
        ranks = np.array([np.floor(place), np.ceil(place)], int)
        if under <= ranks[0] and ranks[1] < to_high:
            ordered = np.r_[ends[0, stratum], np.sort(betweens[stratum]), ends[1, stratum]]
            neighbours = ordered[np.clip(ranks - to_low + 1, 0, len(ordered) - 1)]
            quantiles[stratum] = np.quantile(neighbours, place - ranks[0])
    return quantiles


def _quantiles(
    matrix: LazyMatrix,
    chunks: list[slice],
    seen: Summary,
    strata: np.ndarray,
    share: float | None,
    ends: np.ndarray | None,
    found: _Bracketed,
) -> np.ndarray | None:
    sizes, margin = np.bincount(strata, seen.n_values), _MARGIN
    while share is not None and ends is not None:
        quantiles = _read_off(found, ends, sizes, share)
        if not np.isnan(quantiles[sizes > 0]).any():
            return quantiles
        # About one run in a million comes here, so this task makes the further pass by itself.
        margin *= 8
        ends = _choose_ends(seen, strata, share, margin)
        found = combine(None, *(_bracket_rows(matrix, strata, ends, rows) for rows in chunks))
    return None


def exact_quantiles(
    plan: Plan, matrix: LazyMatrix, summary: Ref[Summary], strata: np.ndarray, share: Ref[float | None]
) -> Ref[np.ndarray | None]:
    """Give each stratum's quantile as `np.nanquantile` would. If the share turns out to be None, nothing is read."""
    ends, chunks = plan.derive(_choose_ends, summary, strata, share, _MARGIN), plan.chunks(matrix.shape[0])
    found = plan.stage("bracket", "Labelling", partial(_bracket_chunk, matrix, strata, ends), chunks, _Bracketed)
    return plan.derive(_quantiles, matrix, chunks, summary, strata, share, ends, found)
