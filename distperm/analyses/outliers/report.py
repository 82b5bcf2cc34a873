"""The report of `outliers`."""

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


def _genes(result: Result, genes: Sequence[str] | None = None, statistic: str | None = None) -> Figure:
    """The values behind the top genes."""

    def draw(axes: list[Any], rows: pd.Series, expression: np.ndarray) -> None:
        calls, is_case = result.matrix("calls", rows, statistic).to_numpy(), result.array("is_case")[:]
        for panel, values, called in zip(axes, expression, calls, strict=True):
            _sorted_bars(panel, values, is_case, called)

    x_label = "Samples, sorted within each group; bars start at the controls' median"
    return gene_panels(result, genes, statistic, draw, x_label)


def _sorted_bars(panel: Any, values: np.ndarray, is_case: np.ndarray, called: np.ndarray) -> None:
    order = np.lexsort((values, is_case))
    order = order[~np.isnan(values[order])]
    controls = values[order][~is_case[order]]
    x, base = (
        np.arange(len(order)) + is_case[order] * max(len(order) / 30, 1),
        np.median(controls) if len(controls) else 0,
    )
    for kind, colour, name in (
        (~is_case, GREY, "control"),
        (is_case & ~called, BLUE, "case"),
        (called, RED, "outlier"),
    ):
        panel.vlines(
            x[kind[order]],
            base,
            values[order][kind[order]],
            color=colour,
            linewidth=np.clip(130 / max(len(order), 1), 0.5, 8),
            label=name,
        )
    panel.set_xticks([])


def _samples(result: Result) -> Figure:
    """Each sample's values (median, quartiles, 1% to 99%) and its share of the marks. A broken sample stands apart."""
    return sample_panels(result, ["expression"], "calls")


def _rare_outliers(result: Result) -> Section:
    ranked, cases = result.ranked(), result.run["counts"]["cases"]
    count, gap = (result.array(name)[:][ranked["row"]] for name in ("n_extreme", "extreme_gap"))
    table = ranked.assign(**{"extreme cases": count, "past the controls by": gap})
    table = table[(count > 0) & (count <= max(cases / 5, 1)) & (table["q_value"] >= HIT_Q)]
    table = table.sort_values("past the controls by", key=abs, ascending=False, kind="stable")
    caption = (
        f"A description, not a test. In {len(table):,} genes that are not hits, at most a fifth of the cases lie past "
        "every control and six robust SDs from the median. "
        "So few cases cannot be told from chance, and may be artefacts."
    )
    shown = [name for name in ("gene", "symbol", "extreme cases", "past the controls by", "p_value") if name in table]
    return Section("Rare and extreme outliers", caption, table=table[shown].head(MOST_LISTED))


def _sections(result: Result) -> list[Section]:
    return comparison_sections(result, _genes, _samples, [_rare_outliers(result)])


def _methods(result: Result) -> list[str]:
    counts = result.run["counts"]
    return [
        describe_preparation(result.run["options"], "", "Expression"),
        f"{counts['cases']:,} cases were compared with {counts['controls']:,} controls.",
        *describe_test(result),
    ]


REPORT = Report({"genes": _genes, "samples": _samples, **FIGURES}, _sections, _methods)
