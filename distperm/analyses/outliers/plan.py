"""The plan of `outliers`: choose the cases and the controls, preprocess, test."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from distperm.analyses.outliers.calls import calls_of_hits
from distperm.analyses.outliers.groups import mark_cases, select_groups
from distperm.analyses.outliers.options import OutliersOptions
from distperm.analyses.outliers.rare_plan import plan_rare
from distperm.analyses.outliers.reach import best_p_value, fewest_detectable
from distperm.comparison.chunk_test import Groups, Labelled
from distperm.comparison.table import Status
from distperm.comparison.testing import plan_test
from distperm.data.cohort import Cohort
from distperm.data.dataset import Dataset
from distperm.data.loader import Loader
from distperm.data.samples import Selection
from distperm.errors import InputError, examples
from distperm.narration import counted
from distperm.report.words import p_text
from distperm.runs.outcome import Outcome, SmallArray
from distperm.stats.catalog import lookup
from distperm.stats.design import Design
from distperm.stats.genes import GeneBatch


@dataclass(frozen=True)
class _CasesAndControls(Groups):
    is_case: np.ndarray
    is_ambiguous: np.ndarray

    def read(self, rows: slice) -> Labelled:
        status = np.where(self.is_ambiguous[rows], Status.AMBIGUOUS_ID, Status.OK)
        return Labelled(np.tile(self.is_case.astype(np.int8), (len(status), 1)), status)


def plan_outliers(options: OutliersOptions, loader: Loader) -> Callable[[], Outcome]:
    cohort = Cohort.read(options, loader)
    chosen = cohort.everyone.apply_options()
    if options.group is None:
        data = Dataset.of(cohort, chosen)
        is_case, search = np.ones(len(data.samples.ids), bool), plan_rare(data, options)
    else:
        data = Dataset.of(cohort, select_groups(chosen, options))
        is_case = mark_cases(data.samples.sheet, options)
        search = _plan_comparison(data, options, is_case)
    kept = filter(None, [options.group, options.strata, *options.covariates, *options.where, *options.show_columns])
    columns = {title: data.samples.sheet.column(title) for title in kept}
    sheet = pd.DataFrame(columns or {"sample": np.array(data.samples.ids)})  # Parquet needs a column.

    def finish() -> Outcome:
        outcome, cases = search(), int(is_case.sum())
        outcome.arrays["is_case"] = SmallArray(is_case, ("sample",))
        outcome.facts["counts"] |= {"cases": cases, "controls": len(is_case) - cases}
        outcome.tables["sheet"] = sheet
        return outcome

    return finish


def _plan_comparison(data: Dataset, options: OutliersOptions, is_case: np.ndarray) -> Callable[[], Outcome]:
    plan, design, alternative = data.plan, data.samples.design(), options.alternative or "greater"
    detectable = _describe_groups(data.samples, options, is_case, design)
    data = data.preprocessed()
    test = plan_test(
        data, options, _CasesAndControls(is_case, data.is_ambiguous), design, options.statistic, alternative
    )

    def finish() -> Outcome:
        outcome = test()
        genes = outcome.tables["genes"]
        outcome.tables["calls"] = calls_of_hits(data, genes, options.statistic, outcome.outputs["calls"], is_case)
        outcome.facts["counts"]["detectable"] = detectable
        # A statistic by which some gene is significant has shown that it can be.
        silent = genes.groupby("statistic")["p_value"].min().loc[lambda least: least >= 0.05].index
        best = {
            name: plan.compute(plan.derive(best_p_value, lookup(name, dict(options)), is_case, design, alternative))
            for name in silent
        }
        outcome.facts["out_of_reach"] = {name: p for name, p in best.items() if p >= 0.05}
        return outcome

    return finish


def _describe_groups(selection: Selection, options: OutliersOptions, is_case: np.ndarray, design: Design) -> int | None:
    cases, controls = int(is_case.sum()), int((~is_case).sum())
    others = examples(sorted(set(selection.sheet.column(options.cases[0])[~is_case])), 20)
    sizes = f"{counted(cases, 'case')} ({options.group} is {options.case!r}) and {counted(controls, 'control')}"
    if min(cases, controls) < options.min_group:
        raise InputError(f"There are {sizes}, and each group needs {options.min_group}.")
    which = others if options.control else f"every other sample with a {options.group}: {others}"
    selection.narrator.note(f"Matched {sizes} ({which}).")
    if design.adjusts:
        complete = GeneBatch.prepare(np.zeros((1, len(is_case))), is_case[None], design)
        selection.narrator.note(
            f"A gene with no missing value compares {complete.facts['n1'][0]:,.0f} of the cases with "
            f"{complete.facts['n0'][0]:,.0f} of the controls, and its p-value cannot be under "
            f"{p_text(-complete.log_labelings[0] / np.log(10))}."
        )
        return None
    detectable = fewest_detectable(cases, controls, 0.025 if options.alternative == "two-sided" else 0.05)
    if detectable is None:
        selection.narrator.note("With these group sizes no gene can reach p < 0.05, however extreme its values.")
    elif detectable > 1:
        selection.narrator.note(
            f"With these group sizes it takes at least {detectable:,} outliers to reach p < 0.05 on their own, however "
            "extreme. A gene that reaches it with fewer has its other cases shifted too."
        )
    return detectable
