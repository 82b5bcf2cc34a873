"""Quantile normalisation, as limma's `normalizeQuantiles` defines it.

Each sample is sorted once. That gives its part of the target and its values' ranks, and only the ranks are stored.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from distperm.data.lazy import LazyMatrix, Rows
from distperm.data.passes import Tiled
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined
from distperm.runtime.refs import Ref
from distperm.runtime.sizes import slices, summing_width
from distperm.runtime.stage import Split
from distperm.stats.jit import kernel
from distperm.store.tiles import Tiles


class _Sorted(NamedTuple):
    quantiles: np.ndarray
    """(samples, genes not filtered); 0 for a sample with no values."""
    n_values: np.ndarray
    tile_index: np.ndarray


class _Ranked(NamedTuple):
    totals: Joined
    """A row of summed quantiles for each block of samples."""
    n_values: Joined
    tile_index: Joined


@kernel
def _rank(sample: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    """Sort the sample in place, and give each value twice its midrank."""
    ascending = sample[order]
    first = 0
    for stop in range(1, len(order) + 1):
        if stop == len(order) or ascending[stop] != ascending[first]:
            for rank in range(first, stop):
                ranks[order[rank]] = first + stop - 1
                sample[rank] = ascending[rank]
            first = stop


def _sort_strip(tiled: LazyMatrix, target: Tiles, samples: slice) -> _Sorted:
    assert tiled.facts is not None
    strip, genes = tiled.source.strip(samples), int((~tiled.facts.get()["filtered"]).sum())
    ranks, counts = np.full(strip.shape, -1, np.int32), np.empty(len(strip), int)
    for index, sample in enumerate(strip):
        missing = np.isnan(sample)
        sample[missing] = np.inf  # NumPy only uses its SIMD argsort where there is no NaN.
        count = counts[index] = len(sample) - missing.sum()
        _rank(sample, np.argsort(sample)[:count], ranks[index])
        if count < genes:
            places = np.linspace(0, count - 1, genes)
            sample[:genes] = np.interp(places, np.arange(count), sample[:count]) if count else 0
    return _Sorted(strip[:, :genes], counts, target.write(samples.start, ranks))


def _add_up(parts: Sequence[_Sorted]) -> _Ranked:
    total = np.zeros(parts[0].quantiles.shape[1])
    for part in parts:
        for sample in part.quantiles:
            total += sample
    n_values, tile_index = (np.concatenate(values) for values in list(zip(*parts, strict=True))[1:])
    return _Ranked(total[None], n_values, tile_index)


class _Target(NamedTuple):
    quantiles: np.ndarray
    n_values: np.ndarray
    tile_index: np.ndarray


def _mean_quantiles(ranked: _Ranked) -> _Target:
    return _Target(ranked.totals.sum(axis=0) / max(np.count_nonzero(ranked.n_values), 1), *ranked[1:])


@kernel
def _look_up(ranks: np.ndarray, counts: np.ndarray, target: np.ndarray) -> np.ndarray:
    values, last = np.full(ranks.shape, np.nan), len(target) - 1
    for gene in range(len(ranks)):
        for j in range(len(counts)):
            if ranks[gene, j] >= 0:
                place = ranks[gene, j] / 2 * last / (counts[j] - 1) if counts[j] > 1 else last / 2
                below = int(place)
                values[gene, j] = target[below] + (place - below) * (target[min(below + 1, last)] - target[below])
    return values


def to_target(sample: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Normalise one more sample to a cohort's target."""
    count, ranks = (~np.isnan(sample)).sum(), np.full(len(sample), -1, np.int32)
    _rank(sample.copy(), np.argsort(sample)[:count], ranks)
    return np.asarray(_look_up(ranks.reshape(-1, 1), np.array([count]), target)[:, 0])


@dataclass(frozen=True)
class _Normalised(Tiled):
    @property
    def is_positive(self) -> bool:
        return bool((self.written.get().quantiles > 0).all())

    def __getitem__(self, rows: Rows) -> np.ndarray:
        target = self.written.get()
        return _look_up(super().__getitem__(rows), target.n_values, target.quantiles)


def normalise_quantiles(plan: Plan, tiled: LazyMatrix) -> LazyMatrix:
    (genes, samples), width = tiled.shape, tiled.source.chunks[1]
    ranks = plan.tiles((samples, genes), (width, plan.sizes.chunk_genes), np.int32)
    blocks, task = slices(samples, summing_width(tiled.shape)), partial(_sort_strip, tiled, ranks)
    ranked: Ref[_Ranked] = plan.stage("rank", "Preprocessing", task, blocks, _Ranked, Split(width, _add_up))
    return replace(tiled, source=_Normalised(ranks, plan.derive(_mean_quantiles, ranked), by_samples=True))
