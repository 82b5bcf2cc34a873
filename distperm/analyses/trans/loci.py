"""From the copy number as it was read to the loci, and to what is regressed out."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from distperm.analyses.cis.scales import choose_scale, describe_scale, known_scale, to_log2_ratios
from distperm.analyses.trans.options import TransOptions
from distperm.comparison.regions import gene_names
from distperm.data.checks import check_values
from distperm.data.cohort import Cohort
from distperm.data.dataset import Dataset, Measurement
from distperm.data.genes import find_genes
from distperm.data.genome import LEFT_OUT_CHROMOSOMES, Genome
from distperm.data.lazy import LazyMatrix
from distperm.data.passes import reorder
from distperm.data.summary import summarise
from distperm.errors import InputError, examples
from distperm.narration import counted
from distperm.runtime.refs import Ref
from distperm.stats.correlation.scores import scores_of
from distperm.stats.trans.loci import fill_gaps, nearest

_MOST_VALUES = 1 << 30
_POSITION = ["chromosome", "start", "end"]


class Atlas(NamedTuple):
    """Where the loci lie, and what was learnt of them."""

    locus_of: np.ndarray
    """The locus of each gene of the genome, in its order, or -1 if the gene has no values."""
    chromosome: np.ndarray
    """Each locus's, by number."""
    instability: np.ndarray
    n_gaps: int


class Measured(NamedTuple):
    atlas: Atlas
    values: np.ndarray
    """(loci, samples)"""


@dataclass(frozen=True, eq=False)
class CopyNumber:
    """The planned reading of the loci."""

    name: str
    genome: Genome
    genes: pd.DataFrame
    """The genes that can be part of a locus, in genome order: `gene`, `name` and position."""
    gene_chromosome: np.ndarray
    """For each gene of the expression: its chromosome's number, -1 for one with no loci, or -2 if it is unknown."""
    measured: Ref[Measured]
    atlas: Ref[Atlas]
    own_locus: Ref[np.ndarray]
    """For each gene of the expression: the locus that it lies in, or the nearest, or -1."""
    scale: Ref[str]

    def table(self, atlas: Atlas) -> pd.DataFrame:
        grouped = self.genes[atlas.locus_of >= 0].groupby(atlas.locus_of[atlas.locus_of >= 0])
        table = grouped.agg({"gene": "first", "chromosome": "first", "start": "min", "end": "max"})
        names = np.split(
            self.genes["name"].to_numpy(object)[atlas.locus_of >= 0], grouped.size().cumsum().to_numpy()[:-1]
        )
        return table.rename(columns={"gene": "locus"}).assign(genes=[",".join(dict.fromkeys(own)) for own in names])


def _measure(values: LazyMatrix, chromosome: np.ndarray, start: np.ndarray) -> Measured:
    """Fill the gaps, and merge neighbours with the same values, one chromosome at a time."""
    locus_of, parts, numbers, n_gaps = np.full(len(chromosome), -1), [], list[int](), 0
    for number in np.unique(chromosome).tolist():
        rows = np.flatnonzero(chromosome == number)
        block = values[rows[0] : rows[-1] + 1]
        has_values = ~np.isnan(block).all(axis=1)
        block, rows = block[has_values], rows[has_values]
        if len(rows):
            n_gaps += int(np.isnan(block).sum())
            fill_gaps(block, start[rows])
            is_new = np.r_[True, (block[1:] != block[:-1]).any(axis=1)]
            locus_of[rows] = len(numbers) + is_new.cumsum() - 1
            parts.append(block[is_new])
            numbers += [number] * len(parts[-1])
    if not parts:
        raise InputError("No gene with a position has a copy number. Check that --annotation describes its genes.")
    burden = sum(np.abs(part - np.median(part, axis=1, keepdims=True)).sum(axis=0) for part in parts)
    instability = scores_of(np.reshape(burden, (1, -1)))[0]
    return Measured(Atlas(locus_of, np.array(numbers), instability, n_gaps), np.concatenate(parts))


def _atlas(measured: Measured) -> Atlas:
    return measured.atlas


def _own_locus(
    atlas: Atlas, starts: np.ndarray, matched: np.ndarray, chromosome: np.ndarray, at: np.ndarray
) -> np.ndarray:
    own, placed = np.where(matched >= 0, atlas.locus_of[matched], -1), np.flatnonzero(atlas.locus_of >= 0)
    own[atlas.chromosome[own] != chromosome] = -1
    for number in np.unique(atlas.chromosome):
        known = placed[atlas.chromosome[atlas.locus_of[placed]] == number]
        wanted = (own < 0) & (chromosome == number)
        own[wanted] = atlas.locus_of[known[nearest(starts[known], at[wanted])]]
    return own


def _describe(atlas: Atlas, name: str) -> list[str]:
    genes = int((atlas.locus_of >= 0).sum())
    merged = (
        f"{counted(genes, 'gene')} of {name} have a position and values, in {len(atlas.chromosome):,} distinct loci."
    )
    share = atlas.n_gaps / genes / len(atlas.instability)
    filled = (
        f"Gaps in their copy number took the sample's nearest value on the chromosome: {atlas.n_gaps:,} ({share:.2%})."
    )
    return [merged, *[filled] * bool(atlas.n_gaps)]


def _placed(genes: pd.DataFrame, expression: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Give the copy number's genes the positions and symbols that only the expression has."""
    lent = expression[rows >= 0].set_axis(rows[rows >= 0])
    lacking = lent.columns.intersection(["symbol", *_POSITION]).difference(genes.columns)
    return genes.reset_index(drop=True).join(lent.loc[~lent.index.duplicated(), lacking])


def read_loci(cohort: Cohort, options: TransOptions) -> tuple[Dataset, CopyNumber]:
    """Give the preprocessed dataset of the samples that have both matrices, and the loci."""
    matrix = cohort.read_other(options.copy_number, "copy_number", "copy number")
    data = Dataset.of(cohort, cohort.everyone.apply_options([matrix]).match_any({"copy_number": matrix}))
    plan, match = data.plan, find_genes(cohort.genes, cohort.files[0], matrix)
    values = LazyMatrix.of_samples(matrix.values, data.samples.columns_in(matrix))
    data = data.described_by(matrix.genes, match.rows)
    data = data.with_matrix("copy_number", Measurement(matrix.name, matrix.genes, values)).preprocessed()
    described = _placed(matrix.genes, data.genes, match.rows)
    build = cohort.annotation.build if cohort.annotation else None
    genome, expressed = Genome.of(described, build), Genome.of(data.genes, build)
    if genome is None or expressed is None:
        raise InputError("The genes have no positions, so their chromosomes are unknown. Add --annotation.")
    genes = genome.genes[~genome.genes["chromosome"].isin(LEFT_OUT_CHROMOSOMES)]
    if genes.empty:
        raise InputError(
            f"{matrix.name} has genes only on {examples(LEFT_OUT_CHROMOSOMES)}, which are not taken as loci."
        )
    if len(genes) * len(data.samples.ids) > _MOST_VALUES:
        raise InputError(
            f"{matrix.name} has {len(genes) * len(data.samples.ids):,} values, and each worker must hold them. "
            f"The limit is {_MOST_VALUES:,}. Take one cohort at a time, with --where."
        )
    number, chromosomes = pd.factorize(genes["chromosome"])
    names = gene_names(described.replace({"symbol": {"": None}}))
    genes = genes[_POSITION].assign(gene=described["gene"], name=names)

    values = data.matrices["copy_number"].values
    summary = summarise(plan, values, 1)
    plan.note(checks := plan.derive(check_values, summary, matrix.name, data.samples.ids, options.keep_suspect_samples))
    scale = plan.derive(choose_scale, known_scale(options, matrix), summary, matrix.name, checks)
    plan.note(plan.derive(describe_scale, scale, matrix.name, bool(options.copy_number_scale)), scale)
    values, starts = reorder(plan, values, genes.index.to_numpy()), genes["start"].to_numpy()
    measured = plan.derive(_measure, values.then(partial(to_log2_ratios, scale)), number, starts)
    atlas = plan.derive(_atlas, measured)

    placed, chromosome, at = expressed.genes, np.full(len(data.genes), -2), np.zeros(len(data.genes), int)
    chromosome[placed.index], at[placed.index] = chromosomes.get_indexer(placed["chromosome"]), placed["start"]
    own = plan.derive(_own_locus, atlas, starts, genes.index.get_indexer(match.rows), chromosome, at)
    plan.note(plan.derive(_describe, atlas, matrix.name), atlas, own)
    return data, CopyNumber(matrix.name, genome, genes, chromosome, measured, atlas, own, scale)
