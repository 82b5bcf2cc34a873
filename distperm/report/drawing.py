"""Drawing a chart with Matplotlib, at a journal's sizes."""

import io
import threading
from functools import singledispatch
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from distperm.report.chart import Axis, Boxes, Cells, Chart, Labels, Lines, Mark, Points, Rule, Scale, Shading
from distperm.report.style import GREY, INK

_DASHES = (0, (4, 3))
_MOST_VECTOR_POINTS = 5_000
_SIDES = {
    "above": (0, 1, "center", "bottom"),
    "below": (0, -1, "center", "top"),
    "left": (-1, 0, "right", "center"),
    "right": (1, 0, "left", "center"),
    "on": (0, 0, "center", "center"),
}
_saving = threading.Lock()
"""Matplotlib's settings are global."""


def as_typed(text: Any) -> str:
    """Keep Matplotlib from reading a user's text as mathematics."""
    return "".join(each if each.isprintable() or each == "\n" else " " for each in str(text)).replace("$", r"\$")


def _colours(mark: Mark) -> Any:
    return mark.colour if isinstance(mark.colour, str) else list(mark.colour)


def _floats(*values: Any) -> tuple[np.ndarray, ...]:
    return np.broadcast_arrays(*(np.atleast_1d(np.asarray(each, float)) for each in values))


def _mapping(scale: Scale) -> dict[str, Any]:
    if scale.names:
        return {"cmap": ListedColormap(list(scale.colours)), "norm": Normalize(-0.5, len(scale.colours) - 0.5)}
    return {"cmap": LinearSegmentedColormap.from_list("", scale.colours), "norm": Normalize(scale.low, scale.high)}


def _colour_bar(axes: Any, drawn: Any, scale: Scale) -> None:
    if scale.title:
        bar = axes.figure.colorbar(drawn, cax=axes.inset_axes((1.015, 0.15, 0.015, 0.7)))
        bar.set_label(as_typed(scale.title), fontsize=7)
        bar.ax.tick_params(labelsize=6, length=2)
        bar.outline.set_linewidth(0.4)


@singledispatch
def _add(mark: Mark, axes: Any) -> None:
    raise NotImplementedError


@_add.register
def _points(mark: Points, axes: Any) -> None:
    x, y = _floats(mark.x, mark.y)
    is_crowd = len(x) > _MOST_VECTOR_POINTS
    axes.scatter(x, y, mark.size**2, _colours(mark), alpha=mark.opacity, linewidths=0, rasterized=is_crowd)


@_add.register
def _lines(mark: Lines, axes: Any) -> None:
    style = {"linestyle": _DASHES if mark.dashed else "-", "solid_capstyle": "butt", "zorder": 1}
    axes.plot(*_floats(mark.x, mark.y), color=mark.colour, linewidth=mark.width, **style)


@_add.register
def _boxes(mark: Boxes, axes: Any) -> None:
    left, right, bottom, top = _floats(mark.left, mark.right, mark.bottom, mark.top)
    corners = np.array([(left, bottom), (left, top), (right, top), (right, bottom)]).transpose(2, 0, 1)
    fill = {"array": np.asarray(mark.values, float), **_mapping(mark.scale)} if mark.scale else {"fc": _colours(mark)}
    boxes = PolyCollection(list(corners), edgecolors=mark.outline or "none", linewidths=0.4, **fill)
    axes.add_collection(boxes)
    axes.autoscale_view()
    if mark.scale:
        _colour_bar(axes, boxes, mark.scale)


@_add.register
def _cells(mark: Cells, axes: Any) -> None:
    style = {"aspect": "auto", "interpolation": "nearest", "origin": "lower", **_mapping(mark.scale)}
    _colour_bar(axes, axes.imshow(np.asarray(mark.values, float), **style), mark.scale)


@_add.register
def _labels(mark: Labels, axes: Any) -> None:
    across, up, ha, va = _SIDES[mark.side]
    style = {"textcoords": "offset points", "ha": ha, "va": va, "fontsize": mark.size, "rotation": 90 * mark.upright}
    if mark.leader:
        style["arrowprops"] = {"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "shrinkA": 0, "shrinkB": 1}
    x, y, dx, dy, _ = _floats(mark.x, mark.y, mark.dx, mark.dy, np.zeros(len(mark.texts)))
    for at, (text, colour) in enumerate(zip(mark.texts, np.broadcast_to(mark.colour, len(x)), strict=True)):
        axes.annotate(as_typed(text), (x[at], y[at]), (dx[at] + 2 * across, dy[at] + 2 * up), color=colour, **style)


@_add.register
def _rule(mark: Rule, axes: Any) -> None:
    for at in np.atleast_1d(mark.at):
        line = axes.axvline if mark.axis == "x" else axes.axhline
        line(at, color=mark.colour, linewidth=0.6, linestyle=_DASHES if mark.dashed else "-", zorder=1)


@_add.register
def _shading(mark: Shading, axes: Any) -> None:
    for left, right in zip(*_floats(mark.left, mark.right), strict=True):
        axes.axvspan(left, right, color=mark.colour, linewidth=0, zorder=0)


def _set_axis(axes: Any, name: str, axis: Axis) -> None:
    drawn = getattr(axes, f"{name}axis")
    drawn.set_label_text(as_typed(axis.title), fontsize=8, color=INK)
    drawn.set_tick_params(labelsize=7, length=2.5, width=0.6, labelrotation=90 * axis.upright)
    if axis.ticks is None:
        drawn.get_major_formatter().set_useOffset(False)
        drawn.get_offset_text().set_fontsize(7)
    else:
        drawn.set_ticks(list(axis.ticks), None if axis.labels is None else list(map(as_typed, axis.labels)))
    spine = axes.spines["bottom" if name == "x" else "left"]
    spine.set(visible=axis.ticks is None or len(axis.ticks) > 0, linewidth=0.6)
    if axis.limits:
        getattr(axes, f"set_{name}lim")(axis.limits)


def draw(chart: Chart) -> Figure:
    columns, legend = min(chart.columns, len(chart.panels)), chart.legend()
    rows = [chart.panels[first : first + columns] for first in range(0, len(chart.panels), columns)]
    heights = [max(panel.height for panel in row) for row in rows]
    around = sum(
        0.1 + 0.15 * (bool(panel.x.title) + bool(panel.title) * len(panel.title.splitlines())) + 0.6 * panel.x.upright
        for panel, *_ in rows
    )
    figure = Figure(figsize=(chart.width, sum(heights) + around + 0.3 + 0.2 * bool(legend)), layout="constrained")
    grid = figure.add_gridspec(len(rows), columns, height_ratios=heights)
    for index, panel in enumerate(chart.panels):
        axes = figure.add_subplot(grid[divmod(index, columns)])
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(as_typed(panel.title), fontsize=8, color=INK)
        for mark in panel.marks:
            _add(mark, axes)
        _set_axis(axes, "x", panel.x)
        _set_axis(axes, "y", panel.y)
    if legend:
        # A label that starts with an underscore would be left out.
        keys = [Patch(color=colour, label=f" {as_typed(name)}") for name, colour in legend.items()]
        across = max(int(chart.width / (0.45 + 0.055 * max(map(len, legend)))), 1)
        style = {"fontsize": 7, "frameon": False, "handlelength": 0.8, "handletextpad": 0.2, "columnspacing": 1.2}
        figure.legend(handles=keys, loc="outside upper right", ncols=across, **style)
    return figure


def to_bytes(figure: Figure, kind: str, dpi: int = 600) -> bytes:
    """Save as `pdf`, `svg` or `png`, with text that an editor can change, and the same bytes each time."""
    content, undated = io.BytesIO(), {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    with _saving, matplotlib.rc_context({"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "distperm"}):
        figure.savefig(content, format=kind, dpi=dpi, metadata=undated.get(kind))
    return content.getvalue()
