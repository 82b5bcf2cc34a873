"""The figure of the tree over the calls."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from distperm.analyses.subtypes.strips import bottom_axis, class_colours, evenly, hidden_axis, patient_link, strips
from distperm.comparison.regions import gene_names
from distperm.errors import InputError
from distperm.report.chart import Axis, Cells, Chart, Lines, Link, Mark, Panel, Points, Scale
from distperm.report.labels import named_points
from distperm.report.style import GREY, INK, shortened
from distperm.runs.result import BaseResult

_LABELLED_NODES, _NAMED_GENES = 14, 30
_MOST_ROWS, _MOST_CELLS = 600, 1_000_000
_GOOD_SUPPORT = 0.5
_SIZE = 6.4, 2.0


class _Layout(NamedTuple):
    """Nodes are the patients, then the merges. A node's patients are `order[first : first + size]`."""

    order: np.ndarray
    first: np.ndarray
    size: np.ndarray
    children: np.ndarray

    @classmethod
    def of(cls, subtrees: pd.DataFrame) -> "_Layout":
        n, children = len(subtrees) + 1, subtrees[["left", "right"]].to_numpy()
        size, first = np.r_[np.ones(n, int), subtrees["size"]], np.zeros(2 * n - 1, int)
        for node in range(2 * n - 2, n - 1, -1):
            left, right = children[node - n]
            first[left], first[right] = first[node], first[node] + size[left]
        return cls(np.argsort(first[:n]), first, size, children)

    def span(self, merge: int) -> slice:
        node = len(self.order) + merge
        return slice(self.first[node], self.first[node] + self.size[node])


def _roots(result: BaseResult) -> dict[str, int]:
    return {name: int(merge) for merge, name in result.tables["subtrees"]["subtype"].dropna().items()}


def _nodes(subtrees: pd.DataFrame, x: np.ndarray, limits: tuple[tuple[float, float], ...]) -> list[Mark]:
    """Mark the classes and the well supported branches, and label the largest."""
    nodes = subtrees.assign(x=x)
    nodes = nodes[(nodes["shared"] > 0) & ((nodes["support"] >= _GOOD_SUPPORT) | nodes["subtype"].notna())]
    nodes = nodes.sort_values(["subtype", "size"], ascending=False)
    tips = [
        f"{node['size']:,} patients share {node['shared']:,} genes\nSupport {node['support']:.0%}, "
        f"p = {node['p_value']:.2g}"
        for node in nodes.to_dict("records")
    ]
    names = nodes["subtype"].fillna("").tolist()
    texts = [f"{name} {support:.0%}".strip() for name, support in zip(names, nodes["support"], strict=True)]
    top = nodes.head(max(_LABELLED_NODES, nodes["subtype"].count()))
    labels = named_points(top["x"], top["shared"], Link("", texts[: len(top)]), (limits[0], limits[1]), _SIZE)
    return [Points(nodes["x"], nodes["shared"], 3, tips=tips, link=Link("class", names)), replace(labels, link=None)]


def _branches(result: BaseResult, layout: _Layout) -> Panel:
    """A node stands at the number of genes that its patients share, so the root is at the top."""
    subtrees, n, colours = result.tables["subtrees"], len(layout.order), class_colours(result)
    x, y = layout.first.astype(float), np.r_[np.full(n, 1.15 * max(subtrees["shared"].max(), 1)), subtrees["shared"]]
    for node, children in enumerate(layout.children, n):
        x[node] = x[children].mean()
    tints = np.where(y > 0, INK, GREY)
    for name, merge in _roots(result).items():
        span = layout.span(merge)
        tints[(layout.first >= span.start) & (layout.first + layout.size <= span.stop)] = colours[name]
    (left, right), gap = layout.children.T, np.full(n - 1, np.nan)
    xs = np.column_stack([x[left], x[left], x[right], x[right], gap])
    ys = np.column_stack([y[left], y[n:], y[n:], y[right], gap])
    marks: list[Mark] = [
        Lines(xs[tints[n:] == tint].ravel(), ys[tints[n:] == tint].ravel(), 0.9 if n < 150 else 0.5, colour=tint)
        for tint in np.unique(tints[n:]).tolist()
    ]
    size, link = float(np.clip(300 / n, 0.5, 3)), patient_link(result, np.arange(n))
    marks.append(Points(x[:n], y[0], size, colour=tints[:n], link=link))
    limits = (-0.5, n - 0.5), (1.03 * y[0], -0.1 * y[0])
    marks += _nodes(subtrees, x[n:], limits)
    ticks = np.arange(0, y[0], max(round(y[0] / 5, -int(np.log10(max(y[0] / 5, 1)))), 1)).astype(int)
    return Panel(marks, hidden_axis(layout.order), Axis("Shared genes", limits[1], ticks), height=_SIZE[1])


def _calls(result: BaseResult, layout: _Layout, only: str | None = None) -> Panel:
    """Draw the calls, of all genes or of one signature. A signature's calls in its core have the class's colour."""
    order, roots, colours = layout.order, _roots(result), class_colours(result)
    calls, genes = result.array("calls")[:][:, order], gene_names(result.tables["selected"]).to_numpy()
    codes, first = calls.astype(np.int8), np.full(len(calls), len(order))
    for code, merge in enumerate(roots.values(), 2):
        span = layout.span(merge)
        signature = calls[:, span].all(axis=1)
        codes[signature, span], first[signature] = code, np.minimum(first[signature], span.start)
    if only:
        wanted = np.flatnonzero(calls[:, layout.span(roots[only])].all(axis=1))
        rows = wanted[:_NAMED_GENES]
    else:
        centres = np.array([np.flatnonzero(row).mean() if row.any() else 0 for row in calls])
        wanted = np.lexsort((centres, first))
        rows = evenly(wanted, min(_MOST_ROWS, _MOST_CELLS // len(order)))
    title = f"{len(rows):,} of " * (len(rows) < len(wanted)) + f"{len(wanted):,} genes"
    title += ", evenly spread" * (len(rows) < len(wanted) and not only)
    down, height = Axis(title, (len(rows) - 0.5, -0.5), []), 3.0
    if len(rows) <= _NAMED_GENES:
        down = replace(down, ticks=range(len(rows)), labels=list(map(shortened, genes[rows])))
        height = max(0.115 * len(rows), 0.6)
    scale = Scale(["#ffffff", "#b9c1c8", *map(colours.__getitem__, roots)], names=["", "outlier", *roots])
    cells = Cells(codes[rows], scale, Link("gene", genes[rows]), link=patient_link(result, order))
    return Panel([cells], bottom_axis(result, order), down, height=height)


def tree(result: BaseResult) -> Chart:
    if "calls" not in result.arrays:
        raise InputError("This result has no outlier calls, so there is no tree to draw.")
    layout = _Layout.of(result.tables["subtrees"])
    has_support = bool((result.tables["subtrees"]["support"] >= _GOOD_SUPPORT).any() or _roots(result))
    caption = (
        "Patients join at the number of outlier genes that they share. "
        + "A percentage says how often a branch comes back when the genes are resampled. " * has_support
        + "Below are "
        + "their classes (pale outside the core) and " * bool(result.run["classes"])
        + "their outlier genes"
        + ", with each signature in its class's colour" * bool(_roots(result))
    )
    return Chart(
        "The tree", f"{caption}.", [_branches(result, layout), *strips(result, layout.order), _calls(result, layout)]
    )


def signature(result: BaseResult, name: str) -> Chart:
    layout = _Layout.of(result.tables["subtrees"])
    caption = "Its first genes, and the patients in whom each is an outlier, in the order of the tree."
    return Chart("Its signature", caption, [*strips(result, layout.order), _calls(result, layout, name)])
