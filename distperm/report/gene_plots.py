"""The plots of single genes, declared for all genes at once so that the page can draw any of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from distperm.report.chart import Axis, Chart, Labels, Lines, Link, Mark, Panel, Points
from distperm.report.labels import named_points, padded
from distperm.report.style import PAGE_WIDTH, shortened

_MOST_ACROSS, _MOST_NAMED = 4, 5


class Group(NamedTuple):
    name: str
    colour: str
    is_listed: bool = False
    """Whether a gene's view lists its members."""
    is_named: bool = False
    """Whether a figure names the furthest of them."""


class Scatter(NamedTuple):
    """Arrays of genes by samples."""

    x: np.ndarray
    group: np.ndarray
    """Indices into the panel's groups."""
    trend: np.ndarray | None = None
    """(genes, 4): a line's two x, then its two y. NaN for a gene with none."""


@dataclass(frozen=True)
class GenePanel:
    """Expression against one thing. Its functions take the genes' rows in the input."""

    axis: Axis
    """With no ticks, x is only an order. With some, it is whole numbers, and the samples are spread around them."""
    groups: Sequence[Group]
    read: Callable[[np.ndarray, np.ndarray], Scatter]
    """It is also given the genes' expression."""
    describe: Callable[[np.ndarray], Sequence[str]]
    """Gives a few words on each gene's test."""

    def spread(self, samples: int) -> np.ndarray:
        is_discrete = self.axis.ticks is not None and len(self.axis.ticks) > 0
        return np.random.default_rng(0).uniform(-0.2, 0.2, samples) * is_discrete


@dataclass(frozen=True)
class GenePlots:
    genes: pd.DataFrame
    """`row`, `gene` and `name`, best first."""
    samples: Sequence[str]
    expression: Callable[[np.ndarray], np.ndarray]
    y_title: str
    panels: Sequence[GenePanel]
    caption: str

    @property
    def point_size(self) -> float:
        return float(np.clip(45 / np.sqrt(len(self.samples)), 1.5, 4.5))

    def chart(self, rows: Sequence[int], title: str) -> Chart:
        """Draw these genes, each in all the panels."""
        chosen, count = np.asarray(rows, int), len(rows) * len(self.panels)
        expression, names = self.expression(chosen), self.genes.set_index("row")["name"].loc[chosen]
        columns = len(self.panels) if len(self.panels) > 2 else min(count, _MOST_ACROSS)
        width = min(PAGE_WIDTH, 3.5 * columns)
        size = width / columns - 0.55, 1.5 if columns > 3 else 2.2
        read = [(panel, panel.read(chosen, expression), panel.describe(chosen)) for panel in self.panels]
        panels = [
            Panel(
                self._marks(panel, scatter, at, expression[at], size),
                panel.axis,
                Axis(self.y_title, padded(expression[at])),
                f"{shortened(name)}\n{words[at]}",
                size[1],
            )
            for at, name in enumerate(names)
            for panel, scatter, words in read
        ]
        return Chart(title, self.caption, panels, columns, width)

    def _marks(
        self, panel: GenePanel, scatter: Scatter, at: int, y: np.ndarray, size: tuple[float, float]
    ) -> list[Mark]:
        x, ids = scatter.x[at] + panel.spread(len(y)), np.asarray(self.samples, object)
        marks: list[Mark] = [] if scatter.trend is None else [Lines(scatter.trend[at, :2], scatter.trend[at, 2:])]
        labels: list[Labels] = []
        for code, group in enumerate(panel.groups):
            own = np.flatnonzero((scatter.group[at] == code) & ~np.isnan(x + y))
            if not len(own):
                continue
            link = Link("patient", ids[own])
            marks.append(Points(x[own], y[own], self.point_size, 0.8, colour=group.colour, name=group.name, link=link))
            if group.is_named:
                far = own[np.argsort(-abs(y[own] - np.nanmedian(y)), kind="stable")[:_MOST_NAMED]]
                limits = panel.axis.limits or padded(x), padded(y)
                labels.append(
                    named_points(x[far], y[far], Link("patient", ids[far]), limits, size, 6, group.colour, (x, y))
                )
        return [*marks, *labels]


def in_order(expression: np.ndarray, first: np.ndarray | None = None) -> np.ndarray:
    """Give each sample's place when a gene's values are sorted, with the samples marked `first` apart on the left."""
    later = np.zeros(expression.shape[1], bool) if first is None else ~first
    order = np.lexsort((expression, np.broadcast_to(later, expression.shape)))
    return np.asarray(order.argsort() + later * (len(later) // 25 + 1), float)


def trend_lines(x: np.ndarray, y: np.ndarray, slopes: np.ndarray | None = None) -> np.ndarray:
    """Give each row's line through its means, with these slopes or else by least squares."""
    usable = ~np.isnan(x + y)
    x = np.where(usable, x, np.nan)
    ends = np.column_stack([np.fmin.reduce(x, axis=1), np.fmax.reduce(x, axis=1)])
    with np.errstate(invalid="ignore", divide="ignore"):
        x_mean, y_mean = ((each.sum(axis=1, where=usable) / usable.sum(axis=1))[:, None] for each in (x, y))
        if slopes is None:
            slopes = np.nansum((x - x_mean) * y, axis=1) / np.nansum((x - x_mean) ** 2, axis=1)
    return np.hstack([ends, y_mean + slopes[:, None] * (ends - x_mean)])
