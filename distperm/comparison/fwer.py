"""Step-down max-T across all chunks. It needs the observed scores, so its passes are a graph of their own."""

from functools import partial
from typing import Annotated, NamedTuple

import numpy as np

from distperm.comparison.chunk_test import ChunkTest
from distperm.comparison.table import Columns, Status
from distperm.runtime.plan import Plan
from distperm.runtime.records import Greatest
from distperm.stats import max_t
from distperm.stats.genes import GeneBatch
from distperm.stats.pvalues import enumerable

_DRAWS_PER_PASS = 20_000


class _Records(NamedTuple):
    records: Annotated[np.ndarray, lambda lists: max_t.merge_records(*lists)]
    slack: Greatest


def _records(test: ChunkTest, steps: np.ndarray, seed: int | None, first: int, count: int, rows: slice) -> _Records:
    genes = test.read(rows)[2]
    records = max_t.chunk_records(genes, steps[rows], test.alternative, seed, first, count)
    return _Records(records, genes.tolerance()[steps[rows] >= 0].max(initial=0))


def _complete_gene(test: ChunkTest) -> GeneBatch:
    """Prepare a gene with no missing value, which leaves out the strata that have only one label."""
    labels = test.groups.read(slice(0, 1)).labels
    return GeneBatch.prepare(np.zeros(labels.shape), labels, test.design)


def max_t_p_values(plan: Plan, test: ChunkTest, columns: Columns) -> np.ndarray | None:
    """Adjust Student's t, or say why the genes cannot share their shuffles and give None."""
    if len(test.design.covariates):
        plan.note("With covariates each gene has its own shuffles, so p_fwer for t is Holm's, not max-T.")
        return None
    t, tested = columns["score"], np.flatnonzero(columns["status"] == Status.OK)
    example = plan.compute(plan.derive(_complete_gene, test))
    if ((columns["n_group1"] + columns["n_group0"])[tested] != example.usable[0]).any():
        plan.note("Some genes have missing values, so p_fwer for t is Holm's, not max-T.")
        return None
    is_exact = test.sampling.method == "auto" and bool(enumerable(example.log_labelings[0]))
    draws = example.pattern(0).count() if is_exact else test.sampling.permutations
    signed = {"greater": t, "less": -t, "two-sided": np.abs(t)}[test.alternative]
    observed = max_t.as_correlation(signed[tested], int(example.usable[0]))
    walk = np.argsort(observed, kind="stable")
    steps = np.full(len(t), -1)
    steps[tested[walk]] = np.arange(len(tested))

    hits, seed = np.zeros(len(tested), int), None if is_exact else test.sampling.seed
    for first in range(0, draws, _DRAWS_PER_PASS):
        task = partial(_records, test, steps, seed, first, min(_DRAWS_PER_PASS, draws - first))
        found = plan.compute(plan.stage("max-t", "Max-T", task, plan.chunks(len(t)), _Records), keep=False)
        hits += max_t.count_hits(found.records, observed[walk] - found.slack)
    p = hits / draws if is_exact else (hits + 1) / (draws + 1)
    adjusted = np.full(len(t), np.nan)
    adjusted[tested[walk]] = np.maximum.accumulate(p[::-1])[::-1]
    return adjusted
