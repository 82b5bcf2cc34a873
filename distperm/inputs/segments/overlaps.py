"""The arithmetic of segments: their overlap with genes, and with each other."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

_CHROMOSOME_SPAN = 2.0**34
"""Lays the chromosomes end to end on one axis."""


def _on_one_axis(loci: pd.DataFrame, chromosomes: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    offset = chromosomes.get_indexer(pd.Index(loci["chromosome"])) * _CHROMOSOME_SPAN
    return offset + loci["start"].to_numpy(), offset + loci["end"].to_numpy()


def gene_means(segments: pd.DataFrame, genes: pd.DataFrame) -> Iterator[np.ndarray]:
    """Yield one row of means for each sample."""
    chromosomes = pd.Index(genes["chromosome"].unique())
    starts, ends = _on_one_axis(genes, chromosomes)
    order = np.argsort(starts, kind="stable")
    sorted_starts, reach = starts[order], np.maximum.accumulate(ends[order])
    (lows, highs), levels = _on_one_axis(segments, chromosomes), segments["value"].to_numpy()
    rows = segments.groupby("sample").indices
    for sample in segments["sample"].unique():
        own = rows[sample][np.isfinite(levels[rows[sample]])]
        low, high = lows[own], highs[own]
        first = np.searchsorted(reach, low)
        counts = np.maximum(np.searchsorted(sorted_starts, high, "right") - first, 0)
        segment = np.repeat(np.arange(len(own)), counts)
        gene = order[np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)]
        overlap = np.minimum(high[segment], ends[gene]) - np.maximum(low[segment], starts[gene]) + 1
        gene, values, overlap = gene[overlap > 0], levels[own[segment[overlap > 0]]], overlap[overlap > 0]
        # Averaging about one of its own values gives a gene inside one segment exactly that value.
        means = np.full(len(genes), np.nan)
        means[gene] = values
        means += np.bincount(gene, overlap * (values - means[gene]), len(genes)) / np.maximum(
            np.bincount(gene, overlap, len(genes)), 1
        )
        yield means[None]


def covered_twice(segments: pd.DataFrame) -> list[str]:
    """List the samples in which over a tenth of the segments' length lies in an earlier segment."""
    codes, samples = pd.factorize(segments["sample"])
    starts, ends = _on_one_axis(segments, pd.Index(segments["chromosome"].unique()))
    order = np.lexsort((starts, codes))
    codes, starts, ends = codes[order], starts[order], ends[order]
    reach = pd.Series(ends).groupby(codes).cummax().groupby(codes).shift(fill_value=-np.inf).to_numpy()
    twice = np.bincount(codes, np.maximum(np.minimum(reach, ends) - starts, 0))
    return samples[10 * twice > np.bincount(codes, ends - starts + 1)].tolist()
