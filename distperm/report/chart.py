"""A figure as data. The page and Matplotlib each draw it, so an analysis prepares it once.

Every text is shown as typed, and a line break is a newline. Sizes are in points, and those of panels in inches.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from distperm.report.style import GREY, INK, PAGE_WIDTH, SHADE

Numbers = Any
"""A list, an array or a Series. Where a mark has several, a single number stands for all."""
Texts = Any
"""The same, of strings."""


class Link(NamedTuple):
    """The views that a click opens: an id for each item, which also heads its tip."""

    kind: str
    ids: Texts


class Scale(NamedTuple):
    """Colours for values. With `names` the values are the codes 0, 1 and so on, and the names go in the legend."""

    colours: Sequence[str]
    low: float = 0
    high: float = 1
    title: str = ""
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Mark:
    _: KW_ONLY
    colour: Texts = INK
    """One for all items or, for points, boxes and labels, one each."""
    name: str = ""
    """Its entry in the legend."""
    tips: Texts = ()
    """What the page says of each point or box under the pointer."""
    link: Link | None = None


@dataclass(frozen=True)
class Points(Mark):
    x: Numbers
    y: Numbers
    size: float = 3.5
    opacity: float = 1


@dataclass(frozen=True)
class Lines(Mark):
    """A path, which NaN breaks."""

    x: Numbers
    y: Numbers
    width: float = 1
    dashed: bool = False


@dataclass(frozen=True)
class Boxes(Mark):
    """Bars, segments or bands. With a scale, their `values` colour them. An outline keeps a thin one in sight."""

    left: Numbers
    right: Numbers
    bottom: Numbers
    top: Numbers
    outline: str = ""
    values: Numbers = None
    scale: Scale | None = None


@dataclass(frozen=True)
class Cells(Mark):
    """A heat map, with row i at y = i and column j at x = j. NaN is blank. `link` and `tips` are the columns'."""

    values: Numbers
    scale: Scale
    row_link: Link | None = None


@dataclass(frozen=True)
class Labels(Mark):
    """Texts at `side` of their places, moved by `dx` and `dy`. A leader joins each to its place."""

    x: Numbers
    y: Numbers
    texts: Texts
    side: Literal["above", "below", "left", "right", "on"] = "above"
    dx: Numbers = 0
    dy: Numbers = 0
    leader: bool = False
    upright: bool = False
    size: float = 7


@dataclass(frozen=True)
class Rule(Mark):
    """A line across the panel, at a value of one axis."""

    axis: Literal["x", "y"]
    at: Numbers
    dashed: bool = True
    _: KW_ONLY
    colour: Texts = GREY


@dataclass(frozen=True)
class Shading(Mark):
    """Stretches of x, shaded behind everything else."""

    left: Numbers
    right: Numbers
    _: KW_ONLY
    colour: Texts = SHADE


@dataclass(frozen=True)
class Axis:
    title: str = ""
    limits: tuple[float, float] | None = None
    """From the left or the bottom. By default they hold the marks, but perhaps not the labels."""
    ticks: Numbers = None
    """By default round numbers. An empty list hides the axis, but for its title."""
    labels: Texts = None
    upright: bool = False


@dataclass(frozen=True)
class Panel:
    marks: Sequence[Mark]
    x: Axis = Axis()
    y: Axis = Axis()
    title: str = ""
    height: float = 2.2
    """Without its title and axes."""


@dataclass(frozen=True)
class Chart:
    """Panels in a grid. In one column they line up, and on the page those with the same x limits zoom together."""

    title: str
    caption: str
    panels: Sequence[Panel]
    columns: int = 1
    width: float = PAGE_WIDTH

    def legend(self) -> dict[str, str]:
        """Give the colour of each named mark and code."""
        entries: dict[str, str] = {}
        for mark in (mark for panel in self.panels for mark in panel.marks):
            scale = getattr(mark, "scale", None)
            entries |= dict(zip(scale.names, scale.colours, strict=False)) if scale else {mark.name: mark.colour}
        return {name: colour for name, colour in entries.items() if name}


def segments(x0: Numbers, y0: Numbers, x1: Numbers, y1: Numbers, **style: Any) -> Lines:
    """Give separate straight lines as one mark."""
    x0, y0, x1, y1, gap = np.broadcast_arrays(*(np.atleast_1d(each).astype(float) for each in (x0, y0, x1, y1, np.nan)))
    return Lines(np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel(), **style)
