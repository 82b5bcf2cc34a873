"""The figure of all focal gains and losses."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from distperm.analyses.cis.peak_views import peak_names, peaks_of, place_names
from distperm.comparison import charts, genome_charts
from distperm.comparison.genome_charts import Chromosomes
from distperm.comparison.regions import HIT_Q, gene_names
from distperm.comparison.result import Result
from distperm.data.genome import centromeres
from distperm.report.chart import Axis, Chart, Labels, Lines, Link, Mark, Panel, Points, Rule, segments
from distperm.report.style import BLUE, FAINT, GREY, INK, RED, shortened

_KINDS = {"gain": (1, RED), "loss": (-1, BLUE)}
_LABELLED_PEAKS, _HAIRLINES, _BARS_INCHES = 30, 2000, 2
_LEVEL_LABELS, _LEVEL_CANDIDATES = 7, 3
"""Up to this many peaks of a kind have level labels. More are turned upright, and name one candidate."""


def _spaced(x: np.ndarray, gap: float, end: float) -> np.ndarray:
    """Move ascending places as little as keeps them `gap` apart within 0..end."""
    steps = gap * np.arange(len(x))
    rightwards, leftwards = np.maximum.accumulate(x - steps), np.minimum.accumulate((x - steps)[::-1])[::-1]
    return np.asarray(((rightwards + leftwards) / 2).clip(gap / 2, end - gap * (len(x) - 0.5)) + steps)


def _summits(result: Result, genes: pd.DataFrame) -> pd.DataFrame:
    """Give the peaks, with the `x` and `height` of the highest gene of each, and their texts."""
    peaks, summits, along = peaks_of(result), [], dict(list(genes.groupby("chromosome")))
    for kind, chromosome, start, end in peaks[["kind", "chromosome", "start", "end"]].itertuples(index=False):
        x, starts, heights = along[chromosome][["x", "start", kind]].to_numpy(float).T
        highest = np.where((starts >= start) & (starts <= end), heights, -1).argmax()
        summits.append((x[highest], heights[highest]))
    x, height = np.reshape(summits, (-1, 2)).T
    lines = zip(place_names(peaks), peaks["candidates"], strict=True)
    return peaks.assign(
        x=x,
        height=height,
        id=peaks["peak"].astype(str),
        colour=np.where(peaks["p_value"] < HIT_Q, INK, "#8d98a2"),
        upright=list(map(shortened, peak_names(peaks))),
        level=["\n".join(map(shortened, [at, *names.split(",")[:_LEVEL_CANDIDATES]])).strip() for at, names in lines],
    )


def _chosen(result: Result, genes: pd.DataFrame, label: Sequence[str]) -> pd.DataFrame:
    """Give genes in the form of summits, each on the side of its higher amplitude."""
    own = charts.to_label(
        result, result.rows_of().merge(genes[["x", *_KINDS]], left_on="row", right_index=True), label, None
    )
    names, kind = gene_names(own), np.where(own["loss"] > own["gain"], "loss", "gain")
    texts = names.map(shortened)
    return own.assign(kind=kind, height=own[list(_KINDS)].max(axis=1), id=names, colour=INK, upright=texts, level=texts)


def _names(named: pd.DataFrame, kind: str, sign: int, height: float, total: float) -> tuple[list[Mark], float]:
    """Give labels in a row at this height, with a line to each, and the inches that they need."""
    if named.empty:
        return [], 0
    is_level, named = len(named) <= _LEVEL_LABELS, named.sort_values("x")
    texts = named["level" if is_level else "upright"].tolist()
    places = _spaced(named["x"].to_numpy(), total / max(8 if is_level else 50, len(named)), total)
    x = np.column_stack([named["x"], named["x"], places, places * np.nan]).ravel()
    y = sign * np.column_stack(np.broadcast_arrays(named["height"], 0.92 * height, height, np.nan)).ravel()
    style = {"upright": not is_level, "size": 6.5, "colour": named["colour"], "link": Link(kind, named["id"])}
    labels = Labels(places, sign * height, texts, "above" if sign > 0 else "below", **style)
    inches = max(0.115 * (text.count("\n") + 1) if is_level else 0.06 * len(text) for text in texts)
    return [Lines(x, y, 0.5, colour=GREY), labels], inches


def _amplitude_axis(limits: list[float], tops: list[float]) -> Axis:
    power = 10 ** np.floor(np.log10(max(tops) / 3))
    step = next(power * times for times in (1, 2, 5, 10) if max(tops) / (power * times) < 4.5)
    ticks = step * np.arange(-int(tops[1] / step), int(tops[0] / step) + 1)
    return Axis("Mean focal amplitude", (limits[1], limits[0]), ticks, [f"{abs(tick):.3g}" for tick in ticks])


def focal_chart(result: Result, label: Sequence[str] | None = None) -> Chart:
    peaks_of(result)
    genome, thresholds = result.genome, result.array("focal_threshold")[:]
    assert genome
    genes = genome.genes.join(pd.DataFrame(result.array("focal_amplitude")[:], columns=list(_KINDS))).dropna()
    chromosomes = Chromosomes(genome.lengths[genes["chromosome"].unique()] * 1.0)
    genes, total = genes.assign(x=chromosomes.place(genes)), chromosomes.lengths.sum()
    peaks = _summits(result, genes)
    named = peaks.groupby("kind").head(_LABELLED_PEAKS) if label is None else _chosen(result, genes, label)
    scale = max(genes[list(_KINDS)].max().max(), *thresholds) or 1
    tops = [max(genes[kind].max(), at, scale / 4) + 0.15 * scale for kind, at in zip(_KINDS, thresholds, strict=True)]
    marks: list[Mark] = [chromosomes.shading(), Rule("y", thresholds * [1, -1], colour=FAINT)]
    limits, per_inch = [], sum(tops) / _BARS_INCHES
    for (kind, (sign, colour)), top in zip(_KINDS.items(), tops, strict=True):
        # The highest gene of each hairline stands for all, which keeps a vector file small.
        highest = genes.groupby(genes["x"] * _HAIRLINES // total).agg({"x": "mean", kind: "max"}).query(f"{kind} > 0")
        labels, inches = _names(named[named["kind"] == kind], "peak" if label is None else "gene", sign, top, total)
        marks += [*labels, segments(highest["x"], 0, highest["x"], sign * highest[kind], colour=colour, name=kind)]
        if len(own := peaks[peaks["kind"] == kind]):
            tips = [f"{name}, p {p:.2g}" for name, p in zip(own["upright"], own["p_value"], strict=True)]
            link = Link("peak", own["id"])
            marks.append(Points(own["x"], sign * own["height"], 2.5, colour=colour, name=kind, link=link, tips=tips))
        limits.append(sign * (top + (inches + 0.08) * per_inch))
    middles = (chromosomes.offsets + pd.Series(centromeres(genome.build), dtype=float)).dropna()
    marks += [Rule("y", 0, False, colour=INK), *[Points(middles, 0, 2, tips="Centromere")] * bool(len(middles))]
    caption = (
        "Short, strong gains (above) and losses (below), averaged over all patients. A peak must pass the dashed line "
        f"for p < {HIT_Q}."
        + f" Peaks are named by place and first candidates, in grey where p is {HIT_Q} or more."
        * (label is None and len(peaks) > 0)
        + f" Only the first {_LABELLED_PEAKS} of each kind are named." * (label is None and len(named) < len(peaks))
    )
    panel = Panel(marks, chromosomes.axis(), _amplitude_axis(limits, tops), height=(limits[0] - limits[1]) / per_inch)
    return Chart("Focal gains and losses", caption, [panel])


def genome(result: Result, cause: str | None = None, label: Sequence[str] | None = None) -> Chart:
    """Draw the focal changes or, for a named cause or a result without them, each gene's p-value."""
    if cause is None and "peaks" in result.tables:
        return focal_chart(result, label)
    return genome_charts.genome(result, cause, label)
