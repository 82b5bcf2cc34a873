"""Finding the genes of one matrix in another."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import xxhash

from distperm.data.lazy import LazyMatrix
from distperm.data.mismatches import no_match
from distperm.errors import InputError, examples
from distperm.inputs.genes.ids import AMBIGUOUS, UNMATCHED, GeneMatch, match_genes
from distperm.inputs.genes.table import numbered
from distperm.inputs.segments.maf import is_from_maf
from distperm.narration import counted
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined
from distperm.store.matrices import Matrix


def find_genes(genes: pd.DataFrame, expression: Matrix, other: Matrix) -> GeneMatch:
    """Find genes in another matrix, and refuse what can only be a match by accident."""
    ids, other_ids = genes["gene"].tolist(), other.genes["gene"].tolist()
    if len(ids) != len(other_ids) and ids == numbered(len(ids)) and other_ids == numbered(len(other_ids)):
        raise InputError(f"The rows have no ids, so {other.name} needs {len(ids):,} of them, not {len(other_ids):,}.")
    match = match_genes(genes, other.genes)
    if (match.rows == UNMATCHED).all():
        raise no_match("genes", expression, ids, other, other_ids)
    if "symbol" in genes and "symbol" in other.genes:
        ours, theirs = (
            genes["symbol"].to_numpy()[match.rows >= 0],
            other.genes["symbol"].to_numpy()[match.rows[match.rows >= 0]],
        )
        differs = [a.upper() != b.upper() for a, b in zip(ours, theirs, strict=True) if a and b]
        if 2 * sum(differs) > len(differs) > 4:
            raise InputError(f"Most ids have other symbols in {other.name}, so they cannot be the same genes.")
    return match


def find_probes(genes: pd.DataFrame, expression: Matrix, probes: Matrix) -> GeneMatch:
    """Find genes among probes, of which one that names several genes, as `A;B` or `A,B`, counts for each.

    A gene has candidates unless it has one row, of its own.
    """
    table = probes.genes.reset_index(drop=True)
    names = table["symbol" if "symbol" in table else "gene"]
    parts = names[names.str.contains("[;,]")].str.split("[;,]", regex=True).explode().str.strip()
    if parts.empty:
        return find_genes(genes, expression, probes)
    ids = table["gene"][parts.index]
    shares = pd.DataFrame({"gene": np.where(ids == names[parts.index], parts, ids), "symbol": parts.to_numpy()})
    shares = shares.reindex(columns=table.columns, fill_value="")
    match = find_genes(genes, expression, replace(probes, genes=pd.concat([table, shares], ignore_index=True)))
    probe_of, is_shared = np.r_[table.index, parts.index], match.rows >= len(table)
    found = match.candidates | {gene: [match.rows[gene]] for gene in np.flatnonzero(is_shared).tolist()}
    candidates = {gene: np.unique(probe_of[rows]).tolist() for gene, rows in found.items()}
    return GeneMatch(np.where(is_shared, AMBIGUOUS, match.rows), candidates)


def line_up(
    plan: Plan,
    genes: pd.DataFrame,
    match: GeneMatch,
    other: Matrix,
    values: LazyMatrix,
    *,
    is_one_of_several: bool = False,
) -> np.ndarray:
    """Give each gene's row in another matrix, or UNMATCHED or AMBIGUOUS, and tell the user how many were found."""
    rows = _merge_identical(plan, match, values)
    tell_of_matches(plan, genes["gene"], rows, match, other, values.shape[1], is_one_of_several)
    return rows


def tell_of_matches(
    plan: Plan, ids: pd.Series, rows: np.ndarray, match: GeneMatch, other: Matrix, samples: int, is_one_of_several: bool
) -> None:
    """Say how many genes have a row in another matrix, and warn if either side lacks many of the other's."""
    where, untested = (f" in {other.name}", "Missing") if is_one_of_several else ("", "Not tested")
    plan.narrator.note(f"Matched {counted(int((rows >= 0).sum()), 'gene')} and {counted(samples, 'sample')}{where}.")
    for code, problem in ((UNMATCHED, "not in"), (AMBIGUOUS, "repeated, with differing values, in")):
        if len(lost := ids[rows == code]):
            plan.narrator.note(f"{untested}: {counted(len(lost), 'gene')} {problem} {other.name}: {examples(lost)}.")
    unused = np.ones(len(other.genes), bool)
    unused[rows[rows >= 0]] = unused[[row for candidates in match.candidates.values() for row in candidates]] = False
    sides = [("The expression", other.name, other.genes["gene"], other.genes["gene"][unused])]
    if not is_from_maf(other):  # A MAF names only the genes that are mutated.
        sides.append((other.name, "the expression", ids, ids[rows == UNMATCHED]))
    for name, source, listed, lacked in sides:
        if 5 * len(lacked) > len(listed):
            plan.narrator.caution(
                f"{name} lacks {len(lacked):,} of the {len(listed):,} genes of {source}, such as "
                f"{examples(lacked[:3])}. If that is unexpected, check that both use one kind of id."
            )


class _Hashes(NamedTuple):
    hashes: Joined


def _hash_rows(values: LazyMatrix, rows: np.ndarray, part: slice) -> _Hashes:
    block = np.nan_to_num(values[rows[part]], nan=np.inf) + 0.0
    return _Hashes(np.array([xxhash.xxh3_64_intdigest(row.tobytes()) for row in block], np.uint64))


def _merge_identical(plan: Plan, match: GeneMatch, values: LazyMatrix) -> np.ndarray:
    """Where a repeated id has the same values in all its rows, any of them will do."""
    rows, repeated = match.rows.copy(), np.unique([row for each in match.candidates.values() for row in each])
    if len(repeated):
        stage = plan.stage(
            "repeats", "Matching", partial(_hash_rows, values, repeated), plan.chunks(len(repeated)), _Hashes
        )
        contents = dict(zip(repeated.tolist(), plan.compute(stage).hashes, strict=True))
        for gene, candidates in match.candidates.items():
            if len({contents[row] for row in candidates}) == 1:
                rows[gene] = candidates[0]
    return rows
