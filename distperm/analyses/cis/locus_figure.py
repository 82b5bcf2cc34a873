"""The figure of one locus: its bands, its carriers' copy number, its genes, and how each follows its dose."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from distperm.analyses.cis.terms import title_of
from distperm.analyses.cis.tracks import Loci, LocusTracks
from distperm.comparison import charts, genome_charts
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.report.chart import Axis, Boxes, Chart, Labels, Lines, Link, Mark, Panel, Rule, Scale, Shading, segments
from distperm.report.style import DIVERGING, FAINT, GREY, INK, RED, shortened

_STAINS = {"gneg": "white", "gpos25": "#e2e5e8", "gpos50": "#c5cbd1", "gpos75": GREY, "gpos100": "#8d98a2"}
_NAMED_GENES, _FEWEST_LANES = 60, 11
_MB = 1e6
_HIDDEN = Axis("", (0, 1), [])


def _bands(tracks: LocusTracks, x: Axis) -> Panel:
    window, bands = tracks.place.window, tracks.bands
    left, right = (bands[edge].to_numpy(float).clip(window.start, window.end) / _MB for edge in ("start", "end"))
    names = bands["band"].to_numpy(object)
    has_room = (right - left) * _MB > (window.end - window.start) * np.array([len(name) for name in names]) / 80
    marks = [
        Boxes(left, right, 0.05, 0.95, INK, colour=[_STAINS.get(stain, "#e9c6c0") for stain in bands["stain"]]),
        Labels(((left + right) / 2)[has_room], 0.5, names[has_room], "on"),
    ]
    axis = Axis(f"Chromosome {shortened(window.chromosome)} (Mb)", x.limits)
    return Panel(marks if len(bands) else [], axis, _HIDDEN, tracks.place.title, 0.17 if len(bands) else 0.03)


def _carriers(tracks: LocusTracks, x: Axis, title: str) -> Panel:
    assert x.limits
    place, found, count = tracks.place, tracks.segments, len(tracks.samples)
    if not count:
        return Panel([Labels([np.mean(x.limits)], 0.5, ["No sample has a change here."], "on")], x, _HIDDEN, height=0.4)
    lane, lanes = found["lane"].to_numpy(), np.arange(count)
    link, tips = Link("patient", np.array(tracks.samples, object)[lane]), [f"{title}: {v:.2f}" for v in found["value"]]
    edges = found["start"] / _MB, found["end"] / _MB, lane - 0.43, lane + 0.43
    marks: list[Mark] = [Boxes(*edges, "", found["value"], Scale(DIVERGING, -2, 2, title), link=link, tips=tips)]
    # Each lane's gaps run from its start or a segment's end to the next segment or its end.
    starts = np.insert(edges[1].to_numpy(), np.searchsorted(lane, lanes), x.limits[0])
    ends = np.insert(edges[0].to_numpy(), np.searchsorted(lane, lanes, "right"), x.limits[1])
    at, is_gap = np.sort(np.r_[lane, lanes]), ends - starts > 2 / _MB
    marks.append(segments(starts[is_gap], at[is_gap], ends[is_gap], at[is_gap], colour=GREY, width=0.5))
    if place.focus != place.window:
        # As lines, since a rule would lie behind the segments.
        focus = np.array(place.focus[1:]) / _MB
        marks.append(segments(focus, -0.5, focus, count - 0.5, width=0.7, dashed=True))
    some = f"{count} of {tracks.n_changed:,} patients" * (count < tracks.n_changed)
    y = Axis(some, (count - 0.5, -0.5), lanes, list(map(shortened, tracks.samples)))
    return Panel(marks, x, y, height=0.12 * max(count, _FEWEST_LANES))


def _genes(tracks: LocusTracks, named: pd.DataFrame, x: Axis) -> Panel:
    """Draw every gene in place, with a line to its name if it has one. The y axis counts inches down."""
    assert x.limits
    genes, names, is_inside = tracks.genes, list(map(shortened, named["name"])), named["in_focus"].to_numpy()
    left, right = (genes[edge].to_numpy() / _MB for edge in ("start", "end"))
    middles = ((left + right) / 2).clip(*x.limits)[named["order"]]
    paths = np.column_stack([middles, middles, named["x"], middles * np.nan])
    marks: list[Mark] = []
    for in_focus, colour, line in (False, GREY, "#d5dade"), (True, INK, FAINT):
        if (own := genes["in_focus"].to_numpy() == in_focus).any():
            link, joined = Link("gene", genes["name"].to_numpy()[own]), paths[is_inside == in_focus]
            marks.append(Boxes(left[own], right[own], 0.02, 0.12, colour, colour=colour, link=link))
            marks.append(Lines(joined.ravel(), np.tile([0.12, 0.17, 0.5, np.nan], len(joined)), 0.5, colour=line))
    colours = np.select([named["is_chosen"], is_inside], [RED, INK], "#7b8792")
    size, link = 6 if len(named) > 45 else 7, Link("gene", named["name"])
    marks.append(Labels(named["x"], 0.5, names, "below", upright=True, size=size, colour=colours, link=link))
    height = 0.56 + 0.7 * size / 72 * max(map(len, names))
    return Panel(marks, x, Axis("", (height, 0), []), height=height)


def _correlations(tracks: LocusTracks, named: pd.DataFrame, x: Axis) -> Panel:
    assert x.limits
    at, r, q = (named[name].to_numpy(float) for name in ("x", "score", "q_value"))
    step, follows = (x.limits[1] - x.limits[0]) / len(named), (q < HIT_Q) & (r > 0)
    half = step * min(0.35, len(named) / 60)
    tips = np.array([f"r {score:.2f}, {p}" for score, p in zip(r, charts.verdicts(named), strict=True)])
    marks: list[Mark] = [Rule("y", 0, False, colour=INK)]
    if tracks.place.focus != tracks.place.window and len(inside := at[named["in_focus"]]):
        marks.append(Shading(inside.min() - step / 2, inside.max() + step / 2))
    groups = (follows, INK, f"follows its copy number (q < {HIT_Q})"), (~follows, GREY, "not shown to follow it")
    for mask, colour, name in groups:
        if (own := mask & ~np.isnan(r)).any():
            link = Link("gene", named["name"].to_numpy()[own])
            marks.append(
                Boxes(at[own] - half, at[own] + half, 0, r[own], colour=colour, name=name, tips=tips[own], link=link)
            )
    return Panel(marks, x, Axis("r with expression", (np.nanmin([*1.1 * r, -0.02]), 1)), height=1)


def locus_chart(result: Result, tracks: LocusTracks, label: Sequence[str] | None = None) -> Chart:
    window, genes = tracks.place.window, tracks.genes
    left, right = (window.start - 1) / _MB, window.end / _MB
    chosen = [] if label is None else charts.to_label(result, genes, label, None)["row"]
    genes = genes.assign(is_chosen=genes["row"].isin(chosen), order=np.arange(len(genes)))
    first = genes.sort_values(["is_chosen", "in_focus", "peak_rank", "score"], ascending=[False, False, True, False])
    distinct = first.drop_duplicates("name")
    named = distinct.head(max(_NAMED_GENES, len(chosen))).sort_values("order")
    named = named.assign(x=left + (np.arange(len(named)) + 0.5) / len(named) * (right - left))
    x, title = Axis("", (left, right), []), title_of(result, "copy_number")
    caption = (
        "Each row is a patient's copy number, the most changed first, and a thin line is a gap. Below are the genes, "
        "and how closely each one's expression follows its copy number in all patients."
        + " The locus lies between the dashed lines, and its genes are dark." * (tracks.place.focus != window)
        + f" The best {len(named)} of {len(distinct):,} genes are named." * (len(named) < len(distinct))
    )
    panels = _bands(tracks, x), _carriers(tracks, x, title), _genes(tracks, named, x), _correlations(tracks, named, x)
    return Chart("The locus", caption, panels)


def locus(
    result: Result,
    where: int | str | None = None,
    samples: Sequence[str] = (),
    label: Sequence[str] | None = None,
    cause: str | None = None,
) -> Chart:
    """Draw a peak, gene or region. For a cause other than copy number, draw a region's p-values."""
    if result.layers[result.statistic_index(cause)] != "copy_number":
        chart = genome_charts.locus(result, str(where or ""), cause, label)
        return replace(chart, panels=[replace(chart.panels[0], title=str(where))])
    loci = Loci.of(result)
    return locus_chart(result, loci.tracks([loci.find(where)], samples)[0], label)
