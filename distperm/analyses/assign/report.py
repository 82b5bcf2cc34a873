"""The report of `assign`."""

import numpy as np
from matplotlib.figure import Figure

from distperm.analyses.subtypes.strips import class_colours
from distperm.report.page import Report, Section, figure_section, table_section
from distperm.report.style import INK, new_figure
from distperm.runs.result import BaseResult


def components(result: BaseResult) -> Figure:
    """The new samples, over the model's own cases (pale). Those on another scale or with too few genes are left out."""
    cohort, scores, subtypes = result.tables["cohort"], result.tables["scores"], result.tables["samples"]["subtype"]
    figure, (panel,) = new_figure(size=(6.5, 3.8))
    # With one component, the second axis only spreads the points.
    old, new = (table.get("PC2", np.linspace(0, 1, len(table))) for table in (cohort, scores))
    for name, colour in class_colours(result).items():
        theirs, ours = cohort["subtype"].isin([name]), subtypes.isin([name])
        panel.scatter(cohort["PC1"][theirs], old[theirs], 16, colour, alpha=0.2, linewidths=0)
        panel.scatter(scores["PC1"][ours], new[ours], 30, colour, edgecolors=INK, linewidths=0.5, label=name, zorder=2)
    panel.scatter(scores["PC1"][subtypes.isna()], new[subtypes.isna()], 30, INK, marker="x", label="No class")
    panel.set(xlabel="Component 1", ylabel="Component 2")
    panel.yaxis.set_visible("PC2" in scores)
    figure.legend(loc="outside right upper", fontsize=8, frameon=False)
    return figure


def _sections(result: BaseResult) -> list[Section]:
    caption = "Memberships are the model's own probabilities, and tend to be too sure."
    return [
        figure_section("The classes", components, result),
        table_section("Samples", result.tables["samples"], caption),
    ]


def _methods(result: BaseResult) -> list[str]:
    steps = ", ".join(result.run["steps"])
    return [
        *([f"Each sample was preprocessed ({steps}) with the values fitted to the training cohort."] if steps else []),
        f"Its values in {result.run['counts']['found']:,} genes were standardised as that cohort's were, projected on "
        "its principal components by least squares, and given the most probable class of its Gaussian mixture.",
        "No class was given to a sample whose spread, residual or distance from the classes lay well beyond those of "
        "held-out training cases.",
    ]


REPORT = Report({"components": components}, _sections, _methods)
