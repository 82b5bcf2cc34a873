"""Finding which rows of the cohorts' tables are one gene."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from distperm.analyses.combine.cohorts import Cohort
from distperm.data.genes import find_genes
from distperm.errors import InputError
from distperm.inputs.genes.annotation import Annotation
from distperm.inputs.genes.table import gene_table, numbered
from distperm.store.matrices import Matrix

_PLACE = ["chromosome", "start", "end"]


class Matched(NamedTuple):
    genes: pd.DataFrame
    """Every gene of any cohort, once."""
    gene_of_row: list[np.ndarray]
    """For each cohort, the place in `genes` of each row of its input."""


def _as_matrix(cohort: Cohort, annotation: Annotation | None) -> Matrix:
    """Rebuild what the run knew of its genes."""
    rows = cohort.result.rows_of().sort_values("row").reset_index(drop=True)
    ids = rows["gene"].tolist()
    genes = gene_table(ids, {"symbol": rows["symbol"].tolist()} if "symbol" in rows else None)
    if annotation:
        genes = annotation.describe(genes)[0]
    if set(_PLACE) <= set(rows):
        genes[_PLACE] = rows[_PLACE].astype({"start": float, "end": float})
    return Matrix(repr(cohort.name), None, genes, [], has_ids=ids != numbered(len(ids)))


def _links(matrices: list[Matrix], starts: np.ndarray) -> np.ndarray:
    """List the pairs of rows that match. Looking both ways makes the order of the cohorts irrelevant."""
    links, failures, linked = [], {}, set()
    for left, right in permutations(range(len(matrices)), 2):
        try:
            match = find_genes(matrices[left].genes, matrices[left], matrices[right])
        except InputError as error:
            failures[left] = error
            continue
        found = np.flatnonzero(match.rows >= 0)
        probes = np.array([(row, other) for row, others in match.candidates.items() for other in others], int)
        links.append(np.r_[np.column_stack([found, match.rows[found]]), probes.reshape(-1, 2)] + starts[[left, right]])
        linked |= {left, right}
    if alone := [error for cohort, error in failures.items() if cohort not in linked]:
        raise InputError(f"{alone[0]} If their ids are of different kinds, add an --annotation that has both.")
    return np.concatenate(links)


def match_cohorts(cohorts: list[Cohort], annotation: Annotation | None) -> Matched:
    """Match as within a run. The rows that one row of another cohort could be are probes of one gene."""
    matrices = [_as_matrix(cohort, annotation) for cohort in cohorts]
    rows = pd.concat([matrix.genes for matrix in matrices], keys=range(len(cohorts)), names=["cohort", None])
    rows = rows.reset_index(level="cohort").reset_index(drop=True)
    starts = np.cumsum([0, *(len(matrix.genes) for matrix in matrices)])
    links = _links(matrices, starts)
    graph = coo_array((np.ones(len(links)), links.T), shape=(len(rows), len(rows)))
    rows["number"] = connected_components(graph, directed=False)[1]

    texts = rows.columns.intersection(["symbol", "chromosome"])
    rows[texts] = rows[texts].mask(rows[texts] == "")
    genes = rows.groupby("number")[rows.columns.intersection(["gene", "symbol"])].first()
    if set(_PLACE) <= set(rows):  # All from one cohort, since they may be on different builds.
        genes = genes.join(rows.dropna(subset="start").drop_duplicates("number").set_index("number")[_PLACE])
    if "symbol" in genes:
        has_probes = genes.index.isin(rows["number"][rows.duplicated(["number", "cohort"])])
        genes["gene"] = genes["symbol"].where(has_probes).fillna(genes["gene"])
    return Matched(genes.reset_index(drop=True), np.split(rows["number"].to_numpy(), starts[1:-1]))
