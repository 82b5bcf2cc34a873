"""What the preprocessing learns from a cohort, and the same steps for a new sample with nothing learnt anew."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from distperm.data.lazy import FACTS, Block, LazyMatrix
from distperm.data.quantile_normalisation import to_target
from distperm.data.steps import BY_GENES, row_medians
from distperm.options.syntax import Term
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined
from distperm.runtime.refs import Ref

_PREFIX = "fit_of_step_"
_OF_WHOLE_SAMPLES = ("quantile", "cpm", "center-samples")


class Applied(NamedTuple):
    step: Term
    before: LazyMatrix
    after: LazyMatrix


class _ByGene(NamedTuple):
    fit: Joined


def _medians(matrix: LazyMatrix, rows: slice) -> _ByGene:
    return _ByGene(row_medians(matrix[rows]))


def _filtered(matrix: LazyMatrix, rows: slice) -> _ByGene:
    return _ByGene(matrix.read(rows).facts["filtered"])


def _first_field(record: Any) -> np.ndarray:
    return np.asarray(record[0])


def plan_fits(plan: Plan, history: Sequence[Applied]) -> dict[str, Ref[np.ndarray]]:
    """Refer to the quantile targets, the genes' medians and the genes dropped, by the names of their arrays."""
    fits = {}
    for number, (step, before, after) in enumerate(history, 1):
        if step.name == "quantile":
            record = after.source.written
        elif step.name in ("center-genes", "drop-low"):
            task = partial(_medians, before) if step.name == "center-genes" else partial(_filtered, after)
            record = plan.stage("fit", "Preprocessing", task, plan.chunks(before.shape[0]), _ByGene)
        else:
            continue
        fits[f"{_PREFIX}{number}"] = plan.derive(_first_field, record)
    return fits


def stored_fits(arrays: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {name: array[...] for name, array in arrays.items() if name.startswith(_PREFIX)}


def needs_all_genes(steps: Sequence[Term]) -> list[str]:
    """List the steps by which a gene's value depends on the sample's other genes."""
    return [step.name for step in steps if step.name in _OF_WHOLE_SAMPLES]


def lacking_fits(steps: Sequence[Term], fits: Mapping[str, np.ndarray]) -> list[str]:
    """List the steps that cannot be repeated. The dropped genes matter only to a later step of whole samples."""
    return [
        step.name
        for number, step in enumerate(steps, 1)
        if f"{_PREFIX}{number}" not in fits
        and (step.name in ("quantile", "center-genes") or (step.name == "drop-low" and needs_all_genes(steps[number:])))
    ]


def repeat_steps(steps: Sequence[Term], fits: Mapping[str, np.ndarray], sample: np.ndarray) -> np.ndarray:
    """Preprocess one sample, which has the cohort's genes in their order, in place."""
    for number, step in enumerate(steps, 1):
        fit = fits.get(f"{_PREFIX}{number}", np.empty(0, int))
        if np.isnan(sample).all():
            break
        if step.name == "quantile":
            sample[:] = to_target(sample, fit)
        elif step.name == "center-genes":
            sample -= fit
        elif step.name == "drop-low":
            sample[fit] = np.nan
        elif step.name == "center-samples":
            sample -= np.nanmedian(sample)
        elif step.name == "cpm":
            sample *= 1e6 / total if (total := np.nansum(sample)) > 0 else np.nan
        else:
            BY_GENES[step.name](*step.numbers, Block(sample[None], np.zeros(1, FACTS)), slice(None))
    return sample
