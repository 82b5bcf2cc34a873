"""The figures of a mixture: the patients on their components, and the markers by patient."""

import numpy as np

from distperm.analyses.subtypes.strips import (
    bottom_axis,
    class_colours,
    class_numbers,
    evenly,
    patient_link,
    roles,
    strips,
)
from distperm.comparison.regions import gene_names
from distperm.errors import InputError
from distperm.report.chart import Axis, Boxes, Cells, Chart, Link, Mark, Panel, Points, Scale, segments
from distperm.report.labels import padded
from distperm.report.style import DIVERGING, GREY, PAGE_WIDTH, shortened
from distperm.runs.result import BaseResult

_MOST_PANELS, _MOST_ROWS, _EACH, _IN_A_VIEW = 3, 60, 15, 25
_MOST_COLUMNS, _COLUMNS_IN_A_VIEW = 2_000, 500
_SDS = Scale(DIVERGING, -2.5, 2.5, "SDs from the mean")


def point_size(count: int) -> float:
    return float(np.clip(45 / np.sqrt(count), 1.5, 5))


def _groups(result: BaseResult) -> list[tuple[np.ndarray, str, str]]:
    """Give each class's patients, its colour and its entry in the legend."""
    numbers, colours = class_numbers(result), class_colours(result)
    return [
        (
            np.flatnonzero(numbers == number),
            colours[found["subtype"]],
            f"{found['subtype']}: {found['size']:,}, {'distinct' if found['distinct'] else 'part of a continuum'}",
        )
        for number, found in enumerate(result.run["classes"])
    ] or [(np.flatnonzero(result.tables["scores"]["PC1"].notna()), GREY, "")]


def _histogram(result: BaseResult, scores: np.ndarray) -> Panel:
    """Stack a box for each patient, so that each can be clicked."""
    edges = np.linspace(np.nanmin(scores), np.nanmax(scores), 31)
    heights, marks = np.zeros(len(edges) - 1, int), list[Mark]()
    for own, colour, name in _groups(result):
        own = own[np.argsort(scores[own])]
        bins = np.searchsorted(edges[1:-1], scores[own])
        bottom = heights[bins] + np.arange(len(own)) - np.searchsorted(bins, bins)
        link = patient_link(result, own)
        marks.append(
            Boxes(edges[bins], edges[bins + 1], bottom, bottom + 1, colour, colour=colour, name=name, link=link)
        )
        heights += np.bincount(bins, minlength=len(heights))
    return Panel(marks, Axis("Component 1"), Axis("Patients", padded([0, heights.max()], 0)), height=2.6)


def components(result: BaseResult) -> Chart:
    if "scores" not in result.tables:
        raise InputError("No mixture was fitted, so there are no components to draw.")
    scores, groups = result.tables["scores"].to_numpy(), _groups(result)
    used = len(result.run["classifier"]["mixture"]["covariance"]) if result.run["classes"] else scores.shape[1]
    shown, size = min(max(used, 2), scores.shape[1], 2 * _MOST_PANELS), point_size(len(scores))
    seconds = [min(second, shown - 1) for second in range(1, shown + 1, 2)]
    panels = [
        Panel(
            [
                Points(scores[own, y - 1], scores[own, y], size, 0.85, colour=colour, name=name, link=link)
                for own, colour, name in groups
                for link in [patient_link(result, own)]
            ],
            Axis(f"Component {y}"),
            Axis(f"Component {y + 1}"),
            height=2.8 if len(seconds) < _MOST_PANELS else 2,
        )
        if y
        else _histogram(result, scores[:, 0])
        for y in seconds
    ]
    caption = (
        "The patients, on the main patterns of their expression (principal components). Like patients lie close "
        "together, and distinct classes have thin ground between them."
    )
    caption += f" These are the first {shown} of {used} components." * (shown < used)
    return Chart("The patients", caption, panels, len(panels), PAGE_WIDTH if len(panels) > 1 else 4.8)


def _heat_map(result: BaseResult, rows: np.ndarray, most_columns: int) -> list[Panel]:
    """Draw these rows of the signatures, with the patients by class, the surest first."""
    genes, numbers = result.tables["signatures"].iloc[rows], class_numbers(result)
    sureness = result.tables["samples"].filter(like="membership_").max(axis=1).round(3)
    order, names = evenly(np.lexsort((-sureness, numbers)), most_columns), gene_names(genes).tolist()
    values = result.array("markers")[:][rows][:, order].astype(float).round(2)
    between, under = np.flatnonzero(np.diff(numbers[order])) + 0.5, np.flatnonzero(~genes["subtype"].duplicated())[1:]
    marks = [
        Cells(values, _SDS, Link("gene", names), link=patient_link(result, order)),
        segments(between, -0.5, between, len(rows) - 0.5, colour="#ffffff", width=1.5),
        segments(-0.5, under - 0.5, len(order) - 0.5, under - 0.5, colour="#ffffff", width=1.5),
    ]
    labels = [f"{shortened(name)} · {role}" for name, role in zip(names, roles(genes), strict=True)]
    down = Axis("", (len(rows) - 0.5, -0.5), range(len(rows)), labels)
    return [*strips(result, order), Panel(marks, bottom_axis(result, order), down, height=max(0.115 * len(rows), 1))]


def markers(result: BaseResult) -> Chart:
    if "markers" not in result.arrays:
        raise InputError("This result has no marker genes of a mixture to draw.")
    genes, each = result.tables["signatures"], min(_MOST_ROWS // len(result.run["classes"]), _EACH)
    rows = np.flatnonzero(genes.groupby("subtype").cumcount() < each)
    caption = (
        f"Each class's strongest markers, {len(rows)} of {len(genes):,} in all. Within a class the surest members come "
        "first, and the less sure ones are pale in the strip."
    )
    return Chart("Marker genes", caption, _heat_map(result, rows, _MOST_COLUMNS))


def markers_of(result: BaseResult, name: str) -> Chart:
    rows = np.flatnonzero(result.tables["signatures"]["subtype"] == name)
    caption = f"The strongest {min(len(rows), _IN_A_VIEW)} of {len(rows)}, with the patients in order of class."
    return Chart("Its markers", caption, _heat_map(result, rows[:_IN_A_VIEW], _COLUMNS_IN_A_VIEW))
