"""The figures of loci: the map of all of them, and one with its patients."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from distperm.analyses.cis.terms import colour_key, grouping, title_of
from distperm.analyses.trans.views import hotspot_row, locus_names
from distperm.comparison import charts
from distperm.comparison.genome_charts import Chromosomes
from distperm.comparison.patients import patient_axis
from distperm.comparison.regions import HIT_Q, gene_names
from distperm.comparison.result import Result
from distperm.errors import InputError
from distperm.report.chart import Axis, Boxes, Chart, Labels, Link, Mark, Panel, Points, Rule, segments
from distperm.report.labels import in_sight, named_points, padded
from distperm.report.style import BLUE, GREY, INK, RED, shortened
from distperm.stats.trans.scan import NOMINAL_P

_MOST_BARS, _MOST_POINTS, _MAP_INCHES = 600, 10_000, (6.5, 4.4)
_COUNT = f"the count of genes on other chromosomes that follow each locus at p < {NOMINAL_P}"


def _counts(result: Result, loci: pd.DataFrame, x: Axis, height: float) -> Panel:
    """Draw the counts of some loci, from their `x` to their `x_end`, and number the hotspots among them."""
    assert x.limits
    needed, hotspots = result.run["hotspot_count"], result.tables["hotspots"]
    # The highest of close neighbours stands for all, and reaches to the next bar of its chromosome.
    close = loci.groupby([loci["chromosome"], loci["x"] * _MOST_BARS // x.limits[1]], sort=False)
    bars = loci.loc[close["n_genes"].idxmax()].assign(left=close["x"].min().to_numpy())
    ends = bars.groupby("chromosome")["left"].shift(-1).fillna(pd.Series(close["x_end"].max().to_numpy(), bars.index))
    each = zip(locus_names(bars), bars["n_genes"].tolist(), bars["p_value"].tolist(), strict=True)
    tips = [f"{name}: {count:,} genes, p {p:.2g}" for name, count, p in each]
    colours = np.where(bars["n_genes"] >= needed, INK, GREY)
    marks: list[Mark] = [Boxes(bars["left"], ends, 0, bars["n_genes"], colour=colours, tips=tips)]
    top = max(loci["n_genes"].max(), 1)
    if 1 / (result.run["options"]["permutations"] + 1) < HIT_Q:
        marks, top = [*marks, Rule("y", needed, colour=INK)], max(top, needed)
    if len(own := hotspots[hotspots["locus_row"].isin(loci.index)]):
        peaks, link = loci.loc[own["locus_row"]], Link("hotspot", own["hotspot"].astype(str).tolist())
        tips = [f"Hotspot at {name}" for name in locus_names(peaks)]
        marks.append(Points(peaks["x"], peaks["n_genes"], 4, colour=RED, link=link, tips=tips))
        marks.append(Labels(peaks["x"], peaks["n_genes"], link.ids, dy=2, size=8, colour=RED, link=link))
    return Panel(marks, x, Axis("Genes that follow it", (0, 1.2 * top)), height=height)


def _pairs(result: Result, pairs: pd.DataFrame, x: Axis, y: Axis, label: Sequence[str] | None) -> list[Mark]:
    assert x.limits
    assert y.limits
    if pairs.empty and label is None:
        return [Labels([np.mean(x.limits)], np.mean(y.limits), [f"No pair has q < {HIT_Q}."], "on", size=9)]
    shown, size = pairs, float(np.clip(90 / np.sqrt(len(pairs) + 1), 1.5, 3.5))
    if len(pairs) > _MOST_POINTS:
        shown, size = pairs.iloc[in_sight(pairs["x"], pairs["y"])], 2.2
    names, marks = locus_names(result.tables["loci"]), list[Mark]()
    for sign, colour, name in (-1, BLUE, "falls with copy number"), (1, RED, "rises with copy number"):
        if len(own := shown[sign * shown["score"] > 0]):
            tips = [f"{names[row]}, r {r:.2f}" for row, r in zip(own["locus_row"], own["score"], strict=True)]
            link = Link("gene", gene_names(own).tolist())
            marks.append(Points(own["x"], own["y"], size, colour=colour, name=name, tips=tips, link=link))
    if label is not None:
        named = charts.to_label(result, pairs, label, None).drop_duplicates("row")
        link = Link("gene", gene_names(named).tolist())
        marks.append(Points(named["x"], named["y"], 4, link=link))
        marks.append(named_points(named["x"], named["y"], link, (x.limits, y.limits), _MAP_INCHES))
    return marks


def genome_map(result: Result, label: Sequence[str] | None = None) -> Chart:
    assert result.genome
    loci, pairs, genome = result.tables["loci"], result.tables["pairs"].query(f"q_value < {HIT_Q}"), result.genome
    across = Chromosomes(loci.groupby("chromosome", sort=False)["end"].max().astype(float))
    up = Chromosomes(genome.lengths * 1.0)
    loci = loci.assign(x=across.place(loci), x_end=across.place(loci, "end"))
    places = pd.Series(up.place(genome.genes), genome.genes.index)
    pairs = pairs.assign(x=loci["x"].to_numpy()[pairs["locus_row"].to_numpy(int)], y=pairs["row"].map(places))
    x, y = across.axis("Locus, by chromosome"), up.axis("Gene, by chromosome")
    grid = across.shading(), Rule("y", up.offsets.to_numpy()[1:], False, colour="#e2e5e8")
    top = Panel([*grid, *_pairs(result, pairs, x, y, label)], Axis("", x.limits, []), y, height=_MAP_INCHES[1])
    counts = _counts(result, loci, x, 1.3)
    caption = (
        f"Each point is a gene (up) at its best locus on another chromosome (across), with q < {HIT_Q}. A hotspot is a "
        f"vertical stripe. Below is {_COUNT}, dark where that count has p < {HIT_Q}."
        + " The hotspots are numbered, and the other dark loci go with them." * bool(len(result.tables["hotspots"]))
        + " Where points overlap, only the strongest is drawn." * (len(pairs) > _MOST_POINTS)
    )
    bottom = Panel([across.shading(), *counts.marks], x, counts.y, height=counts.height)
    return Chart("Loci and the genes that follow them", caption, [top, bottom])


def locus_chart(result: Result, row: int, values: np.ndarray) -> Chart:
    """Draw the counts along a locus's chromosome, and the patients' copy number there."""
    every, title = result.tables["loci"], title_of(result, "copy_number")
    (name,), chromosome = locus_names(every.loc[[row]]), every["chromosome"][row]
    loci = every[every["chromosome"] == chromosome]
    loci = loci.assign(x=loci["start"] / 1e6, x_end=loci["end"] / 1e6)
    counts = _counts(result, loci, Axis(f"Chromosome {shortened(chromosome)} (Mb)", (0, loci["x_end"].max())), 1.4)
    marked = [*counts.marks, segments(loci["x"][row], 0, loci["x"][row], loci["n_genes"][row], colour=RED)]
    order = np.argsort(-values, kind="stable")
    ids, values = np.array(result.samples, object)[order], values[order]
    (groups, codes), bars = grouping("copy_number", values), list[Mark]()
    for code, group in enumerate(groups):
        if len(x := np.flatnonzero(codes == code)):
            link, tips = Link("patient", ids[x]), [f"{title}: {value:.2f}" for value in values[x]]
            bars.append(
                Boxes(x - 0.4, x + 0.4, 0, values[x], colour=group.colour, name=group.name, link=link, tips=tips)
            )
    panels = [
        Panel(marked, counts.x, counts.y, shortened(name), counts.height),
        Panel([*bars, Rule("y", 0, False)], patient_axis(ids.tolist()), Axis(title, padded([0, *values])), height=1.4),
    ]
    caption = (
        f"Above is {_COUNT}. The red line marks this locus, and any of like height may be the one that acts. Below is "
        f"each patient's copy number there.{colour_key(result)}"
    )
    return Chart("The locus and its patients", caption, panels)


def _most_followed(result: Result, where: str) -> int:
    assert result.genome
    region, loci = result.genome.region(where), result.tables["loci"]
    inside = loci[(loci["chromosome"] == region.chromosome) & (loci["end"] >= region.start)]
    if (inside := inside[inside["start"] <= region.end]).empty:
        raise InputError(f"No locus of this result lies in {where}. Name a wider region.")
    return int(inside["n_genes"].idxmax())


def locus(result: Result, where: int | str = 1) -> Chart:
    """Take a hotspot by its number, the locus of a gene, or the locus of a region that the most genes follow."""
    assert result.genome
    if not isinstance(where, str):
        row = hotspot_row(result, where)
    elif result.genome.could_be_region(where) and not result.genes["gene"].eq(where).any():
        row = _most_followed(result, where)
    else:
        row = result.locus_row(where)  # type: ignore[attr-defined]
    return locus_chart(result, row, result.array("copy_number")[np.array([row])][0])
