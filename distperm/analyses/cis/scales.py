"""Bringing copy number to floored log2 ratios, from whatever scale it came in."""

import numpy as np

from distperm.analyses.cis.catalog import FLOOR
from distperm.analyses.cis.options import CisOptions
from distperm.data.lazy import Block, Rows
from distperm.data.summary import Summary
from distperm.errors import InputError
from distperm.inputs.segments.scales import SCALES, as_log2_ratios, segment_scale
from distperm.runtime.refs import Ref
from distperm.store.matrices import Matrix

_LOWEST_FITTED = -0.5
"""A fitted copy number can dip below 0 in a deletion."""
_MOST_COPIES = 10
"""On average. A cohort above this holds something else, such as intensities."""


def known_scale(options: CisOptions, matrix: Matrix) -> str | None:
    """Give the scale that the user or the segments state, unless it has to be judged from the values."""
    if options.copy_number_scale:
        return options.copy_number_scale
    steps = options.of_matrix("copy_number_").preprocess
    if any(step.startswith(("log2", "center")) for step in steps):
        return "log2"
    return segment_scale(matrix)


def choose_scale(known: str | None, seen: Summary, name: str, _checks: list[str]) -> str:
    """Go by the typical sample's mean, which is near 0 for log2 ratios and calls, 1 for ratios and 2 for copies."""
    measured = seen.n_values > 0
    typical, least = np.median(seen.total[measured] / seen.n_values[measured]), np.median(seen.least[measured])
    if known in ("ratio", "copies") and (least < _LOWEST_FITTED or typical <= 0):
        raise InputError(f"{name} has negative values, so they are not {SCALES[known]}. Leave out --copy-number-scale.")
    if known:
        return known
    if seen.is_whole and seen.least.min() >= -2 and seen.most.max() <= 2 and typical < 1:
        return "calls"
    if typical < 0.5 or least < _LOWEST_FITTED:
        return "log2"
    if typical > _MOST_COPIES:
        raise InputError(
            f"The values of {name} average {typical:.3g}, which fits neither log2 ratios, linear ratios nor copy "
            "numbers. Say what they are with --copy-number-scale, or give the matrix as --by."
        )
    return "copies" if typical >= 1.5 or seen.is_whole else "ratio"


def treatment(scale: str) -> str:
    """Word what values of this scale are, and what becomes of them."""
    if scale == "calls":
        return "discrete calls, used as they are"
    converted = {"log2": "", "ratio": "logged and ", "copies": "turned into log2 ratios to two copies and "}[scale]
    return f"{SCALES[scale]}, {converted}floored at {FLOOR:g}"


def describe_scale(scale: str, name: str, is_stated: bool) -> list[str]:
    return [f"{name} holds {treatment(scale)}." + " If that is wrong, add --copy-number-scale." * (not is_stated)]


def to_log2_ratios(scale: Ref[str], block: Block, _: Rows) -> None:
    if scale.get() == "log2":
        np.maximum(block.values, FLOOR, out=block.values)
    elif scale.get() != "calls":
        block.values = as_log2_ratios(block.values, scale.get(), FLOOR)
