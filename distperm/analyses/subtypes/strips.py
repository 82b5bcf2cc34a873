"""What the figures with a column for each case share: the strips of classes and sheet columns, and the names."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from distperm.report.style import PALETTE, as_typed
from distperm.runs.result import BaseResult

_NAMED_CASES = 60
_CLASS_COLOURS = (*PALETTE, "#22303c", "#e8825a", "#74b83c", "#6b4226")
_LEVEL_COLOURS = ("#3d3d3d", "#e0b94b", "#7fc4c9", "#9c6b4e", "#c9a3d4", "#5f7d4f", "#f0a390", "#8c9bd1")


def class_colours(result: BaseResult) -> dict[str, str]:
    return {found["subtype"]: _CLASS_COLOURS[k % len(_CLASS_COLOURS)] for k, found in enumerate(result.run["classes"])}


def draw_strips(figure: Figure, panel: Any, result: BaseResult, order: Any) -> None:
    samples, sheet, tints = result.tables["samples"], result.tables["sheet"], class_colours(result)
    classes = np.array([to_rgb(tints.get(name, "white")) for name in samples["subtype"].fillna("")])
    rows, legend = [np.where(samples[["core"]], classes, 0.6 + 0.4 * classes)], []
    for column in sheet:
        levels = dict(zip(sheet[column][sheet[column] != ""].value_counts().index, _LEVEL_COLOURS, strict=False))
        rows.append(np.array([to_rgb(levels.get(value, "white")) for value in sheet[column]]))
        legend += [
            Patch(color=colour, label=f" {as_typed(str(column))}: {as_typed(level)}")
            for level, colour in sorted(levels.items())
        ]
    panel.imshow(np.array(rows)[:, order], aspect="auto", interpolation="nearest")
    panel.set_yticks(range(len(rows)), ["class", *map(as_typed, sheet.columns)])
    panel.tick_params(labelsize=8, bottom=False)
    if legend:
        figure.legend(handles=legend, loc="outside lower center", ncols=min(len(legend), 5), fontsize=8, frameon=False)


def name_cases(panel: Any, result: BaseResult, order: Any) -> None:
    panel.set(xticks=[], xlabel=f"{len(order):,} cases")
    if len(order) <= _NAMED_CASES:
        panel.set_xticks(range(len(order)), map(as_typed, result.tables["samples"]["sample"][order]), rotation=90)
    panel.tick_params(labelsize=8, bottom=False)
