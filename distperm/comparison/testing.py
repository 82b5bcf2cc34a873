"""The permutation stage, and the outcome that is made of its results."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distperm.comparison.chunk_test import ChunkTest, Groups
from distperm.comparison.designs import design_arrays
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

SIDES = {"greater": "higher", "less": "lower", "two-sided": "higher or lower"}


def matrix_outputs(data: Dataset, stored: Mapping[str, type], layers_of_calls: int = 0) -> dict[str, Any]:
    """Make the arrays that tasks fill. They are copies, so that editing an input afterwards changes no result."""
    plan, shape = data.plan, data.matrices["expression"].values.shape
    fits = (
        plan.workspace or isinstance(data.cohort.files[0].values, np.ndarray) or 8 * np.prod(shape) <= MOST_BYTES_KEPT
    )
    kinds = {"expression": float, **stored}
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
    plan.note(f"Testing for {SIDES[alternative]} expression in group 1 by {names}, {how}.")
    task = ChunkTest(
        expression=data.matrices["expression"].values,
        groups=groups,
        design=design,
        statistics=statistics,
        alternative=alternative,
        sampling=Sampling(options.method, options.permutations, options.seed, options.tail_depth),
        min_group=options.min_group,
        list_attainable=options.fdr == "discrete",
        outputs=matrix_outputs(data, groups.stored, len(statistics) if statistics[0].calls_function else 0),
    )
    tested = plan.stage("test", "Testing", task, plan.chunks(len(data.genes)), TestedGenes)
    return partial(_rank, data, options, task, tested)


def _rank(data: Dataset, options: ComparisonOptions, task: ChunkTest, stage: Ref[TestedGenes]) -> Outcome:
    plan, names = data.plan, [statistic.name for statistic in task.statistics]
    genes = plan.compute(stage)
    note_infinite(data, int(genes.n_infinite))
    by_statistic, fwer = [], dict.fromkeys(names if options.fwer else (), "holm")
    for index, statistic in enumerate(task.statistics):
        columns = statistic_columns(genes, index, options, has_calls="calls" in task.outputs)
        _check_tested(plan.narrator, options, columns["status"], genes.failure.item())
        if options.fwer and statistic.has_max_t and (max_t := max_t_p_values(plan, task, columns)) is not None:
            fwer[statistic.name], columns["p_fwer"] = "max-t", max_t
        by_statistic.append(columns)

    table = ranked_table(data.genes, names, [statistic.baseline for statistic in task.statistics], by_statistic)
    outcome = ranked_outcome(data, table, names, task.outputs)
    outcome.facts |= {"options": {"alternative": task.alternative}, "fwer": fwer}
    outcome.arrays["n_marked"] = SmallArray(genes.n_marked, ("sample",))
    return outcome


def note_infinite(data: Dataset, count: int) -> None:
    if count:
        data.plan.note(f"{count:,} infinite expression values count as missing.")


def ranked_outcome(
    data: Dataset, table: pd.DataFrame, names: list[str], outputs: Mapping[str, Any], layer: str = "statistic"
) -> Outcome:
    """Wrap a ranked table with the counts, the samples and the design that every such result has."""
    statuses = table.loc[table[layer] == names[0], "status"].value_counts()
    counts = {
        "genes": len(data.genes),
        "status": {str(status): int(count) for status, count in statuses.items()},
        "samples_read": data.samples.n_read,
        "samples": len(data.samples.ids),
        "samples_left_out": data.samples.dropped,
    }
    arrays = {"sample": SmallArray(data.samples.ids, ("sample",)), **design_arrays(data.samples.adjustment())}
    stored_again = table_arrays(table, names, layer) if data.plan.workspace else {}
    return Outcome({"genes": table}, {f"{layer}s": names, "counts": counts}, outputs, arrays, stored_again)


def nothing_tested(status: np.ndarray, remedy: str) -> InputError:
    reasons = [f"{count:,} {Status(code).name.lower()}" for code, count in enumerate(np.bincount(status)) if count]
    return InputError(f"No gene can be tested ({', '.join(reasons)}). {remedy}")


def _check_tested(narrator: Narrator, options: ComparisonOptions, status: np.ndarray, failure: str) -> None:
    failed = int((status == Status.STATISTIC_FAILED).sum())
    cause = f"The statistic failed on {counted(failed, 'gene')}: {failure or 'it gave NaN'}."
    if not (status == Status.OK).any():
        within = " within the strata that have both" if options.strata else ""
        need = (
            f"A gene needs {options.min_group} samples in each group{within}; check the labelling and the "
            "preprocessing."
        )
        raise nothing_tested(status, cause if failed else need)
    if failed:
        narrator.note(cause)
