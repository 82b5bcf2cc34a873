"""The figure of the tree over the calls."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from distperm.analyses.subtypes.strips import class_colours, draw_strips, name_cases
from distperm.errors import InputError
from distperm.report.style import GREY, INK
from distperm.runs.result import BaseResult
from distperm.stats.clustering.tree import members

_LABELLED_NODES = 14


def _draw_branches(panel: Any, subtrees: pd.DataFrame, order: list[int], colours: dict[int, str]) -> None:
    """A node stands at the number of genes that its cases share, so the root is at the top."""
    n = len(order)
    x = np.r_[np.argsort(order), np.zeros(n - 1)]
    y = np.r_[np.full(n, 1.15 * max(subtrees["shared"].max(), 1)), subtrees["shared"]]
    lines, tints = [], []
    for row, (left, right) in enumerate(subtrees[["left", "right"]].to_numpy()):
        x[n + row] = (x[left] + x[right]) / 2
        lines.append([(x[left], y[left]), (x[left], y[n + row]), (x[right], y[n + row]), (x[right], y[right])])
        tints.append(colours.get(row, INK if y[n + row] else GREY))
    panel.add_collection(LineCollection(lines, colors=tints, linewidths=1 if n < 150 else 0.5))
    notable = subtrees[(subtrees["shared"] > 0) & ((subtrees["support"] >= 0.5) | subtrees["subtype"].notna())]
    for row, node in notable.sort_values(["subtype", "size"], ascending=False).head(_LABELLED_NODES).iterrows():
        text = f"{node['support']:.0%}" if pd.isna(node["subtype"]) else f"{node['subtype']} {node['support']:.0%}"
        style = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}
        panel.annotate(
            text, (x[n + row], y[n + row]), (0, 3), textcoords="offset points", ha="center", fontsize=7, bbox=style
        )
    panel.set(ylim=(y[0], -0.06 * y[0]), ylabel="Shared genes")
    panel.spines[["top", "right", "bottom"]].set_visible(False)


def tree(result: BaseResult) -> Figure:
    """Cases in tree order, with bootstrap support. Below are their classes (pale if assigned) and outlier calls."""
    if "calls" not in result.arrays:
        raise InputError("This result has no outlier calls, so there is no tree to draw.")
    subtrees, sheet = result.tables["subtrees"], result.tables["sheet"]
    cases = members(subtrees[["left", "right"]].to_numpy())
    order, calls = cases[-1], result.array("calls")[:]
    roots = subtrees["subtype"].dropna()
    tints = class_colours(result)
    colours = {
        row: tints[name]
        for root, name in roots.items()
        for row, own in enumerate(cases)
        if set(own) <= set(cases[root])
    }

    figure = Figure(figsize=(10.2, 7.2), layout="constrained")
    top, strips, image = figure.subplots(3, sharex=True, height_ratios=[5, 0.45 * (1 + sheet.shape[1]), 8])
    _draw_branches(top, subtrees, order, colours)

    draw_strips(figure, strips, result, order)

    pixels, first = np.where(calls[:, :, None], to_rgb("#c3cad0"), 1.0), np.full(len(calls), len(order))
    for root, name in roots.items():
        signature = calls[:, cases[root]].all(axis=1)
        pixels[np.ix_(signature, cases[root])] = to_rgb(tints[name])
        first[signature] = np.minimum(first[signature], order.index(cases[root][0]))
    centres = (calls * np.argsort(order)).sum(axis=1) / np.maximum(calls.sum(axis=1), 1)
    image.imshow(pixels[np.lexsort((centres, first))][:, order], aspect="auto", interpolation="nearest")
    image.set(ylabel=f"{len(calls):,} genes" + ", signatures in colour" * bool(len(roots)), yticks=[])
    name_cases(image, result, order)
    top.tick_params(labelsize=8, bottom=False)
    return figure
