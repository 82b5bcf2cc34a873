"""The cases to be classed, from a result of `outliers` or from a matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distperm.analyses.outliers.options import DEFAULT_STATISTIC
from distperm.analyses.outliers.result import Outliers
from distperm.analyses.subtypes.expression import AXES, keep_expression
from distperm.analyses.subtypes.options import SubtypesOptions
from distperm.analyses.subtypes.sheet import shown_columns
from distperm.data.cohort import Cohort
from distperm.data.dataset import Dataset
from distperm.data.fitted import plan_fits, stored_fits
from distperm.data.lazy import LazyMatrix
from distperm.data.loader import Loader
from distperm.errors import InputError
from distperm.narration import counted
from distperm.runs.outcome import Outcome, SmallArray
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined
from distperm.runtime.sizes import slices

_MOST_VARIABLE, _MOST_SELECTED = 500, 2000
_LEAST_PRESENT, _MOST_LOGGED = 0.8, 100
_IDS = ["row", "gene", "symbol", "ensembl", "entrez"]


class Selected(NamedTuple):
    """The genes that a result of `outliers` selects."""

    source: Outliers
    statistic: str
    genes: pd.DataFrame
    is_case: np.ndarray

    def matrix(self, name: str, genes: pd.DataFrame) -> np.ndarray:
        return np.ascontiguousarray(self.source.matrix(name, genes["row"], self.statistic).to_numpy()[:, self.is_case])


@dataclass(frozen=True)
class Cases:
    ids: list[str]
    shown: pd.DataFrame
    """Their values in `show_columns`."""
    selection: str
    """Says how the genes are chosen."""
    selected: Selected | None
    read: Callable[[], tuple[pd.DataFrame, np.ndarray]]
    """Gives the mixture's genes and their values."""
    add_to: Callable[[Outcome], None]
    """Adds what `enrich` and `assign` need to know of the input."""


def from_outliers(options: SubtypesOptions, plan: Plan) -> Cases:
    source = Outliers.read(options.outliers) if isinstance(options.outliers, str) else options.outliers
    if not isinstance(source, Outliers) or source.run["command"] != "outliers":
        raise InputError("`subtypes` needs a result of `outliers`, or its folder, or else an expression matrix.")
    statistic = options.statistic or (source.statistics[0] if len(source.statistics) == 1 else DEFAULT_STATISTIC)
    genes, selection = _select(source, statistic, options)
    selected = Selected(source, statistic, genes, source.array("is_case")[:])
    ids = [sample for sample, case in zip(source.samples, selected.is_case, strict=True) if case]
    shown = shown_columns(options, source.tables["sheet"][selected.is_case], ids, plan.narrator)
    add_expression = keep_expression(plan, source, statistic, selected.is_case, options.chunk_genes)

    def read() -> tuple[pd.DataFrame, np.ndarray]:
        first = genes.head(options.max_genes or _MOST_SELECTED)
        return first, selected.matrix("expression", first)

    def add_to(outcome: Outcome) -> None:
        add_expression(outcome)
        outcome.tables["input_genes"] = source.rows_of(statistic).sort_values("row", ignore_index=True).filter(_IDS)
        outcome.arrays |= _as_arrays(stored_fits(source.arrays))
        origin = {key: source.run.get(key) for key in ("run_id", "options")}
        outcome.facts |= {"options": {"statistic": statistic}, "source": origin}

    return Cases(ids, shown, selection, selected, read, add_to)


def _as_arrays(fits: dict[str, np.ndarray]) -> dict[str, SmallArray]:
    return {name: SmallArray(values, (f"{name}_index",)) for name, values in fits.items()}


def _select(source: Outliers, statistic: str, options: SubtypesOptions) -> tuple[pd.DataFrame, str]:
    ranked = source.ranked(statistic)
    column, limit = ("q_value", options.max_q) if options.max_q else ("p_value", options.max_p or 0.05)
    genes = ranked[ranked[column] < limit]
    by_chance = limit * len(genes if options.max_q else ranked)
    verb = "has" if len(genes) == 1 else "have"
    sentence = f"{counted(len(genes), 'gene')} {verb} {column[0]} < {limit:g} by {statistic}"
    return genes, f"{sentence}, where chance alone would give up to about {by_chance:,.0f}."


class _Spread(NamedTuple):
    variance: Joined
    """0 for a gene that cannot be used."""
    mean: Joined


class _Values(NamedTuple):
    values: Joined


def _measure(matrix: LazyMatrix, kept: Any, rows: slice) -> _Spread:
    block = matrix.read(rows)
    kept[rows] = values = block.values
    usable = ((~np.isnan(values)).mean(axis=1) >= _LEAST_PRESENT) & ~block.facts["constant"]
    spread = _Spread(np.zeros(len(values)), np.zeros(len(values)))
    spread.variance[usable], spread.mean[usable] = np.nanvar(values[usable], axis=1), np.nanmean(values[usable], axis=1)
    return spread


def _take(kept: Any, rows: np.ndarray, part: slice) -> _Values:
    return _Values(kept[rows[part]])


def from_matrix(options: SubtypesOptions, loader: Loader) -> Cases:
    cohort, plan, most = Cohort.read(options, loader), loader.plan, options.max_genes or _MOST_VARIABLE
    data = Dataset.of(cohort, cohort.everyone.apply_options()).preprocessed()
    expression, ids = data.matrices["expression"], data.samples.ids
    shown = pd.DataFrame({name: data.samples.sheet.column(name) for name in options.show_columns}, range(len(ids)))
    genes = data.genes.reset_index(drop=True).assign(row=np.arange(len(data.genes))).filter(_IDS)
    kept, fits = plan.output("expression", expression.values.shape, float, AXES), plan_fits(plan, data.history)
    task = partial(_measure, expression.values, kept)
    measured = plan.stage("measure", "Choosing genes", task, plan.chunks(len(genes)), _Spread)

    def read() -> tuple[pd.DataFrame, np.ndarray]:
        variance, mean = plan.compute(measured)
        rows = np.sort(np.argsort(-variance, kind="stable")[: min(most, (variance > 0).sum())])
        if not len(rows):
            raise InputError(
                f"No gene of {expression.name} varies and has values in {_LEAST_PRESENT:.0%} of the samples. "
                "Check the preprocessing, and leave out nearly empty samples with --exclude-samples."
            )
        if np.quantile(mean[rows], 0.9) > _MOST_LOGGED:
            plan.narrator.caution(
                f"The values of {expression.name} do not look logged, and skewed values both hide and mimic classes. "
                "Add --preprocess cpm,log2p1 for counts, or floor:20,log2 for intensities."
            )
        taken = plan.stage("take", "Choosing genes", partial(_take, kept, rows), slices(len(rows), 100), _Values)
        return genes.iloc[rows], plan.compute(taken).values

    def add_to(outcome: Outcome) -> None:
        outcome.outputs, outcome.output_dimensions = {"expression": kept}, {"expression": AXES}
        tested = genes[plan.compute(measured).variance > 0].filter(_IDS[:3]).reset_index(drop=True)
        outcome.tables |= {"tested": tested, "input_genes": genes}
        outcome.arrays |= _as_arrays({name: plan.compute(fit) for name, fit in fits.items()})

    selection = f"The genes are chosen by their variance among {counted(len(ids), 'case')}, at most {most:,} of them."
    return Cases(ids, shown, selection, None, read, add_to)
