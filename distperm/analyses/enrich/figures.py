"""The figures of `enrich`. Their docstrings are the captions."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from distperm.comparison.regions import HIT_Q
from distperm.errors import InputError
from distperm.report.style import BLUE, GREY, INK, RED, as_typed, new_figure
from distperm.stats.gene_sets_ranked import RunningSum


def _label(name: str) -> str:
    """Break a set's name, which is often long and has no spaces, over two lines."""
    return "\n".join(map(as_typed, textwrap.wrap(name.replace("_", " "), 32, max_lines=2, placeholder="…")))


def top_sets(result: Any) -> Figure:
    """The first sets in each direction, with their q-values. Grey ones do not have q < 0.05, whatever their score."""
    top = result.top().sort_values("score")
    figure, (panel,) = new_figure(size=(7.5, 0.9 + 0.32 * len(top)))
    colours = np.where(top["q_value"] < HIT_Q, np.where(top["score"] > 0, RED, BLUE), GREY)
    bars = panel.barh(range(len(top)), top["score"], 0.7, color=colours)
    panel.bar_label(bars, [f"q = {q:.2g}" for q in top["q_value"]], padding=3, fontsize=7, color=INK)
    panel.set_yticks(range(len(top)), list(map(_label, top["set"])), fontsize=7)
    panel.axvline(0, color=INK, linewidth=0.6)
    panel.margins(x=0.22, y=0.02)
    panel.set_xlabel("Mean r, in standard errors of a random set", fontsize=9)
    return figure


def running_sums(result: Any, sets: str | Sequence[str] | None = None) -> Figure:
    """Going down the genes by r, the sum rises at a set's genes (ticks) and falls at the others.

    Its extreme (dot) is the enrichment score. The dark ticks before a peak, or after a trough, are the leading genes.
    """
    names = result.top()["set"].tolist() if sets is None else [sets] if isinstance(sets, str) else list(sets)
    if not names:
        raise InputError("Name at least one set to draw.")
    figure, panels = new_figure(len(names), 4, (2.7, 2.1))
    ranked, table = result.ranking["score"].to_numpy(), result.sets.set_index("set")
    for name, panel in zip(names, panels, strict=True):
        places, row = result.genes_of(name).index.to_numpy(), table.loc[name]
        walk, colour = RunningSum.of(ranked, places), RED if row["score"] > 0 else BLUE
        es, leading = walk.extreme()
        panel.plot(np.r_[0, np.repeat(places + 1, 2), len(ranked)], np.r_[0, np.column_stack(walk).ravel(), 0], colour)
        panel.plot(places[leading][-1] + 1, es, "o", color=INK, markersize=3)
        panel.axhline(0, color=GREY, linewidth=0.6, zorder=0)
        for ticks, shade in ((places, GREY), (places[leading], INK)):
            panel.vlines(ticks + 1, 0, 0.08, shade, linewidth=0.5, transform=panel.get_xaxis_transform())
        low, high = min(walk.before.min(), 0), max(walk.after.max(), 0)
        panel.set(xlim=(0, len(ranked) + 1), ylim=(low - 0.16 * (high - low), high + 0.06 * (high - low)))
        panel.set_xticks([1, len(ranked)], ["1", f"{len(ranked):,}"])
        panel.set_yticks([0, es], ["0", f"{es:.2f}"])
        panel.set_title(f"{_label(name)}\nq = {row['q_value']:.2g}", fontsize=8, y=1)
    figure.supxlabel("Genes, from the highest r to the lowest", fontsize=9)
    figure.supylabel("Running sum", fontsize=9)
    return figure
