"""The figures along the genome: all focal gains and losses, and one locus."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.optimize import isotonic_regression

from distperm.analyses.cis.tracks import LocusTracks, genome_tracks, locus_tracks, place_name
from distperm.comparison.regions import HIT_Q
from distperm.report.style import BLUE, GREY, INK, RED, as_typed, new_figure
from distperm.runs.result import BaseResult

_SHADE, _FAINT = "#f1f3f5", "#66737f"
_RATIOS = LinearSegmentedColormap.from_list("ratios", ["#123a63", BLUE, "#f7f7f7", RED, "#6e1a10"])
_STAINS = {"gneg": "white", "gpos25": "#e2e5e8", "gpos50": "#c5cbd1", "gpos75": GREY, "gpos100": "#8d98a2"}
_LABELLED_PEAKS, _NAMED_GENES = 30, 60
_LEVEL_LABELS, _LEVEL_CANDIDATES = 8, 3
"""Up to this many peaks of a kind have level labels. More are turned upright, and name one candidate."""


def _spaced(x: np.ndarray, gap: float, end: float) -> np.ndarray:
    """Move ascending places as little as keeps them `gap` apart within 0..end."""
    steps = gap * np.arange(len(x))
    return np.asarray(isotonic_regression(x - steps).x.clip(gap / 2, end - gap * (len(x) - 0.5)) + steps)


def genome(result: BaseResult) -> Figure:
    """Focal gains above and losses below, as the mean over all samples. A peak must pass the dashed line for p < 0.05.

    Peaks are named by band and first candidates, in grey where p is 0.05 or more.
    """
    chromosomes, amplitudes, peaks, thresholds = genome_tracks(result)
    figure, (panel,) = new_figure(size=(10.2, 4.6))
    total = chromosomes["length"].sum()
    for start, length in chromosomes[["x", "length"]].to_numpy()[1::2]:
        panel.axvspan(start, start + length, color=_SHADE, linewidth=0, zorder=0)
    panel.scatter(chromosomes["centromere"], np.zeros(len(chromosomes)), s=5, color=INK, linewidths=0, zorder=4)
    limits, scale = [], max(amplitudes[["gain", "loss"]].max().max(), *thresholds) or 1
    for kind, sign, colour, threshold in zip(("gain", "loss"), (1, -1), (RED, BLUE), thresholds, strict=True):
        # The highest gene of each hairline stands for all, which keeps a vector file small.
        highest = amplitudes.groupby(amplitudes["x"] * 3000 // total).agg({"x": "mean", kind: "max"})
        highest = highest[highest[kind] > 0]
        panel.vlines(highest["x"], 0, sign * highest[kind], color=colour, linewidth=0.8)
        panel.axhline(sign * threshold, color=_FAINT, linestyle=(0, (4, 3)), linewidth=0.6)
        top = max(amplitudes[kind].max(), threshold, scale / 4)
        named = peaks[peaks["kind"] == kind].head(_LABELLED_PEAKS).sort_values("x")
        _label_peaks(panel, named, sign, top + 0.15 * scale, total)
        limits.append(sign * (top + scale * (0.6 if len(named) <= _LEVEL_LABELS else 1.15)))
    panel.axhline(0, color=INK, linewidth=0.6)
    wide = chromosomes[chromosomes["length"] > total / 100]
    panel.set_xticks(wide["x"] + wide["length"] / 2, list(map(as_typed, wide.index)), fontsize=7)
    panel.tick_params(axis="x", length=0)
    panel.yaxis.set_major_formatter(lambda value, _: f"{abs(value):.3g}")
    panel.set(xlabel="Chromosome", ylabel="Mean focal amplitude", xlim=(-total / 400, total), ylim=limits[::-1])
    keys = [Patch(color=RED, label="Gain"), Patch(color=BLUE, label="Loss")]
    figure.legend(handles=keys, loc="outside upper right", ncols=2, fontsize=8, frameon=False)
    return figure


def _label_peaks(panel: Any, peaks: pd.DataFrame, sign: int, height: float, total: float) -> None:
    is_level = len(peaks) <= _LEVEL_LABELS
    places = _spaced(peaks["x"].to_numpy(), total / (10 if is_level else 55), total)
    for place, (_, peak) in zip(places, peaks.iterrows(), strict=True):
        candidates = peak["candidates"].split(",")[: _LEVEL_CANDIDATES if is_level else 1]
        words = [as_typed(text) for text in (place_name(peak), *candidates) if text]
        path = sign * np.array([peak["height"], 0.9 * height, height])
        panel.plot([peak["x"], peak["x"], place], path, color=GREY, linewidth=0.5, zorder=1)
        panel.annotate(
            ("\n" if is_level else "  ").join(words),
            (place, sign * height),
            (0, 2 * sign),
            textcoords="offset points",
            rotation=0 if is_level else 90,
            ha="center",
            va="bottom" if sign > 0 else "top",
            color=INK if peak["p_value"] < HIT_Q else "#8d98a2",
            fontsize=8 if is_level else 7,
        )


def locus(result: BaseResult, where: int | str | None = None, samples: Sequence[str] = ()) -> Figure:
    """Each carrier's copy number around the locus, which lies between the dashed lines. A thin line is a gap.

    Below are the genes, and the correlation of each one's expression with its copy number in all samples.
    """
    tracks = locus_tracks(result, where, samples)
    heights = [0.2, 0.13 * max(len(tracks.samples), 6), 0.55, 1.3]
    figure = Figure(figsize=(8.4, sum(heights) + 1.7), layout="constrained")
    bands, carriers, genes, scores = figure.subplots(4, height_ratios=heights, gridspec_kw={"hspace": 0})
    for panel in bands, carriers, genes:
        panel.set_xlim((tracks.window.start - 1) / 1e6, tracks.window.end / 1e6)
    figure.suptitle(" ".join(map(as_typed, tracks.title.split())), fontsize=10)
    _draw_bands(bands, tracks)
    _draw_segments(figure, carriers, tracks)
    _draw_genes(genes, scores, tracks)
    return figure


def _boxes(table: pd.DataFrame, y: Any, height: float, **style: Any) -> PolyCollection:
    """Make a box for each row, from its `start` to its `end` in megabases."""
    x = table[["start", "start", "end", "end"]].to_numpy(float) / 1e6
    corners = np.reshape(y, (-1, 1)) + np.array([-1, 1, 1, -1]) * height / 2
    return PolyCollection(np.stack(np.broadcast_arrays(x, corners), axis=-1).tolist(), **style)


def _draw_bands(panel: Any, tracks: LocusTracks) -> None:
    window, bands = tracks.window, tracks.bands
    colours = [_STAINS.get(stain, "#e9c6c0") for stain in bands["stain"]]
    panel.add_collection(_boxes(bands, 0.5, 1, facecolors=colours, edgecolors=INK, linewidths=0.4), autolim=False)
    for start, end, name in bands[["start", "end", "band"]].itertuples(index=False):
        start, end = max(start, window.start), min(end, window.end)
        if end - start > (window.end - window.start) * len(name) / 100:
            panel.text((start + end) / 2e6, 0.47, name, ha="center", va="center", fontsize=7, color=INK)
    panel.set_yticks([])
    panel.tick_params(top=True, labeltop=True, bottom=False, labelbottom=False, labelsize=7)
    panel.ticklabel_format(axis="x", useOffset=False)
    panel.spines[["left", "right", "bottom"]].set_visible(not bands.empty)
    panel.set_title(f"Chromosome {as_typed(window.chromosome)} (Mb)", fontsize=8)


def _draw_segments(figure: Figure, panel: Any, tracks: LocusTracks) -> None:
    segments, count = tracks.segments, len(tracks.samples)
    lane = pd.Index(tracks.samples).get_indexer(segments["sample"])
    boxes = _boxes(segments, lane, 0.86, cmap=_RATIOS, norm=Normalize(-2, 2), linewidths=0, antialiased=False)
    boxes.set_array(segments["value"].to_numpy(float))
    panel.add_collection(boxes, autolim=False)
    panel.hlines(range(count), *panel.get_xlim(), color=GREY, linewidth=0.5, zorder=0)
    for edge in tracks.focus[1:] if tracks.focus != tracks.window else ():
        panel.axvline(edge / 1e6, color=INK, linestyle=(0, (4, 3)), linewidth=0.7)
    panel.set(ylim=(max(count, 1) - 0.5, -0.5), xticks=[])
    panel.set_yticks(range(count), list(map(as_typed, tracks.samples)), fontsize=7)
    panel.set_ylabel(f"{count} of {tracks.n_changed:,} samples" if count < tracks.n_changed else "", fontsize=8)
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    if not count:
        panel.text(0.5, 0.5, "No sample has a change here.", transform=panel.transAxes, ha="center", fontsize=9)
    key = figure.colorbar(boxes, ax=panel, fraction=0.02, pad=0.015, aspect=12, ticks=[-2, 0, 2], extend="max")
    key.set_label("Copy number", fontsize=8)
    key.ax.tick_params(labelsize=7)


def _draw_genes(track: Any, bars: Any, tracks: LocusTracks) -> None:
    """Draw every gene in place, with lines to evenly spaced bars for as many as can be named."""
    genes, (left, right) = tracks.genes.reset_index(drop=True), track.get_xlim()
    track.add_collection(_boxes(genes, 0.88, 0.2, color=np.where(genes["in_focus"], INK, GREY), linewidths=0.4), False)
    first = genes.sort_values(["in_focus", "peak_rank", "score"], ascending=[False, True, False])
    named = first.drop_duplicates("name").head(_NAMED_GENES).sort_index()
    x, middles = np.arange(len(named)), ((named["start"] + named["end"]) / 2e6).clip(left, right)
    places = left + (x + 0.5) / len(named) * (right - left)
    lines = [[(middle, 0.78), (middle, 0.7), (place, 0)] for middle, place in zip(middles, places, strict=True)]
    track.add_collection(LineCollection(lines, colors=np.where(named["in_focus"], _FAINT, "#d5dade"), lw=0.5), False)
    track.set_axis_off()

    r = named["score"].astype(float)
    follows = (named["q_value"].astype(float) < HIT_Q) & (r > 0)
    bars.bar(x, r, min(0.7, len(named) / 30), color=np.where(follows, INK, GREY))
    bars.axhline(0, color=INK, linewidth=0.6)
    bars.set(xlim=(-0.5, len(named) - 0.5), ylim=(min(r.fillna(0).min() * 1.1, 0), 1.15))
    bars.set_ylabel("r with expression", fontsize=8)
    bars.set_xticks(x, list(map(as_typed, named["name"])), rotation=90, style="italic")
    for label, in_focus in zip(bars.get_xticklabels(), named["in_focus"], strict=True):
        label.set(
            color=INK if in_focus else _FAINT, weight="bold" if in_focus and tracks.focus != tracks.window else "normal"
        )
    bars.tick_params(labelsize=7)
    bars.tick_params(axis="x", length=0)
    bars.spines[["top", "right", "bottom"]].set_visible(False)
    keys = [Patch(color=INK, label=f"q < {HIT_Q}"), Patch(color=GREY, label="other")]
    bars.legend(
        handles=keys, loc="lower right", bbox_to_anchor=(1, 0.88), ncols=2, fontsize=7, frameon=False, borderpad=0
    )
