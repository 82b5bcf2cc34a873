"""The plan of `cis`: match and preprocess, find the focal peaks, test, and rank."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distperm.analyses.cis.catalog import CAUSES, JOINT
from distperm.analyses.cis.causes import read_causes
from distperm.analyses.cis.chunk_test import CisTest, WeighedGenes
from distperm.analyses.cis.columns import GENES
from distperm.analyses.cis.options import CisOptions
from distperm.analyses.cis.peaks import KINDS, plan_peaks
from distperm.comparison.regions import gene_names
from distperm.comparison.table import Columns, Status, p_value_columns, ranked_table
from distperm.comparison.testing import SIDES, matrix_outputs, note_infinite, nothing_tested, ranked_outcome
from distperm.data.cohort import Cohort
from distperm.data.dataset import Dataset
from distperm.data.loader import Loader
from distperm.runs.outcome import Outcome, SmallArray
from distperm.runtime.refs import Ref
from distperm.stats.pvalues import Sampling


def plan_cis(options: CisOptions, loader: Loader) -> Callable[[], Outcome]:
    plan, cohort = loader.plan, Cohort.read(options, loader)
    data, causes = read_causes(cohort, options)
    design, focal = data.samples.design("expression values"), None
    if causes[0].name == "copy_number":
        build = cohort.annotation.build if cohort.annotation else None
        if (focal := plan_peaks(plan, data.genes, causes[0].values, build, options.seed)) is None:
            plan.note("The genes have no positions, so no focal peaks are sought. Add --annotation for them.")
    sought = ", ".join(f"{SIDES[cause.alternative]} expression with {CAUSES[cause.name].words}" for cause in causes)
    given = ", each given the others" * (len(causes) > 1)
    plan.note(f"Testing by {options.statistic} correlation for {sought}{given}.")
    task = CisTest(
        expression=data.matrices["expression"].values,
        causes=causes,
        design=design,
        statistic=options.statistic,
        sampling=Sampling(options.method, options.permutations, options.seed),
        min_carriers=options.min_carriers,
        focal=focal,
        outputs=matrix_outputs(data, dict.fromkeys(options.alternatives, float)),
    )
    tested = plan.stage("test", "Testing", task, plan.chunks(len(data.genes)), WeighedGenes)
    return partial(_finish, data, options, task, tested)


def _columns(genes: WeighedGenes, index: int, options: CisOptions) -> Columns:
    columns = {name: getattr(genes, name)[:, index] for name in ("score", "less", "slope", "share", "n_samples")}
    return columns | p_value_columns(genes.p_values[:, index], genes.status[:, index], options)


def _table(data: Dataset, by_cause: dict[str, Columns], statistic: str) -> pd.DataFrame:
    """Take the causes in turns, so that the top of the table has the best genes of each."""
    table = ranked_table(data.genes, list(by_cause), [0] * len(by_cause), list(by_cause.values()), "cause", GENES)
    table = table.sort_values("rank", kind="stable", ignore_index=True) if len(by_cause) > 1 else table
    return table.assign(statistic=statistic, direction=table["direction"].mask(table["cause"] == JOINT))


def _finish(data: Dataset, options: CisOptions, task: CisTest, stage: Ref[WeighedGenes]) -> Outcome:
    plan, names = data.plan, [*options.alternatives, *[JOINT] * (len(task.causes) > 1)]
    genes = plan.compute(stage)
    note_infinite(data, int(genes.n_infinite))
    if not (genes.status == Status.OK).any():
        need = "A gene needs 3 samples, and one more for each covariate, over which it and its cause both vary."
        need += f" Mutations need {options.min_carriers} carriers." * (options.mutations is not None)
        raise nothing_tested(genes.status[:, 0], need)
    by_cause = {name: _columns(genes, index, options) for index, name in enumerate(names)}
    table, tables, arrays = _table(data, by_cause, options.statistic), {}, {}
    facts: dict[str, Any] = {
        "statistics": [options.statistic],
        "alternatives": options.alternatives,
        "averaged": [cause.name for cause in task.causes if cause.is_averaged],
        "from_maf": [cause.name for cause in task.causes if cause.is_from_maf],
        "fwer": dict.fromkeys(names if options.fwer else (), "holm"),
    }
    if scale := task.causes[0].scale:
        facts["copy_number_scale"] = plan.compute(scale)
    if task.focal:
        peaks, own = task.focal.peaks(plan), by_cause["copy_number"]
        labels = gene_names(data.genes.replace({"symbol": {"": None}}))
        tables["peaks"], peak, peak_rank = peaks.tables(own["score"], own["q_value"], labels)
        tables["carriers"] = peaks.carriers(data.samples.ids)
        per_gene = {"focal_gain": genes.focal[:, 0], "focal_loss": genes.focal[:, 1], "peak": peak}
        rows = table["row"].to_numpy()
        table = table.assign(**{name: column[rows] for name, column in per_gene.items()}, peak_rank=peak_rank[rows])
        arrays = {name: SmallArray(a, ("gene", "kind")[-np.ndim(a) :]) for name, a in peaks.arrays().items()}
        arrays["kind"], facts["build"] = SmallArray(list(KINDS), ("kind",)), peaks.genome.build

    outcome = ranked_outcome(data, table[[name for name in GENES if name in table]], names, task.outputs, "cause")
    outcome.tables |= tables
    outcome.arrays |= arrays
    outcome.facts |= facts
    return outcome
