"""The samples of a result: their spread, which of them stand apart, and who carries which gene."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from distperm.comparison.result import Result
from distperm.errors import InputError, examples
from distperm.report.chart import Axis, Boxes, Cells, Chart, Labels, Link, Mark, Panel, Points, Scale, segments
from distperm.report.content import Column, Table
from distperm.report.labels import padded
from distperm.report.paths import folder_remover
from distperm.report.style import BLUE, GREY, RED, shortened

_SAMPLED_CELLS, _SAMPLED_RUNS = 1 << 21, 8
_NAMED_SAMPLES, _MOST_UNUSUAL = 60, 3
PATIENT = Column("Patient", "The sample's id.", link="patient")


def patient_axis(ids: list[str]) -> Axis:
    """Give the axis of a figure with a column for each sample. They are named if there is room."""
    limits = -0.5, len(ids) - 0.5
    if len(ids) > _NAMED_SAMPLES:
        return Axis(f"{len(ids):,} samples", limits, [])
    return Axis("", limits, range(len(ids)), list(map(shortened, ids)), upright=True)


def _some_rows(genes: int, samples: int) -> np.ndarray:
    """Take all genes or, from a large matrix, a few evenly spread runs of them."""
    length = max(_SAMPLED_CELLS // samples // _SAMPLED_RUNS, 1)
    starts = np.linspace(0, genes - length, _SAMPLED_RUNS).astype(int)
    return np.arange(genes) if length * _SAMPLED_RUNS >= genes else (starts[:, None] + np.arange(length)).ravel()


def _quantiles(values: np.ndarray) -> np.ndarray:
    """Give each sample's 1%, 25%, 50%, 75% and 99%, without its missing values."""
    ascending = np.sort(np.ascontiguousarray(values.T))
    last = np.maximum((~np.isnan(ascending)).sum(axis=1) - 1, 0)
    places = np.outer([0.01, 0.25, 0.5, 0.75, 0.99], last)
    below, above = (ascending[np.arange(len(last)), rounded(places).astype(int)] for rounded in (np.floor, np.ceil))
    return np.asarray(below + (above - below) * (places % 1))


def _unusual(values: np.ndarray) -> list[int]:
    """List the few samples whose value is over three times the usual one, and beyond the bulk."""
    usual, bulk = np.nanquantile(np.r_[values, 0], [0.5, 0.9])
    highest = np.argsort(-np.nan_to_num(values))[:_MOST_UNUSUAL].tolist()
    return [index for index in highest if values[index] > max(3 * usual, 2 * bulk)]


def kept_suspects(result: Result) -> list[str]:
    """Give the run's notes on samples that looked broken, and were kept."""
    return [folder_remover(result.run)(note) for note in result.run["notes"] if note.endswith("Kept, as asked.")]


@dataclass(frozen=True)
class SampleChecks:
    ids: list[str]
    quantiles: dict[str, np.ndarray]
    """By the title of each matrix."""
    marks: str
    """What a sample can be marked with in a gene, such as "outlier calls"."""
    marked: np.ndarray | None
    warned: str
    """What the run has already said of broken samples."""

    @classmethod
    def of(cls, result: Result, titles: Mapping[str, str], marks: str = "") -> "SampleChecks":
        """Summarise those of these matrices that the result holds."""
        arrays = {title: result.arrays[name] for name, title in titles.items() if name in result.arrays}
        quantiles = {title: _quantiles(array[_some_rows(*array.shape)]) for title, array in arrays.items()}
        return cls(
            result.samples,
            quantiles,
            marks,
            result.array("n_marked")[:] if marks else None,
            " ".join(kept_suspects(result)),
        )

    def _shares(self) -> np.ndarray:
        assert self.marked is not None
        return np.asarray(np.where(self.marked > 0, 100 * self.marked / max(self.marked.sum(), 1), np.nan))

    def cautions(self) -> list[str]:
        sentences = [
            f"Warning: {examples(self.ids[index] for index in wide)} may be broken: its “{title}” spreads over "
            "three times as wide as in a typical sample."
            for title, spread in self.quantiles.items()
            if (wide := [at for at in _unusual(spread[-1] - spread[0]) if repr(self.ids[at]) not in self.warned])
        ]
        if self.marked is not None and (heavy := _unusual(shares := self._shares())):
            sentences.append(
                f"{examples(self.ids[index] for index in heavy)} alone {'has' if len(heavy) == 1 else 'have'} "
                f"{shares[heavy].sum():.0f}% of the {self.marks}, so the result leans on few samples."
            )
        return sentences

    def _names(self, unusual: list[int], heights: np.ndarray) -> Labels:
        ids = [self.ids[index] for index in unusual]
        side: Any = "left" if unusual and unusual[0] > len(self.ids) / 2 else "right"
        return Labels(unusual, heights[unusual], list(map(shortened, ids)), side, colour=RED, link=Link("patient", ids))

    def chart(self) -> Chart:
        x, link, panels = np.arange(len(self.ids)), Link("patient", self.ids), dict[str, tuple[list[Mark], Axis]]()
        for title, quantiles in self.quantiles.items():
            low, lower, median, upper, high = map(np.asarray, quantiles)
            marks: list[Mark] = [
                segments(x, low, x, high, colour=GREY, width=0.6),
                Boxes(x - 0.35, x + 0.35, lower, upper, colour=BLUE),
                Points(x, median, float(np.clip(250 / len(x), 1, 3)), link=link),
                self._names(_unusual(high - low), np.where(median - low > high - median, low, high)),
            ]
            panels[title] = marks, Axis(title, padded([low, high], 0.08, 0.08))
        if self.marked is not None:
            heights, tips = np.nan_to_num(self._shares()), [f"{count:,} {self.marks}" for count in self.marked]
            bars = Boxes(x - 0.35, x + 0.35, 0, heights, colour=RED, link=link, tips=tips)
            axis = Axis(f"% of the {self.marks}", padded([0, *heights], 0, 0.1))
            panels[self.marks] = [bars, self._names(_unusual(self._shares()), heights)], axis
        last = patient_axis(self.ids)
        axes = [*[Axis("", last.limits, [])] * (len(panels) - 1), last]
        caption = (
            "Each sample's median, its middle half (blue), and its 1% to 99% (grey). A broken sample stands apart."
        )
        drawn = [Panel(marks, axis, y, height=1.4) for (marks, y), axis in zip(panels.values(), axes, strict=True)]
        return Chart("The samples", caption, drawn)

    def table(self, own: Mapping[Column, object] | None = None) -> Table:
        """List the samples, with any columns of the analysis's own first."""
        values: dict[Column, object] = {PATIENT: self.ids, **(own or {})}
        if self.marked is not None:
            values[Column(self.marks.capitalize(), "Over all genes.")] = self.marked
        for title, spread in self.quantiles.items():
            values[Column(f"{title}: median", "Over the genes, or a spread of them in a large cohort.")] = spread[2]
            values[Column(f"{title}: range", "From 1% to 99% of those values.")] = spread[-1] - spread[0]
        rows = pd.DataFrame({f"{number}": column for number, column in enumerate(values.values())})
        return Table("Patients", rows, dict(zip(rows, values, strict=True)), "The samples that were used.")


def carrier_map(title: str, caption: str, codes: pd.DataFrame, scale: Scale, kind: str = "gene") -> Chart:
    """Draw things (rows) by patients. Code 0 is no event and NaN is unknown; the first row's carriers come first."""
    if codes.empty:
        raise InputError("There are no hits to draw. Name some genes.")
    ordered = codes.iloc[:, np.lexsort(-codes.fillna(-1).to_numpy()[::-1].clip(0, 1))]
    ids, names, values = ordered.columns.tolist(), list(map(str, codes.index)), ordered.to_numpy(float)
    cells = Cells(values, scale, Link(kind, names), link=Link("patient", ids))
    labels = [f"{shortened(name)} ({count})" for name, count in zip(names, (values > 0).sum(axis=1), strict=True)]
    rows = Axis("", (len(names) - 0.5, -0.5), range(len(names)), labels)
    return Chart(title, caption, [Panel([cells], patient_axis(ids), rows, height=0.115 * len(names) + 0.1)])
