"""The report of `explain`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from distperm.comparison.figures import gene_panels, sample_panels
from distperm.comparison.methods import describe_preparation, describe_test
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.comparison.sections import FIGURES, MOST_LISTED, comparison_sections
from distperm.report.page import Report, Section
from distperm.report.style import BLUE, GREY, RED
from distperm.report.words import p_text


def _genes(result: Result, genes: Sequence[str] | None = None, statistic: str | None = None) -> Figure:
    """The values behind the top genes."""

    def draw(axes: list[Any], rows: pd.Series, expression: np.ndarray) -> None:
        explanatory, labels = (result.matrix(name, rows).to_numpy() for name in ("explanatory", "labels"))
        for panel, x, y, label in zip(axes, explanatory, expression, labels, strict=True):
            for group, colour, name in ((-1, GREY, "neither"), (0, BLUE, "group 0"), (1, RED, "group 1")):
                if (shown := (label == group) & ~np.isnan(x)).any():
                    panel.scatter(x[shown], y[shown], s=12, color=colour, alpha=0.75, linewidths=0, label=name)

    return gene_panels(result, genes, statistic, draw, "Explanatory value")


def _samples(result: Result) -> Figure:
    """Each sample's values (median, quartiles, 1% to 99%) and its share of the marks. A broken sample stands apart."""
    return sample_panels(result, ["expression", *["explanatory"] * (not result.run["options"]["by_column"])], "labels")


def _regions(result: Result) -> Section:
    regions = result.tables["regions"]
    caption = f"Runs of three or more neighbouring genes at q < {HIT_Q}: {len(regions):,}, all in regions.tsv."
    shown = regions.head(MOST_LISTED)
    listed = [names if len(names) < 60 else names[:60].rpartition(",")[0] + ", …" for names in shown["genes"]]
    return Section(
        "Regions",
        caption,
        table=shown.assign(log10_p=shown["log10_p"].map(p_text), genes=listed).rename(columns={"log10_p": "top p"}),
    )


def _sections(result: Result) -> list[Section]:
    return comparison_sections(result, _genes, _samples, [_regions(result)] if "regions" in result.tables else [])


def _methods(result: Result) -> list[str]:
    return [
        describe_preparation(result.run["options"], "", "Expression"),
        describe_preparation(result.run["options"], "by_", "Explanatory"),
        f"Group 1 was the {result.run['labels']['description']}.",
        *describe_test(result),
    ]


REPORT = Report({"genes": _genes, "samples": _samples, **FIGURES}, _sections, _methods)
