"""The figures of `outliers`, with controls or without."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from distperm.comparison import charts, page
from distperm.comparison.patients import SampleChecks, carrier_map
from distperm.comparison.regions import HIT_Q, gene_names
from distperm.comparison.result import Result
from distperm.report.chart import Axis, Chart, Scale
from distperm.report.gene_plots import GenePanel, GenePlots, Group, Scatter, in_order
from distperm.report.style import BLUE, GREY, INK, RED, SHADE, shortened

_MAPPED_GENES = 30
_HIGH, _LOW = 1, 2
_OUTLIERS = Group("high outlier", RED, True, True), Group("low outlier", BLUE, True, True)
_SAYS_NOTHING_ALONE = r"(?i)[\d.+-]+|true|false|yes|no|y|n|pos(itive)?|neg(ative)?"


def has_controls(result: Result) -> bool:
    return result.run["options"]["group"] is not None


def group_names(result: Result) -> tuple[str, str]:
    """Name the cases and the controls as the sheet does, with the column's title if a value is only `1` or `yes`."""
    column, is_case = result.run["options"]["group"], result.array("is_case")[:]
    values = result.tables["sheet"][column]
    prefix = f"{column} " * bool(values.drop_duplicates().str.fullmatch(_SAYS_NOTHING_ALONE).all())
    cases, controls = (prefix + " or ".join(sorted(set(values[own]))) for own in (is_case, ~is_case))
    return cases, controls if values[~is_case].nunique() <= 2 else f"other {column}"


def _call_codes(result: Result, rows: np.ndarray, statistic: str | None) -> np.ndarray:
    """Give (genes, samples): 0, or the side of a call."""
    is_called = page.rows_reader(result, "calls", result.statistic_index(statistic))(rows)
    if has_controls(result):
        is_low = result.rows_of(statistic).set_index("row")["direction"].loc[rows].isin(["less"]).to_numpy()
        return np.asarray(is_called * np.where(is_low, _LOW, _HIGH).astype(np.int8)[:, None])
    # Without controls a gene can have calls on both sides.
    codes, low = is_called.astype(np.int8), result.tables["calls"][result.tables["calls"]["direction"] == "less"]
    low = low[low["row"].isin(rows)]
    codes[pd.Index(rows).get_indexer(low["row"]), pd.Index(result.samples).get_indexer(low["sample"])] = _LOW
    return codes


def gene_plots(result: Result, statistic: str | None = None) -> GenePlots:
    is_control = ~result.array("is_case")[:]

    def read(rows: np.ndarray, expression: np.ndarray) -> Scatter:
        x = in_order(expression, is_control if has_controls(result) else None)
        return Scatter(x, np.where(is_control, 0, _call_codes(result, rows, statistic) + 1))

    if has_controls(result):
        cases, controls = map(shortened, group_names(result))
        outliers = [group._replace(name=f"{cases}, {group.name}") for group in _OUTLIERS]
        groups, title = [Group(controls, GREY), Group(cases, INK), *outliers], "Samples, sorted"
        caption = (
            f"Each point is a sample, sorted within its group. The outliers are those of "
            f"{statistic or result.statistics[0]}, which can mark some even in a gene that is no hit."
        )
    else:
        groups, title = [Group("", GREY), Group("no outlier", GREY), *_OUTLIERS], "Patients, sorted"
        caption = (
            "Each point is a patient. An outlier is far from the value expected of that patient, so it need not be the "
            "most extreme."
        )
    panel = GenePanel(Axis(title, ticks=[]), groups, read, page.verdicts_of(result, statistic))
    return page.gene_plots(result, [panel], caption)


def genes(result: Result, genes: Sequence[str] | None = None, statistic: str | None = None) -> Chart:
    return page.genes_chart(result, gene_plots(result, statistic), genes, statistic)


def volcano(result: Result, statistic: str | None = None, label: Sequence[str] | None = None) -> Chart:
    if not has_controls(result):
        chart = charts.volcano(result, result.genes["score"], "Furthest value (SDs from expected)", statistic, label)
        return replace(chart, caption=f"{chart.caption} A gene that is mostly silent must lie further out to count.")
    title = "Mean expression, {} less {}".format(*map(shortened, group_names(result)))
    return charts.difference_volcano(result, title, statistic, label)


def calls(result: Result, genes: Sequence[str] | None = None, statistic: str | None = None) -> Chart:
    chosen, which = charts.chosen_genes(result, genes, statistic, _MAPPED_GENES), "These genes"
    if genes is None:
        chosen, hits = chosen[chosen["q_value"] < HIT_Q], (result.ranked(statistic)["q_value"] < HIT_Q).sum()
        which = f"The first {len(chosen)} of the {hits:,} hits" if hits > len(chosen) else "The hits"
    rows, codes = chosen["row"].to_numpy(int), pd.DataFrame()
    if len(rows):
        is_missing = np.isnan(page.rows_reader(result, "expression")(rows))
        known = np.where(is_missing, np.nan, _call_codes(result, rows, statistic))
        codes = pd.DataFrame(known, gene_names(chosen), result.samples).loc[:, result.array("is_case")[:]]
    who = f"{group_names(result)[0]} samples" if has_controls(result) else "patients"
    names = [group.name * bool((codes == side).any(axis=None)) for side, group in enumerate(_OUTLIERS, _HIGH)]
    caption = f"{which}, with the {who} in which each is an outlier, and their number."
    return carrier_map("Genes by patient", caption, codes, Scale((SHADE, RED, BLUE), names=("no outlier", *names)))


def p_values(result: Result, statistic: str | None = None) -> Chart:
    return charts.p_values(result, statistic)


def checks(result: Result) -> SampleChecks:
    return SampleChecks.of(result, {"expression": page.expression_title(result)}, "outlier calls")
