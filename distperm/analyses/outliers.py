"""Which genes are activated in only some of the cases? (Wang and Rekaya 2010)"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from distperm.analyses.cohort import Cohort
from distperm.analyses.groups import mark_cases, select_groups
from distperm.analyses.lifecycle import Context, Outcome, keep_array
from distperm.analyses.plan import describe_plan
from distperm.analyses.samples import Selection
from distperm.analyses.table import Status
from distperm.analyses.testing import Labels, test_genes
from distperm.clusters.job import Arrays, Job
from distperm.errors import InputError, examples
from distperm.narration import counted
from distperm.options.analyses import OutliersOptions
from distperm.report.words import p_text
from distperm.stats.design import Design
from distperm.stats.extremes import extreme_cases
from distperm.stats.genes import Genes


@dataclass(frozen=True)
class _ByGroup(Labels):
    is_case: np.ndarray
    alternative: str

    def read(self, rows: slice) -> Arrays:
        return {"labels": np.tile(self.is_case.astype(np.int8), (rows.stop - rows.start, 1))}

    def describe(self, genes: Genes) -> Arrays:
        return extreme_cases(genes, self.alternative)


def fewest_detectable(cases: int, controls: int, level: float = 0.05) -> int | None:
    """Find the least k for which the top k samples all being cases has a chance below the level."""
    chances = np.cumprod((cases - np.arange(cases)) / (cases + controls - np.arange(cases)))
    return int(np.argmax(chances < level)) + 1 if chances[-1] < level else None


def outliers(options: OutliersOptions, context: Context) -> Outcome | None:
    job, cohort = context.job, Cohort(options, context)
    selection = cohort.selection = select_groups(cohort.selection.apply_options(), options).finish()
    expression, design = cohort.expression(), selection.design()
    is_case = mark_cases(selection.sheet, options)
    alternative = options.alternative or "greater"
    detectable = _describe_groups(job, selection, options, is_case, design)
    kept = [options.group, options.strata, *options.covariates, *options.where, *options.show_columns]
    sheet = pd.DataFrame({title: selection.sheet.column(title) for title in filter(None, kept)})
    if job.dry:
        describe_plan(job, options, expression.shape)
        return None

    expression = cohort.preprocess(expression, cohort.matrices[0])
    status = np.where(cohort.ambiguous, Status.AMBIGUOUS_ID, Status.OK)
    outcome = test_genes(
        job, options, cohort, expression, _ByGroup(is_case, alternative), design, status, options.statistic, alternative
    )

    keep_array(job, outcome, "is_case", is_case, ("sample",))
    outcome.facts["counts"] |= {
        "cases": int(is_case.sum()),
        "controls": int((~is_case).sum()),
        "detectable": detectable,
    }
    outcome.tables["sheet"] = sheet
    return outcome


def _describe_groups(
    job: Job, selection: Selection, options: OutliersOptions, is_case: np.ndarray, design: Design
) -> int | None:
    cases, controls = int(is_case.sum()), int((~is_case).sum())
    others = examples(sorted(set(selection.sheet.column(options.group)[~is_case])), 20)
    sizes = f"{counted(cases, 'case')} ({options.group} is {options.case!r}) and {counted(controls, 'control')}"
    if min(cases, controls) < options.min_group:
        raise InputError(f"There are {sizes}, and each group needs {options.min_group}.")
    which = others if options.control else f"every other sample with a {options.group}: {others}"
    job.narrator.note(f"Matched {sizes} ({which}).")
    if design.adjusts:
        complete = Genes.prepare(np.zeros((1, len(is_case))), is_case[None], design)
        job.narrator.note(
            f"A gene with no missing value compares {complete.facts['n1'][0]:,.0f} of the cases with "
            f"{complete.facts['n0'][0]:,.0f} of the controls, and its p-value cannot be under "
            f"{p_text(-complete.log_labelings[0] / np.log(10))}."
        )
        return None
    detectable = fewest_detectable(cases, controls, 0.025 if options.alternative == "two-sided" else 0.05)
    needs = f"at least {counted(detectable, 'outlier')}" if detectable else "more samples"
    job.narrator.note(f"With these group sizes a gene needs {needs} to reach p < 0.05, however extreme its values.")
    return detectable
