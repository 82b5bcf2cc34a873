"""What the figures with a column for each patient share: the strips of classes and sheet columns."""

from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd

from distperm.comparison.patients import patient_axis
from distperm.report.chart import Axis, Cells, Link, Panel, Scale
from distperm.report.style import PALETTE, shortened
from distperm.runs.result import BaseResult

NO_CLASS = "no class"
_CLASS_COLOURS = (*PALETTE, "#22303c", "#e8825a", "#74b83c", "#6b4226")
_LEVEL_COLOURS = ("#3d3d3d", "#e0b94b", "#7fc4c9", "#9c6b4e", "#c9a3d4", "#5f7d4f", "#f0a390", "#8c9bd1")


def class_colours(result: BaseResult) -> dict[str, str]:
    return dict(zip((found["subtype"] for found in result.run["classes"]), cycle(_CLASS_COLOURS)))


def class_numbers(result: BaseResult) -> np.ndarray:
    """Number each patient's class. Those with none come last."""
    names = [*class_colours(result), NO_CLASS]
    return np.asarray(pd.Index(names).get_indexer(result.tables["samples"]["subtype"].fillna(NO_CLASS)))


def roles(signatures: pd.DataFrame) -> list[str]:
    """Say how each gene marks its class."""
    sides = signatures.get("direction", [""] * len(signatures))
    words = {"greater": "high in", "less": "low in", "": "marks"}
    return [f"{words[side]} {name}" for side, name in zip(sides, signatures["subtype"], strict=True)]


def _pale(colour: str) -> str:
    return "#" + bytes(153 + channel * 2 // 5 for channel in bytes.fromhex(colour[1:])).hex()


def _levels(values: pd.Series) -> pd.Categorical:
    """Cut many numbers at their quartiles, and pool the rarest of many words."""
    values, most = values.mask(values == ""), len(_LEVEL_COLOURS)
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if values.nunique() <= most:
        return pd.Categorical(values)
    if np.isfinite(numbers).sum() == values.count():
        groups = numbers.groupby(np.searchsorted(numbers.quantile([0.25, 0.5, 0.75]), numbers))
        words = groups.transform("min").map("{:g} to ".format) + groups.transform("max").map("{:g}".format)
        return pd.Categorical(words.where(numbers.notna()), words[numbers.dropna().sort_values().index].unique())
    is_common = values.isin(values.value_counts().index[: most - 1]) | values.isna()
    return pd.Categorical(values.where(is_common, f"{values.nunique() - most + 1:,} others"))


def patient_link(result: BaseResult, order: np.ndarray) -> Link:
    return Link("patient", result.tables["samples"]["sample"].to_numpy()[order])


def bottom_axis(result: BaseResult, order: np.ndarray) -> Axis:
    axis, total = patient_axis(patient_link(result, order).ids.tolist()), len(result.tables["samples"])
    return axis if len(order) == total else replace(axis, title=f"{len(order):,} of {total:,} samples, evenly spread")


def hidden_axis(order: np.ndarray) -> Axis:
    return Axis("", (-0.5, len(order) - 0.5), [])


def strips(result: BaseResult, order: np.ndarray) -> list[Panel]:
    """Give the panel of the patients' classes, pale outside the core, and of the sheet's columns, if there are any."""
    samples, tints = result.tables["samples"], class_colours(result)
    names, colours = [*tints, *[""] * len(tints)], [*tints.values(), *map(_pale, tints.values())]
    numbers, rows, palette = class_numbers(result), [], cycle(_LEVEL_COLOURS)
    if tints:
        rows.append(("Class", np.where(numbers < len(tints), numbers + len(tints) * ~samples["core"], np.nan)))
    for column, values in result.tables["sheet"].items():
        levels = _levels(values)
        rows.append((shortened(str(column)), np.where(levels.codes < 0, np.nan, levels.codes.astype(int) + len(names))))
        names += [f"{rows[-1][0]}: {shortened(level)}" for level in levels.categories]
        colours += [next(palette) for _ in levels.categories]
    if not names:
        return []
    titles, codes = zip(*rows, strict=True)
    tips = samples["subtype"].fillna(NO_CLASS).to_numpy()[order]
    cells = Cells(np.array(codes)[:, order], Scale(colours, names=names), link=patient_link(result, order), tips=tips)
    down = Axis("", (len(rows) - 0.5, -0.5), range(len(rows)), titles)
    return [Panel([cells], hidden_axis(order), down, height=0.14 * len(rows))]


def evenly(order: np.ndarray, most: int) -> np.ndarray:
    """Thin out rows or columns that would be too fine to see."""
    return order if len(order) <= most else order[np.arange(most) * len(order) // most]
