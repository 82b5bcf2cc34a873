"""The figures of a comparison."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from distperm.comparison.regions import HIT_Q, along_genome, gene_names
from distperm.comparison.result import Result
from distperm.errors import InputError
from distperm.report.style import BLUE, GREY, INK, RED, as_typed, new_figure
from distperm.report.words import p_text
from distperm.runs.gene_rows import find_rows

_TOP_GENES = 8
_SAMPLED_CELLS, _SAMPLED_RUNS = 1 << 22, 8
_NAMED_SAMPLES = 50
_AGREEMENT_TOP = 100


def p_values(result: Result, statistic: str | None = None) -> Figure:
    """With no signal, the histogram is flat and the points follow the grey lines. Hits are red."""
    ranked = result.ranked(statistic)
    figure, (histogram, quantiles, smallest) = new_figure(3)
    histogram.hist(ranked["p_value"], np.linspace(0, 1, 21), color=GREY, edgecolor="white")
    histogram.axhline(len(ranked) / 20, color=INK, linestyle=":", linewidth=1)
    histogram.set(xlabel="p-value", ylabel="Genes")

    uniform, is_hit = (np.arange(len(ranked)) + 0.5) / len(ranked), (ranked["q_value"] < HIT_Q).to_numpy()
    quantiles.scatter(-np.log10(uniform), -ranked["log10_p"], s=6, c=np.where(is_hit, RED, INK), linewidths=0)
    quantiles.axline((0, 0), slope=1, color=GREY, linewidth=1)
    quantiles.set(xlabel="Expected −log10 p", ylabel="Observed −log10 p")

    small = ranked["p_value"][ranked["p_value"] <= 0.05]
    smallest.plot(
        np.arange(len(small)) + 1,
        small,
        color=INK,
        linewidth=1.5,
        marker="." if len(small) < 30 else "",
        label="observed",
    )
    smallest.plot([0, 0.05 * len(ranked)], [0, 0.05], color=GREY, linestyle=":", label="by chance")
    smallest.set(xlabel="Genes, sorted by p-value", ylabel="p-value", ylim=(0, 0.05))
    smallest.legend(fontsize=8, frameon=False)
    return figure


def verdict(gene: Mapping[Any, Any]) -> str:
    """Give a row's p-value, or why it has none."""
    return f"p {p_text(gene['log10_p'], gene.get('method', ''))}" if gene["status"] == "ok" else str(gene["status"])


def _some_rows(result: Result) -> np.ndarray:
    """Take all genes or, from a large matrix, a few evenly spread runs of them."""
    genes = result.run["counts"]["genes"]
    length = max(_SAMPLED_CELLS // len(result.samples) // _SAMPLED_RUNS, 1)
    starts = np.linspace(0, genes - length, _SAMPLED_RUNS).astype(int)
    return np.arange(genes) if length * _SAMPLED_RUNS >= genes else (starts[:, None] + np.arange(length)).ravel()


def _name_unusual(panel: Any, values: np.ndarray, heights: np.ndarray, samples: list[str]) -> None:
    """Label the few samples whose value is over three times the usual one, and beyond the bulk."""
    usual, bulk = np.nanquantile(np.r_[values, 0], [0.5, 0.9])
    for index in np.argsort(-np.nan_to_num(values))[:3]:
        if values[index] > max(3 * usual, 2 * bulk):
            panel.annotate(
                as_typed(samples[index]),
                (index, heights[index]),
                (4, 0),
                textcoords="offset points",
                color=RED,
                fontsize=9,
                va="center",
            )


def sample_panels(result: Result, matrices: Sequence[str], marks: str | None) -> Figure:
    """Draw the spread of each sample in each of the matrices that the result holds, and its share of any marks."""
    names = [name for name in matrices if name in result.arrays]
    ids, rows = result.samples, _some_rows(result)
    figure, axes = new_figure(len(names) + bool(marks), columns=1, size=(10.2, 1.9))
    x, width = np.arange(len(ids)), min(400 / len(ids), 7)
    for name, panel in zip(names, axes, strict=False):
        low, lower, median, upper, high = result.matrix(name, rows).quantile([0.01, 0.25, 0.5, 0.75, 0.99]).to_numpy()
        panel.vlines(x, low, high, color=GREY, linewidth=min(width, 1))
        panel.vlines(x, lower, upper, color=BLUE, linewidth=width)
        panel.scatter(x, median, s=max(width, 1) ** 2 / 2, color=INK, linewidths=0, zorder=3)
        _name_unusual(panel, high - low, np.where(median - low > high - median, low, high), ids)
        panel.set_ylabel(name.capitalize().replace("_", " "))
    if marks:
        marked = result.array("n_marked")[:]
        shares = 100 * marked / max(marked.sum(), 1)
        axes[-1].vlines(x, 0, shares, color=RED, linewidth=width)
        _name_unusual(axes[-1], np.where(marked > 0, shares, np.nan), shares, ids)
        axes[-1].set(ylabel=f"% of the {marks}", ylim=(0, None))
    for panel in axes:
        panel.set(xlim=(-1, len(ids)), xticks=[])
    if len(ids) <= _NAMED_SAMPLES:
        axes[-1].set_xticks(x, list(map(as_typed, ids)), rotation=90, fontsize=7)
    else:
        axes[-1].set_xlabel(f"{len(ids):,} samples, by id")
    return figure


def genome(result: Result, statistic: str | None = None) -> Figure:
    """Each gene at its position. Hits are red, and the top genes of the strongest regions are named."""
    placed = along_genome(result.ranked(statistic))
    if placed is None:
        raise InputError("No tested gene has a position. Run the analysis with an annotation.")
    lengths = placed.groupby("chromosome", sort=False)["start"].max().astype(float) * 1.02 + 1
    offsets = lengths.cumsum() - lengths
    x = placed["start"].astype(float) + placed["chromosome"].map(offsets).astype(float)
    shade = np.where(pd.factorize(placed["chromosome"])[0] % 2, GREY, "#66737f")
    figure, (panel,) = new_figure(size=(10.2, 3.2))
    panel.scatter(x, -placed["log10_p"], s=6, c=np.where(placed["q_value"] < HIT_Q, RED, shade), linewidths=0)
    named: list[float] = []
    leaders = placed[placed["q_value"] < HIT_Q].nsmallest(100, "log10_p")
    for label, name in gene_names(leaders).items():
        if len(named) < 10 and all(abs(x[label] - other) > lengths.sum() / 16 for other in named):
            named.append(x[label])
            panel.annotate(
                as_typed(name),
                (x[label], -leaders["log10_p"][label]),
                (0, 3),
                textcoords="offset points",
                ha="center",
                fontsize=8,
            )
    wide = lengths > lengths.sum() / 100
    panel.set_xticks((offsets + lengths / 2)[wide], list(map(as_typed, lengths.index[wide])), fontsize=7)
    panel.set(xlabel="Chromosome", ylabel="−log10 p", xlim=(0, lengths.sum()))
    panel.margins(y=0.08)
    return figure


def chosen_genes(result: Result, wanted: Sequence[str] | None, statistic: str | None) -> pd.DataFrame:
    if wanted is None:
        return result.ranked(statistic).head(_TOP_GENES)
    table = result.rows_of(statistic)
    rows = find_rows(table, list(dict.fromkeys(map(str, np.atleast_1d(wanted)))))
    return table.set_index("row", drop=False).loc[rows]


def gene_panels(
    result: Result,
    wanted: Sequence[str] | None,
    statistic: str | None,
    draw: Callable[[list[Any], pd.Series, np.ndarray], None],
    x_label: str,
) -> Figure:
    """Make a titled panel for each gene. `draw` fills them, given the panels, the genes' rows and their expression."""
    chosen = chosen_genes(result, wanted, statistic)
    figure, axes = new_figure(len(chosen), columns=4, size=(2.55, 2.3) if len(chosen) > 1 else (4.5, 3.4))
    draw(axes, chosen["row"], result.matrix("expression", chosen["row"]).to_numpy())
    figure.supxlabel(x_label, fontsize=10)
    for panel, name, gene in zip(axes, gene_names(chosen), chosen.to_dict("records"), strict=True):
        panel.set_title(f"{as_typed(name)}\n{verdict(gene)}", fontsize=9)
    figure.supylabel("Expression", fontsize=10)
    if axes[0].get_legend_handles_labels()[0]:
        figure.legend(
            *axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, fontsize=8, frameon=False
        )
    return figure


def agreement(result: Result) -> Figure:
    """How far the statistics rank the genes alike."""
    if len(result.statistics) < 2:
        raise InputError("Agreement needs a result with several statistics.")
    ranks = pd.DataFrame(
        {name: result.ranked(name).set_index("row")["rank"].astype(float) for name in result.statistics}
    )
    top = (ranks <= min(_AGREEMENT_TOP, max(len(ranks) // 10, 1))).astype(int)
    figure, axes = new_figure(2, size=(4.2, 3.3))
    panels = (
        (ranks.corr("spearman"), "Rank correlation", "{:.2f}"),
        (top.T @ top, f"Genes shared among the top {top.sum().max()}", "{}"),
    )
    for panel, (table, title, form) in zip(axes, panels, strict=True):
        panel.imshow(table, cmap="Blues", vmin=0, vmax=1.7 * table.max(axis=None))
        for (row, column), value in np.ndenumerate(table.to_numpy()):
            panel.text(column, row, form.format(value), ha="center", va="center", fontsize=8)
        panel.set(
            xticks=range(len(table)),
            xticklabels=result.statistics,
            yticks=range(len(table)),
            yticklabels=result.statistics,
        )
        panel.set_title(title, fontsize=10)
    return figure
