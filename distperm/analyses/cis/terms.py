"""The reader's words for the causes, and for the samples that they set apart."""

from typing import NamedTuple

import numpy as np

from distperm.analyses.cis.catalog import CAUSES, JOINT
from distperm.comparison.result import Result
from distperm.report.chart import Axis
from distperm.report.gene_plots import Group
from distperm.report.style import BLUE, FAINT, PALETTE, RED

CHANGED = 0.3
"""The log2 ratio past which a figure shows a gain or a loss."""
WORDS = {name: cause.words for name, cause in CAUSES.items()} | {JOINT: "all causes together"}
MUTATED = Group("mutated", PALETTE[2], is_listed=True)
_TITLES = {"methylation": "Methylation", "mutations": "Mutations", "by": "Explanatory matrix"}
_CALLS = {-2: "deep\nloss", -1: "loss", 0: "none", 1: "gain", 2: "amplified"}
_MOST_LEVELS, _INSPECTED_CELLS = 7, 1 << 22


def title_of(result: Result, cause: str) -> str:
    if cause == "copy_number":
        return "Copy number (calls)" if result.run["copy_number_scale"] == "calls" else "Copy number (log2)"
    return _TITLES[cause]


def axis_of(result: Result, cause: str) -> Axis:
    """Give a tick to each level of a cause that has a few whole ones."""
    array, title = result.array(cause), title_of(result, cause)
    seen = array[: _INSPECTED_CELLS // array.shape[1] + 1]
    low, high = np.fmin.reduce(seen, axis=None), np.fmax.reduce(seen, axis=None)
    if not high - low < _MOST_LEVELS or (seen > np.floor(seen)).any():
        return Axis(title)
    words = _CALLS if cause == "copy_number" and result.run["copy_number_scale"] == "calls" else {}
    if cause == "mutations" and 0 <= low <= high <= 1:
        low, high, words = 0, 1, {0: "wild type", 1: "mutated"}
    levels = range(int(low), int(high) + 1)
    limits = (low - 0.5, high + 0.5) if len(seen) == array.shape[0] else None  # Later genes may go further.
    return Axis(title, limits, levels, [words.get(level, str(level)) for level in levels])


class Grouping(NamedTuple):
    groups: list[Group]
    codes: np.ndarray


def grouping(cause: str, values: np.ndarray) -> Grouping:
    """Sort a cause's values into the groups that colour them. The first group is that of no change."""
    if cause == "copy_number":
        groups = [Group("no gain or loss", FAINT), Group("gained", RED, True), Group("lost", BLUE, True)]
        return Grouping(groups, (values > CHANGED) + np.uint8(2) * (values < -CHANGED))
    if cause == "mutations":
        return Grouping([Group("", FAINT), MUTATED], (np.abs(values) > 0).view(np.uint8))
    return Grouping([Group("", FAINT)], np.zeros(values.shape, np.uint8))


def colour_key(result: Result) -> str:
    """Say when a point counts as gained or lost."""
    if result.run.get("copy_number_scale", "calls") == "calls":
        return ""
    return f" Gained and lost are past ±{CHANGED}."
