"""The figures of genes against the copy number of distant loci."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from distperm.analyses.cis.terms import axis_of, colour_key, grouping
from distperm.analyses.trans.views import hotspot_names, hotspot_row, locus_names
from distperm.comparison import charts, page
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.errors import InputError
from distperm.report.chart import Chart
from distperm.report.gene_plots import GenePanel, GenePlots, Scatter, trend_lines
from distperm.report.style import shortened

_TOP_TARGETS = 8
_RAW = " The values are shown before anything is regressed out, and r is that afterwards."


def _panel(result: Result, locus_rows: pd.Series, has_line: pd.Series, describe: Callable[..., list[str]]) -> GenePanel:
    """Plot each gene against the locus that it has in `locus_rows`, which is -1 for none."""

    def read(rows: np.ndarray, expression: np.ndarray) -> Scatter:
        own = locus_rows.loc[rows].to_numpy(int)
        values = np.where(own[:, None] < 0, np.nan, page.rows_reader(result, "copy_number")(own.clip(0)))
        trend = np.where(has_line.loc[rows].to_numpy(bool)[:, None], trend_lines(values, expression), np.nan)
        return Scatter(values, grouping("copy_number", values).codes, trend)

    return GenePanel(axis_of(result, "copy_number"), grouping("copy_number", np.empty(0)).groups, read, describe)


def gene_plots(result: Result) -> GenePlots:
    tests, names = result.genes.set_index("row"), list(map(shortened, locus_names(result.tables["loci"])))
    locus_rows = tests["locus_row"].where(tests["status"] == "ok").fillna(-1).astype(int)

    def describe(rows: np.ndarray) -> list[str]:
        own = tests.loc[rows, ["score", "status", "log10_p", "method"]]
        each = zip(locus_rows.loc[rows].tolist(), own["score"].tolist(), charts.verdicts(own), strict=True)
        return [f"vs {names[locus]}\nr {r:.2f}, {p}" if locus >= 0 else p for locus, r, p in each]

    caption = (
        "Each point is a patient. The copy number is that of the gene's best locus on another chromosome, and a line "
        f"is drawn where q < {HIT_Q}.{_RAW}{colour_key(result)}"
    )
    return page.gene_plots(result, [_panel(result, locus_rows, tests["q_value"] < HIT_Q, describe)], caption)


def genes(result: Result, genes: Sequence[str] | None = None, statistic: str | None = None) -> Chart:
    return page.genes_chart(result, gene_plots(result), genes, statistic)


def targets_chart(result: Result, plots: GenePlots, hotspot: int) -> Chart:
    row, every = hotspot_row(result, hotspot), result.tables["targets"]
    scores = every[every["hotspot"] == hotspot].set_index("row")["score"].head(_TOP_TARGETS)
    name = hotspot_names(result.tables["hotspots"])[hotspot - 1]
    panel = _panel(
        result, pd.Series(row, scores.index), scores.notna(), lambda rows: [f"r {r:.2f}" for r in scores.loc[rows]]
    )
    caption = f"Each point is a patient, and the copy number is that of {name}.{_RAW}{colour_key(result)}"
    return replace(plots, panels=[panel], caption=caption).chart(scores.index.tolist(), "Its strongest targets")


def targets(result: Result, where: int | str = 1) -> Chart:
    if isinstance(where, str):
        raise InputError("Targets are those of a hotspot. Give its number, with --peak.")
    return targets_chart(result, gene_plots(result), where)
