"""The report of `outliers` with no controls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from distperm.analyses.outliers.report import samples_figure
from distperm.comparison.figures import gene_panels, genome
from distperm.comparison.methods import describe_preparation
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.comparison.sections import comparison_sections
from distperm.report.page import Report, Section, table_section
from distperm.report.style import GREY, RED, as_typed

_NAMED, _MOST_SHOWN_CALLS = 5, 20_000


def _genes(result: Result, genes: Sequence[str] | None = None, statistic: str | None = None) -> Figure:
    """The values behind the top genes. Calls are red, and the furthest are named."""

    def draw(axes: list[Any], rows: pd.Series, expression: np.ndarray) -> None:
        calls = result.tables["calls"]
        for panel, row, values in zip(axes, rows, expression, strict=True):
            ordered = pd.Series(values, result.samples).dropna().sort_values(kind="stable")
            _sorted_points(panel, ordered, calls[calls["row"] == row])

    return gene_panels(result, genes, statistic, draw, "Cases, sorted by their value")


def _sorted_points(panel: Any, ordered: pd.Series, calls: pd.DataFrame) -> None:
    panel.scatter(np.arange(len(ordered)), ordered, s=8, color=GREY, linewidths=0)
    calls = calls.assign(x=ordered.index.get_indexer(calls["sample"]))
    panel.scatter(calls["x"], calls["value"], s=16, color=RED, linewidths=0)
    named = calls.sort_values("z", key=abs, ascending=False, kind="stable").head(_NAMED)
    for direction, own in named.groupby("direction"):
        is_high = direction == "greater"
        # The sorted values leave the upper left and the lower right corners empty.
        for line, call in enumerate(own.sort_values("x", ascending=not is_high).to_dict("records")):
            panel.annotate(
                as_typed(call["sample"]),
                (call["x"], call["value"]),
                (0.75, 0.95 - 0.08 * line) if is_high else (0.25, 0.05 + 0.08 * line),
                textcoords="axes fraction",
                ha="right" if is_high else "left",
                va="center",
                color=RED,
                fontsize=7,
                arrowprops={"arrowstyle": "-", "color": RED, "linewidth": 0.4, "relpos": (float(is_high), 0.5)},
            )
    panel.set_xticks([])


def _carriers(result: Result) -> list[Section]:
    calls, caption = result.tables["calls"], "Search for a gene or a sample. The full table is calls.tsv."
    if len(calls) > _MOST_SHOWN_CALLS:
        caption += f" Only the first {_MOST_SHOWN_CALLS:,} of its {len(calls):,} rows are here."
    shown = calls.head(_MOST_SHOWN_CALLS).drop(columns=["row", "statistic"])
    return [table_section("Who carries which gene", shown, caption)] if len(calls) else []


def _sections(result: Result) -> list[Section]:
    return comparison_sections(result, _genes, samples_figure, _carriers(result), are_p_values_uniform=False)


def _methods(result: Result) -> list[str]:
    options, counts = result.run["options"], result.run["counts"]
    known = ", ".join(filter(None, [options["strata"], *options["covariates"]]))
    return [
        describe_preparation(options, "", "Expression"),
        f"Outliers were sought in {counts['cases']:,} cases, with no controls (alternative: {options['alternative']}).",
        f"Each gene was regressed robustly on {counts['patterns']} patterns: {known and f'those of {known}, and '}the "
        f"top sample eigenvectors of {counts['panel']:,} expressed genes. Residuals were divided by a moderated robust "
        "SD, and shrunk in noisy samples.",
        "Each value's p came from an exponential tail, fitted among genes of like expression, and genes were ranked "
        "by Simes' combination of their values' p.",
        f"Values were called by the step-up procedure (Benjamini and Hochberg 1995) at {HIT_Q}, over all values in "
        "each direction. These are no permutation p-values, and heavy-tailed noise can be called, so no false "
        "discovery rate is guaranteed.",
    ]


REPORT = Report({"genes": _genes, "samples": samples_figure, "genome": genome}, _sections, _methods)
