"""Columns of numbers that stand among the samples and describe the genes, such as GC content or a mean.

A column is suspect only if both its name and its values are unlike the others'. A real sample can be odd in either: a
shallow library still follows the genes' usual order or is mostly zeros, and a normal is flat where tumours are centred.
"""

import re
import threading
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from distperm.inputs.layouts.names import plain
from distperm.options.matrices import Reading
from distperm.store.arrays import StoredArray
from distperm.store.matrices import Matrix, finish_matrix
from distperm.store.paths import StorePath

_STEM = re.compile(r"(\D{0,3})\D*\d")
_FEWEST_PEERS, _MOST_PEERS, _FEWEST_ROWS, _MANY_ROWS = 4, 48, 8, 100
_WINDOWS, _WINDOW_ROWS, _MOST_CELLS, _AT_EACH_END = 8, 128, 1 << 21, 8
_changing_filters = threading.Lock()
"""The warning filters belong to the process, and a config's analyses run side by side."""


def _oddly_named(names: list[str]) -> list[int]:
    """Find the names that are not one of a numbered series."""
    stems = [match[1] if (match := _STEM.match(name)) else None for name in names]
    counts = Counter(stems)
    return [column for column, stem in enumerate(stems) if stem is None or counts[stem] < 3]


def _spread_rows(values: Any) -> np.ndarray:
    """Read a few runs of rows from all over, since neighbouring genes share their copy number."""
    rows, width = values.shape
    size = max(min(_WINDOW_ROWS, _MOST_CELLS // (_WINDOWS * width)), 1)
    step = max(rows // _WINDOWS, size)
    block = np.concatenate(
        [np.asarray(values[start : min(start + size, rows)], float) for start in range(0, rows, step)]
    )
    return np.where(np.isfinite(block), block, np.nan)


def _as_summary(own: np.ndarray, blocks: list[np.ndarray]) -> str | None:
    summaries: dict[str, Any] = {"mean": np.nanmean, "sum": np.nansum, "median": np.nanmedian}
    if len(np.unique(own)) < _FEWEST_ROWS:
        return None
    rounding = 0.02 * np.median(np.abs(own - np.median(own)))
    for name, summarise in summaries.items():
        if any(np.allclose(own, summarise(block, axis=1), rtol=1e-3, atol=rounding) for block in blocks):
            return f"it is the {name} of the other columns"
    return None


def _as_stranger(own: np.ndarray, peers: np.ndarray) -> str | None:
    low, quartile, median, upper_quartile, high = np.quantile(own, [0.05, 0.25, 0.5, 0.75, 0.95])
    quartiles, medians, upper_quartiles = np.nanquantile(peers, [0.25, 0.5, 0.75], axis=0)
    centre, spread = np.nanmedian(medians), np.nanmedian(upper_quartiles - quartiles)
    is_flat = low <= centre <= high and upper_quartile - quartile <= spread
    if is_flat or (np.mean(own == median) >= 0.5 and (median == 0 or np.mean(peers == median) > 0.01)):
        return None
    ranks = pd.DataFrame(np.column_stack([own, peers])).rank(pct=True).fillna(0.5).to_numpy()
    agreement, *agreements = np.corrcoef(ranks[:, 1:].mean(axis=1), ranks.T)[0, 1:]
    usual = np.nanmedian(agreements)
    if usual > 0.5 and agreement > 0.45 * usual:
        return None
    if len(own) >= _MANY_ROWS and usual > 0.8:
        return (
            f"its rank correlation with the other columns is {np.nan_to_num(agreement):.2f}, and theirs is {usual:.2f}"
        )
    is_apart = abs(median - centre) > max(9 * np.nanmedian(np.abs(medians - centre)), spread)
    lowest, highest = np.nanmin(medians), np.nanmax(medians)
    # An aneuploid tumour can have its median far off, but many of its values are still usual ones.
    if is_apart and not lowest <= median <= highest and not low <= centre <= high:
        return f"its median is {median:.3g}, and the other columns' are {lowest:.3g} to {highest:.3g}"
    if len(own) >= _MANY_ROWS and own.min() >= 0 and np.median(np.mean(peers < 0, axis=0)) > 0.2:
        return "it has no negative value, and the other columns have many"
    return None


def suspect_columns(values: Any, names: list[str], vouched: Iterable[str] = ()) -> dict[str, str]:
    """Name the columns of a matrix that look like annotation, each with the reason."""
    odd, trusted = _oddly_named(names), set(map(plain, vouched))
    # Where no name is part of a series, as with cell lines, annotation is looked for before and after the samples.
    candidates = [
        column for column in sorted({*odd[:_AT_EACH_END], *odd[-_AT_EACH_END:]}) if plain(names[column]) not in trusted
    ]
    if not candidates or len(names) <= _FEWEST_PEERS or values.shape[0] < _FEWEST_ROWS:
        return {}
    block, every = _spread_rows(values), np.arange(len(names))
    pool = np.setdiff1d(every, odd) if len(names) - len(odd) >= max(_FEWEST_PEERS, len(odd) / 2) else every
    found = {}
    with _changing_filters, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for column in candidates:
            rows, others = np.flatnonzero(~np.isnan(block[:, column])), pool[pool != column]
            if len(rows) < _FEWEST_ROWS:
                continue
            few, peers = rows[:: max(len(rows) // 24, 1)], others[:: -(-len(others) // _MOST_PEERS)]
            summed = (others, every[every != column])
            reason = _as_summary(block[few, column], [block[np.ix_(few, columns)] for columns in summed])
            if reason := reason or _as_stranger(block[rows, column], block[np.ix_(rows, peers)]):
                found[names[column]] = reason
    return found


def finish_table(target: StorePath, matrix: Matrix, reading: Reading, *, transposed: bool) -> Matrix:
    """Finish the store of a table whose values are written, and record its suspect columns."""
    if not transposed:
        matrix.suspect_columns = suspect_columns(StoredArray(target / "values"), matrix.samples, reading.keep_columns)
    return finish_matrix(target, matrix)
