"""The permutation stage, and the outcome that is made of its results."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from distperm.comparison.chunk_test import ChunkTest, Groups
from distperm.comparison.fwer import max_t_p_values
from distperm.comparison.options import ComparisonOptions
from distperm.comparison.table import Status, TestedGenes, ranked_table, statistic_columns, table_arrays
from distperm.data.dataset import Dataset
from distperm.errors import InputError
from distperm.narration import Narrator, counted
from distperm.runs.outcome import MOST_BYTES_KEPT, Outcome, SmallArray
from distperm.runtime.refs import Ref
from distperm.stats.catalog import lookup
from distperm.stats.design import Design
from distperm.stats.pvalues import Sampling

_SIDES = {"greater": "higher", "less": "lower", "two-sided": "higher or lower"}


def _outputs(data: Dataset, groups: Groups, layers_of_calls: int) -> dict[str, Any]:
    """Make the arrays that tasks fill. They are copies, so that editing an input afterwards changes no result."""
    plan, shape = data.plan, data.matrices["expression"].values.shape
    fits = (
        plan.workspace or isinstance(data.cohort.files[0].values, np.ndarray) or 8 * np.prod(shape) <= MOST_BYTES_KEPT
    )
    kinds = {"expression": float, **groups.stored}
    outputs = {
        name: plan.output(name, shape, kind, ("gene", "sample"))
        for name, kind in kinds.items()
        if fits or kind is not float
    }
    if layers_of_calls:
        outputs["calls"] = plan.output("calls", (layers_of_calls, *shape), bool, ("statistic", "gene", "sample"))
    return outputs


def plan_test(
    data: Dataset, options: ComparisonOptions, groups: Groups, design: Design, chosen: Sequence[Any], alternative: str
) -> Callable[[], Outcome]:
    """Add the stage that tests every gene by the chosen statistics. Give the function that computes and ranks."""
    plan, statistics = data.plan, [lookup(statistic, dict(options)) for statistic in chosen]
    how = f"{options.permutations:,} random labelings each" if options.method == "fixed" else "exactly or by sampling"
    names = ", ".join(statistic.name for statistic in statistics)
    plan.note(f"Testing for {_SIDES[alternative]} expression in group 1 by {names}, {how}.")
    task = ChunkTest(
        expression=data.matrices["expression"].values,
        groups=groups,
        design=design,
        statistics=statistics,
        alternative=alternative,
        sampling=Sampling(options.method, options.permutations, options.seed, options.tail_depth),
        min_group=options.min_group,
        list_attainable=options.fdr == "discrete",
        outputs=_outputs(data, groups, len(statistics) if statistics[0].calls_function else 0),
    )
    tested = plan.stage("test", "Testing", task, plan.chunks(len(data.genes)), TestedGenes)
    return partial(_rank, data, options, task, tested)


def _rank(data: Dataset, options: ComparisonOptions, task: ChunkTest, stage: Ref[TestedGenes]) -> Outcome:
    plan, names = data.plan, [statistic.name for statistic in task.statistics]
    genes = plan.compute(stage)
    if genes.n_infinite:
        plan.note(f"{int(genes.n_infinite):,} infinite expression values count as missing.")
    by_statistic, fwer = [], dict.fromkeys(names if options.fwer else (), "holm")
    for index, statistic in enumerate(task.statistics):
        columns = statistic_columns(genes, index, options, has_calls="calls" in task.outputs)
        _check_tested(plan.narrator, options, columns["status"], genes.failure.item())
        if options.fwer and statistic.has_max_t and (max_t := max_t_p_values(plan, task, columns)) is not None:
            fwer[statistic.name], columns["p_fwer"] = "max-t", max_t
        by_statistic.append(columns)

    table = ranked_table(data.genes, names, [statistic.baseline for statistic in task.statistics], by_statistic)
    statuses = table.loc[table["statistic"] == names[0], "status"].value_counts()
    counts = {
        "genes": len(data.genes),
        "status": {str(status): int(count) for status, count in statuses.items()},
        "samples_read": data.samples.n_read,
        "samples": len(data.samples.ids),
        "samples_left_out": data.samples.dropped,
    }
    arrays = {name: SmallArray(genes.details[name], ("gene",)) for name in genes.details.dtype.names or ()}
    arrays |= {"sample": SmallArray(data.samples.ids, ("sample",)), "n_marked": SmallArray(genes.n_marked, ("sample",))}
    facts = {"statistics": names, "options": {"alternative": task.alternative}, "counts": counts, "fwer": fwer}
    return Outcome({"genes": table}, facts, task.outputs, arrays, table_arrays(table, names) if plan.workspace else {})


def _check_tested(narrator: Narrator, options: ComparisonOptions, status: np.ndarray, failure: str) -> None:
    failed = int((status == Status.STATISTIC_FAILED).sum())
    cause = f"The statistic failed on {counted(failed, 'gene')}: {failure or 'it gave NaN'}."
    if not (status == Status.OK).any():
        reasons = ", ".join(
            f"{count:,} {Status(code).name.lower()}" for code, count in enumerate(np.bincount(status)) if count
        )
        within = " within the strata that have both" if options.strata else ""
        need = (
            f"A gene needs {options.min_group} samples in each group{within}; check the labelling and the "
            "preprocessing."
        )
        raise InputError(f"No gene can be tested ({reasons}). {cause if failed else need}")
    if failed:
        narrator.note(cause)
