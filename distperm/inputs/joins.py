"""Joining matrices of other samples by gene id."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.genes.ids import AMBIGUOUS, UNMATCHED, GeneMatch, match_genes
from distperm.inputs.scales import check_same_scale
from distperm.narration import counted
from distperm.store.matrices import GENE_TEXT, Matrix

_BLOCK_CELLS = 1 << 23


class Joined(NamedTuple):
    genes: pd.DataFrame
    """The earlier genes, and then the new ones."""
    rows: np.ndarray
    """Each one's row in the added matrix, UNMATCHED or AMBIGUOUS."""
    note: str


def add_genes(first: Matrix, genes: pd.DataFrame, added: Matrix, match: GeneMatch) -> Joined:
    """Line up a further matrix with the genes so far, which start with those of `first`."""
    rows, candidates = match
    # Two rows here cannot both be one row there.
    contested = (rows >= 0) & pd.Series(rows).duplicated(keep=False).to_numpy()
    claimed = [*rows, *(row for rivals in candidates.values() for row in rivals)]
    rows[contested], extra = AMBIGUOUS, np.setdiff1d(np.arange(len(added.genes)), claimed)
    check_same_scale(first, added, rows)
    genes = pd.concat([genes, added.genes.iloc[extra]], ignore_index=True).fillna(dict.fromkeys(GENE_TEXT, ""))
    note = f"{(rows >= 0).sum():,} genes of {added.name} meet earlier ones, and {len(extra):,} are new."
    return Joined(genes, np.r_[rows, extra], note)


def join(matrices: list[Matrix], name: str) -> tuple[Matrix, Iterator[np.ndarray]]:
    """Give the ids of the joined matrix, and its values in blocks of genes. A gene that a file lacks is missing."""
    first = matrices[0]
    genes, indices, notes = first.genes, [np.arange(len(first.genes))], []
    for matrix in matrices:
        if not matrix.has_ids:
            raise InputError(f"{matrix.name} has no ids, so it cannot be joined to another. Put it in a DataFrame.")
        notes += [f"{matrix.name}: {note}" for note in matrix.notes]
    for matrix in matrices[1:]:
        match = match_genes(genes, matrix.genes)
        if (match.rows == UNMATCHED).all():
            raise InputError(
                f"No genes in common: {first.name} has {examples(first.genes['gene'], 3)}, and {matrix.name} has "
                f"{examples(matrix.genes['gene'], 3)}. Files that are joined hold other samples of the same genes."
            )
        genes, rows, note = add_genes(first, genes, matrix, match)
        if len(unsure := genes["gene"][rows == AMBIGUOUS]):
            note += f" Its samples lack {counted(len(unsure), 'gene')} with a repeated id: {examples(unsure)}."
        indices.append(rows)
        notes.append(note)
    samples = [sample for matrix in matrices for sample in matrix.samples]
    suspects = {sample: why for matrix in matrices for sample, why in matrix.suspect_columns.items()}
    joined = Matrix(name, None, genes, samples, notes=notes, suspect_columns=suspects)
    padded = [np.pad(rows, (0, len(genes) - len(rows)), constant_values=UNMATCHED) for rows in indices]
    step = max(_BLOCK_CELLS // len(samples), 1)
    return joined, (
        np.hstack([_take(matrix, rows[start : start + step]) for matrix, rows in zip(matrices, padded, strict=True)])
        for start in range(0, len(genes), step)
    )


def _take(matrix: Matrix, rows: np.ndarray) -> np.ndarray:
    block = np.full((len(rows), len(matrix.samples)), np.nan)
    wanted, positions = np.unique(rows[rows >= 0], return_inverse=True)
    if len(wanted):
        block[rows >= 0] = np.asarray(matrix.values[wanted])[positions]
    return block
