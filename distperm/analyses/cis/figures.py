"""The figures of genes against their causes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from distperm.analyses.cis.catalog import JOINT
from distperm.analyses.cis.peak_views import first_candidates
from distperm.comparison.figures import chosen_genes, verdict
from distperm.comparison.regions import HIT_Q, gene_names
from distperm.comparison.result import Result
from distperm.errors import InputError
from distperm.report.style import BLUE, GREY, INK, RED, as_typed, new_figure

_MOST_LEVELS, _MOST_CANDIDATES, _MOST_WITH_SEVERAL = 7, 8, 4
_LABELS = {"methylation": "Methylation", "mutations": "Mutations", "by": "Explanatory value"}


def _axis_label(result: Result, cause: str) -> str:
    if cause == "copy_number":
        return "Copy number (calls)" if result.run["copy_number_scale"] == "calls" else "Copy number (log2)"
    return _LABELS[cause]


def _draw(panel: Any, x: np.ndarray, y: np.ndarray, test: Mapping[Any, Any]) -> None:
    usable = ~np.isnan(x + y)
    x, y, levels = x[usable], y[usable], np.unique(x[usable])
    is_hit, shown = test["q_value"] < HIT_Q, x
    if 0 < len(levels) <= _MOST_LEVELS and (levels % 1 == 0).all():
        shown = x + np.random.default_rng(0).uniform(-0.18, 0.18, len(x))
        panel.hlines([np.median(y[x == level]) for level in levels], levels - 0.3, levels + 0.3, INK, linewidth=1.2)
        is_indicator = test["cause"] == "mutations" and set(levels) <= {0, 1}
        panel.set_xticks(*(([0, 1], ["wild type", "mutated"]) if is_indicator else (levels,)))
        panel.set_xlim(levels[0] - 0.5, max(levels[-1], is_indicator) + 0.5)
    elif is_hit:
        ends = levels[[0, -1]]
        panel.plot(ends, y.mean() + test["slope"] * (ends - x.mean()), color=INK, linewidth=1, scaley=False)
    colour = RED if is_hit else BLUE if test["status"] == "ok" else GREY
    panel.scatter(shown, y, s=12 if len(x) < 500 else 4, color=colour, alpha=0.7, linewidths=0)
    if not len(x):
        panel.set(xticks=[], yticks=[])
        panel.text(0.5, 0.5, "no values", color=GREY, ha="center", transform=panel.transAxes)


def genes(result: Result, genes: Sequence[str] | None = None, cause: str | None = None) -> Figure:
    """Each point is a sample, red where q < 0.05. Lines show the fitted slope, or the medians of groups."""
    chosen = chosen_genes(result, genes, cause)
    if chosen.empty:
        raise InputError(f"No gene was tested for {cause or result.layers[0]}. Name some with `genes`.")
    every = cause == JOINT or (cause is None and genes is not None)
    causes = list(result.run["alternatives"]) if every else [cause or result.layers[0]]
    return _against_causes(result, _moved_by_several(result) if genes is None and every else chosen, causes)


def _moved_by_several(result: Result) -> pd.DataFrame:
    """Give the genes whose second cause is the surest. The top of the joint list mostly repeats the first cause's."""
    tests = result.genes[(result.genes["status"] == "ok") & (result.genes["cause"] != JOINT)].sort_values("log10_p")
    seconds = tests[tests.groupby("row").cumcount() == 1]
    return (seconds if len(seconds) else tests).head(_MOST_WITH_SEVERAL)


def candidates(result: Result) -> Figure:
    """The first candidate of each of the strongest peaks, against its copy number."""
    if (chosen := first_candidates(result)).empty:
        raise InputError(f"No peak has p < {HIT_Q} and a gene that follows its copy number.")
    return _against_causes(result, chosen.head(_MOST_CANDIDATES), ["copy_number"])


def _against_causes(result: Result, chosen: pd.DataFrame, causes: list[str]) -> Figure:
    count = len(chosen) * len(causes)
    size = (2.55, 2.4) if count > 3 else (3.4, 3.0) if count > 1 else (4.5, 3.4)
    figure, axes = new_figure(count, columns=len(causes) if len(causes) > 2 else 4, size=size)
    expression = result.matrix("expression", chosen["row"]).to_numpy()
    tested = result.genes.loc[(result.genes["status"] == "ok") & (result.genes["cause"] != JOINT), "row"]
    is_partial = chosen["row"].isin(tested[tested.duplicated()]) | bool(result.run["options"]["covariates"])
    for index, name in enumerate(causes):
        tests = result.rows_of(name).set_index("row").loc[chosen["row"]].to_dict("records")
        values, panels = result.matrix(name, chosen["row"]).to_numpy(), axes[index :: len(causes)]
        each = zip(panels, gene_names(chosen), values, expression, tests, is_partial, strict=True)
        for panel, gene, x, y, test, partial in each:
            _draw(panel, x, y, test)
            score = f"{'partial ' * partial}r {test['score']:.2f}, " if test["status"] == "ok" else ""
            panel.set_title(f"{as_typed(gene)}\n{score}{verdict(test)}", fontsize=9)
            panel.set_xlabel(_axis_label(result, name), fontsize=9)
    figure.supylabel("Expression", fontsize=10)
    return figure
