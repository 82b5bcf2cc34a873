"""Keeping the cases' expression with their subtypes, so that `enrich` needs no other folder."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from distperm.comparison.result import Result
from distperm.runs.outcome import Outcome, SmallArray
from distperm.runtime.plan import Plan
from distperm.runtime.records import Summed

AXES = "input_row", "sample"
_DESIGN = "stratum", "covariate", "covariates", "is_categorical"


class _Copied(NamedTuple):
    n_rows: Summed


def _copy(source: Any, is_case: np.ndarray, target: Any, rows: slice) -> _Copied:
    target[rows] = source[rows][:, is_case]
    return _Copied(np.array(rows.stop - rows.start))


def keep_expression(
    plan: Plan, source: Result, statistic: str, is_case: np.ndarray, chunk_genes: int | None
) -> Callable[[Outcome], None]:
    """Add the stage that copies it. Give the function that adds it to the outcome, with its genes and its design."""
    values = source.array("expression")
    shape = values.shape[0], int(is_case.sum())
    plan.choose_sizes(shape, getattr(values, "chunks", (0,))[0], chunk_genes)
    kept = plan.output("expression", shape, float, AXES)
    copied = plan.stage("copy", "Copying", partial(_copy, values, is_case, kept), plan.chunks(shape[0]), _Copied)

    def add_to(outcome: Outcome) -> None:
        plan.compute(copied)
        outcome.outputs, outcome.output_dimensions = {"expression": kept}, {"expression": AXES}
        outcome.tables["tested"] = source.ranked(statistic).filter(["row", "gene", "symbol"]).reset_index(drop=True)
        for name in filter(source.arrays.__contains__, _DESIGN):
            array = source.arrays[name][...]
            axes = {"stratum": ("sample",), "covariates": ("covariate", "sample")}.get(name, ("covariate",))
            outcome.arrays[name] = SmallArray(array[..., is_case] if "sample" in axes else array, axes)

    return add_to
