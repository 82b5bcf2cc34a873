"""The figures of a ranked table of genes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from distperm.comparison.regions import HIT_Q, gene_names
from distperm.comparison.result import Result
from distperm.errors import InputError
from distperm.report.chart import Axis, Boxes, Cells, Chart, Labels, Lines, Link, Mark, Panel, Points, Rule, Scale
from distperm.report.labels import Limits, in_sight, named_points, padded
from distperm.report.style import BLUE, GREY, INK, RED
from distperm.report.words import p_text
from distperm.runs.gene_rows import find_rows

_NAMED, _TOP_GENES, _AGREEMENT_TOP = 10, 8, 100
SIDES = {"greater": "higher", "less": "lower"}


def chosen_genes(
    result: Result, wanted: Sequence[str] | None, layer: str | None, top: int = _TOP_GENES
) -> pd.DataFrame:
    """Give the rows of the genes that were named, or else the first ones."""
    if wanted is None:
        return result.ranked(layer).head(top)
    table = result.rows_of(layer)
    rows = dict.fromkeys(find_rows(table, list(map(str, np.atleast_1d(wanted)))).tolist())
    return table.set_index("row", drop=False).loc[list(rows)].reset_index(drop=True)


def verdicts(genes: pd.DataFrame) -> list[str]:
    """Give each row's p-value, or say that it has none."""
    columns = genes["status"] == "ok", genes["log10_p"], genes.get("method", genes["status"])
    tests = zip(*(column.tolist() for column in columns), strict=True)
    return [f"p {p_text(log10_p, method)}" if is_tested else "not tested" for is_tested, log10_p, method in tests]


def gene_points(
    genes: pd.DataFrame, named: pd.DataFrame, limits: tuple[Limits, Limits], size: tuple[float, float]
) -> list[Mark]:
    """Draw ranked genes at their `x` and `y`, with the hits coloured by direction, and label the `named` ones."""
    shown = genes.iloc[in_sight(genes["x"], genes["y"])]
    x, y, names, tips = map(np.asarray, (shown["x"], shown["y"], gene_names(shown), verdicts(shown)))
    is_hit, is_lower = shown["q_value"].to_numpy() < HIT_Q, shown["direction"].to_numpy(object, na_value="") == "less"
    groups = (
        (~is_hit, GREY, f"q ≥ {HIT_Q}"),
        (is_hit & is_lower, BLUE, f"q < {HIT_Q}, lower"),
        (is_hit & ~is_lower, RED, f"q < {HIT_Q}" + ", higher" * bool(is_lower.any())),
    )
    point = 2.6 if len(genes) > 500 else 4
    marks: list[Mark] = [
        Points(x[own], y[own], point, colour=colour, name=name, tips=tips[own], link=Link("gene", names[own]))
        for own, colour, name in groups
        if own.any()
    ]
    place, link = (named["x"], named["y"]), _link(named)
    dots = Points(*place, point / 2, tips=verdicts(named), link=link)
    return [*marks, dots, named_points(*place, link, limits, size, crowd=(x, y))]


def _link(genes: pd.DataFrame) -> Link:
    return Link("gene", gene_names(genes).tolist())


def to_label(result: Result, drawn: pd.DataFrame, label: Sequence[str], layer: str | None) -> pd.DataFrame:
    """Find the genes that a user wants labelled among those that are drawn."""
    wanted = chosen_genes(result, label, layer)
    if absent := sorted(set(gene_names(wanted)) - set(gene_names(drawn))):
        raise InputError(f"{absent[0]!r} cannot be labelled: it was not tested, or has no place in this figure.")
    return drawn[drawn["row"].isin(wanted["row"])]


def volcano(result: Result, effect: pd.Series, title: str, layer: str | None, label: Sequence[str] | None) -> Chart:
    """Plot p against an effect, which is given for the rows of the result's table."""
    genes = result.ranked(layer)
    genes = genes.assign(x=effect, y=-genes["log10_p"]).dropna(subset="x")
    named = genes[genes["q_value"] < HIT_Q].head(_NAMED) if label is None else to_label(result, genes, label, layer)
    x, y = padded(genes["x"], 0.08, 0.08), padded(np.r_[0, genes["y"]], 0.02, 0.1)
    marks = [Rule("x", 0), *gene_points(genes, named, (x, y), (4.3, 3))]
    caption = "Each point is a gene. The further from 0, the larger its effect; the higher, the surer."
    return Chart(
        "Effect and certainty", caption, [Panel(marks, Axis(title, x), Axis("−log10 p", y), height=3)], width=5
    )


def difference_volcano(result: Result, title: str, statistic: str | None, label: Sequence[str] | None) -> Chart:
    return volcano(result, result.genes["mean_group1"] - result.genes["mean_group0"], title, statistic, label)


def p_values(result: Result, statistic: str | None = None, title: str = "") -> Chart:
    ranked = result.ranked(statistic)
    count, edges = len(ranked), np.linspace(0, 1, 21)
    heights = np.histogram(ranked["p_value"], edges)[0]
    bars = Boxes(edges[:-1], edges[1:], 0, heights, "white", colour=GREY, tips=[f"{n:,} genes" for n in heights])
    histogram = Panel([bars, Rule("y", count / 20, colour=INK)], Axis("p"), Axis("Genes", padded([0, *heights], 0)))

    ranked = ranked.assign(x=-np.log10((np.arange(count) + 0.5) / max(count, 1)), y=-ranked["log10_p"])
    shown, end = ranked.iloc[in_sight(ranked["x"], ranked["y"])], np.log10(2 * max(count, 1))
    colours = np.where(shown["q_value"] < HIT_Q, RED, INK)
    marks = [
        Lines([0, end], [0, end], dashed=True),
        Points(shown["x"], shown["y"], 2.4, colour=colours, link=_link(shown)),
    ]
    quantiles = Panel(marks, Axis("−log10 p expected by chance"), Axis("−log10 p observed"))

    small = ranked["p_value"][ranked["p_value"] <= 0.05].to_numpy()
    kept = in_sight(np.arange(len(small)), small)
    marks = [Lines([0, 0.05 * count], [0, 0.05], dashed=True), Points(kept + 1, small[kept], 2)]
    smallest = Panel(marks, Axis("Genes, sorted by p"), Axis("p", (0, 0.05)))
    caption = (
        "If no gene had an effect, the bars and the points would follow the dashed lines. Real effects add small "
        "p-values, and hits are red. In a small cohort few p-values are possible, which makes the bars uneven."
    )
    return Chart(title or f"P-values by {statistic or result.layers[0]}", caption, [histogram, quantiles, smallest], 3)


def agreement(result: Result) -> Chart:
    names = result.statistics
    if len(names) < 2:
        raise InputError("Agreement needs a result with several statistics.")
    ranks = pd.DataFrame({name: result.ranked(name).set_index("row")["rank"].astype(float) for name in names})
    top = (ranks <= min(_AGREEMENT_TOP, max(len(ranks) // 10, 1))).astype(int)
    panels, (y, x) = [], np.indices((len(names), len(names))).reshape(2, -1)
    for table, title, form in (
        (ranks.corr("spearman").to_numpy(), "Rank correlation", "{:.2f}"),
        ((top.T @ top).to_numpy(), f"Genes shared among the top {top.sum().max()}", "{}"),
    ):
        cells = Cells(table, Scale(("#ffffff", BLUE), 0, 1.5 * np.nanmax(table)))
        numbers = Labels(x, y, list(map(form.format, table.ravel())), "on")
        across, down = (Axis("", limits, range(len(names)), names) for limits in (None, (len(names) - 0.5, -0.5)))
        panels.append(Panel([cells, numbers], across, down, title))
    return Chart("Agreement between the statistics", "How far the statistics rank the genes alike.", panels, 2)
