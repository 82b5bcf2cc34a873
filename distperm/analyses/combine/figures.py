"""The figures of `combine`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from distperm.analyses.combine.views import words_for
from distperm.comparison.regions import HIT_Q, gene_names
from distperm.comparison.result import Result
from distperm.errors import InputError, examples
from distperm.report.chart import Axis, Chart, Lines, Link, Mark, Panel, Points, Rule, segments
from distperm.report.labels import in_sight, named_points, padded
from distperm.report.style import BLUE, GREY, INK, PAGE_WIDTH, RED, shortened
from distperm.report.words import p_text
from distperm.runs.gene_rows import find_rows

_TOP_FORESTS, _NAMED, _MOST_PAIRED = 6, 6, 4
_NOMINAL_Z = 1.96
_FOREST = {
    "r": "Each cohort's correlation with its 95% interval, and as a diamond the pooled one. A larger dot counts for "
    "more, and a red one is a hit in its cohort alone.",
    "z": "Each cohort's evidence as z, and as a diamond the combined z. A larger dot counts for more, and a red one is "
    "a hit in its cohort alone. The dashed lines are at ±1.96. z grows with the cohort, so it is no size of an effect.",
}


def _p_words(row: Any) -> str:
    return f"p {'<' if row.method == 'bound' else '='} {p_text(row.log10_p)}"


def _forest(result: Result, gene: Any, cohorts: list[Any]) -> Panel:
    """Take the gene's row of `genes`, and its rows of `by_cohort`."""
    has_r, y = pd.notna(getattr(gene, "r", None)), -np.arange(len(cohorts) + 1.0)
    x = np.array([own.score if has_r else own.z for own in cohorts])
    marks: list[Mark] = [Rule("x", 0, dashed=False)]
    if has_r:
        low, high = np.array([(own.r_low, own.r_high) for own in cohorts]).T
        marks.append(segments(low, y[:-1], high, y[:-1]))
        axis, (left, middle, right) = (
            Axis("Correlation r", (-1, 1), np.linspace(-1, 1, 5)),
            (gene.r_low, gene.r, gene.r_high),
        )
    else:
        marks += [Rule("x", [-_NOMINAL_Z, _NOMINAL_Z]), segments(0, y[:-1], x, y[:-1], colour=GREY)]
        axis = Axis("Evidence z", padded([*x, gene.score, -_NOMINAL_Z, _NOMINAL_Z], 0.08, 0.08))
        left, middle, right = gene.score + np.ptp(axis.limits or 0) * np.array([-0.025, 0, 0.025])
    for own, at, level in zip(cohorts, x, y, strict=False):
        colour, tip = RED if own.q_value < HIT_Q else INK, f"{own.cohort}: {at:.2f}, q = {own.q_value:.2g}"
        marks.append(Points([at], [level], 3 + 5 * own.weight, colour=colour, tips=[tip]))
    diamond = y[-1] + np.array([0, 0.25, 0, -0.25, 0])
    marks.append(Lines([left, middle, right, middle, left], diamond, 1.4, colour=BLUE))

    labels = [f"{shortened(own.cohort)} (n = {own.n_samples:,})\n{_p_words(own)}" for own in cohorts]
    labels.append(f"Combined\n{_p_words(gene)}")
    title = f"{shortened(gene.name)}: {words_for(result, getattr(gene, result.layer))}"
    if pd.notna(gene.p_heterogeneity):
        title += f"\nheterogeneity p = {p_text(np.log10(gene.p_heterogeneity))}"
    return Panel(marks, axis, Axis("", (y[-1] - 0.6, 0.6), y, labels), title, 0.36 * len(y))


def forest_panels(result: Result, genes: pd.DataFrame) -> list[Panel]:
    """Give a panel for each of these tested rows of `genes`."""
    cohorts: dict[tuple[int, str], list[Any]] = {}
    for own in result.tables["by_cohort"][result.tables["by_cohort"]["row"].isin(genes["row"])].itertuples():
        cohorts.setdefault((own.row, getattr(own, result.layer)), []).append(own)
    named = genes.assign(name=gene_names(genes)).itertuples()
    return [_forest(result, gene, cohorts[gene.row, getattr(gene, result.layer)]) for gene in named]


def forest_chart(title: str, panels: list[Panel]) -> Chart:
    caption = " ".join(dict.fromkeys(_FOREST[panel.x.title[-1]] for panel in panels))
    return Chart(title, caption, panels, 2, PAGE_WIDTH if len(panels) > 1 else 0.6 * PAGE_WIDTH)


def forests(
    result: Result, genes: Sequence[str] | None = None, statistic: str | None = None, cause: str | None = None
) -> Chart:
    """Draw the top genes of one statistic or cause, or the chosen genes in each."""
    test = statistic or cause
    if genes is None:
        return forest_chart(
            "The top genes in each cohort", forest_panels(result, result.ranked(test).head(_TOP_FORESTS))
        )
    rows = result.rows_of(test) if test else result.genes
    chosen = pd.DataFrame({"row": pd.unique(find_rows(result.genes, genes))}).merge(rows)
    if not (chosen["status"] == "ok").any():
        raise InputError(f"No cohort tested {examples(gene_names(chosen).unique())}, so there is nothing to draw.")
    tested = chosen[chosen["status"] == "ok"]
    chart, lacking = (
        forest_chart("The genes in each cohort", forest_panels(result, tested)),
        ~chosen["row"].isin(tested["row"]),
    )
    left_out = f" No cohort tested {examples(gene_names(chosen[lacking]).unique())}." * bool(lacking.any())
    return replace(chart, caption=chart.caption + left_out)


def _cloud(result: Result, rows: pd.DataFrame, label: Sequence[str] | None, size: tuple[float, float]) -> Panel:
    """Draw ranked rows at their `x` and `y`, coloured by how often they were found, and name the chosen or the best."""
    rows = rows.dropna(subset=["x", "y"]).assign(name=gene_names)
    found = rows["n_significant"].clip(upper=2).where(rows["q_value"] < HIT_Q, -1)
    kinds = {
        -1: ("Not a combined hit", GREY),
        0: ("A hit only when combined", INK),
        1: ("Also in one cohort alone", BLUE),
        2: ("In two or more", RED),
    }
    marks: list[Mark] = []
    for kind, (name, colour) in kinds.items():
        if len(own := rows[found == kind]):
            own = own.iloc[in_sight(own["x"], own["y"])]
            marks.append(Points(own["x"], own["y"], 2.2, 0.6, colour=colour, name=name, link=Link("gene", own["name"])))
    named = rows.head(_NAMED) if label is None else rows[rows["row"].isin(find_rows(result.genes, label))]
    limits = padded(rows["x"], 0.05, 0.12), padded(rows["y"], 0.03, 0.12)
    if len(named):
        marks += [Points(named["x"], named["y"], 5, colour="#ffffff"), Points(named["x"], named["y"], 3)]
        marks.append(named_points(named["x"], named["y"], Link("gene", named["name"]), limits, size))
    return Panel(marks, Axis("", limits[0]), Axis("", limits[1]), height=size[1])


def _titled(panel: Panel, x: str, y: str) -> Panel:
    return replace(panel, x=replace(panel.x, title=x), y=replace(panel.y, title=y))


def agreement(
    result: Result, label: Sequence[str] | None = None, statistic: str | None = None, cause: str | None = None
) -> Chart:
    ranked, test = result.ranked(statistic or cause), result.layers[result.statistic_index(statistic or cause)]
    own = result.tables["by_cohort"][result.tables["by_cohort"][result.layer] == test]
    shown, words = ("score", "Correlation r") if has_pooled_r(ranked) else ("z", "Evidence z")
    cohorts = result.tables["cohorts"][result.tables["cohorts"][result.layer] == test].nlargest(
        _MOST_PAIRED, "n_samples"
    )["cohort"]
    values = {name: own[own["cohort"] == name].set_index("row")[shown] for name in cohorts}
    pairs, panels = list(combinations(cohorts, 2)), []
    size = (3.9, 3.6) if len(pairs) == 1 else (1.8, 1.8)
    for across, up in pairs:
        rows = ranked.assign(x=ranked["row"].map(values[across]), y=ranked["row"].map(values[up]))
        panel = _cloud(result, rows, label if len(pairs) == 1 else label or [], size)
        panels.append(_titled(panel, f"{words} in {shortened(across)}", f"{words} in {shortened(up)}"))
    caption = (
        f"Each dot is a gene that both cohorts tested, for {words_for(result, test)}. Genes on which they agree lie "
        "along the diagonal, and those that rest on one cohort lie to its side."
    )
    caption += f" Only the {_MOST_PAIRED} largest cohorts are shown." * (own["cohort"].nunique() > _MOST_PAIRED)
    caption += "" if shown == "score" else " The weakest results share one z, and so form a line."
    return Chart("The cohorts against one another", caption, panels, 3, 4.6 if len(pairs) == 1 else PAGE_WIDTH)


def volcano(
    result: Result, label: Sequence[str] | None = None, statistic: str | None = None, cause: str | None = None
) -> Chart:
    """With no pooled effect, the weakest cohort's z shows which hits all cohorts support."""
    ranked, test = result.ranked(statistic or cause), result.layers[result.statistic_index(statistic or cause)]
    if has_pooled_r(ranked):
        x, title, caption = ranked["r"], "Pooled correlation r", "against its correlation in all cohorts together"
    else:
        z = result.tables["by_cohort"][result.tables["by_cohort"][result.layer] == test].groupby("row")["z"]
        x = ranked["row"].map(z.min()).where(ranked["direction"] != "less", ranked["row"].map(z.max()))
        x, title = x.where(ranked["n_cohorts"] > 1), "Evidence z in the least supportive cohort"
        caption = "against that of its least supportive cohort, for the genes that two or more tested"
    panel = _cloud(result, ranked.assign(x=x, y=-ranked["log10_p"]), label, (PAGE_WIDTH - 0.6, 3))
    caption = f"Each gene's combined evidence for {words_for(result, test)}, {caption}."
    return Chart("Volcano plot", caption, [_titled(panel, title, "−log10 combined p")])


def has_pooled_r(genes: pd.DataFrame) -> bool:
    return "r" in genes and bool(genes["r"].notna().any())
