"""The figures of `trans`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from distperm.comparison.figures import gene_panels
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.data.genome import in_chromosome_order
from distperm.report.style import BLUE, GREY, INK, RED, as_typed

_SHADE = "#f1f3f5"
_NAMED_HOTSPOTS = 10


def _along(table: pd.DataFrame, lengths: pd.Series) -> np.ndarray:
    """Give each row's place along the chromosomes, laid end to end."""
    offsets = table["chromosome"].map(lengths.cumsum() - lengths).to_numpy(float, na_value=np.nan)
    return np.asarray(offsets + table["start"].to_numpy(float, na_value=np.nan))


def _lengths(table: pd.DataFrame) -> pd.Series:
    last = table.groupby("chromosome")["start"].max().astype(float)
    return last[in_chromosome_order(last.index)] + 1


def _name_chromosomes(axis: Any, lengths: pd.Series) -> None:
    is_wide = lengths > lengths.sum() / 100
    axis.set_ticks((lengths.cumsum() - lengths / 2)[is_wide], list(map(as_typed, lengths.index[is_wide])), fontsize=6.5)
    axis.set_tick_params(length=0)


def genome_map(result: Result) -> Figure:
    """Each point is a gene (up) at its best locus on another chromosome (across), with q < 0.05.

    A hotspot is a vertical stripe. Below is the count of genes that follow each locus at a nominal p < 0.001. A count
    that reaches the dashed line has p < 0.05. The hotspots' peaks are numbered; other loci past the line go with them.
    """
    figure = Figure(figsize=(9.2, 8.6), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[3.2, 1])
    loci, pairs = result.tables["loci"], result.tables["pairs"].query(f"q_value < {HIT_Q}")
    across, up = _lengths(loci), _lengths(result.ranked())
    x, y = _along(loci, across), _along(result.genes.sort_values("row"), up)
    for panel in top, bottom:
        panel.spines[["top", "right"]].set_visible(False)
        for end, length in list(zip(across.cumsum(), across, strict=True))[1::2]:
            panel.axvspan(end - length, end, color=_SHADE, linewidth=0, zorder=0)
    top.hlines(up.cumsum()[:-1], 0, across.sum(), color="#e2e5e8", linewidth=0.4, zorder=1)
    size = float(np.clip(8_000 / max(len(pairs), 1), 1.5, 12))
    shown = pairs[::-1]  # The strongest lie on top.
    colours = np.where(shown["score"] > 0, RED, BLUE)
    top.scatter(x[shown["locus_row"].to_numpy(int)], y[shown["row"]], size, colours, linewidths=0, rasterized=True)
    for colour, label in ((RED, "Rises with copy number"), (BLUE, "Falls")):
        top.scatter([], [], 14, colour, label=label)
    figure.legend(loc="outside upper right", ncols=2, fontsize=8, frameon=False)
    top.set(ylabel="Gene, by chromosome", xlim=(0, across.sum()), ylim=(0, up.sum()))
    top.tick_params(length=0)
    _name_chromosomes(top.yaxis, up)

    counts, needed = loci["n_genes"].to_numpy(), result.run["hotspot_count"]
    for rows in loci.groupby("chromosome").indices.values():
        bottom.fill_between(x[rows], counts[rows], step="mid", color=GREY, linewidth=0.4, rasterized=True)
    bottom.vlines(x[counts >= needed], 0, counts[counts >= needed], color=INK, linewidth=0.6, rasterized=True)
    height = max(counts.max(), 1)
    if 1 / (result.run["options"]["permutations"] + 1) < HIT_Q:
        bottom.axhline(needed, color=INK, linestyle=(0, (4, 3)), linewidth=0.6)
        height = max(height, needed)
    peaks = result.tables["hotspots"]["locus_row"][:_NAMED_HOTSPOTS]
    for number, row in enumerate(peaks, 1):
        bottom.annotate(
            str(number), (x[row], counts[row]), (0, 9), textcoords="offset points", ha="center", fontsize=8, color=RED,
            arrowprops={"arrowstyle": "-", "color": RED, "linewidth": 0.7, "shrinkA": 0, "shrinkB": 0},
        )  # fmt: skip
    bottom.set(xlabel="Locus, by chromosome", ylabel="Genes", ylim=(0, 1.2 * height))
    bottom.tick_params(labelsize=8)
    _name_chromosomes(bottom.xaxis, across)
    return figure


def genes(result: Result, genes: Sequence[str] | None = None, statistic: str | None = None) -> Figure:
    """Each gene against the copy number of its best locus, before anything is regressed out."""

    def draw(axes: list[Any], rows: pd.Series, expression: np.ndarray) -> None:
        best = result.genes.set_index("row").loc[rows]
        for panel, values, (row, score) in zip(axes, expression, best[["locus_row", "score"]].to_numpy(), strict=True):
            if not pd.isna(row):
                locus, copies = (
                    result.tables["loci"].iloc[int(row)],
                    result.matrix("copy_number", int(row)).to_numpy()[0],
                )
                panel.scatter(copies, values, 9, RED if score > 0 else BLUE, linewidths=0, alpha=0.7)
                name = f"chr{locus['chromosome']} {locus['genes'].split(',')[0]}"
                panel.set_xlabel(f"{as_typed(name)}, r = {score:.2f}", fontsize=8)

    return gene_panels(result, genes, statistic, draw, "Copy number of the locus")
