"""The plan of `outliers`: choose the cases and the controls, preprocess, test."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from distperm.analyses.outliers.groups import mark_cases, select_groups
from distperm.analyses.outliers.options import OutliersOptions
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
from distperm.stats.design import Design
from distperm.stats.extremes import extreme_cases
from distperm.stats.genes import GeneBatch


@dataclass(frozen=True)
class _CasesAndControls(Groups):
    is_case: np.ndarray
    is_ambiguous: np.ndarray
    alternative: str

    def read(self, rows: slice) -> Labelled:
        status = np.where(self.is_ambiguous[rows], Status.AMBIGUOUS_ID, Status.OK)
        return Labelled(np.tile(self.is_case.astype(np.int8), (len(status), 1)), status)

    def describe(self, genes: GeneBatch) -> Mapping[str, np.ndarray]:
        return extreme_cases(genes, self.alternative)


def fewest_detectable(cases: int, controls: int, level: float = 0.05) -> int | None:
    """Find the least k for which the top k samples all being cases has a chance below the level."""
    chances = np.cumprod((cases - np.arange(cases)) / (cases + controls - np.arange(cases)))
    return int(np.argmax(chances < level)) + 1 if chances[-1] < level else None


def plan_outliers(options: OutliersOptions, loader: Loader) -> Callable[[], Outcome]:
    cohort = Cohort.read(options, loader)
    data = Dataset.of(cohort, select_groups(cohort.everyone.apply_options(), options))
    design, is_case = data.samples.design(), mark_cases(data.samples.sheet, options)
    detectable = _describe_groups(data.samples, options, is_case, design)
    kept = [options.group, options.strata, *options.covariates, *options.where, *options.show_columns]
    sheet = pd.DataFrame({title: data.samples.sheet.column(title) for title in filter(None, kept)})
    groups = _CasesAndControls(is_case, data.is_ambiguous, options.alternative or "greater")
    test = plan_test(data.preprocessed(), options, groups, design, options.statistic, groups.alternative)

    def finish() -> Outcome:
        outcome, cases = test(), int(is_case.sum())
        outcome.arrays["is_case"] = SmallArray(is_case, ("sample",))
        outcome.facts["counts"] |= {"cases": cases, "controls": len(is_case) - cases, "detectable": detectable}
        outcome.tables["sheet"] = sheet
        return outcome

    return finish


def _describe_groups(selection: Selection, options: OutliersOptions, is_case: np.ndarray, design: Design) -> int | None:
    cases, controls = int(is_case.sum()), int((~is_case).sum())
    others = examples(sorted(set(selection.sheet.column(options.group)[~is_case])), 20)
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
    needs = f"at least {counted(detectable, 'outlier')}" if detectable else "more samples"
    selection.narrator.note(
        f"With these group sizes a gene needs {needs} to reach p < 0.05, however extreme its values."
    )
    return detectable
