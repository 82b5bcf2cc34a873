"""The figures of a mixture: the cases on their components, and the markers by case."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from distperm.analyses.subtypes.strips import class_colours, draw_strips, name_cases
from distperm.errors import InputError
from distperm.report.style import GREY, as_typed, new_figure
from distperm.runs.result import BaseResult

_MOST_PANELS, _MOST_ROWS = 3, 60


def components(result: BaseResult) -> Figure:
    """Each point is a case, on the principal components. Distinct classes have thin ground between them."""
    if "scores" not in result.tables:
        raise InputError("No mixture was fitted, so there are no components to draw.")
    scores, subtypes, colours = result.tables["scores"], result.tables["samples"]["subtype"], class_colours(result)
    used = len(result.run["classifier"]["mixture"]["covariance"]) if colours else scores.shape[1]
    shown = min(max(used, 2), scores.shape[1], 2 * _MOST_PANELS)
    pairs = [(min(second, shown - 1) - 1, min(second, shown - 1)) for second in range(1, shown + 1, 2)]
    groups = [
        (f"{c['subtype']}: {c['size']:,} cases, {'distinct' if c['distinct'] else 'part of a continuum'}", c["subtype"])
        for c in result.run["classes"]
    ] or [("No groups", "")]
    figure, panels = new_figure(len(pairs), size=(6.5 if len(pairs) == 1 else 10.2 / len(pairs), 3.8))
    for panel, (x, y) in zip(panels, pairs, strict=True):
        for label, name in groups:
            own, style = scores[subtypes.fillna("") == name], {"color": colours.get(name, GREY), "label": label}
            if shown == 1:
                panel.hist(own["PC1"], np.linspace(scores["PC1"].min(), scores["PC1"].max(), 31), alpha=0.8, **style)
            else:
                panel.scatter(own.iloc[:, x], own.iloc[:, y], np.clip(2500 / len(scores), 3, 28), linewidths=0, **style)
        panel.set(xlabel=f"Component {max(x, 0) + 1}", ylabel=f"Component {y + 1}" if y else "Cases")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", fontsize=8, frameon=False)
    return figure


def markers(result: BaseResult) -> Figure:
    """Each class's strongest markers. Within a class, the surest members come first, and less sure ones are pale."""
    if "markers" not in result.arrays:
        raise InputError("This result has no marker genes of a mixture to draw.")
    samples, colours = result.tables["samples"], class_colours(result)
    genes = result.tables["signatures"].groupby("subtype", sort=False).head(min(_MOST_ROWS // len(colours), 15))
    numbers = samples["subtype"].map({name: k for k, name in enumerate(colours)}).fillna(len(colours)).to_numpy(int)
    order = np.lexsort((-samples.filter(like="membership_").max(axis=1).round(3), numbers))

    strips = 1 + result.tables["sheet"].shape[1]
    figure = Figure(figsize=(10.2, 1.8 + 0.2 * strips + 0.125 * len(genes)), layout="constrained")
    top, image = figure.subplots(2, sharex=True, height_ratios=[1.6 * strips, len(genes)])
    draw_strips(figure, top, result, order)
    style: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", "cmap": "RdBu_r", "vmin": -2.5, "vmax": 2.5}
    drawn = image.imshow(result.array("markers")[:][genes.index][:, order], **style)
    figure.colorbar(drawn, ax=image, shrink=0.5, pad=0.01, label="Standard deviations from the mean")
    symbols = genes.get("symbol", genes["gene"]).fillna("")
    image.set_yticks(range(len(genes)), map(as_typed, symbols.where(symbols != "", genes["gene"])))
    for label, name in zip(image.get_yticklabels(), genes["subtype"], strict=True):
        label.set_color(to_rgb(colours[name]))
    for k, name in enumerate(colours):
        first, stop = np.searchsorted(numbers[order], (k, k + 1)) - 0.5
        top.text((first + stop) / 2, -0.7, name, ha="center", va="bottom", color=colours[name], weight="bold")
        image.axvline(stop, color="white", linewidth=1.5)
    for row in np.flatnonzero(~genes["subtype"].duplicated())[1:]:
        image.axhline(row - 0.5, color="white", linewidth=1.5)
    name_cases(image, result, order)
    return figure
