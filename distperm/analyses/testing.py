"""The permutation stage, which both analyses share: one task per chunk of genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from distperm.analyses.cohort import Cohort
from distperm.analyses.fwer import max_t_p_values
from distperm.analyses.lifecycle import _MOST_BYTES_KEPT, Outcome, keep_array
from distperm.analyses.table import Status, gene_columns, ranked_table, statistic_columns, store_table
from distperm.clusters.job import Arrays, Job, joined
from distperm.errors import InputError
from distperm.narration import counted
from distperm.options.analyses import Testing
from distperm.prepare.grid import Grid
from distperm.stats.catalog import lookup
from distperm.stats.design import Design
from distperm.stats.engine import permutation_test
from distperm.stats.genes import Genes
from distperm.stats.pvalues import Sampling
from distperm.store.arrays import StoredArray

_SIDES = {"greater": "higher", "less": "lower", "two-sided": "higher or lower"}


class Labels:
    """Gives a chunk's `labels`, and any matrix that they came from."""

    stored: tuple[str, ...] = ()
    """Which of those belong in the result."""

    def read(self, rows: slice) -> Arrays:
        raise NotImplementedError

    def describe(self, genes: Genes) -> Arrays:
        """Give any further values per gene, to keep in the result."""
        return {}


@dataclass(frozen=True)
class _ChunkTest:
    expression: Grid
    labels: Labels
    design: Design
    status: np.ndarray
    statistics: Sequence[Any]
    copa_quantile: float
    alternative: str
    sampling: Sampling
    min_group: int
    list_attainable: bool
    outputs: dict[str, Any]

    def prepare(self, rows: slice, *, store: bool = False) -> tuple[Genes, Arrays]:
        block, matrices = self.expression.read(rows), self.labels.read(rows)
        matrices["expression"] = block.values
        for name in matrices.keys() & self.outputs.keys() if store else ():
            self.outputs[name][rows] = matrices[name]
        labels = matrices["labels"]
        genes = Genes.prepare(block.values, labels, self.design, block.facts["magnitude"], block.facts["precision"])
        facts, earlier = genes.facts, self.status[rows]
        too_few = np.minimum(facts["n1"], facts["n0"]) < self.min_group
        constant = block.facts["constant"] | (genes.constant & (genes.usable > 1))
        status = np.select(
            [earlier != Status.OK, block.facts["filtered"], constant, too_few],
            [earlier, Status.FILTERED, Status.CONSTANT, Status.TOO_FEW_SAMPLES],
            Status.OK,
        )
        summary = {name: facts[name].copy() for name in ("n1", "n0", "mean1", "mean0")}
        return genes, summary | {"status": status, "infinite": block.facts["infinite"].copy(), "marked": labels == 1}

    def __call__(self, rows: slice) -> Arrays:
        genes, result = self.prepare(rows, store=True)
        marked = result.pop("marked")
        result |= {f"described/{name}": values for name, values in self.labels.describe(genes).items()}
        for index, name in enumerate(self.statistics):
            tested = permutation_test(
                genes, result["status"] == Status.OK, lookup(name, self.copa_quantile), self.alternative, self.sampling,
                list_attainable=self.list_attainable,
            )  # fmt: skip
            found = {"score": tested.score, "less": tested.less, "p": tested.p_values, "attainable": tested.attainable}
            if tested.calls is not None:
                self.outputs["calls"][index, rows] = tested.calls
                found["n_outliers"], marked = tested.calls.sum(axis=1), tested.calls if index == 0 else marked
            result |= {f"{key}/{index}": value for key, value in found.items()}
            result["failure"] = np.array([tested.failure or ""])
        return result | {"marked": marked.sum(axis=0, dtype=np.int32)}


def _outputs(job: Job, expression: Grid, labels: Labels, layers_of_calls: int) -> dict[str, Any]:
    """Make the arrays that tasks fill. They are copies, so that editing an input afterwards changes no result."""
    shape = expression.shape
    kinds = {name: np.int8 if name == "labels" else float for name in ("expression", *labels.stored)}
    if job.store is None:
        fits = isinstance(expression.source, np.ndarray) or 8 * shape[0] * shape[1] <= _MOST_BYTES_KEPT
        outputs: dict[str, Any] = {
            name: np.empty(shape, kind) for name, kind in kinds.items() if fits or kind is not float
        }
        return outputs | ({"calls": np.empty((layers_of_calls, *shape), bool)} if layers_of_calls else {})
    chunks, dimensions = (job.chunks(shape[0])[0].stop, shape[1]), ("gene", "sample")
    outputs = {
        name: StoredArray.create(job.store / name, shape, chunks, kind, dimensions) for name, kind in kinds.items()
    }
    if layers_of_calls:
        layered = (layers_of_calls, *shape), (1, *chunks), bool, ("statistic", *dimensions)
        outputs["calls"] = StoredArray.create(job.store / "calls", *layered)
    return outputs


def test_genes(
    job: Job,
    options: Testing,
    cohort: Cohort,
    expression: Grid,
    labels: Labels,
    design: Design,
    status: np.ndarray,
    statistics: Sequence[Any],
    alternative: str,
) -> Outcome:
    """Test every gene whose `status` is still OK, adjust the p-values, and rank."""
    sampling = Sampling(options.method, options.permutations, options.seed, options.tail_depth)
    entries = [lookup(statistic) for statistic in statistics]
    names, chunks = [entry.name for entry in entries], job.chunks(expression.shape[0])
    how = f"{options.permutations:,} random labelings each" if options.method == "fixed" else "exactly or by sampling"
    job.narrator.note(f"Testing for {_SIDES[alternative]} expression in group 1 by {', '.join(names)}, {how}.")
    outputs = _outputs(job, expression, labels, len(names) if entries[0].calls else 0)
    task = _ChunkTest(
        expression, labels, design, status.astype(np.int8), statistics, getattr(options, "copa_quantile", 0.9),
        alternative, sampling, options.min_group, options.fdr == "discrete", outputs,
    )  # fmt: skip
    results = job.map("test", "Testing", task, chunks)

    shared = gene_columns(results)
    if infinite := joined(results, "infinite").sum():
        job.narrator.note(f"{infinite:,} infinite expression values count as missing.")
    by_statistic, fwer = [], dict.fromkeys(names if options.fwer else (), "holm")
    for index, entry in enumerate(entries):
        columns = shared | statistic_columns(results, index, shared["status"], options)
        _check_tested(job, options, columns["status"], max(joined(results, "failure"), key=len))
        if options.fwer and entry.has_max_t:
            sizes = (shared["n_group1"] + shared["n_group0"])[columns["status"] == Status.OK]
            if len(design.covariates):
                job.narrator.note(
                    "With covariates each gene has its own shuffles, so p_fwer for t is Holm's, not max-T."
                )
            elif (sizes == _usable_samples(task)).all():
                fwer[entry.name] = "max-t"
                columns["p_fwer"] = max_t_p_values(job, task.prepare, columns["score"], alternative, sampling, chunks)
            else:
                job.narrator.note("Some genes have missing values, so p_fwer for t is Holm's, not max-T.")
        by_statistic.append(columns)

    table = ranked_table(cohort.genes, names, [entry.baseline for entry in entries], by_statistic)
    outcome = Outcome({"genes": table}, dict(outputs), _facts(cohort, table, names, alternative))
    outcome.facts["fwer"] = fwer
    for key in (key for key in results[0] if key.startswith("described/")):
        keep_array(job, outcome, key.removeprefix("described/"), joined(results, key), ("gene",))
    keep_array(job, outcome, "sample", cohort.selection.ids, ("sample",))
    keep_array(job, outcome, "n_marked", np.sum([result["marked"] for result in results], axis=0), ("sample",))
    if job.store is not None:
        with job.timed("Writing"):
            store_table(job.store, table, names)
    return outcome


def _usable_samples(task: _ChunkTest) -> int:
    """Count the samples of a gene with no missing value, after strata with only one label are left out."""
    labels = task.labels.read(slice(0, 1))["labels"]
    return int(Genes.prepare(np.zeros(labels.shape), labels, task.design).usable[0])


def _check_tested(job: Job, options: Testing, status: np.ndarray, failure: str) -> None:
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
        job.narrator.note(cause)


def _facts(cohort: Cohort, table: Any, names: list[str], alternative: str) -> dict[str, Any]:
    first = table[table["statistic"] == names[0]]
    counts = {
        "genes": len(first),
        "status": {str(status): int(count) for status, count in first["status"].value_counts().items()},
        "samples_read": cohort.selection.n_read,
        "samples": len(cohort.selection.ids),
        "samples_left_out": cohort.selection.dropped,
    }
    return {"statistics": names, "options": {"alternative": alternative}, "counts": counts}
