"""The figures of genes against their causes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from distperm.analyses.cis.catalog import JOINT
from distperm.analyses.cis.peak_views import first_candidates
from distperm.analyses.cis.terms import WORDS, axis_of, colour_key, grouping
from distperm.comparison import charts, page
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.errors import InputError
from distperm.report.chart import Chart, Panel, Points, segments
from distperm.report.gene_plots import GenePanel, GenePlots, Scatter, trend_lines

_MOST_CANDIDATES, _MOST_WITH_SEVERAL = 8, 4


def _panel(result: Result, cause: str, is_partial: pd.Series) -> GenePanel:
    tests = result.rows_of(cause)[["row", "score", "slope", "q_value", "status", "log10_p", "method"]].set_index("row")
    slopes = tests["slope"].where(tests["q_value"] < HIT_Q)

    def read(rows: np.ndarray, expression: np.ndarray) -> Scatter:
        values = page.rows_reader(result, cause)(rows)
        trend = trend_lines(values, expression, slopes.loc[rows].to_numpy(float))
        return Scatter(values, grouping(cause, values).codes, trend)

    def describe(rows: np.ndarray) -> list[str]:
        own = tests.loc[rows]
        words = np.where(own["status"] == "unmatched", "not in that file", "not tested").astype(object)
        own = own[is_tested := (own["status"] == "ok").to_numpy()]
        each = zip(is_partial.loc[own.index].tolist(), own["score"].tolist(), charts.verdicts(own), strict=True)
        words[is_tested] = [f"{'partial ' * partial}r {r:.2f}, {p}" for partial, r, p in each]
        return list(words)

    return GenePanel(axis_of(result, cause), grouping(cause, np.empty(0)).groups, read, describe)


def gene_plots(result: Result) -> GenePlots:
    """Give a panel for each cause, in their order."""
    table = result.genes
    tested = ((table["status"] == "ok") & (table["cause"] != JOINT)).groupby(table["row"]).sum()
    is_partial = (tested > 1) | bool(result.run["options"]["covariates"])
    caption = f"Each point is a patient. A sloping line is the fitted effect, drawn where q < {HIT_Q}."
    caption += " A partial r allows for the other causes and any covariates." * bool(is_partial.any())
    panels = [_panel(result, cause, is_partial) for cause in result.run["alternatives"]]
    return page.gene_plots(result, panels, caption + colour_key(result))


def _with_medians(panel: Panel) -> Panel:
    points = [mark for mark in panel.marks if isinstance(mark, Points)]
    if panel.x.ticks is None or not points:
        return panel
    x, y = np.hstack([(mark.x, mark.y) for mark in points])
    medians = pd.Series(y).groupby(x.round()).median()
    bars = segments(medians.index - 0.3, medians, medians.index + 0.3, medians, width=1.2)
    return replace(panel, marks=[*panel.marks, bars])


def _against(result: Result, plots: GenePlots | None, chosen: pd.DataFrame, cause: str | None, title: str) -> Chart:
    """Draw genes against one cause, or against each."""
    plots = plots or gene_plots(result)
    if cause not in (None, JOINT):
        plots = replace(plots, panels=[plots.panels[result.statistic_index(cause)]])
    chart = plots.chart(chosen["row"].tolist(), title)
    caption = chart.caption + " Short bars are medians." * any(panel.x.ticks is not None for panel in chart.panels)
    return replace(chart, caption=caption, panels=list(map(_with_medians, chart.panels)))


def _moved_by_several(result: Result) -> pd.DataFrame:
    """Give the genes whose second cause is the surest. The top of the joint list mostly repeats the first cause's."""
    is_test = (result.genes["status"] == "ok") & (result.genes["cause"] != JOINT)
    tests = result.genes.loc[is_test, ["row", "log10_p"]].sort_values("log10_p")
    seconds = tests[tests.groupby("row").cumcount() == 1]
    return (seconds if len(seconds) else tests).head(_MOST_WITH_SEVERAL)


def top_genes(result: Result, cause: str, plots: GenePlots | None = None) -> Chart:
    if (chosen := _moved_by_several(result) if cause == JOINT else charts.chosen_genes(result, None, cause)).empty:
        raise InputError(f"No gene was tested for {WORDS[cause]}. Name some with `genes`.")
    title = "The genes whose second cause is the surest" if cause == JOINT else f"The top genes against {WORDS[cause]}"
    return _against(result, plots, chosen, cause, title)


def genes(result: Result, genes: Sequence[str] | None = None, cause: str | None = None) -> Chart:
    if genes is None:
        return top_genes(result, result.layers[result.statistic_index(cause)])
    if (chosen := charts.chosen_genes(result, genes, cause)).empty:
        raise InputError("There is no gene to draw. Name some.")
    return _against(result, None, chosen, cause, "Expression against its causes")


def candidates(result: Result, plots: GenePlots | None = None) -> Chart:
    if (chosen := first_candidates(result)).empty:
        raise InputError(f"No peak has p < {HIT_Q} and a gene that follows its copy number.")
    some = f"the strongest {_MOST_CANDIDATES} of {len(chosen)} peaks" if len(chosen) > _MOST_CANDIDATES else "each peak"
    return _against(result, plots, chosen.head(_MOST_CANDIDATES), "copy_number", f"The first candidate of {some}")


def volcano(result: Result, cause: str | None = None, label: Sequence[str] | None = None) -> Chart:
    cause = result.layers[result.statistic_index(cause)]
    effect = "R² of all causes together" if cause == JOINT else f"Correlation of expression with {WORDS[cause]} (r)"
    chart = charts.volcano(result, result.genes["score"], effect, cause, label)
    return replace(chart, title=f"{chart.title}, for {WORDS[cause]}")


def p_values(result: Result, cause: str | None = None) -> Chart:
    return charts.p_values(result, cause, f"P-values for {WORDS[result.layers[result.statistic_index(cause)]]}")
