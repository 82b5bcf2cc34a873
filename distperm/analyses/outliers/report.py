"""The report of `outliers`."""

import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from distperm.analyses.outliers.options import FEWEST_CASES
from distperm.comparison.figures import gene_panels, sample_panels
from distperm.comparison.methods import describe_preparation, describe_test
from distperm.comparison.result import Result
from distperm.comparison.sections import FIGURES, MOST_LISTED, comparison_sections
from distperm.errors import examples
from distperm.report.page import Report, Section
from distperm.report.style import BLUE, GREY, RED

_NAMED = 8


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


def samples_figure(result: Result) -> Figure:
    """Each sample's values (median, quartiles, 1% to 99%) and its share of the marks. A broken sample stands apart."""
    return sample_panels(result, ["expression"], "calls")


def _carriers(result: Result) -> list[Section]:
    calls = result.tables.get("calls")  # Release 0.1.0 wrote none.
    if calls is None:
        return []
    hits = result.ranked().head(MOST_LISTED)
    beyond = calls[calls["beyond_controls"] & (calls["statistic"] == result.statistics[0])]
    named = beyond[beyond["row"].isin(hits["row"])].groupby("row")["sample"].agg(lambda ids: examples(ids, _NAMED))
    table = hits.assign(cases=hits["row"].map(named)).dropna(subset="cases")
    shown = [name for name in ("gene", "symbol", "n_outliers", "n_beyond_controls", "cases") if name in table]
    caption = "The top hits' outliers that lie past every control, the furthest first. The full table is calls.tsv."
    return [Section("Who carries which gene", caption, table=table[shown])] if len(table) else []


def _rare_outliers(result: Result) -> Section:
    options, cases = result.run["options"], result.run["counts"]["cases"]
    where = shlex.quote(f"{options['group']}={options['case']}")
    remedy = (
        f"To find such genes, run outliers on the cases alone, with --where {where} in place of --group and --case."
    )
    if cases < FEWEST_CASES:
        remedy = f"A run with no --group finds such genes, but takes {FEWEST_CASES} cases, and there are {cases:,}."
    return Section("Rare outliers", f"A test against controls can miss a gene that is extreme in a few cases. {remedy}")


def _sections(result: Result) -> list[Section]:
    return comparison_sections(result, _genes, samples_figure, [*_carriers(result), _rare_outliers(result)])


def _methods(result: Result) -> list[str]:
    counts = result.run["counts"]
    return [
        describe_preparation(result.run["options"], "", "Expression"),
        f"{counts['cases']:,} cases were compared with {counts['controls']:,} controls.",
        *describe_test(result),
    ]


REPORT = Report({"genes": _genes, "samples": samples_figure, **FIGURES}, _sections, _methods)
