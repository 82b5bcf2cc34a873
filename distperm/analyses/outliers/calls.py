"""The table of which patient carries which gene."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distperm.comparison.chunk_test import beyond_group0
from distperm.comparison.regions import HIT_Q
from distperm.data.dataset import Dataset
from distperm.data.lazy import LazyMatrix
from distperm.runtime.records import Joined

MOST_CALLS = 1_000_000


class _Calls(NamedTuple):
    hit: Joined
    sample: Joined
    value: Joined
    beyond: Joined


def call_table(
    genes: pd.DataFrame,
    samples: Sequence[str],
    place: np.ndarray,
    sample: np.ndarray,
    less: np.ndarray,
    **further: np.ndarray,
) -> pd.DataFrame:
    """List calls in the order of the `genes` table, where each has a `place`, and then from the furthest value."""
    order = np.lexsort((sample, np.where(less, 1, -1) * further["value"], less, place))
    of_gene = genes[genes.columns.intersection(["gene", "symbol", "row", "statistic"])].iloc[place[order]]
    return of_gene.reset_index(drop=True).assign(
        sample=pd.Series(samples).array.take(sample[order]),
        direction=pd.Series(["greater", "less"]).array.take(less[order].astype(int)),
        **{name: column[order] for name, column in further.items()},
    )


def _read_calls(matrix: LazyMatrix, calls: Any, is_case: np.ndarray, hits: np.ndarray, rows: slice) -> _Calls:
    """`hits` has the row, the statistic's number and whether the side is the lower, for each listed hit."""
    own = np.flatnonzero((hits[:, 0] >= rows.start) & (hits[:, 0] < rows.stop))
    row, layer, less = hits[own].T
    distinct, places = np.unique(row, return_inverse=True)
    values = matrix[distinct][places]
    above, below = beyond_group0(values, is_case.astype(np.int8))
    at = np.nonzero(calls[:, rows][layer, row - rows.start])
    return _Calls(own[at[0]], at[1], values[at], np.where(less[:, None], below, above)[at])


def calls_of_hits(
    data: Dataset, genes: pd.DataFrame, names: list[str], calls: Any, is_case: np.ndarray
) -> pd.DataFrame:
    """Read the hits' calls and values on the workers. Only now is it known which genes are hits."""
    plan, place = data.plan, np.flatnonzero(genes["q_value"] < HIT_Q)
    place = place[np.argsort(genes["rank"].iloc[place].to_numpy(int), kind="stable")]
    fits = np.cumsum(genes["n_outliers"].iloc[place].to_numpy(int)) <= MOST_CALLS
    if not fits.all():
        plan.note(
            f"The table of calls stops at {MOST_CALLS:,} rows, with the best {fits.sum():,} of {len(fits):,} hits. "
            "The result's `calls` matrix has them all."
        )
    listed = genes.iloc[place := place[fits]]
    layers = pd.Index(names).get_indexer(listed["statistic"])
    hits = np.column_stack([listed["row"], layers, listed["direction"] == "less"]).astype(int)
    found = _Calls(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0, bool))
    if len(hits):
        chunks = plan.chunks(len(data.genes))
        needed = [chunks[number] for number in np.unique(hits[:, 0] // plan.sizes.chunk_genes)]
        task = partial(_read_calls, data.matrices["expression"].values, calls, is_case, hits)
        found = plan.compute(plan.stage("calls", "Calling", task, needed, _Calls), keep=False)
    less = hits[found.hit, 2].astype(bool)
    return call_table(
        genes, data.samples.ids, place[found.hit], found.sample, less, value=found.value, beyond_controls=found.beyond
    )
